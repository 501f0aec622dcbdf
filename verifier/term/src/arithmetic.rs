//! Sums, products, quotients and shifts.

use std::ops::{Add, Mul, Neg, Sub};

use crate::{Bits, Op, Term};

impl<'a> Add for Term<'a> {
    type Output = Term<'a>;

    /// A constant floats to the top of a sum, so that addresses read as a base and an offset.
    fn add(self, other: Term<'a>) -> Term<'a> {
        self.terms().note(Op::Add, self.width(), &[self, other]);
        let (a, b) = self.sorted(other);
        if b.is_zero() {
            return a;
        } else if a.width() == 1 {
            return a ^ b;
        }
        match (a.addend(), b.addend()) {
            (Some((x, k)), None) if b.is_const() => return x + (k + b),
            (Some((x, k)), _) => return (x + b) + k,
            (_, Some((y, k))) => return (a + y) + k,
            _ => {}
        }
        if let Some(inverted) = a.under(Op::Not).filter(|_| b.is_const()) {
            return -inverted + (b - b.like(1));
        }
        let cancels = |x: Term<'a>, y: Term<'a>| x.under(Op::Neg) == Some(y) || y.under(Op::Neg) == Some(x);
        for (x, y) in [(a, b), (b, a)] {
            match (x.op(), x.args()) {
                _ if cancels(x, y) => return x.like(0),
                (Op::Add, &[p, q]) if cancels(p, y) => return q,
                (Op::Add, &[p, q]) if cancels(q, y) => return p,
                _ => {}
            }
        }
        if a == b {
            a.shl_by(1)
        } else if a.is(Op::Concat) && !b.is_const() && a.interlocks(b, Term::is_zero) {
            a | b
        } else {
            a.binary(Op::Add, b)
        }
    }
}

impl<'a> Neg for Term<'a> {
    type Output = Term<'a>;

    fn neg(self) -> Term<'a> {
        self.terms().note(Op::Neg, self.width(), &[self]);
        match (self.op(), self.args()) {
            _ if self.width() == 1 => self,
            (Op::Neg, &[inner]) => inner,
            (Op::Not, &[inner]) => inner + self.like(1),
            (Op::Add, &[a, b]) if b.is_const() => -a + -b,
            (Op::Repeat, &[bit]) => bit.zext(self.width()),
            (Op::Concat, &[bit, _]) if self.unsigned_width() == 1 => bit.repeat(self.width()),
            _ => self.unary(Op::Neg),
        }
    }
}

impl<'a> Sub for Term<'a> {
    type Output = Term<'a>;

    fn sub(self, other: Term<'a>) -> Term<'a> {
        if self == other { self.like(0) } else { self + -other }
    }
}

impl<'a> Mul for Term<'a> {
    type Output = Term<'a>;

    fn mul(self, other: Term<'a>) -> Term<'a> {
        self.terms().note(Op::Mul, self.width(), &[self, other]);
        let (a, b) = self.sorted(other);
        match (b.value(), a.under(Op::Neg), b.under(Op::Neg)) {
            _ if a.width() == 1 => a & b,
            (Some(k), ..) if k.is_zero() => b,
            (Some(k), ..) if k.count_ones() == 1 => a.shl_by(k.trailing_zeros()),
            (Some(k), ..) if k.is_ones() => -a,
            (Some(_), Some(x), _) => x * -b,
            (_, Some(x), _) => -(x * b),
            (_, _, Some(y)) => -(a * y),
            _ => a.binary(Op::Mul, b),
        }
    }
}

impl<'a> Term<'a> {
    /// The two halves of a sum with a constant.
    pub(super) fn addend(self) -> Option<(Term<'a>, Term<'a>)> {
        (self.is(Op::Add) && self.arg(1).is_const()).then(|| (self.arg(0), self.arg(1)))
    }

    pub fn plus(self, offset: impl Into<i128>) -> Term<'a> {
        self + self.like(offset)
    }

    /// This term as a base and a constant that is added to it.
    pub fn base_and_offset(self) -> (Term<'a>, Bits) {
        let (base, offset) = match (self.value(), self.addend()) {
            (Some(value), _) => return (self.like(0), value.clone()),
            (_, Some((base, offset))) => (base, offset.value().cloned()),
            _ => (self, None),
        };
        let offset = offset.unwrap_or_else(|| Bits::zero(self.width()));
        // An offset into an aligned object is often written with an `or`.
        match base.args().first().and_then(|low| low.value()).filter(|low| base.is(Op::Concat) && !low.is_zero()) {
            Some(low) => (base.insert(0, self.terms().zero(low.width())), offset.add(&low.resize(self.width()))),
            None => (base, offset),
        }
    }

    /// How far a one was shifted left to make this term.
    fn exponent(self) -> Option<Term<'a>> {
        (self.is(Op::Shl) && self.arg(0).value().is_some_and(Bits::is_one)).then(|| self.arg(1))
    }

    /// Zero for a zero divisor.
    pub fn udiv(self, divisor: Term<'a>) -> Term<'a> {
        assert_eq!(self.width(), divisor.width(), "operands of different widths");
        self.terms().note(Op::UDiv, self.width(), &[self, divisor]);
        let needed = self.unsigned_width().max(divisor.unsigned_width());
        match divisor.value() {
            _ if self.is_zero() || divisor.is_zero() => self.like(0),
            Some(k) if k.count_ones() == 1 => self.lshr_by(k.trailing_zeros()),
            _ if let Some(exponent) = divisor.exponent() => self.lshr(exponent),
            _ if needed < self.width() => self.trunc(needed).udiv(divisor.trunc(needed)).zext(self.width()),
            _ => self.binary(Op::UDiv, divisor),
        }
    }

    /// Rounds towards zero. Zero for a zero divisor, and the dividend on overflow.
    pub fn sdiv(self, divisor: Term<'a>) -> Term<'a> {
        assert_eq!(self.width(), divisor.width(), "operands of different widths");
        self.terms().note(Op::SDiv, self.width(), &[self, divisor]);
        let (width, needed) = (self.width(), self.signed_width().max(divisor.signed_width()));
        if divisor.is_ones() {
            -self
        } else if self.is_zero() || divisor.is_zero() {
            self.like(0)
        } else if divisor.value().is_some_and(Bits::is_one) {
            self
        } else if self.unsigned_width() < width && divisor.unsigned_width() < width {
            self.udiv(divisor)
        } else if needed < width {
            let (a, b) = (self.trunc(needed), divisor.trunc(needed));
            let quotient = a.sdiv(b);
            quotient.concat((quotient.sign() & !a.division_overflows(b)).repeat(width - needed))
        } else {
            self.binary(Op::SDiv, divisor)
        }
    }

    /// Whether this is the most negative value and `divisor` is -1.
    pub fn division_overflows(self, divisor: Term<'a>) -> Term<'a> {
        self.equals(self.terms().constant(Bits::sign_mask(self.width()))) & divisor.equals(divisor.like(-1))
    }

    pub fn div(self, divisor: Term<'a>, signed: bool) -> Term<'a> {
        if signed { self.sdiv(divisor) } else { self.udiv(divisor) }
    }

    /// The dividend for a zero divisor. There is no node for this, so that it meets its expansion.
    pub fn rem(self, divisor: Term<'a>, signed: bool) -> Term<'a> {
        match divisor.value() {
            _ if self.terms().is_recorded() => self - self.div(divisor, signed) * divisor,
            Some(k) if !signed && k.count_ones() == 1 => self & divisor.plus(-1),
            _ if !signed && divisor.exponent().is_some() => self & divisor.plus(-1),
            _ => self - self.div(divisor, signed) * divisor,
        }
    }

    pub fn shl_by(self, amount: u32) -> Term<'a> {
        match self.width().saturating_sub(amount) {
            0 => self.like(0),
            _ if amount == 0 => self,
            kept => self.terms().zero(amount).concat(self.trunc(kept)),
        }
    }

    pub fn lshr_by(self, amount: u32) -> Term<'a> {
        match self.width().saturating_sub(amount) {
            0 => self.like(0),
            kept => self.extract(amount, kept).zext(self.width()),
        }
    }

    pub fn ashr_by(self, amount: u32) -> Term<'a> {
        let amount = amount.min(self.width() - 1);
        self.extract(amount, self.width() - amount).sext(self.width())
    }

    fn shift(self, op: Op, amount: Term<'a>, by: fn(Term<'a>, u32) -> Term<'a>) -> Term<'a> {
        assert_eq!(self.width(), amount.width(), "operands of different widths");
        self.terms().note(op, self.width(), &[self, amount]);
        match amount.value() {
            Some(amount) => by(self, amount.amount()),
            None if self.is_zero() => self,
            None => self.binary(op, amount),
        }
    }

    /// The amount has the same width and is not masked: shifting by the width or more gives zero.
    #[expect(
        clippy::should_implement_trait,
        reason = "it stands beside `lshr` and `ashr`, which no operator tells apart"
    )]
    pub fn shl(self, amount: Term<'a>) -> Term<'a> {
        self.shift(Op::Shl, amount, Term::shl_by)
    }

    pub fn lshr(self, amount: Term<'a>) -> Term<'a> {
        self.shift(Op::LShr, amount, Term::lshr_by)
    }

    pub fn ashr(self, amount: Term<'a>) -> Term<'a> {
        self.shift(Op::AShr, amount, Term::ashr_by)
    }
}
