//! The pieces in which loads and stores reach memory.

use mirtv_ir::Instruction;
use mirtv_machine::Program;

use crate::units::version;

const WORD_BYTES: u64 = 4;

/// Those that go element by element.
fn is_structure(opcode: &str) -> bool {
    matches!(opcode.as_bytes(), [b'V', b'L', b'D', b'1'..=b'4', ..] | [b'V', b'S', b'T', b'1'..=b'4', ..])
}

/// Only an exclusive access of two words is sure to be one.
pub(super) fn is_one_access(instruction: &Instruction, bytes: u64) -> bool {
    let opcode = instruction.opcode.as_str();
    bytes <= WORD_BYTES && (!is_structure(opcode) || opcode[3..].starts_with('1')) || opcode.contains("EXD")
}

pub(super) fn strict_alignment(program: &Program, instruction: &Instruction, bytes: u64) -> u64 {
    let (opcode, version) = (instruction.opcode.as_str(), version(program));
    let is_baseline = ["6m", "6sm", "8m.base"].contains(&version) || program.cpu.starts_with("cortex-m0");
    let is_dual = ["LDRD", "STRD", "LOADDUAL", "STOREDUAL"].iter().any(|stem| opcode.starts_with(stem));
    let element =
        || [("64", 8), ("32", 4), ("16", 2)].into_iter().find(|it| opcode.contains(it.0)).map_or(1, |it| it.1);
    match program.feature("strict-align").unwrap_or(is_baseline) {
        true if is_structure(opcode) => element(),
        true if is_dual && version.starts_with(['5', '6']) => bytes,
        true => bytes.min(WORD_BYTES),
        false => 1,
    }
}
