//! What LLVM IR and the selectors leave open or say loosely, and how that is read.

mod classes;
mod components;
mod pseudos;

use mirtv_ir::{Function, Instruction, MemFlags, MemOperand, Operand, Reg, RegFlags, RegOperand, Scalar, Type};
use mirtv_machine::{Table, virtual_register};

use crate::header::DESCRIPTOR;
use crate::memory::spaces::PRIVATE;
use crate::rules::CONSTANT_SPACES;

pub(super) use classes::breaches;
pub(super) use components::are_dropped as drops_components;
pub(super) use pseudos::{OUTGOING, WORK_ITEMS};

const WORD: Type = Type::Scalar(Scalar::Bits(32));

pub(super) fn add_opcodes(table: &mut Table) {
    classes::add_opcodes(table);
    pseudos::add_opcodes(table);
}

/// See [`mirtv_machine::Isa::spell_out_selection`].
pub(super) fn spell_out(pair @ [input, output]: [&Function; 2]) -> [Option<Function>; 2] {
    let [mut first, mut second] = classes::spell_out(pair);
    if input.is_llvm_ir() {
        let lowered = first.get_or_insert_with(|| input.clone());
        crate::float::expansions::choose(lowered, output);
        components::narrow(lowered, output);
        let selected = second.get_or_insert_with(|| output.clone());
        name_results(selected);
        name_descriptor(selected);
        pseudos::bound_work_items(selected);
    }
    for (spelt, function) in [&mut first, &mut second].into_iter().zip(pair).filter(|found| !found.1.is_llvm_ir()) {
        if function.instructions().flat_map(|found| &found.memory).any(names_constant_place) {
            forget_constant_places(spelt.get_or_insert_with(|| function.clone()));
        }
        if function.instructions().any(|found| moves_part_of_pointer(function, found)) {
            describe_words(spelt.get_or_insert_with(|| function.clone()), function);
        }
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

/// A tail call leaves the descriptor of scratch memory where it is, and need not name it.
fn name_descriptor(function: &mut Function) {
    let descriptor = Operand::Reg(RegOperand::new(Reg::Physical(DESCRIPTOR.into()), RegFlags::IMPLICIT));
    let is_reserved = function.info.get("scratchRSrcReg").is_some_and(|name| name.ends_with(DESCRIPTOR));
    let instructions = function.blocks.iter_mut().flat_map(|block| &mut block.instructions);
    for call in instructions.filter(|found| is_reserved && found.opcode.starts_with("SI_TCRETURN")) {
        call.operands.push(descriptor.clone());
    }
}

/// No store can alias a load whose bytes never change, whatever it names, and the constant pool only promises besides
/// that they are there.
fn names_constant_place(access: &MemOperand) -> bool {
    let is_lasting = access.flags.contains(MemFlags::DEREFERENCEABLE);
    let name = access.spelling.0.pointer.as_deref().unwrap_or_default();
    access.flags.contains(MemFlags::LOAD | MemFlags::INVARIANT)
        && CONSTANT_SPACES.contains(&access.address_space)
        && (name.starts_with('%') || is_lasting && name == "constant-pool")
}

/// Passes widen and merge the loads of a kernel's arguments, and name the whole after one part.
fn forget_constant_places(function: &mut Function) {
    let instructions = function.blocks.iter_mut().flat_map(|block| &mut block.instructions);
    for access in instructions.flat_map(|found| &mut found.memory).filter(|access| names_constant_place(access)) {
        access.spelling.0.pointer = None;
    }
}

/// The IR translator moves a pointer to or from the stack a word at a time, and gives each word the pointer's type.
fn moves_part_of_pointer(function: &Function, instruction: &Instruction) -> bool {
    let ("G_LOAD" | "G_STORE", [access]) = (instruction.opcode.as_str(), &instruction.memory[..]) else { return false };
    let moved = instruction.operands.first().and_then(virtual_register).and_then(|it| function.vreg(it).ty);
    let is_wide_pointer = |ty: Type| matches!(ty.element(), Scalar::Pointer { .. }) && ty.bits() > WORD.bits();
    moved == Some(WORD) && access.address_space == PRIVATE && access.ty.is_some_and(is_wide_pointer)
}

/// `original` has the same registers.
fn describe_words(function: &mut Function, original: &Function) {
    let instructions = function.blocks.iter_mut().flat_map(|block| &mut block.instructions);
    instructions.filter(|found| moves_part_of_pointer(original, found)).for_each(|found| {
        // Where no alignment is printed it is the word's, and not that of the pointer's size.
        let access = &mut found.memory[0];
        (access.ty, access.alignment) = (Some(WORD), if access.alignment == 8 { 4 } else { access.alignment });
    });
}
