//! Shifts by an immediate or by the lanes of a register: plain, accumulating, inserting, rounding and saturating.

use mirtv_arm_family::simd::operations as op;

use super::family::Role::{Amount, LaneSize, Same, Wide};
use super::family::{Family, LEFT_AMOUNT, RIGHT_AMOUNT, Variant, integer, variant};
use super::integer::{ALL, BINARY, NARROW};

const LEFT: &[Variant] = &[variant("<i>", ALL, Same, &[Same, LEFT_AMOUNT])];
const RIGHT: &[Variant] = &[variant("<i>", ALL, Same, &[Same, RIGHT_AMOUNT])];
const NARROWED: &[Variant] = &[variant("<i>", NARROW, Same, &[Wide, RIGHT_AMOUNT])];
const LONG: &[Variant] =
    &[variant("?<wide>", NARROW, Wide, &[Same, Amount(1, 1)]), variant("i<bits>", NARROW, Wide, &[Same, LaneSize])];

#[rustfmt::skip]
pub(super) const FAMILIES: &[Family] = &[
    integer("VSHLi", LEFT, op::SHIFT_LEFT),
    integer("VSHRs", RIGHT, op::SIGNED_SHIFT_RIGHT),
    integer("VSHRu", RIGHT, op::UNSIGNED_SHIFT_RIGHT),
    integer("VRSHR?", RIGHT, op::ROUNDING_SHIFT_RIGHT),
    integer("VSRA?", RIGHT, op::ADD_SHIFTED).accumulating(),
    integer("VRSRA?", RIGHT, op::ADD_ROUNDED_SHIFTED).accumulating(),
    integer("VSLI", LEFT, op::INSERT_LEFT).accumulating().intrinsic("vshiftins"),
    integer("VSRI", RIGHT, op::INSERT_RIGHT).accumulating().intrinsic("vshiftins"),
    integer("VQSHL?i", LEFT, op::SATURATING_SHIFT_LEFT),
    integer("VQSHLsu", LEFT, op::SHIFT_LEFT_TO_UNSIGNED).intrinsic("vqshiftsu"),
    integer("VSHLL", LONG, op::SHIFT_LONG),

    integer("VSHL?", BINARY, op::SHIFT_BY_LANE).intrinsic("vshift?"),
    integer("VRSHL?", BINARY, op::ROUNDING_SHIFT_BY_LANE).intrinsic("vrshift?"),
    integer("VQSHL?", BINARY, op::SATURATING_SHIFT_BY_LANE).intrinsic("vqshift?"),
    integer("VQRSHL?", BINARY, op::SATURATING_ROUNDING_SHIFT_BY_LANE).intrinsic("vqrshift?"),

    integer("VSHRN", NARROWED, op::SHIFT_NARROW),
    integer("VRSHRN", NARROWED, op::ROUNDING_SHIFT_NARROW).intrinsic("vrshiftn"),
    integer("VQSHRN?", NARROWED, op::SHIFT_SATURATE).intrinsic("vqshiftn?"),
    integer("VQRSHRN?", NARROWED, op::ROUNDING_SHIFT_SATURATE).intrinsic("vqrshiftn?"),
    integer("VQSHRUN", NARROWED, op::SHIFT_TO_UNSIGNED).intrinsic("vqshiftnsu"),
    integer("VQRSHRUN", NARROWED, op::ROUNDING_SHIFT_TO_UNSIGNED).intrinsic("vqrshiftnsu"),
];
