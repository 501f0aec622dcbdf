//! Comparing and classifying floats.

use mirtv_generic::compare;
use mirtv_generic::fast_math::{FastMath, float_bits};
use mirtv_generic::lanes::{Boolean, map_lanes, require, same_types};
use mirtv_ir::{Operand, Predicate};
use mirtv_machine::{Lane, Result, Step, Table, malformed};
use mirtv_term::Term;

use super::generic::flushes;
use super::mode::{Fpu, Mode};
use crate::NO_EMULATOR;
use crate::operands::{self, BARE, VOP, VOP_16, VOP_64};

/// AMD's name for each set of outcomes: 1 equal, 2 greater, 4 less, 8 unordered. LLVM numbers its predicates alike.
const CONDITIONS: [&str; 16] =
    ["F", "EQ", "GT", "GE", "LT", "LE", "LG", "O", "U", "NLG", "NLE", "NLT", "NGE", "NGT", "NEQ", "TRU"];

const CLASSES: u32 = 10;

pub(super) fn add_opcodes(table: &mut Table) {
    table.defer("V_CMP", |table| {
        for (bits, encodings) in [(16, VOP_16), (32, VOP), (64, VOP_64)] {
            add_conditions(table, "V_CMP", "mask", bits, encodings);
            let signature = format!("mask=f{bits},i{}", bits.min(32));
            operands::add(table, &format!("V_CMP_CLASS_F{bits}"), &signature, encodings, |_, operands| {
                Ok(is_in_classes(operands.sources[0], operands.sources[1]))
            });
        }
    });
    table.defer("S_CMP", |table| {
        [16, 32].into_iter().for_each(|bits| add_conditions(table, "S_CMP", "scc", bits, BARE))
    });
    table.wrap("G_FCMP", |cx, generic| if flushes(cx, 2)? { compare_flushed(cx) } else { generic(cx) });
    table.add("llvm.amdgcn.fcmp", NO_EMULATOR, compare_wave);
}

fn add_conditions(table: &mut Table, stem: &str, result: &str, bits: u32, encodings: &[operands::Encoding]) {
    let signature = format!("{result}=f{bits},f{bits}");
    for (outcomes, name) in (0..).zip(CONDITIONS) {
        // Clamp only makes a comparison signal.
        operands::add(table, &format!("{stem}_{name}_F{bits}"), &signature, encodings, move |cx, operands| {
            Ok(holds(cx, Mode::of(cx)?, operands.get(), outcomes))
        });
    }
}

fn holds<'a>(cx: &mut Step<'_, 'a>, mode: Mode, operands: [Term<'a>; 2], outcomes: u8) -> Term<'a> {
    let mut fpu = Fpu { cx, mode, bits: 1 };
    let [a, b] = operands.map(|operand| fpu.input(operand));
    a.fcompare(b, outcomes)
}

fn compare_flushed(cx: &mut Step) -> Result<()> {
    let &Operand::Predicate(Predicate::Float(outcomes)) = cx.operand(1)? else {
        return malformed("G_FCMP has no float predicate");
    };
    same_types(cx, 2, [3])?;
    let (mode, boolean, math) = (Mode::of(cx)?, Boolean::of_operand(cx, 0)?, FastMath::of(cx));
    map_lanes(cx, |cx, [a, b]| Lane {
        bits: boolean.write(holds(cx, mode, [a, b], outcomes)),
        poison: math.poison(cx, &[a, b]),
    })
}

/// Gives a bit for each lane, which is zero for an inactive one. The result is undefined for an unknown predicate.
fn compare_wave(cx: &mut Step) -> Result<()> {
    let (mode, bits, width) = (Mode::of(cx)?, float_bits(cx, 2)?, cx.width(0)?);
    require(cx, width >= cx.wave_size())?;
    let Some(outcomes) = u8::try_from(cx.imm(4)?).ok().filter(|&outcomes| outcomes < 16) else {
        return cx.define_undef(0);
    };
    let operands = [cx.read(2, bits)?, cx.read(3, bits)?];
    let bit = holds(cx, mode, operands, outcomes);
    let mask = cx.ballot(bit);
    cx.define(0, mask.zext(width))
}

/// Whether the value's class has its bit set in `mask`. This sees subnormal numbers in every mode.
pub(super) fn is_in_classes<'a>(value: Term<'a>, mask: Term<'a>) -> Term<'a> {
    let mask = mask.zext(mask.width().max(CLASSES)).trunc(CLASSES);
    match mask.to_u64() {
        Some(classes) => compare::is_in_classes(value, classes as u32),
        None => value.terms().any((0..CLASSES).map(|at| mask.bit(at) & compare::is_in_classes(value, 1 << at))),
    }
}
