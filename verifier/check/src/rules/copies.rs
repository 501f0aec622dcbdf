//! What must not become a call of the runtime library: a copy that is marked inline, and anything in the routine itself.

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

/// The step from LLVM IR has a rule of its own, since it spells out `byval` with such copies.
pub fn newly_callable(before: &Program, after: &Program) -> Option<Breach> {
    let is_inline = |found: &Instruction| found.opcode.starts_with("G_MEM") && found.opcode.ends_with("_INLINE");
    let inline = |program: &Program| -> Vec<_> {
        program.function.instructions().filter(|found| is_inline(found)).map(|it| program.copy_identity(it)).collect()
    };
    let kept = inline(after);
    let is_lost = !before.is_translation && inline(before).iter().any(|copy| !kept.contains(copy));
    let gained = is_lost.then(|| callable(after).next())??;
    Some(Breach::doubt(gained, "a copy that must be inline may become a call"))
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
