//! Instructions whose sources are a mixture of binary16 and binary32: the mixed multiply-adds and the dot products.

use mirtv_machine::{Result, Step, Table};
use mirtv_term::Term;

use super::instructions::{finish, refuse};
use super::mode::{Compute, Fpu, Mode};
use crate::operands::modifier::{ABS, NEG, NEG_HIGH, OP_SEL, OP_SEL_HIGH};
use crate::operands::{self, MIXED, Operands, VOP_64, with_signs};

const WORDS: &str = "i32=i32,i32,i32";

pub(super) fn add_opcodes(table: &mut Table) {
    let rows: [(&str, Compute); 2] = [("V_FMA_MIX", |fpu, x| fpu.fma(x)), ("V_MAD_MIX", |fpu, x| fpu.mad(x))];
    for (stem, compute) in rows {
        table.defer(stem, move |table| {
            for (suffix, half) in [("_F32", None), ("LO_F16", Some(0)), ("HI_F16", Some(16))] {
                let name = format!("{stem}{suffix}");
                operands::add(table, &name, WORDS, MIXED, move |cx, operands| mix(cx, operands, compute, half));
            }
        });
    }
    table.defer("V_DOT2", |table| {
        for (format, name) in [("F16", "fdot2"), ("BF16", "fdot2.f32.bf16")] {
            for (stem, encodings) in [("V_DOT2", MIXED), ("V_DOT2C", &VOP_64[..1])] {
                let stem = format!("{stem}_F32_{format}");
                operands::add(table, &stem, WORDS, encodings, move |cx, operands| dot(cx, operands, name));
            }
        }
    });
}

/// `half` is the lowest bit of a binary16 result. The other half then comes from the operand after clamp.
fn mix<'a>(cx: &mut Step<'_, 'a>, operands: &Operands<'a>, compute: Compute, half: Option<u32>) -> Result<Term<'a>> {
    let mut fpu = Fpu { mode: Mode::of(cx)?, cx, bits: 32 };
    let sources = [0, 1, 2].map(|at| {
        let (word, modifiers) = (operands.sources[at], operands.modifiers[at]);
        if modifiers & OP_SEL_HIGH == 0 {
            return with_signs(word, modifiers);
        }
        // The multiply-add chooses the NaN, so the conversion need not.
        let half = with_signs(word.lane((modifiers & OP_SEL != 0).into(), 16), modifiers & ABS);
        let (number, nan) = (fpu.input(half).fconvert(32), half.nan_in_format(32));
        with_signs(fpu.cx.exact_nan(number, nan, &[nan]), modifiers & NEG)
    });
    let single = compute(&mut fpu, &sources);
    let Some(low) = half else { return finish(&mut fpu, operands, single) };
    let result = fpu.convert(single, 16);
    let result = finish(&mut fpu, operands, result)?;
    Ok(cx.read(operands.rest, 32)?.insert(low, result))
}

/// AMD does not say how the sum is rounded, so it is an unknown function.
fn dot<'a>(cx: &mut Step<'_, 'a>, operands: &Operands<'a>, name: &str) -> Result<Term<'a>> {
    let is_plain = cx.instruction.opcode.ends_with("_e32");
    let [a, b] = [0, 1].map(|at| {
        let (word, modifiers) = (operands.sources[at], if is_plain { OP_SEL_HIGH } else { operands.modifiers[at] });
        let [low, high] = [(OP_SEL, NEG), (OP_SEL_HIGH, NEG_HIGH)].map(|(select, negate)| {
            let half = word.lane((modifiers & select != 0).into(), 16);
            if modifiers & negate != 0 { half.fneg() } else { half }
        });
        low.concat(high)
    });
    if operands.modifiers[2] & (OP_SEL | ABS) != 0 {
        return refuse(cx, "this modifier of the addend");
    }
    let mut fpu = Fpu { mode: Mode::of(cx)?, cx, bits: 32 };
    let sum = fpu.unknown(name, 32, &[a, b, with_signs(operands.sources[2], operands.modifiers[2] & NEG)]);
    finish(&mut fpu, operands, sum)
}
