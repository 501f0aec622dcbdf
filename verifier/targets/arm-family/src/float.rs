//! Floating point as the Arm architecture defines it, with the control register at its default: rounding to nearest,
//! subnormal numbers kept, and NaNs propagated. The exception flags are not modelled.

use mirtv_generic::float::{settle_fusing, settle_loose_extreme};
use mirtv_machine::Step;
use mirtv_term::{Bits, FloatFormat, Rounding, Term};

use crate::simd::lanewise::Inputs;

/// The outcomes of [`Term::fcompare`].
pub const EQUAL: u8 = 1;
pub const GREATER: u8 = 2;
pub const LESS: u8 = 4;
const UNORDERED: u8 = 8;

/// The first signalling NaN, else the first quiet one, made quiet. With neither it is the default NaN.
fn propagated<'a>(operands: &[Term<'a>]) -> Term<'a> {
    let first = |is_wanted: fn(Term<'a>) -> Term<'a>, otherwise| {
        operands.iter().rev().fold(otherwise, |rest, &operand| is_wanted(operand).select(operand.quieted(), rest))
    };
    let quiet = first(Term::is_nan, operands[0].default_nan());
    if operands.len() == 1 { quiet } else { first(Term::is_signalling_nan, quiet) }
}

/// `result`, or if that is a NaN, the one that an operation on `operands` gives.
pub fn settled<'a>(cx: &mut Step<'_, 'a>, result: Term<'a>, operands: &[Term<'a>]) -> Term<'a> {
    cx.exact_nan(result, propagated(operands), operands)
}

pub fn is_zero_times_infinity<'a>(a: Term<'a>, b: Term<'a>) -> Term<'a> {
    a.is_float_zero() & b.is_infinite() | a.is_infinite() & b.is_float_zero()
}

/// `addend + a * b`, rounded once. An invalid product outranks an addend that is a quiet NaN.
pub fn fused<'a>(cx: &mut Step<'_, 'a>, addend: Term<'a>, a: Term<'a>, b: Term<'a>) -> Term<'a> {
    let operands = [addend, a, b];
    settle_fusing(cx, [a, b, addend]);
    let invalid = is_zero_times_infinity(a, b) & !addend.is_signalling_nan();
    cx.exact_nan(a.fma(b, addend), invalid.select(a.default_nan(), propagated(&operands)), &operands)
}

/// The lesser or the greater, where a quiet NaN gives way to a number.
pub fn extreme_number<'a>(cx: &mut Step<'_, 'a>, a: Term<'a>, b: Term<'a>, greatest: bool) -> Term<'a> {
    let result = settled(cx, a.fextreme_number(b, greatest, cx.terms.truth(false)), &[a, b]);
    settle_loose_extreme(cx, a.fextreme(b, greatest), result);
    result
}

/// A product in which zero times infinity is two.
pub fn mul_extended<'a>(cx: &mut Step<'_, 'a>, a: Term<'a>, b: Term<'a>) -> Term<'a> {
    is_zero_times_infinity(a, b).select(a.float_like(2.0).copy_sign(a ^ b), settled(cx, a.fmul(b), &[a, b]))
}

/// `constant + product`, where `product` stands for `-a * b` and zero times infinity counts as zero.
fn newton_step<'a>(cx: &mut Step<'_, 'a>, [a, b]: [Term<'a>; 2], product: [Term<'a>; 2], constant: f64) -> Term<'a> {
    let constant = a.float_like(constant);
    let result = settled(cx, product[0].fneg().fma(product[1], constant), &[a.fneg(), b]);
    is_zero_times_infinity(a, b).select(constant, result)
}

/// `2 - a * b`, rounded once.
pub fn reciprocal_step<'a>(cx: &mut Step<'_, 'a>, a: Term<'a>, b: Term<'a>) -> Term<'a> {
    newton_step(cx, [a, b], [a, b], 2.0)
}

/// `(3 - a * b) / 2`, rounded once. Halving the larger factor is exact, unless the product is too small to matter.
pub fn root_step<'a>(cx: &mut Step<'_, 'a>, a: Term<'a>, b: Term<'a>) -> Term<'a> {
    let swaps = a.fabs().ult(b.fabs());
    newton_step(cx, [a, b], [swaps.select(b, a).fmul(a.float_like(0.5)), swaps.select(a, b)], 1.5)
}

/// The power of two with the exponent's bits inverted, for scaling a division.
pub fn reciprocal_exponent(value: Term<'_>) -> Term<'_> {
    let format = value.format();
    let exponent = value.extract(format.fraction_bits, format.exponent_bits);
    let inverted = exponent.equals_zero().select(exponent.like(-2), !exponent);
    value.is_nan().select(value.quieted(), value.like(0).insert(format.fraction_bits, inverted).copy_sign(value))
}

pub fn round<'a>(cx: &mut Step<'_, 'a>, value: Term<'a>, rounding: Rounding) -> Term<'a> {
    settled(cx, value.fround(rounding), &[value])
}

/// Rounds to a float that a signed integer of `bits` bits can hold, or else gives the least such.
pub fn round_within(value: Term<'_>, rounding: Rounding, bits: u32) -> Term<'_> {
    let (rounded, limit) = (value.fround(rounding), power_of_two(value, bits - 1));
    (rounded.fcompare(limit, LESS) & rounded.fcompare(limit.fneg(), GREATER)).select(rounded, limit.fneg())
}

/// `result`, or if that is a NaN, `source` in its format. That keeps its sign even if no bit of its payload is left.
fn converted<'a>(cx: &mut Step<'_, 'a>, result: Term<'a>, source: Term<'a>) -> Term<'a> {
    let nan = source.nan_in_format(result.width());
    cx.exact_nan(result, nan.quieted(), &[nan])
}

/// To the format of `width` bits.
pub fn convert<'a>(cx: &mut Step<'_, 'a>, value: Term<'a>, width: u32) -> Term<'a> {
    converted(cx, value.fconvert(width), value)
}

/// The same value in a wider format. A signalling NaN stays one.
pub fn widened(value: Term<'_>, width: u32) -> Term<'_> {
    value.is_nan().select(value.nan_in_format(width), value.fconvert(width))
}

/// Narrows towards zero, and sets the lowest bit if that is inexact.
pub fn convert_to_odd<'a>(cx: &mut Step<'_, 'a>, value: Term<'a>, width: u32) -> Term<'a> {
    let nearest = value.fconvert(width);
    let compare = |outcomes| nearest.fconvert(value.width()).fabs().fcompare(value.fabs(), outcomes).zext(width);
    converted(cx, (nearest - compare(GREATER)) | compare(GREATER | LESS), value)
}

/// From binary32 to bfloat16, which is its upper half.
pub fn to_bfloat(value: Term<'_>) -> Term<'_> {
    let rounded = value.plus(0x7fff) + value.bit(16).zext(32);
    value.is_nan().select(value.quieted(), rounded).extract(16, 16)
}

fn power_of_two(like: Term<'_>, exponent: u32) -> Term<'_> {
    let format = like.format();
    let biased = Bits::new(like.width(), (exponent + format.bias() as u32).into());
    like.terms().constant(biased.shl(format.fraction_bits))
}

/// Towards zero and saturating, to a number with `fraction_bits` after the point.
pub fn to_fixed(value: Term<'_>, width: u32, fraction_bits: u32, signed: bool) -> Term<'_> {
    // Scaling is exact unless it overflows, and only binary16 overflows before the result saturates.
    let wide = value.fconvert(value.width().max(32));
    let scaled = if fraction_bits == 0 { value } else { wide.fmul(power_of_two(wide, fraction_bits)) };
    let integer = scaled.float_to_int(width.max(32), signed);
    if width < 32 { integer.saturate(width, signed, signed) } else { integer }
}

/// From a number with `fraction_bits` after the point, rounded once.
pub fn from_fixed(value: Term<'_>, width: u32, fraction_bits: u32, signed: bool) -> Term<'_> {
    if fraction_bits == 0 {
        return value.int_to_float(width, signed);
    }
    // Only binary16 can overflow before it is scaled or underflow after, so it goes through a format that is exact.
    let whole = value.int_to_float(if width == 16 { 2 * value.width() } else { width }, signed);
    whole.fdiv(power_of_two(whole, fraction_bits)).fconvert(width)
}

/// The float that an immediate of eight bits stands for: a sign, three bits of exponent and four of fraction.
pub fn expand_immediate(immediate: Term<'_>, width: u32) -> Term<'_> {
    let (terms, format, high) = (immediate.terms(), FloatFormat::expect(width), immediate.bit(6));
    let zeros = terms.zero(format.fraction_bits - 4);
    terms.concat([zeros, immediate.trunc(6), high.repeat(format.exponent_bits - 3), !high, immediate.sign()])
}

/// The N, Z, C and V flags of a comparison, from bit 3 down.
pub fn flags_of_comparing<'a>(a: Term<'a>, b: Term<'a>) -> Term<'a> {
    a.terms().concat([UNORDERED, EQUAL | GREATER | UNORDERED, EQUAL, LESS].map(|outcomes| a.fcompare(b, outcomes)))
}

/// An estimate, of which nothing is known but that it is a function of its input.
pub fn uninterpreted<'a>(cx: &mut Step<'_, 'a>, name: &str, value: Term<'a>) -> Term<'a> {
    cx.approximate("an estimate of a reciprocal");
    cx.terms.apply(name, value.width(), &[value])
}

pub fn add<'a>(cx: &mut Step<'_, 'a>, a: Term<'a>, b: Term<'a>) -> Term<'a> {
    settled(cx, a.fadd(b), &[a, b])
}

pub fn subtract<'a>(cx: &mut Step<'_, 'a>, a: Term<'a>, b: Term<'a>) -> Term<'a> {
    settled(cx, a.fsub(b), &[a, b])
}

pub fn multiply<'a>(cx: &mut Step<'_, 'a>, a: Term<'a>, b: Term<'a>) -> Term<'a> {
    settled(cx, a.fmul(b), &[a, b])
}

pub fn least<'a>(cx: &mut Step<'_, 'a>, a: Term<'a>, b: Term<'a>) -> Term<'a> {
    settled(cx, a.fextreme(b, false), &[a, b])
}

pub fn greatest<'a>(cx: &mut Step<'_, 'a>, a: Term<'a>, b: Term<'a>) -> Term<'a> {
    settled(cx, a.fextreme(b, true), &[a, b])
}

pub fn least_number<'a>(cx: &mut Step<'_, 'a>, a: Term<'a>, b: Term<'a>) -> Term<'a> {
    extreme_number(cx, a, b, false)
}

pub fn greatest_number<'a>(cx: &mut Step<'_, 'a>, a: Term<'a>, b: Term<'a>) -> Term<'a> {
    extreme_number(cx, a, b, true)
}

/// `value`, or zero if it is subnormal, as in 32-bit ARM's vector instructions. Only binary32 is flushed there.
pub fn flushed(value: Term<'_>) -> Term<'_> {
    if value.width() == 32 { value.is_subnormal().select(value.like(0).copy_sign(value), value) } else { value }
}

/// All ones if comparing two inputs has one of the `outcomes`.
pub fn mask<'a>(x: &Inputs<'a>, outcomes: u8) -> Term<'a> {
    x[0].fcompare(x[1], outcomes).repeat(x.bits)
}

pub fn to_integer<'a>(x: &Inputs<'a>, rounding: Rounding) -> Term<'a> {
    to_fixed(x[0].fround(rounding), x.bits, 0, x.signed)
}
