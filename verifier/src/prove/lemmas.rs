//! Circuits that have been decided, so that each rewrite is proved once however often it occurs.

use std::sync::Mutex;

use rustc_hash::FxHashMap;

use super::circuit::Circuit;
use super::decide::satisfy;
use super::samples::Sampled;
use crate::budget::Budget;
use crate::solver::{Answer, Patience};
use crate::term::{Evaluator, Term, Terms};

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

/// Whether `formula` can be true.
pub fn examine(formula: Term, patience: Patience, budget: &Budget) -> Finding {
    if formula.is_zero() {
        return Finding::Impossible;
    } else if (0..TRIALS).any(|seed| Evaluator::new(Sampled { seed, opaque_memory: false }).holds(formula)) {
        return Finding::Possible;
    }
    let started = std::time::Instant::now();
    let finding = match satisfy(formula, patience, budget) {
        Answer::Unsatisfiable => Finding::Impossible,
        Answer::Satisfiable(_) => Finding::Possible,
        Answer::Unknown => Finding::Undecided(patience),
    };
    log::trace!("{finding:?} in {:?}: {formula:.9?}", started.elapsed());
    finding
}
