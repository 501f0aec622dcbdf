//! Float comparisons, which set flags of their own, and selection by the flags of the CPSR.

use mirtv_arm_family::float::flags_of_comparing;
use mirtv_arm_family::nzcv;
use mirtv_arm_family::simd::sizes::opcode;
use mirtv_machine::{Result, Step, Table, Value};
use mirtv_term::Term;

use super::SCALARS;
use crate::form::Rows;
use crate::neon::family::{predicate, register};
use crate::operands::holds;
use crate::registers::{CPSR, FPSCR_NZCV};

pub(super) fn add_opcodes(table: &mut Table) {
    table.defer("VCMP", add_comparisons);
    table.row("FMSTAT", "pred", |cx| {
        let flags = cx.read_unit(FPSCR_NZCV);
        cx.define_unit(CPSR, flags)
    });
    for shape in SCALARS.arrangements() {
        let r = register(shape);
        for (stem, condition) in [("VSELEQ", 0), ("VSELVS", 6), ("VSELGE", 10), ("VSELGT", 12)] {
            table.row(opcode(stem, "<L>", shape), format!("{r} = {r} {r}"), move |cx| {
                let holds = nzcv::satisfy(cx.read_unit(CPSR), condition);
                let picked = select(cx, holds, 1, 2)?.extract(0, shape.bits);
                cx.define_value(0, picked.map(|term| term.zext(shape.bits.max(32))))
            });
        }
        table.row(opcode("VMOV", "<L>cc", shape), format!("{r} = {r}^0 {r} cond"), |cx| {
            let holds = holds(cx, 3)?;
            let picked = select(cx, holds, 2, 1)?;
            cx.define_value(0, picked)
        });
    }
}

/// Those with an E differ only in the exceptions that they raise.
fn add_comparisons(table: &mut Table) {
    for shape in SCALARS.arrangements() {
        let input = format!("{}:f{} ", register(shape), shape.bits);
        for (stem, inputs) in [("VCMP", 2), ("VCMPE", 2), ("VCMPZ", 1), ("VCMPEZ", 1)] {
            table.row(opcode(stem, "<L>", shape), input.repeat(inputs) + predicate(shape), move |cx| {
                let mut read = |index| cx.value(index).map(|value| cx.bits_of(value.extract(0, shape.bits)));
                let a = read(0)?;
                let b = if inputs == 2 { read(1)? } else { a.like(0) };
                cx.define_unit(FPSCR_NZCV, flags_of_comparing(a, b))
            });
        }
    }
}

/// One of two operands. It is poison if the flags are, but not if only the other operand is.
fn select<'a>(cx: &mut Step<'_, 'a>, condition: Term<'a>, then: usize, otherwise: usize) -> Result<Value<'a>> {
    let picked = Value::select(condition, cx.value(then)?, cx.value(otherwise)?);
    Ok(Value { bits: picked.bits, poison: picked.poison | cx.tainted(picked.bits).poison })
}
