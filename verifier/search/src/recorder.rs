//! Running the output, and writing down everything that the input will be held against.

use mirtv_check::prove::{Path, Point};
use mirtv_check::symbolic::memory::{Loads, Memory};
use mirtv_check::symbolic::registers::{Registers, Supply};
use mirtv_check::symbolic::role::{Carried, Place, Role};
use mirtv_ir::BlockId;
use mirtv_machine::{Access, Completion, Event, EventKind, Lane, Result, Strength, Value, unsupported};
use mirtv_term::{MEMORY, Term};
use rustc_hash::{FxHashMap, FxHashSet};

#[derive(Clone)]
pub struct Snapshot<'a> {
    pub path: Path,
    pub registers: Registers<'a>,
    pub memory: Memory<'a>,
    pub carried: Vec<Carried<'a>>,
}

impl<'a> Snapshot<'a> {
    pub fn of(at: &Place<'_, '_, 'a>, carried: &[Carried<'a>]) -> Self {
        let state = &at.state;
        Snapshot {
            path: state.path,
            registers: state.registers.clone(),
            memory: state.memory,
            carried: carried.to_vec(),
        }
    }
}

/// An event or a loop: a point that the two sides must reach together.
pub struct Milestone<'a> {
    pub line: u32,
    /// The state on reaching it.
    pub arrival: Snapshot<'a>,
    /// The state after the event, or at the start of any iteration.
    pub departure: Snapshot<'a>,
    /// `None` for a loop.
    pub event: Option<Event<'a>>,
    pub results: Vec<Term<'a>>,
    /// What an atomic update writes.
    pub written: Option<Value<'a>>,
    /// The strength of its event before any path completed that.
    pub begun: Strength,
    /// As [`Completion::guarantees`] gives them, over all paths.
    pub guarantees: Term<'a>,
    /// The state on going round a loop again.
    pub repeat: Option<Snapshot<'a>>,
}

/// How a block ends.
pub struct Exits<'a> {
    pub path: Path,
    pub conditions: Vec<(BlockId, Term<'a>)>,
    pub memory: Memory<'a>,
}

#[derive(Default)]
pub struct Trace<'a> {
    pub milestones: Vec<Milestone<'a>>,
    /// Conditions that must be false, each with its line and its cause.
    pub forbidden: Vec<(Point, Term<'a>, u32, &'static str)>,
    pub accesses: Vec<(Point, Access<'a>, u32)>,
    pub loads: Loads<'a>,
    /// The write that follows each memory on each path, and how many bytes it is.
    pub writes: FxHashMap<(Path, Memory<'a>), (Memory<'a>, Option<u64>)>,
    /// By visit.
    pub exits: FxHashMap<usize, Exits<'a>>,
    /// By visit.
    pub phis: FxHashMap<usize, Vec<Value<'a>>>,
    /// What the output has where the input may have a choice, by key and width.
    pub offers: FxHashMap<(Term<'a>, u32), Vec<Term<'a>>>,
    /// The output's own choices in order, with their lines.
    pub choices: Vec<(Path, u32, Term<'a>)>,
    /// Whether each store-exclusive succeeds.
    pub successes: Vec<(Path, Term<'a>)>,
    /// Every value that a register was given and every address that was used, with its line.
    pub values: Vec<(u32, Term<'a>)>,
}

/// Loops by number, each with the place of one of its carried values, or with `None` for its memory.
pub type Tainted = FxHashSet<(usize, Option<usize>)>;

pub struct Recorder<'a> {
    pub trace: Trace<'a>,
    /// What is known to become poison as loops go round. `None` if that is not known, and everything is taken to.
    tainted: Option<Tainted>,
    /// Whether store-exclusive loops are retries that the input does not spell out.
    hides_retries: bool,
    epoch: u32,
    /// How long the trace was when the current retry loop began: its milestones, writes and store-exclusives.
    retries_from: (usize, usize, usize),
}

impl<'a> Recorder<'a> {
    pub fn new(tainted: Option<Tainted>, hides_retries: bool) -> Self {
        Recorder { trace: Trace::default(), tainted, hides_retries, epoch: 0, retries_from: (0, 0, 0) }
    }

    /// What a loop was taken to keep free of poison, and did not visibly keep so. The trace is right if there is none.
    pub fn newly_tainted(&self) -> Tainted {
        let mut found = Tainted::default();
        for (number, milestone) in self.trace.milestones.iter().enumerate() {
            let (header, Some(repeat)) = (&milestone.departure, &milestone.repeat) else { continue };
            let values = header
                .carried
                .iter()
                .zip(&repeat.carried)
                .map(|(a, b)| a.value.poison.is_zero() && !b.value.poison.is_zero());
            found.extend(values.enumerate().filter(|found| found.1).map(|found| (number, Some(found.0))));
            found.extend((!header.memory.may_be_poison() && repeat.memory.may_be_poison()).then_some((number, None)));
        }
        found
    }

    fn point(&self, path: Path) -> Point {
        Point::new(path, self.trace.milestones.len() as u32)
    }

    fn fresh(&self, at: &Place<'_, '_, 'a>, width: u32) -> Term<'a> {
        at.arrivals.terms.marked_var(width, self.epoch, false)
    }
}

impl<'a> Role<'a> for Recorder<'a> {
    fn epoch(&self) -> u32 {
        self.epoch
    }

    fn choose(&mut self, at: Place<'_, '_, 'a>, width: u32, key: Option<Term<'a>>) -> Term<'a> {
        let choice = self.fresh(&at, width);
        self.trace.choices.extend((width != MEMORY).then_some((at.state.path, at.line, choice)));
        key.inspect(|&key| self.offer(key, choice));
        choice
    }

    fn offer(&mut self, key: Term<'a>, value: Term<'a>) {
        self.trace.offers.entry((key, value.width())).or_default().push(value);
    }

    fn define(&mut self, at: Place<'_, '_, 'a>, value: Value<'a>) -> Value<'a> {
        self.trace.values.push((at.line, value.bits));
        value
    }

    fn join(&mut self, at: Place<'_, '_, 'a>, phis: &mut [Value<'a>]) {
        if !phis.is_empty() {
            self.trace.phis.insert(at.visit, phis.to_vec());
        }
    }

    fn undefined_if(&mut self, at: Place<'_, '_, 'a>, condition: Term<'a>, why: &'static str) {
        self.trace.forbidden.push((self.point(at.state.path), condition, at.line, why));
    }

    fn access(&mut self, at: Place<'_, '_, 'a>, access: Access<'a>) -> Term<'a> {
        self.trace.values.push((at.line, access.address));
        self.trace.accesses.push((self.point(at.state.path), access, at.line));
        access.address
    }

    fn loaded(&mut self, value: Value<'a>) -> Value<'a> {
        [value.bits, value.poison].into_iter().for_each(|load| self.trace.loads.add(load));
        value
    }

    fn wrote(&mut self, at: Place<'_, '_, 'a>, previous: Memory<'a>, bytes: Option<u64>) {
        self.trace.writes.insert((at.state.path, previous), (at.state.memory, bytes));
    }

    fn event(&mut self, at: Place<'_, '_, 'a>, event: Event<'a>) -> (Option<usize>, Vec<Term<'a>>) {
        let arrival = Snapshot::of(&at, &[]);
        if event.kind.changes_memory() {
            at.state.memory = Memory::defined(self.fresh(&at, MEMORY));
        }
        let results: Vec<_> = event.results.iter().map(|&width| self.fresh(&at, width)).collect();
        let begun = event.strength;
        let written = (event.kind == EventKind::Update).then(|| results[0].into());
        let (line, departure, event) = (at.line, Snapshot::of(&at, &[]), Some(event));
        self.trace.milestones.push(Milestone {
            line,
            arrival,
            departure,
            event,
            begun,
            results: results.clone(),
            written,
            guarantees: at.arrivals.terms.zero(2),
            repeat: None,
        });
        (Some(self.trace.milestones.len() - 1), results)
    }

    fn amend(&mut self, at: Place<'_, '_, 'a>, update: usize, completion: Completion<'a>) {
        let Completion { value, writes: when, strength, .. } = completion;
        let milestone = &mut self.trace.milestones[update];
        let here = at.prover.paths.beyond(at.state.path, at.prover.paths.common(at.state.path, milestone.arrival.path));
        milestone.written = milestone.written.map(|unchanged| Value::select(here & when, value, unchanged));
        let begun = milestone.begun;
        milestone.guarantees = milestone.guarantees | completion.guarantees(begun) & here.repeat(2);
        milestone.event.iter_mut().for_each(|event| event.strength |= strength);
        self.trace.successes.extend(when.is_var().then_some((at.state.path, when)));
    }

    fn leave_block(&mut self, at: Place<'_, '_, 'a>, exits: &mut Vec<(BlockId, Term<'a>)>) {
        self.trace
            .exits
            .insert(at.visit, Exits { path: at.state.path, conditions: exits.clone(), memory: at.state.memory });
    }

    fn enter_loop(&mut self, at: Place<'_, '_, 'a>, carried: &mut [Carried<'a>], kept: Vec<u32>) -> Option<usize> {
        let (arrival, number) = (Snapshot::of(&at, carried), self.trace.milestones.len());
        self.epoch += 1;
        let is_tainted = |place| self.tainted.as_ref().is_none_or(|tainted| tainted.contains(&(number, place)));
        for (place, Carried { value, lane_bits }) in carried.iter_mut().enumerate() {
            let has_poison = !value.poison.is_zero() || is_tainted(Some(place));
            *value = self.fresh(&at, value.width()).into();
            if has_poison {
                let lanes = value
                    .bits
                    .lanes(*lane_bits)
                    .map(|bits| Value::from(Lane { bits, poison: self.fresh(&at, 1) }).poison);
                value.poison = at.arrivals.terms.concat(lanes);
            }
        }
        at.state.memory = Memory::defined(self.fresh(&at, MEMORY));
        if arrival.memory.may_be_poison() || is_tainted(None) {
            at.state.memory.poison = self.fresh(&at, MEMORY);
        }
        at.state.registers.lose(kept, Supply::Milestone(number), self.epoch);
        let (line, departure) = (at.line, Snapshot::of(&at, carried));
        self.trace.milestones.push(Milestone {
            line,
            arrival,
            departure,
            event: None,
            begun: Strength::empty(),
            results: Vec::new(),
            written: None,
            guarantees: at.arrivals.terms.zero(2),
            repeat: None,
        });
        Some(number)
    }

    fn repeat_loop(&mut self, at: Place<'_, '_, 'a>, number: usize, values: Vec<Value<'a>>) {
        let milestone = &mut self.trace.milestones[number];
        let carried: Vec<_> =
            milestone.arrival.carried.iter().zip(values).map(|(&shape, value)| Carried { value, ..shape }).collect();
        milestone.repeat = Some(Snapshot::of(&at, &carried));
    }

    fn begin_retries(&mut self) -> bool {
        self.retries_from = (self.trace.milestones.len(), self.trace.writes.len(), self.trace.successes.len());
        self.hides_retries
    }

    /// A retry must be for a failed store and leave no trace. Stores fail finitely often, so some attempt is the last.
    fn end_retries(&mut self, at: Place<'_, '_, 'a>, repeats: &[Path]) -> Result<()> {
        let (milestones, writes, successes) = self.retries_from;
        let is_update = |milestone: &Milestone| milestone.written.is_some();
        if !matches!(&self.trace.milestones[milestones..], [only] if is_update(only))
            || self.trace.writes.len() > writes
        {
            return unsupported("a store-exclusive loop with other effects");
        }
        let paths = &at.prover.paths;
        let start = self.trace.milestones[milestones].arrival.path;
        let within = |path| paths.beyond(path, paths.common(path, start));
        let terms = at.arrivals.terms;
        let repeats = terms.any(repeats.iter().map(|&path| within(path)));
        let attempts = &self.trace.successes[successes..];
        let unfailing: FxHashMap<_, _> = attempts.iter().map(|attempt| (attempt.1, terms.truth(true))).collect();
        let failed = terms.any(attempts.iter().map(|&(path, success)| within(path) & !success));
        // Both are checked with nothing assumed of this loop, which is what lets the assumption below be made.
        if !mirtv_term::substitute(repeats, &unfailing).is_zero() || !at.prover.is_valid(repeats.implies(failed)) {
            return unsupported("a loop that retries for another reason than a failed store-exclusive");
        }
        at.prover.context.grant(Point::new(Path::ALWAYS, 0), !repeats);
        Ok(())
    }
}
