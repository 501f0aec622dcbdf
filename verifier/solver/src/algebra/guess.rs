//! Finding the rare dividend for which a reciprocal is wrong, which a few samples and a bit-level search both miss.

use mirtv_term::samples::Sampled;
use mirtv_term::{Bits, Evaluator, Op, Term, substitute, walk};
use rustc_hash::FxHashMap;

use super::cases::Refuter;
use super::linear::Fuel;
use super::reader::Reader;
use super::{FUEL, MOST_NODES, is_constant_division, nodes_of};
use crate::{Answer, Budget, Patience, Work};

const MOST_BITS: u32 = 512;
const GUESSING_FUEL: usize = 20 * FUEL;
/// How many nodes are evaluated in all, in the search among samples.
const EVALUATIONS: usize = 500_000;

/// A model of a formula without memory or functions, if a guess at its dividends leads to one.
pub fn check_guess<'a>(formula: Term<'a>, budget: &Budget) -> Option<FxHashMap<Term<'a>, Bits>> {
    let nodes = nodes_of(formula);
    let mut fuel = Fuel(GUESSING_FUEL);
    let guessed = guess_dividends(formula, &nodes, &mut fuel);
    budget.charge(Work::Fuel, GUESSING_FUEL - fuel.0);
    let completed = guessed.and_then(|(rest, mut values)| {
        let Answer::Satisfiable(others) = crate::check(rest, Patience::Brief, budget) else { return None };
        values.extend(others);
        Some(values)
    });
    completed.or_else(|| nodes.iter().any(|&node| is_scaling(node)).then(|| sample_widely(formula, &nodes, budget))?)
}

/// Whether this is the upper part of a product with a constant, as a multiplication by a reciprocal is.
fn is_scaling(node: Term) -> bool {
    let (whole, low) = node.slice_origin();
    low > 0 && whole.op() == Op::Mul && whole.arg(1).is_const()
}

/// Linear reasoning is inexact on two reciprocals, but they differ on about one large dividend in every `divisor`.
fn sample_widely<'a>(formula: Term<'a>, nodes: &[Term<'a>], budget: &Budget) -> Option<FxHashMap<Term<'a>, Bits>> {
    (0..EVALUATIONS / nodes.len()).find_map(|seed| {
        budget.charge(Work::Visit, nodes.len());
        let mut point = Evaluator::new(Sampled { seed: seed as u64, opaque_memory: false });
        let variables = nodes.iter().filter(|node| node.is_var());
        point.holds(formula).then(|| variables.map(|&variable| (variable, point.value(variable))).collect())
    })
}

/// Values that are not refuted for the variables that are divided by constants, and what they leave of the formula.
/// `None` if there are no such variables, or finding values takes too long.
fn guess_dividends<'a>(
    formula: Term<'a>,
    nodes: &[Term<'a>],
    fuel: &mut Fuel,
) -> Option<(Term<'a>, FxHashMap<Term<'a>, Bits>)> {
    let mut variables = Vec::new();
    walk(nodes.iter().copied().filter(|&node| is_constant_division(node)), |node| {
        variables.extend(node.is_var().then_some(node));
        true
    });
    if !(1..=MOST_BITS).contains(&variables.iter().map(|variable| variable.width()).sum()) || nodes.len() > MOST_NODES {
        return None;
    }
    let (terms, mut values) = (formula.terms(), FxHashMap::default());
    let mut rest = formula;
    for variable in variables {
        // The least value that is not refuted, bit by bit from the top.
        let mut value = Bits::zero(variable.width());
        for bit in (0..variable.width()).rev() {
            let next = value.or(&Bits::new(variable.width(), 1).shl(bit));
            let below = rest & variable.ult(terms.constant(next.clone()));
            if (Refuter { reader: &mut Reader::new(&nodes_of(below)), fuel }).refutes(below) {
                value = next;
            } else if !fuel.burn(nodes.len()) {
                return None;
            }
        }
        rest = substitute(rest, &FxHashMap::from_iter([(variable, terms.constant(value.clone()))]));
        values.insert(variable, value);
    }
    Some((rest, values))
}
