//! Loads, stores, atomics and the stack.

use super::rule::Family;

pub(super) const FAMILIES: &[Family] = &[];
