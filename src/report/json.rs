//! `--format json`: one object on one line for each function.

use std::io::Write;
use std::time::Duration;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::scope::Scope;
use super::{Sink, Tally};
use crate::finding::{Cost, Finding, Place, Record, Subject};

/// Rises when a field is removed or changes its meaning.
pub(super) const VERSION: u32 = 1;

#[derive(Serialize, Deserialize)]
pub(super) struct Line {
    #[serde(flatten)]
    subject: Subject,
    #[serde(flatten)]
    place: Place,
    #[serde(flatten)]
    finding: Finding,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub first_guilty: bool,
    seconds: f64,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    cached: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    timings: Option<Timings>,
    /// The run goes on after this record. Were it the last, the run would have been cut short.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub more: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub end: Option<End>,
    version: u32,
}

/// What the last record of a run says of the run.
#[derive(Serialize, Deserialize)]
pub(super) struct End {
    pub records: usize,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub scope: Option<Scope>,
    /// Why it checked less than it was asked to.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fault: Option<String>,
}

#[derive(Serialize, Deserialize)]
struct Timings {
    parsing: f64,
    building: f64,
    testing: f64,
    solving: f64,
    solver_queries: u32,
}

pub(super) struct Lines<W> {
    output: W,
    timings: bool,
    /// Whether records say if they are the last. Then each has to wait for the next.
    marks_end: bool,
    waiting: Option<Line>,
}

impl<W: Write> Lines<W> {
    pub fn new(output: W, timings: bool, marks_end: bool) -> Self {
        Lines { output, timings, marks_end, waiting: None }
    }

    fn write(&mut self, line: &Line) -> Result<()> {
        Ok(self.output.write_all((serde_json::to_string(line)? + "\n").as_bytes())?)
    }
}

impl<W: Write> Sink for Lines<W> {
    fn add(&mut self, record: &Record, is_first: bool) -> Result<()> {
        let line = Line { more: self.marks_end, ..Line::new(record.clone(), is_first, self.timings) };
        let ready = if self.marks_end { self.waiting.replace(line) } else { Some(line) };
        ready.map_or(Ok(()), |line| self.write(&line))
    }

    fn finish(&mut self, tally: &Tally) -> Result<()> {
        if let Some(line) = self.waiting.take() {
            let end = (!tally.is_interrupted).then(|| End {
                records: tally.total(),
                scope: tally.scope.of_compiles(),
                fault: tally.shortfall.clone(),
            });
            self.write(&Line { more: end.is_none(), end, ..line })?;
        }
        Ok(self.output.flush()?)
    }
}

impl Line {
    fn new(Record { subject, place, finding, elapsed, cost }: Record, first_guilty: bool, timings: bool) -> Line {
        let Cost { cached, parsing, effort } = cost;
        let timings = timings.then(|| Timings {
            parsing: seconds(parsing),
            building: seconds(effort.building),
            testing: seconds(effort.testing),
            solving: seconds(effort.solving),
            solver_queries: effort.solver_queries,
        });
        let (seconds, more, end) = (seconds(elapsed), false, None);
        Line { subject, place, finding, first_guilty, seconds, cached, timings, more, end, version: VERSION }
    }

    pub fn into_record(self) -> Result<Record> {
        let mut cost = Cost { cached: self.cached, ..Cost::default() };
        if let Some(timings) = self.timings {
            cost.parsing = duration(timings.parsing)?;
            cost.effort.building = duration(timings.building)?;
            cost.effort.testing = duration(timings.testing)?;
            cost.effort.solving = duration(timings.solving)?;
            cost.effort.solver_queries = timings.solver_queries;
        }
        Ok(Record {
            subject: self.subject,
            place: self.place,
            finding: self.finding,
            elapsed: duration(self.seconds)?,
            cost,
        })
    }
}

/// To the microsecond, which prints without a tail of rounding error.
fn seconds(time: Duration) -> f64 {
    time.as_micros() as f64 / 1e6
}

fn duration(seconds: f64) -> Result<Duration> {
    Duration::try_from_secs_f64(seconds).with_context(|| format!("{seconds} is no number of seconds"))
}
