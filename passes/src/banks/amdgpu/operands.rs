//! What each instruction needs of its registers.

use mirtv_ir::{Function, Instruction, MemFlags, Type, VReg};

use crate::edit::{is_def, name_of, virtual_register};
use crate::types::{S1, Shape};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Bank {
    Scalar,
    Vector,
    Mask,
}

impl Bank {
    pub fn name(self) -> &'static str {
        match self {
            Bank::Scalar => "sgpr",
            Bank::Vector => "vgpr",
            Bank::Mask => "vcc",
        }
    }

    /// That of a register which has a bank or a class.
    pub fn of(function: &Function, register: VReg) -> Option<Bank> {
        let info = function.vreg(register);
        Some(match info.class.as_deref()? {
            "sgpr" => Bank::Scalar,
            "vcc" => Bank::Mask,
            class if class.starts_with(['v', 'a']) => Bank::Vector,
            _ if info.ty == Some(S1) => Bank::Mask,
            _ => Bank::Scalar,
        })
    }
}

/// How to give an instruction a scalar where it has a vector register.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Repair {
    /// The operation is defined by the first lane's value.
    FirstLane,
    /// Each lane's value counts.
    Waterfall,
}

/// The operands that have to be in scalar registers whatever the others are in.
pub(super) fn scalar_operands(instruction: &Instruction) -> (Vec<usize>, Repair) {
    let is_input = |&index: &usize| {
        virtual_register(&instruction.operands[index]).is_some() && !is_def(&instruction.operands[index])
    };
    let inputs: Vec<_> = (0..instruction.operands.len()).filter(is_input).collect();
    let from_end = |places: &[usize]| {
        places.iter().filter_map(|&back| inputs.get(inputs.len().checked_sub(back)?)).copied().collect()
    };
    let (opcode, name) = (instruction.opcode.as_str(), name_of(instruction).trim_start_matches("llvm.amdgcn."));
    let starts = |prefixes: &[&str]| prefixes.iter().any(|prefix| name.starts_with(prefix));
    match opcode {
        "G_EXTRACT_VECTOR_ELT" | "G_INSERT_VECTOR_ELT" | "G_AMDGPU_BVH_INTERSECT_RAY" => {
            (from_end(&[1]), Repair::Waterfall)
        }
        _ if starts(&["G_AMDGPU_S_BUFFER_LOAD", "image.sample", "image.gather", "image.getlod"]) => {
            (from_end(&[2, 1]), Repair::Waterfall)
        }
        _ if starts(&["G_AMDGPU_BUFFER_", "G_AMDGPU_TBUFFER_"]) => (from_end(&[4, 1]), Repair::Waterfall),
        _ if starts(&["image."]) => (from_end(&[1]), Repair::Waterfall),
        _ if starts(&["readlane", "s.sendmsg", "ds.gws.", "interp."]) => (from_end(&[1]), Repair::FirstLane),
        _ if starts(&["writelane"]) => (from_end(&[3, 2]), Repair::FirstLane),
        _ if starts(&["ds.ordered."]) => (from_end(&[2]), Repair::FirstLane),
        _ => (Vec::new(), Repair::FirstLane),
    }
}

/// Those of [`scalar_operands`] that are in vector registers and need this repair.
pub(super) fn needing(function: &Function, instruction: &Instruction, repair: Repair) -> Vec<usize> {
    let (mut operands, needed) = scalar_operands(instruction);
    let bank = |index: usize| Bank::of(function, virtual_register(&instruction.operands[index])?);
    operands.retain(|&index| needed == repair && bank(index) == Some(Bank::Vector));
    operands
}

pub(super) fn is_divergent_call(function: &Function, instruction: &Instruction) -> bool {
    let callee = crate::edit::used_by(instruction).next().filter(|_| instruction.opcode == "G_SI_CALL");
    callee.is_some_and(|callee| Bank::of(function, callee) == Some(Bank::Vector))
}

/// Whether the result is one for the whole wave, whatever the operands are.
pub(super) fn gives_scalar(instruction: &Instruction) -> bool {
    let name = name_of(instruction).strip_prefix("llvm.amdgcn.").unwrap_or_default();
    name.starts_with("s.")
        || ["readfirstlane", "readlane", "ballot", "icmp", "fcmp", "if.break", "groupstaticsize"].contains(&name)
}

/// Whether the scalar unit has the operation. `types` are those of its registers.
pub(super) fn has_scalar_form(instruction: &Instruction, types: &[Type]) -> bool {
    let are_words = |sizes: &[u32]| types.iter().all(|ty| *ty == S1 || !ty.is_vector() && sizes.contains(&ty.bits()));
    match instruction.opcode.as_str() {
        "G_CONSTANT" | "G_TRUNC" => true,
        "G_ICMP" | "G_SMIN" | "G_SMAX" | "G_UMIN" | "G_UMAX" => are_words(&[32]),
        _ if types.first() == Some(&S1) => false,
        "G_ADD" | "G_SUB" | "G_MUL" => are_words(&[16, 32]),
        "G_SHL" | "G_LSHR" | "G_ASHR" | "G_SELECT" | "G_SEXT_INREG" => are_words(&[32, 64]),
        "G_LOAD" => instruction.memory.iter().all(|access| {
            let is_plain = !access.flags.contains(MemFlags::VOLATILE) && access.ordering.is_none();
            let is_whole = access
                .ty
                .is_some_and(|ty| ty.bits() == types[0].bits() && ty.bits().is_power_of_two() && ty.bits() >= 32);
            is_plain && is_whole && access.alignment >= 4 && [4, 6].contains(&access.address_space)
        }),
        opcode => MOVES.split_whitespace().any(|moves| moves == opcode),
    }
}

/// What either unit does at any type.
const MOVES: &str = "COPY G_PHI G_FCONSTANT G_IMPLICIT_DEF G_FREEZE G_FRAME_INDEX G_GLOBAL_VALUE G_BLOCK_ADDR G_BITCAST \
    G_MERGE_VALUES G_UNMERGE_VALUES G_BUILD_VECTOR G_BUILD_VECTOR_TRUNC G_CONCAT_VECTORS G_EXTRACT G_INSERT \
    G_EXTRACT_VECTOR_ELT G_INSERT_VECTOR_ELT G_INTTOPTR G_PTRTOINT G_PTR_ADD G_PTRMASK G_AND G_OR G_XOR G_FNEG G_FABS \
    G_ANYEXT G_ZEXT G_SEXT G_ASSERT_ZEXT G_ASSERT_SEXT G_ASSERT_ALIGN G_AMDGPU_S_BUFFER_LOAD";
