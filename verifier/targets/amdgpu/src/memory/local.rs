//! DS instructions, which reach the local and region spaces.

use mirtv_machine::{Pointer, Result, Step, Table, Value};

use super::spaces::{self, LOCAL, REGION};
use super::transfer::{Part, Transfer, sized};
use crate::NO_EMULATOR;
use crate::chip::Chip;
use crate::registers::M0;

/// The updates that come in 32 and 64 bits, each with the letter of its type and its generic name.
const UPDATES: [(&str, char, &str); 15] = [
    ("ADD", 'U', "ADD"),
    ("SUB", 'U', "SUB"),
    ("INC", 'U', "UINC_WRAP"),
    ("DEC", 'U', "UDEC_WRAP"),
    ("MIN", 'I', "MIN"),
    ("MAX", 'I', "MAX"),
    ("MIN", 'U', "UMIN"),
    ("MAX", 'U', "UMAX"),
    ("AND", 'B', "AND"),
    ("OR", 'B', "OR"),
    ("XOR", 'B', "XOR"),
    ("WRXCHG", 'B', "XCHG"),
    ("ADD", 'F', "FADD"),
    ("MIN", 'F', "FMIN"),
    ("MAX", 'F', "FMAX"),
];

pub(super) fn add_opcodes(table: &mut Table) {
    table.defer("DS_", |table| {
        for (name, transfer) in plain().into_iter().chain(updates()) {
            add(table, &name, move |cx| single(cx, transfer));
        }
        for bytes in [4, 8] {
            let bits = 8 * bytes;
            for (form, stride) in [("", bytes), ("ST64", 64 * bytes)] {
                add(table, &format!("READ2{form}_B{bits}"), move |cx| read_two(cx, bytes, stride));
                add(table, &format!("WRITE2{form}_B{bits}"), move |cx| write_two(cx, bytes, stride));
            }
            for returns in ["", "_RTN"] {
                add(table, &format!("CMPST{returns}_B{bits}"), move |cx| exchange(cx, bytes, (1, 2)));
                add(table, &format!("CMPSTORE{returns}_B{bits}"), move |cx| exchange(cx, bytes, (2, 1)));
            }
        }
    });
}

/// The `_gfx9` twin of an opcode differs only in not naming `m0`.
fn add(table: &mut Table, name: &str, meaning: impl Fn(&mut Step) -> Result<()> + Copy + Send + Sync + 'static) {
    let has_twin = !name.ends_with("_t16") && !name.contains("_D16");
    for twin in ["", "_gfx9"].into_iter().take(1 + usize::from(has_twin)) {
        table.add(format!("DS_{name}{twin}"), NO_EMULATOR, move |cx| meaning(cx));
    }
}

fn plain() -> Vec<(String, Transfer)> {
    let (mut rows, high) = (Vec::new(), Part::Half { high: true });
    for (name, bytes, signed) in [("U8", 1, false), ("I8", 1, true), ("U16", 2, false), ("I16", 2, true)] {
        let forms = [("", Part::Whole), ("_D16", Part::Half { high: false }), ("_D16_HI", high), ("_t16", Part::Short)];
        for (form, part) in forms.into_iter().take(if name == "I16" { 1 } else { 4 }) {
            rows.push((format!("READ_{name}{form}"), Transfer::Load { bytes, signed, part }));
        }
    }
    for bytes in [1, 2] {
        for (form, part) in [("", Part::Whole), ("_D16_HI", high), ("_t16", Part::Short)] {
            rows.push((format!("WRITE_B{}{form}", 8 * bytes), Transfer::Store { bytes, part }));
        }
    }
    for bytes in [4, 8, 12, 16] {
        rows.push((format!("READ_B{}", 8 * bytes), Transfer::Load { bytes, signed: false, part: Part::Whole }));
        rows.push((format!("WRITE_B{}", 8 * bytes), Transfer::Store { bytes, part: Part::Whole }));
    }
    rows
}

fn updates() -> Vec<(String, Transfer)> {
    let both = [32, 64].into_iter().flat_map(|bits| UPDATES.map(|(own, letter, name)| (own, letter, name, bits)));
    let others = [("PK_ADD", 'F', "FADD", 16), ("COND_SUB", 'U', "USUB_COND", 32), ("SUB_CLAMP", 'U', "USUB_SAT", 32)];
    let forms = both.chain(others).flat_map(|(own, letter, name, lane_bits): (_, _, _, u32)| {
        let transfer = Transfer::Update { name, bytes: (lane_bits / 8).max(4), lane_bits };
        ["", "_RTN"].map(|returns| (format!("{own}{returns}_{letter}{lane_bits}"), transfer))
    });
    forms.collect()
}

/// `bytes` bytes at `offset` from the instruction's base. `gds` is the index of the operand that picks the space.
///
/// gfx6 checks the base by itself against the size of LDS, and until gfx9 `m0` holds that size.
fn locate<'a>(cx: &mut Step<'_, 'a>, offset: u32, bytes: u32, gds: usize) -> Result<Pointer<'a>> {
    let (chip, base) = (Chip::of(cx.program), cx.read(cx.instruction.defs, 32)?);
    let (address, space) = (base.plus(offset), if cx.imm(gds)? == 0 { LOCAL } else { REGION });
    if chip.generation == 6 && offset != 0 && !chip.has_feature("unsafe-ds-offset-folding") {
        cx.undefined_if(base.sign(), "an offset from a negative LDS address")?;
    }
    if chip.generation < 9 && space == LOCAL {
        let limit = cx.read_unit(M0);
        if !limit.is_ones() {
            cx.undefined_if(limit.ult(address.plus(bytes)), "an LDS access beyond the limit in $m0")?;
        }
    }
    Ok(spaces::at(cx, space, address))
}

/// The place of an instruction that has one offset, after `data` operands.
fn locate_one<'a>(cx: &mut Step<'_, 'a>, bytes: u32, data: usize) -> Result<Pointer<'a>> {
    let index = cx.instruction.defs + 1 + data;
    // SelectionDAG writes the field as a signed number.
    locate(cx, (cx.imm_in(index, -1 << 15..1 << 16)? as u16).into(), bytes, index + 1)
}

fn single(cx: &mut Step, transfer: Transfer) -> Result<()> {
    let pointer = locate_one(cx, transfer.bytes(), transfer.has_data().into())?;
    transfer.carry_out(cx, pointer, cx.instruction.defs + 1)
}

/// The two operands are counted from the address.
fn exchange(cx: &mut Step, bytes: u32, (expected, new): (usize, usize)) -> Result<()> {
    let (pointer, first) = (locate_one(cx, bytes, 2)?, cx.instruction.defs);
    let values = (sized(cx, first + expected, 8 * bytes)?, sized(cx, first + new, 8 * bytes)?);
    let old = cx.exchange(pointer, values, cx.stated_strength())?;
    Transfer::Exchange { bytes }.define(cx, old.into())
}

/// The places of a pair, each with its bytes. Neighbours are one access, so that a volatile one stays one event.
fn locate_two<'a>(cx: &mut Step<'_, 'a>, bytes: u32, stride: u32, index: usize) -> Result<Vec<(Pointer<'a>, u32)>> {
    let (first, second) = (stride * cx.imm_below(index, 256)?, stride * cx.imm_below(index + 1, 256)?);
    let parts = if second == first + bytes { vec![(first, 2 * bytes)] } else { vec![(first, bytes), (second, bytes)] };
    parts.into_iter().map(|(offset, bytes)| Ok((locate(cx, offset, bytes, index + 2)?, bytes))).collect()
}

fn read_two(cx: &mut Step, bytes: u32, stride: u32) -> Result<()> {
    let places = locate_two(cx, bytes, stride, 2)?.into_iter();
    let parts: Vec<_> =
        places.map(|(pointer, bytes)| cx.load_value(pointer, bytes, cx.stated_strength())).collect::<Result<_>>()?;
    cx.define_value(0, Value::concat(&parts))
}

fn write_two(cx: &mut Step, bytes: u32, stride: u32) -> Result<()> {
    let both = Value::concat(&[sized(cx, 1, 8 * bytes)?, sized(cx, 2, 8 * bytes)?]);
    // With equal offsets only the first is written.
    let count = if cx.imm(3)? == cx.imm(4)? { 1 } else { 2 };
    for (place, (pointer, bytes)) in (0..count).zip(locate_two(cx, bytes, stride, 3)?) {
        cx.store_value(pointer, both.extract(place * 8 * bytes, 8 * bytes), cx.stated_strength())?;
    }
    Ok(())
}
