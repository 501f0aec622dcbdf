//! The operand patterns in which an operation comes.

use mirtv_arm_family::simd::Shape;
use mirtv_arm_family::simd::sizes::narrow_lanes;
pub use mirtv_arm_family::simd::sizes::{ANY, B, D, H, S, Sizes, both, opcode, scalars, vectors};

/// What an operand is, in terms of the arrangement that the opcode names.
#[derive(Clone, Copy)]
pub enum Role {
    /// A register of that arrangement.
    Same,
    /// The same, in groups of this many lanes. Each lane of the result sees all of the group that it lies in.
    Groups(u32),
    /// The same, as one such group.
    Whole,
    /// The same, except that of a Q register only the upper half counts, as in `XTN2` and `SMULL2`.
    Narrow,
    /// As many lanes as [`Role::Narrow`] has, twice as wide.
    Wide,
    /// A register of the same size, whose lanes are this many times as wide.
    Merged(u32),
    /// This many lanes, whatever the arrangement has.
    Count(u32),
    /// One lane, twice as wide.
    WideScalar,
    /// A scalar of this size in a SIMD register.
    Scalar(u32),
    /// A general register of this size.
    General(u32),
    /// Two registers side by side.
    Pair,
    /// A Q register and the number of a group of this many lanes in it.
    Element(u32),
    /// The same, where only so many of the lowest groups can be named.
    ElementBelow(u32, u32),
    /// Zero, for which there is no operand.
    Zero,
    /// An immediate below the size of a lane.
    LeftAmount,
    /// An immediate from 1 to the size of a lane.
    RightAmount,
    /// An immediate from 1 to this.
    UpTo(u32),
    /// An immediate from 0 to just below this.
    Below(u32),
}

/// A role, once the arrangement is known.
#[derive(Clone, Copy)]
pub enum Place {
    Vector(Shape),
    Groups(Shape, u32),
    /// These lanes are the upper half of a Q register.
    Upper(Shape),
    /// These lanes are the lower half of a D register.
    Lower(Shape),
    General(u32),
    Pair(Shape),
    /// One of the first `count` groups of lanes.
    Element {
        group: Shape,
        count: u32,
    },
    Zero(u32),
    Amount(u32, u32),
}

impl Role {
    pub fn place(self, arrangement: Shape) -> Place {
        let Shape { lanes, bits } = arrangement;
        match self {
            Role::Narrow if arrangement.width() == 128 => Place::Upper(Shape { lanes: lanes / 2, bits }),
            Role::Same | Role::Narrow => Place::Vector(arrangement),
            Role::Groups(size) => Place::Groups(arrangement, size),
            Role::Whole => Place::Groups(arrangement, lanes),
            Role::Wide => Place::Vector(Shape { lanes: narrow_lanes(arrangement), bits: 2 * bits }),
            Role::Merged(count) => Place::Vector(Shape { lanes: lanes / count, bits: count * bits }),
            Role::Count(2) if bits == H => Place::Lower(Shape { lanes: 2, bits }),
            Role::Count(lanes) => Place::Vector(Shape { lanes, bits }),
            Role::WideScalar => Place::Vector(Shape::scalar(2 * bits)),
            Role::Scalar(bits) => Place::Vector(Shape::scalar(bits)),
            Role::General(bits) => Place::General(bits),
            Role::Pair => Place::Pair(arrangement),
            Role::Element(lanes) => Place::Element { group: Shape { lanes, bits }, count: 128 / (lanes * bits) },
            Role::ElementBelow(lanes, count) => Place::Element { group: Shape { lanes, bits }, count },
            Role::Zero => Place::Zero(bits),
            Role::LeftAmount => Place::Amount(0, bits - 1),
            Role::RightAmount => Place::Amount(1, bits),
            Role::UpTo(most) => Place::Amount(1, most),
            Role::Below(limit) => Place::Amount(0, limit - 1),
        }
    }
}

impl Place {
    /// The lanes that are read or written.
    pub fn shape(self) -> Shape {
        match self {
            Place::Vector(shape)
            | Place::Groups(shape, _)
            | Place::Upper(shape)
            | Place::Lower(shape)
            | Place::Element { group: shape, .. } => shape,
            Place::Pair(Shape { lanes, bits }) => Shape { lanes: 2 * lanes, bits },
            Place::General(bits) | Place::Zero(bits) => Shape::scalar(bits),
            Place::Amount(..) => Shape::scalar(8),
        }
    }
}

#[derive(Clone, Copy)]
pub struct Variant {
    /// What follows the family's name in an opcode: see [`opcode`]. `None` if only generic opcodes come in it.
    pub suffix: Option<&'static str>,
    pub sizes: Sizes,
    pub result: Role,
    pub inputs: &'static [Role],
    /// Why its instructions cannot be compared with an emulator, if so.
    pub untestable: Option<&'static str>,
}

impl Variant {
    pub const fn untestable(self, why: &'static str) -> Variant {
        Variant { untestable: Some(why), ..self }
    }
}

pub const fn variant(suffix: &'static str, sizes: Sizes, result: Role, inputs: &'static [Role]) -> Variant {
    Variant { suffix: Some(suffix), ..generic_variant(sizes, result, inputs) }
}

pub const fn generic_variant(sizes: Sizes, result: Role, inputs: &'static [Role]) -> Variant {
    Variant { suffix: None, sizes, result, inputs, untestable: None }
}

pub const fn unary(suffix: &'static str, sizes: Sizes) -> Variant {
    variant(suffix, sizes, Role::Same, &[Role::Same])
}

pub const fn binary(suffix: &'static str, sizes: Sizes) -> Variant {
    variant(suffix, sizes, Role::Same, &[Role::Same, Role::Same])
}

pub const fn by_element(sizes: Sizes) -> Variant {
    variant("<i>_indexed", sizes, Role::Same, &[Role::Same, Role::Element(1)])
}

pub const fn with_zero(sizes: Sizes) -> Variant {
    variant("<i>rz", sizes, Role::Same, &[Role::Same, Role::Zero])
}
