//! Sets of lanes, in a form that equal sets share.
//!
//! A set is a binary decision diagram over truth values of the lane that is followed. That lane is arbitrary, so two
//! masks with the same diagram have the same bits. Each diagram has one term for the whole mask, and one for this
//! lane's bit of it. So `exec` has its old term again once the lanes have rejoined, however the code has worked it out.

use mirtv_term::stack::deeper;
use mirtv_term::{Op, Term};
use rustc_hash::FxHashMap;

use crate::simulation::peel;

/// Beyond this many nodes, a function is given up on.
const MOST_NODES: usize = 1 << 18;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Set(u32);

impl Set {
    pub const NONE: Set = Set(0);
    pub const ALL: Set = Set(1);
}

/// The lanes of `arms[1]` in which an atom holds, and those of `arms[0]` in which it does not. Newer atoms come first.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Node {
    /// From 1 up, and 0 in a leaf.
    atom: u32,
    arms: [Set; 2],
    /// The latest of its atoms'.
    epoch: u32,
}

pub struct Sets<'a> {
    lane: Term<'a>,
    atoms: Vec<Term<'a>>,
    nodes: Vec<Node>,
    by_node: FxHashMap<Node, Set>,
    selections: FxHashMap<[Set; 3], Set>,
    narrowings: FxHashMap<[Set; 2], Set>,
    by_truth: FxHashMap<Term<'a>, Set>,
    /// Each with whether it is made from `exec` or a ballot, and so is no mere number.
    by_mask: FxHashMap<Term<'a>, (Set, bool)>,
    truths: FxHashMap<Set, Term<'a>>,
    masks: FxHashMap<Set, Term<'a>>,
}

impl<'a> Sets<'a> {
    /// `lane` is the number of the lane that is followed.
    pub fn new(lane: Term<'a>) -> Self {
        let (terms, size) = (lane.terms(), 1 << lane.width());
        let (atoms, by_node, selections, narrowings, by_truth, by_mask) = Default::default();
        let nodes = [Set::NONE, Set::ALL].map(|leaf| Node { atom: 0, arms: [leaf; 2], epoch: 0 }).into();
        let truths = [(Set::NONE, terms.truth(false)), (Set::ALL, terms.truth(true))].into_iter().collect();
        let masks = [(Set::NONE, terms.zero(size)), (Set::ALL, terms.ones(size))].into_iter().collect();
        Sets { lane, atoms, nodes, by_node, selections, narrowings, by_truth, by_mask, truths, masks }
    }

    /// Whether it has stopped giving right answers, so that the proof must end.
    pub fn is_spent(&self) -> bool {
        self.nodes.len() > MOST_NODES
    }

    fn size(&self) -> u32 {
        1 << self.lane.width()
    }

    fn top(&self, set: Set) -> Node {
        self.nodes[set.0 as usize]
    }

    fn node(&mut self, atom: u32, arms: [Set; 2]) -> Set {
        if arms[0] == arms[1] {
            return arms[0];
        }
        let epoch = self.atoms[atom as usize - 1].epoch().max(self.top(arms[0]).epoch).max(self.top(arms[1]).epoch);
        let node = Node { atom, arms, epoch };
        *self.by_node.entry(node).or_insert_with(|| {
            self.nodes.push(node);
            Set(self.nodes.len() as u32 - 1)
        })
    }

    fn arm(&self, set: Set, atom: u32, holds: usize) -> Set {
        Some(self.top(set)).filter(|top| top.atom == atom).map_or(set, |top| top.arms[holds])
    }

    pub fn select(&mut self, condition: Set, then: Set, otherwise: Set) -> Set {
        let key = [condition, then, otherwise];
        if condition == Set::ALL || then == otherwise || self.is_spent() {
            return then;
        } else if condition == Set::NONE {
            return otherwise;
        } else if let Some(&known) = self.selections.get(&key) {
            return known;
        }
        let atom = key.iter().map(|&set| self.top(set).atom).max().unwrap_or(0);
        let arms = [0, 1].map(|holds| {
            let [condition, then, otherwise] = key.map(|set| self.arm(set, atom, holds));
            deeper(|| self.select(condition, then, otherwise))
        });
        let set = self.node(atom, arms);
        self.selections.insert(key, set);
        set
    }

    pub fn and(&mut self, a: Set, b: Set) -> Set {
        self.select(a, b, Set::NONE)
    }

    pub fn or(&mut self, a: Set, b: Set) -> Set {
        self.select(a, Set::ALL, b)
    }

    pub fn without(&mut self, a: Set, b: Set) -> Set {
        self.select(b, Set::NONE, a)
    }

    /// A set that has the same lanes of `care` as `set`, and depends on no others.
    pub fn within(&mut self, set: Set, care: Set) -> Set {
        if [Set::NONE, Set::ALL].contains(&care) || self.top(set).atom == 0 || self.is_spent() {
            return set;
        } else if let Some(&known) = self.narrowings.get(&[set, care]) {
            return known;
        }
        let atom = self.top(set).atom.max(self.top(care).atom);
        let arms = [0, 1].map(|holds| {
            let (set, care) = (self.arm(set, atom, holds), self.arm(care, atom, holds));
            (care != Set::NONE).then(|| deeper(|| self.within(set, care)))
        });
        let found = match arms {
            [Some(low), Some(high)] => self.node(atom, [low, high]),
            [low, high] => low.or(high).unwrap_or(set),
        };
        self.narrowings.insert([set, care], found);
        found
    }

    /// Applies a bitwise operation.
    pub fn combine(&mut self, compute: impl Fn(Term<'a>, Term<'a>) -> Term<'a>, [a, b]: [Set; 2]) -> Set {
        let terms = self.lane.terms();
        let leaf = |a, b| if compute(terms.truth(a), terms.truth(b)).is_ones() { Set::ALL } else { Set::NONE };
        let [otherwise, then] = [false, true].map(|a| self.select(b, leaf(a, true), leaf(a, false)));
        self.select(a, then, otherwise)
    }

    /// For a term that is made of others bit by bit, each of which has the set that `of` gives.
    fn bitwise(&mut self, term: Term<'a>, mut of: impl FnMut(&mut Self, Term<'a>) -> Set) -> Option<Set> {
        let operands = match (term.op(), term.args()) {
            (Op::Not, &[a]) => [a, a],
            (Op::And | Op::Or | Op::Xor, &[a, b]) => [a, b],
            _ => return None,
        };
        let sets = operands.map(|operand| deeper(|| of(self, operand)));
        Some(self.combine(|a, b| term.terms().build(term.op(), 1, &[a, b][..term.args().len()]), sets))
    }

    /// The lanes in which a truth value holds.
    pub fn of_truth(&mut self, truth: Term<'a>) -> Set {
        if truth.is_const() {
            return if truth.is_ones() { Set::ALL } else { Set::NONE };
        } else if let Some(&known) = self.by_truth.get(&truth) {
            return known;
        }
        let set = if truth.op() == Op::Ite {
            let [condition, then, otherwise] = [0, 1, 2].map(|place| deeper(|| self.of_truth(truth.arg(place))));
            self.select(condition, then, otherwise)
        } else {
            self.bitwise(truth, Self::of_truth).unwrap_or_else(|| self.atom(truth))
        };
        self.by_truth.insert(truth, set);
        set
    }

    fn atom(&mut self, truth: Term<'a>) -> Set {
        self.atoms.push(truth);
        let set = self.node(self.atoms.len() as u32, [Set::NONE, Set::ALL]);
        // A mask that is empty does not have this lane.
        self.emptied_by(truth).map_or(set, |lanes| self.without(set, lanes))
    }

    /// The set that a condition says to be empty, if it is of that form.
    pub fn emptied_by(&self, condition: Term<'a>) -> Option<Set> {
        match (condition.op(), condition.args()) {
            (Op::Eq, &[mask, zero] | &[zero, mask]) if zero.is_zero() => {
                self.by_mask.get(&mask).filter(|it| it.1).map(|it| it.0)
            }
            _ => None,
        }
    }

    /// The lanes of a mask, which must be the same in all of them.
    pub fn of_mask(&mut self, mask: Term<'a>) -> Set {
        self.analyse(mask).0
    }

    /// Whether a value is made from `exec` or a ballot.
    pub fn is_mask(&mut self, value: Term<'a>) -> bool {
        self.analyse(value).1
    }

    fn analyse(&mut self, mask: Term<'a>) -> (Set, bool) {
        if let Some(&known) = self.by_mask.get(&mask) {
            return known;
        }
        let mut is_mask = false;
        let mut of = |sets: &mut Self, part| {
            let (set, is) = deeper(|| sets.analyse(part));
            is_mask |= is;
            set
        };
        let set = if mask.signed_width() == 1 {
            self.of_truth(mask.bit(0))
        } else if let Some(condition) = mask.pieces().find(|piece| piece.op() == Op::Ite).map(|piece| piece.arg(0)) {
            let arm = |holds| peel(mask, move |other| (other == condition).then_some(holds));
            let (then, otherwise) = (of(self, arm(true)), of(self, arm(false)));
            let condition = self.of_truth(condition);
            self.select(condition, then, otherwise)
        } else {
            self.bitwise(mask, of).unwrap_or_else(|| {
                let set = self.of_truth(mask.lshr(self.lane.zext(mask.width())).bit(0));
                self.masks.entry(set).or_insert(mask);
                set
            })
        };
        self.by_mask.insert(mask, (set, is_mask));
        (set, is_mask)
    }

    /// Says that a mask has just these lanes.
    pub fn define(&mut self, mask: Term<'a>, set: Set) {
        self.by_mask.insert(mask, (set, true));
    }

    /// Whether this lane is in a set.
    pub fn truth(&mut self, set: Set) -> Term<'a> {
        if let Some(&known) = self.truths.get(&set) {
            return known;
        }
        let Node { atom, arms, .. } = self.top(set);
        let [otherwise, then] = arms.map(|arm| deeper(|| self.truth(arm)));
        let truth = self.atoms[atom as usize - 1].select(then, otherwise);
        self.truths.insert(set, truth);
        self.by_truth.entry(truth).or_insert(set);
        truth
    }

    pub fn mask(&mut self, set: Set) -> Term<'a> {
        let (size, epoch) = (self.size(), self.top(set).epoch);
        let mask = *self.masks.entry(set).or_insert_with(|| self.lane.terms().marked_var(size, epoch, false));
        if !mask.is_const() {
            self.define(mask, set);
        }
        mask
    }
}
