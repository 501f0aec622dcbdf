//! `--format json`: one object on one line for each function.

use serde::Serialize;

use crate::finding::{Cost, Finding, Record, Subject};

/// Rises when a field is removed or changes its meaning.
const VERSION: u32 = 1;

#[derive(Serialize)]
struct Line<'a> {
    #[serde(flatten)]
    subject: &'a Subject,
    #[serde(flatten)]
    finding: &'a Finding,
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

pub(super) fn record(record: &Record, timings: bool) -> serde_json::Result<String> {
    let Cost { cached, parsing, effort } = record.cost;
    let timings = timings.then(|| Timings {
        parsing: seconds(parsing),
        building: seconds(effort.building),
        testing: seconds(effort.testing),
        solving: seconds(effort.solving),
        solver_queries: effort.solver_queries,
    });
    let Record { subject, finding, elapsed, .. } = record;
    let line = Line { subject, finding, seconds: seconds(*elapsed), cached, timings, version: VERSION };
    Ok(serde_json::to_string(&line)? + "\n")
}

/// To the microsecond, which prints without a tail of rounding error.
fn seconds(time: std::time::Duration) -> f64 {
    time.as_micros() as f64 / 1e6
}
