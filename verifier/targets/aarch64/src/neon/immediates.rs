//! Modified immediates: eight bits, expanded to a lane and repeated.

use mirtv_arm_family::simd::{Shape, byte_mask};
use mirtv_machine::{Result, Step, Table, Value};
use mirtv_term::Term;

use super::form_text::FormText;
use super::operands::{define, read};
use super::variant::{B, D, H, S, opcode, vectors};
use crate::form::Rows;

/// The shift operands that mean `MSL #8` and `MSL #16`, which shift in ones.
const SHIFTING_ONES: &[u32] = &[264, 272];

pub(super) fn add_opcodes(table: &mut Table) {
    for shape in vectors(H | S).arrangements() {
        let shifts = &[0, 8, 16, 24][..shape.bits as usize / 8];
        add_moves(table, "<i>", shape, shifts);
        for (name, sets) in [("ORR", true), ("BIC", false)] {
            let form = FormText::uniform(shape, 1, true).immediate(0..256).one_of(shifts);
            table.row(opcode(name, "<i>", shape), form, move |cx| {
                let (old, mask) = (read(cx, 1, shape.width())?, shifted(cx, 2, shape)?);
                define(cx, 0, Value { bits: if sets { old.bits | mask } else { old.bits & !mask }, ..old })
            });
        }
    }
    for shape in vectors(S).arrangements() {
        add_moves(table, "v<lanes>s_msl", shape, SHIFTING_ONES);
    }
    let bytes = vectors(B).arrangements().map(|shape| (opcode("MOVI", "v<lanes>b_ns", shape), shape));
    for (name, shape) in
        bytes.chain([("MOVID".into(), Shape::scalar(D)), ("MOVIv2d_ns".into(), Shape::filling(128, D))])
    {
        table.row(name, FormText::uniform(shape, 0, false).immediate(0..256), move |cx| {
            let byte = byte(cx, 1)?;
            cx.define(0, if shape.bits == B { byte } else { byte_mask(byte) }.splat(shape.lanes))
        });
    }
}

fn add_moves(table: &mut Table, template: &str, shape: Shape, shifts: &[u32]) {
    for (name, inverts) in [("MOVI", false), ("MVNI", true)] {
        table.row(
            opcode(name, template, shape),
            FormText::uniform(shape, 0, false).immediate(0..256).one_of(shifts),
            move |cx| {
                let bits = shifted(cx, 1, shape)?;
                cx.define(0, if inverts { !bits } else { bits })
            },
        );
    }
}

fn byte<'a>(cx: &Step<'_, 'a>, index: usize) -> Result<Term<'a>> {
    Ok(cx.terms.int(8, cx.imm_below(index, 256)?))
}

/// The byte in operand `index`, shifted as the next operand says, in every lane.
fn shifted<'a>(cx: &Step<'_, 'a>, index: usize, shape: Shape) -> Result<Term<'a>> {
    let shift = cx.imm(index + 1)? as u32;
    let (lane, amount) = (byte(cx, index)?.zext(shape.bits), shift % 64);
    let below = if SHIFTING_ONES.contains(&shift) { (1 << amount) - 1 } else { 0 };
    Ok(lane.shl_by(amount).plus(below).splat(shape.lanes))
}
