//! Registers that are chosen by an index at run time.
//!
//! An index that leaves the tuple reaches whatever register lies there. Such a read gives an unspecified value, and
//! such a write leaves the whole tuple unspecified: what else it might overwrite is not modelled.

use mirtv_ir::{Operand, Reg, RegFlags};
use mirtv_machine::{Result, Step, Table, malformed, unsupported};
use mirtv_term::Term;

use crate::NO_EMULATOR;
use crate::operands::source;
use crate::registers::M0;

const WORD_COUNTS: [u32; 14] = [1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 16, 32];

pub(super) fn add_opcodes(table: &mut Table) {
    for (name, width) in [("S_MOVRELS_B32", 32), ("S_MOVRELS_B64", 64), ("V_MOVRELS_B32_e32", 32)] {
        table.add(name, NO_EMULATOR, move |cx| move_relative(cx, width));
    }
    table.defer("S_INDIRECT", |table| {
        let shapes = WORD_COUNTS.map(|count| (32, count)).into_iter().chain([1, 2, 4, 8, 16].map(|count| (64, count)));
        for (width, count) in shapes {
            table.add(format!("S_INDIRECT_REG_WRITE_MOVREL_B{width}_V{count}"), NO_EMULATOR, move |cx| {
                write(cx, width, None)
            });
        }
    });
    table.defer("V_INDIRECT", |table| {
        for count in WORD_COUNTS {
            let name = |operation| format!("V_INDIRECT_REG_{operation}_B32_V{count}");
            table.add(name("WRITE_MOVREL"), NO_EMULATOR, |cx| write(cx, 32, None));
            table.add(name("WRITE_GPR_IDX"), NO_EMULATOR, |cx| write(cx, 32, Some(3)));
            table.add(name("READ_GPR_IDX"), NO_EMULATOR, |cx| {
                let (tuple, index, first) = (cx.bits(1)?, index(cx, Some(2))?, first_word(cx, 3)?);
                read(cx, tuple, first, index, 32)
            });
        }
    });
}

/// `m0`, or the 8 bits of an operand that the indexing mode takes, which then overwrites `m0`.
fn index<'a>(cx: &mut Step<'_, 'a>, operand: Option<usize>) -> Result<Term<'a>> {
    let Some(operand) = operand else { return Ok(cx.read_unit(M0)) };
    let (index, lost) = (source(cx, operand, 32)?, cx.choose(32));
    cx.define_unit(M0, lost)?;
    Ok(index.trunc(8).zext(32))
}

/// The word that a sub-register index begins at. It is given by number, and the numbers are LLVM's to change.
fn first_word(cx: &Step, operand: usize) -> Result<u32> {
    const SUB0: i64 = 3;
    const SUB0_SUB1: i64 = 4;
    match cx.imm(operand)? {
        SUB0 | SUB0_SUB1 => Ok(0),
        _ => unsupported("an indirect access from a numbered sub-register"),
    }
}

/// The source names the first register, and an implicit operand the tuple that holds it.
fn move_relative(cx: &mut Step, width: u32) -> Result<()> {
    let base = cx.reg(1)?;
    let is_tuple = |operand: &Operand| {
        matches!(operand, Operand::Reg(whole)
            if whole.reg == base.reg && whole.sub.is_none() && whole.flags.contains(RegFlags::IMPLICIT))
    };
    let (Reg::Virtual(_), Some(tuple)) = (&base.reg, cx.instruction.operands.iter().position(is_tuple)) else {
        return unsupported("an indirect read outside a virtual register");
    };
    let first = base.sub.as_ref().map_or(Ok((0, width)), |name| cx.sub_register(base, name))?.0 / 32;
    let (tuple, index) = (cx.bits(tuple)?, index(cx, None)?);
    read(cx, tuple, first, index, width)
}

/// The number of the element that begins at word `first + index`, in as few bits as the generic opcodes use, and
/// whether there is one.
fn element<'a>(cx: &Step, tuple: Term<'a>, first: u32, index: Term<'a>, width: u32) -> Result<(Term<'a>, Term<'a>)> {
    if !tuple.width().is_multiple_of(width) {
        return malformed(format!("{} indexes a register of {} bits", cx.instruction.opcode, tuple.width()));
    }
    let (word, count, words) = (index.plus(first), tuple.width() / width, width / 32);
    let exists = word.ult(word.like(count * words)) & (word & word.like(words - 1)).equals_zero();
    Ok((word.extract(words.ilog2(), count.next_power_of_two().ilog2().max(1)), exists))
}

fn read<'a>(cx: &mut Step<'_, 'a>, tuple: Term<'a>, first: u32, index: Term<'a>, width: u32) -> Result<()> {
    let (number, exists) = element(cx, tuple, first, index, width)?;
    let elements: Vec<_> = tuple.lanes(width).collect();
    let (last, outside) = (elements.len() - 1, cx.choose(width));
    cx.define(0, exists.select(number.index_into(&elements[..last], elements[last]), outside))
}

fn write(cx: &mut Step, width: u32, index_operand: Option<usize>) -> Result<()> {
    let (tuple, value, index) = (cx.bits(1)?, source(cx, 2, width)?, index(cx, index_operand)?);
    let first = first_word(cx, index_operand.map_or(3, |operand| operand + 1))?;
    let (number, exists) = element(cx, tuple, first, index, width)?;
    let place = |(at, old)| number.equals(number.like(at)).select(value, old);
    let (written, outside) = (cx.terms.concat((0u32..).zip(tuple.lanes(width)).map(place)), cx.choose(tuple.width()));
    cx.define(0, exists.select(written, outside))
}
