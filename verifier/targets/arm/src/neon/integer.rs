//! Integer arithmetic and comparisons: plain, saturating, widening and narrowing.

use mirtv_arm_family::simd::operations as op;
use mirtv_arm_family::simd::sizes::{ANY, B, D, H, S, Sizes, vectors};

use super::family::Role::{Element, Merged, Pair, Same, Whole, Wide, Zero};
use super::family::{Family, Variant, binary, integer, unary, variant};

pub(super) const ALL: Sizes = Sizes(0, ANY, ANY);
const SMALL: Sizes = vectors(B | H | S);
/// The D registers that widening reads and narrowing writes.
pub(super) const NARROW: Sizes = Sizes(0, B | H | S, 0);
const NARROW_FACTORS: Sizes = Sizes(0, H | S, 0);

const UNARY: &[Variant] = &[unary("<i>", SMALL)];
pub(super) const BINARY: &[Variant] = &[binary("<i>", ALL)];
const SMALL_BINARY: &[Variant] = &[binary("<i>", SMALL)];
const WITH_ZERO: &[Variant] = &[variant("z<i>", SMALL, Same, &[Same, Zero])];
const BY_ELEMENT: Variant = variant("sl<i>", vectors(H | S), Same, &[Same, Element(1)]);
const PRODUCT: &[Variant] = &[binary("<i>", SMALL), BY_ELEMENT];
const HIGH_PRODUCT: &[Variant] = &[binary("<i>", vectors(H | S)), BY_ELEMENT];

const LONG: &[Variant] = &[variant("?<wide>", NARROW, Wide, &[Same, Same])];
const LONG_PRODUCT: &[Variant] = &[LONG[0], variant("sl?<i>", NARROW_FACTORS, Wide, &[Same, Element(1)])];
const DOUBLED_PRODUCT: &[Variant] = &[
    variant("<wide>", NARROW_FACTORS, Wide, &[Same, Same]),
    variant("sl<i>", NARROW_FACTORS, Wide, &[Same, Element(1)]),
];
const WIDE: &[Variant] = &[variant("?<wide>", NARROW, Wide, &[Wide, Same])];
const HIGH_HALF: &[Variant] = &[variant("<i>", NARROW, Same, &[Wide, Wide])];
const NARROWED: &[Variant] = &[variant("<i>", NARROW, Same, &[Wide])];
const PAIRS: &[Variant] = &[variant("<bits>", NARROW, Same, &[Pair])];
const LONG_PAIRS: &[Variant] = &[variant("<i>", SMALL, Merged(2), &[Same])];

const DOT_BY_ELEMENT: &[Variant] = &[variant("<R>I", vectors(B), Merged(4), &[Same, Element(4)])];
const DOT: &[Variant] = &[variant("<R>", vectors(B), Merged(4), &[Same, Same]), DOT_BY_ELEMENT[0]];
const MATRICES: &[Variant] = &[variant("", Sizes(0, 0, B), Merged(4), &[Whole, Whole])];

#[rustfmt::skip]
pub(super) const FAMILIES: &[Family] = &[
    integer("VADD", BINARY, op::ADD),
    integer("VSUB", BINARY, op::SUB),
    integer("VABS", UNARY, op::ABS).intrinsic("vabs"),
    integer("VMUL", PRODUCT, op::MUL),
    integer("VMLA", PRODUCT, op::MUL_ADD).accumulating(),
    integer("VMLS", PRODUCT, op::MUL_SUB).accumulating(),
    integer("VMIN?", SMALL_BINARY, op::MIN).intrinsic("vmin?"),
    integer("VMAX?", SMALL_BINARY, op::MAX).intrinsic("vmax?"),
    integer("VABD?", SMALL_BINARY, op::DISTANCE).intrinsic("vabd?"),
    integer("VABA?", SMALL_BINARY, op::ADD_DISTANCE).accumulating(),
    integer("VHADD?", SMALL_BINARY, op::HALVING_ADD).intrinsic("vhadd?"),
    integer("VRHADD?", SMALL_BINARY, op::ROUNDING_HALVING_ADD).intrinsic("vrhadd?"),
    integer("VHSUB?", SMALL_BINARY, op::HALVING_SUB).intrinsic("vhsub?"),
    integer("VCLZ", UNARY, op::LEADING_ZEROS),
    integer("VCLS", UNARY, op::LEADING_SIGN_BITS).intrinsic("vcls"),

    integer("VCEQ", SMALL_BINARY, op::EQUAL),
    integer("VCGEs", SMALL_BINARY, op::SIGNED_AT_LEAST),
    integer("VCGTs", SMALL_BINARY, op::SIGNED_GREATER),
    integer("VCGEu", SMALL_BINARY, op::UNSIGNED_AT_LEAST),
    integer("VCGTu", SMALL_BINARY, op::UNSIGNED_GREATER),
    integer("VTST", SMALL_BINARY, op::TEST_BITS),
    integer("VCEQ", WITH_ZERO, op::EQUAL),
    integer("VCGE", WITH_ZERO, op::SIGNED_AT_LEAST),
    integer("VCGT", WITH_ZERO, op::SIGNED_GREATER),
    integer("VCLE", WITH_ZERO, op::SIGNED_AT_MOST),
    integer("VCLT", WITH_ZERO, op::SIGNED_LESS),

    integer("VQADD?", BINARY, op::SATURATING_ADD),
    integer("VQSUB?", BINARY, op::SATURATING_SUB),
    integer("VQNEG", UNARY, op::SATURATING_NEGATE).intrinsic("vqneg"),
    integer("VQABS", UNARY, op::SATURATING_ABS).intrinsic("vqabs"),
    integer("VQDMULH", HIGH_PRODUCT, op::DOUBLED_HIGH).intrinsic("vqdmulh"),
    integer("VQRDMULH", HIGH_PRODUCT, op::ROUNDED_DOUBLED_HIGH).intrinsic("vqrdmulh"),
    integer("VQRDMLAH", HIGH_PRODUCT, op::ADD_DOUBLED_HIGH).accumulating().intrinsic("vqrdmlah"),
    integer("VQRDMLSH", HIGH_PRODUCT, op::SUB_DOUBLED_HIGH).accumulating().intrinsic("vqrdmlsh"),

    integer("VADDL", LONG, op::ADD_LONG),
    integer("VSUBL", LONG, op::SUB_LONG),
    integer("VADDW", WIDE, op::ADD_WIDE),
    integer("VSUBW", WIDE, op::SUB_WIDE),
    integer("VABDL", LONG, op::DISTANCE_LONG),
    integer("VABAL", LONG, op::ADD_DISTANCE_LONG).accumulating(),
    integer("VMULL", LONG_PRODUCT, op::MUL_LONG).intrinsic("vmull?"),
    integer("VMLAL", LONG_PRODUCT, op::MUL_ADD_LONG).accumulating(),
    integer("VMLSL", LONG_PRODUCT, op::MUL_SUB_LONG).accumulating(),
    integer("VQDMULL", DOUBLED_PRODUCT, op::DOUBLED_LONG).intrinsic("vqdmull"),
    integer("VQDMLAL", DOUBLED_PRODUCT, op::ADD_DOUBLED_LONG).accumulating(),
    integer("VQDMLSL", DOUBLED_PRODUCT, op::SUB_DOUBLED_LONG).accumulating(),

    integer("VMOVN", NARROWED, op::NARROW),
    integer("VQMOVN?", NARROWED, op::SATURATE).intrinsic("vqmovn?"),
    integer("VQMOVNsu", NARROWED, op::SATURATE_TO_UNSIGNED).intrinsic("vqmovnsu"),
    integer("VADDHN", HIGH_HALF, op::HIGH_OF_SUM),
    integer("VSUBHN", HIGH_HALF, op::HIGH_OF_DIFFERENCE),
    integer("VRADDHN", HIGH_HALF, op::ROUNDED_HIGH_OF_SUM).intrinsic("vraddhn"),
    integer("VRSUBHN", HIGH_HALF, op::ROUNDED_HIGH_OF_DIFFERENCE).intrinsic("vrsubhn"),

    integer("VPADDi", PAIRS, op::SUM).intrinsic("vpadd"),
    integer("VPMIN?", PAIRS, op::LEAST).intrinsic("vpmin?"),
    integer("VPMAX?", PAIRS, op::GREATEST).intrinsic("vpmax?"),
    integer("VPADDL?", LONG_PAIRS, op::SUM).intrinsic("vpaddl?"),
    integer("VPADAL?", LONG_PAIRS, op::ADD_SUM).accumulating().intrinsic("vpadal?"),

    integer("V!DOT", DOT, op::DOT).accumulating().unconditional().intrinsic("?dot"),
    integer("VUSDOT", DOT, op::DOT_UNSIGNED_BY_SIGNED).accumulating().unconditional().intrinsic("usdot"),
    integer("VSUDOT", DOT_BY_ELEMENT, op::DOT_SIGNED_BY_UNSIGNED).accumulating().unconditional(),
    integer("V!MMLA", MATRICES, op::MATRIX_PRODUCT).accumulating().unconditional().intrinsic("?mmla"),
    integer("VUSMMLA", MATRICES, op::MATRIX_UNSIGNED_BY_SIGNED).accumulating().unconditional().intrinsic("usmmla"),

    integer("VNEGs", &[unary("<bits><r>", SMALL)], op::NEGATE),
    integer("VCNT", &[unary("<r>", vectors(B))], op::COUNT_ONES),
    integer("VMOVL?", &[variant("<wide>", NARROW, Wide, &[Same])], |_, x| x.extended(0)),
    integer("VMULp", &[binary("<r>", vectors(B))], op::POLYNOMIAL_MUL).intrinsic("vmulp"),
    integer("VMULLp8", &[variant("", Sizes(0, B, 0), Wide, &[Same, Same])], op::POLYNOMIAL_MUL_LONG)
        .intrinsic("vmullp"),
    integer("VMULLp64", &[variant("", Sizes(0, D, 0), Wide, &[Same, Same])], op::POLYNOMIAL_MUL_LONG).unconditional(),
];
