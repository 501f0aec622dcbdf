//! What a simulation leaves behind, apart from its obligations.

use mirtv_machine::{Access, EventKind, Unit};
use mirtv_term::Term;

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
    /// The rest say which variables are inputs of a run. The first gift is that on entry.
    pub gifts: Vec<Gift<'a>>,
    /// The output's own choices in order, with their lines.
    pub choices: Vec<(Path, u32, Term<'a>)>,
    /// Whether each store-exclusive succeeds, where that is no event.
    pub successes: Vec<(Path, Term<'a>)>,
    pub wave: Option<WaveTerms<'a>>,
    pub accesses: Vec<(Point, Access<'a>)>,
}
