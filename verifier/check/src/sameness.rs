//! Whether two functions are the same code, once what only groups their instructions is left aside.

use mirtv_ir::{Block, Function, Instruction, MemOperand, Operand, RegFlags};
use mirtv_machine::{Program, names_virtual_registers};

/// What this passes over is for the table of facts.
pub(crate) fn is_same([before, after]: &[Program; 2]) -> bool {
    let Function {
        name: _,
        line: _,
        legalized: _,
        reg_bank_selected: _,
        selected: _,
        failed_isel: _,
        tracks_reg_liveness: _,
        vregs: _,
        live_ins,
        stack,
        constants,
        jump_tables,
        jump_table_kind,
        blocks,
        info: _,
        frame: _,
        other_keys: _,
        definition: _,
    } = before.function;
    let other = after.function;
    !before.is_translation
        && !before.has_generic_opcodes
        && !names_virtual_registers(before.function)
        && (before.module.agrees_with(after.module) || before.is_typed && before.module.globals.is_empty())
        && (&before.cpu, &before.features) == (&after.cpu, &after.features)
        && (live_ins, stack) == (&other.live_ins, &other.stack)
        && (constants, jump_tables, jump_table_kind) == (&other.constants, &other.jump_tables, &other.jump_table_kind)
        && constants.iter().all(|entry| entry.value.is_some())
        && are_same(blocks, &other.blocks, is_same_block)
}

fn are_same<T>(ours: &[T], theirs: &[T], is_same: fn(&T, &T) -> bool) -> bool {
    ours.len() == theirs.len() && ours.iter().zip(theirs).all(|(ours, theirs)| is_same(ours, theirs))
}

fn is_same_block(ours: &Block, theirs: &Block) -> bool {
    let [our_code, their_code] =
        [ours, theirs].map(|block| block.instructions.iter().filter(|it| it.opcode != "BUNDLE").collect::<Vec<_>>());
    (ours.address_taken, ours.landing_pad) == (theirs.address_taken, theirs.landing_pad)
        && (&ours.name, &ours.attributes.0) == (&theirs.name, &theirs.attributes.0)
        && (&ours.successors, &ours.live_ins) == (&theirs.successors, &theirs.live_ins)
        && are_same(&our_code, &their_code, |ours, theirs| is_same_instruction(ours, theirs))
}

fn is_same_instruction(ours: &Instruction, theirs: &Instruction) -> bool {
    let Instruction { opcode, flags, operands, defs, memory, bundled: _, line: _, trailer } = ours;
    (opcode, flags, defs, &trailer.0) == (&theirs.opcode, &theirs.flags, &theirs.defs, &theirs.trailer.0)
        && are_same(operands, &theirs.operands, is_same_operand)
        && are_same(memory, &theirs.memory, is_same_access)
}

fn is_same_operand(ours: &Operand, theirs: &Operand) -> bool {
    let (Operand::Reg(ours), Operand::Reg(theirs)) = (ours, theirs) else { return ours == theirs };
    (&ours.reg, &ours.sub, ours.tied_def) == (&theirs.reg, &theirs.sub, theirs.tied_def)
        && ours.flags - RegFlags::INTERNAL == theirs.flags - RegFlags::INTERNAL
}

fn is_same_access(ours: &MemOperand, theirs: &MemOperand) -> bool {
    let (our_spelling, their_spelling) = (&ours.spelling.0, &theirs.spelling.0);
    ours == theirs
        && ours.alias_tags() == theirs.alias_tags()
        && (&our_spelling.pointer, &our_spelling.target_flags)
            == (&their_spelling.pointer, &their_spelling.target_flags)
        && our_spelling.base_alignment == their_spelling.base_alignment
}
