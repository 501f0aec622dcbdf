//! Moving single lanes: into every lane, into one lane, and out to a general register.

use mirtv_arm_family::simd::Shape;
use mirtv_generic::lanes::{require, scalar};
use mirtv_machine::{Result, Step, Table, Value};

use super::family::{Family, family};
use super::form_text::FormText;
use super::operands::{SHARED, arrangement_of, constant, define, read};
use super::variant::Role::{Element, ElementBelow, General, Same};
use super::variant::{ANY, B, D, H, S, Variant, opcode, scalars, variant, vectors};
use crate::form::Rows;

const fn of_lanes(sizes: u32) -> [Variant; 2] {
    [variant("<i>lane", vectors(sizes), Same, &[Element(1)]), variant("i<bits>", scalars(sizes), Same, &[Element(1)])]
}

const FROM_GENERAL: &[Variant] =
    &[variant("<i>gpr", vectors(B | H | S), Same, &[General(32)]), variant("<i>gpr", vectors(D), Same, &[General(64)])];

const UNSIGNED_OUT: &[Variant] = &[
    variant("vi<bits>", scalars(B | H | S), General(32), &[Element(1)]),
    variant("vi<bits>", scalars(D), General(64), &[Element(1)]),
    variant("vi<bits>_idx0", scalars(B | H | S), General(32), &[ElementBelow(1, 1)]),
    variant("vi<bits>_idx0", scalars(D), General(64), &[ElementBelow(1, 1)]),
];

const SIGNED_OUT: &[Variant] = &[
    variant("vi<bits>to32", scalars(B | H), General(32), &[Element(1)]),
    variant("vi<bits>to64", scalars(B | H | S), General(64), &[Element(1)]),
    variant("vi<bits>to32_idx0", scalars(B | H), General(32), &[ElementBelow(1, 1)]),
    variant("vi<bits>to64_idx0", scalars(B | H | S), General(64), &[ElementBelow(1, 1)]),
];

pub(super) const FAMILIES: &[Family] = &[
    family("DUP", "G_DUPLANE8", &of_lanes(B), |_, x| x[0]),
    family("DUP", "G_DUPLANE16", &of_lanes(H), |_, x| x[0]),
    family("DUP", "G_DUPLANE32", &of_lanes(S), |_, x| x[0]),
    family("DUP", "G_DUPLANE64", &of_lanes(D), |_, x| x[0]),
    family("DUP", "", FROM_GENERAL, |_, x| x[0].trunc(x.bits)),
    family("UMOV", "", UNSIGNED_OUT, |_, x| x[0].zext(x.bits)),
    family("SMOV", "", SIGNED_OUT, |_, x| x[0].sext(x.bits)),
];

pub(super) fn add_opcodes(table: &mut Table) {
    for lane in scalars(ANY).arrangements() {
        let (bits, whole) = (lane.bits, Shape::filling(128, lane.bits));
        let form = || FormText::uniform(whole, 1, true).immediate(0..whole.lanes);
        table.row(opcode("INS", "vi<bits>gpr", lane), form().general(bits.max(32)), move |cx| {
            let element = read(cx, 3, bits.max(32))?.extract(0, bits);
            insert(cx, element)
        });
        table.row(opcode("INS", "vi<bits>lane", lane), form().vector(whole).immediate(0..whole.lanes), move |cx| {
            let from = constant(cx, 4, 0..whole.lanes)?;
            let element = read(cx, 3, 128)?.extract(from * bits, bits);
            insert(cx, element)
        });
    }
    table.add("G_DUP", SHARED, |cx| {
        let shape = arrangement_of(cx, 0)?;
        require(cx, cx.width(1)? >= shape.bits)?;
        let element = scalar(cx, 1)?.map(|all| all.trunc(shape.bits));
        cx.define_lanes(0, (0..shape.lanes).map(|_| element))
    });
}

fn insert<'a>(cx: &mut Step<'_, 'a>, element: Value<'a>) -> Result<()> {
    let (vector, at) = (read(cx, 1, 128)?, constant(cx, 2, 0..128 / element.width())?);
    define(cx, 0, vector.insert(at * element.width(), element))
}
