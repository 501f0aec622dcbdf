//! Selecting NEON's instructions.

mod constants;
mod floats;
mod integers;
mod intrinsics;
mod lanes;
mod registers;
mod shuffles;
mod widths;

pub(super) use intrinsics::NARROWING_SHIFTS;

use super::Family;

pub(super) const FAMILIES: &[Family] = &[
    lanes::FAMILY,
    constants::FAMILY,
    shuffles::FAMILY,
    widths::FAMILY,
    integers::FAMILY,
    floats::FAMILY,
    intrinsics::FAMILY,
];

const EVERY_VECTOR: &str = "<8 x s8>|<16 x s8>|<4 x s16>|<8 x s16>|<2 x s32>|<4 x s32>|<2 x s64>";
const UNARY: &str = "%r:fpr($0) = OP %a:fpr($0)";
const BINARY: &str = "%r:fpr($0) = OP %a:fpr($0), %b:fpr($0)";
const CONVERSION: &str = "%r:fpr($0) = OP %a:fpr($1)";
