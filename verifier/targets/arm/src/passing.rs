//! Where AAPCS puts arguments and results, in its base standard and in its VFP variant.
//!
//! The older APCS differs in that nothing is aligned to more than a word, which the data layout shows.

use mirtv_arm_family::parts::{Kind, Parts, SCATTERED};
use mirtv_ir::code::{Parameter, Signature};
use mirtv_ir::{Layout, Name, Reg, Shape};
use mirtv_machine::passing::{Arrangement, Carrier, Extension, ListField, Piece, Place, Rest, SaveArea, leaves};
use mirtv_machine::{Program, Result, register_operands, unsupported};

use crate::registers::general;

const CORE_REGISTERS: u32 = 4;
const SINGLES: u32 = 16;
const WORD_BYTES: u64 = 4;
/// A homogeneous aggregate has no more members.
const MOST_MEMBERS: usize = 4;
const UNSTATED: &str = "neither the triple nor the function says whether floats and vectors have registers";

struct Allocator<'p, 'a> {
    program: &'p Program<'a>,
    arrangement: Arrangement,
    uses_vfp: bool,
    /// Whether that rests on a guess at the processor.
    is_guessed: bool,
    /// The next core register.
    next: u32,
    /// A bit for each single-precision register that is taken.
    taken: u32,
    is_result: bool,
}

pub(super) fn is_soft(program: &Program) -> bool {
    program.feature("soft-float") == Some(true) || program.attribute("use-soft-float") == Some("true")
}

/// Whether the platform passes floats in their own registers.
pub(super) fn has_hard_floats(program: &Program) -> bool {
    let by_triple =
        program.triple.ends_with("hf") || ["v7k", "windows"].iter().any(|part| program.triple.contains(part));
    !is_soft(program) && program.platform.has_hard_floats.unwrap_or(by_triple)
}

pub(super) fn is_apcs(program: &Program) -> bool {
    program.module.data_layout.double_alignment() < 8
}

/// A triple may ask for hard floats in its third part. llc takes that for the environment on its command line, but for
/// the system in a module, and then passes no float in a register of its own.
pub(super) fn doubt(before: &Program, after: &Program) -> Option<&'static str> {
    let is_short = before.triple.ends_with("hf") && before.triple.split('-').count() < 4;
    let is_float = |name: &str| name.starts_with(['s', 'd', 'q']) && name != "sp";
    let passes_floats = |program: &Program| {
        let mut operands = program.function.instructions().flat_map(register_operands);
        operands.any(|operand| matches!(&operand.reg, Reg::Physical(name) if is_float(name)))
    };
    let is_open = before.is_translation && is_short && before.platform.has_hard_floats.is_none();
    (is_open && passes_floats(before) && !passes_floats(after))
        .then_some("llc may read this triple as one of soft floats")
}

/// Whether the features name a floating-point unit, or NEON. `None` if they are silent.
fn has_unit(program: &Program, names: &[&str]) -> Option<bool> {
    let said = || names.iter().filter_map(|name| program.feature(name));
    said().next().map(|_| said().any(|is_on| is_on))
}

/// Whether the triple names an application profile, whose processors have NEON unless they say otherwise.
fn is_application_profile(program: &Program) -> bool {
    let architecture = mirtv_ir::triple::architecture(program.triple);
    let version = architecture.split_once('v').map_or("", |found| found.1);
    version.starts_with(['7', '8', '9']) && !version.contains(['m', 'r']) || program.cpu.starts_with("cortex-a")
}

pub(super) fn arrange(program: &Program, signature: &Signature) -> Result<Arrangement> {
    let units = ["vfp2", "vfp2sp", "vfp3", "vfp4", "vfp4d16sp", "fp-armv8", "fp-armv8d16sp", "neon"];
    let (stated, is_hard) = (has_unit(program, &units), has_hard_floats(program));
    let has_vfp = !is_soft(program) && stated.unwrap_or(is_hard || is_application_profile(program));
    let is_old = is_apcs(program);
    let (uses_vfp, is_guessed) = match signature.convention() {
        "ccc" | "coldcc" | "tailcc" => {
            let may_lack_unit = stated.is_none() && !is_application_profile(program);
            (is_hard && has_vfp && !is_old, is_hard && may_lack_unit)
        }
        "fastcc"
            if has_vfp
                && crate::modes::is_thumb(program)
                && !program.triple.contains("v7")
                && !program.triple.contains("v8") =>
        {
            return unsupported("`fastcc` with floating-point registers before Thumb-2");
        }
        "fastcc" => (has_vfp, stated.is_none()),
        "arm_aapcs_vfpcc" => (has_vfp, stated.is_none() && !is_application_profile(program)),
        "arm_aapcscc" if !is_old => (false, false),
        "arm_apcscc" if is_old => (false, false),
        other => return unsupported(format!("the calling convention {other}")),
    };
    let uses_vfp = uses_vfp && signature.named.is_none();
    let mut allocator = Allocator {
        program,
        arrangement: Arrangement::default(),
        uses_vfp,
        is_guessed,
        next: 0,
        taken: 0,
        is_result: true,
    };
    allocator.arrangement.result = allocator.value(&signature.result)?;
    if allocator.arrangement.stack_bytes > 0 {
        allocator.arrangement = Arrangement {
            result_address: Some("r0".into()),
            doubt: allocator.arrangement.doubt,
            ..Arrangement::default()
        };
    }
    (allocator.next, allocator.taken, allocator.is_result) =
        (allocator.arrangement.result_address.is_some().into(), 0, false);
    for parameter in &signature.parameters {
        let carriers = allocator.value(parameter)?;
        allocator.arrangement.parameters.push(carriers);
    }
    // The registers that are left are saved so that all further arguments lie in one run.
    let registers: Vec<_> =
        (allocator.next..CORE_REGISTERS).map(|number| Name::from(general(number as usize))).collect();
    let first = allocator.arrangement.stack_bytes as i64 - WORD_BYTES as i64 * registers.len() as i64;
    let rest = Rest {
        areas: vec![SaveArea { registers, is_below_arguments: true }],
        fields: vec![ListField::Arguments(first)],
    };
    let mut arrangement = allocator.arrangement;
    (arrangement.rest, arrangement.is_popped) = (Some(rest), signature.convention() == "tailcc");
    arrangement.below = (0..CORE_REGISTERS).map(|number| general(number as usize).into()).collect();
    if arrangement.is_popped {
        arrangement.stack_bytes = arrangement.stack_bytes.next_multiple_of(program.stack_alignment());
    }
    Ok(arrangement)
}

/// Whether its parts would make a homogeneous aggregate, though the type is none.
fn is_irregular(ty: &Layout) -> bool {
    match &ty.shape {
        _ if ty.size == 0 => true,
        Shape::Array(_, element) => is_irregular(element),
        Shape::Struct(fields) => fields.iter().any(|field| is_irregular(&field.1)),
        Shape::Vector(..) => !matches!(ty.bits(), Some(64 | 128)),
        _ => false,
    }
}

impl Allocator<'_, '_> {
    fn value(&mut self, parameter: &Parameter) -> Result<Vec<Carrier>> {
        if parameter.has("alignstack") {
            return unsupported("an argument with `alignstack` on ARM");
        } else if let Some(ty) = parameter.pointee("byval") {
            return self.copy(ty, parameter.number("align").unwrap_or(ty.alignment)).map(|carrier| vec![carrier]);
        }
        let leaves = leaves(&parameter.ty)?;
        let cuts = leaves.iter().map(|leaf| self.cut(&leaf.1)).collect::<Result<Vec<_>>>()?;
        let is_aggregate = matches!(parameter.ty.shape, Shape::Array(..) | Shape::Struct(_)) && !self.is_result;
        if let Some(&first) = cuts.first().filter(|_| self.uses_vfp && is_aggregate && !is_apcs(self.program)) {
            let is_alike = |parts: &Parts| (parts.kind, parts.bits, parts.count) == (first.kind, first.bits, 1);
            if first.kind == Kind::Float && leaves[0].1.size == 2 {
                return unsupported("an aggregate of 16-bit floats, where floats have registers");
            } else if cuts.iter().all(|parts| parts.kind != Kind::Integer) && is_irregular(&parameter.ty) {
                return unsupported("an aggregate with an empty member or an odd vector, where floats have registers");
            } else if first.kind != Kind::Integer && cuts.len() <= MOST_MEMBERS && cuts.iter().all(is_alike) {
                let pieces = self.floats(first, cuts.len() as u32).into_iter().zip(cuts);
                return Ok(pieces
                    .map(|(it, parts)| Carrier { stride: parts.stride, extension: None, pieces: vec![it] })
                    .collect());
            } else if let Shape::Array(_, element) = &parameter.ty.shape
                && matches!(element.shape, Shape::Integer(_))
            {
                self.begin_composite(cuts.iter().map(|parts| parts.count).sum(), element.alignment);
            }
        }
        Ok(leaves.iter().zip(cuts).map(|(leaf, parts)| self.leaf(parameter, &leaf.1, parts)).collect())
    }

    fn cut(&mut self, leaf: &Layout) -> Result<Parts> {
        let (program, neon) = (self.program, has_unit(self.program, &["neon"]));
        let is_vector = matches!(leaf.shape, Shape::Vector(..));
        let has_neon = !is_soft(program) && neon.unwrap_or(is_application_profile(program));
        let parts = Parts::of(leaf, 32, false)?;
        let parts = if is_vector && !has_neon { Parts::scattered(leaf, 32) } else { parts };
        let has_halves = matches!(leaf.lanes().1.shape, Shape::Float(format) if format.width() == 16);
        if is_vector && has_halves && program.feature("fullfp16") != Some(true)
            || is_vector && ["mve", "mve.fp"].iter().any(|name| program.feature(name) == Some(true))
            || parts.kind == Kind::Float && parts.bits > 64
        {
            return unsupported("an argument or a result of a type for which the processor has no registers");
        }
        // NEON is optional in ARMv7, and builds of llc differ in whether they assume it.
        let may_differ = !program.cpu.is_empty() || has_neon && program.triple.contains("v7");
        let is_guessed = parts.kind != Kind::Integer && self.is_guessed || is_vector && neon.is_none() && may_differ;
        self.arrangement.doubt =
            self.arrangement.doubt.or(parts.is_scattered.then_some(SCATTERED)).or(is_guessed.then_some(UNSTATED));
        Ok(parts)
    }

    /// What needs eight bytes' alignment begins at an even register, or so aligned on the stack.
    fn align(&mut self, alignment: u64) {
        if alignment >= 8 {
            self.next = self.next.next_multiple_of(2);
            if self.next == CORE_REGISTERS {
                self.arrangement.slot(0, 8);
            }
        }
    }

    /// A composite may be split between registers and the stack only while that is empty.
    fn begin_composite(&mut self, words: u32, alignment: u64) {
        self.align(alignment);
        if self.next + words > CORE_REGISTERS && self.arrangement.stack_bytes > 0 {
            self.next = CORE_REGISTERS;
            self.align(alignment);
        }
    }

    fn register(&mut self) -> Option<Piece> {
        let number = Some(self.next).filter(|&next| next < CORE_REGISTERS)?;
        self.next += 1;
        Some(Piece { bits: 32, place: Place::Register(general(number as usize).into()) })
    }

    fn copy(&mut self, ty: &Layout, alignment: u64) -> Result<Carrier> {
        let Ok(bytes @ 1..0x10000) = u32::try_from(ty.size) else { return unsupported("a `byval` of this size") };
        if alignment > 8 {
            return unsupported("a `byval` that is aligned to more than two words");
        }
        self.begin_composite(bytes.div_ceil(4), alignment);
        let mut pieces: Vec<_> = (0..bytes / 4).map_while(|_| self.register()).collect();
        let left = bytes - 4 * pieces.len() as u32;
        if left > 0 && self.next < CORE_REGISTERS {
            return unsupported("a `byval` that ends in part of a register");
        } else if left > 0 {
            let place = self.arrangement.slot(u64::from(left).next_multiple_of(WORD_BYTES), WORD_BYTES);
            pieces.push(Piece { bits: 8 * left, place });
        }
        Ok(Carrier { stride: 8 * bytes, extension: None, pieces })
    }

    /// The lowest run of `count` free registers. Once a value has gone on the stack, none is free.
    fn floats(&mut self, parts: Parts, count: u32) -> Vec<Piece> {
        let size = parts.bits.div_ceil(32);
        let mask = |first: u32| ((1 << (size * count)) - 1) << first;
        let first = (0..=SINGLES - size * count).step_by(size as usize).find(|&first| self.taken & mask(first) == 0);
        self.taken |= first.map_or(u32::MAX, mask);
        let (letter, bytes) = (['s', 'd', 'q'][size.ilog2() as usize], WORD_BYTES * u64::from(size));
        let alignment = bytes.min(self.program.stack_alignment());
        let place = |index| match first {
            Some(first) => Place::Register(format!("{letter}{}", first / size + index).into()),
            None => self.arrangement.slot(bytes, alignment),
        };
        (0..count).map(place).map(|place| Piece { bits: parts.bits, place }).collect()
    }

    fn leaf(&mut self, parameter: &Parameter, leaf: &Layout, parts: Parts) -> Carrier {
        let integer = leaf.bits().filter(|_| parts.kind == Kind::Integer);
        let extension = integer.and_then(|own| Extension::asked_by(parameter, own, parts.stride));
        let (mut pieces, words) = (Vec::new(), parts.bits.div_ceil(32));
        for index in 0..parts.count {
            if self.uses_vfp && parts.kind != Kind::Integer {
                pieces.extend(self.floats(parts, 1));
                continue;
            } else if words > 1 {
                self.align(if self.is_result { 8 } else { self.program.module.data_layout.double_alignment() });
            } else if index == 0 && integer.is_some() && !self.is_result {
                self.align(leaf.alignment);
            }
            for _ in 0..words {
                let place =
                    self.register().map_or_else(|| self.arrangement.slot(WORD_BYTES, WORD_BYTES), |it| it.place);
                pieces.push(Piece { bits: parts.bits.min(32), place });
            }
        }
        Carrier { stride: parts.stride, extension, pieces }
    }
}
