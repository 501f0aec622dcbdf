//! FLAT, GLOBAL and SCRATCH instructions.

use mirtv_machine::{Result, Step, Table};
use mirtv_term::Term;

use super::setup::{self, FLAT_SCRATCH};
use super::spaces::{self, FLAT, GLOBAL, PRIVATE};
use super::transfer::{self, Transfer, word};
use crate::NO_EMULATOR;
use crate::chip::Chip;

pub(super) fn add_opcodes(table: &mut Table) {
    for (family, space) in [("FLAT", FLAT), ("GLOBAL", GLOBAL)] {
        table.defer(family, move |table| {
            for (name, last, transfer) in transfer::all() {
                for (form, has_base) in [("", false), ("_SADDR", true)] {
                    table.add(format!("{family}_{name}{form}{last}"), NO_EMULATOR, move |cx| {
                        wide(cx, transfer, space, has_base)
                    });
                }
            }
        });
    }
    table.defer("SCRATCH", |table| {
        for (name, last, transfer) in transfer::plain() {
            for (form, registers) in [("_ST", 0), ("", 1), ("_SADDR", 1), ("_SVS", 2)] {
                table.add(format!("SCRATCH_{name}{form}{last}"), NO_EMULATOR, move |cx| {
                    scratch(cx, transfer, registers)
                });
            }
        }
    });
}

/// The offset in operand `index`, which the cache policy follows.
fn offset(cx: &Step, transfer: Transfer, index: usize, space: u32) -> Result<i64> {
    let generation = Chip::of(cx.program).generation;
    let end = match generation {
        ..=8 => 1,
        10 => 1 << 11,
        9 | 11 => 1 << 12,
        _ => 1 << 23,
    };
    let is_signed = generation >= 12 || generation >= 9 && space != FLAT;
    transfer.policy(cx, index + 1)?;
    cx.imm_in(index, if is_signed { -end } else { 0 }..end)
}

/// LLVM says that gfx1250 extends its sign, and llc 22 selects it as if that did not matter.
fn vector_offset<'a>(cx: &mut Step<'_, 'a>, index: usize) -> Result<Term<'a>> {
    let offset = cx.read(index, 32)?;
    let is_in_doubt = offset.sign() & cx.terms.truth(Chip::of(cx.program).name.starts_with("gfx125"));
    Ok(offset.concat(is_in_doubt.select(cx.terms.apply("the top of a negative offset", 32, &[]), offset.like(0))))
}

/// The address is a pair of vector registers, or a scalar base and an unsigned vector offset.
fn wide(cx: &mut Step, transfer: Transfer, space: u32, has_base: bool) -> Result<()> {
    let first = cx.instruction.defs;
    let (base, vector) = if transfer.has_data() { (first + 2, first) } else { (first, first + 1) };
    let address = if has_base { cx.read(base, 64)? + vector_offset(cx, vector)? } else { cx.read(first, 64)? };
    let offset = offset(cx, transfer, first + 1 + usize::from(transfer.has_data()) + usize::from(has_base), space)?;
    let may_be_private = space == FLAT && spaces::flat_or_global(cx) == FLAT;
    let address = if may_be_private { address + setup::displacement(cx, FLAT_SCRATCH)?.zext(64) } else { address };
    let mut pointer = spaces::at(cx, space, address.plus(offset));
    pointer.space.is_shared |= spaces::flat_or_global(cx) == GLOBAL;
    transfer.carry_out(cx, pointer, first + 1)
}

/// Before gfx12 the registers are unsigned, and their sum with the offset does not wrap.
fn scratch(cx: &mut Step, transfer: Transfer, registers: usize) -> Result<()> {
    let offset = offset(cx, transfer, 1 + registers, PRIVATE)?;
    let (mut sum, mut wraps) = (cx.terms.zero(32), cx.terms.truth(false));
    let parts: Vec<_> = (1..=registers).map(|index| word(cx, index)).collect::<Result<_>>()?;
    if let (&[vector, scalar], 11) = (&parts[..], Chip::of(cx.program).generation) {
        let carries = vector.trunc(2).add_overflows(scalar.plus(offset).trunc(2), false);
        cx.undefined_if(carries, "a carry out of the low bits of a scratch address, which gfx11 loses")?;
    }
    for part in parts.into_iter().chain([cx.terms.int(32, offset.max(0))]) {
        (sum, wraps) = (sum + part, wraps | sum.add_overflows(part, false));
    }
    if Chip::of(cx.program).generation < 12 {
        cx.undefined_if(wraps, "a scratch address that wraps")?;
    }
    let address = sum.plus(offset.min(0)) + setup::displacement(cx, FLAT_SCRATCH)?;
    let pointer = spaces::at(cx, PRIVATE, address);
    transfer.carry_out(cx, pointer, 0)
}
