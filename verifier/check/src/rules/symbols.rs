//! What may be said of a symbol or a number, where its meaning is plain but llc would not emit that.

use mirtv_ir::Operand;
use mirtv_machine::{Breach, Program};

pub fn breaches(program: &Program) -> Vec<Breach> {
    let mut found = Vec::new();
    for instruction in program.function.instructions().filter(|it| !it.opcode.starts_with("INLINEASM")) {
        let is_typed = |operand: &Operand| matches!(operand, Operand::Int { .. } | Operand::Float { .. });
        if instruction.operands.iter().any(is_typed)
            && !["G_", "DBG_", "IR_", "MIRTV_"].iter().any(|start| instruction.opcode.starts_with(start))
        {
            found.push(Breach::doubt(instruction, "an immediate of a selected instruction still has a type"));
        }
        for operand in &instruction.operands {
            if let Operand::Symbol(operand) = operand
                && operand.offset != 0
                && !program.model.isa.keeps_offset(program, instruction, operand)
            {
                let breach = Breach::doubt(instruction, "a symbol has an offset that llc may drop");
                found.push(breach.about(format!("{:?} {}", operand.symbol, operand.offset)));
            }
        }
    }
    // One instruction may become several.
    found.sort_by(|a, b| a.about.cmp(&b.about));
    found.dedup_by(|a, b| a.about == b.about);
    found
}
