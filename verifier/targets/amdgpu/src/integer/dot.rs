//! Integer dot products.

use mirtv_machine::{Result, Step, Table, unsupported};
use mirtv_term::Term;

use super::bits::wrap_or_clamp;
use super::generic::define_from_words;
use crate::NO_EMULATOR;
use crate::operands::{self, MIXED, Operands, VOP_64, modifier};

pub(super) fn add_opcodes(table: &mut Table) {
    table.defer("V_DOT", add_instructions);
    for count in [2, 4, 8] {
        for (letter, signed) in [('u', false), ('s', true)] {
            table.add(format!("llvm.amdgcn.{letter}dot{count}"), NO_EMULATOR, move |cx| {
                let clamp = cx.imm(5)? != 0;
                define_from_words(cx, [2, 3, 4], |words| dot(words, count, [signed; 3], clamp))
            });
        }
    }
    for count in [4, 8] {
        table.add(format!("llvm.amdgcn.sudot{count}"), NO_EMULATOR, move |cx| {
            let (signed, clamp) = ([cx.imm(2)? != 0, cx.imm(4)? != 0, true], cx.imm(7)? != 0);
            define_from_words(cx, [3, 5, 6], |words| dot(words, count, signed, clamp))
        });
    }
}

fn add_instructions(table: &mut Table) {
    const SIGNATURE: &str = "i32=i32,i32,i32";
    for count in [2, 4, 8] {
        let bits = 32 / count;
        for (sign, signed) in super::SIGNS {
            operands::add(table, &format!("V_DOT{count}_{sign}32_{sign}{bits}"), SIGNATURE, MIXED, move |cx, op| {
                Ok(dot(factors(cx, op, count, 0)?, count, [signed; 3], op.clamp))
            });
        }
        operands::add(table, &format!("V_DOT{count}C_I32_I{bits}"), SIGNATURE, VOP_64, move |_, op| {
            Ok(dot(op.get(), count, [true; 3], op.clamp))
        });
        if count > 2 {
            operands::add(table, &format!("V_DOT{count}_I32_IU{bits}"), SIGNATURE, MIXED, move |cx, op| {
                let signed = [0, 1].map(|at| op.modifiers[at] & modifier::NEG != 0);
                Ok(dot(factors(cx, op, count, modifier::NEG)?, count, [signed[0], signed[1], true], op.clamp))
            });
        }
    }
}

/// The sources, with op_sel applied to factors of two halves. Other modifiers than `known` have no stated meaning.
fn factors<'a>(cx: &Step<'_, 'a>, op: &Operands<'a>, count: u32, known: u32) -> Result<[Term<'a>; 3]> {
    let mut sources: [Term<'a>; 3] = op.get();
    for (at, (source, &bits)) in sources.iter_mut().zip(&op.modifiers).enumerate() {
        if count == 2 && at < 2 && bits & !(modifier::OP_SEL | modifier::OP_SEL_HIGH) == 0 {
            let half = |select| source.lane((bits & select != 0).into(), 16);
            *source = half(modifier::OP_SEL).concat(half(modifier::OP_SEL_HIGH));
        } else if bits & !if at < 2 { known } else { 0 } != modifier::OP_SEL_HIGH {
            return unsupported(format!("these modifiers on {}", cx.instruction.opcode));
        }
    }
    Ok(sources)
}

/// Adds the products of `count` pairs of lanes to the third operand.
fn dot<'a>([a, b, sum]: [Term<'a>; 3], count: u32, signed: [bool; 3], clamp: bool) -> Term<'a> {
    wrap_or_clamp(32, signed[2], clamp, |width| {
        let pairs = a.lanes(32 / count).zip(b.lanes(32 / count));
        let products = pairs.map(|(a, b)| a.extend(width, signed[0]) * b.extend(width, signed[1]));
        products.fold(sum.extend(width, signed[2]), |sum, product| sum + product)
    })
}
