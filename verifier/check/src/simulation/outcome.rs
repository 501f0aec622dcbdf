//! What a simulation leaves behind.

use mirtv_machine::{Access, EventKind, Unit};
use mirtv_term::Term;

use crate::prove::{Path, Point};
use crate::symbolic::obligations::Obligation;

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
    /// If all hold, the output refines the input.
    pub obligations: Vec<Obligation<'a>>,
    /// Some runs were not followed, so that is so only of the others.
    pub is_partial: bool,
    /// Whether the input does anything that can be seen.
    pub observes: bool,
    /// Whether the input may return poison.
    pub returns_poison: bool,
    /// Each value that each side computed, with its line.
    pub values: [Vec<(u32, Term<'a>)>; 2],
    /// The rest say which variables are inputs of a run. The first gift is that on entry.
    pub gifts: Vec<Gift<'a>>,
    /// The output's own choices in order, with their lines.
    pub choices: Vec<(Path, u32, Term<'a>)>,
    pub accesses: Vec<(Point, Access<'a>)>,
}
