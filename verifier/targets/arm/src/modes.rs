//! A function is all ARM or all Thumb, and the processor would decode an instruction of the other set as something else.

use mirtv_ir::Instruction;
use mirtv_machine::{Breach, Program};

use crate::units::version;

/// How the opcodes of the ARM set begin. Those of VFP and NEON, and some pseudos, serve both sets.
const ARM_STEMS: &str = "ADC ADD AND ASR BFC BFI BIC BKPT BL BMOV BR_JT BX Bcc CLREX CLZ CMN CMPr CMP_SWAP_8 CMP_SWAP_16 \
    CMP_SWAP_32 CRC32 DMB DSB EOR HINT ISB LDA LDM LDR LEA LOADDUAL LSL LSR MCR MLA MLS MOV MRC MRS MSR MUL MVN ORR PIC PKH \
    PLD PLI QA QD QS RBIT REV ROR RRX RSB RSC SADD SBC SBFX SDIV SEL SHADD SHASX SHS SM SSAT SSUB STL STM STOREDUAL STR SUBS \
    SUBr SXT TAILJMP TEQ TPsoft TRAP TST UADD UBFX UDF UDIV UH UM UQ US UXT";

pub(super) fn is_thumb(program: &Program) -> bool {
    let is_microcontroller = ["m", "m.base", "m.main"].iter().any(|end| version(program).ends_with(end))
        || ["cortex-m", "sc000", "sc300", "star-mc"].iter().any(|family| program.cpu.starts_with(family));
    let has_no_choice = is_microcontroller || program.triple.contains("windows");
    has_no_choice || program.feature("thumb-mode").unwrap_or(program.triple.starts_with("thumb"))
}

/// Whether it is Thumb code that may have only the 16-bit instructions.
pub(super) fn lacks_thumb2(program: &Program) -> bool {
    is_thumb(program) && !program.feature("thumb2").unwrap_or_else(|| has_v6t2(program))
}

/// Whether the processor is sure to have what came with Thumb-2.
pub(super) fn has_v6t2(program: &Program) -> bool {
    let version = version(program);
    let by_triple = version.starts_with(['7', '8', '9']) && !version.ends_with("base") || version == "6t2";
    let families = ["cortex-a", "cortex-r", "cortex-x", "neoverse", "exynos", "krait", "kryo", "swift", "cyclone"];
    let by_processor = families.iter().any(|family| program.cpu.starts_with(family))
        || ["cortex-m33", "cortex-m35p", "cortex-m52", "cortex-m55", "cortex-m85"].contains(&program.cpu.as_str())
        || ["cortex-m3", "cortex-m4", "cortex-m7", "arm1156t2-s", "arm1156t2f-s"].contains(&program.cpu.as_str());
    let by_feature = ["v6t2", "v7", "v8"].iter().any(|name| program.feature(name) == Some(true))
        || ["v8", "v9", "armv7", "armv8", "armv9"]
            .iter()
            .any(|stem| program.features_after(stem).any(|rest| !rest.ends_with('m') && !rest.ends_with("base")));
    by_triple || by_processor || by_feature
}

/// The baseline of ARMv8-M has `MOVW` and little else of Thumb-2.
pub(super) fn has_movw(program: &Program) -> bool {
    has_v6t2(program)
        || version(program).starts_with('8')
        || program.cpu == "cortex-m23"
        || ["v8m", "armv8-m"].iter().any(|stem| program.features_after(stem).next().is_some())
}

pub(super) fn is_arm_opcode(instruction: &Instruction) -> bool {
    let opcode = instruction.opcode.as_str();
    opcode == "B" || ARM_STEMS.split_whitespace().any(|stem| opcode.starts_with(stem))
}

fn is_thumb_opcode(instruction: &Instruction) -> bool {
    instruction.opcode.starts_with('t')
}

/// A processor may imply Thumb where the triple does not, so a function with no ARM opcode is only doubted.
pub(super) fn breaches(program: &Program) -> Vec<Breach> {
    let instructions = || program.function.instructions();
    let rule = "a function mixes ARM and Thumb instructions";
    if is_thumb(program) {
        // Until llc 15, Thumb has no compare-and-swap of a word of its own.
        let breach = |it: &Instruction| {
            if it.opcode == "CMP_SWAP_32" { Breach::doubt(it, rule) } else { Breach::fault(it, rule) }
        };
        instructions().filter(|found| is_arm_opcode(found)).map(breach).collect()
    } else if instructions().any(is_arm_opcode) {
        instructions().filter(|found| is_thumb_opcode(found)).map(|found| Breach::fault(found, rule)).collect()
    } else {
        let rule = "the code is Thumb, and neither the triple nor the processor says so";
        Vec::from_iter(instructions().any(is_thumb_opcode).then(|| Breach::in_header(program, rule)))
    }
}

/// Before ARMv7 a move to `pc` stays in the same set, and before ARMv5 a load does too. The other side may be in either.
pub(super) fn fixed_sets(program: &Program) -> Vec<Breach> {
    let (version, cpu) = (version(program), program.cpu.as_str());
    let has_feature = |prefix| program.features_after(prefix).next().is_some();
    let is_recent =
        version.starts_with(['7', '8', '9']) || cpu.starts_with("cortex-") || has_feature("v7") || has_feature("v8");
    let has_loads = is_recent
        || version.starts_with(['5', '6'])
        || ["v5", "v6"].into_iter().any(has_feature)
        || ["arm926", "arm946", "arm96", "arm10", "arm11", "mpcore", "xscale"].iter().any(|it| cpu.starts_with(it));
    let has_thumb = has_loads
        || version == "4t"
        || has_feature("v4t")
        || is_thumb(program)
        || !["", "generic", "arm8", "arm810"].contains(&cpu) && !cpu.starts_with("strongarm");
    let is_stuck = |found: &&Instruction| match found.opcode.as_str() {
        "MOVPCLR" | "TAILJMPr4" | "BMOVPCRX_CALL" | "BMOVPCB_CALL" => has_thumb && !is_recent,
        "LDMIA_RET" | "tPOP_RET" => has_thumb && !has_loads,
        _ => false,
    };
    let stuck = program.function.instructions().filter(is_stuck);
    stuck.map(|found| Breach::doubt(found, "a call or a return cannot change to the other instruction set")).collect()
}

/// Whether an instruction that is of one set only is of the function's.
pub(super) fn is_native(program: &Program, instruction: &Instruction) -> bool {
    is_thumb_opcode(instruction) == (is_thumb(program) || !program.function.instructions().any(is_arm_opcode))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_opcode_is_of_one_set_or_known_to_serve_both() {
        let both = "V NEON_ FCONST FMSTAT ADJCALLSTACK CMP_SWAP_64 CONSTPOOL_ENTRY COPY_STRUCT_BYVAL JUMPTABLE_ \
            LOAD_STACK_GUARD MEMBARRIER MEMCPY TCRETURN OUTLINE llvm. &";
        let mut table = mirtv_machine::Table::default();
        mirtv_machine::Isa::add_opcodes(&crate::Arm, &mut table);
        let mut generic = mirtv_machine::Table::default();
        mirtv_generic::add_opcodes(&mut generic);
        let is_known = |name: &&mirtv_ir::Name| {
            let instruction = Instruction { opcode: (*name).clone(), ..Instruction::default() };
            is_arm_opcode(&instruction)
                || is_thumb_opcode(&instruction)
                || generic.get(name).is_some()
                || both.split_whitespace().any(|stem| name.starts_with(stem))
        };
        let unknown: Vec<_> = table.iter().map(|(name, _)| name).filter(|name| !is_known(name)).collect();
        assert!(unknown.is_empty(), "{unknown:?}");
    }
}
