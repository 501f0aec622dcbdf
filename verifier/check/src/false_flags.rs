//! Flags that make poison of bits which are the function's own to choose.
//!
//! llc's legalizer keeps `nuw` on a sum that it has widened with arbitrary bits. The input can then choose to overflow,
//! and any output refines it, though the program that it stands for does nothing of the kind.

use std::collections::BTreeSet;

use mirtv_ir::{Flags, Instruction, MemOperand};
use mirtv_machine::{Program, virtual_register};

const MAKE_POISON: Flags =
    Flags::NSW.union(Flags::NUW).union(Flags::EXACT).union(Flags::DISJOINT).union(Flags::NNEG).union(Flags::SAMESIGN);

/// Whether its result has bits that nothing determines.
fn extends_freely(program: &Program, instruction: &Instruction) -> bool {
    let result = || program.function.vreg(virtual_register(instruction.operands.first()?)?).ty;
    let is_narrower =
        |access: &MemOperand| access.ty.zip(result()).is_some_and(|(read, result)| read.bits() < result.bits());
    let opcode = instruction.opcode.as_str();
    opcode == "G_ANYEXT"
        || crate::rules::makes_undef(instruction)
        || instruction.defs > 0 && !opcode.ends_with("EXTLOAD") && instruction.memory.iter().any(is_narrower)
}

/// Whether it is what a legalizer puts in to be rid of such bits, or has no room for them.
fn clears(program: &Program, instruction: &Instruction) -> bool {
    match instruction.opcode.as_str() {
        "G_AND" => instruction.operands.last().and_then(|mask| program.constant(mask)).is_some_and(|mask| mask >= 0),
        opcode => opcode == "G_SEXT_INREG" || opcode.ends_with("CMP") || !instruction.memory.is_empty(),
    }
}

/// The lines that have such a flag, or may.
pub fn lines(program: &Program) -> BTreeSet<u32> {
    let code = || program.function.instructions();
    if !program.has_generic_opcodes
        || program.function.is_llvm_ir()
        || !code().any(|it| it.flags.intersects(MAKE_POISON))
    {
        return BTreeSet::new();
    }
    let mut users = program.users();
    let (mut work, mut found) = (Vec::from_iter(code().filter(|it| extends_freely(program, it))), BTreeSet::new());
    while let Some(maker) = work.pop() {
        let results = maker.operands.iter().take(maker.defs).filter_map(virtual_register);
        for user in results.flat_map(|result| std::mem::take(&mut users[result.0 as usize])) {
            found.extend(user.flags.intersects(MAKE_POISON).then_some(user.line));
            work.extend((!clears(program, user)).then_some(user));
        }
    }
    found
}
