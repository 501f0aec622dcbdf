//! What a proof may assume: that the input has no undefined behaviour, and facts that always hold.

use mirtv_machine::Access;
use mirtv_solver::circuit::{Cone, Reach, SHARED};
use mirtv_solver::{Budget, Patience};
use mirtv_term::{Op, Term};
use rustc_hash::{FxHashMap, FxHashSet};

use super::paths::{Path, Paths};

/// A point in the joint execution of a pair.
#[derive(Clone, Copy, Debug)]
pub struct Point {
    pub path: Path,
    /// How many events and loop headers lie before it, on any path. Execution may stop for good at each of them, so
    /// undefined behaviour beyond one excuses nothing before it.
    pub stage: u32,
    /// For an assumption, its number. For a goal, the last assumption that its proof may use.
    order: usize,
}

impl Point {
    pub fn new(path: Path, stage: u32) -> Point {
        Point { path, stage, order: usize::MAX }
    }

    /// Whether an assumption made here is early enough for a goal at `goal`.
    fn precedes(self, goal: Point) -> bool {
        self.stage <= goal.stage && self.order <= goal.order
    }
}

#[derive(Clone, Copy)]
pub enum Assumed<'a> {
    True(Term<'a>),
    /// The access is aligned and does not wrap. Most are never asked about, so the terms are built on demand.
    Valid(Access<'a>),
}

impl<'a> Assumed<'a> {
    fn term(self) -> Term<'a> {
        match self {
            Assumed::True(term) => term,
            Assumed::Valid(access) => !access.is_undefined(),
        }
    }
}

/// How much of an assumption is looked at, to see what it is about and to use it in a local proof.
pub const GLANCE: Reach = Reach { distance: SHARED - 1, nodes: 48 };

/// How many assumptions about one node a local proof considers, the nearest first.
const NEAREST: usize = 24;

/// How many of the first assumptions are looked at to see whether any run is defined.
const EARLIEST: usize = 32;

#[derive(Default)]
pub struct Context<'a> {
    assumptions: Vec<(Point, Assumed<'a>)>,
    /// How many assumptions the two tables below cover.
    indexed: usize,
    /// Where each conjunct is known to be true.
    literals: FxHashMap<Term<'a>, Vec<Point>>,
    /// The conjuncts that are about each node, in order of stage.
    mentions: FxHashMap<Term<'a>, Vec<(Point, Assumed<'a>)>>,
}

/// The terms that `term` is visibly a conjunction of, but for those under a node that `skip` accepts.
pub fn conjuncts<'a>(term: Term<'a>, mut skip: impl FnMut(Term<'a>) -> bool) -> Vec<Term<'a>> {
    let mut found = Vec::new();
    mirtv_term::walk([term], |term| {
        let (wanted, splits) = (!term.is_ones() && !skip(term), term.op() == Op::And);
        if wanted && !splits {
            found.push(term);
        }
        wanted && splits
    });
    found
}

impl<'a> Context<'a> {
    pub fn assume(&mut self, at: Point, assumed: Assumed<'a>) {
        self.assumptions.push((Point { order: self.assumptions.len() + 1, ..at }, assumed));
    }

    /// Adds something that is true of the output alone, and so rests on no claim.
    pub fn grant(&mut self, at: Point, fact: Term<'a>) {
        self.assumptions.push((Point { order: 0, ..at }, Assumed::True(fact)));
    }

    /// `at`, for a claim that the input is about to rely on. What the input assumes from now on rests on that
    /// claim, so it must not serve to prove it.
    pub fn so_far(&self, at: Point) -> Point {
        Point { order: self.assumptions.len().min(at.order), ..at }
    }

    /// Rewrites the assumptions that hold a choice, once choices have been made.
    pub fn resolve(&mut self, mut resolve: impl FnMut(Term<'a>) -> Term<'a>) {
        for index in 0..self.assumptions.len() {
            let (at, assumed) = self.assumptions[index];
            let open = match assumed {
                Assumed::True(term) => term.has_choice(),
                Assumed::Valid(access) => access.address.has_choice() || access.length.has_choice(),
            };
            if open {
                self.assumptions[index] = (at, Assumed::True(resolve(assumed.term())));
                (self.indexed, self.literals, self.mentions) = Default::default();
            }
        }
    }

    pub(super) fn holds_at(paths: &Paths<'a>, assumed: Point, at: Point) -> bool {
        assumed.precedes(at) && paths.implies(at.path, assumed.path)
    }

    fn index(&mut self, paths: &Paths<'a>, shared: &FxHashSet<Term<'a>>) {
        for index in self.indexed..self.assumptions.len() {
            match self.assumptions[index] {
                (at, assumed @ Assumed::Valid(access)) => {
                    let base = access.address.place().0;
                    // What is computed from a 32-bit pointer does not mention its place in the aperture.
                    let narrow = [access.address, base].map(|whole| access.space.is_narrow.then(|| whole.trunc(32)));
                    let mut nodes: Vec<_> =
                        [access.address, base].into_iter().chain(narrow.into_iter().flatten()).collect();
                    let low = (access.alignment > 1).then(|| access.address.trunc(access.alignment.ilog2().min(8)));
                    nodes.extend(low.filter(|low| low.op() == Op::Ite));
                    nodes.dedup();
                    for node in nodes {
                        self.mentions.entry(node).or_default().push((at, assumed));
                    }
                }
                (at, Assumed::True(term)) => {
                    let literals = &mut self.literals;
                    let fresh = conjuncts(term, |term| {
                        let places = literals.entry(term).or_default();
                        let known = places.last().is_some_and(|&place| Context::holds_at(paths, place, at));
                        places.extend((!known).then_some(at));
                        known
                    });
                    for literal in fresh {
                        for node in Cone::around(&[literal], GLANCE, shared).nodes() {
                            self.mentions.entry(node).or_default().push((at, Assumed::True(literal)));
                        }
                    }
                }
            }
        }
        self.indexed = self.assumptions.len();
    }

    /// Whether `term` itself is among the assumptions that hold at a point.
    pub fn states(&mut self, term: Term<'a>, at: Point, paths: &Paths<'a>, shared: &FxHashSet<Term<'a>>) -> bool {
        self.index(paths, shared);
        self.literals.get(&term).is_some_and(|places| places.iter().any(|&place| Context::holds_at(paths, place, at)))
    }

    /// Assumptions that hold at a point and are about nodes of `cone`.
    pub fn about(
        &mut self,
        cone: &Cone<'a>,
        at: Point,
        paths: &Paths<'a>,
        shared: &FxHashSet<Term<'a>>,
    ) -> Vec<Term<'a>> {
        self.index(paths, shared);
        let mut found = Vec::new();
        for mentions in cone.nodes().filter_map(|node| self.mentions.get(&node)) {
            let usable = mentions.iter().rev().filter(|(place, _)| Context::holds_at(paths, *place, at));
            found.extend(usable.take(NEAREST).map(|(_, assumed)| assumed.term()));
        }
        found
    }

    /// Whether the input has undefined behaviour before it does anything, whatever the inputs. The solver is asked
    /// only if `thoroughly`.
    pub fn is_contradictory(&self, paths: &Paths<'a>, thoroughly: bool, budget: &Budget) -> bool {
        let first = self.assumptions.iter().take_while(|(at, _)| at.stage == 0).take(EARLIEST);
        let conditions = first.filter_map(|&(at, assumed)| match assumed {
            Assumed::True(term) => Some(paths.guard(at.path).implies(term)),
            Assumed::Valid(_) => None,
        });
        let defined = paths.guard(Path::ALWAYS).terms().all(conditions);
        self.has_clashing_alignments()
            || defined.is_zero()
            || thoroughly && mirtv_solver::examine(defined, Patience::Brief, budget) == super::Lemma::Impossible
    }

    /// Whether two accesses that always happen, at a fixed distance, cannot both be aligned.
    fn has_clashing_alignments(&self) -> bool {
        let mut strictest: FxHashMap<Term<'a>, Access<'a>> = FxHashMap::default();
        self.assumptions.iter().take_while(|(at, _)| at.stage == 0).any(|&(at, assumed)| {
            let (Path::ALWAYS, Assumed::Valid(access)) = (at.path, assumed) else { return false };
            if access.length.to_u64().is_none_or(|length| length == 0) {
                return false;
            }
            let other = strictest.entry(access.address.place().0).or_insert(access);
            let apart = access.address.distance_from(other.address).unwrap_or(0)
                % i128::from(access.alignment.min(other.alignment).max(1));
            *other = if access.alignment > other.alignment { access } else { *other };
            apart != 0 || access.is_misaligned().is_ones()
        })
    }

    /// Everything that may be assumed for a goal at `goal`, on any path.
    pub fn all(&self, goal: Point, paths: &Paths<'a>) -> impl Iterator<Item = Term<'a>> {
        let usable = self.assumptions.iter().filter(move |(at, _)| at.precedes(goal));
        usable.map(|(at, assumed)| paths.guard(at.path).implies(assumed.term()))
    }
}
