//! Opcodes of mirtv's own, which stand for the rest of a function around a rewrite.

use mirtv_ir::Operand;
use mirtv_machine::{Check, Event, EventKind, INPUT, Lane, Result, Step, Table, malformed};

use crate::lanes::{lane_bits, lane_count};

const OURS: Check = Check::Untestable("it is mirtv's own, and no instruction of any machine");

pub(super) fn add_opcodes(table: &mut Table) {
    table.add(INPUT, OURS, input);
    // `MIRTV_OUTPUT 3, implicit %0` sees its number, its operands and all of memory.
    table.add("MIRTV_OUTPUT", OURS, |cx| cx.show(Event::new(EventKind::Atomic, format!("exit {}", cx.imm(0)?))));
    table.add("MIRTV_ASSUME", OURS, assume);
    // It stands for new code that breaks a rule of Machine IR in the function that the rewrite was cut from.
    table.add("MIRTV_FAULT", OURS, |cx| match cx.operand(cx.instruction.defs)? {
        Operand::Other(why) => malformed(why.to_string()),
        _ => malformed("a fault with no reason"),
    });
}

/// `MIRTV_ASSUME %0, 15, 240` is undefined unless one of its masks has all the bits that are set in `%0`.
fn assume(cx: &mut Step) -> Result<()> {
    let (number, mut fits) = (cx.imm_bits(0, 64)?, cx.terms.truth(false));
    for index in 1..cx.explicit_operands() {
        fits = fits | (number & !cx.imm_bits(index, 64)?).equals_zero();
    }
    cx.undefined_if(!fits, "a false assumption")
}

fn input(cx: &mut Step) -> Result<()> {
    let event = Event::new(EventKind::Volatile, "an input").result(cx.width(0)?);
    if cx.imm(1)? == 0 {
        let bits = cx.event(event)?[0];
        return cx.define_value(0, bits);
    }
    let results = cx.event(event.result(lane_count(cx, 0)?))?;
    let lanes = results[0].lanes(lane_bits(cx, 0)?).zip(results[1].lanes(1));
    cx.define_lanes(0, lanes.map(|(bits, poison)| Lane { bits, poison }))
}
