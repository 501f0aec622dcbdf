//! The changes that passes make and that the model cannot judge.

use mirtv_ir::{Instruction, MemFlags, MemOperand, Operand, Scalar};
use mirtv_machine::{Program, is_def, is_marker, name_of, names_virtual_registers, virtual_register};

use crate::memory::spaces::{CONSTANT_32, LOCAL, REGION, fixed_address, has_aperture};
use crate::selection::drops_components;

type Test = fn(&Program, &Program) -> bool;

const OBSTACLES: [(Test, &str); 4] = [
    (selects_stack_move, "a selector's output that moves the stack pointer"),
    (drops_trap, "a trap on a system with no handler, where it ends the program or is dropped"),
    (lays_out_lds, "the layout of LDS"),
    (selects_by_other_space, "a memory operand whose address space is not its pointer's"),
];

pub(super) fn obstacle(before: &Program, after: &Program) -> Option<&'static str> {
    first_of(&OBSTACLES, before, after)
}

/// What may account for a difference.
const DOUBTS: [(Test, &str); 6] = [
    (splits_volatile, "a volatile access that the chip cannot make at once may be split"),
    (merges_stores, "stores through a descriptor may be merged"),
    (narrows_image, "an image may be asked only for the components that are used"),
    (drops_return, "a shader may run on into its epilogue with no return"),
    (reorders_exports, "exports to different targets may be reordered"),
    (trusts_uniform_address, "the address of a scalar load is promised to be uniform"),
];

pub(super) fn doubt(before: &Program, after: &Program) -> Option<&'static str> {
    first_of(&DOUBTS, before, after)
}

fn first_of(tests: &[(Test, &'static str)], before: &Program, after: &Program) -> Option<&'static str> {
    tests.iter().find(|(applies, _)| applies(before, after)).map(|&(_, what)| what)
}

fn count(program: &Program, word: &str) -> usize {
    program.function.instructions().filter(|it| it.opcode.contains(word)).count()
}

/// A volatile access of more than an aligned word may become several.
fn splits_volatile(before: &Program, after: &Program) -> bool {
    fn volatile<'a>(program: &Program<'a>) -> impl Iterator<Item = &'a MemOperand> {
        let accesses = program.function.instructions().flat_map(|found| &found.memory);
        accesses.filter(|access| access.flags.contains(MemFlags::VOLATILE))
    }
    let is_large = |access: &MemOperand| access.ty.is_some_and(|ty| u64::from(ty.bits()) > 8 * access.alignment.min(4));
    before.has_generic_opcodes && volatile(before).any(is_large) && volatile(after).count() > volatile(before).count()
}

fn merges_stores(before: &Program, after: &Program) -> bool {
    let word = "BUFFER_STORE_";
    !before.has_generic_opcodes && count(after, word) < count(before, word) && gains_opcode(before, after, word)
}

fn narrows_image(before: &Program, after: &Program) -> bool {
    before.is_translation && drops_components(before.function, after.function)
}

fn drops_return(before: &Program, after: &Program) -> bool {
    count(after, "SI_RETURN_TO_EPILOG") < count(before, "SI_RETURN_TO_EPILOG")
}

/// The scheduler sends positions first.
fn reorders_exports(before: &Program, after: &Program) -> bool {
    let [mut ours, mut theirs] = [before, after].map(|program| {
        let exports = program.function.instructions().filter(|it| it.opcode.starts_with("EXP"));
        let target =
            |it: &Instruction| if let Some(&Operand::Imm(target)) = it.operands.first() { Some(target) } else { None };
        exports.filter_map(target).collect::<Vec<_>>()
    });
    let differ = ours != theirs;
    [&mut ours, &mut theirs].into_iter().for_each(|targets| targets.sort());
    differ && ours == theirs
}

/// `si-fix-sgpr-copies` takes the first lane's address, where the LLVM IR has told it that all lanes have the same.
fn trusts_uniform_address(before: &Program, after: &Program) -> bool {
    let is_marked = |name: &str| {
        let definition = before.module.definition(&before.function.name);
        let mut lines = definition.iter().flat_map(|it| it.text.lines());
        lines.any(|line| line.trim_start().starts_with(&format!("%{name} = ")) && line.contains("!amdgpu.uniform"))
    };
    let is_promised = |access: &MemOperand| {
        let pointer = access.spelling.0.pointer.as_ref().and_then(|it| it.strip_prefix("%ir."));
        access.address_space == CONSTANT_32 || pointer.is_some_and(is_marked)
    };
    let mut loads = before.function.instructions().filter(|it| it.opcode.starts_with("S_LOAD_"));
    !before.is_translation
        && count(after, "V_READFIRSTLANE") > count(before, "V_READFIRSTLANE")
        && loads.any(|load| load.memory.iter().any(is_promised))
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
