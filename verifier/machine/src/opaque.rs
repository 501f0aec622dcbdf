//! Instructions that have no model.

use std::fmt::Write;

use mirtv_ir::{MemOperand, Name, Operand, Reg, RegFlags, RegOperand, Symbol};

use crate::program::{aligns_stack, has_mask, is_def, register_operands};
use crate::translation::assembly::{self, MAY_UNWIND};
use crate::{Breach, Event, EventKind, Result, Step, Value, unsupported};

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

/// What an instruction's operands make of its event.
struct Operands<'a> {
    /// All that is fixed, as a part of the event's name.
    name: String,
    args: Vec<(&'static str, Value<'a>)>,
    /// The places of those that it defines.
    results: Vec<usize>,
}

impl<'s, 'a> Step<'s, 'a> {
    /// Treats the instruction as an event that only the same instruction matches.
    pub fn opaque(&mut self) -> Result<()> {
        let instruction = self.instruction;
        self.ignore_operands_from(0);
        if self.program.landing_pad(self.block, instruction).is_some() || assembly::has_effect(instruction, MAY_UNWIND)
        {
            return unsupported(format!("an exception from {}", crate::name_of(instruction)));
        }
        if crate::name_of(instruction).contains("setjmp") {
            return unsupported(format!("a second return from {}", crate::name_of(instruction)));
        }
        if self.names_spill_slot() {
            return unsupported(format!("a spill slot in {}", crate::name_of(instruction)));
        }
        let is_translated = self.program.is_translation && instruction.opcode == "INLINEASM";
        let is_call = has_mask(instruction) && !self.program.model.is_return(instruction);
        if is_call && (self.program.may_return_twice(instruction) || self.may_pop_unseen()) {
            return unsupported(format!("{} to a callee that may return twice or pop", crate::name_of(instruction)));
        }
        self.check_early_results()?;
        if is_call || aligns_stack(instruction) {
            self.require_aligned_stack();
        }
        let Operands { mut name, args, results } =
            if is_translated { self.translated_operands()? } else { self.opaque_operands(is_call)? };
        let mut event = Event::new(EventKind::Opaque, "");
        event.args.extend(args);
        if self.program.is_strict && instruction.flags.contains(mirtv_ir::Flags::NOFPEXCEPT) {
            name += " nofpexcept";
        }
        for operand in &instruction.memory {
            name += &spell(operand);
            if let Some(object @ Symbol::Stack(_)) = &operand.symbol {
                let address = self.objects.address(self.program, object, self.program.model.isa.pointer_bits())?;
                event.args.push(("the object that a memory operand names", address.into()));
            }
        }
        if !is_call && self.may_reach_local() {
            // That must not have come to lie below the stack pointer.
            event.args.push(("the stack pointer", self.unit_value(self.program.model.isa.stack_pointer())));
        }
        write!(name, " {}", event.args.len()).ok();
        event.name = Name::from(name);
        // A waterfall loop may serve an access, but would change what any other operation sees of the wave.
        event = event.among(if instruction.memory.is_empty() { self.company() } else { self.neighbours() });
        event.results = results.iter().map(|&index| self.width(index)).collect::<Result<_>>()?;
        let event = if is_call { self.with_surroundings(event)? } else { event };
        let values = self.event(event)?;
        if has_mask(instruction) {
            let kept = self.program.kept_by_call(self.instruction)?;
            self.clobber(kept, true);
        }
        // The clobbers of translated assembly are not among its results.
        for (_, _, register) in self.program.physical(instruction).filter(|found| is_translated && is_def(found.0)) {
            let lost = self.choose(register.width());
            self.set_register(register, lost.into(), crate::Origin::Computed);
        }
        results.into_iter().zip(values).try_for_each(|(index, value)| self.define_value(index, value))
    }

    /// Until a frame is laid out, a proof keeps those apart from the memory that an event sees.
    fn names_spill_slot(&self) -> bool {
        let mut named = crate::frame::objects_named_by(self.instruction);
        !self.keeps_laid_out_frame() && named.any(|id| self.program.function.stack[id.0 as usize].spill_slot)
    }

    fn may_reach_local(&self) -> bool {
        let (program, effects) = (self.program, assembly::SIDE_EFFECTS | assembly::LOADS | assembly::STORES);
        let is_undescribed = !self.instruction.opcode.starts_with("INLINEASM") && self.keeps_laid_out_frame();
        let may_access =
            is_undescribed || !self.instruction.memory.is_empty() || assembly::has_effect(self.instruction, effects);
        // A selector makes objects of its own, and the two sides must give the same answer.
        let has_locals = program.is_translation && !self.objects.lays_out_frame()
            || program.function.stack.iter().any(|object| !object.spill_slot)
            || self.keeps_laid_out_frame();
        may_access && has_locals && program.wave.is_none() && !self.objects.is_concrete()
    }

    /// Where both sides are Machine IR.
    fn opaque_operands(&mut self, is_call: bool) -> Result<Operands<'a>> {
        let instruction = self.instruction;
        let is_assembly = instruction.opcode.starts_with("INLINEASM");
        let (mut name, mut args, mut results) = (crate::name_of(instruction).to_string(), Vec::new(), Vec::new());
        if is_call {
            name += &self.frame_at_call()?;
        }
        if is_assembly {
            name += &self.pinned_registers();
        } else {
            // An implicit operand is not in the encoding, so it matters which register it is.
            let implicit = self.program.physical(instruction).filter(|it| it.0.flags.contains(RegFlags::IMPLICIT));
            name.extend(implicit.map(|(_, register, _)| format!(" ${register}")));
        }
        for (index, operand) in instruction.operands.iter().enumerate() {
            match operand {
                Operand::Block(_) => return unsupported(crate::name_of(instruction)),
                // The two sides may number their metadata differently.
                Operand::Other(text) if text.starts_with('!') && !is_assembly => {
                    return unsupported(crate::name_of(instruction));
                }
                Operand::Reg(reg) if reg.reg == Reg::None => name.push_str(" _"),
                // A callee leaves the stack pointer where it was, or else the end of the call says otherwise.
                Operand::Reg(reg) if is_call && is_def(reg) && reg.reg == Reg::Physical("sp".into()) => {}
                Operand::Reg(reg) if is_def(reg) => {
                    name += if reg.flags.contains(RegFlags::EARLY_CLOBBER) && !is_assembly { " early" } else { "" };
                    if let (Some(_), Reg::Physical(own)) = (self.program.model.isa.predicate(instruction), &reg.reg) {
                        args.push(("what a result was", self.register_value(self.program.register(own)?)));
                    }
                    results.push(index);
                }
                Operand::Reg(reg) => {
                    name.extend(
                        reg.tied_def.filter(|_| !is_assembly).map(|result| format!(" {index} tied to {result}")),
                    );
                    args.push(("an operand", self.value(index)?));
                }
                Operand::Symbol(symbol) => {
                    args.push((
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
        for operand in register_operands(instruction).filter(|_| instruction.opcode.starts_with("G_")) {
            let Reg::Virtual(register) = operand.reg else { continue };
            write!(name, " x{}", self.program.function.vreg(register).ty.map_or(1, |ty| ty.lanes())).ok();
        }
        Ok(Operands { name, args, results })
    }

    /// Those of inline assembly, where the other side is LLVM IR or this is.
    fn translated_operands(&mut self) -> Result<Operands<'a>> {
        let (name, places) = self.describe_assembly()?;
        let (results, sources): (Vec<_>, Vec<_>) = places.into_iter().partition(|&it| self.reg(it).is_ok_and(is_def));
        let args = sources.into_iter().map(|index| Ok(("an operand", self.value(index)?))).collect::<Result<_>>()?;
        Ok(Operands { name, args, results })
    }

    /// The registers that inline assembly may name in its text, which no pass can replace.
    fn pinned_registers(&self) -> String {
        let pinned = |(index, operand): (usize, &Operand)| match operand {
            Operand::Reg(it @ RegOperand { reg: Reg::Physical(name), .. })
                if !it.flags.contains(RegFlags::RENAMABLE) =>
            {
                Some(format!(" {index} in ${name}"))
            }
            _ => None,
        };
        self.instruction.operands.iter().enumerate().filter_map(pinned).collect()
    }

    /// Machine IR shows only the ties of inline assembly, so with any other opcode an overlap may be one.
    fn check_early_results(&self) -> Result<()> {
        let registers = || {
            let operands = self.instruction.operands.iter().enumerate();
            operands.filter_map(|(index, it)| if let Operand::Reg(it) = it { Some((index, it)) } else { None })
        };
        let inputs = || {
            registers().filter(|(_, it)| !is_def(it) && it.tied_def.is_none() && !it.flags.contains(RegFlags::UNDEF))
        };
        let is_early =
            |flags: RegFlags| flags & (RegFlags::EARLY_CLOBBER | RegFlags::IMPLICIT) == RegFlags::EARLY_CLOBBER;
        let rule = "an early-clobber result shares a register with an input";
        for (early, _) in registers().filter(|(_, early)| is_early(early.flags)) {
            match inputs().filter(|&(input, _)| self.share_register(input, early)).count() {
                0 => {}
                _ if self.instruction.opcode.starts_with("INLINEASM") => return self.unencodable(rule),
                count => {
                    let breach = Breach::doubt(self.instruction, rule);
                    self.program.note(breach.about(format!("{} {count}", self.instruction.opcode)));
                }
            }
        }
        Ok(())
    }
}
