//! The checker: a proof that one function simulates another, taken one small step at a time.
//!
//! The search drives it and is not trusted. Each of its moves is a call that is checked here, and the sequence of its
//! moves is the witness. No sequence leads to [`Simulation::finish`] with obligations that all hold, unless every run
//! of the output is one that the input allows.
//!
//! # The relation
//!
//! A [`State`] stands for pairs of runs. It has a [`Thread`] for each side: a place in the code, a term for each
//! location that is still known, and a term for memory. It also has a path, which is a list of conditions. Two runs are
//! *related* by a state if some values of its variables make the path true and give both runs' locations and memories.
//! Locations are virtual registers, register units and spill slots alike, so that two of them are equal just when they
//! have the same term. Where the input is poison, the output may hold anything.
//!
//! The first state relates all runs from equal beginnings. Every move keeps this true: *each pair of runs is related by
//! a state that is still open, unless both have ended alike or the input has had undefined behaviour*.
//!
//! - [`step`](Simulation::step) runs one instruction of one side. What would be undefined is assumed not to happen in
//!   the input, and must be proved not to happen in the output.
//! - [`split`](Simulation::split) parts a state by any condition, and [`merge`](Simulation::merge) joins states that
//!   are at the same two places. [`decide`](Simulation::decide) takes a branch, which the path must imply.
//! - An *event* is a call, a return or the like. The side that makes one waits until the other makes the same, with
//!   operands and memory that refine it. Both then get the same fresh results. So events are paired along paths.
//! - [`header`](Simulation::header) opens a state of which nothing has been shown yet, and
//!   [`arrive`](Simulation::arrive) closes a state by showing that a header relates all that it relates. Unless
//!   that header is newer than the last, both sides must have moved since, so one runs for ever only if the other does. That is the induction.
//!
//! - [`restate`](Simulation::restate) and its kin give a location, a branch or the input's memory another term. That
//!   term must be the same, or for the input refine the old one. So the two sides come to build the same terms again.
//!
//! Either run may stop for good at an event or in a loop. So a *stage* counts those, and nothing that is assumed in one
//! stage serves an obligation of an earlier one.
//!
//! The output's free choices are variables like any other. The input's are the search's to make, with any term that
//! does not look past a later header. So are the addresses of its stack objects, until it has a frame.
//!
//! `updates` adds atomic updates to this, `frame` spill slots and new frames, and `wave` the lanes of a GPU.

pub mod choices;
mod events;
mod frame;
mod induction;
mod machine;
mod order;
mod outcome;
mod run;
mod state;
mod updates;
mod wave;

use mirtv_ir::Instruction;
use mirtv_machine::{Access, Fault, Located, Objects, Program, Result, Side, Slot, Unit, Value, name_of};
use mirtv_term::{MEMORY, Term, Terms};

use crate::claims::{Claim, Obligation, Subject};
use crate::footprint::Footprint;
use crate::memory::Memory;
use crate::proof::Obligations;
use crate::prove::{Path, Point, Prover};
use choices::Choices;
use mirtv_solver::{Budget, Lemmas};

pub use frame::ARGUMENTS;
pub use induction::{Field, Header, Invariant, Loop};
pub use outcome::{Gift, Outcome};
pub use state::{Fork, Location, Pc, Place, State, Thread, peel};
pub use updates::Attempt;
pub use wave::{Meaning, WaveTerms, is_vector};

/// How many of a path's latest conditions are looked at to see whether it plainly decides another.
const RECENT: usize = 32;

/// What the search says in the middle of a move. Any answers at all are safe.
pub trait Guide<'a> {
    /// The side that tends to run first. The other reads memory as that has.
    fn leader(&self) -> Side;

    /// How the input makes a choice. `key` says what it is about.
    fn choose(&mut self, at: &'a Instruction, width: u32, key: Option<Term<'a>>) -> Pick<'a>;

    /// Hears what the output has where the input may have a choice with this key.
    fn offer(&mut self, key: Term<'a>, value: Term<'a>);

    /// Hears of a value that a side has computed, and may give other bits that equal it, or that equal the input's unless it is poison.
    fn computed(
        &mut self,
        side: Side,
        value: Value<'a>,
        at: Point,
        prover: &mut Prover<'_, 'a>,
        choices: &mut Choices<'a>,
    ) -> Option<Term<'a>>;

    /// Hears of an access, and may give another address that equals the input's.
    fn accessed(
        &mut self,
        side: Side,
        access: Access<'a>,
        at: Point,
        prover: &mut Prover<'_, 'a>,
        choices: &mut Choices<'a>,
    ) -> Option<Term<'a>>;

    /// May make choices in `ours`, which is about to be held against `theirs`.
    fn aim(&mut self, choices: &mut Choices<'a>, ours: Term<'a>, theirs: Term<'a>);
}

pub enum Pick<'a> {
    /// It is made later, or else proved for every value.
    Open,
    Made(Term<'a>),
    /// It is made as the output will make its next choice with the same key.
    Shared,
    /// For memory: it stays as it is.
    Unchanged,
}

pub struct Simulation<'p, 's, 'a> {
    pub prover: Prover<'s, 'a>,
    pub choices: Choices<'a>,
    programs: &'p [Program<'a>; 2],
    ignore_output_flags: bool,
    /// Whether the input has store-exclusives, or clears the monitor.
    spells_out_retries: bool,
    waves: Option<wave::Waves<'a>>,
    /// The units that either side can see, and what each held on entry.
    entry: Vec<(Unit, Term<'a>)>,
    /// The memory on entry, which also has whatever never changes.
    initial: Memory<'a>,
    frames: frame::Frames<'a>,
    claims: Vec<(Claim<'a>, Subject)>,
    accesses: order::Accesses<'a>,
    /// Where memory may be freed.
    barriers: Vec<Point>,
    headers: Vec<induction::Cut<'a>>,
    /// The last number that was given to a stage or to an epoch.
    serial: u32,
    /// How many states have yet to be closed.
    open: usize,
    /// A state has been copied, so nothing can be concluded.
    is_rehearsal: bool,
    /// Some runs have been left out.
    is_partial: bool,
    /// Some claim has a variable that stands for any byte.
    has_probes: bool,
    /// How many terms there were when it began, which no other simulation with the same terms shares.
    identity: u32,
    outcome: Outcome<'a>,
}

impl<'p, 's, 'a> Simulation<'p, 's, 'a> {
    /// Gives the first state too. With `follows_exec`, a wave's `exec` is a register, unless there may be poison.
    pub fn start(
        programs: &'p [Program<'a>; 2],
        (objects, lemmas, budget): (&'s Objects<'a>, &'s Lemmas, &'s Budget),
        ignore_output_flags: bool,
        follows_exec: bool,
    ) -> Result<(Self, State<'a>)> {
        let (terms, model, mut prover) = (objects.terms(), programs[0].model, Prover::new(objects, lemmas, budget));
        let identity = terms.count();
        let given = |unit| objects.wave_frame.filter(|frame| frame.pointer == unit).and_then(|frame| frame.on_entry);
        let on_entry = |unit| given(unit).unwrap_or_else(|| terms.var(model.units[unit].width));
        let entry: Vec<_> = state::units(programs).map(|unit| (unit, on_entry(unit))).collect();
        let top = entry.iter().find(|found| found.0 == model.isa.stack_pointer()).expect("it is among the units").1;
        let frames = frame::Frames::new(programs, &mut prover, top)?;
        let initial = Memory::defined(terms.var(MEMORY));
        let [before, after] = programs
            .each_ref()
            .map(|program| Thread::at_entry(program, &entry, initial, &frames.slots_of(program.side)));
        let mut state = State::new(identity, [before?, after?]);
        if let Some((address, size)) = frames.overwritten {
            let arguments = Slot::from(initial.read(address, size));
            state.threads.iter_mut().for_each(|thread| _ = thread.cells.insert(Location::Slot(ARGUMENTS), arguments));
        }
        if let Some(bottom) = frames.bottom {
            state.threads[0].cells.insert(Location::Unit(model.isa.stack_pointer()), Value::from(bottom).into());
        }
        if let Some(frame) = objects.wave_frame {
            state.threads[0].cells.insert(Location::Unit(frame.pointer), Value::from(frame.above).into());
        }
        let (choices, claims, accesses, barriers, headers) = Default::default();
        let gift = Gift {
            path: Path::ALWAYS,
            event: None,
            results: Vec::new(),
            units: entry.clone(),
            memory: Some(initial.bits),
        };
        let outcome = Outcome { gifts: vec![gift], ..Outcome::default() };
        let mut simulation = Simulation {
            prover,
            choices,
            programs,
            ignore_output_flags,
            entry,
            initial,
            frames,
            claims,
            accesses,
            barriers,
            headers,
            serial: 0,
            open: 1,
            is_rehearsal: false,
            is_partial: false,
            has_probes: false,
            identity,
            waves: wave::Waves::of(terms, programs, follows_exec),
            spells_out_retries: programs[0].function.instructions().any(|found| {
                model.isa.is_store_exclusive(found)
                    || ["CLREX", "clrex"].iter().any(|end| name_of(found).ends_with(end))
            }),
            outcome,
        };
        if simulation.follows_exec() {
            simulation.begin_exactly(&mut state);
        }
        Ok((simulation, state))
    }

    pub fn terms(&self) -> &'a Terms<'a> {
        self.prover.objects.terms()
    }

    fn owns(&self, state: &State<'a>) -> bool {
        state.owner == self.identity && !state.is_scratch && !state.is_broken
    }

    fn next_serial(&mut self) -> u32 {
        self.serial += 1;
        self.serial
    }

    fn resolve(&mut self, value: Value<'a>) -> Value<'a> {
        Value { bits: self.choices.resolve(value.bits), poison: self.choices.resolve(value.poison) }
    }

    /// Claims that `theirs` refines `ours`.
    fn claim(&mut self, at: Point, ours: Value<'a>, theirs: Value<'a>, subject: Subject, guide: &mut dyn Guide<'a>) {
        if ours.width() != theirs.width() {
            self.forbid(at, self.terms().truth(true), subject);
        } else if ours != theirs {
            guide.aim(&mut self.choices, ours.bits, theirs.bits);
            self.claims.push((Claim { ours, theirs, when: self.terms().truth(true), at }, subject));
        }
    }

    /// Claims that `condition` is false.
    fn forbid(&mut self, at: Point, condition: Term<'a>, subject: Subject) {
        let claim = Claim { ours: condition.like(0).into(), theirs: condition.into(), when: condition.like(1), at };
        self.claims.extend((!condition.is_zero()).then_some((claim, subject)));
    }

    /// Where a claim is made that a run will rest on. What the input assumes from now on must not serve to prove it.
    pub fn here(&self, state: &State<'a>) -> Point {
        self.prover.context.so_far(Point::new(state.path, state.threads[0].stage.min(state.threads[1].stage)))
    }

    /// The value of `condition`, if it is a constant or among the latest conditions of the path.
    pub fn known(&self, path: Path, condition: Term<'a>) -> Option<bool> {
        if condition.is_const() {
            return Some(condition.is_ones());
        }
        let (opposite, mut recent) = (!condition, self.prover.paths.conditions(path, Path::ALWAYS).take(RECENT));
        recent.find(|&held| held == condition || held == opposite).map(|held| held == condition)
    }

    /// The state where `condition` holds, and the state where it does not.
    pub fn split(&mut self, state: State<'a>, condition: Term<'a>) -> [State<'a>; 2] {
        self.open += usize::from(!state.is_scratch);
        let objects = self.prover.objects;
        self.is_partial |= !state.is_scratch && self.waves.as_mut().is_some_and(|it| !it.may_split(condition, objects));
        let mut halves = [state.duplicate(), state];
        for (half, condition) in halves.iter_mut().zip([condition, !condition]) {
            half.path = self.prover.paths.extend(half.path, condition);
        }
        halves
    }

    /// Drops every selection at the top of a location or a memory that the path plainly decides.
    pub fn specialise(&self, state: &mut State<'a>) {
        let path = state.path;
        let settle = |term| state::peel(term, |condition| self.known(path, condition));
        for thread in &mut state.threads {
            thread.cells.values_mut().for_each(|slot| slot.value.bits = settle(slot.value.bits));
            thread.memory.bits = settle(thread.memory.bits);
        }
    }

    /// Gives a location other bits, and claims that they are equal to the old ones.
    pub fn restate(&mut self, state: &mut State<'a>, side: Side, location: Location, bits: Term<'a>) {
        let at = self.here(state);
        if let Some(Slot { value, .. }) = state.threads[side as usize].cells.get_mut(&location)
            && value.width() == bits.width()
        {
            let old = std::mem::replace(&mut value.bits, bits);
            self.forbid(at, old.differs(bits), Subject::new("that two values are equal", 0));
        }
    }

    /// Gives the input's next branch another condition, and claims that the two are equal.
    pub fn restate_branch(&mut self, state: &mut State<'a>, condition: Term<'a>, guide: &mut dyn Guide<'a>) {
        let (at, line) = (self.here(state), state.threads[1].line(&self.programs[1]));
        if let Some(fork) = state.threads[0].forks.front_mut() {
            let old = std::mem::replace(&mut fork.condition, condition);
            self.claim(at, old.into(), condition.into(), Subject::new("that a branch goes the same way", line), guide);
        }
    }

    /// Joins states that are at the same places, and wait for the same things.
    pub fn merge(&mut self, mut states: Vec<State<'a>>) -> Result<State<'a>> {
        if states.is_empty() || !states.iter().all(|state| state.can_join(&states[0]) && self.owns(state)) {
            return Err(Fault::Stuck("states that are joined are at different places"));
        } else if states.len() == 1 {
            return Ok(states.remove(0));
        }
        self.open -= states.len() - 1;
        let (path, conditions) = self.prover.paths.join(&states.iter().map(|state| state.path).collect::<Vec<_>>());
        self.follows_exec().then(|| self.match_cohorts(&mut states));
        let latest_era = |side: usize| states.iter().map(|state| self.accesses.era(state.threads[side].stage)).max();
        let latest_eras = [0, 1].map(latest_era);
        let mut joined = State::join(states, path, &conditions, &mut self.choices);
        // What was promised before one arm's call must not come back by way of another arm.
        let mut fresh = None;
        for (thread, latest) in joined.threads.iter_mut().zip(latest_eras) {
            if Some(self.accesses.era(thread.stage)) < latest {
                thread.stage = *fresh.get_or_insert_with(|| self.next_serial());
            }
        }
        self.follows_exec().then(|| self.name_cohorts(&mut joined));
        Ok(joined)
    }

    /// Closes a state in which both sides have left the function or the input is undefined. Of any other it claims
    /// that no run gets there.
    pub fn close(&mut self, state: State<'a>, what: &'static str) {
        if !state.is_scratch && state.owner == self.identity {
            self.open -= 1;
            if !state.is_over() {
                let line = state.threads[1].line(&self.programs[1]);
                self.forbid(self.here(&state), self.terms().truth(true), Subject::new(what, line));
            }
        }
    }

    /// A copy of a state that may be used in place of it. The simulation can then show the way to a proof, but is none.
    pub fn rehearse(&mut self, saved: &State<'a>) -> State<'a> {
        self.is_rehearsal = true;
        self.open += 1;
        State { is_scratch: false, ..saved.duplicate() }
    }

    pub fn is_rehearsal(&self) -> bool {
        self.is_rehearsal
    }

    /// What is left to prove.
    pub fn finish(mut self) -> std::result::Result<(Obligations<'s, 'a>, Outcome<'a>), Located> {
        let fail = |why| Err(Located { fault: Fault::Stuck(why), side: Side::After, line: 0 });
        if !self.frames.has_only_known_tops(&mut self.choices) {
            return fail("the stack pointer takes a value that may be above the frame");
        } else if self.waves.as_ref().is_some_and(wave::Waves::is_spent) {
            return fail("out of memory");
        }
        let choices = &mut self.choices;
        self.prover.context.resolve(|term| choices.resolve(term));
        self.prover.paths.resolve(|term| choices.resolve(term));
        let mut obligations = Vec::new();
        for (claim, subject) in std::mem::take(&mut self.claims) {
            let (ours, theirs) = (self.resolve(claim.ours), self.resolve(claim.theirs));
            let claim = Claim { ours, theirs, when: self.choices.resolve(claim.when), ..claim };
            obligations.extend(claim.goals().into_iter().map(|goal| Obligation { goal, subject }));
        }
        let restricts_choices = self.has_probes
            || self.choices.has_uniform()
            || self.accesses.made[0].iter().any(|it| it.1.address.has_choice());
        obligations.extend(self.footprints());
        obligations.retain(|obligation| !obligation.goal.holds.is_ones());
        obligations.sort_by_key(|obligation| obligation.goal.at.stage);
        let mut carried: Vec<_> = self.headers.into_iter().flat_map(|cut| cut.carried).collect();
        carried.iter_mut().flat_map(|it| &mut it.arrivals).for_each(|value| *value = self.choices.resolve(*value));
        let is_partial = self.open > 0 || self.is_rehearsal || self.is_partial;
        let restricts_choices = restricts_choices || self.outcome.gifts.iter().skip(1).any(|gift| gift.event.is_none());
        let Outcome { values: [values, _], sums: [sums, _], dropped_tests: [tests, _], .. } = &mut self.outcome;
        [values, sums, tests].into_iter().flatten().for_each(|(_, term)| *term = self.choices.resolve(*term));
        let (prover, has_probes) = (self.prover, self.has_probes);
        let obligations = Obligations { prover, left: obligations, carried, is_partial, restricts_choices, has_probes };
        Ok((obligations, Outcome { wave: self.waves.map(|waves| waves.terms), ..self.outcome }))
    }

    /// That the output touches only what it may, and all that it must.
    fn footprints(&mut self) -> Vec<Obligation<'a>> {
        let [ours, theirs] = std::mem::take(&mut self.accesses.made).map(|mut made| {
            for (_, Access { address, length, .. }, _) in &mut made {
                (*address, *length) = (self.choices.resolve(*address), self.choices.resolve(*length));
            }
            made.sort_by_key(|found| found.0.stage);
            made
        });
        self.barriers.sort_by_key(|barrier| barrier.stage);
        let footprint = |made: &[(Point, Access<'a>, u32)]| {
            Footprint::new(
                &self.programs[0],
                made.iter().map(|&(at, access, _)| (at, access)).collect(),
                &self.barriers,
            )
        };
        let mut allowed = footprint(&ours);
        self.outcome.accesses = allowed.all.clone();
        let mut left = Vec::new();
        for &made in &theirs {
            let is_argument = self.frames.is_constant_argument(made.1);
            left.extend(allowed.obligations(made, is_argument, &self.programs[1], &self.prover));
        }
        // What must be made needs an access in the same direction that no later pass may drop either.
        for writes in [false, true] {
            let is_kept =
                |access: &Access| access.copying.contains(mirtv_machine::Copying::CALLED) && access.writes == writes;
            let kept: Vec<_> = theirs.iter().filter(|found| is_kept(&found.1)).copied().collect();
            let (mut made, kept) = (footprint(&kept), ours.iter().filter(|found| is_kept(&found.1)));
            left.extend(kept.filter_map(|&(at, access, _)| made.includes((at, access), &self.prover)));
            self.has_probes |= made.has_probes;
        }
        self.has_probes |= allowed.has_probes;
        left
    }
}
