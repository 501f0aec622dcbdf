//! Conversions between float formats, and to and from integers, which are held in S registers.

use mirtv_arm_family::float::{convert, to_fixed, to_integer};
use mirtv_arm_family::simd::sizes::{D, H, S, opcode, scalars};
use mirtv_machine::Table;
use mirtv_term::Rounding::{Down, NearestAway, NearestEven, Up};

use super::SCALARS;
use crate::form::Rows;
use crate::neon::family::Role::{Same, Scalar, Wide};
use crate::neon::family::{Family, Variant, float, integer, register, variant};

const TO_INTEGER: &[Variant] = &[variant("<L>", SCALARS, Scalar(S), &[Same])];

#[rustfmt::skip]
pub(super) const FAMILIES: &[Family] = &[
    float("VCVTDS", &[variant("", scalars(S), Wide, &[Same])], |cx, x| convert(cx, x[0], x.bits)),
    float("VCVTSD", &[variant("", scalars(S), Same, &[Wide])], |cx, x| convert(cx, x[0], x.bits)),
    integer("V!ITO", &[variant("<L>", SCALARS, Same, &[Scalar(S)])], |_, x| x[0].int_to_float(x.bits, x.signed)),
    float("VTO!IZ", TO_INTEGER, |_, x| to_fixed(x[0], x.bits, 0, x.signed)),
    float("VTO!IR", TO_INTEGER, |_, x| to_integer(x, NearestEven)),
    float("VCVTA!", TO_INTEGER, |_, x| to_integer(x, NearestAway)).unconditional(),
    float("VCVTM!", TO_INTEGER, |_, x| to_integer(x, Down)).unconditional(),
    float("VCVTN!", TO_INTEGER, |_, x| to_integer(x, NearestEven)).unconditional(),
    float("VCVTP!", TO_INTEGER, |_, x| to_integer(x, Up)).unconditional(),
];

/// From or to a binary16 in the bottom or the top half of an S register, whose other half is kept.
pub(super) fn add_opcodes(table: &mut Table) {
    for (stem, low) in [("VCVTB", 0), ("VCVTT", H)] {
        for shape in scalars(S | D).arrangements() {
            let (r, bits) = (register(shape), shape.bits);
            table.row(opcode(stem, "H<L>", shape), format!("{r} = s:f16 pred"), move |cx| {
                let half = cx.value(1)?.extract(low, H).as_lane();
                let result = half.map(|half| convert(cx, half, bits));
                cx.define_value(0, result)
            });
            table.row(opcode(stem, "<L>H", shape), format!("s = s^0 {r}:f{bits} pred"), move |cx| {
                let (old, half) = (cx.value(1)?, cx.value(2)?.as_lane().map(|value| convert(cx, value, H)));
                cx.define_value(0, old.insert(low, half.into()))
            });
        }
    }
}
