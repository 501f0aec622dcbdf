//! What the prologue's pass takes for granted. It puts an epilogue before the last instruction of each block that ends
//! in one of a few opcodes, and sizes and aligns the frame by what the header says of calls.

use mirtv_ir::{Instruction, Name, RegFlags};
use mirtv_machine::frame::is_printed;
use mirtv_machine::{Breach, Program, aligns_stack, has_mask, is_def, is_marker, virtual_register};

pub fn breaches(program: &Program) -> Vec<Breach> {
    if !program.expects_prologue() || program.function.is_llvm_ir() {
        return Vec::new();
    }
    let mut found = Vec::from_iter(unannounced_call(program).into_iter().chain(unannounced_tail_call(program)));
    for block in &program.function.blocks {
        let mut code =
            block.instructions.iter().filter(|it| !is_marker(it) && !it.opcode.starts_with("DBG_")).peekable();
        while let Some(instruction) = code.next() {
            if !program.exits.borrow().contains(&instruction.line) {
                continue;
            }
            let isa = &program.model.isa;
            if !isa.gets_epilogue(instruction) || isa.predicate(instruction).is_some() || code.peek().is_some() {
                found.push(Breach::doubt(instruction, "a function is left in a way that gets no epilogue of its own"));
            } else if let Some(name) = names_kept_register(program, instruction) {
                let rule = "a return gives a result in a register that the epilogue restores";
                found.push(Breach::doubt(instruction, rule).about(name.clone()));
            } else if may_read_restored_register(program, instruction) {
                found
                    .push(Breach::doubt(instruction, "a tail call may be given a register that the epilogue restores"));
            } else if reads_restored_register(program, instruction) {
                found.push(Breach::fault(
                    instruction,
                    "a function is left through a register that the epilogue restores",
                ));
            }
        }
    }
    found
}

/// Some conventions have such a result, and then the input has it too.
fn names_kept_register<'a>(program: &Program<'a>, exit: &'a Instruction) -> Option<&'a Name> {
    let mut kept = program.kept_for_caller().iter().filter(|name| *name != "lr" && *name != "sp");
    let results = || program.physical(exit).filter(|it| it.0.flags.contains(RegFlags::IMPLICIT) && !has_mask(exit));
    kept.find_map(|name| {
        let register = program.model.register(name)?;
        results().find(|it| it.2.overlaps(register)).map(|it| it.1)
    })
}

/// The classes for tail calls have no callee-saved register, and have `tc` in their names.
fn may_read_restored_register(program: &Program, exit: &Instruction) -> bool {
    let callee = exit.operands.first().and_then(virtual_register).filter(|_| exit.opcode.starts_with("TCRETURN"));
    callee.is_some_and(|callee| program.function.vreg(callee).class.as_ref().is_none_or(|class| !class.contains("tc")))
}

/// Only a return means the link register as the caller left it.
fn reads_restored_register<'a>(program: &Program<'a>, exit: &'a Instruction) -> bool {
    let is_tail_call = exit.opcode.contains("TCRETURN");
    let mut read = program.physical(exit).filter(|(operand, name, _)| {
        !is_def(operand) && !operand.flags.contains(RegFlags::IMPLICIT) && (is_tail_call || *name != "lr")
    });
    read.any(|(.., register)| program.saved_registers().iter().any(|saved| saved.overlaps(register)))
}

/// A selector says that there are calls once it is done.
fn unannounced_call(program: &Program) -> Option<Breach> {
    let (function, code) = (program.function, || program.function.instructions());
    let call = code().find(|it| program.needs_call_frame(it))?;
    let adjusts_stack = program.frame_says("adjustsStack")
        || code().any(|it| it.opcode.starts_with("ADJCALLSTACK") || aligns_stack(it));
    let is_selected = function.vregs.iter().all(|register| register.ty.is_none());
    let is_silent =
        !(program.frame_says("hasCalls") && adjusts_stack) && is_printed(function) && !program.is_typed && is_selected;
    is_silent.then(|| Breach::doubt(call, "a function's frame does not say that it makes calls").about(""))
}

/// Passes take fixed objects to be apart, unless a tail call may put its arguments over the function's own.
fn unannounced_tail_call(program: &Program) -> Option<Breach> {
    let function = program.function;
    let call = function.instructions().find(|it| it.opcode.contains("TCRETURN"))?;
    let is_silent = !program.frame_says("hasTailCall") && is_printed(function);
    let has_arguments = function.stack.iter().any(|object| object.fixed);
    let is_wrong = is_silent && has_arguments && !program.is_typed;
    is_wrong.then(|| Breach::doubt(call, "a function's frame does not say that it makes a tail call").about(""))
}
