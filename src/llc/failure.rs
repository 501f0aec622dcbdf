//! How a run of llc failed, and what it said about that.

use std::fmt;
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;
use std::time::Duration;

use anyhow::{Result, bail};
use signal_hook::consts::{SIGABRT, SIGBUS, SIGFPE, SIGILL, SIGSEGV, SIGTRAP};
use signal_hook::low_level::signal_name;

use crate::finding::Finding;

/// The signals that a program brings on itself.
const FAULTS: [i32; 6] = [SIGABRT, SIGBUS, SIGFPE, SIGILL, SIGSEGV, SIGTRAP];

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Failure {
    /// It exited with an error, as for input that it cannot read.
    Refusal,
    /// It gave up, with `LLVM ERROR`.
    Fatal,
    Crash(i32),
    Hang(Duration),
}

/// What llc wrote on standard error.
pub(crate) struct Said(pub String);

/// Where llc was.
pub(crate) struct Site {
    /// A pass's title, such as `Legalizer`.
    pub title: String,
    pub function: String,
}

impl Failure {
    /// Fails unless llc came to that end by itself. A batch system, a limit or a wrapper says nothing about the input.
    pub fn of(status: ExitStatus) -> Result<Option<Failure>> {
        // A shell between us and llc gives 128 more than the signal.
        let signal = status.signal().or(status.code().map(|code| code - 128));
        match (status.code(), signal) {
            (Some(0), _) => Ok(None),
            (Some(1), _) => Ok(Some(Failure::Refusal)),
            (_, Some(signal)) if FAULTS.contains(&signal) => Ok(Some(Failure::Crash(signal))),
            _ => bail!(
                "llc was ended from outside, with {}",
                signal.and_then(signal_name).map_or(status.to_string(), Into::into)
            ),
        }
    }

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
                write!(f, "llc crashed with {}", signal_name(*signal).unwrap_or("a signal"))
            }
            Failure::Hang(time) => write!(f, "llc did not end within {} s", time.as_secs_f64()),
        }
    }
}

impl Said {
    /// The line that says best why llc failed. Other lines are LLVM IR, remarks or a backtrace.
    pub fn complaint(&self) -> Option<&str> {
        let marks = [
            "error: ",
            "LLVM ERROR: ",
            "*** Bad machine code",
            "Assertion `",
            "Unknown command line",
            "Too many positional",
            ": for the ",
        ];
        let is_complaint =
            |line: &&str| !line.starts_with([' ', '@', '!']) && marks.iter().any(|mark| line.contains(mark));
        self.0.lines().find(is_complaint)
    }

    /// Where llc says that it crashed.
    pub fn crash_site(&self) -> Option<Site> {
        self.last_site("Running pass '", "' on function '@", "'")
    }

    /// The last place that `-debug-pass=Executions` shows.
    pub fn last_execution(&self) -> Option<Site> {
        self.last_site("Executing Pass '", "' on Function '", "'...")
    }

    fn last_site(&self, start: &str, middle: &str, end: &str) -> Option<Site> {
        self.0.lines().rev().find_map(|line| {
            let (title, function) = line.split_once(start)?.1.split_once(middle)?;
            Some(Site { title: title.into(), function: function.strip_suffix(end)?.trim_matches('"').into() })
        })
    }

    /// What to report of a run that failed. `command` repeats it.
    pub fn finding(&self, mut failure: Failure, place: &str, command: String) -> Finding {
        if failure == Failure::Refusal && self.complaint().is_some_and(|line| line.starts_with("LLVM ERROR")) {
            failure = Failure::Fatal;
        }
        let reason =
            format!("{failure}{place}{}", self.complaint().map(|line| format!(": {line}")).unwrap_or_default());
        // llc refuses nothing without saying why. With no kind, no baseline accepts the error.
        let is_llcs_own = failure != Failure::Refusal || self.complaint().is_some();
        Finding {
            kind: is_llcs_own.then(|| failure.kind().into()),
            reproduce: vec![command],
            ..Finding::error(reason, None)
        }
    }
}
