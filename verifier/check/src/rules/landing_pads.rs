//! The blocks at which the unwinder resumes a function.

use mirtv_ir::{BlockId, Instruction, Operand, Reg, RegFlags};
use mirtv_machine::{Breach, Program, Register, has_mask, is_def, is_phi, register_operands};
use rustc_hash::FxHashSet;

/// Passes take a landing pad for a block that only the unwinder enters, at its label.
pub fn breaches(program: &Program) -> Vec<Breach> {
    let function = program.function;
    let mut found = Vec::new();
    for (id, pad) in (0..).map(BlockId).zip(&function.blocks).filter(|(_, block)| block.landing_pad) {
        let is_code = |found: &&Instruction| {
            !is_phi(found) && !found.opcode.starts_with("DBG_") && found.opcode != "CFI_INSTRUCTION"
        };
        let has_label = pad.instructions.iter().find(is_code).is_some_and(|first| first.opcode == "EH_LABEL");
        if id == BlockId(0) || !has_label {
            let line = pad.instructions.first().map_or(function.line, |first| first.line);
            found.push(Breach {
                line,
                ..Breach::doubt(program.end, "a landing pad is the entry, or does not begin with its label")
            });
        }
    }
    let is_pad = |operand: &Operand| matches!(operand, &Operand::Block(to) if function.block(to).landing_pad);
    let branches = function.instructions().filter(|it| !is_phi(it) && it.operands.iter().any(is_pad));
    found.extend(branches.map(|branch| Breach::doubt(branch, "a branch goes to a landing pad").about("")));
    found.extend((0..function.blocks.len() as u32).filter_map(|id| after_unwinding(program, BlockId(id))));
    found
}

/// Passes take it that the way to a pad leaves from the last call of a block, with the registers of the block's end.
fn after_unwinding(program: &Program, block: BlockId) -> Option<Breach> {
    let code = &program.function.block(block).instructions;
    let mut calls = code.iter().enumerate().filter(|found| has_mask(found.1));
    let (place, pad) = calls.find_map(|(place, call)| Some((place, program.landing_pad(block, call)?)))?;
    let later = &code[place + 1..];
    let is_call = |found: &&Instruction| has_mask(found) || found.opcode.contains("CALLSEQ");
    if let Some(call) = later.iter().find(is_call).filter(|_| !program.allocated) {
        return Some(Breach::doubt(call, "a call follows one that may unwind in its block").about(""));
    }
    let is_brought = |register: &Register| register.units().all(|unit| program.model.usually_kept[unit] == 0);
    let listed = program.function.block(pad).live_ins.iter().filter_map(|name| program.model.register(name));
    let is_needed = |register: &Reg| match register {
        Reg::Physical(name) => program
            .model
            .register(name)
            .is_some_and(|written| listed.clone().any(|live| live.overlaps(written) && !is_brought(live))),
        Reg::Virtual(number) => program.definition(*number).is_none() && is_live_into(program, pad, register),
        Reg::None => false,
    };
    let writer = later.iter().find(|found| register_operands(found).any(|it| is_def(it) && is_needed(&it.reg)))?;
    Some(Breach::doubt(writer, "a register that a landing pad reads is written after the call that unwinds").about(""))
}

fn is_live_into(program: &Program, block: BlockId, register: &Reg) -> bool {
    let (mut work, mut seen) = (vec![block], FxHashSet::default());
    while let Some(block) = work.pop() {
        let names = |found: &&Instruction| register_operands(found).any(|operand| operand.reg == *register);
        let code = program.function.block(block).instructions.iter();
        match code.filter(|found| !found.opcode.starts_with("DBG_")).find(names) {
            None => work.extend(program.cfg.successors(block).iter().filter(|&&next| seen.insert(next))),
            Some(first) => {
                let mut operands = register_operands(first).filter(|operand| operand.reg == *register);
                if operands.any(|it| !it.flags.contains(RegFlags::UNDEF) && (!is_def(it) || it.sub.is_some())) {
                    return true;
                }
            }
        }
    }
    false
}
