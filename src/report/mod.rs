//! Prints verdicts as they arrive, and sums them up.

mod baseline;
mod html;
mod human;
mod json;
mod junit;
mod progress;
pub(crate) mod results;
mod sarif;
pub(crate) mod scope;
mod shards;
mod tally;

use std::collections::BTreeMap;
use std::fs;
use std::io::{self, Write};
use std::num::NonZeroUsize;
use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};

pub(crate) use human::{error, step};

use crate::args::{Format, GateArgs, ReportArgs, ShardArgs};
use crate::finding::Record;
use crate::interrupt::{self, Interrupted};
use crate::parallel::{self, Event};
use crate::status::Status;
use baseline::Baseline;
use progress::Progress;
use scope::Scope;
use shards::{Marker, Part};
use tally::Tally;

/// Somewhere that records go.
trait Sink {
    /// `is_first` says that no earlier pass was refuted on this function.
    fn add(&mut self, record: &Record, is_first: bool) -> Result<()>;

    /// The run is over, or has been interrupted.
    fn finish(&mut self, tally: &Tally) -> Result<()>;
}

/// A record as people read it, without colours, and as a line of JSON.
pub(crate) fn written(record: &Record) -> Result<[String; 2]> {
    let mut line = Vec::new();
    json::Lines::new(&mut line, false).add(record, false)?;
    Ok([human::plain(record), String::from_utf8(line)?])
}

pub(crate) struct Reporter {
    sinks: Vec<Box<dyn Sink>>,
    progress: Progress,
    tally: Tally,
    allows_unproved: bool,
    status: Status,
    baseline: Option<Baseline>,
    prints_json: bool,
    /// This shard's work.
    part: Option<Part>,
    /// What the run looks at. A command that leaves it empty covers only what it has records for.
    pub scope: Scope,
}

impl Reporter {
    pub fn new(args: &ReportArgs) -> Result<Reporter> {
        let shown: Box<dyn Sink> = match args.format {
            Format::Human => Box::new(human::Human { timings: args.timings }),
            Format::Json => Box::new(json::Lines::new(io::stdout(), args.timings)),
        };
        let mut sinks = vec![shown];
        if let Some(path) = &args.html {
            sinks.push(Box::new(html::Page::new(path)?));
        }
        if let Some(path) = &args.junit {
            sinks.push(Box::new(junit::Junit::new(path, args.allow_unproved)?));
        }
        if let Some(path) = &args.sarif {
            sinks.push(Box::new(sarif::Sarif::new(path)?));
        }
        interrupt::listen()?;
        Ok(Reporter {
            progress: Progress::on_terminal(),
            allows_unproved: args.allow_unproved,
            prints_json: args.format == Format::Json,
            ..Reporter::of_sinks(sinks)
        })
    }

    fn of_sinks(sinks: Vec<Box<dyn Sink>>) -> Reporter {
        Reporter {
            sinks,
            progress: Progress::hidden(),
            tally: Tally::new("function", Instant::now()),
            allows_unproved: true,
            status: Status::Success,
            baseline: None,
            prints_json: false,
            part: None,
            scope: Scope::default(),
        }
    }

    /// Shows refutations on standard error, and nothing else. All records go to a new file in `folder`.
    pub fn of_refutations(folder: Option<&Path>) -> Result<Reporter> {
        let mut sinks: Vec<Box<dyn Sink>> = vec![Box::new(human::Refutations)];
        if let Some(folder) = folder {
            let create = || {
                fs::create_dir_all(folder)?;
                io::Result::Ok(tempfile::Builder::new().prefix("run-").suffix(".jsonl").tempfile_in(folder)?.keep()?.0)
            };
            let file = create().with_context(|| format!("cannot write in {}", folder.display()))?;
            sinks.push(Box::new(json::Lines::new(file, false)));
        }
        Ok(Reporter::of_sinks(sinks).counting("check"))
    }

    /// For a command that sums up the passes itself.
    pub fn forget_passes(&mut self) {
        self.tally.passes.clear();
        self.tally.guilty.clear();
    }

    /// Says what each record is about.
    pub fn counting(mut self, noun: &'static str) -> Self {
        self.tally.noun = noun;
        self
    }

    /// Holds the records against a baseline, if there is one.
    pub fn gated(mut self, gate: &GateArgs) -> Result<Self> {
        self.baseline = gate.baseline.as_deref().map(|path| Baseline::open(path, gate.update_baseline)).transpose()?;
        Ok(self)
    }

    /// Leaves only this shard's `items`. Each has the `name` that its records give as their file, or else their
    /// function, or else their rule. `describe` hashes the inputs and settings, on which all shards must agree.
    pub fn share<T>(
        &mut self,
        ShardArgs { shard }: &ShardArgs,
        items: &mut Vec<T>,
        name: impl Fn(&T) -> String,
        describe: impl FnOnce(&[T]) -> Result<blake3::Hash>,
    ) -> Result<()> {
        let Some(shard) = *shard else { return Ok(()) };
        let names: Vec<_> = items.iter().map(&name).collect();
        let run = format!("{} {} {names:?}", crate::version(), describe(items)?);
        let work: BTreeMap<_, _> = names.into_iter().zip(0..).filter(|found| shard.contains_name(&found.0)).collect();
        items.retain(|item| work.contains_key(&name(item)));
        let part = self.part.insert(Part { shard, run: blake3::hash(run.as_bytes()).to_string(), work });
        if self.prints_json { Marker::Begin(part.clone()).print() } else { Ok(()) }
    }

    /// Does `work` on several threads, and has `take` deal with the results in order. If the run is interrupted, this
    /// finishes the reports and ends the process.
    pub fn run<'t, T: Sync, R: Send>(
        &mut self,
        items: &'t [T],
        jobs: Option<NonZeroUsize>,
        work: impl Fn(&'t T) -> Result<R> + Sync,
        mut take: impl FnMut(&mut Reporter, R) -> Result<()>,
    ) -> Result<()> {
        self.progress.begin(items.len());
        parallel::for_each(items, jobs, work, |event| match event {
            Event::Next(Err(error)) if error.is::<Interrupted>() => Ok(()),
            Event::Next(result) => take(self, result?),
            Event::Progress(done) => {
                self.progress.update(done, self.tally.start.elapsed());
                Ok(())
            }
            Event::Interrupted => self.stop(),
        })
    }

    /// Finishes the reports of a run that was interrupted, and ends the process.
    pub fn stop(&mut self) -> ! {
        self.tally.is_interrupted = true;
        if let Err(failure) = self.finish_sinks() {
            self.aside(&(error(&format!("{failure:#}")) + "\n"));
        }
        interrupt::exit()
    }

    pub fn add(&mut self, record: &Record) -> Result<()> {
        let is_first = self.tally.is_first_guilty(record);
        self.deliver(record, is_first)
    }

    /// Takes the records of earlier runs. The summary then gives the time that they took.
    pub fn replay(&mut self, records: &[results::Stored]) -> Result<()> {
        let time = records.iter().map(|stored| stored.record.elapsed).fold(Duration::ZERO, Duration::saturating_add);
        self.tally.time_taken = Some(time);
        for stored in records {
            if interrupt::is_requested() {
                self.stop();
            }
            self.deliver(&stored.record, stored.is_first)?;
        }
        Ok(())
    }

    fn deliver(&mut self, record: &Record, is_first: bool) -> Result<()> {
        let mut record = record.clone();
        record.finding.known = self.baseline.as_mut().is_some_and(|baseline| baseline.add(&record));
        let is_updating = self.baseline.as_ref().is_some_and(|baseline| baseline.is_updated);
        let status = record.finding.verdict.status();
        let is_accepted = record.finding.known
            || is_updating && baseline::can_list(&record.finding)
            || self.allows_unproved && status == Status::Unproved;
        self.status = self.status.max(if is_accepted { Status::Success } else { status });
        self.tally.add(&record, is_first);
        self.progress.suspend(|| self.sinks.iter_mut().try_for_each(|sink| sink.add(&record, is_first)))
    }

    /// Says something on standard error that changes no verdict.
    pub fn warn(&self, message: &str) {
        self.aside(&(human::warning(message) + "\n"));
    }

    /// As [`Reporter::warn`], for what is no cause for worry.
    pub fn note(&self, message: &str) {
        self.aside(&(human::note(message) + "\n"));
    }

    /// Writes text that is ready to show on standard error.
    pub fn aside(&self, text: &str) {
        // A closed standard error is no reason to withhold the verdicts.
        let _ = self.progress.suspend(|| anstream::stderr().write_all(text.as_bytes()));
    }

    fn finish_sinks(&mut self) -> Result<()> {
        self.progress = Progress::hidden();
        self.sinks.iter_mut().try_for_each(|sink| sink.finish(&self.tally))
    }

    pub fn finish(mut self) -> Result<Status> {
        self.finish_sinks()?;
        let mut scope = std::mem::take(&mut self.scope);
        if let Some(part) = &self.part {
            if self.prints_json {
                Marker::End { records: self.tally.verdicts.values().sum(), scope: scope.clone() }.print()?;
            }
            scope = scope.narrowed_to(part.work.keys());
        }
        if let Some(baseline) = self.baseline.take() {
            baseline.finish(&scope)?.iter().for_each(|note| self.note(note));
        }
        Ok(self.status)
    }
}
