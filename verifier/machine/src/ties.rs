//! Operands that must share a register with a result, while that is still virtual.

use mirtv_ir::{Instruction, Operand, Reg, RegFlags, RegOperand};

use crate::{Step, is_def};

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
    /// Whether two operands lie in one register, or must once they are allocated. Two that only read one virtual
    /// register may yet be parted.
    pub fn share_register(&self, first: usize, second: usize) -> bool {
        let [Some(Operand::Reg(a)), Some(Operand::Reg(b))] =
            [first, second].map(|it| self.instruction.operands.get(it))
        else {
            return false;
        };
        match (&a.reg, &b.reg) {
            (Reg::Physical(a), Reg::Physical(b)) => {
                self.program.model.register(a).zip(self.program.model.register(b)).is_some_and(|(a, b)| a.overlaps(b))
            }
            (Reg::Virtual(ours), Reg::Virtual(theirs)) if ours == theirs && (is_def(a) || is_def(b)) => {
                let part = |operand: &RegOperand| self.sub_register(operand, operand.sub.as_ref()?).ok();
                part(a).zip(part(b)).is_none_or(|(a, b)| a.0 < b.0 + b.1 && b.0 < a.0 + a.1)
            }
            _ => false,
        }
    }

    /// Notes that the opcode ties two of its operands.
    pub fn note_tie(&self, result: usize, source: usize) {
        if are_untied(self.instruction, result, source) {
            self.breach(UNTIED);
        }
    }
}
