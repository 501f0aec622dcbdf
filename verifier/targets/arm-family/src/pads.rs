//! The marks at which a processor that enforces branch targets lets an indirect branch arrive.

use mirtv_ir::{Block, BlockId, Instruction, Operand, Scope};
use mirtv_machine::{Breach, Program, Weight, is_marker};

#[derive(Clone, Copy, PartialEq)]
pub enum Arrival {
    Call,
    Jump,
}

/// Most functions have no pads at all, and then the input's breaches excuse these. `is_pad` tells the instructions
/// that take such an arrival.
pub fn missing(program: &Program, is_pad: fn(&Instruction, Arrival) -> bool) -> Vec<Breach> {
    let function = program.function;
    let begins_with_pad = |block: &Block, arrival| {
        let mut code = block.instructions.iter().filter(|found| !is_marker(found) && found.opcode != "EMITBKEY");
        code.next().is_some_and(|first| is_pad(first, arrival))
    };
    // LLVM IR only asks for them, and one of the last passes adds them.
    let weight = match program.is_translation {
        false => Weight::Fault,
        true if program.enforces_branch_targets() && program.has_prologue() => Weight::Doubt,
        true => return Vec::new(),
    };
    // Once the pass that adds them has run, an input that has none excuses nothing.
    let has_jump_pad = function.blocks.iter().any(|block| begins_with_pad(block, Arrival::Jump));
    let first = function.instructions().find(|found| !is_marker(found));
    let has_begun = has_jump_pad || first.is_some_and(|first| is_pad(first, Arrival::Call) && is_bare_pad(first));
    let is_exported = program.module.globals.get(&function.name).is_some_and(|own| own.scope == Scope::Program);
    let breach = |block: &Block, rule, is_due: bool| {
        let line = block.instructions.first().map_or(function.line, |first| first.line);
        Breach { line, weight, rule, about: if has_begun && is_due { "due" } else { "" }.into() }
    };
    let entry = function.blocks.first().filter(|entry| !begins_with_pad(entry, Arrival::Call));
    let mut found =
        Vec::from_iter(entry.map(|block| breach(block, "the function does not begin with a landing pad", is_exported)));
    let is_target = |&(id, block): &(BlockId, &Block)| {
        block.address_taken || block.landing_pad || function.jump_tables.iter().any(|table| table.blocks.contains(&id))
    };
    let bare =
        (0..).map(BlockId).zip(&function.blocks).filter(is_target).filter(|it| !begins_with_pad(it.1, Arrival::Jump));
    // Until some block has one, passes may copy those that have none.
    let counted = if has_jump_pad { usize::MAX } else { 1 };
    found.extend(
        bare.take(counted).map(|(_, block)| breach(block, "an indirect branch's target has no landing pad", true)),
    );
    found
}

/// Whether it is a `BTI` that does nothing else, such as sign the return address.
fn is_bare_pad(instruction: &Instruction) -> bool {
    instruction.opcode == "t2BTI" || matches!(instruction.operands.first(), Some(Operand::Imm(32..)))
}

/// For a call that may return twice, which it would do by an indirect jump.
pub fn unpadded_return(program: &Program, call: &Instruction) -> Breach {
    let weight = if program.callee_has(call, "returns_twice") == Some(false) { Weight::Doubt } else { Weight::Fault };
    Breach { weight, ..Breach::fault(call, "a call that returns twice has no landing pad").about("") }
}
