//! `mirtv llc`: runs the real llc as it was asked to, and then checks the passes of that run.
//!
//! A test must see nothing but llc, unless a pass is refuted.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::{self, Command, ExitStatus, Stdio};
use std::thread;

use anyhow::{Context, Result};
use clap::Parser;

use super::pipeline::STDIN;
use crate::args::CheckArgs;
use crate::check::Checker;
use crate::interrupt::{self, Running};
use crate::llc::{self, Arguments, Failure, LlcArgs};
use crate::output;
use crate::pass_name::PassName;
use crate::pipeline::{Job, Pipeline};
use crate::report::Reporter;
use crate::status::Status;

const PREFIX: &str = "--mirtv-";

/// With any of these, llc compiles nothing.
const NO_COMPILATION: &str = "version h help* print-pipeline-passes";

#[derive(clap::Args)]
#[command(disable_help_flag = true, override_help = Settings::help())]
pub(crate) struct Llc {
    #[arg(trailing_var_arg = true, allow_hyphen_values = true, value_name = "LLC_ARGUMENTS")]
    arguments: Vec<OsString>,
}

/// Stands in for llc, with the same arguments, input, output and exit status. If a pass is refuted, it says so on
/// standard error and exits with 1.
///
/// Write each option below as --mirtv-NAME or --mirtv-NAME=VALUE. All other arguments go to llc.
#[derive(Parser)]
#[command(
    name = "mirtv llc",
    no_binary_name = true,
    override_usage = "mirtv llc [--mirtv-OPTION[=VALUE]]... LLC_ARGUMENTS",
    after_help = "Examples:
  mirtv llc -global-isel f.ll -o f.s
  llvm-lit -Dllc='mirtv llc --mirtv-llc=build/bin/llc' llvm/test/CodeGen/AArch64/GlobalISel"
)]
struct Settings {
    /// Check only this pass, by llc's name for it; may be repeated
    #[arg(long = "pass", value_name = "NAME")]
    passes: Vec<PassName>,
    /// Write all verdicts as JSON to a new file in this folder, for `mirtv report`
    #[arg(long, value_name = "DIR")]
    results: Option<PathBuf>,
    #[command(flatten)]
    llc: LlcArgs,
    #[command(flatten)]
    check: CheckArgs,
}

impl Settings {
    fn help() -> clap::builder::StyledStr {
        <Settings as clap::CommandFactory>::command().render_long_help()
    }
}

impl Llc {
    pub fn run(self) -> Result<Status> {
        let own = |word: &OsString| Some(format!("--{}", word.to_str()?.strip_prefix(PREFIX)?));
        let settings = Settings::parse_from(self.arguments.iter().filter_map(own));
        let words: Vec<_> = self.arguments.into_iter().filter(|word| own(word).is_none()).collect();
        let llc = settings.llc.find()?;
        let arguments = llc.arguments(words.clone())?;
        let file = arguments.input().filter(|input| *input != "-");
        // The further runs cannot read a pipe again, nor a file that llc overwrites.
        let is_overwritten = |file| arguments.value("o").is_some_and(|it| output::overwrites(Path::new(&it), file));
        let saved = file.filter(|file| file.is_file() && is_overwritten(file)).map(fs::read).transpose()?;
        let pipe = file.filter(|file| file.exists() && !file.is_file() && !file.is_dir());
        let mut reporter = Reporter::of_refutations(settings.results.as_deref())?;
        let (status, recording) = match (pipe, file) {
            (Some(pipe), _) => {
                run_as_asked(&llc, arguments.without_input().words(), Some(Box::new(File::open(pipe)?)))?
            }
            (None, None) => run_as_asked(&llc, words, Some(Box::new(io::stdin())))?,
            (None, Some(_)) => run_as_asked(&llc, words, None)?,
        };
        // Most tests say `llc < %s`, and a report on a whole suite must still tell them apart.
        let path = file.map(Path::to_owned).or_else(|| fs::canonicalize(STDIN).ok().filter(|it| it.is_file()));
        let name = path.as_ref().map_or("-".into(), |path| path.display().to_string());
        // A test may expect llc to crash or to refuse. One that is killed has been cut short.
        let is_killed = Failure::of(status).is_err();
        if !status.success() || arguments.has(NO_COMPILATION) || asks_for_help(&arguments) {
            // Only a baseline can tell whether the input used to be checked. `--version` and its like need none.
            if path.is_some() || !status.success() {
                reporter.scope.asked.extend(settings.passes);
                reporter.scope.add_compile(&name, BTreeSet::new(), BTreeSet::new());
            }
            (!is_killed).then(|| reporter.finish()).transpose()?;
            return match status.signal() {
                Some(signal) => interrupt::die_of(signal),
                None if status.success() => Ok(Status::Success),
                None => process::exit(status.code().unwrap_or(1)),
            };
        }
        let stdin = recording.map(Recording::finish).transpose()?.or(saved);
        let mut further = if stdin.is_some() { arguments.without_input() } else { arguments.clone() }.quiet();
        if stdin.is_some() && !further.has("x") && file.is_some_and(|it| it.extension().is_some_and(|it| it == "mir")) {
            further = further.with(["-x=mir"]);
        }
        let checker = Checker::new(settings.check.options_for_llc(&arguments), &settings.check)?;
        let files = output::names_for_pair(path.as_deref().as_slice());
        Pipeline { llc: &llc, checker: &checker, passes: &settings.passes, jobs: settings.check.jobs, files }
            .run(&[Job { name, arguments: further, stdin }], &mut reporter)?;
        Ok(if reporter.finish()? == Status::Refuted { Status::Refuted } else { Status::Success })
    }
}

/// llc then lists its processors and features, and compiles nothing.
fn asks_for_help(arguments: &Arguments) -> bool {
    ["mcpu", "mattr"].iter().any(|name| arguments.value(name).is_some_and(|value| value == "help"))
}

/// Standard input on its way to llc.
struct Recording(thread::JoinHandle<io::Result<Vec<u8>>>);

impl Recording {
    fn finish(self) -> Result<Vec<u8>> {
        self.0.join().ok().transpose()?.context("cannot read standard input")
    }
}

/// Gives llc our own streams, with no limit on its time.
fn run_as_asked(
    llc: &llc::Llc,
    words: Vec<OsString>,
    source: Option<Box<dyn Read + Send>>,
) -> Result<(ExitStatus, Option<Recording>)> {
    let mut command = Command::new(&llc.program);
    command.args(words).stdin(if source.is_some() { Stdio::piped() } else { Stdio::inherit() });
    interrupt::listen()?;
    let mut running = Running::start(&mut command).with_context(|| llc.cannot_start())?;
    let recording = running.child.stdin.take().zip(source).map(|(mut pipe, mut source)| {
        Recording(thread::spawn(move || {
            let mut input = Vec::new();
            source.read_to_end(&mut input)?;
            // If llc has stopped reading, its status says why.
            let _ = pipe.write_all(&input);
            Ok(input)
        }))
    });
    Ok((running.wait(None, None)?.context("llc has no exit status")?, recording))
}
