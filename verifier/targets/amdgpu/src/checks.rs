//! Which ALU instructions are compared with AMD's pseudocode, and why the others are not.

use std::sync::Arc;

use mirtv_ir::Name;
use mirtv_machine::Check;

use crate::operands::Layout;

/// The beginnings of the stems whose meaning is an uninterpreted function.
#[rustfmt::skip]
const UNINTERPRETED: &[&str] = &[
    "V_RCP_", "V_RSQ_", "V_SQRT_", "V_EXP_", "V_LOG_", "V_SIN_", "V_COS_", "V_TANH_", "V_S_", "V_CUBE", "V_DIV_",
    "V_TRIG_", "V_CVT_PKNORM_", "V_CVT_PK_U8_", "V_DOT2_F", "V_DOT2C_F",
];

/// Mostly those that were dropped before the manuals' processors, or added after them.
#[rustfmt::skip]
const UNDESCRIBED: &[&str] = &[
    "V_ASHR_I32", "V_ASHR_I64", "V_LSHL_B32", "V_LSHL_B64", "V_LSHR_B32", "V_LSHR_B64", "V_MUL_LO_I32",
    "V_MAC_F32", "V_MAD_F32", "V_MADAK_F32", "V_MADMK_F32",
    "V_MAC_LEGACY_F32", "V_MAD_LEGACY_F32", "V_MAX_LEGACY_F32", "V_MIN_LEGACY_F32",
    "V_ADD_U64", "V_SUB_U64", "V_MUL_U64", "V_MAX_I64", "V_MAX_U64", "V_MIN_I64", "V_MIN_U64",
    "V_MAD_NC_I64_I32", "V_MAD_NC_U64_U32", "V_MAD_U32",
    "V_PK_MAX3_I16", "V_PK_MAX3_U16", "V_PK_MIN3_I16", "V_PK_MIN3_U16",
    "V_ACCVGPR_MOV_B32", "V_ACCVGPR_READ_B32", "V_ACCVGPR_WRITE_B32",
    "S_CMP_F_F16", "S_CMP_F_F32", "S_CMP_TRU_F16", "S_CMP_TRU_F32",
];

/// The operands of an instruction that is compared with its pseudocode.
#[cfg_attr(not(test), expect(dead_code, reason = "only the comparison reads them"))]
pub(super) struct Compared {
    pub signature: Name,
    pub layout: Layout,
}

pub(super) fn pseudocode(signature: &str, layout: Layout) -> Check {
    Check::Pseudocode(Arc::new(Compared { signature: signature.into(), layout }))
}

/// The check of an instruction whose operands [`super::operands`] can describe.
pub(super) fn of(stem: &str, signature: &str, layout: Layout) -> Check {
    Check::Untestable(if UNINTERPRETED.iter().any(|start| stem.starts_with(start)) {
        "its result is an uninterpreted function, with no value to compare"
    } else if UNDESCRIBED.contains(&stem) {
        "the RDNA3, RDNA4 and CDNA tables have no pseudocode for it"
    } else if stem.ends_with("_PSEUDO") {
        "it is LLVM's own, so AMD has no pseudocode for it"
    } else if ["S_MOVK_I32", "V_CVT_PK_I16_F32", "V_CVT_PK_U16_F32"].contains(&stem) || stem.starts_with("S_WQM_") {
        "its pseudocode uses what our evaluator lacks"
    } else if stem == "V_CVT_OFF_F32_I4" {
        "its pseudocode reads a table that it does not give"
    } else {
        return pseudocode(signature, layout);
    })
}

/// The check of a scalar instruction with one or two sources, all as wide as its result.
pub(super) fn scalar(width: u32, sources: usize) -> Check {
    let signature = format!("i{width}={}", vec![format!("i{width}"); sources].join(","));
    pseudocode(&signature, Layout::Short)
}
