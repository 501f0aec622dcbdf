//! Integer casts, assertions about bits, and `G_FREEZE`.

use mirtv_ir::Flags;
use mirtv_machine::{Check, Lane, Origin, Result, Slot, Step, Table, Value};
use mirtv_term::Term;

use crate::arithmetic::wrap_poison;
use crate::ir;
use crate::lanes::{lane_bits, lane_count, map_lanes, map_uniform, require, same_types};

const HINT: Check = Check::Untestable("it only tells passes what they may assume");

pub(super) fn add_opcodes(table: &mut Table) {
    table.add("G_ANYEXT", ir("I=i", "zext"), |cx| extend(cx, |cx, a, width| cx.any_extend(a, width).into()));
    table.add("G_SEXT", ir("I=i", "sext"), |cx| extend(cx, |_, a, width| a.sext(width).into()));
    table.add("G_ZEXT", ir("I=i", "zext"), |cx| {
        extend(cx, |cx, a, width| Lane { bits: a.zext(width), poison: cx.flag_poison(Flags::NNEG, || a.sign()) })
    });
    table.add("G_SEXT_INREG", ir("i=i,#", "ashr(shl($1,sub(bits,$2)),sub(bits,$2))"), |cx| {
        let kept = low_bits(cx)?;
        map_uniform(cx, |_, [a]| a.trunc(kept).sext(a.width()))
    });
    table.add("G_TRUNC", ir("i=I", "trunc"), truncate);
    let saturating = [
        ("SSAT_S", true, true, "@llvm.smax(@llvm.smin($1,smax),smin)"),
        ("SSAT_U", true, false, "@llvm.smax(@llvm.smin($1,umax),0)"),
        ("USAT_U", false, false, "@llvm.umin($1,umax)"),
    ];
    for (name, from_signed, to_signed, clamp) in saturating {
        table.add(format!("G_TRUNC_{name}"), ir("i=I", format!("trunc({clamp})")), move |cx| {
            let width = narrower(cx)?;
            map_lanes(cx, |_, [a]| a.saturate(width, from_signed, to_signed))
        });
    }
    for (name, check) in [("G_INTTOPTR", ir("p=i", "inttoptr")), ("G_PTRTOINT", ir("i=p", "ptrtoint"))] {
        table.add(name, check, |cx| {
            let width = lane_bits(cx, 0)?;
            map_lanes(cx, |_, [a]| a.zext(width))
        });
    }
    for (name, signed) in [("G_ASSERT_ZEXT", false), ("G_ASSERT_SEXT", true)] {
        table.add(name, HINT, move |cx| {
            let kept = low_bits(cx)?;
            assert(cx, |a| loses_bits(a, kept, signed), |a| a.trunc(kept).extend(a.width(), signed))
        });
    }
    table.add("G_ASSERT_ALIGN", HINT, |cx| {
        let zeros = cx.imm_in(2, 1..)?.ilog2();
        assert(cx, |a| (a & !a.like(-1).shl_by(zeros)).nonzero(), |a| a)
    });
    table.add("G_CONSTANT_FOLD_BARRIER", HINT, |cx| forward(cx, 1));
    table.add("llvm.threadlocal.address", Check::Untestable("the harness has no thread-local storage"), |cx| {
        forward(cx, 2)
    });
    table.add("G_FREEZE", ir("i=i", "freeze"), freeze);
}

fn forward(cx: &mut Step, from: usize) -> Result<()> {
    let value = cx.value(from)?;
    cx.define_value(0, value)
}

/// The number of low bits that operand 2 speaks of.
fn low_bits(cx: &Step) -> Result<u32> {
    Ok(cx.imm_in(2, 1..=lane_bits(cx, 1)?.into())? as u32)
}

/// The width of the result's lanes, which must be below that of the operand's.
fn narrower(cx: &Step) -> Result<u32> {
    require(cx, lane_bits(cx, 0)? < lane_bits(cx, 1)? && lane_count(cx, 0)? == lane_count(cx, 1)?)?;
    lane_bits(cx, 0)
}

fn extend<'s, 'a>(cx: &mut Step<'s, 'a>, widen: fn(&mut Step<'s, 'a>, Term<'a>, u32) -> Lane<'a>) -> Result<()> {
    let width = lane_bits(cx, 0)?;
    require(cx, width > lane_bits(cx, 1)?)?;
    map_lanes(cx, |cx, [a]| widen(cx, a, width))
}

/// Whether `value` is not an extension of its low bits.
fn loses_bits(value: Term<'_>, kept: u32, signed: bool) -> Term<'_> {
    value.trunc(kept).extend(value.width(), signed).differs(value)
}

/// Defines a result that is all or part of operand `from`, and so is an input if that is.
pub(super) fn define_part<'a>(cx: &mut Step<'_, 'a>, index: usize, from: usize, value: Value<'a>) -> Result<()> {
    let origin = if cx.origin(from)? == Origin::Input { Origin::Input } else { Origin::Computed };
    cx.define_slot(index, Slot { value, origin })
}

fn truncate(cx: &mut Step) -> Result<()> {
    let width = narrower(cx)?;
    let lanes = cx.lanes(1)?.into_iter().map(|lane| {
        let broken = wrap_poison(cx, |signed| loses_bits(lane.bits, width, signed));
        Value::from(lane.map(|bits| bits.trunc(width)).poison_if(broken))
    });
    let value = Value::concat(&lanes.collect::<Vec<_>>());
    define_part(cx, 0, 1, value)
}

/// About an input, an assertion is a fact that the calling convention promises. Elsewhere it makes poison.
///
/// `spell` gives an equal value in which the fact shows. That helps a proof only if both sides spell it so.
fn assert<'a>(
    cx: &mut Step<'_, 'a>,
    is_false: impl Fn(Term<'a>) -> Term<'a>,
    spell: impl Fn(Term<'a>) -> Term<'a>,
) -> Result<()> {
    same_types(cx, 0, [1])?;
    if cx.origin(1)? != Origin::Input {
        return map_lanes(cx, |_, [bits]| Lane { bits, poison: is_false(bits) });
    }
    let value = cx.value(1)?;
    for lane in value.lanes(lane_bits(cx, 1)?) {
        cx.undefined_if(is_false(lane.bits) & !lane.poison, "a false assertion about an input")?;
    }
    let is_spelled = value.poison.is_zero() && cx.objects.spelling.shows_assertions;
    let bits = if is_spelled { cx.terms.concat(value.bits.lanes(lane_bits(cx, 1)?).map(spell)) } else { value.bits };
    define_part(cx, 0, 1, Value { bits, ..value })
}

fn freeze(cx: &mut Step) -> Result<()> {
    same_types(cx, 0, [1])?;
    let (terms, value) = (cx.terms, cx.value(1)?);
    if value.poison.is_zero() {
        return cx.define_value(0, value);
    }
    let lanes = value.lanes(lane_bits(cx, 0)?).into_iter().map(|Lane { bits, poison }| {
        if poison.is_zero() { bits } else { poison.select(cx.choose_about(bits, bits.width()), bits) }
    });
    let frozen = terms.concat(lanes);
    cx.define_value(0, frozen)
}
