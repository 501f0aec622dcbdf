//! Atomic updates, and the loops that try one again until its store succeeds.
//!
//! An update begins with an event, which gives both sides the value read. What it writes is compared once both have
//! gone past its store: at their next event, or when the search asks. If the input has store-exclusives of its own,
//! each is an event like any other. If it has none, an attempt whose store fails is no event at all, and stores fail
//! only finitely often.

use mirtv_machine::{Completion, Event, EventKind, Fault, Machine, Result, Side, Strength, Value};
use mirtv_term::Term;

use super::run::Run;
use super::{Guide, Simulation, State, Thread};
use crate::claims::Subject;
use crate::memory::Memory;
use crate::prove::{Path, Point};

/// An update that has begun, and has not been compared.
#[derive(Clone, Copy)]
pub(super) struct Update<'a> {
    /// The stages before and after its event, and the memories.
    pub stages: [u32; 2],
    pub memories: [Memory<'a>; 2],
    /// `None` once nothing can complete it.
    pub address: Option<Term<'a>>,
    pub begun: Strength,
    pub written: Value<'a>,
    /// As [`Completion::guarantees`] gives them.
    pub guarantees: Term<'a>,
    /// Whether its store has failed.
    pub has_failed: Term<'a>,
    pub line: u32,
}

impl<'a> Update<'a> {
    /// Makes it `other` where `condition` holds. The two have one event.
    pub fn join(&mut self, condition: Term<'a>, other: Self) {
        self.address = self.address.filter(|_| self.address == other.address);
        self.written = Value::select(condition, other.written, self.written);
        self.guarantees = condition.select(other.guarantees, self.guarantees);
        self.has_failed = condition.select(other.has_failed, self.has_failed);
    }
}

/// The output's thread at the start of any attempt.
pub struct Attempt<'a> {
    path: Path,
    thread: Thread<'a>,
}

impl<'a> Simulation<'_, '_, 'a> {
    pub(super) fn compare_updates(
        &mut self,
        at: Point,
        updates: [Option<Update<'a>>; 2],
        guide: &mut dyn Guide<'a>,
    ) -> Result<()> {
        match updates {
            [None, None] => {}
            [Some(ours), Some(theirs)] if ours.stages[1] == theirs.stages[1] => {
                let subject = Subject::new("that an atomic update writes the same value", theirs.line);
                self.claim(at, ours.written, theirs.written, subject, guide);
                let subject = Subject::new("that an update is as atomic and as ordered on every path", theirs.line);
                self.forbid(at, (ours.guarantees & !theirs.guarantees).nonzero(), subject);
            }
            _ => return Err(Fault::Stuck("the two sides have different effects")),
        }
        Ok(())
    }

    /// Compares the updates that both sides have begun, which nothing can then complete.
    pub fn settle_updates(&mut self, state: &mut State<'a>, guide: &mut dyn Guide<'a>) {
        if state.waiting.is_empty() && state.threads.iter().all(|thread| thread.update.is_some()) {
            let (at, updates) = (self.here(state), state.threads.each_mut().map(|thread| thread.update.take()));
            state.is_broken |= self.compare_updates(at, updates, guide).is_err();
        }
    }

    /// Notes a state to which the output may come back. It should have forgotten what an attempt writes.
    pub fn attempt(&self, state: &State<'a>) -> Option<Attempt<'a>> {
        let thread = state.thread(Side::After);
        let is_idle = state.waiting.is_empty() && thread.update.is_none() && self.owns(state);
        is_idle.then(|| Attempt { path: state.path, thread: thread.clone() })
    }

    /// Closes a state whose output is as at the start of an attempt, by claiming that its store has failed.
    pub fn retry(&mut self, state: State<'a>, Attempt { path, thread: start }: &Attempt<'a>) -> Result<()> {
        let thread = state.thread(Side::After);
        let is_only_effect = |update: &Update<'a>| {
            (update.stages, update.memories) == ([start.stage, thread.stage], [start.memory, thread.memory])
        };
        let is_back = self.owns(&state)
            && thread.position() == start.position()
            && self.prover.paths.begins_with(state.path, *path)
            && start.cells.iter().all(|(location, slot)| thread.cells.get(location) == Some(slot));
        let update = thread.update.filter(|update| is_back && is_only_effect(update));
        let update = update.ok_or(Fault::Unsupported("a store-exclusive loop with other effects".into()))?;
        let subject = Subject::new("that a loop goes round only for a failed store-exclusive", update.line);
        self.forbid(self.here(&state), !update.has_failed, subject);
        self.open -= 1;
        Ok(())
    }
}

impl<'a> Run<'_, '_, '_, 'a> {
    pub(super) fn abandon(&mut self) -> Result<()> {
        self.thread().update.iter_mut().for_each(|update| update.address = None);
        if self.simulation.spells_out_retries {
            self.event(Event::new(EventKind::Volatile, "clearing the exclusive monitor"))?;
        }
        Ok(())
    }

    pub(super) fn complete(&mut self, address: Term<'a>, wanted: Completion<'a>, exclusive: bool) -> Result<Term<'a>> {
        let is_event = exclusive && self.simulation.spells_out_retries || self.skipped.is_some();
        let fits =
            |update: &Update<'a>| update.address == Some(address) && update.written.width() == wanted.value.width();
        let Some(mut update) = self.thread().update.filter(|update| fits(update) && !is_event) else {
            let event = Event::lone_store_exclusive(address, wanted.value, wanted.writes, wanted.strength);
            return Ok(wanted.writes & self.event(event)?[0]);
        };
        let succeeds = if exclusive { self.fresh(1) } else { wanted.succeeds };
        self.simulation.outcome.successes.extend(exclusive.then_some((self.state.path, succeeds)));
        let done = Completion { writes: wanted.writes & succeeds, succeeds, ..wanted };
        update.written = Value::select(done.writes, done.value, update.written);
        (update.address, update.guarantees, update.has_failed) = (None, done.guarantees(update.begun), !succeeds);
        self.thread().update = Some(update);
        Ok(done.writes)
    }
}
