//! Memory operands.

use std::fmt::{self, Formatter};

use super::instruction::symbol;
use super::{offset, quoted};
use crate::keywords::{ALIAS_METADATA, MEM_FLAGS, ORDERINGS};
use crate::{Function, MemFlags, MemOperand};

pub(super) fn operand(f: &mut Formatter, function: &Function, access: &MemOperand) -> fmt::Result {
    f.write_str("(")?;
    access.spelling.0.target_flags.iter().try_for_each(|flag| write!(f, "{flag} "))?;
    MEM_FLAGS
        .0
        .iter()
        .filter(|entry| access.flags.contains(entry.1))
        .try_for_each(|entry| write!(f, "{} ", entry.0))?;
    access.sync_scope.iter().try_for_each(|scope| write!(f, "syncscope({}) ", quoted(scope)))?;
    for ordering in [access.ordering, access.failure_ordering].into_iter().flatten() {
        write!(f, "{} ", ORDERINGS.word(ordering))?;
    }
    match access.ty {
        Some(ty) => write!(f, "({ty})")?,
        None => f.write_str("unknown-size")?,
    }
    pointer(f, function, access)?;
    properties(f, access)?;
    f.write_str(")")
}

fn pointer(f: &mut Formatter, function: &Function, access: &MemOperand) -> fmt::Result {
    let preposition = match (access.flags.contains(MemFlags::LOAD), access.flags.contains(MemFlags::STORE)) {
        (true, true) => "on",
        (true, false) => "from",
        (false, _) => "into",
    };
    match (&access.symbol, &access.spelling.0.pointer) {
        (Some(object), _) => write!(f, " {preposition} {}", symbol(function, object))?,
        (None, Some(value)) => write!(f, " {preposition} {value}")?,
        (None, None) if access.offset != 0 => write!(f, " {preposition} unknown-address")?,
        (None, None) => {}
    }
    write!(f, "{}", offset(access.offset))
}

fn properties(f: &mut Formatter, access: &MemOperand) -> fmt::Result {
    let spelling = &access.spelling.0;
    let alignment = access.alignment.max(1);
    if alignment != access.natural_alignment() {
        write!(f, ", align {alignment}")?;
    }
    if spelling.base_alignment > alignment && access.alignment_from(spelling.base_alignment) == alignment {
        write!(f, ", basealign {}", spelling.base_alignment)?;
    }
    let still_holds = |kind: &str| match kind {
        "range" => !access.range.is_empty(),
        _ => access.flags.contains(MemFlags::ALIAS_INFO) || !ALIAS_METADATA.contains(&kind),
    };
    for (kind, node) in spelling.metadata.iter().filter(|(kind, _)| still_holds(kind)) {
        write!(f, ", !{kind} {node}")?;
    }
    if access.address_space == 0 { Ok(()) } else { write!(f, ", addrspace {}", access.address_space) }
}
