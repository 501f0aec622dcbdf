//! Loads, stores, atomics and the stack.

mod access;
mod atomics;
mod scalars;
mod stack;
mod vectors;

use super::rule::Family;

pub(super) const FAMILIES: &[Family] = &[scalars::FAMILY, vectors::FAMILY, atomics::FAMILY, stack::FAMILY];
