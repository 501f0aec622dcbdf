//! What undefined operands make of an instruction, whatever its meaning.

use mirtv_ir::{BlockId, Operand, Reg, RegFlags, VReg};

use crate::{Origin, Result, Step, Value, has_mask, is_def, is_marker, register_operands};

impl<'a> Step<'_, 'a> {
    /// What operand `index` reads from a virtual register, whose undef bits each use chooses afresh.
    pub(crate) fn use_of(&mut self, index: usize, register: VReg) -> Result<Value<'a>> {
        if let Some(&(_, value)) = self.chosen.iter().find(|read| read.0 == index) {
            return Ok(value);
        }
        let mut value = self.virtual_value(register)?;
        let is_undef = self.is_undef(index);
        let parts = self.program.free_bits.undef.get(&register).filter(|_| !is_undef);
        for part in parts.into_iter().flatten() {
            let width = part.len() as u32;
            let any = self.choose_about(value.bits.extract(part.start, width), width);
            value.bits = value.bits.insert(part.start, any);
        }
        self.chosen.extend((is_undef || parts.is_some()).then_some((index, value)));
        Ok(value)
    }

    /// Whether the value that a phi takes on coming from the block `from` is undef.
    pub fn phi_takes_undef(&mut self, from: BlockId) -> bool {
        let place = self.instruction.operands.iter().position(|operand| *operand == Operand::Block(from));
        place.is_some_and(|place| self.is_undef(place - 1))
    }

    fn is_undef(&mut self, index: usize) -> bool {
        matches!(self.instruction.operands.get(index), Some(Operand::Reg(_))) && self.origin(index) == Ok(Origin::Undef)
    }

    /// Whether undefined operands can give the results any value at all. Passes fold those to undef, and then each use
    /// chooses afresh.
    fn passes_undef_on(&mut self) -> bool {
        let (instruction, first) = (self.instruction, self.instruction.defs);
        let sources = |step: &Self| {
            (first..step.explicit_operands()).filter(|&it| matches!(instruction.operands[it], Operand::Reg(_)))
        };
        match instruction.opcode.as_str() {
            "G_ADD" | "G_SUB" | "G_XOR" => sources(self).any(|index| self.is_undef(index)),
            "G_ANYEXT" | "G_TRUNC" | "G_BITCAST" | "G_UNMERGE_VALUES" | "G_EXTRACT_VECTOR_ELT" => self.is_undef(first),
            "G_SHUFFLE_VECTOR" => {
                matches!(instruction.operands.last(), Some(Operand::ShuffleMask(lanes)) if lanes.iter().all(Option::is_none))
            }
            "INSERT_SUBREG" | "EXTRACT_SUBREG" | "REG_SEQUENCE" | "SUBREG_TO_REG" => {
                sources(self).all(|it| self.is_undef(it))
            }
            _ => false,
        }
    }

    /// An implicit `undef` lets passes put anything in the flags, or in a register that the instruction may leave as it
    /// was.
    fn lose_disowned(&mut self) {
        let (program, instruction) = (self.program, self.instruction);
        let is_disowned = |flags: RegFlags| {
            flags & (RegFlags::UNDEF | RegFlags::IMPLICIT | RegFlags::DEF) == RegFlags::UNDEF | RegFlags::IMPLICIT
        };
        if !register_operands(instruction).any(|it| is_disowned(it.flags))
            || is_marker(instruction)
            || has_mask(instruction)
        {
            return;
        }
        let named = program.physical(instruction);
        for (.., register) in named.clone().filter(|found| is_disowned(found.0.flags)) {
            let mut others = named.clone().filter(|found| found.2.overlaps(register) && !is_disowned(found.0.flags));
            let is_flags = register.units().any(|unit| program.model.units[unit].is_flags());
            let is_left = program.model.isa.predicate(instruction).is_some() && others.clone().next().is_some();
            if (is_flags || is_left) && others.all(|found| is_def(found.0)) {
                let held = self.register_value(register).bits;
                let any = self.choose_about(held, held.width());
                self.set_register(register, any.into(), Origin::Computed);
            }
        }
    }

    /// Runs an instruction's meaning. A result that may be poison stays as that gives it.
    pub(crate) fn run_meaning(&mut self, meaning: &crate::Meaning) -> Result<()> {
        let is_undef = self.program.wave.is_none() && self.passes_undef_on();
        if self.program.wave.is_none() {
            self.lose_disowned();
        }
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
