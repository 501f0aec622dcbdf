//! Where AAPCS64 puts arguments and results, with what Apple's systems change.

use mirtv_arm_family::parts::{Kind, Parts, leaves};
use mirtv_ir::Shape;
use mirtv_ir::code::{Parameter, Signature};
use mirtv_machine::passing::{Arrangement, Carrier, Extension, ListField, Piece, Place, Rest, SaveArea};
use mirtv_machine::{Program, Result, unsupported};

use crate::abi::is_apple;
use crate::registers::{float_letter, floats, xs};

/// The conventions that pass values as the standard one does.
const CONVENTIONS: [&str; 8] =
    ["ccc", "fastcc", "coldcc", "tailcc", "swiftcc", "preserve_mostcc", "preserve_allcc", "aarch64_vector_pcs"];
/// Of each bank.
const REGISTERS: u32 = 8;
const WORD_BYTES: u64 = 8;

#[derive(Clone, Copy, PartialEq)]
enum Role {
    Named,
    /// It matches a `...`.
    Anonymous,
    Result,
}

struct Allocator<'p, 'a> {
    program: &'p Program<'a>,
    arrangement: Arrangement,
    /// The next general register, and the next SIMD one.
    next: [u32; 2],
}

fn bank(parts: Parts) -> usize {
    usize::from(parts.kind != Kind::Integer)
}

pub(super) fn arrange(program: &Program, signature: &Signature) -> Result<Arrangement> {
    let convention = signature.convention();
    if !CONVENTIONS.contains(&convention) || convention == "aarch64_vector_pcs" && is_apple(program) {
        return unsupported(format!("the calling convention {convention}"));
    } else if signature.named.is_some() && program.triple.contains("windows") || program.triple.starts_with("arm64ec") {
        return unsupported("this calling convention of Windows");
    }
    if program.features.split_once("-fp-armv8").is_some_and(|(_, later)| later.contains('+')) {
        return unsupported("a feature that may turn the floating-point registers on again");
    }
    let mut allocator = Allocator { program, arrangement: Arrangement::default(), next: [0; 2] };
    allocator.arrangement.result = allocator.value(&signature.result, Role::Result)?;
    if allocator.arrangement.stack_bytes > 0 {
        allocator.arrangement = Arrangement {
            result_address: Some("x8".into()),
            doubt: allocator.arrangement.doubt,
            ..Arrangement::default()
        };
    }
    allocator.next = [0; 2];
    for (index, parameter) in signature.parameters.iter().enumerate() {
        let is_named = signature.named.is_none_or(|named| index < named);
        let carriers = allocator.value(parameter, if is_named { Role::Named } else { Role::Anonymous })?;
        allocator.arrangement.parameters.push(carriers);
    }
    let (rest, mut arrangement) = (allocator.rest(), allocator.arrangement);
    (arrangement.rest, arrangement.is_popped) = (rest, convention == "tailcc");
    if arrangement.is_popped {
        arrangement.stack_bytes = arrangement.stack_bytes.next_multiple_of(program.stack_alignment());
    }
    Ok(arrangement)
}

impl Allocator<'_, '_> {
    fn value(&mut self, parameter: &Parameter, role: Role) -> Result<Vec<Carrier>> {
        let whole =
            |bits, place| Ok(vec![Carrier { stride: bits, extension: None, pieces: vec![Piece { bits, place }] }]);
        if parameter.has("sret") {
            return whole(64, Place::Register("x8".into()));
        } else if let Some(ty) = parameter.pointee("byval") {
            let alignment = parameter.number("alignstack").or(parameter.number("align")).unwrap_or(ty.alignment);
            let given = alignment.max(WORD_BYTES);
            if given > self.program.stack_alignment() || parameter.number("align") > Some(given) {
                return unsupported("a `byval` that promises more alignment than its place has");
            }
            let Ok(bytes @ 1..0x10000) = u32::try_from(ty.size) else { return unsupported("a `byval` of this size") };
            return whole(
                8 * bytes,
                self.arrangement.slot(ty.size.next_multiple_of(WORD_BYTES), alignment.max(WORD_BYTES)),
            );
        }
        let leaves = leaves(&parameter.ty)?;
        let cuts = leaves.iter().map(|leaf| self.cut(&leaf.1)).collect::<Result<Vec<_>>>()?;
        let is_word = |leaf: &mirtv_ir::Layout| matches!(leaf.shape, Shape::Integer(64) | Shape::Pointer { .. });
        let is_block = matches!(parameter.ty.shape, Shape::Array(..))
            && role != Role::Result
            && leaves.iter().all(|leaf| leaf.1 == leaves[0].1 || is_word(&leaf.1) && is_word(&leaves[0].1))
            && cuts.first().is_some_and(|parts| parts.kind != Kind::Integer || parts.bits == 64);
        if is_block {
            return self.block(parameter, &cuts, role);
        } else if leaves.len() > 1 && !self.has_registers(role) && cuts.iter().any(|parts| parts.bits < 64) {
            return unsupported("an anonymous aggregate of narrow members, on Apple's systems");
        }
        leaves.iter().zip(cuts).map(|(leaf, parts)| self.leaf(parameter, leaf.1.bits(), parts, role)).collect()
    }

    fn cut(&mut self, leaf: &mirtv_ir::Layout) -> Result<Parts> {
        let parts = Parts::of(leaf, 64, true)?;
        let lacks = |feature| self.program.feature(feature) == Some(false);
        if parts.kind != Kind::Integer && lacks("fp-armv8") || parts.kind == Kind::Vector && lacks("neon") {
            return unsupported("floats or vectors as arguments, on a processor with no registers for them");
        }
        let is_lone_half =
            leaf.size == 2 && matches!(leaf.lanes().1.shape, Shape::Float(_)) && parts.kind == Kind::Vector;
        if is_lone_half && is_apple(self.program) {
            unsupported("a vector of one 16-bit float as an argument or a result")
        } else {
            Ok(parts)
        }
    }

    /// Apple's anonymous arguments are all on the stack.
    fn has_registers(&self, role: Role) -> bool {
        role != Role::Anonymous || !is_apple(self.program)
    }

    /// Apple's named arguments take no more room than in a structure.
    fn is_packed(&self, role: Role) -> bool {
        role == Role::Named && is_apple(self.program)
    }

    fn register(&mut self, parts: Parts) -> Option<Place> {
        let next = &mut self.next[bank(parts)];
        let letter = match (parts.kind, parts.bits) {
            (Kind::Integer, 32) => 'w',
            (Kind::Integer, _) => 'x',
            (_, bits) => float_letter(bits)?,
        };
        (*next < REGISTERS).then(|| Place::Register(format!("{letter}{}", std::mem::replace(next, *next + 1)).into()))
    }

    /// A composite goes in consecutive registers, or else all of it on the stack.
    fn block(&mut self, parameter: &Parameter, cuts: &[Parts], role: Role) -> Result<Vec<Carrier>> {
        let (parts, bytes) = (cuts[0], u64::from(cuts[0].bits / 8));
        let fits = self.has_registers(role) && self.next[bank(parts)] + parts.count * cuts.len() as u32 <= REGISTERS;
        if !fits {
            self.next[bank(parts)] = REGISTERS;
            let alignment = parameter.number("alignstack").unwrap_or(parameter.ty.alignment).min(16);
            self.arrangement.slot(0, if self.is_packed(role) { alignment } else { alignment.max(WORD_BYTES) });
        }
        let mut piece = |_| Piece {
            bits: parts.bits,
            place: self.register(parts).unwrap_or_else(|| self.arrangement.slot(bytes, 1)),
        };
        let carrier =
            |_| Carrier { stride: parts.stride, extension: None, pieces: (0..parts.count).map(&mut piece).collect() };
        Ok(cuts.iter().map(carrier).collect())
    }

    /// `own` is the width of a scalar.
    fn leaf(&mut self, parameter: &Parameter, own: Option<u32>, parts: Parts, role: Role) -> Result<Carrier> {
        let integer = own.filter(|_| parts.kind == Kind::Integer);
        if !self.has_registers(role) {
            self.next = [REGISTERS; 2];
            if parts.kind == Kind::Float && parts.bits < 64 {
                return unsupported("an anonymous argument that C would have promoted to `double`");
            }
        }
        // A pair begins at an even register, but on Apple's systems, and is not split between x7 and the stack.
        if parts.kind == Kind::Integer && parts.stride > 64 && role != Role::Result {
            let first = if is_apple(self.program) { self.next[0] } else { self.next[0].next_multiple_of(2) };
            self.next[0] = if first + 2 <= REGISTERS { first } else { REGISTERS };
            if self.next[0] == REGISTERS {
                self.arrangement.slot(0, 16);
            }
        }
        // On the stack a byte or a halfword is not extended. A truth value is a byte everywhere.
        let is_small = matches!(integer, Some(1 | 8 | 16)) && self.next[0] == REGISTERS && self.has_registers(role);
        if is_small && role == Role::Anonymous {
            return unsupported("an anonymous argument on the stack that C would have promoted to `int`");
        } else if is_small && self.is_packed(role) && parameter.ty.bits().is_none() {
            // llc's selectors disagree, and C makes no such argument.
            return unsupported("an aggregate with small members on Apple's stack");
        }
        let bits = integer.filter(|_| is_small).map_or(parts.bits, |own| own.max(8));
        let stride = if is_small { bits } else { parts.stride };
        let as_byte = (integer == Some(1)).then_some(Extension { bits: 8, is_signed: false });
        let is_disputed = as_byte.is_some() && parameter.ty.bits().is_none();
        let why = "llc's selectors disagree on whether an `i1` in an aggregate is extended";
        self.arrangement.doubt = self.arrangement.doubt.or(is_disputed.then_some(why));
        let extension = integer.and_then(|own| Extension::asked_by(parameter, own, stride)).or(as_byte);
        let piece = |_| match self.register(parts) {
            Some(place) => Piece { bits, place },

            None => {
                let bytes = u64::from(bits / 8).max(if self.is_packed(role) { 1 } else { WORD_BYTES });
                Piece { bits, place: self.arrangement.slot(bytes, bytes) }
            }
        };
        Ok(Carrier { stride, extension, pieces: (0..parts.count).map(piece).collect() })
    }

    /// The standard list has the next argument on the stack, the end of each bank's save area, and the distance back
    /// from each end to the next argument there. Apple's is only the first.
    fn rest(&self) -> Option<Rest> {
        let mut fields = vec![ListField::Arguments(self.arrangement.stack_bytes.next_multiple_of(WORD_BYTES) as i64)];
        if is_apple(self.program) {
            return Some(Rest { areas: Vec::new(), fields });
        }
        let has_floats = self.program.feature("fp-armv8") != Some(false);
        let [general, simd] = [self.next[0]..REGISTERS, if has_floats { self.next[1]..REGISTERS } else { 0..0 }];
        let distances = [8 * general.len(), 16 * simd.len()].map(|bytes| ListField::Int32(-(bytes as i32)));
        fields.extend([ListField::EndOf(0), ListField::EndOf(1)].into_iter().chain(distances));
        let area = |registers| SaveArea { registers, is_below_arguments: false };
        let areas = vec![area(xs(general).collect()), area(floats('q', simd).collect())];
        (!self.program.triple.contains("windows")).then_some(Rest { areas, fields })
    }
}
