//! What is legal on 32-bit ARM.

use super::table::Row;
use crate::target::Processor;

pub(super) fn table<'r>(row: Row<'r>, _processor: Processor) -> Row<'r> {
    row.otherwise_legal()
}
