//! What each instruction is there for.

use mirtv_ir::{Instruction, Operand, Reg, RegFlags, RegOperand};
use mirtv_machine::{has_mask, is_def, is_marker, register_operands};

use super::counters;
use crate::chip::Chip;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Role {
    Work,
    /// The head of a bundle.
    Head,
    /// It only makes the code faster.
    Hint,
    /// It only takes time, or waits for the ALU.
    Padding,
    /// It moves a register to itself, which cures some hazards.
    IdleMove,
    /// It waits for a counter.
    Wait,
    /// It writes a cache back, or invalidates one.
    Control,
    Fence,
}

#[rustfmt::skip]
const CONTROLS: [&str; 12] = [
    "BUFFER_WBINVL1", "BUFFER_WBINVL1_SC", "BUFFER_WBINVL1_VOL", "BUFFER_GL0_INV", "BUFFER_GL1_INV", "BUFFER_INV",
    "BUFFER_INVL2", "BUFFER_WBL2", "GLOBAL_INV", "GLOBAL_WB", "GLOBAL_WBINV", "S_DCACHE_WB",
];

/// Pseudos of which the assembly has nothing.
#[rustfmt::skip]
const SILENT: [&str; 11] = [
    "IMPLICIT_DEF", "WAVE_BARRIER", "SCHED_BARRIER", "SCHED_GROUP_BARRIER", "IGLP_OPT", "SI_MASKED_UNREACHABLE",
    "FAKE_USE", "ATOMIC_FENCE", "PSEUDO_PROBE", "MEMBARRIER", "ARITH_FENCE",
];

/// The message by which a wave gives up its vector registers, from gfx11.
const RELEASE: i64 = 3;

pub(super) fn role(chip: Chip, instruction: &Instruction) -> Role {
    match instruction.opcode.as_str() {
        "BUNDLE" => Role::Head,
        _ if instruction.trailer.0.contains("instr-symbol") => Role::Work,
        "ATOMIC_FENCE" => Role::Fence,
        _ if counters::limits(chip, instruction).is_some() => Role::Wait,
        _ if releases_registers(chip, instruction) => Role::Padding,
        // In a test, implicit operands stand for uses.
        _ if register_operands(instruction).any(|it| is_implicit(it) && !is_exec(it)) => Role::Work,
        "S_DELAY_ALU" | "S_CLAUSE" | "S_INST_PREFETCH" => Role::Hint,
        "S_NOP" | "V_NOP_e32" | "DS_NOP" | "S_WAITCNT_DEPCTR" | "S_SETPRIO" => Role::Padding,
        opcode if CONTROLS.contains(&opcode) => Role::Control,
        "S_MOV_B32" if matches!(&instruction.operands[..], [Operand::Reg(to), Operand::Imm(_)] if is_named(to, "sgpr_null")) => {
            Role::Padding
        }
        _ if is_idle_move(instruction) => Role::IdleMove,
        _ => Role::Work,
    }
}

fn is_idle_move(instruction: &Instruction) -> bool {
    let ("S_MOV_B32" | "S_MOV_B64" | "V_MOV_B32_e32", [Operand::Reg(to), Operand::Reg(from), rest @ ..]) =
        (instruction.opcode.as_str(), &instruction.operands[..])
    else {
        return false;
    };
    from.reg == to.reg
        && !from.flags.contains(RegFlags::UNDEF)
        && !to.flags.contains(RegFlags::DEAD)
        && rest.iter().all(|it| matches!(it, Operand::Reg(it) if !is_def(it)))
}

pub(super) fn releases_registers(chip: Chip, instruction: &Instruction) -> bool {
    match (instruction.opcode.as_str(), instruction.operands.first()) {
        ("S_SENDMSG", Some(Operand::Imm(RELEASE))) => chip.generation >= 11,
        ("S_ALLOC_VGPR", Some(Operand::Imm(0))) => true,
        _ => false,
    }
}

pub(super) fn is_silent(instruction: &Instruction) -> bool {
    is_marker(instruction) || SILENT.contains(&instruction.opcode.as_str())
}

pub(super) fn is_implicit(operand: &RegOperand) -> bool {
    operand.flags.contains(RegFlags::IMPLICIT)
}

pub(super) fn is_named(operand: &RegOperand, prefix: &str) -> bool {
    matches!(&operand.reg, Reg::Physical(name) if name.starts_with(prefix))
}

pub(super) fn is_exec(operand: &RegOperand) -> bool {
    is_named(operand, "exec")
}

pub(super) fn is_vector(operand: &RegOperand) -> bool {
    is_named(operand, "vgpr") || is_named(operand, "agpr")
}

pub(super) fn starts_with_any(instruction: &Instruction, prefixes: &[&str]) -> bool {
    prefixes.iter().any(|prefix| instruction.opcode.starts_with(prefix))
}

/// Whether another function runs next, which begins by waiting for all that it might use.
pub(super) fn is_call(instruction: &Instruction) -> bool {
    has_mask(instruction)
        || starts_with_any(instruction, &["SI_CALL", "SI_TCRETURN", "SI_CS_CHAIN_TC", "S_SWAPPC", "S_CALL_"])
}

/// Whether a caller or an epilogue runs next, which takes it that only stores are in flight.
pub(super) fn is_return(instruction: &Instruction) -> bool {
    starts_with_any(instruction, &["SI_RETURN", "S_SETPC_B64", "SI_WHOLE_WAVE_FUNC_RETURN"])
}

/// Each with its index.
pub(super) fn immediates(instruction: &Instruction) -> impl DoubleEndedIterator<Item = (usize, i64)> {
    let operands = instruction.operands.iter().enumerate();
    operands.filter_map(|(index, operand)| if let Operand::Imm(value) = operand { Some((index, *value)) } else { None })
}
