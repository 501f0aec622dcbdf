//! The changes that may be proved although the table of facts does not say so, each with the reason.

use crate::change::Change;
use crate::change::Direction::{Altered, Raised, Stated, Weakened};
use crate::samples::Sample;

/// Each flag that makes poison, and the generic opcodes on which it does.
const POISON: &[(&str, &str)] = &[
    ("flag.nuw", "G_ADD G_SUB G_MUL G_SHL G_TRUNC G_PTR_ADD"),
    ("flag.nusw", "G_PTR_ADD"),
    ("flag.inbounds", "G_PTR_ADD"),
    ("flag.exact", "G_UDIV G_SDIV G_LSHR G_ASHR"),
    ("flag.disjoint", "G_OR"),
    ("flag.nneg", "G_ZEXT G_UITOFP"),
    ("flag.samesign", "G_ICMP"),
];
const FAST_MATH: &str = "flag.nnan flag.ninf flag.nsz flag.arcp flag.contract flag.afn flag.reassoc";
const RESERVED: &str = "sp fp r11 exec mode fpcr fpscr_rm sgpr32 sgpr0_sgpr1_sgpr2_sgpr3";
const ALIAS_TAGS: &str = "memory.tbaa memory.alias.scope memory.noalias";

fn among(list: &str, word: &str) -> bool {
    list.split(' ').any(|listed| listed == word)
}

pub fn reason(change: &Change, sample: &Sample) -> Option<&'static str> {
    let Change { fact, direction, holder, operand, .. } = change;
    let is = |facts: &str| among(facts, fact);
    let has = |parts: &str| parts.split(' ').any(|part| holder.contains(part));
    let poisons = POISON.iter().find(|(flag, _)| flag == fact).map(|(_, opcodes)| among(opcodes, holder));
    let has_floats = has("FADD FSUB FMUL VADD VSUB VMUL F32");
    let is_kernel = sample.function.name == "kernel";
    let is_stack = operand == "%ir.slot" || operand == "spill slot";
    Some(match direction {
        Weakened if poisons.is_some() => "less is poison",
        Raised if poisons == Some(false) => "the flag says nothing of this opcode",
        Raised if is("flag.nsw") && (has("PTR LOW") || has_floats || !has("ADD SUB MUL SHL")) => {
            "the flag says nothing of this opcode"
        }
        Raised if is("flag.nsw") && among("ADDri ADDrr SUBri SUBrr", holder) => "no pass reads it on ARM's opcodes",
        Raised if is(FAST_MATH) && !has_floats => "the flag says nothing of this opcode",
        Raised if is(FAST_MATH) && !is("flag.nsz") && holder.starts_with("V_") => {
            "no pass reads it on AMDGPU's opcodes"
        }
        Raised if is("flag.nneg flag.nuw flag.nsw") && is_kernel && has("ZEXT SHL PTR") => {
            "it is true of a lane's number"
        }
        _ if is("flag.frame-setup flag.frame-destroy") => "no unwind table that a run can reach is made from this mark",
        Raised if is("flag.nofpexcept") => "no sample is `strictfp`, so exceptions are not seen",

        Raised if is("operand.killed operand.dead operand.undef") && among(RESERVED, operand) => {
            "llc does not follow the liveness of reserved registers"
        }
        Raised | Weakened if is("operand.early-clobber") && !operand.is_empty() => "the register is already chosen",
        Altered if is("instruction.operands") && holder == "G_ASSERT_ZEXT" => "it asserts less",
        Altered if is("instruction.operands") && holder == "S_ENDPGM" => "the processor ignores the number",
        _ if holder == "KILL" && is("instruction.operands operand.undef operand.implicit") => {
            "it has any operands, and makes no code"
        }
        _ if holder == "BL" && operand == "sp" && is("operand.def operand.implicit-write") => {
            "a call gives it back as it was"
        }

        Weakened if is("memory.operand") => "llc assumes the worst of an access that has none",
        Raised if is("memory.volatile") && operand == "@table" => "the access is atomic, so it already stays in place",
        Stated if is("memory.range") && !holder.starts_with("G_") => "no pass reads a range after selection",
        Raised if is("memory.dereferenceable") && (is_stack || operand == "constant-pool") => "it is true",
        Raised if is("memory.invariant") && operand == "constant-pool" => "it is true",
        Altered if is("memory.value") && operand == "constant-pool" => "nothing writes any part of the pool",
        Altered if is("memory.value") && operand.ends_with("kernarg.offset") => "nothing writes a kernel's arguments",
        Raised if is("memory.invariant") && has("LDP LDM") => "llc believes it only if each memory operand says so",
        Raised if is("operand.cache-policy") => "the access only goes past a cache",
        Raised if is("memory.alignment") && operand.ends_with(".lds") => "it is true",
        Altered if is(ALIAS_TAGS) && (operand == "constant-pool" || operand == "spill slot") => {
            "no other access to those bytes has tags"
        }

        Raised if is("frameInfo.localFrameSize frameInfo.maxAlignment frameInfo.maxCallFrameSize") => {
            "the frame only gets more room"
        }
        Stated if is("frameInfo.maxCallFrameSize") => "no sample passes arguments on the stack",
        Raised if is("stack.size") && !sample.has_frame() => "the frame only gets more room",
        _ if is("stack.offset machineFunctionInfo.isLRSpilled") && !sample.has_frame() => "llc has yet to choose it",
        Raised if is("frameInfo.isCalleeSavedInfoValid frameInfo.stackSize") && sample.needs_no_frame() => {
            "nothing is saved or kept in the frame, so the code is complete as it is"
        }
        Raised
            if is("frameInfo.isCalleeSavedInfoValid")
                && (sample.is_generic() || sample.name.ends_with("finalize-isel")) =>
        {
            "a wave's saved registers are worked out again"
        }
        Stated if is("machineFunctionInfo.sgprForEXECCopy machineFunctionInfo.vgprForAGPRCopy") => {
            "no instruction names it"
        }
        Raised if is("function.legalized function.regBankSelected function.selected") && !sample.is_generic() => {
            "it is true"
        }
        _ if is("function.live-in-copy") && !sample.is_generic() => "no pass asks for it after selection",
        _ => return None,
    })
}
