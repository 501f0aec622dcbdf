//! The `mirtv` command: arguments, files, threads, the cache and reports, around libraries that do no I/O.

mod args;
mod body;
mod cache;
mod certificates;
mod check;
mod commands;
mod dump;
mod finding;
mod folder;
mod fuzz;
mod interrupt;
mod llc;
mod outlined;
mod output;
mod panics;
mod parallel;
mod pass_name;
mod pipeline;
mod report;
mod shard;
mod source;
mod status;
mod text;

use std::io::{self, Write};
use std::process::ExitCode;

use clap::{ColorChoice, Parser};

use crate::status::Status;

const EXAMPLES: &str = "Examples:
  mirtv pipeline f.ll -- -global-isel     blame the first pass that miscompiles f.ll
  mirtv verify before.mir after.mir       check one pass, given its input and its output
  mirtv help pipeline                     a command's flags, with more examples

Exit status: 0 if all is proved, 1 if something is refuted, 2 for an error, 3 if something is unproved.";

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Checks that a pass of LLVM's back end did not change what a function does.
#[derive(Parser)]
#[command(name = "mirtv", version = version(), after_help = EXAMPLES)]
struct Cli {
    #[command(subcommand)]
    command: commands::Command,
    /// When to colour reports
    #[arg(long, global = true, value_name = "WHEN", default_value = "auto")]
    color: ColorChoice,
}

fn version() -> String {
    format!("{} (Z3 {})", env!("CARGO_PKG_VERSION"), mirtv_verifier::solver_version())
}

fn main() -> ExitCode {
    // The z3 crate would print each query as a tree, which can take for ever.
    env_logger::Builder::from_env("MIRTV_LOG").filter_module("z3", log::LevelFilter::Off).init();
    let cli = Cli::parse();
    match cli.color {
        ColorChoice::Always => anstream::ColorChoice::Always.write_global(),
        ColorChoice::Never => anstream::ColorChoice::Never.write_global(),
        ColorChoice::Auto => {}
    }
    cli.command.run().unwrap_or_else(fail).into()
}

fn fail(error: anyhow::Error) -> Status {
    if error.is::<interrupt::Interrupted>() {
        interrupt::exit();
    }
    if error.downcast_ref::<io::Error>().is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe) {
        return Status::OutputClosed;
    }
    // If standard error is closed too, the status is all that can be said.
    let _ = writeln!(anstream::stderr(), "{}", report::error(&format!("{error:#}")));
    Status::Error
}
