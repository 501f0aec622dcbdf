//! The barrel shifter, and the flexible operand that data processing takes through it.

use mirtv_machine::{Result, Step, malformed};
use mirtv_term::Term;

use crate::addresses;
use crate::form::is_repeated_byte;
use crate::operands::{carry, kept_flags, word};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Shift {
    Asr,
    Lsl,
    Lsr,
    Ror,
    /// Right by one, with the carry flag shifted in.
    Rrx,
}

/// With the names that opcodes give them.
pub(super) const SHIFTS: [(&str, Shift); 4] =
    [("ASR", Shift::Asr), ("LSL", Shift::Lsl), ("LSR", Shift::Lsr), ("ROR", Shift::Ror)];

/// A value, and the carry out of the shifter. `None` leaves the flag as it is.
pub(super) struct Shifted<'a> {
    pub value: Term<'a>,
    pub carry: Option<Term<'a>>,
}

impl<'a> From<Term<'a>> for Shifted<'a> {
    fn from(value: Term<'a>) -> Self {
        Shifted { value, carry: None }
    }
}

impl Shift {
    /// From LLVM's numbering.
    pub fn decode(code: i64) -> Result<Shift> {
        match code {
            1..=4 => Ok(SHIFTS[code as usize - 1].1),
            5 => Ok(Shift::Rrx),
            _ => malformed("a shift of no known kind"),
        }
    }

    /// The encodings have five bits for the amount, in which a right shift spells 32 as 0.
    pub fn by_constant<'a>(self, cx: &mut Step<'_, 'a>, value: Term<'a>, amount: u32) -> Result<Shifted<'a>> {
        let (shifted, last_out) = match (self, amount) {
            (Shift::Lsl, 0) => return Ok(value.into()),
            (Shift::Lsl, 1..32) => (value.shl_by(amount), 32 - amount),
            (Shift::Lsr, 1..32) => (value.lshr_by(amount), amount - 1),
            (Shift::Asr, 1..32) => (value.ashr_by(amount), amount - 1),
            (Shift::Ror, 1..32) => (value.rotate_right(value.like(amount)), amount - 1),
            (Shift::Lsr, 0 | 32) => (value.like(0), 31),
            (Shift::Asr, 0 | 32) => (value.ashr_by(31), 31),
            (Shift::Rrx, 0) => (value.extract(1, 31).concat(carry(cx)), 0),
            _ => return malformed(format!("the shift of {} cannot be encoded", cx.instruction.opcode)),
        };
        Ok(Shifted { value: shifted, carry: Some(value.bit(last_out)) })
    }

    /// By the low byte of `amount`. Amounts below 32 give the term that the generic shifts do.
    fn by_register<'a>(self, value: Term<'a>, amount: Term<'a>) -> Term<'a> {
        let (small, is_small) = (amount.trunc(5).zext(32), amount.extract(5, 3).equals_zero());
        match self {
            Shift::Lsl => is_small.select(value.shl(small), value.like(0)),
            Shift::Lsr => is_small.select(value.lshr(small), value.like(0)),
            Shift::Asr => is_small.select(value.ashr(small), value.ashr_by(31)),
            Shift::Ror | Shift::Rrx => value.rotate_right(amount),
        }
    }

    /// The last bit that [`Shift::by_register`] moves out, or `old` if it moves none.
    fn carry_by_register<'a>(self, value: Term<'a>, amount: Term<'a>, old: Term<'a>) -> Term<'a> {
        let all_but_one = self.by_register(value, amount.plus(-1));
        let last_out = if self == Shift::Lsl { all_but_one.sign() } else { all_but_one.bit(0) };
        amount.trunc(8).equals_zero().select(old, last_out)
    }
}

/// How the operands from some place on give a value.
#[derive(Clone, Copy)]
pub(super) enum Flexible {
    Modified {
        thumb: bool,
    },
    /// An immediate times this, or the part of an address that a symbol's flags ask for.
    Scaled(i64),
    /// Any immediate, or an address.
    Whole,
    /// No operand.
    Zero,
    Register,
    /// A register, and an immediate with the kind of shift in three bits and the amount above them.
    PackedShift,
    /// Two registers, and the kind of shift.
    PackedRegisterShift,
    /// A register and an amount.
    ShiftBy(Shift),
    /// Two registers.
    ShiftByRegister(Shift),
    /// A register alone, and the amount is this.
    Fixed(Shift, u32),
}

impl Flexible {
    /// The carry is worked out only if it is `wanted`.
    pub fn read<'a>(self, cx: &mut Step<'_, 'a>, at: usize, wanted: bool) -> Result<Shifted<'a>> {
        let (shift, amount) = match self {
            Flexible::Modified { .. } if !wanted => return Ok(cx.imm_bits(at, 32)?.into()),
            Flexible::Modified { thumb } => {
                let bits = cx.imm(at)? as u32;
                let (value, is_rotated) = (cx.terms.int(32, bits), bits > 255 && !(thumb && is_repeated_byte(bits)));
                return Ok(Shifted { value, carry: is_rotated.then(|| value.sign()) });
            }
            Flexible::Scaled(_) if cx.symbol(at).is_ok() && cx.instruction.opcode.ends_with("i16") => {
                return Ok(addresses::half(cx, at)?.zext(32).into());
            }
            Flexible::Scaled(scale) => return Ok((cx.imm_bits(at, 32)? * cx.terms.int(32, scale)).into()),
            Flexible::Whole => return Ok(addresses::whole(cx, at)?.into()),
            Flexible::Zero => return Ok(cx.terms.zero(32).into()),
            Flexible::Register => return Ok(word(cx, at)?.into()),
            Flexible::PackedRegisterShift => return by_register(cx, Shift::decode(cx.imm(at + 2)?)?, at, wanted),
            Flexible::ShiftByRegister(shift) => return by_register(cx, shift, at, wanted),
            Flexible::PackedShift => (Shift::decode(cx.imm(at + 1)? & 7)?, cx.imm(at + 1)? as u32 >> 3),
            Flexible::ShiftBy(shift) => (shift, cx.imm(at + 1)? as u32),
            Flexible::Fixed(shift, amount) => (shift, amount),
        };
        let value = word(cx, at)?;
        shift.by_constant(cx, value, amount)
    }
}

fn by_register<'a>(cx: &mut Step<'_, 'a>, shift: Shift, at: usize, wanted: bool) -> Result<Shifted<'a>> {
    let (value, amount) = (word(cx, at)?, word(cx, at + 1)?);
    let carry = wanted.then(|| shift.carry_by_register(value, amount, kept_flags(cx).bit(1)));
    Ok(Shifted { value: shift.by_register(value, amount), carry })
}
