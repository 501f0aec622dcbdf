//! Each claim is checked against evaluation: on every input at small widths, and on samples at large ones.

use std::time::Duration;

use fastrand::Rng;
use mirtv_term::samples::{Sampled, sample};
use mirtv_term::{Bits, Evaluator, Term, Terms};
use num_bigint::BigInt;

use super::cases::Refuter;
use super::linear::{Fuel, Row, is_infeasible};
use super::polynomial::Range;
use super::reader::Reader;
use super::{FUEL, check_guess, merge_equals, nodes_of, simplify_with};
use crate::term_tests::is_unsatisfiable;
use crate::{Budget, Model};

fn simplify(formula: Term) -> Term {
    simplify_with(formula, &mut Fuel(FUEL))
}

/// Terms that are mostly arithmetic, and share many parts.
fn grow<'a>(inputs: &[Term<'a>], rng: &mut Rng, count: usize) -> Vec<Term<'a>> {
    let (mut pool, unit) = (inputs.to_vec(), inputs[0].width());
    for _ in 0..count {
        let (width, signed) = (rng.choice([unit, unit, unit + 1, 2 * unit]).unwrap(), rng.bool());
        let constant = inputs[0].terms().constant(sample(rng, width));
        let [a, b, c] = [(); 3].map(|()| pool[rng.usize(..pool.len())].extend(width, rng.bool()));
        let b = if rng.u8(..4) == 0 { constant } else { b };
        let term = match rng.u8(..16) {
            0 | 1 => a + b,
            2 => a - b,
            3 | 4 => a * b,
            5 => a.mul_high(b, signed),
            6 => a.div(constant, signed),
            7 => a.rem(constant, signed),
            8 | 9 => a.shr(a.like(rng.u32(..width)), signed),
            10 => a.shl_by(rng.u32(..width)) + !b,
            11 => a.less(b, signed),
            12 => a.add_with_carry(b, c.bit(0)).1,
            13 => a.equals(b),
            14 => a.less(c, signed).select(b, c),
            _ => (a ^ b).trunc(unit / 2).concat(c.sign() & a.bit(0)),
        };
        pool.extend((!term.is_const()).then_some(term));
    }
    pool
}

/// A conjunction of a few comparisons and combinations of them.
fn formula<'a>(inputs: &[Term<'a>], rng: &mut Rng) -> Term<'a> {
    let pool = grow(inputs, rng, 10);
    let mut comparison = || {
        let a = pool[rng.usize(pool.len() / 2..pool.len())];
        let b = pool[rng.usize(..pool.len())].extend(a.width(), rng.bool());
        let test = if rng.bool() { a.equals(b) } else { a.less(b, rng.bool()) };
        if rng.bool() { test } else { !test }
    };
    comparison() & comparison() & (comparison() ^ comparison()) & (comparison() | comparison())
}

/// The formula's truth for each value of two inputs of four bits.
fn truth_table<'a>(formula: Term<'a>, inputs: [Term<'a>; 2]) -> Vec<bool> {
    let row = |both: u128| {
        let mut model = Model::default();
        model.variables.extend(inputs.into_iter().zip([Bits::new(4, both), Bits::new(4, both >> 4)]));
        Evaluator::new(&model).holds(formula)
    };
    (0..256).map(row).collect()
}

#[test]
fn what_is_refuted_is_never_true() {
    let (mut refuted, mut possible) = (0, 0);
    for seed in 0..800 {
        let terms = Terms::default();
        let inputs = [terms.var(4), terms.var(4)];
        let formula = formula(&inputs, &mut Rng::with_seed(seed));
        let can_hold = truth_table(formula, inputs).contains(&true);
        let reader = &mut Reader::new(&nodes_of(formula));
        let is_refuted = Refuter { reader, fuel: &mut Fuel(FUEL) }.refutes(formula);
        assert!(!(is_refuted && can_hold), "seed {seed}: {formula:.20?}");
        let simpler = simplify(formula);
        assert!(simpler == formula || is_unsatisfiable(simpler) != can_hold, "seed {seed}: {formula:.20?}");
        refuted += usize::from(is_refuted && !formula.is_const());
        possible += usize::from(can_hold);
    }
    assert!(refuted > 150 && possible > 150, "{refuted} were refuted and {possible} were possible");
}

/// A formula with a single solution is the likeliest to show a bound that is off by one.
#[test]
fn the_value_at_a_point_is_never_refuted() {
    let mut others_refuted = 0;
    for seed in 0..600 {
        let (terms, mut rng) = (Terms::default(), Rng::with_seed(seed));
        let width = rng.choice([3, 8, 32, 64]).unwrap();
        let pool = grow(&[terms.var(width), terms.var(width)], &mut rng, 8);
        let mut point = Evaluator::new(Sampled { seed, opaque_memory: false });
        let facts: Vec<_> = pool.iter().map(|&term| term.equals(terms.constant(point.value(term)))).collect();
        let refutes =
            |formula| Refuter { reader: &mut Reader::new(&nodes_of(formula)), fuel: &mut Fuel(FUEL) }.refutes(formula);
        assert!(!refutes(terms.all(facts.iter().copied())), "seed {seed}");
        others_refuted += usize::from(refutes(facts[0] & facts[1] & !facts[facts.len() - 1]));
    }
    assert!(others_refuted > 200, "only {others_refuted} wrong values were refuted");
}

#[test]
fn merging_keeps_every_value() {
    let mut changed = 0;
    for seed in 0..1500 {
        let (terms, mut rng) = (Terms::default(), Rng::with_seed(seed));
        let width = rng.choice([2, 3, 4, 16, 64]).unwrap();
        let all = terms.concat(grow(&[terms.var(width), terms.var(width)], &mut rng, 20));
        let nodes = nodes_of(all);
        let merged = merge_equals(all, &nodes, &mut Reader::new(&nodes));
        changed += usize::from(merged != all);
        for point in (0..40).filter(|_| merged != all) {
            let mut evaluator = Evaluator::new(Sampled { seed: point, opaque_memory: false });
            assert_eq!(evaluator.value(all), evaluator.value(merged), "seed {seed}");
        }
    }
    assert!(changed > 500, "only {changed} terms were changed");
}

#[test]
fn infeasible_rows_have_no_solution() {
    let mut infeasible = 0;
    for seed in 0..3000 {
        let mut rng = Rng::with_seed(seed);
        let mut rows = vec![([1, 0, 0], -4, 4), ([0, 1, 0], -4, 4), ([0, 0, 1], -4, 4)];
        for _ in 0..rng.usize(1..4) {
            let least = rng.i32(-20..20);
            rows.push(([(); 3].map(|()| rng.i32(-9..10)), least, least + rng.i32(0..7)));
        }
        let is_solved_by = |point: i32| {
            let [x, y, z] = [point % 9 - 4, point / 9 % 9 - 4, point / 81 - 4];
            rows.iter().all(|&([a, b, c], least, most)| (least..=most).contains(&(a * x + b * y + c * z)))
        };
        let big = |&(form, least, most): &([i32; 3], i32, i32)| -> Row {
            (form.map(BigInt::from).into(), Range { least: least.into(), most: most.into() })
        };
        if is_infeasible(rows.iter().map(big).collect(), &mut Fuel(FUEL)) {
            assert!(!(0..729).any(is_solved_by), "seed {seed}: {rows:?}");
            infeasible += 1;
        }
    }
    assert!(infeasible > 500, "only {infeasible} were infeasible");
}

/// Around the right reciprocal, where a single dividend can make the difference.
#[test]
fn a_reciprocal_is_accepted_exactly_if_it_is_right() {
    let mut right = 0;
    for (divisor, shift, signed) in (3..100u32).step_by(2).flat_map(|d| (8..16).map(move |s| (d, s, s % 2 == 0))) {
        let terms = Terms::default();
        let (x, factor) = (terms.var(8), (1i32 << shift) / divisor as i32 + 1);
        let product = x.extend(24, signed) * terms.int(24, factor);
        let quotient = product.extract(shift, 8) + (x.sign() & terms.truth(signed)).zext(8);
        let is_right = (0..256)
            .map(|x| if signed { i32::from(x as u8 as i8) } else { x })
            .all(|x| (((x * factor) >> shift) + i32::from(x < 0)) as u8 == (x / divisor as i32) as u8);
        let is_proved = simplify(quotient.differs(x.div(x.like(divisor), signed))).is_zero();
        assert_eq!(is_proved, is_right, "{factor} >> {shift} for {divisor}, signed: {signed}");
        right += usize::from(is_right);
    }
    assert!((100..300).contains(&right), "{right} were right");
}

#[test]
fn a_chain_of_carries_is_the_wide_sum() {
    let terms = Terms::default();
    let (a, b) = (terms.var(640), terms.var(640));
    for subtracts in [false, true] {
        let (mut carry, mut limbs) = (terms.truth(subtracts), Vec::new());
        for (x, y) in a.lanes(64).zip(if subtracts { !b } else { b }.lanes(64)) {
            let (sum, carry_out, _) = x.add_with_carry(y, carry);
            limbs.push(sum);
            carry = carry_out;
        }
        let (whole, flag) = if subtracts { (a - b, b.ule(a)) } else { (a + b, (a + b).ult(a)) };
        assert!(simplify(terms.concat(limbs).differs(whole) | carry ^ flag).is_zero());
    }
}

#[test]
fn the_only_wrong_dividend_is_found() {
    let (terms, budget) = (Terms::default(), Budget::new(Duration::from_secs(600), false, 2000));
    let (x, divisor) = (terms.var(64), terms.int(64, -5));
    let quotient = x.mul_high(terms.int(64, (1u64 << 63) + 2), false).lshr_by(63);
    let model = check_guess(quotient.differs(x.udiv(divisor)), &budget).expect("the reciprocal is too small");
    assert_eq!(Some(&model[&x]), divisor.value());
}

#[test]
fn counts_of_bits_meet_in_any_order_and_width() {
    let terms = Terms::default();
    let x = terms.var(48);
    let by_bytes = x.lanes(8).map(|byte| byte.count_ones().zext(48)).reduce(|sum, count| sum + count).unwrap();
    assert!(simplify((by_bytes ^ x).differs(x.count_ones() ^ x)).is_zero());
}
