//! A campaign against a real llc, and the reduction of what fails.
//!
//! Functions come in numbered batches, and each pass is run once on a whole batch. Results are taken in order of
//! number, so neither the number of threads nor a restart changes what is found.

mod batch;
mod bench;
mod cause;
mod folder;
mod qemu;
mod shrink;
mod state;
mod summary;
mod supply;

use std::collections::HashMap;
use std::collections::btree_map::Entry;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use indicatif::{ProgressBar, ProgressFinish};

pub(crate) use batch::Batch;
pub(crate) use bench::{Bench, BenchArgs, READ};
pub(crate) use shrink::Fault;
pub(crate) use state::State;
pub(crate) use supply::{EMPTY, Source, Supply, target, usual_passes};

use crate::finding::{Finding, Location, Place, Record, Verdict};
use crate::interrupt::{self, Interrupted};
use crate::output;
use crate::parallel::{self, Event};
use crate::report::Reporter;
use crate::shard::Shard;
use crate::status::Status;
use folder::{Class, Report};
use state::Totals;

/// What a finding's folder calls a pass's input and output.
const FILES: [&str; 2] = ["before.mir", "after.mir"];
const SUMMARY: &str = "summary.txt";
const COVERAGE: &str = "coverage.txt";
/// How many batches are handed to the threads at once.
const ROUND: usize = 4096;
/// A function goes no further once a pass has made it longer than this. Such are slow to check, and much alike.
const LONGEST: usize = 120;
/// How often progress is printed where it cannot be redrawn.
const LOGGING: Duration = Duration::from_secs(30);

pub(crate) struct Campaign<'c> {
    pub bench: &'c Bench<'c>,
    pub supply: &'c Supply,
    pub passes: &'c [String],
    /// The user named the passes, so each must be checked.
    pub needs_every_pass: bool,
    pub folder: &'c Path,
    /// What it reads, and so must not write.
    pub inputs: &'c [&'c Path],
    pub shard: Option<Shard>,
    pub jobs: Option<NonZeroUsize>,
    /// Counts the time before a restart too.
    pub seconds: Option<Duration>,
    /// Counts those of the other shards too.
    pub batches: Option<u64>,
}

/// What one batch gave.
#[derive(Default)]
struct Harvest {
    totals: Totals,
    /// Each failure's symptom, and a report unless an earlier batch is known to have had that symptom.
    failures: Vec<(String, Option<Report>)>,
}

/// For each symptom, the first batch that is known to have it. `None` for one from before a restart.
type Claims = Mutex<HashMap<String, Option<u64>>>;

impl Campaign<'_> {
    /// What it keeps in its folder, besides the findings.
    pub fn files(&self) -> [PathBuf; 3] {
        [state::FILE, SUMMARY, COVERAGE].map(|name| self.folder.join(name))
    }

    pub fn run(&self, mut state: State, mut reporter: Reporter) -> Result<Status> {
        output::keep_apart(&self.files().each_ref().map(PathBuf::as_path), self.inputs)?;
        let claims = Mutex::new(state.symptoms.keys().map(|symptom| (symptom.clone(), None)).collect());
        let (start, earlier) = (Instant::now(), state.seconds);
        let seconds = || earlier + start.elapsed().as_secs_f64();
        let is_late = || self.seconds.is_some_and(|limit| seconds() >= limit.as_secs_f64());
        let (bar, mut logged) = (ProgressBar::new_spinner().with_finish(ProgressFinish::AndClear), start);
        let mut is_over = false;
        while !is_over {
            let all = 0..self.batches.unwrap_or(u64::MAX);
            let own = all.filter(|&number| self.shard.is_none_or(|shard| shard.contains(number)));
            let numbers: Vec<u64> = own.skip(state.batches as usize).take(ROUND).collect();
            is_over = numbers.is_empty();
            let work = |&number: &u64| (!is_late()).then(|| self.harvest(number, &claims));
            parallel::for_each(&numbers, self.jobs, work, |event| {
                match event {
                    Event::Next(Some(Ok(harvest))) if !is_over && !interrupt::is_requested() => {
                        bar.suspend(|| self.take(harvest, &mut state, &mut reporter))?;
                        state.seconds = seconds();
                        state.save(self.folder)?;
                    }
                    Event::Next(Some(Err(error))) if !error.is::<Interrupted>() => return Err(error),
                    Event::Next(_) => is_over = true,
                    Event::Progress(_) if !bar.is_hidden() => bar.set_message(summary::progress(&state)),
                    Event::Progress(_) if logged.elapsed() >= LOGGING => {
                        reporter.aside(&(summary::progress(&state) + "\n"));
                        logged = Instant::now();
                    }
                    Event::Progress(_) => {}
                    Event::Interrupted => {
                        bar.finish_and_clear();
                        self.sum_up(&state, &reporter)?;
                        reporter.stop();
                    }
                }
                Ok(())
            })?;
        }
        drop(bar);
        self.sum_up(&state, &reporter)?;
        let idle: Vec<_> =
            self.passes.iter().map(String::as_str).filter(|pass| !state.totals.has_checks(pass)).collect();
        if idle.len() == self.passes.len() {
            reporter.fault("nothing was checked: no pass made a change that mirtv could judge".into());
        } else if self.needs_every_pass && !idle.is_empty() {
            reporter.fault(format!("nothing was checked of {}: no change that mirtv could judge", idle.join(", ")));
        }
        let status = reporter.finish()?;
        let has = |class| state.groups(class).next().is_some();
        let statuses = [(Class::Miscompile, Status::Refuted), (Class::Error, Status::Error)];
        Ok(statuses.into_iter().find(|row| has(row.0)).map_or(status, |row| row.1))
    }

    fn sum_up(&self, state: &State, reporter: &Reporter) -> Result<()> {
        let summary = summary::findings(state, &[&[READ.into()], self.passes].concat());
        reporter.aside(&summary.lines().map(|line| crate::text::harmless(line) + "\n").collect::<String>());
        let files = [(SUMMARY, summary), (COVERAGE, summary::coverage(&state.totals, self.supply.target))];
        let written = files.iter().try_for_each(|(name, text)| std::fs::write(self.folder.join(name), text));
        written.with_context(|| format!("cannot write in {}", self.folder.display()))
    }

    fn take(&self, harvest: Harvest, state: &mut State, reporter: &mut Reporter) -> Result<()> {
        for (symptom, report) in harvest.failures {
            if let Some(report) = report.filter(|_| !state.symptoms.contains_key(&symptom)) {
                state.symptoms.insert(symptom.clone(), report.cause.clone());
                if let Entry::Vacant(place) = state.causes.entry(report.cause.clone()) {
                    report.write(self.folder, self.inputs)?;
                    if report.group.class == Class::Miscompile {
                        let file = self.folder.join(&report.group.folder).join(FILES[0]).display().to_string();
                        let place =
                            Place { source: Some(Location { file, line: 1, column: None }), ..Place::default() };
                        reporter.add(&Record { place, ..report.record })?;
                        reporter.forget_passes();
                    }
                    place.insert(report.group);
                }
            }
            state
                .symptoms
                .get(&symptom)
                .and_then(|cause| state.causes.get_mut(cause))
                .into_iter()
                .for_each(|it| it.count += 1);
        }
        state.totals.add(harvest.totals);
        state.batches += 1;
        Ok(())
    }

    fn harvest(&self, number: u64, claims: &Claims) -> Result<Harvest> {
        let (mut harvest, made) = (Harvest::default(), self.supply.batch(number)?);
        let input = self.advance(READ, &made, &mut harvest.totals)?.0;
        harvest.totals.functions = input.cases.len() as u64;
        let mut before = input.clone();
        for (place, pass) in self.passes.iter().enumerate() {
            let (mut after, mut found) = self.advance(pass, &before, &mut harvest.totals)?;
            self.bench.judge(&before, &after, |name, finding| {
                harvest.totals.count(pass, finding.verdict.name(), 1);
                let reason = finding.reason.clone().filter(|_| finding.verdict == Verdict::Unsupported);
                reason.into_iter().for_each(|reason| *harvest.totals.unsupported.entry(reason).or_default() += 1);
                found.push((name.into(), finding));
                false
            })?;
            for (name, finding) in found {
                let Some(class) = Class::of(&finding) else { continue };
                let symptom = cause::symptom(pass, &finding);
                let is_first = {
                    let mut claims = claims.lock().unwrap_or_else(PoisonError::into_inner);
                    let is_first = claims.get(&symptom).is_none_or(|&first| first > Some(number));
                    claims.extend(is_first.then(|| (symptom.clone(), Some(number))));
                    is_first
                };
                let output = after.find(&name).map(|_| after.only(&name));
                if finding.kind.as_ref().is_none_or(|kind| kind == "malformed") {
                    // The next pass would be blamed for what is wrong with its input.
                    after.cases.retain(|case| case.name != name);
                }
                let fault = Fault { pass: pass.clone(), before: before.only(&name), after: output, finding };
                let report = || Report::new(self.bench, fault, input.only(&name), &self.passes[..place], class);
                harvest.failures.push((symptom, is_first.then(report).transpose()?));
            }
            after.cases.retain(|case| case.instructions() <= LONGEST);
            before = after;
        }
        Ok(harvest)
    }

    /// The functions that come through a pass, and how llc failed on others.
    fn advance(&self, pass: &str, batch: &Batch, totals: &mut Totals) -> Result<(Batch, Vec<(String, Finding)>)> {
        let mut ran = self.bench.run(pass, batch, |_| false)?;
        ran.output.cases.extract_if(.., |case| case.has_failed()).for_each(|_| totals.count(pass, "fallback", 1));
        ran.failures.iter().filter_map(|failure| failure.1.kind.as_ref()).for_each(|kind| totals.count(pass, kind, 1));
        ran.failures.iter().for_each(|(name, finding)| log::debug!("{pass} on {name}: {:?}", finding.reason));
        summary::note_contents(totals, &ran.output);
        Ok((ran.output, ran.failures))
    }
}
