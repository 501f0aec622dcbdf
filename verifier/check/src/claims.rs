//! What is left to prove when both sides have run.

use mirtv_machine::Value;
use mirtv_term::Term;

use crate::prove::{Goal, Point};

/// What an obligation is about.
#[derive(Clone, Copy, Debug)]
pub struct Subject {
    /// Either a clause that begins with "that", or the name of what must not happen.
    pub what: &'static str,
    /// In the output's file.
    pub line: u32,
}

impl Subject {
    pub fn new(what: &'static str, line: u32) -> Subject {
        Subject { what, line }
    }

    pub fn failure(self) -> String {
        format!("could not {} {}", if self.what.starts_with("that ") { "prove" } else { "rule out" }, self.what)
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Obligation<'a> {
    pub goal: Goal<'a>,
    pub subject: Subject,
}

/// That `theirs` refines `ours` if `when` holds.
#[derive(Clone, Copy)]
pub struct Claim<'a> {
    pub ours: Value<'a>,
    pub theirs: Value<'a>,
    pub when: Term<'a>,
    pub at: Point,
}

/// Equality piece by piece, so that each lane or part is a goal of its own.
fn equal_pieces<'a>(ours: Term<'a>, theirs: Term<'a>) -> Term<'a> {
    if ours == theirs {
        return ours.terms().truth(true);
    }
    ours.terms().all(ours.cut_with(theirs, ours.piece_ends().chain(theirs.piece_ends())).map(|(a, b)| a.equals(b)))
}

impl<'a> Claim<'a> {
    /// One goal for each part of `ours` that is poison as a whole or not at all.
    pub fn goals(self) -> Vec<Goal<'a>> {
        let Claim { ours, theirs, when, at } = self;
        if ours.bits == theirs.bits && (theirs.poison.is_zero() || ours.poison == theirs.poison) {
            return Vec::new();
        }
        let goal = |(low, poison): (u32, Term<'a>)| {
            let (ours, theirs) = (ours.extract(low, poison.width()), theirs.extract(low, poison.width()));
            match poison.signed_width() {
                1 => Goal {
                    holds: equal_pieces(ours.bits, theirs.bits) & theirs.poison.equals_zero(),
                    unless: poison.bit(0) | !when,
                    at,
                },
                _ => Goal { holds: ours.allows(theirs), unless: !when, at },
            }
        };
        ours.poison.placed_pieces().map(goal).collect()
    }
}
