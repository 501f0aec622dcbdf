//! Shifts, rotations and fields of general registers.

use super::Family;
use super::emit::{operands, part};
use super::immediates::{Extended, amount, extension, low_bits, shifted_by};
use crate::banks::aarch64::Bank;
use crate::edit::{Builder, Value};
use crate::legalize::{self, Action, Op};
use crate::types::S64;

const SHIFTS: &str = "G_SHL G_LSHR G_ASHR G_ROTR";

pub(super) const FAMILY: Family = Family {
    rules: &[
        ("select-shifted-extension", "G_SHL", shifted_extension),
        ("select-constant-shift", SHIFTS, constant_shift),
        ("select-shift", SHIFTS, variable_shift),
        ("select-masked-shift", "G_AND", masked_shift),
        ("select-sign-extension", "G_SEXT_INREG", sign_extension),
        ("select-field", "G_UBFX G_SBFX", constant_field),
        ("select-variable-field", "G_UBFX G_SBFX", variable_field),
        ("select-extract", "G_EXTRACT", extract),
        ("select-insert", "G_INSERT", insert),
        ("select-merge", "G_MERGE_VALUES", merge),
        ("select-unmerge", "G_UNMERGE_VALUES", unmerge),
    ],
    samples: &[
        (SHIFTS, "%r:gpr($0) = OP %a:gpr($0), %n:gpr($1)", &["s32|s64", "s32|s64"]),
        (SHIFTS, "%n:gpr(s64) = G_CONSTANT i64 $1\n%r:gpr($0) = OP %a:gpr($0), %n", &["s32|s64", "0|1|13|31|32|63"]),
        (
            "G_ZEXT G_SEXT",
            "%x:gpr(s64) = OP %a:gpr(s32)\n%n:gpr(s64) = G_CONSTANT i64 $0\n%r:gpr(s64) = G_SHL %x, %n",
            &["0|2|31|32|33|63"],
        ),
        (
            "G_AND",
            "%n:gpr(s$0) = G_CONSTANT i$0 $1\n%x:gpr(s$0) = G_LSHR %a:gpr(s$0), %n
            %m:gpr(s$0) = G_CONSTANT i$0 $2\n%r:gpr(s$0) = OP %x, %m",
            &["32|64", "1|24|30", "1|255"],
        ),
        ("G_SEXT_INREG", "%r:gpr($0) = OP %a:gpr($0), $1", &["s32|s64", "1|8|16|31"]),
        ("G_UBFX G_SBFX", "%r:gpr($0) = OP %a:gpr($0), %l:gpr($0), %w:gpr($0)", &["s32|s64"]),
        (
            "G_UBFX G_SBFX",
            "%l:gpr(s$0) = G_CONSTANT i$0 $1\n%w:gpr(s$0) = G_CONSTANT i$0 $2\n%r:gpr(s$0) = OP %a:gpr(s$0), %l, %w",
            &["32|64", "0;32|3;5|31;1"],
        ),
        ("G_EXTRACT", "%r:gpr(s32) = OP %a:gpr(s64), $0", &["0|7|32"]),
        ("G_INSERT", "%r:gpr(s64) = OP %a:gpr(s64), %b:gpr(s32), $0", &["0|7|32"]),
        ("G_MERGE_VALUES", "%r:gpr(s64) = OP %a:gpr(s32), %b:gpr(s32)", &[]),
        ("G_UNMERGE_VALUES", "%r:gpr(s32), %s:gpr(s32) = OP %a:gpr(s64)", &[]),
    ],
};

/// Moves `width` bits from bit `low` down to bit 0, and extends them.
fn field(b: &mut Builder, result: Value, x: Value, (low, width): (u32, u32), signed: bool) -> Option<()> {
    let opcode = format!("{}BFM{}ri", if signed { 'S' } else { 'U' }, b.general(result)?);
    (width > 0 && low + width <= result.bits()).then_some(())?;
    b.give(result, &opcode, operands![x, low, low + width - 1])
}

/// Extends the low bits of a register and shifts them left.
fn placed(b: &mut Builder, result: Value, Extended { from, bits, signed }: Extended, by: u32) -> Option<()> {
    let (size, opcode) = (result.bits(), format!("{}BFM{}ri", if signed { 'S' } else { 'U' }, b.general(result)?));
    let from = b.sized(from, size)?;
    b.give(result, &opcode, operands![from, (size - by) % size, bits.min(size - by) - 1])
}

fn shifted_extension(b: &mut Builder, op: &Op) -> Option<()> {
    let [result, x, by] = op.registers::<3>().filter(|&[result, ..]| b.general(result).is_some())?;
    let (by, extended) = (amount(b, by, result.bits())?, extension(b, x)?);
    placed(b, result, extended, by)
}

fn constant_shift(b: &mut Builder, op: &Op) -> Option<()> {
    let [result, x, by] = op.registers()?;
    let (size, bits) = (b.general(result)?, result.bits());
    let by = amount(b, by, bits)?;
    match op.opcode {
        "G_SHL" => placed(b, result, Extended { from: x, bits, signed: false }, by),
        "G_ROTR" => b.give(result, &format!("EXTR{size}rri"), operands![x, x, by]),
        _ => field(b, result, x, (by, bits - by), op.opcode == "G_ASHR"),
    }
}

/// The instruction reads only the low bits of the amount.
fn variable_shift(b: &mut Builder, op: &Op) -> Option<()> {
    let [result, x, by] = op.registers()?;
    let name = SHIFTS.split(' ').zip(["LSL", "LSR", "ASR", "ROR"]).find(|found| found.0 == op.opcode)?.1;
    let (size, by) = (b.general(result)?, b.sized(by, result.bits())?);
    b.give(result, &format!("{name}V{size}r"), operands![x, by])
}

/// (x >> low) & (2^width - 1)
fn masked_shift(b: &mut Builder, op: &Op) -> Option<()> {
    let [result, shifted, mask] = op.registers::<3>().filter(|&[result, ..]| b.general(result).is_some())?;
    let mask = Some(low_bits(b.number(mask)?, result.bits())).filter(|mask| mask & mask.wrapping_add(1) == 0)?;
    let (x, low) = shifted_by(b, shifted, "G_LSHR")?;
    field(b, result, x, (low, mask.count_ones().min(result.bits() - low)), false)
}

fn sign_extension(b: &mut Builder, op: &Op) -> Option<()> {
    let [result, x] = op.registers()?;
    field(b, result, x, (0, u8::try_from(op.imm(2)?).ok()?.into()), true)
}

fn constant_field(b: &mut Builder, op: &Op) -> Option<()> {
    let [result, x, low, width] = op.registers()?;
    let place = (amount(b, low, result.bits())?, amount(b, width, result.bits() + 1)?);
    field(b, result, x, place, op.opcode == "G_SBFX")
}

/// No instruction takes a field's place from registers, so it is moved with shifts.
fn variable_field(b: &mut Builder, op: &Op) -> Option<()> {
    b.general(op.value(0)?)?;
    b.use_bank(Bank::General.name());
    legalize::build(b, op.instruction, Action::Lower)
}

/// The 32 bits of `whole` from bit `low` on.
fn word_of(b: &mut Builder, result: Value, whole: Value, low: u32) -> Option<()> {
    ((b.general(result)?, b.general(whole)?) == ('W', 'X')).then_some(())?;
    let mut moved = whole;
    if low > 0 {
        moved = b.temporary(Bank::General, S64);
        field(b, moved, whole, (low, 32), false)?;
    }
    b.give(result, "COPY", vec![part(moved, "sub_32")])
}

/// `whole` with `word` in the place of its bits from `low` on.
fn with_word(b: &mut Builder, result: Value, whole: Value, word: Value, low: u32) -> Option<()> {
    ((b.general(result)?, b.general(word)?) == ('X', 'W') && low <= 32).then_some(())?;
    let word = b.enlarged(word, S64)?;
    b.give(result, "BFMXri", operands![whole, word, (64 - low) % 64, 31])
}

fn extract(b: &mut Builder, op: &Op) -> Option<()> {
    let [result, whole] = op.registers()?;
    word_of(b, result, whole, u8::try_from(op.imm(2)?).ok()?.into())
}

fn insert(b: &mut Builder, op: &Op) -> Option<()> {
    let [result, whole, word] = op.registers()?;
    with_word(b, result, whole, word, u8::try_from(op.imm(3)?).ok()?.into())
}

fn merge(b: &mut Builder, op: &Op) -> Option<()> {
    let [result, low, high] = op.registers().filter(|&[_, low, _]| b.general(low) == Some('W'))?;
    let low = b.enlarged(low, S64)?;
    with_word(b, result, low, high, 32)
}

fn unmerge(b: &mut Builder, op: &Op) -> Option<()> {
    let [low, high, whole] = op.registers()?;
    word_of(b, low, whole, 0)?;
    word_of(b, high, whole, 32)
}
