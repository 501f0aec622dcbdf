//! What is legal on AMDGPU.
//!
//! Integers have 32 bits, or 64 where bank mapping can split them, and truth values have one. A register holds any
//! whole number of words, but there is little arithmetic on vectors. Exact division and square roots need lowerings
//! through estimates, which cannot be proved, and so are not legalized.

use mirtv_ir::Type;

use super::groups::*;
use super::table::Row;
use crate::legalize::Action::{Custom, Fewer, Legal, Lower, Widen};
use crate::target::Processor;
use crate::types::{S1, S16, S32, S64, Shape, v};

const WORD: &[u32] = &[32];
const WORDS: &[u32] = &[32, 64];
const PAIR: Type = v(2, 16);

/// Intrinsics that stand for preloaded registers or for descriptors' layouts, which no rule knows.
const UNLOWERED: [&str; 12] = [
    "work",
    "dispatch",
    "implicit",
    "kernarg",
    "queue",
    "is.",
    "lds.kernel",
    "raw.",
    "struct.",
    "s.buffer",
    "image",
    "make.",
];

fn is_register(ty: Type) -> bool {
    ty.bits().is_multiple_of(32) && ty.bits() <= 1024 && (ty.lane_bits().is_multiple_of(32) || ty.lane_bits() == 16)
}

impl Row<'_> {
    /// The floats of operand `index`. Halves have instructions of their own from gfx8 on.
    fn valu(self, index: usize, has_halves: bool) -> Self {
        let ty = self.ty(index);
        self.scalarize(index).when(ty == S16 && !has_halves, Widen(index, S32)).legal_for(index, &[S16, S32, S64])
    }

    /// The scratch space of older processors moves a word at a time.
    fn wave_access(self, processor: Processor) -> Self {
        let (ty, access) = (self.ty(0), self.op.access());
        let widest = match access.map_or(0, |access| access.address_space) {
            5 if processor.generation() < 11 => 32,
            3 => 64,
            _ => 128,
        };
        let is_whole = is_register(ty) && self.moves_whole_register() && ty.bits() <= widest;
        let row = self.legal_if(is_whole).split(0, widest);
        if ty.bits() > 32 && row.moves_whole_register() {
            row.access(WORDS, widest.min(64))
        } else {
            row.access(WORD, 32)
        }
    }
}

pub(super) fn table<'r>(row: Row<'r>, processor: Processor) -> Row<'r> {
    let (result, first, has_halves) = (row.ty(0), row.ty(1), processor.generation() >= 8);
    let has_pairs = processor.generation() >= 9;
    match row.op.opcode {
        "G_CONSTANT" => row.legal_for(0, &[S1, S16]).integer_op(WORDS),
        holders!() => row.legal_if(is_register(result)).legal_for(0, &[S1, S16]).integer_op(WORDS),
        logic!() => row.legal_for(0, &[S1, PAIR]).integer_op(WORDS),
        "G_ADD" | "G_SUB" | "G_MUL" => row.legal_if(has_pairs && result == PAIR).integer_op(WORD),
        high_products!() | "G_BITREVERSE" | extremes!() => row.legal_for(0, &[S32]).common(WORD),
        "G_SEXT_INREG" | "G_UBFX" | "G_SBFX" => row.legal_for(0, &[S32]).common(WORDS),
        shifts!() => row.shift(WORDS, WORD),
        carries!() => row.integer_op(WORD),
        counts!() => row.count(WORD, &["G_CTLZ_ZERO_UNDEF", "G_CTTZ_ZERO_UNDEF", "G_CTPOP"]),
        "G_ICMP" => row.scalarize(0).fit(2, WORDS).otherwise_legal(),
        "G_SELECT" => row.legal_if(!first.is_vector() && [S16, PAIR].contains(&result)).integer_op(WORDS),
        "G_BRCOND" => row.then(Legal),
        extensions!() => {
            row.legal_if([S32, S64].contains(&result) && [S1, S16, S32].contains(&first)).scalarize(0).fit(0, WORDS)
        }
        "G_TRUNC" => row
            .legal_if([S1, S16, S32].contains(&result) && !first.is_vector() && (first == S16 || is_register(first)))
            .scalarize(0)
            .narrow(1, 64),
        loads!() | "G_STORE" => row.wave_access(processor),
        "G_ATOMIC_CMPXCHG" => {
            let is_local = row.op.access().is_some_and(|access| access.address_space == 3);
            row.legal_if(is_local).then(Custom)
        }
        name if name.starts_with("G_ATOMICRMW_") => row.legal_if([32, 64].contains(&result.bits())),
        "G_GLOBAL_VALUE" => row.legal_if(result.bits() == 32).then(Custom),
        "G_MERGE_VALUES" | "G_CONCAT_VECTORS" => {
            row.legal_if(is_register(result) && is_register(first)).widen(1, WORD).fit(0, WORDS).then(Lower)
        }
        "G_BUILD_VECTOR" | "G_BUILD_VECTOR_TRUNC" => row
            .legal_if(result == PAIR || is_register(result) && result.lane_bits() >= 32)
            .when(result.lane_bits() == 16, Fewer(0, PAIR)),
        "G_UNMERGE_VALUES" => {
            let whole = row.ty(row.op.instruction.defs);
            row.legal_if(is_register(whole) && (is_register(result) || result == S16)).widen(0, WORD).then(Lower)
        }
        "G_BITCAST" => row.legal_if(is_register(result) && is_register(first)).then(Lower),
        elements!() => {
            let last = row.op.values.len().saturating_sub(1);
            let is_indexed = is_register(first) && first.lane_bits() >= 32 && !row.ends_in_constant;
            if is_indexed { row.fit(last, WORD).otherwise_legal() } else { row.then(Lower) }
        }
        "G_FCONSTANT" => row.legal_for(0, &[S16, S32, S64]),
        "G_FADD" | "G_FMUL" | "G_FMA" | "G_FCANONICALIZE" => {
            row.legal_if(has_pairs && result == PAIR).valu(0, has_halves)
        }
        "G_FSUB" => row.when(result == S64, Lower).valu(0, has_halves),
        float_signs!() => row.legal_for(0, &[PAIR]).valu(0, true),
        float_roundings!() | "G_FMINNUM_IEEE" | "G_FMAXNUM_IEEE" => row.valu(0, has_halves),
        "G_FLDEXP" => row.scalarize(0).widen(2, WORD).valu(0, has_halves),
        float_extremes!() | "G_INTRINSIC_ROUND" => row.scalarize(0).then(Lower),
        "G_FFREXP" => row.scalarize(0).when(processor.generation() >= 7, Custom),
        "G_FCMP" => row.scalarize(0).valu(2, has_halves),
        "G_FPEXT" | "G_FPTRUNC" => row.scalarize(0).legal_if([result, first].contains(&S32)).then(Lower),
        from_floats!() => {
            row.scalarize(0).widen(0, WORDS).when(first == S16, Widen(1, S32)).legal_for(0, &[S32]).then(Lower)
        }
        to_floats!() => {
            row.scalarize(0).widen(1, WORDS).when(result == S16, Widen(0, S32)).legal_for(1, &[S32]).then(Lower)
        }
        name if name.starts_with("G_AMDGPU_") || name == "G_SI_CALL" => row.then(Legal),
        name if let Some(own) = name.strip_prefix("llvm.amdgcn.") => {
            let is_branch = ["if", "else", "loop"].contains(&own);
            row.legal_if(!is_branch && !UNLOWERED.iter().any(|prefix| own.starts_with(prefix)))
        }
        _ => row.common(WORDS),
    }
}
