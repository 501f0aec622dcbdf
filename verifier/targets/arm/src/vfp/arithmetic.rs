//! Float arithmetic, and rounding to integral values.

use mirtv_arm_family::float::{add, fused, greatest_number, least_number, multiply, round, settled, subtract};
use mirtv_arm_family::simd::lanewise::Inputs;
use mirtv_machine::Step;
use mirtv_term::Rounding::{Down, NearestAway, NearestEven, TowardZero, Up};
use mirtv_term::Term;

use super::SCALARS;
use crate::neon::family::{Family, Variant, binary, float, unary};

const UNARY: &[Variant] = &[unary("<L>", SCALARS)];
const BINARY: &[Variant] = &[binary("<L>", SCALARS)];

#[rustfmt::skip]
pub(super) const FAMILIES: &[Family] = &[
    float("VNEG", UNARY, |_, x| x[0].fneg()),
    float("VABS", UNARY, |_, x| x[0].fabs()),
    float("VSQRT", UNARY, |cx, x| settled(cx, x[0].fsqrt(), &[x[0]])),
    float("VADD", BINARY, |cx, x| add(cx, x[0], x[1])),
    float("VSUB", BINARY, |cx, x| subtract(cx, x[0], x[1])),
    float("VMUL", BINARY, |cx, x| multiply(cx, x[0], x[1])),
    float("VNMUL", BINARY, |cx, x| multiply(cx, x[0], x[1]).fneg()),
    float("VDIV", BINARY, |cx, x| settled(cx, x[0].fdiv(x[1]), &[x[0], x[1]])),
    float("VFP_VMINNM", BINARY, |cx, x| least_number(cx, x[0], x[1])).unconditional(),
    float("VFP_VMAXNM", BINARY, |cx, x| greatest_number(cx, x[0], x[1])).unconditional(),

    float("VMLA", BINARY, |cx, x| chained(cx, x[0], x, false)).accumulating(),
    float("VMLS", BINARY, |cx, x| chained(cx, x[0], x, true)).accumulating(),
    float("VNMLA", BINARY, |cx, x| chained(cx, x[0].fneg(), x, true)).accumulating(),
    float("VNMLS", BINARY, |cx, x| chained(cx, x[0].fneg(), x, false)).accumulating(),
    float("VFMA", BINARY, |cx, x| fused(cx, x[0], x[1], x[2])).accumulating(),
    float("VFMS", BINARY, |cx, x| fused(cx, x[0], x[1].fneg(), x[2])).accumulating(),
    float("VFNMA", BINARY, |cx, x| fused(cx, x[0].fneg(), x[1].fneg(), x[2])).accumulating(),
    float("VFNMS", BINARY, |cx, x| fused(cx, x[0].fneg(), x[1], x[2])).accumulating(),

    float("VRINTR", UNARY, |cx, x| round(cx, x[0], NearestEven)),
    float("VRINTX", UNARY, |cx, x| round(cx, x[0], NearestEven)),
    float("VRINTZ", UNARY, |cx, x| round(cx, x[0], TowardZero)),
    float("VRINTA", UNARY, |cx, x| round(cx, x[0], NearestAway)).unconditional(),
    float("VRINTM", UNARY, |cx, x| round(cx, x[0], Down)).unconditional(),
    float("VRINTN", UNARY, |cx, x| round(cx, x[0], NearestEven)).unconditional(),
    float("VRINTP", UNARY, |cx, x| round(cx, x[0], Up)).unconditional(),
];

/// Adds the rounded product of the last two inputs, or its negation.
fn chained<'a>(cx: &mut Step<'_, 'a>, addend: Term<'a>, x: &Inputs<'a>, negates: bool) -> Term<'a> {
    let product = multiply(cx, x[1], x[2]);
    add(cx, addend, if negates { product.fneg() } else { product })
}
