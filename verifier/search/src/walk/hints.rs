//! The walk's answers to the checker's questions.

use super::Sabotage;
use super::mending::Namesakes;
use crate::choices::hit;
use mirtv_check::prove::{Path, Point, Prover};
use mirtv_check::simulation::choices::Choices;
use mirtv_check::simulation::{Guide, Location, Pick, State, peel};
use mirtv_ir::{Instruction, RegFlags};
use mirtv_machine::{Access, Program, Side, Value, register_operands, virtual_register};
use mirtv_term::samples::Sampled;
use mirtv_term::{Bits, Evaluator, MEMORY, Op, Term};
use rustc_hash::{FxHashMap, FxHashSet};

use super::trace::Trace;
use super::{SIDES, Strategy};

const SEEDS: [u64; 4] = [0, 2, 3, 4];

/// How many of the input's values are tried as the equal of one of the output's.
const TRIES: usize = 3;

/// How many of the input's values that have choices in them are tried.
const MOST_OPEN: usize = 64;

pub struct Hints<'p, 'a> {
    programs: &'p [Program<'a>; 2],
    namesakes: &'p Namesakes,
    pub sabotage: Option<&'p Sabotage>,
    /// What the input has computed from choices that it has yet to make.
    open: Vec<Term<'a>>,
    /// What each side has computed.
    seen: [FxHashSet<Term<'a>>; 2],
    /// The input's values that have yet to be sampled, and the others by what they are on the samples.
    unsampled: Vec<Term<'a>>,
    by_samples: FxHashMap<[Bits; SEEDS.len()], Vec<Term<'a>>>,
    samples: [Evaluator<'a, Sampled>; SEEDS.len()],
    keeps_lifetimes: bool,
    /// Whether the path may decide selections that only one side makes.
    pub peels: bool,
    /// If the output leads, this answers in place of the rest.
    pub trace: Option<Trace<'a>>,
    makes_choices: bool,
}

impl<'p, 'a> Hints<'p, 'a> {
    /// Whether the output defines the instruction's result by another opcode, and so may have used its licence.
    fn is_rewritten(&self, instruction: &'a Instruction) -> bool {
        let twin = instruction
            .operands
            .first()
            .and_then(virtual_register)
            .and_then(|it| self.namesakes.of(Location::Virtual(it)));
        let Some(Location::Virtual(twin)) = twin else { return false };
        let dead = |it| register_operands(it).filter(|operand| operand.flags.contains(RegFlags::DEAD)).count();
        self.programs[1].definition(twin).is_some_and(|other| {
            other.opcode != instruction.opcode && other.opcode != "COPY" || dead(other) < dead(instruction)
        })
    }

    /// Makes the choices in one of the input's latest values, if that makes it a new one of the output's.
    fn settle(&mut self, term: Term<'a>, prover: &mut Prover<'_, 'a>, choices: &mut Choices<'a>) {
        let is_alike = |ours: Term<'a>| (ours.op(), ours.width()) == (term.op(), term.width());
        let found = self.open.iter().rev().take(MOST_OPEN).position(|&ours| is_alike(ours) && hit(choices, ours, term));
        if let Some(place) = found {
            self.open.remove(self.open.len() - 1 - place);
            self.share(Side::Before, term, prover);
        }
    }

    pub fn new(
        programs: &'p [Program<'a>; 2],
        namesakes: &'p Namesakes,
        strategy: Strategy,
        sabotage: Option<&'p Sabotage>,
    ) -> Self {
        let after = &programs[1];
        let keeps_lifetimes = after.function.instructions().any(|found| found.opcode.starts_with("LIFETIME_"));
        let samples = SEEDS.map(|seed| Evaluator::new(Sampled { seed, opaque_memory: true }));
        let (seen, unsampled, by_samples) = Default::default();
        Hints {
            programs,
            namesakes,
            sabotage,
            open: Vec::new(),
            seen,
            unsampled,
            by_samples,
            samples,
            keeps_lifetimes,
            peels: false,
            makes_choices: strategy.makes_choices,
            trace: (strategy.leader == Side::After).then(|| Trace::new(strategy, after)),
        }
    }

    /// Notes what a side has. Gives whether the other side has it too.
    fn share(&mut self, side: Side, term: Term<'a>, prover: &mut Prover<'_, 'a>) -> bool {
        let mut is_shared = true;
        for piece in term.pieces().chain([term]).filter(|piece| !piece.is_const()) {
            if self.seen[side as usize].insert(piece)
                && side == Side::Before
                && piece.width() > 1
                && !piece.has_choice()
            {
                self.unsampled.push(piece);
            }
            if self.seen[1 - side as usize].contains(&piece) {
                prover.shared.insert(piece);
            } else {
                is_shared &= piece == term && term.op() == Op::Concat;
            }
        }
        is_shared
    }

    /// One of the input's values that is proved to equal a new one of the output's.
    fn equal_of(&mut self, term: Term<'a>, prover: &mut Prover<'_, 'a>) -> Option<Term<'a>> {
        if Sabotage::strikes(self.sabotage) {
            return self
                .unsampled
                .iter()
                .rfind(|ours| ours.width() == term.width() && !self.seen[1].contains(ours))
                .copied();
        }
        let mut sample = |term| self.samples.each_mut().map(|sample| sample.value(term));
        for ours in self.unsampled.drain(..).filter(|ours| !self.seen[1].contains(ours)) {
            self.by_samples.entry(sample(ours)).or_default().push(ours);
        }
        // Samples do not tell apart values that are the same on all of them.
        let values = Some(sample(term)).filter(|values| values.iter().any(|value| *value != values[0]))?;
        let mut candidates = self.by_samples.get(&values)?.iter().rev().take(TRIES).copied();
        candidates.find(|&ours| prover.is_valid(ours.equals(term)))
    }

    /// `term` with the input's values in place of any pieces that are new.
    fn sweep(&mut self, term: Term<'a>, prover: &mut Prover<'_, 'a>) -> Term<'a> {
        let is_new = |hints: &Self, piece: Term<'a>| {
            piece.width() > 4 && !piece.slice_origin().0.args().is_empty() && !hints.seen[0].contains(&piece)
        };
        if !term.pieces().any(|piece| is_new(self, piece)) {
            return term;
        } else if let Some(whole) = (term.op() == Op::Concat).then(|| self.equal_of(term, prover)).flatten() {
            return whole;
        }
        let pieces = term
            .pieces()
            .map(|piece| is_new(self, piece).then(|| self.equal_of(piece, prover)).flatten().unwrap_or(piece));
        term.terms().concat(pieces.collect::<Vec<_>>())
    }

    /// Whether no sample shows that `theirs` fails to refine `ours`.
    pub fn look_equal(&mut self, ours: Value<'a>, theirs: Term<'a>) -> bool {
        self.samples.iter_mut().all(|sample| super::sweep::agree(sample, ours, theirs))
    }

    pub fn share_state(&mut self, state: &State<'a>, prover: &mut Prover<'_, 'a>) {
        if self.trace.is_some() {
            return;
        }
        for side in SIDES {
            state.thread(side).cells.values().for_each(|slot| _ = self.share(side, slot.value.bits, prover));
        }
    }
}

impl<'a> Guide<'a> for Hints<'_, 'a> {
    fn leader(&self) -> Side {
        if self.trace.is_some() { Side::After } else { Side::Before }
    }

    fn accessed(
        &mut self,
        side: Side,
        access: Access<'a>,
        at: Point,
        prover: &mut Prover<'_, 'a>,
        choices: &mut Choices<'a>,
    ) -> Option<Term<'a>> {
        self.trace.as_mut()?.accessed(side, access, at, prover, choices)
    }

    fn choose(&mut self, at: &'a Instruction, width: u32, key: Option<Term<'a>>) -> Pick<'a> {
        if let Some(trace) = &mut self.trace {
            return trace.choose(width, key);
        }
        match key {
            _ if width == MEMORY && !self.keeps_lifetimes && at.opcode.starts_with("LIFETIME_") => Pick::Unchanged,
            Some(key) if width == 1 && matches!(key.op(), Op::Apply(_)) => {
                Pick::Made(key.terms().truth(self.is_rewritten(at)))
            }
            Some(_) if width == MEMORY => Pick::Shared,
            _ => Pick::Open,
        }
    }

    fn offer(&mut self, key: Term<'a>, value: Term<'a>) {
        self.trace.iter_mut().for_each(|trace| trace.offer(key, value));
    }

    fn computed(
        &mut self,
        side: Side,
        value: Value<'a>,
        at: Point,
        prover: &mut Prover<'_, 'a>,
        choices: &mut Choices<'a>,
    ) -> Option<Term<'a>> {
        if let Some(trace) = &mut self.trace {
            let lie =
                (side == Side::Before && Sabotage::strikes(self.sabotage)).then(|| trace.sweeper.latest(value.width()));
            return lie.flatten().or_else(|| trace.computed(side, value, prover));
        }
        let is_computed = |piece: &Term<'a>| !piece.slice_origin().0.args().is_empty() && piece.op() != Op::Ite;
        for piece in value.bits.pieces().filter(is_computed) {
            if side == Side::Before && piece.has_choice() && !self.seen[0].contains(&piece) {
                self.open.push(piece);
            } else if side == Side::After && !self.open.is_empty() && !self.seen[0].contains(&piece) {
                self.settle(piece, prover, choices);
            }
        }
        if self.share(side, value.bits, prover) {
            return None;
        }
        let known = |condition: Term<'a>| {
            let mut recent = prover.paths.conditions(at.path, Path::ALWAYS).take(8);
            recent.find(|&held| held == condition || held == !condition).map(|held| held == condition)
        };
        let peeled = if self.peels { peel(value.bits, known) } else { value.bits };
        let swept = if side == Side::After { self.sweep(peeled, prover) } else { peeled };
        Some(swept).filter(|&swept| swept != value.bits).inspect(|&swept| _ = self.share(side, swept, prover))
    }

    fn aim(&mut self, choices: &mut Choices<'a>, ours: Term<'a>, theirs: Term<'a>) {
        if self.makes_choices {
            crate::choices::aim(choices, ours, theirs);
        }
    }
}
