//! The pseudocode's values, operators and built-in functions. They use the host's arithmetic and none of our terms.

use rustc_apfloat::ieee::{Double, Half};
use rustc_apfloat::{Float, FloatConvert, Round};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Unsigned,
    Signed,
    Float,
}

#[derive(Clone, Copy)]
pub struct Type(pub Kind, pub u32);

#[derive(Clone, Copy)]
pub struct Number {
    pub kind: Kind,
    pub width: u32,
    pub bits: u128,
}

pub fn ones(width: u32) -> u128 {
    u128::MAX >> (128 - width)
}

pub fn fraction_bits(width: u32) -> u32 {
    match width {
        16 => 10,
        32 => 23,
        _ => 52,
    }
}

fn to_half(value: f64, round: Round) -> u128 {
    let half: Half = Double::from_bits(value.to_bits().into()).convert_r(round, &mut false).value;
    half.to_bits()
}

impl Type {
    pub fn named(name: &str) -> Option<Type> {
        let kind = match name.get(..1)? {
            "u" | "b" => Kind::Unsigned,
            "i" => Kind::Signed,
            "f" => Kind::Float,
            _ => return None,
        };
        Some(Type(kind, name[1..].parse().ok()?))
    }

    pub fn view(self, bits: u128) -> Number {
        Number { kind: self.0, width: self.1, bits: bits & ones(self.1) }
    }

    pub fn wrap(self, value: i128) -> Number {
        self.view(value as u128)
    }

    /// A NaN keeps its payload, and so whether it signals. A float that is cast to an integer type gives its bits.
    pub fn cast(self, value: Number) -> Number {
        let Type(kind, width) = self;
        if kind != Kind::Float {
            self.wrap(value.integer())
        } else if value.is_nan() {
            let (from, to) = (fraction_bits(value.width), fraction_bits(width));
            let payload = ((value.bits & ones(from)) << to >> from).max(1);
            self.view(Number::float(width, f64::INFINITY).bits | payload | u128::from(value.sign()) << (width - 1))
        } else {
            Number::float(width, value.real())
        }
    }

    fn saturate(self, value: i128) -> Number {
        let least = if self.0 == Kind::Signed { -1 << (self.1 - 1) } else { 0 };
        self.wrap(value.clamp(least, least + ones(self.1) as i128))
    }
}

impl Number {
    pub fn unsigned(width: u32, bits: u128) -> Number {
        Type(Kind::Unsigned, width).view(bits)
    }

    pub fn int(value: i128) -> Number {
        Type(Kind::Signed, 32).wrap(value)
    }

    pub fn truth(holds: bool) -> Number {
        Number::unsigned(1, holds.into())
    }

    /// Rounds to nearest. Rounding first to binary64 changes no sum or product of narrower numbers.
    pub fn float(width: u32, value: f64) -> Number {
        Type(Kind::Float, width).view(match width {
            16 => to_half(value, Round::NearestTiesToEven),
            32 => (value as f32).to_bits().into(),
            _ => value.to_bits().into(),
        })
    }

    pub fn integer(self) -> i128 {
        self.bits as i128 - if self.kind == Kind::Signed && self.sign() { 1 << self.width } else { 0 }
    }

    pub fn real(self) -> f64 {
        match (self.kind, self.width) {
            (Kind::Float, 16) => {
                let wide: Double = Half::from_bits(self.bits).convert(&mut false).value;
                f64::from_bits(wide.to_bits() as u64)
            }
            (Kind::Float, 32) => f32::from_bits(self.bits as u32).into(),
            (Kind::Float, _) => f64::from_bits(self.bits as u64),
            _ => self.integer() as f64,
        }
    }

    fn sign(self) -> bool {
        self.bits >> (self.width - 1) == 1
    }

    pub fn is_nan(self) -> bool {
        self.real().is_nan()
    }

    /// One NaN is as good as another.
    pub fn is_like(self, other: Number) -> bool {
        self.bits == other.bits || self.is_nan() && other.is_nan()
    }

    fn quiet_bit(self) -> u128 {
        1 << (fraction_bits(self.width) - 1)
    }

    pub fn is_signalling(self) -> bool {
        self.is_nan() && self.bits & self.quiet_bit() == 0
    }

    pub fn exponent(self) -> i128 {
        ((self.bits & ones(self.width - 1)) >> fraction_bits(self.width)) as i128
    }

    /// A subnormal number becomes a zero.
    pub fn flushed(self) -> Number {
        let is_small = self.kind == Kind::Float && self.exponent() == 0;
        if is_small { Number { bits: self.bits & !ones(self.width - 1), ..self } } else { self }
    }

    pub fn unary(self, operator: &str) -> Number {
        let ty = Type(self.kind, self.width);
        match operator {
            "-" if self.kind == Kind::Float => ty.view(self.bits ^ 1 << (self.width - 1)),
            "-" => ty.wrap(-self.integer()),
            "~" => ty.view(!self.bits),
            "!" => Number::truth(self.bits == 0),
            _ => self,
        }
    }

    /// As in C, integers are widened to at least 32 bits. They are compared by value.
    pub fn binary(self, operator: &str, other: Number) -> Option<Number> {
        let is_float = self.kind == Kind::Float || other.kind == Kind::Float;
        let (a, b, width) = (self.integer(), other.integer(), self.width.max(other.width));
        let order = if is_float { self.real().partial_cmp(&other.real()) } else { Some(a.cmp(&b)) };
        let compare = |holds: fn(std::cmp::Ordering) -> bool| Number::truth(order.is_some_and(holds));
        let wider = if (self.width, self.kind == Kind::Unsigned) > (other.width, false) { self } else { other };
        let (ty, shifted) = (Type(wider.kind, width.max(32)), Type(self.kind, self.width.max(32)));
        Some(match operator {
            "==" => compare(|order| order.is_eq()),
            "!=" => compare(|order| order.is_eq()).unary("!"),
            "<>" => compare(|order| order.is_ne()),
            "<" => compare(|order| order.is_lt()),
            "<=" => compare(|order| order.is_le()),
            ">" => compare(|order| order.is_gt()),
            ">=" => compare(|order| order.is_ge()),
            "&&" => Number::truth(a != 0 && b != 0),
            "||" => Number::truth(a != 0 || b != 0),
            "+" if is_float => Number::float(width, self.real() + other.real()),
            "-" if is_float => Number::float(width, self.real() - other.real()),
            "*" if is_float => Number::float(width, self.real() * other.real()),
            _ if is_float => return None,
            "+" => ty.wrap(a + b),
            "-" => ty.wrap(a - b),
            "*" => ty.wrap(a.wrapping_mul(b)),
            "&" => ty.wrap(a & b),
            "|" => ty.wrap(a | b),
            "^" => ty.wrap(a ^ b),
            "<<" => shifted.wrap(a << b.min(127)),
            ">>" => shifted.wrap(a >> b.min(127)),
            _ => return None,
        })
    }

    /// Times a power of two, with one rounding.
    pub fn scaled(self, power: i128) -> Number {
        let scaled = Double::from_bits(self.real().to_bits().into()).scalbn(power.clamp(-4000, 4000) as i32);
        Number::float(self.width, f64::from_bits(scaled.to_bits() as u64))
    }
}

/// The functions that the manuals use without defining them.
pub fn built_in(name: &str, arguments: &[Number], toward_zero: bool) -> Option<Number> {
    let x = *arguments.first()?;
    let like = |value| Number::float(x.width, value);
    Some(match (name, arguments) {
        ("fma", [a, b, c]) if x.width == 32 => like((a.real() as f32).mul_add(b.real() as f32, c.real() as f32).into()),
        ("fma", [a, b, c]) => like(a.real().mul_add(b.real(), c.real())),
        ("abs", _) => like(x.real().abs()),
        ("floor", _) => like(x.real().floor()),
        ("trunc", _) => like(x.real().trunc()),
        ("fract", _) => like(x.real() - x.real().floor()),
        ("mantissa", _) => {
            like(f64::from_bits(Double::from_bits(x.real().to_bits().into()).frexp(&mut 0).to_bits() as u64))
        }
        ("exponent", _) => Number::int(x.exponent()),
        ("sign", _) => Number::truth(x.sign()),
        ("isEven", _) => Number::truth(x.real() % 2.0 == 0.0),
        ("isNAN", _) => Number::truth(x.is_nan()),
        ("isSignalNAN", _) => Number::truth(x.is_signalling()),
        ("isQuietNAN", _) => Number::truth(x.is_nan() && !x.is_signalling()),
        ("cvtToQuietNAN", _) => Number { bits: x.bits | x.quiet_bit(), ..x },
        ("signext", _) => Type(Kind::Signed, 64).cast(Number { kind: Kind::Signed, ..x }),
        ("signext_from_bit", [_, size]) if size.bits == 0 => Number::int(0),
        ("signext_from_bit", [_, size]) => Type(Kind::Signed, x.width.min(size.bits as u32)).view(x.bits),
        ("f32_to_f16", _) if toward_zero => Type(Kind::Float, 16).view(to_half(x.real(), Round::TowardZero)),
        _ => match Type::named(name.split_once("_to_")?.1)? {
            Type(Kind::Float, width) => Number::float(width, x.real()),
            ty => ty.saturate(if x.kind == Kind::Float { x.real() as i128 } else { x.integer() }),
        },
    })
}
