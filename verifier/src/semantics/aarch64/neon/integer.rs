//! Integer arithmetic and comparisons: plain, saturating, widening and narrowing.

use super::family::{Family, Inputs, accumulating, family};
use super::variant::Role::{Element, Merged, Narrow, Same, Whole, Wide};
use super::variant::{
    ANY, B, D, H, S, Sizes, Variant, binary, both, by_element, scalars, unary, variant, vectors, with_zero,
};
use crate::semantics::simd::{
    add_doubled_high, doubling_mul, halving_sub, high_half, polynomial_mul, saturating_add_mixed, saturating_neg,
};
use crate::term::Term;

const SMALL: Sizes = vectors(B | H | S);
const PLAIN: Sizes = both(D, ANY);
const DOUBLING: Sizes = both(H | S, H | S);

const UNARY: &[Variant] = &[unary("<i>", PLAIN)];
const BINARY: &[Variant] = &[binary("<i>", PLAIN)];
const SMALL_BINARY: &[Variant] = &[binary("<i>", SMALL)];
const SATURATING_UNARY: &[Variant] = &[unary("<i>", both(ANY, ANY))];
const SATURATING: &[Variant] = &[binary("<i>", both(ANY, ANY))];
const COMPARING: &[Variant] = &[binary("<i>", PLAIN), with_zero(PLAIN)];
const PRODUCT: &[Variant] = &[binary("<i>", SMALL), by_element(vectors(H | S))];
const HIGH_PRODUCT: &[Variant] = &[binary("<i>", DOUBLING), by_element(DOUBLING)];

const LONG: Variant = variant("<i>_<wide>", SMALL, Wide, &[Narrow, Narrow]);
const LONG_BY_ELEMENT: Variant = variant("<i>_indexed", vectors(H | S), Wide, &[Narrow, Element(1)]);
const LONG_PRODUCT: &[Variant] = &[LONG, LONG_BY_ELEMENT];
const DOUBLED_PRODUCT: &[Variant] = &[
    Variant { sizes: vectors(H | S), ..LONG },
    LONG_BY_ELEMENT,
    variant("i<bits>", scalars(H | S), Wide, &[Narrow, Narrow]),
    variant("<wide>_indexed", scalars(H | S), Wide, &[Narrow, Element(1)]),
];
const WIDE: &[Variant] = &[variant("<i>_<wide>", SMALL, Wide, &[Wide, Narrow])];
const HIGH_HALF: &[Variant] = &[variant("<wide>_<i>", SMALL, Narrow, &[Wide, Wide])];
const SATURATING_NARROW: &[Variant] = &[variant("<i>", both(B | H | S, B | H | S), Narrow, &[Wide])];

const DOT_BY_ELEMENT: Variant = variant("lane<i>", vectors(B), Merged(4), &[Same, Element(4)]);
const DOT: &[Variant] = &[variant("<i>", vectors(B), Merged(4), &[Same, Same]), DOT_BY_ELEMENT];
const MATRICES: &[Variant] = &[variant("", Sizes(0, 0, B), Merged(4), &[Whole, Whole])];

#[rustfmt::skip]
pub(super) const FAMILIES: &[Family] = &[
    family("ADD", "", BINARY, |_, x| x[0] + x[1]),
    family("SUB", "", BINARY, |_, x| x[0] - x[1]),
    family("NEG", "", UNARY, |_, x| -x[0]),
    family("ABS", "abs", UNARY, |_, x| x[0].abs()),
    family("MUL", "", PRODUCT, |_, x| x[0] * x[1]),
    accumulating("MLA", "", PRODUCT, |_, x| x[0] + x[1] * x[2]),
    accumulating("MLS", "", PRODUCT, |_, x| x[0] - x[1] * x[2]),
    family("?MIN", "?min", SMALL_BINARY, |_, x| x[0].min(x[1], x.signed)),
    family("?MAX", "?max", SMALL_BINARY, |_, x| x[0].max(x[1], x.signed)),
    family("?ABD", "?abd", SMALL_BINARY, |_, x| x[0].distance(x[1], x.signed)),
    accumulating("?ABA", "", SMALL_BINARY, |_, x| x[0] + x[1].distance(x[2], x.signed)),
    family("?HADD", "?hadd", SMALL_BINARY, |_, x| x[0].average(x[1], x.signed, false)),
    family("?RHADD", "?rhadd", SMALL_BINARY, |_, x| x[0].average(x[1], x.signed, true)),
    family("?HSUB", "?hsub", SMALL_BINARY, |_, x| halving_sub(x[0], x[1], x.signed)),

    family("CLZ", "", &[unary("<i>", SMALL)], |_, x| x[0].leading_zeros()),
    family("CLS", "cls", &[unary("<i>", SMALL)], |_, x| x[0].leading_sign_bits()),
    family("CNT", "", &[unary("<i>", vectors(B))], |_, x| x[0].count_ones()),
    family("RBIT", "", &[unary("<i>", vectors(B))], |_, x| x[0].reverse(1)),

    family("CMEQ", "", COMPARING, |_, x| x[0].equals(x[1]).repeat(x.bits)),
    family("CMGE", "", COMPARING, |_, x| x[1].sle(x[0]).repeat(x.bits)),
    family("CMGT", "", COMPARING, |_, x| x[1].slt(x[0]).repeat(x.bits)),
    family("CMLE", "", &[with_zero(PLAIN)], |_, x| x[0].sle(x[1]).repeat(x.bits)),
    family("CMLT", "", &[with_zero(PLAIN)], |_, x| x[0].slt(x[1]).repeat(x.bits)),
    family("CMHS", "", BINARY, |_, x| x[1].ule(x[0]).repeat(x.bits)),
    family("CMHI", "", BINARY, |_, x| x[1].ult(x[0]).repeat(x.bits)),
    family("CMTST", "", BINARY, |_, x| (x[0] & x[1]).nonzero().repeat(x.bits)),

    family("?QADD", "?qadd", SATURATING, |_, x| x[0].saturating_add(x[1], x.signed)),
    family("?QSUB", "?qsub", SATURATING, |_, x| x[0].saturating_sub(x[1], x.signed)),
    accumulating("SUQADD", "suqadd", SATURATING_UNARY, |_, x| saturating_add_mixed(x[0], x[1], true)),
    accumulating("USQADD", "usqadd", SATURATING_UNARY, |_, x| saturating_add_mixed(x[0], x[1], false)),
    family("SQNEG", "sqneg", SATURATING_UNARY, |_, x| saturating_neg(x[0])),
    family("SQABS", "sqabs", SATURATING_UNARY, |_, x| x[0].sign().select(saturating_neg(x[0]), x[0])),
    family("SQDMULH", "sqdmulh sqdmulh.lane sqdmulh.laneq", HIGH_PRODUCT, |_, x| {
        add_doubled_high(x[0].like(0), x[0].widening_mul(x[1], true), false)
    }),
    family("SQRDMULH", "sqrdmulh sqrdmulh.lane sqrdmulh.laneq", HIGH_PRODUCT, |_, x| {
        add_doubled_high(x[0].like(0), x[0].widening_mul(x[1], true), true)
    }),
    accumulating("SQRDMLAH", "sqrdmlah", HIGH_PRODUCT, |_, x| {
        add_doubled_high(x[0], x[1].widening_mul(x[2], true), true)
    }),
    accumulating("SQRDMLSH", "sqrdmlsh", HIGH_PRODUCT, |_, x| {
        add_doubled_high(x[0], -x[1].widening_mul(x[2], true), true)
    }),

    family("?ADDL", "", &[LONG], |_, x| x.extended(0) + x.extended(1)),
    family("?SUBL", "", &[LONG], |_, x| x.extended(0) - x.extended(1)),
    family("?ADDW", "", WIDE, |_, x| x[0] + x.extended(1)),
    family("?SUBW", "", WIDE, |_, x| x[0] - x.extended(1)),
    family("?ABDL", "", &[LONG], |_, x| x[0].distance(x[1], x.signed).zext(x.bits)),
    accumulating("?ABAL", "", &[LONG], |_, x| x[0] + x[1].distance(x[2], x.signed).zext(x.bits)),
    family("?MULL", "?mull G_?MULL", LONG_PRODUCT, |_, x| x[0].widening_mul(x[1], x.signed)),
    accumulating("?MLAL", "", LONG_PRODUCT, |_, x| x[0] + x[1].widening_mul(x[2], x.signed)),
    accumulating("?MLSL", "", LONG_PRODUCT, |_, x| x[0] - x[1].widening_mul(x[2], x.signed)),
    family("SQDMULL", "sqdmull sqdmulls.scalar", DOUBLED_PRODUCT, |_, x| doubling_mul(x[0], x[1])),
    accumulating("SQDMLAL", "", DOUBLED_PRODUCT, |_, x| x[0].saturating_add(doubling_mul(x[1], x[2]), true)),
    accumulating("SQDMLSL", "", DOUBLED_PRODUCT, |_, x| x[0].saturating_sub(doubling_mul(x[1], x[2]), true)),

    family("XTN", "", &[variant("<i>", SMALL, Narrow, &[Wide])], |_, x| x[0].trunc(x.bits)),
    family("?QXTN", "?qxtn scalar.?qxtn", SATURATING_NARROW, |_, x| x[0].saturate(x.bits, x.signed, x.signed)),
    family("SQXTUN", "sqxtun scalar.sqxtun", SATURATING_NARROW, |_, x| x[0].saturate(x.bits, true, false)),
    family("ADDHN", "addhn", HIGH_HALF, |_, x| high_half(x[0] + x[1], false)),
    family("SUBHN", "subhn", HIGH_HALF, |_, x| high_half(x[0] - x[1], false)),
    family("RADDHN", "raddhn", HIGH_HALF, |_, x| high_half(x[0] + x[1], true)),
    family("RSUBHN", "rsubhn", HIGH_HALF, |_, x| high_half(x[0] - x[1], true)),

    accumulating("?DOT", "?dot G_?DOT", DOT, |_, x| dot(x, x.signed, x.signed)),
    accumulating("USDOT", "usdot G_USDOT", DOT, |_, x| dot(x, false, true)),
    accumulating("SUDOT", "", &[DOT_BY_ELEMENT], |_, x| dot(x, true, false)),
    accumulating("?MMLA", "?mmla", MATRICES, |_, x| matrix_product(x, x.signed, x.signed)),
    accumulating("USMMLA", "usmmla", MATRICES, |_, x| matrix_product(x, false, true)),

    family("PMUL", "pmul", &[binary("<i>", vectors(B))], |_, x| polynomial_mul(x[0], x[1]).trunc(x.bits)),
    family("PMULL", "pmull pmull64 G_PMULL", &[variant("<i>", both(D, B | D), Wide, &[Narrow, Narrow])], |_, x| {
        polynomial_mul(x[0], x[1])
    }),
];

/// Adds the products of two runs of bytes, each signed or not, to the first input.
fn dot<'a>(x: &Inputs<'a>, left_signed: bool, right_signed: bool) -> Term<'a> {
    add_products(x[0], (&x.runs[1], left_signed), (&x.runs[2], right_signed))
}

/// One entry of the product of two rows of eight bytes and two columns of eight.
fn matrix_product<'a>(x: &Inputs<'a>, left_signed: bool, right_signed: bool) -> Term<'a> {
    let (row, column) = (&x.runs[1][x.lane / 2 * 8..][..8], &x.runs[2][x.lane % 2 * 8..][..8]);
    add_products(x[0], (row, left_signed), (column, right_signed))
}

fn add_products<'a>(sum: Term<'a>, left: (&[Term<'a>], bool), right: (&[Term<'a>], bool)) -> Term<'a> {
    let bits = sum.width();
    left.0.iter().zip(right.0).fold(sum, |sum, (a, b)| sum + a.extend(bits, left.1) * b.extend(bits, right.1))
}
