//! That a routine of the runtime library does not come to call itself.

use mirtv_ir::{Instruction, Operand, Symbol};
use mirtv_machine::{Breach, Program};

/// Those that are calls of the library, or may become such.
fn callable<'a>(program: &Program<'a>) -> impl Iterator<Item = &'a Instruction> {
    let is_routine = |operand: &Operand| match operand {
        Operand::Symbol(found) if let Symbol::External(name) = &found.symbol => {
            name.contains("mem") || name.contains("bzero")
        }
        _ => false,
    };
    let opcodes = ["G_MEMCPY", "G_MEMMOVE", "G_MEMSET", "G_BZERO"];
    let code = program.function.instructions();
    code.filter(move |found| opcodes.contains(&found.opcode.as_str()) || found.operands.iter().any(is_routine))
}

/// Where a routine of the library would call itself.
pub fn breaches(program: &Program) -> Vec<Breach> {
    let own = &program.function.name;
    let names_itself =
        |operand: &Operand| matches!(operand, Operand::Symbol(it) if it.symbol == Symbol::External(own.clone()));
    let calls: Vec<_> = match program.model.routine(own) {
        None => Vec::new(),
        Some(_) if own.contains("mem") || own.contains("bzero") => callable(program).collect(),
        Some(_) => program.function.instructions().filter(|found| found.operands.iter().any(names_itself)).collect(),
    };
    calls
        .into_iter()
        .map(|call| Breach::doubt(call, "a routine of the library may come to call itself").about(""))
        .collect()
}
