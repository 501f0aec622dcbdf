//! The pieces in which loads and stores reach memory.

use mirtv_ir::Instruction;
use mirtv_machine::Program;

use crate::features::lack;

fn is_pair(opcode: &str) -> bool {
    ["LDP", "STP", "LDNP", "STNP"].iter().any(|stem| opcode.starts_with(stem))
}

/// Those that go element by element.
fn is_structure(opcode: &str) -> bool {
    matches!(opcode.as_bytes(), [b'L', b'D', b'1'..=b'4', ..] | [b'S', b'T', b'1'..=b'4', ..])
}

/// Sixteen bytes are one access only for two general registers, from version 8.4 on.
pub(super) fn is_one_access(program: &Program, instruction: &Instruction, bytes: u64) -> bool {
    let opcode = instruction.opcode.as_str();
    match bytes {
        ..=8 if is_structure(opcode) => opcode[2..].starts_with("1i") || opcode.starts_with("LD1R"),
        ..=8 => !is_pair(opcode),
        _ => {
            ["LDPXi", "STPXi", "LDIAPPX", "STILPX"].iter().any(|stem| opcode.starts_with(stem))
                && lack(program, "lse2", Some(4)).is_none()
        }
    }
}

pub(super) fn strict_alignment(program: &Program, instruction: &Instruction, bytes: u64) -> u64 {
    let opcode = instruction.opcode.as_str();
    let element = || match opcode.trim_end_matches("_POST").rsplit(['v', 'i']).next() {
        Some("8b" | "16b" | "8") => 1,
        Some("4h" | "8h" | "16") => 2,
        Some("2s" | "4s" | "32") => 4,
        _ => 8,
    };
    match program.feature("strict-align") {
        Some(true) if is_structure(opcode) => element(),
        Some(true) if is_pair(opcode) => bytes / 2,
        Some(true) => bytes.min(16),
        _ => 1,
    }
}
