//! No edit of a correct output may be proved if running it shows a difference.
//!
//! A proof and a concrete run share only the meanings of opcodes, so this checks everything in between.

#[cfg(test)]
mod tests;

use mirtv_search::walk::Sabotage;
use std::time::Duration;

use fastrand::Rng;
use mirtv_ir::{Flags, Function, Operand, Predicate, Reg};
use mirtv_machine::{Input, is_def};
use mirtv_search::Kind;
use mirtv_search::concrete::{Finish, Replay, Witness};
use mirtv_search::judge::{Judge, Judgement};

use crate::Verifier;

/// Removes, moves or changes one instruction of any kind, with no care for validity, and gives its line.
pub fn damage(function: &mut Function, seed: u64) -> Option<u32> {
    let mut rng = Rng::with_seed(seed);
    let vregs = function.vregs.clone();
    let block = rng.choice(&mut function.blocks)?;
    let place = rng.choice(0..block.instructions.len())?;
    let instruction = &mut block.instructions[place];
    let (line, index) = (instruction.line, rng.choice(0..instruction.operands.len())?);
    match (rng.u8(..10), &mut instruction.operands[index]) {
        (0, _) => drop(block.instructions.remove(place)),
        (1 | 2, _) => {
            let other = rng.choice(0..block.instructions.len())?;
            let moved = block.instructions.remove(place);
            block.instructions.insert(other, moved);
        }
        (3, _) => instruction.flags |= rng.choice([Flags::NSW, Flags::NUW, Flags::EXACT])?,
        (4, _) if let Some(operand) = instruction.memory.first_mut() => operand.alignment *= 2,
        (_, Operand::Imm(value)) => *value ^= 1 << rng.u8(..3),
        (_, Operand::Int { bits, value }) => *value ^= num_bigint::BigUint::from(1u8) << rng.u32(..*bits),
        (_, Operand::Predicate(predicate)) => {
            *predicate = rng.choice([Predicate::Ule, Predicate::Slt, Predicate::Ne])?
        }
        (_, Operand::Reg(operand)) if let (Reg::Virtual(old), false) = (&operand.reg, is_def(operand)) => {
            let old = &vregs[old.0 as usize];
            let alike = (0..).zip(&vregs).filter(|(_, info)| (info.ty, &info.class) == (old.ty, &old.class));
            operand.reg = Reg::Virtual(mirtv_ir::VReg(rng.choice(alike.collect::<Vec<_>>())?.0));
        }
        _ => return None,
    }
    Some(line)
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Audit {
    NotProved,
    /// And no run shows a difference.
    Proved,
    /// Proved, although a run on the random input with this seed shows this kind of difference.
    FalseProof(u64, Kind),
}

/// Tries for a proof, with no search for a counterexample that could hide a false one, and then runs the pair.
pub fn audit(verifier: &Verifier, before: Input, after: Input) -> Audit {
    audit_with(verifier, before, after, None)
}

fn audit_with(verifier: &Verifier, before: Input, after: Input, sabotage: Option<&Sabotage>) -> Audit {
    let audited = verifier.with_pair(before, after, |pair| {
        let budget = verifier.budget(1000);
        let mut judge = Judge::new(pair, &verifier.lemmas, &budget, false, false);
        judge.sabotage = sabotage;
        if !matches!(judge.decide(), Ok(Judgement::Proved(..))) {
            return Audit::NotProved;
        }
        let budget = mirtv_solver::Budget::new(Duration::from_secs(10), false, 1000);
        let replay = Replay { pair, budget: &budget, ignore_output_flags: false, most_steps: 2000 };
        let contradiction = |seed| match replay.differs(&mut Witness::random(seed)) {
            Finish::Different(kind) => Some(Audit::FalseProof(seed, kind)),
            _ => None,
        };
        (0..40).find_map(contradiction).unwrap_or(Audit::Proved)
    });
    audited.unwrap_or(Audit::NotProved)
}
