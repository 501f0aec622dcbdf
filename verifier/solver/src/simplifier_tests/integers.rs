//! The rules for integers.

use std::time::Duration;

use mirtv_term::{Op, Term, Terms};

use super::columns::{Column, Columns, signed};
use super::is_thorough;
use super::universe::{COMPARISONS, Operands, SAME_WIDTH, Step, Universe};
use crate::{Answer, Budget, Patience, with_z3};

/// How many operands' steps share one arena. It bounds the memory in use.
const OPERANDS_AT_ONCE: usize = 24;
/// How many rewrites one query has.
const BATCH: usize = 200;

fn universe(width: u32, compound_operands: usize) -> Universe {
    Universe { width, compound_operands, has_every_power: false }
}

/// Operands are themselves checked before they are used, so a fault is in the last step.
fn assert_rules_keep_values(universe: Universe) {
    let inputs = universe.inputs();
    let (mut steps, mut rewrites) = (0u64, 0u64);
    for start in (0..).step_by(OPERANDS_AT_ONCE) {
        let terms = Terms::default();
        let operands = Operands::leaves(&terms, universe).deepened();
        let firsts: Vec<_> = operands.all().skip(start).take(OPERANDS_AT_ONCE).collect();
        if firsts.is_empty() {
            break;
        }
        let mut columns = Columns::new(&operands.variables, &inputs);
        operands.all().for_each(|operand| columns.remember(operand));
        for first in firsts {
            operands.steps_from(first, &mut |step| {
                let simple = step.simplified();
                steps += 1;
                if !step.is(simple) {
                    rewrites += 1;
                    let (expected, got) = (columns.apply(step.op, step.width, &step.args), columns.of(simple));
                    assert!(expected == got, "{step:?} became {simple:?}, {}", difference(&expected, &got, &inputs));
                }
            });
        }
    }
    println!("{universe:?}: {steps} terms, {rewrites} rewritten, on {} inputs", inputs.len());
    assert!(rewrites * 10 > steps, "hardly a rule applied");
}

fn difference(expected: &Column, got: &Column, inputs: &[[u64; 3]]) -> String {
    match expected.values.iter().zip(&*got.values).position(|(expected, got)| expected != got) {
        Some(row) => format!("which differs where the variables are {:x?}", inputs[row]),
        None => "which has another width".into(),
    }
}

#[test]
fn rules_keep_the_value_of_every_narrow_term() {
    (1..=3).for_each(|width| assert_rules_keep_values(universe(width, 3)));
    if is_thorough() {
        assert_rules_keep_values(universe(4, 2));
    }
}

#[test]
fn rules_keep_the_value_of_wide_terms_at_the_edges() {
    for width in [8, 32, 64] {
        assert_rules_keep_values(universe(width, if is_thorough() || width == 32 { 2 } else { 1 }));
        if is_thorough() {
            assert_rules_keep_values(Universe { has_every_power: true, ..universe(width, 1) });
        }
    }
}

/// Whether Z3 finds that all `givens` make each pair equal. The formula is built with no simplifier.
fn z3_proves<'a>(givens: &[[Term<'a>; 2]], pairs: &[[Term<'a>; 2]]) -> bool {
    let terms = pairs[0][0].terms();
    let all_equal = |pairs: &[[Term<'a>; 2]]| {
        let equalities = pairs.iter().map(|pair| terms.node(Op::Eq, 1, pair));
        equalities.fold(terms.truth(true), |all, next| terms.node(Op::And, 1, &[all, next]))
    };
    let formula = terms.node(Op::And, 1, &[all_equal(givens), terms.node(Op::Not, 1, &[all_equal(pairs)])]);
    let budget = Budget::new(Duration::from_secs(3600), false, 2000);
    matches!(with_z3(formula, Patience::For(budget.left()), &budget), Answer::Unsatisfiable)
}

/// Edges are not every input, so Z3 takes the wide terms of depth one, and each selection on a comparison.
#[test]
fn z3_proves_the_rules_on_wide_terms() {
    for width in [8, 32, 64] {
        let terms = Terms::default();
        let operands = Operands::leaves(&terms, Universe { has_every_power: is_thorough(), ..universe(width, 1) });
        let mut steps = Vec::new();
        operands.all().for_each(|leaf| operands.steps_from(leaf, &mut |step| steps.push(step)));
        let [a, ..] = operands.variables;
        let comparisons = steps.iter().filter(|step| COMPARISONS.contains(&step.op) && step.args.contains(&a));
        for comparison in comparisons.cloned().collect::<Vec<_>>() {
            for arms in operands.beside(&[], width).flat_map(|other| [[a, other], [other, a]]) {
                steps.push(Step { op: Op::Ite, width, args: [comparison.simplified(), arms[0], arms[1]].into() });
            }
        }
        // Both forms of a constant are the evaluator's, and the other tests check that.
        let pairs = steps.iter().map(|step| [step.bare(), step.simplified()]).filter(|[bare, simple]| bare != simple);
        let pairs: Vec<_> = pairs.collect();
        println!("{width} bits: Z3 is given {} rewrites", pairs.len());
        assert!(!pairs.is_empty());
        if let Some(batch) = pairs.chunks(BATCH).find(|batch| !z3_proves(&[], batch)) {
            panic!("Z3 does not prove {:?}", batch.iter().find(|pair| !z3_proves(&[], &[**pair])));
        }
    }
}

#[test]
fn z3_agrees_with_the_columns_on_every_operation() {
    for width in [1, 2, 3, 4, 8, 32, 64] {
        let (terms, inputs) = (Terms::default(), universe(width, 1).inputs());
        let variables = [width, width, 1].map(|width| terms.var(width));
        let (columns, [a, b, c]) = (Columns::new(&variables, &inputs), variables);
        let mut nodes = vec![terms.node(Op::Flags, 4, &[a, b]), terms.node(Op::Ite, width, &[c, a, b])];
        nodes.extend([Op::Not, Op::Neg].map(|op| terms.node(op, width, &[a])));
        nodes.extend(SAME_WIDTH.map(|op| terms.node(op, width, &[a, b])));
        nodes.extend(COMPARISONS.map(|op| terms.node(op, 1, &[a, b])));
        if width > 1 {
            let slice = terms.node(Op::Extract(1), width - 1, &[a]);
            nodes.extend([slice, terms.node(Op::Concat, width, &[slice, c]), terms.node(Op::Repeat, width, &[c])]);
        }
        let expected: Vec<_> = nodes.iter().map(|&node| columns.of(node)).collect();
        for (row, input) in inputs.iter().enumerate() {
            let givens = [0, 1, 2].map(|at| [variables[at], variables[at].like(input[at])]);
            let pairs: Vec<_> =
                nodes.iter().zip(&expected).map(|(&it, column)| [it, it.like(column.values[row])]).collect();
            assert!(z3_proves(&givens, &pairs), "at {width} bits, on {input:x?}");
        }
    }
}

/// These have rules, but no node of their own.
#[test]
fn remainders_and_rotations_keep_their_value() {
    type Meaning<'m> = &'m dyn Fn(u64, u64) -> u64;
    for width in [2, 3, 4, 8, 32, 64] {
        let (terms, universe) = (Terms::default(), universe(width, 1));
        let (operands, inputs) = (Operands::leaves(&terms, universe).deepened(), universe.inputs());
        let columns = Columns::new(&operands.variables, &inputs);
        let int = |value| signed(value, width);
        let rotate = |a: u64, by: u64| a << by | a >> 1 >> (u64::from(width) - 1 - by);
        let [a, ..] = operands.variables;
        for b in operands.beside(&[], width) {
            let cases: [(Term, Meaning); 3] = [
                (a.rem(b, false), &|a, b| a.checked_rem(b).unwrap_or(a)),
                (a.rem(b, true), &|a, b| if b == 0 { a } else { int(a).wrapping_rem(int(b)) as u64 }),
                (a.funnel_left(a, b), &|a, b| rotate(a, b % u64::from(width))),
            ];
            // A rotation is worked out at twice the width.
            for (term, meaning) in &cases[..if width < 64 { 3 } else { 2 }] {
                let (expected, got) = (columns.of(a).zip(&columns.of(b), width, meaning), columns.of(*term));
                assert!(expected == got, "{term:?} of {b:?}, {}", difference(&expected, &got, &inputs));
            }
        }
    }
}
