//! Bitwise operations, truth values and selection.

use std::ops::{BitAnd, BitOr, BitXor, Not};

use smallvec::SmallVec;

use crate::{Bits, Op, Term};

/// A mask with more runs of equal bits than this stays a mask.
const MOST_RUNS: usize = 5;

impl<'a> Not for Term<'a> {
    type Output = Term<'a>;

    fn not(self) -> Term<'a> {
        self.terms().note(Op::Not, self.width(), &[self]);
        match self.op() {
            Op::Not => self.arg(0),
            Op::Repeat => (!self.arg(0)).repeat(self.width()),
            Op::Concat => self.terms().concat(self.pieces().map(|piece| !piece)),
            _ => self.unary(Op::Not),
        }
    }
}

impl<'a> BitAnd for Term<'a> {
    type Output = Term<'a>;

    fn bitand(self, other: Term<'a>) -> Term<'a> {
        self.terms().note(Op::And, self.width(), &[self, other]);
        let (a, b) = self.sorted(other);
        if b.is_zero() {
            b
        } else if b.is_ones() || a == b {
            a
        } else if a.negates(b) {
            a.like(0)
        } else if a.width() == 1 {
            a.absorb(b).or_else(|| b.absorb(a)).unwrap_or_else(|| a.binary(Op::And, b))
        } else {
            a.bitwise(Op::And, b)
        }
    }
}

impl<'a> BitOr for Term<'a> {
    type Output = Term<'a>;

    fn bitor(self, other: Term<'a>) -> Term<'a> {
        self.terms().note(Op::Or, self.width(), &[self, other]);
        let (a, b) = self.sorted(other);
        if b.is_ones() {
            b
        } else if b.is_zero() || a == b {
            a
        } else if a.width() == 1 {
            !(!a & !b)
        } else if a.negates(b) {
            a.like(-1)
        } else {
            a.bitwise(Op::Or, b)
        }
    }
}

impl<'a> BitXor for Term<'a> {
    type Output = Term<'a>;

    fn bitxor(self, other: Term<'a>) -> Term<'a> {
        self.terms().note(Op::Xor, self.width(), &[self, other]);
        let (a, b) = self.sorted(other);
        if b.is_zero() {
            return a;
        } else if b.is_ones() {
            return !a;
        } else if a == b {
            return a.like(0);
        }
        for (x, y) in [(a, b), (b, a)] {
            match (x.op(), x.args()) {
                (Op::Not, &[inner]) => return !(inner ^ y),
                (Op::Xor, &[p, q]) if p == y => return q,
                (Op::Xor, &[p, q]) if q == y || q.is_const() && y.is_const() => return p ^ (q ^ y),
                _ => {}
            }
        }
        if a.width() == 1 {
            a.merge_float_compares(b, |a, b| a ^ b).unwrap_or_else(|| a.binary(Op::Xor, b))
        } else {
            a.bitwise(Op::Xor, b)
        }
    }
}

/// Where each run of equal bits ends, if there are few.
fn run_ends(mask: &Bits) -> Option<SmallVec<[u32; 8]>> {
    let mut edges = mask.xor(&mask.ashr(1));
    (edges.count_ones() < MOST_RUNS as u32).then(|| {
        let mut ends = SmallVec::new();
        while !edges.is_zero() {
            ends.push(edges.trailing_zeros() + 1);
            edges = edges.and(&edges.sub(&Bits::new(mask.width(), 1)));
        }
        ends.push(mask.width());
        ends
    })
}

impl<'a> Term<'a> {
    fn negates(self, other: Term<'a>) -> bool {
        self.under(Op::Not) == Some(other) || other.under(Op::Not) == Some(self)
    }

    /// The conjunction of two truth values, where a look into `self` makes it simpler.
    fn absorb(self, other: Term<'a>) -> Option<Term<'a>> {
        if let (Op::And, &[p, q]) = (self.op(), self.args()) {
            let contradicts = p.negates(other) || q.negates(other);
            return (p == other || q == other).then_some(self).or(contradicts.then(|| self.like(0)));
        }
        let refused = |term: Term<'a>| term.under(Op::Not).filter(|inner| inner.is(Op::And)).map(Term::args);
        let Some(&[p, q]) = refused(self) else { return self.merge_float_compares(other, |a, b| a & b) };
        for (p, q) in [(p, q), (q, p)] {
            if p.negates(other) {
                return Some(other);
            } else if p == other {
                return Some(other & !q);
            } else if let Some(&[r, s]) = refused(other)
                && (r == p && s.negates(q) || s == p && r.negates(q))
            {
                return Some(!p);
            }
        }
        None
    }

    /// Where each piece ends.
    pub fn piece_ends(self) -> impl Iterator<Item = u32> {
        self.placed_pieces().map(|(at, piece)| at + piece.width())
    }

    /// The two terms cut at every one of `ends`.
    pub fn cut_with(
        self,
        other: Term<'a>,
        ends: impl IntoIterator<Item = u32>,
    ) -> impl Iterator<Item = (Term<'a>, Term<'a>)> {
        let mut ends: SmallVec<[u32; 8]> = ends.into_iter().collect();
        ends.sort_unstable();
        ends.dedup();
        ends.into_iter().scan(0, move |at, end| {
            let low = std::mem::replace(at, end);
            Some((self.extract(low, end - low), other.extract(low, end - low)))
        })
    }

    /// Whether at each bit one of the two is visibly a constant that `fits`.
    pub(super) fn interlocks(self, other: Term<'a>, fits: fn(Term<'a>) -> bool) -> bool {
        let open = |term: Term<'a>| {
            term.placed_pieces().filter(move |&(_, piece)| !fits(piece)).map(|(at, piece)| at..at + piece.width())
        };
        open(self).all(|a| open(other).all(|b| a.end <= b.start || b.end <= a.start))
    }

    /// A bitwise operation on sorted operands, done piece by piece where that removes work.
    fn bitwise(self, op: Op, other: Term<'a>) -> Term<'a> {
        let (terms, width) = (self.terms(), self.width());
        let piecewise = |ends: &mut dyn Iterator<Item = u32>| {
            terms.concat(self.cut_with(other, ends).map(|(a, b)| terms.build(op, a.width(), &[a, b])))
        };
        if self.is_const() {
            return self.binary(op, other);
        } else if let (Some(a), Some(b)) = (self.under(Op::Repeat), other.under(Op::Repeat)) {
            return terms.build(op, 1, &[a, b]).repeat(width);
        } else if let Some(ends) = other.value().filter(|_| op != Op::Xor).and_then(run_ends) {
            return piecewise(&mut ends.into_iter());
        }
        let joined = |term: Term<'a>| term.is(Op::Concat);
        let masks = |term: Term<'a>| op == Op::And && joined(term) && term.pieces().any(Term::is_zero);
        let aligned = joined(self) && joined(other) && self.piece_ends().eq(other.piece_ends());
        let keeps_sign_flip = op == Op::Xor && other.value().is_some_and(|mask| *mask == Bits::sign_mask(width));
        if aligned
            || masks(self)
            || masks(other)
            || !keeps_sign_flip && joined(self) && self.interlocks(other, Term::is_const)
        {
            return piecewise(&mut self.piece_ends().chain(other.piece_ends()));
        }
        self.binary(op, other)
    }

    pub fn implies(self, other: Term<'a>) -> Term<'a> {
        !self | other
    }

    /// `then` if `self` is true, else `otherwise`.
    pub fn select(self, then: Term<'a>, otherwise: Term<'a>) -> Term<'a> {
        assert!(self.width() == 1 && then.width() == otherwise.width(), "a selection between different widths");
        self.terms().note(Op::Ite, then.width(), &[self, then, otherwise]);
        if self.is_ones() || then == otherwise {
            return then;
        } else if self.is_zero() {
            return otherwise;
        } else if let Some(inner) = self.under(Op::Not) {
            return inner.select(otherwise, then);
        } else if then.is(Op::Ite) && then.arg(0) == self {
            return self.select(then.arg(1), otherwise);
        } else if otherwise.is(Op::Ite) && otherwise.arg(0) == self {
            return self.select(then, otherwise.arg(2));
        }
        let width = then.width();
        if let (Op::Ult | Op::Slt, &[a, b]) = (self.op(), self.args()) {
            // A minimum or maximum is the same whichever way a tie goes, so one way of writing it is enough.
            let (signed, arms) = (self.is(Op::Slt), [then, otherwise]);
            if a.sorted(b).0 == b && (arms == [a, b] || arms == [b, a]) {
                return b.less(a, signed).select(otherwise, then);
            } else if let Some(&bound) = arms.iter().find(|&&arm| {
                arms.contains(&a) && b.is_const() && arm.is_const() && arm.plus(1) == b && arm.less(b, signed).is_ones()
            }) {
                return a.less(bound, signed).select(then, otherwise);
            }
        }
        if width == 1 {
            if then.is_const() || then == self || then.under(Op::Not) == Some(self) {
                return if !then.is_ones() && then != self { !self & otherwise } else { self | otherwise };
            } else if otherwise.is_const() || otherwise == self || otherwise.under(Op::Not) == Some(self) {
                return if !otherwise.is_zero() && otherwise != self { !self | then } else { self & then };
            }
        } else if let (Some(a), Some(b)) = (then.as_spread_bit(), otherwise.as_spread_bit()) {
            return self.select(a, b).repeat(width);
        } else if width > 1 && then.unsigned_width() == 1 && otherwise.unsigned_width() == 1 {
            return self.select(then.bit(0), otherwise.bit(0)).zext(width);
        }
        if width > 8 {
            let unit = |measure: fn(Term<'a>) -> u32| measure(then).max(measure(otherwise)).next_power_of_two().max(8);
            let (unsigned, signed) = (unit(Term::unsigned_width), unit(Term::signed_width));
            let needed = unsigned.min(signed);
            if needed < width && !(then.is_const() && otherwise.is_const()) {
                return self.select(then.trunc(needed), otherwise.trunc(needed)).extend(width, signed < unsigned);
            }
        }
        self.terms().node(Op::Ite, width, &[self, then, otherwise])
    }

    /// The bit that all of this term's bits visibly equal.
    fn as_spread_bit(self) -> Option<Term<'a>> {
        self.under(Op::Repeat).or_else(|| (self.is_zero() || self.is_ones()).then(|| self.bit(0)))
    }
}
