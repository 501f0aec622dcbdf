//! Loads and stores, with their addressing modes.

use mirtv_ir::{Operand, Ordering};

use super::Family;
use super::addresses::stack_object;
use super::emit::operands;
use super::immediates::{extension, immediate, scaled, shifted_by};
use super::moves::zero_above;
use crate::banks::aarch64::Bank;
use crate::edit::{Builder, Immediate, Value};
use crate::legalize::Op;
use crate::types::S32;

/// A register, and what memory holds of it.
const MOVED: &str = "gpr(s32);s8|gpr(s32);s16|gpr(s32);s32|gpr(s64);s8|gpr(s64);s32|gpr(s64);s64|gpr(p0);p0|fpr(s16);s16|\
    fpr(s32);s32|fpr(s64);s64|fpr(s128);s128|fpr(<8 x s8>);<8 x s8>|fpr(<4 x s32>);<4 x s32>|fpr(<2 x p0>);<2 x p0>";
const ACCESS: &str = "%v:gpr(s32) = G_LOAD %q :: (load (s16))|G_STORE %v:fpr(s64), %q :: (store (s64))";

pub(super) const FAMILY: Family = Family {
    rules: &[
        ("select-load", "G_LOAD G_ZEXTLOAD G_SEXTLOAD", load),
        ("select-store", "G_STORE", store),
        ("select-prefetch", "G_PREFETCH", prefetch),
    ],
    samples: &[
        ("G_LOAD", "%r:$0 = OP %p:gpr(p0) :: (load ($1))", &[MOVED]),
        ("G_STORE", "OP %a:$0, %p:gpr(p0) :: (store ($1))", &[MOVED]),
        ("G_STORE", "%z:gpr(s$0) = G_CONSTANT i$0 0\nOP %z, %p:gpr(p0) :: (store ($1))", &["32;s32|64;s64|64;s8"]),
        (
            "G_ZEXTLOAD G_SEXTLOAD",
            "%r:gpr($0) = OP %p:gpr(p0) :: (load ($1))",
            &["s32;s8|s32;s16|s64;s8|s64;s16|s64;s32"],
        ),
        (
            "G_PTR_ADD",
            "%c:gpr(s64) = G_CONSTANT i64 $0\n%q:gpr(p0) = OP %p:gpr(p0), %c\n$1",
            &["8|8190|32760|32768|3|255|257|-256|-257", ACCESS],
        ),
        (
            "G_PTR_ADD",
            "%p:gpr(p0) = G_FRAME_INDEX %stack.0\n%c:gpr(s64) = G_CONSTANT i64 $0\n%q:gpr(p0) = OP %p, %c\n$1",
            &["0|16", ACCESS],
        ),
        (
            "G_PTR_ADD",
            "%x:gpr(s64) = $2\n%n:gpr(s64) = G_CONSTANT i64 $0\n%y:gpr(s64) = G_SHL %x, %n
            %q:gpr(p0) = OP %p:gpr(p0), %y\n$1",
            &["0|1|3", ACCESS, "COPY %i:gpr(s64)|G_ZEXT %i:gpr(s32)|G_SEXT %i:gpr(s32)"],
        ),
        ("G_PREFETCH", "OP %p:gpr(p0), $0 :: (load unknown-size, align 1)", &["0, 3, 1|1, 0, 1|0, 1, 0"]),
    ],
};

/// What goes between the verb and the size in an opcode, what ends it, and the operands.
type Mode = (&'static str, &'static str, Vec<Operand>);

fn base(b: &mut Builder, address: Value) -> Operand {
    stack_object(b, address).unwrap_or(address.into())
}

/// A constant offset is either a multiple of the size, or small.
fn offset_mode(b: &mut Builder, from: Value, offset: Immediate, bytes: u32) -> Option<Mode> {
    match scaled(b, offset, bytes.ilog2()) {
        Some(count) => Some(("R", "ui", operands![base(b, from), count])),
        None => offset.plus(b, 256).fits(b, &[511]).then(|| ("UR", "i", operands![base(b, from), offset])),
    }
}

/// An index may be extended from 32 bits, and multiplied by the size.
fn index_mode(b: &mut Builder, from: Value, offset: Value, bytes: u32) -> Mode {
    let scaled = shifted_by(b, offset, "G_SHL").filter(|found| found.1 == bytes.ilog2()).map(|found| found.0);
    let index = scaled.unwrap_or(offset);
    match extension(b, index).filter(|found| found.bits == 32 && found.from.bits() == 32) {
        Some(word) => ("R", "roW", operands![from, word.from, word.signed, scaled.is_some()]),
        None => ("R", "roX", operands![from, index, false, scaled.is_some()]),
    }
}

fn mode(b: &mut Builder, address: Value, bytes: u32) -> Mode {
    let Some([from, offset]) = b.made_of(address, "G_PTR_ADD") else {
        return ("R", "ui", operands![base(b, address), 0]);
    };
    let constant = immediate(b, offset).and_then(|offset| offset_mode(b, from, offset, bytes));
    constant.unwrap_or_else(|| index_mode(b, from, offset, bytes))
}

/// The bytes that an instruction moves, if they are a power of two.
pub(super) fn bytes_of(op: &Op) -> Option<u32> {
    Some(op.access()?.ty?.bits()).filter(|bits| bits.is_power_of_two() && (8..=128).contains(bits)).map(|bits| bits / 8)
}

/// An aligned access of up to eight bytes is atomic as it is.
fn unordered_bytes(op: &Op) -> Option<u32> {
    match (op.access()?.ordering, bytes_of(op)?) {
        (None, bytes) | (Some(Ordering::Unordered | Ordering::Monotonic), bytes @ ..=8) => Some(bytes),
        _ => None,
    }
}

/// The letters for moving `bytes` to or from a register, with no sign.
fn size_letters(b: &Builder, value: Value, bytes: u32) -> Option<String> {
    match b.simd(value) {
        Some(letter) => (value.bits() == 8 * bytes).then(|| letter.into()),
        None => {
            let letters = ["BB", "HH", "W", "X"].get(bytes.ilog2() as usize)?;
            b.general(value).filter(|_| 8 * bytes <= value.bits()).map(|_| letters.to_string())
        }
    }
}

fn transfer(b: &mut Builder, op: &Op, (verb, letters): (&str, &str), moved: Operand) -> Option<()> {
    let (infix, suffix, address) = mode(b, op.value(1)?, bytes_of(op)?);
    let made = b.emit(&format!("{verb}{infix}{letters}{suffix}"), [moved].into_iter().chain(address));
    made.memory.clone_from(&op.instruction.memory);
    Some(())
}

/// Has `load` define a register of the size that it needs, and extends that to `result` with zeros.
pub(super) fn zero_extending(
    b: &mut Builder,
    (result, bytes): (Value, u32),
    load: impl FnOnce(&mut Builder, Value) -> Option<()>,
) -> Option<()> {
    if b.general(result) != Some('X') || bytes == 8 {
        return load(b, result);
    }
    let low = b.temporary(Bank::General, S32);
    load(b, low)?;
    zero_above(b, result, low)
}

fn load(b: &mut Builder, op: &Op) -> Option<()> {
    let (result, bytes) = (op.value(0)?, unordered_bytes(op)?);
    let letters = size_letters(b, result, bytes)?;
    if op.opcode == "G_SEXTLOAD" && 8 * bytes < result.bits() {
        let signed = if bytes == 4 { "SW".into() } else { format!("S{}{}", &letters[..1], b.general(result)?) };
        return transfer(b, op, ("LD", &signed), result.result());
    }
    zero_extending(b, (result, bytes), |b, loaded| transfer(b, op, ("LD", &letters), loaded.result()))
}

/// A general register of the size that an access of `bytes` takes.
pub(super) fn stored(b: &mut Builder, value: Value, bytes: u32) -> Option<Operand> {
    let bits = (8 * bytes).max(32);
    if b.number(value) == Some(0) {
        Some(super::emit::zero_register(bits))
    } else {
        b.sized(value, bits).map(Into::into)
    }
}

fn store(b: &mut Builder, op: &Op) -> Option<()> {
    let (value, bytes) = (op.value(0)?, unordered_bytes(op)?);
    let letters = size_letters(b, value, bytes)?;
    let moved = if b.general(value).is_some() { stored(b, value, bytes)? } else { value.into() };
    transfer(b, op, ("ST", &letters), moved)
}

/// The hint says whether for a write, for instructions, for which cache, and whether the data will be used only once.
fn prefetch(b: &mut Builder, op: &Op) -> Option<()> {
    let (writes, locality, is_data) = (op.imm(1)? == 1, op.imm(2)? & 3, op.imm(3)? == 1);
    let kind = if is_data { 2 * i64::from(writes) } else { 1 };
    let hint = kind << 3 | if locality == 0 { 1 } else { (3 - locality) << 1 };
    b.emit("PRFMui", operands![hint, op.value(0)?, 0]);
    Some(())
}
