//! Floating point, and calls of the runtime library.

mod call;
mod conversions;
mod format;
mod halves;
mod library;
mod lower;

use super::rule::Family;

pub(super) const FAMILIES: &[Family] = &[halves::FAMILY, lower::FAMILY, conversions::FAMILY, library::FAMILY];

/// The opcodes that are functions of one float in the C library.
const UNARY_FUNCTIONS: &str = "G_FSQRT G_FCEIL G_FFLOOR G_FRINT G_FNEARBYINT G_INTRINSIC_TRUNC G_INTRINSIC_ROUND \
    G_INTRINSIC_ROUNDEVEN G_FSIN G_FCOS G_FTAN G_FASIN G_FACOS G_FATAN G_FSINH G_FCOSH G_FTANH G_FEXP G_FEXP2 G_FEXP10 \
    G_FLOG G_FLOG2 G_FLOG10";
