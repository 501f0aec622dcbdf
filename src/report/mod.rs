//! Prints verdicts as they arrive, and sums them up.

mod baseline;
mod coverage;
mod html;
mod human;
mod json;
mod junit;
mod progress;
mod reasons;
pub(crate) mod results;
mod sarif;
pub(crate) mod scope;
mod shards;
mod summary;
mod tally;

use std::collections::BTreeMap;
use std::fs;
use std::io::{self, Write};
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};

pub(crate) use human::{error, step};

use crate::args::{Format, GateArgs, ReportArgs};
use crate::finding::Record;
use crate::interrupt::{self, Interrupted};
use crate::output;
use crate::parallel::{self, Event};
use crate::pass_name::PassName;
use crate::shard::Shard;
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
    json::Lines::new(&mut line, false, false).add(record, false)?;
    Ok([human::plain(record), String::from_utf8(line)?])
}

/// What a command reads and writes besides its reports, and how it is divided and judged.
#[derive(Default)]
pub(crate) struct Run<'r> {
    /// What each record is about.
    pub noun: &'static str,
    pub inputs: &'r [&'r Path],
    /// llc, and its files of flags.
    pub tools: Vec<PathBuf>,
    pub output: Option<&'r Path>,
    pub gate: Option<&'r GateArgs>,
    pub shard: Option<Shard>,
    /// It has no set end, and reports only what is wrong.
    pub is_open_ended: bool,
}

pub(crate) struct Reporter {
    sinks: Vec<Box<dyn Sink>>,
    progress: Progress,
    tally: Tally,
    allows_unproved: bool,
    /// A run with nothing to check is at fault.
    needs_checks: bool,
    status: Status,
    baseline: Option<Baseline>,
    prints_json: bool,
    shard: Option<Shard>,
    /// This shard's work.
    part: Option<Part>,
    /// A file of results that gets its proper name at the end.
    unfinished: Option<PathBuf>,
    /// What the run looks at. A command that leaves it empty covers only what it has records for.
    pub scope: Scope,
}

impl Reporter {
    pub fn new(args: &ReportArgs, run: Run) -> Result<Reporter> {
        let baseline = run.gate.and_then(|gate| Some((gate.baseline.as_deref()?, gate.update_baseline)));
        let outputs = [args.html.as_deref(), args.junit.as_deref(), args.sarif.as_deref(), run.output];
        let outputs: Vec<_> = outputs.into_iter().chain([baseline.map(|found| found.0)]).flatten().collect();
        let inputs: Vec<_> = run.inputs.iter().copied().chain(run.tools.iter().map(PathBuf::as_path)).collect();
        output::keep_apart(&outputs, &inputs)?;
        // A shard has markers of its own.
        let marks_end = run.shard.is_none() && !run.is_open_ended;
        let shown: Box<dyn Sink> = match args.format {
            Format::Human => Box::new(human::Human::new(args.timings)),
            Format::Json => Box::new(json::Lines::new(io::stdout(), args.timings, marks_end)),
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
        let baseline = baseline.map(|(path, is_updated)| Baseline::open(path, is_updated)).transpose()?;
        interrupt::listen()?;
        Ok(Reporter {
            progress: Progress::on_terminal(),
            allows_unproved: args.allow_unproved,
            needs_checks: !run.is_open_ended,
            baseline,
            prints_json: args.format == Format::Json,
            shard: run.shard,
            ..Reporter::of_sinks(sinks, run.noun)
        })
    }

    fn of_sinks(sinks: Vec<Box<dyn Sink>>, noun: &'static str) -> Reporter {
        Reporter {
            sinks,
            progress: Progress::hidden(),
            tally: Tally::new(noun, Instant::now()),
            allows_unproved: true,
            needs_checks: false,
            status: Status::Success,
            baseline: None,
            prints_json: false,
            shard: None,
            part: None,
            unfinished: None,
            scope: Scope::default(),
        }
    }

    /// Shows refutations on standard error, and nothing else. All records go to a new file in `folder`.
    pub fn of_refutations(folder: Option<&Path>) -> Result<Reporter> {
        let mut reporter = Reporter::of_sinks(vec![Box::new(human::Refutations)], "check");
        if let Some(folder) = folder {
            let create = || {
                fs::create_dir_all(folder)?;
                let (mut builder, suffix) = (tempfile::Builder::new(), format!(".{}", results::UNFINISHED));
                io::Result::Ok(
                    builder.prefix(results::LLC_PREFIX).rand_bytes(12).suffix(&suffix).tempfile_in(folder)?.keep()?,
                )
            };
            let (file, path) = create().with_context(|| format!("cannot write in {}", folder.display()))?;
            reporter.sinks.push(Box::new(json::Lines::new(file, false, true)));
            reporter.unfinished = Some(path);
        }
        Ok(reporter)
    }

    /// For a command that sums up the passes itself.
    pub fn forget_passes(&mut self) {
        self.tally.forget_passes();
    }

    /// Makes the run fail as a whole.
    pub fn fault(&mut self, why: String) {
        self.tally.faults.push(why);
    }

    /// Says that the records are not all that their runs would have given.
    pub fn cut_short(&mut self) {
        self.tally.is_interrupted = true;
    }

    /// Leaves only this shard's `items`. Each has the `name` that its records give as their file, or else their
    /// function, or else their rule. `describe` hashes the inputs and settings, on which all shards must agree.
    pub fn share<T>(
        &mut self,
        items: &mut Vec<T>,
        name: impl Fn(&T) -> String,
        describe: impl FnOnce(&[T]) -> Result<blake3::Hash>,
    ) -> Result<()> {
        let Some(shard) = self.shard else { return Ok(()) };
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

    /// As [`Reporter::run`], for results that are needed together.
    pub fn gather<'t, T: Sync, R: Send>(
        &mut self,
        items: &'t [T],
        jobs: Option<NonZeroUsize>,
        work: impl Fn(&'t T) -> Result<R> + Sync,
    ) -> Result<Vec<R>> {
        let mut results = Vec::new();
        self.run(items, jobs, work, |_, result| {
            results.push(result);
            Ok(())
        })?;
        Ok(results)
    }

    /// Finishes the reports of a run that was interrupted, and ends the process.
    pub fn stop(&mut self) -> ! {
        self.cut_short();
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
        self.tally.scope = self.scope.clone();
        self.sinks.iter_mut().try_for_each(|sink| sink.finish(&self.tally))
    }

    /// Why the run says less than its user takes it to. A shard leaves to the merged report what it cannot tell.
    fn shortfall(&self) -> Option<String> {
        let is_idle = self.part.as_ref().is_some_and(|part| part.work.is_empty());
        let is_met =
            |name: &PassName| self.scope.has_run(name) || self.tally.checked_runs.iter().any(|run| name.selects(run));
        let absent = self
            .scope
            .asked
            .iter()
            .find(|name| !is_met(name))
            .filter(|_| self.shard.is_none_or(|shard| shard.is_whole()));
        match absent {
            _ if !self.needs_checks || is_idle => None,
            Some(pass) if self.status < Status::Error => Some(match self.scope.lists(pass) {
                true => format!("nothing was checked of {pass}, since llc is told to skip passes"),
                false => format!("llc ran no machine pass named {pass}"),
            }),
            _ if self.tally.checks > 0
                && self.tally.is_foreign.values().all(|&it| it)
                && self.status == Status::Success =>
            {
                Some("nothing was checked, since mirtv does not have the target".into())
            }
            _ if self.tally.checks > 0 => None,
            _ if self.tally.total() == 0 => {
                Some("nothing was checked, since no machine pass changed a function".into())
            }
            // Each error speaks for itself, unless the baseline accepts it.
            _ => (self.status < Status::Error).then(|| "nothing was checked, since llc fails on every input".into()),
        }
    }

    pub fn finish(mut self) -> Result<Status> {
        self.tally.shortfall = self.shortfall();
        self.tally.faults.extend(self.tally.shortfall.clone());
        let baseline = self.baseline.take().filter(|_| self.tally.faults.is_empty());
        self.tally.faults.extend(baseline.as_ref().and_then(|baseline| baseline.lost_coverage(&self.scope)));
        self.finish_sinks()?;
        if let Some(path) = &self.unfinished {
            if self.tally.total() == 0 {
                let scope = self.scope.of_compiles().unwrap_or_default();
                let beside = path.with_extension(results::SCOPE);
                fs::write(&beside, serde_json::to_vec(&scope)?)
                    .with_context(|| format!("cannot write {}", beside.display()))?;
            }
            fs::rename(path, path.with_extension("jsonl"))
                .with_context(|| format!("cannot write {}", path.display()))?;
        }
        let mut scope = std::mem::take(&mut self.scope);
        if let Some(part) = &self.part {
            if self.prints_json {
                Marker::End { records: self.tally.total(), scope: scope.clone() }.print()?;
            }
            if part.work.is_empty() {
                self.note(&format!("none of the work falls to shard {}", part.shard));
            }
            scope = scope.narrowed_to(part.work.keys());
        }
        if let Some(baseline) = baseline {
            baseline.finish(&scope)?.iter().for_each(|note| self.note(note));
        }
        self.tally.faults.iter().for_each(|fault| self.aside(&(error(fault) + "\n")));
        Ok(self.status.max(if self.tally.faults.is_empty() { Status::Success } else { Status::Error }))
    }
}
