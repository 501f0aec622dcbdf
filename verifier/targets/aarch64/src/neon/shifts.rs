//! Shifts by an immediate or by the lanes of a register: plain, accumulating, inserting, rounding and saturating.

use mirtv_arm_family::simd::operations as op;

use super::family::{Family, accumulating, family};
use super::variant::Role::{LeftAmount, Narrow, RightAmount, Same, Wide};
use super::variant::{ANY, B, D, H, Role, S, Variant, binary, both, scalars, variant, vectors};

const fn by_immediate(scalar_sizes: u32, inputs: &'static [Role]) -> [Variant; 2] {
    [variant("<i>_shift", vectors(ANY), Same, inputs), variant("<l>", scalars(scalar_sizes), Same, inputs)]
}

const LEFT: &[Variant] = &by_immediate(D, &[Same, LeftAmount]);
const RIGHT: &[Variant] = &by_immediate(D, &[Same, RightAmount]);
const SATURATING_LEFT: &[Variant] = &by_immediate(ANY, &[Same, LeftAmount]);
const BY_LANE: &[Variant] = &[binary("<i>", both(D, ANY))];
const SATURATING_BY_LANE: &[Variant] = &[binary("<i>", both(ANY, ANY))];
const LONG: &[Variant] = &[variant("<i>_shift", vectors(B | H | S), Wide, &[Narrow, LeftAmount])];
const NARROW: Variant = variant("<i>_shift", vectors(B | H | S), Narrow, &[Wide, RightAmount]);
const SATURATING_NARROW: &[Variant] = &[NARROW, variant("<l>", scalars(B | H | S), Narrow, &[Wide, RightAmount])];

#[rustfmt::skip]
pub(super) const FAMILIES: &[Family] = &[
    family("SHL", "", LEFT, op::SHIFT_LEFT),
    family("SSHR", "G_VASHR", RIGHT, op::SIGNED_SHIFT_RIGHT),
    family("USHR", "G_VLSHR", RIGHT, op::UNSIGNED_SHIFT_RIGHT),
    family("?RSHR", "G_?RSHR_I", RIGHT, op::ROUNDING_SHIFT_RIGHT),
    accumulating("?SRA", "", RIGHT, op::ADD_SHIFTED),
    accumulating("?RSRA", "", RIGHT, op::ADD_ROUNDED_SHIFTED),
    accumulating("SLI", "vsli G_SLI", LEFT, op::INSERT_LEFT),
    accumulating("SRI", "vsri G_SRI", RIGHT, op::INSERT_RIGHT),
    family("?QSHL", "", SATURATING_LEFT, op::SATURATING_SHIFT_LEFT),
    family("SQSHLU", "sqshlu G_SQSHLU_I", SATURATING_LEFT, op::SHIFT_LEFT_TO_UNSIGNED),

    family("?SHL", "?shl", BY_LANE, op::SHIFT_BY_LANE),
    family("?RSHL", "?rshl", BY_LANE, op::ROUNDING_SHIFT_BY_LANE),
    family("?QSHL", "?qshl", SATURATING_BY_LANE, op::SATURATING_SHIFT_BY_LANE),
    family("?QRSHL", "?qrshl", SATURATING_BY_LANE, op::SATURATING_ROUNDING_SHIFT_BY_LANE),

    family("?SHLL", "?shll", LONG, op::SHIFT_LONG),
    family("SHLL", "", &[variant("<i>", vectors(B | H | S), Wide, &[Narrow])], |_, x| x[0].like(0).concat(x[0])),

    family("SHRN", "", &[NARROW], op::SHIFT_NARROW),
    family("RSHRN", "rshrn", &[NARROW], op::ROUNDING_SHIFT_NARROW),
    family("?QSHRN", "?qshrn", SATURATING_NARROW, op::SHIFT_SATURATE),
    family("?QRSHRN", "?qrshrn", SATURATING_NARROW, op::ROUNDING_SHIFT_SATURATE),
    family("SQSHRUN", "sqshrun", SATURATING_NARROW, op::SHIFT_TO_UNSIGNED),
    family("SQRSHRUN", "sqrshrun", SATURATING_NARROW, op::ROUNDING_SHIFT_TO_UNSIGNED),
];
