//! `mirtv reduce`: the smallest function on which a pass still fails in the same way.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use super::pipeline::{STDIN, job, read_stdin};
use crate::args::{CheckArgs, ReportArgs, TargetArgs};
use crate::check::Checker;
use crate::finding::{Finding, Record, Subject};
use crate::fuzz::{Batch, Bench, BenchArgs, Fault};
use crate::llc::LlcArgs;
use crate::pass_name::PassName;
use crate::pipeline::Pipeline;
use crate::report::{Reporter, Run};
use crate::status::Status;
use crate::{output, parallel};

const KINDS: [&str; 9] = ["value", "memory", "effect", "ub", "poison", "malformed", "flags", "crash", "hang"];

const EXAMPLES: &str = "Examples:
  mirtv reduce f.ll -o small.mir -- -global-isel       the first guilty pass's input, made small
  mirtv reduce f.mir --kind crash -- -run-pass=legalizer
  llvm-reduce f.ll --test=\"$(command -v mirtv)\" --test-arg={reduce,--interesting,--pass=legalizer,--,-global-isel}";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES, mut_arg("pass_timeout", |it| it.default_value("2")))]
pub(crate) struct Reduce {
    /// A .ll, .bc or .mir file
    #[arg(value_name = "INPUT", required_unless_present = "interesting")]
    input: Option<PathBuf>,
    /// Where to write the reduced Machine IR. It is written again after each step
    #[arg(short, long, value_name = "FILE", default_value = "reduced.mir")]
    output: PathBuf,
    /// Only a failure of this pass counts
    #[arg(long, value_name = "NAME")]
    pass: Option<PassName>,
    /// Only a failure on this function counts
    #[arg(long, value_name = "NAME")]
    function: Option<String>,
    /// Only a failure of this kind counts
    #[arg(long, value_parser = KINDS)]
    kind: Option<String>,
    /// Reduce nothing: exit with 0 if INPUT fails and 1 if not, for llvm-reduce. INPUT may follow llc's flags
    #[arg(long, conflicts_with = "output")]
    interesting: bool,
    /// Flags for llc, such as -global-isel
    #[arg(last = true, value_name = "LLC_FLAGS")]
    flags: Vec<OsString>,
    #[command(flatten)]
    llc: LlcArgs,
    #[command(flatten)]
    bench: BenchArgs,
    #[command(flatten)]
    target: TargetArgs,
    #[command(flatten)]
    check: CheckArgs,
    #[command(flatten)]
    report: ReportArgs,
}

fn is_failure(finding: &Finding) -> bool {
    finding.kind.as_deref().is_some_and(|kind| KINDS.contains(&kind))
}

impl Reduce {
    pub fn run(mut self) -> Result<Status> {
        let input = self.input.take().or_else(|| self.flags.pop().map(Into::into)).context("there is no INPUT")?;
        ensure!(input == *"-" || input.is_file(), "cannot read {}: it is no file", input.display());
        self.check.no_cache = true;
        let stdin = (input == *"-").then(read_stdin).transpose()?.unwrap_or_default();
        let llc = self.llc.find()?;
        let flags = llc.arguments(self.flags.clone())?.quiet().with(self.target.llc_flags());
        let (job, input_file) = (job(&input, &flags, &stdin)?, if input == *"-" { Path::new(STDIN) } else { &input });
        let checker = Checker::new(self.check.options_for_llc(&flags), &self.check)?;
        let files = output::names_for_pair(&[input_file, &self.output]);
        let pipeline = Pipeline { llc: &llc, checker: &checker, passes: self.pass.as_slice(), jobs: None, files };
        let output = (!self.interesting).then_some(self.output.as_path());
        let run = Run {
            noun: "check",
            inputs: &[input_file],
            tools: llc.files(&self.flags)?,
            output,
            is_open_ended: true,
            ..Run::default()
        };
        let mut reporter = Reporter::new(&self.report, run)?;
        let found = parallel::alone(|| pipeline.first_failure(&job, |record| self.counts(record)))?;
        if self.interesting {
            // The statuses are named for the commands that verify. llvm-reduce wants just 0 or not.
            return Ok(if found.is_some() { Status::Success } else { Status::Refuted });
        }
        let (record, before) = found.with_context(|| format!("no pass fails in that way on {}", input.display()))?;
        let bench = Bench::new(&llc, &checker, &flags, self.bench.pass_timeout);
        let (fault, size) = parallel::alone(|| self.reduce(&bench, &record, &before))?;
        let reproduce = vec![bench.command_line(&fault.pass, &self.output.display().to_string(), &pipeline.files[1])];
        let subject = Subject { file: Some(self.output.display().to_string()), instance: 0, ..record.subject };
        reporter.note(&format!("reduced from {size} instructions to {}", fault.before.instructions()));
        reporter.add(&Record::instant(subject, Finding { reproduce, ..fault.finding }))?;
        reporter.finish().map(|_| Status::Success)
    }

    fn counts(&self, Record { subject, finding, .. }: &Record) -> bool {
        let allows = |wanted: &Option<String>, found: &Option<String>| wanted.is_none() || wanted == found;
        is_failure(finding)
            && allows(&self.kind, &finding.kind)
            && self.pass.as_ref().is_none_or(|name| subject.stage().is_some_and(|run| name.selects(&run)))
            && allows(&self.function, &subject.function)
    }

    /// Also gives the size that the function had.
    fn reduce(&self, bench: &Bench, record: &Record, before: &str) -> Result<(Fault, usize)> {
        let pass = record.subject.pass.as_ref().filter(|_| !before.is_empty());
        let pass = pass.context("llc fails outside its machine passes: try llvm-reduce with --interesting")?;
        let all = Batch::of_mir(before)?;
        let function = match &record.subject.function {
            Some(function) => function.clone(),
            None => bench.run(pass, &all, |_| true)?.failures.pop().map(|failure| failure.0).unwrap_or_default(),
        };
        let is_same = |Fault { finding, after, .. }: &Fault| {
            finding.verdict == record.finding.verdict && (after.is_some() || finding.kind == record.finding.kind)
        };
        let observe = |input: &Batch| {
            let fault = Fault::observe(bench, input, &[], pass)?.filter(is_same);
            fault.with_context(|| {
                format!("{pass} does not fail on {function} when it runs alone: try llvm-reduce with --interesting")
            })
        };
        let write = |batch: &Batch| output::write(&self.output, &batch.text());
        let whole = observe(&all.only(&function))?;
        write(&whole.before)?;
        let small = observe(&whole.shrink(bench, &whole.before, &[], write)?)?;
        write(&small.before)?;
        Ok((small, whole.before.instructions()))
    }
}
