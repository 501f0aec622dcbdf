//! Constants, most of them at the edges of their types.

use super::Generator;
use crate::program::{Kind, Operand, Type, Value};

pub(super) fn ones(bits: u32) -> u128 {
    u128::MAX.checked_shr(128 - bits).unwrap_or(0)
}

fn infinity(ty: Type) -> u128 {
    ones(ty.bits - 1) - ones(ty.fraction_bits())
}

pub(super) fn quiet_nan(ty: Type) -> u128 {
    infinity(ty) | 1 << (ty.fraction_bits() - 1)
}

/// Infinity if it is too large.
pub(super) fn power_of_two(ty: Type, exponent: u32) -> u128 {
    let bias = ones(ty.bits - ty.fraction_bits() - 2);
    infinity(ty).min((bias + u128::from(exponent)) << ty.fraction_bits())
}

impl Generator<'_, '_> {
    fn random_bits(&mut self, bits: u32) -> u128 {
        self.bytes.int_in_range(0..=ones(bits)).unwrap_or(0)
    }

    fn integer_pattern(&mut self, bits: u32) -> u128 {
        let (sign, place) = (1 << (bits - 1), self.below(bits));
        match self.below(12) {
            0 => self.below(17).into(),
            1 => 1,
            2 => u128::MAX - u128::from(self.below(3)),
            3 => sign + u128::from(self.below(2)),
            4 => sign - 1,
            5 => 1 << place,
            6 => ones(place + 1),
            7 => ones(place + 1) << self.below(bits),
            8 => (bits - self.below(2)).into(),
            9 => u128::from(self.below(4097)).wrapping_mul(self.pick(&[1, u128::MAX, 4096])),
            _ => self.random_bits(bits),
        }
    }

    fn float_pattern(&mut self, ty: Type) -> u128 {
        let fraction = ty.fraction_bits();
        let magnitude = match self.below(10) {
            0 => 0,
            1 => power_of_two(ty, 0),
            2 => infinity(ty) - u128::from(self.below(2)),
            3 => quiet_nan(ty),
            4 => self.pick(&[1, ones(fraction), 1 << fraction]),
            5 => power_of_two(ty, self.pick(&[0, 7, 8, 15, 16, 23, 31, 32, 52, 63, 64])) - u128::from(self.below(2)),
            6 => self.random_bits(ty.bits - 1).min(infinity(ty)),
            _ => power_of_two(ty, self.below(8)) - (self.random_bits(5) << (fraction - 4)),
        };
        magnitude | u128::from(self.one_in(3)) << (ty.bits - 1)
    }

    /// The bits of one lane.
    pub(super) fn pattern(&mut self, ty: Type) -> u128 {
        ones(ty.bits) & if ty.kind == Kind::Float { self.float_pattern(ty) } else { self.integer_pattern(ty.bits) }
    }

    /// A constant whose lanes come from `lane`. Half of all vectors have one value throughout.
    pub(super) fn constant_from(&mut self, ty: Type, mut lane: impl FnMut(&mut Self) -> u128) -> Value {
        if ty.lanes == 1 || !self.one_in(2) {
            let bits = lane(self);
            return self.splat(ty, bits);
        }
        let patterns: Vec<_> = (0..ty.lanes).map(|_| lane(self)).collect();
        let lanes: Vec<_> = patterns.into_iter().map(|bits| self.splat(ty.lane(), bits)).collect();
        self.apply("G_BUILD_VECTOR", ty, &lanes)
    }

    pub(super) fn constant(&mut self, ty: Type) -> Value {
        self.constant_from(ty, |generator| generator.pattern(ty))
    }

    pub(super) fn splat(&mut self, ty: Type, bits: impl Into<u128>) -> Value {
        let opcode = if ty.kind == Kind::Float { "G_FCONSTANT" } else { "G_CONSTANT" };
        let lane = self.emit(opcode, ty.lane(), vec![Operand::Constant(ty.lane(), bits.into() & ones(ty.bits))]);
        if ty.lanes == 1 { lane } else { self.apply("G_BUILD_VECTOR", ty, &vec![lane; ty.lanes as usize]) }
    }
}
