//! The solvers: a plain SAT solver for small queries, and Z3 for the rest. Nothing outside this crate sees either.
//!
//! They are given bit-vectors and floats only: memory and uninterpreted functions are gone by the time a formula is here.

mod algebra;
mod budget;
pub mod circuit;
mod counted;
mod decide;
mod expand;
mod gates;
#[cfg(test)]
mod half_tests;
mod lemmas;
mod script;
#[cfg(test)]
mod simplifier_tests;
#[cfg(test)]
mod term_tests;
mod translate;

pub use budget::{Budget, Effort, Work};
pub use decide::{Model, Problem, satisfy};
pub use lemmas::{Lemma, Lemmas, examine};
pub use script::certificate;

use std::time::Duration;

use mirtv_term::{Bits, Term};
use rustc_hash::FxHashMap;
use z3::{Params, SatResult, Solver, Tactic};

use translate::Translator;

pub enum Answer<M> {
    Unsatisfiable,
    Satisfiable(M),
    Unknown,
}

impl<M> Answer<M> {
    pub fn map<N>(self, change: impl FnOnce(M) -> N) -> Answer<N> {
        match self {
            Answer::Unsatisfiable => Answer::Unsatisfiable,
            Answer::Satisfiable(model) => Answer::Satisfiable(change(model)),
            Answer::Unknown => Answer::Unknown,
        }
    }
}

/// How hard to try.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Patience {
    /// A few tens of milliseconds' work, counted in steps so that the answer repeats.
    Brief,
    /// About a second's work, counted likewise.
    Moderate,
    /// This much of the budget's time.
    For(Duration),
}

impl Patience {
    /// Z3's steps, where 0 is no limit, and its time.
    fn limits(self, budget: &Budget) -> (u32, Duration) {
        match self {
            Patience::Brief => (80_000, budget.left()),
            Patience::Moderate => (2_000_000, budget.left()),
            Patience::For(time) => (0, time.min(budget.left())),
        }
    }
}

/// The version of the Z3 library in use.
pub fn version() -> String {
    z3::full_version().trim_start_matches("Z3 ").into()
}

fn solver(floats: bool, patience: Patience) -> Solver {
    let mut steps = vec!["simplify"];
    if floats {
        steps.extend(["fpa2bv", "simplify", "ackermannize_bv"]);
    }
    if patience > Patience::Brief {
        steps.extend(["propagate-values", "solve-eqs", "elim-uncnstr", "simplify", "max-bv-sharing"]);
    }
    steps.extend(["bit-blast", "sat"]);
    steps.into_iter().map(Tactic::new).reduce(|first, then| first.and_then(&then)).expect("there are steps").solver()
}

/// Looks for values of the variables that make `formula` true.
pub fn check<'a>(formula: Term<'a>, patience: Patience, budget: &Budget) -> Answer<FxHashMap<Term<'a>, Bits>> {
    if patience.limits(budget).1.is_zero() {
        return Answer::Unknown;
    }
    if let Some(queries) = &budget.queries {
        queries.borrow_mut().push(script::write(formula));
    }
    budget.solving(|| {
        // A conflict costs about as much as the formula is large, so their product is what is limited.
        let (most_gates, most_conflicts, work) =
            if patience == Patience::Brief { (60_000, 3_000, 12_000_000) } else { (400_000, 20_000, 120_000_000) };
        let by_gates = |size: u64| gates::check(formula, (work / size.max(1)).min(most_conflicts) as u32, budget);
        match gates::size(formula).map(|size| (size <= most_gates).then(|| by_gates(size))) {
            Some(None | Some(Answer::Unknown)) if patience == Patience::Brief => return Answer::Unknown,
            None | Some(None | Some(Answer::Unknown)) => {}
            Some(Some(answer)) => return answer,
        }
        with_z3(formula, patience, budget)
    })
}

fn with_z3<'a>(formula: Term<'a>, patience: Patience, budget: &Budget) -> Answer<FxHashMap<Term<'a>, Bits>> {
    if budget.is_counted() {
        return counted::with_z3(formula, patience, budget);
    }
    let (steps, time) = patience.limits(budget);
    let milliseconds = time.as_millis().clamp(1, u32::MAX.into()) as u32;
    ask_z3(formula, patience, &[("rlimit", steps), ("timeout", milliseconds), ("max_memory", budget.solver_megabytes)])
        .0
}

/// Gives the solver too, for its statistics.
fn ask_z3<'a>(
    formula: Term<'a>,
    patience: Patience,
    limits: &[(&str, u32)],
) -> (Answer<FxHashMap<Term<'a>, Bits>>, Solver) {
    let mut translator = Translator::default();
    let assertion = translator.truth(formula);
    let solver = solver(translator.has_floats(), patience);
    let mut params = Params::new();
    limits.iter().for_each(|&(name, value)| params.set_u32(name, value));
    // Z3 would keep Ctrl-C to itself, and take it to mean only this query.
    params.set_bool("ctrl_c", false);
    solver.set_params(&params);
    solver.assert(&assertion);
    let answer = match solver.check() {
        SatResult::Unsat => Answer::Unsatisfiable,
        SatResult::Sat => {
            solver.get_model().and_then(|model| translator.values(&model)).map_or(Answer::Unknown, Answer::Satisfiable)
        }
        SatResult::Unknown => Answer::Unknown,
    };
    (answer, solver)
}

/// The answer of each solver that can take `formula`, Z3's first.
#[cfg(test)]
pub fn check_with_each<'a>(formula: Term<'a>, budget: &Budget) -> Vec<Answer<FxHashMap<Term<'a>, Bits>>> {
    let by_gates = gates::size(formula).map(|_| gates::check(formula, u32::MAX, budget));
    [with_z3(formula, Patience::For(budget.left()), budget)].into_iter().chain(by_gates).collect()
}
