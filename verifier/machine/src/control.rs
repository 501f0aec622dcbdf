//! Branches, returns and other events.

use std::collections::BTreeMap;

use mirtv_ir::{BlockId, Instruction, JumpTable, Name, Operand, Reg, RegFlags, RegOperand, Returned, Symbol};
use mirtv_term::Term;
use rustc_hash::FxHashMap;

use crate::program::{has_mask, is_def, register_operands};
use crate::{END_OF_WAVE, Event, EventKind, Lane, Register, Result, Step, is_marker, malformed, unsupported};

/// Within these, no two entries of jump tables have the same offset.
const LONGEST_TABLE: usize = 1 << 18;
const MOST_TABLES: u32 = 1 << 12;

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

    /// For each entry of a jump table, how far into the function's code it leads. Blocks are known by the first entry
    /// that names them, which stays the same when a pass moves them.
    fn table_offsets(&self, number: u32) -> Vec<u64> {
        let mut first = FxHashMap::default();
        let blocks = self.program.function.jump_tables[number as usize].blocks.iter().zip(0u64..);
        blocks.map(|(block, place)| (u64::from(number) << 20) + 4 * *first.entry(block).or_insert(place)).collect()
    }

    /// The address of the block that entry `index` of the jump table in operand `table` names.
    pub fn jump_table_entry(&mut self, table: usize, index: Lane<'a>, width: u32) -> Result<Term<'a>> {
        let Symbol::JumpTable(number) = self.symbol(table)?.symbol else { return malformed("not a jump table") };
        let offsets: Vec<_> = self.table_offsets(number).into_iter().map(|it| self.terms.int(width, it)).collect();
        let Some((&last, others)) = offsets.split_last() else { return malformed("an empty jump table") };
        if offsets.len() > LONGEST_TABLE || number >= MOST_TABLES {
            return unsupported("so many entries of jump tables");
        }
        let wide = index.bits.zext(index.bits.width().max(32));
        self.undefined_if(
            index.poison | !wide.ult(wide.like(offsets.len() as u64)),
            "a jump table index out of range",
        )?;
        Ok(self.code(width) + index.bits.index_into(others, last))
    }

    /// Branches to the successor whose [`Step::jump_table_entry`] or `blockaddress` this is.
    pub fn jump_to_address(&mut self, address: Lane<'a>) -> Result<()> {
        let (width, function) = (address.bits.width(), self.program.function);
        let successors = self.program.cfg.successors(self.block);
        let mut cases = Vec::new();
        // A table that leads elsewhere too is another branch's, unless none is this one's alone.
        let is_own = |table: &JumpTable| table.blocks.iter().all(|block| successors.contains(block));
        let has_own = function.jump_tables.iter().any(|table| !table.blocks.is_empty() && is_own(table));
        for (number, table) in (0..MOST_TABLES).zip(&function.jump_tables).filter(|it| !has_own || is_own(it.1)) {
            let entries: BTreeMap<_, _> = self.table_offsets(number).into_iter().zip(&table.blocks).collect();
            for (offset, &to) in entries.into_iter().filter(|entry| successors.contains(entry.1)) {
                cases.push(((address.bits - self.code(width)).equals(self.terms.int(width, offset)), to));
            }
        }
        for &to in successors.iter().filter(|&&to| function.block(to).address_taken) {
            let Some(block) = label_of(function.block(to)) else {
                return unsupported("an indirect branch to a block with no plain name");
            };
            let symbol = Symbol::BlockAddress { function: function.name.clone(), block };
            cases.push((address.bits.equals(self.objects.address(self.program, &symbol, width)?), to));
        }
        cases.iter().try_for_each(|&(here, to)| self.branch_on(address.map(|_| here), to))?;
        let found = self.terms.any(cases.iter().map(|case| case.0));
        self.undefined_if(!found, "an indirect branch to a block that is not a successor")?;
        self.flow.leaves = true;
        Ok(())
    }

    /// Makes an event and gives its results.
    pub fn event(&mut self, event: Event<'a>) -> Result<Vec<Term<'a>>> {
        self.has_event = true;
        self.machine().event(event)
    }

    /// Adds the instruction's implicit uses to what `event` sees, and any arguments that it lists as explicit ones.
    pub(super) fn with_implicit_uses(&mut self, mut event: Event<'a>) -> Result<Event<'a>> {
        let first_argument = self.program.model.isa.first_argument(self.instruction).unwrap_or(usize::MAX);
        for (index, operand) in self.instruction.operands.iter().enumerate() {
            let Operand::Reg(operand) = operand else { continue };
            if is_def(operand) || !operand.flags.contains(RegFlags::IMPLICIT) && index < first_argument {
                continue;
            }
            match &self.reg(index)?.reg {
                _ if operand.flags.contains(RegFlags::UNDEF) => {}
                Reg::Physical(name) if self.is_left_undefined(name) => {
                    event.undefined.push(self.program.register(name)?)
                }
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

    /// For an instruction that only keeps values alive, as a wave's tests have them. Allocation gives their virtual
    /// registers any physical ones, so until then the operands count by place.
    fn with_kept_values(&mut self, mut event: Event<'a>) -> Result<Event<'a>> {
        let Some(wave) =
            self.program.wave.as_ref().filter(|_| !self.program.allocated && self.program.is_after_selection)
        else {
            return self.with_implicit_uses(event);
        };
        for (index, operand) in self.instruction.operands.iter().enumerate().skip(self.explicit_operands()) {
            if matches!(operand, Operand::Reg(used) if !is_def(used) && used.reg != Reg::None)
                && !wave.is_exec(self.program, operand)
            {
                event.args.push(("an implicit operand", self.value(index)?));
            }
        }
        Ok(event)
    }

    /// Whether what last wrote any of a register in this block gave all of it undef. The output need not mention it,
    /// once there can be no poison to put there.
    fn is_left_undefined(&self, name: &Name) -> bool {
        if self.program.has_generic_opcodes {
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

    pub(super) fn with_reserved(&self, mut event: Event<'a>) -> Result<Event<'a>> {
        for name in &self.program.convention.reserved {
            event.name_register(name, self.program.register(name)?);
        }
        Ok(event)
    }

    /// The registers that hold the function's result by its signature, for a return that may not name them.
    fn with_result(&self, mut event: Event<'a>) -> Result<Event<'a>> {
        let (program, isa) = (self.program, &self.program.model.isa);
        let passed = match program.module.globals.get(&program.function.name).map(|function| function.result) {
            None | Some(Returned::Nothing) => return Ok(event),
            Some(ty) => program.passed(ty),
        };
        let Some(names) = passed.and_then(|passed| isa.abi().routine_registers(program, "", &[passed])) else {
            return unsupported("a return that does not name the registers of its result");
        };
        for name in names.iter().flatten() {
            event.name_register(name, program.register(name)?);
        }
        Ok(event)
    }

    /// Leaves the function by `event`, which also sees what the caller relies on.
    pub(super) fn leave(&mut self, mut event: Event<'a>) -> Result<()> {
        let has_caller = event.name != END_OF_WAVE;
        let returns = has_caller && self.program.model.is_return(self.instruction);
        if self.program.allocated && has_caller {
            let is_seen = |name: &&Name| {
                !self.program.unsaved.contains(name) || returns && self.program.saved_scalars.contains(name)
            };
            for name in self.program.kept_for_caller().iter().filter(is_seen) {
                event.name_register(name, self.program.register(name)?);
            }
        }
        for name in self.program.saved_scalars.iter().filter(|_| !self.program.allocated && returns) {
            event.name_register(name, self.program.register(name)?);
        }
        event = self.with_reserved(event)?;
        self.program.exits.borrow_mut().insert(self.instruction.line);
        event.leaves = true;
        self.flow.leaves = true;
        self.event(event).map(drop)
    }

    /// Returns to the caller, through `address` if the instruction names one.
    pub fn ret(&mut self, address: Option<Lane<'a>>) -> Result<()> {
        self.exit(Event::new(EventKind::Return, "a return"), address)
    }

    /// As [`Step::ret`], for an instruction that llc makes with no operand for the result.
    pub fn ret_by_signature(&mut self, address: Lane<'a>) -> Result<()> {
        let mut event = self.with_result(Event::new(EventKind::Return, "a return"))?;
        let results = self.program.model.isa.abi().result_registers().iter();
        event.undefined.extend(results.filter_map(|name| self.program.model.register(name)));
        self.exit(event, Some(address))
    }

    /// A return of this `name` that also sees its explicit registers.
    pub fn ret_with_operands(&mut self, name: &str) -> Result<()> {
        let mut event = Event::new(EventKind::Return, name);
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
        let event = self.with_kept_values(Event::new(EventKind::Volatile, "a use of values"))?;
        if event.args.is_empty() && event.visible().next().is_none() { Ok(()) } else { self.event(event).map(drop) }
    }

    fn exit(&mut self, mut event: Event<'a>, address: Option<Lane<'a>>) -> Result<()> {
        event
            .args
            .extend(address.filter(|_| self.program.allocated).map(|address| ("the return address", address.into())));
        let own = event.args.len();
        event = if event.name == END_OF_WAVE { self.with_kept_values(event)? } else { self.with_implicit_uses(event)? };
        let names_results = self.program.is_after_selection && self.program.wave.is_some() && event.args.len() > own;
        // Nothing runs after a wave's end, so nobody sees which of its lanes are active.
        let exec = self.program.wave.as_ref().filter(|_| event.name == END_OF_WAVE).map(|wave| wave.exec);
        let is_seen = |register: &Register| register.units().all(|unit| Some(unit) != exec);
        let loose = self.program.loose_registers.iter().filter(|(_, register)| is_seen(register));
        if event.registers.is_empty() && !names_results {
            event.registers.extend(loose.cloned());
            event.unnamed = event.registers.len();
        } else {
            event.spare.extend(loose.map(|(_, register)| register));
        }
        for &register in &self.program.loose_values {
            event.args.push(("an unused value", self.seen_value(register)?));
        }
        self.leave(event)
    }

    /// Whether the block ends as `unreachable` does: after a call, or with nothing in it while
    /// the function returns elsewhere.
    fn is_dead_end(&self) -> bool {
        let (program, function) = (self.program, self.program.function);
        let code = &function.block(self.block).instructions;
        let returns_elsewhere = || function.instructions().any(|found| program.model.is_return(found));
        let last = code.iter().rfind(|found| !is_marker(found) && found.opcode != "COPY");
        program.cfg.successors(self.block).iter().all(|&next| function.block(next).landing_pad)
            && match last {
                Some(call) if has_mask(call) => {
                    program.model.opcode(call).is_some()
                        && (program.callee_has(call, "noreturn") == Some(true) || returns_elsewhere())
                }
                _ => code.iter().all(is_marker) && returns_elsewhere(),
            }
    }

    /// Control has reached the end of a block that leads nowhere. Tests end so, and so does unreachable code.
    pub fn end(&mut self) -> Result<()> {
        let leads_on = !self.program.cfg.successors(self.block).is_empty();
        if self.is_dead_end() {
            self.flow.leaves = true;
            return self.undefined_if(self.terms.truth(true), "reaching the end of a block that leads nowhere");
        }
        if self.program.wave.is_some() {
            self.unwind_frame()?;
        }
        let name = if leads_on { "running off the end of a block" } else { "the end of the function" };
        let (program, event) = (self.program, Event::new(EventKind::Return, name));
        // An opcode with no model may be the return.
        let last = program.function.block(self.block).instructions.iter().rfind(|found| !is_marker(found));
        let is_unknown = |last: &Instruction| program.model.opcode(last).is_none() && !has_mask(last);
        let has_returned = program.allocated && program.wave.is_none() && !leads_on && last.is_some_and(is_unknown);
        let event = if has_returned { self.with_result(event)? } else { event };
        self.exit(event, None)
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
}

/// The block of the LLVM IR whose address a block has. Old releases of llc do not state it apart from the name.
fn label_of(block: &mirtv_ir::Block) -> Option<mirtv_ir::Name> {
    let Some(stated) = block.attributes.0.iter().find_map(|it| it.strip_prefix("ir-block-address-taken")) else {
        let is_new = block.attributes.0.iter().any(|it| it == "machine-block-address-taken");
        return block.name.clone().filter(|_| !is_new);
    };
    let name = stated.trim_start().strip_prefix("%ir-block.")?;
    (!name.starts_with(|first: char| first == '"' || first.is_ascii_digit())).then(|| name.into())
}
