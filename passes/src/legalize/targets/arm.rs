//! What is legal on 32-bit ARM.
//!
//! Integers have 32 bits and truth values one. With VFP, `s64` holds a double. No vector is legal.

use super::groups::*;
use super::table::Row;
use crate::legalize::Action::{Legal, Libcall, Lower, Widen};
use crate::target::Processor;
use crate::types::{S1, S16, S32, S64};

const WORD: &[u32] = &[32];

impl Row<'_> {
    /// The floats of operand `index`. They go to the runtime library unless there is an instruction.
    fn vfp(self, index: usize, has_instruction: bool) -> Self {
        let ty = self.ty(index);
        self.scalarize(index)
            .when(ty == S16, Widen(index, S32))
            .when(!has_instruction || ty.bits() > 64, Libcall)
            .otherwise_legal()
    }
}

pub(super) fn table<'r>(row: Row<'r>, processor: Processor) -> Row<'r> {
    let (result, first) = (row.ty(0), row.ty(1));
    let has_vfp = ["vfp2", "vfp3", "vfp4", "fp-armv8", "neon"].iter().any(|name| processor.has(name))
        && !processor.has("soft-float");
    let has_divide = processor.has(if processor.has("thumb-mode") { "hwdiv" } else { "hwdiv-arm" });
    match row.op.opcode {
        "G_GLOBAL_VALUE" | "G_CONSTANT_POOL" | "G_VASTART" | jump_tables!() => row.then(Legal),
        holders!() => row.legal_if(has_vfp && result == S64).integer_op(WORD),
        "G_CONSTANT" | "G_ADD" | "G_SUB" | "G_MUL" | "G_UMULH" | logic!() => row.integer_op(WORD),
        shifts!() => row.shift(WORD, WORD),
        divisions!() => row.scalarize(0).widen(0, &[32, 64]).legal_if(has_divide && result == S32).then(Libcall),
        remainders!() => row.scalarize(0).widen(0, &[32, 64]).when(result.bits() <= 64, Lower),
        carries!() => row.integer_op(WORD),
        counts!() => row.count(WORD, &["G_CTLZ", "G_CTLZ_ZERO_UNDEF"]),
        "G_ICMP" => row.scalarize(0).fit(2, WORD).otherwise_legal(),
        "G_SELECT" => row.integer_op(WORD),
        "G_BRCOND" => row.then(Legal),
        extensions!() => row.legal_if(result == S32 && first == S1).scalarize(0).fit(0, WORD),
        "G_TRUNC" => row.legal_if(result == S1 && first == S32).scalarize(0).narrow(1, 32),
        loads!() | "G_STORE" => row.access(WORD, 32),
        name if name.starts_with("G_ATOMICRMW_") || name == "G_ATOMIC_CMPXCHG" => row.atomic(WORD),
        "G_DYN_STACKALLOC" | "G_STACKSAVE" | "G_STACKRESTORE" => row.then(Lower),
        memory_ranges!() => row.then(Libcall),
        "G_MERGE_VALUES" => row.legal_if((result, first) == (S64, S32)).fit(0, WORD).widen(1, WORD),
        "G_UNMERGE_VALUES" => {
            let whole = row.ty(row.op.instruction.defs);
            row.legal_if((result, whole) == (S32, S64)).widen(0, WORD).then(Lower)
        }
        "G_FCONSTANT" => row.legal_if(has_vfp && [S32, S64].contains(&result)).then(Lower),
        float_arithmetic!() | "G_FDIV" | "G_FSQRT" => row.vfp(0, has_vfp),
        "G_FMA" => row.vfp(0, processor.has("vfp4")),
        float_signs!() => row.legal_if(has_vfp && [S32, S64].contains(&result)).common(WORD),
        float_library!() | float_roundings!() | "G_FMINNUM" | "G_FMAXNUM" | "G_INTRINSIC_ROUND" | "G_FLDEXP" => {
            row.vfp(0, false)
        }
        "G_FCMP" => row.scalarize(0).vfp(2, has_vfp),
        "G_FPEXT" | "G_FPTRUNC" => {
            row.scalarize(0).legal_if(has_vfp && result.bits() + first.bits() == 96).then(Libcall)
        }
        from_floats!() => row.scalarize(0).widen(0, &[32, 64]).vfp(1, has_vfp && result == S32),
        to_floats!() => row.scalarize(0).widen(1, &[32, 64]).vfp(0, has_vfp && first == S32),
        _ => row.common(WORD),
    }
}
