//! Which opcodes have a model, and how each model is checked.

use mirtv_machine::Check;

use crate::architectures::ARCHITECTURES;

#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ModelledOpcode {
    pub architecture: &'static str,
    /// An opcode, an intrinsic such as `llvm.trap`, or `&` and the name of a runtime routine.
    pub name: String,
    pub evidence: Evidence,
}

/// What the project's tests compare a model with.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Evidence {
    /// The instruction itself, run under QEMU.
    Emulated,
    /// The LLVM IR that it stands for, compiled by SelectionDAG and run under QEMU.
    CompiledAndEmulated,
    /// The pseudocode in AMD's manuals, run on the same operands.
    Pseudocode,
    /// Nothing, for this reason.
    Untested(&'static str),
}

/// Every modelled opcode, by architecture and then by name. Generic ones are listed for each architecture.
pub fn modelled_opcodes() -> Vec<ModelledOpcode> {
    let mut all = Vec::new();
    for (index, architecture) in ARCHITECTURES.into_iter().enumerate() {
        all.extend(crate::architectures::model(index).table.iter().map(|(name, opcode)| {
            let evidence = match &opcode.check {
                Check::Form(form) if form.starts_with("ir ") => Evidence::CompiledAndEmulated,
                Check::Form(_) => Evidence::Emulated,
                Check::Pseudocode { .. } => Evidence::Pseudocode,
                Check::Untestable(why) => Evidence::Untested(why),
            };
            ModelledOpcode { architecture, name: name.to_string(), evidence }
        }));
    }
    all.sort_by(|a, b| (a.architecture, &a.name).cmp(&(b.architecture, &b.name)));
    all
}
