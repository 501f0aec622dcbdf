//! The physical registers that an instruction must say that it writes, and those that it must leave alone.

use mirtv_ir::{Instruction, RegFlags, RegOperand};
use mirtv_machine::{Breach, FrameRegister, Program, Register, is_def, is_marker};

pub fn breaches(program: &Program) -> Vec<Breach> {
    let frame = if program.has_prologue() { Vec::new() } else { program.model.isa.frame_registers(program) };
    let mut found = Vec::new();
    for instruction in program.function.instructions().filter(|instruction| !is_marker(instruction)) {
        found.extend(unnamed_write(program, instruction));
        found.extend(frame.iter().filter_map(|reserved| write_of(reserved, program, instruction)));
        found.extend(operand_in_clobber(program, instruction));
    }
    found
}

/// The prologue saves the return address only if some operand says that it is lost.
fn unnamed_write<'a>(program: &Program<'a>, instruction: &'a Instruction) -> Option<Breach> {
    let results = program.physical(instruction).filter(|(operand, ..)| is_def(operand)).map(|(.., result)| result);
    let is_named = |name| program.model.register(name).is_none_or(|it| program.model.keeps_live(results.clone(), it));
    let unnamed = program.model.isa.required_writes(instruction).iter().find(|name| !is_named(name))?;
    Some(Breach::fault(instruction, "a call writes a register without saying so").about(*unnamed))
}

/// A generic opcode that moves the stack pointer counts too, and so excuses the instruction that it becomes. What
/// inline assembly clobbers is its author's choice.
fn write_of<'a>(reserved: &FrameRegister, program: &Program<'a>, instruction: &'a Instruction) -> Option<Breach> {
    let register = program.model.register(&reserved.name)?;
    let is_written = |(operand, _, result): (&RegOperand, _, &Register)| {
        is_def(operand) && !is_clobber(instruction, operand) && result.overlaps(register)
    };
    let is_hidden = program.hidden_write(instruction).is_some_and(|unit| register.units().eq([unit]));
    (is_hidden || program.physical(instruction).any(is_written))
        .then(|| Breach::fault(instruction, "a register that the frame needs is overwritten").about(reserved.role))
}

fn is_clobber(instruction: &Instruction, operand: &RegOperand) -> bool {
    operand.flags.contains(RegFlags::DEF | RegFlags::IMPLICIT | RegFlags::EARLY_CLOBBER)
        && instruction.opcode.starts_with("INLINEASM")
}

/// Inline assembly may use a clobbered register at any time. Only its author may put an operand there.
fn operand_in_clobber<'a>(program: &Program<'a>, instruction: &'a Instruction) -> Option<Breach> {
    let is_allocated = |flags: RegFlags| flags & (RegFlags::RENAMABLE | RegFlags::UNDEF) == RegFlags::RENAMABLE;
    let holds_operand = |clobbered: &Register| {
        program.physical(instruction).any(|(operand, _, register)| {
            is_allocated(operand.flags) && !is_clobber(instruction, operand) && register.overlaps(clobbered)
        })
    };
    let mut clobbers = program.physical(instruction).filter(|(operand, ..)| is_clobber(instruction, operand));
    clobbers
        .any(|(.., clobbered)| holds_operand(clobbered))
        .then(|| Breach::fault(instruction, "an operand of inline assembly is in a register that it clobbers"))
}
