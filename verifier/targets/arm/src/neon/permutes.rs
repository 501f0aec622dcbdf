//! Rearranging the lanes of one or two vectors, and looking bytes up in tables.

use mirtv_arm_family::simd::sizes::{ANY, B, D, H, S, Sizes, opcode, vectors};
use mirtv_arm_family::simd::{Permutation, Shape, TRANSPOSE, UNZIP, ZIP, gather, look_up, reverse_within};
use mirtv_machine::{Result, Step, Table, Value, malformed};

use super::family::register;
use super::intrinsics::{self, inputs_like_result, other_types};
use super::lists::{List, Naming};
use crate::form::Rows;

const SWAP: [Permutation; 2] = [|at, count| at + count, |at, _| at];

/// Those that rewrite both of their registers.
const EXCHANGES: [(&str, &str, Sizes, [Permutation; 2]); 4] = [
    ("VZIP", "<r><bits>", Sizes(0, B | H, B | H | S), ZIP),
    ("VUZP", "<r><bits>", Sizes(0, B | H, B | H | S), UNZIP),
    ("VTRN", "<r><bits>", vectors(B | H | S), TRANSPOSE),
    ("VSWP", "<r>", Sizes(0, D, D), SWAP),
];

const TABLES: [(&str, u32, Naming); 6] = [
    ("1", 1, Naming::Whole("d")),
    ("2", 2, Naming::Whole("dd")),
    ("3", 3, Naming::First),
    ("4", 4, Naming::First),
    ("3Pseudo", 3, Naming::Within { size: 4, first: 0, step: 1 }),
    ("4Pseudo", 4, Naming::Whole("qq")),
];

pub(super) fn add_opcodes(table: &mut Table) {
    for (stem, suffix, sizes, picks) in EXCHANGES {
        table.defer(stem, move |table| {
            for shape in sizes.arrangements() {
                let form = format!("{r} {r} = {r}^0 {r}^1 pred:thumb", r = register(shape));
                table.row(opcode(stem, suffix, shape), form, move |cx| exchange(cx, shape, picks));
            }
        });
    }
    table.defer("VREV", add_reversals);
    table.defer("VEXT", add_extractions);
    table.defer("VTB", add_look_ups);
    for length in 1..=4 {
        for (stem, keeps) in [("vtbl", false), ("vtbx", true)] {
            intrinsics::add(table, &format!("{stem}{length}"), move |cx| look_up_intrinsic(cx, length, keeps));
        }
    }
}

fn exchange(cx: &mut Step, shape: Shape, picks: [Permutation; 2]) -> Result<()> {
    if cx.reg(0)?.reg == cx.reg(1)?.reg {
        return malformed(format!("{} of a register with itself is unpredictable", cx.instruction.opcode));
    }
    let both = Value::concat(&[cx.value(2)?, cx.value(3)?]);
    (0..2).try_for_each(|index| cx.define_value(index, gather(both, shape, |at| picks[index](at, shape.lanes))))
}

fn add_reversals(table: &mut Table) {
    for (stem, container) in [("VREV16", H), ("VREV32", S), ("VREV64", D)] {
        for shape in vectors(container - B).arrangements() {
            table.row(
                opcode(stem, "<r><bits>", shape),
                format!("{r} = {r} pred:thumb", r = register(shape)),
                move |cx| {
                    let vector = cx.value(1)?;
                    cx.define_value(0, reverse_within(vector, container, shape.bits))
                },
            );
        }
    }
}

/// The position counts lanes.
fn add_extractions(table: &mut Table) {
    for shape in vectors(ANY).arrangements() {
        let form = format!("{r} = {r} {r} 0..{} pred:thumb", shape.lanes, r = register(shape));
        table.row(opcode("VEXT", "<r><bits>", shape), form, move |cx| {
            let both = Value::concat(&[cx.value(1)?, cx.value(2)?]);
            cx.define_value(0, both.extract(cx.imm_below(3, shape.lanes)? * shape.bits, shape.width()))
        });
    }
}

/// An index beyond the table gives zero, unless the instruction `keeps` the old byte.
fn add_look_ups(table: &mut Table) {
    for (stem, keeps) in [("VTBL", false), ("VTBX", true)] {
        for (suffix, length, naming) in TABLES {
            let (list, at_list) = (List { naming, length }, 1 + usize::from(keeps));
            let form = format!("d = {}{} d:8 pred:thumb", if keeps { "d^0 " } else { "" }, list.form(false));
            table.row([stem, suffix].concat(), form, move |cx| {
                let otherwise = keeps.then(|| cx.value(1)).transpose()?;
                let (entries, indices) = (list.within(list.read_tuple(cx, at_list)?), cx.value(at_list + 1)?);
                cx.define_value(0, look_up(entries, indices, otherwise))
            });
        }
    }
}

/// The inputs are `[old bytes], table, indices`.
fn look_up_intrinsic(cx: &mut Step, length: usize, keeps: bool) -> Result<()> {
    if cx.width(0)? != 64 {
        return other_types(cx);
    }
    let first = usize::from(keeps);
    let inputs = inputs_like_result(cx, first + length + 1)?;
    let (entries, indices) = (Value::concat(&inputs[first..first + length]), inputs[first + length]);
    cx.define_value(0, look_up(entries, indices, keeps.then_some(inputs[0])))
}
