//! Short ways to write and change types.

use mirtv_ir::{Scalar, Type};

pub(crate) const fn s(bits: u32) -> Type {
    Type::Scalar(Scalar::Bits(bits))
}

/// `lanes` integers of `bits` bits. There must be at least two.
pub(crate) const fn v(lanes: u32, bits: u32) -> Type {
    Type::Vector { lanes, element: Scalar::Bits(bits) }
}

pub(crate) const S1: Type = s(1);
pub(crate) const S16: Type = s(16);
pub(crate) const S32: Type = s(32);
pub(crate) const S64: Type = s(64);

pub(crate) trait Shape: Copy {
    fn is_vector(self) -> bool;
    /// A pointer, or a vector of them.
    fn has_pointers(self) -> bool;
    fn lane(self) -> Type;
    fn lane_bits(self) -> u32;
    /// The same element this many times, which is a scalar if once.
    fn with_lanes(self, lanes: u32) -> Type;
    /// As many lanes, each an integer of this size.
    fn with_lane_bits(self, bits: u32) -> Type;
}

impl Shape for Type {
    fn is_vector(self) -> bool {
        self.lanes() > 1
    }

    fn has_pointers(self) -> bool {
        matches!(self.element(), Scalar::Pointer { .. })
    }

    fn lane(self) -> Type {
        Type::Scalar(self.element())
    }

    fn lane_bits(self) -> u32 {
        self.element().bits()
    }

    fn with_lanes(self, lanes: u32) -> Type {
        if lanes == 1 { self.lane() } else { Type::Vector { lanes, element: self.element() } }
    }

    fn with_lane_bits(self, bits: u32) -> Type {
        s(bits).with_lanes(self.lanes())
    }
}
