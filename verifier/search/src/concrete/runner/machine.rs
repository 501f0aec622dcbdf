//! What the instructions of a concrete run do to its registers, memory and events.

use std::rc::Rc;

use mirtv_ir::{Flags, Reg, VReg};
use mirtv_machine::{
    Access, Contents, Event, EventKind, Fault, Machine, Result, Side, Slot, Strength, Unit, Value, register_operands,
};
use mirtv_term::Term;

use super::{Cell, Happening, LONGEST_RANGE, LOWEST_ADDRESS, Runner, number};
use crate::concrete::wave::Written;
use crate::concrete::witness::Input;

const OPEN_ADDRESS: &str = "an address depends on an unspecified value";

impl<'a> Machine<'a> for Runner<'_, 'a> {
    fn slot(&mut self, register: VReg) -> Option<Slot<'a>> {
        let (slot, step) = self.slots[register.0 as usize]?;
        self.record(|record| record.uses.push(step));
        Some(slot)
    }

    fn set_slot(&mut self, register: VReg, slot: Slot<'a>) {
        self.slots[register.0 as usize] = Some((slot, self.step()));
        self.note_written(Written::Slot(register));
        if slot.origin != mirtv_machine::Origin::Undef {
            self.record(|record| record.results.push(slot.value));
        }
    }

    fn unit(&mut self, unit: Unit) -> Value<'a> {
        let (value, step) = self.open(&self.units[unit].clone(), unit);
        if matches!(self.units[unit], Cell::Lost) {
            self.units[unit] = Cell::Known(value, self.step());
        }
        self.record(|record| record.uses.extend(step));
        value
    }

    fn unit_on_entry(&mut self, unit: Unit) -> Value<'a> {
        self.open(&Cell::Arrived(0), unit).0
    }

    fn set_unit(&mut self, unit: Unit, value: Value<'a>) {
        self.units[unit] = Cell::Known(value, self.step());
        self.note_written(Written::Unit(unit));
        let written =
            register_operands(self.instruction).filter(|operand| mirtv_machine::is_def(operand)).find_map(|operand| {
                let Reg::Physical(name) = &operand.reg else { return None };
                self.program.model.register(name)?.parts.iter().find(|part| part.unit == Some(unit))
            });
        self.record(|record| record.results.push(written.map_or(value, |part| value.extract(part.low, part.width))));
    }

    fn clobber(&mut self, kept: Vec<u32>, by_event: bool) {
        let lost = if by_event { Cell::Arrived(self.events) } else { Cell::Lost };
        for ((cell, kept), unit) in self.units.iter_mut().zip(kept).zip(&self.program.model.units) {
            *cell = match &*cell {
                _ if kept == unit.width => continue,
                _ if kept == 0 => lost.clone(),
                Cell::Mixed(cells, earlier) if *earlier == kept => {
                    Cell::Mixed(Rc::new((cells.0.clone(), lost.clone())), kept)
                }
                whole => Cell::Mixed(Rc::new((whole.clone(), lost.clone())), kept),
            };
        }
    }

    fn choose(&mut self, width: u32, _: Option<Term<'a>>) -> Term<'a> {
        if self.program.side == Side::Before {
            return self.objects.terms().marked_var(width, 0, true);
        }
        let (line, made) = (self.instruction.line, self.choices.entry(self.instruction.line).or_default());
        let nth = std::mem::replace(made, *made + 1);
        self.outside(Input::Choice { line, nth }, width, false)
    }

    fn undefined_if(&mut self, condition: Term<'a>, why: &'static str) -> Result<()> {
        if condition.is_ones() {
            self.stopped_by = Some(why);
            return Err(Fault::Stuck(why));
        }
        self.undefined = self.undefined | condition;
        Ok(())
    }

    fn flag_fails_if(&mut self, flag: Flags, condition: Term<'a>) {
        if condition.is_ones() {
            self.record(|record| record.broken_flags |= flag);
        }
    }

    fn approximate(&mut self, why: &'static str) {
        self.doubt = Some(why);
    }

    fn access(&mut self, access: Access<'a>) -> Result<()> {
        self.undefined_if(access.is_misaligned(), "a misaligned access")?;
        let (start, length) = (number(access.address, OPEN_ADDRESS)?, number(access.length, OPEN_ADDRESS)?);
        if self.program.side == Side::Before && length > 0 {
            let constant =
                access.writes && self.objects.resolve(access.address).is_some_and(|(object, _)| object.constant);
            let meets = |object: &std::rc::Rc<mirtv_machine::Object<'a>>| {
                let place = object.start().to_u64().zip(object.size).filter(|_| object.is_stack());
                place.is_some_and(|(own, size)| own < start.saturating_add(length) && start < own.saturating_add(size))
            };
            let is_in_frame = || self.objects.is_in_new_frame(start) && self.objects.all().iter().any(meets);
            let strays = (self.objects.may_be_stack(start, access.address.width()) || is_in_frame())
                && !self.objects.resolve(access.address).is_some_and(|(object, offset)| object.holds(offset, length));
            self.undefined_if(
                access.wraps() | self.objects.terms().truth(start < LOWEST_ADDRESS || constant || strays),
                "an invalid access",
            )?;
        }
        if length > LONGEST_RANGE {
            return Err(Fault::Stuck("the run is too long"));
        }
        self.memory.touch(access, (start, length), self.step());
        if !self.lane.is_alone() && !access.writes {
            self.loaded.extend((0..length).map(|offset| start.wrapping_add(offset)));
        }
        Ok(())
    }

    fn read(&mut self, address: Term<'a>, bytes: u32) -> Result<Value<'a>> {
        let pointer = self.wants_pointer(8 * bytes);
        let start = number(address, OPEN_ADDRESS)?;
        (0..bytes).for_each(|index| self.memory.note(start.wrapping_add(index.into()), None));
        let found = self.memory.read(start, bytes, self.memory.last_event, pointer);
        self.record(|record| record.uses.extend(found.iter().filter_map(|byte| byte.writer)));
        let value = Value::concat(&found.iter().filter_map(|byte| byte.value).collect::<Vec<_>>());
        if found.iter().all(|byte| byte.writer.is_none()) {
            self.check_provenance(value.bits);
        }
        Ok(value)
    }

    fn write(&mut self, address: Term<'a>, value: Value<'a>) -> Result<()> {
        let start = number(address, OPEN_ADDRESS)?;
        if !self.memory.is_spill_slot(address) {
            self.memory.expose(value.bits);
        }
        for index in 0..value.width() / 8 {
            self.memory.write(start.wrapping_add(index.into()), Some(value.extract(8 * index, 8)), self.step());
        }
        self.record(|record| record.results.push(value));
        Ok(())
    }

    fn write_range(&mut self, address: Term<'a>, length: Term<'a>, contents: Contents<'a>) -> Result<()> {
        let (start, length) = (number(address, OPEN_ADDRESS)?, number(length, OPEN_ADDRESS)?);
        if length > 16 * LONGEST_RANGE {
            return Err(Fault::Stuck("the run is too long"));
        }
        self.advances += (length / 8) as u32;
        let bytes = match contents {
            Contents::Fill(byte) => vec![Some(byte); length as usize],
            Contents::Unspecified => vec![None; length as usize],
            Contents::CopyOf(from) => {
                let from = number(from, OPEN_ADDRESS)?;
                let chunks = (0..length).step_by(8).map(|at| (from.wrapping_add(at), (length - at).min(8) as u32));
                chunks
                    .flat_map(|(at, count)| self.memory.read(at, count, self.memory.last_event, false))
                    .map(|byte| byte.value)
                    .collect()
            }
        };
        for (index, byte) in bytes.into_iter().enumerate() {
            self.memory.write(start.wrapping_add(index as u64), byte, self.step());
        }
        Ok(())
    }

    fn event(&mut self, mut event: Event<'a>) -> Result<Vec<Term<'a>>> {
        // A failed attempt at an update is no event.
        if event.kind == EventKind::Update && self.update.take_if(|update| update.1).is_some() {
            self.events -= 1;
        }
        self.close_update();
        self.events += 1;
        let widths = event.results.clone().into_iter().enumerate();
        // Lanes that load from one address at once get one value, and those with other addresses may.
        let is_peer = self.lane.is_peer;
        self.lane.is_peer &= event.kind == EventKind::Update || event.args.iter().all(|arg| arg.0 != "the address");
        let results: Vec<_> =
            widths.map(|(index, width)| self.input(Input::Result { event: self.events, index }, width)).collect();
        self.lane.is_peer = is_peer;
        for unit in event.visible().flat_map(|register| register.units()) {
            if let Cell::Known(value, _) = self.units[unit] {
                self.memory.expose(value.bits);
            }
        }
        let kind = event.kind;
        event.args.extend((kind == EventKind::Update).then(|| ("the value written", results[0].into())));
        let happening =
            Happening { event, units: self.units.clone(), memory_since: self.memory.last_event, step: self.step() };
        match kind {
            EventKind::Update => self.update = Some((happening, false)),
            _ => self.ready.push_back(happening),
        }
        if kind == EventKind::Call {
            self.memory.last_event = self.events;
        } else if kind == EventKind::Opaque {
            return Err(Fault::Stuck("it rests on an opcode that has no model"));
        }
        Ok(results)
    }

    fn stack_top(&mut self) -> Option<Term<'a>> {
        let unit = self.program.model.isa.stack_pointer();
        Some(self.open(&self.units[unit].clone(), unit).0.bits)
    }

    fn abandon_update(&mut self) -> Result<()> {
        self.close_update();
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
        let fits = |event: &Event<'a>| event.args[0].1.bits == address && event.args[1].1.width() == value.width();
        let Some((mut update, _)) = self.update.take_if(|update| fits(&update.0.event)) else {
            return Ok(self.event(Event::lone_store_exclusive(address, value, when, strength))?[0]);
        };
        self.exclusives += u32::from(exclusive);
        let fails = exclusive && self.input(Input::Failure { nth: self.exclusives - 1 }, 1).is_ones();
        let written = when & self.objects.terms().truth(!fails);
        update.event.strength |= strength;
        if when.is_zero() {
            update.event.strength -= Strength::RELEASE;
        }
        update.event.args[1].1 = Value::select(written, value, update.event.args[1].1);
        self.update = Some((Happening { step: self.step(), ..update }, fails));
        if !fails {
            self.close_update();
        }
        Ok(written)
    }
}
