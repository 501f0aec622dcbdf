//! Memory in all its address spaces, and the other things outside a wave that its instructions reach.

mod buffer_forms;
mod buffers;
mod effects;
mod flat;
mod images;
pub(super) mod inputs;
mod local;
mod scalar;
pub(super) mod setup;
pub(super) mod spaces;
pub(super) mod stack;
mod transfer;
mod unmodelled;

use mirtv_machine::Table;

pub(crate) use images::takes_derivatives;

pub(super) fn add_opcodes(table: &mut Table) {
    buffer_forms::add_opcodes(table);
    effects::add_opcodes(table);
    flat::add_opcodes(table);
    images::add_opcodes(table);
    inputs::add_opcodes(table);
    local::add_opcodes(table);
    scalar::add_opcodes(table);
    spaces::add_opcodes(table);
    setup::add_opcodes(table);
    stack::add_opcodes(table);
    transfer::add_opcodes(table);
}
