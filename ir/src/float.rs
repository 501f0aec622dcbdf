//! LLVM's floating-point literals.
//!
//! A decimal or plain hexadecimal literal is a `double`, whatever its type, and must convert exactly. The conversions
//! here move bits, because a real one would quieten a signalling NaN.

use crate::FloatFormat;
use crate::cursor::{Cursor, is_word_byte};
use crate::error::Result;

const DOUBLE_FRACTION_BITS: u32 = 52;

impl FloatFormat {
    pub(crate) fn width(self) -> u32 {
        match self {
            FloatFormat::Half | FloatFormat::BFloat => 16,
            FloatFormat::Single => 32,
            FloatFormat::Double => 64,
            FloatFormat::X87 => 80,
            FloatFormat::Quad | FloatFormat::DoubleDouble => 128,
        }
    }

    /// How a literal starts that gives this format's own bits.
    fn prefix(self) -> Option<&'static str> {
        match self {
            FloatFormat::Half => Some("0xH"),
            FloatFormat::BFloat => Some("0xR"),
            FloatFormat::X87 => Some("0xK"),
            FloatFormat::Quad => Some("0xL"),
            FloatFormat::DoubleDouble => Some("0xM"),
            FloatFormat::Single | FloatFormat::Double => None,
        }
    }

    /// A 128-bit literal has its low half first.
    fn swap_halves(self, bits: u128) -> u128 {
        if self.width() == 128 { bits.rotate_left(64) } else { bits }
    }
}

pub(crate) fn parse(cursor: &mut Cursor, format: FloatFormat) -> Result<u128> {
    let start = *cursor;
    let literal = cursor.take_while(|byte| is_word_byte(byte) || byte == b'+');
    value(literal, format).ok_or_else(|| start.expected("a floating-point number that its type holds exactly"))
}

fn value(literal: &str, format: FloatFormat) -> Option<u128> {
    if let Some(digits) = format.prefix().and_then(|prefix| literal.strip_prefix(prefix)) {
        let full = format.width() as usize / 4;
        let fits = if full > 4 { digits.len() == full } else { digits.len() <= full };
        return u128::from_str_radix(digits, 16).ok().filter(|_| fits).map(|bits| format.swap_halves(bits));
    }
    let double = match literal.strip_prefix("0x") {
        Some(digits) => u64::from_str_radix(digits, 16).ok()?,
        None => literal.parse::<f64>().ok()?.to_bits(),
    };
    let bits = match format {
        FloatFormat::Half => narrow(double, 5, 10),
        FloatFormat::BFloat => narrow(double, 8, 7),
        FloatFormat::Single => narrow(double, 8, 23),
        FloatFormat::Double => Some(double),
        _ => None,
    };
    bits.map(u128::from)
}

/// The same value in a smaller IEEE format, if it has one.
fn narrow(double: u64, exponent_bits: u32, fraction_bits: u32) -> Option<u64> {
    let sign = double >> 63 << (exponent_bits + fraction_bits);
    let fraction = double & ((1 << DOUBLE_FRACTION_BITS) - 1);
    let all_ones = (1 << exponent_bits) - 1;
    let dropped = DOUBLE_FRACTION_BITS - fraction_bits;
    let (exponent, significand, dropped) = match (double >> DOUBLE_FRACTION_BITS & 0x7ff) as i32 {
        0 => return (fraction == 0).then_some(sign),
        0x7ff => (all_ones, fraction, dropped),
        biased => match biased - 1023 + all_ones / 2 {
            exponent if exponent >= all_ones => return None,
            exponent if exponent > 0 => (exponent, fraction, dropped),
            exponent => (0, fraction | 1 << DOUBLE_FRACTION_BITS, dropped + 1 + exponent.unsigned_abs()),
        },
    };
    (significand.trailing_zeros() >= dropped)
        .then(|| sign | (exponent as u64) << fraction_bits | significand >> dropped)
}

pub(crate) fn literal(format: FloatFormat, bits: u128) -> String {
    if let Some(prefix) = format.prefix() {
        return format!("{prefix}{:01$X}", format.swap_halves(bits), format.width() as usize / 4);
    }
    let double = if format == FloatFormat::Single { widen(bits as u32) } else { bits as u64 };
    let decimal = format!("{:.6e}", f64::from_bits(double));
    let exact = decimal.parse().is_ok_and(|value: f64| value.is_finite() && value.to_bits() == double);
    if exact { decimal } else { format!("0x{double:016X}") }
}

fn widen(single: u32) -> u64 {
    match f32::from_bits(single) {
        nan if nan.is_nan() => u64::from(single >> 31) << 63 | 0x7ff << 52 | u64::from(single & 0x7f_ffff) << 29,
        number => f64::from(number).to_bits(),
    }
}
