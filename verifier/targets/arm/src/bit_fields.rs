//! Extension, bit fields, packing, reversal, saturation and arithmetic on the parts of a word.

use mirtv_arm_family::operands::constant;
use mirtv_arm_family::simd::halving_sub;
use mirtv_generic::lanes::require;
use mirtv_machine::{Result, Step, Table, malformed};
use mirtv_term::Term;

use crate::form::{Rows, cleared_field};
use crate::multiply::plain;
use crate::operands::word;
use crate::shifter::Shift;
use crate::{SHARED, both};

const SIGNS: [(char, bool); 2] = [('S', true), ('U', false)];

type Unary = for<'a> fn(Term<'a>) -> Term<'a>;

/// Thumb-1 has the first three.
const REORDERINGS: [(&str, Unary); 5] = [
    ("REV", |a| a.reverse(8)),
    ("REV16", |a| a.terms().concat(a.lanes(16).map(|half| half.reverse(8)))),
    ("REVSH", |a| a.trunc(16).reverse(8).sext(32)),
    ("RBIT", |a| a.reverse(1)),
    ("CLZ", |a| a.leading_zeros()),
];

pub(super) fn add_opcodes(table: &mut Table) {
    for (name, compute) in REORDERINGS {
        plain(table, name, 1, move |[a]| compute(a));
    }
    for (name, compute) in &REORDERINGS[..3] {
        table.row(format!("t{name}"), "r<8 = r<8 pred", move |cx| word(cx, 1).and_then(|a| cx.define(0, compute(a))));
    }
    for (sign, signed) in SIGNS {
        add_extensions(table, sign, signed);
        add_saturation(table, sign, signed);
        add_parallel(table, sign, signed);
        for (name, r) in both(&format!("{sign}BFX")) {
            table.row(name, format!("{r} = {r} 0..32 0..32 pred"), move |cx| extract(cx, signed));
        }
    }
    for (prefix, r) in both("") {
        table.row(format!("{prefix}BFC"), format!("{r} = {r}^0 field pred"), |cx| insert(cx, cx.terms.zero(32), 2));
        table.row(format!("{prefix}BFI"), format!("{r} = {r}^0 {r} field pred"), |cx| {
            word(cx, 2).and_then(|field| insert(cx, field, 3))
        });
        table.row(format!("{prefix}PKHBT"), format!("{r} = {r} {r} 0..32 pred"), |cx| pack(cx, Shift::Lsl));
        table.row(format!("{prefix}PKHTB"), format!("{r} = {r} {r} 1..33 pred"), |cx| pack(cx, Shift::Asr));
    }
    plain(table, "USAD8", 1, |[a, b]| sum_of_distances(a, b));
    plain(table, "USADA8", 1, |[a, b, total]| sum_of_distances(a, b) + total);
    plain(table, "QADD", 1, |[a, b]| a.saturating_add(b, true));
    plain(table, "QSUB", 1, |[a, b]| a.saturating_sub(b, true));
    plain(table, "QDADD", 1, |[a, b]| a.saturating_add(b.saturating_add(b, true), true));
    plain(table, "QDSUB", 1, |[a, b]| a.saturating_sub(b.saturating_add(b, true), true));
}

/// The low `bits` of each lane of the rotated source are extended, and perhaps added to the lanes of another.
fn add_extensions(table: &mut Table, sign: char, signed: bool) {
    for (size, bits, lane) in [("B", 8, 32), ("H", 16, 32), ("B16", 8, 16)] {
        for (verb, at) in [("", 1), ("A", 2)] {
            if lane == 16 {
                table.add(format!("llvm.arm.{sign}xt{verb}b16").to_lowercase(), SHARED, move |cx| {
                    let source = cx.read(at + 1, 32)?;
                    let total = if at == 2 { cx.read(2, 32)? } else { source.like(0) };
                    cx.define(0, add_extended(total, source, (bits, lane), signed))
                });
            }
            for (name, r) in both(&format!("{sign}XT{verb}{size}")) {
                table.row(name, format!("{r} = {}0..4 pred", format!("{r} ").repeat(at)), move |cx| {
                    let rotated = word(cx, at)?.rotate_right(cx.terms.int(32, 8 * cx.imm(at + 1)?));
                    let total = if at == 2 { word(cx, 1)? } else { rotated.like(0) };
                    cx.define(0, add_extended(total, rotated, (bits, lane), signed))
                });
            }
        }
        if lane == 32 {
            table.row(format!("t{sign}XT{size}"), "r<8 = r<8 pred", move |cx| {
                word(cx, 1).and_then(|value| cx.define(0, value.trunc(bits).extend(32, signed)))
            });
        }
    }
}

fn add_extended<'a>(total: Term<'a>, source: Term<'a>, (bits, lane): (u32, u32), signed: bool) -> Term<'a> {
    pairwise(total, source, lane, |total, part| total + part.trunc(bits).extend(lane, signed))
}

/// The nearest number to a signed word that `bits` bits can hold.
fn clamp(value: Term<'_>, bits: u32, signed: bool) -> Term<'_> {
    match bits {
        0 => value.like(0),
        32 => value,
        _ => value.saturate(bits, true, signed).extend(32, signed),
    }
}

fn sum_of_distances<'a>(a: Term<'a>, b: Term<'a>) -> Term<'a> {
    a.lanes(8).zip(b.lanes(8)).fold(a.like(0), |sum, (a, b)| sum + a.distance(b, false).zext(32))
}

fn pairwise<'a>(a: Term<'a>, b: Term<'a>, bits: u32, compute: impl Fn(Term<'a>, Term<'a>) -> Term<'a>) -> Term<'a> {
    a.terms().concat(a.lanes(bits).zip(b.lanes(bits)).map(|(a, b)| compute(a, b)))
}

fn add_saturation(table: &mut Table, sign: char, signed: bool) {
    for (name, r) in both(&format!("{sign}SAT")) {
        // Bit 5 of the shift makes it one to the right. Thumb-2 has none by 32.
        let shifts = if r == 't' { "0..32|33..64" } else { "0..64" };
        table.row(name, format!("{r} = 0..32 {r} {shifts} pred"), move |cx| {
            let (bits, value, shift) = (cx.imm(1)? as u32 + u32::from(signed), word(cx, 2)?, cx.imm(3)? as u32);
            let value = if shift < 32 { Shift::Lsl } else { Shift::Asr }.by_constant(cx, value, shift % 32)?.value;
            cx.define(0, clamp(value, bits, signed))
        });
    }
    table.add(format!("llvm.arm.{sign}sat").to_lowercase(), SHARED, move |cx| {
        let (value, bits) = (cx.read(2, 32)?, constant(cx, 3)?);
        require(cx, (0..32).contains(&bits.wrapping_sub(signed.into())))?;
        cx.define(0, clamp(value, bits as u32, signed))
    });
}

/// Adds or subtracts two lanes, which may be signed.
type Parallel = for<'a> fn(Term<'a>, Term<'a>, bool) -> Term<'a>;

/// Saturating and halving arithmetic on the bytes or halfwords of a word. None of it sets the GE flags.
fn add_parallel(table: &mut Table, sign: char, signed: bool) {
    let kinds: [(String, Parallel, Parallel); 2] = [
        (
            if signed { "Q" } else { "UQ" }.into(),
            |a, b, signed| a.saturating_add(b, signed),
            |a, b, signed| a.saturating_sub(b, signed),
        ),
        (format!("{sign}H"), |a, b, signed| a.average(b, signed, false), halving_sub),
    ];
    for (prefix, add, subtract) in kinds {
        for (verb, compute) in [("ADD", add), ("SUB", subtract)] {
            for bits in [8, 16] {
                plain(table, &format!("{prefix}{verb}{bits}"), 1, move |[a, b]| {
                    pairwise(a, b, bits, |a, b| compute(a, b, signed))
                });
            }
        }
        // The halves of the second source are exchanged.
        for (verb, low, high) in [("ASX", subtract, add), ("SAX", add, subtract)] {
            plain(table, &format!("{prefix}{verb}"), 1, move |[a, b]| {
                low(a.lane(0, 16), b.lane(1, 16), signed).concat(high(a.lane(1, 16), b.lane(0, 16), signed))
            });
        }
    }
}

/// The operand is one less than the width.
fn extract(cx: &mut Step, signed: bool) -> Result<()> {
    let (value, low, width) = (word(cx, 1)?, cx.imm(2)? as u32, cx.imm(3)? as u32 + 1);
    if low + width > 32 {
        return malformed(format!("{} is UNPREDICTABLE with a field that passes bit 31", cx.instruction.opcode));
    }
    cx.define(0, value.extract(low, width).extend(32, signed))
}

fn insert<'a>(cx: &mut Step<'_, 'a>, field: Term<'a>, mask: usize) -> Result<()> {
    let (low, width) = cleared_field(cx.imm(mask)? as u32).expect("the form admits only such masks");
    let inserted = word(cx, 1)?.insert(low, field.trunc(width));
    cx.define(0, inserted)
}

/// The shifted source gives the half that it is shifted towards.
fn pack(cx: &mut Step, shift: Shift) -> Result<()> {
    let (kept, other) = (word(cx, 1)?, word(cx, 2)?);
    let (shifted, half) = (shift.by_constant(cx, other, cx.imm(3)? as u32)?.value, u32::from(shift == Shift::Lsl));
    cx.define(0, kept.insert(16 * half, shifted.lane(half, 16)))
}
