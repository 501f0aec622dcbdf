//! What the code of a loop shows of its invariant, so that most loops need no rehearsal.

use mirtv_check::simulation::{Field, Location, Thread};
use mirtv_ir::{BlockId, Instruction, MemFlags, Symbol};
use mirtv_machine::{Program, Side, has_mask, virtual_register};

use super::invariants::{Lesson, Scene};
use super::liveness::WORD;
use super::mending::Namesakes;
use super::taint::Taint;
use super::views::fields;

fn code<'a>(program: &Program<'a>, blocks: &[BlockId]) -> impl Iterator<Item = &'a Instruction> {
    blocks.iter().flat_map(|&block| &program.function.block(block).instructions)
}

fn writes_memory(instruction: &Instruction) -> bool {
    instruction.memory.iter().any(|it| it.flags.contains(MemFlags::STORE) || it.ordering.is_some())
        || has_mask(instruction)
        || instruction.opcode.starts_with("LIFETIME_")
}

/// The locations that a thread at a header has, and that the loop's `blocks` write.
fn changed(program: &Program, blocks: &[BlockId], thread: &Thread) -> Vec<Location> {
    let written = program.written_in(blocks).ok();
    let phis = program.phis(thread.at.block).filter_map(|phi| virtual_register(phi.operands.first()?));
    let mut all: Vec<_> =
        phis.chain(written.iter().flat_map(|it| it.redefined.iter().copied())).map(Location::Virtual).collect();
    let stores = code(program, blocks).flat_map(|found| &found.memory).filter(|it| it.flags.contains(MemFlags::STORE));
    all.extend(
        stores.filter_map(|it| if let Some(Symbol::Stack(id)) = it.symbol { Some(Location::Slot(id)) } else { None }),
    );
    let is_written = |location: &&Location| match **location {
        Location::Unit(unit) => written.as_ref().is_some_and(|it| it.kept[unit] < program.model.units[unit].width),
        _ => false,
    };
    all.extend(thread.cells.keys().filter(is_written));
    all.sort();
    all.dedup();
    all.retain(|location| thread.cells.contains_key(location));
    all
}

/// `blocks` are each side's. Each word that they write is taken to be equal to its namesake alone. With a `taint`, all
/// that it reaches is taken to be poison.
pub fn foresee(scene: &Scene, blocks: [&[BlockId]; 2], namesakes: &Namesakes, taint: Option<&Taint>) -> Lesson {
    let (mut lesson, [before, after]) = (Lesson::default(), scene.programs);
    let is_tainted = |found: &Instruction| taint.is_some_and(|taint| taint.reaches(found));
    let mut writers = code(after, blocks[1]).filter(|found| writes_memory(found)).peekable();
    lesson.changes_memory = writers.peek().is_some();
    lesson.poisons_memory = writers.any(|found| !has_mask(found) && is_tainted(found));
    lesson.is_hasty = !before.has_generic_opcodes;
    for (program, blocks) in [(after, blocks[1]), (before, blocks[0])] {
        let (side, thread) = (program.side, scene.state.thread(program.side));
        for location in changed(program, blocks, thread) {
            if let (Side::After, Location::Virtual(register)) = (side, location) {
                let is_feared = lesson.poisons_memory || program.definition(register).is_some_and(is_tainted);
                lesson.poisoned.extend(is_feared.then_some(location));
            }
            lesson.defined.insert((side, location));
            for word in fields(side, location, thread.cells[&location].value.width(), WORD) {
                let twin = (side == Side::Before).then(|| namesakes.of(location)).flatten();
                let label = twin
                    .and_then(|location| lesson.labels.get(&Field { side: Side::After, location, ..word }))
                    .copied();
                lesson.last_label += 1;
                lesson.labels.insert(word, label.unwrap_or(lesson.last_label));
                lesson.varying.insert(word);
            }
        }
    }
    lesson
}
