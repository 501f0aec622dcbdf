//! Advanced SIMD. What it does to lanes is in [`simd`](mirtv_arm_family::simd), which AArch64 shares.

mod bitwise;
pub(super) mod family;
mod float;
mod immediates;
mod integer;
mod intrinsics;
mod lists;
mod moves;
mod permutes;
mod shifts;
mod structures;

use mirtv_machine::Table;

pub(super) fn add_opcodes(table: &mut Table) {
    let all = [integer::FAMILIES, shifts::FAMILIES, float::FAMILIES];
    for families in all {
        family::add_all(table, families);
    }
    intrinsics::add_families(table, all.into_iter().flatten());
    bitwise::add_opcodes(table);
    immediates::add_opcodes(table);
    moves::add_opcodes(table);
    permutes::add_opcodes(table);
    structures::add_opcodes(table);
}
