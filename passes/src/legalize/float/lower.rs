//! Float operations spelled in other float operations, or in operations on their bits.

use mirtv_ir::{Operand, Predicate};

use super::format::{Format, UNORDERED};
use crate::edit::Builder;
use crate::edit::Extension::Any;
use crate::legalize::Action;
use crate::legalize::action::Kind::Lower;
use crate::legalize::rule::{Family, Op, rule, samples};
use crate::target::Architecture::{AArch64, Amdgpu, Arm};
use crate::types::Shape;

const UNARY: &str = "%r:_($0) = OP %a:_($0)";
const BINARY: &str = "%r:_($0) = OP %a:_($0), %b:_($0)";

pub(super) const FAMILY: Family = Family {
    rules: &[
        rule("lower-float-constant", Lower, "G_FCONSTANT", constant),
        rule("lower-float-sign", Lower, "G_FNEG G_FABS", sign),
        rule("lower-copy-sign", Lower, "G_FCOPYSIGN", copy_sign),
        rule("lower-float-subtract", Lower, "G_FSUB", subtract),
        rule("lower-multiply-add", Lower, "G_FMAD", multiply_add),
        rule(
            "lower-float-extreme",
            Lower,
            "G_FMINNUM G_FMAXNUM G_FMINIMUM G_FMAXIMUM G_FMINIMUMNUM G_FMAXIMUMNUM",
            extreme,
        ),
        rule("lower-round", Lower, "G_INTRINSIC_ROUND", round),
        rule("lower-sine-and-cosine", Lower, "G_FSINCOS", sine_and_cosine),
        rule("lower-fraction-and-whole", Lower, "G_FMODF", fraction_and_whole),
        rule("lower-class-test", Lower, "G_IS_FPCLASS", class_test),
    ],
    samples: &[
        samples("G_FSINCOS G_FMODF", "%r:_($0), %q:_($0) = OP %a:_($0)", &["s16|s32|s64"]).forcing(Action::Lower),
        samples(
            "G_FCONSTANT",
            "%r:_($0) = OP $1",
            &["s16;half 0xHBC01|s32;float 1.5|s64;double -0.25|s128;fp128 0xL00000000000000014000800000000000"],
        )
        .forcing(Action::Lower),
        samples("G_FNEG G_FABS", UNARY, &["s16|s32|s64|s128|<2 x s32>"]).forcing(Action::Lower),
        samples("G_FCOPYSIGN", "%r:_($0) = OP %a:_($0), %b:_($1)", &["s16|s32|s64|s128", "s16|s32|s64"]).on(&[AArch64]),
        samples("G_FSUB", BINARY, &["s16|s32|s64"]).forcing(Action::Lower),
        samples("G_FMAD", "%r:_($0) = OP %a:_($0), %b:_($0), %c:_($0)", &["s16|s32|s64"]).on(&[Amdgpu]),
        samples("G_FMINNUM G_FMAXNUM G_FMINIMUM G_FMAXIMUM G_FMINIMUMNUM G_FMAXIMUMNUM", BINARY, &["s16|s32|s64"])
            .on(&[Amdgpu]),
        samples("G_INTRINSIC_ROUND", UNARY, &["s16|s32|s64"]).on(&[Amdgpu]),
        samples(
            "G_IS_FPCLASS",
            "%r:_(s1) = OP %a:_($0), $1",
            &["s16|s32|s64|s128", "0|1|2|3|4|8|16|32|64|96|128|144|256|264|341|448|504|512|516|519|682|1023"],
        )
        .forcing(Action::Lower),
        samples("G_IS_FPCLASS", "%r:_(s1) = OP %a:_(s64), 612", &[]).on(&[Arm]),
    ],
};

fn constant(b: &mut Builder, op: &Op) -> Option<()> {
    let (result, &Operand::Float { value, .. }) = (op.value(0)?, op.instruction.operands.get(1)?) else { return None };
    let bits = b.constant(result.ty, value);
    b.define(result, bits)
}

/// Flips or clears the top bit.
fn sign(b: &mut Builder, op: &Op) -> Option<()> {
    let [result, x] = op.registers()?;
    let sign = Format::of(x.ty)?.sign();
    let changed = if op.opcode == "G_FNEG" { b.op_imm("G_XOR", x, sign) } else { b.op_imm("G_AND", x, sign - 1) };
    b.define(result, changed)
}

/// The top bit of one operand, and the other bits of the other.
fn copy_sign(b: &mut Builder, op: &Op) -> Option<()> {
    let [result, x, signed] = op.registers()?;
    let (format, from) = (Format::of(x.ty)?, signed.ty.lane_bits());
    let lowered = b.shift_by("G_LSHR", signed, from.saturating_sub(format.bits));
    let resized = b.resize(lowered, format.bits, Any);
    let aligned = b.shift_by("G_SHL", resized, format.bits.saturating_sub(from));
    let (magnitude, sign) = (b.op_imm("G_AND", x, format.sign() - 1), b.op_imm("G_AND", aligned, format.sign()));
    let joined = b.or(magnitude, sign);
    b.define(result, joined)
}

/// x - y = x + -y
fn subtract(b: &mut Builder, op: &Op) -> Option<()> {
    let [result, x, y] = op.registers()?;
    let negated = b.op("G_FNEG", y.ty, [y]);
    let difference = b.op("G_FADD", x.ty, [x, negated]);
    b.define(result, difference)
}

/// The product is rounded before it is added.
fn multiply_add(b: &mut Builder, op: &Op) -> Option<()> {
    let [result, x, y, addend] = op.registers()?;
    let product = b.op("G_FMUL", x.ty, [x, y]);
    let sum = b.op("G_FADD", x.ty, [product, addend]);
    b.define(result, sum)
}

/// IEEE 754-2008's operations ignore a quiet NaN and not a signalling one, as `G_FMINNUM` may. The `IMUMNUM` forms must
/// ignore both, and the `IMUM` forms neither.
fn extreme(b: &mut Builder, op: &Op) -> Option<()> {
    let ([result, x, y], (name, kind)) = (op.registers()?, op.opcode.split_at("G_FMIN".len()));
    let inputs = [x, y].map(|x| if kind == "IMUMNUM" { b.op("G_FCANONICALIZE", x.ty, [x]) } else { x });
    let mut extreme = b.op(&format!("{name}NUM_IEEE"), x.ty, inputs);
    if kind == "IMUM" {
        let (has_nan, nan) =
            (b.compare_floats(UNORDERED, x, y), b.float_constant(x.ty, Format::of(x.ty)?.quiet_nan())?);
        extreme = b.select(has_nan, nan, extreme);
    }
    b.define(result, extreme)
}

/// Adds a half to the bits of the magnitude, and clears those below the point. A carry runs on into the exponent.
fn round(b: &mut Builder, op: &Op) -> Option<()> {
    let [result, x] = op.registers()?;
    let (ty, format) = (x.ty, Format::of(x.ty)?);
    let (unit, magnitude) = (1u128 << format.fraction, b.op_imm("G_AND", x, format.sign() - 1));
    let exponent = b.shift_by("G_LSHR", magnitude, format.fraction);
    let power = b.op_imm("G_SUB", exponent, format.bias());
    let [half, below_point] = [unit / 2, unit - 1].map(|at_one| {
        let at_one = b.constant(ty, at_one);
        b.lshr(at_one, power)
    });
    let (raised, above_point) = (b.add(x, half), b.op_imm("G_XOR", below_point, -1));
    let rounded = b.and(raised, above_point);
    // Below one the point is outside the fraction, and the result is a zero or a one.
    let sign = b.op_imm("G_AND", x, format.sign());
    let (reaches_half, one) = (b.compare_imm(Predicate::Eq, power, -1), b.op_imm("G_OR", sign, format.one()));
    let (is_small, small) = (b.compare_imm(Predicate::Slt, power, 0), b.select(reaches_half, one, sign));
    let (has_point, outside) = (b.compare_imm(Predicate::Ult, power, format.fraction), b.select(is_small, small, x));
    let rounded = b.select(has_point, rounded, outside);
    b.define(result, rounded)
}

/// For each kind of float from zero up to quiet NaN, the bits of a class mask for its positive and its negative ones.
const CLASSES: [[u32; 2]; 6] = [[6, 5], [7, 4], [8, 3], [9, 2], [0, 0], [1, 1]];

/// Each kind is a range of magnitudes, so neighbours that are wanted with the same signs take one comparison.
fn class_test(b: &mut Builder, op: &Op) -> Option<()> {
    let ([result, x], mask) = (op.registers()?, op.imm(2)?);
    let format = Format::of(x.ty)?;
    let (infinity, sign) = (format.infinity(), format.sign());
    let starts = [0, 1, 1 << format.fraction, infinity, infinity + 1, format.quiet_nan(), sign];
    let (wanted, mut kind, mut holds) = (CLASSES.map(|bits| bits.map(|bit| mask >> bit & 1 == 1)), 0, None);
    for run in wanted.chunk_by(|x, y| x == y) {
        let (start, length) = (starts[kind], starts[kind + run.len()] - starts[kind]);
        kind += run.len();
        let (tested, start) = match run[0] {
            [false, false] => continue,
            [true, false] => (x, start),
            [false, true] => (x, sign + start),
            [true, true] => (b.op_imm("G_AND", x, sign - 1), start),
        };
        let here = if length == 1 {
            b.compare_imm(Predicate::Eq, tested, start)
        } else {
            let offset = if start == 0 { tested } else { b.op_imm("G_SUB", tested, start) };
            b.compare_imm(Predicate::Ult, offset, length)
        };
        holds = Some(holds.map_or(here, |earlier| b.or(earlier, here)));
    }
    let holds = holds.unwrap_or_else(|| b.constant(x.ty.with_lane_bits(1), 0));
    b.define_truth(result, holds)
}

fn sine_and_cosine(b: &mut Builder, op: &Op) -> Option<()> {
    let [sine, cosine, x] = op.registers()?;
    [(sine, "G_FSIN"), (cosine, "G_FCOS")].into_iter().try_for_each(|(result, opcode)| {
        let computed = b.op(opcode, x.ty, [x]);
        b.define(result, computed)
    })
}

/// The fraction has the number's sign, and is zero for an infinity.
fn fraction_and_whole(b: &mut Builder, op: &Op) -> Option<()> {
    let [fraction, whole, x] = op.registers()?;
    let truncated = b.op("G_INTRINSIC_TRUNC", x.ty, [x]);
    let (rest, zero) = (b.op("G_FSUB", x.ty, [x, truncated]), b.constant(x.ty, 0));
    let (magnitude, infinity) = (b.op("G_FABS", x.ty, [x]), b.constant(x.ty, Format::of(x.ty)?.infinity()));
    let is_infinite = b.compare(Predicate::Eq, magnitude, infinity);
    let rest = b.select(is_infinite, zero, rest);
    let signed = b.op("G_FCOPYSIGN", x.ty, [rest, x]);
    b.define(fraction, signed)?;
    b.define(whole, truncated)
}
