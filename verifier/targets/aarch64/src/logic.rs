//! Bitwise operations, and moves of immediates.

use mirtv_arm_family::nzcv;
use mirtv_machine::{Result, Step, Table, malformed};
use mirtv_term::Term;

use crate::arithmetic::{Second, plain, shifted, shifts};
use crate::form::Rows;
use crate::registers::NZCV;
use crate::{SIZES, addresses};

type Combine = for<'a> fn(Term<'a>, Term<'a>) -> Term<'a>;

/// Each operation's name, the name of its twin that inverts the second operand, and whether they set the flags.
const OPERATIONS: [(&str, &str, bool, Combine); 4] = [
    ("AND", "BIC", false, |a, b| a & b),
    ("ANDS", "BICS", true, |a, b| a & b),
    ("ORR", "ORN", false, |a, b| a | b),
    ("EOR", "EON", false, |a, b| a ^ b),
];

pub(super) fn add_opcodes(table: &mut Table) {
    for (size, r, width) in SIZES {
        for (name, inverting, sets_flags, combine) in OPERATIONS {
            let mut row = |name: String, form: String, second: Second, inverts: bool| {
                table.row(name, form, move |cx| {
                    let (a, b) = (cx.bits(1)?, second(cx)?);
                    let result = combine(a, if inverts { !b } else { b });
                    if sets_flags {
                        cx.define_unit(NZCV, nzcv::of_result(result))?;
                    }
                    cx.define(0, result)
                });
            };
            let stack = if sets_flags { "" } else { "sp" };
            row(format!("{name}{size}ri"), format!("{r}{stack} = {r} 0..{}", 128 * width), bitmask, false);
            for (name, inverts) in [(name, false), (inverting, true)] {
                row(format!("{name}{size}rr"), format!("{r} = {r} {r}"), plain, inverts);
                row(format!("{name}{size}rs"), format!("{r} = {r} {r} {}", shifts(width, 4)), shifted, inverts);
            }
        }
        let half = format!("0..65536 {}", if width == 32 { "0|16" } else { "0|16|32|48" });
        table.row(format!("MOVZ{size}i"), format!("{r} = {half}"), move |cx| {
            let moved = place_half(cx, cx.terms.zero(width), 1)?;
            cx.define(0, moved)
        });
        table.row(format!("MOVN{size}i"), format!("{r} = {half}"), move |cx| {
            let moved = place_half(cx, cx.terms.zero(width), 1)?;
            cx.define(0, !moved)
        });
        table.row(format!("MOVK{size}i"), format!("{r} = {r}^0 {half}"), |cx| {
            let kept = cx.bits(1)?;
            let moved = place_half(cx, kept, 2)?;
            cx.define(0, moved)
        });
        table.row(format!("MOVi{width}imm"), format!("{r} = any"), move |cx| {
            cx.imm_bits(1, width).and_then(|number| cx.define(0, number))
        });
    }
}

/// `whole` with the 16 bits of operand `index` at the place that the next operand gives.
fn place_half<'a>(cx: &mut Step<'_, 'a>, whole: Term<'a>, index: usize) -> Result<Term<'a>> {
    let half = match cx.symbol(index) {
        Ok(_) => addresses::half(cx, index, cx.imm(index + 1)?)?,
        Err(_) => cx.terms.int(16, cx.imm(index)?),
    };
    Ok(whole.insert(cx.imm(index + 1)? as u32, half))
}

/// A rotated run of ones in an element of 2 to 64 bits, repeated. The immediate holds the fields N, immr and imms.
fn bitmask<'a>(cx: &mut Step<'_, 'a>) -> Result<Term<'a>> {
    let encoded = cx.imm(2)? as u32;
    let (n, rotation, length) = (encoded >> 12, encoded >> 6 & 63, encoded & 63);
    let element = 1 << (n << 6 | !length & 63).checked_ilog2().unwrap_or(0);
    let ones = length % element + 1;
    if ones == element {
        return malformed(format!("{} has a reserved bitmask immediate", cx.instruction.opcode));
    }
    let run = cx.terms.ones(ones).zext(element);
    Ok(run.rotate_right(run.like(rotation % element)).splat(cx.width(0)? / element))
}
