//! The calling conventions, and what the processor asks of a function beyond the meanings of its instructions.

use mirtv_ir::{Instruction, MemFlags, MemOperand, Name, Operand, RegFlags};
use mirtv_machine::{Abi, Breach, Program, has_mask, is_marker, register_operands};

use crate::registers;

/// The conventions of functions that nothing calls.
const ENTRY_POINTS: &str = "spir_kernel amdgpu_kernel amdgpu_vs amdgpu_ls amdgpu_hs amdgpu_es amdgpu_gs amdgpu_ps \
    amdgpu_cs amdgpu_cs_chain";

/// The address spaces that nothing writes while a kernel runs.
const CONSTANT_SPACES: [u32; 2] = [4, 6];

/// There is no runtime library.
pub(super) struct Conventions;

impl Abi for Conventions {
    fn callee_saved(&self) -> Vec<Name> {
        registers::callee_saved().collect()
    }

    fn kept_for_caller(&self, program: &Program) -> Option<Vec<Name>> {
        match program.calling_convention() {
            "ccc" | "fastcc" | "coldcc" | "spir_func" => Some(self.callee_saved()),
            name => ENTRY_POINTS.split_whitespace().any(|entry| entry == name).then(Vec::new),
        }
    }
}

/// The scalar cache does not see what vector instructions store.
pub(super) fn breaches(program: &Program) -> Vec<Breach> {
    let may_store =
        |it: &Instruction| has_mask(it) || it.memory.iter().any(|access| access.flags.contains(MemFlags::STORE));
    let is_unwritten = |access: &MemOperand| {
        CONSTANT_SPACES.contains(&access.address_space)
            || access.flags.contains(MemFlags::INVARIANT)
            || access.spelling.0.target_flags.iter().any(|flag| flag.contains("noclobber"))
    };
    let first = program.function.instructions().position(may_store);
    let later =
        program.function.instructions().skip(first.map_or(usize::MAX, |it| if program.has_loops() { 0 } else { it }));
    let loads = later.filter(|it| it.opcode.starts_with("S_LOAD_") && !it.memory.iter().all(is_unwritten));
    loads
        .take(1)
        .map(|load| Breach::doubt(load, "a scalar load of memory that may have been written").about(""))
        .collect()
}

/// Waits and hazards are not modelled. So code that has its waits may only gain instructions that use no register.
pub(super) fn obstacle(before: &Program, after: &Program) -> Option<&'static str> {
    let is_bare = |found: &Instruction| register_operands(found).next().is_none();
    let is_wait = |found: &Instruction| found.opcode.starts_with("S_WAIT") || found.opcode == "S_NOP" && is_bare(found);
    if !before.allocated || !before.function.instructions().any(is_wait) {
        return None;
    }
    let hints = RegFlags::KILLED | RegFlags::DEAD | RegFlags::INTERNAL | RegFlags::RENAMABLE;
    let is_alike = |(ours, theirs): (&Operand, &Operand)| match (ours, theirs) {
        (Operand::Reg(ours), Operand::Reg(theirs)) => {
            ours.reg == theirs.reg && ours.flags - hints == theirs.flags - hints
        }
        _ => ours == theirs,
    };
    let mut old = before.function.instructions().filter(|found| !is_marker(found)).peekable();
    let is_kept = after.function.instructions().filter(|found| !is_marker(found)).all(|new| {
        let is_same =
            |old: &&Instruction| old.opcode == new.opcode && old.operands.iter().zip(&new.operands).all(is_alike);
        old.next_if(is_same).is_some() || is_bare(new)
    });
    (!is_kept || old.next().is_some()).then_some("a change of code that has its waits")
}
