//! What may be in flight at each instruction, by data flow.
//!
//! A state has an upper bound for each counter, and the claims of the operations that may not have completed. Each claim
//! has an *age*: at least so many operations have entered its queue behind it. None of those completes sooner, so once
//! the counter is down to the age, the claim is gone. Where paths meet, bounds take the maximum and ages the minimum.

use std::collections::BTreeSet;

use mirtv_ir::{BlockId, Instruction, Operand};
use mirtv_machine::Program;

use super::counters::{self, Counter, Limit};
use super::roles::is_call;
use super::traffic::{Claim, Operation, Queue, operations};
use crate::chip::Chip;
use crate::rules::is_entry_point;

/// More than any wait can name.
const MANY: u8 = 64;

/// The wave stalls before it has more in flight.
const MOST_EXPORTS: u8 = 7;

/// An upper bound for each [`Counter`].
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) struct Bounds([u8; Counter::ALL.len()]);

impl Bounds {
    pub fn are_within(self, limit: Limit) -> bool {
        self.0[limit.counter as usize] <= limit.most
    }
}

#[derive(Clone, PartialEq)]
struct Pending {
    claim: Claim,
    counter: Counter,
    queue: Option<Queue>,
}

#[derive(Clone, Default)]
pub(super) struct State {
    bounds: Bounds,
    /// Each with its age.
    pending: Vec<(Pending, u8)>,
    /// A bit for each counter on which a caller may have left loads, into any register.
    inherited: u8,
    /// The same, for anything but cache controls whose end nobody waits for.
    busy: u8,
}

impl State {
    fn on_entry(program: &Program, chip: Chip) -> State {
        let convention = program.calling_convention();
        let is_launched = is_entry_point(convention) && convention != "amdgpu_cs_chain"
            || program.function.info.get("isEntryFunction").is_some_and(|stated| stated == "true");
        if is_launched {
            return State::default();
        }
        let mut state = State::after_call(chip);
        for counter in Counter::ALL.into_iter().filter(|&it| it != Counter::Store && it != Counter::Transfer) {
            state.bounds.0[counter.on(chip) as usize] = MANY;
            state.inherited |= 1 << counter.on(chip) as u8;
        }
        state.busy = state.inherited;
        state
    }

    /// No function waits for its stores, where they have a counter of their own.
    fn after_call(chip: Chip) -> State {
        let mut state = State::default();
        if chip.generation >= 10 {
            state.bounds.0[Counter::Store as usize] = MANY;
            state
                .pending
                .push((Pending { claim: Claim::WritesScratch(false), counter: Counter::Store, queue: None }, 0));
        }
        state
    }

    pub fn bounds(&self) -> Bounds {
        let mut bounds = self.bounds;
        bounds.0[Counter::Transfer as usize] = self.claims().any(|claim| *claim == Claim::WritesLds).into();
        bounds
    }

    pub fn claims(&self) -> impl Iterator<Item = &Claim> {
        self.pending.iter().map(|(pending, _)| &pending.claim)
    }

    pub fn has_callers_loads(&self) -> bool {
        self.inherited != 0
    }

    /// Whether no access is in flight but stores that have a counter of their own.
    pub fn is_quiet(&self) -> bool {
        self.busy & !(1 << Counter::Store as u8) == 0
    }

    fn wait(&mut self, Limit { counter, most }: Limit) {
        let bound = &mut self.bounds.0[counter as usize];
        *bound = most.min(*bound);
        let drained = u8::from(most == 0) << counter as u8;
        (self.inherited, self.busy) = (self.inherited & !drained, self.busy & !drained);
        self.pending.retain(|(pending, age)| match counter {
            Counter::Transfer => pending.claim != Claim::WritesLds,
            _ => pending.counter != counter || *age < most,
        });
    }

    fn issue(&mut self, Operation { counter, queue, claims, is_idle }: Operation) {
        let bound = &mut self.bounds.0[counter as usize];
        *bound = MANY.min(*bound + 1);
        self.busy |= u8::from(!is_idle) << counter as u8;
        for (older, age) in &mut self.pending {
            if queue.is_some() && (older.counter, older.queue) == (counter, queue) {
                *age = MANY.min(*age + 1);
            }
        }
        if counter == Counter::Export {
            *bound = MOST_EXPORTS.min(*bound);
            self.pending.retain(|(older, age)| older.counter != counter || *age < MOST_EXPORTS);
        }
        for claim in claims {
            self.add(&Pending { claim, counter, queue }, 0);
        }
    }

    /// Gives whether that is news.
    fn add(&mut self, pending: &Pending, age: u8) -> bool {
        match self.pending.iter_mut().find(|known| known.0 == *pending) {
            Some((_, known)) if *known <= age => return false,
            Some((_, known)) => *known = age,
            None => self.pending.push((pending.clone(), age)),
        }
        true
    }

    /// Gives whether anything changes.
    fn join(&mut self, other: &State) -> bool {
        let old = (self.bounds, self.inherited, self.busy);
        self.bounds.0.iter_mut().zip(other.bounds.0).for_each(|(ours, theirs)| *ours = theirs.max(*ours));
        (self.inherited, self.busy) = (self.inherited | other.inherited, self.busy | other.busy);
        let mut changes = old != (self.bounds, self.inherited, self.busy);
        for (pending, age) in &other.pending {
            changes |= self.add(pending, *age);
        }
        changes
    }
}

pub(super) struct Flight<'f> {
    pub program: &'f Program<'f>,
    pub chip: Chip<'f>,
    /// For each block that can be reached.
    on_entry: Vec<Option<State>>,
}

impl<'f> Flight<'f> {
    pub fn of(program: &'f Program<'f>, chip: Chip<'f>) -> Self {
        let mut flight = Flight { program, chip, on_entry: vec![None; program.function.blocks.len()] };
        let Some(first) = flight.on_entry.first_mut() else { return flight };
        *first = Some(State::on_entry(program, chip));
        let mut work = BTreeSet::from([BlockId(0)]);
        while let Some(block) = work.pop_first() {
            let mut leaving = Vec::new();
            let at_end = flight.run(block, |instruction, state| {
                let targets = instruction.operands.iter();
                leaving.extend(
                    targets
                        .filter_map(|it| if let Operand::Block(to) = it { Some((*to, state.clone())) } else { None }),
                );
            });
            leaving.extend(program.cfg.successors(block).iter().filter_map(|&next| Some((next, at_end.clone()?))));
            for (next, state) in leaving {
                let known = &mut flight.on_entry[next.0 as usize];
                if known.is_none() | known.get_or_insert_default().join(&state) {
                    work.insert(next);
                }
            }
        }
        flight
    }

    /// Shows `visit` each instruction with what is in flight as it begins, and gives the state at the block's end.
    pub fn run(&self, block: BlockId, mut visit: impl FnMut(&'f Instruction, &State)) -> Option<State> {
        let mut state = self.on_entry[block.0 as usize].clone()?;
        for instruction in &self.program.function.block(block).instructions {
            counters::built_in(instruction).into_iter().for_each(|limit| state.wait(limit));
            visit(instruction, &state);
            counters::limits(self.chip, instruction).into_iter().flatten().for_each(|limit| state.wait(limit));
            operations(self.program, self.chip, instruction).into_iter().for_each(|operation| state.issue(operation));
            if is_call(instruction) {
                state = State::after_call(self.chip);
            }
        }
        Some(state)
    }

    pub fn blocks(&self) -> impl Iterator<Item = BlockId> + use<> {
        (0..self.on_entry.len() as u32).map(BlockId)
    }

    /// The bounds before each instruction of a block, and then at its end. `None` if it never runs.
    pub fn bounds_in(&self, block: BlockId) -> Option<Vec<Bounds>> {
        let mut all = Vec::new();
        let at_end = self.run(block, |_, state| all.push(state.bounds()))?;
        all.push(at_end.bounds());
        Some(all)
    }
}
