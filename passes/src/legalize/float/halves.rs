//! Computing with binary16 in binary32, which has so many more bits that rounding twice gives what rounding once does.
//!
//! That does not hold for a fused multiply-add, which has no rule here.

use mirtv_ir::Flags;

use super::UNARY_FUNCTIONS;
use crate::edit::Builder;
use crate::edit::Extension::Any;
use crate::legalize::Action;
use crate::legalize::action::Kind::Widen;
use crate::legalize::rule::{Family, Op, rule, samples};
use crate::target::Architecture::{AArch64, Arm};
use crate::types::{S32, Shape, v};

const BINARY: &str = "G_FADD G_FSUB G_FMUL G_FDIV G_FREM G_FPOW G_FATAN2 G_FMINNUM G_FMAXNUM G_FMINIMUM G_FMAXIMUM";

pub(super) const FAMILY: Family = Family {
    rules: &[
        rule("widen-half-unary", Widen, UNARY_FUNCTIONS, |b, op| widen(b, op, &[0, 1])),
        rule("widen-half-binary", Widen, BINARY, |b, op| widen(b, op, &[0, 1, 2])),
        rule("widen-half-power", Widen, "G_FPOWI G_FLDEXP", |b, op| widen(b, op, &[0, 1])),
        rule("widen-half-compare", Widen, "G_FCMP", |b, op| widen(b, op, &[2, 3])),
        rule("widen-half-to-integer", Widen, "G_FPTOSI G_FPTOUI", |b, op| widen(b, op, &[1])),
        rule("widen-half-from-integer", Widen, "G_SITOFP G_UITOFP", |b, op| widen(b, op, &[0])),
        rule("widen-sign-source", Widen, "G_FCOPYSIGN", widen_sign_source),
    ],
    samples: &[
        samples(UNARY_FUNCTIONS, "%r:_(s16) = OP %a:_(s16)", &[]).on(&[AArch64]),
        samples(BINARY, "%r:_(s16) = OP %a:_(s16), %b:_(s16)", &[]).on(&[AArch64]),
        samples("G_FADD", "%r:_(s16) = nnan ninf nsz OP %a:_(s16), %b:_(s16)", &[]).on(&[Arm]),
        samples("G_FMUL", "%r:_(<2 x s16>) = OP %a:_(<2 x s16>), %b:_(<2 x s16>)", &[])
            .forcing(Action::Widen(0, v(2, 32))),
        samples("G_FPOWI G_FLDEXP", "%r:_(s16) = OP %a:_(s16), %b:_(s32)", &[]).on(&[AArch64]),
        samples("G_FCMP", "%r:_(s1) = OP floatpred($0), %a:_(s16), %b:_(s16)", &["oeq|ult|ord"]),
        samples("G_FCOPYSIGN", "%r:_(s32) = OP %a:_(s32), %b:_(s16)", &[]).forcing(Action::Widen(2, S32)),
    ],
};

/// Gives `floats` the size that is asked for the first of them.
fn widen(b: &mut Builder, op: &Op, floats: &[usize]) -> Option<()> {
    let (bits, mut made) = (op.wanted(*floats.first()?)?.lane_bits(), op.instruction.clone());
    let mut wide_result = None;
    for &index in floats {
        let half = op.value(index).filter(|half| half.ty.lane_bits() == 16)?;
        made.operands[index] = match index {
            0 => wide_result.insert(b.register(half.ty.with_lane_bits(bits))).result(),
            _ => b.resize_float(half, bits).into(),
        };
    }
    made.flags = Flags::empty();
    b.push(made);
    wide_result.map_or(Some(()), |wide| {
        let rounded = b.resize_float(wide, 16);
        b.define(op.value(0)?, rounded)
    })
}

/// As bits, since extending a NaN need not keep its sign.
fn widen_sign_source(b: &mut Builder, op: &Op) -> Option<()> {
    let ([result, magnitude, sign], wide) = (op.registers()?, op.wanted(2)?.lane_bits());
    let padded = b.resize(sign, wide, Any);
    let raised = b.shift_by("G_SHL", padded, wide - sign.ty.lane_bits());
    let signed = b.op(op.opcode, result.ty, [magnitude, raised]);
    b.define(result, signed)
}
