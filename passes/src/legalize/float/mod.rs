//! Floating point, and calls of the runtime library.

use super::rule::Family;

pub(super) const FAMILIES: &[Family] = &[];
