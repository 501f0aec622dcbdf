//! The input's free choices.
//!
//! The output refines the input if *some* way of making them matches it. Any way at all is therefore sound, and a
//! choice that is never made is simply proved for every value.

use mirtv_term::{Rewriter, Term};
use rustc_hash::FxHashMap;

use super::wave::{Marks, is_uniform_by};

#[derive(Default)]
pub struct Choices<'a> {
    made: FxHashMap<Term<'a>, Term<'a>>,
    /// The keys of `made`, in order.
    log: Vec<Term<'a>>,
    resolved: Rewriter<'a>,
    /// Those that every lane must make alike, each with what is known to be uniform.
    uniform: FxHashMap<Term<'a>, Marks<'a>>,
}

impl<'a> Choices<'a> {
    /// `term` with the choices that have been made.
    pub fn resolve(&mut self, term: Term<'a>) -> Term<'a> {
        if !term.has_choice() || self.made.is_empty() {
            return term;
        }
        let mut term = term;
        // A choice that is made in part stands for a term with a new choice in it.
        loop {
            let made = &self.made;
            let next = self
                .resolved
                .rewrite(term, &mut |node| if node.has_choice() { made.get(&node).copied() } else { Some(node) });
            if next == std::mem::replace(&mut term, next) {
                return term;
            }
        }
    }

    pub(super) fn keep_uniform(&mut self, choice: Term<'a>, marks: &Marks<'a>) {
        self.uniform.insert(choice, marks.clone());
    }

    pub(super) fn has_uniform(&self) -> bool {
        !self.uniform.is_empty()
    }

    pub fn is_made(&self, choice: Term<'a>) -> bool {
        self.made.contains_key(&choice)
    }

    /// Keeps the choices that `attempt` makes only if it gives true.
    pub fn try_making(&mut self, attempt: impl FnOnce(&mut Self) -> bool) -> bool {
        let previous = self.log.len();
        let succeeds = attempt(self);
        if !succeeds && self.log.len() > previous {
            for choice in self.log.drain(previous..) {
                self.made.remove(&choice);
            }
            self.resolved = Rewriter::default();
        }
        succeeds
    }

    /// A choice is made once, so it may not depend on a loop that has yet to begin, whose values change as it runs.
    pub fn make(&mut self, choice: Term<'a>, low: u32, bits: Term<'a>) {
        let marks = self.uniform.get(&choice).cloned();
        let is_open = choice.is_var() && choice.has_choice() && !self.is_made(choice);
        if !is_open
            || bits.has_choice()
            || bits.epoch() > choice.epoch()
            || marks.as_ref().is_some_and(|marks| !is_uniform_by(marks, bits))
        {
            return;
        }
        let whole = bits.width() == choice.width();
        let value = if whole {
            bits
        } else {
            choice.terms().marked_var(choice.width(), choice.epoch(), true).insert(low, bits)
        };
        if let Some(marks) = marks {
            let rest = value.pieces().map(|piece| piece.slice_origin().0).find(|rest| rest.has_choice());
            self.uniform.extend(rest.map(|rest| (rest, marks)));
        }
        self.made.insert(choice, value);
        self.log.push(choice);
        self.resolved = Rewriter::default();
    }
}
