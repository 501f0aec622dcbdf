//! Running the source along the target's trace.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::rc::Rc;

use mirtv_ir::BlockId;
use rustc_hash::FxHashMap;

use super::choices::Choices;
use super::executor::{Carried, Place, Role};
use super::lockstep::Strategy;
use super::memory::{Difference, Memory, Range};
use super::obligations::{Claim, Subject};
use super::recorder::{Exits, Milestone, Snapshot, Trace};
use super::registers::{Arrivals, Location, Supply};
use super::relations::{self, Fit, Relation};
use super::sweep::Sweeper;
use crate::machine::{Access, Event, EventKind, Program, Side, Strength, Value};
use crate::prove::{Assumed, Depth, Goal, Path, Point, Prover};
use crate::semantics::Unit;
use crate::term::{MEMORY, Term};

/// How many of the target's later accesses, or memories, are tried as the partner of one of the source's.
const LOOK_AHEAD: usize = 3;

/// A loop of the source's that runs with one of the target's.
pub struct Pairing<'a> {
    pub milestone: usize,
    pub relations: Vec<Relation>,
    pub entry: (Point, Snapshot<'a>),
    pub repeat: Option<(Point, Snapshot<'a>)>,
    /// The units whose values at the header the source has taken from the target.
    pub followed: Rc<RefCell<Vec<Unit>>>,
}

/// An atomic update of the source's, as far as it has got.
pub struct Update<'a> {
    pub at: Point,
    pub written: Value<'a>,
    pub strength: Strength,
}

pub struct Follower<'t, 'a> {
    program: &'t Program<'a>,
    trace: &'t Trace<'a>,
    strategy: &'t Strategy,
    sweeper: Sweeper<'t, 'a>,
    /// The first of the target's milestones that has not been passed.
    pub cursor: usize,
    /// The least stage that assumptions may have, which is past any milestone that the target lacks.
    floor: u32,
    epoch: u32,
    offers_taken: FxHashMap<(Term<'a>, u32), usize>,
    /// For a memory that is not the target's, the last one that was and the bytes written since.
    unsynced: FxHashMap<Memory<'a>, (Memory<'a>, Option<u64>)>,
    /// The target's accesses on each path and at each stage that have no partner yet.
    waiting: FxHashMap<(Path, u32), VecDeque<Access<'a>>>,
    pub choices: Choices<'a>,
    pub claims: Vec<(Claim<'a>, Subject)>,
    pub accesses: Vec<(Point, Access<'a>)>,
    pub pairings: Vec<Pairing<'a>>,
    pub updates: FxHashMap<usize, Update<'a>>,
    /// An opcode without a model that only one side has.
    pub lone_opaque: Option<String>,
    pub observes: bool,
    pub has_probes: bool,
}

impl<'t, 'a> Follower<'t, 'a> {
    /// `mark` is how many terms there were when the target had run.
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
            observes: false,
            has_probes: false,
        }
    }

    fn point(&self, path: Path) -> Point {
        Point { path, stage: self.cursor as u32 }
    }

    /// Where what happens now may be assumed from.
    fn assuming_point(&self, path: Path) -> Point {
        Point { path, stage: self.floor.max(self.cursor as u32) }
    }

    pub fn resolve(&mut self, value: Value<'a>) -> Value<'a> {
        Value { bits: self.choices.resolve(value.bits), poison: self.choices.resolve(value.poison) }
    }

    /// Makes the choices that a claim calls for.
    fn prepare(&mut self, claim: Claim<'a>) -> Claim<'a> {
        if self.strategy.makes_choices {
            self.choices.aim(claim.ours.bits, claim.theirs.bits);
        }
        Claim { ours: self.resolve(claim.ours), ..claim }
    }

    pub fn claim(&mut self, at: Point, ours: Value<'a>, theirs: Value<'a>, subject: Subject) {
        let when = ours.bits.terms().truth(true);
        if ours.width() != theirs.width() {
            return self.claim_unreached(at, when.terms(), subject);
        } else if ours != theirs {
            let claim = self.prepare(Claim { ours, theirs, when, at });
            self.claims.push((claim, subject));
        }
    }

    pub fn claim_unreached(&mut self, at: Point, terms: &'a crate::term::Terms<'a>, subject: Subject) {
        self.claim(at, terms.truth(false).into(), terms.truth(true).into(), subject);
    }

    fn memory_claims(
        &mut self,
        at: Point,
        ours: Memory<'a>,
        theirs: Memory<'a>,
        unseen: impl Fn(Range<'a>) -> bool,
    ) -> Vec<Claim<'a>> {
        if ours == theirs {
            return Vec::new();
        }
        let ours = Memory { bits: self.choices.resolve(ours.bits), poison: self.choices.resolve(ours.poison) };
        let (always, differences) =
            (ours.bits.terms().truth(true), ours.differences(theirs, self.program.model.target.pointer_bits(), unseen));
        self.has_probes |= differences.iter().any(|difference| difference.when.is_some());
        let claim =
            |Difference { ours, theirs, when }| self.prepare(Claim { ours, theirs, when: when.unwrap_or(always), at });
        differences.into_iter().map(claim).collect()
    }

    fn claim_memory(
        &mut self,
        at: Point,
        ours: Memory<'a>,
        theirs: Memory<'a>,
        line: u32,
        unseen: impl Fn(Range<'a>) -> bool,
    ) {
        let claims = self.memory_claims(at, ours, theirs, unseen);
        self.claims.extend(claims.into_iter().map(|claim| (claim, Subject::new("that memory is the same", line))));
    }

    /// That the two sides get somewhere under the same conditions.
    fn claim_together(&mut self, prover: &Prover<'_, 'a>, ours: Path, theirs: Path, subject: Subject) {
        let common = prover.paths.common(ours, theirs);
        let (ours, theirs) = (prover.paths.beyond(ours, common), prover.paths.beyond(theirs, common));
        self.claim(self.point(common), ours.into(), theirs.into(), subject);
    }

    /// Passes the target's milestones before `end`, which the source has no partner for.
    pub fn skip_to(&mut self, end: usize, terms: &'a crate::term::Terms<'a>) {
        while self.cursor < end {
            let milestone = &self.trace.milestones[self.cursor];
            self.note_unpaired(milestone.event.as_ref());
            let subject = Subject::new("that the output has no effect or loop of its own", milestone.line);
            self.claim_unreached(self.point(milestone.before.path), terms, subject);
            self.pass();
        }
    }

    fn pass(&mut self) {
        self.epoch += u32::from(self.trace.milestones[self.cursor].event.is_none());
        self.cursor += 1;
    }

    fn note_unpaired(&mut self, event: Option<&Event<'a>>) {
        if let Some(event) = event.filter(|event| event.kind == EventKind::Opaque) {
            self.lone_opaque.get_or_insert_with(|| event.name.split(' ').next().unwrap_or_default().into());
        }
    }

    /// Moves to the target's milestone that goes with `event`, or with a loop, and claims that both are reached
    /// together. If there is none, claims that the source does not get here.
    fn meet(&mut self, at: &Place<'_, '_, 'a>, event: Option<&Event<'a>>) -> Option<&'t Milestone<'a>> {
        let (trace, path, terms) = (self.trace, at.state.path, at.arrivals.terms);
        let mut alike =
            (self.cursor..trace.milestones.len()).filter(|&index| match (event, &trace.milestones[index].event) {
                (Some(ours), Some(theirs)) => ours.matches(theirs),
                (ours, theirs) => ours.is_none() && theirs.is_none(),
            });
        let Some(index) =
            alike.clone().take(64).find(|&index| trace.milestones[index].before.path == path).or_else(|| alike.next())
        else {
            self.note_unpaired(event);
            self.claim_unreached(self.point(path), terms, Subject::new("that the output keeps an effect or a loop", 0));
            self.floor = self.cursor as u32 + 1;
            return None;
        };
        self.skip_to(index, terms);
        let milestone = &trace.milestones[index];
        self.claim_together(
            at.prover,
            path,
            milestone.before.path,
            Subject::new("that both sides take the same path", milestone.line),
        );
        Some(milestone)
    }

    fn fresh(&self, at: &Place<'_, '_, 'a>, width: u32) -> Term<'a> {
        at.arrivals.terms.marked_var(width, self.epoch, false)
    }

    /// Whether the claims can be proved here and now.
    fn proves(prover: &mut Prover<'_, 'a>, claims: impl IntoIterator<Item = Claim<'a>>) -> bool {
        claims.into_iter().flat_map(Claim::goals).all(|goal| prover.proves(goal, Depth::Local))
    }

    /// One of `candidates` that is proved to equal `term` here.
    fn equal_here(
        &mut self,
        at: &mut Place<'_, '_, 'a>,
        term: Term<'a>,
        mut candidates: impl Iterator<Item = Term<'a>>,
    ) -> Option<Term<'a>> {
        let (point, never) = (self.point(at.state.path), term.terms().truth(false));
        candidates.find(|&other| {
            self.sweeper.may_be_equal(term.into(), other)
                && at.prover.proves(Goal { holds: term.equals(other), unless: never, at: point }, Depth::Local)
        })
    }

    /// The claims that start the induction, or complete it.
    fn claim_at_header(
        &mut self,
        at: Point,
        ours: &Snapshot<'a>,
        theirs: &Snapshot<'a>,
        relations: &[Relation],
        line: u32,
    ) {
        for &relation in relations {
            let part = ours.carried[relation.ours].value.extract(relation.low, relation.width);
            let subject = Subject { what: "that a loop carries the same values", line, relation: Some(relation) };
            self.claim(at, part, relation.view(&theirs.carried), subject);
        }
        self.claim_memory(at, ours.memory, theirs.memory, line, |_| false);
    }

    fn follow_exits(&mut self, at: &mut Place<'_, '_, 'a>, ours: &mut Vec<(BlockId, Term<'a>)>, theirs: &Exits<'a>) {
        let (point, terms) = (self.point(at.state.path), at.arrivals.terms);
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

/// Whether a range lies in what the function's own frame holds, which nobody sees once it has returned.
fn is_in_frame<'a>((address, length): Range<'a>, prover: &Prover<'_, 'a>, stack_pointer: Option<Term<'a>>) -> bool {
    let Some(length) = length.to_u64() else { return false };
    prover.objects.resolve(address).is_some_and(|(object, offset)| object.is_stack() && object.holds(offset, length))
        || stack_pointer
            .and_then(|top| address.distance_from(top))
            .is_some_and(|offset| offset + i128::from(length) <= 0)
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
        // A liberty that the target neither has nor settles is first tried as not taken.
        if let Some((key, 1)) = key.filter(|(key, _)| matches!(key.op(), crate::term::Op::Apply(_))) {
            return key.terms().truth(false);
        }
        if width == MEMORY { at.state.memory.bits } else { at.arrivals.terms.marked_var(width, self.epoch, true) }
    }

    fn define(&mut self, at: Place<'_, '_, 'a>, value: Value<'a>) -> Value<'a> {
        let value = self.resolve(value);
        let value = Value { bits: self.sweeper.sweep(value.bits, at.prover), ..value };
        Value { bits: self.sweeper.sweep_unless_poison(value, at.prover).unwrap_or(value.bits), ..value }
    }

    fn join(&mut self, at: Place<'_, '_, 'a>, phis: &mut [Value<'a>]) {
        let Some(theirs) = self.trace.phis.get(&at.visit).filter(|_| self.strategy.speculates) else { return };
        for (index, ours) in phis.iter_mut().enumerate().filter(|(_, ours)| ours.bits.has_choice()) {
            let candidates =
                theirs.iter().cycle().skip(index).take(theirs.len()).filter(|other| other.width() >= ours.width());
            let _ = candidates.take(8).any(|other| self.choices.hit(ours.bits, other.bits.trunc(ours.width())));
        }
    }

    fn undefined_if(&mut self, at: Place<'_, '_, 'a>, condition: Term<'a>, _: &'static str) {
        at.prover.context.assume(self.assuming_point(at.state.path), Assumed::True(!self.choices.resolve(condition)));
    }

    fn access(&mut self, mut at: Place<'_, '_, 'a>, access: Access<'a>) -> Term<'a> {
        let mut address = self.define(at.reborrow(), access.address.into()).bits;
        let (point, key) = (self.assuming_point(at.state.path), (at.state.path, self.cursor as u32));
        let mut waiting = self.waiting.remove(&key).unwrap_or_default();
        let alike = |other: &Access<'a>| other.writes == access.writes && other.address.width() == address.width();
        let near = |other: &Access<'a>| {
            let distance = other.address.distance_from(address);
            alike(other)
                && distance.is_some_and(|distance| (0..access.length.to_u64().unwrap_or(1).into()).contains(&distance))
        };
        let mut partner = waiting.iter().take(64).position(near);
        if partner.is_none() {
            let candidates =
                waiting.iter().take(64).filter(|other| alike(other)).take(LOOK_AHEAD).map(|other| other.address);
            let hit = candidates
                .clone()
                .find(|&other| self.strategy.makes_choices && address.has_choice() && self.choices.hit(address, other));
            if let Some(other) = hit.or_else(|| self.equal_here(&mut at, address, candidates)) {
                partner = waiting.iter().position(|waiting| waiting.address == other);
                address = other;
                self.sweeper.share(address, at.prover);
            }
        }
        partner.and_then(|index| waiting.remove(index));
        self.waiting.insert(key, waiting);
        at.prover.context.assume(point, Assumed::Valid(Access { address, ..access }));
        self.accesses.push((point, Access { address, ..access }));
        address
    }

    fn wrote(&mut self, at: Place<'_, '_, 'a>, before: Memory<'a>, bytes: Option<u64>) {
        let (synced, earlier) = self.unsynced.remove(&before).unwrap_or((before, Some(0)));
        let (ours, path) = (at.state.memory, at.state.path);
        let total = earlier.zip(bytes).map(|(earlier, bytes)| earlier.saturating_add(bytes));
        let later = std::iter::successors(Some((synced, Some(0u64))), |&(memory, so_far)| {
            self.trace
                .writes
                .get(&(path, memory))
                .map(|&(next, bytes)| (next, so_far.zip(bytes).map(|(a, b)| a.saturating_add(b))))
        });
        // The target may write a byte twice, as it does to copy seven bytes, but not more often.
        let plausible = |(_, written): &(Memory<'a>, Option<u64>)| {
            total.zip(*written).is_none_or(|(total, written)| (total..2 * total).contains(&written))
        };
        let candidates: Vec<_> =
            later.skip(1).take(256).filter(plausible).take(LOOK_AHEAD).map(|found| found.0).collect();
        self.observes |= ours != synced;
        for theirs in candidates {
            let point = self.point(path);
            let apart = ours.is_copied_in_pieces(theirs).map(|holds| Goal { holds, unless: holds.like(0), at: point });
            let claims = match apart {
                Some(goal) if at.prover.proves(goal, Depth::Local) => Vec::new(),
                _ => self.memory_claims(point, ours, theirs, |_| false),
            };
            if claims.iter().all(|claim| self.sweeper.may_be_equal(claim.ours, claim.theirs.bits))
                && Follower::proves(at.prover, claims)
            {
                at.prover.shared.extend([theirs.bits, theirs.poison]);
                at.state.memory = theirs;
                return;
            }
        }
        self.unsynced.insert(ours, (synced, total));
    }

    fn event(&mut self, at: Place<'_, '_, 'a>, event: Event<'a>) -> (Option<usize>, Vec<Term<'a>>) {
        self.observes |= event.kind != EventKind::Return || !event.args.is_empty() || !event.registers.is_empty();
        let Some((milestone, theirs)) =
            self.meet(&at, Some(&event)).and_then(|milestone| Some((milestone, milestone.event.as_ref()?)))
        else {
            return (None, event.results.iter().map(|&width| self.fresh(&at, width)).collect());
        };
        let (point, line, ours, terms) =
            (self.point(at.state.path), milestone.line, at.snapshot(&[]), at.arrivals.terms);
        let subject = Subject::new(
            if event.kind == EventKind::Return {
                "that the results are the same"
            } else {
                "that the operands of an effect are the same"
            },
            line,
        );
        event.args.iter().zip(&theirs.args).for_each(|(ours, theirs)| self.claim(point, ours.1, theirs.1, subject));
        for (_, register) in &event.registers {
            let read = |snapshot| register.read(terms, |unit| read_unit(snapshot, unit, at.arrivals));
            self.claim(point, read(&ours), read(&milestone.before), subject);
        }
        if !event.is_declared_by(theirs, self.program.allocated) {
            self.claim_unreached(point, terms, Subject::new("that a register is still passed", line));
        }
        if event.kind.sees_memory() {
            let stack_pointer =
                self.program.allocated.then(|| at.arrivals.on_entry(self.program.model.target.stack_pointer()));
            let unseen = |range| event.leaves && is_in_frame(range, at.prover, stack_pointer);
            self.claim_memory(point, ours.memory, milestone.before.memory, line, unseen);
            at.state.memory = milestone.after.memory;
        }
        if event.kind == EventKind::Update {
            self.updates.insert(
                self.cursor,
                Update { at: point, written: milestone.results[0].into(), strength: event.strength },
            );
        } else if !theirs.strength.contains(event.strength) {
            self.claim_unreached(point, terms, Subject::new("that an ordering is kept", line));
        }
        self.pass();
        (Some(self.cursor - 1), milestone.results.clone())
    }

    fn amend(&mut self, at: Place<'_, '_, 'a>, update: usize, value: Value<'a>, when: Term<'a>, strength: Strength) {
        let stage = self.cursor as u32;
        if let Some(update) = self.updates.get_mut(&update) {
            let here = at.prover.paths.beyond(at.state.path, at.prover.paths.common(at.state.path, update.at.path));
            *update = Update {
                at: Point { stage, ..update.at },
                written: Value::select(here & when, value, update.written),
                strength: update.strength | strength,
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

    fn enter_loop(&mut self, at: Place<'_, '_, 'a>, carried: &mut [Carried<'a>], kept: Vec<u32>) -> Option<usize> {
        let milestone = self.meet(&at, None);
        let (point, ours, number) = (self.point(at.state.path), at.snapshot(carried), self.cursor);
        let relations = milestone.map_or_else(Vec::new, |milestone| {
            let fits = |ours: Value<'a>, theirs: Value<'a>| {
                let ours = Value { bits: self.choices.resolve(ours.bits), ..ours };
                let mut known = ours.bits.placed_pieces().filter(|(_, piece)| !piece.has_choice()).peekable();
                let fit = if known.peek().is_some() { Fit::Yes } else { Fit::Anything };
                let agrees = |(low, piece): (u32, Term)| {
                    self.sweeper.looks_equal(ours.extract(low, piece.width()), theirs.bits.extract(low, piece.width()))
                };
                if known.all(agrees) { fit } else { Fit::No }
            };
            let relations = relations::guess(number, (carried, &milestone.before.carried), &self.strategy.banned, fits);
            self.claim_at_header(point, &ours, &milestone.before, &relations, milestone.line);
            self.pass();
            relations
        });
        carried.iter_mut().for_each(|like| like.value = self.fresh(&at, like.value.width()).into());
        let Some(milestone) = milestone else {
            at.state.registers.lose(kept, Supply::Chance(Side::Target), self.epoch);
            return None;
        };
        for relation in &relations {
            let ours = &mut carried[relation.ours].value;
            *ours = ours.insert(relation.low, relation.view(&milestone.after.carried));
        }
        let followed = Rc::default();
        at.state.memory = milestone.after.memory;
        at.state.registers.lose(
            kept,
            Supply::Follow(milestone.after.registers.clone(), Rc::clone(&followed)),
            self.epoch,
        );
        self.pairings.push(Pairing { milestone: number, relations, entry: (point, ours), repeat: None, followed });
        Some(self.pairings.len() - 1)
    }

    fn repeat_loop(&mut self, at: Place<'_, '_, 'a>, number: usize, values: Vec<Value<'a>>) {
        let pairing = &self.pairings[number];
        let (milestone, relations) = (&self.trace.milestones[pairing.milestone], pairing.relations.clone());
        let carried: Vec<_> =
            pairing.entry.1.carried.iter().zip(values).map(|(&shape, value)| Carried { value, ..shape }).collect();
        let (point, ours) = (self.point(at.state.path), at.snapshot(&carried));
        let subject = Subject::new("that a loop runs as often", milestone.line);
        match &milestone.repeat {
            Some(theirs) => {
                self.claim_together(at.prover, ours.path, theirs.path, subject);
                self.claim_at_header(point, &ours, theirs, &relations, milestone.line);
            }
            None => self.claim_unreached(point, at.arrivals.terms, subject),
        }
        self.pairings[number].repeat = Some((point, ours));
    }
}
