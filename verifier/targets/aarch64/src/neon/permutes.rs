//! Rearranging the lanes of one or two vectors, and looking bytes up in tables.

use mirtv_arm_family::simd::{Permutation, Shape, TRANSPOSE, UNZIP, ZIP, gather, look_up, reverse_within};
use mirtv_generic::lanes::{require, same_types};
use mirtv_machine::{Result, Step, Table, Value};

use super::form_text::FormText;
use super::operands::{SHARED, arrangement_of, constant, define, generic_name, read};
use super::variant::{ANY, B, opcode, vectors};
use crate::form::Rows;

/// How opcodes spell the number of registers in a list.
pub(super) const COUNTS: [(&str, u32); 4] = [("One", 1), ("Two", 2), ("Three", 3), ("Four", 4)];

pub(super) fn add_opcodes(table: &mut Table) {
    for (stem, halves) in [("ZIP", ZIP), ("UZP", UNZIP), ("TRN", TRANSPOSE)] {
        for (half, pick) in ["1", "2"].into_iter().zip(halves) {
            add(table, &[stem, half].concat(), ANY, 2, move |cx, shape| permute(cx, shape, pick));
        }
    }
    for (name, container) in [("REV16", 16), ("REV32", 32), ("REV64", 64)] {
        add(table, name, container - B, 1, move |cx, shape| {
            require(cx, shape.bits < container)?;
            let vector = read(cx, 1, shape.width())?;
            define(cx, 0, reverse_within(vector, container, shape.bits))
        });
    }
    for shape in vectors(B).arrangements() {
        let form = FormText::uniform(shape, 2, false).immediate(0..shape.lanes);
        table.row(opcode("EXT", "<i>", shape), form, move |cx| extract(cx, shape.width()));
    }
    table.add("G_EXT", SHARED, |cx| extract(cx, arrangement_of(cx, 0)?.width()));
    for (name, keeps) in [("TBL", false), ("TBX", true)] {
        for (word, registers) in COUNTS {
            add_look_up(table, name, word, registers, keeps);
        }
    }
}

/// Adds an instruction in each arrangement of `sizes`, and the generic opcode of the same name.
fn add(
    table: &mut Table,
    name: &str,
    sizes: u32,
    inputs: usize,
    meaning: impl Fn(&mut Step, Shape) -> Result<()> + Copy + Send + Sync + 'static,
) {
    for shape in vectors(sizes).arrangements() {
        table.row(opcode(name, "<i>", shape), FormText::uniform(shape, inputs, false), move |cx| meaning(cx, shape));
    }
    table.add(["G_", name].concat(), SHARED, move |cx| {
        same_types(cx, 0, 1..=inputs)?;
        meaning(cx, arrangement_of(cx, 0)?)
    });
}

fn both_inputs<'a>(cx: &mut Step<'_, 'a>, width: u32) -> Result<Value<'a>> {
    Ok(Value::concat(&[read(cx, 1, width)?, read(cx, 2, width)?]))
}

fn permute(cx: &mut Step, shape: Shape, pick: Permutation) -> Result<()> {
    require(cx, shape.lanes > 1)?;
    let source = both_inputs(cx, shape.width())?;
    define(cx, 0, gather(source, shape, |at| pick(at, shape.lanes)))
}

/// The position counts bytes, whatever the lanes are.
fn extract(cx: &mut Step, width: u32) -> Result<()> {
    let (source, position) = (both_inputs(cx, width)?, constant(cx, 3, 0..width / 8)?);
    define(cx, 0, source.extract(8 * position, width))
}

/// An index beyond the table gives zero, unless the instruction `keeps` the old byte.
fn add_look_up(table: &mut Table, name: &str, word: &str, registers: u32, keeps: bool) {
    let old = usize::from(keeps);
    for shape in vectors(B).arrangements() {
        let form = FormText::uniform(shape, old, keeps).list(128, registers).vector(shape);
        table.row(opcode(name, "<i>", shape) + word, form, move |cx| {
            let otherwise = keeps.then(|| read(cx, 1, shape.width())).transpose()?;
            let (entries, indices) = (read(cx, 1 + old, 128 * registers)?, read(cx, 2 + old, shape.width())?);
            define(cx, 0, look_up(entries, indices, otherwise))
        });
    }
    table.add(generic_name(&format!("{}{registers}", name.to_lowercase())), SHARED, move |cx| {
        let (width, last) = (arrangement_of(cx, 0)?.width(), 2 + old + registers as usize);
        let otherwise = keeps.then(|| read(cx, 2, width)).transpose()?;
        let entries = (2 + old..last).map(|index| read(cx, index, 128)).collect::<Result<Vec<_>>>()?;
        let indices = read(cx, last, width)?;
        define(cx, 0, look_up(Value::concat(&entries), indices, otherwise))
    });
}
