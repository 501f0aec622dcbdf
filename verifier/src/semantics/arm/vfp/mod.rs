//! Scalar floating point.

use crate::semantics::Table;

pub(super) fn add_opcodes(_: &mut Table) {}
