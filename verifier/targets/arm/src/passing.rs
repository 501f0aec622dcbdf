//! Where AAPCS puts arguments and results, in its base standard and in its VFP variant.
//!
//! The older APCS differs in that nothing is aligned to more than a word, which the data layout shows.

use mirtv_arm_family::parts::{Kind, Parts, leaves};
use mirtv_ir::code::{Parameter, Signature};
use mirtv_ir::{FloatFormat, Layout, Name, Shape, triple};
use mirtv_machine::passing::{Arrangement, Carrier, Extension, ListField, Piece, Place, Rest, SaveArea};
use mirtv_machine::{Program, Result, unsupported};

use crate::registers::general;
use crate::units::Units;

const CORE_REGISTERS: u32 = 4;
const SINGLES: u32 = 16;
const WORD_BYTES: u64 = 4;
/// A homogeneous aggregate has no more members.
const MOST_MEMBERS: usize = 4;
const UNSTATED: &str =
    "floats or vectors as arguments, where nothing says whether the processor has registers for them";

struct Allocator<'p, 'a> {
    program: &'p Program<'a>,
    arrangement: Arrangement,
    uses_vfp: bool,
    /// Nothing says whether it does, so that only integers can be placed.
    is_unknown: bool,
    has_neon: Option<bool>,
    /// The next core register.
    next: u32,
    /// A bit for each single-precision register that is taken.
    taken: u32,
    is_result: bool,
    /// A core register has been left out for alignment.
    has_skipped: bool,
}

pub(super) fn is_soft(program: &Program) -> bool {
    program.feature("soft-float") == Some(true) || program.attribute("use-soft-float") == Some("true")
}

/// Whether the platform passes floats in their own registers.
pub(super) fn has_hard_floats(program: &Program) -> bool {
    // A selector's output has the triple that llc went by.
    let own = program.module.triple.as_deref().filter(|_| program.is_translation);
    let by_triple = triple::has_hard_floats(own.unwrap_or(program.triple), own.is_some());
    !is_soft(program) && program.platform.has_hard_floats.unwrap_or(by_triple)
}

pub(super) fn is_apcs(program: &Program) -> bool {
    program.module.data_layout.double_alignment() < 8
}

pub(super) fn arrange(program: &Program, signature: &Signature) -> Result<Arrangement> {
    let (units, is_old) = (Units::of(program), is_apcs(program));
    let uses_vfp = match signature.convention() {
        "ccc" | "coldcc" | "tailcc" if has_hard_floats(program) && !is_old => units.registers,
        "ccc" | "coldcc" | "tailcc" => Some(false),
        "fastcc" if units.vfp != units.registers => None,
        "fastcc" => units.registers,
        "arm_aapcs_vfpcc" if !is_old => units.registers,
        "arm_aapcscc" if !is_old => Some(false),
        "arm_apcscc" if is_old => Some(false),
        other => return unsupported(format!("the calling convention {other}")),
    };
    let uses_vfp = if signature.named.is_some() { Some(false) } else { uses_vfp };
    let is_unknown = uses_vfp.is_none_or(|uses_vfp| uses_vfp && crate::modes::lacks_thumb2(program));
    let uses_vfp = uses_vfp == Some(true);
    let mut allocator = Allocator {
        program,
        arrangement: Arrangement::default(),
        uses_vfp,
        is_unknown,
        has_neon: units.neon,
        next: 0,
        taken: 0,
        is_result: true,
        has_skipped: false,
    };
    allocator.arrangement.result = allocator.value(&signature.result)?;
    // Softened floats are not aligned, and a word that has no other room fills the gap.
    let is_softened = units.registers != Some(true) || is_soft(program);
    if allocator.has_skipped && (is_softened || allocator.arrangement.stack_bytes > 0) {
        return unsupported("a result that would leave a gap in the core registers");
    }
    if allocator.arrangement.stack_bytes > 0 {
        allocator.arrangement = Arrangement { result_address: Some("r0".into()), ..Arrangement::default() };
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
        Shape::Vector(..) => !matches!(ty.lanes().1.bits().map(|bits| bits * ty.lanes().0), Some(64 | 128)),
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
                if element.size > 8 {
                    return unsupported("an array of integers of more than two words, where floats have registers");
                }
                self.begin_composite(cuts.iter().map(|parts| parts.count).sum(), element.alignment);
            }
        }
        Ok(leaves.iter().zip(cuts).map(|(leaf, parts)| self.leaf(parameter, &leaf.1, parts)).collect())
    }

    fn cut(&mut self, leaf: &Layout) -> Result<Parts> {
        let program = self.program;
        let is_vector = matches!(leaf.shape, Shape::Vector(..));
        let parts = Parts::of(leaf, 32, false)?;
        let needed = match leaf.lanes().1.shape {
            Shape::Float(FloatFormat::BFloat) => Some("bf16"),
            Shape::Float(format) => (format.width() == 16).then_some("fullfp16"),
            _ => None,
        };
        let has = |name: &str| program.feature(name) == Some(true);
        let lacks_vectors =
            self.has_neon == Some(false) || needed.is_some_and(|name| !has(name)) || has("mve") || has("mve.fp");
        if is_vector && lacks_vectors || parts.kind == Kind::Float && parts.bits > 64 {
            return unsupported("an argument or a result of a type for which the processor has no registers");
        } else if leaf.alignment > 8 && program.stack_alignment() > 8 && !self.uses_vfp {
            return unsupported("a value in core registers or on the stack that is aligned to more than two words");
        } else if is_vector && parts.count > 1 && program.stack_alignment() > 8 {
            return unsupported("a vector in several parts, on a stack that is aligned to more than two words");
        } else if parts.kind != Kind::Integer && self.is_unknown || is_vector && self.has_neon.is_none() {
            return unsupported(UNSTATED);
        }
        Ok(parts)
    }

    /// What needs eight bytes' alignment begins at an even register, or so aligned on the stack.
    fn align(&mut self, alignment: u64) {
        if alignment >= 8 {
            self.has_skipped |= self.next % 2 == 1;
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
        if alignment > 8 || alignment > WORD_BYTES && is_apcs(self.program) {
            return unsupported("a `byval` that is more aligned than the stack");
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
