//! Late code in which instructions and operations are not one to one. It is spelt in opcodes that have a meaning.

mod dual;
mod relative;
mod termination;

use mirtv_ir::Function;
use mirtv_machine::{Breach, Program};

pub(crate) use relative::counts_bytes;

/// `function` is a copy of the program's, and `input` the pair's. Gives what is wrong with the instructions that it
/// replaces.
pub(crate) fn respell(program: &Program, function: &mut Function, input: &Function) -> Vec<Breach> {
    if input.instructions().any(|instruction| instruction.opcode == termination::PSEUDO) {
        termination::join(program, function);
    }
    let mut found = Vec::new();
    for block in &mut function.blocks {
        relative::join(program, &mut block.instructions, &mut found);
        dual::split(program, &mut block.instructions, &mut found);
    }
    found
}
