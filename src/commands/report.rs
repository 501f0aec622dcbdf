//! `mirtv report`: stored results, shown and judged as if they came from one run.

use std::path::PathBuf;

use anyhow::Result;

use crate::args::ReportArgs;
use crate::report::{Reporter, results};
use crate::status::Status;

const EXAMPLES: &str = "Examples:
  mirtv report run.jsonl       what `--format json` wrote
  mirtv report results         a folder, as `mirtv llc --mirtv-results=results` fills it";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Report {
    /// Files that `--format json` wrote, or folders of .jsonl files
    #[arg(value_name = "RESULTS", required = true)]
    results: Vec<PathBuf>,
    #[command(flatten)]
    report: ReportArgs,
}

impl Report {
    pub fn run(self) -> Result<Status> {
        let records = results::read(&self.results)?;
        let mut subjects = records.iter().map(|stored| &stored.record.subject);
        let noun = match subjects.clone().any(|subject| subject.types.is_some()) {
            true => "obligation",
            false if subjects.any(|subject| subject.file.is_some()) => "check",
            false => "function",
        };
        let mut reporter = Reporter::new(&self.report)?.counting(noun);
        reporter.replay(&records)?;
        reporter.finish()
    }
}
