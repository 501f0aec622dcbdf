//! A record of what the simplifier has done, so that another solver can check it.

use rustc_hash::FxHashSet;

use crate::{Op, Term, Terms};

#[derive(Default)]
pub(crate) struct Record<'a> {
    /// Each operation as it was asked for.
    seen: FxHashSet<Term<'a>>,
    /// Those that have yet to be taken.
    operations: Vec<Term<'a>>,
    equalities: Vec<[Term<'a>; 2]>,
}

impl<'a> Terms<'a> {
    /// Terms that keep a record. It lacks the folding of constants, what the constructors of floats do with signs and
    /// exact conversions, and what follows from [`Terms::declare_aperture`].
    pub fn recorded() -> Self {
        Terms { record: Some(Default::default()), ..Terms::default() }
    }

    pub(crate) fn is_recorded(&self) -> bool {
        self.record.is_some()
    }

    /// For a constructor that is about to simplify this operation, as [`Terms::build`] does.
    #[inline]
    pub(crate) fn note(&'a self, op: Op, width: u32, args: &[Term<'a>]) {
        let Some(record) = &self.record else { return };
        let (operation, mut record) = (self.node(op, width, args), record.borrow_mut());
        if !operation.is_const() && record.seen.insert(operation) {
            record.operations.push(operation);
        }
    }

    /// For two terms that are taken to be equal. They may be so only if the declared regions are apart.
    pub fn note_equal(&self, both: impl FnOnce() -> [Term<'a>; 2]) {
        if let Some(record) = &self.record {
            let both = both();
            record.borrow_mut().equalities.push(both);
        }
    }

    /// Each pair of terms that has been taken to be equal since the last call.
    pub fn take_equalities(&'a self) -> Vec<[Term<'a>; 2]> {
        let Some(record) = &self.record else { return Vec::new() };
        let operations = std::mem::take(&mut record.borrow_mut().operations);
        let mut all: Vec<_> =
            operations.into_iter().map(|it| [it, self.build(it.op(), it.width(), it.args())]).collect();
        all.append(&mut record.borrow_mut().equalities);
        all.retain(|[written, simplified]| written != simplified);
        all
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_rewrite_is_given_once_as_it_was_written() {
        let terms = Terms::recorded();
        let (x, memory) = (terms.var(8), terms.var(crate::MEMORY));
        assert_eq!(!!memory.store(x, x).load(x, 1), x);
        let written: Vec<_> = terms.take_equalities().iter().map(|[written, simple]| (written.op(), *simple)).collect();
        assert_eq!(written, [(Op::Not, x), (Op::Load, x)]);
        assert!(terms.take_equalities().is_empty());
    }
}
