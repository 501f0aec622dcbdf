//! ARM's physical registers and predicates, as operands.

use mirtv_ir::{Instruction, Operand, Reg, RegFlags, RegOperand};

use crate::edit::physical;

pub(super) const NO_REGISTER: Operand = Operand::Reg(RegOperand::new(Reg::None, RegFlags::empty()));
pub(super) static ALWAYS: [Operand; 2] = [Operand::Imm(14), NO_REGISTER];

pub(super) fn name_and_flags(operand: &Operand) -> Option<(&str, RegFlags)> {
    if let Operand::Reg(RegOperand { reg: Reg::Physical(name), flags, .. }) = operand {
        Some((name, *flags))
    } else {
        None
    }
}

/// An instruction's explicit operands, and then its implicit ones.
pub(super) fn split(instruction: &Instruction) -> (&[Operand], &[Operand]) {
    let is_implicit =
        |operand: &Operand| name_and_flags(operand).is_some_and(|found| found.1.contains(RegFlags::IMPLICIT));
    instruction
        .operands
        .split_at(instruction.operands.iter().position(is_implicit).unwrap_or(instruction.operands.len()))
}

/// The same register with some flags added and some taken away. It is tied to nothing.
pub(super) fn reflag(operand: &Operand, added: RegFlags, removed: RegFlags) -> Operand {
    name_and_flags(operand).map_or_else(|| operand.clone(), |(name, flags)| physical(name, (flags - removed) | added))
}

pub(super) fn implicit(operand: &Operand) -> Operand {
    reflag(operand, RegFlags::IMPLICIT, RegFlags::RENAMABLE | RegFlags::EARLY_CLOBBER)
}

/// For an operand that a later instruction of the expansion reads too.
pub(super) fn still_live(operand: &Operand) -> Operand {
    reflag(operand, RegFlags::empty(), RegFlags::KILLED | RegFlags::DEAD)
}

/// A read of what `result` defines.
pub(super) fn read_back(result: &Operand) -> Operand {
    reflag(result, RegFlags::empty(), RegFlags::DEF | RegFlags::DEAD | RegFlags::EARLY_CLOBBER)
}

/// A Q register, or several in a row.
#[derive(Clone, Copy)]
pub(super) struct Tuple {
    first: u32,
    flags: RegFlags,
}

impl Tuple {
    pub fn of(operand: &Operand) -> Option<Tuple> {
        let (name, flags) = name_and_flags(operand)?;
        let quad: u32 = name.split('_').next()?.strip_prefix('q')?.parse().ok().filter(|&quad| quad < 16)?;
        // The whole tuple stays among the implicit operands, and it is there that it is killed.
        Some(Tuple { first: 2 * quad, flags: flags & (RegFlags::DEF | RegFlags::DEAD | RegFlags::UNDEF) })
    }

    /// One operand for the D registers at these places in it.
    pub fn doubles(self, places: &[u32]) -> Operand {
        let names: Vec<_> = places.iter().map(|place| format!("d{}", self.first + place)).collect();
        physical(&names.join("_"), self.flags)
    }

    pub fn double(self, place: u32) -> Operand {
        self.doubles(&[place])
    }
}
