//! Operands that instructions of many families share.

use mirtv_arm_family::nzcv;
use mirtv_ir::{Operand, Reg, RegFlags};
use mirtv_machine::{Origin, Part, Register, Result, Step, malformed};
use mirtv_term::Term;

use crate::registers::CPSR;

/// The condition that always holds.
pub(super) const ALWAYS: u32 = 14;

/// Whether the flags meet the condition in operand `index`. The next operand names them.
pub(super) fn holds<'a>(cx: &mut Step<'_, 'a>, index: usize) -> Result<Term<'a>> {
    Ok(match cx.imm_below(index, ALWAYS + 1)? {
        ALWAYS => cx.terms.truth(true),
        condition => {
            let flags = cx.read_unit(CPSR);
            let is_undef = cx.reg(index + 1).is_ok_and(|operand| operand.flags.contains(RegFlags::UNDEF));
            nzcv::satisfy(if is_undef { cx.choose_about(flags, flags.width()) } else { flags }, condition)
        }
    })
}

/// A general register, or the address of the stack object or other symbol that stands in its place.
pub(super) fn word<'a>(cx: &mut Step<'_, 'a>, index: usize) -> Result<Term<'a>> {
    if let Operand::Symbol(_) = cx.operand(index)? { cx.symbol_address(index, 32) } else { cx.read(index, 32) }
}

/// Whether operand `index` is `$noreg`.
pub(super) fn is_absent(cx: &Step, index: usize) -> bool {
    cx.reg(index).is_ok_and(|operand| operand.reg == Reg::None)
}

/// Leaves an unspecified value in a register.
pub(super) fn overwrite(cx: &mut Step, name: &str) -> Result<()> {
    let register = cx.program.register(name)?;
    let left = cx.choose(register.width());
    cx.set_register(register, left.into(), Origin::Computed);
    Ok(())
}

/// The carry flag, as an input.
pub(super) fn carry<'a>(cx: &mut Step<'_, 'a>) -> Term<'a> {
    nzcv::satisfy(cx.read_unit(CPSR), nzcv::CARRY_SET)
}

/// The flags, for an instruction that leaves some of them alone. What it computes does not depend on them, so it is
/// not poison if they are.
pub(super) fn kept_flags<'a>(cx: &mut Step<'_, 'a>) -> Term<'a> {
    let flags = Register { parts: [Part { unit: Some(CPSR), low: 0, width: 4 }].into() };
    cx.kept_of(&flags).bits
}

/// N and Z from `result`, C from `carry` if there is one, and the rest as they were.
pub(super) fn flags_of_result<'a>(cx: &mut Step<'_, 'a>, result: Term<'a>, carry: Option<Term<'a>>) -> Term<'a> {
    let old = kept_flags(cx);
    cx.terms.concat([old.bit(0), carry.unwrap_or(old.bit(1)), nzcv::of_result(result).extract(2, 2)])
}

/// The architecture leaves many instructions UNPREDICTABLE if operand `index` shares a register with one of `others`.
pub(super) fn require_apart(cx: &Step, index: usize, others: impl IntoIterator<Item = usize>) -> Result<()> {
    if others.into_iter().any(|other| cx.share_register(index, other)) { unpredictable(cx) } else { Ok(()) }
}

pub(super) fn unpredictable<T>(cx: &Step) -> Result<T> {
    malformed(format!("{} is UNPREDICTABLE with these registers", cx.instruction.opcode))
}
