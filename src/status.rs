//! The exit status.

use std::process::ExitCode;

/// How a run ends. Each variant outranks those above it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Status {
    Success,
    Unproved,
    Error,
    Refuted,
    /// The reader went away, so some functions have no verdict.
    OutputClosed,
}

impl From<Status> for ExitCode {
    fn from(status: Status) -> ExitCode {
        ExitCode::from(match status {
            Status::Success => 0,
            Status::Refuted => 1,
            Status::Error => 2,
            Status::Unproved => 3,
            // What a shell shows for a program that SIGPIPE ended.
            Status::OutputClosed => 141,
        })
    }
}
