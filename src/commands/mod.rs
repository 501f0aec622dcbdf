//! The subcommands. Each is a file with its arguments and a `run` method.

mod compile;
mod completions;
mod fuzz;
mod llc;
mod opcodes;
mod pipeline;
mod prove;
mod reduce;
mod report;
mod verify;

use anyhow::Result;

use crate::status::Status;

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// Run llc, check each machine pass that changes a function, and name the first that is wrong
    Pipeline(pipeline::Pipeline),
    /// Stand in for llc, as under lit, and fail if a pass is wrong
    Llc(llc::Llc),
    /// Prove that each function after a pass refines the same function before it, or find a counterexample
    Verify(verify::Verify),
    /// Report on stored results as if they came from one run
    Report(report::Report),
    /// Give random functions to llc, and keep those that it gets wrong
    Fuzz(fuzz::Fuzz),
    /// Shrink an input while a pass keeps failing on it in the same way
    Reduce(reduce::Reduce),
    /// Run mirtv's own passes, and prove each step that they take
    Compile(compile::Compile),
    /// Prove every rule of mirtv's own passes
    Prove(prove::Prove),
    /// List the opcodes that have a model, and how each model is checked
    Opcodes(opcodes::Opcodes),
    /// Print a script that makes a shell complete mirtv's commands and flags
    Completions(completions::Completions),
}

impl Command {
    pub fn run(self) -> Result<Status> {
        match self {
            Command::Pipeline(command) => command.run(),
            Command::Llc(command) => command.run(),
            Command::Verify(command) => command.run(),
            Command::Report(command) => command.run(),
            Command::Fuzz(command) => command.run(),
            Command::Reduce(command) => command.run(),
            Command::Compile(command) => command.run(),
            Command::Prove(command) => command.run(),
            Command::Opcodes(command) => command.run(),
            Command::Completions(command) => command.run(),
        }
    }
}
