//! What a phi or a select makes of undef has one value in a proof, and so has most of what a wave computes from it.
//! Passes may fold it to undef, and then each use chooses afresh. So an output may not drop a `G_FREEZE` that keeps two
//! uses of such a value alike.

use mirtv_ir::{Instruction, Operand, RegFlags};
use mirtv_machine::free_bits::{is_read_again, reads_less};
use mirtv_machine::{Breach, Program, has_mask, is_def, register_operands, virtual_results};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::simulation::Outcome;

const FREEZE: &str = "G_FREEZE";

/// The legalizer makes undef of the whole parts of a wide extension.
fn makes_undef(program: &Program, instruction: &Instruction) -> bool {
    let is_wide = |result| program.width(result).is_ok_and(|bits| bits > program.model.isa.pointer_bits());
    instruction.opcode.ends_with("IMPLICIT_DEF")
        || instruction.opcode == "COPY"
            && register_operands(instruction).any(|it| it.flags & (RegFlags::UNDEF | RegFlags::DEF) == RegFlags::UNDEF)
        || (instruction.opcode == "G_ANYEXT" || instruction.opcode == "G_LOAD" && reads_less(program, instruction))
            && virtual_results(instruction).any(is_wide)
        || instruction.operands.iter().any(|it| matches!(it, Operand::ShuffleMask(lanes) if lanes.contains(&None)))
}

/// After selection, undef is only folded through copies and phis.
fn may_be_folded(user: &Instruction) -> bool {
    user.opcode.starts_with("G_") && user.opcode != FREEZE || ["COPY", "PHI"].contains(&user.opcode.as_str())
}

/// The copies that read a physical register which `copy` has written, up to the next call.
fn copies_back<'a>(program: &Program<'a>, copy: &'a Instruction) -> Vec<&'a Instruction> {
    let Some((.., written)) = program.physical(copy).next().filter(|it| is_def(it.0) && copy.opcode == "COPY") else {
        return Vec::new();
    };
    let later = program.function.instructions().skip_while(|it| !std::ptr::eq(*it, copy)).skip(1);
    let reads = |found: &&'a Instruction| program.physical(found).any(|it| !is_def(it.0) && it.2.overlaps(written));
    later.take_while(|found| !has_mask(found)).filter(|found| found.opcode == "COPY").filter(reads).collect()
}

/// What computes each value that undef reaches and that is read again, with the number of its uses that are no freeze.
fn spread<'a>(program: &Program<'a>) -> Vec<(&'a Instruction, usize)> {
    let mut users = program.users();
    let mut work: Vec<_> = program.function.instructions().filter(|found| makes_undef(program, found)).collect();
    let mut found = Vec::new();
    while let Some(maker) = work.pop() {
        work.extend(copies_back(program, maker));
        for result in virtual_results(maker) {
            let users = std::mem::take(&mut users[result.0 as usize]);
            let is_shared = is_read_again(program, result, &users) && !maker.opcode.ends_with("IMPLICIT_DEF");
            let thawed = users.iter().filter(|user| user.opcode != FREEZE).count();
            found.extend(is_shared.then_some((maker, thawed)));
            work.extend(users.into_iter().filter(|user| may_be_folded(user)));
        }
    }
    found
}

/// A value that undef reaches may have as many uses as the input gives it before any freeze.
pub fn newly_thawed<'a>(outcome: &Outcome<'a>, [before, after]: &[Program<'a>; 2]) -> Option<Breach> {
    let old = before.function.instructions().any(|found| found.opcode == FREEZE).then(|| spread(before))?;
    let values = |side: usize, line: u32| outcome.values[side].iter().filter(move |it| it.0 == line).map(|it| it.1);
    let (mut had, mut blur) = (FxHashMap::<_, usize>::default(), outcome.blur_choices());
    for (maker, uses) in old {
        let own: FxHashSet<_> = values(0, maker.line).map(&mut blur).collect();
        own.into_iter().for_each(|value| *had.entry(value).or_default() += uses);
    }
    let is_new = |&(maker, uses): &(&Instruction, usize)| {
        values(1, maker.line).map(&mut blur).collect::<FxHashSet<_>>().into_iter().any(|value| {
            let left = had.entry(value).or_default();
            std::mem::replace(left, left.saturating_sub(uses)) < uses
        })
    };
    let (gained, _) = spread(after).into_iter().find(is_new)?;
    Some(Breach::doubt(gained, "a value that was frozen may be folded to undef, and has several uses"))
}
