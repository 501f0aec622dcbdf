//! The simplifier, the evaluator and the solvers agree on random terms.

use std::time::Duration;

use fastrand::Rng;
use mirtv_term::grow::{BYTES, FLOATS, Grower, TINY, WIDE};
use mirtv_term::samples::{Sampled, sample};
use mirtv_term::*;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::{Answer, Budget, Patience, check_with_each, satisfy};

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
