//! Address spaces, loads, stores, atomics and what else leaves the wave.

use crate::semantics::Table;

pub(super) fn add_opcodes(_table: &mut Table) {}
