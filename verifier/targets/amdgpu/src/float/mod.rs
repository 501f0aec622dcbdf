//! Floating point: the function's mode, and the opcodes, intrinsics and instructions that heed it.

mod compare;
pub(super) mod expansions;
mod generic;
mod instructions;
mod matrix;
mod mixed;
mod mode;
mod narrow;
mod operations;
pub(super) mod register;

use mirtv_machine::Table;
pub(super) use mode::{Mode, may_find_any_mode};

pub(super) fn add_opcodes(table: &mut Table) {
    compare::add_opcodes(table);
    expansions::add_opcodes(table);
    generic::add_opcodes(table);
    instructions::add_opcodes(table);
    matrix::add_opcodes(table);
    mixed::add_opcodes(table);
    narrow::add_opcodes(table);
    register::add_opcodes(table);
}
