//! Finding and running the real llc.

mod arguments;

use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{Read, Seek, Write};
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::OnceLock;
use std::time::Duration;
use std::{env, fmt};

use anyhow::{Context, Result, bail, ensure};
use signal_hook::consts::SIGTERM;

pub(crate) use arguments::Arguments;

use crate::interrupt::Running;

const HOW_TO_NAME: &str = "install LLVM, or name an llc with --llc PROGRAM (--mirtv-llc=PROGRAM for `mirtv llc`)";
const OLDEST: u32 = 13;

#[derive(clap::Args)]
#[command(next_help_heading = "llc")]
pub(crate) struct LlcArgs {
    /// The llc to run, of LLVM 13 or later [default: the newest on PATH]
    #[arg(long, value_name = "PROGRAM")]
    llc: Option<PathBuf>,
    /// How long one run of llc may take before it counts as a hang
    #[arg(long, value_name = "SECONDS", default_value = "60", value_parser = crate::args::seconds)]
    llc_timeout: Duration,
}

pub(crate) struct Llc {
    pub program: PathBuf,
    timeout: Duration,
    /// What `--version` prints.
    version: OnceLock<String>,
}

/// A finished run. Its output is in files that have no names, since a trace can be very long.
pub(crate) struct Run {
    pub stdout: File,
    pub stderr: File,
    pub failure: Option<Failure>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Failure {
    /// It exited with an error, as for input that it cannot read.
    Refusal,
    /// It gave up, with `LLVM ERROR`.
    Fatal,
    Crash(i32),
    Hang(Duration),
}

impl Failure {
    /// As a finding's `kind`.
    pub fn kind(self) -> &'static str {
        match self {
            Failure::Refusal => "rejected",
            Failure::Fatal | Failure::Crash(_) => "crash",
            Failure::Hang(_) => "hang",
        }
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Failure::Refusal => write!(f, "llc rejected the input"),
            Failure::Fatal => write!(f, "llc stopped with a fatal error"),
            Failure::Crash(signal) => {
                write!(f, "llc crashed with {}", signal_hook::low_level::signal_name(*signal).unwrap_or("a signal"))
            }
            Failure::Hang(time) => write!(f, "llc did not end within {} s", time.as_secs_f64()),
        }
    }
}

/// Of the programs on `PATH` that are named as `tool-22` is, the highest version and its name.
pub(crate) fn newest(tool: &str) -> Option<(u32, String)> {
    let folders = env::split_paths(&env::var_os("PATH")?).collect::<Vec<_>>();
    let names = folders.iter().flat_map(fs::read_dir).flatten().flatten().map(|entry| entry.file_name());
    let versions = names.filter_map(|name| name.to_str()?.strip_prefix(tool)?.strip_prefix('-')?.parse::<u32>().ok());
    versions.max().map(|version| (version, format!("{tool}-{version}")))
}

impl LlcArgs {
    pub fn find(&self) -> Result<Llc> {
        let at = |program| Llc { program, timeout: self.llc_timeout, version: OnceLock::new() };
        if let Some(program) = &self.llc {
            return Ok(at(program.clone()));
        }
        let numbered = newest("llc").map(|(version, name)| (version, at(name.into())));
        let plain = Some(at("llc".into())).and_then(|plain| Some((plain.version().ok()?, plain)));
        let newest = numbered.into_iter().chain(plain).max_by_key(|found| found.0);
        newest.map(|found| found.1).with_context(|| format!("there is no llc on PATH: {HOW_TO_NAME}"))
    }
}

impl Llc {
    /// The word that follows `label` in what `--version` prints.
    fn stated(&self, label: &str) -> Result<Option<&str>> {
        if self.version.get().is_none() {
            let text = read(self.run(&["--version".into()], None)?.stdout)?;
            self.version.get_or_init(|| text);
        }
        Ok(self.version.get().and_then(|text| text.split_once(label)?.1.split_whitespace().next()))
    }

    /// The target for an input that names none: llc's own, with the architecture of `-march`.
    pub fn default_triple(&self, arguments: &Arguments) -> Result<Option<String>> {
        let parts = self.stated("Default target:")?.and_then(|triple| triple.split_once('-'));
        Ok(parts.map(|(own, rest)| format!("{}-{rest}", arguments.value("march").as_deref().unwrap_or(own))))
    }

    /// The major version.
    pub fn version(&self) -> Result<u32> {
        let number = self.stated("LLVM version")?.and_then(|number| number.split('.').next()?.parse::<u32>().ok());
        let version = number.with_context(|| format!("{} states no LLVM version", self.program.display()))?;
        ensure!(
            version >= OLDEST,
            "{} is of LLVM {version}, and mirtv needs {OLDEST} or later",
            self.program.display()
        );
        Ok(version)
    }

    pub fn cannot_start(&self) -> String {
        format!("cannot run {} ({HOW_TO_NAME})", self.program.display())
    }

    /// `input` is its standard input.
    pub fn run(&self, arguments: &[OsString], input: Option<&[u8]>) -> Result<Run> {
        self.run_other(self.command(arguments), input, None)
    }

    pub fn command(&self, arguments: &[OsString]) -> Command {
        let mut command = Command::new(&self.program);
        // Naming the frames of a crash takes far longer than the run, and starts a process that we could not end.
        command.args(arguments).env("LLVM_DISABLE_SYMBOLIZATION", "1");
        command
    }

    /// Runs any program, within llc's time and so much processor time.
    pub fn run_other(&self, mut command: Command, input: Option<&[u8]>, work: Option<Duration>) -> Result<Run> {
        let scratch = || tempfile::tempfile().context("cannot make a temporary file");
        let (mut stdin, mut stdout, mut stderr) = (scratch()?, scratch()?, scratch()?);
        stdin.write_all(input.unwrap_or_default())?;
        stdin.rewind()?;
        command.stdin(Stdio::from(stdin)).stdout(stdout.try_clone()?).stderr(stderr.try_clone()?);
        let failure = self.wait_for(command, work)?;
        stdout.rewind()?;
        stderr.rewind()?;
        Ok(Run { stdout, stderr, failure })
    }

    fn wait_for(&self, mut command: Command, work: Option<Duration>) -> Result<Option<Failure>> {
        let running = Running::start(&mut command).with_context(|| match command.get_program() {
            program if program == self.program => self.cannot_start(),
            program => format!("cannot run {}", program.display()),
        });
        let status = running?.wait(Some(self.timeout), work)?;
        match status {
            None => Ok(Some(Failure::Hang(work.unwrap_or(self.timeout).min(self.timeout)))),
            Some(status) if status.success() => Ok(None),
            // A batch system that cancels a job may come to llc first. That must not pass for a finding.
            Some(status) if status.signal() == Some(SIGTERM) => bail!("llc was ended from outside, with SIGTERM"),
            Some(status) => Ok(Some(status.signal().map_or(Failure::Refusal, Failure::Crash))),
        }
    }

    /// A run as a line for a shell, in which every word stays one word.
    pub fn command_line(&self, arguments: &[OsString]) -> String {
        let words = [self.program.as_os_str()].into_iter().chain(arguments.iter().map(OsString::as_os_str));
        words.map(|word| quoted(&word.to_string_lossy())).collect::<Vec<_>>().join(" ")
    }
}

/// An `=` in a flag needs no quotes.
pub(crate) fn quoted(word: &str) -> String {
    let quote = |part: &str| shlex::Quoter::new().allow_nul(true).quote(part).unwrap_or_default().into_owned();
    if word.starts_with('-') { word.split('=').map(quote).collect::<Vec<_>>().join("=") } else { quote(word) }
}

/// A path that llc cannot take for a flag, or for a file of flags.
pub(crate) fn input_argument(path: &Path) -> OsString {
    let looks_like_flag = path.as_os_str().as_encoded_bytes().first().is_some_and(|first| b"-@".contains(first));
    if looks_like_flag { Path::new(".").join(path).into() } else { path.into() }
}

pub(crate) fn read(mut output: File) -> Result<String> {
    let mut bytes = Vec::new();
    output.read_to_end(&mut bytes)?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}
