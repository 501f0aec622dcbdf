//! Floating point, scalar and vector. What the operations mean is in [`mirtv_arm_family::float`].

mod arithmetic;
mod compare;
mod complex;
mod conversions;
mod moves;

use mirtv_machine::Table;

use crate::neon::family::add_all;
use crate::neon::variant::{D, H, S, Sizes, scalars, vectors};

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
