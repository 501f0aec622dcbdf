//! Ties between virtual registers.
//!
//! One pass gives each tied operand its result's register, and all later ones rest on that. No key says whether it has
//! run, so the code has to show it.

use mirtv_ir::{Instruction, Operand, Reg, RegFlags, RegOperand};
use mirtv_machine::ties::{UNTIED, are_untied};
use mirtv_machine::{Breach, Program, is_def, is_marker, is_phi, register_operands};
use rustc_hash::FxHashMap;

/// The ties that are not met: those of the opcodes that have been run, and those that operands state.
fn untied(program: &Program) -> Vec<Breach> {
    let states_one = |instruction: &&Instruction| {
        instruction.operands.iter().enumerate().any(|(index, operand)| match operand {
            Operand::Reg(RegOperand { tied_def: Some(result), .. }) => are_untied(instruction, *result as usize, index),
            _ => false,
        })
    };
    let stated = program.function.instructions().filter(states_one).map(|found| Breach::fault(found, UNTIED));
    program.breaches.borrow().values().filter(|breach| breach.rule == UNTIED).cloned().chain(stated).collect()
}

/// Whether some instruction reads the virtual register that it writes, as none does until ties are met.
fn updates_in_place(program: &Program) -> bool {
    program.function.instructions().filter(|found| !is_marker(found) && !is_phi(found)).any(|instruction| {
        let virtuals = || register_operands(instruction).filter(|operand| matches!(operand.reg, Reg::Virtual(_)));
        let sources = || virtuals().filter(|operand| !operand.flags.intersects(RegFlags::DEF | RegFlags::UNDEF));
        virtuals().any(|result| is_def(result) && sources().any(|source| source.reg == result.reg))
    })
}

/// For each opcode that has not been run, result and source, how often the two are in different virtual registers.
fn possible_ties<'a>(program: &Program<'a>) -> FxHashMap<(&'a str, usize, usize), usize> {
    let mut counts = FxHashMap::default();
    let is_run = |found: &Instruction| program.model.opcode(found).is_some() && !program.is_strict;
    for found in program.function.instructions().filter(|found| found.defs > 0 && !is_run(found)) {
        for (result, source) in
            (0..found.defs).flat_map(|it| (found.defs..found.operands.len()).map(move |at| (it, at)))
        {
            let is_register = matches!(&found.operands[source], Operand::Reg(it) if !is_def(it) && it.reg != Reg::None);
            let apart = counts.entry((found.opcode.as_str(), result, source)).or_default();
            *apart += usize::from(is_register && are_untied(found, result, source));
        }
    }
    counts
}

/// Such an opcode may tie any source to a result. So once a pass has put the two in one register in each instruction,
/// no later one may part them.
pub fn newly_parted(before: &Program, after: &Program) -> Option<Breach> {
    let old = before.has_left_ssa.then(|| possible_ties(before)).filter(|old| !old.is_empty())?;
    let (parted, _) = possible_ties(after).into_iter().find(|(tie, apart)| *apart > 0 && old.get(tie) == Some(&0))?;
    let place = after.function.instructions().find(|found| found.opcode == parted.0)?;
    Some(Breach::doubt(place, "operands that may be tied are no longer in one virtual register"))
}

/// The output's unmet ties, if the input has met all of its own or the pass has begun to.
pub fn newly_untied(before: &Program, after: &Program) -> Vec<Breach> {
    let found = untied(after);
    let were_met = || before.has_left_ssa && untied(before).is_empty();
    let are_being_met = || after.has_left_ssa && updates_in_place(after) && !updates_in_place(before);
    if !found.is_empty() && (were_met() || are_being_met()) { found } else { Vec::new() }
}
