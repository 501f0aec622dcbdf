//! Proving obligations, from cheap to dear.
//!
//! A goal is split into conjuncts. Each is cut loose from the function at the nodes that both sides compute, so that a
//! query covers about one rewrite, and tried again with a wider cut and more assumptions for as long as it fails.

mod context;
pub(crate) mod exhaust;
mod known;
mod paths;

use mirtv_machine::Objects;
use mirtv_solver::{Budget, Patience, Work};
use mirtv_term::{Term, walk};
use rustc_hash::{FxHashMap, FxHashSet};

use context::{GLANCE, conjuncts};
use mirtv_solver::circuit::{Circuit, Cone, Reach, SHARED};
use mirtv_solver::{Lemma, Lemmas, Problem};

pub use context::Point;
pub(crate) use context::{Assumed, Context};
pub(crate) use known::MayBeSet;
pub use paths::{Path, Paths};

/// Something that must be true at a point, unless the input is poison there.
#[derive(Clone, Copy, Debug)]
pub struct Goal<'a> {
    pub holds: Term<'a>,
    pub unless: Term<'a>,
    pub at: Point,
}

/// How much a proof is worth.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Depth {
    /// A guess that two values are equal everywhere: no assumptions, and little time.
    Guess,
    /// Worth the latest conditions of the path.
    Path,
    /// Worth the assumptions nearby.
    Local,
    /// Worth wide cuts.
    Wide,
    /// Worth the solver's time too.
    Thorough,
}

/// The cuts to try in turn, whether to use assumptions with each, and the least depth at which each is tried.
const ATTEMPTS: [(Reach, bool, Depth); 7] = [
    (Reach { distance: SHARED - 1, nodes: 400 }, false, Depth::Guess),
    (Reach { distance: 2 * SHARED - 1, nodes: 400 }, false, Depth::Guess),
    (Reach { distance: SHARED - 1, nodes: 400 }, true, Depth::Path),
    (Reach { distance: 2 * SHARED - 1, nodes: 400 }, true, Depth::Path),
    (Reach { distance: 4 * SHARED - 1, nodes: 800 }, false, Depth::Local),
    (Reach { distance: 4 * SHARED - 1, nodes: 800 }, true, Depth::Wide),
    (Reach { distance: 10 * SHARED, nodes: 3000 }, true, Depth::Wide),
];

/// How many of the latest branch conditions, and of the causes of the input's poison, a local proof considers.
const RECENT: usize = 64;

pub struct Prover<'s, 'a> {
    pub paths: Paths<'a>,
    pub(crate) context: Context<'a>,
    /// Nodes that both sides compute.
    pub shared: FxHashSet<Term<'a>>,
    /// Whether any proof has leant on an assumption.
    pub(crate) has_assumed: bool,
    pub objects: &'s Objects<'a>,
    pub budget: &'s Budget,
    lemmas: &'s Lemmas,
    /// Conjuncts that were proved with no assumption.
    valid: FxHashSet<Term<'a>>,
    /// Where each goal was last proved. The search proves many before it claims them.
    proved: FxHashMap<[Term<'a>; 2], Point>,
}

impl<'s, 'a> Prover<'s, 'a> {
    pub(crate) fn new(objects: &'s Objects<'a>, lemmas: &'s Lemmas, budget: &'s Budget) -> Self {
        let (context, shared, valid, proved) = Default::default();
        Prover {
            paths: Paths::new(objects.terms()),
            context,
            shared,
            has_assumed: false,
            objects,
            budget,
            lemmas,
            valid,
            proved,
        }
    }

    pub fn proves(&mut self, goal: Goal<'a>, depth: Depth) -> bool {
        self.open_part(goal, depth).is_none()
    }

    /// Whether a quick local proof shows that `holds` is true everywhere.
    pub fn is_valid(&mut self, holds: Term<'a>) -> bool {
        let at = Point::new(Path::ALWAYS, 0);
        let is_valid = self.proves(Goal { holds, unless: holds.like(0), at }, Depth::Guess);
        if is_valid {
            holds.terms().note_equal(|| [holds, holds.like(1)]);
        }
        is_valid
    }

    /// The first conjunct of the goal that could not be proved.
    pub fn open_part(&mut self, goal: Goal<'a>, depth: Depth) -> Option<Term<'a>> {
        if goal.holds.is_ones() || goal.holds == !goal.unless || goal.unless.is_ones() {
            return None;
        }
        let key = [goal.holds, goal.unless];
        if self.proved.get(&key).is_some_and(|&place| Context::holds_at(&self.paths, place, goal.at)) {
            return None;
        }
        let mut given = FxHashSet::default();
        let not_poison = conjuncts(!goal.unless, |term| !given.insert(term));
        let parts = conjuncts(goal.holds, |term| {
            given.contains(&term)
                || self.valid.contains(&term)
                || depth > Depth::Guess && self.context.states(term, goal.at, &self.paths, &self.shared)
        });
        let open = parts.into_iter().find(|&part| !self.proves_part(part, &not_poison, goal.at, depth));
        if open.is_none() && depth > Depth::Guess {
            self.proved.insert(key, self.context.so_far(goal.at));
        }
        open
    }

    /// Whether the input has undefined behaviour before it does anything, whatever it is given.
    pub fn is_always_undefined(&self) -> bool {
        self.context.is_contradictory(&self.paths, self.has_assumed, self.budget)
    }

    fn proves_part(&mut self, part: Term<'a>, not_poison: &[Term<'a>], at: Point, depth: Depth) -> bool {
        let mut undecided = Vec::new();
        for (reach, assuming, _) in ATTEMPTS.into_iter().filter(|attempt| attempt.2 <= depth) {
            if self.budget.is_spent() {
                return false;
            }
            let mut roots = vec![!part];
            let mut cone = Cone::around(&roots, reach, &self.shared);
            if assuming && !self.add_assumptions(&mut cone, &mut roots, not_poison, at, (reach, depth)) {
                continue;
            }
            match self.lemmas.decide(Circuit::new(&roots, &cone.inner), Patience::Brief, self.budget) {
                Lemma::Impossible => return self.note_proved(part, assuming),
                Lemma::Undecided(_) => undecided.push((roots, cone, assuming)),
                Lemma::Possible => {}
            }
        }
        depth == Depth::Thorough
            && undecided.into_iter().take(2).any(|(roots, cone, assuming)| {
                self.lemmas.decide(Circuit::new(&roots, &cone.inner), Patience::Moderate, self.budget)
                    == Lemma::Impossible
                    && self.note_proved(part, assuming)
            })
    }

    fn note_proved(&mut self, part: Term<'a>, assuming: bool) -> bool {
        if assuming {
            self.has_assumed = true;
        } else {
            self.valid.insert(part);
        }
        true
    }

    /// Adds the assumptions that are about the cone's nodes. Gives whether there are any.
    fn add_assumptions(
        &mut self,
        cone: &mut Cone<'a>,
        roots: &mut Vec<Term<'a>>,
        not_poison: &[Term<'a>],
        at: Point,
        (reach, depth): (Reach, Depth),
    ) -> bool {
        let wide = reach.distance > 2 * SHARED;
        let mut candidates: Vec<_> =
            self.paths.conditions(at.path, Path::ALWAYS).take(RECENT).flat_map(|c| conjuncts(c, |_| false)).collect();
        candidates.extend(not_poison.iter().take(RECENT));
        let nearby = candidates.len();
        if depth > Depth::Path {
            candidates.extend(self.context.about(cone, at, &self.paths, &self.shared));
            let objects = self.objects.among(cone.nodes());
            candidates.extend(self.objects.facts(&objects));
        }
        let (own, mut taken): (FxHashSet<_>, FxHashSet<_>) = (cone.nodes().collect(), FxHashSet::default());
        for (index, candidate) in candidates.into_iter().enumerate().filter(|(_, candidate)| !candidate.is_ones()) {
            // Conditions are shared nodes themselves, so the glance at one has to get past it.
            let distance = GLANCE.distance + if wide { 2 * SHARED } else { SHARED * u32::from(index < nearby) };
            let glance = Cone::around(&[candidate], Reach { distance, ..GLANCE }, &self.shared);
            let relevant = index >= nearby || own.is_empty() || glance.nodes().any(|node| own.contains(&node));
            if relevant && taken.insert(candidate) {
                // What the goal's own cut left closed stays closed, or each assumption would widen it.
                cone.inner.extend(glance.inner.into_iter().filter(|node| wide || !own.contains(node)));
                roots.push(candidate);
            }
        }
        roots.len() > 1
    }

    /// The problem whose models are exactly the ways in which a goal fails.
    pub fn violation(&self, goal: Goal<'a>) -> Problem<'a> {
        let core = self.paths.guard(goal.at.path) & !goal.unless & !goal.holds;
        let (mut rest, mut nodes): (Vec<_>, _) = (self.context.all(goal.at, &self.paths).collect(), Vec::new());
        walk(rest.iter().copied().chain([core]), |node| {
            nodes.push(node);
            true
        });
        self.budget.charge(Work::Visit, nodes.len());
        let known = core.terms().count();
        rest.extend(self.objects.facts(&self.objects.among(nodes)));
        self.budget.charge(Work::Term, core.terms().count() - known);
        Problem { core, rest }
    }
}
