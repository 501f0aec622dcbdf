//! Checks each machine pass of a real llc run.
//!
//! A [`plan`] runs the compile and learns its [`schedule`]. A [`trace`] shows what each pass made of each function, and
//! a few [`snapshot`]s give real Machine IR. [`steps`] joins the two into a record for each pass that changed anything.

mod draft;
pub mod form;
mod pieces;
mod plan;
mod schedule;
mod scope;
mod snapshot;
mod spelling;
mod steps;
mod trace;
mod tracing;

use std::num::NonZeroUsize;
use std::path::Path;
use std::sync::{Arc, Mutex, PoisonError};

use anyhow::{Result, ensure};

use crate::check::Checker;
use crate::finding::{Record, Subject};
use crate::llc::{self, Arguments, Llc, quoted};
use crate::pass_name::{PassName, run_name};
use crate::report::Reporter;
pub(crate) use pieces::only;
use plan::Plan;
use schedule::Stage;
use steps::Steps;
use trace::History;
use tracing::Histories;

/// How many inputs are planned before any is checked. More would keep the first results waiting.
const BATCH: usize = 32;

/// One input, and how llc is to compile it.
pub(crate) struct Job {
    pub name: String,
    /// With no output.
    pub arguments: Arguments,
    pub stdin: Option<Vec<u8>>,
}

pub(crate) struct Pipeline<'p> {
    pub llc: &'p Llc,
    pub checker: &'p Checker,
    /// The passes to check, or none for all.
    pub passes: &'p [PassName],
    pub jobs: Option<NonZeroUsize>,
    /// The names under which findings refer to a pair, and the commands that reproduce it write it.
    pub files: [String; 2],
}

/// What it takes to make a failure happen again.
pub(crate) enum Cause {
    /// What the guilty pass got.
    MachineIr(String),
    /// The module as llc read it, if the failure lies in a selector or outside the machine passes.
    LlvmIr(String),
    /// llc cannot print either.
    Unknown,
}

/// What one thread does next. It is given up as it is taken, so that a compile's snapshots are freed with its last.
type Task<'p> = Mutex<Option<(Arc<Plan<'p>>, Option<(String, History)>)>>;

impl Job {
    /// llc gets `contents` on standard input, in place of the file. `flags` name no input.
    pub fn of_contents(name: String, flags: Arguments, contents: Vec<u8>) -> Job {
        let language = (name.ends_with(".mir") && !flags.has("x")).then_some("-x=mir");
        Job { name, arguments: flags.with(language), stdin: Some(contents) }
    }

    /// A run on this input as a line for a shell.
    fn command_line(&self, llc: &Llc, arguments: &Arguments, output: &str) -> String {
        let line = llc.command_line(&arguments.writing(output));
        let is_redirected = self.stdin.is_some() && Path::new(&self.name).is_file();
        if is_redirected { format!("{line} < {}", quoted(&self.name)) } else { line }
    }

    fn subject(&self, function: Option<&str>, stage: Option<&Stage>) -> Subject {
        Subject {
            file: Some(self.name.clone()),
            pass: stage.map(|stage| stage.pass.clone()),
            instance: stage.map_or(0, |stage| stage.instance),
            function: function.map(Into::into),
            ..Subject::default()
        }
    }
}

impl Pipeline<'_> {
    pub fn run(&self, jobs: &[Job], reporter: &mut Reporter) -> Result<()> {
        reporter.scope.asked.extend(self.passes.iter().cloned());
        for (index, batch) in jobs.chunks(BATCH).enumerate() {
            let plans = reporter.gather(batch, self.jobs, |job| {
                let plan = Plan::new(self, job)?;
                Ok((plan.pieces()?, Arc::new(plan)))
            })?;
            for (_, plan) in &plans {
                // llc lists its passes even for a module with no function to run them on.
                let is_empty = plan.functions.is_empty() && plan.failures.is_empty();
                let stages = plan.stages()[..if is_empty { 0 } else { plan.end }].iter();
                let skipped = stages.clone().filter(|stage| plan.skips(stage));
                let skipped = skipped.map(|stage| run_name(&stage.pass, stage.instance));
                let passes = stages.flat_map(Stage::runs);
                reporter.scope.add_compile(&plan.snapshots.job.name, passes.collect(), skipped.collect());
            }
            if index == 0 {
                self.ensure_passes_exist(plans.iter().map(|found| &*found.1))?;
            }
            let tasks = self.trace(plans, reporter)?;
            let work = |task: &Task| match task.lock().unwrap_or_else(PoisonError::into_inner).take() {
                Some((plan, Some((name, history)))) => self.check(&plan, &name, history),
                Some((plan, None)) => Ok(plan.failures.iter().map(|record| plan.locate(record.clone())).collect()),
                None => Ok(Vec::new()),
            };
            reporter
                .run(&tasks, self.jobs, work, |reporter, records| records.iter().try_for_each(|it| reporter.add(it)))?;
        }
        if jobs.is_empty() { self.ensure_passes_exist([].into_iter()) } else { Ok(()) }
    }

    /// A pass that none of these compiles has may still be one that llc runs on other input.
    fn ensure_passes_exist<'p>(&self, plans: impl Iterator<Item = &'p Plan<'p>> + Clone) -> Result<()> {
        for PassName { pass, .. } in self.passes {
            let is_run = plans.clone().flat_map(Plan::stages).flat_map(Stage::passes).any(|known| known == pass);
            ensure!(is_run || self.llc.has_pass(pass)?, "llc has no machine pass named {pass}");
        }
        Ok(())
    }

    fn trace<'p>(
        &self,
        plans: Vec<(Vec<pieces::Piece>, Arc<Plan<'p>>)>,
        reporter: &mut Reporter,
    ) -> Result<Vec<Task<'p>>> {
        let mut histories: Vec<_> = plans.iter().map(|_| Histories::new()).collect();
        let pieces: Vec<_> = plans
            .iter()
            .enumerate()
            .flat_map(|(index, found)| found.0.iter().map(move |piece| (index, piece)))
            .collect();
        let traced = reporter.gather(&pieces, self.jobs, |&(index, piece)| plans[index].1.trace_piece(piece))?;
        pieces.iter().zip(traced).for_each(|(piece, traced)| histories[piece.0].extend(traced));
        let compiles: Vec<_> = plans.into_iter().map(|found| found.1).zip(histories).collect();
        let rests = reporter.gather(&compiles, self.jobs, |(plan, known)| plan.trace_rest(known))?;
        let mut tasks = Vec::new();
        for ((plan, mut histories), rest) in compiles.into_iter().zip(rests) {
            histories.extend(rest);
            let functions =
                plan.functions.iter().map(|name| (name.to_string(), histories.remove(&**name).unwrap_or_default()));
            tasks.extend(functions.map(Some).chain([None]).map(|function| Mutex::new(Some((plan.clone(), function)))));
        }
        Ok(tasks)
    }

    fn check(&self, plan: &Plan, function: &str, history: History) -> Result<Vec<Record>> {
        let mut steps = Steps::new(self, &plan.snapshots, function, history);
        for span in plan.spans.iter().cloned() {
            if self.passes.is_empty() { steps.cover_compile(span)? } else { steps.add_real(span)? }
        }
        steps.account_for_lack_of_code()?;
        Ok(steps.records.into_iter().map(|record| plan.locate(record)).collect())
    }

    /// The first record that is `wanted`.
    pub fn first_failure(&self, job: &Job, wanted: impl Fn(&Record) -> bool) -> Result<Option<(Record, Cause)>> {
        let plan = Plan::new(self, job)?;
        self.ensure_passes_exist([&plan].into_iter())?;
        let mut histories = Histories::new();
        for piece in plan.pieces()? {
            histories.extend(plan.trace_piece(&piece)?);
        }
        histories.extend(plan.trace_rest(&histories)?);
        let mut found = None;
        for name in &plan.functions {
            found = self.check(&plan, name, histories.remove(&**name).unwrap_or_default())?.into_iter().find(&wanted);
            if found.is_some() {
                break;
            }
        }
        let Some(record) = found.or_else(|| plan.failures.iter().find(|record| wanted(record)).cloned()) else {
            return Ok(None);
        };
        let is_guilty = |stage: &Stage| job.subject(record.subject.function.as_deref(), Some(stage)) == record.subject;
        let stage = plan.stages().iter().position(is_guilty).filter(|&stage| !plan.stages()[stage].is_selector());
        let cause = match stage.map(|stage| plan.snapshots.get(stage)).transpose()?.and_then(|it| it.snapshot()) {
            Some(before) => {
                let run = self.llc.run(&before.arguments.writing("-"), job.stdin.as_deref())?;
                Cause::MachineIr(llc::read(&run.stdout)?)
            }
            None if plan.snapshots.is_before_selection(0) => {
                tracing::module(&plan.snapshots)?.map_or(Cause::Unknown, Cause::LlvmIr)
            }
            None => Cause::Unknown,
        };
        Ok(Some((record, cause)))
    }
}
