//! The entry point: from two functions to a verdict.

use crate::respelling::{Respelled, respell};
use mirtv_check::rules;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::Duration;

use crate::stack;

use mirtv_check::pair::Pair;
use mirtv_check::proof::Proof;
use mirtv_ir::Flags;
use mirtv_machine::{Fault, Input, Located, Model, Platform, Side};
use mirtv_search::concrete::{self, Finish, Replay};
use mirtv_search::judge::{Judge, Judgement, Worth};
use mirtv_search::{Kind, Refutation, Site};
use mirtv_solver::{Budget, Lemmas};

use crate::architectures::{self, ARCHITECTURES};
use crate::{Options, Outcome, Verdict};

/// What the solver may allocate for each function that is being verified.
const SOLVER_MEGABYTES: u32 = 600;

const RESTS_ON_FALSE_FLAG: &str = "the proof rests on a flag of the input's that is false";

/// Share one between threads and across functions: it remembers the rewrites that it has proved.
pub struct Verifier {
    pub(crate) options: Options,
    models: [OnceLock<Model>; ARCHITECTURES.len()],
    pub(crate) lemmas: Lemmas,
    running: AtomicU32,
}

/// Counts a call as running for as long as it lives.
struct Running<'v>(&'v AtomicU32);

impl Drop for Running<'_> {
    fn drop(&mut self) {
        self.0.fetch_sub(1, Ordering::Relaxed);
    }
}

fn verdict_on_fault(Located { fault, side, line }: Located) -> Verdict {
    match (fault, side) {
        (Fault::Unsupported(what), _) => Verdict::Unsupported(what),
        (Fault::Stuck(why), _) => Verdict::Unknown(why.into()),
        (Fault::Malformed(reason), Side::Before) => Verdict::Error { reason, line: Some(line) },
        (Fault::Malformed(reason), Side::After) => {
            let after = Some(Site { line, value: None, visit: 1 });
            let (inputs, notes, executed) = Default::default();
            Verdict::Refuted(Box::new(Refutation {
                kind: Kind::Malformed,
                reason,
                inputs,
                before: None,
                after,
                difference: None,
                notes,
                executed,
            }))
        }
    }
}

impl Verifier {
    pub fn new(options: Options) -> Verifier {
        Verifier { options, models: Default::default(), lemmas: Lemmas::default(), running: AtomicU32::new(0) }
    }

    /// Decides whether `after` refines `before`.
    pub fn verify(&self, before: Input, after: Input) -> Outcome {
        let others = self.running.fetch_add(1, Ordering::Relaxed);
        let _running = Running(&self.running);
        let budget = self.budget(SOLVER_MEGABYTES * (others + 1));
        // A lemma that another function left would make this one cheaper, and so its verdict a matter of order.
        let own = budget.is_counted().then(Lemmas::default);
        let lemmas = own.as_ref().unwrap_or(&self.lemmas);
        let decide = || self.verdict(before, after, lemmas, &budget);
        let verdict = match stack::for_functions([before.function, after.function], decide) {
            Verdict::Unknown(why) if why == "timeout" && budget.is_counted() => {
                Verdict::Unknown("out of budget".into())
            }
            verdict => verdict,
        };
        Outcome {
            verdict,
            effort: budget.effort(),
            queries: budget.queries.map(|queries| queries.into_inner()).unwrap_or_default(),
        }
    }

    /// The pair's obligations as a stand-alone SMT-LIB script, with each rewrite of our simplifier's as one more. If it is `unsat`,
    /// `after` refines `before`. `None` if no script can stand for them.
    pub fn certificate(&self, before: Input, after: Input) -> Option<String> {
        let budget = self.budget(SOLVER_MEGABYTES);
        self.with_pair(before, after, |pair| mirtv_search::certificate::of(pair, &budget))?
    }

    /// Gives `None` if the two cannot be run at all.
    pub(crate) fn with_pair<T>(&self, before: Input, after: Input, work: impl FnOnce(&Pair) -> T) -> Option<T> {
        let model = self.model(before, after).ok()?;
        let respelled = respell(model, [before, after], self.platform());
        let with_pair = || Some(work(&self.pair(model, [before, after], &respelled).ok()?));
        stack::for_functions([before.function, after.function], with_pair)
    }

    fn pair<'m>(
        &'m self,
        model: &'m Model,
        inputs: [Input<'m>; 2],
        respelled: &'m Result<Respelled, Located>,
    ) -> Result<Pair<'m>, Located> {
        let Respelled { functions, doubt, .. } = respelled.as_ref().map_err(Located::clone)?;
        let input =
            |side: usize| Input { function: functions[side].as_ref().unwrap_or(inputs[side].function), ..inputs[side] };
        let mut pair = Pair::new([input(0), input(1)], model, self.platform(), mirtv_search::placement::guess)?;
        pair.doubt = pair.doubt.or(*doubt);
        Ok(pair)
    }

    fn platform(&self) -> Platform<'_> {
        let Options { triple, cpu, features, contracts, has_hard_floats, .. } = &self.options;
        Platform {
            triple: triple.as_deref(),
            cpu: cpu.as_deref(),
            features: features.as_deref(),
            contracts: *contracts,
            has_hard_floats: *has_hard_floats,
        }
    }

    /// For one function.
    pub(crate) fn budget(&self, solver_megabytes: u32) -> Budget {
        let Options { timeout, budget, keep_queries, .. } = self.options;
        match budget {
            Some(units) => Budget::new(Duration::from_millis(units.into()), keep_queries, solver_megabytes).counted(),
            None => Budget::new(timeout, keep_queries, solver_megabytes),
        }
    }

    fn model(&self, before: Input, after: Input) -> Result<&Model, String> {
        let triple = self.options.triple.as_ref().or(before.module.triple.as_ref()).or(after.module.triple.as_ref());
        let architecture = architectures::architecture(triple.ok_or("a function with no target triple")?)?;
        if before.module.data_layout.big_endian {
            return Err("big-endian targets".into());
        }
        Ok(self.models[architecture].get_or_init(|| architectures::model(architecture)))
    }

    fn verdict(&self, before: Input, after: Input, lemmas: &Lemmas, budget: &Budget) -> Verdict {
        let model = match self.model(before, after) {
            Ok(model) => model,
            Err(what) => return Verdict::Unsupported(what),
        };
        if before.function.failed_isel || after.function.failed_isel {
            return Verdict::Skipped;
        }
        let respelled = respell(model, [before, after], self.platform());
        let (mistiming, is_only_timed) =
            respelled.as_ref().map_or((None, false), |it| (it.mistiming.clone(), it.is_only_timed));
        let decided = self.pair(model, [before, after], &respelled).and_then(|pair| match &mistiming {
            Some(sure @ Located { fault: Fault::Malformed(_), .. }) => Err(sure.clone()),
            _ if is_only_timed && Proof::of_same_code(&pair).is_some() => {
                rules::check(pair.programs(), Vec::new()).map(|()| Verdict::Proved { vacuous: None })
            }
            _ => self.decide(pair, lemmas, budget),
        });
        let mut verdict = match (decided.unwrap_or_else(verdict_on_fault), mistiming) {
            (verdict @ (Verdict::Refuted(_) | Verdict::Error { .. }), _) | (verdict, None) => verdict,
            (_, Some(mistiming)) => verdict_on_fault(mistiming),
        };
        respelled.iter().for_each(|respelled| respelled.restore_lines(&mut verdict));
        verdict
    }

    fn decide(&self, mut pair: Pair, lemmas: &Lemmas, budget: &Budget) -> Result<Verdict, Located> {
        let decide = |pair: &Pair| {
            let mut judge = Judge::new(pair, lemmas, budget, self.options.ignore_flags, true);
            judge.decide().map(|judgement| (judgement, judge.breaches))
        };
        let (mut judgement, mut gained) = decide(&pair)?;
        if matches!(judgement, Judgement::Proved(_, Worth::NothingObservable)) && pair.observe_unused_values() {
            (judgement, gained) = decide(&pair)?;
        } else if matches!(judgement, Judgement::Proved(_, Worth::AlwaysPoison)) {
            // A false flag that an earlier pass left must not be what this proof rests on.
            pair.ignore_flags();
            if let Ok((sound @ Judgement::Proved(..), unchecked)) = decide(&pair)
                && unchecked.is_empty()
            {
                judgement = sound;
            }
        } else if !gained.is_empty() && matches!(judgement, Judgement::Proved(..)) {
            pair.execute_promises(true);
            match Judge::new(&pair, lemmas, budget, self.options.ignore_flags, true).try_random_inputs() {
                Some(broken @ Judgement::Counterexample(..)) => judgement = broken,
                _ => pair.execute_promises(false),
            }
        }
        let is_proved = matches!(judgement, Judgement::Proved(_, Worth::Meaningful));
        if is_proved && pair.programs()[0].free_bits.spreads_poison {
            judgement = Judgement::Unknown("poison may spread from a lane that the input leaves undefined".into());
        } else if is_proved && pair.ignore_false_flags() {
            let (again, unchecked) = decide(&pair)?;
            gained.extend(unchecked);
            judgement = match again {
                Judgement::Counterexample(..) => Judgement::Unknown(RESTS_ON_FALSE_FLAG.into()),
                other => other,
            };
        }
        match (&judgement, rules::check(pair.programs(), gained)) {
            (Judgement::Counterexample(..), _) | (_, Ok(())) => {}
            (Judgement::Unknown(_), Err(Located { fault: Fault::Stuck(_), .. })) => {}
            (_, Err(breach)) => return Err(breach),
        }
        let vacuous = |why: &str| Verdict::Proved { vacuous: Some(why.into()) };
        Ok(match judgement {
            Judgement::Proved(_, Worth::Meaningful) => Verdict::Proved { vacuous: None },
            Judgement::Proved(_, Worth::NothingObservable) => vacuous("nothing that the input does is observable"),
            Judgement::Proved(_, Worth::AlwaysUndefined) => vacuous("the input always has undefined behaviour"),
            Judgement::Proved(_, Worth::AlwaysPoison) if self.options.ignore_flags => {
                Verdict::Unknown(RESTS_ON_FALSE_FLAG.into())
            }
            Judgement::Proved(_, Worth::AlwaysPoison) => vacuous("the input's result can always be poison"),
            Judgement::Bounded(times) => {
                Verdict::Bounded(format!("no counterexample within {times} iterations of each loop"))
            }
            Judgement::Unknown(reason) => Verdict::Unknown(reason),
            Judgement::Counterexample(witness, kind) => self.refutation(&pair, witness, kind, lemmas, budget),
        })
    }

    fn refutation(
        &self,
        pair: &Pair,
        witness: concrete::Witness,
        kind: Kind,
        lemmas: &Lemmas,
        budget: &Budget,
    ) -> Verdict {
        let mut without_flags = Judge::new(pair, lemmas, budget, true, false);
        let has_flags = pair.programs()[1]
            .function
            .instructions()
            .any(|instruction| !(instruction.flags - Flags::NOFPEXCEPT).is_empty());
        let needs_flags = !self.options.ignore_flags
            && has_flags
            && !matches!(without_flags.replay().differs(&mut witness.clone()), Finish::Different(_));
        let blames_flags = needs_flags && matches!(without_flags.decide(), Ok(Judgement::Proved(..)));
        // A counterexample in hand is reported even if the time is up.
        let overtime = budget.another(budget.left().max(budget.allowed() / 4));
        let replay =
            Replay { ignore_output_flags: self.options.ignore_flags, budget: &overtime, ..without_flags.replay() };
        let unpartnered =
            mirtv_search::counterparts::unpartnered_lines(pair, lemmas, &budget.another(budget.allowed() / 8));
        let explained = budget.testing(|| {
            concrete::explain(
                replay,
                concrete::shrink(replay, witness, kind),
                blames_flags,
                unpartnered.unwrap_or_default(),
            )
        });
        let Some(mut refutation) = explained else { return Verdict::Unknown("timeout".into()) };
        let note = "This input shows no difference once the output's poison flags are removed.";
        refutation.notes.extend((needs_flags && !blames_flags).then(|| note.into()));
        Verdict::Refuted(Box::new(refutation))
    }
}
