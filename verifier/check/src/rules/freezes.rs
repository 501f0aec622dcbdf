//! Most of what is computed from undef has one value in a proof. Passes may fold it to undef, and then each use
//! chooses afresh. So an output may not drop a `G_FREEZE` that keeps two uses alike.

use mirtv_ir::{Instruction, Operand, Reg, VReg};
use mirtv_machine::{Breach, Program, is_def, register_operands};

const FREEZE: &str = "G_FREEZE";

fn results(instruction: &Instruction) -> impl Iterator<Item = usize> {
    register_operands(instruction).filter(|operand| is_def(operand)).filter_map(|operand| match operand.reg {
        Reg::Virtual(VReg(number)) => Some(number as usize),
        _ => None,
    })
}

fn makes_undef(instruction: &Instruction) -> bool {
    instruction.opcode.ends_with("IMPLICIT_DEF")
        || instruction.operands.iter().any(|it| matches!(it, Operand::ShuffleMask(lanes) if lanes.contains(&None)))
}

/// After selection, undef is only folded through copies and phis.
fn may_be_folded(user: &Instruction) -> bool {
    user.opcode.starts_with("G_") && user.opcode != FREEZE || ["COPY", "PHI"].contains(&user.opcode.as_str())
}

/// How undef spreads in a function.
struct Spread<'a> {
    /// Whether a `G_FREEZE` stops it anywhere.
    is_frozen: bool,
    /// What computes each value that it reaches and that has several uses.
    shared: Vec<&'a Instruction>,
}

fn spread<'a>(program: &Program<'a>) -> Spread<'a> {
    let mut users = program.users();
    let mut work: Vec<_> = program.function.instructions().filter(|found| makes_undef(found)).collect();
    let mut found = Spread { is_frozen: false, shared: Vec::new() };
    while let Some(maker) = work.pop() {
        for result in results(maker) {
            let users = std::mem::take(&mut users[result]);
            found.shared.extend((users.len() > 1 && !maker.opcode.ends_with("IMPLICIT_DEF")).then_some(maker));
            found.is_frozen |=
                users.iter().any(|user| user.opcode == FREEZE && results(user).any(|it| program.used[it]));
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
    let gained = new.shared.get(old.shared.len()).filter(|_| old.is_frozen)?;
    Some(Breach::doubt(gained, "a value that was frozen may be folded to undef, and has several uses"))
}
