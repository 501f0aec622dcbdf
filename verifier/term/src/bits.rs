//! Concrete bit-vectors of any width.

use std::cmp::Ordering;
use std::fmt;

use num_bigint::{BigInt, BigUint};
use num_traits::{One, ToPrimitive, Zero};

/// A value below `2^width`. Operations wrap, and both operands have the same width.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Bits {
    width: u32,
    repr: Repr,
}

#[derive(Clone, PartialEq, Eq, Hash)]
enum Repr {
    /// Exactly the widths up to 128.
    Small(u128),
    Big(Box<BigUint>),
}

impl Bits {
    pub fn new(width: u32, value: u128) -> Bits {
        let repr = match width {
            0..128 => Repr::Small(value & ((1 << width) - 1)),
            128 => Repr::Small(value),
            _ => Repr::Big(Box::new(value.into())),
        };
        Bits { width, repr }
    }

    pub fn signed(width: u32, value: i128) -> Bits {
        if width <= 128 { Bits::new(width, value as u128) } else { Bits::new(128, value as u128).sext(width) }
    }

    pub fn from_big(width: u32, value: BigUint) -> Bits {
        let value = if value.bits() > width.into() { value & ((BigUint::one() << width) - 1u8) } else { value };
        match value.to_u128() {
            Some(small) => Bits::new(width, small),
            None => Bits { width, repr: Repr::Big(Box::new(value)) },
        }
    }

    /// Little-endian.
    pub fn from_bytes(bytes: &[u8]) -> Bits {
        let width = 8 * bytes.len() as u32;
        if width <= 128 {
            Bits::new(width, bytes.iter().rev().fold(0, |value, &byte| value << 8 | u128::from(byte)))
        } else {
            Bits::from_big(width, BigUint::from_bytes_le(bytes))
        }
    }

    pub fn zero(width: u32) -> Bits {
        Bits::new(width, 0)
    }

    pub fn ones(width: u32) -> Bits {
        Bits::signed(width, -1)
    }

    /// The most negative value.
    pub fn sign_mask(width: u32) -> Bits {
        Bits::new(width, 1).shl(width - 1)
    }

    pub fn width(&self) -> u32 {
        self.width
    }

    pub fn to_big(&self) -> BigUint {
        match &self.repr {
            Repr::Small(value) => (*value).into(),
            Repr::Big(value) => (**value).clone(),
        }
    }

    pub fn to_signed_big(&self) -> BigInt {
        if self.sign() { -BigInt::from(self.neg().to_big()) } else { self.to_big().into() }
    }

    /// The low 128 bits.
    pub fn low(&self) -> u128 {
        match &self.repr {
            Repr::Small(value) => *value,
            Repr::Big(value) => value.iter_u64_digits().take(2).rev().fold(0, |low, d| low << 64 | u128::from(d)),
        }
    }

    pub fn to_u64(&self) -> Option<u64> {
        (self.significant_bits() <= 64).then(|| self.low() as u64)
    }

    /// The low 128 bits of the sign extension.
    pub fn to_i128(&self) -> i128 {
        let spare = 128u32.saturating_sub(self.width);
        (self.low() as i128) << spare >> spare
    }

    pub fn is_zero(&self) -> bool {
        self.significant_bits() == 0
    }

    pub fn is_one(&self) -> bool {
        self.significant_bits() == 1
    }

    pub fn is_ones(&self) -> bool {
        self.count_ones() == self.width
    }

    pub fn bit(&self, index: u32) -> bool {
        match &self.repr {
            Repr::Small(value) => value >> index & 1 == 1,
            Repr::Big(value) => value.bit(index.into()),
        }
    }

    pub fn sign(&self) -> bool {
        self.bit(self.width - 1)
    }

    pub fn count_ones(&self) -> u32 {
        match &self.repr {
            Repr::Small(value) => value.count_ones(),
            Repr::Big(value) => value.count_ones() as u32,
        }
    }

    /// The width without leading zeros.
    pub fn significant_bits(&self) -> u32 {
        match &self.repr {
            Repr::Small(value) => 128 - value.leading_zeros(),
            Repr::Big(value) => value.bits() as u32,
        }
    }

    pub fn trailing_zeros(&self) -> u32 {
        match &self.repr {
            Repr::Small(value) => value.trailing_zeros().min(self.width),
            Repr::Big(value) => value.trailing_zeros().map_or(self.width, |count| count as u32),
        }
    }

    fn zip(&self, other: &Bits, small: fn(u128, u128) -> u128, big: fn(&BigUint, &BigUint) -> BigUint) -> Bits {
        debug_assert_eq!(self.width, other.width);
        match (&self.repr, &other.repr) {
            (Repr::Small(a), Repr::Small(b)) => Bits::new(self.width, small(*a, *b)),
            _ => Bits::from_big(self.width, big(&self.to_big(), &other.to_big())),
        }
    }

    pub fn and(&self, other: &Bits) -> Bits {
        self.zip(other, |a, b| a & b, |a, b| a & b)
    }

    pub fn or(&self, other: &Bits) -> Bits {
        self.zip(other, |a, b| a | b, |a, b| a | b)
    }

    pub fn xor(&self, other: &Bits) -> Bits {
        self.zip(other, |a, b| a ^ b, |a, b| a ^ b)
    }

    pub fn not(&self) -> Bits {
        match &self.repr {
            Repr::Small(value) => Bits::new(self.width, !value),
            Repr::Big(value) => Bits::from_big(self.width, (BigUint::one() << self.width) - 1u8 - &**value),
        }
    }

    pub fn add(&self, other: &Bits) -> Bits {
        self.zip(other, u128::wrapping_add, |a, b| a + b)
    }

    pub fn neg(&self) -> Bits {
        self.not().add(&Bits::new(self.width, 1))
    }

    pub fn sub(&self, other: &Bits) -> Bits {
        self.add(&other.neg())
    }

    pub fn mul(&self, other: &Bits) -> Bits {
        self.zip(other, u128::wrapping_mul, |a, b| a * b)
    }

    /// Zero for a zero divisor.
    pub fn udiv(&self, other: &Bits) -> Bits {
        self.zip(other, |a, b| a.checked_div(b).unwrap_or(0), |a, b| if b.is_zero() { b.clone() } else { a / b })
    }

    /// Rounds towards zero. Zero for a zero divisor.
    pub fn sdiv(&self, other: &Bits) -> Bits {
        let magnitude = |x: &Bits| if x.sign() { x.neg() } else { x.clone() };
        let quotient = magnitude(self).udiv(&magnitude(other));
        if self.sign() == other.sign() { quotient } else { quotient.neg() }
    }

    /// The value as a shift amount: at most the width.
    pub fn amount(&self) -> u32 {
        self.to_u64().map_or(self.width, |amount| amount.min(self.width.into()) as u32)
    }

    pub fn shl(&self, amount: u32) -> Bits {
        match &self.repr {
            Repr::Small(value) => Bits::new(self.width, value.checked_shl(amount).unwrap_or(0)),
            Repr::Big(value) => Bits::from_big(self.width, &**value << amount),
        }
    }

    pub fn lshr(&self, amount: u32) -> Bits {
        self.extract(amount, self.width)
    }

    pub fn ashr(&self, amount: u32) -> Bits {
        if self.sign() { self.not().lshr(amount).not() } else { self.lshr(amount) }
    }

    /// `width` bits from bit `low` upwards, with zeros beyond the top.
    pub fn extract(&self, low: u32, width: u32) -> Bits {
        match &self.repr {
            Repr::Small(value) => Bits::new(width, value.checked_shr(low).unwrap_or(0)),
            Repr::Big(value) => Bits::from_big(width, &**value >> low),
        }
    }

    /// Truncates or extends with zeros.
    pub fn resize(&self, width: u32) -> Bits {
        self.extract(0, width)
    }

    pub fn sext(&self, width: u32) -> Bits {
        if self.sign() { self.not().resize(width).not() } else { self.resize(width) }
    }

    /// `high` goes above `self`.
    pub fn concat(&self, high: &Bits) -> Bits {
        let width = self.width + high.width;
        self.resize(width).or(&high.resize(width).shl(self.width))
    }

    fn compare(&self, other: &Bits) -> Ordering {
        match (&self.repr, &other.repr) {
            (Repr::Small(a), Repr::Small(b)) => a.cmp(b),
            _ => self.to_big().cmp(&other.to_big()),
        }
    }

    pub fn ult(&self, other: &Bits) -> bool {
        self.compare(other).is_lt()
    }

    pub fn slt(&self, other: &Bits) -> bool {
        if self.sign() == other.sign() { self.ult(other) } else { self.sign() }
    }
}

impl From<bool> for Bits {
    fn from(value: bool) -> Bits {
        Bits::new(1, value.into())
    }
}

/// Hexadecimal, with every digit of the width.
impl fmt::Display for Bits {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "0x{:0digits$x}", self.to_big(), digits = self.width.div_ceil(4) as usize)
    }
}

impl fmt::Debug for Bits {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{:#x}:{}", self.to_big(), self.width)
    }
}
