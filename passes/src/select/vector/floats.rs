//! Floating-point operations on each lane.

use mirtv_ir::{Predicate, Type};

use super::integers::vectors;
use super::registers::{arrangement, is_register};
use super::{BINARY, CONVERSION, UNARY};
use crate::edit::Builder;
use crate::legalize::Op;
use crate::select::Family;
use crate::types::Shape;

const OF_ONE: &str = "G_FNEG G_FABS G_FSQRT G_FCEIL G_FFLOOR G_FRINT G_FNEARBYINT G_INTRINSIC_TRUNC G_INTRINSIC_ROUND
    G_INTRINSIC_ROUNDEVEN G_FPTOSI G_FPTOUI G_FPTOSI_SAT G_FPTOUI_SAT G_SITOFP G_UITOFP";
const OF_TWO: &str = "G_FADD G_FSUB G_FMUL G_FDIV G_FMINNUM G_FMAXNUM G_FMINIMUM G_FMAXIMUM";
const VECTORS: &str = "<2 x s32>|<4 x s32>|<2 x s64>";
const LONGER: &str = "<4 x s32>;<4 x s16>|<2 x s64>;<2 x s32>";

pub(super) const FAMILY: Family = Family {
    rules: &[
        ("select-vector-float-unary", OF_ONE, plain),
        ("select-vector-float-binary", OF_TWO, plain),
        ("select-vector-float-fused", "G_FMA", plain),
        ("select-vector-float-format", "G_FPEXT G_FPTRUNC", resize),
        ("select-vector-float-comparison", "G_FCMP", compare),
    ],
    samples: &[
        (OF_ONE, UNARY, &[VECTORS]),
        (OF_TWO, BINARY, &[VECTORS]),
        ("G_FMA", "%r:fpr($0) = OP %a:fpr($0), %b:fpr($0), %c:fpr($0)", &[VECTORS]),
        ("G_FPEXT", CONVERSION, &[LONGER]),
        ("G_FPTRUNC", "%r:fpr($1) = OP %a:fpr($0)", &[LONGER]),
        (
            "G_FCMP",
            "%r:fpr($0) = OP floatpred($1), %a:fpr($0), %b:fpr($0)",
            &["<2 x s32>|<2 x s64>", "false|oeq|ogt|oge|olt|ole|one|ord|uno|ueq|ugt|uge|ult|ule|une|true"],
        ),
    ],
};

/// As in `FADDv4f32`.
pub(super) fn float_opcode(stem: &str, ty: Type) -> Option<String> {
    let is_held = ty.is_vector() && is_register(ty) && ty.lane_bits() >= 32;
    is_held.then(|| format!("{stem}v{}f{}", ty.lanes(), ty.lane_bits()))
}

/// Those that have an instruction of their own.
fn plain(b: &mut Builder, op: &Op) -> Option<()> {
    let (result, mut inputs) = (op.value(0)?, op.inputs());
    let stem = match op.opcode.strip_prefix("G_")? {
        "FMA" => "FMLA",
        "FMINNUM" => "FMINNM",
        "FMAXNUM" => "FMAXNM",
        "FMINIMUM" => "FMIN",
        "FMAXIMUM" => "FMAX",
        "FCEIL" => "FRINTP",
        "FFLOOR" => "FRINTM",
        "FRINT" => "FRINTX",
        "FNEARBYINT" => "FRINTI",
        "INTRINSIC_TRUNC" => "FRINTZ",
        "INTRINSIC_ROUND" => "FRINTA",
        "INTRINSIC_ROUNDEVEN" => "FRINTN",
        "FPTOSI" | "FPTOSI_SAT" => "FCVTZS",
        "FPTOUI" | "FPTOUI_SAT" => "FCVTZU",
        "SITOFP" => "SCVTF",
        "UITOFP" => "UCVTF",
        own => own,
    };
    let opcode = float_opcode(stem, result.ty).filter(|_| inputs.iter().all(|input| input.ty == result.ty))?;
    // The addend comes first.
    inputs.rotate_right(usize::from(stem == "FMLA"));
    let computed = match stem {
        "FNEG" | "FABS" => b.neon(&opcode, result.ty, inputs),
        _ => b.neon_float(&opcode, result.ty, &inputs),
    };
    b.deliver(result, computed)
}

fn resize(b: &mut Builder, op: &Op) -> Option<()> {
    let [result, x] = vectors(op)?;
    let (stem, narrow, wide) = if op.opcode == "G_FPEXT" { ("FCVTL", x, result) } else { ("FCVTN", result, x) };
    (narrow.bits() == 64 && wide.bits() == 128).then_some(())?;
    let converted = b.neon_float(&format!("{stem}{}", arrangement(narrow.ty)), result.ty, &[x]);
    b.deliver(result, converted)
}

/// No instruction holds for a NaN, so a predicate that does is the opposite of one that does not.
fn compare(b: &mut Builder, op: &Op) -> Option<()> {
    const EQUAL: u8 = 1;
    const GREATER: u8 = 2;
    const LESS: u8 = 4;
    const UNORDERED: u8 = 8;
    let ([result, x, y], Predicate::Float(outcomes)) = (vectors(op)?, op.predicate()?) else { return None };
    let is_opposite = outcomes & UNORDERED != 0;
    let ordered = if is_opposite { !outcomes } else { outcomes } & (EQUAL | GREATER | LESS);
    let stem = if ordered & EQUAL == 0 {
        "FCMGT"
    } else if ordered == EQUAL {
        "FCMEQ"
    } else {
        "FCMGE"
    };
    let opcode = float_opcode(stem, x.ty)?;
    let ways = [(ordered & GREATER != 0 || ordered == EQUAL, [x, y]), (ordered & LESS != 0, [y, x])];
    let masks: Vec<_> = ways.iter().filter(|way| way.0).map(|way| b.neon_float(&opcode, result.ty, &way.1)).collect();
    let holds = match masks[..] {
        [] => b.constant_vector(result.ty, &vec![0; result.bits() as usize / 8]),
        [only] => only,
        _ => b.byte_wise("ORR", &masks),
    };
    let holds = if is_opposite { b.byte_wise("NOT", &[holds]) } else { holds };
    b.deliver(result, holds)
}
