//! The stack, which grows upwards. Without flat scratch instructions its pointer counts the bytes of the whole wave.

use mirtv_ir::Reg;

use super::super::NO_EMULATOR;
use crate::machine::{Result, Side, Step, Value};
use crate::semantics::Table;
use crate::term::Term;

pub(super) fn add_opcodes(table: &mut Table) {
    table.add("G_AMDGPU_WAVE_ADDRESS", NO_EMULATOR, |cx| {
        let offset = match settled(cx)? {
            Some(value) if value.width() == 32 => cx.bits_of(value),
            _ => cx.read(1, 32)?,
        };
        cx.define(0, per_lane(cx, offset))
    });
    table.wrap("COPY", |cx, plain| match settled(cx)? {
        Some(value) => cx.define_value(0, value),
        None => plain(cx),
    });
    for opcode in ["G_DYN_STACKALLOC", "G_STACKSAVE", "G_STACKRESTORE"] {
        table.wrap(opcode, |cx, _| cx.opaque());
    }
}

/// If operand 1 is a placeholder that the pass replaces by a real register, what that register holds.
fn settled<'a>(cx: &mut Step<'_, 'a>) -> Result<Option<Value<'a>>> {
    let key = match &cx.reg(1)?.reg {
        Reg::Physical(name) if name == "sp_reg" => "stackPtrOffsetReg",
        Reg::Physical(name) if name == "private_rsrc_reg" => "scratchRSrcReg",
        _ => return Ok(None),
    };
    let [before, after] = [Side::Source, Side::Target].map(|side| cx.objects.function(side).info.get(key));
    let Some(name) = after.filter(|_| before != after) else { return Ok(None) };
    Ok(Some(cx.register_value(cx.program.register(name.trim_start_matches('$'))?)))
}

/// One lane's share of an offset into the wave's scratch memory.
pub(super) fn per_lane<'a>(cx: &Step<'_, 'a>, offset: Term<'a>) -> Term<'a> {
    offset.lshr_by(cx.wave_size().ilog2())
}

/// Whether an operand is the register that is reserved for the descriptor of scratch memory.
pub(super) fn is_scratch_descriptor(cx: &Step, index: usize) -> Result<bool> {
    let Reg::Physical(name) = &cx.reg(index)?.reg else { return Ok(false) };
    let reserved = cx.program.function.info.get("scratchRSrcReg").map(|reserved| reserved.trim_start_matches('$'));
    Ok(name == "private_rsrc_reg" || Some(name.as_str()) == reserved)
}
