//! The flags and live-in lists that say which registers hold a value.
//!
//! They never change a value, so execution ignores them. Later passes trust them, so a wrong one is a fault all the
//! same. A register counts as live if any part of it is, as it does for LLVM's own verifier.

use mirtv_ir::{BlockId, Instruction, Reg, RegFlags, RegOperand};

use crate::machine::{Fault, Located, Program, has_mask, is_def, is_marker, register_operands};
use crate::semantics::Register;

/// What last happened to a group of bits.
#[derive(Clone, Copy, PartialEq, Eq)]
enum State {
    Live,
    Undefined,
    Killed,
    Dead,
}

/// The state of each byte of each unit.
struct Liveness<'p, 'a> {
    program: &'p Program<'a>,
    bytes: Vec<Vec<State>>,
}

fn bytes_of(register: &Register) -> impl Iterator<Item = (usize, usize)> {
    let parts =
        register.parts.iter().filter_map(|part| Some((part.unit?, part.low / 8..(part.low + part.width).div_ceil(8))));
    parts.flat_map(|(unit, bytes)| bytes.map(move |byte| (unit, byte as usize)))
}

impl<'a> Liveness<'_, 'a> {
    fn set(&mut self, register: &Register, state: State) {
        bytes_of(register).for_each(|(unit, byte)| self.bytes[unit][byte] = state);
    }

    /// Why `register` cannot be read, if it cannot.
    fn complaint(&self, register: &Register) -> Option<&'static str> {
        let mut states = bytes_of(register).map(|(unit, byte)| {
            if self.program.model.units[unit].reserved { State::Live } else { self.bytes[unit][byte] }
        });
        let first = states.next()?;
        match first {
            _ if states.any(|state| state == State::Live) => None,
            State::Live => None,
            State::Undefined => Some("a register is read that nothing has defined"),
            State::Killed => Some("a register is read after a use marked `killed`"),
            State::Dead => Some("a register is read after a definition marked `dead`"),
        }
    }

    fn physical(&self, instruction: &'a Instruction) -> Vec<(&'a RegOperand, &'a Register)> {
        let model = self.program.model;
        let named = |operand: &'a RegOperand| {
            if let Reg::Physical(name) = &operand.reg { Some((operand, model.register(name)?)) } else { None }
        };
        register_operands(instruction).filter_map(named).collect()
    }

    fn step(&mut self, instruction: &'a Instruction) -> Option<&'static str> {
        let (defs, uses): (Vec<_>, Vec<_>) = self.physical(instruction).into_iter().partition(|found| is_def(found.0));
        let read = uses.iter().filter(|found| !found.0.flags.intersects(RegFlags::UNDEF | RegFlags::DEBUG));
        let complaint = read.clone().find_map(|found| self.complaint(found.1));
        read.filter(|found| found.0.flags.contains(RegFlags::KILLED))
            .for_each(|found| self.set(found.1, State::Killed));
        if has_mask(instruction) {
            for (bytes, kept) in self.bytes.iter_mut().zip(self.program.kept_by_call(instruction).unwrap_or_default()) {
                bytes.iter_mut().skip(kept.div_ceil(8) as usize).for_each(|state| *state = State::Undefined);
            }
        }
        let (dead, live): (Vec<_>, Vec<_>) = defs.into_iter().partition(|found| found.0.flags.contains(RegFlags::DEAD));
        dead.into_iter().for_each(|found| self.set(found.1, State::Dead));
        live.into_iter().for_each(|found| self.set(found.1, State::Live));
        complaint
    }

    fn check_block(&mut self, id: BlockId) -> Option<(u32, &'static str)> {
        let (program, block) = (self.program, self.program.function.block(id));
        let registers =
            |id: BlockId| program.function.block(id).live_ins.iter().filter_map(|name| program.model.register(name));
        self.bytes.iter_mut().for_each(|bytes| bytes.fill(State::Undefined));
        // What the caller expects back is live throughout, whether or not the lists say so.
        let kept = if program.allocated { program.model.target.kept_for_caller(program) } else { Vec::new() };
        let kept = kept.iter().filter_map(|name| program.model.register(name));
        registers(id).chain(kept.clone()).for_each(|register| self.set(register, State::Live));
        let mut line = program.function.line;
        for instruction in
            block.instructions.iter().filter(|instruction| !is_marker(instruction) || instruction.opcode == "KILL")
        {
            line = instruction.line;
            if let Some(complaint) = self.step(instruction) {
                return Some((line, complaint));
            }
        }
        kept.for_each(|register| self.set(register, State::Live));
        // A live-in list says again what is live, so a `killed` does not reach beyond its block.
        self.bytes.iter_mut().flatten().filter(|state| **state == State::Killed).for_each(|state| *state = State::Live);
        let expected = program.cfg.successors(id).iter().flat_map(|&successor| registers(successor));
        expected.into_iter().find_map(|register| self.complaint(register)).map(|complaint| (line, complaint))
    }
}

/// The first use of a virtual register whose only definition is marked `dead`.
fn dead_but_used(program: &Program) -> Option<(u32, &'static str)> {
    let operands = || {
        program.function.instructions().filter(|instruction| !is_marker(instruction)).flat_map(|instruction| {
            register_operands(instruction).filter_map(|operand| match operand.reg {
                Reg::Virtual(register) if !program.redefined[register.0 as usize] => {
                    Some((instruction.line, register, operand))
                }
                _ => None,
            })
        })
    };
    let dead: rustc_hash::FxHashSet<_> =
        operands().filter(|found| found.2.flags.contains(RegFlags::DEAD)).map(|found| found.1).collect();
    let used = operands().find(|(_, register, operand)| {
        !is_def(operand) && !operand.flags.contains(RegFlags::UNDEF) && dead.contains(register)
    });
    used.map(|found| (found.0, "a register is read after a definition marked `dead`"))
}

fn first_complaint(program: &Program) -> Option<(u32, &'static str)> {
    let bytes =
        program.model.units.iter().map(|unit| vec![State::Undefined; unit.width.div_ceil(8) as usize]).collect();
    let mut liveness = Liveness { program, bytes };
    let mut blocks =
        (0..program.function.blocks.len() as u32).map(BlockId).filter(|&block| program.cfg.is_reachable(block));
    blocks.find_map(|block| liveness.check_block(block)).or_else(|| dead_but_used(program))
}

/// Blames the target for its liveness, unless the source's was no better.
pub fn check([source, target]: &[Program; 2]) -> Result<(), Located> {
    match target.function.tracks_reg_liveness.then(|| first_complaint(target)).flatten() {
        Some((line, complaint)) if first_complaint(source).is_none() => {
            Err(Located { fault: Fault::Malformed(complaint.into()), side: target.side, line })
        }
        _ => Ok(()),
    }
}
