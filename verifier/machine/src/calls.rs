//! Calls, and the registers that outlive them.

use mirtv_term::Term;
use std::collections::BTreeSet;

use mirtv_ir::{BlockId, GlobalKind, Instruction, MemFlags, Operand, Reg, Scope, StackId, Symbol};
use rustc_hash::FxHashSet;

use crate::outlining::LINK_REGISTER;
use crate::program::{has_mask, is_def, register_operands};
use crate::{
    Breach, Contents, Event, EventKind, Lane, Opcode, Origin, Register, Result, Side, Step, Value, unsupported,
};

const LARGEST_SPILL: u32 = 256;

/// How wide the amount is that a callee may pop, in units of the stack's alignment.
const POPPED_BITS: u32 = 28;

impl<'s, 'a> Step<'s, 'a> {
    pub(crate) fn clobber(&mut self, kept: Vec<u32>, is_event: bool) {
        self.has_clobbered = true;
        self.machine.clobber(kept, is_event);
    }

    /// Loses the registers that this call instruction does not keep. For runtime calls, which are no events.
    pub fn clobber_as_call(&mut self) -> Result<()> {
        let kept = self.program.kept_by_call(self.instruction)?;
        self.clobber(kept, false);
        Ok(())
    }

    /// As [`Step::clobber_as_call`], and loses what the runtime library may change whatever the instruction says.
    pub fn clobber_as_routine(&mut self) -> Result<()> {
        let kept = self.program.kept_by_routine(self.instruction)?;
        self.clobber(kept, false);
        Ok(())
    }

    /// Leaves any values in some registers, whether or not the instruction says so.
    pub fn lose(&mut self, registers: &[&str]) -> Result<()> {
        for name in registers {
            let register = self.program.register(name)?;
            if !self.program.allocated
                && !has_mask(self.instruction)
                && !register.units().all(|unit| self.declares(unit))
            {
                self.program
                    .note(Breach::doubt(self.instruction, "the allocator is not told of a register that is lost"));
            }
            let left = self.choose(register.width());
            self.set_register(register, left.into(), Origin::Computed);
        }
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
        for (id, object) in
            (0..).map(StackId).zip(&self.program.function.stack).filter(|it| !it.1.fixed || it.1.offset < 0)
        {
            self.approximate("a tail call promises to leave the frame alone");
            let address = self.objects.address(self.program, &Symbol::Stack(id), pointer_bits)?;
            self.write_range(address, address.like(object.size), Contents::Unspecified)?;
        }
        Ok(())
    }

    /// A routine is a function of the usual convention, and an allocation of variable size cannot be forgotten.
    fn check_jump_to_routine(&self) {
        let usual = self.program.model.isa.abi().kept_by(self.program, "ccc").unwrap_or_default();
        let [given, owed] = [&usual, self.program.kept_for_caller()].map(|names| self.program.model.kept_bits(names));
        let doubt = |rule| self.program.note(Breach::doubt(self.instruction, rule).about(""));
        if owed.iter().zip(given).any(|(&owed, given)| owed > given) {
            doubt("a routine is jumped to that keeps fewer registers than the function must");
        } else if self.program.has_variable_frame() {
            doubt("a routine is jumped to from a frame of variable size");
        }
    }

    /// The allocator may put any virtual register in what the call's mask keeps, so the routine must keep that.
    fn run_routine(&mut self, routine: &Opcode) -> Result<()> {
        let program = self.program;
        if program.allocated || program.wave.is_some() || program.model.is_return(self.instruction) {
            return (routine.meaning)(self);
        }
        let (said, usual) = (self.kept_for_allocator()?, program.kept_by_routine(self.instruction)?);
        let units = (0..said.len()).filter(|&unit| said[unit] > usual[unit]);
        let held: Vec<_> = units.map(|unit| (unit, self.unit_value(unit))).collect();
        (routine.meaning)(self)?;
        if held.into_iter().any(|(unit, value)| self.unit_value(unit).bits != value.bits) {
            program.note(Breach::doubt(self.instruction, "the mask of a call keeps more than its routine does"));
        }
        Ok(())
    }

    /// For each unit, how far up an allocator may keep a value in it across the call.
    pub(crate) fn kept_for_allocator(&self) -> Result<Vec<u32>> {
        let (model, mut kept) = (self.program.model, self.program.kept_by_call(self.instruction)?);
        // The halves of such a unit are allocated apart, so a mask counts even beside a result.
        let is_halved = |unit: usize| model.units[unit].width == 64 && !model.units[unit].partial_writes_clear;
        for (unit, bits) in self.program.kept_by_mask(self.instruction)?.into_iter().enumerate() {
            kept[unit] = kept[unit].max(if is_halved(unit) && has_mask(self.instruction) { bits } else { 0 });
        }
        for operand in &self.instruction.operands {
            let Operand::CustomRegMask(names) = operand else { continue };
            for part in names.iter().filter_map(|name| model.register(name)).flat_map(|register| &register.parts) {
                part.unit
                    .filter(|&unit| is_halved(unit))
                    .inspect(|&unit| kept[unit] = kept[unit].max(part.low + part.width));
            }
        }
        Ok(kept)
    }

    /// What a call says that it writes, though its mask would keep that.
    fn further_writes(&self) -> Result<String> {
        let (program, link) = (self.program, self.program.model.register(LINK_REGISTER));
        let (masked, kept) = (program.kept_by_mask(self.instruction)?, program.kept_by_call(self.instruction)?);
        let is_link = |unit| link.is_some_and(|link| link.units().any(|own| own == unit));
        let units = (0..kept.len()).filter(|&unit| kept[unit] < masked[unit] && !is_link(unit));
        Ok(units.map(|unit| format!(", and writes ${}", program.model.units[unit].name)).collect())
    }

    /// Whether the callee may take its arguments off the stack, where no marker is left to say by how much.
    pub(crate) fn may_pop_unseen(&self) -> bool {
        let program = self.program;
        let pops = |operand: &Operand| {
            matches!(operand, Operand::Symbol(it) if program.linked_name(&it.symbol).is_some_and(|name| {
                let convention = program.module.globals.get(name).and_then(|it| it.calling_convention.as_ref());
                name.ends_with("__gnu_mcount_nc") || convention.is_some_and(|it| it.ends_with("tailcc"))
            }))
        };
        self.keeps_laid_out_frame() && (self.instruction.operands.iter().any(pops) || program.has_popping_callee())
    }

    /// Calls the symbol in operand `index`, or the address in it. A call of the runtime library is the operation
    /// that it stands for. A `tail` call then leaves the function.
    pub fn call(&mut self, index: usize, pointer_bits: u32, tail: bool) -> Result<()> {
        let callee = match self.operand(index)? {
            Operand::Symbol(operand) => {
                if let Some(routine) = self.program.routine(&operand.symbol) {
                    if operand.offset != 0 {
                        return unsupported("a call into the middle of a routine");
                    } else if tail {
                        self.check_jump_to_routine();
                        self.forget_frame(pointer_bits)?;
                    } else if !self.program.allocated && !has_mask(self.instruction) {
                        return unsupported("a call of a routine with no register mask");
                    }
                    self.require_aligned_stack();
                    // A routine that is jumped to returns through the link register, and so has kept it.
                    let program = self.program;
                    let kept = program
                        .kept_for_caller()
                        .iter()
                        .filter(|_| tail)
                        .filter_map(|name| program.model.register(name));
                    let kept: Vec<_> = kept.map(|register| (register, self.register_value(register))).collect();
                    self.run_routine(routine)?;
                    kept.into_iter().for_each(|(register, value)| self.set_register(register, value, Origin::Computed));
                    return if tail { self.return_from_routine() } else { Ok(()) };
                }
                if self.program.is_strict && matches!(operand.symbol, Symbol::External(_)) {
                    self.approximate("a routine that is called need not touch the floating-point environment");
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

    /// A tail call of a runtime routine returns whatever that leaves, which the input's return then looks at.
    fn return_from_routine(&mut self) -> Result<()> {
        let is_short = self.program.bytes_to_pop() != Some(0);
        let mut event =
            Event::new(EventKind::Return, if is_short { "a return that pops no arguments" } else { "a return" });
        event.registers = self
            .program
            .model
            .isa
            .abi()
            .result_registers()
            .iter()
            .map(|&name| Ok((name.into(), self.program.register(name)?)))
            .collect::<Result<_>>()?;
        // An input promises nothing of the registers that the routine only loses.
        if self.program.side == Side::Before {
            event.registers.retain(|(_, register)| register.units().any(|unit| self.written.contains(&unit)));
        }
        self.leave(event)
    }

    /// How an unwinder finds the frame at this call, to be a part of the event's name. If the frame is new, that is checked
    /// instead.
    pub(crate) fn frame_at_call(&mut self) -> Result<String> {
        if !self.objects.lays_out_frame() {
            let row = self.program.frames_at_calls.get(&self.instruction.line);
            return Ok(row.map_or_else(String::new, |row| format!(", unwound by {}", row.describe())));
        } else if self.program.has_prologue() && self.program.wave.is_none() {
            self.check_unwinding()?;
            self.check_frame_record()?;
        }
        Ok(String::new())
    }

    /// Adds what any callee may look at: the platform's registers, and those that lead to the frame.
    pub(crate) fn with_surroundings(&mut self, call: Event<'a>) -> Result<Event<'a>> {
        let mut call = self.with_reserved(call)?;
        if let Some(stack) = self.program.wave_stack().filter(|_| self.program.allocated) {
            call = call.arg("the stack pointer", self.unit_value(stack.pointer));
        }
        if !self.objects.lays_out_frame() {
            call = self.with_unwinder_inputs(call)?;
            if let Some(pointer) = self.program.chained_frame_pointer().filter(|_| self.program.has_prologue()) {
                call = call.arg("the frame pointer", self.register_value(pointer));
            }
        }
        Ok(call)
    }

    pub fn call_address(&mut self, callee: Lane<'a>, tail: bool) -> Result<()> {
        self.undefined_if(callee.poison, "a call of poison")?;
        let mask = self.instruction.operands.iter().find_map(|operand| match operand {
            Operand::RegMask(name) => Some(name.to_string()),
            Operand::CustomRegMask(names) => Some(names.join(",")),
            _ => None,
        });
        let mut name: String = match mask {
            _ if tail => "a tail call".into(),
            Some(mask) if !self.program.is_translation => format!("a call that keeps {mask}"),
            _ => "a call".into(),
        };
        if !tail {
            name += &self.frame_at_call()?;
        }
        if !tail && !self.program.is_translation && self.program.wave.is_none() {
            name += &self.further_writes()?;
        }
        let pad = self.program.landing_pad(self.block, self.instruction).filter(|_| !tail);
        if let Some(pad) = pad.map(|pad| self.program.function.block(pad)) {
            // The IR's block says what is caught there.
            let origin = pad.attributes.0.iter().find(|it| it.starts_with("%ir-block")).or(pad.name.as_ref());
            name += &format!(", caught by {}", origin.map_or("a landing pad", |name| name));
        }
        let event = Event::new(EventKind::Call, name).arg("the callee", callee.bits).among(self.neighbours());
        let event = self.with_implicit_uses(event)?;
        if tail {
            return self.leave(event);
        }
        let mut event = self.with_surroundings(event)?;
        event.bargain = self.program.is_translation.then(|| self.bargain()).transpose()?;
        let (program, kept) = (self.program, self.program.kept_by_call(self.instruction)?);
        let unwound = if pad.is_some() { program.kept_by_unwinder(self.instruction)? } else { Vec::new() };
        let overwritten: Vec<_> = (0..unwound.len()).filter(|&unit| unwound[unit] < kept[unit]).collect();
        event.results.extend(pad.map(|_| 1));
        event.results.extend(overwritten.iter().map(|&unit| program.model.units[unit].width));
        let returns_twice = program.may_return_twice(self.instruction);
        event.results.extend(returns_twice.then_some(1));
        let (may_pop, stack_pointer) = (self.may_pop_unseen(), program.model.isa.stack_pointer());
        event.results.extend(may_pop.then_some(POPPED_BITS));
        let mut results = self.event(event)?;
        if let Some(steps) = if may_pop { results.pop() } else { None } {
            self.approximate("a callee need not pop any arguments");
            let old = self.unit_value(stack_pointer).bits;
            let popped = steps.zext(old.width()).shl_by(program.stack_alignment().ilog2());
            self.machine.set_unit(stack_pointer, (old + popped).into());
        }
        let is_again = if returns_twice { results.pop() } else { None };
        self.clobber(kept, true);
        for (&unit, &brought) in overwritten.iter().zip(results.iter().skip(1)) {
            let (own, brought) = (self.unit_value(unit), Value::from(brought));
            let brought = if unwound[unit] > 0 { brought.insert(0, own.extract(0, unwound[unit])) } else { brought };
            self.machine.set_unit(unit, Value::select(results[0], brought, own));
        }
        self.flow.branches.extend(results.into_iter().zip(pad));
        is_again.map_or(Ok(()), |is_again| self.forget_later_spills(is_again))
    }

    /// When a call returns again, a spill slot holds whatever the code after the call has since put there.
    fn forget_later_spills(&mut self, is_again: Term<'a>) -> Result<()> {
        let program = self.program;
        let here = &program.function.block(self.block).instructions;
        let mut later: Vec<_> = here[here.element_offset(self.instruction).unwrap_or(0)..].iter().collect();
        let (mut work, mut seen) = (vec![self.block], FxHashSet::default());
        while let Some(block) = work.pop() {
            for &next in program.cfg.successors(block).iter().filter(|&&next| seen.insert(next)) {
                later.extend(&program.function.block(next).instructions);
                work.push(next);
            }
        }
        let only_loads = |found: &Instruction| {
            !found.memory.is_empty() && found.memory.iter().all(|access| !access.flags.contains(MemFlags::STORE))
        };
        let written = later.into_iter().filter(|found| !only_loads(found));
        let take_addresses = program.function.instructions().filter(|found| found.memory.is_empty());
        if take_addresses
            .flat_map(crate::frame::stack_operands)
            .any(|id| program.function.stack[id.0 as usize].spill_slot)
        {
            return unsupported("the address of a spill slot, where a call may return twice");
        }
        for id in written.flat_map(crate::frame::objects_named_by).collect::<BTreeSet<_>>() {
            let slot = &program.function.stack[id.0 as usize];
            if slot.spill_slot {
                self.approximate("a call that may return twice need not do so");
                let address = self.objects.address(program, &Symbol::Stack(id), program.model.isa.pointer_bits())?;
                let Ok(bytes @ 1..=LARGEST_SPILL) = u32::try_from(slot.size) else {
                    return unsupported("so large a spill slot, where a call may return twice");
                };
                let (old, any) = (self.machine.read(address, bytes)?, self.choose(8 * bytes));
                self.machine.write(address, Value::select(is_again, any.into(), old))?;
            }
        }
        Ok(())
    }

    /// Writes a physical register that a runtime routine returns in.
    pub fn set_result(&mut self, register: &Register, value: Value<'a>) {
        self.set_register(register, value, Origin::Computed);
    }
}

impl<'a> super::Program<'a> {
    /// Whether the function that an instruction calls has an attribute. `None` if the module does not declare it.
    pub fn callee_has(&self, call: &Instruction, attribute: &str) -> Option<bool> {
        call.operands.iter().find_map(|operand| match operand {
            Operand::Symbol(callee) if let Symbol::Global(name) = &callee.symbol => {
                Some(self.module.globals.get(name)?.attributes.contains_key(attribute))
            }
            _ => None,
        })
    }

    /// Whether its header says that some call may return twice.
    pub fn exposes_returns_twice(&self) -> bool {
        self.function.other_values().any(|(key, value)| key == "exposesReturnsTwice" && value == "true")
    }

    pub fn may_return_twice(&self, call: &Instruction) -> bool {
        match self.callee_has(call, "returns_twice") {
            Some(true) => true,
            Some(false) => {
                self.exposes_returns_twice() && *self.has_marked_call.get_or_init(|| self.find_marked_call())
            }
            None => self.exposes_returns_twice(),
        }
    }

    /// Whether its LLVM IR may say `returns_twice` of a call and not of that call's callee.
    fn find_marked_call(&self) -> bool {
        let Some(definition) = self.module.code(&self.function.name) else { return true };
        definition.operations().any(|operation| {
            let callee = operation.callee().and_then(|name| self.module.globals.get(name));
            operation.call.as_ref().is_some_and(|call| call.attributes.contains_key("returns_twice"))
                && callee.is_some_and(|callee| !callee.attributes.contains_key("returns_twice"))
        })
    }

    /// Where a call goes if it unwinds. Such a call lies between
    /// two labels, in a block that has a landing pad among its successors.
    pub fn landing_pad(&self, block: BlockId, call: &Instruction) -> Option<BlockId> {
        let pad = *self.cfg.successors(block).iter().find(|&&next| self.function.block(next).landing_pad)?;
        let contents = self.function.block(block);
        let (earlier, later) = contents.instructions.split_at(contents.instructions.element_offset(call)?);
        let is_label = |found: &&Instruction| found.opcode == "EH_LABEL";
        let labels = earlier.iter().filter(is_label).skip(contents.landing_pad.into()).count();
        (labels % 2 == 1 && later.iter().any(|found| is_label(&found))).then_some(pad)
    }

    /// Whether its LLVM IR makes a call by a convention in which the callee pops.
    fn has_popping_callee(&self) -> bool {
        *self.has_popping_callee.get_or_init(|| self.module.body_mentions(&self.function.name, "tailcc"))
    }

    /// The name that LLVM IR would give what a symbol stands for. That of an `mcsymbol` has the platform's prefix.
    pub fn linked_name<'n>(&self, symbol: &'n Symbol) -> Option<&'n str> {
        match symbol {
            Symbol::Mc(name) if mirtv_ir::triple::is_mach_o(self.triple) => name.strip_prefix('_'),
            Symbol::Global(name) | Symbol::External(name) | Symbol::Mc(name) => Some(name),
            _ => None,
        }
    }

    /// The routine of the runtime library that a symbol names. In a `strictfp` function it may read the rounding mode and
    /// raise exceptions, so there its call is an ordinary one.
    pub fn routine(&self, symbol: &Symbol) -> Option<&'a Opcode> {
        // FastISel names a routine as the object file will.
        let is_routine =
            matches!(symbol, Symbol::External(_)) || matches!(symbol, Symbol::Mc(_)) && self.is_translation;
        let name = self.linked_name(symbol).filter(|_| is_routine)?;
        // The assembler binds the name to what the module has.
        let is_taken = self
            .module
            .globals
            .get(name)
            .is_some_and(|it| it.kind != GlobalKind::Function || it.scope != Scope::default());
        self.model
            .routine(name)
            .filter(|_| !self.is_strict && !is_taken && self.model.isa.abi().has_routine(self, name))
    }

    /// How many bytes of arguments each return must take off the stack, if that is known.
    pub fn bytes_to_pop(&self) -> Option<u64> {
        if !self.pops_arguments() {
            return Some(0);
        }
        let signature = self.module.signature(&self.function.name)?;
        self.model.isa.abi().arrange(self, &signature).ok().map(|arranged| arranged.stack_bytes)
    }

    /// As [`Program::kept_by_call`], for a routine. It keeps the reserved registers, and no more than is usual besides.
    pub fn kept_by_routine(&self, instruction: &Instruction) -> Result<Vec<u32>> {
        let (mut kept, reserved) = (self.kept_by_call(instruction)?, self.model.kept_bits(&self.convention.reserved));
        for (unit, kept) in kept.iter_mut().enumerate().filter(|(unit, _)| !self.model.units[*unit].outlives_calls) {
            *kept = self.model.usually_kept[unit].min(*kept).max(reserved[unit]);
        }
        Ok(kept)
    }

    /// As [`Program::kept_by_routine`], on the way to a landing pad. The exception comes in registers of its own.
    fn kept_by_unwinder(&self, call: &Instruction) -> Result<Vec<u32>> {
        let mut kept = self.kept_by_routine(call)?;
        for name in self.model.isa.abi().exception_registers() {
            self.register(name)?.units().for_each(|unit| kept[unit] = 0);
        }
        Ok(kept)
    }

    /// Why the ways to its landing pads would not all be followed.
    pub fn hidden_unwinding(&self) -> Option<&'static str> {
        (0..).map(BlockId).zip(&self.function.blocks).find_map(|(id, block)| {
            let pads = self.cfg.successors(id).iter().filter(|&&next| self.function.block(next).landing_pad).count();
            let labels = || block.instructions.iter().filter(|found| found.opcode == "EH_LABEL").count();
            match pads {
                0 => None,
                1 if labels() % 2 == usize::from(block.landing_pad) => None,
                1 => Some("a call whose labels lie in two blocks"),
                _ => Some("a block with several landing pads"),
            }
        })
    }

    /// How many low bits of each unit outlive a call, given its register mask and its definitions.
    pub fn kept_by_call(&self, instruction: &Instruction) -> Result<Vec<u32>> {
        let mut kept = self.kept_by_mask(instruction)?;
        // LLVM IR has no masks, and these differ in what they say of a register that nobody allocates.
        // A wave's masks leave all those out.
        for name in self.convention.reserved.iter().filter(|_| self.is_translation || self.wave.is_some()) {
            self.register(name)?.units().for_each(|unit| kept[unit] = self.model.units[unit].width);
        }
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
    pub(crate) fn kept_by_mask(&self, instruction: &Instruction) -> Result<Vec<u32>> {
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
