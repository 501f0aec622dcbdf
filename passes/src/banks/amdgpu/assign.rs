//! Giving every register a bank, with copies where an instruction needs an operand in another.

use mirtv_ir::{Function, Instruction, RegFlags, VReg};

use super::operands::{Bank, scalar_operands};
use super::uniformity::scalars;
use crate::banks::repair::{copy, repair};
use crate::edit::{NewRegisters, defined_by, name_of, operand};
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

/// A truncation gives a low bit, which only a copy makes into a lane mask.
fn copy_truncations_to_masks(function: &mut Function) {
    let mut new = NewRegisters::of(function);
    for block in 0..function.blocks.len() {
        for mut user in std::mem::take(&mut function.blocks[block].instructions) {
            let mask = defined_by(&user)
                .next()
                .filter(|&result| user.opcode == "G_TRUNC" && Bank::of(function, result) == Some(Bank::Mask));
            let after = mask.map(|mask| {
                let low = new.add(function, Some(S1), Bank::Vector.name());
                user.operands[0] = operand(low, RegFlags::DEF);
                copy(mask, low, user.line)
            });
            function.blocks[block].instructions.extend([user].into_iter().chain(after));
        }
    }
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
    repair(function, |function, user, index, register| {
        needed(function, user, index, register)
            .filter(|&bank| Some(bank) != Bank::of(function, register))
            .map(Bank::name)
    });
    copy_truncations_to_masks(function);
    true
}
