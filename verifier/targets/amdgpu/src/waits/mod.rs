//! Waits, cache controls and wait states, which are checked by data flow and then taken out of the code.
//!
//! Each function that has a *duty* is held to it by itself: `uses` for its registers, `order` for the memory model, and
//! `hazards`. What remains is that the output keeps the order that the input's own waits and fences give:
//!
//! - If the two are *aligned*, doing the same work in the same order, `order` finds each of those in the output.
//! - If the input has none, there is nothing to keep.
//! - Otherwise they stay in the code, as events that the runs must pair.

mod alignment;
mod counters;
mod duties;
mod flight;
mod hazards;
mod memory_model;
mod order;
mod placement;
mod roles;
mod scopes;
mod traffic;
mod uses;

use mirtv_ir::{Function, Instruction, Operand};
use mirtv_machine::{Breach, Duties, Phase, Program, Untimed, Weight, name_of};

use crate::chip::Chip;
use crate::fused;
use duties::{Evidence, Marks};
use flight::Flight;
use roles::{Role, role};

const UNKNOWN_COUNTERS: &str = "the counters of this processor";

/// gfx1250 also counts the translation of addresses, and has asynchronous copies.
fn is_modelled(chip: Chip) -> bool {
    chip.generation <= 12 && !chip.name.starts_with("gfx125") && !chip.name.starts_with("gfx12-5")
}

fn unmodelled(instruction: &Instruction, what: &'static str) -> Breach {
    Breach { weight: Weight::Unmodelled, ..Breach::fault(instruction, what) }
}

fn orders_memory(role: Role) -> bool {
    matches!(role, Role::Wait | Role::Control | Role::Fence)
}

/// Whether selection may make a wait, a cache control or padding of it.
fn may_become_timing(instruction: &Instruction) -> bool {
    let starts = ["G_FENCE", "llvm.amdgcn.s.", "llvm.amdgcn.buffer.wb"];
    starts.iter().any(|start| name_of(instruction).starts_with(start))
}

fn remove(function: &mut Function, is_removed: impl Fn(&Instruction) -> bool) {
    for block in &mut function.blocks {
        let mut begins_bundle = false;
        block.instructions.retain_mut(|instruction| {
            instruction.bundled &= !begins_bundle;
            let is_removed = is_removed(instruction);
            begins_bundle = is_removed && !instruction.bundled;
            !is_removed
        });
    }
}

pub(crate) fn untime(programs @ [before, after]: [&Program; 2], phases: [Phase; 2]) -> Untimed {
    let (chip, functions) = (Chip::of(after), programs.map(|program| program.function));
    let is_selected = !before.function.instructions().any(may_become_timing);
    let input_lacks =
        |test: fn(Role) -> bool| is_selected && !before.function.instructions().any(|it| test(role(chip, it)));
    let is_early = phases[1].pending.contains(Duties::MEMORY_MODEL);
    let is_aligned = before.allocated && is_selected && alignment::is_aligned(chip, before.function, after.function);
    let marks = functions.map(|function| Marks::of(chip, function));
    // Before the legalizer, a wait or a fence also holds back the passes that move accesses.
    let is_retimed = !is_early && is_aligned && marks[1].fences == 0;
    let is_input_bare = input_lacks(orders_memory);

    let mut untimed = Untimed::default();
    let mut duties = [Duties::empty(); 2];
    if phases[1].pending != Duties::all() {
        let flights = (before.allocated.then(|| Flight::of(before, chip)), Flight::of(after, chip));
        let evidence = Evidence { flights: (flights.0.as_ref(), &flights.1), marks: &marks, is_aligned, is_input_bare };
        (duties, untimed.breaches) = evidence.judge(phases);
        if is_retimed && is_modelled(chip) {
            let are_all_needed = !duties[0].contains(Duties::WAITS) && !chip.name.is_empty();
            untimed.breaches[1].extend(order::of_input(before, &flights.1, are_all_needed));
        }
    }
    let has_padding = duties[0].contains(Duties::HAZARDS);
    if is_aligned {
        let is_kept = |role| match role {
            Role::Padding => true,
            Role::IdleMove => has_padding || duties[0].contains(Duties::WAITS),
            _ => has_padding && role != Role::Head,
        };
        untimed.breaches[1].extend(alignment::lost_padding(chip, functions, is_kept));
    } else if has_padding {
        let first = after.function.instructions().next();
        untimed.breaches[1].extend(first.map(|it| unmodelled(it, "a change of code that has its wait states")));
    }

    let drops_order = is_retimed && is_modelled(chip) || is_input_bare && !is_early;
    let drops_padding = is_aligned || input_lacks(|role| role == Role::Padding);
    let is_dropped = |instruction: &Instruction| match role(chip, instruction) {
        Role::Work | Role::Head => false,
        Role::Hint => true,
        Role::Padding => drops_padding,
        Role::IdleMove => is_aligned,
        Role::Fence => is_retimed && drops_order,
        Role::Wait | Role::Control => drops_order,
    };
    let mut plain = functions.map(Function::clone);
    if is_retimed {
        alignment::adopt_operands(chip, &mut plain[0], after);
    }
    for ((function, program), breaches) in plain.iter_mut().zip(programs).zip(&mut untimed.breaches) {
        breaches.extend(placement::breaches(chip, function));
        breaches.extend(hazards::of_parameters(program));
        breaches.extend(fused::respell(program, function, before.function));
        remove(function, is_dropped);
    }
    let ordering = |function: &Function| -> Vec<_> {
        let all = function.instructions().filter(|it| orders_memory(role(chip, it)));
        all.map(|it| (it.opcode.clone(), it.operands.iter().find(|it| matches!(it, Operand::Imm(_))).cloned()))
            .collect()
    };
    if !duties[1].is_empty() && ordering(&plain[0]) != ordering(&plain[1]) {
        untimed.doubt = Some("the waits change along with other code");
    }
    untimed.is_all = is_aligned
        && mode(before.function).eq(mode(after.function))
        && (duties[0] != duties[1] || differ_in_timing(functions))
        && !plain[1].instructions().any(fused::counts_bytes);
    untimed.functions = plain.map(Some);
    untimed
}

/// The parts of the floating-point mode that are off. One that is left out is on.
fn mode(function: &Function) -> impl Iterator<Item = &mirtv_ir::Name> {
    function.info.iter().filter(|(key, value)| key.starts_with("mode.") && *value == "false").map(|part| part.0)
}

/// For an aligned pair.
fn differ_in_timing([before, after]: [&Function; 2]) -> bool {
    let is_same = |(ours, theirs): (&Instruction, &Instruction)| {
        ours.opcode == theirs.opcode && roles::immediates(ours).eq(roles::immediates(theirs))
    };
    before.instructions().count() != after.instructions().count()
        || !before.instructions().zip(after.instructions()).all(is_same)
}
