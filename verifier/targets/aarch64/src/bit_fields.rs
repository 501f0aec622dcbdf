//! Shifts, bit fields, and counting and reordering bits.

use mirtv_machine::{Result, Step, Table};
use mirtv_term::Term;

use crate::SIZES;
use crate::arithmetic::TOO_NEW;
use crate::form::Rows;

type Unary = for<'a> fn(Term<'a>) -> Term<'a>;
type Binary = for<'a> fn(Term<'a>, Term<'a>) -> Term<'a>;

const SHIFTS: [(&str, Binary); 4] = [
    ("LSLV", |value, amount| value.shl(masked(amount))),
    ("LSRV", |value, amount| value.lshr(masked(amount))),
    ("ASRV", |value, amount| value.ashr(masked(amount))),
    ("RORV", |value, amount| value.rotate_right(amount)),
];

const UNARY: [(&str, Unary); 5] = [
    ("CLZ", |value| value.leading_zeros()),
    ("CLS", |value| value.leading_sign_bits()),
    ("RBIT", |value| value.reverse(1)),
    ("REV", |value| value.reverse(8)),
    ("REV16", |value| swap_bytes_within(value, 16)),
];

/// From the extension for common short sequences.
const SHORT_SEQUENCES: [(&str, Unary); 3] =
    [("ABS", |value| value.abs()), ("CNT", |value| value.count_ones()), ("CTZ", |value| value.trailing_zeros())];

pub(super) fn add_opcodes(table: &mut Table) {
    for (size, r, width) in SIZES {
        for (name, shift) in SHIFTS {
            table.row(format!("{name}{size}r"), format!("{r} = {r} {r}"), move |cx| {
                let shifted = shift(cx.bits(1)?, cx.bits(2)?);
                cx.define(0, shifted)
            });
        }
        for (name, compute) in UNARY {
            table.row(format!("{name}{size}r"), format!("{r} = {r}"), move |cx| unary(cx, compute));
        }
        for (name, compute) in SHORT_SEQUENCES {
            table.unrun_row(format!("{name}{size}r"), format!("{r} = {r}"), TOO_NEW, move |cx| unary(cx, compute));
        }
        let places = format!("0..{width} 0..{width}");
        for (name, signed) in [("UBFM", false), ("SBFM", true)] {
            table.row(format!("{name}{size}ri"), format!("{r} = {r} {places}"), move |cx| {
                let (field, low) = field(cx, 1)?;
                cx.define(0, field.extend(width, signed).shl_by(low))
            });
        }
        table.row(format!("BFM{size}ri"), format!("{r} = {r}^0 {r} {places}"), |cx| {
            let (kept, (field, low)) = (cx.bits(1)?, field(cx, 2)?);
            cx.define(0, kept.insert(low, field))
        });
        table.row(format!("EXTR{size}rri"), format!("{r} = {r} {r} 0..{width}"), move |cx| {
            let (high, low) = (cx.bits(1)?, cx.bits(2)?);
            cx.define(0, low.concat(high).extract(cx.imm(3)? as u32, width))
        });
    }
    table.row("REV32Xr", "x = x", |cx| unary(cx, |value| swap_bytes_within(value, 32)));
}

fn masked(amount: Term<'_>) -> Term<'_> {
    amount & amount.like(amount.width() - 1)
}

fn swap_bytes_within(value: Term<'_>, bits: u32) -> Term<'_> {
    value.terms().concat(value.lanes(bits).map(|lane| lane.reverse(8)))
}

fn unary(cx: &mut Step, compute: Unary) -> Result<()> {
    let result = compute(cx.bits(1)?);
    cx.define(0, result)
}

/// The field that a bit-field move takes from operand `index`, and the place where it goes.
fn field<'a>(cx: &mut Step<'_, 'a>, index: usize) -> Result<(Term<'a>, u32)> {
    let (source, rotation, top) = (cx.bits(index)?, cx.imm(index + 1)? as u32, cx.imm(index + 2)? as u32);
    Ok(if top >= rotation {
        (source.extract(rotation, top - rotation + 1), 0)
    } else {
        (source.trunc(top + 1), source.width() - rotation)
    })
}
