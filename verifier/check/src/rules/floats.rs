//! A `noimplicitfloat` function may run while the floating-point registers are another thread's.

use mirtv_ir::{Instruction, Reg};
use mirtv_machine::{Breach, Program, register_operands};

/// Generic opcodes that begin as those of floating point do.
const INTEGRAL: [&str; 5] = ["G_FREEZE", "G_FRAME_INDEX", "G_FENCE", "G_FSHL", "G_FSHR"];

fn uses_floats(program: &Program, instruction: &Instruction) -> bool {
    let (opcode, isa) = (instruction.opcode.as_str(), &program.model.isa);
    let is_float = |register: &Reg| match register {
        Reg::Virtual(register) => {
            let register = program.function.vreg(*register);
            register.ty.is_some_and(|ty| ty.lanes() > 1)
                || register.class.as_ref().is_some_and(|class| isa.holds_floats(class))
        }
        Reg::Physical(name) => isa.holds_floats(name),
        _ => false,
    };
    opcode.starts_with("G_F") && !INTEGRAL.contains(&opcode)
        || opcode.starts_with("G_") && opcode.contains("TOFP")
        || register_operands(instruction).any(|operand| is_float(&operand.reg))
}

/// The output's first use of such registers, if the input has none.
pub fn newly_implicit<'a>(before: &Program<'a>, after: &Program<'a>) -> Option<Breach> {
    before.attribute("noimplicitfloat")?;
    let first = |program: &Program<'a>| program.function.instructions().find(|found| uses_floats(program, found));
    let gained = first(after).filter(|_| first(before).is_none())?;
    Some(Breach::doubt(gained, "a noimplicitfloat function comes to use floating-point registers"))
}
