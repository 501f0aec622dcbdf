//! The values of float operations. Every NaN result is the default NaN.

use std::cmp::Ordering;

use rustc_apfloat::ieee::{Double, Half, Quad, Single};
use rustc_apfloat::{Float, FloatConvert, Round};

use crate::{Bits, FloatFormat, FloatOp, Rounding};

/// Runs `$body` with `$F` as the float type of `$width` bits.
macro_rules! in_format {
    ($width:expr, $F:ident => $body:expr) => {
        match $width {
            16 => in_format!(@ Half, $F, $body),
            32 => in_format!(@ Single, $F, $body),
            64 => in_format!(@ Double, $F, $body),
            128 => in_format!(@ Quad, $F, $body),
            width => panic!("no float format has {width} bits"),
        }
    };
    (@ $format:ty, $F:ident, $body:expr) => {{
        type $F = $format;
        $body
    }};
}

pub(super) fn apply(op: FloatOp, width: u32, args: &[Bits]) -> Bits {
    let first = &args[0];
    match op {
        FloatOp::Convert => in_format!(first.width(), From => in_format!(width, To => {
            encode::<To>(From::from_bits(first.low()).convert(&mut false).value)
        })),
        FloatOp::FromInt { signed: true } => in_format!(width, F => encode(F::from_i128(first.to_i128()).value)),
        FloatOp::FromInt { signed: false } => in_format!(width, F => encode(F::from_u128(first.low()).value)),
        _ => in_format!(first.width(), F => on_floats::<F>(op, width, args)),
    }
}

fn encode<F: Float>(value: F) -> Bits {
    let width = F::BITS as u32;
    if value.is_nan() { FloatFormat::expect(width).default_nan() } else { Bits::new(width, value.to_bits()) }
}

fn on_floats<F: Float>(op: FloatOp, width: u32, args: &[Bits]) -> Bits {
    let arg = |index: usize| F::from_bits(args[index].low());
    let x = arg(0);
    match op {
        FloatOp::Add => encode((x + arg(1)).value),
        FloatOp::Mul => encode((x * arg(1)).value),
        FloatOp::Div => encode((x / arg(1)).value),
        FloatOp::Fma => encode(x.mul_add(arg(1), arg(2)).value),
        FloatOp::Sqrt => encode(square_root(x)),
        FloatOp::Round(rounding) => encode(x.round_to_integral(mode(rounding)).value),
        FloatOp::ToInt { signed } => to_int(x, width, signed),
        FloatOp::Compare(outcomes) => Bits::from(x.partial_cmp(&arg(1)).is_some_and(|order| {
            outcomes
                & [(Ordering::Equal, 1), (Ordering::Greater, 2), (Ordering::Less, 4)]
                    .iter()
                    .map(|&(o, bit)| if o == order { bit } else { 0 })
                    .sum::<u8>()
                != 0
        })),
        FloatOp::Convert | FloatOp::FromInt { .. } => unreachable!("these change format"),
    }
}

fn mode(rounding: Rounding) -> Round {
    match rounding {
        Rounding::NearestEven => Round::NearestTiesToEven,
        Rounding::NearestAway => Round::NearestTiesToAway,
        Rounding::Up => Round::TowardPositive,
        Rounding::Down => Round::TowardNegative,
        Rounding::TowardZero => Round::TowardZero,
    }
}

fn to_int<F: Float>(x: F, width: u32, signed: bool) -> Bits {
    if x.is_nan() || x.is_negative() && !signed {
        return Bits::zero(width);
    }
    let magnitude = x.abs().to_u128(128).value;
    let least = Bits::sign_mask(width);
    match (signed, x.is_negative()) {
        (false, _) => Bits::new(width, magnitude.min(Bits::ones(width).low())),
        (true, false) => Bits::new(width, magnitude.min(least.not().low())),
        (true, true) => Bits::new(width, magnitude.min(least.low())).neg(),
    }
}

/// Takes an integer root with two spare bits and a sticky one, so that converting it rounds correctly.
fn square_root<F: Float>(x: F) -> F {
    if x.is_zero() || x.is_nan() || x.is_pos_infinity() {
        return x;
    } else if x.is_negative() {
        return F::NAN;
    }
    let precision = F::PRECISION as i32;
    let exponent = x.ilogb() - (precision - 1);
    let significand = match F::BITS {
        128 => x.scalbn(-exponent).to_u128(128).value,
        _ => x.scalbn(-exponent).to_u128(64).value,
    };
    let shift = precision + 4 + ((exponent - precision) & 1);
    let scaled = num_bigint::BigUint::from(significand) << shift;
    let root = scaled.sqrt();
    let sticky = u128::from(&root * &root != scaled);
    F::from_u128(Bits::from_big(128, root).low() << 1 | sticky).value.scalbn((exponent - shift) / 2 - 1)
}

/// See [`Term::with_nan`](super::Term::with_nan).
pub(super) fn pick_nan(result: &Bits, wish: &Bits, operands: &[Bits]) -> Bits {
    let (format, sign) = (FloatFormat::expect(result.width()), Bits::sign_mask(result.width()));
    let magnitude = |value: &Bits| value.and(&sign.not());
    let is_nan = |value: &&Bits| format.infinity().ult(&magnitude(value));
    let is_wished = |nan: Bits| [nan.or(&format.quiet_bit()), nan].contains(&magnitude(wish));
    if !is_nan(&result) {
        result.clone()
    } else if operands.iter().filter(is_nan).map(magnitude).any(is_wished) {
        wish.clone()
    } else {
        format.default_nan().or(&wish.and(&sign))
    }
}
