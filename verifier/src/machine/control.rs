//! Branches, calls, returns and other events.

use std::fmt::Write;

use mirtv_ir::{BlockId, Name, Operand, Reg, RegFlags, RegOperand, StackId, Symbol};

use super::program::{has_mask, is_def, register_operands};
use super::{Contents, Event, EventKind, Lane, Origin, Result, Side, Step, malformed, unsupported};
use crate::semantics::Register;
use crate::term::Term;

impl<'s, 'a> Step<'s, 'a> {
    /// Branches if a condition on operands read as plain bits holds.
    pub fn branch_if(&mut self, condition: Term<'a>, to: BlockId) -> Result<()> {
        self.branch_on(Lane { bits: condition, poison: self.taint }, to)
    }

    pub fn branch_on(&mut self, condition: Lane<'a>, to: BlockId) -> Result<()> {
        if !self.program.cfg.successors(self.block).contains(&to) {
            return malformed(format!("{} goes to a block that is not a successor", self.instruction.opcode));
        }
        self.undefined_if(condition.poison, "a branch on poison")?;
        self.flow.branches.push((condition.bits, to));
        Ok(())
    }

    pub fn jump(&mut self, to: BlockId) -> Result<()> {
        self.branch_on(self.terms.truth(true).into(), to)
    }

    fn code(&self, width: u32) -> Term<'a> {
        self.objects.label("the function's code", width)
    }

    /// The address of the block that entry `index` of the jump table in operand `table` names.
    pub fn jump_table_entry(&mut self, table: usize, index: Lane<'a>, width: u32) -> Result<Term<'a>> {
        let Symbol::JumpTable(number) = self.symbol(table)?.symbol else { return malformed("not a jump table") };
        let blocks = &self.program.function.jump_tables[number as usize].blocks;
        let offsets: Vec<_> = blocks.iter().map(|block| self.terms.int(width, 4 * block.0)).collect();
        let Some((&last, others)) = offsets.split_last() else { return malformed("an empty jump table") };
        let wide = index.bits.zext(index.bits.width().max(32));
        self.undefined_if(
            index.poison | !wide.ult(wide.like(offsets.len() as u64)),
            "a jump table index out of range",
        )?;
        Ok(self.code(width) + index.bits.index_into(others, last))
    }

    /// Branches to the successor whose [`Step::jump_table_entry`] or `blockaddress` this is.
    pub fn jump_to_address(&mut self, address: Lane<'a>) -> Result<()> {
        let (width, mut found) = (address.bits.width(), self.terms.truth(false));
        let mut successors = self.program.cfg.successors(self.block).to_vec();
        successors.sort();
        successors.dedup();
        for to in successors {
            let block = self.program.function.block(to);
            let here = match block.name.clone().filter(|_| block.address_taken) {
                Some(block) => {
                    self.approximate("the addresses of blocks are not modelled as distinct");
                    let symbol = Symbol::BlockAddress { function: self.program.function.name.clone(), block };
                    address.bits.equals(self.objects.address(self.program, &symbol, width)?)
                }
                None if block.address_taken => return unsupported("an indirect branch to a block with no name"),
                None => self.terms.truth(false),
            };
            let here = here | (address.bits - self.code(width)).equals(self.terms.int(width, 4 * to.0));
            self.branch_on(address.map(|_| here), to)?;
            found = found | here;
        }
        self.undefined_if(!found, "an indirect branch to a block that is not a successor")?;
        self.flow.leaves = true;
        Ok(())
    }

    /// Makes an event and gives its results.
    pub fn event(&mut self, event: Event<'a>) -> Result<Vec<Term<'a>>> {
        self.machine().event(event)
    }

    /// Adds the instruction's implicit uses to what `event` sees.
    fn with_implicit_uses(&mut self, mut event: Event<'a>) -> Result<Event<'a>> {
        for (index, operand) in self.instruction.operands.iter().enumerate() {
            let Operand::Reg(operand) = operand else { continue };
            match &operand.reg {
                _ if is_def(operand) || !operand.flags.contains(RegFlags::IMPLICIT) => {}
                _ if operand.flags.contains(RegFlags::UNDEF) => {}
                Reg::Physical(name) if self.is_left_undefined(name) => {}
                Reg::Physical(name) => event.registers.push((name.clone(), self.program.register(name)?)),
                Reg::Virtual(_) if operand.sub.is_some() => {
                    event.args.push(("an implicit operand", self.value(index)?))
                }
                &Reg::Virtual(register) => event.args.push(("an implicit operand", self.seen_value(register)?)),
                Reg::None => {}
            }
        }
        Ok(event)
    }

    /// Whether what last wrote any of a register in this block gave all of it undef. The output need not mention it,
    /// once there can be no poison to put there.
    fn is_left_undefined(&self, name: &Name) -> bool {
        if self.program.side == Side::Target || self.program.has_generic_opcodes {
            return false;
        }
        let units = |name: &Name| self.program.model.register(name).into_iter().flat_map(|register| register.units());
        let writes = |operand: &RegOperand| matches!(&operand.reg, Reg::Physical(other) if is_def(operand) && units(other).any(|a| units(name).any(|b| a == b)));
        let instructions = &self.program.function.block(self.block).instructions;
        let earlier = &instructions[..instructions.element_offset(self.instruction).unwrap_or(0)];
        let Some(last) = earlier.iter().rfind(|found| has_mask(found) || register_operands(found).any(writes)) else {
            return false;
        };
        let mut registers = register_operands(last).map(|operand| &operand.reg);
        let origin = match (registers.next() == Some(&Reg::Physical(name.clone())), registers.next()) {
            (false, _) => None,
            (true, Some(&Reg::Virtual(copied))) if last.opcode == "COPY" => self.program.definition(copied),
            (true, _) => Some(last),
        };
        origin.is_some_and(|origin| origin.opcode == "IMPLICIT_DEF")
    }

    /// Leaves the function by `event`, which also sees what the caller relies on.
    fn leave(&mut self, mut event: Event<'a>) -> Result<()> {
        if self.program.allocated {
            let kept = self.program.model.target.kept_for_caller(self.program);
            for name in kept.into_iter().filter(|name| !self.program.unsaved.contains(name)) {
                let place = event.registers.len() - event.unnamed;
                event.registers.insert(place, (name.clone(), self.program.register(&name)?));
            }
        }
        event.leaves = true;
        self.flow.leaves = true;
        self.event(event).map(drop)
    }

    /// Returns to the caller, through `address` if the instruction names one.
    pub fn ret(&mut self, address: Option<Lane<'a>>) -> Result<()> {
        self.exit(Event::new(EventKind::Return, "a return"), address)
    }

    /// A return that also sees its explicit registers.
    pub fn ret_with_operands(&mut self) -> Result<()> {
        let mut event = Event::new(EventKind::Return, "a return");
        for index in 0..self.explicit_operands() {
            if self.reg(index).is_ok_and(|operand| !operand.flags.contains(RegFlags::UNDEF)) {
                event.args.push(("an operand of the return", self.value(index)?));
            }
        }
        self.exit(event, None)
    }

    /// Makes an event that also sees the instruction's implicit uses.
    pub fn show(&mut self, event: Event<'a>) -> Result<()> {
        let event = self.with_implicit_uses(event)?;
        self.event(event).map(drop)
    }

    /// An instruction that does nothing, and that tests use to keep values alive. Those are seen.
    pub fn sink(&mut self) -> Result<()> {
        let event = self.with_implicit_uses(Event::new(EventKind::Volatile, "a use of values"))?;
        if event.args.is_empty() && event.registers.is_empty() { Ok(()) } else { self.event(event).map(drop) }
    }

    fn exit(&mut self, mut event: Event<'a>, address: Option<Lane<'a>>) -> Result<()> {
        event
            .args
            .extend(address.filter(|_| self.program.allocated).map(|address| ("the return address", address.into())));
        event = self.with_implicit_uses(event)?;
        // The output may name a register that the input left undefined, and so did not name.
        if event.registers.is_empty() || self.program.side == Side::Target {
            let unnamed =
                self.program.loose_registers.iter().filter(|loose| event.registers.iter().all(|it| it.0 != loose.0));
            let unnamed: Vec<_> = unnamed.cloned().collect();
            event.unnamed = unnamed.len();
            event.registers.extend(unnamed);
        }
        for &register in &self.program.loose_values {
            event.args.push(("an unused value", self.seen_value(register)?));
        }
        self.leave(event)
    }

    /// Control has reached the end of a block that leads nowhere. Tests end so, and so does unreachable code.
    pub fn end(&mut self) -> Result<()> {
        let leads_on = !self.program.cfg.successors(self.block).is_empty();
        let name = if leads_on { "running off the end of a block" } else { "the end of the function" };
        self.exit(Event::new(EventKind::Return, name), None)
    }

    /// Stops the program. `name` tells one kind of trap from another.
    pub fn trap(&mut self, name: &str) -> Result<()> {
        self.flow.leaves = true;
        self.event(Event::new(EventKind::Trap, name)).map(drop)
    }

    /// Stops for a debugger or the system, which may let the program go on.
    pub fn pause(&mut self, name: &str) -> Result<()> {
        self.event(Event::new(EventKind::Atomic, name)).map(drop)
    }

    /// Loses the registers that this call instruction does not keep. For runtime calls, which are no events.
    pub fn clobber_as_call(&mut self) -> Result<()> {
        let kept = self.program.kept_by_call(self.instruction)?;
        self.machine.clobber(kept, false);
        Ok(())
    }

    /// As [`Step::clobber_as_call`], and loses what the runtime library may change whatever the instruction says.
    pub fn clobber_as_routine(&mut self) -> Result<()> {
        let model = self.program.model;
        let (mut kept, usual) =
            (self.program.kept_by_call(self.instruction)?, model.kept_bits(&model.target.callee_saved()));
        for ((kept, usual), unit) in kept.iter_mut().zip(usual).zip(&model.units) {
            *kept = if unit.outlives_calls { *kept } else { usual.min(*kept) };
        }
        self.machine.clobber(kept, false);
        Ok(())
    }

    /// Calls, and writes the `link` register whether or not the instruction says so.
    pub fn branch_with_link(&mut self, callee: usize, link: &str) -> Result<()> {
        let link = self.program.register(link)?;
        self.call(callee, link.width(), false)?;
        if !link.units().all(|unit| self.declares(unit)) {
            let lost = self.choose(link.width());
            self.set_register(link, lost.into(), Origin::Computed);
        }
        Ok(())
    }

    /// The frame is gone by the time that a tail call's callee runs.
    fn forget_frame(&mut self, pointer_bits: u32) -> Result<()> {
        for (id, object) in (0..).map(StackId).zip(&self.program.function.stack).filter(|found| !found.1.fixed) {
            self.approximate("a tail call promises to leave the frame alone");
            let address = self.objects.address(self.program, &Symbol::Stack(id), pointer_bits)?;
            self.write_range(address, address.like(object.size), Contents::Unspecified)?;
        }
        Ok(())
    }

    /// Calls the symbol in operand `index`, or the address in it. A call of the runtime library is the operation
    /// that it stands for. A `tail` call then leaves the function.
    pub fn call(&mut self, index: usize, pointer_bits: u32, tail: bool) -> Result<()> {
        let callee = match self.operand(index)? {
            Operand::Symbol(operand) => {
                if let Symbol::External(name) = &operand.symbol
                    && let Some(routine) = self.program.model.routine(name)
                {
                    if tail {
                        self.forget_frame(pointer_bits)?;
                    } else if !self.program.allocated && !has_mask(self.instruction) {
                        return unsupported("a call of a routine with no register mask");
                    }
                    (routine.meaning)(self)?;
                    return if tail { self.return_from_routine() } else { Ok(()) };
                }
                self.symbol_address(index, pointer_bits)?.into()
            }
            _ => self.value(index)?.as_lane(),
        };
        self.call_address(callee, tail)
    }

    /// Notes how far an epilogue must move the stack pointer for the arguments of a tail call.
    pub fn move_arguments(&mut self, distance: i64) -> Result<()> {
        if distance != 0 {
            self.event(Event::new(EventKind::Volatile, format!("a move of the argument area by {distance} bytes")))?;
        }
        Ok(())
    }

    /// A tail call of a runtime routine returns whatever that leaves, which the source's return then looks at.
    fn return_from_routine(&mut self) -> Result<()> {
        let mut event = Event::new(EventKind::Return, "a return");
        event.registers = self
            .program
            .model
            .target
            .result_registers()
            .iter()
            .map(|&name| Ok((name.into(), self.program.register(name)?)))
            .collect::<Result<_>>()?;
        self.leave(event)
    }

    pub fn call_address(&mut self, callee: Lane<'a>, tail: bool) -> Result<()> {
        self.undefined_if(callee.poison, "a call of poison")?;
        let mask = self.instruction.operands.iter().find_map(|operand| match operand {
            Operand::RegMask(name) => Some(name.to_string()),
            Operand::CustomRegMask(names) => Some(names.join(",")),
            _ => None,
        });
        let name = match mask {
            _ if tail => "a tail call".into(),
            Some(mask) => format!("a call that keeps {mask}"),
            None => "a call".into(),
        };
        let event = Event::new(EventKind::Call, name).arg("the callee", callee.bits).among(self.neighbours());
        let event = self.with_implicit_uses(event)?;
        if tail {
            return self.leave(event);
        }
        self.event(event)?;
        let kept = self.program.kept_by_call(self.instruction)?;
        self.machine.clobber(kept, true);
        Ok(())
    }

    /// Treats the instruction as an event that only the same instruction matches.
    pub fn opaque(&mut self) -> Result<()> {
        let instruction = self.instruction;
        let mut event = Event::new(EventKind::Opaque, "");
        let mut name = crate::semantics::name_of(instruction).to_string();
        let mut results = Vec::new();
        if instruction.opcode.starts_with("INLINEASM") {
            name += &self.pinned_registers()?;
        }
        for (index, operand) in instruction.operands.iter().enumerate() {
            match operand {
                Operand::Block(_) => return unsupported(crate::semantics::name_of(instruction)),
                Operand::Reg(reg) if reg.reg == Reg::None => name.push_str(" _"),
                Operand::Reg(reg) if is_def(reg) => results.push(index),
                Operand::Reg(_) => event.args.push(("an operand", self.value(index)?)),
                Operand::Symbol(symbol) => {
                    event.args.push((
                        "an operand",
                        self.symbol_address(index, self.program.model.target.pointer_bits())?.into(),
                    ));
                    write!(name, " {:?}", symbol.target_flags).ok();
                }
                other => name.push_str(
                    &self
                        .program
                        .model
                        .target
                        .opaque_operand(instruction, index)
                        .unwrap_or_else(|| format!(" {other:?}")),
                ),
            }
        }
        for operand in &instruction.memory {
            write!(
                name,
                " {:?}",
                (operand.flags, operand.ty, operand.alignment, operand.ordering, &operand.sync_scope)
            )
            .ok();
        }
        write!(name, " {}", event.args.len()).ok();
        event.name = Name::from(name);
        // A waterfall loop may serve an access, but would change what any other operation sees of the wave.
        event = event.among(if instruction.memory.is_empty() { self.company() } else { self.neighbours() });
        event.results = results.iter().map(|&index| self.width(index)).collect::<Result<_>>()?;
        let values = self.event(event)?;
        if super::has_mask(instruction) {
            let kept = self.program.kept_by_call(self.instruction)?;
            self.machine.clobber(kept, true);
        }
        results.into_iter().zip(values).try_for_each(|(index, value)| self.define_value(index, value))
    }

    /// The registers that inline assembly may name in its text, which no pass can replace.
    fn pinned_registers(&self) -> Result<String> {
        let physical = || {
            register_operands(self.instruction).filter_map(|operand| match &operand.reg {
                Reg::Physical(name) => Some((operand, name, self.program.model.register(name)?)),
                _ => None,
            })
        };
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

    /// Writes a physical register that a runtime routine returns in.
    pub fn set_result(&mut self, register: &Register, value: super::Value<'a>) {
        self.set_register(register, value, Origin::Computed);
    }
}

impl super::Program<'_> {
    /// How many low bits of each unit outlive a call, given its register mask and its definitions.
    pub fn kept_by_call(&self, instruction: &mirtv_ir::Instruction) -> Result<Vec<u32>> {
        let mut kept = self.kept_by_mask(instruction)?;
        for operand in register_operands(instruction).filter(|operand| is_def(operand)) {
            if let Reg::Physical(name) = &operand.reg {
                self.register(name)?.units().for_each(|unit| kept[unit] = 0);
            }
        }
        for (kept, unit) in kept.iter_mut().zip(&self.model.units).filter(|(_, unit)| unit.outlives_calls) {
            *kept = unit.width;
        }
        Ok(kept)
    }

    /// How many low bits of each unit the instruction's register mask keeps: all of them if it has none.
    fn kept_by_mask(&self, instruction: &mirtv_ir::Instruction) -> Result<Vec<u32>> {
        let model = self.model;
        for operand in &instruction.operands {
            match operand {
                Operand::RegMask(name) => {
                    return model
                        .mask(name)
                        .map_or_else(|| unsupported(format!("register mask {name}")), |kept| Ok(kept.to_vec()));
                }
                Operand::CustomRegMask(names) => return Ok(model.kept_bits(names)),
                _ => {}
            }
        }
        Ok(model.units.iter().map(|unit| unit.width).collect())
    }
}
