//! Guessing where the input's stack objects have gone.

use std::collections::BTreeMap;

use mirtv_ir::{Function, Name, Operand, StackId, StackObject};
use mirtv_machine::frame::{frame_number, saved_register, stack_operands};
use mirtv_machine::{Layout, Placement, Program, WAVE_STACK_ALIGNMENT};

/// Pairs objects by place, or failing that by number, since llc renumbers them when it reads a file.
fn partners(before: &Function, after: &Function) -> Vec<Option<StackId>> {
    fn locals(function: &Function) -> Vec<(StackId, &StackObject)> {
        (0..).map(StackId).zip(&function.stack).filter(|(_, object)| !object.fixed).collect()
    }
    let (ours, theirs) = (locals(before), locals(after));
    let same = |a: &StackObject, b: &StackObject| (a.size, a.variable_sized) == (b.size, b.variable_sized);
    let in_place = ours.len() <= theirs.len() && ours.iter().zip(&theirs).all(|(a, b)| same(a.1, b.1));
    let mut homes = vec![None; before.stack.len()];
    for (place, &(id, object)) in ours.iter().enumerate() {
        let by_number = || theirs.iter().find(|(_, theirs)| theirs.number == object.number && same(theirs, object));
        homes[id.0 as usize] = if in_place { theirs.get(place) } else { by_number() }.map(|&(home, _)| home);
    }
    homes
}

/// A selector makes an object for each `alloca`, with its name and size, and in order.
fn selected_homes(before: &Function, after: &Function) -> Vec<Option<StackId>> {
    let mut free: Vec<_> = (0..).map(StackId).zip(&after.stack).filter(|(_, it)| !it.fixed && !it.spill_slot).collect();
    let home = |object: &StackObject| {
        let is_alike = |other: &StackObject| {
            (other.size, other.variable_sized) == (object.size, object.variable_sized) && !object.fixed
        };
        let named = free.iter().position(|(_, other)| is_alike(other) && other.name == object.name);
        Some(
            free.remove(named.or_else(|| free.iter().position(|(_, other)| is_alike(other) && other.name.is_none()))?)
                .0,
        )
    };
    before.stack.iter().map(home).collect()
}

/// Stack colouring changes no instruction but for the object that it names.
fn add_merged(before: &Function, after: &Function, homes: &mut [Option<StackId>]) {
    let [ours, theirs] = [before, after].map(|function| {
        let code = function.instructions().filter(|found| !found.opcode.starts_with("LIFETIME_"));
        code.flat_map(stack_operands).collect::<Vec<_>>()
    });
    for (id, &home) in ours.iter().zip(&theirs).filter(|_| ours.len() == theirs.len()) {
        let (object, other) = (&before.stack[id.0 as usize], &after.stack[home.0 as usize]);
        if !object.fixed && !object.spill_slot && !other.fixed && object.size <= other.size {
            homes[id.0 as usize].get_or_insert(home);
        }
    }
}

/// It also gives the `alloca` of a merged object the name of another, and so may renumber those between.
fn renamed<'a>(before: &Program<'a>, after: &'a Function, homes: &[Option<StackId>]) -> Vec<[Name; 2]> {
    let is_shared = |home: &Option<StackId>| home.is_some() && homes.iter().filter(|it| *it == home).count() > 1;
    let operands = |function| Function::instructions(function).flat_map(|found| &found.memory);
    let mut renamed = BTreeMap::new();
    if homes.iter().any(is_shared) && operands(before.function).count() == operands(after).count() {
        for (ours, theirs) in operands(before.function).zip(operands(after)) {
            if let (Some(old), Some(new)) = (&ours.spelling.0.pointer, &theirs.spelling.0.pointer)
                && old != new
                && before.is_alloca(old)
            {
                renamed.insert(old.clone(), new.clone());
            }
        }
    }
    renamed.into_iter().map(Into::into).collect()
}

fn layout(before: &Program, after: &Function) -> Option<Layout> {
    let names_objects = |function: &Function| function.instructions().flat_map(stack_operands).next().is_some();
    let has_lost_objects = names_objects(before.function)
        && !names_objects(after)
        && mirtv_machine::frame::is_printed(after)
        && after.stack.iter().all(|it| it.fixed)
        && before.function.stack.iter().all(|it| it.fixed)
        && (before.allocated
            || before.is_translation
                && after
                    .instructions()
                    .flat_map(|it| &it.memory)
                    .any(|it| matches!(it.symbol, Some(mirtv_ir::Symbol::Stack(_))))
                && after.vregs.is_empty());
    if before.has_prologue()
        || !mirtv_machine::frame::is_printed(after)
        || !(before.model.isa.has_prologue(after) || has_lost_objects && before.wave.is_none())
    {
        return None;
    }
    let size = frame_number(after, "stackSize").unwrap_or(0);
    if before.wave.is_some() {
        let is_called = before.wave_stack().is_some_and(|stack| !stack.is_entry);
        let realignment = frame_number(after, "maxAlignment").filter(|&most| most > WAVE_STACK_ALIGNMENT && is_called);
        return Some(Layout { size, realignment, saves_from: 0, moves_for_calls: false });
    }
    let lowest = after.stack.iter().filter(|object| object.size > 0).map(|object| object.offset).min().unwrap_or(0);
    let rooms = before.function.instructions().filter(|found| found.opcode == "ADJCALLSTACKDOWN");
    let room = rooms
        .filter_map(|found| if let Some(&Operand::Imm(room)) = found.operands.first() { Some(room) } else { None })
        .max();
    let stack_pointer = before.model.isa.stack_pointer();
    let moves_in_body = after.instructions().any(|found| {
        let mut results = before.physical(found).take(found.defs);
        found.flags.is_empty()
            && found.memory.is_empty()
            && results.any(|it| it.2.units().any(|unit| unit == stack_pointer))
    });
    Some(Layout {
        size,
        realignment: frame_number(after, "maxAlignment").filter(|&most| most > before.stack_alignment() && size > 0),
        saves_from: after.stack.iter().filter(|it| saved_register(it).is_some()).map(|it| it.offset).min().unwrap_or(0),
        moves_for_calls: moves_in_body
            && room.is_some_and(|room| i128::from(room) > i128::from(size) + i128::from(lowest.min(0))),
    })
}

pub fn guess<'a>(before: &Program<'a>, after: &'a Function) -> Placement {
    if before.is_translation {
        return Placement {
            homes: selected_homes(before.function, after),
            renamed: Vec::new(),
            layout: layout(before, after),
        };
    }
    let mut homes = partners(before.function, after);
    add_merged(before.function, after, &mut homes);
    Placement { renamed: renamed(before, after, &homes), homes, layout: layout(before, after) }
}
