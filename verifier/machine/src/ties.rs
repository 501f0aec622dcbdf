//! Operands that must share a register with a result, while that is still virtual.

use mirtv_ir::{Instruction, Operand, Reg, RegFlags};

use crate::Step;

/// Right in SSA form and just after it, so only `mirtv_check::rules` can say whether it is a fault.
pub const UNTIED: &str = "tied operands are in different virtual registers";

/// Whether these two operands are different registers, of which one at least is virtual.
pub fn are_untied(instruction: &Instruction, result: usize, source: usize) -> bool {
    let [Some(Operand::Reg(result)), Some(Operand::Reg(source))] =
        [result, source].map(|index| instruction.operands.get(index))
    else {
        return false;
    };
    [result, source].iter().any(|operand| matches!(operand.reg, Reg::Virtual(_)))
        && source.reg != Reg::None
        && !source.flags.contains(RegFlags::UNDEF)
        && (&result.reg, &result.sub) != (&source.reg, &source.sub)
}

impl Step<'_, '_> {
    /// Notes that the opcode ties two of its operands.
    pub(crate) fn note_tie(&self, result: usize, source: usize) {
        if are_untied(self.instruction, result, source) {
            self.breach(UNTIED);
        }
    }
}
