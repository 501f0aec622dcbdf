//! How AArch64 instructions encode constants, and the other things that a last operand can fold.

use mirtv_ir::Operand;

use super::emit::operands;
use crate::edit::{Builder, Immediate, Value};

/// The low `bits` bits.
pub(super) fn low_bits(number: i64, bits: u32) -> u64 {
    number as u64 & u64::MAX >> (64 - bits)
}

/// The low `bits` bits, with their sign extended.
pub(super) fn signed_bits(b: &mut Builder, number: Immediate, bits: u32) -> Immediate {
    let sign = 1i64 << (bits - 1);
    number.plus(b, sign).masked(b, low_bits(-1, bits)).plus(b, sign.wrapping_neg())
}

/// A scalar constant, which a sample may have left symbolic, with its sign extended.
pub(super) fn immediate(b: &mut Builder, value: Value) -> Option<Immediate> {
    b.number(value).map(Immediate::from).or_else(|| {
        let [every] = b.made_of(value, "G_CONSTANT")?;
        Immediate::of(b.function(), &every.into()).map(|every| signed_bits(b, every, value.bits()))
    })
}

/// `number` divided by 2^`shift`, if that is a whole number of twelve bits.
pub(super) fn scaled(b: &mut Builder, number: Immediate, shift: u32) -> Option<Immediate> {
    number.fits(b, &[0xfff << shift]).then(|| number.shifted_right(b, shift))
}

/// The two operands of an addition's immediate: twelve bits, and whether they are shifted by twelve.
pub(super) fn twelve_bits(b: &mut Builder, number: Immediate) -> Option<Vec<Operand>> {
    [0u32, 12].into_iter().find_map(|shift| Some(operands![scaled(b, number, shift)?, shift]))
}

/// A logical instruction's immediate is a run of ones, rotated within an element that is then repeated.
pub(super) fn bit_pattern(number: i64, bits: u32) -> Option<i64> {
    let whole = low_bits(number, bits);
    let repeats =
        |size: &u32| (0..bits / size).all(|index| low_bits((whole >> (index * size)) as i64 ^ number, *size) == 0);
    let size = [2, 4, 8, 16, 32, 64].into_iter().filter(|&size| size <= bits).find(repeats)?;
    let element = low_bits(number, size);
    let ones = Some(element.count_ones()).filter(|&ones| 0 < ones && ones < size)?;
    let run = u128::from(low_bits(-1, ones));
    let rotation = (0..size).find(|right| low_bits(((run << size | run) >> right) as i64, size) == element)?;
    let length = (!(2 * size - 1) & 0x3f) | (ones - 1);
    Some(i64::from(u32::from(size == 64) << 12 | rotation << 6 | length))
}

/// FMOV's eight bits: a sign, three bits of exponent and four of fraction.
pub(super) fn small_float(value: u64, bits: u32) -> Option<i64> {
    let fraction = [(16, 10), (32, 23), (64, 52)].into_iter().find(|format| format.0 == bits)?.1;
    let bias = (1 << (bits - fraction - 2)) - 1;
    let exponent = low_bits((value >> fraction) as i64, bits - fraction - 1) as i64 - bias;
    let fits = low_bits(value as i64, fraction - 4) == 0 && (-3..=4).contains(&exponent);
    let (sign, top) = ((value >> (bits - 1)) as i64, (value >> (fraction - 4)) as i64 & 0xf);
    fits.then_some(sign << 7 | ((exponent - 1) & 7) << 4 | top)
}

/// A shift's amount, if it is a constant below `bits`.
pub(super) fn amount(b: &mut Builder, amount: Value, bits: u32) -> Option<u32> {
    u32::try_from(b.number(amount)?).ok().filter(|&amount| amount < bits)
}

/// The register and the amount, if `value` is shifted by a constant with `opcode`.
pub(super) fn shifted_by(b: &mut Builder, value: Value, opcode: &str) -> Option<(Value, u32)> {
    let [x, by] = b.made_of(value, opcode)?;
    Some((x, amount(b, by, value.bits())?))
}

/// The operands of a shifted register. Only logical instructions can rotate.
pub(super) fn shifted(b: &mut Builder, value: Value, rotates: bool) -> Option<Vec<Operand>> {
    let mut kinds = (0..).zip(&["G_SHL", "G_LSHR", "G_ASHR", "G_ROTR"][..3 + usize::from(rotates)]);
    kinds.find_map(|(kind, opcode): (u32, _)| shifted_by(b, value, opcode).map(|(x, by)| operands![x, kind << 6 | by]))
}

/// A value that is the low bits of a register, extended.
#[derive(Clone, Copy)]
pub(super) struct Extended {
    pub from: Value,
    pub bits: u32,
    pub signed: bool,
}

pub(super) fn extension(b: &mut Builder, value: Value) -> Option<Extended> {
    if let Some([from, mask]) = b.made_of(value, "G_AND") {
        let mask = b.number(mask)?;
        let bits = [8, 16, 32].into_iter().find(|&bits| bits < value.bits() && mask == (1 << bits) - 1)?;
        return Some(Extended { from, bits, signed: false });
    }
    let (opcode, inputs) = b.computed_by(value, "G_ZEXT G_SEXT G_SEXT_INREG")?;
    let from = *inputs.first().filter(|&&from| b.general(from).is_some())?;
    let bits = match b.definition(value)?.0.operands.get(2) {
        Some(&Operand::Imm(bits @ (8 | 16 | 32))) => bits as u32,
        Some(_) => return None,
        None => 32,
    };
    Some(Extended { from, bits, signed: opcode != "G_ZEXT" })
}

/// The operands of an extended register, which may then be shifted left by up to four.
pub(super) fn extended(b: &mut Builder, value: Value) -> Option<Vec<Operand>> {
    let (inner, shift) = shifted_by(b, value, "G_SHL").filter(|found| found.1 <= 4).unwrap_or((value, 0));
    let Extended { from, bits, signed } = extension(b, inner).filter(|found| found.from.bits() == 32)?;
    Some(operands![from, (u32::from(signed) << 2 | (bits / 8).ilog2()) << 3 | shift])
}
