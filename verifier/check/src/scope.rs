//! Pairs that could be proved only because the model does not see what is wrong with them.

use mirtv_ir::{BlockId, Instruction, Operand, RegFlags, StackId, Symbol};
use mirtv_machine::{Program, is_def, is_marker};
use rustc_hash::FxHashSet;

/// Conventions in which a function keeps no more for its caller than it usually does.
const USUAL_CONVENTIONS: &str = "ccc fastcc coldcc tailcc swiftcc swifttailcc ghccc preserve_nonecc \
    arm_apcscc arm_aapcscc arm_aapcs_vfpcc spir_func spir_kernel amdgpu_kernel amdgpu_vs amdgpu_ls amdgpu_hs \
    amdgpu_es amdgpu_gs amdgpu_ps amdgpu_cs amdgpu_cs_chain";

/// What puts the pair beyond the model, if anything does.
pub fn obstacle(before: &Program, after: &Program) -> Option<&'static str> {
    let lanes = |program: &Program| program.wave.as_ref().map(|wave| wave.size);
    Some(match () {
        _ if lanes(before) != lanes(after) => "a change of the wave's size",
        _ if !before.unsaved.is_empty() && after.has_prologue() => "the insertion of a prologue",
        _ if before.allocated && keeps_more(before) => "a calling convention that saves more registers",
        _ if !before.allocated && sets_stack_pointer(after) && !sets_stack_pointer(before) => {
            "a new write of the stack pointer before the frame is laid out"
        }
        _ if outlives_an_object(after) && !outlives_an_object(before) => {
            "an access that has moved out of a stack object's lifetime"
        }
        _ => return None,
    })
}

fn keeps_more(program: &Program) -> bool {
    let convention = program.module.globals.get(&program.function.name).and_then(|it| it.calling_convention.as_ref());
    convention.is_some_and(|name| USUAL_CONVENTIONS.split_whitespace().all(|usual| usual != name))
        || program.attribute("interrupt").is_some()
}

/// A wave's stack pointer is an ordinary register, which shaders use as they like.
fn sets_stack_pointer(program: &Program) -> bool {
    let pointer = program.model.isa.stack_pointer();
    let sets = |instruction| {
        let mut results =
            program.physical(instruction).filter(|it| is_def(it.0) && !it.0.flags.contains(RegFlags::IMPLICIT));
        results.any(|result| result.2.units().any(|unit| unit == pointer))
            || ["G_DYN_STACKALLOC", "G_STACKRESTORE", "llvm.stackrestore"]
                .contains(&mirtv_machine::name_of(instruction))
    };
    program.wave.is_none() && program.function.instructions().any(sets)
}

fn objects_named_by(instruction: &Instruction) -> impl Iterator<Item = StackId> {
    let operands = instruction.operands.iter().filter_map(|operand| match operand {
        Operand::Symbol(found) => Some(&found.symbol),
        _ => None,
    });
    let symbols = operands.chain(instruction.memory.iter().filter_map(|access| access.symbol.as_ref()));
    symbols.filter_map(|symbol| if let Symbol::Stack(id) = symbol { Some(*id) } else { None })
}

/// Whether an access names an object where its lifetime may not have begun, or may have ended. Its place may then be
/// another object's.
fn outlives_an_object(program: &Program) -> bool {
    let starts = program.function.instructions().filter(|found| found.opcode == "LIFETIME_START");
    let objects: FxHashSet<_> = starts.flat_map(objects_named_by).collect();
    objects.into_iter().any(|object| {
        let (mut work, mut seen) = (vec![(BlockId(0), false)], FxHashSet::default());
        while let Some((block, mut lives)) = work.pop() {
            let instructions = program.function.block(block).instructions.iter().filter(|found| !is_marker(found));
            for instruction in instructions.filter(|found| objects_named_by(found).any(|named| named == object)) {
                match instruction.opcode.as_str() {
                    "LIFETIME_START" => lives = true,
                    "LIFETIME_END" => lives = false,
                    _ if !lives && !instruction.memory.is_empty() => return true,
                    _ => {}
                }
            }
            work.extend(program.cfg.successors(block).iter().map(|&next| (next, lives)).filter(|&it| seen.insert(it)));
        }
        false
    })
}
