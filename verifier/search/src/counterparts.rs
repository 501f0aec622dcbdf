//! Which instructions compute something that the other side never does, on any input.
//!
//! A counterexample is mostly zeros, so its values match by accident all the time. Terms do not.

use std::collections::BTreeSet;

use mirtv_check::pair::Pair;
use mirtv_machine::Side;
use mirtv_solver::{Budget, Lemmas};
use mirtv_term::Term;
use rustc_hash::FxHashSet;

use crate::walk::{Strategy, Survey, Walked};

/// The lines of `ours` with a value that is not among `theirs`: not whole, as a part, extended or in parts.
fn lines_without_partner<'a>(ours: &[(u32, Term<'a>)], theirs: &[(u32, Term<'a>)]) -> FxHashSet<u32> {
    let widths = |values: &[(u32, Term)]| values.iter().map(|value| value.1.width()).collect::<BTreeSet<_>>();
    let (our_widths, their_widths) = (widths(ours), widths(theirs));
    let whole: FxHashSet<_> = theirs.iter().map(|value| value.1).collect();
    let parts = |value: Term<'a>| {
        our_widths
            .range(..value.width())
            .flat_map(move |&width| value.lanes(width).take(if width < 8 { 1 } else { 64 }))
    };
    let parts: FxHashSet<_> = whole.iter().flat_map(|&value| parts(value)).collect();
    let has_partner = |value: Term<'a>| {
        let is_made_of = |&width: &u32| {
            let is_extension =
                [false, true].iter().any(|&signed| value.trunc(width).extend(value.width(), signed) == value);
            let is_padded = value.pieces().last().is_some_and(|top| top.slice_origin().0.is_var());
            (is_extension || is_padded || value.width() <= 32) && whole.contains(&value.trunc(width))
                || width >= 8 && value.lanes(width).all(|lane| whole.contains(&lane))
        };
        whole.contains(&value) || parts.contains(&value) || their_widths.range(..value.width()).any(is_made_of)
    };
    ours.iter().filter(|value| !has_partner(value.1)).map(|value| value.0).collect()
}

/// For the input and for the output. `None` if the pair cannot be run symbolically in time.
pub fn unpartnered_lines(pair: &Pair, lemmas: &Lemmas, budget: &Budget) -> Option<[FxHashSet<u32>; 2]> {
    let programs = pair.programs();
    let lines = |Walked { outcome, .. }: Walked| {
        let [before, after] = &outcome.values;
        [lines_without_partner(before, after), lines_without_partner(after, before)]
    };
    let strategy = Strategy { leader: Side::After, ..Strategy::eager(programs) };
    Survey::of(programs, budget).walk(programs, (lemmas, budget), strategy, None, false, lines).ok()
}
