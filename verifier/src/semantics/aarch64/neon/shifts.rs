//! Shifts by an immediate or by the lanes of a register: plain, accumulating, inserting, rounding and saturating.

use super::family::{Family, accumulating, family};
use super::variant::Role::{LeftAmount, Narrow, RightAmount, Same, Wide};
use super::variant::{ANY, B, D, H, Role, S, Variant, binary, both, scalars, variant, vectors};
use crate::semantics::simd::{rounding_shift_right, shift_by_lane, shift_left, shift_right};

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
    family("SHL", "", LEFT, |_, x| shift_left(x[0], x[1])),
    family("SSHR", "G_VASHR", RIGHT, |_, x| shift_right(x[0], x[1], true)),
    family("USHR", "G_VLSHR", RIGHT, |_, x| shift_right(x[0], x[1], false)),
    family("?RSHR", "G_?RSHR_I", RIGHT, |_, x| rounding_shift_right(x[0], x[1], x.signed)),
    accumulating("?SRA", "", RIGHT, |_, x| x[0] + shift_right(x[1], x[2], x.signed)),
    accumulating("?RSRA", "", RIGHT, |_, x| x[0] + rounding_shift_right(x[1], x[2], x.signed)),
    accumulating("SLI", "vsli G_SLI", LEFT, |_, x| {
        x[0] & !shift_left(x[0].like(-1), x[2]) | shift_left(x[1], x[2])
    }),
    accumulating("SRI", "vsri G_SRI", RIGHT, |_, x| {
        x[0] & !shift_right(x[0].like(-1), x[2], false) | shift_right(x[1], x[2], false)
    }),
    family("?QSHL", "", SATURATING_LEFT, |_, x| x[0].saturating_shl(x[1].zext(x.bits), x.signed)),
    family("SQSHLU", "sqshlu G_SQSHLU_I", SATURATING_LEFT, |_, x| {
        x[0].sign().select(x[0].like(0), x[0].saturating_shl(x[1].zext(x.bits), false))
    }),

    family("?SHL", "?shl", BY_LANE, |_, x| shift_by_lane(x[0], x[1], x.signed, false, false)),
    family("?RSHL", "?rshl", BY_LANE, |_, x| shift_by_lane(x[0], x[1], x.signed, true, false)),
    family("?QSHL", "?qshl", SATURATING_BY_LANE, |_, x| shift_by_lane(x[0], x[1], x.signed, false, true)),
    family("?QRSHL", "?qrshl", SATURATING_BY_LANE, |_, x| shift_by_lane(x[0], x[1], x.signed, true, true)),

    family("?SHLL", "?shll", LONG, |_, x| shift_left(x.extended(0), x[1])),
    family("SHLL", "", &[variant("<i>", vectors(B | H | S), Wide, &[Narrow])], |_, x| x[0].like(0).concat(x[0])),

    family("SHRN", "", &[NARROW], |_, x| shift_right(x[0], x[1], false).trunc(x.bits)),
    family("RSHRN", "rshrn", &[NARROW], |_, x| rounding_shift_right(x[0], x[1], false).trunc(x.bits)),
    family("?QSHRN", "?qshrn", SATURATING_NARROW, |_, x| {
        shift_right(x[0], x[1], x.signed).saturate(x.bits, x.signed, x.signed)
    }),
    family("?QRSHRN", "?qrshrn", SATURATING_NARROW, |_, x| {
        rounding_shift_right(x[0], x[1], x.signed).saturate(x.bits, x.signed, x.signed)
    }),
    family("SQSHRUN", "sqshrun", SATURATING_NARROW, |_, x| shift_right(x[0], x[1], true).saturate(x.bits, true, false)),
    family("SQRSHRUN", "sqrshrun", SATURATING_NARROW, |_, x| {
        rounding_shift_right(x[0], x[1], true).saturate(x.bits, true, false)
    }),
];
