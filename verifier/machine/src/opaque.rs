//! Instructions that have no model.

use std::fmt::Write;

use mirtv_ir::{MemOperand, Name, Operand, Reg, RegFlags, Symbol};

use crate::program::is_def;
use crate::{Event, EventKind, Result, Step, malformed, unsupported};

/// All that a memory operand promises. Stack objects are numbered apart on the two sides, so they are spelt alike.
fn spell(operand: &MemOperand) -> String {
    let access = (operand.flags, operand.ty, operand.alignment, operand.ordering, &operand.sync_scope);
    let base = match &operand.symbol {
        Some(Symbol::Global(name)) => Some(name.as_str()),
        Some(_) => Some("an object"),
        None => operand.spelling.0.pointer.as_deref(),
    };
    format!(" {access:?} {:?}", (base, operand.offset, operand.alias_tags()))
}

impl<'s, 'a> Step<'s, 'a> {
    /// Treats the instruction as an event that only the same instruction matches.
    pub fn opaque(&mut self) -> Result<()> {
        let instruction = self.instruction;
        self.ignore_operands_from(0);
        if self.program.is_translation && instruction.opcode == "INLINEASM" {
            return self.translated_assembly();
        }
        let mut event = Event::new(EventKind::Opaque, "");
        let mut name = crate::name_of(instruction).to_string();
        let mut results = Vec::new();
        if instruction.opcode.starts_with("INLINEASM") {
            name += &self.pinned_registers()?;
        } else {
            // An implicit operand is not in the encoding, so it matters which register it is.
            let implicit = self.program.physical(instruction).filter(|it| it.0.flags.contains(RegFlags::IMPLICIT));
            name.extend(implicit.map(|(_, register, _)| format!(" ${register}")));
        }
        if self.program.is_strict && instruction.flags.contains(mirtv_ir::Flags::NOFPEXCEPT) {
            name += " nofpexcept";
        }
        for (index, operand) in instruction.operands.iter().enumerate() {
            match operand {
                Operand::Block(_) => return unsupported(crate::name_of(instruction)),
                Operand::Reg(reg) if reg.reg == Reg::None => name.push_str(" _"),
                Operand::Reg(reg) if is_def(reg) => results.push(index),
                Operand::Reg(_) => event.args.push(("an operand", self.value(index)?)),
                Operand::Symbol(symbol) => {
                    event.args.push((
                        "an operand",
                        self.symbol_address(index, self.program.model.isa.pointer_bits())?.into(),
                    ));
                    write!(name, " {:?}", symbol.target_flags).ok();
                }
                other => name.push_str(
                    &self.program.model.isa.opaque_operand(instruction, index).unwrap_or_else(|| format!(" {other:?}")),
                ),
            }
        }
        for operand in &instruction.memory {
            name += &spell(operand);
        }
        write!(name, " {}", event.args.len()).ok();
        event.name = Name::from(name);
        // A waterfall loop may serve an access, but would change what any other operation sees of the wave.
        event = event.among(if instruction.memory.is_empty() { self.company() } else { self.neighbours() });
        event.results = results.iter().map(|&index| self.width(index)).collect::<Result<_>>()?;
        let event = if super::has_mask(instruction) { self.with_reserved(event)? } else { event };
        let values = self.event(event)?;
        if super::has_mask(instruction) {
            let kept = self.program.kept_by_call(self.instruction)?;
            self.machine.clobber(kept, true);
        }
        results.into_iter().zip(values).try_for_each(|(index, value)| self.define_value(index, value))
    }

    /// Inline assembly, where the other side is LLVM IR or this is.
    fn translated_assembly(&mut self) -> Result<()> {
        let (name, places) = self.describe_assembly()?;
        let (results, sources): (Vec<_>, Vec<_>) = places.into_iter().partition(|&it| self.reg(it).is_ok_and(is_def));
        let mut event = Event::new(EventKind::Opaque, name);
        for index in sources {
            event = event.arg("an operand", self.value(index)?);
        }
        event.results = results.iter().map(|&index| self.width(index)).collect::<Result<_>>()?;
        let values = self.event(event)?;
        let clobbers = self.program.physical(self.instruction).filter(|found| is_def(found.0));
        for (_, _, register) in clobbers {
            let lost = self.choose(register.width());
            self.set_register(register, lost.into(), crate::Origin::Computed);
        }
        results.into_iter().zip(values).try_for_each(|(index, value)| self.define_value(index, value))
    }

    /// The registers that inline assembly may name in its text, which no pass can replace.
    fn pinned_registers(&self) -> Result<String> {
        let physical = || self.program.physical(self.instruction);
        let inputs = || {
            physical().filter(|it| !is_def(it.0) && it.0.tied_def.is_none() && !it.0.flags.contains(RegFlags::UNDEF))
        };
        let is_early =
            |flags: RegFlags| flags & (RegFlags::EARLY_CLOBBER | RegFlags::IMPLICIT) == RegFlags::EARLY_CLOBBER;
        if physical().any(|early| is_early(early.0.flags) && inputs().any(|input| input.2.overlaps(early.2))) {
            return malformed("an early-clobber result shares a register with an input");
        }
        Ok(physical().filter(|it| !it.0.flags.contains(RegFlags::RENAMABLE)).map(|it| format!(" ${}", it.1)).collect())
    }
}
