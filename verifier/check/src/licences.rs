//! Freedoms that passes have, and that the model does not give them. Where one seems to have been used, a difference is
//! no refutation.
//!
//! Most are promises in selected code. Selection copies flags blindly, so they cannot be taken as facts.

use mirtv_ir::{Flags, Instruction, MemFlags, MemOperand, Reg, RegFlags, Symbol};
use mirtv_machine::{Program, has_mask, outlining, register_operands, virtual_register};

/// Why a difference between the two would prove nothing.
pub fn doubt([before, after]: [&Program; 2]) -> Option<&'static str> {
    let licences =
        if before.has_generic_opcodes { in_generic_code(before, after) } else { in_selected_code(before, after) };
    let in_any_code = (
        [before, after].into_iter().any(rejoins_late),
        "lanes rejoin in the middle of a block, unless a later pass folds the copy of their mask",
    );
    licences
        .into_iter()
        .chain([in_any_code])
        .chain(in_typed_code(before, after))
        .find_map(|(applies, why)| applies.then_some(why))
        .or_else(|| before.model.isa.doubt(before, after))
}

/// People's own MIR often leaves out what llc would have stated by then, and passes take it at its word.
fn in_typed_code(before: &Program, after: &Program) -> [(bool, &'static str); 3] {
    let is_typed = before.is_typed && !before.has_prologue();
    let mut returns = before.function.instructions().filter(|found| before.model.is_return(found));
    let names_virtual = |found| register_operands(found).any(|operand| matches!(operand.reg, Reg::Virtual(_)));
    [
        (is_typed && before.placement.layout.is_some(), "the input does not state its frame as llc does"),
        (
            is_typed && after.function.instructions().any(|found| found.opcode == outlining::CALL),
            "the input does not say that the link register is kept for its caller",
        ),
        (is_typed && after.allocated && returns.any(names_virtual), "the input returns in virtual registers"),
    ]
}

fn in_generic_code(before: &Program, after: &Program) -> Vec<(bool, &'static str)> {
    let change = |counts: fn(&Instruction) -> bool| {
        let count = |program: &Program| program.function.instructions().filter(|found| counts(found)).count();
        count(after).cmp(&count(before))
    };
    vec![
        (
            change(is_assertion).is_eq() && inner_assertions(after) < inner_assertions(before),
            "an assertion has moved onto an input, where it would be a fact",
        ),
        (
            change(|it| it.opcode == "G_FMAD" && it.flags.contains(Flags::CONTRACT)).is_lt(),
            "the product in a G_FMAD with `contract` may be fused",
        ),
        (
            change(|it| it.opcode == "G_FPOWI").is_lt() && change(|it| it.opcode == "G_FMUL").is_gt(),
            "a power may be multiplied out in any order",
        ),
        (
            [before, after].into_iter().any(rejoins_by_vector),
            "a mask of lanes is in the vector bank, which selection ignores",
        ),
        (lacks_a_home(before), "a stack object has no partner that is known, so its address may be any"),
        (
            change(|it| it.opcode.starts_with("G_MEM") && is_volatile(it)).is_lt()
                && (change(has_mask).is_gt()
                    || change(|it| !it.opcode.starts_with("G_MEM") && is_volatile(it)).is_gt()),
            "a volatile copy or fill may become a call, or be made in pieces",
        ),
        (splits_volatile(before, after), "a volatile access that no instruction can make may be split"),
    ]
}

fn in_selected_code(before: &Program, after: &Program) -> Vec<(bool, &'static str)> {
    let (ours, theirs) = (unchanging_loads(before), unchanging_loads(after));
    vec![
        (flag_setting_sums(after) > flag_setting_sums(before), "the output may rely on nsw on a target opcode"),
        (repeats_a_barrier(before), "the output may merge barriers that follow each other"),
        (fast_math(before) != fast_math(after), "the output may rely on fast-math flags on target opcodes"),
        (theirs.iter().any(|load| !ours.contains(load)), "the output may rely on memory that is marked as unchanging"),
    ]
}

/// Whether some block has one barrier twice, with no access or call between the two.
fn repeats_a_barrier(program: &Program) -> bool {
    program.function.blocks.iter().any(|block| {
        let is_seen =
            |found: &&Instruction| found.opcode.ends_with("DMB") || !found.memory.is_empty() || has_mask(found);
        let seen: Vec<_> = block.instructions.iter().filter(is_seen).collect();
        seen.array_windows().any(|[first, second]| {
            first.opcode.ends_with("DMB") && (&first.opcode, &first.operands) == (&second.opcode, &second.operands)
        })
    })
}

fn lacks_a_home(before: &Program) -> bool {
    let mut objects = before.function.stack.iter().zip(&before.placement.homes);
    before.is_translation && objects.any(|(object, home)| !object.fixed && home.is_none())
}

fn is_volatile(instruction: &Instruction) -> bool {
    instruction.memory.iter().any(|access| access.flags.contains(MemFlags::VOLATILE))
}

fn is_assertion(instruction: &Instruction) -> bool {
    instruction.opcode.starts_with("G_ASSERT_")
}

/// The assertions about a value that a generic opcode computes, and that is not just a part of an input.
fn inner_assertions(program: &Program) -> usize {
    let subject = |user: &&Instruction| program.definition(virtual_register(user.operands.get(user.defs)?)?);
    let is_computed = |found: &Instruction| {
        found.opcode.starts_with("G_")
            && !is_assertion(found)
            && !["G_TRUNC", "G_UNMERGE_VALUES"].contains(&&*found.opcode)
    };
    let all = program.function.instructions().filter(|found| is_assertion(found));
    // Copies in unreachable blocks may go round in a circle.
    all.filter(|&found| std::iter::successors(Some(found), subject).take(program.definitions.len()).any(is_computed))
        .count()
}

/// `amdgpu-regbankselect` leaves a loop's mask there after the loop, and selection makes it scalar again.
fn rejoins_by_vector(program: &Program) -> bool {
    let ends = program.function.instructions().filter(|found| found.opcode == "SI_END_CF");
    let mut masks = ends.filter_map(|end| virtual_register(end.operands.first()?));
    masks.any(|mask| program.function.vreg(mask).class.as_deref() == Some("vgpr"))
}

/// Whether a join has stayed behind a copy of its mask.
fn rejoins_late(program: &Program) -> bool {
    program.function.blocks.iter().any(|block| {
        let ends = block.instructions.iter().filter(|found| found.opcode == "SI_END_CF");
        let mut origins = ends.filter_map(|end| program.definition(virtual_register(end.operands.first()?)?));
        origins.any(|origin| origin.opcode == "COPY" && block.instructions.element_offset(origin).is_some())
    })
}

/// Only an access that the output has an instruction for must stay whole: an aligned one, up to the size of a register.
fn splits_volatile(before: &Program, after: &Program) -> bool {
    fn volatile<'a>(program: &Program<'a>) -> impl Iterator<Item = &'a MemOperand> {
        let accesses = program.function.instructions().flat_map(|found| &found.memory);
        accesses.filter(|access| access.flags.contains(MemFlags::VOLATILE) && access.ordering.is_none())
    }
    let is_native = |access: &MemOperand| {
        access.ty.is_some_and(|ty| {
            let fits = ty.bits() <= before.module.data_layout.pointer_size(access.address_space);
            ty.lanes() == 1 && fits && ty.bits().is_power_of_two() && u64::from(ty.bits()) <= 8 * access.alignment
        })
    };
    volatile(after).count() > volatile(before).count() && !volatile(before).all(is_native)
}

/// A signed comparison with zero can use the flags of a sum that does not overflow.
fn flag_setting_sums(program: &Program) -> usize {
    let sets_flags =
        |sum: &Instruction| register_operands(sum).any(|it| it.flags.contains(RegFlags::DEF | RegFlags::IMPLICIT));
    program.function.instructions().filter(|found| found.flags.contains(Flags::NSW) && sets_flags(found)).count()
}

/// Each instruction that has such flags, with the opcodes that define its operands, since reassociating keeps the first.
fn fast_math<'a>(program: &Program<'a>) -> Vec<Vec<&'a str>> {
    let shape = |instruction: &'a Instruction| {
        let definitions = register_operands(instruction).filter_map(|operand| match operand.reg {
            mirtv_ir::Reg::Virtual(register) => program.definition(register),
            _ => None,
        });
        let flagged = definitions.filter(|found| found.flags.intersects(Flags::FAST_MATH));
        [instruction].into_iter().chain(flagged).map(|found| found.opcode.as_str()).collect()
    };
    let mut shapes: Vec<_> =
        program.function.instructions().filter(|it| it.flags.intersects(Flags::FAST_MATH)).map(shape).collect();
    shapes.sort();
    shapes
}

/// For each load of an incoming argument or other invariant memory, its block and how many calls precede it there.
fn unchanging_loads(program: &Program) -> Vec<(usize, usize)> {
    let is_unchanging = |load: &Instruction| {
        load.memory.iter().any(|access| match access.symbol {
            Some(Symbol::Stack(object)) => program.function.stack[object.0 as usize].immutable,
            Some(_) => false,
            None => access.flags.contains(MemFlags::INVARIANT),
        })
    };
    let mut loads = Vec::new();
    for (block, contents) in program.function.blocks.iter().enumerate() {
        for (calls, stretch) in contents.instructions.split(has_mask).enumerate() {
            loads.extend(stretch.iter().any(is_unchanging).then_some((block, calls)));
        }
    }
    if program.function.instructions().any(has_mask) { loads } else { Vec::new() }
}
