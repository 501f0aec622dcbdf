//! Integer operations on neighbouring lanes, and across all lanes.

use mirtv_arm_family::simd::operations::{self as op, sum};

use super::family::{Family, accumulating, family};
use super::variant::Role::{Count, Merged, Pair, Same, Scalar, WideScalar};
use super::variant::{ANY, B, D, H, S, Sizes, Variant, generic_variant, scalars, variant, vectors};

const SMALL: Sizes = vectors(B | H | S);
/// No instruction reduces just two lanes in this way.
const FOUR_OR_MORE: Sizes = Sizes(0, B | H, B | H | S);

const PAIRS: &[Variant] = &[variant("<i>", SMALL, Same, &[Pair])];
const ADDED_PAIRS: &[Variant] =
    &[variant("<i>", vectors(ANY), Same, &[Pair]), variant("v2i64p", scalars(D), Same, &[Count(2)])];
const LONG_PAIRS: &[Variant] = &[variant("<i>_<merged>", SMALL, Merged(2), &[Same])];

/// An intrinsic may extend a narrow result to 32 bits.
const EXTENDED: Variant = generic_variant(vectors(B | H), Scalar(32), &[Same]);
const ACROSS: &[Variant] =
    &[variant("<i>v", FOUR_OR_MORE, Count(1), &[Same]), generic_variant(vectors(S | D), Count(1), &[Same]), EXTENDED];
const LONG_ACROSS: &[Variant] =
    &[variant("<i>v", FOUR_OR_MORE, WideScalar, &[Same]), generic_variant(vectors(S), WideScalar, &[Same]), EXTENDED];
/// The result is the whole register that the instruction writes.
const INTO_REGISTER: &[Variant] = &[generic_variant(SMALL, Scalar(128), &[Same])];

#[rustfmt::skip]
pub(super) const FAMILIES: &[Family] = &[
    family("ADDP", "addp", ADDED_PAIRS, op::SUM),
    family("?MINP", "?minp", PAIRS, op::LEAST),
    family("?MAXP", "?maxp", PAIRS, op::GREATEST),
    family("?ADDLP", "?addlp G_?ADDLP", LONG_PAIRS, op::SUM),
    accumulating("?ADALP", "", LONG_PAIRS, op::ADD_SUM),

    family("ADDV", "?addv", ACROSS, |cx, x| cx.any_extend(sum(x, 0, x[0].width()), x.bits)),
    family("?MINV", "?minv", ACROSS, op::LEAST),
    family("?MAXV", "?maxv", ACROSS, op::GREATEST),
    family("?ADDLV", "?addlv", LONG_ACROSS, |cx, x| {
        // LLVM's releases disagree on how the intrinsic extends a signed sum of bytes.
        let total = sum(x, 0, 2 * x[0].width());
        if x.signed { cx.any_extend(total, x.bits) } else { total.zext(x.bits) }
    }),
    family("", "G_?ADDLV", INTO_REGISTER, |_, x| sum(x, 0, 2 * x[0].width()).zext(x.bits)),
];
