//! Later passes know of an instruction only what its operands say. A value that they would drop by that is lost here too.

use mirtv_ir::{Instruction, Operand, Reg, RegFlags, RegOperand};

use crate::{Origin, Part, Register, Result, Step, Unit, Value, has_mask, is_def, register_operands};

const LEFT: &str = "what an implicit definition leaves";

impl<'a> Step<'_, 'a> {
    /// A meaning writes a virtual register only through an explicit operand.
    pub(crate) fn lose_virtual(&mut self) -> Result<()> {
        let instruction = self.instruction;
        let is_claim = |operand: &RegOperand| operand.flags.contains(RegFlags::DEF | RegFlags::IMPLICIT);
        for (index, operand) in instruction.operands.iter().enumerate().skip(instruction.defs) {
            if let Operand::Reg(claim @ RegOperand { reg: Reg::Virtual(_), .. }) = operand
                && is_claim(claim)
                && instruction.opcode != "BUNDLE"
                && register_operands(instruction).all(|other| other.reg != claim.reg || is_claim(other))
            {
                let any = self.choose(self.width(index)?);
                self.define_value(index, any)?;
            }
        }
        Ok(())
    }

    /// Whether a run takes the view of later passes, which know of an instruction only what its operands say.
    fn believes_operands(&self) -> bool {
        self.program.wave.is_none() && !self.objects.is_concrete() && self.machine.believes_definitions()
    }

    /// What the instruction keeps of a register that it overwrites in part. Unless it says that it reads the register,
    /// later passes drop what was there.
    pub fn kept_of(&mut self, register: &Register) -> Value<'a> {
        let held = self.register_value(register);
        let mut read = self.program.physical(self.instruction).filter(|found| !is_def(found.0));
        match read.any(|found| found.2.overlaps(register)) || !self.believes_operands() {
            true => held,
            false => self.terms.apply(LEFT, held.width(), &[held.bits]).into(),
        }
    }

    /// Later passes take a register that the instruction does not say it writes to hold what it did.
    pub(crate) fn lose_undeclared(&mut self) {
        if self.written.is_empty() || self.is_call() || !self.believes_operands() {
            return;
        }
        for unit in self.written.clone() {
            if !self.program.model.units[unit].reserved && !self.declares(unit) {
                let new = self.unit_value(unit).bits;
                self.machine.set_unit(unit, self.terms.apply(LEFT, new.width(), &[new]).into());
            }
        }
    }

    /// Later passes believe an implicit definition, and so drop the value that was there.
    pub(crate) fn lose_unwritten(&mut self) {
        let (instruction, model) = (self.instruction, self.program.model);
        let operands = self.program.physical(instruction);
        let is_claim = |operand: &RegOperand| operand.flags.contains(RegFlags::DEF | RegFlags::IMPLICIT);
        if !register_operands(instruction).any(is_claim)
            || has_mask(instruction)
            || ["BUNDLE", "KILL"].contains(&instruction.opcode.as_str())
            || !self.machine.believes_definitions()
        {
            return;
        }
        for (.., register) in operands.clone().filter(|(operand, ..)| is_claim(operand)) {
            let is_touched = |unit: Unit| {
                let mut others = operands.clone().filter(|(other, ..)| !is_claim(other));
                self.written.contains(&unit) || others.any(|(.., other)| other.units().any(|theirs| theirs == unit))
            };
            let is_exec = |unit| self.program.wave.as_ref().is_some_and(|wave| wave.exec == unit);
            if register.units().all(|unit| !is_exec(unit) && !model.units[unit].reserved && !is_touched(unit)) {
                // A lone flag is truly overwritten. For the rest, only the same definition gives the same value.
                let lost = match register.units().all(|unit| model.units[unit].width == 1) {
                    true => self.choose(register.width()),
                    false if self.objects.is_concrete() => self.register_value(register).bits,
                    false => {
                        let old = self.register_value(register).bits;
                        self.terms.apply(LEFT, old.width(), &[old])
                    }
                };
                self.set_register(register, lost.into(), Origin::Computed);
            } else if self.program.wave.is_none() && !self.objects.is_concrete() {
                let is_lost =
                    |&unit: &Unit| !model.units[unit].reserved && !is_touched(unit) && !self.continues_series(unit);
                for unit in register.units().filter(is_lost).collect::<Vec<_>>() {
                    let old = self.unit_value(unit).bits;
                    self.machine.set_unit(unit, self.terms.apply(LEFT, old.width(), &[old]).into());
                }
                register.parts.iter().for_each(|&part| self.lose_other_half(part));
            }
        }
    }

    /// For part of an implicit definition, in a unit whose two halves are registers of their own.
    fn lose_other_half(&mut self, claimed: Part) {
        let is_halved = |&unit: &Unit| !self.program.model.units[unit].partial_writes_clear && claimed.width == 64;
        let Some(unit) = claimed.unit.filter(is_halved) else { return };
        let operands = self.program.physical(self.instruction);
        let named = operands.filter(|it| !it.0.flags.contains(RegFlags::DEF | RegFlags::IMPLICIT));
        let is_named =
            |low| named.clone().flat_map(|it| &it.2.parts).any(|it| it.overlaps(&Part { low, width: 32, ..claimed }));
        if is_named(0) != is_named(32) && !self.continues_series(unit) {
            let (old, low) = (self.unit_value(unit), if is_named(0) { 32 } else { 0 });
            let lost = self.terms.apply(LEFT, 32, &[old.bits.extract(low, 32)]);
            self.machine.set_unit(unit, old.insert(low, lost.into()));
        }
    }

    /// Whether the last instruction of the block to write a unit has this opcode. llc fills a tuple with such a series,
    /// and has its last member define the whole.
    fn continues_series(&self, unit: Unit) -> bool {
        let code = &self.program.function.block(self.block).instructions;
        let writes = |found: &&Instruction| {
            self.program.physical(found).take(found.defs).any(|it| it.2.units().any(|own| own == unit))
        };
        let mut earlier = code[..code.element_offset(self.instruction).unwrap_or(0)].iter();
        earlier.rfind(writes).is_some_and(|last| last.opcode == self.instruction.opcode && last.opcode != "COPY")
    }

    /// The pieces of a register that liveness tells apart, and that no operand reads.
    pub fn unread_pieces(&self, register: &Register) -> Vec<Register> {
        let (program, instruction) = (self.program, self.instruction);
        let read =
            program.physical(instruction).filter(|it| !is_def(it.0) && !program.disowns(instruction, it.0, it.2));
        let pieces = register.parts.iter().flat_map(|&part| {
            let is_halved =
                part.unit.is_some_and(|unit| !program.model.units[unit].partial_writes_clear) && part.width == 64;
            let width = if is_halved { 32 } else { part.width };
            (0..part.width / width)
                .map(move |nth| Register { parts: [Part { low: part.low + nth * width, width, ..part }].into() })
        });
        pieces.filter(|piece| !program.model.keeps_live(read.clone().map(|it| it.2), piece)).collect()
    }

    /// For a predicated instruction, whose results keep their values if it does not run.
    pub(crate) fn lose_unread_results(&mut self) {
        let (program, instruction) = (self.program, self.instruction);
        if !self.believes_operands() || !program.function.tracks_reg_liveness || program.model.is_return(instruction) {
            return;
        }
        for (.., result) in program.physical(instruction).filter(|it| is_def(it.0) && !has_mask(instruction)) {
            for piece in self.unread_pieces(result) {
                if !piece.units().any(|unit| program.model.units[unit].reserved) {
                    let lost = self.terms.apply(LEFT, piece.width(), &[self.register_value(&piece).bits]);
                    self.set_register(&piece, lost.into(), Origin::Computed);
                }
            }
        }
    }
}
