//! IEEE 754 arithmetic on the bits of binary16, 32, 64 and 128, rounding to nearest unless it says otherwise.
//!
//! The operations here never look at a NaN's sign or payload, and where the result is a NaN they give *some* NaN.
//! [`Term::with_nan`] then says which. That keeps the arithmetic of two functions the same node even where their NaNs
//! are chosen differently.

use smallvec::SmallVec;

use crate::{Bits, Op, Term};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum FloatOp {
    Add,
    Mul,
    Div,
    /// `a * b + c`, rounded once.
    Fma,
    Sqrt,
    /// To an integral value in the same format.
    Round(Rounding),
    /// To the format of the node's width.
    Convert,
    FromInt {
        signed: bool,
    },
    /// Towards zero and saturating. A NaN gives zero.
    ToInt {
        signed: bool,
    },
    /// The ordered outcomes for which it holds: 1 equal, 2 greater, 4 less.
    Compare(u8),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Rounding {
    NearestEven,
    NearestAway,
    Up,
    Down,
    TowardZero,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FloatFormat {
    pub exponent_bits: u32,
    /// Without the hidden bit.
    pub fraction_bits: u32,
}

impl FloatFormat {
    /// The format of this width, if there is one.
    pub fn of_width(width: u32) -> Option<FloatFormat> {
        let exponent_bits = match width {
            16 => 5,
            32 => 8,
            64 => 11,
            128 => 15,
            _ => return None,
        };
        Some(FloatFormat { exponent_bits, fraction_bits: width - 1 - exponent_bits })
    }

    pub fn expect(width: u32) -> FloatFormat {
        FloatFormat::of_width(width).unwrap_or_else(|| panic!("no float format has {width} bits"))
    }

    pub fn width(self) -> u32 {
        1 + self.exponent_bits + self.fraction_bits
    }

    pub fn bias(self) -> i32 {
        (1 << (self.exponent_bits - 1)) - 1
    }

    pub fn infinity(self) -> Bits {
        Bits::ones(self.exponent_bits).resize(self.width()).shl(self.fraction_bits)
    }

    pub fn quiet_bit(self) -> Bits {
        Bits::new(self.width(), 1).shl(self.fraction_bits - 1)
    }

    /// Positive, quiet and with no payload.
    pub fn default_nan(self) -> Bits {
        self.infinity().or(&self.quiet_bit())
    }
}

/// The outcome bit of an unordered comparison.
const UNORDERED: u8 = 8;

/// How many conversions and choices a NaN is followed through: enough for one operation in a wider format.
const LONGEST_RELAY: u32 = 6;

/// The operands and results for which [`Term::near`] gives a bound, and that bound as a share of the result plus one.
const ORDINARY: std::ops::RangeInclusive<f64> = 0.0625..=4.0;
const LARGEST_ESTIMATE: f64 = 16384.0;
const MARGIN: f64 = 1.0 / 16.0;

const HALF: u32 = 16;
const SINGLE: u32 = 32;

impl<'a> Term<'a> {
    pub fn format(self) -> FloatFormat {
        FloatFormat::expect(self.width())
    }

    fn sign_mask(self) -> Term<'a> {
        self.terms().constant(Bits::sign_mask(self.width()))
    }

    pub fn fneg(self) -> Term<'a> {
        self ^ self.sign_mask()
    }

    pub fn fabs(self) -> Term<'a> {
        self.magnitude().zext(self.width())
    }

    fn magnitude(self) -> Term<'a> {
        self.unsigned().0.trunc(self.width() - 1)
    }

    /// The sign comes from the top bit of `other`, of any width.
    pub fn copy_sign(self, other: Term<'a>) -> Term<'a> {
        self.magnitude().concat(other.sign())
    }

    /// Strips a visible negation, and says whether there was one.
    fn unsigned(self) -> (Term<'a>, bool) {
        if self.is(Op::Xor) && self.arg(1) == self.sign_mask() { (self.arg(0), true) } else { (self, false) }
    }

    fn negated_if(self, negate: bool) -> Term<'a> {
        if negate { self.fneg() } else { self }
    }

    /// The same number, without the choice of NaN.
    fn number(self) -> Term<'a> {
        let (inner, negated) = self.unsigned();
        if inner.is(Op::PickNan) { inner.arg(0).negated_if(negated) } else { self }
    }

    fn compare_magnitude(self, compare: fn(Term<'a>, Term<'a>) -> Term<'a>, with: Bits) -> Term<'a> {
        compare(self.terms().constant(with).magnitude(), self.number().magnitude())
    }

    pub fn is_nan(self) -> Term<'a> {
        let number = self.number().unsigned().0;
        let narrower =
            number.unwidened().or_else(|| (number.width() == SINGLE).then(|| number.rounded_once()).flatten());
        narrower.map_or_else(|| self.compare_magnitude(Term::ult, self.format().infinity()), Term::is_nan)
    }

    pub fn is_signalling_nan(self) -> Term<'a> {
        if self.never_signals() {
            return self.terms().truth(false);
        }
        self.is_nan() & !self.bit(self.format().fraction_bits - 1)
    }

    /// Whether it is plain that this is no signalling NaN.
    pub fn never_signals(self) -> bool {
        let value = self.unsigned().0;
        match value.op() {
            Op::PickNan => value.arg(1).never_signals(),
            Op::Float(FloatOp::FromInt { .. }) => true,
            Op::Const if value.is_nan().is_zero() => true,
            _ => value.bit(self.format().fraction_bits - 1).is_ones(),
        }
    }

    pub fn is_infinite(self) -> Term<'a> {
        self.compare_magnitude(Term::equals, self.format().infinity())
    }

    /// Either zero.
    pub fn is_float_zero(self) -> Term<'a> {
        self.compare_magnitude(Term::equals, Bits::zero(self.width()))
    }

    pub fn is_subnormal(self) -> Term<'a> {
        let format = self.format();
        self.number().extract(format.fraction_bits, format.exponent_bits).equals_zero() & !self.is_float_zero()
    }

    /// The same number, or the zero of its sign if it is subnormal.
    pub fn flushed(self) -> Term<'a> {
        let (number, negated) = self.number().unsigned();
        let flush = |term: Term<'a>| term.is_subnormal().select(term.like(0).copy_sign(term), term);
        let is_flushed = number.is(Op::Ite) && number.args()[1..].iter().any(|&arm| flush(arm) == number);
        if is_flushed || number.unwidened().is_some() { number } else { flush(number) }.negated_if(negated)
    }

    pub fn quieted(self) -> Term<'a> {
        self | self.terms().constant(self.format().quiet_bit())
    }

    /// A function of this number that is known only by its name, and to be odd if `is_odd` says so.
    pub fn unknown_function(self, name: &str, is_odd: bool) -> Term<'a> {
        let (number, negated) = if is_odd { self.number().unsigned() } else { (self.number(), false) };
        self.terms().apply(name, self.width(), &[number]).negated_if(negated)
    }

    /// This function of `operand`, which is otherwise unknown, held to lie near `truth` where `operand` is a constant
    /// of ordinary size. The margin is several times that of any library or processor, even in binary16.
    pub fn near(self, operand: Term<'a>, truth: fn(f64) -> f64) -> Term<'a> {
        let Some(x) = operand.is_const().then(|| operand.fconvert(64).to_u64()).flatten() else { return self };
        let (x, y) = (f64::from_bits(x), truth(f64::from_bits(x)));
        if !(ORDINARY.contains(&x.abs()) && y.abs() < LARGEST_ESTIMATE) {
            return self;
        }
        let margin = (y.abs() + 1.0) * MARGIN;
        let is_near = self.fcompare(self.float_like(y - margin), 2) & self.fcompare(self.float_like(y + margin), 4);
        is_near.select(self, self.float_like(y))
    }

    pub fn default_nan(self) -> Term<'a> {
        self.terms().constant(self.format().default_nan())
    }

    /// `value`, rounded to this term's format.
    pub fn float_like(self, value: f64) -> Term<'a> {
        self.terms().int(64, value.to_bits()).fconvert(self.width())
    }

    fn float(op: FloatOp, width: u32, args: &[Term<'a>]) -> Term<'a> {
        args[0].terms().node(Op::Float(op), width, args)
    }

    pub fn fadd(self, other: Term<'a>) -> Term<'a> {
        let (a, b) = self.number().sorted(other.number());
        if b == a.sign_mask() { a } else { Term::float(FloatOp::Add, a.width(), &[a, b]) }
    }

    pub fn fsub(self, other: Term<'a>) -> Term<'a> {
        self.fadd(other.fneg())
    }

    /// Two factors without their signs, and whether the product is to be negated.
    fn factors(self, other: Term<'a>) -> (Term<'a>, Term<'a>, bool) {
        let strip = |term: Term<'a>| match term.value() {
            Some(value) if value.sign() => (term.fneg(), true),
            _ => term.number().unsigned(),
        };
        let ((a, first), (b, second)) = (strip(self), strip(other));
        (a, b, first != second)
    }

    pub fn fmul(self, other: Term<'a>) -> Term<'a> {
        let (a, b, negate) = self.factors(other);
        let (a, b) = a.sorted(b);
        match b.value() {
            Some(_) if b == a.float_like(1.0) => a,
            Some(_) if b == a.float_like(2.0) => a.fadd(a),
            _ => Term::float(FloatOp::Mul, a.width(), &[a, b]),
        }
        .negated_if(negate)
    }

    /// Two factors whose rounded product this is, unless it is a NaN.
    pub fn as_product(self) -> Option<[Term<'a>; 2]> {
        let (product, negated) = self.number().unsigned();
        product.is(Op::Float(FloatOp::Mul)).then(|| [product.arg(0).negated_if(negated), product.arg(1)])
    }

    pub fn fdiv(self, other: Term<'a>) -> Term<'a> {
        let (a, b, negate) = self.factors(other);
        Term::float(FloatOp::Div, a.width(), &[a, b]).negated_if(negate)
    }

    /// `self * other + addend`, rounded once.
    pub fn fma(self, other: Term<'a>, addend: Term<'a>) -> Term<'a> {
        let (a, b, negate) = self.factors(other);
        let (a, b) = a.sorted(b);
        Term::float(FloatOp::Fma, a.width(), &[a.negated_if(negate), b, addend.number()])
    }

    pub fn fsqrt(self) -> Term<'a> {
        Term::float(FloatOp::Sqrt, self.width(), &[self.number()])
    }

    /// The lesser or the greater, where -0 is less than +0. A NaN if either is.
    pub fn fextreme(self, other: Term<'a>, greatest: bool) -> Term<'a> {
        if self.width() == SINGLE
            && let (Some(a), Some(b)) = (self.as_half(), other.as_half())
        {
            return a.fextreme(b, greatest).fconvert(SINGLE);
        }
        let (a, b) = self.number().sorted(other.number());
        let (beats, wins_a_tie) = if greatest { (2, !a.sign()) } else { (4, a.sign()) };
        (a.is_nan() | a.fcompare(b, beats) | a.fcompare(b, 1) & wins_a_tie).select(a, b)
    }

    /// As [`Term::fextreme`], but a quiet NaN gives way to the other operand. So does a signalling one, if
    /// `ignores_signalling` holds.
    pub fn fextreme_number(self, other: Term<'a>, greatest: bool, ignores_signalling: Term<'a>) -> Term<'a> {
        let halves = (self.width() == SINGLE).then(|| self.as_half().zip(other.as_half())).flatten();
        let (x, y) = halves.unwrap_or((self.number(), other.number()));
        let [(a, x), (b, y)] = if x.sorted(y).0 == x { [(self, x), (other, y)] } else { [(other, y), (self, x)] };
        let gives_way = |term: Term<'a>| term.is_nan() & (ignores_signalling | !term.is_signalling_nan());
        let picked = gives_way(a).select(y, gives_way(b).select(x, x.fextreme(y, greatest)));
        if halves.is_some() { picked.fconvert(SINGLE) } else { picked }
    }

    /// To an integral value.
    pub fn fround(self, rounding: Rounding) -> Term<'a> {
        match self.as_half().filter(|_| self.width() == SINGLE) {
            Some(half) => half.fround(rounding).fconvert(SINGLE),
            None => Term::float(FloatOp::Round(rounding), self.width(), &[self.number()]),
        }
    }

    /// To the format of `width` bits.
    pub fn fconvert(self, width: u32) -> Term<'a> {
        let (number, negate) = self.number().unsigned();
        let number = number.unwidened().unwrap_or(number);
        match number.width() {
            from if from == width => number,
            SINGLE
                if let Some(half) =
                    (width == HALF && !self.terms().is_recorded()).then(|| number.rounded_once()).flatten() =>
            {
                half
            }
            _ => Term::float(FloatOp::Convert, width, &[number]),
        }
        .negated_if(negate)
    }

    /// The binary16 number that this binary32 one visibly equals.
    pub fn as_half(self) -> Option<Term<'a>> {
        let (number, negate) = self.number().unsigned();
        if number.is_const() {
            let half = Term::float(FloatOp::Convert, HALF, &[number]);
            return (Term::float(FloatOp::Convert, number.width(), &[half]) == number).then(|| half.negated_if(negate));
        }
        number.unwidened().filter(|inner| inner.width() == HALF).map(|half| half.negated_if(negate))
    }

    /// This binary32 operation done in binary16, where rounding its result to binary16 would give the same.
    ///
    /// With 24 bits against 11, the first rounding never moves a sum, product, quotient or root onto a tie, and it moves
    /// no integer that binary16 can hold. A fused multiply-add has no such guarantee.
    fn rounded_once(self) -> Option<Term<'a>> {
        let half = |index: usize| self.arg(index).as_half();
        Some(match self.op() {
            Op::Float(FloatOp::Add) => half(0)?.fadd(half(1)?),
            Op::Float(FloatOp::Mul) => half(0)?.fmul(half(1)?),
            Op::Float(FloatOp::Div) => half(0)?.fdiv(half(1)?),
            Op::Float(FloatOp::Sqrt) => half(0)?.fsqrt(),
            Op::Float(FloatOp::FromInt { signed }) => self.arg(0).int_to_float(HALF, signed),
            _ => return None,
        })
    }

    /// The narrower number that this is an exact copy of.
    fn unwidened(self) -> Option<Term<'a>> {
        self.under(Op::Float(FloatOp::Convert)).filter(|inner| inner.width() < self.width())
    }

    /// From an integer of at most 128 bits.
    pub fn int_to_float(self, width: u32, signed: bool) -> Term<'a> {
        let signed = signed && self.unsigned_width() == self.width();
        let needed = if signed { self.signed_width() } else { self.unsigned_width() };
        Term::float(FloatOp::FromInt { signed }, width, &[self.trunc(needed)])
    }

    /// To an integer of at most 128 bits: towards zero and saturating, with zero for a NaN.
    pub fn float_to_int(self, width: u32, signed: bool) -> Term<'a> {
        let number = self.number().unwidened().unwrap_or(self.number());
        let number = number.under(Op::Float(FloatOp::Round(Rounding::TowardZero))).unwrap_or(number);
        Term::float(FloatOp::ToInt { signed }, width, &[number.unwidened().unwrap_or(number)])
    }

    /// Whether the outcome of the comparison is among `outcomes`: 1 equal, 2 greater, 4 less, 8 unordered.
    pub fn fcompare(self, other: Term<'a>, outcomes: u8) -> Term<'a> {
        if outcomes & UNORDERED != 0 {
            return !self.fcompare(other, !outcomes & 7);
        }
        let (a, b) = (self.number(), other.number());
        let narrow = |term: Term<'a>| if term.width() == SINGLE { term.as_half() } else { term.unwidened() };
        if let (Some(a), Some(b)) = (narrow(a), narrow(b))
            && a.width() == b.width()
        {
            return a.fcompare(b, outcomes);
        }
        let (first, second) = a.sorted(b);
        let outcomes = if first == a { outcomes } else { outcomes & 1 | (outcomes & 2) << 1 | (outcomes & 4) >> 1 };
        if outcomes == 0 {
            a.terms().truth(false)
        } else {
            Term::float(FloatOp::Compare(outcomes), 1, &[first, second])
        }
    }

    /// One comparison for a logical combination of two on the same operands.
    pub(super) fn merge_float_compares(self, other: Term<'a>, combine: fn(u8, u8) -> u8) -> Option<Term<'a>> {
        let read = |term: Term<'a>| {
            let (inner, flip) = term.under(Op::Not).map_or((term, 0), |inner| (inner, 15));
            let Op::Float(FloatOp::Compare(outcomes)) = inner.op() else { return None };
            Some((inner.args(), outcomes ^ flip))
        };
        let ((args, first), (other_args, second)) = (read(self)?, read(other)?);
        (args == other_args).then(|| args[0].fcompare(args[1], combine(first, second)))
    }

    /// A NaN's sign and payload in another format, as a conversion carries them over. It is a NaN only if `self` is.
    pub fn nan_in_format(self, width: u32) -> Term<'a> {
        let (from, to) = (self.format(), FloatFormat::expect(width));
        if from == to {
            return self;
        }
        let fraction = match from.fraction_bits.checked_sub(to.fraction_bits) {
            Some(lost) => self.extract(lost, to.fraction_bits),
            None => self.terms().zero(to.fraction_bits - from.fraction_bits).concat(self.trunc(from.fraction_bits)),
        };
        self.terms().concat([fraction, self.is_nan().repeat(to.exponent_bits), self.sign()])
    }

    /// `self` if it is not a NaN. Otherwise a NaN that LLVM allows an operation on `operands` to give: the default
    /// one, or an operand that is a NaN, quieted or not, with either sign. It is `wish` if that is such a NaN, and
    /// else the default one with the sign of `wish`. So a free `wish` ranges over exactly the allowed results.
    pub fn with_nan(self, wish: Term<'a>, operands: &[Term<'a>]) -> Term<'a> {
        let (result, negated) = self.number().unsigned();
        let never_nan = |term: Term<'a>| {
            term.is_const() && term.is_nan().is_zero() || matches!(term.op(), Op::Float(FloatOp::FromInt { .. }))
        };
        if never_nan(result) {
            return self;
        }
        let mut sources: SmallVec<[Term<'a>; 5]> =
            operands.iter().map(|operand| operand.unsigned().0).filter(|&operand| !never_nan(operand)).collect();
        sources.sort_by_key(|operand| operand.id());
        sources.dedup();
        let wish = wish.negated_if(negated);
        if wish.is(Op::PickNan) && wish.arg(0) == result && wish.takes_nans_from(&sources, LONGEST_RELAY) {
            return wish.negated_if(negated);
        }
        sources.insert_many(0, [result, wish]);
        self.terms().node(Op::PickNan, self.width(), &sources).negated_if(negated)
    }

    /// Whether it is plain that this can be no NaN but the default one or one of `sources`, apart from its sign, its
    /// quiet bit and a wider format.
    fn takes_nans_from(self, sources: &[Term<'a>], depth: u32) -> bool {
        let (nan, width) = (self.unsigned().0, self.width());
        let is_copy = |source: Term<'a>| source.width() <= width && source.nan_in_format(width) == nan;
        let wider = nan.sign().slice_origin().0;
        if sources.iter().any(|&source| is_copy(source) || is_copy(source.fneg())) {
            true
        } else if depth == 0 {
            false
        } else if nan.is(Op::PickNan) {
            nan.args()[2..].iter().all(|operand| operand.takes_nans_from(sources, depth - 1))
        } else {
            wider.width() > width
                && FloatFormat::of_width(wider.width()).is_some()
                && wider.nan_in_format(width) == nan
                && wider.takes_nans_from(sources, depth - 1)
        }
    }

    /// What an [`Op::PickNan`] node stands for.
    pub fn picked_nan(self) -> Term<'a> {
        let (result, wish) = (self.arg(0), self.arg(1));
        let is_wished = |nan: Term<'a>| nan.magnitude().equals(wish.magnitude());
        let propagated = self.args()[2..]
            .iter()
            .map(|&operand| operand.is_nan() & (is_wished(operand) | is_wished(operand.quieted())));
        let nan = self.terms().any(propagated).select(wish, self.default_nan().copy_sign(wish));
        result.is_nan().select(nan, result)
    }
}
