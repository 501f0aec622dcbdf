//! `mirtv completions`: a script that teaches a shell the subcommands and their flags.

use std::io::{self, Write};

use anyhow::Result;
use clap::CommandFactory;
use clap_complete::Shell;

use crate::status::Status;

const EXAMPLES: &str = "Examples:
  source <(mirtv completions bash)                                  for this shell, or in ~/.bashrc
  mirtv completions zsh > ~/.zfunc/_mirtv                           with ~/.zfunc in fpath
  mirtv completions fish > ~/.config/fish/completions/mirtv.fish";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Completions {
    /// The shell that is to read the script
    shell: Shell,
}

impl Completions {
    pub fn run(self) -> Result<Status> {
        // The generator panics if it cannot write, as to a closed pipe.
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut crate::Cli::command(), "mirtv", &mut script);
        io::stdout().write_all(&script)?;
        Ok(Status::Success)
    }
}
