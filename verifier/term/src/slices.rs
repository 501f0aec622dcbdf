//! Taking terms apart and joining them.
//!
//! Extensions, masks, shifts by constants and lane moves all become a concatenation of slices, constants and repeated
//! bits, which is their normal form.

use smallvec::SmallVec;

use crate::{Op, Term, Terms};

pub(super) type Pieces<'a> = SmallVec<[Term<'a>; 8]>;

impl<'a> Terms<'a> {
    /// Joins one or more terms, the lowest first.
    pub fn concat(&'a self, parts: impl IntoIterator<Item = Term<'a>>) -> Term<'a> {
        let mut pieces = Pieces::new();
        for part in parts {
            for mut piece in part.pieces() {
                while let Some(joined) = pieces.last().and_then(|&low| low.join(piece)) {
                    let low = pieces.pop().unwrap_or(piece);
                    self.note_equal(|| [self.node(Op::Concat, joined.width(), &[low, piece]), joined]);
                    piece = joined;
                }
                pieces.extend(piece.pieces());
            }
        }
        match pieces[..] {
            [] => panic!("a concatenation of nothing"),
            [only] => only,
            _ => self.node(Op::Concat, pieces.iter().map(|piece| piece.width()).sum(), &pieces),
        }
    }
}

impl<'a> Term<'a> {
    /// The pieces of a concatenation, or else the term itself.
    pub fn pieces(self) -> impl Iterator<Item = Term<'a>> + Clone {
        let (whole, parts) = if self.is(Op::Concat) { (None, self.args()) } else { (Some(self), &[][..]) };
        whole.into_iter().chain(parts.iter().copied())
    }

    /// Each piece with its position.
    pub fn placed_pieces(self) -> impl Iterator<Item = (u32, Term<'a>)> {
        self.pieces().scan(0, |at, piece| Some((std::mem::replace(at, *at + piece.width()), piece)))
    }

    /// The term that this is a slice of, and from which bit.
    pub fn slice_origin(self) -> (Term<'a>, u32) {
        if let Op::Extract(low) = self.op() { (self.arg(0), low) } else { (self, 0) }
    }

    /// One piece for `self` with `high` above it, if there is one.
    fn join(self, high: Term<'a>) -> Option<Term<'a>> {
        let (terms, width) = (self.terms(), self.width() + high.width());
        if let (Some(low), Some(high)) = (self.value(), high.value()) {
            return Some(terms.constant(low.concat(high)));
        }
        let ((whole, low), (other, at)) = (self.slice_origin(), high.slice_origin());
        if whole == other && at == low + self.width() {
            return Some(whole.extract(low, width));
        }
        // The low slice of a sum is a narrower sum, so it no longer names the term that it came from.
        if at >= self.width() && terms.slices.borrow().get(&(other, at - self.width(), self.width())) == Some(&self) {
            return Some(other.extract(at - self.width(), width));
        }
        let bit = |piece: Term<'a>| piece.under(Op::Repeat).or((piece.width() == 1).then_some(piece));
        bit(self).filter(|&low| Some(low) == bit(high)).map(|bit| bit.repeat(width))
    }

    /// `high` goes above `self`.
    pub fn concat(self, high: Term<'a>) -> Term<'a> {
        self.terms().concat([self, high])
    }

    /// `width` copies of a single bit.
    pub fn repeat(self, width: u32) -> Term<'a> {
        assert_eq!(self.width(), 1, "only a bit can be repeated");
        if width == 1 { self } else { self.terms().node(Op::Repeat, width, &[self]) }
    }

    /// `width` bits from bit `low` upwards.
    pub fn extract(self, low: u32, width: u32) -> Term<'a> {
        assert!(width > 0 && low + width <= self.width(), "bits {low}+{width} of {}", self.width());
        if width == self.width() {
            return self;
        }
        self.terms().note(Op::Extract(low), width, &[self]);
        let terms = self.terms();
        match self.op() {
            Op::Extract(base) => return self.arg(0).extract(base + low, width),
            Op::Repeat => return self.arg(0).repeat(width),
            Op::Not => return !self.arg(0).extract(low, width),
            Op::Flags => return self.flag_bits().extract(low, width),
            Op::Concat => {
                return terms.concat(self.placed_pieces().filter_map(|(at, piece)| {
                    let (from, to) = (low.max(at), (low + width).min(at + piece.width()));
                    (from < to).then(|| piece.extract(from - at, to - from))
                }));
            }
            _ => {}
        }
        // Pushing every width into the operands would copy a long computation once for each width.
        let is_unit = width.is_power_of_two() && low.is_multiple_of(width) && (width >= 8 || low == 0);
        let sliced = match self.op() {
            Op::And | Op::Or | Op::Xor | Op::Ite => is_unit,
            Op::Add | Op::Neg | Op::Mul => is_unit && low == 0,
            _ => false,
        };
        if !sliced {
            return terms.node(Op::Extract(low), width, &[self]);
        }
        if let Some(&known) = terms.slices.borrow().get(&(self, low, width)) {
            return known;
        }
        let slice = |index| self.arg(index).extract(low, width);
        let result = match self.op() {
            Op::Ite => self.arg(0).select(slice(1), slice(2)),
            Op::Neg => -slice(0),
            op => terms.build(op, width, &[slice(0), slice(1)]),
        };
        terms.slices.borrow_mut().insert((self, low, width), result);
        result
    }

    pub fn bit(self, index: u32) -> Term<'a> {
        self.extract(index, 1)
    }

    pub fn sign(self) -> Term<'a> {
        self.bit(self.width() - 1)
    }

    pub fn trunc(self, width: u32) -> Term<'a> {
        self.extract(0, width)
    }

    /// Extends with zeros, or truncates.
    pub fn zext(self, width: u32) -> Term<'a> {
        if width <= self.width() { self.trunc(width) } else { self.concat(self.terms().zero(width - self.width())) }
    }

    /// Extends with the sign, or truncates.
    pub fn sext(self, width: u32) -> Term<'a> {
        if width <= self.width() { self.trunc(width) } else { self.concat(self.sign().repeat(width - self.width())) }
    }

    pub fn extend(self, width: u32, signed: bool) -> Term<'a> {
        if signed { self.sext(width) } else { self.zext(width) }
    }

    /// `self` with `field` in place of the bits from `low` upwards.
    pub fn insert(self, low: u32, field: Term<'a>) -> Term<'a> {
        let end = low + field.width();
        assert!(end <= self.width(), "a field beyond the top bit");
        let below = (low > 0).then(|| self.trunc(low));
        let above = (end < self.width()).then(|| self.extract(end, self.width() - end));
        self.terms().concat([below, Some(field), above].into_iter().flatten())
    }

    /// Lane `index` of lanes that are `bits` wide.
    pub fn lane(self, index: u32, bits: u32) -> Term<'a> {
        self.extract(index * bits, bits)
    }

    /// All lanes of `bits` bits, the lowest first.
    pub fn lanes(self, bits: u32) -> impl DoubleEndedIterator<Item = Term<'a>> + ExactSizeIterator + Clone {
        (0..self.width() / bits).map(move |index| self.lane(index, bits))
    }

    /// `count` copies side by side.
    pub fn splat(self, count: u32) -> Term<'a> {
        self.terms().concat((0..count).map(|_| self))
    }

    /// A width, at least 1, from which this is visibly a zero extension.
    pub fn unsigned_width(self) -> u32 {
        let top = self.pieces().last().unwrap_or(self);
        top.value().map_or(self.width(), |value| self.width() - top.width() + value.significant_bits()).max(1)
    }

    /// A width from which this is visibly a sign extension.
    pub fn signed_width(self) -> u32 {
        let top = self.pieces().last().unwrap_or(self);
        let below = self.width() - top.width();
        match (top.value(), top.under(Op::Repeat)) {
            (Some(value), _) if value.sign() => below + value.not().significant_bits() + 1,
            (Some(value), _) => below + value.significant_bits() + 1,
            (_, Some(bit)) if below > 0 && self.bit(below - 1) == bit => below,
            (_, Some(_)) => below + 1,
            _ => self.width(),
        }
    }
}
