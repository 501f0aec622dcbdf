//! The subcommands. Each is a file with its arguments and a `run` method.

mod compile;
mod opcodes;
mod prove;
mod verify;

use anyhow::Result;

use crate::status::Status;

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// Prove that each function after a pass refines the same function before it, or find a counterexample
    Verify(verify::Verify),
    /// Run mirtv's own passes, and prove each step that they take
    Compile(compile::Compile),
    /// Prove every rule of mirtv's own passes
    Prove(prove::Prove),
    /// List the opcodes that have a model, and how each model is checked
    Opcodes(opcodes::Opcodes),
}

impl Command {
    pub fn run(self) -> Result<Status> {
        match self {
            Command::Verify(command) => command.run(),
            Command::Compile(command) => command.run(),
            Command::Prove(command) => command.run(),
            Command::Opcodes(command) => command.run(),
        }
    }
}
