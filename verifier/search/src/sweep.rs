//! Finding, for a value that the input computes, a node of the output's that equals it.
//!
//! Nodes that agree on a few sample inputs are candidates, and a local proof decides.

use mirtv_check::prove::{Depth, Goal, Path, Point, Prover};
use mirtv_machine::Value;
use mirtv_solver::circuit::is_wiring;
use mirtv_term::samples::Sampled;
use mirtv_term::stack::deeper;
use mirtv_term::{Bits, Evaluator, MEMORY, Op, Term, walk};
use rustc_hash::{FxHashMap, FxHashSet};

const SEEDS: [u64; 5] = [0, 2, 3, 4, 5];
/// How many candidates are tried for one value.
const TRIES: usize = 3;

const MOST_NEIGHBOURS: usize = 64;

type Signature = [Bits; SEEDS.len()];

fn agree<'a>(sample: &mut Evaluator<'a, Sampled>, ours: Value<'a>, theirs: Term<'a>) -> bool {
    sample.value(ours.bits).xor(&sample.value(theirs)).and(&sample.value(ours.poison).not()).is_zero()
}

pub struct Sweeper<'t, 'a> {
    /// Terms with smaller ids are the output's.
    mark: u32,
    roots: &'t [(u32, Term<'a>)],
    samples: [Evaluator<'a, Sampled>; SEEDS.len()],
    /// The output's nodes by width, until they are needed by signature.
    unsorted: Option<FxHashMap<u32, Vec<Term<'a>>>>,
    /// Each list is in reverse order of age.
    candidates: FxHashMap<Signature, Vec<Term<'a>>>,
    /// By [`Sweeper::newest_leaf`] and width, the oldest first.
    near: FxHashMap<(u32, u32), Vec<Term<'a>>>,
    leaves: FxHashMap<Term<'a>, u32>,
    swept: FxHashMap<Term<'a>, Term<'a>>,
    seen: FxHashSet<Term<'a>>,
}

impl<'t, 'a> Sweeper<'t, 'a> {
    pub fn new(mark: u32, roots: &'t [(u32, Term<'a>)]) -> Self {
        let samples = SEEDS.map(|seed| Evaluator::new(Sampled { seed, opaque_memory: true }));
        let (candidates, near, leaves, swept, seen) = Default::default();
        Sweeper { mark, roots, samples, unsorted: None, candidates, near, leaves, swept, seen }
    }

    fn is_outputs(&self, term: Term<'a>) -> bool {
        term.id() < self.mark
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
                is_new.then(|| self.find(term, prover)).flatten().unwrap_or(term)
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
        let unsorted = self.unsorted.get_or_insert_with(|| {
            let mut by_width: FxHashMap<u32, Vec<Term<'a>>> = FxHashMap::default();
            walk(self.roots.iter().map(|root| root.1), |node| {
                by_width.entry(node.width()).or_default().push(node);
                node.width() != MEMORY
            });
            by_width
        });
        let mut nodes = unsorted.remove(&width).unwrap_or_default();
        nodes.sort_by_key(|node| node.id());
        let signed: Vec<_> = nodes.into_iter().map(|node| (self.signature(node), node)).collect();
        for &(_, node) in &signed {
            let leaf = self.newest_leaf(node);
            self.near.entry((leaf, width)).or_default().push(node);
        }
        signed.into_iter().rev().for_each(|(signature, node)| self.candidates.entry(signature).or_default().push(node));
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
        while list.len() > TRIES && list.last().is_some_and(|oldest| prover.shared.contains(oldest)) {
            list.pop();
        }
        Sweeper::first_equal(list.iter().rev().take(4 * TRIES).copied().collect(), term, prover)
    }

    /// The output's nodes that have the same newest leaf as `value` and look equal to it, unless it has too many.
    fn neighbours(&mut self, value: Value<'a>) -> Vec<Term<'a>> {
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
