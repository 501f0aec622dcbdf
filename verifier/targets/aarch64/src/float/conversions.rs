//! Conversions between float formats, integers and fixed-point numbers.

use mirtv_arm_family::float::{LESS, convert, convert_to_odd, from_fixed, to_bfloat, to_fixed, to_integer};
use mirtv_machine::Table;
use mirtv_term::Rounding::{Down, NearestAway, NearestEven, Up};
use mirtv_term::Term;

use super::{SCALARS, VECTORS};
use crate::form::Rows;
use crate::neon::family::{Compute, Family, family};
use crate::neon::operands::{SHARED, define, generic_name, read};
use crate::neon::variant::Role::{General, Narrow, RightAmount, Same, Scalar, UpTo, Wide};
use crate::neon::variant::{D, H, S, Sizes, Variant, scalars, unary, variant, vectors};
use crate::registers::NZCV;

/// The result is as wide as the input, and in a SIMD register too.
pub(super) const VECTOR_IN_PLACE: Variant = unary("<f>", VECTORS);
pub(super) const SCALAR_IN_PLACE: Variant = unary("<i>", scalars(S | D));
pub(super) const HALF_IN_PLACE: Variant = unary("<f>", scalars(H));

const BETWEEN_SCALARS: &[Variant] = &[
    variant("H<L>r", scalars(S | D), Scalar(H), &[Same]),
    variant("S<L>r", scalars(H | D), Scalar(S), &[Same]),
    variant("D<L>r", scalars(H | S), Scalar(D), &[Same]),
];
const TO_ODD: &[Variant] =
    &[variant("<f>", vectors(S), Narrow, &[Wide]), variant("v1i64", scalars(S), Narrow, &[Wide])];
const TO_BFLOAT: &[Variant] = &[
    variant("", scalars(H), Narrow, &[Wide]),
    variant("N", Sizes(0, H, 0), Narrow, &[Wide]),
    variant("N2", Sizes(0, 0, H), Narrow, &[Wide]),
];

const TOO_NEW: &str = "QEMU 7.2 lacks FEAT_FPRCVT";
const TO_INTEGER: &[Variant] = &[
    HALF_IN_PLACE,
    SCALAR_IN_PLACE,
    VECTOR_IN_PLACE,
    variant("UW<L>r", SCALARS, General(32), &[Same]),
    variant("UX<L>r", SCALARS, General(64), &[Same]),
    variant("S<L>r", scalars(H | D), Scalar(S), &[Same]).untestable(TOO_NEW),
    variant("D<L>r", scalars(H | S), Scalar(D), &[Same]).untestable(TOO_NEW),
];
const FROM_INTEGER: &[Variant] = &[
    unary("<i>", SCALARS),
    unary("<f>", VECTORS),
    variant("UW<L>ri", SCALARS, Same, &[General(32)]),
    variant("UX<L>ri", SCALARS, Same, &[General(64)]),
    variant("<L>Sr", scalars(H | D), Same, &[Scalar(S)]).untestable(TOO_NEW),
    variant("<L>Dr", scalars(H | S), Same, &[Scalar(D)]).untestable(TOO_NEW),
];

const FIXED_VECTOR: Variant = variant("<i>_shift", VECTORS, Same, &[Same, RightAmount]);
const FIXED_SCALAR: Variant = variant("<l>", SCALARS, Same, &[Same, RightAmount]);
const TO_FIXED: &[Variant] = &[
    FIXED_VECTOR,
    Variant { sizes: scalars(S | D), ..FIXED_SCALAR },
    Variant { sizes: scalars(H), ..FIXED_SCALAR }.untestable("QEMU 7.2 extends the sign of its result to 32 bits"),
    variant("SW<L>ri", scalars(S | D), General(32), &[Same, UpTo(32)]),
    variant("SX<L>ri", scalars(S | D), General(64), &[Same, UpTo(64)]),
];
const FROM_FIXED: &[Variant] = &[
    FIXED_VECTOR,
    FIXED_SCALAR,
    variant("SW<L>ri", scalars(S | D), Same, &[General(32), UpTo(32)]),
    variant("SX<L>ri", scalars(S | D), Same, &[General(64), UpTo(64)]),
];

/// No intrinsic is given these meanings: clang uses the ones with these types for 16-bit integers too.
const HALF_TO_FIXED: &[Variant] = &[
    variant("SWHri", scalars(H), General(32), &[Same, UpTo(32)]),
    variant("SXHri", scalars(H), General(64), &[Same, UpTo(64)]),
];
const FIXED_TO_HALF: &[Variant] = &[
    variant("SWHri", scalars(H), Same, &[General(32), UpTo(32)]),
    variant("SXHri", scalars(H), Same, &[General(64), UpTo(64)]),
];

const SCALE_UP: Compute = |_, x| to_fixed(x[0], x.bits, x.immediate(1), x.signed);
const SCALE_DOWN: Compute = |_, x| from_fixed(x[0], x.bits, x.immediate(1), x.signed);

#[rustfmt::skip]
pub(super) const FAMILIES: &[Family] = &[
    family("FCVT", "", BETWEEN_SCALARS, |cx, x| convert(cx, x[0], x.bits)),
    family("FCVTL", "vcvthf2fp", &[variant("<i>", vectors(H | S), Wide, &[Narrow])], |cx, x| convert(cx, x[0], x.bits)),
    family("FCVTN", "vcvtfp2hf", &[variant("<i>", vectors(H | S), Narrow, &[Wide])], |cx, x| convert(cx, x[0], x.bits)),
    family("FCVTXN", "fcvtxn .sisd.fcvtxn G_FPTRUNC_ODD", TO_ODD, |cx, x| convert_to_odd(cx, x[0], x.bits)),
    family("BFCVT", "", TO_BFLOAT, |_, x| to_bfloat(x[0])),

    family("FCVTA?", "fcvta?", TO_INTEGER, |_, x| to_integer(x, NearestAway)),
    family("FCVTM?", "fcvtm?", TO_INTEGER, |_, x| to_integer(x, Down)),
    family("FCVTN?", "fcvtn?", TO_INTEGER, |_, x| to_integer(x, NearestEven)),
    family("FCVTP?", "fcvtp?", TO_INTEGER, |_, x| to_integer(x, Up)),
    family("FCVTZ?", "fcvtz?", TO_INTEGER, |_, x| to_fixed(x[0], x.bits, 0, x.signed)),
    family("FCVTZ?", "vcvtfp2fx?", TO_FIXED, SCALE_UP),
    family("FCVTZ?", "", HALF_TO_FIXED, SCALE_UP),
    family("?CVTF", "G_?ITOF", FROM_INTEGER, |_, x| x[0].int_to_float(x.bits, x.signed)),
    family("?CVTF", "vcvtfx?2fp", FROM_FIXED, SCALE_DOWN),
    family("?CVTF", "", FIXED_TO_HALF, SCALE_DOWN),
];

/// FJCVTZS also sets Z if the conversion is exact, which it is not for -0.
pub(super) fn add_opcodes(table: &mut Table) {
    table.row("FJCVTZS", "w = d:f64", |cx| {
        let value = cx.read(1, D)?;
        let result = wrapped(value);
        cx.define_unit(NZCV, result.int_to_float(D, true).equals(value).zext(4).shl_by(2))?;
        cx.define(0, result)
    });
    table.add(generic_name(".fjcvtzs"), SHARED, |cx| {
        let value = read(cx, 2, D)?.as_lane();
        define(cx, 0, value.map(wrapped))
    });
}

/// Towards zero and modulo 2³², as JavaScript converts. From 2⁸⁴ upwards every double is a multiple of that.
fn wrapped(value: Term<'_>) -> Term<'_> {
    let low = value.float_to_int(128, true).trunc(32);
    value.fabs().fcompare(value.float_like(2f64.powi(84)), LESS).select(low, low.like(0))
}
