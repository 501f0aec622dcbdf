//! Float vectors. Whatever the control register says, their arithmetic rounds to nearest, takes and gives zero for a
//! subnormal binary32, and gives the default NaN.

use mirtv_arm_family::float::{
    EQUAL, GREATER, LESS, flushed, from_fixed, is_zero_times_infinity, mask, to_fixed, to_integer, uninterpreted,
};
use mirtv_arm_family::simd::sizes::{H, S, Sizes, vectors};
use mirtv_machine::Step;
use mirtv_term::Rounding::{Down, NearestAway, NearestEven, TowardZero, Up};
use mirtv_term::Term;

use super::family::Role::{Element, Pair, Same, Wide, Zero};
use super::family::{Family, RIGHT_AMOUNT, Variant, binary, float, flushing, integer, unary, variant};

const FLOATS: Sizes = vectors(H | S);
const HALVES: Sizes = Sizes(0, H, 0);

const UNARY: &[Variant] = &[unary("<k><r>", FLOATS)];
const BINARY: &[Variant] = &[binary("<k><r>", FLOATS)];
const PRODUCT: &[Variant] = &[BINARY[0], variant("sl<k><r>", FLOATS, Same, &[Same, Element(1)])];
const PAIRS: &[Variant] = &[variant("<k>", Sizes(0, H | S, 0), Same, &[Pair])];
const WITH_ZERO: &[Variant] = &[variant("z<f>", FLOATS, Same, &[Same, Zero])];
const COMPARING: &[Variant] = &[BINARY[0], WITH_ZERO[0]];
const NEGATING: &[Variant] = &[unary("<k><r>", Sizes(0, H | S, H)), unary("f32q", Sizes(0, 0, S))];
const WORDS: &[Variant] = &[unary("<r>", vectors(S))];
/// How the instructions that came with Armv8 are spelt.
const V8_UNARY: &[Variant] = &[unary("<R><k>", FLOATS)];
const V8_BINARY: &[Variant] = &[binary("<R><k>", FLOATS)];

const ESTIMATE: &str = "it is an uninterpreted function";

#[rustfmt::skip]
pub(super) const FAMILIES: &[Family] = &[
    float("VABS", UNARY, |_, x| x[0].fabs()).intrinsic("vabs"),
    float("VNEG", NEGATING, |_, x| x[0].fneg()),
    flushing("VADD", BINARY, |cx, x| standard(cx, x[0].fadd(x[1]))),
    flushing("VSUB", BINARY, |cx, x| standard(cx, x[0].fsub(x[1]))),
    flushing("VABD", BINARY, |cx, x| standard(cx, x[0].fsub(x[1])).fabs()).intrinsic("vabds"),
    flushing("VMUL", PRODUCT, |cx, x| standard(cx, product(x[0], x[1]))),
    flushing("VMLA", PRODUCT, |cx, x| standard(cx, x[0].fadd(product(x[1], x[2])))).accumulating(),
    flushing("VMLS", PRODUCT, |cx, x| standard(cx, x[0].fsub(product(x[1], x[2])))).accumulating(),
    flushing("VFMA", BINARY, |cx, x| standard(cx, fused(x[0], x[1], x[2]))).accumulating(),
    flushing("VFMS", BINARY, |cx, x| standard(cx, fused(x[0], x[1].fneg(), x[2]))).accumulating(),

    flushing("VMIN", BINARY, |cx, x| standard(cx, x[0].fextreme(x[1], false))).intrinsic("vmins"),
    flushing("VMAX", BINARY, |cx, x| standard(cx, x[0].fextreme(x[1], true))).intrinsic("vmaxs"),
    flushing("NEON_VMINNMN", V8_BINARY, |cx, x| extreme_number(cx, x[0], x[1], false)).unconditional()
        .intrinsic("vminnm"),
    flushing("NEON_VMAXNMN", V8_BINARY, |cx, x| extreme_number(cx, x[0], x[1], true)).unconditional()
        .intrinsic("vmaxnm"),
    flushing("VPADD", PAIRS, |cx, x| standard(cx, x[0].fadd(x.runs[0][1]))).intrinsic("vpadd"),
    flushing("VPMIN", PAIRS, |cx, x| standard(cx, x[0].fextreme(x.runs[0][1], false))).intrinsic("vpmins"),
    flushing("VPMAX", PAIRS, |cx, x| standard(cx, x[0].fextreme(x.runs[0][1], true))).intrinsic("vpmaxs"),

    flushing("VCEQ", COMPARING, |_, x| mask(x, EQUAL)),
    flushing("VCGE", COMPARING, |_, x| mask(x, GREATER | EQUAL)),
    flushing("VCGT", COMPARING, |_, x| mask(x, GREATER)),
    flushing("VCLE", WITH_ZERO, |_, x| mask(x, LESS | EQUAL)),
    flushing("VCLT", WITH_ZERO, |_, x| mask(x, LESS)),
    flushing("VACGE", BINARY, |_, x| x[0].fabs().fcompare(x[1].fabs(), GREATER | EQUAL).repeat(x.bits))
        .intrinsic("vacge"),
    flushing("VACGT", BINARY, |_, x| x[0].fabs().fcompare(x[1].fabs(), GREATER).repeat(x.bits)).intrinsic("vacgt"),

    flushing("VRINTAN", V8_UNARY, |cx, x| standard(cx, x[0].fround(NearestAway))).unconditional().intrinsic("vrinta"),
    flushing("VRINTMN", V8_UNARY, |cx, x| standard(cx, x[0].fround(Down))).unconditional().intrinsic("vrintm"),
    flushing("VRINTNN", V8_UNARY, |cx, x| standard(cx, x[0].fround(NearestEven))).unconditional().intrinsic("vrintn"),
    flushing("VRINTPN", V8_UNARY, |cx, x| standard(cx, x[0].fround(Up))).unconditional().intrinsic("vrintp"),
    flushing("VRINTXN", V8_UNARY, |cx, x| standard(cx, x[0].fround(NearestEven))).unconditional().intrinsic("vrintx"),
    flushing("VRINTZN", V8_UNARY, |cx, x| standard(cx, x[0].fround(TowardZero))).unconditional().intrinsic("vrintz"),
    flushing("VCVTAN!", V8_UNARY, |_, x| to_integer(x, NearestAway)).unconditional().intrinsic("vcvta?"),
    flushing("VCVTMN!", V8_UNARY, |_, x| to_integer(x, Down)).unconditional().intrinsic("vcvtm?"),
    flushing("VCVTNN!", V8_UNARY, |_, x| to_integer(x, NearestEven)).unconditional().intrinsic("vcvtn?"),
    flushing("VCVTPN!", V8_UNARY, |_, x| to_integer(x, Up)).unconditional().intrinsic("vcvtp?"),

    flushing("VCVT", &[unary("<k>2?<r>", FLOATS)], |_, x| to_fixed(x[0], x.bits, 0, x.signed)),
    integer("VCVT", &[unary("?2<k><r>", FLOATS)], |_, x| x[0].int_to_float(x.bits, x.signed)),
    float("VCVT", &[variant("<k>2x?<r>", FLOATS, Same, &[Same, RIGHT_AMOUNT])], |_, x| {
        to_fixed(flushed(x[0]), x.bits, x.immediate(1), x.signed)
    }).intrinsic("vcvtfp2fx?"),
    integer("VCVT", &[variant("x?2<k><r>", FLOATS, Same, &[Same, RIGHT_AMOUNT])], |_, x| {
        from_fixed(x[0], x.bits, x.immediate(1), x.signed)
    }).intrinsic("vcvtfx?2fp"),
    flushing("VCVTf2h", &[variant("", HALVES, Same, &[Wide])], |cx, x| standard(cx, x[0].fconvert(x.bits)))
        .intrinsic("vcvtfp2hf"),
    flushing("VCVTh2f", &[variant("", HALVES, Wide, &[Same])], |cx, x| standard(cx, x[0].fconvert(x.bits)))
        .intrinsic("vcvthf2fp"),

    flushing("VRECPS", BINARY, |cx, x| standard(cx, newton_step(2.0, x[0], x[1]))).intrinsic("vrecps"),
    // Halving is exact, since the difference is never tiny and overflows only if the product has.
    flushing("VRSQRTS", BINARY, |cx, x| standard(cx, newton_step(3.0, x[0], x[1]).fmul(x[0].float_like(0.5))))
        .intrinsic("vrsqrts"),
    flushing("VRECPE", UNARY, |cx, x| uninterpreted(cx, "frecpe", x[0])).untestable(ESTIMATE).intrinsic("vrecpe"),
    flushing("VRSQRTE", UNARY, |cx, x| uninterpreted(cx, "frsqrte", x[0])).untestable(ESTIMATE).intrinsic("vrsqrte"),
    integer("VRECPE", WORDS, |cx, x| uninterpreted(cx, "urecpe", x[0])).untestable(ESTIMATE).intrinsic("vrecpe"),
    integer("VRSQRTE", WORDS, |cx, x| uninterpreted(cx, "ursqrte", x[0])).untestable(ESTIMATE).intrinsic("vrsqrte"),
];

/// `result`, flushed, and with the default NaN for any other.
fn standard<'a>(cx: &mut Step<'_, 'a>, result: Term<'a>) -> Term<'a> {
    flushed(cx.exact_nan(result, result.default_nan(), &[]))
}

fn extreme_number<'a>(cx: &mut Step<'_, 'a>, a: Term<'a>, b: Term<'a>, greatest: bool) -> Term<'a> {
    standard(cx, a.fextreme_number(b, greatest, cx.terms.truth(false)))
}

fn product<'a>(a: Term<'a>, b: Term<'a>) -> Term<'a> {
    flushed_before_rounding(a.fmul(b), a.like(0), a, b)
}

fn fused<'a>(addend: Term<'a>, a: Term<'a>, b: Term<'a>) -> Term<'a> {
    flushed_before_rounding(a.fma(b, addend), addend, a, b)
}

/// `rounded` stands for `addend + a * b`, which is flushed even if it rounds up to the least normal number. In that
/// case binary64 holds both the product and the addend less the result exactly, and so has the sign of the error.
fn flushed_before_rounding<'a>(rounded: Term<'a>, addend: Term<'a>, a: Term<'a>, b: Term<'a>) -> Term<'a> {
    if rounded.width() != 32 {
        return rounded;
    }
    let [result, addend, a, b] = [rounded, addend, a, b].map(|value| value.fconvert(64));
    let error = a.fmul(b).fadd(addend.fsub(result));
    let is_least = rounded.fabs().equals(rounded.float_like(f32::MIN_POSITIVE.into()));
    let was_less = is_least & !error.is_float_zero() & (error.sign() ^ rounded.sign());
    was_less.select(rounded.like(0).copy_sign(rounded), flushed(rounded))
}

/// `constant - a * b`, rounded twice, where zero times infinity counts as zero.
fn newton_step<'a>(constant: f64, a: Term<'a>, b: Term<'a>) -> Term<'a> {
    a.float_like(constant).fsub(is_zero_times_infinity(a, b).select(a.like(0), product(a, b)))
}
