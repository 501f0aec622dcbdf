//! The calling conventions, and what the processor asks of a function beyond the meanings of its instructions.

use std::collections::{BTreeMap, BTreeSet};

use mirtv_ir::code::{Definition, Signature};
use mirtv_ir::{BlockId, Function, Instruction, MemFlags, MemOperand, Name, Operand, Reg, RegOperand};
use mirtv_machine::passing::{Arrangement, Constraint};
use mirtv_machine::{Abi, Breach, FrameRegister, Program, Result, Storage, has_mask};

use crate::chip::Chip;
use crate::memory::setup::FLAT_SCRATCH;
use crate::{header, passing, registers};

/// The conventions of functions that nothing calls.
const ENTRY_POINTS: &str = "spir_kernel amdgpu_kernel amdgpu_vs amdgpu_ls amdgpu_hs amdgpu_es amdgpu_gs amdgpu_ps \
    amdgpu_cs amdgpu_cs_chain";

/// The address spaces that nothing writes while a kernel runs.
pub(super) const CONSTANT_SPACES: [u32; 2] = [4, 6];

/// There is no runtime library.
pub(super) struct Conventions;

impl Abi for Conventions {
    fn callee_saved(&self) -> Vec<Name> {
        registers::callee_saved().collect()
    }

    fn stack_alignment(&self, _: &Program) -> u64 {
        16
    }

    fn reserved(&self, program: &Program) -> Vec<Name> {
        // What a kernel leaves there matters only to its callees.
        let is_called = !is_entry_point(program.calling_convention());
        let has_descriptor =
            program.function.info.get("scratchRSrcReg").is_some_and(|name| name.ends_with(header::DESCRIPTOR));
        let flat = (is_called || program.function.instructions().any(has_mask)).then_some(FLAT_SCRATCH);
        let descriptor =
            (is_called && has_descriptor && !Chip::of(program).uses_flat_scratch()).then_some(header::DESCRIPTOR);
        flat.into_iter().chain(descriptor).map(Name::from).collect()
    }

    fn kept_by(&self, program: &Program, convention: &str) -> Option<Vec<Name>> {
        let accumulators = registers::saved_accumulators().filter(|_| Chip::of(program).is_cdna2());
        match convention {
            "ccc" | "fastcc" | "coldcc" | "spir_func" => Some(registers::callee_saved().chain(accumulators).collect()),
            "amdgpu_gfx" => Some(registers::graphics_saved().chain(accumulators).collect()),
            _ => is_entry_point(convention).then(Vec::new),
        }
    }

    fn arrange_entry(&self, program: &Program, definition: &Definition) -> Result<Arrangement> {
        passing::entry(program, definition)
    }

    fn arrange_call(
        &self,
        program: &Program,
        signature: &Signature,
        has: &dyn Fn(&str) -> bool,
    ) -> Result<Arrangement> {
        passing::call(program, signature, has)
    }

    fn constraint(&self, _: &Program, code: &str, bits: u32) -> Option<Constraint> {
        passing::constraint(code, bits)
    }

    fn header(&self, program: &Program, output: &Function) -> Result<BTreeMap<Name, Name>> {
        header::implied(program, output)
    }

    fn constant_spaces(&self) -> &'static [u32] {
        &CONSTANT_SPACES
    }

    fn outgoing_arguments(&self) -> Option<&'static str> {
        Some(crate::selection::OUTGOING)
    }
}

pub(super) fn is_entry_point(convention: &str) -> bool {
    ENTRY_POINTS.split_whitespace().any(|entry| entry == convention)
}

/// The function names them, and has placeholders until it does. An entry point's prologue sets them and may leave no
/// other trace, so there the file must say that it has none yet.
pub(super) fn frame_registers(program: &Program) -> Vec<FrameRegister> {
    if is_entry_point(program.calling_convention()) && !program.function.frame.contains_key("isCalleeSavedInfoValid") {
        return Vec::new();
    }
    let mut all = Vec::new();
    for (role, key, placeholder) in
        [(FrameRegister::STACK, "stackPtrOffsetReg", "sp_reg"), (FrameRegister::FRAME, "frameOffsetReg", "fp_reg")]
    {
        let named = program.function.info.get(key).and_then(|name| name.strip_prefix('$'));
        all.push(FrameRegister::new(role, placeholder));
        all.extend(named.filter(|&name| name != placeholder).map(|name| FrameRegister::new(role, name)));
    }
    all
}

/// Whether a caller can make a load read what a vector store among `earlier` has just written, by passing one address
/// for two parameters.
fn surely_meets_store(program: &Program, load: &Instruction, earlier: &[Instruction]) -> bool {
    let Some(definition) = program.module.definition(&program.function.name) else { return false };
    let head = definition.text.lines().next().unwrap_or_default();
    let is_through_parameter = |instruction: &Instruction| {
        let [access] = &instruction.memory[..] else { return false };
        let Some(name) = access.spelling.0.pointer.as_ref().and_then(|it| it.strip_prefix("%ir.")) else {
            return false;
        };
        let is_free = access.offset == 0 && !access.flags.contains(MemFlags::ALIAS_INFO);
        is_free && [',', ')'].iter().any(|end| head.contains(&format!(" %{name}{end}")))
    };
    let is_store = |it: &Instruction| it.opcode.starts_with("GLOBAL_STORE_") && is_through_parameter(it);
    let mut since_invalidation = earlier.iter().rev().take_while(|it| !has_mask(it) && !it.opcode.contains("_INV"));
    !["noalias", "readonly", "readnone", "byref"].iter().any(|promise| head.contains(promise))
        && load.opcode.starts_with("S_LOAD_")
        && is_through_parameter(load)
        && since_invalidation.any(is_store)
}

pub(super) fn breaches(program: &Program) -> Vec<Breach> {
    // The two returns are one event, but only a shader has an epilogue to run on into.
    let misfit = if is_entry_point(program.calling_convention()) { "SI_RETURN" } else { "SI_RETURN_TO_EPILOG" };
    let returns = program.function.instructions().filter(|found| found.opcode == misfit);
    let misfits = returns.map(|found| Breach::doubt(found, "a return of another convention's kind").about(""));
    let pointer = program.function.info.get("stackPtrOffsetReg").map_or("$sp_reg", Name::as_str);
    let calls = program.function.instructions().filter(|it| has_mask(it) && !["$sp_reg", "$sgpr32"].contains(&pointer));
    let astray =
        calls.take(1).map(|call| Breach::doubt(call, "a callee does not find the stack pointer").about(pointer));
    misfits.chain(astray).chain(stale_scalar_loads(program)).collect()
}

/// The scalar cache does not see what vector instructions store, and no acquire invalidates it.
fn stale_scalar_loads(program: &Program) -> Vec<Breach> {
    let may_store = |it: &Instruction| {
        let is_undescribed = it.memory.is_empty()
            && ["_STORE", "ATOMIC", "FENCE", "INLINEASM"].iter().any(|word| it.opcode.contains(word));
        let changes = |access: &MemOperand| access.flags.contains(MemFlags::STORE) || access.ordering.is_some();
        has_mask(it) || is_undescribed || it.memory.iter().any(changes)
    };
    let is_watched = |access: &MemOperand| {
        (access.ordering.is_some() || access.flags.contains(MemFlags::VOLATILE))
            && !CONSTANT_SPACES.contains(&access.address_space)
    };
    let is_unwritten = |access: &MemOperand| {
        CONSTANT_SPACES.contains(&access.address_space)
            || access.flags.contains(MemFlags::INVARIANT)
            || access.spelling.0.target_flags.iter().any(|flag| flag.contains("noclobber"))
    };
    let is_scalar_load = |it: &Instruction| match (it.opcode.as_str(), it.operands.first()) {
        ("G_LOAD" | "G_SEXTLOAD" | "G_ZEXTLOAD", Some(Operand::Reg(RegOperand { reg: Reg::Virtual(result), .. }))) => {
            program.storage(*result) == Storage::Scalar
        }
        (opcode, _) => opcode.starts_with("S_LOAD_"),
    };
    // A caller may have stored anything.
    let is_called = !is_entry_point(program.calling_convention()) && !program.is_typed;
    let (mut work, mut seen, mut lines) = (vec![(BlockId(0), is_called)], BTreeSet::new(), BTreeSet::new());
    let mut found = Vec::new();
    while let Some((block, mut has_stored)) = work.pop().filter(|_| !program.function.blocks.is_empty()) {
        let code = &program.function.block(block).instructions;
        for (place, it) in code.iter().enumerate() {
            let may_change = it.memory.is_empty() || !it.memory.iter().all(is_unwritten);
            let is_stale = is_scalar_load(it) && (has_stored && may_change || it.memory.iter().any(is_watched));
            if is_stale && lines.insert(it.line) {
                let breach =
                    if surely_meets_store(program, it, &code[..place]) { Breach::fault } else { Breach::doubt };
                found.push(breach(it, "a scalar load of memory that may have been written").about(""));
            }
            has_stored |= may_store(it);
        }
        work.extend(program.cfg.successors(block).iter().map(|&next| (next, has_stored)).filter(|&it| seen.insert(it)));
    }
    found
}
