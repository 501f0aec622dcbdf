//! What an instruction's meaning does to a state: its registers, its memory and its choices.

use mirtv_ir::VReg;
use mirtv_machine::{
    Access, Completion, Contents, Event, EventKind, Machine, Origin, Result, Side, Slot, Strength, Unit, Value,
    WaveAccess, has_mask, unsupported,
};
use mirtv_term::{MEMORY, Term};

use super::{Location, Pick};
use crate::claims::Subject;
use crate::memory::Memory;
use crate::prove::Assumed;

use super::run::{Run, Skipped, UNDECIDED};

impl<'a> Run<'_, '_, '_, 'a> {
    /// The address that the search prefers to the input's.
    fn redirect(&mut self, access: Access<'a>) -> Term<'a> {
        if self.guide.leader() == Side::Before || self.state.is_scratch {
            return access.address;
        }
        let mut address = self.computed(access.address.into()).bits;
        let (at, simulation) = (self.simulation.here(self.state), &mut *self.simulation);
        let other = self.guide.accessed(
            self.side,
            Access { address, ..access },
            at,
            &mut simulation.prover,
            &mut simulation.choices,
        );
        if let Some(other) = other.filter(|other| other.width() == address.width()) {
            simulation.forbid(
                at,
                address.differs(other),
                Subject::new("that two values are equal", self.instruction.line),
            );
            address = other;
        }
        self.redirected = [Some([access.address, address]), self.redirected[0]];
        address
    }

    fn redirected(&self, address: Term<'a>) -> Term<'a> {
        self.redirected.iter().flatten().find(|pair| pair[0] == address).map_or(address, |pair| pair[1])
    }

    /// Lets later loads of a selector's output look past a write.
    fn note_change(&mut self, access: Option<Access<'a>>, previous: Memory<'a>) {
        let is_selected = self.side == Side::After && self.program.is_translation && !self.program.has_generic_opcodes;
        if let Some(access) = access.filter(|_| is_selected && !self.state.is_scratch && self.skipped.is_none()) {
            let (at, new) = (self.point(), self.thread().memory);
            self.simulation.accesses.change(at, access, [previous, new]);
        }
    }

    /// Takes a load's spare bytes to hold anything, and says so in the record of its access.
    fn ignore_spare_bytes(&mut self, address: Term<'a>, mut value: Value<'a>) -> Value<'a> {
        let (line, bytes) = (self.instruction.line, value.width() / 8);
        let Some(spare) = self.program.spare_bytes.borrow().get(&line).copied() else { return value };
        let anything = self.fresh(MEMORY);
        for byte in (0..bytes.min(u64::BITS)).filter(|byte| spare >> byte & 1 == 1) {
            value.bits = value.bits.insert(8 * byte, anything.load(address.advance(byte), 1));
        }
        if let Some((_, load, at)) = self.simulation.accesses.made[self.side as usize].last_mut()
            && (*at, load.writes, load.address, load.length) == (line, false, address, address.like(bytes))
        {
            load.ignored = spare;
        }
        value
    }

    fn memory(&mut self) -> Memory<'a> {
        let memory = self.thread().memory;
        Memory { bits: self.enabled(memory.bits), ..memory }
    }
}

impl<'a> Machine<'a> for Run<'_, '_, '_, 'a> {
    fn slot(&mut self, register: VReg) -> Option<Slot<'a>> {
        let (location, program) = (Location::Virtual(register), self.program);
        let is_listed = || program.function.live_ins.iter().any(|found| found.1 == Some(register));
        match self.thread().cells.get(&location) {
            Some(slot) => Some(slot.value.width()),
            None if program.definitions[register.0 as usize].is_some() || is_listed() => {
                program.slot_width(register).ok()
            }
            None => None,
        }
        .map(|width| self.get(location, width))
        .inspect(|slot| {
            if self.simulation.follows_exec() && self.is_whole_scalar(register) {
                self.declare_uniform(slot.value.bits);
            }
        })
    }

    fn set_slot(&mut self, register: VReg, Slot { value, origin }: Slot<'a>) {
        // Only a register with one definition is sure to have come from this one.
        let is_sure = origin == Origin::Undef || !self.program.redefined[register.0 as usize];
        let slot = Slot {
            value: self.defined(value, self.is_whole_scalar(register)),
            origin: if is_sure { origin } else { Origin::Computed },
        };
        self.put(Location::Virtual(register), Some(slot));
    }

    fn unit(&mut self, unit: Unit) -> Value<'a> {
        let value = self.get(Location::Unit(unit), self.program.model.units[unit].width).value;
        self.read_in_wave(unit, value)
    }

    fn unit_on_entry(&mut self, unit: Unit) -> Value<'a> {
        let known = self.simulation.entry.iter().find(|found| found.0 == unit);
        known.map_or_else(|| self.fresh(self.program.model.units[unit].width), |found| found.1).into()
    }

    fn set_unit(&mut self, unit: Unit, value: Value<'a>) {
        if let Some(value) = self.write_in_wave(unit, value) {
            let is_scalar = self.outside.is_some() && !super::is_vector(self.program, super::Place::Unit(unit));
            let value = self.defined(value, is_scalar);
            self.put(Location::Unit(unit), Some(value.into()));
        }
    }

    fn clobber(&mut self, kept: Vec<u32>, by_event: bool) {
        let arrivals = self.arrivals.clone().filter(|_| by_event);
        for (unit, &kept) in
            kept.iter().enumerate().filter(|&(unit, &kept)| kept < self.program.model.units[unit].width)
        {
            let left = arrivals.as_ref().and_then(|happening| happening.left_in(unit));
            // A pseudo names the few registers that it loses, and what it expands to may leave anything there.
            let is_chosen = self.side == Side::Before && !by_event && !has_mask(self.instruction);
            let new = left.or_else(|| is_chosen.then(|| self.choose(self.program.model.units[unit].width, None)));
            self.lose(unit, kept, new);
        }
    }

    fn choose(&mut self, width: u32, key: Option<Term<'a>>) -> Term<'a> {
        let key = key.map(|key| self.simulation.choices.resolve(key));
        if self.side == Side::After {
            let place = self.state.reserved.iter().position(|found| Some(found.0) == key && found.1.width() == width);
            let choice = place.map_or_else(
                || self.simulation.terms().marked_var(width, self.state.epoch, false),
                |place| self.state.reserved.remove(place).1,
            );
            key.inspect(|&key| self.offer(key, choice));
            self.note_choice(choice);
            let made = (self.state.path, self.instruction.line, choice);
            self.simulation.outcome.choices.extend((width != MEMORY && !self.state.is_scratch).then_some(made));
            return choice;
        }
        match (self.guide.choose(self.instruction, width, key), key) {
            (Pick::Made(term), _)
                if term.width() == width && term.epoch() <= self.state.epoch && !term.has_choice() =>
            {
                term
            }
            (Pick::Unchanged, _) if width == MEMORY => self.memory().bits,
            (Pick::Shared, Some(key)) => {
                let choice = self.fresh(width);
                self.state.reserved.push((key, choice));
                choice
            }
            _ => self.simulation.terms().marked_var(width, self.state.epoch, true),
        }
    }

    fn offer(&mut self, key: Term<'a>, value: Term<'a>) {
        if self.side == Side::After && !self.state.is_scratch {
            self.guide.offer(key, value);
        }
    }

    fn begin_conditional(&mut self, condition: Term<'a>) -> Result<bool> {
        let (instruction, path) = (self.instruction, self.state.path);
        if let Some(holds) = self.thread().is_enabled.then_some(true).or(self.simulation.known(path, condition)) {
            return Ok(holds);
        }
        let is_event = |access: &mirtv_ir::MemOperand| {
            access.ordering.is_some() || access.flags.contains(mirtv_ir::MemFlags::VOLATILE)
        };
        if has_mask(instruction)
            || self.program.model.is_return(instruction)
            || instruction.memory.iter().any(is_event)
            || self.program.moves_stack_pointer(instruction)
        {
            self.undecided = Some(condition);
            return Err(UNDECIDED);
        }
        self.skipped = Some(Skipped { condition, path, cells: Vec::new(), memory: self.thread().memory });
        self.state.path = self.simulation.prover.paths.extend(path, condition);
        Ok(true)
    }

    fn end_conditional(&mut self, _: bool) {
        let Some(Skipped { condition, path, cells, memory }) = self.skipped.take() else { return };
        self.state.path = path;
        self.thread().memory = Memory::select(condition, self.thread().memory, memory);
        for (location, old) in cells {
            let new = self.thread().cells.get(&location).copied();
            let old = old.or_else(|| Some(self.unknown(new?.value.width()).into()));
            let both = new.zip(old).map(|(new, old)| {
                let [new, old] = [new, old].map(|slot| match slot.origin {
                    Origin::Undef => self.choose(slot.value.width(), None).into(),
                    _ => slot.value,
                });
                self.computed(Value::select(condition, new, old)).into()
            });
            self.put(location, both);
        }
    }

    fn undefined_if(&mut self, condition: Term<'a>, why: &'static str) -> Result<()> {
        if self.side == Side::After {
            self.forbid(condition, why);
        } else if self.first_reads.is_none() {
            // The header of a waterfall loop is no run of the input's, which therefore assumes nothing from it.
            self.state.is_undefined |= condition.is_ones() && self.skipped.is_none();
            let at = self.point();
            self.simulation.prover.context.assume(at, Assumed::True(!condition));
        }
        Ok(())
    }

    fn access(&mut self, access: Access<'a>) -> Result<()> {
        self.refuse_if_rehearsing()?;
        self.source = None;
        if self.touch_slots(access)? {
            return Ok(());
        }
        let access = Access { address: self.redirect(access), ..access };
        let (at, line, memory) = (self.point(), self.instruction.line, self.memory());
        if self.thread().has_gone_round && access.is_scoped() {
            self.program.scopes.span_iterations.set(true);
        }
        let is_argument = self.simulation.frames.is_constant_argument(access);
        self.source = (!access.writes && (is_argument || access.is_invariant())).then_some(self.simulation.initial);
        if self.side == Side::Before {
            self.simulation.prover.context.assume(at, Assumed::Valid(access));
            let bytes = access.length.to_u64().filter(|&bytes| !access.writes && self.source.is_none() && bytes <= 64);
            self.simulation.accesses.promise(at, access, self.source.unwrap_or(memory));
            if let Some(bytes) = bytes.filter(|_| self.guide.leader() == Side::Before) {
                self.source = self.simulation.reread(at, memory, access.address, bytes as u32);
            }
        }
        if !self.state.is_scratch {
            self.simulation.accesses.made[self.side as usize].push((at, access, line));
        }
        Ok(())
    }

    fn read(&mut self, address: Term<'a>, bytes: u32) -> Result<Value<'a>> {
        if let Some(value) = self.read_slots(address, bytes) {
            let slot =
                self.simulation.frames.slots_at(self.side, address, bytes).map(|parts| super::Place::Slot(parts[0].id));
            if self.program.wave.is_some() && slot.is_some_and(|slot| !super::is_vector(self.program, slot)) {
                self.declare_uniform(value.bits);
            }
            return Ok(value);
        }
        let (at, memory, address) = (self.point(), self.source.unwrap_or(self.memory()), self.redirected(address));
        let value = match (self.side, self.guide.leader()) {
            (Side::After, Side::Before) => self.simulation.read_as_input(at, memory, address, bytes),
            (Side::After, Side::After) => self.simulation.read_first(at, memory, address, bytes),
            (Side::Before, Side::After) => {
                self.simulation.read_as_output(at, memory, address, bytes, self.source.is_some())
            }
            (Side::Before, Side::Before) => memory.read(address, bytes),
        };
        Ok(self.ignore_spare_bytes(address, value))
    }

    fn write(&mut self, address: Term<'a>, value: Value<'a>) -> Result<()> {
        if !self.write_slots(address, value) {
            self.simulation.outcome.observes |= self.side == Side::Before;
            let (previous, length) = (self.memory(), address.like(value.width() / 8));
            self.thread().memory = previous.write(self.redirected(address), value);
            let latest = self.simulation.accesses.made[1].last().map(|found| found.1);
            self.note_change(latest.filter(|it| it.writes && (it.address, it.length) == (address, length)), previous);
        }
        Ok(())
    }

    fn write_range(&mut self, address: Term<'a>, length: Term<'a>, contents: Contents<'a>) -> Result<()> {
        let (at, memory, address) = (self.point(), self.memory(), self.redirected(address));
        let (memory, bytes) = (
            self.simulation.before_range(self.side, at, memory),
            length.to_u64().filter(|bytes| (1..=4096).contains(bytes)).map(|it| it as u32),
        );
        let objects = self.simulation.prover.objects;
        let is_slot = |run: &Self, address| {
            run.simulation.frames.slots_at(run.side, address, bytes.unwrap_or(1)).is_some()
                || run.indexed_slot(address).is_some()
        };
        self.thread().memory = match (contents, bytes) {
            (Contents::Unspecified, Some(bytes)) if is_slot(self, address) => {
                let any = self.choose(8 * bytes, Some(address));
                return self.write(address, any.into());
            }
            (Contents::CopyOf(from), Some(bytes))
                if let Some(known) = objects.constant_at(self.program, from, bytes) =>
            {
                return self.write(address, known.into());
            }
            (Contents::CopyOf(from), Some(bytes)) if is_slot(self, from) || is_slot(self, address) => {
                let value = self.read(from, bytes)?;
                return self.write(address, value);
            }
            (Contents::CopyOf(from), Some(bytes))
                if self.side == Side::Before
                    && let Some(value) = self.simulation.copied_by_output(memory, self.redirected(from), bytes) =>
            {
                memory.write(address, value)
            }
            (Contents::Fill(byte), Some(bytes)) if is_slot(self, address) => {
                return self.write(address, Value::concat(&vec![byte; bytes as usize]));
            }
            (Contents::CopyOf(from), _) if is_slot(self, from) => return unsupported("a copy from a spill slot"),
            _ if is_slot(self, address) => return unsupported("a copy into a spill slot"),
            (Contents::Fill(byte), _) => memory.fill((address, length), byte),
            (Contents::CopyOf(from), _) => memory.copy((address, length), memory, self.redirected(from)),
            (Contents::Unspecified, _) => {
                memory.copy((address, length), Memory::defined(self.choose(MEMORY, Some(address))), address)
            }
        };
        if matches!(contents, Contents::Unspecified) {
            self.note_change(Some(Access::unnamed_write(address, length)), memory);
        }
        self.simulation.outcome.observes |= self.side == Side::Before;
        Ok(())
    }

    fn event(&mut self, event: Event<'a>) -> Result<Vec<Term<'a>>> {
        self.refuse_if_rehearsing()?;
        if self.skipped.is_some() {
            return unsupported("a predicated instruction with an effect");
        }
        if event.kind != EventKind::Opaque && !self.instruction.memory.is_empty() && self.runs_no_lane() {
            return Ok(event.results.iter().map(|&width| self.fresh(width)).collect());
        }
        let is_for_lanes = self.leave_lane();
        let results = self.happen(event);
        is_for_lanes.then(|| self.enter_lane());
        results
    }

    fn note_dropped_test(&mut self, condition: Term<'a>) {
        self.simulation.outcome.dropped_tests[self.side as usize].push((self.instruction.line, condition));
    }

    fn note_exact_sum(&mut self, sum: Term<'a>) {
        self.simulation.outcome.sums[self.side as usize].push((self.instruction.line, sum));
    }

    fn abandon_update(&mut self) -> Result<()> {
        self.abandon()
    }

    fn stack_top(&mut self) -> Option<Term<'a>> {
        Some(self.unit(self.program.model.isa.stack_pointer()).bits)
    }

    fn complete_update(
        &mut self,
        address: Term<'a>,
        value: Value<'a>,
        when: Term<'a>,
        strength: Strength,
        exclusive: bool,
    ) -> Result<Term<'a>> {
        self.complete(address, Completion { value, writes: when, succeeds: when.like(1), strength }, exclusive)
    }
}
