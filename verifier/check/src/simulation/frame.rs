//! Spill slots as locations, and the rules for a stack pointer that only the output moves.
//!
//! No pointer reaches a spill slot: the input promises so of its own, and the output may touch only what the input
//! does. So slots are kept out of memory. Between two functions that both have their frames, slots are in the same
//! places and stay in memory.

use mirtv_machine::extents::{cover, describe, extent};
use mirtv_machine::frame::overlap;
use std::collections::BTreeMap;

use mirtv_ir::{BlockId, MemFlags, MemOperand, StackId, StackObject, Symbol};
use mirtv_machine::{Access, Breach, Fault, Machine, Program, Result, Side, Value, is_def, unsupported};
use mirtv_term::Term;
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::Location;
use super::choices::Choices;
use super::run::Run;
use crate::prove::{Path, Point, Prover};

/// Stands for the incoming arguments, where a function of LLVM IR overwrites them for a tail call.
pub const ARGUMENTS: StackId = StackId(u32::MAX);
const LARGEST_SLOT: u32 = 1024;

/// Some bytes of a slot.
#[derive(Clone, Copy)]
pub(super) struct Part {
    pub id: StackId,
    /// How far into the slot they begin, and how far into the access.
    within: u32,
    from: u32,
    bytes: u32,
    size: u32,
}

/// By offset, with their sizes.
type Slots = BTreeMap<i128, (StackId, u32)>;

pub(super) struct Frames<'a> {
    /// The stack pointer on entry.
    pub top: Term<'a>,
    /// The stack pointer after the prologue, if only the output has one.
    pub bottom: Option<Term<'a>>,
    /// The lowest address that keeps its distance from the top.
    lowest: i128,
    /// Each side's slots by base address.
    slots: [FxHashMap<Term<'a>, Slots>; 2],
    /// Incoming arguments that nothing writes, each with its size.
    arguments: Vec<(Term<'a>, u64)>,
    /// The address and the size of [`ARGUMENTS`].
    pub overwritten: Option<(Term<'a>, u32)>,
    /// The values of each side's stack pointer that are at no known distance from the frame.
    strays: [FxHashSet<Term<'a>>; 2],
    /// The output's blocks in which it may have an address in its frame before it has made that.
    early: FxHashSet<BlockId>,
}

/// Whether the function says that it writes one of the input's `constant` arguments, as a tail call does.
fn writes_arguments(program: &Program, constant: &[&StackObject]) -> bool {
    let mut accesses = program.function.instructions().flat_map(|instruction| &instruction.memory);
    accesses.any(|access| match access.symbol {
        Some(Symbol::Stack(id)) if access.flags.contains(MemFlags::STORE) => {
            let written = &program.function.stack[id.0 as usize];
            written.fixed && (!program.is_translation || constant.iter().any(|object| overlap(object, written)))
        }
        _ => false,
    })
}

impl<'a> Frames<'a> {
    pub fn new(programs: &[Program<'a>; 2], prover: &mut Prover<'_, 'a>, top: Term<'a>) -> Result<Self> {
        let (objects, layout) = (prover.objects, programs[0].placement.layout);
        let (slots, arguments, strays, early) = Default::default();
        let lowest = layout.map_or(0, |layout| -i128::from(layout.size));
        let mut frames = Frames {
            top,
            bottom: objects.anchor(&programs[1], top),
            lowest,
            slots,
            arguments,
            overwritten: None,
            strays,
            early,
        };
        if programs[1].has_prologue() {
            let misalignment = top & top.like(programs[0].stack_alignment() - 1);
            prover.context.grant(Point::new(Path::ALWAYS, 0), misalignment.equals_zero());
        }
        let constant: Vec<_> = programs[0].function.stack.iter().filter(|it| it.immutable && it.offset >= 0).collect();
        let keeps_arguments = !programs.iter().any(|program| writes_arguments(program, &constant));
        if programs[0].has_prologue() && programs[0].wave.is_none() && keeps_arguments {
            frames.arguments.extend(constant.iter().map(|object| (top.plus(object.offset), object.size)));
        }
        for program in programs.iter().filter(|_| !programs[0].has_prologue()) {
            for (id, object) in (0..).map(StackId).zip(&program.function.stack) {
                let address = || objects.stack(program, id, program.model.isa.pointer_bits());
                let is_new =
                    program.side == Side::After && !object.fixed && !programs[0].placement.homes.contains(&Some(id));
                // Any other fixed object may be the caller's.
                let is_in_frame = layout.is_some() && program.side == Side::After && object.offset < 0;
                let is_private = object.spill_slot && (!object.fixed || is_in_frame);
                if let (true, Ok(size @ 1..=LARGEST_SLOT)) = (is_private || is_new, u32::try_from(object.size)) {
                    let (base, offset) = address()?.place();
                    frames.slots[program.side as usize].entry(base).or_default().insert(offset.to_i128(), (id, size));
                } else if object.immutable && object.offset >= 0 && keeps_arguments && program.side == Side::Before {
                    frames.arguments.push((address()?, object.size));
                } else if let (true, Ok(size @ 1..=LARGEST_SLOT)) = (
                    program.function.is_llvm_ir() && object.immutable && object.offset == 0,
                    u32::try_from(object.size),
                ) {
                    let (base, offset) = address()?.place();
                    for slots in &mut frames.slots {
                        slots.entry(base).or_default().insert(offset.to_i128(), (ARGUMENTS, size));
                    }
                    frames.overwritten = Some((address()?, size));
                }
            }
        }
        Ok(frames)
    }

    pub fn slots_of(&self, side: Side) -> Vec<StackId> {
        self.slots[side as usize].values().flat_map(Slots::values).map(|slot| slot.0).collect()
    }

    /// The parts of slots that some bytes lie in, if any of them does.
    pub fn slots_at(&self, side: Side, address: Term<'a>, bytes: u32) -> Option<SmallVec<[Part; 2]>> {
        let slots = &self.slots[side as usize];
        let (base, offset) = if slots.is_empty() { return None } else { address.place() };
        let (start, end) = (offset.to_i128(), offset.to_i128() + i128::from(bytes));
        let below = slots.get(&base)?.range(..end).rev();
        let parts =
            below.take_while(|&(&first, &(_, size))| first + i128::from(size) > start).map(|(&first, &(id, size))| {
                let (low, high) = (first.max(start), end.min(first + i128::from(size)));
                Part { id, within: (low - first) as u32, from: (low - start) as u32, bytes: (high - low) as u32, size }
            });
        Some(parts.collect()).filter(|parts: &SmallVec<_>| !parts.is_empty())
    }

    /// Whether an access reads an argument that nothing writes, and promises no more than that.
    pub fn is_constant_argument(&self, access: Access<'a>) -> bool {
        let holds = |&(start, size): &(Term<'a>, u64)| {
            let place = access.address.distance_from(start).zip(access.length.to_u64());
            place.is_some_and(|(offset, length)| offset >= 0 && offset + i128::from(length) <= size.into())
        };
        let is_popped = access.top.and_then(|top| access.address.distance_from(top)).is_some_and(|it| it < 0);
        !access.writes && !is_popped && self.arguments.iter().any(holds)
    }

    /// How far above `address` the stack pointer is, at most, if that is known.
    fn height_above(&self, pointer: Term<'a>, address: Term<'a>) -> Option<i128> {
        let below_bottom = self.bottom.and_then(|bottom| pointer.distance_from(bottom));
        pointer.distance_from(address).or_else(|| Some(below_bottom? + self.lowest - address.distance_from(self.top)?))
    }

    /// Allocations of variable size only ever go below the frame. So do the output's, if they are the input's.
    pub fn has_only_known_tops(&self, choices: &mut Choices<'a>) -> bool {
        let known: FxHashSet<_> = self.strays[0].iter().map(|&pointer| choices.resolve(pointer)).collect();
        self.strays[1].iter().all(|&pointer| known.contains(&choices.resolve(pointer)))
    }
}

impl<'a> Run<'_, '_, '_, 'a> {
    /// Whether the output's stack pointer, now or after this instruction, may leave `address` to a signal handler.
    fn is_exposed(&mut self, address: Term<'a>) -> bool {
        let pointer = self.unit(self.program.model.isa.stack_pointer()).bits;
        let (frames, red_zone) = (&self.simulation.frames, self.program.model.isa.abi().red_zone(self.program));
        match frames.height_above(pointer, address) {
            Some(height) => height > red_zone.into(),
            // The realigned part of a frame is not there until the stack pointer has gone down to it.
            None => pointer.distance_from(frames.top).is_some(),
        }
    }

    /// Whether the access is to slots. If not, and the output has a frame of its own, it must not need more of that
    /// than there is.
    pub(super) fn touch_slots(&mut self, access: Access<'a>) -> Result<bool> {
        let (frames, bytes) = (&self.simulation.frames, access.length.to_u64().and_then(|it| u32::try_from(it).ok()));
        let Some(parts) = frames.slots_at(self.side, access.address, bytes.unwrap_or(1)) else {
            if let Some((id, size, offset)) = self.indexed_slot(access.address) {
                let object = &self.program.function.stack[id.0 as usize];
                if object.spill_slot || bytes.is_none_or(|bytes| bytes > size) {
                    return Err(Fault::Stuck("an access lies near a spill slot and not in it"));
                }
                self.check_slot_operands(access, &[Part { id, within: 0, from: 0, bytes: size, size }], false);
                let address = if access.alignment <= object.alignment { offset } else { access.address };
                let is_astray =
                    (offset.like(size) - access.length).ult(offset) | Access { address, ..access }.is_misaligned();
                return self
                    .undefined_if(is_astray, "an access outside its stack object or its alignment")
                    .map(|()| true);
            }
            return self.check_sheltered(access).map(|()| false);
        };
        if Some(parts.iter().map(|part| part.bytes).sum()) != bytes {
            return Err(Fault::Stuck("an access lies only partly in spill slots"));
        }
        self.check_slot_operands(access, &parts, true);
        let first = parts.last().expect("there is a part");
        let object = self.program.function.stack.get(first.id.0 as usize);
        let alignment = object.map_or(self.program.stack_alignment(), |object| object.alignment);
        if access.alignment > alignment || !u64::from(first.within).is_multiple_of(access.alignment.max(1)) {
            self.undefined_if(access.is_misaligned(), "an access to a slot that is not aligned as it says")?;
        }
        Ok(true)
    }

    /// Holds the memory operands against the `parts` of slots that the access touches, or unless `is_exact` may touch.
    fn check_slot_operands(&self, access: Access<'a>, parts: &[Part], is_exact: bool) {
        // The slot that an operand names, and its extent there.
        let place = |operand: &MemOperand| {
            let Some(Symbol::Stack(id)) = operand.symbol else { return None };
            let (object, own) = (&self.program.function.stack[id.0 as usize], extent(operand));
            let is_argument = object.fixed && parts[0].id == ARGUMENTS;
            let (id, start) = if is_argument { (ARGUMENTS, i128::from(object.offset)) } else { (id, 0) };
            Some((id, start + own.start..start + own.end))
        };
        let is_bare = |operand: &MemOperand| {
            operand.symbol.is_none() && operand.spelling.0.pointer.as_ref().is_none_or(|it| it == "unknown-address")
        };
        let is_true = |operand: &MemOperand| {
            is_bare(operand) || place(operand).is_some_and(|(id, _)| parts.iter().any(|part| part.id == id))
        };
        let says_more = |operand: &MemOperand| operand.flags.intersects(MemFlags::INVARIANT | MemFlags::ALIAS_INFO);
        // llc says `invariant` of arguments that a tail call overwrites, and believes that only with this.
        let is_idle = |operand: &MemOperand| {
            parts[0].id == ARGUMENTS && !operand.flags.contains(MemFlags::INVARIANT | MemFlags::DEREFERENCEABLE)
        };
        let is_described = |part: &Part| {
            let extents = access.operands().filter_map(place).filter(|found| found.0 == part.id).map(|found| found.1);
            let bytes = i128::from(part.within)..i128::from(part.within + part.bytes);
            if is_exact { describe(extents, bytes) } else { cover(extents, bytes) }
        };
        let names_only_slots = access.operands().next().is_some() && !access.operands().any(is_bare);
        if !access.operands().all(|operand| is_true(operand) && (!says_more(operand) || is_idle(operand))) {
            self.program
                .note(Breach::fault(self.instruction, "a memory operand does not describe the slot that is accessed"));
        } else if names_only_slots && !parts.iter().all(is_described) {
            let rule = "the memory operands leave out bytes of the slot that is accessed";
            self.program.note(Breach::doubt(self.instruction, rule));
        }
    }

    /// The slot whose address `address` is a sum with, its size, and how far from its start that lies.
    pub(super) fn indexed_slot(&self, address: Term<'a>) -> Option<(StackId, u32, Term<'a>)> {
        let slots = Some(&self.simulation.frames.slots[self.side as usize]).filter(|slots| !slots.is_empty())?;
        let object = self.simulation.prover.objects.summand(address)?;
        let &(id, size) = slots.get(&object.start().place().0)?.values().next().filter(|slot| slot.0 != ARGUMENTS)?;
        Some((id, size, object.offset_of(address)))
    }

    /// As [`Run::indexed_slot`]: its contents, how many bytes lie between the places where `bytes` may begin, and
    /// which of those places is meant.
    fn element(&mut self, address: Term<'a>, bytes: u32) -> Option<(Location, Value<'a>, u32, Term<'a>)> {
        let (id, size, offset) = self.indexed_slot(address).filter(|slot| bytes <= slot.1)?;
        let is_aligned = bytes.is_power_of_two() && (offset & offset.like(bytes - 1)).is_zero();
        let stride = if is_aligned { bytes } else { 1 };
        Some((Location::Slot(id), self.get(Location::Slot(id), 8 * size).value, stride, offset.lshr_by(stride.ilog2())))
    }

    /// Notes where a value that the output makes of its stack pointer may be used, if there is no frame yet.
    pub(super) fn note_early_address(&mut self) {
        let (frames, program) = (&mut self.simulation.frames, self.program);
        if self.side == Side::Before || self.state.has_frame || frames.bottom.is_none_or(|it| it == frames.top) {
            return;
        }
        let is_read = |unit| unit == program.model.isa.stack_pointer();
        let reads = program.physical(self.instruction).any(|it| !is_def(it.0) && it.2.units().any(is_read));
        if reads && self.instruction.memory.is_empty() && !program.moves_stack_pointer(self.instruction) {
            let mut work = vec![self.state.thread(self.side).at.block];
            while let Some(block) = work.pop() {
                work.extend(frames.early.insert(block).then(|| program.cfg.successors(block)).into_iter().flatten());
            }
        }
    }

    fn check_sheltered(&mut self, access: Access<'a>) -> Result<()> {
        let frames = &self.simulation.frames;
        let Some(bottom) = frames.bottom.filter(|_| self.side == Side::After) else { return Ok(()) };
        let is_in_frame = [frames.top, bottom].into_iter().any(|base| access.address.distance_from(base).is_some());
        let is_early = !self.state.has_frame && frames.early.contains(&self.state.thread(self.side).at.block);
        let may_be_exposed = match is_in_frame {
            // A push moves the stack pointer itself.
            true => !self.program.moves_stack_pointer(self.instruction) && self.is_exposed(access.address),
            false => (self.state.is_released || is_early) && !access.is_outside_frame(&self.simulation.programs[0]),
        };
        if may_be_exposed {
            Err(Fault::Stuck("an access may lie in the frame while the stack pointer is above it"))
        } else {
            Ok(())
        }
    }

    pub(super) fn read_slots(&mut self, address: Term<'a>, bytes: u32) -> Option<Value<'a>> {
        let Some(parts) = self.simulation.frames.slots_at(self.side, address, bytes) else {
            let (_, whole, stride, index) = self.element(address, bytes)?;
            let pick = |term: Term<'a>| {
                let lows = (0..=term.width() - 8 * bytes).step_by(8 * stride as usize);
                let places: Vec<_> = lows.map(|low| term.extract(low, 8 * bytes)).collect();
                index.index_into(&places[..places.len() - 1], places[places.len() - 1])
            };
            return Some(whole.map(pick));
        };
        let read = |part: &Part| {
            self.get(Location::Slot(part.id), 8 * part.size).value.extract(8 * part.within, 8 * part.bytes)
        };
        Some(Value::concat(&parts.iter().rev().map(read).collect::<SmallVec<[_; 2]>>()))
            .filter(|value| value.width() == 8 * bytes)
    }

    pub(super) fn write_slots(&mut self, address: Term<'a>, value: Value<'a>) -> bool {
        let Some(parts) = self.simulation.frames.slots_at(self.side, address, value.width() / 8) else {
            let Some((location, old, stride, index)) = self.element(address, value.width() / 8) else { return false };
            let lows = (0u32..).zip((0..=old.width() - value.width()).step_by(8 * stride as usize));
            let new = lows.fold(old, |whole, (place, low)| {
                whole.insert(
                    low,
                    Value::select(index.equals(index.like(place)), value, whole.extract(low, value.width())),
                )
            });
            self.put(location, Some(new.into()));
            return true;
        };
        for Part { id, within, from, bytes, size } in parts {
            let (location, piece) = (Location::Slot(id), value.extract(8 * from, 8 * bytes));
            let whole =
                if bytes == size { piece } else { self.get(location, 8 * size).value.insert(8 * within, piece) };
            self.put(location, Some(whole.into()));
        }
        true
    }

    /// After each instruction: the slots that lie below the output's stack pointer are lost.
    pub(super) fn check_stack_pointer(&mut self) -> Result<()> {
        let Some(bottom) = self.simulation.frames.bottom else { return Ok(()) };
        let pointer = self.unit(self.program.model.isa.stack_pointer()).bits;
        if pointer == bottom {
            // What the input has in its objects would have been lost meanwhile.
            let is_back = self.side == Side::After && self.state.is_released;
            self.state.has_frame |= self.side == Side::After;
            return if is_back { unsupported("a frame that is made twice") } else { Ok(()) };
        }
        let (frames, red_zone) = (&mut self.simulation.frames, self.program.model.isa.abi().red_zone(self.program));
        let Some(height) =
            frames.height_above(pointer, bottom).or(pointer.distance_from(frames.top).map(|_| i128::MAX))
        else {
            frames.strays[self.side as usize].insert(pointer);
            return Ok(());
        };
        if self.side == Side::After {
            self.state.is_released |= self.state.has_frame && height > red_zone.into();
            let slots = frames.slots[1]
                .iter()
                .flat_map(|(base, slots)| slots.iter().map(move |(&offset, slot)| (base.plus(offset), slot.0)));
            for (address, id) in slots.collect::<Vec<_>>() {
                if self.is_exposed(address) {
                    self.put(Location::Slot(id), None);
                }
            }
        }
        Ok(())
    }
}
