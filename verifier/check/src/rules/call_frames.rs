//! The markers around a call, from which the prologue's pass moves the stack pointer.

use mirtv_ir::{BlockId, Instruction, Operand};
use mirtv_machine::frame::stack_operands;
use mirtv_machine::{Breach, Program, has_mask};
use rustc_hash::FxHashSet;

const BEGIN: &str = "ADJCALLSTACKDOWN";
const END: &str = "ADJCALLSTACKUP";

pub fn breaches(program: &Program) -> Vec<Breach> {
    let mut found = unbalanced(program);
    found.extend(program.function.instructions().filter_map(|instruction| false_pop(program, instruction)));
    found.extend(program.function.blocks.iter().flat_map(|block| displaced(program, &block.instructions)));
    found
}

/// Each target has one way to say that the callee pops nothing, and takes any other number for an amount.
fn false_pop(program: &Program, instruction: &Instruction) -> Option<Breach> {
    let [Operand::Imm(room), Operand::Imm(popped), ..] = instruction.operands[..] else { return None };
    let is_nothing = popped < 0 || popped == 0 && room > 0;
    (instruction.opcode == END && is_nothing && popped != program.model.isa.nothing_popped())
        .then(|| Breach::doubt(instruction, "the end of a call misstates that the callee pops nothing"))
}

/// The instructions that name a stack object while a callee's pop has yet to be undone. The prologue's pass finds
/// objects from where the stack pointer usually is.
fn displaced(program: &Program, code: &[Instruction]) -> Vec<Breach> {
    let is_pop = |found: &Instruction| found.opcode == END && matches!(found.operands.get(1), Some(Operand::Imm(1..)));
    let ends = code.iter().enumerate().filter(|found| is_pop(found.1) && !program.moves_for_calls());
    let between = ends.flat_map(|(end, _)| code[..end].iter().rev().take_while(|found| !has_mask(found)));
    let breach = |found, rule| {
        if program.frame_pointer().is_some() { Breach::doubt(found, rule) } else { Breach::fault(found, rule) }
    };
    let users = between.filter(|found| {
        stack_operands(found).next().is_some()
            && !found.opcode.starts_with("LIFETIME_")
            && !found.opcode.starts_with("DBG_")
    });
    users.map(|found| breach(found, "a stack object is used before a callee's pop is undone").about("")).collect()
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
