//! Float comparisons, into lanes or into the flags, and selection by the flags.

use mirtv_arm_family::float::{EQUAL, GREATER, LESS, flags_of_comparing, mask};
use mirtv_machine::{Result, Step, Table};
use mirtv_term::Term;

use super::SCALARS;
use super::arithmetic::{SIMD_BINARY, SIMD_SCALAR, VECTOR};
use crate::conditional::{select, set_flags_if};
use crate::form::Rows;
use crate::neon::family::{Family, Inputs, family};
use crate::neon::form_text::FormText;
use crate::neon::variant::Role::{Same, Scalar};
use crate::neon::variant::{D, H, S, Variant, both, generic_variant, opcode, scalars, with_zero};
use crate::registers::NZCV;

const WITH_ZERO: &[Variant] = &[with_zero(both(H | S | D, H | S | D))];
const ABSOLUTE: &[Variant] = &[SIMD_SCALAR, VECTOR, generic_variant(scalars(H), Scalar(32), &[Same, Same])];

pub(super) const FAMILIES: &[Family] = &[
    family("FCMEQ", "G_FCMEQ", SIMD_BINARY, |_, x| mask(x, EQUAL)),
    family("FCMGE", "G_FCMGE", SIMD_BINARY, |_, x| mask(x, GREATER | EQUAL)),
    family("FCMGT", "G_FCMGT", SIMD_BINARY, |_, x| mask(x, GREATER)),
    family("FCMEQ", "G_FCMEQZ", WITH_ZERO, |_, x| mask(x, EQUAL)),
    family("FCMGE", "G_FCMGEZ", WITH_ZERO, |_, x| mask(x, GREATER | EQUAL)),
    family("FCMGT", "G_FCMGTZ", WITH_ZERO, |_, x| mask(x, GREATER)),
    family("FCMLE", "G_FCMLEZ", WITH_ZERO, |_, x| mask(x, LESS | EQUAL)),
    family("FCMLT", "G_FCMLTZ", WITH_ZERO, |_, x| mask(x, LESS)),
    family("FACGE", "facge", ABSOLUTE, |cx, x| absolute_mask(cx, x, GREATER | EQUAL)),
    family("FACGT", "facgt", ABSOLUTE, |cx, x| absolute_mask(cx, x, GREATER)),
];

/// The intrinsics give the mask for binary16 in a word, whose upper half is unspecified.
fn absolute_mask<'a>(cx: &mut Step<'_, 'a>, x: &Inputs<'a>, outcomes: u8) -> Term<'a> {
    cx.any_extend(x[0].fabs().fcompare(x[1].fabs(), outcomes).repeat(x[0].width()), x.bits)
}

/// The comparisons with an E differ only in the exceptions that they raise.
pub(super) fn add_opcodes(table: &mut Table) {
    for shape in SCALARS.arrangements() {
        let (bits, r) = (shape.bits, String::from(FormText::new(true).vector(shape)));
        for name in ["FCMP", "FCMPE"] {
            table.row(opcode(name, "<L>rr", shape), format!("{r} {r}"), move |cx| {
                let flags = flags_of_comparing(cx.read(0, bits)?, cx.read(1, bits)?);
                cx.define_unit(NZCV, flags)
            });
            table.row(opcode(name, "<L>ri", shape), r.clone(), move |cx| {
                let flags = flags_of_comparing(cx.read(0, bits)?, cx.terms.zero(bits));
                cx.define_unit(NZCV, flags)
            });
        }
        for name in ["FCCMP", "FCCMPE"] {
            table.row(opcode(name, "<L>rr", shape), format!("{r} {r} 0..16 0..16"), compare_if);
        }
        table.row(opcode("FCSEL", "<L>rrr", shape), format!("{r} = {r} {r} 0..16"), |cx| select(cx, |other| other));
    }
    table.unrun_row("F128CSEL", "q = q q 0..16", "selection itself turns it into branches", |cx| {
        select(cx, |other| other)
    });
}

fn compare_if(cx: &mut Step) -> Result<()> {
    let (a, b) = (cx.value(0)?.as_lane(), cx.value(1)?.as_lane());
    set_flags_if(cx, a.map(|a| flags_of_comparing(a, b.bits)).poison_if(b.poison))
}
