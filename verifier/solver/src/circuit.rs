//! The part of a formula that lies near its root, cut loose from the function that it came from.
//!
//! Whatever lies beyond the cut becomes a variable, so a circuit that cannot be true proves the same of its formula.
//! The converse fails. Circuits number their nodes by position, so one rewrite gives one circuit wherever it occurs.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use mirtv_term::{Bits, FloatOp, Op, Term, Terms};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

#[derive(PartialEq, Eq, Hash)]
enum Gate {
    Input(u32),
    Constant(Bits),
    Operation(Op, u32, SmallVec<[u32; 3]>),
}

/// Gates, each after its arguments, and the ones that must all be true.
#[derive(PartialEq, Eq, Hash)]
pub struct Circuit {
    gates: Vec<Gate>,
    roots: Vec<u32>,
}

/// How far from the roots to cut.
#[derive(Clone, Copy)]
pub struct Reach {
    /// In the units of [`toll`].
    pub distance: u32,
    pub nodes: usize,
}

/// The nodes on the near side of a cut.
#[derive(Default)]
pub struct Cone<'a> {
    pub inner: FxHashSet<Term<'a>>,
    pub edge: Vec<Term<'a>>,
}

/// The price of looking inside a node that both sides compute.
pub const SHARED: u32 = 32;

pub fn is_wiring(term: Term) -> bool {
    matches!(term.op(), Op::Not | Op::Concat | Op::Extract(_) | Op::Repeat)
}

/// The price of looking inside a node. What both sides compute is seldom worth looking into, least of all if dear.
fn toll<'a>(term: Term<'a>, shared: &FxHashSet<Term<'a>>) -> u32 {
    match term.op() {
        _ if is_wiring(term) => 0,
        _ if !shared.contains(&term) => 1,
        Op::Float(FloatOp::Compare(_)) => SHARED,
        Op::Mul if term.arg(1).is_const() => SHARED,
        Op::Mul => 3 * SHARED,
        Op::UDiv | Op::SDiv | Op::Float(_) => 4 * SHARED,
        Op::Store | Op::Fill | Op::Copy => 2 * SHARED,
        _ => SHARED,
    }
}

impl<'a> Cone<'a> {
    pub fn around(roots: &[Term<'a>], reach: Reach, shared: &FxHashSet<Term<'a>>) -> Cone<'a> {
        let (mut cone, mut seen) = (Cone::default(), FxHashSet::default());
        let mut found: Vec<Term<'a>> = Vec::new();
        let mut pending = BinaryHeap::new();
        let mut meet = |term: Term<'a>, from: u32, found: &mut Vec<Term<'a>>, pending: &mut BinaryHeap<_>| {
            if !term.is_const() && seen.insert(term) {
                pending.push((Reverse(from + toll(term, shared)), Reverse(found.len())));
                found.push(term);
            }
        };
        roots.iter().for_each(|&root| meet(root, 0, &mut found, &mut pending));
        while let Some((Reverse(distance), Reverse(index))) = pending.pop() {
            let term = found[index];
            if term.is_var() || distance > reach.distance || cone.inner.len() >= reach.nodes {
                cone.edge.push(term);
            } else {
                cone.inner.insert(term);
                term.args().iter().for_each(|&arg| meet(arg, distance, &mut found, &mut pending));
            }
        }
        cone
    }

    pub fn nodes(&self) -> impl Iterator<Item = Term<'a>> {
        self.inner.iter().chain(&self.edge).copied()
    }
}

impl Circuit {
    /// The conjunction of `roots`, with a variable for each node that is not `inner`.
    pub fn new<'a>(roots: &[Term<'a>], inner: &FxHashSet<Term<'a>>) -> Circuit {
        fn place<'a>(
            term: Term<'a>,
            inner: &FxHashSet<Term<'a>>,
            placed: &mut FxHashMap<Term<'a>, u32>,
            gates: &mut Vec<Gate>,
        ) -> u32 {
            if let Some(&index) = placed.get(&term) {
                return index;
            }
            let gate = match term.value() {
                Some(value) => Gate::Constant(value.clone()),
                None if !inner.contains(&term) && term.op() != Op::Zeros => Gate::Input(term.width()),
                None => Gate::Operation(
                    term.op(),
                    term.width(),
                    term.args().iter().map(|&arg| place(arg, inner, placed, gates)).collect(),
                ),
            };
            gates.push(gate);
            placed.insert(term, gates.len() as u32 - 1);
            gates.len() as u32 - 1
        }
        let (mut placed, mut gates) = (FxHashMap::default(), Vec::new());
        let roots = roots.iter().map(|&root| place(root, inner, &mut placed, &mut gates)).collect();
        Circuit { gates, roots }
    }

    pub fn gate_count(&self) -> usize {
        self.gates.len()
    }

    pub fn formula<'b>(&self, terms: &'b Terms<'b>) -> Term<'b> {
        let mut built: Vec<Term<'b>> = Vec::with_capacity(self.gates.len());
        for gate in &self.gates {
            built.push(match gate {
                Gate::Input(width) => terms.var(*width),
                Gate::Constant(value) => terms.constant(value.clone()),
                Gate::Operation(op, width, args) => {
                    terms.build(*op, *width, &args.iter().map(|&arg| built[arg as usize]).collect::<SmallVec<[_; 4]>>())
                }
            });
        }
        terms.all(self.roots.iter().map(|&root| built[root as usize]))
    }
}
