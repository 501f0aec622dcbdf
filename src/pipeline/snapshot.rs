//! The real Machine IR at the boundaries of a compile, each made when it is first needed.
//!
//! Boundary `n` lies after the first `n` stages.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::{Arc, Mutex, PoisonError};

use anyhow::{Result, anyhow};
use mirtv_ir::{Documents, FunctionText};

use super::Job;
use super::schedule::{Manager, Schedule};
use crate::finding::Finding;
use crate::llc::{self, Arguments, Bisection, Llc};
use crate::source::{Embedded, Source};

/// How many times the limit for a compile a snapshot may take. Printing a module can take longer than compiling it.
const PATIENCE: u32 = 4;

/// No pipeline has this pass, so llc runs to the end, and then prints Machine IR in place of assembly.
const STOP_AT_END: &str = "-stop-after=machineinstr-printer";

/// Flags that count across functions and across the runs of a pass, so that a stopped compile would be another.
const COUNTERS: &str = "debug-counter tail-dup-limit misched-cutoff";

/// Makes llc print its input.
const RUN_NOTHING: &str = "-run-pass=none";

pub(super) struct Snapshot {
    /// All but the output.
    pub arguments: Arguments,
    pub source: Source<'static>,
    pub module_bytes: usize,
}

#[derive(Clone)]
pub(super) enum Taken {
    Snapshot(Arc<Snapshot>),
    /// No flag stops llc there without changing what it does on the way.
    OutOfReach,
    Failed(Box<Finding>),
}

pub(super) struct Snapshots<'c> {
    pub llc: &'c Llc,
    pub job: &'c Job,
    pub manager: Manager,
    pub schedule: Schedule,
    /// That of the compile itself.
    pub bisection: Bisection,
    taken: Vec<Mutex<Option<Taken>>>,
    /// By the hash of their text. Few machine passes change the module, so it is read once.
    modules: Mutex<HashMap<blake3::Hash, Arc<Embedded>>>,
}

impl Taken {
    pub fn snapshot(self) -> Option<Arc<Snapshot>> {
        if let Taken::Snapshot(snapshot) = self { Some(snapshot) } else { None }
    }
}

impl<'c> Snapshots<'c> {
    pub fn new(llc: &'c Llc, job: &'c Job, manager: Manager, schedule: Schedule, bisection: Bisection) -> Self {
        let taken = (0..=schedule.stages.len()).map(|_| Mutex::default()).collect();
        Snapshots { llc, job, manager, schedule, bisection, taken, modules: Mutex::default() }
    }

    /// Before a selector there is only LLVM IR, and the functions of a snapshot have no code.
    pub fn is_before_selection(&self, boundary: usize) -> bool {
        boundary == 0 && self.schedule.stages.first().is_some_and(|first| first.is_selector())
    }

    pub fn get(&self, boundary: usize) -> Result<Taken> {
        let mut taken = self.taken[boundary].lock().unwrap_or_else(PoisonError::into_inner);
        match &*taken {
            Some(taken) => Ok(taken.clone()),
            None => Ok(taken.insert(self.take(boundary)?).clone()),
        }
    }

    pub fn is_reachable(&self, boundary: usize) -> Result<bool> {
        Ok(self.is_before_selection(boundary) || self.get(boundary)?.snapshot().is_some())
    }

    /// The first of some boundaries that llc can stop at.
    pub fn first_reachable(&self, boundaries: impl IntoIterator<Item = usize>) -> Result<Option<usize>> {
        for boundary in boundaries {
            if self.is_reachable(boundary)? {
                return Ok(Some(boundary));
            }
        }
        Ok(None)
    }

    /// The least span around a stage, within `outer`, at whose ends llc can stop.
    pub fn around(&self, stage: usize, outer: &Range<usize>) -> Result<Range<usize>> {
        let start = self.first_reachable((outer.start + 1..=stage).rev())?;
        Ok(start.unwrap_or(outer.start)..self.first_reachable(stage + 1..outer.end)?.unwrap_or(outer.end))
    }

    /// The compile with another end. With llc's own verifier off, what a faulty pass made can still be seen.
    pub fn stopped_by(&self, flag: String) -> Arguments {
        let arguments = self.job.arguments.without("stop-before stop-after run-pass passes verify-machineinstrs");
        if flag == RUN_NOTHING { arguments.without("start-* enable-new-pm") } else { arguments }.with([flag])
    }

    /// The flags that may stop llc at a boundary. One may run further, since llc attaches some passes to others.
    pub fn stops(&self, boundary: usize) -> Vec<String> {
        let (earlier, later) = self.schedule.stages.split_at(boundary);
        if boundary == 0 && (self.schedule.starts_late || matches!(self.manager, Manager::Flag(_))) {
            return vec![RUN_NOTHING.into()];
        } else if let Manager::Flag(flag) = self.manager {
            let passes: Vec<_> = earlier.iter().map(|stage| stage.pass.as_str()).collect();
            return vec![format!("-{flag}={}", passes.join(","))];
        }
        let given = |flag: &str| Some(format!("-{flag}={}", self.job.arguments.value(flag)?));
        let (last, own) =
            (earlier.last().and_then(|last| last.stop("after")), given("stop-before").or_else(|| given("stop-after")));
        let stops = match (later.first(), own) {
            (Some(next), _) => [last, next.stop("before")],
            // Analyses may run after the last stage, and some change the code.
            (None, own @ Some(_)) => [own, last],
            (None, None) => [last, Some(STOP_AT_END.into())],
        };
        stops.into_iter().flatten().collect()
    }

    fn take(&self, boundary: usize) -> Result<Taken> {
        if self.job.arguments.has(COUNTERS) && (1..self.schedule.stages.len()).contains(&boundary) {
            return Ok(Taken::OutOfReach);
        }
        for stop in self.stops(boundary) {
            let arguments = self.stopped_by(stop);
            let manager = Manager::of(&arguments);
            let listing = arguments.without(Bisection::SILENCER).with(manager.listing_flags());
            if manager == Manager::New && self.job.new_schedule(self.llc, &arguments)?.stages.len() != boundary {
                continue;
            }
            let mut run = self.llc.run_slowly(&listing.writing("-"), self.job.stdin.as_deref(), PATIENCE)?;
            let said = run.said()?;
            let listed =
                || Schedule::of_listing(&said.0, self.schedule.starts_late).map(|schedule| schedule.stages.len());
            if manager == Manager::Legacy && listed() != Some(boundary)
                || !Bisection::of(&said).agrees_with(&self.bisection)
            {
                continue;
            }
            let command = self.job.command_line(self.llc, &arguments, "/dev/null");
            return Ok(match run.failure {
                Some(failure) => Taken::Failed(said.finding(failure, "", command).into()),
                None => match self.read(arguments, &llc::read(&run.stdout)?) {
                    Ok(snapshot) => Taken::Snapshot(snapshot.into()),
                    Err(error) if error.is::<mirtv_ir::ParseError>() => {
                        let finding = Finding::error(format!("cannot read llc's output at {error}"), None);
                        Taken::Failed(Finding { reproduce: vec![command], ..finding }.into())
                    }
                    Err(error) => return Err(error),
                },
            });
        }
        Ok(Taken::OutOfReach)
    }

    fn read(&self, arguments: Arguments, text: &str) -> Result<Snapshot> {
        let documents = Documents::split(text).map_err(|error| anyhow!(error))?;
        let hash = blake3::hash(documents.module_text().as_bytes());
        let mut modules = self.modules.lock().unwrap_or_else(PoisonError::into_inner);
        let embedded = match modules.get(&hash) {
            Some(known) => known.clone(),
            None => Embedded::of(&documents, || self.llc.default_triple(&arguments))?,
        };
        modules.insert(hash, embedded.clone());
        drop(modules);
        let module_bytes = documents.module_text().len();
        let functions = documents.functions.into_iter().map(FunctionText::into_owned).collect();
        Ok(Snapshot { arguments, source: Source::new("", embedded, functions), module_bytes })
    }
}
