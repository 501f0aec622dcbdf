//! Integer comparisons. A constant always ends on the right, and extensions are stripped.

use crate::{Bits, Op, Term};

/// How many selections between constants a comparison looks through: enough for a large jump table.
const DEEPEST_TABLE: usize = 1024;

impl<'a> Term<'a> {
    pub fn equals(self, other: Term<'a>) -> Term<'a> {
        self.terms().note(Op::Eq, 1, &[self, other]);
        let (a, b) = self.sorted(other);
        let (terms, width) = (a.terms(), a.width());
        if a == b || a.is_const() {
            return terms.truth(a == b);
        } else if width == 1 {
            return !(a ^ b);
        }
        let needed = a.signed_width().max(b.signed_width()).min(a.unsigned_width().max(b.unsigned_width()));
        if needed < width {
            return a.trunc(needed).equals(b.trunc(needed));
        }
        match (a.op(), a.args(), b.is_const()) {
            (Op::Add, &[x, k], true) if k.is_const() => return x.equals(b - k),
            (Op::Xor, &[x, k], true) if k.is_const() || b.is_zero() => return x.equals(b ^ k),
            (Op::Add, &[x, y], true) if b.is_zero() && y.is(Op::Neg) => return x.equals(-y),
            (Op::Add, &[x, y], true) if b.is_zero() && x.is(Op::Neg) => return y.equals(-x),
            (Op::Neg, &[x], true) => return x.equals(-b),
            (Op::Not, &[x], true) => return x.equals(!b),
            (Op::Repeat, _, true) => return terms.truth(false),
            (Op::Ite, _, true) if let Some(entries) = a.table() => {
                let rest = entries.last().map_or(a, |last| last.arg(2)).equals(b);
                return entries
                    .iter()
                    .rev()
                    .fold(rest, |rest, entry| entry.arg(0).select(entry.arg(1).equals(b), rest));
            }
            _ => {}
        }
        let ((x, j), (y, k)) = (a.base_and_offset(), b.base_and_offset());
        if a.reads_the_same_as(b) {
            terms.truth(true)
        } else if x == y {
            terms.truth(j == k)
        } else if a.is(Op::Concat) && (b.is_const() || b.is(Op::Concat)) {
            terms.all(a.cut_with(b, a.piece_ends().chain(b.piece_ends())).map(|(x, y)| x.equals(y)))
        } else {
            terms.node(Op::Eq, 1, &[a, b])
        }
    }

    /// The links of a chain of selections that only ever gives a constant.
    fn table(self) -> Option<Vec<Term<'a>>> {
        let link = |term: &Term<'a>| term.is(Op::Ite) && term.arg(1).is_const();
        let entries: Vec<_> = std::iter::successors(Some(self).filter(link), |entry| Some(entry.arg(2)).filter(link))
            .take(DEEPEST_TABLE)
            .collect();
        entries.last()?.arg(2).is_const().then_some(entries)
    }

    pub fn differs(self, other: Term<'a>) -> Term<'a> {
        !self.equals(other)
    }

    pub fn equals_zero(self) -> Term<'a> {
        self.equals(self.like(0))
    }

    /// Whether any bit is set.
    pub fn nonzero(self) -> Term<'a> {
        if self.is_const() { self.terms().truth(!self.is_zero()) } else { !self.equals_zero() }
    }

    pub fn ult(self, other: Term<'a>) -> Term<'a> {
        assert_eq!(self.width(), other.width(), "operands of different widths");
        self.terms().note(Op::Ult, 1, &[self, other]);
        let (terms, width) = (self.terms(), self.width());
        let needed =
            self.unsigned_width().max(other.unsigned_width()).min(self.signed_width().max(other.signed_width()));
        match (self.value(), other.value()) {
            (Some(a), Some(b)) => terms.truth(a.ult(b)),
            _ if self == other || other.is_zero() || self.is_ones() => terms.truth(false),
            (Some(_), _) => !other.ult(self.plus(1)),
            (_, Some(k)) if k.significant_bits() > self.unsigned_width() => terms.truth(true),
            (_, Some(k)) if k.is_ones() => self.differs(other),
            (_, Some(k)) if k.is_one() => self.equals_zero(),
            _ if width == 1 => !self & other,
            _ if needed < width => self.trunc(needed).ult(other.trunc(needed)),
            _ => terms.node(Op::Ult, 1, &[self, other]),
        }
    }

    pub fn slt(self, other: Term<'a>) -> Term<'a> {
        assert_eq!(self.width(), other.width(), "operands of different widths");
        self.terms().note(Op::Slt, 1, &[self, other]);
        let (terms, width) = (self.terms(), self.width());
        let needed = self.signed_width().max(other.signed_width());
        match (self.value(), other.value()) {
            (Some(a), Some(b)) => terms.truth(a.slt(b)),
            _ if self == other => terms.truth(false),
            (Some(k), _) if k.not() == Bits::sign_mask(width) => terms.truth(false),
            (Some(_), _) => !other.slt(self.plus(1)),
            _ if other.is_zero() => self.sign(),
            _ if width == 1 => self & !other,
            _ if self.unsigned_width() < width && other.unsigned_width() < width => self.ult(other),
            _ if needed < width => self.trunc(needed).slt(other.trunc(needed)),
            _ => terms.node(Op::Slt, 1, &[self, other]),
        }
    }

    pub fn ule(self, other: Term<'a>) -> Term<'a> {
        !other.ult(self)
    }

    pub fn sle(self, other: Term<'a>) -> Term<'a> {
        !other.slt(self)
    }

    pub fn less(self, other: Term<'a>, signed: bool) -> Term<'a> {
        if signed { self.slt(other) } else { self.ult(other) }
    }

    /// The N, Z, C and V flags of `self - other`, from bit 3 down. It stays one node, so that a condition on the
    /// flags can be read back as the comparison that it is.
    pub fn flags_of_subtracting(self, other: Term<'a>) -> Term<'a> {
        assert_eq!(self.width(), other.width(), "operands of different widths");
        self.terms().node(Op::Flags, 4, &[self, other])
    }

    /// What an [`Op::Flags`] node stands for.
    pub fn flag_bits(self) -> Term<'a> {
        let (a, b) = (self.arg(0), self.arg(1));
        let negative = (a - b).sign();
        self.terms().concat([negative ^ a.slt(b), b.ule(a), a.equals(b), negative])
    }
}
