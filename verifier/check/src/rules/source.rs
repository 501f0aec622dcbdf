//! The LLVM IR that a function's memory operands name. Later passes read it, to tell accesses apart.

use mirtv_ir::code::Operation;
use mirtv_machine::{Breach, Program};

/// Without its line, its metadata and the spelling of intrinsics, which differ between printings.
fn spelt_out(program: &Program) -> Option<Vec<String>> {
    let definition = program.module.code(&program.function.name)?;
    let spell = |it: &Operation| {
        let signature = it.call.as_ref().map(|call| &call.signature);
        format!("{:?}", (&it.result, &it.opcode, it.flags, it.predicate, &it.ty, &it.operands, &it.labels, signature))
    };
    let operations = definition.operations();
    Some(operations.filter(|it| it.callee().is_none_or(|name| !name.starts_with("llvm."))).map(spell).collect())
}

/// Only the merging of stack objects changes it, which has its own rules.
pub fn rewritten(before: &Program, after: &Program) -> Option<Breach> {
    if before.is_translation || before.is_typed || before.module.has_text_of(after.module, &before.function.name) {
        return None;
    }
    let homes = &before.placement.homes;
    let merges = homes.iter().enumerate().any(|(index, home)| home.is_some() && homes[..index].contains(home));
    let names_value =
        |it: &mirtv_ir::MemOperand| it.spelling.0.pointer.as_ref().is_some_and(|it| it.starts_with("%ir."));
    let user = after.function.instructions().find(|found| found.memory.iter().any(names_value))?;
    (!merges && spelt_out(before) != spelt_out(after))
        .then(|| Breach::doubt(user, "the function's LLVM IR has changed"))
}
