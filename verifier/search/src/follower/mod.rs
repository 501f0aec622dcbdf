//! Running the input along the output's trace.

mod claims;
mod memories;
mod milestones;

use std::cell::RefCell;
use std::collections::VecDeque;
use std::rc::Rc;

use mirtv_check::prove::{Assumed, Path, Point};
use mirtv_check::symbolic::memory::Memory;
use mirtv_check::symbolic::obligations::{Claim, Subject};
use mirtv_check::symbolic::registers::{Arrivals, Location};
use mirtv_check::symbolic::relations::Relation;
use mirtv_check::symbolic::role::{Carried, Place, Role};
use mirtv_check::symbolic::wave::Marks;
use mirtv_ir::BlockId;
use mirtv_machine::{Access, Completion, Event, Program, Strength, Unit, Value};
use mirtv_solver::Work;
use mirtv_term::{MEMORY, Op, Term};
use rustc_hash::FxHashMap;

use crate::lockstep::Strategy;
use crate::recorder::{Exits, Snapshot, Trace};
use crate::sweep::Sweeper;
use mirtv_check::simulation::choices::Choices;

/// How many of the output's later accesses, or memories, are tried as the partner of one of the input's.
const LOOK_AHEAD: usize = 3;

/// A loop of the input's that runs with one of the output's.
pub struct Pairing<'a> {
    pub milestone: usize,
    pub relations: Vec<Relation>,
    pub entry: (Point, Snapshot<'a>),
    pub repeat: Option<(Point, Snapshot<'a>)>,
    /// The units whose values at the header the input has taken from the output.
    pub followed: Rc<RefCell<Vec<Unit>>>,
}

/// An atomic update of the input's, as far as it has got.
pub struct Update<'a> {
    pub at: Point,
    pub written: Value<'a>,
    pub strength: Strength,
    /// As in [`Milestone`](crate::recorder::Milestone).
    pub begun: Strength,
    pub guarantees: Term<'a>,
}

pub struct Follower<'t, 'a> {
    program: &'t Program<'a>,
    trace: &'t Trace<'a>,
    strategy: &'t Strategy,
    sweeper: Sweeper<'t, 'a>,
    /// The first of the output's milestones that has not been passed.
    pub cursor: usize,
    /// The least stage that assumptions may have, which is past any milestone that the output lacks.
    floor: u32,
    epoch: u32,
    offers_taken: FxHashMap<(Term<'a>, u32), usize>,
    /// For a memory that is not the output's, the last one that was and the bytes written since.
    unsynced: FxHashMap<Memory<'a>, (Memory<'a>, Option<u64>)>,
    /// The output's accesses on each path and at each stage that have no partner yet.
    waiting: FxHashMap<(Path, u32), VecDeque<Access<'a>>>,
    pub choices: Choices<'a>,
    pub claims: Vec<(Claim<'a>, Subject)>,
    pub accesses: Vec<(Point, Access<'a>)>,
    pub pairings: Vec<Pairing<'a>>,
    pub updates: FxHashMap<usize, Update<'a>>,
    /// An opcode without a model that only one side has.
    pub lone_opaque: Option<String>,
    /// As [`Trace::values`].
    pub values: Vec<(u32, Term<'a>)>,
    pub observes: bool,
    pub returns_poison: bool,
    pub has_probes: bool,
}

impl<'t, 'a> Follower<'t, 'a> {
    /// `mark` is how many terms there were when the output had run.
    pub fn new(program: &'t Program<'a>, trace: &'t Trace<'a>, strategy: &'t Strategy, mark: u32) -> Self {
        let mut waiting: FxHashMap<_, VecDeque<_>> = FxHashMap::default();
        trace
            .accesses
            .iter()
            .for_each(|(at, access, _)| waiting.entry((at.path, at.stage)).or_default().push_back(*access));
        let (offers_taken, unsynced, choices, claims, accesses, pairings, updates) = Default::default();
        Follower {
            program,
            trace,
            strategy,
            sweeper: Sweeper::new(mark, &trace.values),
            cursor: 0,
            floor: 0,
            epoch: 0,
            offers_taken,
            unsynced,
            waiting,
            choices,
            claims,
            accesses,
            pairings,
            updates,
            lone_opaque: None,
            values: Vec::new(),
            observes: false,
            returns_poison: false,
            has_probes: false,
        }
    }

    fn point(&self, path: Path) -> Point {
        Point::new(path, self.cursor as u32)
    }

    /// Where what happens now may be assumed from.
    fn assuming_point(&self, path: Path) -> Point {
        Point::new(path, self.floor.max(self.cursor as u32))
    }

    pub fn resolve(&mut self, value: Value<'a>) -> Value<'a> {
        Value { bits: self.choices.resolve(value.bits), poison: self.choices.resolve(value.poison) }
    }

    fn fresh(&self, at: &Place<'_, '_, 'a>, width: u32) -> Term<'a> {
        at.arrivals.terms.marked_var(width, self.epoch, false)
    }

    fn follow_exits(&mut self, at: &mut Place<'_, '_, 'a>, ours: &mut Vec<(BlockId, Term<'a>)>, theirs: &Exits<'a>) {
        let (point, terms) = (at.prover.context.so_far(self.point(at.state.path)), at.arrivals.terms);
        let to = |exits: &[(BlockId, Term<'a>)], block| {
            exits.iter().find(|exit| exit.0 == block).map_or(terms.truth(false), |exit| exit.1)
        };
        for block in ours.iter().chain(&theirs.conditions).map(|exit| exit.0).collect::<std::collections::BTreeSet<_>>()
        {
            let subject = Subject::new("that a branch goes the same way", 0);
            self.claim(point, to(ours, block).into(), to(&theirs.conditions, block).into(), subject);
        }
        ours.clone_from(&theirs.conditions);
        if !ours.is_empty() {
            self.claim_memory(point, at.state.memory, theirs.memory, 0, |_| false);
            at.state.memory = theirs.memory;
        }
    }
}

pub fn read_unit<'a>(snapshot: &Snapshot<'a>, unit: Unit, arrivals: &Arrivals<'a>) -> Value<'a> {
    snapshot.registers.read(Location::Unit(unit), arrivals)
}

impl<'a> Role<'a> for Follower<'_, 'a> {
    fn epoch(&self) -> u32 {
        self.epoch
    }

    fn choose(&mut self, at: Place<'_, '_, 'a>, width: u32, key: Option<Term<'a>>) -> Term<'a> {
        let key =
            key.filter(|_| self.strategy.takes_offers || width == MEMORY).map(|key| (self.choices.resolve(key), width));
        if let Some((key, offers)) = key.and_then(|key| self.trace.offers.get_key_value(&key)) {
            let taken = self.offers_taken.entry(*key).or_default();
            let offer = offers[(*taken).min(offers.len() - 1)];
            *taken += 1;
            if offer.epoch() <= self.epoch {
                return offer;
            }
        }
        // A liberty that the output neither has nor settles is first tried as not taken.
        if let Some((key, 1)) = key.filter(|(key, _)| matches!(key.op(), Op::Apply(_))) {
            return key.terms().truth(false);
        }
        if width == MEMORY { at.state.memory.bits } else { at.arrivals.terms.marked_var(width, self.epoch, true) }
    }

    fn keep_uniform(&mut self, choice: Term<'a>, marks: &Rc<Marks<'a>>) {
        self.choices.keep_uniform(choice, marks);
    }

    fn define(&mut self, at: Place<'_, '_, 'a>, value: Value<'a>) -> Value<'a> {
        let value = self.resolve(value);
        let value = Value { bits: self.sweeper.sweep(value.bits, at.prover), ..value };
        let bits = self.sweeper.sweep_unless_poison(value, at.prover).unwrap_or(value.bits);
        self.values.push((at.line, bits));
        Value { bits, ..value }
    }

    fn join(&mut self, at: Place<'_, '_, 'a>, phis: &mut [Value<'a>]) {
        let Some(theirs) = self.trace.phis.get(&at.visit).filter(|_| self.strategy.speculates) else { return };
        for (index, ours) in phis.iter_mut().enumerate().filter(|(_, ours)| ours.bits.has_choice()) {
            let candidates =
                theirs.iter().cycle().skip(index).take(theirs.len()).filter(|other| other.width() >= ours.width());
            let _ = candidates
                .take(8)
                .any(|other| crate::choices::hit(&mut self.choices, ours.bits, other.bits.trunc(ours.width())));
        }
    }

    fn undefined_if(&mut self, at: Place<'_, '_, 'a>, condition: Term<'a>, _: &'static str) {
        at.prover.context.assume(self.assuming_point(at.state.path), Assumed::True(!self.choices.resolve(condition)));
    }

    fn amend(&mut self, at: Place<'_, '_, 'a>, update: usize, completion: Completion<'a>) {
        let Completion { value, writes: when, strength, .. } = completion;
        let stage = self.cursor as u32;
        if let Some(update) = self.updates.get_mut(&update) {
            let here = at.prover.paths.beyond(at.state.path, at.prover.paths.common(at.state.path, update.at.path));
            *update = Update {
                at: update.at.at_stage(stage),
                written: Value::select(here & when, value, update.written),
                strength: update.strength | strength,
                begun: update.begun,
                guarantees: update.guarantees | completion.guarantees(update.begun) & here.repeat(2),
            };
        }
    }

    fn leave_block(&mut self, mut at: Place<'_, '_, 'a>, exits: &mut Vec<(BlockId, Term<'a>)>) {
        let (trace, path) = (self.trace, at.state.path);
        for exit in exits.iter_mut() {
            exit.1 = self.define(at.reborrow(), exit.1.into()).bits;
        }
        if let Some(theirs) =
            trace.exits.get(&at.visit).filter(|theirs| self.strategy.speculates && theirs.path == path)
        {
            self.follow_exits(&mut at, exits, theirs);
        } else if exits.len() > 1 {
            let mut theirs: Vec<_> = trace.exits.iter().filter(|(_, theirs)| theirs.path == path).collect();
            at.prover.budget.charge(Work::Cut, trace.exits.len());
            theirs.sort_by_key(|(visit, _)| visit.abs_diff(at.visit));
            let conditions: Vec<_> = theirs
                .iter()
                .flat_map(|(_, theirs)| &theirs.conditions)
                .map(|exit| exit.1)
                .filter(|c| !c.is_const())
                .collect();
            for exit in exits.iter_mut().filter(|exit| !conditions.contains(&exit.1)) {
                exit.1 =
                    self.equal_here(&mut at, exit.1, conditions.iter().copied().take(4 * LOOK_AHEAD)).unwrap_or(exit.1);
            }
        }
        exits.iter().for_each(|exit| self.sweeper.share(exit.1, at.prover));
    }

    fn access(&mut self, at: Place<'_, '_, 'a>, access: Access<'a>) -> Term<'a> {
        self.follow_access(at, access)
    }

    fn loaded(&mut self, value: Value<'a>) -> Value<'a> {
        Value { bits: self.trace.loads.assemble(value.bits), poison: self.trace.loads.assemble(value.poison) }
    }

    fn wrote(&mut self, at: Place<'_, '_, 'a>, previous: Memory<'a>, bytes: Option<u64>) {
        self.follow_write(at, previous, bytes)
    }

    fn event(&mut self, at: Place<'_, '_, 'a>, event: Event<'a>) -> (Option<usize>, Vec<Term<'a>>) {
        self.follow_event(at, event)
    }

    fn enter_loop(&mut self, at: Place<'_, '_, 'a>, carried: &mut [Carried<'a>], kept: Vec<u32>) -> Option<usize> {
        self.follow_into_loop(at, carried, kept)
    }

    fn repeat_loop(&mut self, at: Place<'_, '_, 'a>, number: usize, values: Vec<Value<'a>>) {
        self.follow_round_loop(at, number, values)
    }
}
