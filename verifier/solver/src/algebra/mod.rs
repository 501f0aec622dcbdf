//! Arithmetic that a bit-level solver cannot do: wide products, long carry chains and division by constants.
//!
//! **Terms are read as integers** ([`reader`]). Whatever is not arithmetic is split into limbs where the formula slices
//! it, and each limb is an atom with a range. Sums and products of those are polynomials. Everything that drops bits
//! is a quotient by a constant, rounded down: a slice from bit k is ⌊p / 2ᵏ⌋, wrapping around takes off 2ⁿ·⌊p / 2ⁿ⌋,
//! `a < b` is -⌊(a - b) / 2ⁿ⌋, and a division by a constant is one as it stands.
//!
//! **Such a floor is an atom too, in one form** ([`atoms`]): multiples of the divisor move out of it, and a floor
//! within a floor merges with it. So a carry is the same atom whether it was found by a comparison or as the top bit
//! of a wider sum, the carries of partial sums cancel, and what remains of a product that was assembled from parts
//! is the slice of the whole product. Nodes whose polynomials agree modulo 2ⁿ are equal, wherever they stand in the
//! formula, and one replaces the other.
//!
//! **What is not an identity is linear reasoning** ([`cases`], [`linear`]). That a multiplication by a reciprocal gives
//! the quotient depends on the range of the dividend. Each floor q = ⌊p / d⌋ gives the bound 0 ≤ p - d·q < d, each
//! product of atoms counts as a variable, and the formula's logic is split into cases, each of which must have no
//! solution in the integers. A division that is shown to equal another node is replaced by it, which is what proves
//! remainders and other uses of a quotient. Where that fails, the same reasoning homes in on a dividend to blame
//! ([`guess`]).
//!
//! **One product taken at several widths**, as in a test for overflow, becomes slices of one variable that is just wide
//! enough for the product's range. The solver can then treat the multiplication as unknown.
//!
//! No step changes whether the formula can be true, and each does a bounded amount of work. The rest is the solver's.

mod atoms;
mod cases;
mod guess;
mod linear;
mod polynomial;
mod reader;
#[cfg(test)]
mod tests;

use mirtv_term::samples::Sampled;
use mirtv_term::{Bits, Evaluator, MEMORY, Op, Rewriter, Term, substitute, walk};
use num_traits::Signed;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::{Budget, Work};
use cases::Refuter;
use linear::Fuel;
use polynomial::{Range, power_of_two};
use reader::Reader;

pub use guess::check_guess;

/// With fewer additions than this, and nothing harder, the solver is quick enough.
const LONG_SUM: usize = 3;
const WIDEST_EASY_SUM: u32 = 65;
const MOST_NODES: usize = 4000;
/// Merging the operands of an opaque node can make it equal to another, which the next round sees.
const ROUNDS: usize = 4;
/// For all the linear reasoning about one formula.
const FUEL: usize = 12_000;
/// How many samples a node must share with a division to be compared with it, and how many such nodes are.
const SAMPLES: u64 = 12;
const CANDIDATES: usize = 3;

/// A formula with the same models, apart from new variables. It is the constant `false` if there were shown to be none.
pub fn simplify<'a>(formula: Term<'a>, budget: &Budget) -> Term<'a> {
    let mut fuel = Fuel(FUEL);
    let simpler = simplify_with(formula, &mut fuel);
    budget.charge(Work::Fuel, FUEL - fuel.0);
    simpler
}

fn simplify_with<'a>(mut formula: Term<'a>, fuel: &mut Fuel) -> Term<'a> {
    for _ in 0..ROUNDS {
        let nodes = nodes_of(formula);
        let is_hard = nodes.iter().any(|&node| is_hard(node));
        let additions = nodes.iter().filter(|node| node.op() == Op::Add).count();
        if !is_hard && additions < LONG_SUM || nodes.len() > MOST_NODES {
            break;
        }
        let mut refuter = Refuter { reader: &mut Reader::new(&nodes), fuel };
        let mut simpler = merge_equals(formula, &nodes, refuter.reader);
        if simpler == formula {
            simpler = replace_divisions(formula, &nodes, &mut refuter);
        }
        if simpler == formula {
            if is_hard && refuter.refutes(formula) {
                return formula.like(0);
            }
            return share_products(formula, &nodes, refuter.reader).unwrap_or(formula);
        }
        formula = simpler;
    }
    formula
}

/// Whether a node is worth linear reasoning.
fn is_hard(node: Term) -> bool {
    match node.op() {
        Op::Mul | Op::UDiv | Op::SDiv => true,
        Op::Add | Op::Ult | Op::Slt => node.arg(0).width() > WIDEST_EASY_SUM,
        _ => false,
    }
}

fn is_constant_division(node: Term) -> bool {
    matches!(node.op(), Op::UDiv | Op::SDiv) && node.arg(1).is_const()
}

/// Each after its arguments.
fn nodes_of(formula: Term) -> Vec<Term> {
    let mut nodes = Vec::new();
    walk([formula], |node| {
        nodes.push(node);
        true
    });
    nodes.sort_unstable_by_key(|node| node.id());
    nodes
}

/// Replaces each node by the first that has the same normal form. Sums that do not wrap may differ in width.
fn merge_equals<'a>(formula: Term<'a>, nodes: &[Term<'a>], reader: &mut Reader<'a>) -> Term<'a> {
    let (terms, mut rewriter) = (formula.terms(), Rewriter::default());
    let (mut firsts, mut sums) = (FxHashMap::default(), FxHashMap::<_, Term<'a>>::default());
    for &node in nodes.iter().filter(|node| node.width() != MEMORY && !node.is_const()) {
        let (form, width) = (reader.residue(node, node.width()), node.width());
        let equal = match form.as_constant().and_then(|value| (value + power_of_two(width)).to_biguint()) {
            Some(value) => Some(terms.constant(Bits::from_big(width, value))),
            None => firsts.get(&(width, form.clone())).copied(),
        };
        let value = (node.op() == Op::Add).then(|| reader.unsigned(node));
        let equal = equal.or_else(|| Some(sums.get(value.as_ref()?)?.zext(width)));
        let merged = rewriter.rewrite(node, &mut |met| equal.filter(|_| met == node));
        firsts.entry((width, form)).or_insert(merged);
        if let Some(value) = value {
            sums.entry(value).or_insert(merged);
        }
    }
    rewriter.rewrite(formula, &mut |_| None)
}

/// Replaces each division by a constant with a node that computes it without dividing, if there is one.
fn replace_divisions<'a>(formula: Term<'a>, nodes: &[Term<'a>], refuter: &mut Refuter<'_, 'a>) -> Term<'a> {
    let mut samples: Vec<_> = (0..SAMPLES).map(|seed| Evaluator::new(Sampled { seed, opaque_memory: false })).collect();
    let mut found = FxHashMap::default();
    for &division in nodes.iter().filter(|&&node| is_constant_division(node)) {
        let (width, mut users) = (division.width(), FxHashSet::from_iter([division]));
        for &node in nodes {
            if node.args().iter().any(|arg| users.contains(arg)) {
                users.insert(node);
            }
        }
        let others = nodes.iter().filter(|node| node.width() != MEMORY && !node.is_const() && !users.contains(node));
        let alike = others.filter(|&&node| {
            !is_constant_division(node)
                && samples.iter_mut().all(|sample| sample.value(node).resize(width) == sample.value(division))
        });
        let mut candidates = alike.take(CANDIDATES).map(|node| node.zext(width));
        found.extend(candidates.find(|&node| refuter.refutes(node.differs(division))).map(|node| (division, node)));
    }
    substitute(formula, &found)
}

/// Gives a variable to each product that is taken at several widths. `None` if there is no such product.
fn share_products<'a>(formula: Term<'a>, nodes: &[Term<'a>], reader: &mut Reader<'a>) -> Option<Term<'a>> {
    let mut products: Vec<_> =
        nodes.iter().copied().filter(|node| node.op() == Op::Mul && !node.arg(1).is_const()).collect();
    products.sort_by_key(|product| product.width());
    let (mut slices, mut definitions) = (FxHashMap::default(), Vec::new());
    while let Some(widest) = products.pop() {
        let form = reader.residue(widest, widest.width());
        let (narrower, others): (Vec<_>, _) = products
            .into_iter()
            .partition(|&other| reader.residue(other, other.width()) == form.modulo(&power_of_two(other.width())));
        products = others;
        if !narrower.is_empty() {
            let Range { least, most } = reader.atoms.range(&form);
            let signed = least.is_negative();
            let bits = least.bits().max(most.bits()) + u64::from(signed);
            let variable = formula.terms().var(bits.clamp(1, widest.width().into()) as u32);
            slices.extend(narrower.iter().chain([&widest]).map(|&node| (node, variable.extend(node.width(), signed))));
            definitions.push(widest.equals(slices[&widest]));
        }
    }
    (!slices.is_empty()).then(|| substitute(formula, &slices) & formula.terms().all(definitions))
}
