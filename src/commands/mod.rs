//! The subcommands. Each is a file with its arguments and a `run` method.

mod opcodes;
mod verify;

use anyhow::Result;

use crate::status::Status;

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// Prove that each function after a pass refines the same function before it, or find a counterexample
    Verify(verify::Verify),
    /// List the opcodes that have a model, and how each model is checked
    Opcodes(opcodes::Opcodes),
}

impl Command {
    pub fn run(self) -> Result<Status> {
        match self {
            Command::Verify(command) => command.run(),
            Command::Opcodes(command) => command.run(),
        }
    }
}
