//! The walk's answers to the checker's questions.

use mirtv_check::prove::{Path, Point, Prover};
use mirtv_check::simulation::choices::Choices;
use mirtv_check::simulation::{Guide, Pick, State, peel};
use mirtv_machine::{Program, Side, Value};
use mirtv_term::samples::Sampled;
use mirtv_term::{Bits, Evaluator, MEMORY, Op, Term};
use rustc_hash::{FxHashMap, FxHashSet};

use super::SIDES;

const SEEDS: [u64; 2] = [3, 4];

/// How many of the input's values are tried as the equal of one of the output's.
const TRIES: usize = 3;

pub struct Hints<'a> {
    /// What each side has computed.
    seen: [FxHashSet<Term<'a>>; 2],
    /// The input's values that have yet to be sampled, and the others by what they are on the samples.
    unsampled: Vec<Term<'a>>,
    by_samples: FxHashMap<[Bits; SEEDS.len()], Vec<Term<'a>>>,
    samples: [Evaluator<'a, Sampled>; SEEDS.len()],
    keeps_lifetimes: bool,
    /// Whether the path may decide selections that only one side makes.
    pub peels: bool,
}

impl<'a> Hints<'a> {
    pub fn new([_, after]: &[Program; 2]) -> Self {
        let keeps_lifetimes = after.function.instructions().any(|found| found.opcode.starts_with("LIFETIME_"));
        let samples = SEEDS.map(|seed| Evaluator::new(Sampled { seed, opaque_memory: true }));
        let (seen, unsampled, by_samples) = Default::default();
        Hints { seen, unsampled, by_samples, samples, keeps_lifetimes, peels: false }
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
        let mut sample = |term| self.samples.each_mut().map(|sample| sample.value(term));
        for ours in self.unsampled.drain(..).filter(|ours| !self.seen[1].contains(ours)) {
            self.by_samples.entry(sample(ours)).or_default().push(ours);
        }
        let mut candidates = self.by_samples.get(&sample(term))?.iter().rev().take(TRIES).copied();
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

    pub fn share_state(&mut self, state: &State<'a>, prover: &mut Prover<'_, 'a>) {
        for side in SIDES {
            state.thread(side).cells.values().for_each(|slot| _ = self.share(side, slot.value.bits, prover));
        }
    }
}

impl<'a> Guide<'a> for Hints<'a> {
    fn choose(&mut self, width: u32, key: Option<Term<'a>>) -> Pick<'a> {
        match key {
            _ if width == MEMORY && !self.keeps_lifetimes => Pick::Unchanged,
            Some(key) if width == 1 && matches!(key.op(), Op::Apply(_)) => Pick::Made(key.terms().truth(false)),
            Some(_) if width == MEMORY => Pick::Shared,
            _ => Pick::Open,
        }
    }

    fn offer(&mut self, _: Term<'a>, _: Term<'a>) {}

    fn computed(&mut self, side: Side, value: Value<'a>, at: Point, prover: &mut Prover<'_, 'a>) -> Option<Term<'a>> {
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
        crate::choices::aim(choices, ours, theirs);
    }
}
