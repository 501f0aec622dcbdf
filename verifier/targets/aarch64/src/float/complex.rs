//! Complex arithmetic. A number is two neighbouring lanes, the real part first.

use mirtv_arm_family::float::{fused, settled};
use mirtv_machine::Step;
use mirtv_term::Term;

use super::VECTORS;
use crate::neon::family::{Family, Inputs, accumulating, family};
use crate::neon::variant::Role::{Below, ElementBelow, Groups, Same};
use crate::neon::variant::{H, S, Sizes, Variant, generic_variant, variant};

const SUM: &[Variant] = &[variant("<f>", VECTORS, Same, &[Same, Groups(2), Below(2)])];
const GENERIC_SUM: &[Variant] = &[generic_variant(VECTORS, Same, &[Same, Groups(2)])];
const PRODUCT: &[Variant] = &[
    variant("<f>", VECTORS, Same, &[Groups(2), Groups(2), Below(4)]),
    variant("<f>_indexed", Sizes(0, H, S), Same, &[Groups(2), ElementBelow(2, 2), Below(4)]),
    variant("<f>_indexed", Sizes(0, 0, H), Same, &[Groups(2), ElementBelow(2, 4), Below(4)]),
];
const GENERIC_PRODUCT: &[Variant] = &[generic_variant(VECTORS, Same, &[Groups(2), Groups(2)])];

pub(super) const FAMILIES: &[Family] = &[
    family("FCADD", "", SUM, |cx, x| add(cx, x, 1 + 2 * x.immediate(2))),
    family("", "vcadd.rot90", GENERIC_SUM, |cx, x| add(cx, x, 1)),
    family("", "vcadd.rot270", GENERIC_SUM, |cx, x| add(cx, x, 3)),
    accumulating("FCMLA", "", PRODUCT, |cx, x| multiply_add(cx, x, x.immediate(3))),
    accumulating("", "vcmla.rot0", GENERIC_PRODUCT, |cx, x| multiply_add(cx, x, 0)),
    accumulating("", "vcmla.rot90", GENERIC_PRODUCT, |cx, x| multiply_add(cx, x, 1)),
    accumulating("", "vcmla.rot180", GENERIC_PRODUCT, |cx, x| multiply_add(cx, x, 2)),
    accumulating("", "vcmla.rot270", GENERIC_PRODUCT, |cx, x| multiply_add(cx, x, 3)),
];

/// This lane's part of an input, after so many quarter turns.
fn rotated<'a>(x: &Inputs<'a>, input: usize, turns: u32) -> Term<'a> {
    let number = [x.runs[input][0], x.runs[input][1]];
    (0..turns).fold(number, |[real, imaginary], _| [imaginary.fneg(), real])[x.lane % 2]
}

fn add<'a>(cx: &mut Step<'_, 'a>, x: &Inputs<'a>, turns: u32) -> Term<'a> {
    let addend = rotated(x, 1, turns);
    settled(cx, x[0].fadd(addend), &[x[0], addend])
}

/// Half of a complex product: that of the first factor's real part for even turns, and else of its imaginary part.
fn multiply_add<'a>(cx: &mut Step<'_, 'a>, x: &Inputs<'a>, turns: u32) -> Term<'a> {
    fused(cx, x[0], x.runs[1][turns as usize % 2], rotated(x, 2, turns))
}
