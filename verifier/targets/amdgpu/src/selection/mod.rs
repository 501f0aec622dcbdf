//! What only LLVM IR and the selector's own output have.

mod classes;
mod pseudos;

use mirtv_ir::{Function, Operand, Reg, RegFlags};
use mirtv_machine::Table;

pub(super) use pseudos::{OUTGOING, WORK_ITEMS};

pub(super) fn add_opcodes(table: &mut Table) {
    classes::add_opcodes(table);
    pseudos::add_opcodes(table);
}

/// See [`mirtv_machine::Isa::spell_out_selection`].
pub(super) fn spell_out(pair @ [input, output]: [&Function; 2]) -> [Option<Function>; 2] {
    let [mut first, mut second] = classes::spell_out(pair);
    if input.is_llvm_ir() {
        crate::float::expansions::choose(first.get_or_insert_with(|| input.clone()), output);
        name_results(second.get_or_insert_with(|| output.clone()));
    }
    [first, second]
}

/// SelectionDAG lists the registers of a shader's result as explicit operands, and the IR translator as implicit ones.
fn name_results(function: &mut Function) {
    let instructions = function.blocks.iter_mut().flat_map(|block| &mut block.instructions);
    for operand in instructions.filter(|it| it.opcode == "SI_RETURN_TO_EPILOG").flat_map(|it| &mut it.operands) {
        if let Operand::Reg(operand) = operand
            && matches!(operand.reg, Reg::Physical(_))
        {
            operand.flags |= RegFlags::IMPLICIT;
        }
    }
}
