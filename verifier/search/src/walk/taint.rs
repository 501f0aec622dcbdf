//! A guess at which of a function's values may be poison.

use mirtv_ir::{Flags, Instruction, Reg, VReg};
use mirtv_machine::{Program, is_def, register_operands};

/// The flags that make no poison.
const HARMLESS: Flags = Flags::NOFPEXCEPT
    .union(Flags::NSZ)
    .union(Flags::CONTRACT)
    .union(Flags::ARCP)
    .union(Flags::REASSOC)
    .union(Flags::AFN);

/// By virtual register.
pub struct Taint(Vec<bool>);

fn registers(instruction: &Instruction, defs: bool) -> impl Iterator<Item = VReg> {
    let operands = register_operands(instruction).filter(move |operand| is_def(operand) == defs);
    operands.filter_map(|operand| if let Reg::Virtual(register) = operand.reg { Some(register) } else { None })
}

fn makes_poison(program: &Program, instruction: &Instruction) -> bool {
    let is_constant = |register| program.definition(register).is_some_and(|found| found.opcode == "G_CONSTANT");
    match instruction.opcode.as_str() {
        "G_SHL" | "G_LSHR" | "G_ASHR" if !registers(instruction, false).last().is_some_and(is_constant) => true,
        "G_FPTOSI" | "G_FPTOUI" => true,
        opcode => opcode.starts_with("G_") && !(instruction.flags - HARMLESS).is_empty(),
    }
}

impl Taint {
    pub fn of(program: &Program) -> Taint {
        let mut taint = Taint(vec![false; program.function.vregs.len()]);
        // A second round takes it round each loop.
        for _ in (0..2).filter(|_| program.has_generic_opcodes && program.has_loops()) {
            for instruction in program.function.instructions().filter(|found| found.opcode != "G_FREEZE") {
                if makes_poison(program, instruction) || instruction.memory.is_empty() && taint.reaches(instruction) {
                    registers(instruction, true).for_each(|result| taint.0[result.0 as usize] = true);
                }
            }
        }
        taint
    }

    /// Whether an operand of the instruction may be poison. Of an access, only the first counts.
    pub fn reaches(&self, instruction: &Instruction) -> bool {
        let count = if instruction.memory.is_empty() { usize::MAX } else { 1 };
        registers(instruction, false).take(count).any(|source| self.0[source.0 as usize])
    }
}
