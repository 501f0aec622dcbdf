//! The markers around a call, from which the prologue's pass moves the stack pointer.

use mirtv_ir::{BlockId, Instruction, Operand};
use mirtv_machine::{Breach, Program};
use rustc_hash::FxHashSet;

const BEGIN: &str = "ADJCALLSTACKDOWN";
const END: &str = "ADJCALLSTACKUP";

pub fn breaches(program: &Program) -> Vec<Breach> {
    let mut found = unbalanced(program);
    found.extend(program.function.instructions().filter_map(|instruction| false_pop(program, instruction)));
    found
}

/// Each target has one way to say that the callee pops nothing, and takes any other number for an amount.
fn false_pop(program: &Program, instruction: &Instruction) -> Option<Breach> {
    let [Operand::Imm(room), Operand::Imm(popped), ..] = instruction.operands[..] else { return None };
    let is_nothing = popped < 0 || popped == 0 && room > 0;
    (instruction.opcode == END && is_nothing && popped != program.model.isa.nothing_popped())
        .then(|| Breach::doubt(instruction, "the end of a call misstates that the callee pops nothing"))
}

/// On each path, the two markers must take turns.
fn unbalanced(program: &Program) -> Vec<Breach> {
    if !program.function.instructions().any(|instruction| instruction.opcode == END || instruction.opcode == BEGIN) {
        return Vec::new();
    }
    let (mut work, mut seen) = (vec![(BlockId(0), false)], FxHashSet::default());
    while let Some((block, mut is_open)) = work.pop() {
        let instructions = program.function.block(block).instructions.iter();
        for marker in instructions.filter(|found| found.opcode == BEGIN || found.opcode == END) {
            if is_open == (marker.opcode == BEGIN) {
                return vec![Breach::doubt(marker, "the markers around a call are unbalanced").about("")];
            }
            is_open = !is_open;
        }
        work.extend(program.cfg.successors(block).iter().map(|&next| (next, is_open)).filter(|&it| seen.insert(it)));
    }
    Vec::new()
}
