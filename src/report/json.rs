//! `--format json`: one object on one line for each function.

use std::io::Write;

use anyhow::Result;
use serde::Serialize;

use super::{Sink, Tally};
use crate::finding::{Cost, Finding, Record, Subject};

/// Rises when a field is removed or changes its meaning.
const VERSION: u32 = 1;

#[derive(Serialize)]
struct Line<'a> {
    #[serde(flatten)]
    subject: &'a Subject,
    #[serde(flatten)]
    finding: &'a Finding,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    first_guilty: bool,
    seconds: f64,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    cached: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    timings: Option<Timings>,
    version: u32,
}

#[derive(Serialize)]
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
        Ok(self.output.write_all(line(record, is_first, self.timings)?.as_bytes())?)
    }

    fn finish(&mut self, _: &Tally) -> Result<()> {
        Ok(self.output.flush()?)
    }
}

fn line(record: &Record, first_guilty: bool, timings: bool) -> serde_json::Result<String> {
    let Cost { cached, parsing, effort } = record.cost;
    let timings = timings.then(|| Timings {
        parsing: seconds(parsing),
        building: seconds(effort.building),
        testing: seconds(effort.testing),
        solving: seconds(effort.solving),
        solver_queries: effort.solver_queries,
    });
    let Record { subject, finding, elapsed, .. } = record;
    let line = Line { subject, finding, first_guilty, seconds: seconds(*elapsed), cached, timings, version: VERSION };
    Ok(serde_json::to_string(&line)? + "\n")
}

/// To the microsecond, which prints without a tail of rounding error.
fn seconds(time: std::time::Duration) -> f64 {
    time.as_micros() as f64 / 1e6
}
