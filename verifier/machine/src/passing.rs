//! Where a calling convention puts the values of a signature of LLVM IR.

use mirtv_ir::Name;
use mirtv_ir::code::{Parameter, Ty};

use crate::{Result, unsupported};

/// How many scalars and vectors one value may be made of.
const MOST_LEAVES: usize = 512;

#[derive(Default)]
pub struct Arrangement {
    /// For each parameter, a carrier for each of its [`leaves`]. A `byval` has one, for the bytes that it points to.
    pub parameters: Vec<Vec<Carrier>>,
    pub result: Vec<Carrier>,
    /// For a result that does not fit in registers, and so has no carriers: the register that brings its address.
    pub result_address: Option<Name>,
    /// How many bytes the arguments take above the stack pointer.
    pub stack_bytes: u64,
    /// Whether the callee takes those off the stack.
    pub is_popped: bool,
    /// The registers that a callee may save just below the arguments on the stack, the lowest first.
    pub below: Vec<Name>,
    /// Where any further arguments would be.
    pub rest: Option<Rest>,
    /// Where the places on the stack are instead, for a kernel.
    pub segment: Option<Segment>,
    /// The opcode by which the function leaves, where the convention chooses among several.
    pub exit: Option<&'static str>,
    /// The parameters, by place, whose values the platform keeps to so many bits.
    pub bounds: Vec<(usize, u32)>,
    /// What a callee gets beside its arguments.
    pub implicit: Vec<Implicit>,
    /// Why code that goes by another arrangement may be right too.
    pub doubt: Option<&'static str>,
}

/// How a scalar or a vector travels. Its lanes are laid `stride` bits apart, and the whole is cut into pieces. Bits
/// that are neither the value's nor its extension's may be anything.
pub struct Carrier {
    pub stride: u32,
    pub extension: Option<Extension>,
    /// The lowest first.
    pub pieces: Vec<Piece>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Extension {
    pub bits: u32,
    pub is_signed: bool,
}

#[derive(Clone, PartialEq, Eq)]
pub struct Piece {
    pub bits: u32,
    pub place: Place,
}

#[derive(Clone, PartialEq, Eq)]
pub enum Place {
    /// Its low bits.
    Register(Name),
    /// The start of a slot of so many bytes, at this distance above the stack pointer.
    Stack { offset: u64, bytes: u64 },
}

/// Constant memory in which a kernel finds its arguments.
#[derive(Clone, Copy)]
pub struct Segment {
    /// The intrinsic that gives its address.
    pub base: &'static str,
    pub space: u32,
    pub alignment: u64,
    /// How many may be read.
    pub bytes: u64,
}

/// A register that a caller fills though the call's signature does not say so.
pub struct Implicit {
    pub register: Name,
    pub source: Source,
}

pub enum Source {
    /// An opcode with one result and these immediates.
    Opcode(&'static str, Vec<i64>),
    Register(Name),
    Number(u32),
}

/// What `va_start` makes.
pub struct Rest {
    /// Runs of registers that the function saves side by side.
    pub areas: Vec<SaveArea>,
    /// Those of a `va_list`, in order.
    pub fields: Vec<ListField>,
}

pub struct SaveArea {
    pub registers: Vec<Name>,
    /// It ends where the arguments on the stack begin. Otherwise it is a stack object like any other.
    pub is_below_arguments: bool,
}

pub enum ListField {
    /// A pointer this far above the stack pointer on entry.
    Arguments(i64),
    /// A pointer past the end of one of the areas. It may be anything if that is empty.
    EndOf(usize),
    Int32(i32),
}

/// What a constraint of inline assembly asks for.
pub enum Constraint {
    /// A register of a class and a width. Unless `only` is empty, the constraint allows just the classes in it.
    Class {
        class: &'static str,
        bits: u32,
        only: &'static [&'static str],
    },
    Register(Name),
    Number {
        is_signed: bool,
    },
    /// An address, which is given in a register.
    Memory,
}

/// The scalars and vectors that a value is made of, each after its offset in memory.
pub fn leaves(ty: &Ty) -> Result<Vec<(u64, Ty)>> {
    ty.leaves(MOST_LEAVES).map_or_else(|| unsupported("so large an aggregate"), Ok)
}

impl Extension {
    /// What `signext` or `zeroext` asks of an integer of `own` bits in a place of `bits`.
    pub fn asked_by(parameter: &Parameter, own: u32, bits: u32) -> Option<Extension> {
        let is_signed = parameter.has("signext");
        (own < bits && (is_signed || parameter.has("zeroext"))).then_some(Extension { bits, is_signed })
    }
}

impl Arrangement {
    /// Takes the next slot on the stack.
    pub fn slot(&mut self, bytes: u64, alignment: u64) -> Place {
        let offset = self.stack_bytes.next_multiple_of(alignment.max(1));
        self.stack_bytes = offset + bytes;
        Place::Stack { offset, bytes }
    }
}
