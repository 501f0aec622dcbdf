//! Giving every register a bank, with copies where an instruction needs an operand in another.

use mirtv_ir::{BlockId, Function, Instruction, Operand, RegFlags, VReg};

use super::operands::{Bank, scalar_operands};
use super::uniformity::scalars;
use crate::edit::{
    NewRegisters, defined_by, instruction, is_branch, is_def, is_phi, name_of, operand, virtual_register,
};
use crate::types::S1;

/// The bank that operand `index` has to be in, if it matters.
fn needed(function: &Function, instruction: &Instruction, index: usize, register: VReg) -> Option<Bank> {
    let (own, is_truth) = (Bank::of(function, register)?, function.vreg(register).ty == Some(S1));
    let result = defined_by(instruction).next().and_then(|result| Bank::of(function, result));
    match name_of(instruction) {
        "G_BRCOND" => (own == Bank::Vector).then_some(Bank::Mask),
        "G_ANYEXT" | "G_ZEXT" | "G_SEXT" | "G_TRUNC" if own == Bank::Mask || result == Some(own) => None,
        "G_ANYEXT" | "G_ZEXT" | "G_SEXT" | "G_TRUNC" => Some(Bank::Vector),
        "llvm.amdgcn.if.break" | "llvm.amdgcn.ballot" => is_truth.then_some(Bank::Mask),
        "llvm.amdgcn.readfirstlane" | "llvm.amdgcn.readlane" | "llvm.amdgcn.icmp" | "llvm.amdgcn.fcmp"
            if index == 2 =>
        {
            Some(Bank::Vector)
        }
        name if name == "G_SI_CALL" || name == "llvm.amdgcn.end.cf" || name.starts_with("llvm.amdgcn.s.") => None,
        _ if !instruction.opcode.starts_with("G_")
            || result == Some(Bank::Scalar)
            || scalar_operands(instruction).0.contains(&index) =>
        {
            None
        }
        _ => Some(if is_truth { Bank::Mask } else { Bank::Vector }),
    }
}

fn copy(to: VReg, from: VReg, line: u32) -> Instruction {
    let mut copy = instruction("COPY", [operand(to, RegFlags::DEF), operand(from, RegFlags::empty())]);
    copy.line = line;
    copy
}

/// Gives the instruction with its repairs around it. Those of a phi go to `on_edges`.
fn repair(
    function: &mut Function,
    new: &mut NewRegisters,
    mut user: Instruction,
    on_edges: &mut Vec<(BlockId, Instruction)>,
) -> Vec<Instruction> {
    let mut before = Vec::new();
    for index in 0..user.operands.len() {
        let Some(register) = virtual_register(&user.operands[index]).filter(|_| !is_def(&user.operands[index])) else {
            continue;
        };
        let Some(bank) =
            needed(function, &user, index, register).filter(|&bank| Some(bank) != Bank::of(function, register))
        else {
            continue;
        };
        let moved = new.add(function, function.vreg(register).ty, bank.name());
        user.operands[index] = operand(moved, RegFlags::empty());
        match user.operands.get(index + 1) {
            Some(&Operand::Block(from)) if is_phi(&user) => on_edges.push((from, copy(moved, register, user.line))),
            _ => before.push(copy(moved, register, user.line)),
        }
    }
    // A truncation gives a low bit, which only a copy makes into a lane mask.
    let mask = defined_by(&user)
        .next()
        .filter(|&result| user.opcode == "G_TRUNC" && Bank::of(function, result) == Some(Bank::Mask));
    let after = mask.map(|mask| {
        let low = new.add(function, Some(S1), Bank::Vector.name());
        user.operands[0] = operand(low, RegFlags::DEF);
        copy(mask, low, user.line)
    });
    before.into_iter().chain([user]).chain(after).collect()
}

pub(super) fn assign_banks(function: &mut Function) -> bool {
    let scalar = scalars(function);
    let truncated: Vec<_> =
        function.instructions().filter(|found| found.opcode == "G_TRUNC").flat_map(defined_by).collect();
    for (number, info) in (0..).zip(&mut function.vregs).filter(|found| found.1.class.is_none()) {
        let bank = match scalar[number as usize] {
            true => Bank::Scalar,
            false if info.ty == Some(S1) && !truncated.contains(&VReg(number)) => Bank::Mask,
            false => Bank::Vector,
        };
        info.class = Some(bank.name().into());
    }
    let (mut new, mut on_edges) = (NewRegisters::of(function), Vec::new());
    for block in 0..function.blocks.len() {
        let instructions = std::mem::take(&mut function.blocks[block].instructions).into_iter();
        function.blocks[block].instructions =
            instructions.flat_map(|user| repair(function, &mut new, user, &mut on_edges)).collect();
    }
    for (from, copy) in on_edges {
        let instructions = &mut function.blocks[from.0 as usize].instructions;
        instructions.insert(instructions.iter().position(is_branch).unwrap_or(instructions.len()), copy);
    }
    function.reg_bank_selected = true;
    true
}
