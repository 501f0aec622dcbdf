//! Telling when an output computes through an approximate instruction that its input does not use.

use mirtv_check::claims::Obligation;
use mirtv_check::simulation::Outcome;
use mirtv_term::{Op, Term, walk};
use rustc_hash::FxHashSet;

/// The uninterpreted functions under `roots`, each with whether a float result is read straight from it.
fn functions<'a>(roots: impl IntoIterator<Item = Term<'a>>) -> FxHashSet<(u64, bool)> {
    let mut found = FxHashSet::default();
    walk(roots, |term| {
        let is_result = term.op() == Op::PickNan;
        if let Op::Apply(function) = if is_result { term.arg(0).op() } else { term.op() } {
            found.insert((function, is_result));
        }
        true
    });
    found
}

/// Whether each obligation speaks of an estimate that only the output makes, as when a division is lowered through a
/// reciprocal. The solver would spend all its time on models that no run confirms.
pub fn rest_on_new_estimates<'a>(run: &Outcome<'a>, left: &[Obligation<'a>]) -> bool {
    let [ours, theirs] = run.values.each_ref().map(|values| functions(values.iter().map(|value| value.1)));
    let is_new =
        |&(function, _): &(u64, bool)| theirs.contains(&(function, true)) && !ours.contains(&(function, false));
    theirs.iter().any(is_new) && left.iter().all(|open| functions([open.goal.holds]).iter().any(is_new))
}
