//! What GlobalISel's later passes take for granted of generic code, and do not check.

use mirtv_ir::{BlockId, Instruction, MemFlags, Ordering, Reg};
use mirtv_machine::{Breach, Program, is_def, is_phi, register_operands, virtual_register};

/// No processor is sure to make a wider volatile access in one piece.
const WIDEST_WHOLE_ACCESS: u32 = 64;

pub fn breaches(program: &Program) -> Vec<Breach> {
    if !program.has_generic_opcodes {
        return Vec::new();
    }
    let rules = [
        redefines,
        inlines_any_length,
        orders_a_vector,
        is_misaligned,
        has_narrow_amount,
        tests_class_widely,
        has_odd_ordering,
        hides_odd_lanes,
        is_wide_and_sequential,
    ];
    let generic = program.function.instructions().filter(|found| found.opcode.starts_with("G_"));
    let mut found: Vec<_> = generic.flat_map(|it| rules.into_iter().filter_map(|rule| rule(program, it))).collect();
    if !program.function.legalized && !program.function.is_llvm_ir() {
        found.extend((0..program.function.blocks.len() as u32).filter_map(|id| unmarked_invoke(program, BlockId(id))));
    }
    found
}

fn redefines(program: &Program, instruction: &Instruction) -> Option<Breach> {
    let mut results = register_operands(instruction).filter(|operand| is_def(operand));
    results
        .any(|result| matches!(result.reg, Reg::Virtual(register) if program.definition(register).is_none()))
        .then(|| Breach::doubt(instruction, "a generic register is defined twice"))
}

fn inlines_any_length(program: &Program, instruction: &Instruction) -> Option<Breach> {
    (instruction.opcode == "G_MEMCPY_INLINE"
        && instruction.operands.get(2).and_then(|it| program.constant(it)).is_none())
    .then(|| Breach::doubt(instruction, "the length of an inline copy is no constant"))
}

/// A legalizer may take a vector apart, and a selector gives it an instruction that need not be atomic.
fn orders_a_vector(program: &Program, instruction: &Instruction) -> Option<Breach> {
    let ([access], None) = (&instruction.memory[..], &program.wave) else { return None };
    let Reg::Virtual(value) = register_operands(instruction).next()?.reg else { return None };
    let bits = program.function.vreg(value).ty.filter(|ty| ty.lanes() > 1)?.bits();
    let is_whole =
        access.ordering.is_some() || access.flags.contains(MemFlags::VOLATILE) && bits <= WIDEST_WHOLE_ACCESS;
    let rule = "an access that must stay whole has become one of a vector";
    is_whole.then(|| Breach::doubt(instruction, rule).about(bits.to_string()))
}

/// The legalizer negates the amount in its own type.
fn has_narrow_amount(program: &Program, shift: &Instruction) -> Option<Breach> {
    let is_modular = shift.opcode.starts_with("G_ROT") || shift.opcode.starts_with("G_FSH");
    let bits = |operand| Some(program.function.vreg(virtual_register(operand)?).ty?.element().bits());
    let (width, amount) = (bits(shift.operands.first().filter(|_| is_modular)?)?, bits(shift.operands.last()?)?);
    (1u32.checked_shl(amount)? < width)
        .then(|| Breach::doubt(shift, "the type of an amount is too narrow to negate it"))
}

/// The legalizer gives 1 for true, whatever the target's booleans are.
fn tests_class_widely(program: &Program, test: &Instruction) -> Option<Breach> {
    let result = test.operands.first().filter(|_| test.opcode == "G_IS_FPCLASS").and_then(virtual_register)?;
    let ty = program.function.vreg(result).ty?;
    (ty.lanes() > 1 && ty.element().bits() > 1).then(|| Breach::doubt(test, "a test of a class has wide lanes"))
}

/// The legalizer splits an odd vector by the lanes of its memory type.
fn hides_odd_lanes(program: &Program, access: &Instruction) -> Option<Breach> {
    let ([operand], "G_LOAD" | "G_STORE") = (&access.memory[..], access.opcode.as_str()) else { return None };
    let lanes = program.function.vreg(virtual_register(access.operands.first()?)?).ty?.lanes();
    (!lanes.is_power_of_two()
        && operand.ty?.lanes() == 1
        && !program.function.legalized
        && !program.function.is_llvm_ir())
    .then(|| Breach::doubt(access, "a vector is described as a scalar in memory"))
}

fn has_odd_ordering(_: &Program, instruction: &Instruction) -> Option<Breach> {
    let has_two = instruction.memory.iter().any(|access| access.failure_ordering.is_some());
    (has_two && !instruction.opcode.contains("CMP") && !instruction.opcode.starts_with("G_INTRINSIC"))
        .then(|| Breach::doubt(instruction, "an access that cannot fail has an ordering for that"))
}

/// llc's passes on LLVM IR put fences around such an access, so the legalizer adds none.
fn is_wide_and_sequential(program: &Program, instruction: &Instruction) -> Option<Breach> {
    let ([access], "G_LOAD" | "G_STORE") = (&instruction.memory[..], instruction.opcode.as_str()) else { return None };
    (access.ordering == Some(Ordering::SeqCst) && access.ty?.bits() > WIDEST_WHOLE_ACCESS && program.wave.is_none())
        .then(|| Breach::doubt(instruction, "a wide access has an ordering that its instruction will not give"))
}

fn is_misaligned(program: &Program, instruction: &Instruction) -> Option<Breach> {
    let [access] = &instruction.memory[..] else { return None };
    let bytes = u64::from(access.ty?.bits().div_ceil(8));
    let rule = "a generic access is less aligned than the processor needs";
    (access.alignment < program.model.isa.strict_alignment(program, instruction, bytes))
        .then(|| Breach::doubt(instruction, rule).about(bytes.to_string()))
}

/// What the legalizer adds for a landing pad's `G_PHI` goes before the marker, or else after the call that may unwind.
fn unmarked_invoke(program: &Program, block: BlockId) -> Option<Breach> {
    let mut next = program.cfg.successors(block).iter().map(|&next| program.function.block(next));
    let feeds_pad = next.any(|next| next.landing_pad && next.instructions.iter().any(is_phi));
    let mut code = program.function.block(block).instructions.iter().rev().filter(|_| feeds_pad);
    let label = code.by_ref().filter(|found| found.opcode == "EH_LABEL").nth(1)?;
    (!code.any(|found| found.opcode == "G_INVOKE_REGION_START"))
        .then(|| Breach::doubt(label, "no marker keeps the legalizer from putting code after a call that may unwind"))
}
