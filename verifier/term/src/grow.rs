//! Random terms, on which the simplifier is held against the evaluator.
//!
//! Terms are grown one operation at a time from a small pool, so that operands often share parts, which is when rules
//! fire. Each step is built twice: as a bare node, whose meaning is the evaluator's, and through the simplifier.

use fastrand::Rng;

use crate::samples::{Sampled, sample};
use crate::{Evaluator, FloatOp, MEMORY, Op, Rounding, Term, Terms};

pub const TINY: &[u32] = &[1, 2, 4];
pub const WIDE: &[u32] = &[1, 8, 16, 24, 32, 64, 128, 160];
pub const FLOATS: &[u32] = &[1, 16, 32, 64];
pub const BYTES: &[u32] = &[1, 8, 16, 32];

/// Longer chains only repeat what shorter ones do, and take longer to evaluate.
const MOST_STEPS: usize = 64;

/// Grows terms as `bytes` say, and gives how many of them the simplifier changed. The first byte chooses the widths, and
/// each three after it one operation.
///
/// # Panics
///
/// If a simplified term has another value than the bare one.
pub fn simplify_at_random(bytes: &[u8]) -> usize {
    let Some((&first, rest)) = bytes.split_first() else { return 0 };
    let (terms, widths) = (Terms::default(), [&[1], TINY, BYTES, &[32, 64], WIDE, FLOATS][usize::from(first % 6)]);
    let (mut grower, mut memory) = (Grower::new(&terms, 0, widths), terms.var(MEMORY));
    let is_changed = |&&[kind, low, high]: &&[u8; 3]| {
        grower.rng.seed(u32::from_le_bytes([kind, low, high, 0]).into());
        let built = match kind % 2 {
            1 if widths == FLOATS => grower.float_step(),
            1 if widths == BYTES => grower.memory_step(&mut memory),
            _ => grower.integer_step(),
        };
        let (raw, simple) = grower.keep(built);
        raw != simple
    };
    rest.as_chunks().0.iter().take(MOST_STEPS).filter(is_changed).count()
}

pub struct Grower<'a> {
    terms: &'a Terms<'a>,
    rng: Rng,
    widths: &'static [u32],
    pool: Vec<Term<'a>>,
}

/// One operation, as a bare node and simplified.
type Built<'a> = (Term<'a>, Term<'a>);

impl<'a> Grower<'a> {
    pub fn new(terms: &'a Terms<'a>, seed: u64, widths: &'static [u32]) -> Self {
        let pool = widths.iter().flat_map(|&width| [terms.var(width), terms.var(width)]).collect();
        Grower { terms, rng: Rng::with_seed(seed), widths, pool }
    }

    fn pick<T: Copy>(&mut self, options: &[T]) -> T {
        options[self.rng.usize(..options.len())]
    }

    pub fn operand(&mut self, width: u32) -> Term<'a> {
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

    pub fn integer_step(&mut self) -> Built<'a> {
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
    pub fn float_step(&mut self) -> Built<'a> {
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

    pub fn memory_step(&mut self, memory: &mut Term<'a>) -> Built<'a> {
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
    pub fn keep(&mut self, (raw, simple): Built<'a>) -> Built<'a> {
        for seed in 0..12 {
            let mut evaluator = Evaluator::new(Sampled { seed, opaque_memory: false });
            assert_eq!(evaluator.value(raw), evaluator.value(simple), "{raw:?} became {simple:?}");
        }
        self.pool.extend((!simple.is_const()).then_some(simple));
        (raw, simple)
    }
}
