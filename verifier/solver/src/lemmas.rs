//! Circuits that have been decided, so that each rewrite is proved once however often it occurs.

use std::sync::Mutex;

use mirtv_term::samples::Sampled;
use mirtv_term::stack::deeper;
use mirtv_term::{Evaluator, FloatOp, Op, Term, Terms, walk};
use rustc_hash::FxHashMap;

use crate::circuit::Circuit;
use crate::decide::satisfy;
use crate::{Answer, Budget, Patience, Work};

/// Random trials before the solver is asked.
const TRIALS: u64 = 24;
/// The table starts afresh when it holds this many gates.
const MOST_GATES: usize = 2_000_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Lemma {
    Impossible,
    Possible,
    Undecided(Patience),
}

#[derive(Default)]
pub struct Lemmas {
    /// With the number of gates that it holds.
    table: Mutex<(FxHashMap<Circuit, Lemma>, usize)>,
}

impl Lemmas {
    /// Whether the circuit can be true.
    pub fn decide(&self, circuit: Circuit, patience: Patience, budget: &Budget) -> Lemma {
        let table = || self.table.lock().unwrap_or_else(std::sync::PoisonError::into_inner);
        budget.charge(Work::Cut, circuit.gate_count());
        let known = table().0.get(&circuit).copied();
        match known {
            Some(Lemma::Undecided(tried)) if tried < patience => {}
            Some(lemma) => return lemma,
            None => {}
        }
        let lemma = examine(circuit.formula(&Terms::default()), patience, budget);
        if !budget.is_spent() {
            let mut table = table();
            if table.1 > MOST_GATES {
                *table = Default::default();
            }
            table.1 += circuit.gate_count();
            table.0.insert(circuit, lemma);
        }
        lemma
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
pub fn examine(formula: Term, patience: Patience, budget: &Budget) -> Lemma {
    if formula.is_zero() {
        return Lemma::Impossible;
    }
    let holds = |seed| {
        let mut evaluator = Evaluator::new(Sampled { seed, opaque_memory: false });
        let holds = evaluator.holds(formula);
        budget.charge(Work::Visit, evaluator.count());
        holds
    };
    if (0..TRIALS).any(holds) {
        return Lemma::Possible;
    }
    let started = std::time::Instant::now();
    let formula = super::algebra::simplify(formula, budget);
    if let Some(outline) = outline(formula)
        && matches!(satisfy(outline, Patience::Brief, budget), Answer::Unsatisfiable)
    {
        return Lemma::Impossible;
    }
    let mut rounds = false;
    walk([formula], |node| {
        rounds |=
            matches!(node.op(), Op::Float(FloatOp::Add | FloatOp::Mul | FloatOp::Div | FloatOp::Fma | FloatOp::Sqrt));
        !rounds
    });
    if rounds && patience == Patience::Brief {
        return Lemma::Undecided(patience);
    }
    let lemma = match satisfy(formula, patience, budget) {
        Answer::Unsatisfiable => Lemma::Impossible,
        Answer::Satisfiable(_) => Lemma::Possible,
        Answer::Unknown => Lemma::Undecided(patience),
    };
    log::trace!("{lemma:?} in {:?}: {formula:.9?}", started.elapsed());
    lemma
}
