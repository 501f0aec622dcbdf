//! `mirtv verify`: one pass, given as two files.

use std::path::PathBuf;

use anyhow::{Result, bail};
use mirtv_ir::FunctionText;
use mirtv_verifier::is_outlined;

use crate::args::{CheckArgs, GateArgs, ReportArgs, ShardArgs, TargetArgs};
use crate::cache::hash_parts;
use crate::check::Checker;
use crate::report::{Reporter, Run};
use crate::source::{SourcePair, Text};
use crate::status::Status;

const EXAMPLES: &str = "Examples:
  mirtv verify before.mir after.mir                     what llc -stop-before and -stop-after wrote
  mirtv verify f.ll selected.mir                        the step from LLVM IR
  mirtv verify a.mir b.mir --function f --timeout 60    one function, with more time
  mirtv verify a.mir b.mir --mtriple aarch64            files that name no target";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Verify {
    /// The pass's input: Machine IR, or LLVM IR in a .ll file. A function with no body, as llc prints it before the
    /// selector, stands for its LLVM IR
    #[arg(value_name = "BEFORE")]
    before: PathBuf,
    /// The pass's output, in Machine IR
    #[arg(value_name = "AFTER")]
    after: PathBuf,
    /// Check only this function; may be repeated
    #[arg(long = "function", value_name = "NAME")]
    functions: Vec<String>,
    #[command(flatten)]
    target: TargetArgs,
    #[command(flatten)]
    check: CheckArgs,
    #[command(flatten)]
    shard: ShardArgs,
    #[command(flatten)]
    report: ReportArgs,
    #[command(flatten)]
    gate: GateArgs,
}

impl Verify {
    pub fn run(mut self) -> Result<Status> {
        self.check.suit(&self.gate);
        let (before, after) = (Text::read(&self.before)?, Text::read(&self.after)?);
        let sources = SourcePair::parse(&before, &after, self.target.mtriple.as_deref())?;
        let mut functions = self.chosen_functions(&sources)?;
        let options = self.check.options(&sources.triple, &self.target);
        let checker = Checker::new(options.clone(), &self.check)?;
        let inputs = &[self.before.as_path(), &self.after];
        let run = Run { noun: "function", inputs, gate: Some(&self.gate), shard: self.shard.shard, ..Run::default() };
        let mut reporter = Reporter::new(&self.report, run)?;
        reporter.scope.every_function = self.functions.is_empty();
        let describe = |_: &_| {
            Ok(hash_parts(&[
                "verify",
                &format!("{options:?}{}", self.check.certificates.describe()),
                before.contents(),
                after.contents(),
            ]))
        };
        reporter.share(&mut functions, |function| function.name.to_string(), describe)?;
        if self.functions.is_empty() {
            let added = sources.after.functions().iter().filter(|added| sources.before.find(&added.name).is_none());
            // An outlined function is checked as a part of its callers.
            for added in added.filter(|it| !is_outlined(&it.name) || sources.after.callers(&it.name).next().is_none()) {
                reporter.warn(&format!("{} is only in {}, and is not checked", added.name, sources.after.name));
            }
        }
        reporter.run(
            &functions,
            self.check.jobs,
            |function| Ok(checker.check_in(&sources, function)?.found_at(sources.before.side(function))),
            |reporter, record| reporter.add(&record),
        )?;
        reporter.finish()
    }

    /// The functions of BEFORE to check, in the file's order.
    fn chosen_functions<'a>(&self, sources: &'a SourcePair) -> Result<Vec<&'a FunctionText<'a>>> {
        if let Some(name) = self.functions.iter().find(|name| sources.before.find(name).is_none()) {
            bail!("{}: there is no function named {name}", sources.before.name);
        }
        let chosen = |name: &str| self.functions.is_empty() || self.functions.iter().any(|wanted| wanted == name);
        Ok(sources.before.functions().iter().filter(|function| chosen(&function.name)).collect())
    }
}
