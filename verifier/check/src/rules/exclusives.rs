//! An access between a load-exclusive and its store may clear the monitor, so that the store never succeeds.

use mirtv_ir::{BlockId, Instruction, MemFlags, Operand};
use mirtv_machine::{Breach, Program, has_mask, name_of, outlining};
use rustc_hash::FxHashSet;

use super::call_frames::may_become_call;

/// Selection may take their values from the table of globals or from the constant pool.
const MAY_READ_TABLES: [&str; 6] =
    ["G_GLOBAL_VALUE", "G_FCONSTANT", "G_BUILD_VECTOR", "G_SHUFFLE_VECTOR", "G_BLOCK_ADDR", "G_DUP"];

/// Such a call is no event, so that nothing else would notice a new one.
fn calls_routine(program: &Program, instruction: &Instruction) -> bool {
    let is_routine = |operand: &Operand| match operand {
        Operand::Symbol(it) => program.routine(&it.symbol).is_some(),
        Operand::RegMask(mask) => mask.contains("tls"),
        _ => false,
    };
    has_mask(instruction) && instruction.operands.iter().any(is_routine)
}

fn may_clear_monitor(program: &Program, instruction: &Instruction) -> bool {
    let starts = program.model.isa.clears_monitor().iter().chain(&["G_PREFETCH", "G_BRJT", "G_BRINDIRECT"]);
    starts.into_iter().any(|start| instruction.opcode.starts_with(start))
}

/// A generic instruction that may be left to the library, or carried out on the stack.
fn may_become_access(program: &Program, instruction: &Instruction) -> bool {
    let opcode = instruction.opcode.as_str();
    let is_variable = || instruction.operands.last().and_then(|index| program.constant(index)).is_none();
    let is_costly = opcode.starts_with("G_F")
        || ["DIV", "REM", "TOFP", "ROUND", "INTRINSIC_"].iter().any(|word| opcode.contains(word));
    may_become_call(program, instruction) && is_costly
        || MAY_READ_TABLES.contains(&opcode)
        || opcode.starts_with("G_") && opcode.ends_with("_VECTOR_ELT") && is_variable()
}

fn is_plain_access(program: &Program, instruction: &Instruction) -> bool {
    let mut accesses = instruction.memory.iter();
    let is_access = !instruction.memory.is_empty()
        || instruction.opcode == outlining::COPY
        || calls_routine(program, instruction)
        || may_clear_monitor(program, instruction)
        || may_become_access(program, instruction)
        || program.undescribed.borrow().contains(&instruction.line);
    is_access && accesses.all(|it| it.ordering.is_none() && !it.flags.contains(MemFlags::VOLATILE))
}

/// The plain accesses on the ways back from a store-exclusive to the last load-exclusive.
fn intruders<'a>(program: &Program<'a>, block: BlockId, place: usize) -> Vec<&'a Instruction> {
    let (mut work, mut seen, mut found) = (vec![(block, place, None)], FxHashSet::default(), Vec::new());
    while let Some((block, end, mut intruder)) = work.pop() {
        let code = &program.function.block(block).instructions[..end];
        let is_load = |found: &Instruction| program.model.isa.is_load_exclusive(found);
        let start = code.iter().rposition(|it| {
            let closes = has_mask(it) && !calls_routine(program, it) || program.model.isa.is_store_exclusive(it);
            is_load(it) || closes && program.model.isa.predicate(it).is_none()
        });
        intruder =
            intruder.or(code[start.map_or(0, |start| start + 1)..].iter().find(|it| is_plain_access(program, it)));
        match start {
            Some(start) => found.extend(intruder.filter(|_| is_load(&code[start]))),
            None => {
                let earlier =
                    program.cfg.predecessors(block).iter().filter(|&&from| seen.insert((from, intruder.is_some())));
                work.extend(earlier.map(|&from| (from, program.function.block(from).instructions.len(), intruder)));
            }
        }
    }
    found
}

/// Whether some way back from a store-exclusive comes to the entry before it comes to a load-exclusive.
fn may_be_unarmed(program: &Program, block: BlockId, place: usize) -> bool {
    let (mut work, mut seen) = (vec![(block, place)], FxHashSet::default());
    while let Some((block, end)) = work.pop() {
        if program.function.block(block).instructions[..end].iter().any(|it| program.model.isa.is_load_exclusive(it)) {
            continue;
        } else if block == BlockId(0) {
            return true;
        }
        let earlier = program.cfg.predecessors(block).iter().filter(|&&from| seen.insert(from));
        work.extend(earlier.map(|&from| (from, program.function.block(from).instructions.len())));
    }
    false
}

pub fn breaches(program: &Program) -> Vec<Breach> {
    let (mut found, mut unarmed) = (Vec::new(), Vec::new());
    for (id, block) in (0..).map(BlockId).zip(&program.function.blocks) {
        let stores = block.instructions.iter().enumerate().filter(|(_, it)| program.model.isa.is_store_exclusive(it));
        let alone = stores.clone().filter(|&(place, _)| may_be_unarmed(program, id, place));
        unarmed
            .extend(alone.map(|(_, it)| Breach::doubt(it, "a store-exclusive may follow no load-exclusive").about("")));
        found.extend(stores.flat_map(|(place, _)| intruders(program, id, place)));
    }
    // A caller may close what the function has opened.
    let code = || program.function.instructions();
    let clearing = code().find(|found| name_of(found).ends_with("clrex") || found.opcode.ends_with("CLREX"));
    let clearing = clearing.filter(|_| code().any(|found| program.model.isa.is_load_exclusive(found)));
    unarmed.extend(clearing.map(|it| Breach::doubt(it, "the monitor is cleared after a load-exclusive").about("")));
    let breach = |found: &Instruction| match found.memory.is_empty() && found.opcode.starts_with("G_") {
        _ if may_clear_monitor(program, found) => {
            Breach::doubt(found, "what may clear the monitor follows a load-exclusive")
        }
        true => Breach::doubt(found, "what may become a call lies between a load-exclusive and its store"),
        false => Breach::fault(found, "an access lies between a load-exclusive and its store"),
    };
    found.into_iter().map(breach).chain(unarmed).collect()
}
