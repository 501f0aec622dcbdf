//! Shapes that no processor's legalizer leaves, and that a selector may take for others without a word.

use mirtv_ir::{Instruction, Reg, Type};
use mirtv_machine::{Breach, Program, is_def, register_operands, virtual_register};

/// The opcodes that may take a scalar that is narrower than a register. All others would look at its high bits.
const TAKE_NARROW: &str = "G_ANYEXT G_SEXT G_ZEXT G_TRUNC G_ASSERT_* G_CONSTANT_FOLD_BARRIER G_FREEZE G_PHI G_BITCAST \
    G_MERGE_VALUES G_UNMERGE_VALUES G_BUILD_VECTOR* G_INSERT* G_EXTRACT G_DUP G_SELECT G_BRCOND G_STORE G_INDEXED_STORE \
    G_INTRINSIC* G_F* G_STRICT_F* G_IS_FPCLASS G_LROUND G_LLROUND G_VECREDUCE_SEQ_* G_ATOMICRMW_F*";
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
    let is_narrow = |(is_result, ty): (bool, Type)| !is_result && ty.lanes() == 1 && ty.bits() < NARROWEST_REGISTER;
    types(program, instruction).any(is_narrow)
        && !TAKE_NARROW.split_whitespace().any(|pattern| mirtv_ir::fits(pattern, &instruction.opcode))
}

fn is_odd_access<'a>(program: &Program<'a>, instruction: &'a Instruction) -> bool {
    let is_access = instruction.opcode.ends_with("LOAD") || instruction.opcode.ends_with("STORE");
    let ([operand], Some((_, held)), true) = (&instruction.memory[..], types(program, instruction).next(), is_access)
    else {
        return false;
    };
    let (bits, word) = (operand.ty.map_or(held.bits(), Type::bits), program.model.isa.pointer_bits());
    let is_resized = bits < held.bits();
    let is_float = || {
        let register = instruction.operands.first().and_then(virtual_register);
        register.is_some_and(|it| program.function.vreg(it).class.as_deref() == Some("fprb"))
    };
    // A selector for 32 bits goes by the register, and its instructions for floats take no misaligned address.
    is_resized && (held.lanes() > 1 || !bits.is_multiple_of(8))
        || bits > word && operand.ordering.is_some()
        || word == NARROWEST_REGISTER && (is_resized || operand.alignment < 4 && (bits > word || is_float()))
}
