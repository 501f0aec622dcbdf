//! What to look at in a function whose exit does not tell all: a hand-written test, or one that has no frame yet.

use mirtv_ir::{BlockId, Instruction, Name, Reg, RegFlags, VReg};
use mirtv_machine::{Program, Register, Seen, is_def, is_marker, register_operands};

/// The physical registers that the input sets and does not go on to read or lose.
pub fn loose_registers<'a>(before: &Program<'a>) -> Vec<(Name, &'a Register)> {
    let mut loose: Vec<(Name, &Register)> = Vec::new();
    // What the allocator has chosen, in a function that llc printed, is no test's result.
    let is_printed = mirtv_machine::frame::is_printed(before.function);
    let temporary = if is_printed { RegFlags::RENAMABLE } else { RegFlags::empty() };
    for instruction in before.function.instructions().filter(|instruction| !is_marker(instruction)) {
        let physical = || before.physical(instruction);
        if !loose.is_empty() {
            let kept = before.kept_by_call(instruction).unwrap_or_default();
            let is_call = mirtv_machine::has_mask(instruction);
            loose.retain(|(_, register)| {
                let lost = is_call && register.units().any(|unit| kept.get(unit).is_none_or(|&kept| kept == 0));
                !lost && !physical().any(|(_, _, other)| register.overlaps(other))
            });
        }
        let sets = |flags: RegFlags| !flags.intersects(RegFlags::IMPLICIT | RegFlags::DEAD | temporary);
        let set = physical().filter(|(operand, _, register)| {
            is_def(operand) && sets(operand.flags) && register.units().next().is_some()
        });
        loose.extend(set.map(|(_, name, register)| (name.clone(), register)));
    }
    loose
}

/// Nothing reads a register once a wave has ended. So one that the output no longer writes was no test's result.
pub fn forgive_dead_code<'a>(before: &mut Program<'a>, after: &Program<'a>) {
    let mut exits = before.function.instructions().filter(|found| before.model.is_return(found)).peekable();
    if before.is_after_selection && exits.peek().is_some() && exits.all(|exit| exit.opcode.starts_with("S_ENDPGM")) {
        let results =
            || after.function.instructions().flat_map(|found| after.physical(found)).filter(|it| is_def(it.0));
        before.loose_registers.retain(|(_, register)| results().any(|written| written.2.overlaps(register)));
    }
}

/// The callee-saved registers that the input uses freely, because no prologue has saved them yet.
pub fn unsaved_registers(before: &Program) -> Vec<Name> {
    if !before.awaits_prologue() || before.placement.layout.is_some() {
        return Vec::new();
    }
    let results = before.function.instructions().flat_map(register_operands).filter(|operand| is_def(operand));
    let names = results.filter_map(|result| if let Reg::Physical(name) = &result.reg { Some(name) } else { None });
    let units = |name: &Name| before.model.register(name).into_iter().flat_map(Register::units).collect::<Vec<_>>();
    let mut written: rustc_hash::FxHashSet<_> = names.flat_map(units).collect();
    written.remove(&before.model.isa.stack_pointer());
    let kept = before.kept_for_caller().iter();
    // A test that ends with a bare return looks at what it has left in any register.
    let is_bare =
        |found: &Instruction| before.model.is_return(found) && register_operands(found).all(|it| it.reg == Reg::None);
    if !mirtv_machine::frame::is_printed(before.function) && before.function.instructions().any(is_bare) {
        before.loose_registers.iter().flat_map(|found| found.1.units()).for_each(|unit| _ = written.remove(&unit));
    }
    kept.filter(|name| units(name).iter().any(|unit| written.contains(unit))).cloned().collect()
}

/// The input's unused virtual registers that survive in the output, each with its survivor.
///
/// llc numbers registers in the order in which it meets them when it reads a file, and passes keep those numbers.
pub fn loose_values(before: &Program, after: &Program) -> Vec<[VReg; 2]> {
    let used = &before.used;
    let reaches_every_exit = |program: &Program, register: VReg| {
        let blocks = (0..program.function.blocks.len() as u32).map(BlockId);
        let mut exits =
            blocks.filter(|&block| program.cfg.is_reachable(block) && program.cfg.successors(block).is_empty());
        program.definitions[register.0 as usize]
            .is_some_and(|(block, _)| exits.all(|exit| program.cfg.dominates(block, exit)))
    };
    let mut pairs = Vec::new();
    for ours in (0..used.len() as u32).map(VReg).filter(|register| !used[register.0 as usize]) {
        let name = &before.function.vreg(ours).name;
        let name = if name.parse::<u32>().is_ok() { ours.0.to_string().into() } else { name.clone() };
        let Some(theirs) =
            after.function.vregs.iter().position(|info| info.name == name).map(|index| VReg(index as u32))
        else {
            continue;
        };
        if let (Ok(width), Ok(their_width)) = (before.width(ours), after.width(theirs))
            && (width == their_width
                || width < their_width
                    && (their_width == 32 || is_truth(before, ours))
                    && after.function.vreg(theirs).ty.is_none())
            && reaches_every_exit(before, ours)
            && reaches_every_exit(after, theirs)
        {
            pairs.push([ours, theirs]);
        }
    }
    pairs
}

/// Whether a register is a lane mask of type `s1`, which selection makes as wide as the wave.
fn is_truth(program: &Program, register: VReg) -> bool {
    program.is_narrow_mask(register) || program.function.vreg(register).class.as_deref() == Some("vcc")
}

/// How to read the output's partner of one of the input's registers.
pub fn seen_as(before: &Program, ours: VReg) -> Option<Seen> {
    Some(if is_truth(before, ours) { Seen::LaneBit } else { Seen::LowBits(before.width(ours).ok()?) })
}

/// The virtual registers that tests keep alive as implicit operands, each with its partner in the output.
pub fn sunk_values(before: &Program, after: &Program) -> Vec<[VReg; 2]> {
    let [ours, theirs] = [before, after].map(|program| {
        let operands = program.function.instructions().flat_map(register_operands);
        let implicit = operands.filter(|operand| operand.flags.contains(RegFlags::IMPLICIT) && !is_def(operand));
        implicit
            .filter_map(|operand| if let Reg::Virtual(held) = operand.reg { Some(held) } else { None })
            .collect::<Vec<_>>()
    });
    if ours.len() == theirs.len() { ours.into_iter().zip(theirs).map(Into::into).collect() } else { Vec::new() }
}
