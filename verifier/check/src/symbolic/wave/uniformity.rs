//! Which terms are the same in every active lane.
//!
//! A variable is each lane's own unless it is marked, as what a scalar register holds is. An operation on uniform terms
//! is uniform. Lanes leave a divergent loop in different iterations, so the marks made inside one end with it.

use mirtv_machine::Objects;
use mirtv_term::{Term, walk};
use rustc_hash::FxHashSet;

pub type Marks<'a> = FxHashSet<Term<'a>>;

#[derive(Default)]
pub struct Uniformity<'a> {
    pub marks: Marks<'a>,
    /// The marks in the order in which they were made.
    log: Vec<Term<'a>>,
    divergent: FxHashSet<Term<'a>>,
}

/// Whether `term` is made of marked terms and constants.
pub fn is_uniform_by<'a>(marks: &Marks<'a>, term: Term<'a>) -> bool {
    let mut holds = true;
    walk([term], |node| {
        holds &= marks.contains(&node) || !node.is_var();
        holds && !marks.contains(&node)
    });
    holds
}

impl<'a> Uniformity<'a> {
    pub fn mark(&mut self, term: Term<'a>) {
        for piece in term.pieces().filter(|piece| !piece.is_const()) {
            if self.marks.insert(piece) {
                self.log.push(piece);
            }
            if self.divergent.contains(&piece) {
                self.divergent.clear();
            }
        }
    }

    /// `given` are further marks. The addresses of objects need none.
    pub fn holds(&mut self, term: Term<'a>, given: &Marks<'a>, objects: &Objects<'a>) -> bool {
        if term.is_const() || self.marks.contains(&term) || given.contains(&term) {
            return true;
        } else if self.divergent.contains(&term) {
            return false;
        }
        let holds = match term.is_var() {
            true => !objects.among([term]).is_empty(),
            false => term.args().iter().all(|&arg| self.holds(arg, given, objects)),
        };
        if holds {
            self.marks.insert(term);
            self.log.push(term);
        } else {
            self.divergent.insert(term);
        }
        holds
    }

    /// What to give [`Uniformity::forget_since`] later.
    pub fn now(&self) -> usize {
        self.log.len()
    }

    pub fn forget_since(&mut self, then: usize) {
        for term in self.log.drain(then.min(self.log.len())..) {
            self.marks.remove(&term);
        }
    }
}
