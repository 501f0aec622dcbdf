//! Modified immediates. An operand has a byte, and above it the five bits that say how the byte expands to a lane.

use mirtv_arm_family::float::expand_immediate;
use mirtv_arm_family::simd::sizes::{ANY, B, D, H, S, Sizes, opcode, vectors};
use mirtv_arm_family::simd::{Shape, byte_mask};
use mirtv_machine::{Result, Step, Table, Value};
use mirtv_term::Term;

use super::family::register;
use crate::form::Rows;

/// The modes that shift a byte within 32 bits, those that shift ones in below it, and those for other sizes.
const SHIFTED_WORD: &[u32] = &[0, 2, 4, 6];
const ANY_WORD: &[u32] = &[0, 2, 4, 6, 12, 13];
const HALFWORD: &[u32] = &[8, 10];
const BYTE: u32 = 14;
const BYTE_MASK: u32 = 30;

pub(super) fn add_opcodes(table: &mut Table) {
    for (stem, sizes, inverts) in [("VMOV", Sizes(0, ANY, ANY), false), ("VMVN", vectors(H | S), true)] {
        for shape in sizes.arrangements() {
            let form = format!("{} = {} pred:thumb", register(shape), immediates(shape, ANY_WORD));
            table.row(opcode(stem, "<i>", shape), form, move |cx| {
                let bits = expanded(cx, shape)?;
                cx.define(0, if inverts { !bits } else { bits })
            });
        }
    }
    for shape in vectors(H | S).arrangements() {
        for (stem, sets) in [("VORRi", true), ("VBICi", false)] {
            let form = format!("{r} = {} {r}^0 pred:thumb", immediates(shape, SHIFTED_WORD), r = register(shape));
            table.row(opcode(stem, "<i>", shape), form, move |cx| {
                let (mask, old) = (expanded(cx, shape)?, cx.value(2)?);
                cx.define_value(0, Value { bits: if sets { old.bits | mask } else { old.bits & !mask }, ..old })
            });
        }
    }
    for shape in vectors(S).arrangements() {
        table.row(opcode("VMOV", "<f>", shape), format!("{} = 0..256 pred:thumb", register(shape)), move |cx| {
            cx.define(0, expand_immediate(cx.terms.int(8, cx.imm_below(1, 256)?), S).splat(shape.lanes))
        });
        table.row(opcode("VMOV", "<R>0", shape), format!("{} =", register(shape)), move |cx| {
            cx.define(0, cx.terms.zero(shape.width()))
        });
    }
}

/// The word in forms for the operands that suit `shape`.
fn immediates(shape: Shape, word_modes: &[u32]) -> String {
    let modes = match shape.bits {
        // The opcode alone gives this mode, and llc leaves it out when it lowers a count of trailing zeros.
        B => &[BYTE, 0],
        H => HALFWORD,
        D => &[BYTE_MASK],
        _ => word_modes,
    };
    modes.iter().map(|mode| format!("{}..{}", mode << 8, (mode + 1) << 8)).collect::<Vec<_>>().join("|")
}

/// Operand 1, expanded into every lane.
fn expanded<'a>(cx: &Step<'_, 'a>, shape: Shape) -> Result<Term<'a>> {
    let operand = cx.imm_below(1, 1 << 13)?;
    let (byte, mode) = (cx.terms.int(8, operand & 0xff), operand >> 8);
    let lane = match mode {
        BYTE => byte,
        BYTE_MASK => byte_mask(byte),
        12 | 13 => cx.terms.int(8 * (mode - 11), -1).concat(byte).zext(shape.bits),
        _ => byte.zext(shape.bits).shl_by(4 * (mode % 8)),
    };
    Ok(lane.splat(shape.lanes))
}
