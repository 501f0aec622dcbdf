//! A copy or a fill that must be made inline, as one in `memcpy` itself must.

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
    let inline = |program: &Program| program.function.instructions().filter(|found| is_inline(found)).count();
    let gained = (!before.is_translation && inline(after) < inline(before)).then(|| callable(after).next())??;
    Some(Breach::doubt(gained, "a copy that must be inline may become a call"))
}
