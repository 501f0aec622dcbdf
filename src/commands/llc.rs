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

use anyhow::{Context, Result, bail};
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

#[derive(clap::Args)]
#[command(disable_help_flag = true, override_help = Settings::help())]
pub(crate) struct Llc {
    #[arg(trailing_var_arg = true, allow_hyphen_values = true, value_name = "LLC_ARGUMENTS")]
    arguments: Vec<OsString>,
}

/// Stands in for llc, with the same arguments, input, output and exit status. If a pass is refuted, it says so on
/// standard error and exits with 1. llc's passes from LLVM IR to LLVM IR are not checked.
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
        let settings =
            Settings::try_parse_from(self.arguments.iter().filter_map(own)).or_else(|error| -> Result<Settings> {
                // A report on the suite must see that this call checked nothing.
                let mut flags = self.arguments.iter().filter_map(own);
                let results = flags.find_map(|flag| Some(PathBuf::from(flag.strip_prefix("--results=")?)));
                let _unfinished = Reporter::of_refutations(results.as_deref().filter(|_| error.use_stderr()))?;
                error.exit()
            })?;
        let words: Vec<_> = self.arguments.into_iter().filter(|word| own(word).is_none()).collect();
        let mut reporter = Reporter::of_refutations(settings.results.as_deref())?;
        let llc = settings.llc.find()?;
        let arguments = llc.arguments(words.clone())?;
        let file = arguments.input().filter(|input| *input != "-");
        // What was in a pipe of flags is now only in `arguments`.
        let is_spent = |path: &Path| path.exists() && !output::is_plain_file(path);
        let has_spent_flags =
            words.iter().filter_map(|word| word.to_str()?.strip_prefix('@')).map(Path::new).any(is_spent);
        let words = if has_spent_flags { arguments.words() } else { words };
        let contents = file.filter(|file| file.is_file()).and_then(|file| fs::read(file).ok());
        let pipe = file.filter(|file| file.exists() && !file.is_file() && !file.is_dir());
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
        if !status.success() || compiles_nothing(&llc, &arguments)? {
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
        // The further runs open the file again only if they will find in it what this one did.
        let is_intact = file.is_some_and(|file| output::is_plain_file(file) && fs::read(file).ok() == contents);
        let job = match recording.map(Recording::finish).transpose()?.or(contents) {
            Some(_) if is_intact => Job { name, arguments: arguments.quiet(), stdin: None },
            Some(contents) if file.is_some() => Job::of_contents(name, arguments.without_input().quiet(), contents),
            Some(contents) => Job { name, arguments: arguments.without_input().quiet(), stdin: Some(contents) },
            None => bail!("cannot read {name}"),
        };
        let checker = Checker::new(settings.check.options_for_llc(&arguments), &settings.check)?;
        let files = output::names_for_pair(path.as_deref().as_slice());
        Pipeline { llc: &llc, checker: &checker, passes: &settings.passes, jobs: settings.check.jobs, files }
            .run(&[job], &mut reporter)?;
        Ok(if reporter.finish()? == Status::Refuted { Status::Refuted } else { Status::Success })
    }
}

/// Whether a run that succeeded only printed something about llc itself.
fn compiles_nothing(llc: &llc::Llc, arguments: &Arguments) -> Result<bool> {
    // The legacy pass manager ignores this flag.
    let has_new_manager =
        arguments.is_on("enable-new-pm") || arguments.value("passes").is_some_and(|it| !it.is_empty());
    if has_new_manager && arguments.is_on("print-pipeline-passes") {
        return Ok(true);
    }
    let lists_choices = |name| arguments.list(name).is_some_and(|values| values.contains("help"));
    let may_be_help = arguments.has("version h help*") || lists_choices("mcpu") || lists_choices("mattr");
    // If that is all that llc does, it does not notice an input that is none.
    let probe = arguments.without_input().quiet().writing("/dev/null");
    Ok(may_be_help && llc.run(&probe, Some(b"no module"))?.failure.is_none())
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
