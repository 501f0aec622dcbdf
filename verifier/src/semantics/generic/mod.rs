//! The opcodes that every target has: GlobalISel's generic ones, and copies and their kin.

mod copies;

use super::Table;

pub(super) fn add_opcodes(table: &mut Table) {
    copies::add_opcodes(table);
}
