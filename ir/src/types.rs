//! GlobalISel's low-level types.

use std::fmt;

/// A type that is not a vector.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Scalar {
    /// `s32`, and LLVM 23's `i32` and `f32`.
    Bits(u32),
    /// `p1`, with the size that the data layout gives that address space.
    Pointer { space: u32, bits: u32 },
}

impl Scalar {
    pub fn bits(self) -> u32 {
        match self {
            Scalar::Bits(bits) | Scalar::Pointer { bits, .. } => bits,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Type {
    Scalar(Scalar),
    Vector {
        lanes: u32,
        element: Scalar,
    },
    /// `<vscale x lanes x element>`.
    Scalable {
        lanes: u32,
        element: Scalar,
    },
}

impl Type {
    pub fn element(self) -> Scalar {
        match self {
            Type::Scalar(element) | Type::Vector { element, .. } | Type::Scalable { element, .. } => element,
        }
    }

    /// 1 for a scalar, and the least number for a scalable vector.
    pub fn lanes(self) -> u32 {
        match self {
            Type::Scalar(_) => 1,
            Type::Vector { lanes, .. } | Type::Scalable { lanes, .. } => lanes,
        }
    }

    pub fn bits(self) -> u32 {
        self.lanes() * self.element().bits()
    }
}

impl fmt::Display for Scalar {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Scalar::Bits(bits) => write!(f, "s{bits}"),
            Scalar::Pointer { space, .. } => write!(f, "p{space}"),
        }
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Type::Scalar(scalar) => scalar.fmt(f),
            Type::Vector { lanes, element } => write!(f, "<{lanes} x {element}>"),
            Type::Scalable { lanes, element } => write!(f, "<vscale x {lanes} x {element}>"),
        }
    }
}
