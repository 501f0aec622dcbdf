//! The layout of IEEE 754's binary formats.

use mirtv_ir::{FloatFormat, Operand, Predicate, Type};

use crate::edit::{Builder, Value};
use crate::types::Shape;

/// The outcomes of a comparison. A [`Predicate::Float`] is a set of them.
pub(super) const EQUAL: u8 = 1;
pub(super) const GREATER: u8 = 2;
pub(super) const LESS: u8 = 4;
pub(super) const UNORDERED: u8 = 8;

#[derive(Clone, Copy)]
pub(super) struct Format {
    pub bits: u32,
    /// How many bits the fraction has.
    pub fraction: u32,
}

impl Format {
    /// That of each lane.
    pub fn of(ty: Type) -> Option<Format> {
        let mut formats = [(16, 10), (32, 23), (64, 52), (128, 112)].into_iter();
        formats.find(|found| found.0 == ty.lane_bits()).map(|(bits, fraction)| Format { bits, fraction })
    }

    pub fn bias(self) -> u32 {
        (1 << (self.bits - self.fraction - 2)) - 1
    }

    pub fn sign(self) -> u128 {
        1 << (self.bits - 1)
    }

    pub fn infinity(self) -> u128 {
        self.sign() - (1 << self.fraction)
    }

    /// The least quiet NaN.
    pub fn quiet_nan(self) -> u128 {
        self.infinity() | 1 << (self.fraction - 1)
    }

    pub fn one(self) -> u128 {
        u128::from(self.bias()) << self.fraction
    }
}

impl Builder<'_> {
    /// The float with these bits, in each lane.
    pub(super) fn float_constant(&mut self, ty: Type, value: u128) -> Option<Value> {
        let format = match ty.lane_bits() {
            16 => FloatFormat::Half,
            32 => FloatFormat::Single,
            64 => FloatFormat::Double,
            _ => return None,
        };
        let lane = self.op("G_FCONSTANT", ty.lane(), [Operand::Float { format, value }]);
        Some(self.merge(ty, &vec![lane; ty.lanes() as usize]))
    }

    pub(super) fn compare_floats(&mut self, outcomes: u8, x: Value, y: Value) -> Value {
        self.compare(Predicate::Float(outcomes), x, y)
    }

    /// Extends or rounds each lane, or does nothing.
    pub(super) fn resize_float(&mut self, x: Value, bits: u32) -> Value {
        let opcode = if bits > x.ty.lane_bits() { "G_FPEXT" } else { "G_FPTRUNC" };
        if bits == x.ty.lane_bits() { x } else { self.op(opcode, x.ty.with_lane_bits(bits), [x]) }
    }
}
