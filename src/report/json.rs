//! `--format json`: one object on one line for each function.

use std::io::Write;
use std::time::Duration;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::{Sink, Tally};
use crate::finding::{Cost, Finding, Record, Subject};

/// Rises when a field is removed or changes its meaning.
pub(super) const VERSION: u32 = 1;

#[derive(Serialize, Deserialize)]
pub(super) struct Line {
    #[serde(flatten)]
    subject: Subject,
    #[serde(flatten)]
    finding: Finding,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub first_guilty: bool,
    seconds: f64,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    cached: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    timings: Option<Timings>,
    version: u32,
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
}

impl<W> Lines<W> {
    pub fn new(output: W, timings: bool) -> Self {
        Lines { output, timings }
    }
}

impl<W: Write> Sink for Lines<W> {
    fn add(&mut self, record: &Record, is_first: bool) -> Result<()> {
        let line = serde_json::to_string(&Line::new(record.clone(), is_first, self.timings))? + "\n";
        Ok(self.output.write_all(line.as_bytes())?)
    }

    fn finish(&mut self, _: &Tally) -> Result<()> {
        Ok(self.output.flush()?)
    }
}

impl Line {
    fn new(Record { subject, finding, elapsed, cost }: Record, first_guilty: bool, timings: bool) -> Line {
        let Cost { cached, parsing, effort } = cost;
        let timings = timings.then(|| Timings {
            parsing: seconds(parsing),
            building: seconds(effort.building),
            testing: seconds(effort.testing),
            solving: seconds(effort.solving),
            solver_queries: effort.solver_queries,
        });
        Line { subject, finding, first_guilty, seconds: seconds(elapsed), cached, timings, version: VERSION }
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
        Ok(Record { subject: self.subject, finding: self.finding, elapsed: duration(self.seconds)?, cost })
    }
}

/// To the microsecond, which prints without a tail of rounding error.
fn seconds(time: Duration) -> f64 {
    time.as_micros() as f64 / 1e6
}

fn duration(seconds: f64) -> Result<Duration> {
    Duration::try_from_secs_f64(seconds).with_context(|| format!("{seconds} is no number of seconds"))
}
