//! What a simulation leaves behind, apart from its obligations.

use mirtv_machine::{Access, EventKind, Unit};
use mirtv_term::{Rewriter, Term};
use rustc_hash::FxHashSet;

use super::wave::WaveTerms;
use crate::prove::{Path, Point};

/// What the world gives both sides at one time: on entry, at an event or at a loop's header.
pub struct Gift<'a> {
    pub path: Path,
    pub event: Option<EventKind>,
    pub results: Vec<Term<'a>>,
    pub units: Vec<(Unit, Term<'a>)>,
    pub memory: Option<Term<'a>>,
}

#[derive(Default)]
pub struct Outcome<'a> {
    /// Whether the input does anything that can be seen.
    pub observes: bool,
    /// Whether the input may return poison.
    pub returns_poison: bool,
    /// Each value that each side computed, with its line.
    pub values: [Vec<(u32, Term<'a>)>; 2],
    /// The exact value of each sum that has `nsw`, likewise.
    pub sums: [Vec<(u32, Term<'a>)>; 2],
    /// Each condition on which a flag would make poison and is taken not to, likewise.
    pub dropped_tests: [Vec<(u32, Term<'a>)>; 2],
    /// The rest say which variables are inputs of a run. The first gift is that on entry.
    pub gifts: Vec<Gift<'a>>,
    /// The output's own choices in order, with their lines.
    pub choices: Vec<(Path, u32, Term<'a>)>,
    /// Whether each store-exclusive succeeds, where that is no event.
    pub successes: Vec<(Path, Term<'a>)>,
    pub wave: Option<WaveTerms<'a>>,
    pub accesses: Vec<(Point, Access<'a>)>,
}

impl<'a> Outcome<'a> {
    /// Rewrites the terms of either side so that they no longer show which choice is which.
    pub fn blur_choices(&self) -> impl FnMut(Term<'a>) -> Term<'a> + use<'a> {
        let theirs: FxHashSet<_> = self.choices.iter().map(|&(.., choice)| choice).collect();
        let mut rewriter = Rewriter::default();
        move |term| {
            rewriter.rewrite(term, &mut |node| {
                let is_choice = node.is_var() && (node.has_choice() || theirs.contains(&node));
                (is_choice && node.width() != mirtv_term::MEMORY)
                    .then(|| node.terms().apply("a choice", node.width(), &[]))
            })
        }
    }
}
