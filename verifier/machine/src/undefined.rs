//! Results that are undef because an operand is. Passes fold them to that, and then each use chooses afresh.

use mirtv_ir::{Operand, Reg};

use crate::{Origin, Result, Step};

impl Step<'_, '_> {
    fn is_undef(&mut self, index: usize) -> bool {
        matches!(self.instruction.operands.get(index), Some(Operand::Reg(_))) && self.origin(index) == Ok(Origin::Undef)
    }

    /// Whether undefined operands can give the results any value at all.
    fn passes_undef_on(&mut self) -> bool {
        let (instruction, first) = (self.instruction, self.instruction.defs);
        let mut sources =
            (first..self.explicit_operands()).filter(|&it| matches!(instruction.operands[it], Operand::Reg(_)));
        match instruction.opcode.as_str() {
            "G_ADD" | "G_SUB" | "G_XOR" => sources.any(|index| self.is_undef(index)),
            "G_ANYEXT" | "G_TRUNC" | "G_BITCAST" | "G_UNMERGE_VALUES" | "G_EXTRACT_VECTOR_ELT" => self.is_undef(first),
            "G_SHUFFLE_VECTOR" => {
                matches!(instruction.operands.last(), Some(Operand::ShuffleMask(lanes)) if lanes.iter().all(Option::is_none))
            }
            "INSERT_SUBREG" | "EXTRACT_SUBREG" | "REG_SEQUENCE" | "SUBREG_TO_REG" => {
                sources.all(|it| self.is_undef(it))
            }
            _ => false,
        }
    }

    /// Runs an instruction's meaning. A result that may be poison stays as that gives it.
    pub(crate) fn run_meaning(&mut self, meaning: &crate::Meaning) -> Result<()> {
        let is_undef = self.program.wave.is_none() && self.passes_undef_on();
        meaning(self)?;
        for index in (0..self.instruction.defs).filter(|_| is_undef) {
            if let Reg::Virtual(result) = self.reg(index)?.reg
                && self.held_value(result)?.poison.is_zero()
            {
                self.define_undef(index)?;
            }
        }
        Ok(())
    }
}
