//! `mirtv opcodes`: what is modelled, and how each model is checked.

use std::io::{self, BufWriter, Write};

use anyhow::{Result, ensure};
use mirtv_verifier::{Evidence, modelled_opcodes};
use serde_json::json;

use crate::args::Format;
use crate::status::Status;

const EXAMPLES: &str = "Examples:
  mirtv opcodes aarch64          one architecture
  mirtv opcodes --format json    all, as an object on each line";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Opcodes {
    /// List only this architecture, such as aarch64
    architecture: Option<String>,
    /// How to print the list
    #[arg(long, default_value = "human")]
    format: Format,
}

impl Opcodes {
    pub fn run(self) -> Result<Status> {
        let mut opcodes = modelled_opcodes();
        let mut known: Vec<_> = opcodes.iter().map(|opcode| opcode.architecture).collect();
        known.dedup();
        if let Some(wanted) = &self.architecture {
            ensure!(
                known.contains(&wanted.as_str()),
                "no architecture is called {wanted:?}; there are {}",
                known.join(", ")
            );
            opcodes.retain(|opcode| opcode.architecture == wanted);
        }
        let mut out = BufWriter::new(io::stdout().lock());
        for opcode in &opcodes {
            let (check, detail) = match opcode.evidence {
                Evidence::Untested(why) => ("none", why),
                Evidence::CompiledAndEmulated => {
                    ("selectiondag", "its LLVM IR is compiled by SelectionDAG and run under QEMU")
                }
                Evidence::Pseudocode => ("pseudocode", "it is compared with the pseudocode in AMD's manuals"),
                _ => ("qemu", "it is run under QEMU"),
            };
            let (architecture, name) = (opcode.architecture, &opcode.name);
            match self.format {
                Format::Human => writeln!(out, "{architecture:8} {name:36} {check:12} {detail}")?,
                Format::Json => writeln!(
                    out,
                    "{}",
                    json!({"architecture": architecture, "opcode": name, "check": check, "detail": detail})
                )?,
            }
        }
        out.flush()?;
        Ok(Status::Success)
    }
}
