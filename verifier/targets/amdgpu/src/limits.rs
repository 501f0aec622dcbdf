//! The changes that passes make and that the model cannot judge.

use mirtv_ir::{Instruction, MemFlags, MemOperand, Operand, Scalar};
use mirtv_machine::{Program, is_def, is_marker, name_of, names_virtual_registers, virtual_register};

use crate::memory::spaces::{LOCAL, REGION, fixed_address, has_aperture};
use crate::selection::drops_components;

type Test = fn(&Program, &Program) -> bool;

const OBSTACLES: [(Test, &str); 4] = [
    (selects_stack_move, "a selector's output that moves the stack pointer"),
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
            let is_store = |it: &&Instruction| it.opcode.contains("BUFFER_STORE_");
            let count = |it: &Program| it.function.instructions().filter(is_store).count();
            (!before.has_generic_opcodes
                && count(after) < count(before)
                && gains_opcode(before, after, "BUFFER_STORE_"))
            .then_some("stores through a descriptor may be merged")
        })
        .or_else(|| {
            let is_narrowed = before.is_translation && drops_components(before.function, after.function);
            is_narrowed.then_some("an image may be asked only for the components that are used")
        })
        .or_else(|| {
            let count =
                |it: &Program| it.function.instructions().filter(|it| it.opcode == "SI_RETURN_TO_EPILOG").count();
            (count(after) < count(before)).then_some("a shader may run on into its epilogue with no return")
        })
}

/// Whether the output has more of some opcode that contains `word`.
fn gains_opcode(before: &Program, after: &Program, word: &str) -> bool {
    let count = |it: &Program, opcode: &str| it.function.instructions().filter(|it| it.opcode == opcode).count();
    after
        .function
        .instructions()
        .any(|it| it.opcode.contains(word) && count(after, &it.opcode) > count(before, &it.opcode))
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
