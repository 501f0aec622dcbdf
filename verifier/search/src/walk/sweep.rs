//! Finding, for a value that the input computes, a node of the output's that equals it.
//!
//! Nodes that agree on a few sample inputs are candidates, and a local proof decides.

use std::collections::VecDeque;

use mirtv_check::prove::{Depth, Goal, Path, Point, Prover};
use mirtv_machine::Value;
use mirtv_solver::circuit::is_wiring;
use mirtv_term::samples::Sampled;
use mirtv_term::stack::deeper;
use mirtv_term::{Bits, Evaluator, MEMORY, Op, Term};
use rustc_hash::{FxHashMap, FxHashSet};

const SEEDS: [u64; 5] = [0, 2, 3, 4, 5];
/// How many candidates are tried for one value.
const TRIES: usize = 3;

const MOST_NEIGHBOURS: usize = 64;

type Signature = [Bits; SEEDS.len()];

pub fn agree<'a>(sample: &mut Evaluator<'a, Sampled>, ours: Value<'a>, theirs: Term<'a>) -> bool {
    sample.value(ours.bits).xor(&sample.value(theirs)).and(&sample.value(ours.poison).not()).is_zero()
}

pub struct Sweeper<'a> {
    /// By id, whether a term is one of the output's nodes.
    outputs: Vec<bool>,
    /// The output's values whose nodes have yet to be looked at.
    roots: Vec<Term<'a>>,
    samples: [Evaluator<'a, Sampled>; SEEDS.len()],
    /// The output's nodes by width, until they are needed by signature.
    unsorted: FxHashMap<u32, Vec<Term<'a>>>,
    /// The oldest first.
    candidates: FxHashMap<Signature, VecDeque<Term<'a>>>,
    /// By [`Sweeper::newest_leaf`] and width, the oldest first.
    near: FxHashMap<(u32, u32), Vec<Term<'a>>>,
    leaves: FxHashMap<Term<'a>, u32>,
    swept: FxHashMap<Term<'a>, Term<'a>>,
    seen: FxHashSet<Term<'a>>,
    /// The size of a register, if the output has cut wider values into those and never joins them.
    pub word: Option<u32>,
}

impl Default for Sweeper<'_> {
    fn default() -> Self {
        let samples = SEEDS.map(|seed| Evaluator::new(Sampled { seed, opaque_memory: true }));
        let (outputs, roots, unsorted, candidates, near, leaves, swept, seen) = Default::default();
        Sweeper { outputs, roots, samples, unsorted, candidates, near, leaves, swept, seen, word: None }
    }
}

impl<'a> Sweeper<'a> {
    /// Notes a value of the output's, and all that it is made of.
    pub fn add(&mut self, value: Term<'a>) {
        self.outputs.resize(value.terms().count() as usize + 1, false);
        self.roots.push(value);
        while let Some(node) = self.roots.pop() {
            if !std::mem::replace(&mut self.outputs[node.id() as usize], true) && node.width() != MEMORY {
                self.unsorted.entry(node.width()).or_default().push(node);
                self.roots.extend(node.args());
            }
        }
    }

    /// The latest of the output's nodes of a width that has not been looked at.
    pub fn latest(&self, width: u32) -> Option<Term<'a>> {
        self.unsorted.get(&width)?.iter().copied().max_by_key(|node| node.id())
    }

    fn is_outputs(&self, term: Term<'a>) -> bool {
        self.outputs.get(term.id() as usize) == Some(&true) || term.is_var() && !term.has_choice()
    }

    fn signature(&mut self, term: Term<'a>) -> Signature {
        self.samples.each_mut().map(|sample| sample.value(term))
    }

    /// Whether no sample shows that `theirs` fails to refine `ours`.
    pub fn looks_equal(&mut self, ours: Value<'a>, theirs: Term<'a>) -> bool {
        ours.bits == theirs || self.samples.iter_mut().all(|sample| agree(sample, ours, theirs))
    }

    /// Whether the two agree on any sample, as they would if an assumption made them equal. Samples do not see through
    /// stores, so they cannot judge loads.
    pub fn may_be_equal(&mut self, ours: Value<'a>, theirs: Term<'a>) -> bool {
        ours.bits == theirs
            || [ours.bits, theirs]
                .iter()
                .flat_map(|term| term.pieces())
                .any(|piece| piece.slice_origin().0.op() == Op::Load)
            || self.samples.iter_mut().any(|sample| agree(sample, ours, theirs))
    }

    /// Tells the prover which of the output's nodes the input has just computed or used.
    pub fn share(&mut self, term: Term<'a>, prover: &mut Prover<'_, 'a>) {
        if term.is_const() || !self.seen.insert(term) {
            return;
        } else if self.is_outputs(term) {
            prover.shared.insert(term);
        }
        let inside = match term.op() {
            _ if !self.is_outputs(term) || is_wiring(term) => term.args(),
            Op::PickNan => &term.args()[..1],
            _ => &[],
        };
        inside.iter().for_each(|&arg| self.share(arg, prover));
    }

    /// A term that equals `term` everywhere, and is the output's as far as can be found.
    pub fn sweep(&mut self, term: Term<'a>, prover: &mut Prover<'_, 'a>) -> Term<'a> {
        if term.is_const() || self.is_outputs(term) {
            self.share(term, prover);
            return term;
        } else if let Some(&known) = self.swept.get(&term) {
            return known;
        }
        let result = match term.op() {
            Op::Concat | Op::Not | Op::Repeat => {
                let args: Vec<_> = term.args().iter().map(|&arg| self.sweep(arg, prover)).collect();
                if args == term.args() { term } else { term.terms().build(term.op(), term.width(), &args) }
            }
            _ => {
                self.share(term, prover);
                let is_new = !self.is_outputs(term.slice_origin().0) && !term.has_choice();
                is_new
                    .then(|| self.find(term, prover).or_else(|| self.find_in_words(term, prover)))
                    .flatten()
                    .unwrap_or(term)
            }
        };
        self.share(result, prover);
        self.swept.insert(term, result);
        result
    }

    /// The latest variable or load that a term is made from. Equal terms mostly agree on it, which tells apart what
    /// samples cannot, such as one rarely true comparison from the next.
    fn newest_leaf(&mut self, term: Term<'a>) -> u32 {
        match (term.op(), self.leaves.get(&term)) {
            (Op::Const, _) => 0,
            (Op::Var(_) | Op::Load, _) => term.id(),
            (_, Some(&known)) => known,
            _ => {
                let leaf = term.args().iter().map(|&arg| deeper(|| self.newest_leaf(arg))).max().unwrap_or(0);
                self.leaves.insert(term, leaf);
                leaf
            }
        }
    }

    fn sort_candidates(&mut self, width: u32) {
        let mut nodes = self.unsorted.remove(&width).unwrap_or_default();
        nodes.sort_by_key(|node| node.id());
        for node in nodes {
            let (signature, leaf) = (self.signature(node), self.newest_leaf(node));
            self.near.entry((leaf, width)).or_default().push(node);
            self.candidates.entry(signature).or_default().push_back(node);
        }
    }

    fn find(&mut self, term: Term<'a>, prover: &mut Prover<'_, 'a>) -> Option<Term<'a>> {
        self.sort_candidates(term.width());
        let signature = self.signature(term);
        // A truth value is matched by what it is about, and not by samples that hardly tell one from another.
        if term.width() == 1 && signature.iter().all(|value| *value == signature[0]) {
            return None;
        }
        let near = self.neighbours(term.into());
        if !near.is_empty() {
            return Sweeper::first_equal(near, term, prover);
        }
        let list = self.candidates.get_mut(&signature)?;
        // What the input has computed in another way is the less likely match, and is not looked at for ever.
        while list.len() > TRIES && list.front().is_some_and(|oldest| prover.shared.contains(oldest)) {
            list.pop_front();
        }
        Sweeper::first_equal(list.iter().take(4 * TRIES).copied().collect(), term, prover)
    }

    /// A value that no register holds, as the output's nodes for those of its words that it has.
    fn find_in_words(&mut self, term: Term<'a>, prover: &mut Prover<'_, 'a>) -> Option<Term<'a>> {
        let word = self.word.filter(|&word| term.width() == 2 * word && !is_wiring(term) && term.op() != Op::Load)?;
        let mut sweep =
            |half: Term<'a>| if self.is_outputs(half) { half } else { self.find(half, prover).unwrap_or(half) };
        let halves = [term.extract(0, word), term.extract(word, word)].map(&mut sweep);
        halves.iter().for_each(|&half| self.share(half, prover));
        halves.iter().all(|&half| half.is_const() || self.is_outputs(half)).then(|| term.terms().concat(halves))
    }

    /// The output's nodes that have the same newest leaf as `value` and look equal to it, unless it has too many.
    fn neighbours(&mut self, value: Value<'a>) -> Vec<Term<'a>> {
        self.sort_candidates(value.width());
        let key = (self.newest_leaf(value.bits), value.width());
        let mut near = self.near.get(&key).filter(|near| near.len() <= MOST_NEIGHBOURS).cloned().unwrap_or_default();
        near.retain(|&candidate| self.looks_equal(value, candidate));
        near
    }

    /// Bits of the output's that equal those of a value unless it is poison, as when a pass has relied on `nsw`.
    pub fn sweep_unless_poison(&mut self, value: Value<'a>, prover: &mut Prover<'_, 'a>) -> Option<Term<'a>> {
        let is_computed = !is_wiring(value.bits) && !self.is_outputs(value.bits) && !value.bits.has_choice();
        if !is_computed || value.poison.is_const() || value.poison.signed_width() > 1 || value.width() == 1 {
            return None;
        }
        let (unless, at) = (value.poison.bit(0), Point::new(Path::ALWAYS, 0));
        let is_ever_defined = self.samples.iter_mut().any(|sample| !sample.holds(unless));
        let mut candidates = if is_ever_defined { self.neighbours(value) } else { Vec::new() };
        candidates.retain(|candidate| !prover.shared.contains(candidate));
        let found = candidates
            .into_iter()
            .take(2)
            .find(|&other| prover.proves(Goal { holds: value.bits.equals(other), unless, at }, Depth::Local))?;
        self.share(found, prover);
        Some(found)
    }

    fn first_equal(mut tries: Vec<Term<'a>>, term: Term<'a>, prover: &mut Prover<'_, 'a>) -> Option<Term<'a>> {
        tries.sort_by_key(|candidate| prover.shared.contains(candidate));
        tries.into_iter().take(TRIES).find(|&candidate| prover.is_valid(term.equals(candidate)))
    }
}
