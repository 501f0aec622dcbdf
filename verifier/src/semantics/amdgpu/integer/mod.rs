//! Integer arithmetic, scalar and vector.

use crate::semantics::Table;

pub(super) fn add_opcodes(_table: &mut Table) {}
