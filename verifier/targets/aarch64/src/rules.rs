//! What the linker and the processor ask of a function beyond the meanings of its instructions.

use mirtv_ir::{Block, BlockId, Instruction, Operand, Reg, RegFlags, Symbol};
use mirtv_machine::{Breach, Program, is_marker, register_operands};

/// The hints at which a call may land: `BTI c`, `BTI jc`, `PACIASP` and `PACIBSP`.
const CALL_PADS: [i64; 4] = [34, 38, 25, 27];
/// Those at which a jump may: `BTI j` and `BTI jc`.
const JUMP_PADS: [i64; 2] = [36, 38];

pub(super) fn breaches(program: &Program) -> Vec<Breach> {
    let mut found = crate::features::breaches(program);
    found.extend(missing_pads(program));
    for instruction in program.function.instructions() {
        found.extend(direct_reference(program, instruction));
        found.extend(short_entries(program, instruction));
    }
    found
}

/// A move between W registers that does not say that it writes the X register is a copy to LLVM.
pub(super) fn is_narrow_copy(instruction: &Instruction) -> bool {
    let [_, Operand::Reg(zero), _, Operand::Imm(0), ..] = &instruction.operands[..] else { return false };
    instruction.opcode == "ORRWrs"
        && zero.reg == Reg::Physical("wzr".into())
        && !register_operands(instruction).any(|it| it.flags.contains(RegFlags::DEF | RegFlags::IMPLICIT))
}

fn begins_with_pad(block: &Block, pads: &[i64]) -> bool {
    let mut code = block.instructions.iter().filter(|found| !is_marker(found) && found.opcode != "EMITBKEY");
    code.next().is_some_and(|first| match first.opcode.as_str() {
        "HINT" => pads.iter().any(|&pad| first.operands.first() == Some(&Operand::Imm(pad))),
        opcode => pads == CALL_PADS && ["PACIASP", "PACIBSP", "PAUTH_PROLOGUE"].contains(&opcode),
    })
}

/// Most functions have no pads at all, and then the input's breaches excuse these.
fn missing_pads(program: &Program) -> Vec<Breach> {
    let function = program.function;
    let breach = |block: &Block, rule| {
        let line = block.instructions.first().map_or(function.line, |first| first.line);
        Breach { line, ..Breach::fault(program.end, rule) }
    };
    let entry = function.blocks.first().filter(|entry| !begins_with_pad(entry, &CALL_PADS));
    let listed = |id: BlockId| function.jump_tables.iter().any(|table| table.blocks.contains(&id));
    let blocks = (0..).map(BlockId).zip(&function.blocks);
    let mut targets = blocks.filter(|&(id, block)| block.address_taken || listed(id)).map(|(_, block)| block);
    let bare = targets.find(|block| !begins_with_pad(block, &JUMP_PADS));
    let entry = entry.map(|block| breach(block, "the function does not begin with a landing pad"));
    entry.into_iter().chain(bare.map(|block| breach(block, "an indirect branch's target has no landing pad"))).collect()
}

/// `ADRP` reaches only what lies near the code, which a weak symbol that is null does not.
fn direct_reference(program: &Program, instruction: &Instruction) -> Option<Breach> {
    instruction.operands.iter().find_map(|operand| {
        let Operand::Symbol(operand) = operand else { return None };
        let Symbol::Global(name) = &operand.symbol else { return None };
        let global = program.module.globals.get(name).filter(|_| operand.target_flags == ["aarch64-page"])?;
        let breach = Breach::fault(instruction, "a weak symbol is reached without its table entry");
        global.may_be_null.then(|| breach.about(name.clone()))
    })
}

/// An entry of one or two bytes counts words from the table's first target, so the code must have its final size.
fn short_entries(program: &Program, instruction: &Instruction) -> Option<Breach> {
    let bits: u32 = instruction.opcode.strip_prefix("JumpTableDest")?.parse().ok().filter(|&bits| bits < 32)?;
    let table = instruction.operands.iter().find_map(|operand| match operand {
        Operand::Symbol(operand) if let Symbol::JumpTable(table) = operand.symbol => Some(table),
        _ => None,
    })?;
    let blocks = program.function.jump_tables[table as usize].blocks.iter();
    let between = &program.function.blocks[blocks.clone().min()?.0 as usize..blocks.max()?.0 as usize];
    let is_real = |found: &&Instruction| !is_marker(found) && !found.opcode.contains('_');
    let words = between.iter().flat_map(|block| &block.instructions).filter(is_real).count();
    (!program.allocated || words >> bits > 0)
        .then(|| Breach::fault(instruction, "a jump table's entries may be too small for its targets"))
}
