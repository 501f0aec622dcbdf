//! Loops: states that stand for the start of any iteration.
//!
//! A header holds only variables of its own and terms from before its loop. So on each arrival all variables that were
//! made in the loop can be given new values, and nothing that is known of the earlier ones is lost.

use std::iter::repeat;

use mirtv_machine::{Fault, Origin, Result, Side, Slot, Value};
use mirtv_term::{MEMORY, Term};

use super::{Gift, Guide, Location, Simulation, State, Thread};
use crate::claims::Subject;
use crate::memory::Memory;
use crate::proof::Carried;
use crate::prove::{Path, Point};

/// Some bits of a location.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Field {
    pub side: Side,
    pub location: Location,
    pub low: u32,
    pub width: u32,
}

/// What is said to hold at a header. Bits that it does not name keep the terms that they first came with.
#[derive(Default)]
pub struct Invariant {
    /// Each is a variable, with the fields that hold it. It takes its value from the first.
    pub classes: Vec<Vec<Field>>,
    /// Fields of classes that are poison together, just when some of the first is. No other such bits are poison.
    pub poisons: Vec<Vec<Field>>,
    pub changes_memory: bool,
    pub poisons_memory: bool,
}

pub struct Loop {
    /// Every arrival at one of its headers must begin with this.
    path: Path,
    /// The path on which none of its headers so far is meant.
    rest: Path,
    epoch: u32,
}

impl Loop {
    /// Terms of a lower epoch are from before the loop.
    pub fn epoch(&self) -> u32 {
        self.epoch
    }
}

#[derive(Clone, Copy)]
pub struct Header(usize);

pub(super) struct Cut<'a> {
    path: Path,
    epoch: u32,
    /// As it was first come to.
    like: State<'a>,
    invariant: Invariant,
    /// One for each class.
    pub carried: Vec<Carried<'a>>,
}

impl Invariant {
    /// `like`, with the bits that `bits` gives each class and the truth that `poison` gives each of its poisons.
    fn instance<'a>(
        &self,
        like: &State<'a>,
        mut bits: impl FnMut(Field) -> Term<'a>,
        mut poison: impl FnMut(Field) -> Term<'a>,
    ) -> State<'a> {
        let mut state = like.duplicate();
        for (fields, is_poison) in self.classes.iter().zip(repeat(false)).chain(self.poisons.iter().zip(repeat(true))) {
            let term = if is_poison { poison(fields[0]) } else { bits(fields[0]) };
            for &Field { side, location, low, width } in fields {
                let cells = &mut state.threads[side as usize].cells;
                let value = &mut cells.get_mut(&location).expect("each field has been checked").value;
                match is_poison {
                    true => value.poison = value.poison.insert(low, term.repeat(width)),
                    false => value.bits = value.bits.insert(low, term),
                }
            }
        }
        state
    }
}

impl<'a> Simulation<'_, '_, 'a> {
    pub fn begin_loop(&mut self, path: Path) -> Loop {
        Loop { path, rest: path, epoch: self.next_serial() }
    }

    /// Opens a state at the places of `like`.
    pub fn header(&mut self, nest: &mut Loop, like: &State<'a>, invariant: Invariant) -> Result<(Header, State<'a>)> {
        let (terms, epoch) = (self.terms(), self.next_serial());
        let mut like = State {
            has_frame: like.has_frame,
            is_released: like.is_released,
            ..State::new(like.owner, like.threads.clone())
        };
        for slot in like.threads[0].cells.values_mut() {
            slot.value = self.resolve(slot.value);
        }
        let is_old = |term: Term| term.epoch() < nest.epoch;
        let classes =
            invariant.classes.iter().flat_map(|fields| fields.iter().map(|field| (field, Some(fields[0].width))));
        for (field, width) in classes.chain(invariant.poisons.iter().flatten().zip(repeat(None))) {
            let fits = |slot: &&mut Slot| {
                width.is_none_or(|width| width == field.width)
                    && field.width > 0
                    && field.low.checked_add(field.width).is_some_and(|end| end <= slot.value.width())
            };
            let slot = like.threads[field.side as usize].cells.get_mut(&field.location).filter(fits);
            let slot = slot.ok_or(Fault::Stuck("an invariant names what is not there"))?;
            if slot.origin == Origin::Undef {
                *slot = Value::from(terms.zero(slot.value.width())).into();
            }
            if width.is_some() {
                slot.value = slot.value.insert(field.low, terms.zero(field.width).into());
            }
        }
        let may_cut =
            |thread: &mut Thread| thread.forks.is_empty() && thread.update.is_none() && thread.lanes.cut(nest.epoch);
        let may_cut = like.threads.iter_mut().all(may_cut);
        let memory = like.threads[1].memory;
        let mut values = like.threads.iter().flat_map(|thread| thread.cells.values());
        if !values.all(|slot| is_old(slot.value.bits) && is_old(slot.value.poison))
            || !(invariant.changes_memory || is_old(memory.bits) && is_old(memory.poison))
            || invariant.classes.iter().chain(&invariant.poisons).any(Vec::is_empty)
            || !may_cut
        {
            return Err(Fault::Stuck("an invariant keeps what its loop has computed"));
        }

        let fresh = |width| terms.marked_var(width, epoch, false);
        let mut variables = Vec::new();
        let mut state = invariant.instance(&like, |field| *variables.push_mut(fresh(field.width)), |_| fresh(1));
        let memory = match (invariant.changes_memory, invariant.poisons_memory) {
            (false, _) => memory,
            (true, false) => Memory::defined(fresh(MEMORY)),
            (true, true) => Memory { bits: fresh(MEMORY), poison: fresh(MEMORY) },
        };
        for thread in &mut state.threads {
            (thread.memory, thread.stage, thread.has_moved, thread.has_gone_round) = (memory, epoch, false, false);
        }
        let is_meant = fresh(1);
        (state.path, state.epoch) = (self.prover.paths.extend(nest.rest, is_meant), epoch);
        self.follows_exec().then(|| self.part_lanes(&mut state));
        nest.rest = self.prover.paths.extend(nest.rest, !is_meant);
        // A loop may call what frees memory, and the next iteration comes after that.
        self.barriers.extend(invariant.changes_memory.then(|| Point::new(state.path, epoch - 1)));
        let (results, units) = Default::default();
        self.outcome.gifts.push(Gift { path: state.path, event: None, results, units, memory: Some(memory.bits) });
        self.open += 1;
        let at = Point::new(state.path, epoch);
        let carried = variables.into_iter().map(|variable| Carried { at, variable, arrivals: Vec::new() }).collect();
        self.headers.push(Cut { path: nest.path, epoch, like, invariant, carried });
        Ok((Header(self.headers.len() - 1), state))
    }

    /// Closes a state by claiming that a header relates all the runs that it does.
    pub fn arrive(&mut self, mut state: State<'a>, header: Header, guide: &mut dyn Guide<'a>) -> Result<()> {
        let terms = self.terms();
        let Cut { path, epoch, like, invariant, carried } = &mut self.headers[header.0];
        if !state.can_join(like)
            || *epoch <= state.epoch && !state.threads.iter().all(|thread| thread.has_moved)
            || !self.prover.paths.begins_with(state.path, *path)
            || state.owner != self.identity
            || !state.threads.iter().zip(&like.threads).all(|(ours, theirs)| ours.lanes.is_as_at(&theirs.lanes))
            || state.is_released && !like.is_released
            || state.has_frame && !like.has_frame
        {
            return Err(Fault::Stuck("a loop is not come to as its header says"));
        }
        let epoch = state.epoch;
        for (side, (thread, expected)) in state.threads.iter_mut().zip(&like.threads).enumerate() {
            for (&location, slot) in &expected.cells {
                let any = |is_choice| Value::from(terms.marked_var(slot.value.width(), epoch, is_choice));
                let may_be_poison = side == Side::After as usize && self.programs[side].has_generic_opcodes;
                let forgotten =
                    || if may_be_poison { Value { poison: any(false).bits, ..any(false) } } else { any(false) };
                let held = thread.cells.entry(location).or_insert_with(|| forgotten().into());
                if held.value.width() != slot.value.width() {
                    return Err(Fault::Stuck("a loop is not come to as its header says"));
                }
                match (held.origin == Origin::Undef, slot.origin == Origin::Undef) {
                    (true, false) => *held = any(side == Side::Before as usize).into(),
                    (false, true) if side == Side::Before as usize => {
                        return Err(Fault::Stuck("a loop defines what its header has undefined"));
                    }
                    (_, true) => *held = *slot,
                    (false, false) => {}
                }
            }
        }
        let held = |Field { side, location, low, width }| state.thread(side).cells[&location].value.extract(low, width);
        let expected = invariant.instance(like, |field| held(field).bits, |field| held(field).poison.nonzero());
        carried.iter_mut().zip(&invariant.classes).for_each(|(it, fields)| it.arrivals.push(held(fields[0]).bits));
        let [ours, theirs] = state.threads.each_ref().map(|thread| thread.memory);
        let memory = match (invariant.changes_memory, invariant.poisons_memory) {
            (false, _) => like.threads[1].memory,
            (true, false) => Memory::defined(theirs.bits),
            (true, true) => theirs,
        };

        // The header refines the input, and the output refines the header.
        let at = Point::new(state.path, state.threads[0].stage.min(state.threads[1].stage));
        let line = state.threads[1].line(&self.programs[1]);
        let subject = Subject::new("that a loop carries the same values", line);
        for (location, slot) in &expected.threads[0].cells {
            self.claim(at, state.threads[0].cells[location].value, slot.value, subject, guide);
        }
        for (location, slot) in &expected.threads[1].cells {
            self.claim(at, slot.value, state.threads[1].cells[location].value, subject, guide);
        }
        self.claim_memory(at, [ours, memory], line, &|_| false, guide);
        self.claim_memory(at, [memory, theirs], line, &|_| false, guide);
        self.open -= 1;
        Ok(())
    }
}
