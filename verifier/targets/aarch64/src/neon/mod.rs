//! Advanced SIMD: its instructions, and the generic opcodes and intrinsics that stand for them.
//!
//! Most of it works lane by lane, and is written as rows of [`family`]. An instruction and its generic counterpart
//! run the same code, so that selecting one for the other leaves the terms as they were. Poison is per lane in both.

mod bitwise;
mod crypto;
pub(super) mod family;
pub(super) mod form_text;
mod immediates;
mod integer;
mod lanewise;
mod moves;
pub(super) mod operands;
mod permutes;
mod reductions;
mod shifts;
mod structures;
pub(super) mod variant;

use mirtv_machine::Table;

pub(super) fn add_opcodes(table: &mut Table) {
    for families in [integer::FAMILIES, shifts::FAMILIES, reductions::FAMILIES, moves::FAMILIES, crypto::FAMILIES] {
        family::add_all(table, families);
    }
    bitwise::add_opcodes(table);
    crypto::add_opcodes(table);
    immediates::add_opcodes(table);
    moves::add_opcodes(table);
    permutes::add_opcodes(table);
    structures::add_opcodes(table);
}
