//! Float arithmetic, rounding to integral values, and reductions.

use mirtv_arm_family::float::{
    add, fused, greatest, greatest_number, least, least_number, mul_extended, multiply, reciprocal_exponent,
    reciprocal_step, root_step, round, round_within, settled, subtract, uninterpreted, widened,
};
use mirtv_generic::float::{Nans, extreme as generic_extreme, unless_fused};
use mirtv_machine::Step;
use mirtv_term::Rounding::{Down, NearestAway, NearestEven, TowardZero, Up};
use mirtv_term::Term;

use super::conversions::{HALF_IN_PLACE, SCALAR_IN_PLACE, VECTOR_IN_PLACE};
use super::{SCALARS, VECTORS};
use crate::neon::family::{Compute, Family, Inputs, accumulating, family};
use crate::neon::variant::Role::{Count, Element, Merged, Pair, Same, Whole};
use crate::neon::variant::{
    D, H, S, Sizes, Variant, binary, both, by_element, generic_variant, scalars, unary, variant, vectors,
};

const ELEMENT: Variant = by_element(both(H | S | D, H | S | D));
pub(super) const VECTOR: Variant = binary("<f>", VECTORS);
const SCALAR: Variant = binary("<L>rr", SCALARS);
/// How the scalar instructions that came with Advanced SIMD are spelt.
pub(super) const SIMD_SCALAR: Variant = binary("<bits>", SCALARS);

const UNARY: &[Variant] = &[unary("<L>r", SCALARS), unary("<f>", VECTORS)];
const WIDE_UNARY: &[Variant] = &[unary("<L>r", scalars(S | D)), unary("<f>", vectors(S | D))];
const BINARY: &[Variant] = &[SCALAR, VECTOR];
pub(super) const SIMD_BINARY: &[Variant] = &[SIMD_SCALAR, VECTOR];
const GENERIC_BINARY: &[Variant] = &[generic_variant(both(H | S | D, H | S | D), Same, &[Same, Same])];
const IN_PLACE: &[Variant] = &[HALF_IN_PLACE, SCALAR_IN_PLACE, VECTOR_IN_PLACE];
const TERNARY: &[Variant] = &[variant("<L>rrr", SCALARS, Same, &[Same, Same, Same])];
const PAIRS: &[Variant] = &[variant("<f>", VECTORS, Same, &[Pair]), variant("v2i<bits>p", SCALARS, Same, &[Count(2)])];
const GENERIC_ACROSS: Variant = generic_variant(VECTORS, Count(1), &[Same]);
const ACROSS: &[Variant] = &[variant("<i>v", Sizes(0, H, H | S), Count(1), &[Same]), GENERIC_ACROSS];
const LONG: &[Variant] = &[
    variant("<f>", vectors(H), Merged(2), &[Whole, Whole]),
    variant("lane<f>", vectors(H), Merged(2), &[Whole, Element(1)]),
];

#[rustfmt::skip]
pub(super) const FAMILIES: &[Family] = &[
    family("FNEG", "", UNARY, |_, x| x[0].fneg()),
    family("FABS", "", UNARY, |_, x| x[0].fabs()),
    family("FSQRT", "", UNARY, |cx, x| settled(cx, x[0].fsqrt(), &[x[0]])),
    family("FADD", "", BINARY, |cx, x| contracted(cx, x, false)),
    family("FSUB", "", BINARY, |cx, x| contracted(cx, x, true)),
    family("FABD", "fabd .sisd.fabd", SIMD_BINARY, |cx, x| subtract(cx, x[0], x[1]).fabs()),
    family("FMUL", "", &[SCALAR, VECTOR, ELEMENT], |cx, x| multiply(cx, x[0], x[1])),
    family("FNMUL", "", &[SCALAR], |cx, x| multiply(cx, x[0], x[1]).fneg()),
    family("FMULX", "fmulx", &[SIMD_SCALAR, VECTOR, ELEMENT], |cx, x| mul_extended(cx, x[0], x[1])),
    family("FDIV", "", BINARY, |cx, x| settled(cx, x[0].fdiv(x[1]), &[x[0], x[1]])),

    family("FMADD", "", TERNARY, |cx, x| fused(cx, x[2], x[0], x[1])),
    family("FMSUB", "", TERNARY, |cx, x| fused(cx, x[2], x[0].fneg(), x[1])),
    family("FNMADD", "", TERNARY, |cx, x| fused(cx, x[2].fneg(), x[0].fneg(), x[1])),
    family("FNMSUB", "", TERNARY, |cx, x| fused(cx, x[2].fneg(), x[0], x[1])),
    accumulating("FMLA", "", &[VECTOR, ELEMENT], |cx, x| fused(cx, x[0], x[1], x[2])),
    accumulating("FMLS", "", &[VECTOR, ELEMENT], |cx, x| fused(cx, x[0], x[1].fneg(), x[2])),
    accumulating("FMLAL", "fmlal", LONG, |cx, x| fused_long(cx, x, 0, false)),
    accumulating("FMLSL", "fmlsl", LONG, |cx, x| fused_long(cx, x, 0, true)),
    accumulating("FMLAL2", "fmlal2", LONG, |cx, x| fused_long(cx, x, 1, false)),
    accumulating("FMLSL2", "fmlsl2", LONG, |cx, x| fused_long(cx, x, 1, true)),

    family("FMIN", "", BINARY, |cx, x| least(cx, x[0], x[1])),
    family("FMAX", "", BINARY, |cx, x| greatest(cx, x[0], x[1])),
    family("FMINNM", "", BINARY, |cx, x| least_number(cx, x[0], x[1])),
    family("FMAXNM", "", BINARY, |cx, x| greatest_number(cx, x[0], x[1])),
    // LLVM takes these four intrinsics for its own minimum and maximum, which leave more open.
    family("", "fmin", GENERIC_BINARY, |cx, x| generic_extreme(cx, x[0], x[1], false, Nans::Propagate)),
    family("", "fmax", GENERIC_BINARY, |cx, x| generic_extreme(cx, x[0], x[1], true, Nans::Propagate)),
    family("", "fminnm", GENERIC_BINARY, |cx, x| generic_extreme(cx, x[0], x[1], false, Nans::Loose)),
    family("", "fmaxnm", GENERIC_BINARY, |cx, x| generic_extreme(cx, x[0], x[1], true, Nans::Loose)),

    family("FADDP", "faddp", PAIRS, |cx, x| reduce(cx, &x.runs[0], add)),
    family("FMINP", "fminp", PAIRS, |cx, x| reduce(cx, &x.runs[0], least)),
    family("FMAXP", "fmaxp", PAIRS, |cx, x| reduce(cx, &x.runs[0], greatest)),
    family("FMINNMP", "fminnmp", PAIRS, |cx, x| reduce(cx, &x.runs[0], least_number)),
    family("FMAXNMP", "fmaxnmp", PAIRS, |cx, x| reduce(cx, &x.runs[0], greatest_number)),
    family("", "faddv", &[GENERIC_ACROSS], |cx, x| reduce(cx, &x.runs[0], add)),
    family("FMINV", "fminv", ACROSS, |cx, x| reduce(cx, &x.runs[0], least)),
    family("FMAXV", "fmaxv", ACROSS, |cx, x| reduce(cx, &x.runs[0], greatest)),
    family("FMINNMV", "fminnmv", ACROSS, |cx, x| reduce(cx, &x.runs[0], least_number)),
    family("FMAXNMV", "fmaxnmv", ACROSS, |cx, x| reduce(cx, &x.runs[0], greatest_number)),

    family("FRINTA", "", UNARY, |cx, x| round(cx, x[0], NearestAway)),
    family("FRINTI", "", UNARY, |cx, x| round(cx, x[0], NearestEven)),
    family("FRINTM", "", UNARY, |cx, x| round(cx, x[0], Down)),
    family("FRINTN", "", UNARY, |cx, x| round(cx, x[0], NearestEven)),
    family("FRINTP", "", UNARY, |cx, x| round(cx, x[0], Up)),
    family("FRINTX", "", UNARY, |cx, x| round(cx, x[0], NearestEven)),
    family("FRINTZ", "", UNARY, |cx, x| round(cx, x[0], TowardZero)),
    family("FRINT32X", "frint32x .frint32x", WIDE_UNARY, |_, x| round_within(x[0], NearestEven, 32)),
    family("FRINT32Z", "frint32z .frint32z", WIDE_UNARY, |_, x| round_within(x[0], TowardZero, 32)),
    family("FRINT64X", "frint64x .frint64x", WIDE_UNARY, |_, x| round_within(x[0], NearestEven, 64)),
    family("FRINT64Z", "frint64z .frint64z", WIDE_UNARY, |_, x| round_within(x[0], TowardZero, 64)),

    family("FRECPS", "frecps", SIMD_BINARY, |cx, x| reciprocal_step(cx, x[0], x[1])),
    family("FRSQRTS", "frsqrts", SIMD_BINARY, |cx, x| root_step(cx, x[0], x[1])),
    family("FRECPX", "frecpx", &[HALF_IN_PLACE, SCALAR_IN_PLACE], |_, x| reciprocal_exponent(x[0])),
    estimate("FRECPE", "frecpe", IN_PLACE, |cx, x| uninterpreted(cx, "frecpe", x[0])),
    estimate("FRSQRTE", "frsqrte", IN_PLACE, |cx, x| uninterpreted(cx, "frsqrte", x[0])),
    estimate("URECPE", "urecpe", &[unary("<i>", vectors(S))], |cx, x| uninterpreted(cx, "urecpe", x[0])),
    estimate("URSQRTE", "ursqrte", &[unary("<i>", vectors(S))], |cx, x| uninterpreted(cx, "ursqrte", x[0])),
];

const fn estimate(name: &'static str, generic: &'static str, variants: &'static [Variant], compute: Compute) -> Family {
    family(name, generic, variants, compute).untestable("it is an uninterpreted function")
}

/// A sum or a difference, into which the machine combiner may fuse a product.
fn contracted<'a>(cx: &mut Step<'_, 'a>, x: &Inputs<'a>, subtracts: bool) -> Term<'a> {
    let (rounded, second) =
        if subtracts { (subtract(cx, x[0], x[1]), x[1].fneg()) } else { (add(cx, x[0], x[1]), x[1]) };
    unless_fused(cx, rounded, [x[0], second], |opcode| opcode.starts_with("FMUL") || opcode.starts_with("FNMUL"))
}

/// Adds or subtracts a product of narrow lanes, taken from the lower or the upper half of their registers.
fn fused_long<'a>(cx: &mut Step<'_, 'a>, x: &Inputs<'a>, half: usize, subtracts: bool) -> Term<'a> {
    let [a, b] = [&x.runs[1], &x.runs[2]].map(|run| widened(run[(half * run.len() / 2 + x.lane) % run.len()], x.bits));
    fused(cx, x[0], if subtracts { a.fneg() } else { a }, b)
}

/// Combines the results for the lower and the upper half of the lanes.
fn reduce<'s, 'a>(
    cx: &mut Step<'s, 'a>,
    lanes: &[Term<'a>],
    combine: fn(&mut Step<'s, 'a>, Term<'a>, Term<'a>) -> Term<'a>,
) -> Term<'a> {
    if let [only] = lanes {
        return *only;
    }
    let (low, high) = lanes.split_at(lanes.len() / 2);
    let (low, high) = (reduce(cx, low, combine), reduce(cx, high, combine));
    combine(cx, low, high)
}
