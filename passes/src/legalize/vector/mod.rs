//! Vectors: fewer and more lanes, other lane sizes, and moving lanes about.

use super::rule::Family;

pub(super) const FAMILIES: &[Family] = &[];
