//! Runs the two sides event by event until they can be seen to differ.

use std::cell::RefCell;
use std::rc::Rc;

use mirtv_machine::{END_OF_WAVE, EventKind, Object, Objects, Program, Strength, Value};
use mirtv_solver::{Answer, Budget, Patience, Work, satisfy};
use mirtv_term::{Term, Terms};

use super::conduct::{Misconduct, first_misconduct};
use super::runner::{Happening, Runner, Stop};
use super::witness::{Witness, stack_top};
use crate::Kind;

/// How near the stack pointer a byte must be to count as part of the function's own frame.
const FRAME_BYTES: u64 = 1 << 20;

const POISON_TRIALS: u64 = 24;

pub enum Finish<T> {
    Alike,
    /// The run shows nothing, for this reason.
    Inconclusive(String),
    /// They differ, but for this reason that may be no fault.
    Doubtful(&'static str),
    Different(T),
}

/// What is seen on one side.
#[derive(Clone)]
pub enum Seen<'a> {
    Value(Value<'a>),
    Text(String),
}

/// How the two sides differ.
#[derive(Clone)]
pub struct Mismatch<'a> {
    pub kind: Kind,
    pub reason: String,
    pub what: String,
    /// In the input, then in the output.
    pub seen: [Seen<'a>; 2],
    /// The steps that produced it.
    pub steps: [Option<u32>; 2],
}

#[derive(Clone, Copy)]
pub struct Replay<'p, 'm> {
    pub pair: &'p mirtv_check::pair::Pair<'m>,
    pub budget: &'p Budget,
    pub ignore_output_flags: bool,
    pub most_steps: u32,
}

/// A run in progress.
pub struct Heat<'r, 'a> {
    pub runners: [Runner<'r, 'a>; 2],
    programs: &'r [Program<'a>; 2],
    objects: &'r Objects<'a>,
    /// What the input's choices must satisfy for everything so far to have matched.
    matched: Term<'a>,
    /// The first thing that did not match as it stood, since `matched` was last known to be satisfiable.
    suspect: Option<Mismatch<'a>>,
}

fn concrete_objects<'a>(terms: &'a Terms<'a>, programs: &[Program<'a>; 2]) -> Objects<'a> {
    let objects = Objects::of_pair(terms, programs, true);
    objects.anchor(&programs[1], terms.constant(stack_top(programs[1].model.isa.pointer_bits())));
    objects
}

impl Replay<'_, '_> {
    /// Runs the pair, listing in `witness` whatever it reads, and gives any mismatch to `report`.
    pub fn run<T>(
        self,
        witness: &mut Witness,
        keep_records: bool,
        report: impl for<'r, 'a> FnOnce(&mut Heat<'r, 'a>, Mismatch<'a>) -> T,
    ) -> Finish<T> {
        let (terms, shared) = (Terms::default(), RefCell::new(std::mem::take(witness)));
        let programs = self.pair.programs();
        let objects = concrete_objects(&terms, programs);
        let runners = programs.each_ref().map(|program| {
            let mut runner = Runner::new(program, &objects, &shared, self.ignore_output_flags);
            runner.records = keep_records.then(Vec::new);
            runner
        });
        let mut heat = Heat { runners, programs, objects: &objects, matched: terms.truth(true), suspect: None };
        let finish = self.budget.testing(|| match heat.finish(self) {
            Finish::Different(_) if heat.runners.iter_mut().any(|runner| runner.has_race()) => {
                Finish::Inconclusive("the lanes race".into())
            }
            Finish::Different(mismatch) => match heat.doubt().or(self.pair.doubt) {
                Some(doubt) => Finish::Doubtful(doubt),
                None => Finish::Different(report(&mut heat, mismatch)),
            },
            Finish::Alike => Finish::Alike,
            Finish::Doubtful(why) => Finish::Doubtful(why),
            Finish::Inconclusive(why) => Finish::Inconclusive(why),
        });
        self.budget.charge(Work::Run, 1);
        self.budget.charge(Work::Step, heat.runners[0].effort() + heat.runners[1].effort());
        self.budget.charge(Work::Term, terms.count());
        *witness = shared.take();
        finish
    }

    /// Whether the input's result can be poison in each of some runs, and in one at least by its own choices.
    pub fn can_always_return_poison(self) -> bool {
        let poison_in = |seed| {
            let (terms, witness) = (Terms::default(), RefCell::new(Witness::random(seed)));
            let objects = concrete_objects(&terms, self.pair.programs());
            let mut runner = Runner::new(&self.pair.programs()[0], &objects, &witness, false);
            let exit = loop {
                match runner.run(self.most_steps) {
                    Stop::Event(exit) if exit.event.leaves => break exit,
                    Stop::Event(_) => {}
                    _ => return None,
                }
            };
            let units = exit.event.registers.iter().flat_map(|(_, register)| register.units());
            let poison = terms.any(units.map(|unit| runner.open(&exit.units[unit], unit).0.poison.nonzero()));
            Some(poison.value().map(|always| !always.is_zero()))
        };
        let mut is_chosen = false;
        let never_clean = (1..=POISON_TRIALS).filter_map(poison_in).all(|always| {
            is_chosen |= always.is_none();
            always != Some(false)
        });
        never_clean && is_chosen
    }

    /// The kind of difference that `witness` shows.
    pub fn differs(self, witness: &mut Witness) -> Finish<Kind> {
        self.run(witness, false, |_, mismatch| mismatch.kind)
    }
}

impl<'r, 'a> Heat<'r, 'a> {
    pub fn before(&self) -> &'r Program<'a> {
        &self.programs[0]
    }

    pub fn have_same_shape(&self) -> bool {
        crate::walk::same_shape(self.programs)
    }

    pub fn describe(&self, address: u64) -> String {
        self.objects.describe(self.runners[0].memory.pointer(address))
    }

    /// Why a difference in this run may be no fault.
    fn doubt(&self) -> Option<&'static str> {
        let [ours, theirs] = &self.runners;
        let reordered = ours.memory.is_freely_reordered_in(&theirs.memory);
        ours.doubt.or(theirs.doubt).or(reordered.then_some("alias information may rule these inputs out"))
    }

    fn finish(&mut self, replay: Replay) -> Finish<Mismatch<'a>> {
        loop {
            let ours = match self.runners[0].run(replay.most_steps) {
                Stop::Event(ours) => ours,
                Stop::Finished => return Finish::Alike,
                Stop::Undefined(why) => return Finish::Inconclusive(why.into()),
                Stop::GaveUp(why) => return Finish::Inconclusive(why),
            };
            let text = |what: &str| Seen::Text(what.into());
            let steps = |heat: &Self| [Some(ours.step), Some(heat.runners[1].step())];
            match self.runners[1].run(replay.most_steps.saturating_mul(4)) {
                Stop::Event(theirs) => self.compare(&ours, &theirs),
                Stop::GaveUp(why) => {
                    // However long it goes on, it has already touched what the input never does.
                    ours.event.leaves.then(|| self.check_footprint());
                    let is_sure = self.matched.is_zero() && self.runners[0].undefined.is_zero();
                    return self
                        .suspect
                        .take()
                        .filter(|_| is_sure)
                        .map_or(Finish::Inconclusive(why), Finish::Different);
                }
                // llc moves plain accesses past volatile ones.
                Stop::Undefined(_)
                    if ours.event.kind == EventKind::Volatile && !self.outlives_volatile_events(replay) =>
                {
                    return Finish::Inconclusive("the input may be undefined just after a volatile access".into());
                }
                Stop::Undefined(why) => {
                    let (reason, seen) =
                        (format!("the output has undefined behaviour: {why}"), [text(&ours.event.name), text(why)]);
                    self.fail(Mismatch {
                        kind: Kind::Ub,
                        reason,
                        what: "what happens next".into(),
                        seen,
                        steps: steps(self),
                    });
                }
                Stop::Finished => self.wrong_effect([&ours.event.name, "nothing"], steps(self)),
            }
            if ours.event.leaves || ours.event.kind == EventKind::Trap {
                self.check_footprint();
                self.check_conduct();
            }
            if let Some(suspect) = self.suspect.take() {
                let excused = self.runners[0].undefined | self.matched;
                match if excused.is_ones() { continue } else { satisfy(excused, Patience::Moderate, replay.budget) } {
                    Answer::Unsatisfiable => return Finish::Different(suspect),
                    Answer::Satisfiable(_) if !self.matched.is_zero() => {}
                    _ => return Finish::Inconclusive("it depends on the input's unspecified values".into()),
                }
            }
            if replay.budget.is_spent() {
                return Finish::Inconclusive("timeout".into());
            }
        }
    }

    /// Whether the input comes to an event of another kind.
    fn outlives_volatile_events(&mut self, replay: Replay) -> bool {
        loop {
            match self.runners[0].run(replay.most_steps) {
                Stop::Event(next) if next.event.kind == EventKind::Volatile => {}
                stop => return matches!(stop, Stop::Event(_) | Stop::Finished),
            }
        }
    }

    /// A mismatch that no choice can mend outranks one that some choice might.
    fn fail(&mut self, mismatch: Mismatch<'a>) {
        if !self.matched.is_zero() {
            (self.matched, self.suspect) = (self.objects.terms().truth(false), Some(mismatch));
        }
    }

    fn wrong_effect(&mut self, names: [&str; 2], steps: [Option<u32>; 2]) {
        let (reason, seen) = ("the next effect differs".into(), names.map(|name| Seen::Text(name.into())));
        self.fail(Mismatch { kind: Kind::Effect, reason, what: "what happens next".into(), seen, steps });
    }

    fn require(
        &mut self,
        [ours, theirs]: [Value<'a>; 2],
        steps: [Option<u32>; 2],
        describe: impl FnOnce() -> (Kind, String, String),
    ) {
        let allowed = ours.allows(theirs);
        if allowed.is_ones() {
            return;
        }
        let (kind, subject, what) = describe();
        let poisoned = !(theirs.poison & !ours.poison).is_zero() && !theirs.poison.is_zero();
        let (kind, reason) = if poisoned {
            (Kind::Poison, format!("{subject} is poison"))
        } else {
            (kind, format!("{subject} differs"))
        };
        let mismatch = Mismatch { kind, reason, what, seen: [Seen::Value(ours), Seen::Value(theirs)], steps };
        if allowed.is_zero() {
            return self.fail(mismatch);
        }
        self.matched = self.matched & allowed;
        self.suspect.get_or_insert(mismatch);
    }

    fn compare(&mut self, ours: &Happening<'a>, theirs: &Happening<'a>) {
        let (event, steps, terms) = (&ours.event, [Some(ours.step), Some(theirs.step)], self.objects.terms());
        if !event.matches(&theirs.event) {
            return self.wrong_effect([&event.name, &theirs.event.name], steps);
        } else if let Some([_, what]) = event.shortfall(&theirs.event, self.programs[0].model, Strength::empty()) {
            return self.wrong_effect([&event.name, what], steps);
        }
        let returns = event.kind == EventKind::Return;
        let kind = if returns { Kind::Value } else { Kind::Effect };
        for (&(name, a), &(_, b)) in event.args.iter().zip(&theirs.event.args) {
            match a.width() == b.width() {
                true => self.require([a, b], steps, || (kind, name.into(), name.into())),
                false => self.wrong_effect([&event.name, "the same with an operand of another size"], steps),
            }
        }
        if let Some(wave) = self.programs[0].wave.as_ref().filter(|_| event.leaves && event.name != END_OF_WAVE) {
            let exec = [(0, ours), (1, theirs)]
                .map(|(side, happening)| self.runners[side].open(&happening.units[wave.exec], wave.exec));
            let steps = [0, 1].map(|side| exec[side].1.or(steps[side]));
            self.require(exec.map(|found| found.0.extract(0, wave.size)), steps, || {
                (Kind::Value, "the set of active lanes".into(), "$exec".into())
            });
        }
        for (name, register) in &event.registers {
            let mut writers = steps;
            let values = [(0, ours), (1, theirs)].map(|(side, happening)| {
                register.read(terms, |unit| {
                    let (value, writer) = self.runners[side].open(&happening.units[unit], unit);
                    writers[side] = writer.or(writers[side]);
                    value
                })
            });
            let subject = if returns { "the returned value" } else { "an argument of a call" };
            self.require(values, writers, || (Kind::Value, subject.into(), format!("${name}")));
        }
        if event.kind.sees_memory() && event.kind != EventKind::Update {
            self.compare_memory([ours, theirs]);
        }
    }

    /// Whether nobody outside can look at this byte.
    fn is_unseen(&self, address: u64, leaving: bool) -> bool {
        let pointer = self.runners[0].memory.pointer(address);
        let top = stack_top(pointer.width()).low() as u64;
        let frame = top - FRAME_BYTES..if self.programs[0].allocated { top } else { top + FRAME_BYTES };
        match self.objects.resolve(pointer) {
            _ if self.objects.is_argument(pointer) => !leaving,
            Some((object, _)) if object.is_stack() => leaving || self.runners[0].memory.is_hidden(pointer),
            _ if self.objects.is_in_new_frame(address) && !self.runners[0].memory.touched.contains_key(&address) => {
                true
            }
            _ => leaving && frame.contains(&address),
        }
    }

    fn compare_memory(&mut self, happenings: [&Happening<'a>; 2]) {
        let leaving = happenings[0].event.leaves;
        let mut dirty = std::mem::take(&mut self.runners[0].memory.dirty);
        dirty.append(&mut self.runners[1].memory.dirty);
        for address in dirty {
            if self.is_unseen(address, leaving) {
                self.runners[0].memory.dirty.extend((!leaving).then_some(address));
                continue;
            }
            let bytes =
                [0, 1].map(|side| self.runners[side].memory.read(address, 1, happenings[side].memory_since, false)[0]);
            if let [Some(ours), Some(theirs)] = bytes.map(|byte| byte.value) {
                let steps = [0, 1].map(|side| bytes[side].writer.or(Some(happenings[side].step)));
                let place = self.describe(address);
                self.require([ours, theirs], steps, || (Kind::Memory, "memory".into(), format!("the byte at {place}")));
            }
        }
    }

    fn check_conduct(&mut self) {
        let [ours, theirs] = &self.runners;
        let is_object = |address| {
            let pointer = ours.memory.pointer(address);
            self.objects.resolve(pointer).is_some() || self.objects.is_argument(pointer)
        };
        let red_zone = self.programs[1].model.isa.abi().red_zone(&self.programs[1]);
        let is_exposed = |address, top: u64| self.objects.is_in_new_frame(address) && address + red_zone < top;
        let found = first_misconduct([&ours.memory.visits, &theirs.memory.visits], is_object, is_exposed);
        if let Some(Misconduct { kind, reason, address, seen, steps }) = found {
            let (what, seen) =
                (format!("the byte at {}", self.describe(address)), seen.map(|it| Seen::Text(it.into())));
            self.fail(Mismatch { kind, reason: reason.into(), what, seen, steps });
        }
    }

    /// The input has run to its end, so every byte that it touches is known.
    fn check_footprint(&mut self) {
        let [ours, theirs] = &self.runners;
        let strays = theirs.memory.touched.iter().filter(|&(&address, &(writes, _))| {
            let object = self.objects.resolve(ours.memory.pointer(address));
            let in_padding = |object: &Rc<Object>| {
                let offset = object.start().to_u64().and_then(|start| address.checked_sub(start));
                offset
                    .zip(object.size)
                    .is_some_and(|(offset, size)| offset < size.next_multiple_of(object.alignment.max(1)))
            };
            let owned = self.objects.is_in_new_frame(address)
                || self.objects.is_argument(ours.memory.pointer(address))
                || object.is_some_and(|(object, _)| object.is_stack() || !writes)
                || !writes && self.objects.all().iter().any(in_padding);
            !owned && ours.memory.touched.get(&address).is_none_or(|touched| writes && !touched.0)
        });
        if let Some((&address, &(writes, step))) = strays.min_by_key(|(address, touched)| (touched.1, **address)) {
            let (kind, verb, done) =
                if writes { (Kind::Memory, "writes", "written") } else { (Kind::Ub, "reads", "read") };
            let what = format!("the byte at {}", self.describe(address));
            let seen = [Seen::Text(format!("not {done}")), Seen::Text(done.into())];
            self.fail(Mismatch {
                kind,
                reason: format!("the output {verb} a byte that the input does not"),
                what,
                seen,
                steps: [None, Some(step)],
            });
        }
    }
}
