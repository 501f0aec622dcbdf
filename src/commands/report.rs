//! `mirtv report`: stored results, shown and judged as if they came from one run.

use std::path::PathBuf;

use anyhow::{Result, ensure};

use crate::args::{GateArgs, ReportArgs};
use crate::report::{Reporter, Run, results};
use crate::status::Status;

const EXAMPLES: &str = "Examples:
  mirtv report run.jsonl       what `--format json` wrote
  mirtv report results         a folder, as `mirtv llc --mirtv-results=results` fills it
  mirtv report shards --baseline known.json --junit junit.xml
                               merge what each `--shard K/N --format json` wrote, and gate on it";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Report {
    /// Files that `--format json` wrote, or folders of .jsonl files
    #[arg(value_name = "RESULTS", required = true)]
    results: Vec<PathBuf>,
    /// Only warn if results are missing or cut off, or shards do not go together
    #[arg(long, conflicts_with = "update_baseline")]
    partial: bool,
    #[command(flatten)]
    report: ReportArgs,
    #[command(flatten)]
    gate: GateArgs,
}

impl Report {
    pub fn run(self) -> Result<Status> {
        let files = results::files(&self.results)?;
        let results::Results { records, mut scope, faults, failures } = results::read(&files)?;
        ensure!(failures.is_empty(), "{}", failures.join("; "));
        ensure!(self.partial || faults.is_empty(), "{}", faults.join("; "));
        // The results of the first release do not say what llc compiled.
        let is_unknown =
            scope.by_file().is_empty() && records.iter().any(|stored| stored.record.subject.file.is_some());
        scope.is_whole = !self.partial && !is_unknown;
        ensure!(!records.is_empty(), "nothing was checked: there are no records");
        let mut subjects = records.iter().map(|stored| &stored.record.subject);
        let noun = match subjects.clone().any(|subject| subject.types.is_some()) {
            true => "obligation",
            false if subjects.any(|subject| subject.file.is_some()) => "check",
            false => "function",
        };
        let inputs: Vec<_> = files.iter().map(PathBuf::as_path).collect();
        let run = Run { noun, inputs: &inputs, gate: Some(&self.gate), ..Run::default() };
        let mut reporter = Reporter::new(&self.report, run)?;
        for fault in &faults {
            reporter.warn(fault);
            reporter.cut_short();
        }
        reporter.scope = scope;
        reporter.replay(&records)?;
        reporter.finish()
    }
}
