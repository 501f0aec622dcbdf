//! Instructions that change no value only where they are well placed.

use mirtv_ir::{Function, Instruction, Operand};
use mirtv_machine::Breach;

use super::roles::{self, Role, role};
use super::traffic::{self, Family};
use crate::chip::Chip;

pub(super) fn breaches(chip: Chip, function: &Function) -> Vec<Breach> {
    let mut found = Vec::new();
    for block in &function.blocks {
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
