//! Vectors: fewer and more lanes, other lane sizes, and moving lanes about.

mod bitcast;
mod containers;
mod elements;
mod lane_wise;
pub(super) mod lanes;
mod reductions;
mod registers;

use super::rule::Family;

pub(super) const FAMILIES: &[Family] =
    &[lane_wise::FAMILY, containers::FAMILY, elements::FAMILY, bitcast::FAMILY, reductions::FAMILY, registers::FAMILY];
