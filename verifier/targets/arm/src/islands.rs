//! Islands: constants and jump tables that lie among the code, and the labels by which the code finds them.

use std::collections::BTreeSet;

use mirtv_ir::{Block, Function, Instruction, Operand, PoolEntry, Symbol};
use mirtv_machine::{Breach, Program, Table, malformed};

use crate::addresses::pc_label;
use crate::form::Rows;
use crate::jump_tables::table_of;

const CONSTANT: &str = "CONSTPOOL_ENTRY";

/// Each with the bytes of one entry.
const TABLES: [(&str, u64); 4] =
    [("JUMPTABLE_ADDRS", 4), ("JUMPTABLE_INSTS", 4), ("JUMPTABLE_TBB", 1), ("JUMPTABLE_TBH", 2)];

pub(super) fn add_opcodes(table: &mut Table) {
    for name in TABLES.map(|(name, _)| name).into_iter().chain([CONSTANT]) {
        table.unrun_row(name, "", "it is data", |_| malformed("control runs into an island"));
    }
}

pub(super) fn is_data(instruction: &Instruction) -> bool {
    instruction.opcode == CONSTANT || TABLES.iter().any(|&(name, _)| instruction.opcode == name)
}

pub(super) fn has_islands(function: &Function) -> bool {
    function.instructions().any(is_data)
}

/// What the block's label asks for, in bytes.
pub(super) fn alignment(block: &Block) -> u64 {
    block.attributes.0.iter().find_map(|attribute| attribute.strip_prefix("align ")?.trim().parse().ok()).unwrap_or(1)
}

/// What the assembler knows a piece of data by.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Label {
    Constant(i64),
    Table(u32),
}

fn pool_operand<'f>(function: &'f Function, instruction: &Instruction) -> Option<&'f PoolEntry> {
    instruction.operands.iter().find_map(|operand| match operand {
        Operand::Symbol(entry) if let Symbol::Constant(index) = entry.symbol => {
            Some(&function.constants[index as usize])
        }
        _ => None,
    })
}

/// The label that a piece of data has, or that an instruction refers to.
pub(super) fn label(function: &Function, instruction: &Instruction) -> Option<Label> {
    match instruction.operands.first() {
        Some(&Operand::Imm(label)) if instruction.opcode == CONSTANT => Some(Label::Constant(label)),
        _ => (pool_operand(function, instruction).map(|entry| Label::Constant(entry.number.into())))
            .or_else(|| table_of(instruction).map(Label::Table)),
    }
}

/// How many bytes a piece of data takes. A constant that the parser cannot read has the size that is stated for it.
pub(super) fn size(function: &Function, data: &Instruction) -> Option<u64> {
    if let Some(&(_, bytes)) = TABLES.iter().find(|&&(name, _)| data.opcode == name) {
        return Some(bytes * function.jump_tables[table_of(data)? as usize].blocks.len() as u64);
    }
    let entry = pool_operand(function, data).filter(|_| data.opcode == CONSTANT)?;
    match (&entry.value, data.operands.get(2)) {
        (Some(value), _) => Some(value.bytes.len() as u64),
        _ if entry.target_specific => Some(4),
        (None, Some(&Operand::Imm(stated))) => u32::try_from(stated).ok().map(u64::from),
        _ => None,
    }
}

/// A constant is only as aligned as its block and the data before it make it.
fn misaligned<'f>(function: &'f Function, block: &'f Block) -> impl Iterator<Item = &'f Instruction> {
    let (boundary, mut offset) = (alignment(block), Some(0));
    block.instructions.iter().filter(move |found| {
        let start = offset;
        offset = start.and_then(|start| Some(start + size(function, found)?));
        let Some(entry) = pool_operand(function, found).filter(|_| found.opcode == CONSTANT) else { return false };
        entry.alignment > boundary || !start.is_some_and(|start| start.is_multiple_of(entry.alignment))
    })
}

pub(super) fn breaches(program: &Program) -> Vec<Breach> {
    let (function, mut found) = (program.function, Vec::new());
    let mut pc_labels = BTreeSet::new();
    let repeats =
        function.instructions().filter(|reader| pc_label(reader).is_some_and(|label| !pc_labels.insert(label)));
    found.extend(repeats.map(|reader| Breach::fault(reader, "two instructions have the same pc label")));
    if !has_islands(function) {
        return found;
    }
    let mut placed = BTreeSet::new();
    for data in function.instructions().filter(|found| is_data(found)) {
        if label(function, data).is_some_and(|label| !placed.insert(label)) {
            found.push(Breach::fault(data, "two entries of islands have the same label"));
        }
    }
    for user in function.instructions() {
        if matches!(label(function, user), Some(label @ Label::Constant(_)) if !placed.contains(&label)) {
            found.push(Breach::fault(user, "a constant is in no island"));
        }
    }
    let entries = function.blocks.iter().flat_map(|block| misaligned(function, block));
    found.extend(entries.map(|entry| Breach::fault(entry, "an island does not align its constant")));
    found
}
