//! The rules of Machine IR that execution relies on and would not notice being broken.

use mirtv_ir::{BlockId, Operand, Reg, RegFlags};
use mirtv_machine::{Fault, Located, Program, Side, is_def, is_marker, is_phi};

/// Checks that phis come first and that each definition dominates its uses. A register with no definition at all
/// reads as undef.
pub fn check(program: &Program) -> Result<(), Located> {
    let function = program.function;
    let fail = |line, fault| Err(Located { fault, side: program.side, line });
    for (id, block) in (0..).map(BlockId).zip(&function.blocks).filter(|(id, _)| program.cfg.is_reachable(*id)) {
        let first_line = block.instructions.first().map_or(function.line, |first| first.line);
        let phis = block.instructions.iter().filter(|instruction| is_phi(instruction)).count();
        if program.phis(id).count() < phis || id.0 == 0 && phis > 0 {
            return fail(
                first_line,
                Fault::Malformed("a phi is not at the start of a block that has predecessors".into()),
            );
        }
        for (place, instruction) in
            block.instructions.iter().enumerate().filter(|(_, instruction)| !is_marker(instruction))
        {
            for (index, operand) in instruction.operands.iter().enumerate() {
                let Operand::Reg(operand) = operand else { continue };
                let Reg::Virtual(register) = operand.reg else { continue };
                if is_def(operand) || operand.flags.contains(RegFlags::UNDEF) || program.redefined[register.0 as usize]
                {
                    continue;
                }
                let used = match instruction.operands.get(index + 1) {
                    Some(&Operand::Block(from)) if is_phi(instruction) => (from, usize::MAX),
                    _ => (id, place),
                };
                let problem = match program.definitions[register.0 as usize] {
                    _ if !program.cfg.is_reachable(used.0) => continue,
                    Some(defined) if defined.0 == used.0 && defined.1 < used.1 => continue,
                    Some(defined) if defined.0 != used.0 && program.cfg.dominates(defined.0, used.0) => continue,
                    // LLVM's own verifier lets this pass.
                    Some(defined) if defined == used && program.side == Side::Before => {
                        return fail(
                            instruction.line,
                            Fault::Unsupported("an instruction that reads its own result".into()),
                        );
                    }
                    Some(_) => "where its definition may not have run",
                    None => continue,
                };
                return fail(instruction.line, Fault::Malformed(format!("a virtual register is used {problem}")));
            }
        }
    }
    Ok(())
}
