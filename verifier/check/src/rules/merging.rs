//! What memory operands may promise once several stack objects have become one.
//!
//! The input's lifetime markers kept the accesses of those objects in order. In the output only aliasing does, so no
//! `alloca`, alias tag or scope may say that they are apart.

use std::collections::BTreeMap;

use mirtv_ir::{Base, Function, Instruction, MemFlags, MemOperand, Name, Operand, StackId, Symbol};
use mirtv_machine::frame::stack_operands;
use mirtv_machine::{Breach, Program};

use super::lifetimes::is_lifetime_marker;

/// Each of the input's instructions with the output's, if they differ only in stack objects and memory operands.
pub fn counterparts<'a>([before, after]: [&Program<'a>; 2]) -> Option<Vec<[&'a Instruction; 2]>> {
    let code = |function: &'a Function| function.instructions().filter(|found| !is_lifetime_marker(found));
    let is_rehomed = |(ours, theirs): (&Operand, &Operand)| match (ours, theirs) {
        (Operand::Symbol(ours), Operand::Symbol(theirs)) if let Symbol::Stack(id) = ours.symbol => {
            before.placement.homes[id.0 as usize].is_none_or(|home| theirs.symbol == Symbol::Stack(home))
        }
        _ => std::mem::discriminant(ours) == std::mem::discriminant(theirs),
    };
    let is_alike = |[ours, theirs]: &[&Instruction; 2]| {
        ours.opcode == theirs.opcode && ours.operands.iter().zip(&theirs.operands).all(is_rehomed)
    };
    let pairs: Vec<_> = code(before.function).zip(code(after.function)).map(Into::into).collect();
    let is_whole = [before, after].iter().all(|side| code(side.function).count() == pairs.len());
    (is_whole && pairs.iter().all(is_alike)).then_some(pairs)
}

/// The stack object of each `alloca` for which that is known: by an access that names both, by the object's name, or
/// by the order in which llc makes objects, if all else agrees with that.
fn objects_of_allocas(program: &Program) -> BTreeMap<Name, StackId> {
    let objects = || (0..).map(StackId).zip(&program.function.stack).filter(|found| !found.1.fixed);
    let named = objects().filter_map(|(id, object)| Some((format!("%{}", object.name.as_ref()?).into(), id)));
    let mut known: BTreeMap<Name, _> = named.collect();
    for instruction in program.function.instructions() {
        if let (Some(id), [operand]) = (stack_operands(instruction).next(), &instruction.memory[..]) {
            known.extend(program.alloca(operand).map(|alloca| (alloca, id)));
        }
    }
    let allocas = program.allocas();
    let in_order: BTreeMap<_, _> = allocas.iter().cloned().zip(objects().map(|found| found.0)).collect();
    let agrees = |(alloca, id): (&Name, &StackId)| in_order.get(alloca).is_none_or(|other| other == id);
    let has_no_gaps = objects().zip(0..).all(|((_, object), place)| object.number == place);
    if has_no_gaps && in_order.len() == allocas.len() && known.iter().all(agrees) { in_order } else { known }
}

/// One of the output's memory operands, with the merged objects of the input's that its access may touch.
struct Visit<'a> {
    instruction: &'a Instruction,
    operand: &'a MemOperand,
    objects: Vec<StackId>,
    /// It does touch the only one.
    is_sure: bool,
}

/// The objects that one of the input's instructions may touch, and whether it surely does. `None` for any.
fn objects_touched(
    program: &Program,
    instruction: &Instruction,
    allocas: &BTreeMap<Name, StackId>,
) -> Option<(Vec<StackId>, bool)> {
    let mut objects: Vec<_> = stack_operands(instruction).collect();
    if let ([_], [_]) = (&objects[..], &instruction.memory[..]) {
        return Some((objects, true));
    }
    let mut ways = objects.len();
    for operand in &instruction.memory {
        ways += 1;
        if let Some(Symbol::Stack(id)) = operand.symbol {
            objects.push(id);
        } else if !program.is_outside_frame(operand) && operand.spelling.0.pointer.as_deref() != Some("stack") {
            let bases = program.bases(operand)?;
            ways += bases.len() - 1;
            for base in bases {
                let Base::Local { name, is_stack: true, .. } = base else { continue };
                objects.push(*allocas.get(&name)?);
            }
        }
    }
    (ways > 0).then_some((objects, ways == 1))
}

fn visits<'a>([before, after]: [&Program<'a>; 2], merged: &[StackId]) -> Vec<Visit<'a>> {
    let allocas = objects_of_allocas(before);
    let origins: Vec<_> = match counterparts([before, after]) {
        Some(pairs) => pairs.into_iter().map(|[ours, theirs]| (Some(ours), theirs)).collect(),
        None => after.function.instructions().map(|theirs| (None, theirs)).collect(),
    };
    let mut visits: Vec<Visit> = Vec::new();
    for (origin, instruction) in origins.into_iter().filter(|found| !found.1.memory.is_empty()) {
        let touched = origin.and_then(|origin| objects_touched(before, origin, &allocas));
        let (mut objects, is_sure) = touched.unwrap_or_else(|| (merged.to_vec(), false));
        objects.retain(|id| merged.contains(id));
        let visit = |operand| Visit { instruction, operand, objects: objects.clone(), is_sure };
        visits.extend(instruction.memory.iter().filter(|_| !objects.is_empty()).map(visit));
    }
    // One of each kind is enough.
    let mut kinds = rustc_hash::FxHashSet::default();
    visits.retain(|Visit { operand, objects, is_sure, .. }| {
        let said = (&operand.symbol, &operand.spelling.0.metadata, operand.flags);
        let pointer = after.bases(operand).map(|bases| format!("{bases:?}"));
        let is_value = operand.spelling.0.pointer.as_ref().map(|it| if it.starts_with('%') { "" } else { it.as_str() });
        kinds.insert((said, pointer, is_value, objects.clone(), *is_sure))
    });
    visits
}

pub fn promised_apart<'a>(before: &Program<'a>, after: &Program<'a>) -> Vec<Breach> {
    let homes = &before.placement.homes;
    let home = |id: &StackId| homes[id.0 as usize];
    let is_shared = |id: &StackId| home(id).is_some() && homes.iter().filter(|&&it| it == home(id)).count() > 1;
    let merged: Vec<_> = (0..homes.len() as u32).map(StackId).filter(is_shared).collect();
    let visits = if merged.is_empty() { Vec::new() } else { visits([before, after], &merged) };
    let mut found = Vec::new();
    for (index, later) in visits.iter().enumerate() {
        for earlier in &visits[..=index] {
            let pairs = || earlier.objects.iter().flat_map(|ours| later.objects.iter().map(move |it| (ours, it)));
            let have_met = pairs().any(|(ours, theirs)| ours != theirs && home(ours) == home(theirs));
            let writes = (earlier.operand.flags | later.operand.flags).contains(MemFlags::STORE);
            if writes && have_met && after.keeps_apart(earlier.operand, later.operand) {
                let breach = if earlier.is_sure && later.is_sure { Breach::fault } else { Breach::doubt };
                found.push(breach(later.instruction, "accesses to merged stack objects are said to be apart"));
            }
        }
    }
    found
}

/// Whether the output only calls `alloca`s by the names of others, and each by one name wherever it names it.
pub fn may_rename([before, after]: [&Program; 2]) -> bool {
    let renamed = &before.placement.renamed;
    if renamed.is_empty() {
        return true;
    }
    let Some(pairs) = counterparts([before, after]) else { return false };
    let mut new_names = BTreeMap::new();
    let mut operands = pairs.iter().flat_map(|[ours, theirs]| ours.memory.iter().zip(&theirs.memory));
    let is_consistent = |(ours, theirs): (&MemOperand, &MemOperand)| match (before.alloca(ours), after.alloca(theirs)) {
        (Some(old), Some(new)) => *new_names.entry(old).or_insert_with(|| new.clone()) == new,
        _ => true,
    };
    renamed.iter().all(|[old, new]| before.is_alloca(old) && after.is_alloca(new)) && operands.all(is_consistent)
}
