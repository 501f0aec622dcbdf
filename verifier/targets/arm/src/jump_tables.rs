//! Jumps through tables, and the tables that lie among the code.

use mirtv_ir::{Block, Instruction, Operand, Reg, Symbol};
use mirtv_machine::{Breach, Program, Result, Step, Table, malformed};
use mirtv_term::Term;

use crate::addresses::LINKED;
use crate::form::{Rows, number};
use crate::islands::{alignment, has_islands};
use crate::operands::{overwrite, word};
use crate::registers::PC;
use crate::transfers::add_mode_2;

pub(super) fn add_opcodes(table: &mut Table) {
    table.unrun_row("BR_JTm_rs", "r r any symbol", LINKED, |cx| {
        let base = word(cx, 0)?;
        add_mode_2(cx, base, 1).and_then(|entry| jump_by_entry(cx, entry, 3))
    });
    table.unrun_row("BR_JTm_i12", "r any symbol", LINKED, |cx| {
        let entry = word(cx, 0)?.plus(cx.imm(1)?);
        jump_by_entry(cx, entry, 2)
    });
    // The table is made of branches. A later pass may go by the index alone, so the two must agree.
    table.unrun_row("t2BR_JT", "r r symbol", LINKED, |cx| {
        let (entry, index) = (word(cx, 0)?, word(cx, 1)?);
        let expected = cx.symbol_address(2, 32)? + index.shl_by(2);
        cx.undefined_if(entry.differs(expected), "a jump through something other than its table")?;
        jump_by_index(cx, index, 2)
    });
    for name in ["BR_JTr", "tBR_JTr"] {
        table.unrun_row(name, "r symbol", LINKED, |cx| word(cx, 0).and_then(|loaded| jump_by_contents(cx, loaded, 1)));
    }
    table.unrun_row("BR_JTadd", "r r symbol", LINKED, |cx| {
        let destination = word(cx, 0)? + word(cx, 1)?;
        jump_by_contents(cx, destination, 2)
    });
    for name in ["t2TBB_JT", "t2TBH_JT"] {
        table.unrun_row(name, "", LINKED, jump_by_offset);
    }
    // Thumb-1 has no such instruction, and works the destination out in the index register.
    for name in ["tTBB_JT", "tTBH_JT"] {
        table.unrun_row(name, "", LINKED, |cx| {
            jump_by_offset(cx)?;
            let Reg::Physical(index) = &cx.reg(1)?.reg else { return malformed("a table's index is in no register") };
            overwrite(cx, index).and_then(|()| overwrite(cx, "cpsr"))
        });
    }
}

/// The operands are the table's address or `pc`, the index, the table and a label. [`breaches`] checks `pc` and the label.
fn jump_by_offset(cx: &mut Step) -> Result<()> {
    if number(cx, 0) != Some(PC) {
        let is_elsewhere = word(cx, 0)?.differs(cx.symbol_address(2, 32)?);
        cx.undefined_if(is_elsewhere, "a jump through something other than its table")?;
    }
    cx.ignore_operands_from(3);
    word(cx, 1).and_then(|index| jump_by_index(cx, index, 2))
}

fn jump_by_entry<'a>(cx: &mut Step<'_, 'a>, entry: Term<'a>, table: usize) -> Result<()> {
    let offset = entry - cx.symbol_address(table, 32)?;
    cx.undefined_if(offset.trunc(2).nonzero(), "a jump through something other than its table")?;
    jump_by_index(cx, offset.lshr_by(2), table)
}

/// Jumps to what an ordinary load has taken from the table. Memory does not know the table's contents, so the
/// destination serves only to tell its entries apart, and each side's own table says where that entry leads.
fn jump_by_contents<'a>(cx: &mut Step<'_, 'a>, destination: Term<'a>, table: usize) -> Result<()> {
    cx.approximate("the contents of a jump table are not in memory");
    let start = cx.symbol_address(table, 32)?;
    jump_by_index(cx, cx.terms.apply("the entry that holds this", 32, &[start, destination - start]), table)
}

fn jump_by_index<'a>(cx: &mut Step<'_, 'a>, index: Term<'a>, table: usize) -> Result<()> {
    let address = cx.jump_table_entry(table, cx.pointer(index), 32)?;
    cx.jump_to_address(address.into())
}

/// The place among the function's tables of the one that an instruction names.
pub(super) fn table_of(instruction: &Instruction) -> Option<u32> {
    instruction.operands.iter().find_map(|operand| match operand {
        Operand::Symbol(table) if let Symbol::JumpTable(index) = table.symbol => Some(index),
        _ => None,
    })
}

/// The opcode of the table that a jump can read.
fn format_for(jump: &Instruction) -> Option<&'static str> {
    Some(match jump.opcode.as_str() {
        "BR_JTr" | "BR_JTadd" | "BR_JTm_i12" | "BR_JTm_rs" | "tBR_JTr" => "JUMPTABLE_ADDRS",
        "t2BR_JT" => "JUMPTABLE_INSTS",
        "tTBB_JT" | "t2TBB_JT" => "JUMPTABLE_TBB",
        "tTBH_JT" | "t2TBH_JT" => "JUMPTABLE_TBH",
        _ => return None,
    })
}

/// Whether `table` begins where `pc` points in the jump. Thumb-1's sequence ends on a word boundary.
fn follows(jump: &Instruction, table: &Instruction, block: &Block, next: Option<&Block>) -> bool {
    let is = |found: Option<&Instruction>, wanted| found.is_some_and(|found| std::ptr::eq(found, wanted));
    let boundary = if jump.opcode.starts_with("t2") { 2 } else { 4 };
    is(block.instructions.last(), jump)
        && next.is_some_and(|next| is(next.instructions.first(), table) && alignment(next) <= boundary)
}

/// Once tables are in the code, each jump must find its own there, in the format that it reads.
pub(super) fn breaches(program: &Program) -> Vec<Breach> {
    let function = program.function;
    if function.jump_tables.is_empty() {
        return Vec::new();
    }
    let (is_inline, are_placed) = (function.jump_table_kind.as_deref() == Some("inline"), has_islands(function));
    let tables: Vec<_> = function.instructions().filter(|found| found.opcode.starts_with("JUMPTABLE_")).collect();
    let (mut found, mut taken) = (Vec::new(), Vec::new());
    for (index, block) in function.blocks.iter().enumerate() {
        for (jump, format) in block.instructions.iter().filter_map(|jump| Some((jump, format_for(jump)?))) {
            // A table in the code is rewritten to suit its jump.
            found.extend(taken.contains(&table_of(jump)).then(|| Breach::doubt(jump, "two jumps share a table")));
            taken.push(table_of(jump));
            let has_offsets = format.starts_with("JUMPTABLE_TB");
            let is_from_pc =
                matches!(jump.operands.first(), Some(Operand::Reg(base)) if base.reg == Reg::Physical("pc".into()));
            let rule = match tables.iter().find(|table| table_of(table) == table_of(jump)) {
                _ if !is_inline => "a jump's table is not to be put in the code",
                None if has_offsets || are_placed => "a jump's table is not in the code",
                Some(table) if table.opcode != format => "a jump's table has entries of another kind",
                Some(table) if has_offsets && table.operands.first() != jump.operands.get(3) => {
                    "a table's offsets are from another place than its jump"
                }
                Some(table) if is_from_pc && !follows(jump, table, block, function.blocks.get(index + 1)) => {
                    "a table does not follow the jump that finds it by pc"
                }
                _ => continue,
            };
            found.push(Breach::fault(jump, rule));
        }
    }
    found
}
