//! What a function gives back when it leaves. Later passes work out which registers are free at a return from what it
//! says of those that it saves.

use mirtv_ir::{Instruction, RegFlags};
use mirtv_machine::frame::{is_restored, saved_register};
use mirtv_machine::outlining::{LINK_REGISTER, RETURN};
use mirtv_machine::{Breach, Program, Register, is_def};

/// Whether a return or a tail call needs the return address in the link register, though it may not name that.
pub(super) fn leaves_by_link<'a>(program: &Program<'a>, exit: &'a Instruction) -> bool {
    let mut explicit = program.physical(exit).filter(|it| !it.0.flags.contains(RegFlags::IMPLICIT));
    let is_tail_call = !exit.opcode.contains("RET") && exit.opcode != "tBX" || exit.opcode.starts_with("TCRETURN");
    is_tail_call || explicit.all(|(operand, name, _)| !is_def(operand) && (name == LINK_REGISTER || name == "cpsr"))
}

pub fn breaches(program: &Program) -> Vec<Breach> {
    let in_header = |rule| Breach::in_header(program, rule);
    let rules = [
        (is_kept_but_not_restored(program), "a register that the caller needs is said not to be restored"),
        (restores_by_copy(program), "a copy that gives the caller a register back seems to be dead"),
        (lists_too_few(program), "calleeSavedRegisters leaves out a register that the caller needs"),
    ];
    rules.into_iter().filter(|rule| rule.0 && program.wave.is_none()).map(|rule| in_header(rule.1)).collect()
}

fn exits<'a>(program: &Program<'a>) -> impl Iterator<Item = &'a Instruction> {
    program.function.instructions().filter(|found| program.model.is_return(found) && found.opcode != RETURN)
}

/// Copy propagation deletes a copy whose result the rest of a last block does not name.
fn restores_by_copy(program: &Program) -> bool {
    let kept: Vec<_> = program.kept_for_caller().iter().filter_map(|name| program.model.register(name)).collect();
    let mut blocks = program.function.blocks.iter().filter(|_| program.allocated && !program.expects_prologue());
    blocks.any(|block| {
        let code = &block.instructions;
        let is_unread = |place: usize, register: &Register| {
            let mut later = code[place + 1..].iter().flat_map(|found| program.physical(found));
            !later.any(|it| it.2.overlaps(register) && (is_def(it.0) || !it.0.flags.contains(RegFlags::UNDEF)))
        };
        let mut copies = code.iter().enumerate().filter(|found| found.1.opcode == "COPY");
        code.last().is_some_and(|last| program.model.is_return(last))
            && copies.any(|(place, copy)| {
                let result = program.physical(copy).next().filter(|it| it.1 != "sp").map(|it| it.2);
                result.is_some_and(|result| kept.iter().any(|it| it.overlaps(result)) && is_unread(place, result))
            })
    })
}

fn is_kept_but_not_restored(program: &Program) -> bool {
    let mut lost = program.function.stack.iter().filter(|object| !is_restored(object)).filter_map(saved_register);
    lost.any(|name| {
        name.strip_prefix('$') != Some(LINK_REGISTER) || exits(program).any(|exit| leaves_by_link(program, exit))
    })
}

fn lists_too_few(program: &Program) -> bool {
    let Some((_, list)) = program.function.other_values().find(|(key, _)| *key == "calleeSavedRegisters") else {
        return false;
    };
    let listed = list.split(['[', ']', ',', '$']).filter_map(|name| program.model.register(name));
    let named = exits(program).flat_map(|exit| program.physical(exit)).map(|found| found.2);
    let spoken_for: Vec<_> = listed.chain(named).collect();
    let needed =
        program.kept_for_caller().iter().filter(|name| *name != "sp" && !program.convention.reserved.contains(name));
    needed.filter_map(|name| program.model.register(name)).any(|kept| !spoken_for.iter().any(|it| it.overlaps(kept)))
}
