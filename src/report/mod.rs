//! Prints verdicts as they arrive, and sums them up.

mod html;
mod human;
mod json;
mod progress;
pub(crate) mod results;
mod tally;

use std::fs;
use std::io::{self, Write};
use std::num::NonZeroUsize;
use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};

pub(crate) use human::{error, step};

use crate::args::{Format, ReportArgs};
use crate::finding::{Record, Verdict};
use crate::interrupt::{self, Interrupted};
use crate::parallel::{self, Event};
use crate::status::Status;
use progress::Progress;
use tally::Tally;

/// Somewhere that records go.
trait Sink {
    /// `is_first` says that no earlier pass was refuted on this function.
    fn add(&mut self, record: &Record, is_first: bool) -> Result<()>;

    /// The run is over, or has been interrupted.
    fn finish(&mut self, tally: &Tally) -> Result<()>;
}

pub(crate) struct Reporter {
    sinks: Vec<Box<dyn Sink>>,
    progress: Progress,
    tally: Tally,
    allows_unproved: bool,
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
        interrupt::listen()?;
        let (progress, tally) = (Progress::on_terminal(), Tally::new("function", Instant::now()));
        Ok(Reporter { sinks, progress, tally, allows_unproved: args.allow_unproved })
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
        Ok(Reporter {
            sinks,
            progress: Progress::hidden(),
            tally: Tally::new("check", Instant::now()),
            allows_unproved: true,
        })
    }

    /// Says what each record is about.
    pub fn counting(mut self, noun: &'static str) -> Self {
        self.tally.noun = noun;
        self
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

    fn stop(&mut self) -> ! {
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
        self.tally.add(record, is_first);
        self.progress.suspend(|| self.sinks.iter_mut().try_for_each(|sink| sink.add(record, is_first)))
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
        let statuses = self.tally.verdicts.keys().copied().map(Verdict::status);
        let allowed = |status: &Status| self.allows_unproved && *status == Status::Unproved;
        Ok(statuses.filter(|status| !allowed(status)).max().unwrap_or(Status::Success))
    }
}
