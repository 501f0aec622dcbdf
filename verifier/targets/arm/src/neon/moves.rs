//! Moving one lane: to or from a general register, or into every lane.

use mirtv_arm_family::simd::Shape;
use mirtv_arm_family::simd::sizes::{B, H, S, Sizes, opcode, vectors};
use mirtv_machine::{Result, Step, Table, Value};

use super::family::register;
use crate::form::Rows;

const RETIRED: &str = "LLVM no longer has it";

pub(super) fn add_opcodes(table: &mut Table) {
    table.defer("VDUP", add_duplicates);
    for shape in Sizes(0, B | H | S, B | H).arrangements() {
        let form = format!("{r} = {r}^0 t 0..{} pred", shape.lanes, r = register(shape));
        let meaning = move |cx: &mut Step| {
            let (vector, lane) = (cx.value(1)?, cx.value(2)?.extract(0, shape.bits));
            cx.define_value(0, vector.insert(cx.imm_below(3, shape.lanes)? * shape.bits, lane))
        };
        match shape.width() {
            64 => table.row(opcode("VSETLNi", "<bits>", shape), form, meaning),
            _ => table.unrun_row(opcode("VSETLNi", "<bits>Q", shape), form, RETIRED, meaning),
        }
    }
    for (stem, sizes, signed) in [("VGETLNs", B | H, true), ("VGETLNu", B | H, false), ("VGETLNi", S, false)] {
        for shape in Sizes(0, sizes, 0).arrangements() {
            table.row(opcode(stem, "<bits>", shape), format!("t = d 0..{} pred", shape.lanes), move |cx| {
                let lane = numbered_lane(cx, shape.bits)?.as_lane();
                cx.define_value(0, lane.map(|bits| bits.extend(32, signed)))
            });
        }
    }
}

fn add_duplicates(table: &mut Table) {
    for shape in vectors(B | H | S).arrangements() {
        let r = register(shape);
        let low_lane = move |cx: &mut Step| {
            let lane = cx.value(1)?.extract(0, shape.bits);
            duplicate(cx, lane, shape)
        };
        table.row(opcode("VDUP", "<bits><r>", shape), format!("{r} = t pred"), low_lane);
        table.row(
            opcode("VDUPLN", "<bits><r>", shape),
            format!("{r} = d 0..{} pred:thumb", 64 / shape.bits),
            move |cx| {
                let lane = numbered_lane(cx, shape.bits)?;
                duplicate(cx, lane, shape)
            },
        );
        if shape.bits == S {
            table.unrun_row(opcode("VDUP", "f<r>f", shape), format!("{r} = s pred:thumb"), RETIRED, low_lane);
        }
    }
}

/// The lane of the D register in operand 1 that operand 2 numbers.
fn numbered_lane<'a>(cx: &mut Step<'_, 'a>, bits: u32) -> Result<Value<'a>> {
    Ok(cx.value(1)?.extract(cx.imm_below(2, 64 / bits)? * bits, bits))
}

fn duplicate<'a>(cx: &mut Step<'_, 'a>, lane: Value<'a>, shape: Shape) -> Result<()> {
    cx.define_value(0, lane.map(|term| term.splat(shape.lanes)))
}
