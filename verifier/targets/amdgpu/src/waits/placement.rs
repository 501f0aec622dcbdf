//! Instructions that change no value only where they are well placed.

use mirtv_ir::{Function, Instruction, Operand};
use mirtv_machine::Breach;

use super::roles::{self, Role, role};
use super::traffic::{self, Family};
use crate::chip::Chip;

pub(super) fn breaches(chip: Chip, function: &Function) -> Vec<Breach> {
    let mut found = Vec::new();
    for block in &function.blocks {
        found.extend(
            under_index_mode(&block.instructions)
                .map(|it| super::unmodelled(it, "an instruction that an index changes").about(it.opcode.clone())),
        );
        for (place, instruction) in block.instructions.iter().enumerate() {
            let mut later = block.instructions[place + 1..].iter().filter(|it| !roles::is_silent(it));
            if instruction.opcode == "S_CLAUSE" && !is_clause(instruction, later.clone()) {
                found.push(Breach::doubt(instruction, "a clause is not all accesses of one kind"));
            } else if roles::releases_registers(chip, instruction)
                && !later
                    .find(|it| role(chip, it) == Role::Work)
                    .is_some_and(|next| next.opcode.starts_with("S_ENDPGM"))
            {
                found.push(Breach::doubt(instruction, "the wave gives up its registers before its end"));
            }
        }
    }
    found
}

/// What runs while `m0` is added to vector registers' numbers, and is not written for that. The mode must be switched
/// off within its block.
fn under_index_mode(code: &[Instruction]) -> impl Iterator<Item = &Instruction> {
    let starts = code.iter().enumerate().filter(|found| found.1.opcode == "S_SET_GPR_IDX_ON");
    starts.flat_map(|(place, _)| {
        let length = code[place..].iter().position(|it| it.opcode == "S_SET_GPR_IDX_OFF");
        let is_plain = |it: &&Instruction| it.opcode.starts_with("V_") && !it.opcode.contains("_indirect");
        let is_changed =
            move |it: &&Instruction| length.is_none() || is_plain(it) || it.opcode == "COPY" || roles::is_call(it);
        code[place..place + length.unwrap_or(1)].iter().filter(is_changed)
    })
}

/// `S_CLAUSE` counts the instructions after it, less one.
fn is_clause<'i>(head: &Instruction, later: impl Iterator<Item = &'i Instruction>) -> bool {
    let Some(&Operand::Imm(bits)) = head.operands.first() else { return false };
    let length = (bits & 63) as usize + 1;
    let members: Vec<_> = later.take(length).collect();
    let first = members.first().and_then(|first| traffic::family(first));
    members.len() == length
        && matches!(first, Some(Family::Vector | Family::Flat | Family::Scalar | Family::Local))
        && members.iter().all(|member| member.opcode == "S_NOP" || traffic::family(member) == first)
}
