//! The calls that find a thread-local variable.

use mirtv_arm_family::thread_local::{add_search, address, described, emulated, is_thread_local};
use mirtv_ir::{Instruction, Name, Operand, Symbol};
use mirtv_machine::{Breach, Program, Result, Step, Table, is_def};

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
    cx.lose(&["x1", "lr", "nzcv"])?;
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
    cx.lose(&["lr"])?;
    cx.set_result(x0, found.into());
    Ok(())
}

/// llc picks the relocations of ELF by a variable's model, which Machine IR does not state. So a pass may use only the
/// sequences that its input has for the variable. The linker also rewrites a load of an offset as if it had one register.
pub(super) fn breaches(program: &Program) -> Vec<Breach> {
    let mut all: Vec<_> = program.function.instructions().flat_map(|found| breaches_by(program, found)).collect();
    all.sort_by(|a, b| (a.rule, &a.about).cmp(&(b.rule, &b.about)));
    all.dedup_by(|a, b| (a.rule, &a.about) == (b.rule, &b.about));
    all
}

fn breaches_by(program: &Program, instruction: &Instruction) -> Vec<Breach> {
    const OTHER_WAY: &str = "a thread-local variable is reached in another way, which its model may rule out";
    const SPLIT: &str = "a thread-local offset is loaded into another register than its page, which a linker overlooks";
    let named = instruction.operands.iter().find_map(|operand| match operand {
        Operand::Symbol(it) if let Symbol::Global(name) = &it.symbol => Some(name),
        _ => None,
    });
    let is_local = |name: &&Name| program.module.globals.get(*name).is_some_and(|global| global.thread_local);
    let Some(name) = named.filter(is_local).filter(|_| !crate::abi::is_apple(program)) else { return Vec::new() };
    let models: &[&str] = match instruction.opcode.as_str() {
        _ if program.is_translation => &[],
        // The choice is the selector's.
        "G_GLOBAL_VALUE" => &["dynamic", "initial", "local"],
        "TLSDESC_CALLSEQ" => &["dynamic"],
        "LOADgot" | "ADRP" | "LDRXui" => &["initial"],
        _ => &["local"],
    };
    let registers: Vec<_> = program.physical(instruction).map(|found| found.1).collect();
    let is_split = instruction.opcode == "LDRXui" && matches!(registers[..], [to, base, ..] if to != base);
    let ways = models.iter().map(|model| Breach::doubt(instruction, OTHER_WAY).about(format!("{name}, {model}")));
    ways.chain(is_split.then(|| Breach::doubt(instruction, SPLIT).about(name.clone()))).collect()
}
