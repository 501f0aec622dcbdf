//! Runs llc's passes on many functions at once, and judges what comes out.

use std::collections::HashSet;
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use anyhow::{Context, Result};

use super::FILES;
use super::batch::{Batch, Case};
use crate::check::Checker;
use crate::finding::Finding;
use crate::llc::{self, Arguments, Failure, Llc};
use crate::pipeline::form::have_same_header;
use crate::source::{SourcePair, Text};

/// In place of a list of passes: only reads and prints, or turns LLVM IR into generic Machine IR.
pub(crate) const READ: &str = "none";

/// llc is given its time once more for each so many bytes of input.
const PATIENT_BYTES: usize = 200_000;

#[derive(clap::Args)]
#[command(next_help_heading = "llc")]
pub(crate) struct BenchArgs {
    /// The processor time after which one pass counts as hanging. Raise it for a debug build of llc
    #[arg(long, value_name = "SECONDS", default_value = "0.4", value_parser = crate::args::seconds)]
    pub pass_timeout: Duration,
}

pub(crate) struct Bench<'b> {
    pub llc: &'b Llc,
    checker: &'b Checker,
    flags: Arguments,
    /// The processor time after which llc is taken to hang. Hangs are too common to wait for the clock.
    patience: Duration,
    /// The opcodes and flags that this llc is too old for. Knowing them only saves runs that would fail.
    unknown_words: Mutex<HashSet<String>>,
}

pub(crate) struct Ran {
    /// The functions that came through.
    pub output: Batch,
    /// Those on which llc failed, by name.
    pub failures: Vec<(String, Finding)>,
}

/// How a run failed, and the function that llc blames, if it does.
type Complaint = (Finding, Option<String>);

impl<'b> Bench<'b> {
    pub fn new(llc: &'b Llc, checker: &'b Checker, flags: &Arguments, patience: Duration) -> Self {
        let own = "run-pass passes start-* stop-* global-isel global-isel-abort verify-machineinstrs";
        Bench { llc, checker, flags: flags.quiet().without(own), patience, unknown_words: Mutex::default() }
    }

    pub fn flags(&self) -> Arguments {
        self.flags.clone()
    }

    fn arguments(&self, passes: &str) -> Arguments {
        let flags = ["-global-isel-abort=0", "-verify-machineinstrs", "-simplify-mir"];
        self.flags().with(flags).with([format!("-run-pass={passes}")])
    }

    pub fn command_line(&self, passes: &str, input: &str, output: &str) -> String {
        self.llc.command_line(&self.arguments(passes).with([llc::input_argument(input.as_ref())]).writing(output))
    }

    fn attempt(&self, passes: &str, batch: &Batch) -> Result<Result<String, Complaint>> {
        let arguments = match batch.is_llvm_ir() {
            true => self.arguments(passes).without("run-pass").with(["-global-isel", "-stop-after=irtranslator"]),
            false => self.arguments(passes).with(["-x=mir"]),
        };
        let text = batch.text();
        let work = self.patience * (1 + (text.len() / PATIENT_BYTES) as u32);
        let command = self.llc.command(&arguments.writing("-"));
        let mut run = self.llc.run_other(command, Some(text.as_bytes()), Some(work))?;
        let Some(mut failure) = run.failure else { return Ok(Ok(llc::read(&run.stdout)?)) };
        let said = run.said()?;
        if said.0.contains("*** Bad machine code") && said.crash_site().is_none() {
            // llc's verifier also runs as it reads, before any pass.
            failure = Failure::Refusal;
        }
        let place =
            innermost_frame(&said.0).filter(|_| matches!(failure, Failure::Crash(_)) && said.complaint().is_none());
        let place = place.map(|frame| format!(" in {frame}")).unwrap_or_default();
        let finding = said.finding(failure, &place, self.command_line(passes, FILES[0], FILES[1]));
        let word = said.0.split_once("unknown machine instruction name '").and_then(|found| found.1.split_once('\''));
        self.unknown_words.lock().unwrap_or_else(PoisonError::into_inner).extend(word.map(|found| found.0.into()));
        let culprit = said.crash_site().map(|site| site.function).or_else(|| culprit(&said.0, &text));
        Ok(Err((finding, culprit)))
    }

    /// Why llc cannot run `passes` on `batch`, if it cannot.
    pub fn obstacle(&self, passes: &str, batch: &Batch) -> Result<Option<Finding>> {
        Ok(self.attempt(passes, batch)?.err().map(|complaint| complaint.0))
    }

    /// A function on which llc fails costs a further run, without it. `is_enough` can end the work at such a failure.
    pub fn run(&self, passes: &str, batch: &Batch, is_enough: impl Fn(&Finding) -> bool) -> Result<Ran> {
        let mut ran = Ran { output: batch.with([]), failures: Vec::new() };
        // The functions before `start` are known to come through, and one of those up to `end` is known not to.
        let (mut cases, mut start, mut end) = (batch.cases.clone(), 0, None);
        loop {
            if end.is_none() && passes == READ {
                self.set_aside_unreadable(&mut cases, &mut ran.failures);
            }
            if start >= cases.len() {
                start = 0;
            }
            let tried = start..end.map_or(cases.len(), |end: usize| start + (end - start).div_ceil(2));
            if tried.is_empty() {
                return Ok(ran);
            }
            match self.attempt(passes, &batch.with(cases[tried.clone()].iter().cloned()))? {
                Ok(text) if tried.len() == cases.len() => {
                    ran.output = Batch::of_mir(&text).context("cannot read what llc wrote")?;
                    ran.output.cases.retain(|case| batch.find(&case.name).is_some());
                    let lost = cases.iter().filter(|case| ran.output.find(&case.name).is_none());
                    let error = || Finding::error("llc's output lacks the function".into(), None);
                    ran.failures.extend(lost.map(|case| (case.name.clone(), error())));
                    return Ok(ran);
                }
                Ok(_) if end == Some(tried.end) => {
                    anyhow::bail!("llc fails on some functions together, and on none alone")
                }
                Ok(_) => start = tried.end,
                Err((finding, culprit)) => {
                    let named = tried.clone().find(|&index| Some(&cases[index].name) == culprit.as_ref());
                    let Some(index) = named.or((tried.len() == 1).then_some(start)) else {
                        end = Some(tried.end);
                        continue;
                    };
                    let is_last = is_enough(&finding);
                    (start, end) = (if passes == READ { 0 } else { index }, None);
                    ran.failures.push((cases.remove(index).name, finding));
                    if is_last {
                        return Ok(ran);
                    }
                }
            }
        }
    }

    fn set_aside_unreadable(&self, cases: &mut Vec<Case>, failures: &mut Vec<(String, Finding)>) {
        let unknown = self.unknown_words.lock().unwrap_or_else(PoisonError::into_inner);
        let is_unreadable = |case: &mut Case| case.body().split_whitespace().any(|word| unknown.contains(word));
        let finding = Finding {
            kind: Some(Failure::Refusal.kind().into()),
            ..Finding::error(Failure::Refusal.to_string(), None)
        };
        failures.extend(cases.extract_if(.., is_unreadable).map(|case| (case.name, finding.clone())));
    }

    /// Checks, in order, each function that has changed, until `take` says that it has enough.
    pub fn judge(&self, before: &Batch, after: &Batch, mut take: impl FnMut(&str, Finding) -> bool) -> Result<()> {
        let differs = |old: &Case, new: &Case| {
            old.body() != new.body()
                || !have_same_header([old, new].map(|it| it.document.as_deref().unwrap_or_default()))
        };
        let has_changed =
            |case: &&Case| !case.has_failed() && before.find(&case.name).is_some_and(|old| differs(old, case));
        let after = after.with(after.cases.iter().filter(has_changed).cloned());
        if after.cases.is_empty() {
            return Ok(());
        }
        let before = before.with(after.cases.iter().filter_map(|case| before.find(&case.name).cloned()));
        let texts = [Text::new(FILES[0], &before.text()), Text::new(FILES[1], &after.text())];
        let sources = SourcePair::parse(&texts[0], &texts[1], None)?;
        for function in sources.before.functions() {
            crate::interrupt::check()?;
            if take(&function.name, self.checker.check_in(&sources, function)?.finding) {
                break;
            }
        }
        Ok(())
    }
}

/// The function that llc's verifier or its parser names, by itself or by a line of `input`.
fn culprit(said: &str, input: &str) -> Option<String> {
    if let Some(name) = said.lines().find_map(|line| line.strip_prefix("- function:")) {
        return Some(name.trim().into());
    }
    let line: usize = said.split_once("<stdin>:")?.1.split(':').next()?.parse().ok()?;
    let name = |line: &str| {
        let defined = || line.strip_prefix("define ")?.split_once('@')?.1.split('(').next();
        line.strip_prefix("name:").or_else(defined).map(|name| name.trim().to_owned())
    };
    input.lines().take(line).filter_map(name).last()
}

/// The first function of LLVM's in a backtrace, after those that print it.
fn innermost_frame(said: &str) -> Option<&str> {
    let frames = said.lines().filter(|line| line.contains(" 0x0000"));
    let names = frames.filter_map(|line| line[line.find("llvm::")?..].split(['(', '<']).next());
    names.into_iter().find(|name| !name.starts_with("llvm::sys::"))
}
