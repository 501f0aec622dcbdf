//! Conversions to and from floats of 8 bits, and to `bf16`.
//!
//! The 8-bit formats differ between chips, so the conversion of one number is an uninterpreted function. Which bytes it
//! reads and writes is exact.

use mirtv_generic::special_formats::to_bfloat;
use mirtv_machine::{Result, Step, Table};
use mirtv_term::Term;

use super::instructions::refuse;
use super::mode::{Fpu, Mode};
use crate::NO_EMULATOR;
use crate::operands::modifier::{ABS, NEG, OP_SEL, RESULT_OP_SEL};
use crate::operands::{source, with_signs};

/// What an SDWA instruction calls the low half of a register. The high half follows, and the bytes come before.
const LOW_HALF: u32 = 4;

pub(super) fn add_opcodes(table: &mut Table) {
    for format in ["fp8", "bf8"] {
        add_intrinsics(table, format);
        table.defer("V_CVT", move |table| add_instructions(table, format));
    }
    table.add("V_CVT_PK_BF16_F32_e64", NO_EMULATOR, |cx| {
        let [low, high] = [1, 3].map(|index| float(cx, index, 0).and_then(|number| to_bfloat(cx, number)));
        cx.define(0, low?.concat(high?))
    });
}

fn add_intrinsics(table: &mut Table, format: &'static str) {
    table.add(format!("llvm.amdgcn.cvt.f32.{format}"), NO_EMULATOR, move |cx| {
        widen(cx, format, 2, cx.imm_below(3, 4)?, 1)
    });
    table.add(format!("llvm.amdgcn.cvt.pk.f32.{format}"), NO_EMULATOR, move |cx| {
        widen(cx, format, 2, if cx.imm(3)? == 0 { 0 } else { 2 }, 2)
    });
    table.add(format!("llvm.amdgcn.cvt.pk.{format}.f32"), NO_EMULATOR, move |cx| {
        let numbers = [cx.read(2, 32)?, cx.read(3, 32)?];
        pack(cx, format, numbers, 4, cx.imm(5)? != 0)
    });
    table.add(format!("llvm.amdgcn.cvt.sr.{format}.f32"), NO_EMULATOR, move |cx| {
        let operands = [cx.read(2, 32)?, cx.read(3, 32)?];
        round_at_random(cx, format, operands, 4, cx.imm_below(5, 4)?)
    });
}

fn add_instructions(table: &mut Table, format: &'static str) {
    let name = format.to_uppercase();
    for suffix in ["_e32", "_e64", "_OP_SEL_e32"] {
        table.add(format!("V_CVT_F32_{name}{suffix}"), NO_EMULATOR, move |cx| widen(cx, format, 1, 0, 1));
    }
    table.add(format!("V_CVT_F32_{name}_OP_SEL_e64"), NO_EMULATOR, move |cx| {
        widen(cx, format, 1, cx.imm_below(2, 4)?, 1)
    });
    table.add(format!("V_CVT_F32_{name}_sdwa"), NO_EMULATOR, move |cx| {
        widen(cx, format, 2, cx.imm_below(5, LOW_HALF)?, 1)
    });
    for suffix in ["_e32", "_e64", "_fake16_e32"] {
        table.add(format!("V_CVT_PK_F32_{name}{suffix}"), NO_EMULATOR, move |cx| widen(cx, format, 1, 0, 2));
    }
    table.add(format!("V_CVT_PK_F32_{name}_sdwa"), NO_EMULATOR, move |cx| {
        let field = cx.imm_in(5, i64::from(LOW_HALF)..i64::from(LOW_HALF + 2))? as u32;
        widen(cx, format, 2, 2 * (field - LOW_HALF), 2)
    });
    table.add(format!("V_CVT_PK_F32_{name}_fake16_e64"), NO_EMULATOR, move |cx| {
        widen(cx, format, 2, 2 * u32::from(modifiers(cx, 1, OP_SEL)? != 0), 2)
    });
    for suffix in ["_e64", "_fake16_e64"] {
        table.add(format!("V_CVT_PK_{name}_F32{suffix}"), NO_EMULATOR, move |cx| {
            let numbers = [float(cx, 1, RESULT_OP_SEL)?, float(cx, 3, 0)?];
            pack(cx, format, numbers, 5, cx.imm_below(1, 16)? & RESULT_OP_SEL != 0)
        });
    }
    table.add(format!("V_CVT_SR_{name}_F32_e64"), NO_EMULATOR, move |cx| {
        let operands = [float(cx, 1, RESULT_OP_SEL)?, source(cx, 4, 32)?];
        let byte = 2 * u32::from(cx.imm_below(1, 16)? & RESULT_OP_SEL != 0) + u32::from(modifiers(cx, 5, OP_SEL)? != 0);
        round_at_random(cx, format, operands, 6, byte)
    });
    table.add(format!("V_CVT_SR_{name}_F32_gfx12_e64"), NO_EMULATOR, move |cx| {
        let operands = [float(cx, 1, 0)?, source(cx, 4, 32)?];
        round_at_random(cx, format, operands, 5, cx.imm_below(6, 4)?)
    });
}

fn modifiers(cx: &Step, index: usize, allowed: u32) -> Result<u32> {
    let bits = cx.imm_below(index, 16)?;
    if bits & !allowed == 0 { Ok(bits) } else { refuse(cx, "this modifier") }
}

/// The source that follows its modifiers in operand `index`, which may have `others` than those of its sign.
fn float<'a>(cx: &mut Step<'_, 'a>, index: usize, others: u32) -> Result<Term<'a>> {
    let signs = modifiers(cx, index, NEG | ABS | others)? & (NEG | ABS);
    Ok(with_signs(source(cx, index + 1, 32)?, signs))
}

fn convert<'a>(cx: &mut Step<'_, 'a>, name: &str, bits: u32, operands: &[Term<'a>]) -> Result<Term<'a>> {
    Ok(Fpu { mode: Mode::of(cx)?, cx, bits }.unknown(name, bits, operands))
}

/// Gives the floats of `count` bytes of operand `index`, from the `first`.
fn widen(cx: &mut Step, format: &str, index: usize, first: u32, count: u32) -> Result<()> {
    let (word, name) = (source(cx, index, 32)?, format!("from {format}"));
    let numbers: Vec<_> =
        (first..first + count).map(|byte| convert(cx, &name, 32, &[word.lane(byte, 8)])).collect::<Result<_>>()?;
    cx.define(0, cx.terms.concat(numbers))
}

/// Replaces a half of operand `old`.
fn pack<'a>(cx: &mut Step<'_, 'a>, format: &str, numbers: [Term<'a>; 2], old: usize, is_high: bool) -> Result<()> {
    let [low, high] = numbers.map(|number| convert(cx, &format!("to {format}"), 8, &[number]));
    let word = cx.read(old, 32)?.insert(if is_high { 16 } else { 0 }, low?.concat(high?));
    cx.define(0, word)
}

/// Replaces a byte of operand `old`. The operands are a number, and the bits that decide its rounding.
fn round_at_random<'a>(
    cx: &mut Step<'_, 'a>,
    format: &str,
    operands: [Term<'a>; 2],
    old: usize,
    byte: u32,
) -> Result<()> {
    let rounded = convert(cx, &format!("to {format} at random"), 8, &operands)?;
    let word = cx.read(old, 32)?.insert(8 * byte, rounded);
    cx.define(0, word)
}
