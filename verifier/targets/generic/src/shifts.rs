//! Shifts, rotations and bit fields. An amount is unsigned, and its type need not be that of the value.

use mirtv_ir::Flags;
use mirtv_machine::{Check, Lane, Step, Table};
use mirtv_term::Term;

use crate::arithmetic::wrap_poison;
use crate::lanes::{at_least, map_lanes, same_types};
use crate::{SIGNS, intrinsic, ir};

/// No machine here shifts in a register narrower than this.
const NARROWEST_REGISTER: u32 = 32;

#[derive(Clone, Copy)]
pub enum Shift {
    Left,
    Right { signed: bool },
}

pub(super) fn add_opcodes(table: &mut Table) {
    let (logical, arithmetic) = (Shift::Right { signed: false }, Shift::Right { signed: true });
    for (name, kind) in [("SHL", Shift::Left), ("LSHR", logical), ("ASHR", arithmetic)] {
        add(table, format!("G_{name}"), ir("i=i,i", name.to_lowercase()), move |cx, [a, by]| shift(cx, kind, a, by));
    }
    add(table, "G_ROTL".into(), ir("i=i,i", "@llvm.fshl($1,$1,$2)"), |_, [a, by]| a.funnel_left(a, by).into());
    add(table, "G_ROTR".into(), ir("i=i,i", "@llvm.fshr($1,$1,$2)"), |_, [a, by]| a.rotate_right(by).into());
    table.add("G_FSHL", intrinsic("i=i,i,i", "fshl"), |cx| {
        same_types(cx, 0, [1, 2])?;
        map_lanes(cx, |_, [high, low, by]| high.funnel_left(low, by))
    });
    table.add("G_FSHR", intrinsic("i=i,i,i", "fshr"), |cx| {
        same_types(cx, 0, [1, 2])?;
        map_lanes(cx, |_, [high, low, by]| low.funnel_right(high, by))
    });
    for (sign, signed) in SIGNS {
        let check = intrinsic("i=i,i", format!("{sign}shl.sat"));
        add(table, format!("G_{sign}SHLSAT"), check, move |_, [a, by]| {
            amount(by, a.width()).map(|by| a.saturating_shl(by, signed))
        });
        let right = if signed { "ashr" } else { "lshr" };
        let check = ir("i=i,i,i", format!("{right}(shl($1,sub(sub(bits,$2),$3)),sub(bits,$3))"));
        add(table, format!("G_{sign}BFX"), check, move |_, [a, low, size]| bit_field(a, low, size, signed));
    }
}

/// Adds an opcode whose first input has the type of its result.
fn add<const N: usize>(
    table: &mut Table,
    name: String,
    check: Check,
    compute: impl for<'a> Fn(&mut Step<'_, 'a>, [Term<'a>; N]) -> Lane<'a> + Send + Sync + 'static,
) {
    table.add(name, check, move |cx| {
        same_types(cx, 0, [1])?;
        map_lanes(cx, &compute)
    });
}

/// An amount at the width of the value, poison if it is too large. It then has the bits that a machine would look
/// at, so that the two sides of a selection compute the same.
fn amount(by: Term<'_>, width: u32) -> Lane<'_> {
    let used = width.next_power_of_two().max(NARROWEST_REGISTER).ilog2();
    Lane { bits: by.zext(used).zext(width), poison: at_least(by, width) }
}

pub fn shift<'a>(cx: &mut Step<'_, 'a>, kind: Shift, value: Term<'a>, by: Term<'a>) -> Lane<'a> {
    let Lane { bits: by, poison } = amount(by, value.width());
    let (bits, broken) = match kind {
        Shift::Left => (value.shl(by), wrap_poison(cx, |signed| value.shl_overflows(by, signed))),
        Shift::Right { signed } => {
            let bits = value.shr(by, signed);
            (bits, cx.flag_poison(Flags::EXACT, || (value & !value.like(-1).shl(by)).nonzero()))
        }
    };
    Lane { bits, poison: poison | broken }
}

/// Poison if the field is empty or passes the top bit.
fn bit_field<'a>(value: Term<'a>, low: Term<'a>, size: Term<'a>, signed: bool) -> Lane<'a> {
    let (width, wide) = (value.width(), low.width().max(size.width()) + 1);
    let poison = size.equals_zero() | at_least(low.zext(wide) + size.zext(wide), width + 1);
    let unused = amount(value.terms().int(32, width) - size.zext(32), width).bits;
    Lane { bits: value.shr(amount(low, width).bits, signed).shl(unused).shr(unused, signed), poison }
}
