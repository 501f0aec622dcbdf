//! The pseudos that stand for the three instructions of a memory copy or fill.

use mirtv_generic::lanes::scalar;
use mirtv_generic::memory_ranges::{copy, fill};
use mirtv_machine::{Result, Step, Table};

use crate::arithmetic::TOO_NEW;
use crate::form::Rows;
use crate::registers::NZCV;

pub(super) fn add_opcodes(table: &mut Table) {
    for (name, may_overlap) in [("MOPSMemoryCopyPseudo", false), ("MOPSMemoryMovePseudo", true)] {
        table.unrun_row(name, "x x x = x^0 x^1 x^2", TOO_NEW, move |cx| {
            let (to, from, length) = (scalar(cx, 3)?, scalar(cx, 4)?, scalar(cx, 5)?);
            copy(cx, to, from, length, may_overlap)?;
            lose_results(cx, 3)
        });
    }
    table.unrun_row("MOPSMemorySetPseudo", "x x = x^0 x^1 x", TOO_NEW, |cx| {
        let (to, length, byte) = (scalar(cx, 2)?, scalar(cx, 3)?, scalar(cx, 4)?);
        fill(cx, to, byte, length)?;
        lose_results(cx, 2)
    });
}

/// What is left in the registers and the flags depends on the processor.
fn lose_results(cx: &mut Step, results: usize) -> Result<()> {
    for index in 0..results {
        let left = cx.choose(64);
        cx.define(index, left)?;
    }
    let flags = cx.choose(4);
    cx.define_unit(NZCV, flags)
}
