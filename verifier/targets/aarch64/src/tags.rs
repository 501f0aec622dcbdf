//! Stores of allocation tags. Any later access may be checked against one, so each is an event that sees memory.

use mirtv_machine::{Event, EventKind, Result, Step, Strength, Table, Value};
use mirtv_term::Term;

use crate::form::Rows;
use crate::transfers::Mode;

const TAGGED: &str = "it needs memory that has tags";
const GRANULE: u32 = 16;

pub(super) fn add_opcodes(table: &mut Table) {
    let modes = [
        (["i", "i"], Mode::Offset(GRANULE), ["", "xsp"]),
        (["PreIndex", "pre"], Mode::PreIndex(GRANULE), ["xsp", "xsp^0"]),
        (["PostIndex", "post"], Mode::PostIndex(GRANULE), ["xsp", "xsp^0"]),
    ];
    for ([ending, pair_ending], mode, [result, base]) in modes {
        let first = usize::from(mode.writes_back());
        for (stem, granules, clears) in [("STG", 1, false), ("ST2G", 2, false), ("STZG", 1, true), ("STZ2G", 2, true)] {
            table.unrun_row(format!("{stem}{ending}"), format!("{result} = xsp {base} -256..256"), TAGGED, move |cx| {
                let (source, zeros) = (cx.bits(first)?, cx.terms.zero(8 * GRANULE * granules).into());
                store(cx, (mode, first + 1), granules, Some(source), clears.then_some(zeros))
            });
        }
        table.unrun_row(format!("STGP{pair_ending}"), format!("{result} = x x {base} -64..64"), TAGGED, move |cx| {
            let pair = Value::concat(&[cx.value(first)?, cx.value(first + 1)?]);
            store(cx, (mode, first + 2), 1, None, Some(pair))
        });
    }
}

/// The tag is that of `source`, or else of the address. `base` is the place of the first operand of the address.
fn store<'a>(
    cx: &mut Step<'_, 'a>,
    (mode, base): (Mode, usize),
    granules: u32,
    source: Option<Term<'a>>,
    data: Option<Value<'a>>,
) -> Result<()> {
    let (address, moved) = mode.address(cx, base, GRANULE)?;
    let (pointer, tag) = (cx.pointer(address), cx.tainted(source.unwrap_or(address).extract(56, 4)));
    if matches!(mode, Mode::PreIndex(_)) && source.is_some() {
        cx.approximate("a tag changes with its address only if a carry reaches it");
    }
    let event = Event::new(EventKind::Atomic, format!("a store of {granules} allocation tags"));
    cx.event(event.arg("the address", pointer).arg("the tag", tag))?;
    match data {
        Some(data) => cx.store_value(pointer, data, Strength::empty())?,
        None => _ = cx.touch(pointer, pointer.bits.like(16 * granules), true)?,
    }
    if mode.writes_back() { cx.define(0, moved) } else { Ok(()) }
}
