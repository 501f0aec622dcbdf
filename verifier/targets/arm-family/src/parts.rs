//! How a value is cut into what registers hold.
//!
//! The procedure call standards know integers of up to two words, floats, and vectors of 64 and 128 bits. Any other
//! type is LLVM's own, and goes as the types that LLVM legalizes it to.

use mirtv_ir::code::Ty;
use mirtv_ir::{FloatFormat, Layout, Shape};
use mirtv_machine::{Result, unsupported};

const LANE_SIZES: [u32; 4] = [8, 16, 32, 64];
const VECTOR_SIZES: [u32; 2] = [64, 128];
/// A function with a wider value is refused anyway.
const WIDEST: u32 = 8192;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Integer,
    Float,
    Vector,
}

/// `count` parts of `bits` bits, in which the value's lanes lie `stride` bits apart.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Parts {
    pub kind: Kind,
    pub bits: u32,
    pub count: u32,
    pub stride: u32,
}

impl Parts {
    /// `word` is the size of a general register. With `widens_lone_lanes`, `<1 x i32>` is half of a vector.
    pub fn of(leaf: &Layout, word: u32, widens_lone_lanes: bool) -> Result<Parts> {
        let (lanes, element) = leaf.lanes();
        let Some(bits) = element.bits().filter(|&bits| u64::from(bits) * u64::from(lanes) <= WIDEST.into()) else {
            return unsupported("so wide an argument");
        };
        let is_float = match element.shape {
            Shape::Float(FloatFormat::X87 | FloatFormat::DoubleDouble) => {
                return unsupported("another target's floats");
            }
            Shape::Float(_) => true,
            _ => false,
        };
        let vectors = |size, count, stride| Parts { kind: Kind::Vector, bits: size, count, stride };
        let (is_lane, whole) = (LANE_SIZES.contains(&bits), lanes.next_power_of_two() * bits);
        let promoted = LANE_SIZES.into_iter().find(|&wider| wider >= bits && VECTOR_SIZES.contains(&(lanes * wider)));
        Ok(match () {
            () if !matches!(leaf.shape, Shape::Vector(..)) => Parts::scalar(bits, is_float, word),
            () if is_lane && VECTOR_SIZES.contains(&whole) => vectors(whole, 1, bits),
            () if lanes == 1 && is_lane && widens_lone_lanes => vectors(64, 1, bits),
            () if lanes == 1 && is_lane => Parts::scalar(bits, is_float, word),
            () if lanes.is_power_of_two() && is_lane && whole > 128 => vectors(128, whole / 128, bits),
            () if lanes.is_power_of_two() && is_lane && is_float => vectors(64, 1, bits),
            () if let Some(wider) = promoted.filter(|_| lanes > 1) => vectors(lanes * wider, 1, wider),
            // LLVM's selectors do not all do that alike.
            () => return unsupported("an argument or a result that is a vector and goes lane by lane"),
        })
    }

    fn scalar(own: u32, is_float: bool, word: u32) -> Parts {
        let (kind, bits) = match own {
            _ if is_float => (Kind::Float, own),
            ..=32 => (Kind::Integer, 32),
            _ => (Kind::Integer, word),
        };
        Parts { kind, bits, count: own.div_ceil(bits), stride: own.next_multiple_of(bits) }
    }
}

/// The scalars and vectors of an argument or a result. Aggregates of kinds that no front end passes are refused, since no
/// ABI speaks of them and llc's selectors each go their own way.
pub fn leaves(ty: &Ty) -> Result<Vec<(u64, Ty)>> {
    let all = mirtv_machine::passing::leaves(ty)?;
    let is_odd = |leaf: &Ty| match leaf.lanes().1.shape {
        Shape::Pointer { space, .. } => space != 0 || matches!(leaf.shape, Shape::Vector(..)),
        _ => false,
    };
    let is_odd_array =
        |(_, first): &(u64, Ty)| first.alignment != ty.alignment || matches!(first.shape, Shape::Integer(65..));
    match ty.shape {
        Shape::Array(..) | Shape::Struct(_) if all.iter().any(|leaf| is_odd(&leaf.1)) => {
            unsupported("an aggregate with a vector of pointers, or a pointer to another address space, in a signature")
        }
        Shape::Array(..)
            if all.iter().all(|leaf| leaf.1.size == all[0].1.size) && all.first().is_some_and(is_odd_array) =>
        {
            unsupported("an array of wide integers, or one that is not aligned as its members are, in a signature")
        }
        _ => Ok(all),
    }
}
