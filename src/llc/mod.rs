//! Finding and running the real llc.

mod arguments;
mod bisection;
mod failure;
mod reducer;

use std::env;
use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{Read, Seek, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::OnceLock;
use std::time::Duration;

use anyhow::{Context, Result, ensure};

pub(crate) use arguments::Arguments;
pub(crate) use bisection::Bisection;
pub(crate) use failure::{Failure, Said, Site};
pub(crate) use reducer::Reducer;

use crate::interrupt::Running;
use crate::text;

const HOW_TO_NAME: &str = "install LLVM, or name an llc with --llc PROGRAM (--mirtv-llc=PROGRAM for `mirtv llc`)";
const OLDEST: u32 = 13;
/// More than any file system's block, so that writing it takes new space.
const ROOM: usize = 1 << 16;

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

impl Run {
    pub fn said(&mut self) -> Result<Said> {
        self.stderr.rewind()?;
        Ok(Said(read(&self.stderr)?))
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
            let text = read(&self.run(&["--version".into()], None)?.stdout)?;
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

    /// The flags that make another run of mirtv use this llc.
    pub fn own_flags(&self) -> [OsString; 2] {
        let program = OsString::from_iter(["--llc=".as_ref(), self.program.as_os_str()]);
        [program, format!("--llc-timeout={}", self.timeout.as_secs_f64()).into()]
    }

    pub fn cannot_start(&self) -> String {
        format!("cannot run {} ({HOW_TO_NAME})", self.program.display())
    }

    /// Reads a command line as this llc does.
    pub fn arguments(&self, words: Vec<OsString>) -> Result<Arguments> {
        let mut with_values = None;
        Arguments::parse(arguments::expand_files(words, 0, &mut Vec::new())?, |name| {
            let known = match &mut with_values {
                Some(known) => known,
                None => {
                    let help = read(&self.run(&["--help-hidden".into()], None)?.stdout)?;
                    with_values.insert(arguments::options_with_values(&help))
                }
            };
            Ok(name == "passes" || known.contains(name))
        })
    }

    /// What a run with these flags reads besides its input: the program, and the files of flags.
    pub fn files(&self, words: &[OsString]) -> Result<Vec<PathBuf>> {
        let folders = env::var_os("PATH").unwrap_or_default();
        let on_path = env::split_paths(&folders).map(|folder| folder.join(&self.program));
        let mut files: Vec<_> = on_path.filter(|path| path.is_file()).chain([self.program.clone()]).collect();
        arguments::expand_files(words.to_vec(), 0, &mut files)?;
        Ok(files)
    }

    /// A hash of the program's file and of what it says of its version.
    pub fn fingerprint(&self) -> Result<String> {
        let mut hasher = blake3::Hasher::new();
        let release = self.stated("LLVM version")?.unwrap_or_default();
        let is_path = self.program.components().count() > 1;
        let file = if is_path { self.program.clone() } else { self.files(&[])?.remove(0) };
        hasher.update(release.as_bytes()).update_reader(File::open(&file)?)?;
        Ok(hasher.finalize().to_hex()[..16].to_owned())
    }

    /// Whether it has a pass of this name, for any target and either pass manager.
    pub fn has_pass(&self, name: &str) -> Result<bool> {
        // llc would not look these up.
        if name.is_empty() || name.contains(',') {
            return Ok(false);
        }
        // An llc that is built for other machines alone has no default target.
        let target = self.stated("Registered Targets:")?.map(|target| format!("-march={target}"));
        let probe = || Arguments::default().with(target.clone());
        let mut stopped = self.run(&probe().with([format!("-stop-before={name}")]).writing("-"), None)?;
        if !stopped.said()?.0.contains("not registered") {
            return Ok(true);
        }
        let flags = ["-x=mir".into(), format!("-passes={name}")];
        Ok(self.run(&probe().with(flags).writing("-"), None)?.failure.is_none())
    }

    /// `input` is its standard input.
    pub fn run(&self, arguments: &[OsString], input: Option<&[u8]>) -> Result<Run> {
        self.run_other(self.command(arguments), input, None)
    }

    /// As [`Llc::run`], for a run that prints so much that it may take `times` as long as the compile.
    pub fn run_slowly(&self, arguments: &[OsString], input: Option<&[u8]>, times: u32) -> Result<Run> {
        self.run_within(self.command(arguments), input, self.timeout * times, None)
    }

    pub fn command(&self, arguments: &[OsString]) -> Command {
        let mut command = Command::new(&self.program);
        // Naming the frames of a crash takes far longer than the run, and starts a process that we could not end.
        command.args(arguments).env("LLVM_DISABLE_SYMBOLIZATION", "1");
        command
    }

    /// Runs any program, within llc's time and so much processor time.
    pub fn run_other(&self, command: Command, input: Option<&[u8]>, work: Option<Duration>) -> Result<Run> {
        self.run_within(command, input, self.timeout, work)
    }

    fn run_within(
        &self,
        mut command: Command,
        input: Option<&[u8]>,
        timeout: Duration,
        work: Option<Duration>,
    ) -> Result<Run> {
        let no_room = || format!("cannot write a temporary file in {}", env::temp_dir().display());
        let scratch = || tempfile::tempfile().with_context(no_room);
        let (mut stdin, mut stdout, mut stderr) = (scratch()?, scratch()?, scratch()?);
        stdin.write_all(input.unwrap_or_default()).with_context(no_room)?;
        stdin.rewind()?;
        command.stdin(Stdio::from(stdin)).stdout(stdout.try_clone()?).stderr(stderr.try_clone()?);
        let failure = self.wait_for(command, timeout, work)?;
        if failure.is_some() {
            // llc fails on a full disk, and has no room to say so. That must not pass for a finding.
            scratch()?.write_all(&[0; ROOM]).with_context(no_room)?;
        }
        stdout.rewind()?;
        stderr.rewind()?;
        Ok(Run { stdout, stderr, failure })
    }

    fn wait_for(&self, mut command: Command, timeout: Duration, work: Option<Duration>) -> Result<Option<Failure>> {
        let running = Running::start(&mut command).with_context(|| match command.get_program() {
            program if program == self.program => self.cannot_start(),
            program => format!("cannot run {}", program.display()),
        });
        let Some(status) = running?.wait(Some(timeout), work)? else {
            return Ok(Some(Failure::Hang(work.unwrap_or(timeout).min(timeout))));
        };
        Failure::of(status)
    }

    /// A run as a line for a shell, in which every word stays one word.
    pub fn command_line(&self, arguments: &[OsString]) -> String {
        let words = [self.program.as_os_str()].into_iter().chain(arguments.iter().map(OsString::as_os_str));
        words.map(|word| quoted(&word.to_string_lossy())).collect::<Vec<_>>().join(" ")
    }
}

/// A word for a shell, which [`text::harmless`] leaves as it is. An `=` in a flag needs no quotes.
pub(crate) fn quoted(word: &str) -> String {
    let quote = |part: &str| shlex::Quoter::new().allow_nul(true).quote(part).unwrap_or_default().into_owned();
    if !word.chars().all(text::is_visible) {
        let octal: String = word.bytes().map(|byte| format!("\\{byte:03o}")).collect();
        format!("\"$(printf '{octal}')\"")
    } else if word.starts_with('-') {
        word.split('=').map(quote).collect::<Vec<_>>().join("=")
    } else {
        quote(word)
    }
}

/// A path that llc cannot take for a flag, or for a file of flags.
pub(crate) fn input_argument(path: &Path) -> OsString {
    let looks_like_flag = path.as_os_str().as_encoded_bytes().first().is_some_and(|first| b"-@".contains(first));
    if looks_like_flag { Path::new(".").join(path).into() } else { path.into() }
}

pub(crate) fn read(mut output: &File) -> Result<String> {
    let mut bytes = Vec::new();
    output.read_to_end(&mut bytes)?;
    Ok(text::decode(&bytes))
}
