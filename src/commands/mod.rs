//! The subcommands. Each is a file with its arguments and a `run` method.

mod verify;

use anyhow::Result;

use crate::status::Status;

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// Prove that each function after a pass refines the same function before it, or find a counterexample
    Verify(verify::Verify),
}

impl Command {
    pub fn run(self) -> Result<Status> {
        match self {
            Command::Verify(command) => command.run(),
        }
    }
}
