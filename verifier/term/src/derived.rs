//! Integer operations that have no node of their own.
//!
//! Generic and machine opcodes share these definitions, which is what makes their terms meet.

use crate::{Bits, Term};

impl<'a> Term<'a> {
    pub fn min(self, other: Term<'a>, signed: bool) -> Term<'a> {
        let (a, b) = self.sorted(other);
        a.less(b, signed).select(a, b)
    }

    pub fn max(self, other: Term<'a>, signed: bool) -> Term<'a> {
        let (a, b) = self.sorted(other);
        a.less(b, signed).select(b, a)
    }

    pub fn abs(self) -> Term<'a> {
        self.sign().select(-self, self)
    }

    /// The absolute difference, which is unsigned.
    pub fn distance(self, other: Term<'a>, signed: bool) -> Term<'a> {
        let (a, b) = self.sorted(other);
        a.less(b, signed).select(b - a, a - b)
    }

    /// Half the sum, which does not overflow.
    pub fn average(self, other: Term<'a>, signed: bool, rounds_up: bool) -> Term<'a> {
        let width = self.width();
        (self.extend(width + 1, signed) + other.extend(width + 1, signed)).plus(rounds_up).extract(1, width)
    }

    pub fn shr(self, amount: Term<'a>, signed: bool) -> Term<'a> {
        if signed { self.ashr(amount) } else { self.lshr(amount) }
    }

    /// The product at twice the width.
    pub fn widening_mul(self, other: Term<'a>, signed: bool) -> Term<'a> {
        let width = 2 * self.width();
        self.extend(width, signed) * other.extend(width, signed)
    }

    pub fn mul_high(self, other: Term<'a>, signed: bool) -> Term<'a> {
        self.widening_mul(other, signed).extract(self.width(), self.width())
    }

    pub fn add_overflows(self, other: Term<'a>, signed: bool) -> Term<'a> {
        let ((a, b), sum) = (self.sorted(other), self + other);
        if signed { (a.sign() ^ sum.sign()) & (b.sign() ^ sum.sign()) } else { (!b).ult(a) }
    }

    pub fn sub_overflows(self, other: Term<'a>, signed: bool) -> Term<'a> {
        if signed { (self - other).sign() ^ self.slt(other) } else { self.ult(other) }
    }

    pub fn mul_overflows(self, other: Term<'a>, signed: bool) -> Term<'a> {
        let expected = if signed { (self * other).sign().repeat(self.width()) } else { self.like(0) };
        self.mul_high(other, signed).differs(expected)
    }

    pub fn shl_overflows(self, amount: Term<'a>, signed: bool) -> Term<'a> {
        self.shl(amount).shr(amount, signed).differs(self)
    }

    /// The sum with a one-bit carry, whether it overflows as unsigned, and whether it does as signed.
    pub fn add_with_carry(self, other: Term<'a>, carry: Term<'a>) -> (Term<'a>, Term<'a>, Term<'a>) {
        let ((a, b), sum) = (self.sorted(other), self + other + carry.zext(self.width()));
        let carry_out = carry.select((!b).ule(a), (!b).ult(a));
        (sum, carry_out, (a.sign() ^ sum.sign()) & (b.sign() ^ sum.sign()))
    }

    /// The bound that a signed result saturates to when its true sign is that of `self`.
    pub fn signed_limit(self) -> Term<'a> {
        let least = self.terms().constant(Bits::sign_mask(self.width()));
        self.sign().select(least, !least)
    }

    pub fn saturating_add(self, other: Term<'a>, signed: bool) -> Term<'a> {
        let limit = if signed { self.sorted(other).0.signed_limit() } else { self.like(-1) };
        self.add_overflows(other, signed).select(limit, self + other)
    }

    pub fn saturating_sub(self, other: Term<'a>, signed: bool) -> Term<'a> {
        let limit = if signed { self.signed_limit() } else { self.like(0) };
        self.sub_overflows(other, signed).select(limit, self - other)
    }

    pub fn saturating_shl(self, amount: Term<'a>, signed: bool) -> Term<'a> {
        let limit = if signed { self.signed_limit() } else { self.like(-1) };
        self.shl_overflows(amount, signed).select(limit, self.shl(amount))
    }

    /// Clamps a value, read as `from_signed` says, to the range of a narrower type.
    pub fn saturate(self, width: u32, from_signed: bool, to_signed: bool) -> Term<'a> {
        let most = if to_signed { Bits::sign_mask(width).not() } else { Bits::ones(width) };
        let least = self.terms().constant(most.not()).extend(self.width(), to_signed);
        let capped = self.min(self.terms().constant(most.resize(self.width())), from_signed);
        if from_signed { capped.max(least, true) } else { capped }.trunc(width)
    }

    /// `self` modulo `modulus`, at a width of `width`, which must hold the modulus.
    pub fn modulo(self, modulus: u32, width: u32) -> Term<'a> {
        let wide = self.zext(self.width().max(width).max(modulus.ilog2() + 1));
        wide.rem(wide.like(modulus), false).zext(width)
    }

    /// The low half of `high:self` shifted right by `amount` modulo the width.
    pub fn funnel_right(self, high: Term<'a>, amount: Term<'a>) -> Term<'a> {
        let width = self.width();
        self.concat(high).lshr(amount.modulo(width, 2 * width)).trunc(width)
    }

    /// The high half of `self:low` shifted left by `amount` modulo the width.
    pub fn funnel_left(self, low: Term<'a>, amount: Term<'a>) -> Term<'a> {
        let width = self.width();
        if self == low && width.is_power_of_two() && width > 1 {
            return self.rotate_right(-amount.zext(width.ilog2()));
        }
        low.concat(self).shl(amount.modulo(width, 2 * width)).extract(width, width)
    }

    pub fn rotate_right(self, amount: Term<'a>) -> Term<'a> {
        self.funnel_right(self, amount)
    }

    /// The lanes of `bits` bits in the opposite order: 1 reverses bits, and 8 swaps bytes.
    pub fn reverse(self, bits: u32) -> Term<'a> {
        self.terms().concat(self.lanes(bits).rev())
    }

    /// Counts are worked out in just enough bits, then brought to the operand's width.
    fn count_width(self) -> u32 {
        self.width().ilog2() + 1
    }

    /// The width for zero.
    pub fn leading_zeros(self) -> Term<'a> {
        let count = |value| self.terms().int(self.count_width(), value);
        let bits = (0..self.width()).rev().zip(self.lanes(1));
        bits.fold(count(self.width()), |below, (above, bit)| bit.select(count(above), below)).zext(self.width())
    }

    /// The width for zero.
    pub fn trailing_zeros(self) -> Term<'a> {
        self.reverse(1).leading_zeros()
    }

    /// How many bits below the sign equal it.
    pub fn leading_sign_bits(self) -> Term<'a> {
        (self ^ self.sign().repeat(self.width())).leading_zeros().plus(-1)
    }

    /// Adds up halves, so that the counts of a value's bytes are parts of its own.
    pub fn count_ones(self) -> Term<'a> {
        fn count(term: Term<'_>) -> Term<'_> {
            if term.width() == 1 {
                return term;
            }
            let (half, width) = (term.width().next_power_of_two() / 2, term.count_width());
            count(term.trunc(half)).zext(width) + count(term.extract(half, term.width() - half)).zext(width)
        }
        count(self).zext(self.width())
    }

    /// The entry that `self` indexes, or `otherwise` beyond the last.
    pub fn index_into(self, entries: &[Term<'a>], otherwise: Term<'a>) -> Term<'a> {
        let reachable = entries.iter().take(1usize.checked_shl(self.width()).unwrap_or(usize::MAX));
        reachable
            .enumerate()
            .rev()
            .fold(otherwise, |rest, (at, &entry)| self.equals(self.like(at as u64)).select(entry, rest))
    }
}
