//! Conditional selects and compares.

use mirtv_arm_family::nzcv;
use mirtv_machine::{Lane, Result, Step, Table};
use mirtv_term::Term;

use crate::SIZES;
use crate::form::Rows;
use crate::registers::NZCV;

type Alter = for<'a> fn(Term<'a>) -> Term<'a>;

const SELECTS: [(&str, Alter); 4] =
    [("CSEL", |other| other), ("CSINC", |other| other.plus(1)), ("CSINV", |other| !other), ("CSNEG", |other| -other)];

pub(super) fn add_opcodes(table: &mut Table) {
    for (size, r, _) in SIZES {
        for (name, alter) in SELECTS {
            table.row(format!("{name}{size}r"), format!("{r} = {r} {r} 0..16"), move |cx| select(cx, alter));
        }
        for (name, adds) in [("CCMP", false), ("CCMN", true)] {
            table.row(format!("{name}{size}r"), format!("{r} {r} 0..16 0..16"), move |cx| compare(cx, adds));
            table.row(format!("{name}{size}i"), format!("{r} 0..32 0..16 0..16"), move |cx| compare(cx, adds));
        }
    }
}

/// Whether the flags meet the condition in operand `index`.
pub(super) fn holds<'a>(cx: &mut Step<'_, 'a>, index: usize) -> Result<Term<'a>> {
    Ok(nzcv::satisfy(cx.read_unit(NZCV), cx.imm_below(index, 16)?))
}

/// The first operand if the condition holds, else the second, altered. The one that is not taken may be poison.
pub(super) fn select(cx: &mut Step, alter: Alter) -> Result<()> {
    let (taken, other) = (cx.value(1)?.as_lane(), cx.value(2)?.as_lane());
    let result = Lane::select(holds(cx, 3)?, taken, other.map(alter));
    let result = cx.bits_of(result.into());
    cx.define(0, result)
}

/// Sets the flags to `compared` if the condition in operand 3 holds, and else to operand 2.
pub(super) fn set_flags_if<'a>(cx: &mut Step<'_, 'a>, compared: Lane<'a>) -> Result<()> {
    let flags = Lane::select(holds(cx, 3)?, compared, cx.terms.int(4, cx.imm(2)?).into());
    let flags = cx.bits_of(flags.into());
    cx.define_unit(NZCV, flags)
}

fn compare(cx: &mut Step, adds: bool) -> Result<()> {
    let a = cx.value(0)?.as_lane();
    let b = match cx.imm(1) {
        Ok(constant) => a.bits.like(constant).into(),
        Err(_) => cx.value(1)?.as_lane(),
    };
    let flags = a.map(|a| if adds { nzcv::of_adding(a, b.bits) } else { a.flags_of_subtracting(b.bits) });
    set_flags_if(cx, flags.poison_if(b.poison))
}
