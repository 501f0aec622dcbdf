//! Deciding a pair: which proofs and searches to try, and in what order.

use std::collections::VecDeque;
use std::time::Duration;

use mirtv_check::pair::Pair;
use mirtv_check::prove::{Depth, Goal, Prover};
use mirtv_check::rules;
use mirtv_check::simulation::Outcome;
use mirtv_check::symbolic::{Obligation, Settings};
use mirtv_machine::{Breach, Fault, Located, Objects};
use mirtv_solver::{Answer, Budget, Lemmas, Problem};
use mirtv_term::Terms;

use crate::concrete::{self, Finish, Replay, Witness};
use crate::lockstep::{Lockstep, Strategy};
use crate::walk::{Sabotage, Survey};
use crate::{Kind, estimates, exhaust};

/// How often a pair is run again with another guess at how a loop's values are related.
const MOST_GUESSES: usize = 6;
/// How often a pair is walked, rehearsals included.
const MOST_WALKS: usize = 8;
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
    Proved(Proof),
    Counterexample(Witness, Kind),
    Bounded(u32),
    Unknown(String),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Proof {
    Meaningful,
    NothingObservable,
    AlwaysUndefined,
    /// The input's result can be poison whatever it is given.
    AlwaysPoison,
}

/// What one symbolic run comes to.
enum Attempt {
    Settled(Judgement),
    /// Worth running again with this strategy.
    Retry(Strategy),
    Open,
}

/// What one symbolic run has left.
#[derive(Clone, Copy)]
struct Run<'r, 'a> {
    outcome: &'r Outcome<'a>,
    lockstep: Option<&'r Lockstep<'a>>,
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
    /// What the last symbolic run showed of flags that are not executed.
    pub gained_flags: Vec<Breach>,
    pub sabotage: Option<&'p Sabotage>,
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
            gained_flags: Vec::new(),
            sabotage: None,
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
        let [before, after] = self.pair.programs();
        if before.wave.is_none() && !before.has_generic_opcodes && !after.has_generic_opcodes {
            let has_pads = before.function.blocks.iter().any(|block| block.landing_pad);
            let is_only_way = before.placement.layout.is_some() || has_pads;
            match self.walk() {
                Ok(Some(Judgement::Unknown(_))) if !is_only_way => {}
                Ok(Some(judgement)) => return Ok(judgement),
                Ok(None) if is_only_way => return Ok(self.last_resort(None)),
                Err(fault) if is_only_way => return self.test(1000, RANDOM_STEPS, self.budget.left() / 4).ok_or(fault),
                Ok(None) | Err(_) => {}
            }
        }
        let settings = Settings { unroll: None, ignore_output_flags: self.ignore_output_flags };
        let eager = Strategy { settings, ..Strategy::eager(self.pair.programs()) };
        let careful = Strategy { speculates: false, takes_offers: false, ..eager.clone() };
        let has_loops = before.has_loops() || after.has_loops();
        match self.pursue(eager.clone()) {
            Ok(Some(judgement)) => return Ok(judgement),
            Ok(None) => {}
            // What a proof cannot follow may still be run.
            Err(stuck @ Located { fault: Fault::Stuck(_), .. }) => {
                return self.test(1000, RANDOM_STEPS, Duration::from_secs(1).min(self.budget.left() / 4)).ok_or(stuck);
            }
            Err(fault) => return Err(fault),
        }
        let mut bound = None;
        for times in UNROLLINGS.into_iter().filter(|_| has_loops && self.searches).collect::<Vec<_>>() {
            match self.pursue(Strategy { settings: Settings { unroll: Some(times), ..settings }, ..eager.clone() }) {
                Ok(Some(Judgement::Proved(_))) => bound = Some(times),
                Ok(Some(judgement)) => return Ok(judgement),
                Ok(None) => {}
                Err(_) => break,
            }
        }
        let open_choices = Strategy { makes_choices: false, ..careful.clone() };
        for strategy in [Some(careful), (!has_loops).then_some(open_choices)].into_iter().flatten() {
            if let Ok(Some(judgement)) = self.pursue(strategy) {
                return Ok(judgement);
            }
        }
        Ok(self.last_resort(bound))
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

    /// Walks the two together. If that proves nothing, walks them with their loops unrolled, for a counterexample.
    fn walk(&mut self) -> Result<Option<Judgement>, Located> {
        let programs = self.pair.programs();
        let mut survey = Survey::of(programs);
        let unrollings = UNROLLINGS.into_iter().filter(|_| self.searches && programs[0].has_loops()).map(Some);
        let mut plans: VecDeque<_> = [None].into_iter().chain(unrollings).collect();
        for _ in 0..MOST_WALKS {
            let Some(unroll) = plans.pop_front() else { break };
            let terms = Terms::default();
            let objects = Objects::of_pair(&terms, programs, false);
            let mut prover = Prover::new(&objects, self.lemmas, self.budget);
            let settings = Settings { unroll, ignore_output_flags: self.ignore_output_flags };
            let Some(outcome) = survey.walk(programs, &mut prover, settings, self.sabotage)? else {
                plans.push_front(unroll);
                continue;
            };
            if !self.ignore_output_flags {
                self.gained_flags = rules::flags::gained([&outcome.values[0], &outcome.values[1]], programs);
            }
            let strategy = Strategy { makes_choices: true, ..Strategy::default() };
            match self.discharge(Run { outcome: &outcome, lockstep: None }, &mut prover, &strategy) {
                Attempt::Settled(Judgement::Proved(_)) if outcome.is_partial => {}
                Attempt::Settled(judgement) => return Ok(Some(judgement)),
                Attempt::Retry(_) | Attempt::Open => {}
            }
        }
        Ok(None)
    }

    fn pursue(&mut self, mut strategy: Strategy) -> Result<Option<Judgement>, Located> {
        loop {
            let terms = Terms::default();
            let programs = self.pair.programs();
            let objects = Objects::of_pair(&terms, programs, false);
            let mut prover = Prover::new(&objects, self.lemmas, self.budget);
            let run = Lockstep::run(programs, &mut prover, &strategy)?;
            if !self.ignore_output_flags {
                self.gained_flags = rules::flags::gained([&run.outcome.values[0], &run.outcome.values[1]], programs);
            }
            match self.discharge(Run { outcome: &run.outcome, lockstep: Some(&run) }, &mut prover, &strategy) {
                Attempt::Settled(judgement) => return Ok(Some(judgement)),
                Attempt::Retry(next) => strategy = next,
                Attempt::Open => return Ok(None),
            }
        }
    }

    fn discharge<'a>(&mut self, run: Run<'_, 'a>, prover: &mut Prover<'_, 'a>, strategy: &Strategy) -> Attempt {
        let mut left: Vec<_> =
            run.outcome.obligations.iter().filter(|obligation| !prover.proves(obligation.goal, Depth::Local)).collect();
        if !left.is_empty() {
            run.lockstep.inspect(|it| it.assume_known_bits(prover));
            // Where one wide cut fails, a search for a counterexample is likelier to pay than more of them.
            let proved = left.iter().take_while(|obligation| prover.proves(obligation.goal, Depth::Wide)).count();
            left.drain(..proved);
        }
        if !left.is_empty() {
            log::debug!("{} of {} obligations are left", left.len(), run.outcome.obligations.len());
            if let Some(judgement) = self.test(400, RANDOM_STEPS, Duration::from_millis(100)) {
                return Attempt::Settled(judgement);
            } else if estimates::rest_on_new_estimates(run.outcome, &left) {
                // Runs through an estimate need the solver, so few of them fitted in above.
                let found = self.test(ESTIMATE_TRIALS, RANDOM_STEPS, self.budget.left() / 4);
                let unknown = || Judgement::Unknown("the output computes through an approximation".into());
                return Attempt::Settled(found.unwrap_or_else(unknown));
            } else if let Some(judgement) = left.first().and_then(|first| self.approach(first.goal, run, prover)) {
                return Attempt::Settled(judgement);
            } else if !strategy.makes_choices {
                return self.exhaust(run, prover, &left);
            }
        }
        let mut failures = Vec::new();
        for obligation in left {
            let Some(part) = prover.open_part(obligation.goal, Depth::Thorough) else { continue };
            log::debug!(
                "line {}: cannot prove {} locally: {part:.7?}",
                obligation.subject.line,
                obligation.subject.what
            );
            match self.settle(obligation.goal, run, prover) {
                Some(Judgement::Proved(_)) => prover.has_assumed = true,
                Some(judgement) => return Attempt::Settled(judgement),
                None => failures.push(obligation),
            }
            if failures.len() >= if self.searches { 3 } else { 1 } || self.budget.is_spent() {
                break;
            }
        }
        let Some(first) = failures.first() else {
            return if self.budget.is_spent() {
                Attempt::Open
            } else {
                Attempt::Settled(Judgement::Proved(self.worth(run, prover)))
            };
        };
        self.open.get_or_insert_with(|| first.subject.failure());
        match failures.iter().find_map(|failure| failure.subject.relation) {
            Some(relation) if strategy.banned.len() < MOST_GUESSES => {
                Attempt::Retry(Strategy { banned: [&strategy.banned[..], &[relation]].concat(), ..strategy.clone() })
            }
            _ => Attempt::Open,
        }
    }

    /// Asks the solver about the whole of a goal, and replays any way that it finds of breaking it.
    fn settle<'a>(&mut self, goal: Goal<'a>, run: Run<'_, 'a>, prover: &Prover<'_, 'a>) -> Option<Judgement> {
        let violation = prover.violation(goal);
        if self.searches {
            match self.suggest(&violation, goal.at.stage, run, prover) {
                Answer::Satisfiable(found) => return found,
                Answer::Unknown => return None,
                Answer::Unsatisfiable => {}
            }
        }
        let answer = violation.solve(self.budget.left() / 3, self.budget, |_| false);
        matches!(answer, Answer::Unsatisfiable).then_some(Judgement::Proved(Proof::Meaningful))
    }

    /// Most faults show on most inputs that get to them. So this asks the solver only for the way there.
    fn approach<'a>(&mut self, goal: Goal<'a>, run: Run<'_, 'a>, prover: &Prover<'_, 'a>) -> Option<Judgement> {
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
        run: Run<'_, 'a>,
        prover: &Prover<'_, 'a>,
    ) -> Answer<Option<Judgement>> {
        let (fixed, valid) =
            concrete::realistic(run.outcome, prover, self.pair.programs()[0].model.isa.stack_pointer(), stage);
        let (problem, budget) =
            (Problem { core: problem.core, rest: [&problem.rest[..], &valid].concat() }, self.budget);
        let mut found = None;
        let answer = problem.substitute(&fixed).solve(budget.left() / 4, budget, |model| {
            model
                .variables
                .extend(fixed.iter().filter_map(|(&variable, value)| Some((variable, value.value()?.clone()))));
            let (suggested, until) = (
                concrete::witness_of(model, run.outcome, run.lockstep, prover),
                budget.left().saturating_sub(REPLAY_TIME),
            );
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

    /// Tries every way of making the input's choices, with no loops in the way.
    fn exhaust<'a>(&mut self, run: Run<'_, 'a>, prover: &mut Prover<'_, 'a>, left: &[&Obligation<'a>]) -> Attempt {
        let violation =
            prover.objects.terms().any(left.iter().map(|obligation| prover.violation(obligation.goal).formula()));
        if !violation.has_choice() {
            return Attempt::Open;
        }
        match exhaust::for_every_choice(violation, &run.outcome.values[1], self.budget) {
            Answer::Unsatisfiable if run.lockstep.is_some_and(|it| !it.has_probes) => {
                prover.has_assumed = true;
                Attempt::Settled(Judgement::Proved(self.worth(run, prover)))
            }
            Answer::Satisfiable(stubborn) if self.searches => {
                match self.suggest(&Problem { core: stubborn, rest: Vec::new() }, u32::MAX, run, prover) {
                    Answer::Satisfiable(Some(judgement)) => Attempt::Settled(judgement),
                    _ => Attempt::Open,
                }
            }
            _ => Attempt::Open,
        }
    }

    /// Whether a proof shows anything.
    fn worth<'a>(&self, run: Run<'_, 'a>, prover: &Prover<'_, 'a>) -> Proof {
        if !run.outcome.observes {
            Proof::NothingObservable
        } else if prover.context.is_contradictory(&prover.paths, prover.has_assumed, self.budget) {
            Proof::AlwaysUndefined
        } else if run.outcome.returns_poison
            && (Replay { most_steps: RANDOM_STEPS, ..self.replay() }).can_always_return_poison()
        {
            Proof::AlwaysPoison
        } else {
            Proof::Meaningful
        }
    }
}
