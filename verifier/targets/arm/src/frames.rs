//! What a function says of its frame, and later passes believe.

use std::collections::{BTreeMap, BTreeSet};

use mirtv_ir::{BlockId, Flags, Instruction, MemFlags, Operand, RegFlags, RegOperand};
use mirtv_machine::frame::saved_register;
use mirtv_machine::{Breach, Program, Weight, has_mask, is_def, is_marker, outlining};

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
                        || copies_stack_pointer(program, instruction) && !sets_frame_base(program, &code[place..])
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
    let unmarked = firsts.skip(1).chain(misstated_saves(program)).chain(unmarked_moves(program));
    found.extend(unmarked.map(|instruction| Breach::doubt(instruction, rule).about("")));
    found
}

fn is_marked(instruction: &Instruction) -> bool {
    instruction.flags.contains(Flags::FRAME_SETUP) && instruction.opcode != "CFI_INSTRUCTION"
}

/// How far a marked instruction that stores nothing lowers the stack pointer, if it says so.
fn padding(instruction: &Instruction) -> Option<i64> {
    let &Operand::Imm(amount) = instruction.operands.get(2)? else { return None };
    match instruction.opcode.as_str() {
        "tSUBspi" => Some(4 * amount),
        opcode => opcode.contains("SUB").then_some(amount),
    }
}

/// Where the directives and the marked instructions disagree on which registers are saved, or on where. To the tables a
/// push takes just the room of its registers.
fn misstated_saves<'a>(program: &Program<'a>) -> Vec<&'a Instruction> {
    let (mut pushed, mut found, mut depth) = (BTreeMap::new(), Vec::new(), Some(0));
    let (mut stated, mut copies) = (BTreeSet::new(), BTreeMap::new());
    for instruction in program.function.instructions() {
        let is_read = |operand: &RegOperand| !operand.flags.intersects(RegFlags::DEF | RegFlags::IMPLICIT);
        let mut read = program.physical(instruction).filter(|it| is_read(it.0) && it.1 != "sp");
        if let Some(Operand::Other(text)) = instruction.operands.first()
            && let Some((register, offset)) = text.split_once("offset $").and_then(|(_, rest)| rest.split_once(','))
        {
            let place = pushed.get(register).and_then(|&(place, _)| place);
            found.extend((place.is_none() || place != offset.trim().parse().ok()).then_some(instruction));
            stated.insert(register);
        } else if !is_marked(instruction) {
            continue;
        } else if !program.moves_stack_pointer(instruction) {
            // Thumb-1 pushes a high register by way of a low one.
            let source = read.next().map(|source| source.1.as_str());
            if let Some((_, result, _)) = program.physical(instruction).next() {
                copies.insert(result.as_str(), source.unwrap_or(result));
            }
        } else if instruction.opcode.contains("ADD") || instruction.opcode.contains("SUB") {
            // The printer follows an amount only in the register that it was made in.
            let is_copied = |name: &str| copies.get(name).is_some_and(|&source| source != name);
            found.extend(read.any(|it| is_copied(it.1)).then_some(instruction));
            depth = depth.zip(padding(instruction)).map(|(depth, bytes)| depth + bytes);
        } else {
            let bytes: i64 = read.clone().map(|it| i64::from(it.2.width() / 8)).sum();
            let is_indexed = instruction.opcode.contains("_PRE");
            found.extend((is_indexed && !instruction.operands.contains(&Operand::Imm(-bytes))).then_some(instruction));
            depth = depth.map(|depth| depth + bytes);
            let mut place = depth.map(|depth| -depth);
            let mut saved: Vec<_> =
                read.map(|it| (it.0, copies.get(it.1.as_str()).copied().unwrap_or(it.1), it.2)).collect();
            // The tables have a mask, with any padding below it.
            let number = |name: &str| name[1..].parse().unwrap_or(u32::MAX);
            saved.sort_by_key(|&(operand, name, _)| (!operand.flags.contains(RegFlags::UNDEF), number(name)));
            for (operand, name, register) in saved {
                if !operand.flags.contains(RegFlags::UNDEF) {
                    found.extend(pushed.insert(name, (place, instruction)).map(|earlier| earlier.1));
                }
                place = place.map(|place| place + i64::from(register.width() / 8));
            }
        }
    }
    let is_kept = |name: &str| name == "lr" || program.kept_for_caller().iter().any(|kept| kept == name);
    let unstated = pushed.into_iter().filter(|(name, _)| is_kept(name) && !stated.contains(name));
    found.extend(unstated.map(|(_, (_, push))| push));
    found
}

/// The changes that the tables do not tell of, though an unwinder would have to undo them: a call or a move of the stack
/// pointer before a marked instruction, and a move of the frame's base before a call.
fn unmarked_moves<'a>(program: &Program<'a>) -> Vec<&'a Instruction> {
    let mut marked = program.function.instructions().filter(|it| is_marked(it) && !program.moves_stack_pointer(it));
    let base = marked.find(|it| copies_stack_pointer(program, it)).and_then(|it| program.physical(it).next());
    let moves_stack = |found: &'a Instruction| program.moves_stack_pointer(found) && found.opcode != outlining::STACK;
    let moves_base = |found: &'a Instruction| match base {
        Some((.., base)) => program.physical(found).any(|it| is_def(it.0) && it.2.overlaps(base)),
        None => moves_stack(found),
    };
    let calls = |found: &Instruction| has_mask(found) && !program.model.is_return(found);
    let is_early = |found: &'a Instruction| moves_stack(found) || calls(found);
    [leading_to(program, &is_early, &is_marked), leading_to(program, &moves_base, &calls)].concat()
}

/// Some of the unmarked instructions of one kind after which one of another may come, if there are any.
fn leading_to<'a>(
    program: &Program<'a>,
    changes: &dyn Fn(&'a Instruction) -> bool,
    unwinds: &dyn Fn(&Instruction) -> bool,
) -> Vec<&'a Instruction> {
    let function = program.function;
    let is_move = |found: &'a Instruction| {
        let may_be_skipped = program.model.isa.predicate(found).is_some() && found.flags.contains(Flags::FRAME_DESTROY);
        changes(found) && !is_marked(found) && !program.model.is_return(found) && !may_be_skipped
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

/// With a mark, that makes its result the base of the frame.
fn copies_stack_pointer<'a>(program: &Program<'a>, instruction: &'a Instruction) -> bool {
    program.physical(instruction).skip(1).any(|source| source.1 == "sp")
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
