//! Integer arithmetic and comparisons: plain, saturating, widening and narrowing.

use mirtv_arm_family::simd::{operations as op, saturating_add_mixed};

use super::family::{Family, accumulating, family};
use super::variant::Role::{Element, Merged, Narrow, Same, Whole, Wide};
use super::variant::{
    ANY, B, D, H, S, Sizes, Variant, binary, both, by_element, scalars, unary, variant, vectors, with_zero,
};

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
    family("ADD", "", BINARY, op::ADD),
    family("SUB", "", BINARY, op::SUB),
    family("NEG", "", UNARY, op::NEGATE),
    family("ABS", "abs", UNARY, op::ABS),
    family("MUL", "", PRODUCT, op::MUL),
    accumulating("MLA", "", PRODUCT, op::MUL_ADD),
    accumulating("MLS", "", PRODUCT, op::MUL_SUB),
    family("?MIN", "?min", SMALL_BINARY, op::MIN),
    family("?MAX", "?max", SMALL_BINARY, op::MAX),
    family("?ABD", "?abd", SMALL_BINARY, op::DISTANCE),
    accumulating("?ABA", "", SMALL_BINARY, op::ADD_DISTANCE),
    family("?HADD", "?hadd", SMALL_BINARY, op::HALVING_ADD),
    family("?RHADD", "?rhadd", SMALL_BINARY, op::ROUNDING_HALVING_ADD),
    family("?HSUB", "?hsub", SMALL_BINARY, op::HALVING_SUB),

    family("CLZ", "", &[unary("<i>", SMALL)], op::LEADING_ZEROS),
    family("CLS", "cls", &[unary("<i>", SMALL)], op::LEADING_SIGN_BITS),
    family("CNT", "", &[unary("<i>", vectors(B))], op::COUNT_ONES),
    family("RBIT", "", &[unary("<i>", vectors(B))], |_, x| x[0].reverse(1)),

    family("CMEQ", "", COMPARING, op::EQUAL),
    family("CMGE", "", COMPARING, op::SIGNED_AT_LEAST),
    family("CMGT", "", COMPARING, op::SIGNED_GREATER),
    family("CMLE", "", &[with_zero(PLAIN)], op::SIGNED_AT_MOST),
    family("CMLT", "", &[with_zero(PLAIN)], op::SIGNED_LESS),
    family("CMHS", "", BINARY, op::UNSIGNED_AT_LEAST),
    family("CMHI", "", BINARY, op::UNSIGNED_GREATER),
    family("CMTST", "", BINARY, op::TEST_BITS),

    family("?QADD", "?qadd", SATURATING, op::SATURATING_ADD),
    family("?QSUB", "?qsub", SATURATING, op::SATURATING_SUB),
    accumulating("SUQADD", "suqadd", SATURATING_UNARY, |_, x| saturating_add_mixed(x[0], x[1], true)),
    accumulating("USQADD", "usqadd", SATURATING_UNARY, |_, x| saturating_add_mixed(x[0], x[1], false)),
    family("SQNEG", "sqneg", SATURATING_UNARY, op::SATURATING_NEGATE),
    family("SQABS", "sqabs", SATURATING_UNARY, op::SATURATING_ABS),
    family("SQDMULH", "sqdmulh sqdmulh.lane sqdmulh.laneq", HIGH_PRODUCT, op::DOUBLED_HIGH),
    family("SQRDMULH", "sqrdmulh sqrdmulh.lane sqrdmulh.laneq", HIGH_PRODUCT, op::ROUNDED_DOUBLED_HIGH),
    accumulating("SQRDMLAH", "sqrdmlah", HIGH_PRODUCT, op::ADD_DOUBLED_HIGH),
    accumulating("SQRDMLSH", "sqrdmlsh", HIGH_PRODUCT, op::SUB_DOUBLED_HIGH),

    family("?ADDL", "", &[LONG], op::ADD_LONG),
    family("?SUBL", "", &[LONG], op::SUB_LONG),
    family("?ADDW", "", WIDE, op::ADD_WIDE),
    family("?SUBW", "", WIDE, op::SUB_WIDE),
    family("?ABDL", "", &[LONG], op::DISTANCE_LONG),
    accumulating("?ABAL", "", &[LONG], op::ADD_DISTANCE_LONG),
    family("?MULL", "?mull G_?MULL", LONG_PRODUCT, op::MUL_LONG),
    accumulating("?MLAL", "", LONG_PRODUCT, op::MUL_ADD_LONG),
    accumulating("?MLSL", "", LONG_PRODUCT, op::MUL_SUB_LONG),
    family("SQDMULL", "sqdmull sqdmulls.scalar", DOUBLED_PRODUCT, op::DOUBLED_LONG),
    accumulating("SQDMLAL", "", DOUBLED_PRODUCT, op::ADD_DOUBLED_LONG),
    accumulating("SQDMLSL", "", DOUBLED_PRODUCT, op::SUB_DOUBLED_LONG),

    family("XTN", "", &[variant("<i>", SMALL, Narrow, &[Wide])], op::NARROW),
    family("?QXTN", "?qxtn scalar.?qxtn", SATURATING_NARROW, op::SATURATE),
    family("SQXTUN", "sqxtun scalar.sqxtun", SATURATING_NARROW, op::SATURATE_TO_UNSIGNED),
    family("ADDHN", "addhn", HIGH_HALF, op::HIGH_OF_SUM),
    family("SUBHN", "subhn", HIGH_HALF, op::HIGH_OF_DIFFERENCE),
    family("RADDHN", "raddhn", HIGH_HALF, op::ROUNDED_HIGH_OF_SUM),
    family("RSUBHN", "rsubhn", HIGH_HALF, op::ROUNDED_HIGH_OF_DIFFERENCE),

    accumulating("?DOT", "?dot G_?DOT", DOT, op::DOT),
    accumulating("USDOT", "usdot G_USDOT", DOT, op::DOT_UNSIGNED_BY_SIGNED),
    accumulating("SUDOT", "", &[DOT_BY_ELEMENT], op::DOT_SIGNED_BY_UNSIGNED),
    accumulating("?MMLA", "?mmla", MATRICES, op::MATRIX_PRODUCT),
    accumulating("USMMLA", "usmmla", MATRICES, op::MATRIX_UNSIGNED_BY_SIGNED),

    family("PMUL", "pmul", &[binary("<i>", vectors(B))], op::POLYNOMIAL_MUL),
    family("PMULL", "pmull pmull64 G_PMULL", &[variant("<i>", both(D, B | D), Wide, &[Narrow, Narrow])], op::POLYNOMIAL_MUL_LONG),
];
