//! The pseudos that `finalize-isel` expands, and the opcodes by which LLVM IR makes a call.

use mirtv_machine::{Result, Step, Table, Value, unsupported};

use crate::NO_EMULATOR;
use crate::chip::Chip;
use crate::memory::{inputs, stack};
use crate::registers::M0;

/// `%0 = IR_AMDGPU_OUTGOING` is the private address of a callee's first argument on the stack.
pub const OUTGOING: &str = "IR_AMDGPU_OUTGOING";
/// `%0 = IR_AMDGPU_WORK_ITEMS 1, 0, 0` has the work-item's place in ten bits for each axis that is asked for. The rest is
/// poison.
pub const WORK_ITEMS: &str = "IR_AMDGPU_WORK_ITEMS";

pub(super) fn add_opcodes(table: &mut Table) {
    table.add(OUTGOING, NO_EMULATOR, |cx| {
        let name = cx.program.function.info.get("stackPtrOffsetReg").map_or("sp_reg", |it| it.trim_start_matches('$'));
        let top = cx.register_value(cx.program.register(name)?).bits;
        cx.define(0, if Chip::of(cx.program).uses_flat_scratch() { top } else { stack::per_lane(cx, top) })
    });
    table.add(WORK_ITEMS, NO_EMULATOR, work_items);
    table.add("SI_INIT_M0", NO_EMULATOR, |cx| {
        let value = crate::wave::source(cx, 0, 32)?;
        cx.define_unit_value(M0, value)
    });
    table.add("GET_GROUPSTATICSIZE", NO_EMULATOR, |cx| {
        let size = inputs::group_size(cx);
        cx.define(0, size)
    });
    // It marks where some lanes have undefined behaviour, and the wave goes on.
    table.add("SI_MASKED_UNREACHABLE", NO_EMULATOR, |_| Ok(()));
    table.add("SI_BR_UNDEF", NO_EMULATOR, |cx| {
        let is_taken = cx.choose(1);
        cx.declare_uniform(is_taken);
        cx.branch_if(is_taken, cx.target_block(0)?)
    });
}

fn work_items(cx: &mut Step) -> Result<()> {
    let poison = |bits| Value { bits: cx.terms.zero(bits), poison: cx.terms.ones(bits) };
    let mut fields = [poison(10), poison(10), poison(10), poison(2)];
    for axis in 0..3 {
        if cx.imm(1 + axis)? != 0 {
            let Some(place) = inputs::work_item(cx, axis)? else { return unsupported("a work-item that is not given") };
            fields[axis] = place.trunc(10).into();
        }
    }
    cx.define_value(0, Value::concat(&fields))
}
