//! Pseudos that one pass replaces. llc emits nothing for one that turns up after that, and gives no error.

use mirtv_ir::Instruction;
use mirtv_machine::{Breach, Program};

/// Those that `is_selectors` picks are replaced as selection ends.
pub fn left_by_selection(program: &Program, is_selectors: impl Fn(&str) -> bool) -> Vec<Breach> {
    let is_late = program.is_after_selection || program.has_left_ssa || program.allocated;
    overdue(program, |found| is_late && is_selectors(&found.opcode))
}

pub fn overdue(program: &Program, is_overdue: impl Fn(&Instruction) -> bool) -> Vec<Breach> {
    let found = program.function.instructions().filter(|found| is_overdue(found));
    found.map(|found| Breach::doubt(found, "a pseudo comes after the pass that replaces it")).collect()
}
