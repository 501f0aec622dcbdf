//! Most of what is computed from undef has one value in a proof. Passes may fold it to undef, and then each use
//! chooses afresh. So an output may not drop a `G_FREEZE` that keeps two uses alike.

use mirtv_ir::{Instruction, Operand, Reg, VReg};
use mirtv_machine::{Breach, Program, is_def, register_operands};

const FREEZE: &str = "G_FREEZE";

fn registers(instruction: &Instruction, are_results: bool) -> impl Iterator<Item = usize> {
    let operands = register_operands(instruction).filter(move |operand| is_def(operand) == are_results);
    operands
        .filter_map(|operand| if let Reg::Virtual(VReg(number)) = operand.reg { Some(number as usize) } else { None })
}

pub fn makes_undef(instruction: &Instruction) -> bool {
    instruction.opcode.ends_with("IMPLICIT_DEF")
        || instruction.operands.iter().any(|it| matches!(it, Operand::ShuffleMask(lanes) if lanes.contains(&None)))
}

/// After selection, undef is only folded through copies and phis.
fn may_be_folded(user: &Instruction) -> bool {
    user.opcode.starts_with("G_") && user.opcode != FREEZE || ["COPY", "PHI"].contains(&user.opcode.as_str())
}

/// How undef spreads in a function.
struct Spread<'a> {
    /// How many `G_FREEZE`s stop it.
    freezes: usize,
    /// What computes each value that it reaches and that has several uses.
    shared: Vec<&'a Instruction>,
}

fn spread<'a>(program: &Program<'a>) -> Spread<'a> {
    let mut users = vec![Vec::new(); program.function.vregs.len()];
    for user in program.function.instructions().filter(|found| !found.opcode.starts_with("DBG_")) {
        registers(user, false).for_each(|register| users[register].push(user));
    }
    let mut work: Vec<_> = program.function.instructions().filter(|found| makes_undef(found)).collect();
    let mut found = Spread { freezes: 0, shared: Vec::new() };
    while let Some(maker) = work.pop() {
        for result in registers(maker, true) {
            let users = std::mem::take(&mut users[result]);
            found.shared.extend((users.len() > 1 && !maker.opcode.ends_with("IMPLICIT_DEF")).then_some(maker));
            found.freezes += users
                .iter()
                .filter(|user| user.opcode == FREEZE && registers(user, true).any(|it| program.used[it]))
                .count();
            work.extend(users.into_iter().filter(|user| may_be_folded(user)));
        }
    }
    found
}

pub fn newly_thawed<'a>(before: &Program<'a>, after: &Program<'a>) -> Option<Breach> {
    if !before.function.instructions().any(|found| found.opcode == FREEZE) {
        return None;
    }
    let (old, new) = (spread(before), spread(after));
    let gained = new.shared.get(old.shared.len()).filter(|_| old.freezes > 0)?;
    Some(Breach::doubt(gained, "a value that was frozen may be folded to undef, and has several uses"))
}
