//! Two functions that do the same work, instruction by instruction, and differ in what stands between.

use mirtv_ir::{Block, Function, Instruction, Operand};
use mirtv_machine::{Breach, Program};

use super::memory_model::{self, MemoryModel};
use super::roles::{Role, immediates, role, starts_with_any};
use super::traffic::{self, Family};
use crate::chip::Chip;

fn work<'b>(chip: Chip, block: &'b Block) -> impl Iterator<Item = &'b Instruction> {
    block.instructions.iter().filter(move |it| role(chip, it) == Role::Work)
}

/// The indices of the operands that hold a wait, which is longer the lower they are. The last comes first.
pub(super) fn wait_fields(instruction: &Instruction) -> impl Iterator<Item = usize> {
    let count = match traffic::family(instruction) {
        Some(Family::Parameter) if instruction.opcode.starts_with("DS_") => 2,
        Some(Family::Parameter) => 1,
        _ => usize::from(starts_with_any(instruction, &["V_INTERP_"]) && instruction.opcode.contains("_inreg")),
    };
    immediates(instruction).rev().take(count).map(|field| field.0)
}

/// Whether they are one instruction. The offset of a symbol may count the padding before it.
fn is_alike(ours: &Instruction, theirs: &Instruction) -> bool {
    let is_timing = |index| {
        memory_model::policy(ours).is_some_and(|policy| policy.0 == index) || wait_fields(ours).any(|it| it == index)
    };
    let is_alike = |(index, operands): (usize, (&Operand, &Operand))| match operands {
        (Operand::Reg(ours), Operand::Reg(theirs)) => ours.reg == theirs.reg,
        (Operand::Symbol(ours), Operand::Symbol(theirs)) => ours.symbol == theirs.symbol,
        (ours, theirs) => ours == theirs || is_timing(index),
    };
    (&ours.opcode, ours.operands.len()) == (&theirs.opcode, theirs.operands.len())
        && ours.operands.iter().zip(&theirs.operands).enumerate().all(is_alike)
}

pub(super) fn is_aligned(chip: Chip, before: &Function, after: &Function) -> bool {
    let is_same_block = |(ours, theirs): (&Block, &Block)| {
        ours.successors == theirs.successors
            && work(chip, ours).count() == work(chip, theirs).count()
            && work(chip, ours).zip(work(chip, theirs)).all(|(ours, theirs)| is_alike(ours, theirs))
    };
    before.blocks.len() == after.blocks.len() && before.blocks.iter().zip(&after.blocks).all(is_same_block)
}

/// Whether an access of an aligned pair has another cache policy.
pub(super) fn changes_policy(chip: Chip, before: &Function, after: &Function) -> bool {
    let policies = |function: &Function| -> Vec<_> {
        function.blocks.iter().flat_map(|block| work(chip, block)).filter_map(memory_model::policy).collect()
    };
    policies(before) != policies(after)
}

/// Gives the input the cache policies and the built-in waits of an aligned output, where those only do more.
pub(super) fn adopt_operands(chip: Chip, before: &mut Function, after: &Program) {
    let model = MemoryModel::new(chip, after.triple);
    let ours = before.blocks.iter_mut().flat_map(|block| &mut block.instructions);
    let theirs = after.function.blocks.iter().flat_map(|block| work(chip, block));
    for (ours, theirs) in ours.filter(|it| role(chip, it) == Role::Work).zip(theirs) {
        if let Some(((index, old), (_, new))) = memory_model::policy(ours).zip(memory_model::policy(theirs))
            && model.may_raise(ours, old, new)
        {
            ours.operands[index] = Operand::Imm(new);
        }
        // A load of a parameter is checked by itself for its first.
        let free = wait_fields(theirs).last().filter(|_| traffic::family(theirs) == Some(Family::Parameter));
        for index in wait_fields(theirs) {
            if let (Operand::Imm(old), &Operand::Imm(new)) = (&mut ours.operands[index], &theirs.operands[index])
                && ((0..*old).contains(&new) || free == Some(index))
            {
                *old = new;
            }
        }
    }
}

/// Where an aligned output lacks an instruction of the input's that `is_kept` picks, between the same two that do work.
pub(super) fn lost_padding(chip: Chip, [before, after]: [&Function; 2], is_kept: impl Fn(Role) -> bool) -> Vec<Breach> {
    let (is_work, mut found) = (|it: &Instruction| role(chip, it) == Role::Work, Vec::new());
    for (ours, theirs) in before.blocks.iter().zip(&after.blocks) {
        let mut ends = work(chip, theirs);
        for (old, new) in ours.instructions.split(is_work).zip(theirs.instructions.split(is_work)) {
            let line = ends.next().or(theirs.instructions.last()).map_or(after.line, |end| end.line);
            let old: Vec<_> = old.iter().filter(|it| is_kept(role(chip, it))).collect();
            if !keeps(&old, new) {
                found
                    .push(Breach { line, ..Breach::doubt(old[0], "a wait state is dropped, which a hazard may need") });
            }
        }
    }
    found
}

/// `S_NOP`s may be merged or split, and so may waits for the ALU.
fn keeps(old: &[&Instruction], new: &[Instruction]) -> bool {
    let is_nop = |it: &&Instruction| it.opcode == "S_NOP";
    let idle = |nops: &mut dyn Iterator<Item = &Instruction>| nops.map(super::hazards::wait_states).sum::<u32>();
    let mut left = new;
    let is_found = |wanted: &&Instruction| {
        let is_shared = wanted.opcode == "S_WAITCNT_DEPCTR";
        let serves = |it: &Instruction| match (&it.operands[..], &wanted.operands[..]) {
            _ if it.opcode != wanted.opcode => false,
            ([Operand::Imm(ours)], [Operand::Imm(theirs)]) if is_shared => ours & !theirs & 0xffff == 0,
            _ => is_alike(it, wanted),
        };
        left.iter().position(serves).map(|place| left = &left[place + usize::from(!is_shared)..]).is_some()
    };
    idle(&mut old.iter().copied().filter(is_nop)) <= idle(&mut new.iter().filter(is_nop))
        && old.iter().filter(|it| !is_nop(it)).all(is_found)
}
