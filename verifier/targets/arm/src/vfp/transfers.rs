//! Loads and stores of floating-point registers, one or several. Each is one access, and faults unless it is aligned.

use mirtv_arm_family::simd::sizes::opcode;
use mirtv_ir::Symbol;
use mirtv_machine::{Lane, Result, Step, Strength, Table, Value, malformed};

use super::SCALARS;
use crate::form::{Rows, predicated};
use crate::neon::family::{predicate, register};
use crate::operands::{is_absent, word};

const WORD: u32 = 4;
/// The bit of an offset operand that says to subtract the eight below it.
const SUBTRACTS: u32 = 256;
/// Sixteen D registers.
const MOST_BYTES: u32 = 128;

/// Where a list lies, and whether the base moves past it.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Mode {
    Above,
    AboveAdvancing,
    BelowRetreating,
}

pub(super) fn add_opcodes(table: &mut Table) {
    table.defer("VLD", |table| add_transfers(table, "VLD", true));
    table.defer("VST", |table| add_transfers(table, "VST", false));
}

fn add_transfers(table: &mut Table, stem: &str, loads: bool) {
    let (equals, written) = if loads { (" =", "=") } else { ("", "") };
    for shape in SCALARS.arrangements() {
        let (form, bytes) = (format!("{}{equals} p 0..512 {}", register(shape), predicate(shape)), shape.bits / 8);
        // FastISel gives a load from the constant pool `$noreg` for an offset. A label is printed without one.
        let from_pool = predicated(form.replace("0..512", "noreg"), move |cx| {
            aligned_base(cx, 1, 0, bytes.min(WORD)).and_then(|address| transfer_one(cx, address, bytes, loads))
        });
        let with_offset = predicated(form.clone(), move |cx| {
            let (operand, unit) = (cx.imm_below(2, 2 * SUBTRACTS)?, bytes.min(WORD));
            let distance = i64::from(operand % SUBTRACTS * unit);
            let address = aligned_base(cx, 1, if operand < SUBTRACTS { distance } else { -distance }, unit)?;
            transfer_one(cx, address, bytes, loads)
        });
        table.add(opcode(stem, "R<L>", shape), form, move |cx| {
            let is_pooled = cx.symbol(1).is_ok_and(|base| matches!(base.symbol, Symbol::Constant(_)));
            if loads && is_pooled && is_absent(cx, 2) { from_pool(cx) } else { with_offset(cx) }
        });
    }
    table.row(format!("{stem}MQIA"), format!("dd{equals} p pred"), move |cx| {
        let address = aligned_base(cx, 1, 0, WORD)?;
        transfer_one(cx, address, 16, loads)
    });
    for (letter, r, bytes) in [("S", "s", 4), ("D", "d", 8)] {
        for (suffix, mode) in [("IA", Mode::Above), ("IA_UPD", Mode::AboveAdvancing), ("DB_UPD", Mode::BelowRetreating)]
        {
            let form = format!("{} pred {r}*{written}", if mode == Mode::Above { "p" } else { "r = p^0" });
            table.row(format!("{stem}M{letter}{suffix}"), form, move |cx| transfer_list(cx, mode, bytes, loads));
        }
    }
}

/// Operand `index` plus `offset`, which must be a multiple of `alignment` unless that is zero.
pub(crate) fn aligned_base<'a>(cx: &mut Step<'_, 'a>, index: usize, offset: i64, alignment: u32) -> Result<Lane<'a>> {
    let address = word(cx, index)?.plus(offset);
    // What a memory operand states is held against the input's, which is quicker than a proof from the address.
    let is_stated = matches!(&cx.instruction.memory[..], [only] if only.symbol.is_none() && only.spelling.0.pointer.as_ref().is_some_and(|it| it.starts_with('%')) && only.alignment >= alignment.into());
    if is_stated
        && cx.program.is_translation
        && ["VLDR", "VSTR"].iter().any(|stem| cx.instruction.opcode.starts_with(stem))
    {
        return Ok(cx.pointer(address));
    }
    let is_misaligned = (address & address.like(alignment.max(1) - 1)).nonzero();
    cx.undefined_if(is_misaligned, "an access without the alignment that its instruction requires")?;
    Ok(cx.pointer(address))
}

/// Moves the low `bytes` of operand 0. A load clears the rest.
fn transfer_one<'a>(cx: &mut Step<'_, 'a>, address: Lane<'a>, bytes: u32, loads: bool) -> Result<()> {
    if loads {
        let (value, width) = (cx.load_value(address, bytes, Strength::empty())?, cx.width(0)?);
        cx.define_value(0, value.map(|term| term.zext(width)))
    } else {
        let value = cx.value(0)?.extract(0, 8 * bytes);
        cx.store_value(address, value, Strength::empty())
    }
}

/// The operands are `[new base] = base, condition, flags, registers`, each of which has `bytes`.
fn transfer_list(cx: &mut Step, mode: Mode, bytes: u32, loads: bool) -> Result<()> {
    let at_base = usize::from(mode != Mode::Above);
    let list = at_base + 3..cx.explicit_operands();
    let total = list.len() as u32 * bytes;
    if total > MOST_BYTES {
        return malformed(format!("{} of so many registers is unpredictable", cx.instruction.opcode));
    }
    let offset = if mode == Mode::BelowRetreating { -i64::from(total) } else { 0 };
    let address = aligned_base(cx, at_base, offset, WORD)?;
    if loads {
        let all = cx.load_value(address, total, Strength::empty())?;
        list.zip(0u32..).try_for_each(|(index, at)| cx.define_value(index, all.extract(8 * bytes * at, 8 * bytes)))?;
    } else {
        let values = list.map(|index| cx.value(index)).collect::<Result<Vec<_>>>()?;
        cx.store_value(address, Value::concat(&values), Strength::empty())?;
    }
    match mode {
        Mode::Above => Ok(()),
        Mode::AboveAdvancing => cx.define(0, address.bits.plus(total)),
        Mode::BelowRetreating => cx.define(0, address.bits),
    }
}
