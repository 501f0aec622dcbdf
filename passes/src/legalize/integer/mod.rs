//! Scalar integers: narrowing, widening and lowering.

mod carries;
mod counts;
mod fields;
mod lower;
mod narrow;
mod parts;
mod products;
mod resize;
mod shifts;

use super::rule::Family;

pub(super) const FAMILIES: &[Family] = &[
    resize::FAMILY,
    narrow::FAMILY,
    shifts::FAMILY,
    carries::FAMILY,
    products::FAMILY,
    counts::FAMILY,
    fields::FAMILY,
    lower::FAMILY,
];
