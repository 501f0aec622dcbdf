//! Loops: states that stand for the start of any iteration.
//!
//! A header holds only variables of its own and terms from before its loop. So on each arrival all variables that were
//! made in the loop can be given new values, and nothing that is known of the earlier ones is lost.

use mirtv_machine::{Fault, Origin, Result, Side, Slot, Value};
use mirtv_term::{MEMORY, Term};

use super::{Gift, Guide, Location, Simulation, State};
use crate::prove::{Path, Point};
use crate::symbolic::memory::Memory;
use crate::symbolic::obligations::Subject;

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
    /// The classes that may be poison.
    pub poisoned: Vec<usize>,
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
}

/// The value with each of a location's fields replaced by that of its class.
fn with_classes<'a>(state: &mut State<'a>, classes: &[Vec<Field>], values: &[Value<'a>]) {
    for (fields, &value) in classes.iter().zip(values) {
        for field in fields {
            let slot =
                state.threads[field.side as usize].cells.get_mut(&field.location).expect("each field has been checked");
            slot.value = slot.value.insert(field.low, value);
        }
    }
}

impl<'a> Simulation<'_, '_, 'a> {
    pub fn begin_loop(&mut self, path: Path) -> Loop {
        Loop { path, rest: path, epoch: self.next_serial() }
    }

    /// Opens a state at the places of `like`.
    pub fn header(&mut self, nest: &mut Loop, like: &State<'a>, invariant: Invariant) -> Result<(Header, State<'a>)> {
        let (terms, epoch) = (self.terms(), self.next_serial());
        let mut like =
            State { has_frame: like.has_frame, is_released: like.is_released, ..State::new(like.threads.clone()) };
        for slot in like.threads[0].cells.values_mut() {
            slot.value = self.resolve(slot.value);
        }
        let is_old = |term: Term| term.epoch() < nest.epoch;
        for (fields, field) in
            invariant.classes.iter().flat_map(|fields| fields.iter().map(move |field| (fields, field)))
        {
            let fits = |slot: &&mut Slot| {
                field.width == fields[0].width
                    && field.width > 0
                    && field.low.checked_add(field.width).is_some_and(|end| end <= slot.value.width())
            };
            let slot = like.threads[field.side as usize].cells.get_mut(&field.location).filter(fits);
            let slot = slot.ok_or(Fault::Stuck("an invariant names what is not there"))?;
            if slot.origin == Origin::Undef {
                *slot = Value::from(terms.zero(slot.value.width())).into();
            }
            slot.value = slot.value.insert(field.low, terms.zero(field.width).into());
        }
        let memory = like.threads[1].memory;
        let mut values = like.threads.iter().flat_map(|thread| thread.cells.values());
        if !values.all(|slot| is_old(slot.value.bits) && is_old(slot.value.poison))
            || !(invariant.changes_memory || is_old(memory.bits) && is_old(memory.poison))
            || invariant.classes.iter().any(Vec::is_empty)
            || like.threads.iter().any(|thread| !thread.forks.is_empty())
        {
            return Err(Fault::Stuck("an invariant keeps what its loop has computed"));
        }

        let fresh = |width| terms.marked_var(width, epoch, false);
        let variable = |(index, fields): (usize, &Vec<Field>)| {
            let bits = fresh(fields[0].width);
            if invariant.poisoned.contains(&index) { Value { bits, poison: fresh(bits.width()) } } else { bits.into() }
        };
        let mut state = like.duplicate();
        with_classes(
            &mut state,
            &invariant.classes,
            &invariant.classes.iter().enumerate().map(variable).collect::<Vec<_>>(),
        );
        let memory = match (invariant.changes_memory, invariant.poisons_memory) {
            (false, _) => memory,
            (true, false) => Memory::defined(fresh(MEMORY)),
            (true, true) => Memory { bits: fresh(MEMORY), poison: fresh(MEMORY) },
        };
        for thread in &mut state.threads {
            (thread.memory, thread.stage, thread.has_moved) = (memory, epoch, false);
        }
        let is_meant = fresh(1);
        (state.path, state.epoch) = (self.prover.paths.extend(nest.rest, is_meant), epoch);
        nest.rest = self.prover.paths.extend(nest.rest, !is_meant);
        // A loop may call what frees memory, and the next iteration comes after that.
        self.barriers.extend(invariant.changes_memory.then(|| Point::new(state.path, epoch - 1)));
        let (results, units) = Default::default();
        self.outcome.gifts.push(Gift { path: state.path, event: None, results, units, memory: Some(memory.bits) });
        self.open += 1;
        self.headers.push(Cut { path: nest.path, epoch, like, invariant });
        Ok((Header(self.headers.len() - 1), state))
    }

    /// Closes a state by claiming that a header relates all the runs that it does.
    pub fn arrive(&mut self, mut state: State<'a>, header: Header, guide: &mut dyn Guide<'a>) -> Result<()> {
        let Cut { path, epoch, like, invariant } = &self.headers[header.0];
        if !state.can_join(like)
            || *epoch <= state.epoch && !state.threads.iter().all(|thread| thread.has_moved)
            || !self.prover.paths.begins_with(state.path, *path)
            || state.is_released && !like.is_released
            || state.has_frame && !like.has_frame
        {
            return Err(Fault::Stuck("a loop is not come to as its header says"));
        }
        let (terms, epoch) = (self.terms(), state.epoch);
        for (side, (thread, expected)) in state.threads.iter_mut().zip(&like.threads).enumerate() {
            for (&location, slot) in &expected.cells {
                let any = |is_choice| Value::from(terms.marked_var(slot.value.width(), epoch, is_choice)).into();
                let held = thread.cells.entry(location).or_insert_with(|| any(false));
                match (held.origin == Origin::Undef, slot.origin == Origin::Undef) {
                    (true, false) => *held = any(side == Side::Before as usize),
                    (false, true) if side == Side::Before as usize => {
                        return Err(Fault::Stuck("a loop defines what its header has undefined"));
                    }
                    (_, true) => *held = *slot,
                    (false, false) => {}
                }
            }
        }
        let leader = |(index, fields): (usize, &Vec<Field>)| {
            let Field { side, location, low, width } = fields[0];
            let value = state.thread(side).cells[&location].value.extract(low, width);
            if invariant.poisoned.contains(&index) { value } else { value.bits.into() }
        };
        let mut expected = like.duplicate();
        with_classes(
            &mut expected,
            &invariant.classes,
            &invariant.classes.iter().enumerate().map(leader).collect::<Vec<_>>(),
        );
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
