//! Floating point, scalar and vector. What the operations mean is in [`arm_float`](crate::semantics::arm_float).

mod arithmetic;
mod compare;
mod complex;
mod conversions;
mod moves;

use super::neon::family::add_all;
use super::neon::variant::{D, H, S, Sizes, scalars, vectors};
use crate::semantics::Table;

const SCALARS: Sizes = scalars(H | S | D);
const VECTORS: Sizes = vectors(H | S | D);

pub(super) fn add_opcodes(table: &mut Table) {
    for families in [arithmetic::FAMILIES, compare::FAMILIES, complex::FAMILIES, conversions::FAMILIES, moves::FAMILIES]
    {
        add_all(table, families);
    }
    compare::add_opcodes(table);
    conversions::add_opcodes(table);
    moves::add_opcodes(table);
}
