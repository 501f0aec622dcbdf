//! Operands that instructions of many families share.

use mirtv_ir::{Operand, Reg};

use super::registers::CPSR;
use crate::machine::{Result, Step};
use crate::semantics::nzcv;
use crate::term::Term;

/// The condition that always holds.
pub(super) const ALWAYS: u32 = 14;

/// Whether the flags meet the condition in operand `index`.
pub(super) fn holds<'a>(cx: &mut Step<'_, 'a>, index: usize) -> Result<Term<'a>> {
    Ok(match cx.imm_below(index, ALWAYS + 1)? {
        ALWAYS => cx.terms.truth(true),
        condition => nzcv::satisfy(cx.read_unit(CPSR), condition),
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
