//! Walking over terms, and building them again with parts replaced.

use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use crate::stack::deeper;
use crate::{FloatOp, Op, Term, Terms};

impl<'a> Terms<'a> {
    /// Applies any operation that has arguments, simplifying as its own constructor does.
    pub fn build(&'a self, op: Op, width: u32, args: &[Term<'a>]) -> Term<'a> {
        match (op, args) {
            (Op::Not, &[a]) => !a,
            (Op::And, &[a, b]) => a & b,
            (Op::Or, &[a, b]) => a | b,
            (Op::Xor, &[a, b]) => a ^ b,
            (Op::Neg, &[a]) => -a,
            (Op::Add, &[a, b]) => a + b,
            (Op::Mul, &[a, b]) => a * b,
            (Op::UDiv, &[a, b]) => a.udiv(b),
            (Op::SDiv, &[a, b]) => a.sdiv(b),
            (Op::Shl, &[a, b]) => a.shl(b),
            (Op::LShr, &[a, b]) => a.lshr(b),
            (Op::AShr, &[a, b]) => a.ashr(b),
            (Op::Concat, _) => self.concat(args.iter().copied()),
            (Op::Extract(low), &[a]) => a.extract(low, width),
            (Op::Repeat, &[a]) => a.repeat(width),
            (Op::Eq, &[a, b]) => a.equals(b),
            (Op::Ult, &[a, b]) => a.ult(b),
            (Op::Slt, &[a, b]) => a.slt(b),
            (Op::Ite, &[condition, a, b]) => condition.select(a, b),
            (Op::Float(FloatOp::Compare(outcomes)), &[a, b]) => a.fcompare(b, outcomes),
            (Op::Float(FloatOp::FromInt { signed }), &[a]) => a.int_to_float(width, signed),
            (Op::Float(FloatOp::ToInt { signed }), &[a]) => a.float_to_int(width, signed),
            // The constructors of these may give another NaN than the node does, so only the order is restored.
            (Op::Float(FloatOp::Add | FloatOp::Mul | FloatOp::Fma), &[a, b, ref rest @ ..]) => {
                let (a, b) = a.sorted(b);
                self.node(op, width, &[&[a, b], rest].concat())
            }
            (Op::PickNan, &[result, wish, ref operands @ ..]) => result.with_nan(wish, operands),
            (Op::Load, &[memory, address]) => memory.load(address, width / 8),
            (Op::Store, &[memory, address, value]) => memory.store(address, value),
            (Op::Fill, &[memory, address, length, byte]) => memory.fill(address, length, byte),
            (Op::Copy, &[memory, address, length, source, from]) => memory.copy(address, length, source, from),
            _ => self.node(op, width, args),
        }
    }
}

/// Visits each node under `roots` once, going below those for which `visit` says so.
pub fn walk<'a>(roots: impl IntoIterator<Item = Term<'a>>, mut visit: impl FnMut(Term<'a>) -> bool) {
    let mut seen = FxHashSet::default();
    let mut pending: Vec<_> = roots.into_iter().collect();
    while let Some(term) = pending.pop() {
        if seen.insert(term) && visit(term) {
            pending.extend(term.args());
        }
    }
}

/// Rebuilds terms bottom-up, each node once.
#[derive(Default)]
pub struct Rewriter<'a> {
    done: FxHashMap<Term<'a>, Term<'a>>,
}

impl<'a> Rewriter<'a> {
    /// `replace` sees each node before its arguments, and may give the final result for it.
    pub fn rewrite(&mut self, term: Term<'a>, replace: &mut impl FnMut(Term<'a>) -> Option<Term<'a>>) -> Term<'a> {
        if term.is_const() {
            return term;
        } else if let Some(&done) = self.done.get(&term) {
            return done;
        }
        let result = replace(term).unwrap_or_else(|| {
            let args: SmallVec<[Term<'a>; 4]> =
                term.args().iter().map(|&arg| deeper(|| self.rewrite(arg, replace))).collect();
            if args[..] == *term.args() { term } else { term.terms().build(term.op(), term.width(), &args) }
        });
        self.done.insert(term, result);
        result
    }
}

/// `formula` with the variables that `values` names replaced.
pub fn substitute<'a>(formula: Term<'a>, values: &FxHashMap<Term<'a>, Term<'a>>) -> Term<'a> {
    Rewriter::default().rewrite(formula, &mut |term| values.get(&term).copied())
}
