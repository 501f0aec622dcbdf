//! When the contents of a stack object matter, by its lifetime markers.

use mirtv_ir::{BlockId, Instruction, MemOperand, StackId, Symbol};
use mirtv_machine::frame::stack_operands;
use mirtv_machine::{Breach, Program, has_mask};
use rustc_hash::FxHashSet;

/// An instruction, by block and place.
pub type Place = (BlockId, usize);

pub fn is_lifetime_marker(instruction: &Instruction) -> bool {
    instruction.opcode.starts_with("LIFETIME_")
}

fn names(instruction: &Instruction, id: StackId) -> bool {
    stack_operands(instruction).any(|named| named == id)
}

fn starts(program: &Program, id: StackId) -> usize {
    program.function.instructions().filter(|found| found.opcode == "LIFETIME_START" && names(found, id)).count()
}

/// Whether an address that was taken in one lifetime of the object may be at hand when the next begins.
fn may_keep_address(program: &Program, id: StackId) -> bool {
    let blocks = (0..).map(BlockId).zip(&program.function.blocks);
    let takes_address = |found: &Instruction| {
        let is_named =
            |access: &MemOperand| access.symbol == Some(Symbol::Stack(id)) || program.is_inside_frame(access);
        let only_accesses = stack_operands(found).count() == 1 && found.memory.iter().any(is_named) && !has_mask(found);
        names(found, id) && !is_lifetime_marker(found) && !only_accesses
    };
    let mut work: Vec<_> = blocks.filter(|it| it.1.instructions.iter().any(takes_address)).map(|it| it.0).collect();
    let mut later = FxHashSet::default();
    while let Some(block) = work.pop() {
        work.extend(program.cfg.successors(block).iter().filter(|&&next| later.insert(next)));
    }
    let mut code = later.into_iter().flat_map(|block| &program.function.block(block).instructions);
    code.any(|found| found.opcode == "LIFETIME_START" && names(found, id))
}

/// Where the object lives, from each start or else from each other instruction that names it, and whether one names it
/// elsewhere.
fn spread(program: &Program, id: StackId, is_marked: bool) -> (FxHashSet<Place>, bool) {
    let (mut points, mut is_named_outside) = (FxHashSet::default(), false);
    let (mut work, mut seen) = (vec![(BlockId(0), starts(program, id) == 0)], FxHashSet::default());
    while let Some((block, mut lives)) = work.pop() {
        for (place, instruction) in program.function.block(block).instructions.iter().enumerate() {
            if names(instruction, id) {
                let begins = (instruction.opcode == "LIFETIME_START") == is_marked;
                is_named_outside |= !lives && !is_lifetime_marker(instruction);
                lives = instruction.opcode != "LIFETIME_END" && (lives || begins);
            }
            points.extend(lives.then_some((block, place)));
        }
        work.extend(program.cfg.successors(block).iter().map(|&next| (next, lives)).filter(|&it| seen.insert(it)));
    }
    (points, is_named_outside)
}

/// Objects that live together have different addresses, so their lifetimes must still meet, as they are marked and
/// as llc shortens them.
pub fn newly_apart(before: &Program, after: &Program) -> Option<Breach> {
    let marker = after.function.instructions().find(|found| is_lifetime_marker(found))?;
    let is_taken = |id| after.function.instructions().any(|found| names(found, id) && !is_lifetime_marker(found));
    let placed = (0..).map(StackId).zip(&before.placement.homes).filter_map(|(id, home)| Some((id, (*home)?)));
    let taken: Vec<_> = placed.filter(|found| is_taken(found.1)).collect();
    let part = |lifetime: fn(&Program, StackId) -> FxHashSet<Place>| {
        let all: Vec<_> = taken.iter().map(|&(id, home)| [lifetime(before, id), lifetime(after, home)]).collect();
        let mut pairs =
            all.iter().enumerate().flat_map(|(index, first)| all[..index].iter().map(move |it| (first, it)));
        pairs.any(|(first, second)| first[1].is_disjoint(&second[1]) && !first[0].is_disjoint(&second[0]))
    };
    let parts = part(|program, id| spread(program, id, true).0) || part(in_use);
    parts.then(|| Breach::doubt(marker, "two stack objects that live together may come to share an address"))
}

/// The instructions after which the object's contents may matter.
///
/// A lifetime that is marked once begins at the first instruction to name the object, unless its address may be known
/// before: one names it outside, or a loop or a call that returns twice leads back from there.
pub fn in_use(program: &Program, id: StackId) -> FxHashSet<Place> {
    let starts = starts(program, id);
    let leads_back = || program.function.instructions().any(|it| has_mask(it) && program.may_return_twice(it));
    match spread(program, id, true) {
        (_, false) if starts == 1 && !leads_back() && !may_keep_address(program, id) => spread(program, id, false).0,
        (marked, _) => marked,
    }
}

/// How far a path has come in the search of [`interleaving`].
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Progress {
    next: Place,
    /// Whether each of the two objects is within its marked lifetime.
    lives: [bool; 2],
    /// How many of them have been used, the first one first, in the first one's present lifetime.
    used: usize,
    /// Where a later call may come out, by making an earlier one return again.
    resumption: Option<Place>,
}

/// An instruction that uses the first object, on a path that has used it and then the second in the same lifetime.
pub fn interleaving(program: &Program, objects: [StackId; 2]) -> Option<Place> {
    let lives = objects.map(|id| starts(program, id) == 0);
    let mut work = vec![Progress { next: (BlockId(0), 0), lives, used: 0, resumption: None }];
    let mut seen = FxHashSet::default();
    while let Some(mut path) = work.pop() {
        let (block, place) = path.next;
        let mut go = |path: Progress| work.extend(seen.insert(path).then_some(path));
        let Some(instruction) = program.function.block(block).instructions.get(place) else {
            program.cfg.successors(block).iter().for_each(|&next| go(Progress { next: (next, 0), ..path }));
            continue;
        };
        for which in (0..2).filter(|&which| names(instruction, objects[which])) {
            if is_lifetime_marker(instruction) {
                path.lives[which] = instruction.opcode == "LIFETIME_START";
                path.used = if which == 0 { 0 } else { path.used };
            } else if path.lives[which] && (which, path.used) == (0, 2) {
                return Some(path.next);
            } else if path.lives[which] && which == path.used {
                path.used += 1;
            }
        }
        path.next = (block, place + 1);
        if has_mask(instruction) && program.callee_has(instruction, "returns_twice") == Some(true) {
            path.resumption = Some(path.next);
        } else if let Some(next) = path.resumption.filter(|_| has_mask(instruction)) {
            go(Progress { next, ..path });
        }
        go(path);
    }
    None
}

/// A call that returns again finds in each slot what later code has put there. Runs follow that only for spill slots,
/// and only while instructions name them.
pub fn unfollowed_slots(before: &Program, after: &Program) -> Option<Breach> {
    let is_new = |(id, object): (StackId, &mirtv_ir::StackObject)| {
        !object.fixed && !object.spill_slot && !before.placement.homes.contains(&Some(id))
    };
    let has_such = after.has_prologue() || (0..).map(StackId).zip(&after.function.stack).any(is_new);
    let mut calls = after.function.instructions().filter(|it| has_mask(it));
    let call = (has_such && !before.has_prologue()).then(|| calls.find(|it| after.may_return_twice(it)))??;
    Some(Breach::doubt(call, "a new part of the frame may be overwritten before a call returns again"))
}
