//! Scalar floating point, with the control register at its default. What the operations mean is in
//! [`mirtv_arm_family::float`].

mod arithmetic;
mod compare;
mod conversions;
mod moves;
pub(super) mod transfers;

use mirtv_arm_family::simd::sizes::{D, H, S, Sizes, scalars};
use mirtv_machine::Table;

use crate::neon::family::add_all;

const SCALARS: Sizes = scalars(H | S | D);

pub(super) fn add_opcodes(table: &mut Table) {
    add_all(table, arithmetic::FAMILIES);
    add_all(table, conversions::FAMILIES);
    compare::add_opcodes(table);
    conversions::add_opcodes(table);
    moves::add_opcodes(table);
    transfers::add_opcodes(table);
}
