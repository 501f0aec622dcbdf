//! What is legal on AArch64.
//!
//! Integers have 32 or 64 bits, and so have truth values, which are 0 or 1. Vectors have 64 or 128 bits. `s16` and
//! `s128` are left only where they hold floats.

use mirtv_ir::Type;

use super::groups::*;
use super::table::Row;
use crate::legalize::Action::{Legal, Libcall, Lower, Narrow, Widen};
use crate::target::Processor;
use crate::types::{S16, S32, S64, Shape, s, v};

const WORDS: &[u32] = &[32, 64];
const S128: Type = s(128);
const VECTORS: &[Type] = &[v(8, 8), v(16, 8), v(4, 16), v(8, 16), v(2, 32), v(4, 32), v(2, 64)];
/// NEON has no product, minimum or maximum of 64-bit lanes.
const SHORT_LANES: &[Type] = VECTORS.split_at(6).0;
const FLOAT_VECTORS: &[Type] = VECTORS.split_at(4).1;

/// Vectors of pointers too.
fn is_register(ty: Type) -> bool {
    VECTORS.contains(&ty.with_lane_bits(ty.lane_bits()))
}

impl Row<'_> {
    /// Legal for `vectors`, and a longer vector of such lanes is split.
    fn neon(self, index: usize, vectors: &[Type]) -> Self {
        let ty = self.ty(index);
        let has_lanes = vectors.iter().any(|vector| vector.element() == ty.element());
        let row = self.legal_for(index, vectors);
        if has_lanes { row.split(index, 128) } else { row }
    }

    /// Any value that a register can hold.
    fn any_register(self) -> Self {
        let is_held = is_register(self.ty(0));
        self.legal_if(is_held).neon(0, VECTORS)
    }

    /// The floats of operand `index`, for which there are instructions at 32 and 64 bits.
    fn float(self, index: usize) -> Self {
        let ty = self.ty(index);
        self.scalarize(index).when(ty == S16, Widen(index, S32)).when(ty == S128, Libcall).otherwise_legal()
    }
}

pub(super) fn table<'r>(row: Row<'r>, _: Processor) -> Row<'r> {
    let (result, first) = (row.ty(0), row.ty(1));
    match row.op.opcode {
        "G_GLOBAL_VALUE" | "G_CONSTANT_POOL" | "G_VASTART" | jump_tables!() => row.then(Legal),
        "G_CONSTANT" => row.integer_op(WORDS),
        holders!() => row.any_register().integer_op(WORDS),
        "G_ADD" | "G_SUB" | logic!() => row.neon(0, VECTORS).integer_op(WORDS),
        "G_MUL" => row.neon(0, SHORT_LANES).integer_op(WORDS),
        shifts!() => {
            let is_lane_wise = row.ty(2) == result;
            row.legal_if(is_lane_wise && VECTORS.contains(&result)).shift(WORDS, WORDS)
        }
        "G_ROTR" => row.legal_if([S32, S64].contains(&result)).lowered(WORDS),
        extremes!() => row.neon(0, SHORT_LANES).common(WORDS),
        "G_SEXT_INREG" | "G_UBFX" | "G_SBFX" | reversals!() => row.legal_for(0, &[S32, S64]).common(WORDS),
        high_products!() => row.legal_for(0, &[S64]).when(result == S32, Lower).common(WORDS),
        divisions!() => {
            row.scalarize(0).widen(0, &[32, 64, 128]).when(result == S128, Libcall).legal_for(0, &[S32, S64])
        }
        remainders!() => {
            row.scalarize(0).widen(0, &[32, 64, 128]).when(result == S128, Libcall).when(result.bits() <= 64, Lower)
        }
        carries!() => row.scalarize(0).fit(0, WORDS).widen(1, &[32]).otherwise_legal(),
        counts!() => row.count(WORDS, &["G_CTLZ", "G_CTLZ_ZERO_UNDEF"]),
        "G_ICMP" => row.scalarize(0).fit(2, WORDS).fit(0, &[32]).otherwise_legal(),
        "G_SELECT" => row.scalarize(0).fit(0, WORDS).fit(1, &[32]).otherwise_legal(),
        "G_BRCOND" => row.fit(0, &[32]).otherwise_legal(),
        extensions!() => {
            let is_long = VECTORS.contains(&first)
                && result == first.with_lane_bits(2 * first.lane_bits())
                && result.bits() == 128;
            row.legal_if(is_long || (result, first) == (S64, S32) || (result, first) == (S32, S16))
                .scalarize(0)
                .fit(0, WORDS)
        }
        "G_TRUNC" => {
            let is_narrow = VECTORS.contains(&result)
                && first == result.with_lane_bits(2 * result.lane_bits())
                && first.bits() == 128;
            row.legal_if(is_narrow || [(S32, S64), (S16, S32), (S16, S64)].contains(&(result, first)))
                .scalarize(0)
                .narrow(1, 64)
        }
        loads!() | "G_STORE" => {
            let is_vector = is_register(result) && row.moves_whole_register();
            row.legal_if(is_vector).split(0, 128).access(WORDS, 64)
        }
        name if name.starts_with("G_ATOMICRMW_") || name == "G_ATOMIC_CMPXCHG" => row.atomic(WORDS),
        "G_DYN_STACKALLOC" | "G_STACKSAVE" | "G_STACKRESTORE" => row.then(Lower),
        memory_ranges!() => row.then(Libcall),
        "G_MERGE_VALUES" => {
            row.legal_if([(S64, S32), (S128, S64)].contains(&(result, first))).fit(0, WORDS).widen(1, WORDS)
        }
        "G_UNMERGE_VALUES" => {
            let whole = row.ty(row.op.instruction.defs);
            let is_legal = [(S32, S64), (S64, S128)].contains(&(result, whole))
                || is_register(whole) && result.bits() >= 32 && (!result.is_vector() || is_register(result));
            row.legal_if(is_legal).widen(0, WORDS).then(Lower)
        }
        "G_BUILD_VECTOR" => {
            row.legal_if(is_register(result) && first.bits() >= 32).when(is_register(result), Widen(1, S32))
        }
        "G_BUILD_VECTOR_TRUNC" => row.legal_if(is_register(result) && first == S32),
        "G_CONCAT_VECTORS" => row.legal_if(is_register(result) && is_register(first)).then(Lower),
        "G_BITCAST" => {
            row.legal_if([result, first].iter().all(|&ty| is_register(ty) || ty == S64 || ty == S128)).then(Lower)
        }
        "G_SHUFFLE_VECTOR" => row.legal_if(is_register(result) && first == result).then(Lower),
        elements!() => {
            let (extracts, last) = (row.op.opcode == "G_EXTRACT_VECTOR_ELT", row.op.values.len().saturating_sub(1));
            let element = if extracts { 0 } else { 2 };
            let row = row.fit(last, &[64]);
            if is_register(first) && row.ends_in_constant {
                row.widen(element, WORDS).otherwise_legal()
            } else {
                row.then(Lower)
            }
        }
        "G_FCONSTANT" => row.legal_for(0, &[S32, S64]).then(Lower),
        float_arithmetic!() | "G_FDIV" | "G_FMA" | "G_FSQRT" | "G_INTRINSIC_ROUND" | float_roundings!() => {
            row.neon(0, FLOAT_VECTORS).float(0)
        }
        "G_FMINNUM" | "G_FMAXNUM" | "G_FMINIMUM" | "G_FMAXIMUM" => row.neon(0, FLOAT_VECTORS).float(0),
        float_signs!() => row.neon(0, FLOAT_VECTORS).legal_for(0, &[S32, S64]).common(WORDS),
        float_library!() | "G_FLDEXP" => row.scalarize(0).when(result == S16, Widen(0, S32)).then(Libcall),
        "G_FCMP" => row.scalarize(0).fit(0, &[32]).float(2),
        "G_FPEXT" | "G_FPTRUNC" => row.scalarize(0).when([result, first].contains(&S128), Libcall).otherwise_legal(),
        from_floats!() => {
            let row =
                row.legal_if(result == first && FLOAT_VECTORS.contains(&result)).scalarize(0).widen(0, &[32, 64, 128]);
            row.when(result == S128 && first != S16, Libcall).when(result.bits() > 128, Narrow(0, S64)).float(1)
        }
        to_floats!() => {
            let row =
                row.legal_if(result == first && FLOAT_VECTORS.contains(&result)).scalarize(0).widen(1, &[32, 64, 128]);
            row.when(first.bits() >= 128 && result != S16, Libcall).float(0)
        }
        name if name.starts_with("llvm.aarch64.") => row.then(Legal),
        _ => row.common(WORDS),
    }
}
