//! What is legal on AArch64.
//!
//! Integers have 32 or 64 bits, and so have truth values, which are 0 or 1. `s16` and `s128` are left only where
//! they hold floats. The rows in [`neon`] have the first say on vectors.

use mirtv_ir::Type;

use super::groups::*;
use super::neon::{self, is_register};
use super::table::Row;
use crate::legalize::Action::{Legal, Libcall, Lower, Narrow, Widen};
use crate::target::Processor;
use crate::types::{S16, S32, S64, Shape, s};

const WORDS: &[u32] = &[32, 64];
const S128: Type = s(128);

impl Row<'_> {
    /// The floats of operand `index`, for which there are instructions at 32 and 64 bits.
    fn float(self, index: usize) -> Self {
        let ty = self.ty(index);
        self.scalarize(index).when(ty == S16, Widen(index, S32)).when(ty == S128, Libcall).otherwise_legal()
    }
}

pub(super) fn table<'r>(row: Row<'r>, _: Processor) -> Row<'r> {
    let (result, first) = (row.ty(0), row.ty(1));
    let row = neon::table(row);
    match row.op.opcode {
        "G_GLOBAL_VALUE" | "G_CONSTANT_POOL" | "G_VASTART" | jump_tables!() => row.then(Legal),
        "G_CONSTANT" => row.integer_op(WORDS),
        holders!() | logic!() | "G_ADD" | "G_SUB" | "G_MUL" => row.integer_op(WORDS),
        shifts!() => row.shift(WORDS, WORDS),
        "G_ROTR" => row.legal_if([S32, S64].contains(&result)).lowered(WORDS),
        "G_SEXT_INREG" | "G_UBFX" | "G_SBFX" | reversals!() => row.legal_for(0, &[S32, S64]).common(WORDS),
        high_products!() => row.legal_for(0, &[S64]).when(result == S32, Lower).common(WORDS),
        divisions!() => {
            row.scalarize(0).widen(0, &[32, 64, 128]).when(result == S128, Libcall).legal_for(0, &[S32, S64])
        }
        remainders!() => {
            row.scalarize(0).widen(0, &[32, 64, 128]).when(result == S128, Libcall).when(result.bits() <= 64, Lower)
        }
        carries!() => row.scalarize(0).fit(0, WORDS).widen(1, &[32]).otherwise_legal(),
        counts!() => row.count(WORDS, &["G_CTLZ", "G_CTLZ_ZERO_UNDEF", "G_CTPOP"]),
        "G_ICMP" => row.scalarize(0).fit(2, WORDS).fit(0, &[32]).otherwise_legal(),
        "G_SELECT" => row.scalarize(0).fit(0, WORDS).fit(1, &[32]).otherwise_legal(),
        "G_BRCOND" => row.fit(0, &[32]).otherwise_legal(),
        extensions!() => row.legal_if([(S64, S32), (S32, S16)].contains(&(result, first))).scalarize(0).fit(0, WORDS),
        "G_TRUNC" => {
            row.legal_if([(S32, S64), (S16, S32), (S16, S64)].contains(&(result, first))).scalarize(0).narrow(1, 64)
        }
        loads!() | "G_STORE" => row.split(0, 128).access(WORDS, 64),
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
        float_arithmetic!() | "G_FDIV" | "G_FMA" | "G_FSQRT" | "G_INTRINSIC_ROUND" | float_roundings!() => row.float(0),
        "G_FMINNUM" | "G_FMAXNUM" | "G_FMINIMUM" | "G_FMAXIMUM" => row.float(0),
        float_signs!() => row.legal_for(0, &[S32, S64]).common(WORDS),
        float_library!() | "G_FLDEXP" => row.scalarize(0).when(result == S16, Widen(0, S32)).then(Libcall),
        "G_FCMP" => row.scalarize(0).fit(0, &[32]).float(2),
        "G_FPEXT" | "G_FPTRUNC" => row.scalarize(0).when([result, first].contains(&S128), Libcall).otherwise_legal(),
        from_floats!() => {
            let row = row.scalarize(0).widen(0, &[32, 64, 128]);
            row.when(result == S128 && first != S16, Libcall).when(result.bits() > 128, Narrow(0, S64)).float(1)
        }
        saturating_from_floats!() => {
            row.legal_if([result, first].iter().all(|ty| [S32, S64].contains(ty))).common(WORDS)
        }
        to_floats!() => {
            let row = row.scalarize(0).widen(1, &[32, 64, 128]);
            row.when(first.bits() >= 128 && result != S16, Libcall).float(0)
        }
        name if name.starts_with("llvm.aarch64.") => row.then(Legal),
        _ => row.common(WORDS),
    }
}
