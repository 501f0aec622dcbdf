//! The input's free choices.
//!
//! The output refines the input if *some* way of making them matches it. Any way at all is therefore sound, and a
//! choice that is never made is simply proved for every value. The art is to pick the way that works, which is done by
//! matching the input's term against the output's where they have to be equal.

use std::rc::Rc;

use mirtv_check::symbolic::wave::{Marks, is_uniform_by};
use mirtv_term::{Op, Rewriter, Term};
use rustc_hash::FxHashMap;

#[derive(Default)]
pub struct Choices<'a> {
    made: FxHashMap<Term<'a>, Term<'a>>,
    /// The keys of `made`, in order.
    log: Vec<Term<'a>>,
    resolved: Rewriter<'a>,
    /// Those that every lane must make alike, each with what is known to be uniform.
    uniform: FxHashMap<Term<'a>, Rc<Marks<'a>>>,
}

/// How many pairs of nodes one match looks at.
const MOST_STEPS: u32 = 2000;

/// The low piece of a term, by which operands are told apart when their high bits are choices.
fn known_part(term: Term) -> Term {
    term.pieces().next().unwrap_or(term)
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

    pub fn keep_uniform(&mut self, choice: Term<'a>, marks: &Rc<Marks<'a>>) {
        self.uniform.insert(choice, marks.clone());
    }

    pub fn has_uniform(&self) -> bool {
        !self.uniform.is_empty()
    }

    /// Makes choices in `ours` so that it might equal `theirs`, which has none.
    pub fn aim(&mut self, ours: Term<'a>, theirs: Term<'a>) {
        if ours.has_choice() && !theirs.has_choice() {
            let ours = self.resolve(ours);
            self.unify(ours, theirs, &mut { MOST_STEPS });
        }
    }

    /// As [`Choices::aim`], but makes no choice unless the two become the same term.
    pub fn hit(&mut self, ours: Term<'a>, theirs: Term<'a>) -> bool {
        let previous = self.log.len();
        self.aim(ours, theirs);
        let same = self.resolve(ours) == theirs;
        if !same && self.log.len() > previous {
            for choice in self.log.drain(previous..) {
                self.made.remove(&choice);
            }
            self.resolved = Rewriter::default();
        }
        same
    }

    /// A choice is made once, so it may not depend on a loop that has yet to begin, whose values change as it runs.
    fn make(&mut self, choice: Term<'a>, low: u32, bits: Term<'a>) {
        let marks = self.uniform.get(&choice).cloned();
        if bits.epoch() > choice.epoch() || marks.as_ref().is_some_and(|marks| !is_uniform_by(marks, bits)) {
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

    fn unify(&mut self, ours: Term<'a>, theirs: Term<'a>, steps: &mut u32) {
        if !ours.has_choice() || ours.width() != theirs.width() || *steps == 0 {
            return;
        }
        *steps -= 1;
        let (whole, low) = ours.slice_origin();
        if whole.is_var() {
            return match self.made.contains_key(&whole) {
                true => {
                    let ours = self.resolve(ours);
                    self.unify(ours, theirs, steps);
                }
                false => self.make(whole, low, theirs),
            };
        }
        let alike = ours.op() == theirs.op() && ours.args().len() == theirs.args().len();
        match (ours.op(), ours.args()) {
            (Op::Concat, _) => {
                ours.placed_pieces().for_each(|(at, piece)| self.unify(piece, theirs.extract(at, piece.width()), steps))
            }
            (Op::PickNan, &[_, wish, ref operands @ ..]) => {
                self.unify(wish, theirs, steps);
                if alike {
                    self.unify(ours.arg(0), theirs.arg(0), steps);
                    operands.iter().zip(&theirs.args()[2..]).for_each(|(&a, &b)| self.unify(a, b, steps));
                }
            }
            (Op::Ite, &[condition, then, otherwise])
                if !alike || !condition.has_choice() && condition != theirs.arg(0) =>
            {
                if condition.has_choice() {
                    let (sure, arm) = if then.has_choice() {
                        (!otherwise.equals(theirs), otherwise)
                    } else {
                        (then.equals(theirs), then)
                    };
                    self.unify(condition, if arm.has_choice() { condition.like(1) } else { sure }, steps);
                }
                self.unify(then, theirs, steps);
                self.unify(otherwise, theirs, steps);
            }
            (Op::Add | Op::Mul | Op::And | Op::Or | Op::Xor | Op::Eq, &[a, b]) if alike => {
                let (c, d) = (theirs.arg(0), theirs.arg(1));
                let resembles = |x: Term<'a>, y: Term<'a>| {
                    let x = known_part(x);
                    x.width() <= y.width() && !x.has_choice() && y.trunc(x.width()) == x
                };
                let crossed = (resembles(a, d) || resembles(b, c)) && !(resembles(a, c) || resembles(b, d));
                self.unify(a, if crossed { d } else { c }, steps);
                self.unify(b, if crossed { c } else { d }, steps);
            }
            (_, args) if alike => args.iter().zip(theirs.args()).for_each(|(&a, &b)| self.unify(a, b, steps)),
            (Op::Not, &[a]) => self.unify(a, !theirs, steps),
            (Op::Neg, &[a]) => self.unify(a, -theirs, steps),
            (Op::Repeat, &[a]) => self.unify(a, theirs.bit(0), steps),
            (op @ (Op::Add | Op::Xor | Op::And | Op::Or), &[a, b]) => {
                let (open, other) = if a.has_choice() { (a, b) } else { (b, a) };
                if other.has_choice() {
                    self.unify(other, if op == Op::And { other.like(-1) } else { other.like(0) }, steps);
                }
                let other = self.resolve(other);
                let wanted = match op {
                    Op::Add => theirs - other,
                    Op::Xor => theirs ^ other,
                    _ => theirs,
                };
                if !wanted.has_choice() {
                    self.unify(open, wanted, steps);
                }
            }
            _ => {}
        }
    }
}
