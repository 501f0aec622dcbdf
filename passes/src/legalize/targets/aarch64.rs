//! What is legal on AArch64.

use super::table::Row;
use crate::target::Processor;

pub(super) fn table<'r>(row: Row<'r>, _processor: Processor) -> Row<'r> {
    row.otherwise_legal()
}
