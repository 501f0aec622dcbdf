//! Rules that keep an instruction and change the size of some of its operands.

use mirtv_ir::{Flags, Operand};

use super::parts::extension_for;
use crate::edit::Extension::{Any, Sign, Zero};
use crate::edit::{Builder, Extension};
use crate::legalize::Action;
use crate::legalize::action::Kind::{Narrow, Widen};
use crate::legalize::rule::{Family, Op, rule, samples};
use crate::types::{S16, S32, S64, Shape, v};

const WRAPPING: &str = "G_ADD G_SUB G_MUL G_AND G_OR G_XOR";
const ORDERED: &str = "G_SMIN G_SMAX G_UMIN G_UMAX G_ABDS G_ABDU";
const DIVISIONS: &str = "G_SDIV G_UDIV G_SREM G_UREM";
const SHIFTS: &str = "G_SHL G_LSHR G_ASHR";
const TRUTH_GIVERS: &str = "G_ICMP G_FCMP G_IS_FPCLASS";
const COUNTS: &str = "G_CTLZ G_CTTZ G_CTLZ_ZERO_UNDEF G_CTTZ_ZERO_UNDEF G_CTPOP";
const POINTER_OPS: &str = "G_PTR_ADD G_PTRMASK G_INTTOPTR G_PTRTOINT";
const BINARY: &str = "%r:_($0) = OP %a:_($0), %b:_($0)";
const PHI: &str = "bb.0:
    G_BRCOND %c:_(s1), %bb.2
    bb.1:
    bb.2:
    %r:_($0) = OP %a:_($0), %bb.0, %b:_($0), %bb.1";

pub(super) const FAMILY: Family = Family {
    rules: &[
        rule("widen-wrapping", Widen, "G_ADD G_SUB G_MUL G_AND G_OR G_XOR G_FREEZE G_SEXT_INREG", |b, op| {
            widen_all(b, op, Any)
        }),
        rule("widen-signed", Widen, "G_SDIV G_SREM G_SDIVREM G_SMIN G_SMAX G_ABS G_ABDS", |b, op| {
            widen_all(b, op, Sign)
        }),
        rule("widen-unsigned", Widen, "G_UDIV G_UREM G_UDIVREM G_UMIN G_UMAX G_ABDU", |b, op| widen_all(b, op, Zero)),
        rule("widen-undef", Widen, "G_IMPLICIT_DEF", widen_undef),
        rule("widen-constant", Widen, "G_CONSTANT", widen_constant),
        rule("widen-phi", Widen, "G_PHI", widen_phi),
        rule("widen-select", Widen, "G_SELECT", |b, op| resize(b, op, &[0, 2, 3], Any)),
        rule("widen-compare", Widen, "G_ICMP", |b, op| resize(b, op, &[2, 3], extension_for(op.predicate()?))),
        rule("widen-extension", Widen, "G_ANYEXT G_ZEXT G_SEXT", |b, op| resize(b, op, &[0], Any)),
        rule("widen-shift", Widen, "G_SHL G_LSHR G_ASHR G_UBFX G_SBFX", widen_shift),
        rule("widen-amount", Widen, "G_SHL G_LSHR G_ASHR G_ROTL G_ROTR", |b, op| resize(b, op, &[2], Zero)),
        rule("narrow-amount", Narrow, SHIFTS, |b, op| resize_count(b, op, 2)),
        rule("widen-count-result", Widen, COUNTS, |b, op| resize_count(b, op, 0)),
        rule("narrow-count-result", Narrow, COUNTS, |b, op| resize_count(b, op, 0)),
        rule("widen-truth", Widen, TRUTH_GIVERS, |b, op| resize_truth(b, op, &[0])),
        rule("narrow-truth", Narrow, TRUTH_GIVERS, |b, op| resize_truth(b, op, &[0])),
        rule("widen-condition", Widen, "G_SELECT G_BRCOND", resize_condition),
        rule("narrow-condition", Narrow, "G_SELECT G_BRCOND", resize_condition),
        rule("widen-flag", Widen, "G_UADDO G_USUBO G_SADDO G_SSUBO G_UMULO G_SMULO", |b, op| resize_truth(b, op, &[1])),
        rule("widen-carry", Widen, "G_UADDE G_USUBE G_SADDE G_SSUBE", |b, op| resize_truth(b, op, &[1, 4])),
        rule("widen-address", Widen, POINTER_OPS, resize_address),
        rule("narrow-address", Narrow, POINTER_OPS, resize_address),
        rule("widen-converted-integer", Widen, "G_FPTOSI G_FPTOUI G_SITOFP G_UITOFP", widen_converted),
        rule("widen-exponent", Widen, "G_FLDEXP G_FPOWI", |b, op| resize(b, op, &[2], Sign)),
    ],
    samples: &[
        samples(WRAPPING, BINARY, &["s1|s8|s16|s24|s48|s64|s65|s128"]),
        samples("G_ADD G_SUB G_MUL", "%r:_($0) = nuw nsw OP %a:_($0), %b:_($0)", &["s8|s64"]),
        samples("G_OR", "%r:_($0) = disjoint OP %a:_($0), %b:_($0)", &["s8|s128"]),
        samples(ORDERED, BINARY, &["s1|s8|s24|s32|s64"]),
        samples(DIVISIONS, BINARY, &["s8|s16|s32|s64"]),
        samples("G_SDIVREM G_UDIVREM", "%q:_(s8), %r:_(s8) = OP %a:_(s8), %b:_(s8)", &[])
            .forcing(Action::Widen(0, S32)),
        samples("G_ADD G_MUL G_XOR G_SMIN G_UMAX G_SHL G_LSHR G_ASHR", BINARY, &["<3 x s8>"])
            .forcing(Action::Widen(0, v(3, 16))),
        samples("G_FREEZE", "%r:_($0) = OP %a:_($0)", &["s1|s8|s48|s64|s65|s128"]),
        samples("G_CONSTANT", "%r:_(s$0) = OP i$0 $1", &["8|16|24|48|64|65|128|192", "-2|77"]),
        samples("G_PHI", PHI, &["s1|s8|s48|s64|s65|s128"]),
        samples("G_PHI", PHI, &["<2 x s8>"]).forcing(Action::Widen(0, v(2, 32))),
        samples("G_PHI", PHI, &["s88|p0"]).forcing(Action::Narrow(0, S32)),
        samples("G_SELECT", "%r:_($0) = OP %c:_($1), %a:_($0), %b:_($0)", &["s1|s8|s48|s64|s65|s128|p0", "s1|s64"]),
        samples("G_SELECT", "%r:_(<2 x s32>) = OP %c:_(<2 x s1>), %a:_(<2 x s32>), %b:_(<2 x s32>)", &[])
            .forcing(Action::Widen(1, v(2, 32))),
        samples(
            "G_ICMP",
            "%r:_(s1) = OP intpred($0), %a:_($1), %b:_($1)",
            &["eq|ne|ult|ule|ugt|uge|slt|sle|sgt|sge", "s8|s64|s128"],
        ),
        samples("G_ICMP", "%r:_($2) = samesign OP intpred($0), %a:_($1), %b:_($1)", &["ne|slt", "s1|s129", "s8|s64"]),
        samples("G_ICMP", "%r:_(<2 x s1>) = OP intpred(slt), %a:_(<2 x s32>), %b:_(<2 x s32>)", &[])
            .forcing(Action::Widen(0, v(2, 32))),
        samples("G_ROTL G_ROTR", "%r:_(s32) = OP %a:_(s32), %b:_(s8)", &[]).forcing(Action::Widen(2, S64)),
        samples("G_PTR_ADD G_PTRMASK", "%r:_(p0) = OP %p:_(p0), %a:_($0)", &["s16|s32|s64|s128"]),
        samples("G_INTTOPTR", "%r:_(p0) = OP %a:_($0)", &["s16|s32|s64|s96"]),
        samples("G_PTRTOINT", "%r:_($0) = OP %a:_(p0)", &["s1|s16|s32|s64|s96"]),
        samples("G_FLDEXP G_FPOWI", "%r:_(s32) = OP %a:_(s32), %b:_(s8)", &[]).forcing(Action::Widen(2, S32)),
        samples("G_UMULO G_SADDO", "%r:_(s8), %o:_(s1) = OP %a:_(s8), %b:_(s8)", &[]).forcing(Action::Widen(1, S16)),
    ],
};

/// Gives `operands` the size that is asked for the first of them. Inputs and results alike are truncated, or extended
/// by `extension`. Flags are dropped, since they would speak of other bits.
fn resize(b: &mut Builder, op: &Op, operands: &[usize], extension: Extension) -> Option<()> {
    let bits = op.wanted(*operands.first()?)?.lane_bits();
    let (mut made, mut results) = (op.instruction.clone(), Vec::new());
    for &index in operands {
        let old = op.value(index).filter(|old| !old.ty.has_pointers())?;
        made.operands[index] = if index < made.defs {
            results.push_mut((old, b.register(old.ty.with_lane_bits(bits)))).1.result()
        } else {
            b.resize(old, bits, extension).into()
        };
    }
    made.flags = Flags::empty();
    b.push(made);
    results.into_iter().try_for_each(|(old, new)| b.define_resized(old, new, extension))
}

fn widen_all(b: &mut Builder, op: &Op, extension: Extension) -> Option<()> {
    let registers: Vec<_> = (0..op.values.len()).filter(|&index| op.value(index).is_some()).collect();
    resize(b, op, &registers, extension)
}

/// Frozen, because extending the truncation again gives back the wide value, whose uses must then agree.
fn widen_undef(b: &mut Builder, op: &Op) -> Option<()> {
    let any = b.any(op.wanted(0)?);
    b.define_resized(op.value(0)?, any, Any)
}

/// A small negative number stays one, so that it can be an immediate. True stays 1.
fn widen_constant(b: &mut Builder, op: &Op) -> Option<()> {
    let Operand::Int { bits, value } = op.instruction.operands.get(1)? else { return None };
    let is_negative = *bits > 1 && value.bit(u64::from(*bits) - 1);
    let value = num_bigint::BigInt::from(value.clone()) - (num_bigint::BigInt::from(u8::from(is_negative)) << bits);
    let wide = b.constant(op.wanted(0)?, value);
    b.define_resized(op.value(0)?, wide, Any)
}

fn widen_phi(b: &mut Builder, op: &Op) -> Option<()> {
    let (result, wide) = (op.value(0)?, op.wanted(0)?);
    let phis = super::narrow::phis(b, op, |b, x| vec![b.resize(x, wide.lane_bits(), Any)])?;
    b.define_resized(result, *phis.first()?, Any)
}

/// A right shift brings the new bits down, so they must be what it fills with. Vectors' amounts keep step.
fn widen_shift(b: &mut Builder, op: &Op) -> Option<()> {
    let (result, wide, mut inputs) = (op.value(0)?, op.wanted(0)?, op.inputs());
    let (x, amounts) = inputs.split_first_mut()?;
    let extension = match op.opcode {
        "G_LSHR" => Zero,
        "G_ASHR" => Sign,
        _ => Any,
    };
    *x = b.resize(*x, wide.lane_bits(), extension);
    for amount in amounts.iter_mut().filter(|amount| wide.is_vector() && amount.bits() < wide.bits()) {
        *amount = b.resize(*amount, wide.lane_bits(), Zero);
    }
    let shifted = b.op(op.opcode, wide, inputs);
    b.define_resized(result, shifted, Any)
}

/// A number of bits of operand 1 fits any type that can hold that operand's width.
fn resize_count(b: &mut Builder, op: &Op, index: usize) -> Option<()> {
    (op.value(1)?.ty.lane_bits().ilog2() < op.wanted(index)?.lane_bits()).then_some(())?;
    resize(b, op, &[index], Zero)
}

fn resize_truth(b: &mut Builder, op: &Op, operands: &[usize]) -> Option<()> {
    resize(b, op, operands, b.truth_extension(op.value(*operands.first()?)?.ty))
}

fn resize_condition(b: &mut Builder, op: &Op) -> Option<()> {
    resize_truth(b, op, &[op.instruction.defs])
}

/// Only as many bits of the integer count as the pointer has. An offset is signed.
fn resize_address(b: &mut Builder, op: &Op) -> Option<()> {
    let (integer, pointer) = match op.opcode {
        "G_PTRTOINT" => (0, 1),
        "G_INTTOPTR" => (1, 0),
        _ => (2, 0),
    };
    let needed = op.value(integer)?.ty.lane_bits().min(op.value(pointer)?.ty.lane_bits());
    (op.wanted(integer)?.lane_bits() >= needed).then_some(())?;
    resize(b, op, &[integer], if op.opcode == "G_PTR_ADD" { Sign } else { Zero })
}

/// The same number in a wider integer. What did not fit the narrow result was poison.
fn widen_converted(b: &mut Builder, op: &Op) -> Option<()> {
    resize(b, op, &[usize::from(op.opcode.ends_with("TOFP"))], op.signedness())
}
