//! Pairing the input's events and loops with the output's.

use mirtv_check::symbolic::memory::is_gone;
use std::rc::Rc;

use mirtv_check::prove::Point;
use mirtv_check::symbolic::obligations::Subject;
use mirtv_check::symbolic::registers::Supply;
use mirtv_check::symbolic::relations::{self, Fit, Relation};
use mirtv_check::symbolic::role::{Carried, Place};
use mirtv_machine::{Event, EventKind, Side, Value};
use mirtv_term::{Term, Terms};

use super::{Follower, Pairing, Update, read_unit};
use crate::recorder::{Milestone, Snapshot};

impl<'t, 'a> Follower<'t, 'a> {
    /// Passes the output's milestones before `end`, which the input has no partner for.
    pub fn skip_to(&mut self, end: usize, terms: &'a Terms<'a>) {
        while self.cursor < end {
            let milestone = &self.trace.milestones[self.cursor];
            self.note_unpaired(milestone.event.as_ref());
            let subject = Subject::new("that the output has no effect or loop of its own", milestone.line);
            self.claim_unreached(self.point(milestone.arrival.path), terms, subject);
            self.pass();
        }
    }

    pub(super) fn pass(&mut self) {
        self.epoch += u32::from(self.trace.milestones[self.cursor].event.is_none());
        self.cursor += 1;
    }

    pub(super) fn note_unpaired(&mut self, event: Option<&Event<'a>>) {
        if let Some(event) = event.filter(|event| event.kind == EventKind::Opaque) {
            self.lone_opaque.get_or_insert_with(|| event.name.split(' ').next().unwrap_or_default().into());
        }
    }

    /// Moves to the output's milestone that goes with `event`, or with a loop, and claims that both are reached
    /// together. If there is none, claims that the input does not get here.
    pub(super) fn meet(&mut self, at: &Place<'_, '_, 'a>, event: Option<&Event<'a>>) -> Option<&'t Milestone<'a>> {
        let (trace, path, terms) = (self.trace, at.state.path, at.arrivals.terms);
        let mut alike =
            (self.cursor..trace.milestones.len()).filter(|&index| match (event, &trace.milestones[index].event) {
                (Some(ours), Some(theirs)) => ours.matches(theirs),
                (ours, theirs) => ours.is_none() && theirs.is_none(),
            });
        let Some(index) =
            alike.clone().take(64).find(|&index| trace.milestones[index].arrival.path == path).or_else(|| alike.next())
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
            milestone.arrival.path,
            Subject::new("that both sides take the same path", milestone.line),
        );
        Some(milestone)
    }

    /// The claims that start the induction, or complete it.
    pub(super) fn claim_at_header(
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

    pub(super) fn follow_event(&mut self, at: Place<'_, '_, 'a>, event: Event<'a>) -> (Option<usize>, Vec<Term<'a>>) {
        self.observes |= event.kind != EventKind::Return || !event.args.is_empty() || !event.registers.is_empty();
        let Some((milestone, theirs)) =
            self.meet(&at, Some(&event)).and_then(|milestone| Some((milestone, milestone.event.as_ref()?)))
        else {
            return (None, event.results.iter().map(|&width| self.fresh(&at, width)).collect());
        };
        let (point, line, ours, terms) =
            (self.point(at.state.path), milestone.line, Snapshot::of(&at, &[]), at.arrivals.terms);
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
            let value = read(&ours);
            self.returns_poison |= event.leaves && !value.poison.is_zero();
            self.claim(point, value, read(&milestone.arrival), subject);
        }
        if !event.is_declared_by(theirs, self.program.model) {
            self.claim_unreached(point, terms, Subject::new("that a register is still passed", line));
        }
        if event.kind.sees_memory() {
            let unit = self.program.model.isa.stack_pointer();
            let stack =
                self.program.allocated.then(|| [at.arrivals.on_entry(unit), read_unit(&ours, unit, at.arrivals).bits]);
            let unseen = |range| is_gone(&event, range, at.prover.objects, stack);
            self.claim_memory(point, ours.memory, milestone.arrival.memory, line, unseen);
            at.state.memory = milestone.departure.memory;
        }
        if event.kind == EventKind::Update {
            self.updates.insert(
                self.cursor,
                Update {
                    at: point,
                    written: milestone.results[0].into(),
                    strength: event.strength,
                    begun: event.strength,
                    guarantees: terms.zero(2),
                },
            );
        } else if !theirs.strength.contains(event.strength) {
            self.claim_unreached(point, terms, Subject::new("that an ordering is kept", line));
        }
        self.pass();
        (Some(self.cursor - 1), milestone.results.clone())
    }

    pub(super) fn follow_into_loop(
        &mut self,
        at: Place<'_, '_, 'a>,
        carried: &mut [Carried<'a>],
        kept: Vec<u32>,
    ) -> Option<usize> {
        let milestone = self.meet(&at, None);
        let (point, ours, number) = (self.point(at.state.path), Snapshot::of(&at, carried), self.cursor);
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
            let relations =
                relations::guess(number, (carried, &milestone.arrival.carried), &self.strategy.banned, fits);
            self.claim_at_header(point, &ours, &milestone.arrival, &relations, milestone.line);
            self.pass();
            relations
        });
        carried.iter_mut().for_each(|like| like.value = self.fresh(&at, like.value.width()).into());
        let Some(milestone) = milestone else {
            at.state.registers.lose(kept, Supply::Chance(Side::After), self.epoch);
            return None;
        };
        for relation in &relations {
            let ours = &mut carried[relation.ours].value;
            *ours = ours.insert(relation.low, relation.view(&milestone.departure.carried));
        }
        let followed = Rc::default();
        at.state.memory = milestone.departure.memory;
        at.state.registers.lose(
            kept,
            Supply::Follow(milestone.departure.registers.clone(), Rc::clone(&followed)),
            self.epoch,
        );
        self.pairings.push(Pairing { milestone: number, relations, entry: (point, ours), repeat: None, followed });
        Some(self.pairings.len() - 1)
    }

    pub(super) fn follow_round_loop(&mut self, at: Place<'_, '_, 'a>, number: usize, values: Vec<Value<'a>>) {
        let pairing = &self.pairings[number];
        let (milestone, relations) = (&self.trace.milestones[pairing.milestone], pairing.relations.clone());
        let carried: Vec<_> =
            pairing.entry.1.carried.iter().zip(values).map(|(&shape, value)| Carried { value, ..shape }).collect();
        let (point, ours) = (self.point(at.state.path), Snapshot::of(&at, &carried));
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
