//! Which terms are the same in every active lane.
//!
//! A variable is each lane's own unless it is marked, as what a scalar register holds is. An operation on uniform terms
//! is uniform. Lanes leave a divergent loop in different iterations, so the marks made inside one end with it.

use std::cell::RefCell;
use std::rc::Rc;

use mirtv_machine::Objects;
use mirtv_term::{Term, stack::deeper, walk};
use rustc_hash::{FxHashMap, FxHashSet};

/// One run of a divergent loop, or else the whole function.
pub type Scope = u32;
pub const EVERYWHERE: Scope = 0;

/// Each uniform term, with the scope in which it is so.
pub type Marks<'a> = Rc<RefCell<FxHashMap<Term<'a>, Scope>>>;

/// What one side has shown.
#[derive(Default)]
pub struct Uniformity<'a> {
    pub marks: Marks<'a>,
    divergent: FxHashSet<Term<'a>>,
}

/// Whether `term` is made of constants and of terms that are uniform everywhere.
pub fn is_uniform_by<'a>(marks: &Marks<'a>, term: Term<'a>) -> bool {
    let (mut holds, marks) = (true, marks.borrow());
    walk([term], |node| {
        let is_marked = marks.get(&node) == Some(&EVERYWHERE);
        holds &= is_marked || !node.is_var();
        holds && !is_marked
    });
    holds
}

impl<'a> Uniformity<'a> {
    fn is_marked(&self, term: Term<'a>, scopes: &[Scope]) -> bool {
        self.marks.borrow().get(&term).is_some_and(|scope| scopes.contains(scope))
    }

    /// `scopes` are those that a thread is in, the innermost last.
    pub fn mark(&mut self, term: Term<'a>, scopes: &[Scope]) {
        for piece in term.pieces().filter(|piece| !piece.is_const()) {
            if !self.is_marked(piece, scopes) {
                self.marks.borrow_mut().extend(scopes.last().map(|&scope| (piece, scope)));
            }
            if self.divergent.contains(&piece) {
                self.divergent.clear();
            }
        }
    }

    /// `given` are further marks, of which only those for everywhere count. The addresses of objects need none.
    pub fn holds(&mut self, term: Term<'a>, scopes: &[Scope], given: &Marks<'a>, objects: &Objects<'a>) -> bool {
        if term.is_const() || self.is_marked(term, scopes) || given.borrow().get(&term) == Some(&EVERYWHERE) {
            return true;
        } else if self.divergent.contains(&term) {
            return false;
        }
        let holds = match term.is_var() {
            true => !objects.among([term]).is_empty(),
            false => term.args().iter().all(|&arg| deeper(|| self.holds(arg, scopes, given, objects))),
        };
        if holds {
            self.marks.borrow_mut().extend(scopes.last().map(|&scope| (term, scope)));
        } else {
            self.divergent.insert(term);
        }
        holds
    }
}
