//! The simplifier, the evaluator and the solvers agree on random terms.
//!
//! Terms are grown one operation at a time from a small pool, so that operands often share parts, which is when rules
//! fire. Each step is built twice: as a bare node, whose meaning is the evaluator's, and through the simplifier.

use std::time::Duration;

use fastrand::Rng;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;
use crate::budget::Budget;
use crate::prove::{Sampled, sample, satisfy};
use crate::solver::{Answer, Patience, check_with_each};

pub(crate) struct Grower<'a> {
    terms: &'a Terms<'a>,
    rng: Rng,
    widths: &'static [u32],
    pool: Vec<Term<'a>>,
}

/// One operation, as a bare node and simplified.
type Built<'a> = (Term<'a>, Term<'a>);

impl<'a> Grower<'a> {
    pub(crate) fn new(terms: &'a Terms<'a>, seed: u64, widths: &'static [u32]) -> Self {
        let pool = widths.iter().flat_map(|&width| [terms.var(width), terms.var(width)]).collect();
        Grower { terms, rng: Rng::with_seed(seed), widths, pool }
    }

    fn pick<T: Copy>(&mut self, options: &[T]) -> T {
        options[self.rng.usize(..options.len())]
    }

    fn operand(&mut self, width: u32) -> Term<'a> {
        let fitting: Vec<_> = self.pool.iter().copied().filter(|term| term.width() == width).collect();
        match self.rng.u8(..8) {
            _ if fitting.is_empty() => self.pool[self.rng.usize(..self.pool.len())].extend(width, self.rng.bool()),
            0 | 1 => self.terms.constant(sample(&mut self.rng, width)),
            2..=5 => self.pick(&fitting[fitting.len().saturating_sub(3)..]),
            _ => self.pick(&fitting),
        }
    }

    fn both(&self, op: Op, width: u32, args: &[Term<'a>]) -> Built<'a> {
        (self.terms.node(op, width, args), self.terms.build(op, width, args))
    }

    pub(crate) fn integer_step(&mut self) -> Built<'a> {
        let (width, other) = (self.pick(self.widths), self.pick(self.widths));
        let (a, b, narrow) = (self.operand(width), self.operand(width), other.min(width));
        let bitwise = if width == 1 { [Op::And, Op::Xor, Op::And] } else { [Op::And, Op::Xor, Op::Or] };
        let (op, args, width) = match self.rng.u8(..16) {
            0..=2 => (self.pick(&bitwise), vec![a, b], width),
            3 | 4 => (self.pick(&[Op::Not, Op::Not, Op::Neg]), vec![a], width),
            5 | 6 => (Op::Add, vec![a, b], width),
            7 => (self.pick(&[Op::Mul, Op::Mul, Op::UDiv, Op::SDiv]), vec![a, b], width),
            8 => (self.pick(&[Op::Shl, Op::LShr, Op::AShr]), vec![a, b], width),
            9 | 10 => (self.pick(&[Op::Eq, Op::Ult, Op::Slt]), vec![a, b], 1),
            11 => (Op::Ite, vec![self.operand(1), a, b], width),
            12 | 13 => (Op::Extract(self.pick(&[0, width - narrow, (width - narrow) / 2])), vec![a], narrow),
            _ if narrow == width => (Op::Repeat, vec![self.operand(1)], width),
            _ => {
                let low = self.operand(narrow);
                let high =
                    [self.operand(width - narrow), self.terms.zero(width - narrow), low.sign().repeat(width - narrow)];
                (Op::Concat, vec![low, self.pick(&high)], width)
            }
        };
        if op == Op::Eq && self.rng.u8(..4) == 0 {
            let (flags, bit) = (a.flags_of_subtracting(b), self.rng.u32(..4));
            return self.both(Op::Extract(bit), 1, &[flags]);
        }
        self.both(op, width, &args)
    }

    /// Operations that give *some* NaN are compared through `with_nan`, as they are always used.
    pub(crate) fn float_step(&mut self) -> Built<'a> {
        let (width, other) = (self.pick(&[16, 32]), self.pick(&[16, 32, 64]));
        let [a, b, c, wish] = [(); 4].map(|()| match self.rng.u8(..8) {
            0 => self.operand(width).fneg(),
            1 => self.terms.zero(width).float_like(self.pick(&[1.0, 2.0, -0.0, -2.0, 0.5])),
            _ => self.operand(width),
        });
        let (signed, outcomes) = (self.rng.bool(), self.rng.u8(1..8));
        let rounding = self.pick(&[
            Rounding::NearestEven,
            Rounding::NearestAway,
            Rounding::Up,
            Rounding::Down,
            Rounding::TowardZero,
        ]);
        let bare = |op, width, args: &[Term<'a>]| self.terms.node(Op::Float(op), width, args);
        let (raw, simple) = match self.rng.u8(..11) {
            0 => (bare(FloatOp::Add, width, &[a, b]), a.fadd(b)),
            1 => (bare(FloatOp::Mul, width, &[a, b]), a.fmul(b)),
            2 => (bare(FloatOp::Div, width, &[a, b]), a.fdiv(b)),
            3 => (bare(FloatOp::Fma, width, &[a, b, c]), a.fma(b, c)),
            4 => (bare(FloatOp::Sqrt, width, &[a]), a.fsqrt()),
            5 => (bare(FloatOp::Round(rounding), width, &[a]), a.fround(rounding)),
            6 => (bare(FloatOp::Convert, other, &[a]), a.fconvert(other)),
            7 => return (bare(FloatOp::FromInt { signed }, other, &[a]), a.int_to_float(other, signed)),
            8 => return (bare(FloatOp::ToInt { signed }, other, &[a]), a.float_to_int(other, signed)),
            9 => return (bare(FloatOp::Compare(outcomes), 1, &[a, b]), a.fcompare(b, outcomes)),
            _ => {
                return (
                    self.terms.node(Op::Xor, 1, &[a.fcompare(b, 4), b.fcompare(a, outcomes + 8)]),
                    a.fcompare(b, 4) ^ b.fcompare(a, outcomes + 8),
                );
            }
        };
        let [a, b, wish] = [a, b, wish].map(|term| term.nan_in_format(raw.width()));
        (self.terms.node(Op::PickNan, raw.width(), &[raw, wish, a, b]), simple.with_nan(wish, &[a, b]))
    }

    fn memory_step(&mut self, memory: &mut Term<'a>) -> Built<'a> {
        let [at, from] = [(); 2].map(|()| self.pool[self.rng.usize(2..4)].plus(self.rng.i8(-3..4)));
        let (width, length) = (self.pick(&[8, 16, 32]), self.operand(8));
        let (op, args) = match self.rng.u8(..6) {
            0 => (Op::Fill, vec![*memory, at, length, self.operand(8)]),
            1 => (Op::Copy, vec![*memory, at, length, self.pick(&[*memory, self.terms.zero_memory()]), from]),
            2 => (
                Op::Ite,
                vec![
                    self.operand(1),
                    *memory,
                    memory.args().first().copied().filter(|arg| arg.width() == MEMORY).unwrap_or(*memory),
                ],
            ),
            _ => (Op::Store, vec![*memory, at, self.operand(width)]),
        };
        let (raw, simple) = self.both(op, MEMORY, &args);
        *memory = simple;
        let bytes = self.pick(&[1, 2, 4]);
        (self.terms.node(Op::Load, 8 * bytes, &[raw, from]), simple.load(from, bytes))
    }

    /// Checks that the two forms evaluate alike, and keeps the simplified one.
    pub(crate) fn keep(&mut self, (raw, simple): Built<'a>) -> Built<'a> {
        for seed in 0..12 {
            let mut evaluator = Evaluator::new(Sampled { seed, opaque_memory: false });
            assert_eq!(evaluator.value(raw), evaluator.value(simple), "{raw:?} became {simple:?}");
        }
        self.pool.extend((!simple.is_const()).then_some(simple));
        (raw, simple)
    }
}

fn budget() -> Budget {
    Budget::new(Duration::from_secs(600), false, 2000)
}

pub(crate) fn is_unsatisfiable(formula: Term) -> bool {
    check_with_each(formula, &budget()).iter().all(|answer| matches!(answer, Answer::Unsatisfiable))
}

/// Fixes the variables, and has each solver work out the term.
fn assert_solvers_evaluate(term: Term, seed: u64) {
    let (terms, mut evaluator) = (term.terms(), Evaluator::new(Sampled { seed, opaque_memory: false }));
    let mut fixed = Vec::new();
    walk([term], |node| {
        fixed.extend(node.is_var().then(|| terms.node(Op::Eq, 1, &[node, terms.constant(evaluator.value(node))])));
        true
    });
    let agrees = terms.node(Op::Eq, 1, &[term, terms.constant(evaluator.value(term))]);
    let fixed = terms.all(fixed);
    assert!(is_unsatisfiable(fixed & !agrees), "a solver gives another value for {term:?}");
    for answer in check_with_each(fixed & agrees, &budget()) {
        let Answer::Satisfiable(model) = answer else { panic!("a solver finds no value for {term:?}") };
        assert!(model.into_iter().all(|(variable, value)| evaluator.value(variable) == value));
    }
}

fn config(cases: u32) -> ProptestConfig {
    ProptestConfig {
        cases,
        rng_seed: RngSeed::Fixed(22),
        failure_persistence: None,
        max_shrink_iters: 0,
        ..ProptestConfig::default()
    }
}

const TINY: &[u32] = &[1, 2, 4];
const WIDE: &[u32] = &[1, 8, 16, 24, 32, 64, 128, 160];
const FLOATS: &[u32] = &[1, 16, 32, 64];
const BYTES: &[u32] = &[1, 8, 16, 32];

proptest! {
    #![proptest_config(config(1500))]

    #[test]
    fn simplifying_keeps_the_value_of_integer_terms(seed: u64, widths in prop::sample::select(vec![&[1][..], TINY, BYTES, &[32, 64], WIDE])) {
        let terms = Terms::default();
        let mut grower = Grower::new(&terms, seed, widths);
        for _ in 0..60 {
            let built = grower.integer_step();
            grower.keep(built);
        }
    }

    #[test]
    fn simplifying_keeps_the_value_of_float_terms(seed: u64) {
        let terms = Terms::default();
        let mut grower = Grower::new(&terms, seed, FLOATS);
        for step in 0..16 {
            let built = if step % 4 == 3 { grower.integer_step() } else { grower.float_step() };
            grower.keep(built);
        }
    }
}

proptest! {
    #![proptest_config(config(150))]

    #[test]
    fn solvers_prove_each_simplification_at_small_widths(seed: u64, widths in prop::sample::select(vec![&[1][..], TINY, &[1, 3, 4]])) {
        let terms = Terms::default();
        let mut grower = Grower::new(&terms, seed, widths);
        let mut differences = Vec::new();
        for _ in 0..60 {
            let built = grower.integer_step();
            let (raw, simple) = grower.keep(built);
            differences.extend((raw != simple).then(|| terms.node(Op::Not, 1, &[terms.node(Op::Eq, 1, &[raw, simple])])));
        }
        prop_assert!(!differences.is_empty());
        prop_assert!(is_unsatisfiable(terms.any(differences)));
    }

    #[test]
    fn solvers_evaluate_integer_terms_alike(seed: u64) {
        let terms = Terms::default();
        let mut grower = Grower::new(&terms, seed, &[1, 8, 24, 32, 72]);
        let raws: Vec<_> = (0..12).map(|_| { let built = grower.integer_step(); grower.keep(built).0 }).collect();
        assert_solvers_evaluate(terms.node(Op::Concat, raws.iter().map(|raw| raw.width()).sum(), &raws), seed);
    }

    #[test]
    fn solvers_evaluate_float_terms_alike(seed: u64) {
        let terms = Terms::default();
        let mut grower = Grower::new(&terms, seed, FLOATS);
        for _ in 0..3 {
            let built = grower.float_step();
            assert_solvers_evaluate(grower.keep(built).0, seed);
        }
    }

    #[test]
    fn loads_see_what_was_stored(seed: u64) {
        let terms = Terms::default();
        let (mut grower, mut memory) = (Grower::new(&terms, seed, BYTES), terms.var(MEMORY));
        for _ in 0..5 {
            let built = grower.memory_step(&mut memory);
            let (raw, simple) = grower.keep(built);
            let differs = !terms.node(Op::Eq, 1, &[raw, simple]);
prop_assert!(matches!(satisfy(differs, Patience::For(Duration::from_secs(600)), &budget()), Answer::Unsatisfiable));
            // A model is only as good as the flattening of memory, so the evaluator must agree with it.
            let wanted = raw.equals(grower.operand(raw.width()));
            if let Answer::Satisfiable(model) = satisfy(wanted, Patience::For(Duration::from_secs(600)), &budget()) {
                prop_assert!(Evaluator::new(&model).holds(wanted));
            }
        }
    }

    #[test]
    fn derived_operations_match_rusts(seed: u64) {
        let (terms, mut rng) = (Terms::default(), Rng::with_seed(seed));
        let [x, y] = [(); 2].map(|()| sample(&mut rng, 32).low() as u32);
        let (a, b, (p, q)) = (terms.int(32, x), terms.int(32, y), (x as i32, y as i32));
        let cases: [(Term, i128); 20] = [
            (a.min(b, true), p.min(q).into()),
            (a.max(b, false), x.max(y).into()),
            (a.abs(), p.wrapping_abs().into()),
            (a.mul_high(b, true), (i128::from(p) * i128::from(q)) >> 32),
            (a.add_overflows(b, false), x.overflowing_add(y).1.into()),
            (a.add_overflows(b, true), p.overflowing_add(q).1.into()),
            (a.sub_overflows(b, true), p.overflowing_sub(q).1.into()),
            (a.mul_overflows(b, false), x.overflowing_mul(y).1.into()),
            (a.mul_overflows(b, true), p.overflowing_mul(q).1.into()),
            (a.saturating_add(b, true), p.saturating_add(q).into()),
            (a.saturating_sub(b, true), p.saturating_sub(q).into()),
            (a.saturate(8, true, false), p.clamp(0, 255).into()),
            (a.rotate_right(b), x.rotate_right(y).into()),
            (a.funnel_left(a, b), x.rotate_left(y).into()),
            (a.reverse(8), x.swap_bytes().into()),
            (a.leading_zeros(), x.leading_zeros().into()),
            (a.trailing_zeros(), x.trailing_zeros().into()),
            (a.count_ones(), x.count_ones().into()),
            (a.rem(b, true), if q == 0 { p } else { p.wrapping_rem(q) }.into()),
            (a.fabs().fsqrt().with_nan(a.default_nan(), &[]), Some(f32::from_bits(x).abs().sqrt()).filter(|root| !root.is_nan()).map_or(0x7fc0_0000, f32::to_bits).into()),
        ];
        for (index, (term, expected)) in cases.into_iter().enumerate() {
            prop_assert_eq!(term, term.like(expected), "case {} on {:#x}, {:#x}", index, x, y);
        }
    }
}
