//! The changes that passes make and that the model cannot judge.

use mirtv_ir::{Instruction, MemFlags, MemOperand, Operand, RegFlags, Scalar};
use mirtv_machine::{
    Program, is_def, is_marker, name_of, names_virtual_registers, register_operands, virtual_register,
};

use crate::memory::spaces::{LOCAL, REGION, fixed_address, has_aperture};

type Test = fn(&Program, &Program) -> bool;

const OBSTACLES: [(Test, &str); 5] = [
    (selects_stack_move, "a selector's output that moves the stack pointer"),
    (changes_waiting_code, "a change of code that has its waits"),
    (drops_trap, "a trap on a system with no handler, where it ends the program or is dropped"),
    (lays_out_lds, "the layout of LDS"),
    (selects_by_other_space, "a memory operand whose address space is not its pointer's"),
];

pub(super) fn obstacle(before: &Program, after: &Program) -> Option<&'static str> {
    OBSTACLES.iter().find(|(applies, _)| applies(before, after)).map(|&(_, what)| what)
}

/// A volatile access of more than an aligned word may become several.
pub(super) fn doubt(before: &Program, after: &Program) -> Option<&'static str> {
    fn volatile<'a>(program: &Program<'a>) -> impl Iterator<Item = &'a MemOperand> {
        let accesses = program.function.instructions().flat_map(|found| &found.memory);
        accesses.filter(|access| access.flags.contains(MemFlags::VOLATILE))
    }
    let is_large = |access: &MemOperand| access.ty.is_some_and(|ty| u64::from(ty.bits()) > 8 * access.alignment.min(4));
    (before.has_generic_opcodes && volatile(before).any(is_large) && volatile(after).count() > volatile(before).count())
        .then_some("a volatile access that the chip cannot make at once may be split")
        .or_else(|| {
            let count =
                |it: &Program| it.function.instructions().filter(|it| it.opcode == "SI_RETURN_TO_EPILOG").count();
            (count(after) < count(before)).then_some("a shader may run on into its epilogue with no return")
        })
}

/// Calls and returns do not show the stack pointer until there is a prologue.
fn selects_stack_move(before: &Program, after: &Program) -> bool {
    let is_pointer = |name: &str| ["sp_reg", "fp_reg", "sgpr32", "sgpr33"].iter().any(|pointer| name.contains(pointer));
    let writes = |found| after.physical(found).any(|(operand, name, _)| is_def(operand) && is_pointer(name));
    let is_shader = after.function.instructions().any(|found| found.opcode == "SI_RETURN_TO_EPILOG");
    before.is_translation
        && !after.has_prologue()
        && names_virtual_registers(after.function)
        && !is_shader
        && after.function.instructions().filter(|found| !is_marker(found)).any(writes)
}

fn drops_trap(before: &Program, after: &Program) -> bool {
    let is_kept =
        |trap: &Instruction| after.function.instructions().any(|it| it.opcode == "S_TRAP" || it.opcode == trap.opcode);
    let is_trap = |it: &&Instruction| matches!(name_of(it), "G_TRAP" | "llvm.trap" | "G_DEBUGTRAP" | "llvm.debugtrap");
    !before.function.instructions().filter(is_trap).all(is_kept)
}

/// The address space of an operand that is a pointer.
fn space_of(program: &Program, operand: &Operand) -> Option<u32> {
    match program.function.vreg(virtual_register(operand)?).ty?.element() {
        Scalar::Pointer { space, .. } => Some(space),
        _ => None,
    }
}

/// The legalizer replaces the address of an LDS variable by a number of its own choosing.
fn lays_out_lds(before: &Program, after: &Program) -> bool {
    let is_replaced = |instruction: &Instruction| {
        let [result, Operand::Symbol(variable), ..] = &instruction.operands[..] else { return false };
        let mentions = |operand: &Operand| matches!(operand, Operand::Symbol(other) if other.symbol == variable.symbol);
        matches!(space_of(before, result), Some(LOCAL | REGION))
            && fixed_address(before, variable).is_none()
            && !after.function.instructions().flat_map(|other| &other.operands).any(mentions)
    };
    (before.function.legalized != after.function.legalized || before.is_translation)
        && before.function.instructions().filter(|found| found.opcode == "G_GLOBAL_VALUE").any(is_replaced)
}

/// The selector goes by the memory operand, and the other passes by the pointer.
fn selects_by_other_space(before: &Program, after: &Program) -> bool {
    let disagrees = |instruction: &Instruction| {
        let [access] = &instruction.memory[..] else { return false };
        let pointer = instruction.operands.get(instruction.defs.max(1));
        let (stated, space) = (access.address_space, pointer.and_then(|pointer| space_of(before, pointer)));
        space.is_some_and(|space| stated != space && (has_aperture(stated) || has_aperture(space)))
    };
    after.function.selected
        && before.function.instructions().filter(|it| !it.opcode.contains("INTRINSIC")).any(disagrees)
}

/// Waits and hazards are not modelled. So code that has its waits may only gain instructions that use no register.
fn changes_waiting_code(before: &Program, after: &Program) -> bool {
    let is_bare = |found: &Instruction| register_operands(found).next().is_none();
    let is_wait = |found: &Instruction| found.opcode.starts_with("S_WAIT") || found.opcode == "S_NOP" && is_bare(found);
    if !before.allocated || !before.function.instructions().any(is_wait) {
        return false;
    }
    let hints = RegFlags::KILLED | RegFlags::DEAD | RegFlags::INTERNAL | RegFlags::RENAMABLE;
    let is_alike = |(ours, theirs): (&Operand, &Operand)| match (ours, theirs) {
        (Operand::Reg(ours), Operand::Reg(theirs)) => {
            ours.reg == theirs.reg && ours.flags - hints == theirs.flags - hints
        }
        _ => ours == theirs,
    };
    let mut old = before.function.instructions().filter(|found| !is_marker(found)).peekable();
    let is_kept = after.function.instructions().filter(|found| !is_marker(found)).all(|new| {
        let is_same =
            |old: &&Instruction| old.opcode == new.opcode && old.operands.iter().zip(&new.operands).all(is_alike);
        old.next_if(is_same).is_some() || is_bare(new)
    });
    !is_kept || old.next().is_some()
}
