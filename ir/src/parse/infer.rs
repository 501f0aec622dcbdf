//! What the text may leave out.

use rustc_hash::FxHashSet;

use crate::{Block, BlockId, Function, Operand, Reg, RegOperand};

/// Opcodes after which control never reaches the next block. A final `*` stands for any ending.
#[rustfmt::skip]
const BARRIERS: &[&str] = &[
    "G_BR", "G_BRINDIRECT", "G_BRJT",
    // AArch64
    "B", "BR", "BRA", "BRAA*", "BRAB*", "RET", "RET_ReallyLR", "RETAA*", "RETAB*", "ERET*", "DRPS", "TCRETURN*",
    "AUTH_TCRETURN*", "CATCHRET", "CLEANUPRET", "SpeculationBarrier*",
    // ARM
    "BX", "BX_RET", "BX_pred", "BR_JT*", "MOVPCLR", "MOVPCRX", "LDMIA_RET", "SUBS_PC_LR", "TAILJMP*",
    "tB", "tBfar", "tBX", "tBXNS", "tBX_RET", "tBXNS_RET", "tBRIND", "tBR_JTr", "tTBB_JT", "tTBH_JT", "tPOP_RET",
    "tTAILJMP*", "t2B", "t2BR_JT", "t2TBB*", "t2TBH*", "t2LDMIA_RET", "t2SUBS_PC_LR", "t2SpeculationBarrier*",
    // AMDGPU
    "S_BRANCH", "S_BRANCH_pad_s_nop", "S_ENDPGM", "S_ENDPGM_SAVED", "S_ENDPGM_ORDERED_PS_DONE", "S_SETPC_B64*",
    "SI_RETURN*", "SI_TCRETURN*", "SI_CS_CHAIN_TC*", "SI_WHOLE_WAVE_FUNC_RETURN",
];

fn is_barrier(opcode: &str) -> bool {
    BARRIERS.iter().any(|known| crate::fits(known, opcode))
}

/// Whether the last instruction or bundle, debug instructions aside, has no barrier.
pub(super) fn falls_through(block: &Block) -> bool {
    let is_real = |opcode: &str| !opcode.starts_with("DBG_") && opcode != "PSEUDO_PROBE";
    let last = block.instructions.iter().rposition(|instruction| !instruction.bundled && is_real(&instruction.opcode));
    last.is_none_or(|last| !block.instructions[last..].iter().any(|instruction| is_barrier(&instruction.opcode)))
}

/// The successors that llc gives a block that lists none. It looks neither into jump tables nor into bundles.
pub(super) fn successors(block: &Block, next: Option<BlockId>) -> Vec<BlockId> {
    let branches = block.instructions.iter().filter(|it| !it.bundled && !matches!(it.opcode.as_str(), "PHI" | "G_PHI"));
    let targets = branches.flat_map(|instruction| &instruction.operands).filter_map(target);
    let mut seen = FxHashSet::default();
    targets.chain(next.filter(|_| falls_through(block))).filter(|&target| seen.insert(target)).collect()
}

fn target(operand: &Operand) -> Option<BlockId> {
    match operand {
        Operand::Block(block) => Some(*block),
        Operand::Flagged { operand, .. } => target(operand),
        _ => None,
    }
}

/// Where all results of an opcode share a type, llc 14 prints it on the first alone. An unused result then has none.
pub(super) fn omitted_types(function: &mut Function) {
    let instructions = function.blocks.iter().flat_map(|block| &block.instructions);
    for instruction in instructions.filter(|instruction| instruction.defs > 1) {
        if matches!(
            instruction.opcode.as_str(),
            "G_UNMERGE_VALUES" | "G_SDIVREM" | "G_UDIVREM" | "G_FMODF" | "G_FSINCOS"
        ) {
            let mut shared = None;
            for result in &instruction.operands[..instruction.defs] {
                if let Operand::Reg(RegOperand { reg: Reg::Virtual(vreg), .. }) = result {
                    let ty = &mut function.vregs[vreg.0 as usize].ty;
                    *ty = ty.or(shared);
                    shared = *ty;
                }
            }
        }
    }
}
