//! What the last passes and the printer need of a function, and do not check.

use mirtv_ir::{Instruction, Operand, Reg, RegFlags, RegOperand, Symbol};
use mirtv_machine::{Breach, Program, is_def};

/// The prologue's pass puts a stack object's offset into the immediate of an addition or an access. A subtraction would
/// turn it round, and a register's offset leaves no room for it.
pub fn misplaced_objects<'a>(program: &Program<'a>) -> impl Iterator<Item = Breach> {
    let breach = |instruction: &'a Instruction| {
        let is_object = |it: &Operand| matches!(it, Operand::Symbol(it) if matches!(it.symbol, Symbol::Stack(_)));
        let (place, opcode) =
            (instruction.operands.iter().position(is_object)?, instruction.opcode.trim_start_matches("t2"));
        let is_indexed = matches!(instruction.operands.get(place + 1), Some(operand @ Operand::Reg(next))
            if next.reg != Reg::None && !next.flags.contains(RegFlags::IMPLICIT) && !program.is_symbolic(operand));
        if opcode.starts_with("SUB") {
            return Some(Breach::fault(instruction, "a stack object is the operand of a subtraction"));
        }
        let is_result = |operand: &RegOperand| is_def(operand) && !operand.flags.contains(RegFlags::DEAD);
        if program.physical(instruction).any(|it| is_result(it.0) && ["nzcv", "cpsr"].contains(&it.1.as_str()))
            && !opcode.starts_with("INLINEASM")
            && opcode != "tADDframe"
        {
            return Some(Breach::doubt(instruction, "flags are set from a stack object's address"));
        }
        let is_real = ["ADD", "LD", "ST", "PRF", "PLD"].iter().any(|stem| opcode.starts_with(stem));
        (is_real && is_indexed).then(|| Breach::doubt(instruction, "a register is added to a stack object's address"))
    };
    program.function.instructions().filter_map(breach)
}

/// `least` is the size of the smallest instruction, in bytes.
pub fn underaligned(program: &Program, least: u64) -> Option<Breach> {
    let stated = program.function.other_values().find(|(key, _)| *key == "alignment");
    // llc reads a function that states none as aligned to a byte, and prints that back. A selector's output that is typed
    // without the key makes no claim.
    let alignment = stated.map_or((!program.is_translation).then_some(1), |(_, stated)| stated.parse::<u64>().ok())?;
    (alignment < least)
        .then(|| Breach::in_header(program, "the function is less aligned than its instructions must be"))
}
