//! Code may reach one object from another's address, if both have a `local-offset`.
//!
//! A layout that changes their distance is then no choice that the input has. So a register that points into one such
//! object must serve only accesses of that object, as their memory operands show.

use std::collections::{BTreeMap, BTreeSet};

use mirtv_ir::{BlockId, Instruction, MemFlags, Name, StackId, Symbol};
use mirtv_machine::frame::{local_offset, stack_operands};
use mirtv_machine::{Program, Unit, has_mask, is_def, is_marker};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Holder {
    Unit(Unit),
    Slot(StackId),
}

/// Each place that may hold an address which was worked out from an object's, with that object.
type Pointers = BTreeSet<(Holder, StackId)>;

/// The objects that an instruction's operands may point into. Takes `pointers` past the instruction.
fn step<'a>(program: &Program<'a>, instruction: &'a Instruction, pointers: &mut Pointers) -> BTreeSet<StackId> {
    let units = |defs: bool| {
        let registers = program.physical(instruction).filter(move |found| is_def(found.0) == defs);
        registers.flat_map(|found| found.2.units()).map(Holder::Unit)
    };
    let is_slot = |id: &StackId| program.function.stack[id.0 as usize].spill_slot;
    let slot = stack_operands(instruction).find(is_slot).map(Holder::Slot);
    let stores = instruction.memory.iter().any(|operand| operand.flags.contains(MemFlags::STORE));
    let sources: Vec<_> = units(false).chain(slot.filter(|_| !stores)).collect();
    let mut objects: BTreeSet<_> = pointers.iter().filter(|it| sources.contains(&it.0)).map(|it| it.1).collect();
    objects.extend(stack_operands(instruction).filter(|id| !is_slot(id)));
    let results: Vec<_> = units(true).chain(slot.filter(|_| stores)).collect();
    // Of what an access writes, only a base register that it also reads is an address.
    let is_computed = slot.is_some() || instruction.memory.is_empty() && !has_mask(instruction);
    if program.model.isa.predicate(instruction).is_none() {
        pointers.retain(|(holder, _)| !results.contains(holder) || !is_computed && sources.contains(holder));
    }
    if has_mask(instruction) {
        let kept = program.kept_by_call(instruction).unwrap_or_default();
        pointers.retain(|(holder, _)| !matches!(*holder, Holder::Unit(unit) if kept.get(unit) == Some(&0)));
    } else if is_computed {
        pointers.extend(results.iter().flat_map(|&result| objects.iter().map(move |&object| (result, object))));
    }
    objects
}

/// Each access but those of spill slots, with the objects that its operands may point into.
fn accesses<'a>(program: &Program<'a>) -> Vec<(&'a Instruction, BTreeSet<StackId>)> {
    let mut entries = BTreeMap::from([(BlockId(0), Pointers::new())]);
    let (mut work, mut found) = (BTreeSet::from([BlockId(0)]), BTreeMap::new());
    while let Some(block) = work.pop_first() {
        let mut pointers = entries[&block].clone();
        for (place, instruction) in program.function.block(block).instructions.iter().enumerate() {
            if is_marker(instruction) && instruction.opcode != "KILL" {
                continue;
            }
            let objects = step(program, instruction, &mut pointers);
            let is_spill = stack_operands(instruction).any(|id| program.function.stack[id.0 as usize].spill_slot);
            if !instruction.memory.is_empty() && !has_mask(instruction) && !is_spill && !objects.is_empty() {
                found.insert((block, place), (instruction, objects));
            }
        }
        for &next in program.cfg.successors(block) {
            if entries.get(&next).is_none_or(|known| !known.is_superset(&pointers)) {
                entries.entry(next).or_default().extend(&pointers);
                work.insert(next);
            }
        }
    }
    found.into_values().collect()
}

/// Whether the input may reach one object from another, where the output's frame has them at another distance.
pub fn may_be_torn([before, after]: [&Program; 2]) -> bool {
    let shift = |id: &StackId| {
        let (stated, home) =
            (local_offset(&before.function.stack[id.0 as usize])?, before.placement.homes[id.0 as usize]);
        Some(home.map(|home| i128::from(after.function.stack[home.0 as usize].offset) - i128::from(stated)))
    };
    let shifts: BTreeSet<_> = (0..before.function.stack.len() as u32).filter_map(|id| shift(&StackId(id))).collect();
    if shifts.len() < 2 {
        return false;
    }
    // What each object is in the IR, learnt from the accesses that leave the least doubt.
    let mut allocas = BTreeMap::<StackId, Name>::new();
    let mut accesses = accesses(before);
    accesses.sort_by_key(|(instruction, objects)| (objects.len(), stack_operands(instruction).next().is_none()));
    accesses.iter().filter(|(_, objects)| objects.iter().any(|id| shift(id).is_some())).any(|(instruction, objects)| {
        instruction.memory.iter().any(|operand| match (&operand.symbol, before.alloca(operand)) {
            (Some(Symbol::Stack(named)), _) => {
                shift(named).is_some() && objects.iter().all(|id| shift(id) != shift(named))
            }
            (_, Some(alloca)) => match allocas.iter().find(|known| *known.1 == alloca) {
                Some((owner, _)) => shift(owner).is_some() && objects.iter().all(|id| shift(id) != shift(owner)),
                None => {
                    let unknown: Vec<_> = objects.iter().filter(|id| !allocas.contains_key(id)).collect();
                    if let [&only] = unknown[..] {
                        allocas.insert(only, alloca);
                    }
                    unknown.is_empty()
                }
            },
            // A pointer of the IR's stays within its object, but an access that names nothing may be anywhere.
            (symbol, None) => {
                symbol.is_none() && operand.spelling.0.pointer.is_none() && stack_operands(instruction).next().is_none()
            }
        })
    })
}
