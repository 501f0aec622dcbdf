//! `mirtv compile`: our own passes, with every step proved.

use std::path::PathBuf;
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use mirtv_ir::{Function, FunctionText};
use mirtv_passes::{Pass, Target};
use mirtv_proofs::Validator;

use crate::args::{CheckArgs, ReportArgs, ShardArgs, TargetArgs};
use crate::cache::hash_parts;
use crate::check::parse;
use crate::finding::{Finding, Record, Subject, Verdict};
use crate::panics;
use crate::report::{self, Reporter, Run};
use crate::source::{Source, Text};
use crate::status::Status;

const EXAMPLES: &str = "Examples:
  mirtv compile in.mir --passes legalize,regbank,select -o out.mir    from generic to selected code
  mirtv compile in.mir --passes legalize --trace -o out.mir           show each step";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Compile {
    /// Machine IR, as `llc -stop-before=PASS` writes it
    #[arg(value_name = "IN.mir")]
    input: PathBuf,
    /// The passes to run, in order
    #[arg(long, required = true, value_delimiter = ',', value_parser = pass())]
    passes: Vec<Pass>,
    /// Where to write the result. Nothing is written if a step is refuted or the input is in error
    #[arg(short, long, value_name = "OUT.mir")]
    output: PathBuf,
    /// Show each step on standard error
    #[arg(long)]
    trace: bool,
    #[command(flatten)]
    target: TargetArgs,
    #[command(flatten)]
    check: CheckArgs,
    #[command(flatten)]
    shard: ShardArgs,
    #[command(flatten)]
    report: ReportArgs,
}

fn pass() -> impl TypedValueParser<Value = Pass> {
    let named = |name: String| Pass::ALL.iter().copied().find(|pass| pass.name() == name).context("no such pass");
    PossibleValuesParser::new(Pass::ALL.iter().map(|pass| pass.name())).try_map(named)
}

/// What becomes of one function.
struct Done {
    record: Record,
    function: Option<Function>,
    trace: String,
}

impl Compile {
    pub fn run(self) -> Result<Status> {
        ensure!(
            self.check.dump_smt.is_none() && !self.check.certificates.are_asked_for(),
            "--dump-smt, --emit and --solver are not for compile; `mirtv prove --emit` writes the rules' queries"
        );
        let text = Text::read(&self.input)?;
        let (source, triple) = Source::with_target(&text, self.target.mtriple.as_deref())?;
        let target = Target::new(&triple, self.target.mcpu.as_deref(), self.target.mattr.as_deref());
        let target = target.with_context(|| format!("{}: mirtv has no passes for {triple}", source.name))?;
        if let Some(pass) = self.passes.iter().find(|pass| !pass.runs_on(&target)) {
            anyhow::bail!("{}: mirtv has no pass {} for {triple}", source.name, pass.name());
        }
        let options = self.check.options(&triple, &self.target);
        let validator = Validator::new(&target, options.clone());
        let (inputs, output) = (&[self.input.as_path()], Some(self.output.as_path()));
        let run = Run { noun: "function", inputs, output, shard: self.shard.shard, ..Run::default() };
        let (mut reporter, mut functions) = (Reporter::new(&self.report, run)?, Vec::new());
        let mut chosen: Vec<_> = source.functions().iter().collect();
        let describe = |_: &_| Ok(hash_parts(&["compile", &format!("{:?} {options:?}", self.passes), text.contents()]));
        reporter.share(&mut chosen, |function| function.name.to_string(), describe)?;
        let work = |function: &&FunctionText| Ok(self.compile(&validator, &source, function));
        reporter.run(&chosen, self.check.jobs, work, |reporter, done| {
            let is_sound = ![Verdict::Refuted, Verdict::Error].contains(&done.record.finding.verdict);
            functions.push(done.function.filter(|_| is_sound));
            reporter.aside(&done.trace);
            reporter.add(&done.record)
        })?;
        if let Some(functions) = functions.into_iter().collect::<Option<Vec<_>>>() {
            let file = text.parse(self.target.mtriple.as_deref())?;
            crate::output::write(&self.output, &mirtv_ir::print(&file, &functions))?;
        }
        reporter.finish()
    }

    fn compile(&self, validator: &Validator, source: &Source, text: &FunctionText) -> Done {
        let (start, mut trace) = (Instant::now(), String::new());
        let compiled = parse(source.side(text)).and_then(|function| {
            let show =
                |step: &_, verdict: &_| trace.extend(self.trace.then(|| report::step(&text.name, step, verdict)));
            panics::catch(|| validator.compile(&self.passes, source.module(), &function, show))
                .map_err(|panic| Box::new(Finding::error(format!("internal failure: {panic}"), None)))
        });
        let (finding, rule, function) = match compiled {
            Ok(compiled) => {
                let place = compiled.culprit.as_ref().map(|step| (step, Some(source.side(text).location(step.line))));
                (
                    Finding::from_step(compiled.verdict.clone(), place),
                    compiled.culprit.map(|step| step.rule),
                    Some(compiled.function),
                )
            }
            Err(error) => (*error, None, None),
        };
        let subject = Subject { rule: rule.map(Into::into), ..Subject::function(&text.name) };
        Done {
            record: Record { elapsed: start.elapsed(), ..Record::instant(subject, finding) }
                .found_at(source.side(text)),
            function,
            trace,
        }
    }
}
