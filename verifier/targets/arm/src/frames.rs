//! What a function says of its frame, and later passes believe.

use std::collections::BTreeSet;

use mirtv_ir::{BlockId, Flags, Instruction, MemFlags, Operand, RegFlags};
use mirtv_machine::frame::saved_register;
use mirtv_machine::{Breach, Program, Weight, has_mask, is_marker};

const UNREAD: RegFlags = RegFlags::DEF.union(RegFlags::IMPLICIT).union(RegFlags::UNDEF);

/// With `isLRSpilled`, a far branch or an outlined call may overwrite `lr`.
pub(super) fn breaches(program: &Program) -> Vec<Breach> {
    let function = program.function;
    let is_said = function.info.get("isLRSpilled").is_some_and(|value| value == "true");
    let is_saved = || function.stack.iter().filter_map(saved_register).any(|register| register == "$lr");
    if !is_said || !program.has_prologue() || is_saved() {
        return Vec::new();
    }
    let rule = "the link register is said to be spilled, and the frame has no slot for it";
    vec![Breach { line: function.line, weight: Weight::Doubt, rule, about: "lr".into() }]
}

/// The tables of the ARM exception ABI are made from the instructions that are marked `frame-setup`, while proofs
/// follow the unwind directives. So the marks must be on just the instructions that the directives describe.
pub(super) fn unwind_marks(program: &Program) -> Vec<Breach> {
    if !program.model.isa.abi().unwinds_by_marks(program) || !program.has_prologue() || !program.needs_unwinding() {
        return Vec::new();
    }
    let is_directive =
        |found: &Instruction| found.opcode == "CFI_INSTRUCTION" && !found.flags.contains(Flags::FRAME_DESTROY);
    let rule = "the instructions that are marked `frame-setup` are not those that make the frame";
    let mut found = Vec::new();
    for code in program.function.blocks.iter().map(|block| &block.instructions) {
        let described = code.iter().rposition(is_directive);
        let first_call = code.iter().position(has_mask).unwrap_or(code.len());
        for (place, instruction) in code.iter().enumerate() {
            let is_described = described.is_some_and(|last| place < last);
            let is_wrong = match is_marked(instruction) {
                true if program.moves_stack_pointer(instruction) => described.is_none() || place > first_call,
                true => {
                    instruction.memory.iter().any(|access| access.flags.contains(MemFlags::STORE))
                        || copies_stack_pointer(program, instruction)
                }
                false => {
                    is_described && program.moves_stack_pointer(instruction)
                        || sets_frame_base(program, &code[place..])
                        || is_described && feeds_prologue(program, &code[place..])
                }
            };
            found.extend(is_wrong.then(|| Breach::doubt(instruction, rule).about("")));
        }
    }
    // The tables tell of all the marked instructions at once, whichever of them have run.
    let firsts = program.function.blocks.iter().filter_map(|block| block.instructions.iter().find(|it| is_marked(it)));
    let unmarked = firsts.skip(1).chain(unmarked_saves(program)).chain(unmarked_moves(program));
    found.extend(unmarked.map(|instruction| Breach::doubt(instruction, rule).about("")));
    found
}

fn is_marked(instruction: &Instruction) -> bool {
    instruction.flags.contains(Flags::FRAME_SETUP) && instruction.opcode != "CFI_INSTRUCTION"
}

/// The directives that say where a register is saved, which no marked instruction reads.
fn unmarked_saves<'a>(program: &Program<'a>) -> impl Iterator<Item = &'a Instruction> {
    let marked = program.function.instructions().filter(|found| is_marked(found));
    let read = marked.flat_map(|found| program.physical(found)).filter(|it| it.0.flags & UNREAD == RegFlags::empty());
    let read: Vec<_> = read.map(|it| it.1.as_str()).collect();
    program.function.instructions().filter(move |found| match found.operands.first() {
        Some(Operand::Other(text)) if found.opcode == "CFI_INSTRUCTION" && text.contains("offset $") => {
            !text.split([' ', ',', '$']).any(|word| read.contains(&word))
        }
        _ => false,
    })
}

/// The moves of the stack pointer that the tables do not tell of, though an unwinder would have to undo them: those
/// before a marked instruction, and with no frame pointer those before a call.
fn unmarked_moves<'a>(program: &Program<'a>) -> Vec<&'a Instruction> {
    let function = program.function;
    let is_base = |found: &Instruction| {
        is_marked(found) && !program.moves_stack_pointer(found) && {
            let mut names = program.physical(found).map(|it| it.1.as_str());
            names.next().is_some_and(|result| ["r7", "r11"].contains(&result)) && names.any(|source| source == "sp")
        }
    };
    let has_base = function.instructions().any(is_base);
    let unwinds =
        |found: &Instruction| is_marked(found) || !has_base && has_mask(found) && !program.model.is_return(found);
    let is_move = |found: &Instruction| {
        let may_be_skipped = program.model.isa.predicate(found).is_some() && found.flags.contains(Flags::FRAME_DESTROY);
        let is_own = found.opcode != mirtv_machine::outlining::STACK;
        is_own
            && program.moves_stack_pointer(found)
            && !is_marked(found)
            && !program.model.is_return(found)
            && !may_be_skipped
    };
    let mut work: Vec<_> = (0..function.blocks.len() as u32).map(|block| (BlockId(block), None)).collect();
    let (mut seen, mut found) = (BTreeSet::new(), Vec::new());
    while let Some((block, mut last)) = work.pop() {
        for instruction in function.block(block).instructions.iter().filter(|found| !is_marker(found)) {
            found.extend(last.take_if(|_| unwinds(instruction)));
            last = Some(instruction).filter(|it| is_move(it)).or(last);
        }
        let next = program.cfg.successors(block).iter().filter(|&&next| last.is_some() && seen.insert(next));
        work.extend(next.map(|&next| (next, last)));
    }
    found
}

/// With a mark, that would make another register than the frame pointer the base of the frame.
fn copies_stack_pointer<'a>(program: &Program<'a>, instruction: &'a Instruction) -> bool {
    let mut names = program.physical(instruction).map(|found| found.1.as_str());
    names.next().is_some_and(|result| !["r7", "r11"].contains(&result)) && names.any(|source| source == "sp")
}

/// Whether a marked move of the stack pointer reads what the first instruction writes. The tables say which register a
/// push saves, and how far the stack pointer moves, from the marked instructions alone.
fn feeds_prologue<'a>(program: &Program<'a>, code: &'a [Instruction]) -> bool {
    let is_step = |found: &&Instruction| found.flags.contains(Flags::FRAME_SETUP) && program.moves_stack_pointer(found);
    let mut results = program.physical(&code[0]).take(code[0].defs).filter(|it| it.1 != "cpsr");
    results.any(|result| {
        code[1..].iter().filter(is_step).any(|step| program.physical(step).any(|it| it.2.overlaps(result.2)))
    })
}

/// Whether the first instruction is the last to write a register before a directive finds the frame by it.
fn sets_frame_base(program: &Program, code: &[Instruction]) -> bool {
    let Some(pointer) = code.first().and_then(|first| program.physical(first).take(first.defs).next()) else {
        return false;
    };
    let (name, register) = (pointer.1, pointer.2);
    let overwrites = |found: &Instruction| program.physical(found).take(found.defs).any(|it| it.2.overlaps(register));
    let is_base = |found: &Instruction| match found.operands.first() {
        Some(Operand::Other(text)) if text.starts_with("def_cfa") => {
            text.split([' ', ',', '$']).any(|word| name == word)
        }
        _ => false,
    };
    ["r7", "r11"].contains(&name.as_str()) && code[1..].iter().take_while(|found| !overwrites(found)).any(is_base)
}
