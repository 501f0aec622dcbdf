//! Constants, copies, and changes of size.

use mirtv_ir::Operand;

use super::Family;
use super::emit::{low_part, operands, part, zero_register};
use super::immediates::signed_bits;
use crate::banks::aarch64::Bank;
use crate::edit::{Builder, Immediate, Value};
use crate::legalize::Op;
use crate::types::{S32, S64, Shape, v};

const COPIES: &str =
    "G_INTTOPTR G_PTRTOINT G_BITCAST G_CONSTANT_FOLD_BARRIER G_ASSERT_ZEXT G_ASSERT_SEXT G_ASSERT_ALIGN";
const ANY_REGISTER: &str = "gpr(s32)|gpr(p0)|fpr(s16)|fpr(s32)|fpr(s64)|fpr(<8 x s8>)|fpr(<4 x s32>)";

pub(super) const FAMILY: Family = Family {
    rules: &[
        ("select-constant", "G_CONSTANT", constant),
        ("select-undef", "G_IMPLICIT_DEF", |b, op| b.give(op.value(0)?, "IMPLICIT_DEF", Vec::new())),
        ("select-frozen-undef", "G_FREEZE", frozen_undef),
        ("select-copy", COPIES, copy),
        ("select-truncation", "G_TRUNC", truncation),
        ("select-extension", "G_ANYEXT G_ZEXT G_SEXT", extension),
        ("select-half-extension", "G_ANYEXT G_ZEXT G_SEXT", half_extension),
    ],
    samples: &[
        ("G_CONSTANT", "%r:gpr($0) = OP $1 $2", &["s32;i32|s64;i64|p0;i64", "0|1|-1|305419896|-2147483648"]),
        ("G_CONSTANT", "%r:gpr(s64) = OP i64 $0", &["4294967295|4294967296|-81985529216486896"]),
        ("G_IMPLICIT_DEF", "%r:$0 = OP", &[ANY_REGISTER]),
        ("G_FREEZE", "%a:$0 = G_IMPLICIT_DEF\n%r:$0 = OP %a", &[ANY_REGISTER]),
        ("G_INTTOPTR", "%r:$0 = OP %a:$1", &["gpr(p0);gpr(s64)|fpr(<2 x p0>);fpr(<2 x s64>)"]),
        ("G_PTRTOINT", "%r:$1 = OP %a:$0", &["gpr(p0);gpr(s64)|fpr(<2 x p0>);fpr(<2 x s64>)"]),
        (
            "G_BITCAST",
            "%r:$0 = OP %a:$1",
            &["gpr(s64);fpr(<8 x s8>)|fpr(<2 x s32>);gpr(s64)|fpr(<8 x s16>);fpr(<4 x s32>)"],
        ),
        ("G_ASSERT_ZEXT G_ASSERT_SEXT", "%r:gpr(s32) = OP %a:gpr(s32), 8", &[]),
        ("G_TRUNC", "%r:$0 = OP %a:$1", &["gpr(s32);gpr(s64)|fpr(s16);fpr(s32)|fpr(s16);fpr(s64)|fpr(s64);fpr(s128)"]),
        ("G_ANYEXT G_ZEXT G_SEXT", "%r:$0 = OP %a:$1", &["gpr(s64);gpr(s32)|gpr(s32);fpr(s16)"]),
    ],
};

/// llc expands these pseudos to the shortest sequence of wide moves.
pub(super) fn load_number(b: &mut Builder, result: Value, number: impl Into<Immediate>) -> Option<()> {
    let (size, number) = (b.general(result)?, number.into());
    let word = signed_bits(b, number, 32);
    if number.fits(b, &[0]) {
        b.give(result, "COPY", vec![zero_register(result.bits())])
    } else if size == 'W' {
        b.give(result, "MOVi32imm", operands![word])
    } else if number.fits(b, &[u32::MAX.into()]) {
        let low = b.make((Bank::General, S32), "MOVi32imm", operands![word]);
        zero_above(b, result, low)
    } else {
        b.give(result, "MOVi64imm", operands![number])
    }
}

/// `low` must come from an instruction that writes a W register.
pub(super) fn zero_above(b: &mut Builder, result: Value, low: Value) -> Option<()> {
    b.give(result, "SUBREG_TO_REG", operands![0, low, Operand::SubRegIndex("sub_32".into())])
}

fn constant(b: &mut Builder, op: &Op) -> Option<()> {
    let number = match op.instruction.operands.get(1)? {
        Operand::Int { value, .. } => (u64::try_from(value).ok()? as i64).into(),
        every => Immediate::of(b.function(), every)?,
    };
    load_number(b, op.value(0)?, number)
}

/// A copy of undef would be undef still, so zero is chosen.
fn frozen_undef(b: &mut Builder, op: &Op) -> Option<()> {
    let [result, undef] = op.registers()?;
    b.computed_by(undef, "G_IMPLICIT_DEF")?;
    match b.simd(result) {
        None => load_number(b, result, 0),
        Some('Q') => b.give(result, "MOVIv2d_ns", operands![0]),
        Some('D') => b.give(result, "MOVID", operands![0]),
        Some(_) => {
            let zero = b.make((Bank::Simd, S64), "MOVID", operands![0]);
            b.give(result, "COPY", vec![part(zero, low_part(result.bits())?)])
        }
    }
}

fn copy(b: &mut Builder, op: &Op) -> Option<()> {
    let [result, x] = op.registers().filter(|[result, x]| result.bits() == x.bits())?;
    b.give(result, "COPY", operands![x])
}

fn truncation(b: &mut Builder, op: &Op) -> Option<()> {
    let [result, x] = op.registers().filter(|[result, _]| !result.ty.is_vector())?;
    let name = match (b.general(result), b.general(x)) {
        (Some('W'), Some('X')) => "sub_32",
        _ => b.simd(result).and(b.simd(x)).and(low_part(result.bits()))?,
    };
    b.give(result, "COPY", vec![part(x, name)])
}

/// A write to a W register clears the high half. [`super::finish`] drops the move if its operand was so written.
fn extension(b: &mut Builder, op: &Op) -> Option<()> {
    let [result, x] =
        op.registers().filter(|&[result, x]| (b.general(result), b.general(x)) == (Some('X'), Some('W')))?;
    if op.opcode == "G_ZEXT" {
        let low = b.make((Bank::General, S32), "ORRWrs", operands![zero_register(32), x, 0]);
        return zero_above(b, result, low);
    }
    let wide = b.enlarged(x, result.ty)?;
    if op.opcode == "G_SEXT" { b.give(result, "SBFMXri", operands![wide, 0, 31]) } else { b.define(result, wide) }
}

fn half_extension(b: &mut Builder, op: &Op) -> Option<()> {
    let [result, x] = op.registers().filter(|&[result, x]| (b.general(result), b.simd(x)) == (Some('W'), Some('H')))?;
    let vector = b.enlarged(x, v(8, 16))?;
    b.give(result, if op.opcode == "G_SEXT" { "SMOVvi16to32" } else { "UMOVvi16" }, operands![vector, 0])
}
