//! Atomic updates. They work at the size of their memory operand, whatever that of their registers.

use mirtv_ir::{Operand, Predicate, Type};

use crate::edit::{Builder, Extension};
use crate::legalize::action::Kind::{Lower, Widen};
use crate::legalize::rule::{Family, Op, rule, samples};
use crate::target::Architecture::{AArch64, Arm};
use crate::types::s;

macro_rules! updates {
    () => {
        "G_ATOMICRMW_XCHG G_ATOMICRMW_ADD G_ATOMICRMW_SUB G_ATOMICRMW_AND G_ATOMICRMW_NAND G_ATOMICRMW_OR
        G_ATOMICRMW_XOR G_ATOMICRMW_MAX G_ATOMICRMW_MIN G_ATOMICRMW_UMAX G_ATOMICRMW_UMIN G_ATOMICRMW_UINC_WRAP
        G_ATOMICRMW_UDEC_WRAP G_ATOMICRMW_USUB_COND G_ATOMICRMW_USUB_SAT"
    };
}

pub(super) const FAMILY: Family = Family {
    rules: &[
        rule("widen-atomic", Widen, concat!(updates!(), " G_ATOMIC_CMPXCHG"), widen),
        rule("lower-compare-and-swap", Lower, "G_ATOMIC_CMPXCHG_WITH_SUCCESS", with_success),
    ],
    samples: &[
        samples(updates!(), "%r:_($0) = OP %p:_(p0), %a:_($0) :: (load store $1 ($0))", &["s8;monotonic|s16;seq_cst"])
            .on(&[AArch64, Arm]),
        samples(
            "G_ATOMIC_CMPXCHG_WITH_SUCCESS",
            "%r:_($0), %s:_(s1) = OP %p:_(p0), %a:_($0), %b:_($0) :: (load store acq_rel acquire ($0))",
            &["s8|s16|s32|s64|p0"],
        ),
    ],
};

/// Operands are extended as the update compares them, so that an instruction may use the whole register.
fn widen(b: &mut Builder, op: &Op) -> Option<()> {
    let (result, wide) = (op.value(0).filter(|result| result.ty == s(result.bits()))?, op.wanted(0)?);
    let is_signed = ["G_ATOMICRMW_MAX", "G_ATOMICRMW_MIN"].contains(&op.opcode);
    let extension = if is_signed { Extension::Sign } else { Extension::Zero };
    let old = b.register(wide);
    let mut operands = vec![old.result(), op.value(1)?.into()];
    operands.extend(op.inputs().into_iter().skip(1).map(|x| Operand::from(b.resize(x, wide.bits(), extension))));
    b.emit(op.opcode, operands).memory.clone_from(&op.instruction.memory);
    let old = b.resize(old, result.bits(), Extension::Any);
    b.define(result, old)
}

/// It succeeded if memory held what was expected.
fn with_success(b: &mut Builder, op: &Op) -> Option<()> {
    let [old, success, address, expected, new] = op.registers()?;
    (op.access()?.ty.map(Type::bits) == Some(old.bits())).then_some(())?;
    let swap = b.emit("G_ATOMIC_CMPXCHG", [old.result(), address.into(), expected.into(), new.into()]);
    swap.memory.clone_from(&op.instruction.memory);
    b.emit("G_ICMP", [success.result(), Operand::Predicate(Predicate::Eq), old.into(), expected.into()]);
    Some(())
}
