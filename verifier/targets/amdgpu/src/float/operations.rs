//! What the float instructions compute. A generic opcode, an intrinsic and the instruction that is selected for them
//! share one function here, so they build the same terms.

use std::f64::consts::TAU;

use mirtv_generic::conversions::redirect;
use mirtv_generic::float::{Nans, extreme, settle_extreme, settle_fusing};
use mirtv_generic::float_library::{normalized, scaled};
use mirtv_term::{Rounding, Term};

use super::mode::{Flushing, Fpu};

const EQUAL: u8 = 1;
const GREATER: u8 = 2;
const LESS: u8 = 4;

impl<'a> Fpu<'_, '_, 'a> {
    pub fn add(&mut self, a: Term<'a>, b: Term<'a>) -> Term<'a> {
        self.evaluate(&[a, b], |x| x[0].fadd(x[1]))
    }

    pub fn multiply(&mut self, a: Term<'a>, b: Term<'a>) -> Term<'a> {
        self.evaluate(&[a, b], |x| x[0].fmul(x[1]))
    }

    pub fn fma(&mut self, x: &[Term<'a>]) -> Term<'a> {
        settle_fusing(self.cx, [x[0], x[1], x[2]]);
        self.evaluate(x, |x| x[0].fma(x[1], x[2]))
    }

    /// Rounds twice.
    pub fn multiply_add(&mut self, x: &[Term<'a>]) -> Term<'a> {
        let product = self.multiply(x[0], x[1]);
        self.add(product, x[2])
    }

    /// The MAD instructions have no subnormal numbers in any mode.
    pub fn mad(&mut self, x: &[Term<'a>]) -> Term<'a> {
        self.with(Flushing::ALL).multiply_add(x)
    }

    /// Zero times anything is +0, as in Direct3D 9.
    pub fn legacy_multiply(&mut self, x: &[Term<'a>]) -> Term<'a> {
        self.evaluate(&x[..2], |x| has_zero_factor(x).select(x[0].like(0), x[0].fmul(x[1])))
    }

    pub fn legacy_mad(&mut self, x: &[Term<'a>]) -> Term<'a> {
        let mut fpu = self.with(Flushing::ALL);
        let product = fpu.legacy_multiply(x);
        fpu.add(product, x[2])
    }

    /// AMD gives the addend for a zero factor, and LLVM adds +0 to it. They differ on -0, which is left unknown.
    pub fn legacy_fma(&mut self, x: &[Term<'a>]) -> Term<'a> {
        self.evaluate(x, |x| {
            let zero = x[2].like(0).copy_sign(x[2].terms().apply("the zero of a legacy FMA", 1, &[]) & x[2].sign());
            has_zero_factor(x).select(x[2].is_float_zero().select(zero, x[2]), x[0].fma(x[1], x[2]))
        })
    }

    pub fn round(&mut self, value: Term<'a>, rounding: Rounding) -> Term<'a> {
        let number = self.input(value).fround(rounding);
        self.with(Flushing::NONE).output(number, &[value])
    }

    pub fn canonicalize(&mut self, value: Term<'a>) -> Term<'a> {
        self.evaluate(&[value], |x| x[0])
    }

    /// Before GFX9, minima and maxima keep subnormal numbers in every mode.
    fn for_extremes<T>(&mut self, width: u32, compute: impl FnOnce(&mut Fpu<'_, '_, 'a>) -> T) -> T {
        compute(&mut self.with(if self.mode.generation < 9 { Flushing::NONE } else { self.mode.flushing(width) }))
    }

    /// The lesser or the greater, where a quiet NaN gives way. The mode says whether a signalling one does.
    pub fn extreme(&mut self, a: Term<'a>, b: Term<'a>, greatest: bool) -> Term<'a> {
        self.for_extremes(a.width(), |fpu| {
            if a == b {
                return fpu.canonicalize(a);
            }
            let signals = a.is_signalling_nan() | b.is_signalling_nan();
            let ignores = a.terms().truth(fpu.mode.ignores_signalling);
            let [x, y] = [a, b].map(|value| fpu.input_or_nan(value));
            settle_extreme(fpu.cx, x.fextreme(y, greatest), ignores | !signals);
            fpu.output(x.fextreme_number(y, greatest, ignores), &[a, b])
        })
    }

    /// LLVM's `minnum` or `maxnum`, or if `ignores_signalling` holds its `minimumnum` or `maximumnum`.
    pub fn generic_extreme(&mut self, x: &[Term<'a>], greatest: bool, ignores_signalling: bool) -> Term<'a> {
        self.for_extremes(x[0].width(), |fpu| {
            let [a, b] = [x[0], x[1]].map(|value| fpu.input_or_nan(value));
            let result = extreme(fpu.cx, a, b, greatest, if ignores_signalling { Nans::Ignore } else { Nans::Loose });
            fpu.output(result, &[result])
        })
    }

    /// As [`Fpu::input`], but a NaN stays the one that it is.
    fn input_or_nan(&mut self, value: Term<'a>) -> Term<'a> {
        let number = self.input(value);
        if number == value { value } else { number.with_nan(value, &[value]) }
    }

    /// IEEE 754's minimum or maximum, which is a NaN if either operand is.
    pub fn strict_extreme(&mut self, a: Term<'a>, b: Term<'a>, greatest: bool) -> Term<'a> {
        let number = self.input(a).fextreme(self.input(b), greatest);
        self.output(number, &[a, b])
    }

    /// An extreme of the first two operands, and then one of that and the third.
    pub fn extremes(&mut self, x: &[Term<'a>], greatest: [bool; 2]) -> Term<'a> {
        let inner = self.extreme(x[0], x[1], greatest[0]);
        self.extreme(inner, x[2], greatest[1])
    }

    pub fn strict_extremes(&mut self, x: &[Term<'a>], greatest: [bool; 2]) -> Term<'a> {
        let inner = self.strict_extreme(x[0], x[1], greatest[0]);
        self.strict_extreme(inner, x[2], greatest[1])
    }

    /// The middle one, but the minimum if any is a NaN.
    pub fn median(&mut self, x: &[Term<'a>]) -> Term<'a> {
        self.for_extremes(x[0].width(), |fpu| {
            let (terms, [a, b, c]) = (x[0].terms(), [0, 1, 2].map(|at| fpu.input_or_nan(x[at])));
            let top = a.fextreme(b, true).fextreme(c, true);
            let without_b_or_c = top.fcompare(b, EQUAL).select(a.fextreme(c, true), a.fextreme(b, true));
            let middle = top.fcompare(a, EQUAL).select(b.fextreme(c, true), without_b_or_c);
            let ignores = terms.truth(fpu.mode.ignores_signalling);
            let inner = a.fextreme_number(b, false, ignores);
            let least = inner.with_nan(inner.default_nan(), &[]).fextreme_number(c, false, ignores);
            fpu.output((a.is_nan() | b.is_nan() | c.is_nan()).select(least, middle), x)
        })
    }

    /// The second operand unless the first beats it. Which of two zeros the maximum gives is left unknown.
    pub fn legacy_extreme(&mut self, x: &[Term<'a>], greatest: bool) -> Term<'a> {
        let takes_a_tie = greatest.then(|| x[0].terms().apply("the tie of a legacy maximum", 1, &[]));
        let (a, b) = (x[0], x[1]);
        let wins =
            takes_a_tie.map_or_else(|| a.fcompare(b, LESS), |tie| a.fcompare(b, GREATER) | a.fcompare(b, EQUAL) & tie);
        wins.select(a, b)
    }

    /// Into the range from +0 to 1.
    pub fn clamp(&mut self, value: Term<'a>) -> Term<'a> {
        let ignores = value.terms().truth(true);
        let clamped = value.fextreme_number(value.like(0), true, ignores).fextreme(value.float_like(1.0), false);
        if self.mode.clamps_nans { clamped } else { value.is_nan().select(value, clamped) }
    }

    pub fn convert(&mut self, value: Term<'a>, width: u32) -> Term<'a> {
        let number = self.input(value).fconvert(width);
        self.output(number, &[value.nan_in_format(width)])
    }

    pub fn halves_toward_zero(&mut self, x: &[Term<'a>]) -> Term<'a> {
        let [low, high] = [x[0], x[1]].map(|value| {
            let exact = self.input(value);
            self.output(redirect(exact.fconvert(16), exact, Rounding::TowardZero), &[value.nan_in_format(16)])
        });
        low.concat(high)
    }

    /// Toward zero and saturating, with zero for a NaN.
    pub fn integer(&mut self, value: Term<'a>, signed: bool) -> Term<'a> {
        let word = value.float_to_int(32, signed);
        if self.bits == 32 { word } else { word.saturate(self.bits, signed, signed) }
    }

    /// What this gives for a NaN differs between manuals, and is left unknown.
    pub fn floor_to_integer(&mut self, value: Term<'a>) -> Term<'a> {
        let integer = self.input(value).fround(Rounding::Down).float_to_int(32, true);
        value.is_nan().select(self.unknown("the floor of a NaN", 32, &[value]), integer)
    }

    pub fn scale(&mut self, x: &[Term<'a>]) -> Term<'a> {
        let number = scaled(self.input(x[0]), x[1]);
        self.output(number, &x[..1])
    }

    /// GFX6 gets the fraction and the exponent of an infinity or a NaN wrong.
    fn unless_gfx6(&mut self, name: &str, value: Term<'a>, right: Term<'a>) -> Term<'a> {
        if self.mode.generation > 6 {
            return right;
        }
        (value.is_infinite() | value.is_nan()).select(self.unknown(name, right.width(), &[value]), right)
    }

    pub fn mantissa(&mut self, value: Term<'a>) -> Term<'a> {
        let number = normalized(self.input(value))[0];
        let result = self.with(Flushing::NONE).output(number, &[value]);
        self.unless_gfx6("amdgcn.frexp.mant", value, result)
    }

    pub fn exponent(&mut self, value: Term<'a>) -> Term<'a> {
        let exponent = normalized(self.input(value))[1];
        self.cx.settle(exponent, exponent);
        self.unless_gfx6("amdgcn.frexp.exp", value, exponent).trunc(self.bits)
    }

    /// What is left above the floor, kept below one. GFX6 gets this wrong for binary64.
    pub fn fraction(&mut self, value: Term<'a>) -> Term<'a> {
        if self.mode.generation == 6 && value.width() == 64 {
            return self.unknown("amdgcn.fract", 64, &[value]);
        }
        self.evaluate(&[value], |x| {
            x[0].fsub(x[0].fround(Rounding::Down)).fextreme(x[0].float_like(1.0).plus(-1), false)
        })
    }

    /// One of the hardware's approximations.
    pub fn estimate(&mut self, function: &Estimate, value: Term<'a>) -> Term<'a> {
        let name = format!("amdgcn.{} in mode {}", function.name, self.mode.bits());
        let number = value.unknown_function(&name, function.is_odd).near(value, function.truth);
        self.with(Flushing::NONE).output(number, &[value])
    }

    /// Two binary16 numbers side by side. The instruction does arithmetic on each, so it may quiet them.
    pub fn pack(&mut self, x: &[Term<'a>]) -> Term<'a> {
        let [low, high] = [x[0], x[1]].map(|half| {
            let quiets = half.is_signalling_nan() & half.terms().apply("packing quiets", 1, &[]);
            let flushes = self.mode.flushing(16) != Flushing::NONE;
            let kept = if flushes { self.with(Flushing::ALL).input_or_nan(half) } else { half };
            quiets.select(half.quieted(), kept)
        });
        low.concat(high)
    }

    /// Two 16-bit results, each an unknown function of one operand.
    pub fn unknown_pair(&mut self, name: &str, x: &[Term<'a>]) -> Term<'a> {
        self.unknown(name, 16, &x[..1]).concat(self.unknown(name, 16, &x[1..]))
    }

    /// The first step of a division: the scaled operand, and whether the quotient will need scaling back.
    pub fn division_scale(&mut self, x: &[Term<'a>]) -> [Term<'a>; 2] {
        [self.unknown("amdgcn.div.scale", x[0].width(), x), self.unknown("the flag of amdgcn.div.scale", 1, x)]
    }
}

/// The low four bits, signed, over sixteen.
pub fn sixteenths(value: Term<'_>) -> Term<'_> {
    let whole = value.trunc(4).int_to_float(32, true);
    whole.fmul(whole.float_like(0.0625))
}

/// Two 16-bit integers side by side, each as [`Fpu::integer`] gives it.
pub fn short_integers<'a>(x: &[Term<'a>], signed: bool) -> Term<'a> {
    let [low, high] = [x[0], x[1]].map(|value| value.float_to_int(32, signed).saturate(16, signed, signed));
    low.concat(high)
}

fn has_zero_factor<'a>(x: &[Term<'a>]) -> Term<'a> {
    x[0].is_float_zero() | x[1].is_float_zero()
}

/// An instruction whose result AMD only bounds.
pub struct Estimate {
    /// After `llvm.amdgcn.`.
    pub name: &'static str,
    /// After `V_`.
    pub stem: &'static str,
    pub widths: &'static [u32],
    is_odd: bool,
    truth: fn(f64) -> f64,
}

const fn estimate(
    name: &'static str,
    stem: &'static str,
    widths: &'static [u32],
    is_odd: bool,
    truth: fn(f64) -> f64,
) -> Estimate {
    Estimate { name, stem, widths, is_odd, truth }
}

pub const RCP: Estimate = estimate("rcp", "RCP", &[16, 32, 64], true, f64::recip);
pub const RSQ: Estimate = estimate("rsq", "RSQ", &[16, 32, 64], false, |x| x.sqrt().recip());
pub const SQRT: Estimate = estimate("sqrt", "SQRT", &[16, 32, 64], false, f64::sqrt);
pub const SIN: Estimate = estimate("sin", "SIN", &[16, 32], true, |x| (x * TAU).sin());
pub const COS: Estimate = estimate("cos", "COS", &[16, 32], false, |x| (x * TAU).cos());
pub const RCP_IFLAG: Estimate = estimate("rcp.iflag", "RCP_IFLAG", &[32], true, f64::recip);

pub const ESTIMATES: [Estimate; 11] = [
    RCP,
    estimate("rcp.legacy", "RCP_LEGACY", &[32], true, f64::recip),
    RSQ,
    estimate("rsq.legacy", "RSQ_LEGACY", &[32], false, |x| x.sqrt().recip()),
    estimate("rsq.clamp", "RSQ_CLAMP", &[32, 64], false, |x| x.sqrt().recip()),
    SQRT,
    estimate("exp2", "EXP", &[16, 32], false, f64::exp2),
    estimate("log", "LOG", &[16, 32], false, f64::log2),
    estimate("log.clamp", "LOG_CLAMP", &[32], false, f64::log2),
    SIN,
    COS,
];
