//! Loads and stores of structures: LD1 to LD4 and ST1 to ST4. Each is one access to all of its bytes.
//!
//! An instruction holds its list of registers in one tuple, and an intrinsic in an operand each. Either way the list
//! is handled as one value, the first register lowest.

use mirtv_ir::Reg;

use super::form_text::FormText;
use super::operands::{SHARED, arrangement_of, constant, define, generic_name, read};
use super::permutes::COUNTS;
use super::variant::{ANY, D, Sizes, opcode, scalars};
use crate::machine::{Lane, Result, Step, Value};
use crate::semantics::Table;
use crate::semantics::aarch64::addresses;
use crate::semantics::aarch64::form::Rows;
use crate::semantics::generic::lanes::{first_input, require, same_types};
use crate::semantics::simd::Shape;
use crate::semantics::simd::structures::{Lanes, Transfer};

pub(super) fn add_opcodes(table: &mut Table) {
    for ((stem, loads), (word, registers)) in
        [("LD", true), ("ST", false)].into_iter().flat_map(|way| COUNTS.map(|count| (way, count)))
    {
        let kinds = [
            (Lanes::Consecutive, format!("{stem}1{word}"), Sizes(0, ANY, ANY), format!("1x{registers}")),
            (Lanes::Interleaved, format!("{stem}{registers}{word}"), Sizes(0, ANY & !D, ANY), format!("{registers}")),
            (Lanes::Single, format!("{stem}{registers}"), scalars(ANY), format!("{registers}lane")),
            (Lanes::Replicated, format!("{stem}{registers}R"), Sizes(0, ANY, ANY), format!("{registers}r")),
        ];
        for (lanes, name, sizes, intrinsic) in kinds {
            if lanes == Lanes::Replicated && !loads || lanes == Lanes::Interleaved && registers == 1 {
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
                    Transfer { loads, lanes, registers, shape }.run_intrinsic(cx)
                });
            }
        }
    }
}

fn add_instructions(table: &mut Table, stem: &str, transfer: Transfer) {
    let (template, shape) = match transfer.lanes {
        Lanes::Single => ("i<bits>", Shape::filling(128, transfer.shape.bits)),
        _ => ("v<lanes><l>", transfer.shape),
    };
    let transfer = Transfer { shape, ..transfer };
    for (suffix, advances) in [("", false), ("_POST", true)] {
        table
            .row(opcode(stem, template, shape) + suffix, transfer.form(advances), move |cx| transfer.run(cx, advances));
    }
}

impl Transfer {
    fn form(self, advances: bool) -> FormText {
        let list = |form: FormText| form.list(self.shape.width(), self.registers);
        let results = FormText::new(false).when(advances, |form| form.word("xsp")).when(self.loads, list);
        results
            .when(advances || self.loads, |form| form.word("="))
            .when(self.reads_list(), |form| list(form.tie(self.loads.then_some(advances.into()))))
            .when(self.lanes == Lanes::Single, |form| form.immediate(0..self.shape.lanes))
            .tie(advances.then_some(0))
            .word("p")
            .when(advances, |form| form.general(64))
    }

    /// The operands are `[new base], [loaded list] = [list], [lane], base, [increment]`.
    fn run(self, cx: &mut Step, advances: bool) -> Result<()> {
        let (result, width) = (usize::from(advances), self.registers * self.shape.width());
        let first = result + usize::from(self.loads);
        let list = self.reads_list().then(|| read(cx, first, width)).transpose()?;
        let (lane, next) = self.lane(cx, first + usize::from(list.is_some()))?;
        let base = addresses::base(cx, next)?;
        let base = cx.pointer(base);
        let increment = advances.then(|| self.increment(cx, next + 1)).transpose()?;
        if let Some(loaded) = self.access(cx, base, list, lane)? {
            define(cx, result, loaded)?;
        }
        increment.map_or(Ok(()), |by| define(cx, 0, base.map(|base| base + by.bits).poison_if(by.poison)))
    }

    /// The operands are `[loaded registers] = intrinsic, [registers], [lane], address`.
    fn run_intrinsic(self, cx: &mut Step) -> Result<()> {
        let (first, count, width) = (first_input(cx), self.registers as usize, self.shape.width());
        require(cx, cx.instruction.defs == if self.loads { count } else { 0 })?;
        let inputs = first..first + if self.reads_list() { count } else { 0 };
        same_types(cx, usize::from(!self.loads), (0..cx.instruction.defs).chain(inputs.clone()))?;
        let registers = inputs.clone().map(|index| read(cx, index, width)).collect::<Result<Vec<_>>>()?;
        let (lane, next) = self.lane(cx, inputs.end)?;
        let address = read(cx, next, 64)?.as_lane();
        let list = self.reads_list().then(|| Value::concat(&registers));
        let Some(loaded) = self.access(cx, address, list, lane)? else { return Ok(()) };
        (0..self.registers).try_for_each(|at| define(cx, at as usize, loaded.extract(at * width, width)))
    }

    /// The lane number in operand `index`, if there is one, and the index of the operand that follows.
    fn lane(self, cx: &mut Step, index: usize) -> Result<(u32, usize)> {
        Ok(if self.lanes == Lanes::Single {
            (constant(cx, index, 0..self.shape.lanes)?, index + 1)
        } else {
            (0, index)
        })
    }

    /// The zero register stands for the size of the access.
    fn increment<'a>(self, cx: &mut Step<'_, 'a>, index: usize) -> Result<Lane<'a>> {
        match &cx.reg(index)?.reg {
            Reg::Physical(name) if name == "xzr" => Ok(cx.terms.int(64, self.bytes()).into()),
            _ => Ok(read(cx, index, 64)?.as_lane()),
        }
    }
}
