//! Scalar integers: narrowing, widening and lowering.

use super::rule::Family;

pub(super) const FAMILIES: &[Family] = &[];
