//! Scalar floats, and conversions to and from them.

use mirtv_ir::Operand;

use super::Family;
use super::emit::{operands, rounds};
use super::immediates::small_float;
use super::moves::load_number;
use crate::banks::aarch64::Bank;
use crate::edit::{Builder, Value};
use crate::legalize::Op;
use crate::types::Shape;

const UNARY: &str = "G_FNEG G_FABS G_FSQRT G_FCEIL G_FFLOOR G_FRINT G_FNEARBYINT G_INTRINSIC_TRUNC G_INTRINSIC_ROUND \
    G_INTRINSIC_ROUNDEVEN";
const UNARY_NAMES: &str = "FNEG FABS FSQRT FRINTP FRINTM FRINTX FRINTI FRINTZ FRINTA FRINTN";
const BINARY: &str = "G_FADD G_FSUB G_FMUL G_FDIV G_FMINNUM G_FMAXNUM G_FMINIMUM G_FMAXIMUM";
const BINARY_NAMES: &str = "FADD FSUB FMUL FDIV FMINNM FMAXNM FMIN FMAX";
const SIZES: &str = "s32|s64";

pub(super) const FAMILY: Family = Family {
    rules: &[
        ("select-float-constant", "G_FCONSTANT", constant),
        ("select-float-unary", UNARY, |b, op| direct(b, op, (UNARY, UNARY_NAMES))),
        ("select-float-binary", BINARY, |b, op| direct(b, op, (BINARY, BINARY_NAMES))),
        ("select-float-fused", "G_FMA", |b, op| direct(b, op, ("G_FMA", "FMADD"))),
        ("select-float-format", "G_FPEXT G_FPTRUNC", change_format),
        ("select-to-float", "G_SITOFP G_UITOFP", to_float),
        ("select-from-float", "G_FPTOSI G_FPTOUI G_FPTOSI_SAT G_FPTOUI_SAT", from_float),
    ],
    samples: &[
        (
            "G_FCONSTANT",
            "%r:fpr($0) = OP $1 $2",
            &["s32;float|s64;double", "0.0|-0.0|1.0|-31.0|0.125|0.0625|32.0|1.03125"],
        ),
        (UNARY, "%r:fpr($0) = OP %a:fpr($0)", &[SIZES]),
        (BINARY, "%r:fpr($0) = OP %a:fpr($0), %b:fpr($0)", &[SIZES]),
        ("G_FMA", "%r:fpr($0) = OP %a:fpr($0), %b:fpr($0), %c:fpr($0)", &[SIZES]),
        ("G_FPEXT", "%r:fpr($1) = OP %a:fpr($0)", &["s16;s32|s16;s64|s32;s64"]),
        ("G_FPTRUNC", "%r:fpr($0) = OP %a:fpr($1)", &["s16;s32|s16;s64|s32;s64"]),
        (
            "G_SITOFP G_UITOFP",
            "%r:fpr($0) = OP %a:$1",
            &["s32;gpr(s32)|s32;gpr(s64)|s64;gpr(s32)|s64;gpr(s64)|s32;fpr(s32)|s64;fpr(s64)"],
        ),
        (
            "G_FPTOSI G_FPTOUI G_FPTOSI_SAT G_FPTOUI_SAT",
            "%r:$1 = OP %a:fpr($0)",
            &["s32;gpr(s32)|s32;gpr(s64)|s64;gpr(s32)|s64;gpr(s64)|s32;fpr(s32)|s64;fpr(s64)"],
        ),
    ],
};

/// The letter of a scalar float's size, if it is one of `sizes`.
fn format(b: &Builder, value: Value, sizes: &str) -> Option<char> {
    b.simd(value).filter(|size| sizes.contains(*size) && !value.ty.is_vector())
}

fn constant(b: &mut Builder, op: &Op) -> Option<()> {
    let (result, &Operand::Float { value, .. }) = (op.value(0)?, op.instruction.operands.get(1)?) else { return None };
    let (size, value) = (format(b, result, "SD")?, u64::try_from(value).ok()?);
    match small_float(value, result.bits()) {
        _ if value == 0 => b.give(result, &format!("FMOV{size}0"), Vec::new()),
        Some(code) => b.give(result, &format!("FMOV{size}i"), operands![code]),
        None => {
            let bits = b.temporary(Bank::General, result.ty);
            load_number(b, bits, value as i64)?;
            b.give(result, "COPY", operands![bits])
        }
    }
}

/// An instruction with the operands of its opcode. `names` has one for each of `opcodes`.
fn direct(b: &mut Builder, op: &Op, (opcodes, names): (&str, &str)) -> Option<()> {
    let (result, inputs) = (op.value(0)?, op.inputs());
    let name = opcodes.split_whitespace().zip(names.split(' ')).find(|row| row.0 == op.opcode)?.1;
    let opcode = format!("{name}{}{}", format(b, result, "SD")?, "r".repeat(inputs.len()));
    let made = b.set(result, &opcode, inputs.into_iter().map(Into::into).collect());
    if !["FNEG", "FABS"].contains(&name) {
        rounds(made);
    }
    Some(())
}

fn convert(b: &mut Builder, [result, x]: [Value; 2], opcode: String) -> Option<()> {
    rounds(b.set(result, &opcode, operands![x]));
    Some(())
}

fn change_format(b: &mut Builder, op: &Op) -> Option<()> {
    let [result, x] = op.registers()?;
    convert(b, [result, x], format!("FCVT{}{}r", format(b, result, "HSD")?, format(b, x, "HSD")?))
}

/// What follows a conversion's name. An integer of the float's size may be in a SIMD register too.
fn form(b: &Builder, integer: Value, float: Value, ending: &str) -> Option<String> {
    let size = format(b, float, "SD")?;
    match b.general(integer) {
        Some(letter) => Some(format!("U{letter}{size}{ending}")),
        None => (format(b, integer, "SD")? == size).then(|| format!("v1i{}", float.bits())),
    }
}

fn to_float(b: &mut Builder, op: &Op) -> Option<()> {
    let ([result, x], sign) = (op.registers()?, if op.opcode == "G_SITOFP" { 'S' } else { 'U' });
    convert(b, [result, x], format!("{sign}CVTF{}", form(b, x, result, "ri")?))
}

/// The instruction saturates.
fn from_float(b: &mut Builder, op: &Op) -> Option<()> {
    let ([result, x], sign) = (op.registers()?, if op.opcode.starts_with("G_FPTOSI") { 'S' } else { 'U' });
    convert(b, [result, x], format!("FCVTZ{sign}{}", form(b, result, x, "r")?))
}
