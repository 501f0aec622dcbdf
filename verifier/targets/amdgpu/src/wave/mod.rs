//! What makes a wave more than a thread: lane masks, divergent control flow, and moves between lanes.

mod canonical;
mod control;
mod crossing;
mod exchanges;
mod masks;

use mirtv_ir::{Function, Instruction, Operand, StackObject, VReg};
use mirtv_machine::{MaskOp, Program, Reach, Simt, Storage, Table, Unit, WaveStack, inputs, name_of};

use crate::chip::Chip;
use crate::rules::is_entry_point;
use crate::{Amdgpu, registers};

pub(super) use masks::source;

/// The beginnings of the names of what changes which lanes run, in a way that `exec` does not show.
const KILLS: [&str; 10] = [
    "llvm.amdgcn.kill",
    "llvm.amdgcn.wqm.demote",
    "llvm.amdgcn.init.",
    "SI_KILL",
    "SI_DEMOTE",
    "SI_INIT_EXEC",
    "SI_INIT_WHOLE_WAVE",
    "llvm.amdgcn.wwm",
    "llvm.amdgcn.strict.wwm",
    "STRICT_WWM",
];

/// The beginnings of the names of what ignores `exec` in its vector operands, and of what runs once for the wave.
const WHOLE_WAVE: [&str; 5] =
    ["V_WRITELANE_B32", "SI_SPILL_S32_TO_VGPR", "SI_RESTORE_S32_FROM_VGPR", "SI_SPILL_WWM_", "WWM_COPY"];
/// These read and write every lane too. But a lane that never runs has nothing to lose, and nor has a virtual register.
const MATRIX: [&str; 4] = ["V_MFMA", "V_SMFMAC", "V_WMMA", "V_SWMMAC"];
const SCALAR: [&str; 15] = [
    "DS_GWS_",
    "DS_ORDERED_",
    "DS_APPEND",
    "DS_CONSUME",
    "S_",
    "ENTER_STRICT_",
    "EXIT_STRICT_",
    "SI_IF",
    "SI_LOOP",
    "SI_END_CF",
    "SI_WATERFALL_LOOP",
    "SI_CALL",
    "SI_RETURN",
    "SI_TCRETURN",
    "SI_SPILL_S",
];

pub(super) fn add_opcodes(table: &mut Table) {
    control::add_opcodes(table);
    crossing::add_opcodes(table);
    exchanges::add_opcodes(table);
    masks::add_opcodes(table);
}

/// A derivative is taken from the whole quad, and some encodings of a permutation can be told to ignore `exec`.
fn may_fetch_inactive(opcode: &str) -> bool {
    match opcode.split_once('_') {
        Some(("IMAGE", _)) => crate::memory::takes_derivatives(opcode),
        Some(("DS", rest)) => rest.contains("_FI_"),
        Some(("V", rest)) => {
            rest.starts_with("PERMLANE") || ["_dpp8", "_dpp_gfx", "_inreg"].iter().any(|it| rest.contains(it))
        }
        _ => false,
    }
}

impl Simt for Amdgpu {
    fn size(&self, program: &Program) -> u32 {
        Chip::of(program).wave_size()
    }

    fn exec(&self) -> Unit {
        registers::EXEC
    }

    fn is_scalar(&self, unit: Unit) -> bool {
        registers::is_scalar(unit)
    }

    fn is_scalar_slot(&self, object: &StackObject) -> bool {
        object.stack_id.as_deref() == Some("sgpr-spill")
    }

    fn reach(&self, program: &Program, instruction: &Instruction) -> Reach {
        let starts = |prefixes: &[&str]| prefixes.iter().any(|prefix| instruction.opcode.starts_with(prefix));
        // Until spills have become such reads, one of an inactive lane is unspecified.
        if starts(&WHOLE_WAVE) || starts(&["V_READLANE_B32"]) && program.has_prologue() {
            Reach::All
        } else if starts(&MATRIX) {
            let is_steered = program.wave.as_ref().is_some_and(|wave| wave.is_steered);
            let has_waiting_lanes = is_steered || !is_entry_point(program.calling_convention());
            if has_waiting_lanes && (program.allocated || program.has_left_ssa) {
                Reach::All
            } else {
                Reach::Neighbours
            }
        } else if may_fetch_inactive(&instruction.opcode) {
            Reach::Neighbours
        } else if starts(&SCALAR) {
            Reach::Wave
        } else {
            Reach::Active
        }
    }

    fn stack(&self, program: &Program) -> Option<WaveStack> {
        super::memory::stack::of(program)
    }

    fn is_saved_whole(&self, program: &Program, unit: Unit) -> bool {
        let name = &program.model.units[unit].name;
        let mut listed = program.function.info.iter().filter(|found| found.0.starts_with("wwmReservedRegs"));
        !program.has_prologue()
            && listed.any(|found| found.1.split(['$', '_', ',', ' ', '\'']).any(|word| word == name))
    }

    fn storage(&self, program: &Program, register: VReg, size: u32) -> Storage {
        let info = program.function.vreg(register);
        let class = info.class.as_deref().unwrap_or_default();
        let opcode = program.definition(register).map_or("", |definition| &definition.opcode);
        let has_class = info.ty.is_some_and(|ty| ty.bits() == 1) && registers::class_width(class) == Some(size);
        let is_low_bit = opcode == "G_TRUNC" && program.function.reg_bank_selected;
        if class == "vcc" || has_class && registers::is_scalar_class(class) && !is_low_bit {
            // A truth value is each lane's own until a pass has spelled out how masks are merged.
            let is_abstract = opcode == "G_PHI" || opcode.starts_with("G_") && !program.function.reg_bank_selected;
            if is_abstract || program.width(register) != Ok(1) { Storage::Vector } else { Storage::Mask }
        } else if registers::is_scalar_class(class) {
            Storage::Scalar
        } else {
            Storage::Vector
        }
    }

    fn mask_op(&self, instruction: &Instruction) -> Option<MaskOp> {
        let name = name_of(instruction);
        let stem = name.trim_end_matches("_term").trim_end_matches("_B32").trim_end_matches("_B64");
        Some(match (stem, inputs(instruction)) {
            ("SI_IF", _) => MaskOp::Split,
            ("SI_IF_BREAK" | "llvm.amdgcn.if.break", _) => MaskOp::Break,
            ("SI_LOOP", _) => MaskOp::Repeat,
            ("SI_END_CF", _) => MaskOp::Join,
            ("SI_WATERFALL_LOOP", _) => MaskOp::Waterfall,
            ("S_MOV", &[Operand::Imm(value @ (0 | -1)), ..]) => MaskOp::Constant(value != 0),
            ("G_CONSTANT", [Operand::Int { bits, value }]) if [0, u64::from(*bits)].contains(&value.count_ones()) => {
                MaskOp::Constant(value.count_ones() > 0)
            }
            ("COPY" | "S_MOV", _) => MaskOp::Copy,
            ("S_AND", _) => MaskOp::And,
            ("S_ANDN2", _) => MaskOp::AndNot,
            ("S_OR", _) => MaskOp::Or,
            ("S_ORN2", _) => MaskOp::OrNot,
            ("S_XOR" | "S_XNOR" | "S_NOR" | "S_NAND" | "S_NOT", _) => MaskOp::Xor,
            _ if KILLS.iter().any(|kill| name.starts_with(kill)) => MaskOp::Kill,
            _ if name.starts_with("V_CMP_") => MaskOp::Compare,
            _ if name.starts_with("V_CNDMASK_") => MaskOp::Choose(4),
            _ => return None,
        })
    }

    fn canonical(&self, function: &Function, output: &Function) -> Option<Function> {
        let settled = super::memory::stack::complete(function, output);
        let settled = super::memory::setup::spell_out(settled.as_ref().unwrap_or(function), output).or(settled);
        canonical::spell_out(settled.as_ref().unwrap_or(function)).or(settled)
    }
}
