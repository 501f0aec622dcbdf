//! Scalar loads, from an address or from a buffer.

use mirtv_generic::lanes::{lane_bits, spread_poison};
use mirtv_machine::{Result, Step, Table, unsupported};
use mirtv_term::Term;

use super::buffers::scalar_load;
use super::spaces::{self, GLOBAL};
use super::transfer::{Part, Transfer, word};
use crate::NO_EMULATOR;
use crate::chip::Chip;

const SIZES: [(&str, u32, bool); 10] = [
    ("DWORD", 4, false),
    ("DWORDX2", 8, false),
    ("DWORDX3", 12, false),
    ("DWORDX4", 16, false),
    ("DWORDX8", 32, false),
    ("DWORDX16", 64, false),
    ("U8", 1, false),
    ("I8", 1, true),
    ("U16", 2, false),
    ("I16", 2, true),
];

/// Each suffix, with whether the offset has a register and whether it has an immediate.
const FORMS: [(&str, bool, bool); 4] =
    [("IMM", false, true), ("IMM_ci", false, true), ("SGPR", true, false), ("SGPR_IMM", true, true)];

pub(super) fn add_opcodes(table: &mut Table) {
    add_family(table, "S_LOAD", from_address);
    add_family(table, "S_BUFFER_LOAD", from_buffer);
    for (name, bytes, signed) in [("UBYTE", 1, false), ("SBYTE", 1, true), ("USHORT", 2, false), ("SSHORT", 2, true)] {
        table.add(format!("G_AMDGPU_S_BUFFER_LOAD_{name}"), NO_EMULATOR, move |cx| generic(cx, 1, bytes, signed));
    }
    for (name, first) in [("G_AMDGPU_S_BUFFER_LOAD", 1), ("llvm.amdgcn.s.buffer.load", 2)] {
        table.add(name, NO_EMULATOR, move |cx| generic(cx, first, cx.width(0)?.div_ceil(8), false));
    }
}

/// A load, given its offset at 64 bits and its cache policy.
type Meaning = for<'s, 'a> fn(&mut Step<'s, 'a>, Transfer, Term<'a>, i64) -> Result<()>;

fn add_family(table: &mut Table, family: &'static str, meaning: Meaning) {
    table.defer(family, move |table| {
        for (size, bytes, signed) in SIZES {
            let transfer = Transfer::Load { bytes, signed, part: Part::Whole };
            for (form, has_register, has_immediate) in FORMS {
                // The result of an `_ec` form may not share a register with its operands.
                for last in ["", "_ec"].into_iter().take(if bytes > 4 { 2 } else { 1 }) {
                    table.add(format!("{family}_{size}_{form}{last}"), NO_EMULATOR, move |cx| {
                        let register = if has_register { word(cx, 2)? } else { cx.terms.zero(32) };
                        let next = 2 + usize::from(has_register);
                        let offset = if has_immediate { immediate(cx, next, form == "IMM_ci")? } else { 0 };
                        let policy = transfer.policy(cx, next + usize::from(has_immediate))?;
                        meaning(cx, transfer, register.zext(64).plus(offset), policy)
                    });
                }
            }
        }
    });
}

/// In bytes. gfx6 and gfx7 count words.
fn immediate(cx: &Step, index: usize, is_literal: bool) -> Result<i64> {
    match Chip::of(cx.program).generation {
        ..=7 => Ok(4 * cx.imm_in(index, 0..if is_literal { 1 << 32 } else { 1 << 8 })?),
        8 => cx.imm_in(index, 0..1 << 20),
        9..=11 => cx.imm_in(index, -1 << 20..1 << 20),
        _ => cx.imm_in(index, -1 << 23..1 << 23),
    }
}

/// The low bits of the address are ignored. Where the memory operand says that they are zero, that is proved anyway.
fn from_address<'a>(cx: &mut Step<'_, 'a>, transfer: Transfer, offset: Term<'a>, _: i64) -> Result<()> {
    let (address, unit) = (cx.read(1, 64)? + offset, transfer.bytes().min(4));
    if let Some(high) = spaces::loaded_aperture(cx, |cx| Ok(cx.tainted(address)))? {
        return cx.define_value(0, high);
    }
    let is_aligned = cx.memory_operand(false).is_some_and(|operand| operand.alignment >= unit.into());
    let pointer = spaces::at(cx, GLOBAL, if is_aligned { address } else { address & !address.like(unit - 1) });
    transfer.carry_out(cx, pointer, 0)
}

/// The sum of the two offsets does not wrap at 32 bits.
fn from_buffer<'a>(cx: &mut Step<'_, 'a>, transfer: Transfer, offset: Term<'a>, policy: i64) -> Result<()> {
    if cx.imm(cx.explicit_operands().saturating_sub(2)).is_ok_and(|immediate| immediate < 0) {
        return unsupported("a negative offset into a buffer");
    }
    let descriptor = cx.read(1, 128)?;
    let held = scalar_load(cx, descriptor, offset, transfer.bytes(), policy)?;
    transfer.define(cx, held)
}

fn generic(cx: &mut Step, first: usize, bytes: u32, signed: bool) -> Result<()> {
    let (descriptor, offset, width) = (cx.read(first, 128)?, cx.read(first + 1, 32)?, cx.width(0)?);
    let held = scalar_load(cx, descriptor, offset.zext(64), bytes, cx.imm(first + 2)?)?;
    let result = held.map(|bits| bits.extend(width, signed));
    cx.define_value(0, spread_poison(result, lane_bits(cx, 0)?))
}
