//! Conversions that a target has no instruction for, done on the bits.

use mirtv_ir::Predicate;
use num_bigint::BigInt;

use super::format::{EQUAL, Format, GREATER, LESS, UNORDERED};
use crate::edit::Extension::{Any, Sign, Zero};
use crate::edit::{Builder, Value};
use crate::legalize::Action;
use crate::legalize::action::Kind::Lower;
use crate::legalize::rule::{Family, Op, rule, samples};
use crate::target::Architecture::Amdgpu;
use crate::types::Shape;

const CONVERSION: &str = "%r:_($0) = OP %a:_($1)";
const SATURATING: &str = "G_FPTOSI_SAT G_FPTOUI_SAT";
const ROUNDING: &str = "G_LROUND G_LLROUND G_INTRINSIC_LRINT G_INTRINSIC_LLRINT";

pub(super) const FAMILY: Family = Family {
    rules: &[
        rule("lower-integer-to-float", Lower, "G_SITOFP G_UITOFP", integer_to_float),
        rule("lower-float-to-integer", Lower, "G_FPTOSI G_FPTOUI", float_to_integer),
        rule("lower-saturating-conversion", Lower, SATURATING, saturating_conversion),
        rule("lower-rounding-conversion", Lower, ROUNDING, rounding_conversion),
        rule("lower-half-to-double", Lower, "G_FPEXT", half_to_double),
        rule("lower-double-to-half", Lower, "G_FPTRUNC", double_to_half),
    ],
    samples: &[
        samples("G_SITOFP G_UITOFP", CONVERSION, &["s16;s8|s16;s32|s32;s1|s32;s16|s32;s64|s64;s48|s64;s64"]),
        samples("G_FPTOSI G_FPTOUI", CONVERSION, &["s8;s16|s32;s16|s1;s32|s16;s32|s64;s32|s48;s64|s64;s64"]),
        samples(SATURATING, CONVERSION, &["s8;s16|s32;s16|s1;s32|s16;s32|s32;s32|s64;s32|s48;s64|s128;s32"])
            .forcing(Action::Lower),
        samples(ROUNDING, CONVERSION, &["s32;s16|s32;s32|s64;s32|s64;s64"]).forcing(Action::Lower),
        samples("G_FPEXT", CONVERSION, &["s64;s16"]).on(&[Amdgpu]),
        samples("G_FPTRUNC", CONVERSION, &["s16;s64"]).on(&[Amdgpu]),
    ],
};

/// Shifts the highest one to the top, keeps what the significand holds, and rounds by the rest, a tie to even. The
/// significand is added to the exponent's field, so its leading one and a carry out of rounding both count there.
fn float_of_magnitude(b: &mut Builder, x: Value, format: Format) -> Value {
    let (bits, zeros) = (x.ty.lane_bits(), b.op("G_CTLZ_ZERO_UNDEF", x.ty.with_lane_bits(32), [x]));
    let (normal, dropped) = (b.shl(x, zeros), bits - format.fraction - 1);
    let (kept, rest) = (b.shift_by("G_LSHR", normal, dropped), b.op_imm("G_AND", normal, (1u128 << dropped) - 1));
    let is_odd = b.op_imm("G_AND", kept, 1);
    let weighed = b.or(rest, is_odd);
    let rounds_up = b.compare_imm(Predicate::Ugt, weighed, 1u128 << (dropped - 1));
    let exponent = b.subtract_from(format.bias() + bits - 2, zeros);
    let [exponent, kept, increment] = [exponent, kept, rounds_up].map(|x| b.resize(x, format.bits, Zero));
    let field = b.shift_by("G_SHL", exponent, format.fraction);
    let truncated = b.add(field, kept);
    let rounded = b.add(truncated, increment);
    let (is_zero, zero) = (b.compare_imm(Predicate::Eq, x, 0), b.constant(rounded.ty, 0));
    b.select(is_zero, zero, rounded)
}

/// From 64 bits, which is more than either format keeps and too few to overflow.
fn integer_to_float(b: &mut Builder, op: &Op) -> Option<()> {
    let [result, x] = op.registers().filter(|[_, x]| x.ty.lane_bits() == 64)?;
    let format = Format::of(result.ty).filter(|format| [32, 64].contains(&format.bits))?;
    if !op.is_signed() {
        let float = float_of_magnitude(b, x, format);
        return b.define(result, float);
    }
    let sign = b.sign_fill(x);
    let magnitude = b.op("G_ABS", x.ty, [x]);
    let (positive, sign) = (b.op("G_UITOFP", result.ty, [magnitude]), b.resize(sign, format.bits, Any));
    let sign = b.op_imm("G_AND", sign, format.sign());
    let float = b.or(positive, sign);
    b.define(result, float)
}

/// Puts the significand at the top of the integer, and shifts it down by what the exponent lacks. Below one the result
/// is zero, and where the shift would be negative it is poison anyway.
fn float_to_integer(b: &mut Builder, op: &Op) -> Option<()> {
    let [result, x] = op.registers()?;
    let format = Format::of(x.ty)?;
    let (bits, magnitude) = (result.ty.lane_bits().max(format.bits), b.op_imm("G_AND", x, format.sign() - 1));
    let (exponent, padded) = (b.shift_by("G_LSHR", magnitude, format.fraction), b.resize(x, bits, Any));
    let (exponent, fraction) = (b.resize(exponent, 32, Zero), b.shift_by("G_SHL", padded, bits - format.fraction - 1));
    let significand = b.op_imm("G_OR", fraction, BigInt::from(1) << (bits - 1));
    let lacking = b.subtract_from(format.bias() + bits - 1, exponent);
    let mut number = b.lshr(significand, lacking);
    if op.opcode == "G_FPTOSI" {
        let sign = b.sign_fill(x);
        let sign = b.resize(sign, bits, Sign);
        let flipped = b.xor(number, sign);
        number = b.sub(flipped, sign);
    }
    let (is_small, zero) = (b.compare_imm(Predicate::Ult, exponent, format.bias()), b.constant(number.ty, 0));
    let number = b.select(is_small, zero, number);
    b.define_resized(result, number, Any)
}

/// The plain conversion is kept between the limits. They are powers of two, or infinite if the format has none so large.
fn saturating_conversion(b: &mut Builder, op: &Op) -> Option<()> {
    let ([result, x], is_signed) = (op.registers()?, op.opcode == "G_FPTOSI_SAT");
    let (format, power) = (Format::of(x.ty)?, result.ty.lane_bits() - u32::from(is_signed));
    let limit = u128::from((format.bias() + power).min(2 * format.bias() + 1)) << format.fraction;
    let mut cases = vec![(GREATER | EQUAL, limit, (BigInt::from(1) << power) - 1)];
    if is_signed {
        cases.extend([(LESS | EQUAL, format.sign() | limit, BigInt::from(-1) << power), (UNORDERED, 0, 0.into())]);
    } else {
        cases.push((UNORDERED | LESS, 0, 0.into()));
    }
    let mut number = b.op(op.opcode.strip_suffix("_SAT")?, result.ty, [x]);
    for (outcomes, bound, answer) in cases {
        let (bound, answer) = (b.constant(x.ty, bound), b.constant(result.ty, answer));
        let applies = b.compare_floats(outcomes, x, bound);
        number = b.select(applies, answer, number);
    }
    b.define(result, number)
}

/// A number that does not fit gives an unspecified result, but no poison.
fn rounding_conversion(b: &mut Builder, op: &Op) -> Option<()> {
    let [result, x] = op.registers()?;
    let whole = b.op(if op.opcode.ends_with("ROUND") { "G_INTRINSIC_ROUND" } else { "G_FRINT" }, x.ty, [x]);
    let number = b.op("G_FPTOSI", result.ty, [whole]);
    let number = b.freeze(number);
    b.define(result, number)
}

/// Both steps are exact.
pub(super) fn half_to_double(b: &mut Builder, op: &Op) -> Option<()> {
    let [result, x] = op.registers().filter(|[result, x]| (result.ty.lane_bits(), x.ty.lane_bits()) == (64, 16))?;
    let single = b.resize_float(x, 32);
    let double = b.resize_float(single, 64);
    b.define(result, double)
}

/// Through binary32, where an inexact result is rounded to odd so that it cannot pass for a tie.
fn double_to_half(b: &mut Builder, op: &Op) -> Option<()> {
    let [result, x] = op.registers().filter(|[result, x]| (result.ty.lane_bits(), x.ty.lane_bits()) == (16, 64))?;
    let nearest = b.resize_float(x, 32);
    let back = b.resize_float(nearest, 64);
    let [back, exact] = [back, x].map(|x| b.op("G_FABS", x.ty, [x]));
    let [overshoots, is_inexact] = [GREATER, GREATER | LESS].map(|outcomes| {
        let holds = b.compare_floats(outcomes, back, exact);
        b.resize(holds, 32, Zero)
    });
    let truncated = b.sub(nearest, overshoots);
    let odd = b.or(truncated, is_inexact);
    let half = b.resize_float(odd, 16);
    b.define(result, half)
}
