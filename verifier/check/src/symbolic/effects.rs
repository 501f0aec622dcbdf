//! The symbolic machine: what instructions do to the state on the current path.

use std::rc::Rc;

use mirtv_ir::VReg;
use mirtv_machine::{
    Access, Completion, Contents, Event, EventKind, Machine, Object, Result, Side, Slot, Strength, Unit, Value,
    WaveAccess,
};
use mirtv_term::{MEMORY, Term};

use super::executor::{Edge, Executor, role};
use super::memory::Memory;
use super::registers::{Location, Supply};
use super::role::{Role, State};

impl<'a, R: Role<'a>> Executor<'_, '_, 'a, R> {
    pub(super) fn location(&self, register: VReg) -> Option<Location> {
        self.mutable[register.0 as usize]
            .then(|| Some(Location::Virtual(register, self.program.slot_width(register).ok()?)))?
    }

    /// What to put in a register for `value`. A `scalar` one gets the first lane's.
    fn define(&mut self, value: Value<'a>, scalar: bool) -> Value<'a> {
        let value = if scalar { self.in_lane(value, None) } else { value };
        let was_uniform = self.program.wave.is_some() && self.is_uniform(value.bits);
        let defined = role!(self.define(value));
        // Where it is poison, it may have been given bits that are not uniform.
        if was_uniform && value.poison.is_zero() {
            self.declare_uniform(defined.bits);
        }
        defined
    }

    /// A loop's induction covers only the registers that its operands showed it to write.
    fn expect_loss(&mut self, unit: Unit, kept: u32) {
        let is_exec = self.program.wave.as_ref().is_some_and(|wave| wave.exec == unit);
        if !is_exec && self.loop_keeps.get(unit).is_some_and(|&expected| expected > kept) {
            self.stuck = Some("a loop writes a register that no operand names");
        }
    }

    /// The private object that `address` points into, and the offset.
    fn private_place(&self, address: Term<'a>) -> Option<(Rc<Object<'a>>, Term<'a>)> {
        let object = self.prover.objects.summand(address).filter(|object| object.is_private());
        // The output's other pointers into such an object are caught as stray accesses. The input's would not be.
        let object = object.filter(|_| self.program.side == Side::After)?;
        let offset = object.offset_of(address);
        Some((object, offset))
    }

    /// The memory that holds `address`, and the address within it.
    fn memory_at(&mut self, address: Term<'a>) -> (&mut Memory<'a>, Term<'a>) {
        let Some((object, offset)) = self.private_place(address) else {
            let redirected = self.redirected.iter().flatten().find(|pair| pair.0 == address);
            return (&mut self.state.memory, redirected.map_or(address, |pair| pair.1));
        };
        let index = self.state.private.iter().position(|held| held.0.key == object.key).unwrap_or_else(|| {
            // What a loop or another path left there may be poison, and only the output need be taken at its worst.
            let unknown = || self.arrivals.terms.marked_var(MEMORY, self.role.epoch(), false);
            let stale = self.program.has_generic_opcodes && self.visit > 1;
            self.state.private.push((
                object,
                if stale { Memory { bits: unknown(), poison: unknown() } } else { Memory::defined(unknown()) },
            ));
            self.state.private.len() - 1
        });
        (&mut self.state.private[index].1, offset)
    }

    fn change_memory(
        &mut self,
        address: Term<'a>,
        bytes: Option<u64>,
        change: impl FnOnce(Memory<'a>, Term<'a>) -> Memory<'a>,
    ) {
        let previous = self.state.memory;
        let (memory, address) = self.memory_at(address);
        *memory = change(*memory, address);
        if self.state.memory != previous {
            role!(self.wrote(previous, bytes));
        }
    }
}

impl<'a, R: Role<'a>> Machine<'a> for Executor<'_, '_, 'a, R> {
    fn slot(&mut self, register: VReg) -> Option<Slot<'a>> {
        match self.location(register) {
            Some(location) => {
                let (value, latest) =
                    (self.state.registers.read(location, self.arrivals), self.slots[register.0 as usize]);
                // Only a register with one definition is sure to have come from the latest one.
                Some(
                    latest
                        .filter(|_| !self.program.redefined[register.0 as usize])
                        .map_or(value.into(), |slot| Slot { value, ..slot }),
                )
            }
            None => self.slots[register.0 as usize],
        }
    }

    fn set_slot(&mut self, register: VReg, slot: Slot<'a>) {
        let mut value = self.define(slot.value, self.is_whole_scalar(register));
        if let Some(location) = self.location(register) {
            if slot.origin == mirtv_machine::Origin::Undef {
                value = self.choose(value.width(), None).into();
            }
            self.state.registers.write(location, value);
        }
        self.slots[register.0 as usize] = Some(Slot { value, ..slot });
    }

    fn unit(&mut self, unit: Unit) -> Value<'a> {
        let value = self.state.registers.read(Location::Unit(unit), self.arrivals);
        self.read_in_wave(unit, value)
    }

    fn unit_on_entry(&mut self, unit: Unit) -> Value<'a> {
        self.arrivals.on_entry(unit).into()
    }

    fn set_unit(&mut self, unit: Unit, value: Value<'a>) {
        if let Some(value) = self.write_in_wave(unit, value) {
            let value = self.define(value, false);
            self.expect_loss(unit, 0);
            self.state.registers.write(Location::Unit(unit), value);
        }
    }

    fn clobber(&mut self, kept: Vec<u32>, by_event: bool) {
        kept.iter().enumerate().for_each(|(unit, &kept)| self.expect_loss(unit, kept));
        let supply = self.last_event.filter(|_| by_event).map_or(Supply::Chance(self.program.side), Supply::Milestone);
        self.state.registers.lose(kept, supply, self.role.epoch());
    }

    fn choose(&mut self, width: u32, key: Option<Term<'a>>) -> Term<'a> {
        let choice = role!(self.choose(width, key));
        self.note_choice(choice);
        choice
    }

    fn offer(&mut self, key: Term<'a>, value: Term<'a>) {
        self.role.offer(key, value);
    }

    fn begin_conditional(&mut self, condition: Term<'a>) -> Result<bool> {
        let (condition, path) = (role!(self.define(condition.into())).bits, self.state.path);
        if !condition.is_zero() {
            self.skipped = Some(State { path: self.prover.paths.extend(path, !condition), ..self.state.clone() });
            self.state.path = self.prover.paths.extend(path, condition);
        }
        Ok(!condition.is_zero())
    }

    fn end_conditional(&mut self, leaves: bool) {
        let states = (!leaves).then(|| self.state.clone()).into_iter().chain(self.skipped.take());
        self.merge(states.map(|state| Edge { state, phis: Vec::new() }).collect());
    }

    fn undefined_if(&mut self, condition: Term<'a>, why: &'static str) -> Result<()> {
        // A rehearsal is no run of the input's, which therefore assumes nothing from it.
        if !(self.is_rehearsing() && self.program.side == Side::Before) {
            role!(self.undefined_if(condition, why));
        }
        Ok(())
    }

    fn access(&mut self, access: Access<'a>) -> Result<()> {
        self.refuse_if_rehearsing()?;
        if let Some((object, offset)) = self.private_place(access.address) {
            let size = offset.like(object.size.unwrap_or(0));
            let outside = size.ult(access.length) | (size - access.length).ult(offset);
            let misaligned = Access {
                address: if access.alignment <= object.alignment { offset } else { access.address },
                ..access
            };
            return self.undefined_if(
                outside | misaligned.is_misaligned(),
                "an access outside its stack object or its alignment",
            );
        }
        let address = role!(self.access(access));
        self.redirected = [Some((access.address, address)), self.redirected[0]];
        Ok(())
    }

    fn read(&mut self, address: Term<'a>, bytes: u32) -> Result<Value<'a>> {
        let (memory, address) = self.memory_at(address);
        let value = memory.read(address, bytes);
        Ok(self.role.loaded(value))
    }

    fn write(&mut self, address: Term<'a>, value: Value<'a>) -> Result<()> {
        self.change_memory(address, Some((value.width() / 8).into()), |memory, address| memory.write(address, value));
        Ok(())
    }

    fn write_range(&mut self, address: Term<'a>, length: Term<'a>, contents: Contents<'a>) -> Result<()> {
        let (source, from) = match contents {
            Contents::Fill(byte) => {
                self.change_memory(address, length.to_u64(), |memory, address| memory.fill((address, length), byte));
                return Ok(());
            }
            Contents::CopyOf(from) => match length.to_u64().filter(|&bytes| (1..=4096).contains(&bytes)) {
                Some(bytes) if let Some(known) = self.prover.objects.constant_at(self.program, from, bytes as u32) => {
                    return self.write(address, known.into());
                }
                _ => {
                    let (memory, from) = self.memory_at(from);
                    (*memory, from)
                }
            },
            Contents::Unspecified => {
                self.redirected = [None; 2];
                (Memory::defined(self.choose(MEMORY, Some(address))), self.memory_at(address).1)
            }
        };
        self.change_memory(address, length.to_u64(), |memory, address| memory.copy((address, length), source, from));
        Ok(())
    }

    fn event(&mut self, event: Event<'a>) -> Result<Vec<Term<'a>>> {
        self.refuse_if_rehearsing()?;
        let address = (event.kind == EventKind::Update).then(|| event.args[0].1.bits);
        let (number, results) = role!(self.event(event));
        (self.last_event, self.state.update) = (number, number.zip(address));
        Ok(results)
    }

    fn stack_top(&mut self) -> Option<Term<'a>> {
        Some(self.unit(self.program.model.isa.stack_pointer()).bits)
    }

    fn abandon_update(&mut self) -> Result<()> {
        self.state.update = None;
        Ok(())
    }

    fn complete_update(
        &mut self,
        address: Term<'a>,
        value: Value<'a>,
        when: Term<'a>,
        strength: Strength,
        exclusive: bool,
    ) -> Result<Term<'a>> {
        let Some((update, _)) = self.state.update.take().filter(|update| update.1 == address) else {
            return Ok(self.event(Event::lone_store_exclusive(address, value, when, strength))?[0]);
        };
        let succeeds = if exclusive { self.choose(1, Some(address)) } else { when.like(1) };
        let written = when & succeeds;
        role!(self.amend(update, Completion { value, writes: written, succeeds, strength }));
        Ok(written)
    }
}
