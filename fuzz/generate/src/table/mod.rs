//! What each operation takes and gives.
//!
//! A [`Row`] has a main type T, drawn from its [`Domain`], and perhaps a second type U that is [`Related`] to it. Its
//! results and operands are [`Slot`]s, which say how each follows from those and what keeps the operation defined.

mod rows;

use crate::program::Direction;
use crate::{Language, Profile, Target};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Domain {
    /// Scalars or vectors.
    Integers,
    /// At least two bits in a lane.
    Signed,
    /// An even number of bytes in a lane.
    Swappable,
    ScalarIntegers,
    IntegerVectors,
    Floats,
    ScalarFloats,
    FloatVectors,
    Vectors,
    /// Integers or floats.
    Numbers,
    /// In a defined profile, those that fill their bytes.
    Storable,
    /// Scalars of 8, 16, 32 or 64 bits.
    MachineIntegers,
    Long,
    Pointers,
    /// What fills a D or Q register, in lanes of at most 32 bits.
    Neon,
    /// Those of which ARM can load one lane of a structure.
    NeonLanes,
    NeonTable,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Related {
    Same,
    /// Of the same kind, with more bits in each lane.
    Wider,
    /// Integers or floats in as many lanes.
    Integral,
    Floating,
    /// Another type of the same size.
    Reshaped,
    /// Several of T, joined.
    Multiple,
    /// The same lanes, in any number.
    Resized,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Slot {
    T,
    U,
    /// A lane of T.
    Lane,
    /// Integers of this many bits, in as many lanes as T.
    Each(u32),
    Scalar(u32),
    /// An integer of a pointer's size.
    Offset,
    Pointer,
    StackPointer,
    /// As many of T as make a U.
    Parts,
    /// One for each lane of T, of T's lane type or of U's.
    LanesOfT,
    LanesOfU,

    /// A T that is not zero.
    NonZero,
    /// A T that is neither zero nor -1.
    SignedDivisor,
    /// A T that is less than its width.
    Amount,
    /// A T that is at most half its width.
    FieldBound,
    One,
    /// A float T that U can hold, with or without a sign.
    FitsSigned,
    FitsUnsigned,
    /// A float T that is not a signalling NaN.
    Quiet,
    /// The number of a lane of T.
    LaneIndex,
    /// The stack pointer, as it is now.
    SavedStack,
    /// A small size, for the stack or a block of memory.
    Length,
    ConstantLength,

    /// Where a T is accessed: anywhere, in the buffer, or atomically.
    Address(Direction),
    BufferAddress(Direction),
    AtomicAddress(Direction),
    /// Where a block of bytes is accessed.
    Block(Direction),
    /// Where a block is written that overlaps no other operand.
    FreshBlock,
    /// Where up to four vectors may be accessed.
    Structure,

    IntegerPredicate,
    FloatPredicate,
    /// Takes a U from two of T.
    Shuffle,
    /// Immediates: one below this bound, a lane of T, a number of bits less than T's, and where a T can lie in a U.
    Below(u32),
    LaneNumber,
    BitCount,
    Position,
    Mir(&'static str),
    Ir(&'static str),
}

/// What a defined profile must do about an operation's result.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Outcome {
    Exact,
    /// It may be any NaN.
    AnyNan,
    /// It may be any NaN, or a zero of either sign.
    AnyZero,
    /// Nothing helps: the operation is left out.
    Unspecified,
}

#[derive(Clone, Copy)]
pub(crate) struct Row {
    /// Each is `OPCODE:SPELLING`, where the spelling is an instruction of IR or `@` and an intrinsic. One that a
    /// language lacks has only the other part.
    operations: &'static str,
    pub domain: Domain,
    pub related: Related,
    pub results: &'static [Slot],
    pub operands: &'static [Slot],
    /// Those that it may carry.
    pub flags: &'static [&'static str],
    pub outcome: Outcome,
    /// How often the row is chosen, against the others.
    weight: usize,
    targets: fn(Target) -> bool,
}

impl Row {
    /// Each opcode, with its spelling in IR.
    fn operations(&self) -> impl Iterator<Item = (&'static str, Option<&'static str>)> + use<> {
        self.operations.split_whitespace().map(|entry| match entry.split_once(':') {
            Some((opcode, spelling)) => (opcode, Some(spelling)),
            None => (entry, entry.starts_with('@').then_some(entry)),
        })
    }

    pub fn opcodes(&self, language: Language) -> Vec<&'static str> {
        let can_say = |(opcode, spelling): &(&str, Option<&str>)| match language {
            Language::Mir => !opcode.starts_with('@'),
            Language::LlvmIr => spelling.is_some(),
        };
        self.operations().filter(can_say).map(|(opcode, _)| opcode).collect()
    }

    fn suits(&self, profile: &Profile) -> bool {
        use Domain::*;
        let needs_floats =
            matches!(self.domain, Floats | ScalarFloats | FloatVectors) || self.related == Related::Floating;
        let needs_vectors =
            matches!(self.domain, IntegerVectors | FloatVectors | Vectors | Neon | NeonLanes | NeonTable);
        let is_address = |slot: &Slot| {
            matches!(
                slot,
                Slot::Address(_) | Slot::BufferAddress(_) | Slot::AtomicAddress(_) | Slot::Block(_) | Slot::Structure
            )
        };
        (self.targets)(profile.target)
            && (profile.floats || !needs_floats)
            && (profile.vectors || !needs_vectors)
            && (profile.memory || !self.operands.iter().any(is_address))
            && !(profile.defined && self.outcome == Outcome::Unspecified)
            && !self.opcodes(profile.language).is_empty()
    }
}

/// The rows that a profile allows, each as many times as its weight.
pub(crate) fn rows_for(profile: &Profile) -> Vec<&'static Row> {
    let allowed = rows::all().filter(|row| row.suits(profile));
    allowed.flat_map(|row| std::iter::repeat_n(row, row.weight)).collect()
}

/// The instruction of LLVM IR, or `@` and the intrinsic, that an opcode stands for.
pub(crate) fn spelling(opcode: &str) -> Option<&'static str> {
    rows::all().flat_map(Row::operations).find(|found| found.0 == opcode)?.1
}
