//! Loads and stores of structures: LD1 to LD4 and ST1 to ST4. Each is one access to all of its bytes.
//!
//! An instruction holds its list of registers in one tuple, and an intrinsic in an operand each. Either way the list
//! is handled as one value, the first register lowest.

use mirtv_arm_family::simd::Shape;
use mirtv_arm_family::simd::structures::{Placement, Transfer};
use mirtv_generic::lanes::{first_input, require, same_types};
use mirtv_ir::Reg;
use mirtv_machine::{Lane, Result, Step, Table, Value};

use super::form_text::FormText;
use super::operands::{SHARED, arrangement_of, constant, define, generic_name, read};
use super::permutes::COUNTS;
use super::variant::{ANY, D, Sizes, opcode, scalars};
use crate::addresses;
use crate::form::Rows;

pub(super) fn add_opcodes(table: &mut Table) {
    for ((stem, loads), (word, registers)) in
        [("LD", true), ("ST", false)].into_iter().flat_map(|way| COUNTS.map(|count| (way, count)))
    {
        let kinds = [
            (Placement::Consecutive, format!("{stem}1{word}"), Sizes(0, ANY, ANY), format!("1x{registers}")),
            (
                Placement::Interleaved,
                format!("{stem}{registers}{word}"),
                Sizes(0, ANY & !D, ANY),
                format!("{registers}"),
            ),
            (Placement::Single, format!("{stem}{registers}"), scalars(ANY), format!("{registers}lane")),
            (Placement::Replicated, format!("{stem}{registers}R"), Sizes(0, ANY, ANY), format!("{registers}r")),
        ];
        for (lanes, name, sizes, intrinsic) in kinds {
            if lanes == Placement::Replicated && !loads || lanes == Placement::Interleaved && registers == 1 {
                continue;
            }
            table.defer(&name.clone(), move |table| {
                for shape in sizes.arrangements() {
                    add_instructions(table, &name, Transfer { loads, lanes, registers, shape });
                }
            });
            if registers > 1 {
                table.add(generic_name(&(stem.to_lowercase() + &intrinsic)), SHARED, move |cx| {
                    let shape = arrangement_of(cx, usize::from(!loads))?;
                    run_intrinsic(Transfer { loads, lanes, registers, shape }, cx)
                });
            }
        }
    }
}

fn add_instructions(table: &mut Table, stem: &str, transfer: Transfer) {
    let (template, shape) = match transfer.lanes {
        Placement::Single => ("i<bits>", Shape::filling(128, transfer.shape.bits)),
        _ => ("v<lanes><l>", transfer.shape),
    };
    let transfer = Transfer { shape, ..transfer };
    for (suffix, advances) in [("", false), ("_POST", true)] {
        table.row(opcode(stem, template, shape) + suffix, form(transfer, advances), move |cx| {
            run(transfer, cx, advances)
        });
    }
}

fn form(transfer: Transfer, advances: bool) -> FormText {
    let list = |form: FormText| form.list(transfer.shape.width(), transfer.registers);
    let results = FormText::new(false).when(advances, |form| form.word("xsp")).when(transfer.loads, list);
    results
        .when(advances || transfer.loads, |form| form.word("="))
        .when(transfer.reads_list(), |form| list(form.tie(transfer.loads.then_some(advances.into()))))
        .when(transfer.lanes == Placement::Single, |form| form.immediate(0..transfer.shape.lanes))
        .tie(advances.then_some(0))
        .word("p")
        .when(advances, |form| form.general(64))
}

/// llc gives each the alignment of its whole size, which nothing has promised.
///
/// The operands are `[new base], [loaded list] = [list], [lane], base, [increment]`.
fn run(transfer: Transfer, cx: &mut Step, advances: bool) -> Result<()> {
    cx.distrust_alignment();
    let (result, width) = (usize::from(advances), transfer.registers * transfer.shape.width());
    let first = result + usize::from(transfer.loads);
    let list = transfer.reads_list().then(|| read(cx, first, width)).transpose()?;
    let (lane, next) = lane_operand(transfer, cx, first + usize::from(list.is_some()))?;
    let base = addresses::base(cx, next)?;
    let base = cx.pointer(base);
    let increment = advances.then(|| increment_operand(transfer, cx, next + 1)).transpose()?;
    if let Some(loaded) = transfer.access(cx, base, list, lane)? {
        define(cx, result, loaded)?;
    }
    increment.map_or(Ok(()), |by| define(cx, 0, base.map(|base| base + by.bits).poison_if(by.poison)))
}

/// The operands are `[loaded registers] = intrinsic, [registers], [lane], address`.
fn run_intrinsic(transfer: Transfer, cx: &mut Step) -> Result<()> {
    cx.distrust_alignment();
    let (first, count, width) = (first_input(cx), transfer.registers as usize, transfer.shape.width());
    require(cx, cx.instruction.defs == if transfer.loads { count } else { 0 })?;
    let inputs = first..first + if transfer.reads_list() { count } else { 0 };
    same_types(cx, usize::from(!transfer.loads), (0..cx.instruction.defs).chain(inputs.clone()))?;
    let registers = inputs.clone().map(|index| read(cx, index, width)).collect::<Result<Vec<_>>>()?;
    let (lane, next) = lane_operand(transfer, cx, inputs.end)?;
    let address = read(cx, next, 64)?.as_lane();
    let list = transfer.reads_list().then(|| Value::concat(&registers));
    let Some(loaded) = transfer.access(cx, address, list, lane)? else { return Ok(()) };
    (0..transfer.registers).try_for_each(|at| define(cx, at as usize, loaded.extract(at * width, width)))
}

/// The lane number in operand `index`, if there is one, and the index of the operand that follows.
fn lane_operand(transfer: Transfer, cx: &mut Step, index: usize) -> Result<(u32, usize)> {
    Ok(if transfer.lanes == Placement::Single {
        (constant(cx, index, 0..transfer.shape.lanes)?, index + 1)
    } else {
        (0, index)
    })
}

/// The zero register stands for the size of the access.
fn increment_operand<'a>(transfer: Transfer, cx: &mut Step<'_, 'a>, index: usize) -> Result<Lane<'a>> {
    let copy = cx.program.source(cx.operand(index)?).filter(|source| source.opcode == "COPY");
    if copy.is_some_and(|copy| cx.program.physical(copy).any(|found| found.1 == "xzr")) {
        let rule = "an increment of zero may be put in the zero register, which stands for another";
        cx.program.note(mirtv_machine::Breach::doubt(cx.instruction, rule));
    }
    match &cx.reg(index)?.reg {
        Reg::Physical(name) if name == "xzr" => Ok(cx.terms.int(64, transfer.bytes()).into()),
        _ => Ok(read(cx, index, 64)?.as_lane()),
    }
}
