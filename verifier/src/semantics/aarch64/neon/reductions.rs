//! Integer operations on neighbouring lanes, and across all lanes.

use super::family::{Family, Inputs, accumulating, family};
use super::variant::Role::{Count, Merged, Pair, Same, Scalar, WideScalar};
use super::variant::{ANY, B, D, H, S, Sizes, Variant, generic_variant, scalars, variant, vectors};
use crate::term::Term;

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
    family("ADDP", "addp", ADDED_PAIRS, |_, x| sum(x, 0, x.bits)),
    family("?MINP", "?minp", PAIRS, |_, x| extreme(x, Term::min)),
    family("?MAXP", "?maxp", PAIRS, |_, x| extreme(x, Term::max)),
    family("?ADDLP", "?addlp G_?ADDLP", LONG_PAIRS, |_, x| sum(x, 0, x.bits)),
    accumulating("?ADALP", "", LONG_PAIRS, |_, x| x[0] + sum(x, 1, x.bits)),

    family("ADDV", "?addv", ACROSS, |_, x| sum(x, 0, x[0].width()).extend(x.bits, x.signed)),
    family("?MINV", "?minv", ACROSS, |_, x| extreme(x, Term::min)),
    family("?MAXV", "?maxv", ACROSS, |_, x| extreme(x, Term::max)),
    family("?ADDLV", "?addlv", LONG_ACROSS, |cx, x| {
        // LLVM's releases disagree on how the intrinsic extends a signed sum of bytes.
        let total = sum(x, 0, 2 * x[0].width());
        if x.signed { cx.any_extend(total, x.bits) } else { total.zext(x.bits) }
    }),
    family("", "G_?ADDLV", INTO_REGISTER, |_, x| sum(x, 0, 2 * x[0].width()).zext(x.bits)),
];

/// Adds up an input's run at a width of `bits`, from the lowest lane, as `G_VECREDUCE_ADD` does.
fn sum<'a>(x: &Inputs<'a>, input: usize, bits: u32) -> Term<'a> {
    x.runs[input].iter().fold(x[0].terms().zero(bits), |sum, lane| sum + lane.extend(bits, x.signed))
}

fn extreme<'a>(x: &Inputs<'a>, pick: fn(Term<'a>, Term<'a>, bool) -> Term<'a>) -> Term<'a> {
    x.runs[0][1..].iter().fold(x[0], |best, &lane| pick(best, lane, x.signed)).extend(x.bits, x.signed)
}
