//! Circuits that have been decided, so that each rewrite is proved once however often it occurs.

use std::sync::Mutex;

use rustc_hash::FxHashMap;

use super::circuit::Circuit;
use super::decide::satisfy;
use super::samples::Sampled;
use crate::budget::{Budget, Work};
use crate::solver::{Answer, Patience};
use crate::stack::deeper;
use crate::term::{Evaluator, FloatOp, Op, Term, Terms, walk};

/// Random trials before the solver is asked.
const TRIALS: u64 = 24;
/// The table starts afresh when it holds this many gates.
const MOST_GATES: usize = 2_000_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Finding {
    Impossible,
    Possible,
    Undecided(Patience),
}

#[derive(Default)]
pub struct Lemmas {
    /// With the number of gates that it holds.
    table: Mutex<(FxHashMap<Circuit, Finding>, usize)>,
}

impl Lemmas {
    /// Whether the circuit can be true.
    pub fn decide(&self, circuit: Circuit, patience: Patience, budget: &Budget) -> Finding {
        let table = || self.table.lock().unwrap_or_else(std::sync::PoisonError::into_inner);
        budget.charge(Work::Cut, circuit.len());
        let known = table().0.get(&circuit).copied();
        match known {
            Some(Finding::Undecided(tried)) if tried < patience => {}
            Some(finding) => return finding,
            None => {}
        }
        let finding = examine(circuit.formula(&Terms::default()), patience, budget);
        if !budget.is_spent() {
            let mut table = table();
            if table.1 > MOST_GATES {
                *table = Default::default();
            }
            table.1 += circuit.len();
            table.0.insert(circuit, finding);
        }
        finding
    }
}

/// `formula` with its dear operations as uninterpreted functions, if it has any. Most rewrites only move those about.
fn outline(formula: Term) -> Option<Term> {
    fn visit<'a>(term: Term<'a>, done: &mut FxHashMap<Term<'a>, Term<'a>>) -> Term<'a> {
        if let Some(&known) = done.get(&term) {
            return known;
        }
        let args: Vec<_> = term.args().iter().map(|&arg| deeper(|| visit(arg, done))).collect();
        let apply = |args: &[Term<'a>]| term.terms().apply(&format!("{:?}", term.op()), term.width(), args);
        let result = match term.op() {
            Op::Float(FloatOp::Compare(_)) if args != term.args() => term.terms().build(term.op(), 1, &args),
            Op::Float(FloatOp::Compare(_)) => term,
            Op::Mul if args[1].value().is_some_and(|factor| factor.count_ones() < 4) => args[0] * args[1],
            Op::Mul | Op::Float(FloatOp::Add | FloatOp::Mul | FloatOp::Fma) if !args[1].is_const() => {
                apply(&[&[args[0].min(args[1], false), args[0].max(args[1], false)], &args[2..]].concat())
            }
            Op::Mul | Op::UDiv | Op::SDiv | Op::Float(_) => apply(&args),
            _ if args == term.args() => term,
            op => term.terms().build(op, term.width(), &args),
        };
        done.insert(term, result);
        result
    }
    Some(visit(formula, &mut FxHashMap::default())).filter(|&outline| outline != formula)
}

/// Whether `formula` can be true.
pub fn examine(formula: Term, patience: Patience, budget: &Budget) -> Finding {
    if formula.is_zero() {
        return Finding::Impossible;
    }
    let holds = |seed| {
        let mut evaluator = Evaluator::new(Sampled { seed, opaque_memory: false });
        let holds = evaluator.holds(formula);
        budget.charge(Work::Visit, evaluator.count());
        holds
    };
    if (0..TRIALS).any(holds) {
        return Finding::Possible;
    }
    let started = std::time::Instant::now();
    let formula = super::algebra::simplify(formula, budget);
    if let Some(outline) = outline(formula)
        && matches!(satisfy(outline, Patience::Brief, budget), Answer::Unsatisfiable)
    {
        return Finding::Impossible;
    }
    let mut rounds = false;
    walk([formula], |node| {
        rounds |=
            matches!(node.op(), Op::Float(FloatOp::Add | FloatOp::Mul | FloatOp::Div | FloatOp::Fma | FloatOp::Sqrt));
        !rounds
    });
    if rounds && patience == Patience::Brief {
        return Finding::Undecided(patience);
    }
    let finding = match satisfy(formula, patience, budget) {
        Answer::Unsatisfiable => Finding::Impossible,
        Answer::Satisfiable(_) => Finding::Possible,
        Answer::Unknown => Finding::Undecided(patience),
    };
    log::trace!("{finding:?} in {:?}: {formula:.9?}", started.elapsed());
    finding
}
