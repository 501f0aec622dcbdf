//! Shapes that no processor's legalizer leaves, and that a selector may take for others without a word.

use mirtv_ir::{Instruction, Reg, Type};
use mirtv_machine::{Breach, Program, is_def, register_operands};

/// The opcodes that work on whole registers, and look at their high bits.
const ON_WORDS: &str = "G_ICMP G_LSHR G_ASHR G_SDIV G_UDIV G_SMIN G_SMAX G_UMIN G_UMAX G_SITOFP G_UITOFP G_CTLZ G_CTTZ \
    G_CTPOP G_ABS G_ROTR";
const NARROWEST_REGISTER: u32 = 32;

pub fn breaches(program: &Program) -> Vec<Breach> {
    if !program.function.legalized || !program.has_generic_opcodes || program.wave.is_some() {
        return Vec::new();
    }
    let generic = program.function.instructions().filter(|found| found.opcode.starts_with("G_"));
    let illegal = generic.filter(|found| is_odd_access(program, found) || is_too_narrow(program, found));
    illegal.map(|found| Breach::doubt(found, "the legalizer has left what is not legal")).collect()
}

fn types<'a>(program: &Program<'a>, instruction: &'a Instruction) -> impl Iterator<Item = (bool, Type)> {
    register_operands(instruction).filter_map(|operand| match operand.reg {
        Reg::Virtual(register) => Some((is_def(operand), program.function.vreg(register).ty?)),
        _ => None,
    })
}

fn is_too_narrow<'a>(program: &Program<'a>, instruction: &'a Instruction) -> bool {
    let first = types(program, instruction).find(|(is_result, _)| !is_result);
    first.is_some_and(|(_, ty)| ty.lanes() == 1 && ty.bits() < NARROWEST_REGISTER)
        && ON_WORDS.split_whitespace().any(|opcode| opcode == instruction.opcode)
}

fn is_odd_access<'a>(program: &Program<'a>, instruction: &'a Instruction) -> bool {
    let is_access = instruction.opcode.ends_with("LOAD") || instruction.opcode.ends_with("STORE");
    let ([operand], Some((_, held)), true) = (&instruction.memory[..], types(program, instruction).next(), is_access)
    else {
        return false;
    };
    let (bits, word) = (operand.ty.map_or(held.bits(), Type::bits), program.model.isa.pointer_bits());
    bits < held.bits() && (held.lanes() > 1 || !bits.is_multiple_of(8))
        || bits > word && (operand.ordering.is_some() || word == NARROWEST_REGISTER && operand.alignment < 4)
}
