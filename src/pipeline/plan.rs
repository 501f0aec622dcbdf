//! Works out where to stop llc, so that each pass that changed something lies between two stops.

use std::io::BufReader;
use std::sync::Arc;

use anyhow::Result;

use super::scope::reason_to_skip;
use super::snapshot::{Snapshot, Stop};
use super::trace::{self, Stage, Trace};
use super::{Job, Pipeline, fallback};
use crate::finding::{Record, Subject};
use crate::llc::Failure;

/// One pass to check.
pub(super) struct Step {
    pub subject: Subject,
    /// The output of the last pass that changed anything, if that is to hand, and else `own_before`.
    pub before: Arc<Snapshot>,
    pub own_before: Arc<Snapshot>,
    pub after: Arc<Snapshot>,
}

#[derive(Default)]
pub(super) struct Plan {
    pub steps: Vec<Step>,
    /// A crash or a hang, and the fallbacks that no step will show.
    pub records: Vec<Record>,
    /// The passes that changed something and have no step, each with the reason.
    pub unchecked: Vec<(String, &'static str)>,
    /// Every pass that ran.
    pub passes: Vec<String>,
}

impl Plan {
    /// Adds a step, unless the pass is not to be checked. `previous` is what the pass got, if that is known.
    fn add(
        &mut self,
        pipeline: &Pipeline,
        job: &Job,
        stage: &Stage,
        stops: [Stop; 2],
        previous: &mut Option<Arc<Snapshot>>,
    ) {
        let skipped = match pipeline.passes {
            _ if !stage.is_named => Some("llc cannot stop at it"),
            [] => reason_to_skip(&stage.pass),
            wanted => (!wanted.contains(&stage.pass)).then_some("--pass leaves it out"),
        };
        if let Some(reason) = skipped {
            self.unchecked.push((stage.pass.clone(), reason));
            *previous = None;
            return;
        }
        let [own_before, after] = stops.map(|stop| Arc::new(Snapshot::new(stop)));
        let before = previous.replace(after.clone()).unwrap_or_else(|| own_before.clone());
        self.steps.push(Step { subject: job.subject(None, Some(stage)), before, own_before, after });
    }

    /// For `-run-pass`, or its like for the new pass manager, the flag itself lists the passes.
    fn listed(pipeline: &Pipeline, job: &Job, flag: &str, passes: &[&str]) -> Plan {
        let (mut plan, mut previous) = (Plan::default(), None);
        let stop = |count: usize| match count {
            0 => Stop::Flag("-run-pass=none".into()),
            _ => Stop::Flag(format!("-{flag}={}", passes[..count].join(","))),
        };
        for (place, &pass) in passes.iter().enumerate().filter(|found| *found.1 != "none") {
            let instance = passes[..place].iter().filter(|earlier| **earlier == pass).count() as u32;
            let stage = Stage { pass: pass.into(), instance, is_named: true };
            plan.add(pipeline, job, &stage, [stop(place), stop(place + 1)], &mut previous);
            plan.passes.push(stage.pass);
        }
        plan
    }

    fn traced(pipeline: &Pipeline, job: &Job) -> Result<Plan> {
        let flags = [trace::flag(pipeline.llc.version()?), "-o", "/dev/null"];
        let run = pipeline.llc.run(&job.arguments.clone().with(flags).words(), job.stdin.as_deref())?;
        let (mut trace, mut plan) = (Trace::read(BufReader::new(run.stderr))?, Plan::default());
        if let Some(failure) = run.failure {
            plan.records.push(failed(pipeline, job, failure, &trace));
            // Only the passes that the last function came through can be stopped after.
            let finished =
                trace.stages.iter().position(|known| Some(&known.0) == trace.last.as_ref().map(|last| &last.1));
            trace.stages.truncate(finished.map_or(0, |last| last + 1));
        }
        let mut previous = None;
        for (stage, _) in trace.stages.iter().filter(|known| known.1) {
            let stops =
                ["before", "after"].map(|side| Stop::At { side, pass: stage.pass.clone(), instance: stage.instance });
            plan.add(pipeline, job, stage, stops, &mut previous);
            // The functions that llc never came to may have been changed by any pass.
            previous.take_if(|_| run.failure.is_some());
        }
        for (function, stage) in &trace.fallbacks {
            if plan.steps.iter().all(|step| step.subject != job.subject(None, Some(stage))) {
                plan.records.push(Record::instant(job.subject(Some(function), Some(stage)), fallback()));
            }
        }
        plan.passes = trace.stages.into_iter().map(|known| known.0.pass).collect();
        Ok(plan)
    }

    pub fn new(pipeline: &Pipeline, job: &Job) -> Result<Plan> {
        match (job.arguments.value("run-pass"), job.arguments.value("passes")) {
            (Some(list), _) => Ok(Plan::listed(pipeline, job, "run-pass", &list.split(',').collect::<Vec<_>>())),
            (None, Some(nested)) => Ok(Plan::listed(pipeline, job, "passes", &[&nested])),
            (None, None) => Plan::traced(pipeline, job),
        }
    }
}

fn failed(pipeline: &Pipeline, job: &Job, failure: Failure, trace: &Trace) -> Record {
    let (subject, place) = match (trace.crash_site(), &trace.last) {
        (Some((pass, function)), _) => {
            (Subject { pass: Some(pass), ..job.subject(Some(&function), None) }, String::new())
        }
        (None, Some((function, last))) => match trace.stage_after(last) {
            Some(next) => (job.subject(Some(function), Some(next)), String::new()),
            None => (job.subject(Some(function), None), format!(", in the pass after {}", last.pass)),
        },
        (None, None) => (job.subject(None, None), String::new()),
    };
    let command = job.command_line(pipeline.llc, &job.arguments, "/dev/null");
    Record::instant(subject, trace.finding(failure, &place, command))
}
