//! Products, quotients and checksums.

use mirtv_machine::{Result, Step, Table};
use mirtv_term::Term;

use crate::form::Rows;
use crate::{SHARED, SIZES};

pub(super) fn add_opcodes(table: &mut Table) {
    for (name, subtracts) in [("ADD", false), ("SUB", true)] {
        for (size, r, _) in SIZES {
            let form = format!("{r} = {r} {r} {r}");
            table.row(format!("M{name}{size}rrr"), form, move |cx| accumulate(cx, false, subtracts));
        }
        table.row(format!("SM{name}Lrrr"), "x = w w x", move |cx| accumulate(cx, true, subtracts));
        table.row(format!("UM{name}Lrrr"), "x = w w x", move |cx| accumulate(cx, false, subtracts));
    }
    for (sign, signed) in [('S', true), ('U', false)] {
        table.row(format!("{sign}MULHrr"), "x = x x", move |cx| {
            let high = cx.bits(1)?.mul_high(cx.bits(2)?, signed);
            cx.define(0, high)
        });
        table.add(format!("llvm.aarch64.{sign}div").to_lowercase(), SHARED, move |cx| {
            let width = cx.width(0)?;
            let quotient = cx.read(2, width)?.div(cx.read(3, width)?, signed);
            cx.define(0, quotient)
        });
        for (size, r, _) in SIZES {
            table.row(format!("{sign}DIV{size}r"), format!("{r} = {r} {r}"), move |cx| {
                let quotient = cx.bits(1)?.div(cx.bits(2)?, signed);
                cx.define(0, quotient)
            });
        }
    }
    for (name, polynomial) in [("CRC32", 0xedb8_8320), ("CRC32C", 0x82f6_3b78)] {
        for (size, r, bits) in [('B', 'w', 8), ('H', 'w', 16), ('W', 'w', 32), ('X', 'x', 64)] {
            table.row(format!("{name}{size}rr"), format!("w = w {r}"), move |cx| {
                let sum = checksum(cx.bits(1)?, cx.bits(2)?.trunc(bits), polynomial);
                cx.define(0, sum)
            });
            let intrinsic = format!("llvm.aarch64.{name}{size}").to_lowercase();
            table.add(intrinsic, SHARED, move |cx| {
                let sum = checksum(cx.read(2, 32)?, cx.read(3, bits.max(32))?.trunc(bits), polynomial);
                cx.define(0, sum)
            });
        }
    }
}

/// Adds a product to the last operand, or takes it away. Factors that are narrower than the result are extended.
fn accumulate(cx: &mut Step, signed: bool, subtracts: bool) -> Result<()> {
    let (a, b, total) = (cx.bits(1)?, cx.bits(2)?, cx.bits(3)?);
    let product = a.extend(total.width(), signed) * b.extend(total.width(), signed);
    cx.define(0, if subtracts { total - product } else { total + product })
}

/// Takes in `data` from its lowest bit. The polynomial is written with its highest power in the lowest bit.
fn checksum<'a>(sum: Term<'a>, data: Term<'a>, polynomial: u32) -> Term<'a> {
    data.lanes(1).fold(sum, |sum, bit| sum.lshr_by(1) ^ (sum.bit(0) ^ bit).select(sum.like(polynomial), sum.like(0)))
}
