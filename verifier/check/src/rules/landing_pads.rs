//! The blocks at which the unwinder resumes a function.

use mirtv_ir::{BlockId, Instruction, Operand};
use mirtv_machine::{Breach, Program, is_phi};

/// Passes take a landing pad for a block that only the unwinder enters, at its label.
pub fn breaches(program: &Program) -> Vec<Breach> {
    let function = program.function;
    let mut found = Vec::new();
    for (id, pad) in (0..).map(BlockId).zip(&function.blocks).filter(|(_, block)| block.landing_pad) {
        let is_code = |found: &&Instruction| {
            !is_phi(found) && !found.opcode.starts_with("DBG_") && found.opcode != "CFI_INSTRUCTION"
        };
        let has_label = pad.instructions.iter().find(is_code).is_some_and(|first| first.opcode == "EH_LABEL");
        if id == BlockId(0) || !has_label {
            let line = pad.instructions.first().map_or(function.line, |first| first.line);
            found.push(Breach {
                line,
                ..Breach::doubt(program.end, "a landing pad is the entry, or does not begin with its label")
            });
        }
    }
    let is_pad = |operand: &Operand| matches!(operand, &Operand::Block(to) if function.block(to).landing_pad);
    let branches = function.instructions().filter(|it| !is_phi(it) && it.operands.iter().any(is_pad));
    found.extend(branches.map(|branch| Breach::doubt(branch, "a branch goes to a landing pad").about("")));
    found
}
