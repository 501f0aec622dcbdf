//! Deciding a pair: which proofs and searches to try, and in what order.

use std::time::Duration;

use mirtv_check::claims::Obligation;
use mirtv_check::pair::Pair;
use mirtv_check::proof::{Conclusion, Obligations, Proof};
use mirtv_check::prove::{Depth, Goal, Prover};
use mirtv_check::rules;
use mirtv_check::simulation::Outcome;
use mirtv_machine::{Breach, Fault, Located, Side};
use mirtv_solver::{Answer, Budget, Lemmas, Problem};

use crate::concrete::{self, Finish, Replay, Witness};
use crate::walk::{DIVERGES, Sabotage, Strategy, Survey, Walked};
use crate::{Kind, estimates};

/// How many obligations may fail before the rest are left alone.
const MOST_FAILURES: usize = 3;
/// How often loops are unrolled in the search for a counterexample.
const UNROLLINGS: [u32; 3] = [1, 2, 4];
/// The most steps of a concrete run on random inputs, and on inputs that the solver suggested.
const RANDOM_STEPS: u32 = 4_000;
const SUGGESTED_STEPS: u32 = 120_000;

/// How many random inputs are tried on an output that computes through an approximation.
const ESTIMATE_TRIALS: u64 = 64;

/// The seeds that fill in what a solver's model leaves open, and how long they are tried for.
const COMPLETIONS: [Option<u64>; 10] =
    [Some(0), Some(4), None, Some(10), Some(13), Some(9), Some(1), Some(14), Some(28), Some(6)];
const REPLAY_TIME: Duration = Duration::from_millis(150);

pub enum Judgement {
    Proved(Proof, Worth),
    Counterexample(Witness, Kind),
    Bounded(u32),
    Unknown(String),
}

/// What a proof shows.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Worth {
    Meaningful,
    NothingObservable,
    AlwaysUndefined,
    /// The input's result can be poison whatever it is given.
    AlwaysPoison,
}

pub struct Judge<'p, 'm> {
    pair: &'p Pair<'m>,
    lemmas: &'p Lemmas,
    budget: &'p Budget,
    ignore_output_flags: bool,
    /// Whether to look for counterexamples at all.
    searches: bool,
    /// How many random inputs have been tried.
    trials: u64,
    /// What could not be proved first.
    open: Option<String>,
    /// Why a difference that was found does not count.
    doubt: Option<&'static str>,
    /// What the last symbolic run showed to be wrong with the output, besides its values.
    pub breaches: Vec<Breach>,
    pub sabotage: Option<&'p Sabotage>,
    /// That of the last walk.
    pub strategy: Option<Strategy>,
}

impl<'p, 'm> Judge<'p, 'm> {
    pub fn new(
        pair: &'p Pair<'m>,
        lemmas: &'p Lemmas,
        budget: &'p Budget,
        ignore_output_flags: bool,
        searches: bool,
    ) -> Self {
        Judge {
            pair,
            lemmas,
            budget,
            ignore_output_flags,
            searches,
            trials: 0,
            open: None,
            doubt: None,
            breaches: Vec::new(),
            sabotage: None,
            strategy: None,
        }
    }

    pub fn replay(&self) -> Replay<'p, 'm> {
        Replay {
            pair: self.pair,
            budget: self.budget,
            ignore_output_flags: self.ignore_output_flags,
            most_steps: SUGGESTED_STEPS,
        }
    }

    pub fn decide(&mut self) -> Result<Judgement, Located> {
        let programs @ [before, after] = self.pair.programs();
        let (mut survey, has_loops) = (Survey::of(programs, self.budget), before.has_loops() || after.has_loops());
        let mut first = Strategy { ignore_output_flags: self.ignore_output_flags, ..Strategy::eager(programs) };
        if first.is_hasty() {
            // What is foreseen may lose an equality that the pass relies on, so no time is spent on what it leaves.
            if let Ok(Some(proved)) = self.pursue(&mut survey, first) {
                return Ok(proved);
            }
            first.foresees = false;
        }
        // Paths that part in a loop can take the whole budget before any obligation is left to suggest a search.
        if has_loops
            && survey.may_stray()
            && let Some(found) = self.test(400, RANDOM_STEPS, Duration::from_millis(10))
        {
            return Ok(found);
        }
        let (mut undecided, mut obstacle, mut bound) = (None, None, None);
        match self.pursue(&mut survey, first) {
            // The input may have a liberty that it finds only by following.
            Ok(Some(unknown @ Judgement::Unknown(_))) if first.leader == Side::Before => undecided = Some(unknown),
            Ok(Some(judgement)) => return Ok(judgement),
            Ok(None) => {}
            Err(fault) => {
                log::debug!("the walk ends: {fault:?}");
                obstacle = Some(fault);
            }
        }
        let is_worth_unrolling = has_loops && self.searches && obstacle.is_none() && undecided.is_none();
        for times in UNROLLINGS.into_iter().filter(|_| is_worth_unrolling) {
            match self.pursue(&mut survey, Strategy { unroll: Some(times), ..first }) {
                Ok(Some(Judgement::Bounded(times))) => bound = Some(times),
                Ok(Some(judgement)) => return Ok(judgement),
                Ok(None) => {}
                Err(_) => break,
            }
        }
        // The pass is not to blame for what was wrong with its input, which is met first if that leads.
        let may_blame_input = obstacle.as_ref().is_some_and(|it| !matches!(it.fault, Fault::Stuck(_)));
        for strategy in first.others(programs, obstacle.is_some()) {
            match self.pursue(&mut survey, strategy) {
                Ok(Some(judgement)) => return Ok(judgement),
                Err(fault)
                    if may_blame_input && fault.side == Side::Before && !matches!(fault.fault, Fault::Stuck(_)) =>
                {
                    return Err(fault);
                }
                _ => {}
            }
        }
        match obstacle {
            // What a proof cannot follow may still be run.
            Some(fault) if !may_blame_input || before.placement.layout.is_some() => {
                self.try_random_inputs().ok_or(fault)
            }
            Some(fault) => Err(fault),
            None => Ok(undecided.unwrap_or_else(|| self.last_resort(bound))),
        }
    }

    /// Runs the two with no help from a proof.
    pub fn try_random_inputs(&mut self) -> Option<Judgement> {
        self.test(1000, RANDOM_STEPS, Duration::from_secs(1).min(self.budget.left() / 4))
    }

    /// Tries more inputs, and else says how far it got.
    fn last_resort(&mut self, bound: Option<u32>) -> Judgement {
        self.test(2000, SUGGESTED_STEPS / 2, self.budget.left() / 3).or(bound.map(Judgement::Bounded)).unwrap_or_else(
            || {
                Judgement::Unknown(match self.doubt {
                    Some(doubt) => format!("the two differ, but {doubt}"),
                    None if self.budget.is_spent() => "timeout".into(),
                    None => self.open.take().unwrap_or_else(|| "no proof was found".into()),
                })
            },
        )
    }

    /// Walks the two together, and judges what is left to prove.
    fn pursue(&mut self, survey: &mut Survey, strategy: Strategy) -> Result<Option<Judgement>, Located> {
        let programs = self.pair.programs();
        self.strategy = Some(strategy);
        survey.walk(
            programs,
            (self.lemmas, self.budget),
            strategy,
            self.sabotage,
            false,
            |Walked { programs, mut obligations, outcome, divergence }| {
                self.breaches = rules::of_run(&outcome, programs, self.ignore_output_flags);
                if strategy.is_hasty() {
                    obligations.prove_in_order(Depth::Local);
                } else if let found @ Some(_) = self.discharge(&mut obligations, &outcome, strategy) {
                    return found;
                } else if let Some(Obligation { subject, .. }) = obligations.left().first() {
                    let why = divergence.filter(|_| subject.what == DIVERGES);
                    self.open.get_or_insert_with(|| why.map_or_else(|| subject.failure(), Into::into));
                }
                match obligations.conclude() {
                    Conclusion::Proved(proof) => {
                        Some(Judgement::Proved(proof, self.worth(&outcome, obligations.prover())))
                    }
                    Conclusion::Partial => strategy.unroll.map(Judgement::Bounded),
                    Conclusion::Open => None,
                }
            },
        )
    }

    /// Proves what it can. Gives what a search for a counterexample comes to, if anything.
    fn discharge<'a>(
        &mut self,
        all: &mut Obligations<'_, 'a>,
        run: &Outcome<'a>,
        strategy: Strategy,
    ) -> Option<Judgement> {
        all.prove_each(Depth::Local);
        all.left().first()?;
        all.assume_known_bits();
        // Where one wide cut fails, a search for a counterexample is likelier to pay than more of them.
        all.prove_in_order(Depth::Wide);
        let Obligation { goal: first, subject } = *all.left().first()?;
        log::debug!(
            "{} obligations are left, first line {}: {}: {:.5?}",
            all.left().len(),
            subject.line,
            subject.what,
            first.holds
        );
        if let found @ Some(_) = self.test(400, RANDOM_STEPS, Duration::from_millis(100)) {
            return found;
        } else if estimates::rest_on_new_estimates(run, all.left()) {
            // Runs through an estimate need the solver, so few of them fitted in above.
            let found = self.test(ESTIMATE_TRIALS, RANDOM_STEPS, self.budget.left() / 4);
            return found.or_else(|| Some(Judgement::Unknown("the output computes through an approximation".into())));
        } else if let found @ Some(_) = self.approach(first, run, all.prover()) {
            return found;
        } else if !strategy.makes_choices {
            let stubborn = all.try_every_choice(&run.values[1]).filter(|_| self.searches)?;
            let answer = self.suggest(&Problem { core: stubborn, rest: Vec::new() }, u32::MAX, run, all.prover());
            return if let Answer::Satisfiable(found) = answer { found } else { None };
        }
        let mut failures = 0;
        while failures < if self.searches { MOST_FAILURES } else { 1 } && !self.budget.is_spent() {
            let Obligation { goal, subject } = *all.left().get(failures)?;
            let Some(part) = all.prove(failures, Depth::Thorough) else { continue };
            log::debug!("line {}: cannot prove {} locally: {part:.5?}", subject.line, subject.what);
            if let &[ours, theirs] = part.args() {
                log::debug!("its sides differ in {:.4?}", crate::choices::first_difference(ours, theirs));
            }
            let answer =
                self.searches.then(|| self.suggest(&all.prover().violation(goal), goal.at.stage, run, all.prover()));
            match answer {
                Some(Answer::Satisfiable(found @ Some(_))) => return found,
                None | Some(Answer::Unsatisfiable) if all.solve(failures, self.budget.left() / 3) => {}
                _ => failures += 1,
            }
        }
        None
    }

    /// Most faults show on most inputs that get to them. So this asks the solver only for the way there.
    fn approach<'a>(&mut self, goal: Goal<'a>, run: &Outcome<'a>, prover: &Prover<'_, 'a>) -> Option<Judgement> {
        let way = Problem { core: prover.paths.guard(goal.at.path), rest: Vec::new() };
        let is_worth_it = self.searches && !way.core.is_const();
        if let Answer::Satisfiable(found) = is_worth_it.then(|| self.suggest(&way, 0, run, prover))? {
            found
        } else {
            None
        }
    }

    /// Looks for a model that a concrete run could have, and replays it.
    fn suggest<'a>(
        &mut self,
        problem: &Problem<'a>,
        stage: u32,
        run: &Outcome<'a>,
        prover: &Prover<'_, 'a>,
    ) -> Answer<Option<Judgement>> {
        let (fixed, valid) = concrete::realistic(run, prover, self.pair.programs()[0].model.isa.stack_pointer(), stage);
        let (problem, budget) =
            (Problem { core: problem.core, rest: [&problem.rest[..], &valid].concat() }, self.budget);
        let mut found = None;
        let answer = problem.substitute(&fixed).solve(budget.left() / 4, budget, |model| {
            model
                .variables
                .extend(fixed.iter().filter_map(|(&variable, value)| Some((variable, value.value()?.clone()))));
            let (suggested, until) =
                (concrete::witness_of(model, run, prover), budget.left().saturating_sub(REPLAY_TIME));
            // A model says little of the other lanes, so many seeds fill those in.
            let more = if self.pair.programs()[0].wave.is_some() { 100..200 } else { 0..0 };
            let mut seeds = COMPLETIONS.into_iter().chain(more.map(Some)).take_while(|_| budget.left() > until);
            found = seeds.find_map(|seed| self.try_witness(self.replay(), Witness { seed, ..suggested.clone() }));
            found.is_some()
        });
        answer.map(|()| found)
    }

    fn try_witness(&mut self, replay: Replay, mut witness: Witness) -> Option<Judgement> {
        match replay.differs(&mut witness) {
            Finish::Different(kind) => return Some(Judgement::Counterexample(witness, kind)),
            // This difference is real and so rules out a proof, and no other would count either.
            Finish::Doubtful(doubt) if Some(doubt) == self.pair.doubt => {
                return Some(Judgement::Unknown(format!("the two differ, but {doubt}")));
            }
            Finish::Doubtful(doubt) => self.doubt = Some(doubt),
            Finish::Inconclusive(why) => log::trace!("a run shows nothing: {why}"),
            Finish::Alike => {}
        }
        None
    }

    /// Tries random inputs, until `count` have been tried in all.
    fn test(&mut self, count: u64, most_steps: u32, time: Duration) -> Option<Judgement> {
        let until = self.budget.left().saturating_sub(time);
        while self.searches && self.trials < count && self.budget.left() > until {
            self.trials += 1;
            if let Some(judgement) =
                self.try_witness(Replay { most_steps, ..self.replay() }, Witness::random(self.trials))
            {
                return Some(judgement);
            }
        }
        None
    }

    /// Whether a proof shows anything.
    fn worth<'a>(&self, run: &Outcome<'a>, prover: &Prover<'_, 'a>) -> Worth {
        if !run.observes {
            Worth::NothingObservable
        } else if prover.is_always_undefined() {
            Worth::AlwaysUndefined
        } else if run.returns_poison
            && (Replay { most_steps: RANDOM_STEPS, ..self.replay() }).can_always_return_poison()
        {
            Worth::AlwaysPoison
        } else {
            Worth::Meaningful
        }
    }
}
