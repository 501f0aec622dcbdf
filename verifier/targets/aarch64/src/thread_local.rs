//! The calls that find a thread-local variable.

use mirtv_arm_family::thread_local::{add_search, address, described, emulated, is_thread_local};
use mirtv_ir::Operand;
use mirtv_machine::{Origin, Result, Step, Table, is_def};

use crate::addresses::{LINKED, thread_pointer};
use crate::form::Rows;

pub(super) fn add_opcodes(table: &mut Table) {
    table.unrun_row("TLSDESC_CALLSEQ", "symbol", LINKED, call_for_offset);
    add_search(table, "__emutls_get_address", emulated);
}

/// ELF's sequence leaves the distance from the thread pointer in `x0`. It calls through `x1`.
fn call_for_offset(cx: &mut Step) -> Result<()> {
    let operand = cx.symbol(0)?;
    let is_plain = operand.offset == 0 && matches!(cx.target_flags(0)?, [flag] if flag == "aarch64-tls");
    if !is_plain || is_thread_local(cx, &operand.symbol) != Some(true) {
        cx.approximate("offsets within a module's thread-local block are not modelled");
        return cx.opaque();
    }
    let offset = cx.symbol_address(0, 64)? - thread_pointer(cx);
    cx.clobber_as_call()?;
    lose(cx, &["x1", "lr", "nzcv"])?;
    cx.set_result(cx.program.register("x0")?, offset.into());
    Ok(())
}

/// Only the routine in one of Darwin's descriptors has this mask.
pub(super) fn is_descriptor_call(cx: &Step) -> bool {
    cx.instruction.operands.iter().any(|it| matches!(it, Operand::RegMask(name) if name == "csr_darwin_aarch64_tls"))
}

/// The routine takes its own descriptor in `x0`, and leaves the variable's address there.
pub(super) fn call_descriptor(cx: &mut Step) -> Result<()> {
    let (callee, x0) = (cx.value(0)?.as_lane(), cx.program.register("x0")?);
    let uses = cx.program.physical(cx.instruction).filter(|(operand, ..)| !is_def(operand));
    let is_passed = cx.program.model.keeps_live(uses.map(|(.., register)| register), x0);
    let descriptor = if is_passed { cx.register_value(x0).as_lane() } else { cx.choose(64).into() };
    let variable = described(cx, descriptor.bits).filter(|name| callee.bits == cx.objects.descriptor_head(name, 64));
    let found = address(cx, "a descriptor's routine", variable, &[callee, descriptor])?;
    cx.clobber_as_call()?;
    lose(cx, &["lr"])?;
    cx.set_result(x0, found.into());
    Ok(())
}

fn lose(cx: &mut Step, registers: &[&str]) -> Result<()> {
    for name in registers {
        let register = cx.program.register(name)?;
        let left = cx.choose(register.width());
        cx.set_register(register, left.into(), Origin::Computed);
    }
    Ok(())
}
