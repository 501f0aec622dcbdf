//! The integer ALUs, scalar and vector, and the generic opcodes and intrinsics that stand for their instructions.

mod bits;
mod compare;
mod dot;
mod generic;
mod indirect;
mod scalar;
mod vector;

use mirtv_machine::Table;

/// The letters that end a mnemonic's type, each with whether it is the signed one.
const SIGNS: [(char, bool); 2] = [('U', false), ('I', true)];

pub(super) use bits::with_carry;

pub(super) fn add_opcodes(table: &mut Table) {
    compare::add_opcodes(table);
    dot::add_opcodes(table);
    generic::add_opcodes(table);
    indirect::add_opcodes(table);
    scalar::add_opcodes(table);
    vector::add_opcodes(table);
}
