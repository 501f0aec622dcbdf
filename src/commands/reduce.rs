//! `mirtv reduce`: the smallest function on which a pass still fails in the same way.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};

use super::pipeline::{STDIN, job, read_stdin};
use crate::args::{CheckArgs, ReportArgs, TargetArgs};
use crate::check::Checker;
use crate::finding::{Finding, Record, Subject};
use crate::fuzz::{Batch, Bench, BenchArgs, Fault};
use crate::llc::{Arguments, LlcArgs, Reducer};
use crate::pass_name::PassName;
use crate::pipeline::{self, Cause, Job, Pipeline};
use crate::report::{Reporter, Run};
use crate::status::Status;
use crate::{output, parallel};

const KINDS: [&str; 9] = ["value", "memory", "effect", "ub", "poison", "malformed", "flags", "crash", "hang"];

const EXAMPLES: &str = "Examples:
  mirtv reduce f.ll -o small.mir -- -global-isel       the first guilty pass's input, made small
  mirtv reduce f.ll -o small.ll --pass aarch64-isel    a selector's input is LLVM IR
  mirtv reduce f.mir --kind crash -- -run-pass=legalizer
  llvm-reduce f.ll --test=\"$(command -v mirtv)\" --test-arg={reduce,--interesting,--pass=legalizer,--,-global-isel}";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES, mut_arg("pass_timeout", |it| it.default_value("2")))]
pub(crate) struct Reduce {
    /// A .ll, .bc or .mir file
    #[arg(value_name = "INPUT", required_unless_present = "interesting")]
    input: Option<PathBuf>,
    /// Where to write the reduced input. It is written again after each step. A selector's input is LLVM IR, which
    /// shrinks to less than a whole function only if llvm-reduce lies beside llc [default: reduced.mir or reduced.ll]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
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
        let files = output::names_for_pair(&Vec::from_iter(self.output.as_deref().into_iter().chain([input_file])));
        let pipeline = Pipeline { llc: &llc, checker: &checker, passes: self.pass.as_slice(), jobs: None, files };
        let run = Run {
            noun: "check",
            inputs: &[input_file],
            tools: llc.files(&self.flags)?,
            output: self.output.as_deref(),
            is_open_ended: true,
            ..Run::default()
        };
        let mut reporter = Reporter::new(&self.report, run)?;
        let found = parallel::alone(|| pipeline.first_failure(&job, |record| self.counts(record)))?;
        if self.interesting {
            // The statuses are named for the commands that verify. llvm-reduce wants just 0 or not.
            return Ok(if found.is_some() { Status::Success } else { Status::Refuted });
        }
        let (record, cause) = found.with_context(|| format!("no pass fails in that way on {}", input.display()))?;
        let output = self.output_for(&cause, input_file)?;
        let (record, note) = parallel::alone(|| match &cause {
            Cause::MachineIr(before) => self.reduce_machine_ir(&pipeline, &flags, &record, before, &output),
            Cause::LlvmIr(module) => self.reduce_llvm_ir(&pipeline, &flags, &record, module, &output),
            Cause::Unknown => bail!("llc cannot print what it fails on: try llvm-reduce with --interesting"),
        })?;
        reporter.note(&note);
        reporter.add(&record)?;
        reporter.finish().map(|_| Status::Success)
    }

    fn output_for(&self, cause: &Cause, input: &Path) -> Result<PathBuf> {
        let is_llvm_ir = matches!(cause, Cause::LlvmIr(_));
        let output = self.output.clone().unwrap_or(if is_llvm_ir { "reduced.ll" } else { "reduced.mir" }.into());
        ensure!(
            !is_llvm_ir || output.extension().is_none_or(|extension| extension != "mir"),
            "llc fails before there is Machine IR, and would take {} for that: give -o a name that ends in .ll",
            output.display()
        );
        let reports = [&self.report.html, &self.report.junit, &self.report.sarif].into_iter().flatten();
        output::keep_apart(&Vec::from_iter(reports.chain([&output]).map(PathBuf::as_path)), &[input])?;
        Ok(output)
    }

    fn counts(&self, Record { subject, finding, .. }: &Record) -> bool {
        let allows = |wanted: &Option<String>, found: &Option<String>| wanted.is_none() || wanted == found;
        is_failure(finding)
            && allows(&self.kind, &finding.kind)
            && self.pass.as_ref().is_none_or(|name| subject.stage().is_some_and(|run| name.selects(&run)))
            && allows(&self.function, &subject.function)
    }

    /// Gives the record for the reduced file, and a note on its size.
    fn reduce_machine_ir(
        &self,
        pipeline: &Pipeline,
        flags: &Arguments,
        record: &Record,
        before: &str,
        output: &Path,
    ) -> Result<(Record, String)> {
        let bench = &Bench::new(pipeline.llc, pipeline.checker, flags, self.bench.pass_timeout);
        let pass = record.subject.pass.as_ref();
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
        let write = |batch: &Batch| output::write(output, &batch.text());
        let whole = observe(&all.only(&function))?;
        write(&whole.before)?;
        let small = observe(&whole.shrink(bench, &whole.before, &[], write)?)?;
        write(&small.before)?;
        let file = output.display().to_string();
        let reproduce = vec![bench.command_line(pass, &file, &pipeline.files[1])];
        let subject = Subject { file: Some(file), instance: 0, ..record.subject.clone() };
        let [old, new] = [&whole, &small].map(|fault| fault.before.instructions());
        let record = Record::instant(subject, Finding { reproduce, ..small.finding });
        Ok((record, format!("reduced from {old} instructions to {new}")))
    }

    /// As [`Reduce::reduce_machine_ir`]. Each smaller module goes through the compile from its start.
    fn reduce_llvm_ir(
        &self,
        pipeline: &Pipeline,
        flags: &Arguments,
        record: &Record,
        module: &str,
        output: &Path,
    ) -> Result<(Record, String)> {
        let Record { subject, finding, .. } = record;
        // llc gives only the title of a pass that is no machine pass.
        let pass = subject.stage().filter(|pass| !pass.contains(' '));
        let passes = Vec::from_iter(pass.clone().map(PassName::from));
        let pipeline = Pipeline { passes: &passes, files: pipeline.files.clone(), ..*pipeline };
        let is_same = |other: &Record| {
            (&other.subject.function, &other.subject.pass, &other.finding.kind)
                == (&subject.function, &subject.pass, &finding.kind)
        };
        let flags = flags.without("x");
        let observe = |text: &str| {
            let job = Job::of_contents(output.display().to_string(), flags.clone(), text.into());
            anyhow::Ok(pipeline.first_failure(&job, is_same)?.map(|found| found.0))
        };
        let keep = |text: Option<String>| match text {
            Some(text) if observe(&text)?.is_some() => output::write(output, &text).map(|()| Some(text)),
            _ => Ok(None),
        };
        let whole: String = module.lines().flat_map(|line| [line.strip_prefix("  ").unwrap_or(line), "\n"]).collect();
        let mut small = match keep(subject.function.as_ref().and_then(|name| pipeline::only(&whole, name)))? {
            Some(alone) => alone,
            None => keep(Some(whole.clone()))?.context("llc does not fail on the module as it prints it")?,
        };
        let remark = match Reducer::beside(pipeline.llc) {
            None => "; with llvm-reduce beside llc it could be smaller".into(),
            Some(reducer) => {
                let wanted = [("pass", &pass), ("function", &subject.function), ("kind", &finding.kind)];
                let wanted =
                    wanted.into_iter().filter_map(|(flag, value)| Some(format!("--{flag}={}", value.as_ref()?)));
                let mut test = vec![OsString::from("reduce"), "--interesting".into()];
                test.extend(wanted.chain(self.check.own_flags()).map(Into::into));
                test.extend(pipeline.llc.own_flags().into_iter().chain(["--".into()]).chain(flags.words()));
                match keep(reducer.shrink(&small, &test)?)? {
                    Some(smaller) => {
                        small = smaller;
                        String::new()
                    }
                    None => format!("; {} made it no smaller", reducer.program.display()),
                }
            }
        };
        // The commands of this record name the file, which now exists.
        let record = observe(&small)?.context("llc does not fail in the same way each time")?;
        let [old, new] = [&whole, &small].map(|text| text.lines().filter(|line| !line.is_empty()).count());
        Ok((record, format!("reduced from {old} lines of LLVM IR to {new}{remark}")))
    }
}
