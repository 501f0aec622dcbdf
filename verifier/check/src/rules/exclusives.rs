//! An access between a load-exclusive and its store may clear the monitor, so that the store never succeeds.

use std::collections::BTreeMap;

use mirtv_ir::{BlockId, Instruction, MemFlags, Operand};
use mirtv_machine::{Breach, Program, has_mask, name_of, outlining};
use rustc_hash::{FxHashMap, FxHashSet};

use super::call_frames::may_become_call;

/// Selection may take their values from the table of globals, the constant pool or the stack.
const MAY_READ_TABLES: [&str; 7] = [
    "G_GLOBAL_VALUE",
    "G_FCONSTANT",
    "G_BUILD_VECTOR",
    "G_SHUFFLE_VECTOR",
    "G_BLOCK_ADDR",
    "G_DUP",
    "G_VECTOR_COMPRESS",
];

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

fn is_intruder(program: &Program, instruction: &Instruction) -> bool {
    let mut accesses = instruction.memory.iter();
    let is_access = !instruction.memory.is_empty()
        || instruction.opcode == outlining::COPY
        || calls_routine(program, instruction)
        || may_clear_monitor(program, instruction)
        || may_become_access(program, instruction)
        || program.undescribed.borrow().contains(&instruction.line);
    let is_exclusive =
        program.model.isa.is_load_exclusive(instruction) || program.model.isa.is_store_exclusive(instruction);
    // What is ordered or volatile is an event, and has its twin in the input. A prefetch is none.
    let is_event = accesses.any(|it| it.ordering.is_some() || it.flags.contains(MemFlags::VOLATILE));
    is_access && !is_exclusive && (!is_event || may_clear_monitor(program, instruction))
}

/// The plain accesses on the ways back from a store-exclusive to the last load-exclusive.
fn intruders<'a>(program: &Program<'a>, block: BlockId, place: usize) -> Vec<&'a Instruction> {
    let isa = &program.model.isa;
    let is_sure = |it: &Instruction| isa.predicate(it).is_none();
    let closes = |it: &Instruction| has_mask(it) && !calls_routine(program, it) || isa.is_store_exclusive(it);
    // Each stretch of a block that a way back goes through, with the stretches that come after it.
    let (mut stretches, mut later) = (FxHashMap::default(), FxHashMap::<_, Vec<_>>::default());
    let mut work = vec![(block, place)];
    while let Some(stretch @ (block, end)) = work.pop() {
        let code = &program.function.block(block).instructions[..end];
        let start = code.iter().rposition(|it| (isa.is_load_exclusive(it) || closes(it)) && is_sure(it));
        if stretches.insert(stretch, &code[start.unwrap_or(0)..]).is_none() && start.is_none() {
            for &from in program.cfg.predecessors(block) {
                let earlier = (from, program.function.block(from).instructions.len());
                later.entry(earlier).or_default().push(stretch);
                work.push(earlier);
            }
        }
    }
    let load_in = |code: &[Instruction]| code.iter().position(|it| isa.is_load_exclusive(it));
    let mut work: Vec<_> = stretches.iter().filter_map(|(&stretch, code)| Some((stretch, load_in(code)?))).collect();
    let (mut seen, mut found) = (FxHashSet::default(), BTreeMap::new());
    while let Some((stretch, start)) = work.pop() {
        found.extend(stretches[&stretch][start..].iter().filter(|it| is_intruder(program, it)).map(|it| (it.line, it)));
        work.extend(
            later.get(&stretch).into_iter().flatten().filter(|&&next| seen.insert(next)).map(|&next| (next, 0)),
        );
    }
    found.into_values().collect()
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
