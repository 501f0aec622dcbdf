//! Prints verdicts as they arrive, and sums them up.

mod human;
mod json;
mod progress;

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::time::Instant;

pub(crate) use human::{error, step};

use crate::args::{Format, ReportArgs};
use crate::certificates::Certificate;
use crate::finding::{Record, Verdict};
use crate::status::Status;
use progress::Progress;

pub(crate) struct Reporter<'a> {
    args: &'a ReportArgs,
    output: Box<dyn Write>,
    progress: Progress,
    start: Instant,
    tally: Tally,
    /// What each record is about.
    noun: &'static str,
}

#[derive(Default)]
struct Tally {
    verdicts: BTreeMap<Verdict, usize>,
    vacuous: usize,
    cached: usize,
    certificates: BTreeMap<Certificate, usize>,
}

impl<'a> Reporter<'a> {
    pub fn new(args: &'a ReportArgs, functions: usize) -> Reporter<'a> {
        let output: Box<dyn Write> = match args.format {
            Format::Human => Box::new(anstream::stdout()),
            Format::Json => Box::new(io::stdout()),
        };
        Reporter {
            args,
            output,
            progress: Progress::new(functions),
            start: Instant::now(),
            tally: Tally::default(),
            noun: "function",
        }
    }

    pub fn counting(self, noun: &'static str) -> Self {
        Reporter { noun, ..self }
    }

    pub fn add(&mut self, record: &Record) -> io::Result<()> {
        *self.tally.verdicts.entry(record.finding.verdict).or_default() += 1;
        self.tally.vacuous += usize::from(record.finding.vacuous);
        if let Some(certificate) = record.finding.certificate {
            *self.tally.certificates.entry(certificate).or_default() += 1;
        }
        self.tally.cached += usize::from(record.cost.cached);
        let text = match self.args.format {
            Format::Human => human::record(record, self.args.timings),
            Format::Json => json::record(record, self.args.timings)?,
        };
        self.progress.suspend(|| self.output.write_all(text.as_bytes()))
    }

    pub fn progress(&mut self, done: usize) {
        self.progress.update(done, self.start.elapsed());
    }

    /// Says something on standard error that changes no verdict.
    pub fn warn(&self, message: &str) {
        self.aside(&(human::warning(message) + "\n"));
    }

    /// Writes text that is ready to show on standard error.
    pub fn aside(&self, text: &str) {
        // A closed standard error is no reason to withhold the verdicts.
        let _ = self.progress.suspend(|| anstream::stderr().write_all(text.as_bytes()));
    }

    pub fn finish(mut self) -> io::Result<Status> {
        drop(self.progress);
        if self.args.format == Format::Human {
            writeln!(self.output, "{}", human::summary(&self.tally, self.noun, self.start.elapsed()))?;
        }
        self.output.flush()?;
        let statuses = self.tally.verdicts.keys().map(|verdict| verdict.status());
        let allowed = |status: &Status| self.args.allow_unproved && *status == Status::Unproved;
        Ok(statuses.filter(|status| !allowed(status)).max().unwrap_or(Status::Success))
    }
}
