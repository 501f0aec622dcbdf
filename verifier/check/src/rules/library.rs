//! That a call of the runtime library reaches the library, and that a routine does not come to call itself.

use mirtv_ir::{Instruction, Operand, Symbol};
use mirtv_machine::{Breach, Program};

/// How the routines begin whose names ISO C leaves to programs.
const UNRESERVED: [&str; 3] = ["sincos", "exp10", "bzero"];

/// The symbols that an instruction names without a global of the module.
fn externals<'a>(program: &Program<'a>, instruction: &'a Instruction) -> impl Iterator<Item = &'a str> {
    instruction.operands.iter().filter_map(|operand| match operand {
        Operand::Symbol(it) if matches!(it.symbol, Symbol::External(_) | Symbol::Mc(_)) => {
            program.linked_name(&it.symbol)
        }
        _ => None,
    })
}

fn moves_memory(name: &str) -> bool {
    name.contains("mem") || name.contains("bzero")
}

/// Whether it calls the routine `own`, or may come to.
fn may_call<'a>(program: &Program<'a>, instruction: &'a Instruction, own: &str) -> bool {
    let opcodes = ["G_MEMCPY", "G_MEMMOVE", "G_MEMSET", "G_BZERO"];
    match moves_memory(own) {
        true => opcodes.contains(&instruction.opcode.as_str()) || externals(program, instruction).any(moves_memory),
        false => externals(program, instruction).any(|name| name == own),
    }
}

pub fn breaches(program: &Program) -> Vec<Breach> {
    let (own, mut found) = (&program.function.name, Vec::new());
    let is_routine = program.model.routine(own).is_some();
    let is_taken =
        |name: &str| UNRESERVED.iter().any(|it| name.starts_with(it)) && program.module.definition(name).is_some();
    for instruction in program.function.instructions() {
        if is_routine && may_call(program, instruction, own) {
            found.push(Breach::doubt(instruction, "a routine of the library may come to call itself").about(""));
        } else if externals(program, instruction).any(is_taken) {
            found
                .push(Breach::doubt(instruction, "the module has a function of its own by a routine's name").about(""));
        }
    }
    found
}
