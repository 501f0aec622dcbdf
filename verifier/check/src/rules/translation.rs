//! What a selector must state of a function, since later passes do not look at its LLVM IR for that.

use mirtv_ir::{Function, Instruction, Operand, StackObject};
use mirtv_machine::frame::overlap;
use mirtv_machine::{Breach, Program, has_mask, name_of};

/// The place among the stack objects of the one that holds the guard.
fn protector(function: &Function) -> Option<usize> {
    let number = function.frame.get("stackProtector")?.strip_prefix("%stack.")?.split('.').next()?.parse().ok()?;
    function.stack.iter().position(|object| !object.fixed && object.number == number)
}

/// A caller's return address is found through the chain of frames.
fn reads_frame_pointer(instruction: &Instruction) -> bool {
    match name_of(instruction) {
        "llvm.returnaddress" => instruction.operands.last() != Some(&Operand::Imm(0)),
        name => name == "llvm.frameaddress",
    }
}

/// The prologue takes any register that is not listed for its own.
fn lists_live_ins(program: &Program) -> bool {
    let listed = program.function.live_ins.iter().filter_map(|it| program.model.register(&it.0));
    let brought = program.function.blocks.iter().take(1).flat_map(|entry| &entry.live_ins);
    brought.filter_map(|name| program.model.register(name)).all(|it| listed.clone().any(|other| other.overlaps(it)))
}

pub fn misstated(before: &Program, after: &Program) -> Vec<Breach> {
    if !before.is_translation {
        return Vec::new();
    }
    let is_pointed_to = |object: &StackObject| {
        before.function.stack.iter().any(|ours| overlap(ours, object) && mirtv_machine::is_aliased(ours))
    };
    let returns_twice = |program: &Program| {
        program.function.instructions().any(|call| has_mask(call) && program.may_return_twice(call))
    };
    let home = |place: usize| before.placement.homes.get(place).copied().flatten();
    let rules = [
        (
            after.function.stack.iter().any(|object| object.immutable && is_pointed_to(object)),
            "an argument that the function may write is said never to change",
        ),
        (
            !after.has_prologue() && after.wave.is_none() && !lists_live_ins(after),
            "a function does not list the registers that bring its arguments",
        ),
        (
            (returns_twice(before) || before.exposes_returns_twice()) && !after.exposes_returns_twice(),
            "a function does not say that a call may return twice",
        ),
        (
            before.function.instructions().any(reads_frame_pointer)
                && !after.frame_says("isFrameAddressTaken")
                && !after.function.instructions().any(reads_frame_pointer),
            "a function does not say that it takes the address of its frame",
        ),
        (
            after.wave.is_some()
                && !after.has_generic_opcodes
                && !after.frame_says("hasCalls")
                && after.function.instructions().any(|found| has_mask(found) && !after.model.is_return(found)),
            "a function does not say that it has calls",
        ),
        (
            protector(before.function)
                .is_some_and(|guard| home(guard).is_none_or(|home| Some(home.0 as usize) != protector(after.function))),
            "the frame does not say where its guard is",
        ),
        (
            before.attribute("no-jump-tables") == Some("true") && !after.function.jump_tables.is_empty(),
            "a function that may have no jump table has one",
        ),
    ];
    let broken = rules.into_iter().filter(|rule| rule.0);
    broken.map(|(_, rule)| Breach::in_header(after, rule)).collect()
}
