//! The procedure call standard, AAPCS, with what each platform and convention changes.

use mirtv_ir::code::Signature;
use mirtv_ir::{Name, triple};
use mirtv_machine::passing::{Arrangement, Constraint};
use mirtv_machine::{Abi, FrameRegister, Passed, Program, Result};

use crate::modes::{is_thumb, lacks_thumb2};
use crate::registers::callee_saved;
use crate::routines;

pub(super) struct Aapcs;

/// The system decides, and not the vendor: `thumbv7m-apple-macho` is bare metal, and keeps to the standard.
fn is_apple(program: &Program) -> bool {
    triple::is_apple(program.triple)
}

/// With locals of this size, Thumb's short negative offsets are not relied on to reach them from the frame pointer.
const THUMB_REACH: u64 = 128;

/// The frame pointer is `r7` on Apple's systems and in most Thumb code, and otherwise `r11`. Where the stack pointer
/// moves, `r6` finds the objects that the frame pointer does not.
pub(super) fn frame_registers(program: &Program) -> Vec<FrameRegister> {
    let alignment = program.stack_alignment();
    let is_standard_chain =
        program.triple.contains("windows") || program.features_after("aapcs-frame-chain").next().is_some();
    let seems_thumb = is_thumb(program) || program.function.instructions().any(|it| it.opcode.starts_with('t'));
    let is_low = is_apple(program) || seems_thumb && !is_standard_chain;
    let frame = FrameRegister::new(FrameRegister::FRAME, if is_low { "r7" } else { "r11" });
    let is_far = is_thumb(program) && program.frame_number("localFrameSize") >= THUMB_REACH;
    let has_base = program.has_variable_frame() && is_far
        || program.moves_for_calls() && (program.realigns_stack(alignment) || lacks_thumb2(program));
    let base = has_base.then(|| FrameRegister::new(FrameRegister::BASE, "r6"));
    program.keeps_frame_pointer(alignment).then_some(frame).into_iter().chain(base).collect()
}

impl Abi for Aapcs {
    fn callee_saved(&self) -> Vec<Name> {
        callee_saved().collect()
    }

    fn stack_alignment(&self, program: &Program) -> u64 {
        match () {
            () if program.triple.contains("v7k") && is_apple(program) || program.triple.contains("nacl") => 16,
            () if crate::passing::is_apcs(program) => 4,
            () => 8,
        }
    }

    /// Half of what an immediate offset reaches.
    fn largest_reserved_call_frame(&self, program: &Program) -> u64 {
        if lacks_thumb2(program) { 509 } else { 2046 }
    }

    fn thread_pointer_features(&self) -> Option<&'static str> {
        Some("read-tp")
    }

    fn arrange(&self, program: &Program, signature: &Signature) -> Result<Arrangement> {
        crate::passing::arrange(program, signature)
    }

    fn constraint(&self, program: &Program, code: &str, bits: u32) -> Option<Constraint> {
        let class = |class, bits, only| Constraint::Class { class, bits, only };
        Some(match (code, bits) {
            ("l", ..=32) if is_thumb(program) => class("gpr", 32, &["tgpr"]),
            ("r" | "l", ..=32) => class("gpr", 32, &[]),
            ("r", 64) => class("gprpair", 64, &[]),
            ("h", ..=32) => class("gpr", 32, &["hgpr"]),
            ("^Te", ..=32) => class("gpr", 32, &["tgpreven"]),
            ("^To", ..=32) => class("gpr", 32, &["tgprodd"]),
            ("w", 32 | 64 | 128) => class("fpr", bits, &[]),
            ("t", 32 | 64 | 128) => class("fpr", bits, &["spr", "dpr_vfp2", "qpr_vfp2"]),
            ("x", 32 | 64 | 128) => class("fpr", bits, &["spr_8", "dpr_8", "qpr_8"]),
            ("I" | "J" | "K" | "L" | "M" | "N" | "O" | "j", _) => Constraint::Number { is_signed: true },
            ("m" | "o" | "Q", _) => Constraint::Memory,
            _ => Constraint::Register(match code.strip_prefix('{')?.strip_suffix('}')? {
                "r14" => "lr".into(),
                name => name.into(),
            }),
        })
    }

    fn flags_register(&self) -> Option<&'static str> {
        Some("cpsr")
    }

    /// Thumb-1 saves its high registers by way of low ones, and parks one of those in `r12`.
    fn frame_scratch(&self, program: &Program) -> &'static [&'static str] {
        if lacks_thumb2(program) { &["cpsr", "r0", "r1", "r2", "r3", "r12"] } else { &[] }
    }

    /// On Apple's systems `r9` is a scratch register.
    fn kept_by(&self, program: &Program, convention: &str) -> Option<Vec<Name>> {
        let usual = callee_saved().filter(|name| name != "r9" || !is_apple(program));
        let mut kept: Vec<Name> = match convention {
            "ccc" | "fastcc" | "coldcc" | "tailcc" | "swiftcc" | "arm_apcscc" | "arm_aapcscc" | "arm_aapcs_vfpcc" => {
                usual.collect()
            }
            "swifttailcc" => usual.filter(|name| name != "r10").collect(),
            "ghccc" => vec!["lr".into()],
            _ => return None,
        };
        kept.push("sp".into());
        Some(kept)
    }

    fn reserved(&self, program: &Program) -> Vec<Name> {
        program.features_after("reserve-").map(Name::from).collect()
    }

    fn exception_registers(&self) -> &'static [&'static str] {
        &["r0", "r1"]
    }

    fn veneer_registers(&self) -> &'static [&'static str] {
        &["r12"]
    }

    fn unwinds_by_marks(&self, program: &Program) -> bool {
        !triple::is_mach_o(program.triple) && !program.triple.contains("windows")
    }

    fn result_registers(&self) -> &'static [&'static str] {
        &["r0", "r1", "r2", "r3", "d0"]
    }

    /// Only the watch returns a pair of floats in registers. Elsewhere such a routine takes a pointer for them.
    fn has_routine(&self, program: &Program, routine: &str) -> bool {
        !routine.ends_with("_stret") || program.triple.contains("v7k")
    }

    fn routine_registers(&self, program: &Program, routine: &str, values: &[Passed]) -> Option<Vec<Vec<Name>>> {
        routines::registers(program, routine, values)
    }
}
