//! The pseudos that `finalize-isel` expands, and the opcodes by which LLVM IR makes a call.

use mirtv_ir::{BlockId, Function, Instruction, Operand, Reg, RegFlags, RegOperand};
use mirtv_machine::{Result, Step, Table, Value, unsupported};
use mirtv_term::Term;

use crate::chip::Chip;
use crate::integer::with_carry;
use crate::memory::{inputs, stack};
use crate::registers::{M0, SCC};
use crate::{NO_EMULATOR, header, operands};

/// `%0 = IR_AMDGPU_OUTGOING` is the private address of a callee's first argument on the stack.
pub const OUTGOING: &str = "IR_AMDGPU_OUTGOING";
/// `%0 = IR_AMDGPU_WORK_ITEMS 1, 0, 0` has the work-item's place in ten bits for each axis that is asked for. The rest is
/// poison.
pub const WORK_ITEMS: &str = "IR_AMDGPU_WORK_ITEMS";
/// `$vgpr0 = AMDGPU_WORK_ITEM 0, implicit $vgpr0` changes nothing, but shows how few bits a work-item's place has.
const WORK_ITEM: &str = "AMDGPU_WORK_ITEM";

pub(super) fn add_opcodes(table: &mut Table) {
    table.add(OUTGOING, NO_EMULATOR, |cx| {
        let name = cx.program.function.info.get("stackPtrOffsetReg").map_or("sp_reg", |it| it.trim_start_matches('$'));
        let top = cx.register_value(cx.program.register(name)?).bits;
        cx.define(0, if Chip::of(cx.program).uses_flat_scratch() { top } else { stack::per_lane(cx, top) })
    });
    table.add(WORK_ITEMS, NO_EMULATOR, work_items);
    table.add(WORK_ITEM, NO_EMULATOR, |cx| {
        let place = work_item(cx, cx.imm_below(1, 3)? as usize)?;
        cx.define(0, place)
    });
    table.add("llvm.amdgcn.end.cf", NO_EMULATOR, |_| unsupported("a join with no mask"));
    table.add("SI_INIT_M0", NO_EMULATOR, |cx| {
        let value = crate::wave::source(cx, 0, 32)?;
        cx.define_unit_value(M0, value)
    });
    table.add("GET_GROUPSTATICSIZE", NO_EMULATOR, |cx| {
        let size = inputs::group_size(cx);
        cx.define(0, size)
    });
    for (names, subtracts) in [(["S_UADDO", "S_ADD_CO"], false), (["S_USUBO", "S_SUB_CO"], true)] {
        for (name, takes_carry) in names.into_iter().zip([false, true]) {
            table.add(format!("{name}_PSEUDO"), NO_EMULATOR, move |cx| scalar_sum(cx, subtracts, takes_carry));
        }
    }
    // It marks where some lanes have undefined behaviour, and the wave goes on.
    table.add("SI_MASKED_UNREACHABLE", NO_EMULATOR, |_| Ok(()));
    table.add("SI_BR_UNDEF", NO_EMULATOR, |cx| {
        let is_taken = cx.choose(1);
        cx.declare_uniform(is_taken);
        cx.branch_if(is_taken, cx.target_block(0)?)
    });
}

/// The carries are lane masks, so that the instruction may still become a vector one.
fn scalar_sum(cx: &mut Step, subtracts: bool, takes_carry: bool) -> Result<()> {
    let width = cx.width(0)?;
    let terms = [operands::source(cx, 2, width)?, operands::source(cx, 3, width)?];
    let carried = if takes_carry { cx.read_mask(4)? } else { cx.terms.truth(false) };
    let (sum, carry) = with_carry(terms, carried, subtracts);
    let lost = cx.choose(1);
    cx.define_unit(SCC, lost)?;
    cx.define(0, sum)?;
    match cx.is_uniform(carry) {
        true => cx.define_whole_mask(1, cx.tainted(carry.repeat(cx.wave_size()))),
        false => cx.define_mask(1, carry),
    }
}

/// Begins a kernel with a [`WORK_ITEM`] for each axis that has a register to itself.
pub(super) fn bound_work_items(function: &mut Function) {
    for (axis, key) in (0..).zip(header::WORK_ITEMS) {
        let Some(name) = header::input(function, key).filter(|_| header::mask(function, key).is_none()) else {
            continue;
        };
        let register = |flags| Operand::Reg(RegOperand::new(Reg::Physical(name.into()), flags));
        let mut bound = Instruction::default();
        (bound.opcode, bound.defs, bound.line) = (WORK_ITEM.into(), 1, function.line);
        bound.operands = vec![register(RegFlags::DEF), Operand::Imm(axis), register(RegFlags::IMPLICIT)];
        let is_reentered = function.blocks.iter().any(|block| block.successors.contains(&BlockId(0)));
        if !is_reentered && function.blocks.first().is_some_and(|entry| entry.live_ins.iter().any(|live| live == name))
        {
            function.blocks[0].instructions.insert(0, bound);
        }
    }
}

fn work_item<'a>(cx: &mut Step<'_, 'a>, axis: usize) -> Result<Term<'a>> {
    inputs::work_item(cx, axis)?.map_or_else(|| unsupported("a work-item's place that is not given"), Ok)
}

fn work_items(cx: &mut Step) -> Result<()> {
    let poison = |bits| Value { bits: cx.terms.zero(bits), poison: cx.terms.ones(bits) };
    let mut fields = [poison(10), poison(10), poison(10), poison(2)];
    for (axis, field) in fields.iter_mut().enumerate().take(3) {
        if cx.imm(1 + axis)? != 0 {
            *field = work_item(cx, axis)?.trunc(10).into();
        }
    }
    cx.define_value(0, Value::concat(&fields))
}
