//! Pairing the two sides' events.

use std::rc::Rc;

use mirtv_machine::{END_OF_WAVE, Event, EventKind, Fault, Machine, Result, Side, Strength, Unit, Value, unsupported};
use mirtv_term::{MEMORY, Term};

use super::run::Run;
use super::updates::Update;
use super::wave::Presence;
use super::{ARGUMENTS, Gift, Location};
use crate::claims::{Claim, Subject};
use crate::memory::{Memory, is_gone};
use crate::prove::Point;

/// What one side shows at an event.
struct Shown<'a> {
    event: Event<'a>,
    units: Vec<(Unit, Value<'a>)>,
    memory: Memory<'a>,
    /// The update that it has begun before.
    update: Option<Update<'a>>,
    /// Where `exec` is a register.
    presence: Option<Presence<'a>>,
    line: u32,
}

/// An event that one side has made, with what the world gives back to both.
pub(super) struct Happening<'a> {
    pub side: Side,
    /// The stage that follows it.
    pub stage: u32,
    shown: Shown<'a>,
    results: Vec<Term<'a>>,
    memory: Option<Memory<'a>>,
    /// What a callee leaves in each unit, in order of unit.
    units: Vec<(Unit, Term<'a>)>,
}

impl<'a> Happening<'a> {
    pub fn left_in(&self, unit: Unit) -> Option<Term<'a>> {
        self.units.binary_search_by_key(&unit, |found| found.0).ok().map(|index| self.units[index].1)
    }
}

impl<'a> Run<'_, '_, '_, 'a> {
    pub(super) fn happen(&mut self, mut event: Event<'a>) -> Result<Vec<Term<'a>>> {
        if let Some((_, size)) =
            self.simulation.frames.overwritten.filter(|_| event.leaves && event.kind == EventKind::Call)
        {
            event.args.insert(1, ("the arguments on the stack", self.get(Location::Slot(ARGUMENTS), 8 * size).value));
        }
        let is_ordered = matches!(event.kind, EventKind::Atomic | EventKind::Update | EventKind::Volatile);
        if is_ordered && self.side == Side::After && self.state.is_released && self.simulation.programs[0].has_locals()
        {
            let rule = "another thread may use a local after the frame is gone";
            self.program.note(mirtv_machine::Breach::doubt(self.instruction, rule));
        }
        let units = event.visible().flat_map(|register| register.units()).map(|unit| (unit, self.unit(unit))).collect();
        let (stage, memory, line) = (self.thread().stage, self.thread().memory, self.instruction.line);
        let begins = (event.kind == EventKind::Update).then(|| (event.args[0].1.bits, event.strength));
        let is_end = event.name == END_OF_WAVE || self.program.wave_stack().is_some_and(|stack| stack.is_entry);
        let presence = self.simulation.follows_exec().then(|| self.presence(event.leaves && !is_end));
        let shown = Shown { units, memory, presence, update: self.thread().update.take(), line, event };
        let at = self.point();
        let happening = match self.state.waiting.pop_front_if(|first| first.side != self.side) {
            Some(first) if self.state.is_scratch => first,
            Some(first) => {
                let [ours, theirs] =
                    if self.side == Side::Before { [&shown, &first.shown] } else { [&first.shown, &shown] };
                self.compare(at, ours, theirs)?;
                self.simulation.barriers.extend(first.memory.map(|_| at));
                let (results, units, memory) =
                    (first.results.clone(), first.units.clone(), first.memory.map(|it| it.bits));
                self.simulation.outcome.gifts.push(Gift {
                    path: at.path,
                    event: Some(shown.event.kind),
                    results,
                    units,
                    memory,
                });
                first
            }
            None => {
                let event = &shown.event;
                let seen = self.simulation.entry.iter().filter(|_| event.kind.changes_memory() && !event.leaves);
                let happening = Rc::new(Happening {
                    side: self.side,
                    results: event.results.iter().map(|&width| self.fresh(width)).collect(),
                    memory: event.kind.changes_memory().then(|| Memory::defined(self.fresh(MEMORY))),
                    units: seen.map(|&(unit, like)| (unit, self.fresh(like.width()))).collect(),
                    stage: self.simulation.next_serial(),
                    shown,
                });
                if happening.memory.is_none() {
                    self.simulation.accesses.prolong(stage, happening.stage);
                }
                self.state.waiting.push_back(happening.clone());
                happening
            }
        };
        let thread = self.thread();
        (thread.stage, thread.memory) = (happening.stage, happening.memory.unwrap_or(thread.memory));
        thread.update = begins.map(|(address, begun)| Update {
            stages: [stage, thread.stage],
            memories: [memory, thread.memory],
            address: Some(address),
            begun,
            written: happening.results[0].into(),
            guarantees: address.terms().zero(mirtv_machine::Completion::GUARANTEES),
            has_failed: address.terms().truth(false),
            line,
        });
        Ok(self.arrivals.insert(happening).results.clone())
    }

    /// Claims that the same lanes are active, and that a caller finds the others as the input leaves them. Gives where
    /// the event's operands must be the same.
    fn compare_lanes(&mut self, at: Point, [ours, theirs]: [&Presence<'a>; 2], line: u32) -> Point {
        let (programs, simulation) = (self.simulation.programs, &mut *self.simulation);
        simulation.claim(at, ours.exec, theirs.exec, Subject::new("that the same lanes are active", line), self.guide);
        let is_to_be_saved = |side: Side, unit| {
            let program = &programs[side as usize];
            program.wave.as_ref().is_some_and(|wave| wave.simt.is_saved_whole(program, unit))
        };
        for (&(unit, left), &(_, found)) in ours.idle.iter().zip(&theirs.idle) {
            let on_entry = simulation.entry.iter().find(|it| it.0 == unit && is_to_be_saved(Side::Before, unit));
            let expected = on_entry.map_or(left, |it| it.1.into());
            if expected != found && !is_to_be_saved(Side::After, unit) {
                let claim = Claim { ours: expected, theirs: found, when: !ours.is_active, at };
                simulation.claims.push((claim, Subject::new("that the inactive lanes are left as they were", line)));
            }
        }
        // The side that comes second has the whole path.
        Point::new([ours, theirs][self.side as usize].path, at.stage)
    }

    /// Claims that the output's event refines the input's.
    fn compare(&mut self, at: Point, ours: &Shown<'a>, theirs: &Shown<'a>) -> Result<()> {
        let (event, model, terms) = (&ours.event, self.program.model, self.simulation.terms());
        // An update releases only if it writes, which is compared later.
        let later = if event.kind == EventKind::Update { Strength::RELEASE } else { Strength::empty() };
        if !event.matches(&theirs.event) {
            let opaque = [event, &theirs.event].into_iter().find(|event| event.kind == EventKind::Opaque);
            let name = opaque.and_then(|event| event.name.split(' ').next());
            return name.map_or(Err(Fault::Stuck("the two sides have different effects")), unsupported);
        } else if let Some([why, _]) = event.shortfall(&theirs.event, model, later) {
            return Err(Fault::Stuck(why));
        }
        let is_return = event.kind == EventKind::Return;
        let what =
            if is_return { "that the results are the same" } else { "that the operands of an effect are the same" };
        let seen_at = match (&ours.presence, &theirs.presence) {
            (Some(first), Some(second)) if event.name != END_OF_WAVE => {
                self.compare_lanes(at, [first, second], theirs.line)
            }
            _ => at,
        };
        let (simulation, subject) = (&mut *self.simulation, Subject::new(what, theirs.line));
        simulation.compare_updates(at, [ours.update, theirs.update], self.guide)?;
        simulation.outcome.observes |= !is_return || !event.args.is_empty() || !event.registers.is_empty();
        for (ours, theirs) in event.args.iter().zip(&theirs.event.args) {
            simulation.claim(seen_at, ours.1, theirs.1, subject, self.guide);
        }
        for (_, register) in &event.registers {
            let [ours, theirs] = [ours, theirs].map(|shown| {
                let held = |unit| shown.units.iter().find(|found| found.0 == unit).map(|found| found.1);
                register.read(terms, |unit| held(unit).unwrap_or_else(|| terms.var(model.units[unit].width).into()))
            });
            simulation.outcome.returns_poison |= event.leaves && !ours.poison.is_zero();
            simulation.claim(seen_at, ours, theirs, subject, self.guide);
        }
        if event.kind.sees_memory() {
            let (objects, unit) = (simulation.prover.objects, model.isa.stack_pointer());
            let now = ours.units.iter().find(|found| found.0 == unit).map(|found| found.1.bits);
            let stack = now.filter(|_| self.program.allocated).map(|now| [simulation.frames.top, now]);
            let is_unseen = |range| is_gone(event, range, objects, stack);
            simulation.claim_memory(at, [ours.memory, theirs.memory], theirs.line, &is_unseen, self.guide);
        }
        Ok(())
    }
}
