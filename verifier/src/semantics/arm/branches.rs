//! Branches, calls and returns.

use super::form::Rows;
use super::registers::LR;
use crate::machine::{Result, Step};
use crate::semantics::Table;

const LEAVES: &str = "it leaves the snippet";

pub(super) fn add_opcodes(table: &mut Table) {
    for name in ["BX_RET", "MOVPCLR", "tBX_RET"] {
        table.unrun_row(name, "pred", LEAVES, return_to_link);
    }
}

fn return_to_link(cx: &mut Step) -> Result<()> {
    let address = cx.read_unit(LR);
    cx.ret(Some(cx.pointer(address)))
}
