//! The procedure call standard, AAPCS64, with what each platform and convention changes.

use mirtv_ir::code::Signature;
use mirtv_ir::{Name, triple};
use mirtv_machine::passing::{Arrangement, Constraint};
use mirtv_machine::{Abi, FrameRegister, Passed, Program, Result};

use crate::registers::{self, callee_saved, floats, xs};

/// The systems, besides Apple's, that keep `x18` for themselves.
const PLATFORM_REGISTER: [&str; 4] = ["windows", "android", "fuchsia", "ohos"];

const STACK_ALIGNMENT: u64 = 16;

/// How far below the frame pointer an unscaled offset reaches.
const FRAME_POINTER_REACH: u64 = 256;

pub(super) fn is_apple(program: &Program) -> bool {
    triple::is_apple(program.triple)
}

/// Apple's systems always keep a frame record in `x29`. Where the stack pointer moves, `x19` finds the objects that
/// the frame pointer does not.
pub(super) fn frame_registers(program: &Program) -> Vec<FrameRegister> {
    let has_maps = program.frame_says("hasStackMap") || program.frame_says("hasPatchPoint");
    let has_frame = is_apple(program)
        || has_maps
        || program.largest_call_frame >= FRAME_POINTER_REACH
        || program.keeps_frame_pointer(STACK_ALIGNMENT);
    let has_base = program.has_variable_frame()
        && (program.realigns_stack(STACK_ALIGNMENT) || program.frame_number("localFrameSize") >= FRAME_POINTER_REACH);
    let frame = has_frame.then(|| FrameRegister::new(FrameRegister::FRAME, "fp"));
    frame.into_iter().chain(has_base.then(|| FrameRegister::new(FrameRegister::BASE, "x19"))).collect()
}

pub(super) struct Aapcs64;

impl Abi for Aapcs64 {
    fn callee_saved(&self) -> Vec<Name> {
        callee_saved().collect()
    }

    fn stack_alignment(&self, _: &Program) -> u64 {
        16
    }

    fn red_zone(&self, program: &Program) -> u64 {
        if is_apple(program) && program.is_leaf() && program.attribute("noredzone").is_none() { 128 } else { 0 }
    }

    fn thread_pointer_features(&self) -> Option<&'static str> {
        Some("tpidr")
    }

    fn arrange(&self, program: &Program, signature: &Signature) -> Result<Arrangement> {
        crate::passing::arrange(program, signature)
    }

    fn constraint(&self, _: &Program, code: &str, bits: u32) -> Option<Constraint> {
        let class = |class, bits, only| Constraint::Class { class, bits, only };
        Some(match (code, bits) {
            ("r", ..=32) => class("gpr32", 32, &[]),
            ("r", 64) => class("gpr64", 64, &[]),
            ("w", 16 | 32 | 64 | 128) => class("fpr", bits, &[]),
            ("x", 128) => class("fpr", bits, &["fpr128_lo"]),
            ("I" | "K" | "L" | "M" | "N", _) => Constraint::Number { is_signed: false },
            ("J", _) => Constraint::Number { is_signed: true },
            ("m" | "o" | "Q", _) => Constraint::Memory,
            _ => Constraint::Register(match code.strip_prefix('{')?.strip_suffix('}')? {
                "x29" => "fp".into(),
                "x30" => "lr".into(),
                name if let Some(number) = name.strip_prefix('v') => {
                    format!("{}{number}", if bits == 64 { 'd' } else { 'q' }).into()
                }
                name => name.into(),
            }),
        })
    }

    fn flags_register(&self) -> Option<&'static str> {
        Some("nzcv")
    }

    fn kept_by(&self, program: &Program, convention: &str) -> Option<Vec<Name>> {
        let mut kept: Vec<Name> = match convention {
            "win64cc" if !program.triple.contains("windows") => return None,
            "ccc" | "fastcc" | "coldcc" | "tailcc" | "swiftcc" | "win64cc" => callee_saved().collect(),
            "swifttailcc" => callee_saved().filter(|name| name != "x20" && name != "x22").collect(),
            "preserve_mostcc" => callee_saved().chain(xs(9..=15)).collect(),
            "preserve_allcc" => xs((9..=15).chain(19..=30)).chain(floats('q', 8..32)).collect(),
            "aarch64_vector_pcs" => xs(19..=30).chain(floats('q', 8..=23)).collect(),
            "preserve_nonecc" => xs(29..=30).collect(),
            "ghccc" => xs(30..=30).collect(),
            _ => return None,
        };
        kept.extend(program.features_after("call-saved-").chain(["sp"]).map(Name::from));
        Some(kept)
    }

    fn reserved(&self, program: &Program) -> Vec<Name> {
        let is_kept = is_apple(program) || PLATFORM_REGISTER.iter().any(|system| program.triple.contains(system));
        let platform = is_kept.then_some("x18");
        let mut reserved: Vec<_> = program.features_after("reserve-").chain(platform).map(Name::from).collect();
        // The context of an x64 thread has no place for these.
        if triple::architecture(program.triple) == "arm64ec" {
            reserved.extend(xs([13, 14, 23, 24, 28].into_iter()).chain(floats('q', 16..32)));
        }
        reserved
    }

    fn exception_registers(&self) -> &'static [&'static str] {
        &["x0", "x1"]
    }

    fn checks_stack_alignment(&self) -> bool {
        true
    }

    fn veneer_registers(&self) -> &'static [&'static str] {
        &["x16", "x17"]
    }

    fn result_registers(&self) -> &'static [&'static str] {
        &["x0", "x1", "q0", "q1"]
    }

    /// Integers go in X registers, with a 128-bit one in an even pair, and floats in V registers.
    fn routine_registers(&self, program: &Program, routine: &str, values: &[Passed]) -> Option<Vec<Vec<Name>>> {
        // There `long double` is `double`, and on Windows `long` is `int`.
        let is_windows = program.triple.contains("windows");
        let has_quads = routine.ends_with('l') && values.iter().any(|value| matches!(value, Passed::Float(128)));
        if has_quads && (is_apple(program) || is_windows) || is_windows && routine.starts_with("lr") {
            return None;
        }
        if program.feature("fp-armv8") == Some(false) && values.iter().any(|value| matches!(value, Passed::Float(_))) {
            return None;
        }
        let (mut integers, mut floats) = (0u32, 0);
        let place = |value: &Passed| {
            let (letter, next, count) = match *value {
                Passed::Int(..=32) => ('w', &mut integers, 1),
                Passed::Int(bits @ (64 | 128)) => ('x', &mut integers, bits / 64),
                Passed::Float(bits) => (registers::float_letter(bits)?, &mut floats, 1),
                Passed::Int(_) => return None,
            };
            *next = next.next_multiple_of(count) + count;
            (*next <= 8).then(|| (*next - count..*next).map(|number| format!("{letter}{number}").into()).collect())
        };
        values.iter().map(place).collect()
    }
}
