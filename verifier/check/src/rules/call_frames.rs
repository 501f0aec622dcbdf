//! The markers around a call, from which the prologue's pass moves the stack pointer.

use mirtv_ir::{BlockId, Instruction, Operand, RegFlags, RegOperand, Symbol};
use mirtv_machine::frame::stack_operands;
use mirtv_machine::{Breach, Program, Unit, has_mask, is_def, is_marker};
use rustc_hash::FxHashSet;

const BEGIN: &str = "ADJCALLSTACKDOWN";
const END: &str = "ADJCALLSTACKUP";

/// The generic opcodes that no target leaves to the runtime library.
const ALWAYS_INLINE: &str = "ADD SUB AND OR XOR SHL LSHR ASHR ICMP SELECT PHI ANYEXT SEXT ZEXT SEXT_INREG TRUNC ASSERT_* CONSTANT* \
    FCONSTANT IMPLICIT_DEF FREEZE FRAME_INDEX BLOCK_ADDR JUMP_TABLE PTR* INTTOPTR BITCAST LOAD SEXTLOAD ZEXTLOAD STORE MERGE_VALUES UNMERGE_VALUES \
    BUILD_VECTOR* CONCAT_VECTORS EXTRACT* INSERT* SHUFFLE_VECTOR BR* FNEG FABS";

pub fn breaches(program: &Program) -> Vec<Breach> {
    let mut found: Vec<_> =
        within_calls(program).into_iter().filter_map(|(it, open)| misplaced(program, it, open)).collect();
    found.extend(program.function.instructions().filter_map(|instruction| false_pop(program, instruction)));
    found.extend(program.function.blocks.iter().flat_map(|block| displaced(program, &block.instructions)));
    if program.has_generic_opcodes && program.wave.is_none() {
        found.extend((0..program.function.blocks.len() as u32).flat_map(|block| intruders(program, BlockId(block))));
    }
    found
}

/// Whether a later pass may put a call in the place of a generic instruction.
pub(super) fn may_become_call(program: &Program, instruction: &Instruction) -> bool {
    let is_thread_local = |operand: &Operand| {
        matches!(operand, Operand::Symbol(it) if matches!(&it.symbol, Symbol::Global(name)
            if program.module.globals.get(name).is_some_and(|global| global.thread_local)))
    };
    match instruction.opcode.strip_prefix("G_") {
        Some("GLOBAL_VALUE") => instruction.operands.iter().any(is_thread_local),
        Some(name) if !program.function.legalized => {
            instruction.memory.iter().any(|access| access.ordering.is_some())
                || !ALWAYS_INLINE.split_whitespace().any(|pattern| mirtv_ir::fits(pattern, name))
        }
        _ => false,
    }
}

/// Such instructions, where a call would overwrite a register that is yet to be read. Any generic instruction
/// may come to overwrite the flags.
fn intruders(program: &Program, block: BlockId) -> Vec<Breach> {
    let (model, mut found) = (program.model, Vec::new());
    let is_lost = |&unit: &Unit| unit != model.isa.stack_pointer() && !model.units[unit].reserved;
    let next = program.cfg.successors(block).iter().map(|&next| program.function.block(next));
    let passed_on = next.filter(|next| !next.landing_pad).flat_map(|next| &next.live_ins);
    let mut live: FxHashSet<_> =
        passed_on.filter_map(|name| model.register(name)).flat_map(|it| it.units()).filter(is_lost).collect();
    for instruction in program.function.block(block).instructions.iter().rev().filter(|found| !is_marker(found)) {
        let units = |are_written| {
            let operands = program.physical(instruction).filter(move |it| is_def(it.0) == are_written);
            let values = operands.filter(|it| !model.isa.float_controls(program).contains(&it.1.as_str()));
            values.flat_map(|it| it.2.units()).filter(is_lost)
        };
        if !live.is_empty() && may_become_call(program, instruction) {
            found.push(Breach::doubt(instruction, "what may become a call lies among the registers of another"));
        } else if instruction.opcode.starts_with("G_") && live.iter().any(|&unit| model.units[unit].is_flags()) {
            found.push(Breach::doubt(instruction, "a generic instruction lies where the flags are live"));
        }
        units(true).for_each(|unit| _ = live.remove(&unit));
        live.extend(units(false));
    }
    found
}

/// The markers and what lies between them, on each path. Each comes with the marker that is open before it.
fn within_calls<'a>(program: &Program<'a>) -> Vec<(&'a Instruction, Option<&'a Instruction>)> {
    if !program.function.instructions().any(is_call_marker) {
        return Vec::new();
    }
    let (mut work, mut seen, mut found) = (vec![(BlockId(0), None)], FxHashSet::default(), Vec::new());
    while let Some((block, mut open)) = work.pop() {
        for instruction in &program.function.block(block).instructions {
            if open.is_some() || is_call_marker(instruction) {
                found.push((instruction, open));
            }
            if is_call_marker(instruction) {
                open = Some(instruction).filter(|marker| marker.opcode == BEGIN);
            }
        }
        let is_new = |next: &&BlockId| seen.insert((**next, open.map(takes_room)));
        work.extend(program.cfg.successors(block).iter().filter(is_new).map(|&next| (next, open)));
    }
    found
}

fn is_call_marker(instruction: &Instruction) -> bool {
    instruction.opcode == BEGIN || instruction.opcode == END
}

fn takes_room(begin: &Instruction) -> bool {
    !matches!(begin.operands.first(), Some(Operand::Imm(0)))
}

/// The markers must take turns. What may become a call stays away while another's arguments lie on the stack, where
/// its own may go. A copy has none there.
fn misplaced(program: &Program, instruction: &Instruction, open: Option<&Instruction>) -> Option<Breach> {
    if is_call_marker(instruction) {
        let is_out_of_turn = open.is_some() == (instruction.opcode == BEGIN);
        return is_out_of_turn
            .then(|| Breach::doubt(instruction, "the markers around a call are unbalanced").about(""));
    }
    let may_overwrite = program.wave.is_none()
        && open.is_some_and(takes_room)
        && !instruction.opcode.starts_with("G_MEM")
        && may_become_call(program, instruction);
    may_overwrite.then(|| Breach::doubt(instruction, "what may become a call lies among the arguments of another"))
}

/// Each target has one way to say that the callee pops nothing, and takes any other number for an amount.
fn false_pop(program: &Program, instruction: &Instruction) -> Option<Breach> {
    let [Operand::Imm(room), Operand::Imm(popped), ..] = instruction.operands[..] else { return None };
    let is_nothing = popped < 0 || popped == 0 && room > 0;
    (instruction.opcode == END && is_nothing && popped != program.model.isa.nothing_popped())
        .then(|| Breach::doubt(instruction, "the end of a call misstates that the callee pops nothing"))
}

/// The instructions that name a stack object or the stack pointer while a callee's pop has yet to be undone. The prologue's pass finds
/// objects from where the stack pointer usually is.
fn displaced<'a>(program: &Program<'a>, code: &'a [Instruction]) -> Vec<Breach> {
    let is_pop = |found: &Instruction| found.opcode == END && matches!(found.operands.get(1), Some(Operand::Imm(1..)));
    let ends = code.iter().enumerate().filter(|found| is_pop(found.1) && !program.moves_for_calls());
    let between = ends.flat_map(|(end, _)| code[..end].iter().rev().take_while(|found| !has_mask(found)));
    let breach = |found, rule| {
        if program.frame_pointer().is_some() { Breach::doubt(found, rule) } else { Breach::fault(found, rule) }
    };
    let users = between.filter(|found| {
        let is_explicit = |operand: &RegOperand| !operand.flags.contains(RegFlags::IMPLICIT);
        (stack_operands(found).next().is_some() || program.physical(found).any(|it| it.1 == "sp" && is_explicit(it.0)))
            && !found.opcode.starts_with("LIFETIME_")
            && !found.opcode.starts_with("DBG_")
    });
    users.map(|found| breach(found, "a stack object is used before a callee's pop is undone").about("")).collect()
}
