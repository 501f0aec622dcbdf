//! LLVM's floating-point literals.
//!
//! A plain hexadecimal literal is a `double`, whatever its type, and must convert exactly. The conversions here move
//! bits, because a real one would quieten a signalling NaN. LLVM 23 prints other forms: `f0x` with the format's own
//! bits, names such as `+qnan`, and decimals that are to be rounded.

use rustc_apfloat::Float;
use rustc_apfloat::ieee::{BFloat, Double, Half, Quad, Single, X87DoubleExtended};
use rustc_apfloat::ppc::DoubleDouble;

use crate::FloatFormat;
use crate::cursor::{Cursor, is_word_byte};
use crate::error::Result;

const DOUBLE_FRACTION_BITS: u32 = 52;

impl FloatFormat {
    pub fn width(self) -> u32 {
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
    let word = cursor.take_while(|byte| is_word_byte(byte) || byte == b'+');
    let payload =
        (word.ends_with("nan") && cursor.peek() == b'(').then(|| cursor.parenthesized(|it| it.word("a payload")));
    let read = match format {
        FloatFormat::Half => number::<Half>,
        FloatFormat::BFloat => number::<BFloat>,
        FloatFormat::Single => number::<Single>,
        FloatFormat::Double => number::<Double>,
        FloatFormat::X87 => number::<X87DoubleExtended>,
        FloatFormat::Quad => number::<Quad>,
        FloatFormat::DoubleDouble => number::<DoubleDouble>,
    };
    let is_bits = word.starts_with("f0x") || word.starts_with("0x") && !word.contains('p');
    let bits = if is_bits { value(word, format) } else { read(word, payload.transpose()?) };
    bits.ok_or_else(|| start.expected("a floating-point number that its type holds exactly"))
}

/// A literal that does not spell out its bits.
fn number<F: Float>(word: &str, payload: Option<&str>) -> Option<u128> {
    // The library takes time and memory in proportion to a literal's length times its exponent.
    const LONGEST: usize = 200;
    let payload = match payload {
        Some(text) => Some(u128::from_str_radix(text.strip_prefix("0x")?, 16).ok()?),
        None => None,
    };
    let unsigned = word.strip_prefix(['+', '-']).unwrap_or(word);
    let magnitude = match (unsigned, payload) {
        (_, Some(payload)) if payload >> (F::PRECISION - 2) != 0 => return None,
        ("inf", None) => F::INFINITY,
        ("qnan", None) | ("nan", Some(_)) => F::qnan(payload),
        ("snan", Some(1..)) => F::snan(payload),
        _ if word.len() > LONGEST || !unsigned.starts_with(|first: char| first.is_ascii_digit()) => return None,
        _ => unsigned.parse().ok().filter(|value: &F| value.is_finite())?,
    };
    Some(if word.starts_with('-') { -magnitude } else { magnitude }.to_bits())
}

fn value(literal: &str, format: FloatFormat) -> Option<u128> {
    if let Some(digits) = format.prefix().and_then(|prefix| literal.strip_prefix(prefix)) {
        let full = format.width() as usize / 4;
        let fits = if full > 4 { digits.len() == full } else { digits.len() <= full };
        return u128::from_str_radix(digits, 16).ok().filter(|_| fits).map(|bits| format.swap_halves(bits));
    }
    if let Some(digits) = literal.strip_prefix("f0x") {
        return u128::from_str_radix(digits, 16).ok().filter(|_| digits.len() == format.width() as usize / 4);
    }
    let double = u64::from_str_radix(literal.strip_prefix("0x")?, 16).ok()?;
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
