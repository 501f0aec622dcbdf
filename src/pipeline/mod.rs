//! Checks each machine pass of a real llc run.
//!
//! One run with a [`trace`] shows which passes change anything. Then llc is run once for each of those, and stopped
//! after it. Each output is also the next pass's input.

mod plan;
mod scope;
mod snapshot;
mod trace;

use std::collections::{BTreeMap, BTreeSet};
use std::num::NonZeroUsize;
use std::path::Path;
use std::sync::{Mutex, PoisonError};

use anyhow::Result;
use mirtv_ir::FunctionText;

use crate::check::Checker;
use crate::finding::{Finding, Record, Subject, Verdict};
use crate::llc::{Arguments, Llc, quoted};
use crate::report::Reporter;
use crate::source::{SourcePair, Text};
use plan::{Plan, Step};
use snapshot::{Snapshot, Stop, Taken};
use trace::Stage;
pub(crate) use trace::Trace;

/// How many inputs are planned before any is checked. More would keep the first results waiting.
const BATCH: usize = 32;
/// The names under which findings refer to a pair, and the commands that reproduce it write it.
pub(crate) const FILES: [&str; 2] = ["before.mir", "after.mir"];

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
    pub passes: &'p [String],
    pub jobs: Option<NonZeroUsize>,
}

/// What a run leaves to be said.
#[derive(Default)]
pub(crate) struct Coverage {
    /// For each reason, the passes that changed a function and were not checked.
    pub unchecked: BTreeMap<&'static str, BTreeSet<String>>,
    pub passes_run: BTreeSet<String>,
}

impl Job {
    /// A run on this input as a line for a shell.
    fn command_line(&self, llc: &Llc, arguments: &Arguments, output: &str) -> String {
        let line = llc.command_line(&arguments.clone().with(["-o", output]).words());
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

fn fallback() -> Finding {
    let reason = "GlobalISel gave up, and left the function to SelectionDAG";
    Finding { kind: Some("fallback".into()), ..Finding::new(Verdict::Skipped, Some(reason.into())) }
}

/// The frame, the tables and the body. What comes before them says which passes have run, and so always changes.
fn code<'t>(function: &FunctionText<'t>) -> &'t str {
    function.text.split_once("\nfixedStack:").map_or(function.text, |found| found.1)
}

pub(crate) fn has_failed(function: &str) -> bool {
    function.lines().any(|line| line.strip_prefix("failedISel:").is_some_and(|value| value.trim() == "true"))
}

impl Pipeline<'_> {
    pub fn run(&self, jobs: &[Job], reporter: &mut Reporter) -> Result<Coverage> {
        let mut coverage = Coverage::default();
        for batch in jobs.chunks(BATCH) {
            let mut work = Vec::new();
            reporter.run(
                batch,
                self.jobs,
                |job| Ok((job, Plan::new(self, job)?)),
                |_, (job, plan)| {
                    for (pass, reason) in plan.unchecked {
                        coverage.unchecked.entry(reason).or_default().insert(pass);
                    }
                    coverage.passes_run.extend(plan.passes);
                    // A step is given up as it is taken, so that the text of its snapshots is freed.
                    work.extend(plan.steps.into_iter().map(|step| (job, Mutex::new(Some(step)), Vec::new())));
                    work.push((job, Mutex::new(None), plan.records));
                    Ok(())
                },
            )?;
            let check = |(job, step, records): &(&Job, Mutex<Option<Step>>, Vec<Record>)| {
                let step = step.lock().unwrap_or_else(PoisonError::into_inner).take();
                step.map_or_else(|| Ok(records.clone()), |step| self.check(job, &step))
            };
            reporter
                .run(&work, self.jobs, check, |reporter, records| records.iter().try_for_each(|it| reporter.add(it)))?;
        }
        Ok(coverage)
    }

    /// The first record that is `wanted`, with the Machine IR that its pass got. That is empty if llc cannot stop there.
    pub fn first_failure(&self, job: &Job, wanted: impl Fn(&Record) -> bool) -> Result<Option<(Record, String)>> {
        let text = |snapshot: &Snapshot| anyhow::Ok(snapshot.get(self.llc, job)?.text.clone().unwrap_or_default());
        let plan = Plan::new(self, job)?;
        for step in &plan.steps {
            if let Some(record) = self.check(job, step)?.into_iter().find(&wanted) {
                return Ok(Some((record, text(&step.own_before)?)));
            }
        }
        let Some(record) = plan.records.into_iter().find(wanted) else { return Ok(None) };
        let Subject { pass, instance, .. } = record.subject.clone();
        let before = pass.map(|pass| text(&Snapshot::new(Stop::At { side: "before", pass, instance })));
        Ok(Some((record, before.transpose()?.unwrap_or_default())))
    }

    /// A trace does not show every change, so a pass is blamed only on what llc says that it really got.
    fn check(&self, job: &Job, step: &Step) -> Result<Vec<Record>> {
        let (after, mut before) = (step.after.get(self.llc, job)?, step.before.get(self.llc, job)?);
        let mut records = self.compare(job, step, [&before, &after])?;
        let is_blamed = |record: &Record| record.finding.verdict == Verdict::Refuted;
        if records.iter().any(is_blamed) {
            let inherited = std::mem::replace(&mut before, step.own_before.get(self.llc, job)?);
            if inherited.text != before.text {
                records = self.compare(job, step, [&before, &after])?;
                for unseen in self.compare(job, step, [&inherited, &before])?.into_iter().filter(is_blamed) {
                    records.retain(|own| own.subject != unseen.subject || is_blamed(own));
                    if records.iter().all(|own| own.subject != unseen.subject) {
                        let reason = "an earlier pass has changed what the function does, unseen in llc's trace";
                        records.push(Record { finding: Finding::new(Verdict::Unknown, Some(reason.into())), ..unseen });
                    }
                }
            }
        }
        let commands = [(&before, FILES[0]), (&after, FILES[1])]
            .map(|(taken, file)| job.command_line(self.llc, &taken.arguments, file));
        let is_explained = |finding: &Finding| finding.verdict == Verdict::Proved || !finding.reproduce.is_empty();
        for record in records.iter_mut().filter(|record| !is_explained(&record.finding)) {
            record.finding.reproduce = commands.to_vec();
        }
        Ok(records)
    }

    /// A record for each function that differs.
    fn compare(&self, job: &Job, step: &Step, [before, after]: [&Taken; 2]) -> Result<Vec<Record>> {
        let whole = |finding| Ok(vec![Record::instant(step.subject.clone(), finding)]);
        let texts = match (&before.text, &after.text) {
            (Ok(before), Ok(after)) => [Text::new(FILES[0], before), Text::new(FILES[1], after)],
            (Err(failure), _) | (_, Err(failure)) => return whole((**failure).clone()),
        };
        let names_target = texts[0].contents().lines().any(|line| line.starts_with("  target triple = "));
        let triple = if names_target { None } else { self.llc.default_triple(&job.arguments)? };
        let sources = match SourcePair::parse(&texts[0], &texts[1], triple.as_deref()) {
            Ok(sources) => sources,
            Err(error) => return whole(Finding::error(format!("{error:#}"), None)),
        };
        let mut records = Vec::new();
        for function in sources.before.functions().iter().filter(|function| !has_failed(function.text)) {
            let record = match sources.after.find(&function.name) {
                Some(after) if has_failed(after.text) => Record::instant(Subject::function(&function.name), fallback()),
                Some(after) if code(after) == code(function) => continue,
                _ => self.checker.check(&sources, function)?,
            };
            records.push(Record {
                subject: Subject { function: record.subject.function, ..step.subject.clone() },
                ..record
            });
        }
        Ok(records)
    }
}
