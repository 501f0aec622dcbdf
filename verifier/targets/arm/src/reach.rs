//! Whether short branches and loads reach their labels.
//!
//! Each instruction counts with its least size and padding with none, so a distance that is too long here surely is.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use mirtv_ir::{Function, Instruction, Operand};
use mirtv_machine::{Breach, Program};

use crate::islands::{self, Label, has_islands, is_data};
use crate::jump_tables::table_of;
use crate::modes::is_arm_opcode;

/// The distances from an instruction's first byte that it can encode. `pc` is up to 8 bytes ahead of that.
/// Most may be anywhere until `are_placed` shows that the pass which makes them reach has run.
fn reach(instruction: &Instruction, are_placed: bool) -> Option<RangeInclusive<i64>> {
    Some(match instruction.opcode.as_str() {
        "tCBZ" | "tCBNZ" => 2..=130,
        "tTBB_JT" | "t2TBB_JT" => 2..=514,
        "tTBH_JT" | "t2TBH_JT" => 2..=131_074,
        _ if !are_placed => return None,
        "tBcc" => -252..=258,
        "tB" => -2044..=2050,
        "tLDRpci" | "tLEApcrel" | "tLEApcrelJT" => 2..=1024,
        "VLDRH" => -510..=518,
        "VLDRS" | "VLDRD" => -1020..=1028,
        "LDRcp" | "LDRi12" | "LDRBi12" | "t2LEApcrel" | "t2LEApcrelJT" => -4095..=4103,
        opcode if opcode.starts_with("t2LDR") && opcode.ends_with("pci") => -4095..=4099,
        _ => return None,
    })
}

fn least_size(program: &Program, instruction: &Instruction) -> i64 {
    match (instruction.opcode.as_str(), instruction.operands.get(1)) {
        _ if is_data(instruction) => islands::size(program.function, instruction).unwrap_or(0) as i64,
        ("SPACE", Some(&Operand::Imm(bytes))) => bytes.clamp(0, u32::MAX.into()),
        _ if program.model.opcode(instruction).is_none() => 0,
        ("t2IT" | "t2BR_JT", _) => 2,
        (opcode, _) if opcode.starts_with("t2") || opcode.starts_with("tBL") && !opcode.starts_with("tBLXr") => 4,
        (opcode, _) if opcode.starts_with('t') => 2,
        (opcode, _) if opcode.starts_with('V') || is_arm_opcode(instruction) => 4,
        _ => 0,
    }
}

/// Where things lie, in bytes from the function's start.
#[derive(Default)]
struct Offsets {
    instructions: Vec<i64>,
    blocks: Vec<i64>,
    data: BTreeMap<Label, i64>,
}

impl Offsets {
    fn of(program: &Program) -> Offsets {
        let (mut offsets, mut at) = (Offsets::default(), 0);
        for block in &program.function.blocks {
            offsets.blocks.push(at);
            for instruction in &block.instructions {
                offsets.instructions.push(at);
                if is_data(instruction) {
                    offsets.data.extend(islands::label(program.function, instruction).map(|label| (label, at)));
                }
                at += least_size(program, instruction);
            }
        }
        offsets
    }

    /// All that the instruction must reach.
    fn targets(&self, function: &Function, instruction: &Instruction) -> Vec<i64> {
        if let Some(table) = table_of(instruction).filter(|_| instruction.opcode.ends_with("_JT")) {
            return function.jump_tables[table as usize].blocks.iter().map(|to| self.blocks[to.0 as usize]).collect();
        }
        let blocks = instruction.operands.iter().filter_map(|operand| match operand {
            Operand::Block(to) => Some(self.blocks[to.0 as usize]),
            _ => None,
        });
        blocks.chain(islands::label(function, instruction).and_then(|label| self.data.get(&label).copied())).collect()
    }
}

pub(super) fn breaches(program: &Program) -> Vec<Breach> {
    let (function, are_placed) = (program.function, has_islands(program.function));
    if function.instructions().all(|instruction| reach(instruction, are_placed).is_none()) {
        return Vec::new();
    }
    let offsets = Offsets::of(program);
    let falls_short = |&(instruction, at): &(&Instruction, &i64)| {
        reach(instruction, are_placed)
            .is_some_and(|reach| offsets.targets(function, instruction).iter().any(|to| !reach.contains(&(to - at))))
    };
    let short = function.instructions().zip(&offsets.instructions).filter(falls_short);
    short.map(|(instruction, _)| Breach::fault(instruction, "a label is out of its instruction's reach")).collect()
}
