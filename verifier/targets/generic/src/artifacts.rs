//! Joining registers and taking them apart. Bits move as they are, and poison fills each lane that it reaches.

use mirtv_machine::{Check, Result, Step, Table, Value};

use crate::casts::define_part;
use crate::ir;
use crate::lanes::{define_moved, lane_bits, lane_count, require, same_types, spread_poison};

const NO_IR: Check = Check::Untestable("it only renames bits, and IR has no such instruction");

pub(super) fn add_opcodes(table: &mut Table) {
    table.add("G_BITCAST", ir("i=v", "bitcast"), |cx| {
        let value = cx.value(1)?;
        define_moved(cx, 0, value)
    });
    for name in ["G_MERGE_VALUES", "G_CONCAT_VECTORS"] {
        table.add(name, NO_IR, |cx| merge(cx, cx.width(1)?));
    }
    table.add("G_BUILD_VECTOR", NO_IR, |cx| {
        require(cx, cx.width(1)? == lane_bits(cx, 0)?)?;
        merge(cx, cx.width(1)?)
    });
    table.add("G_BUILD_VECTOR_TRUNC", NO_IR, |cx| merge(cx, lane_bits(cx, 0)?));
    table.add("G_UNMERGE_VALUES", NO_IR, unmerge);
    table.add("G_EXTRACT", NO_IR, |cx| extract(cx, 1));
    table.add("G_INSERT", NO_IR, |cx| insert(cx, 1));
    table.add("G_EXTRACT_SUBVECTOR", NO_IR, |cx| extract(cx, lane_bits(cx, 1)?));
    table.add("G_INSERT_SUBVECTOR", NO_IR, |cx| insert(cx, lane_bits(cx, 1)?));
    table.add("G_SPLAT_VECTOR", NO_IR, |cx| {
        let (bits, count) = (lane_bits(cx, 0)?, lane_count(cx, 0)?);
        require(cx, bits <= cx.width(1)?)?;
        let lane = cx.value(1)?.extract(0, bits);
        define_moved(cx, 0, lane.map(|term| term.splat(count)))
    });
}

/// Joins the low `bits` bits of each operand.
fn merge(cx: &mut Step, bits: u32) -> Result<()> {
    let parts = 1..cx.explicit_operands();
    same_types(cx, 1, parts.clone())?;
    require(cx, !parts.is_empty() && bits <= cx.width(1)?)?;
    let parts = parts.map(|index| Ok(cx.value(index)?.extract(0, bits))).collect::<Result<Vec<_>>>()?;
    define_moved(cx, 0, Value::concat(&parts))
}

fn unmerge(cx: &mut Step) -> Result<()> {
    let (count, width, bits) = (cx.instruction.defs, cx.width(0)?, lane_bits(cx, 0)?);
    same_types(cx, 0, 0..count)?;
    require(cx, count as u64 * u64::from(width) == cx.width(count)?.into())?;
    let whole = cx.value(count)?;
    (0..count).try_for_each(|index| {
        define_part(cx, index, count, spread_poison(whole.extract(index as u32 * width, width), bits))
    })
}

/// The lowest bit of operand `part` within operand 1, from an immediate that counts in steps of `unit` bits.
fn position(cx: &Step, part: usize, immediate: usize, unit: u32) -> Result<u32> {
    require(cx, cx.width(part)? <= cx.width(1)?)?;
    Ok(unit * cx.imm_below(immediate, (cx.width(1)? - cx.width(part)?) / unit + 1)?)
}

fn extract(cx: &mut Step, unit: u32) -> Result<()> {
    let low = position(cx, 0, 2, unit)?;
    let part = cx.value(1)?.extract(low, cx.width(0)?);
    define_moved(cx, 0, part)
}

fn insert(cx: &mut Step, unit: u32) -> Result<()> {
    let low = position(cx, 2, 3, unit)?;
    let whole = cx.value(1)?.insert(low, cx.value(2)?);
    define_moved(cx, 0, whole)
}
