//! The branch by which a wave ends once all its lanes are killed, which is what `SI_EARLY_TERMINATE_SCC0` stands for.

use mirtv_ir::{Block, Function, Instruction, Operand, Reg, RegFlags, RegOperand};
use mirtv_machine::{Program, register_operands};

use crate::chip::Chip;

pub(super) const PSEUDO: &str = "SI_EARLY_TERMINATE_SCC0";

/// The targets of an export.
const COLOUR: i64 = 0;
const DEPTH: i64 = 8;
const NOWHERE: i64 = 9;

/// Where a pixel shader must send its last export, if the hardware waits for one.
fn last_export(program: &Program) -> Option<i64> {
    let has = |attribute, by_default| program.attribute(attribute).map_or(by_default, |value| value != "0");
    let (has_colour, has_depth) = (has("amdgpu-color-export", true), has("amdgpu-depth-export", false));
    let generation = Chip::of(program).generation;
    let target = if generation < 11 {
        NOWHERE
    } else if has_colour {
        COLOUR
    } else {
        DEPTH
    };
    (program.calling_convention() == "amdgpu_ps" && (has_colour || has_depth || generation < 10)).then_some(target)
}

/// Whether it switches all lanes off, makes an empty export if one is due, and ends the wave.
fn is_exit(program: &Program, block: &Block) -> bool {
    let [clear, between @ .., end] = &block.instructions[..] else { return false };
    let (opcode, exec) =
        if Chip::of(program).wave_size() == 32 { ("S_MOV_B32", "exec_lo") } else { ("S_MOV_B64", "exec") };
    let clears =
        matches!(&clear.operands[..], [Operand::Reg(to), Operand::Imm(0)] if to.reg == Reg::Physical(exec.into()));
    let is_empty_export = |export: &Instruction, target: i64| {
        // After the four sources: that `exec` says which pixels are valid, no compression, and no channel.
        matches!(export.operands[..], [Operand::Imm(to), _, _, _, _, Operand::Imm(1 | -1), Operand::Imm(0), Operand::Imm(0), ..]
            if to == target && export.opcode == "EXP_DONE")
    };
    (clear.opcode == opcode && clears && end.opcode == "S_ENDPGM")
        && match (between, last_export(program)) {
            ([], None) => true,
            ([export], Some(target)) => is_empty_export(export, target),
            _ => false,
        }
}

/// Spells each such branch as the pseudo, and each pseudo with its operands in one order.
pub(super) fn join(program: &Program, function: &mut Function) {
    let exits: Vec<_> = function.blocks.iter().map(|block| is_exit(program, block)).collect();
    for (place, block) in function.blocks.iter_mut().enumerate() {
        let mut joined = Vec::new();
        for instruction in &mut block.instructions {
            match (instruction.opcode.as_str(), instruction.operands.first()) {
                ("S_CBRANCH_SCC0", Some(&Operand::Block(exit))) if exits[exit.0 as usize] => joined.push(exit),
                (PSEUDO, _) => {}
                _ => continue,
            }
            let is_condition = |operand: &&RegOperand| operand.reg == Reg::Physical("scc".into());
            let condition = register_operands(instruction).find(is_condition).cloned();
            let exec = RegOperand::new(Reg::Physical("exec".into()), RegFlags::IMPLICIT);
            instruction.operands = condition.into_iter().chain([exec]).map(Operand::Reg).collect();
            instruction.opcode = PSEUDO.into();
        }
        let may_fall = block.instructions.last().is_none_or(|last| !["S_BRANCH", "S_ENDPGM"].contains(&&*last.opcode));
        let is_reached = |exit: &mirtv_ir::BlockId| {
            may_fall && exit.0 as usize == place + 1
                || block.instructions.iter().any(|it| it.operands.contains(&Operand::Block(*exit)))
        };
        joined.retain(|exit| !is_reached(exit));
        block.successors.retain(|next| !joined.contains(next));
    }
}
