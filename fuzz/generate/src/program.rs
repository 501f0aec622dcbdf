//! The typed program that the generator builds and the printers read.

use std::collections::BTreeSet;
use std::fmt;

use crate::Target;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Kind {
    Integer,
    Float,
    Pointer { space: u32 },
}

/// Displays as LLVM IR writes it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Type {
    pub(crate) kind: Kind,
    /// 1 for a scalar.
    pub(crate) lanes: u32,
    /// Of one lane.
    pub(crate) bits: u32,
}

impl Type {
    pub(crate) const BIT: Type = Type::integer(1);
    pub(crate) const WORD: Type = Type::integer(32);
    pub(crate) const LONG: Type = Type::integer(64);

    pub(crate) const fn integer(bits: u32) -> Type {
        Type { kind: Kind::Integer, lanes: 1, bits }
    }

    pub(crate) const fn float(bits: u32) -> Type {
        Type { kind: Kind::Float, lanes: 1, bits }
    }

    pub(crate) const fn pointer(space: u32, bits: u32) -> Type {
        Type { kind: Kind::Pointer { space }, lanes: 1, bits }
    }

    pub fn is_pointer(self) -> bool {
        matches!(self.kind, Kind::Pointer { .. })
    }

    pub(crate) const fn times(self, lanes: u32) -> Type {
        Type { lanes, ..self }
    }

    pub(crate) fn lane(self) -> Type {
        self.times(1)
    }

    /// As many lanes, of integers.
    pub(crate) fn with_bits(self, bits: u32) -> Type {
        Type::integer(bits).times(self.lanes)
    }

    pub(crate) fn width(self) -> u32 {
        self.lanes * self.bits
    }

    pub(crate) fn bytes(self) -> u32 {
        self.width().div_ceil(8)
    }

    /// Whether every bit that a store of it writes is specified.
    pub(crate) fn fills_bytes(self) -> bool {
        self.bits.is_multiple_of(8) && (self.lanes == 1 || self.bits.is_power_of_two())
    }

    /// How many bits of a float follow its exponent.
    pub(crate) fn fraction_bits(self) -> u32 {
        match self.bits {
            16 => 10,
            32 => 23,
            64 => 52,
            _ => 112,
        }
    }

    pub(crate) fn vector_of(self, lane: String) -> String {
        if self.lanes == 1 { lane } else { format!("<{} x {lane}>", self.lanes) }
    }
}

impl fmt::Display for Type {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(&self.vector_of(match (self.kind, self.bits) {
            (Kind::Integer, bits) => format!("i{bits}"),
            (Kind::Float, 16) => "half".into(),
            (Kind::Float, 32) => "float".into(),
            (Kind::Float, 64) => "double".into(),
            (Kind::Float, _) => "fp128".into(),
            (Kind::Pointer { space: 0 }, _) => "ptr".into(),
            (Kind::Pointer { space }, _) => format!("ptr addrspace({space})"),
        }))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Value {
    pub number: usize,
    pub ty: Type,
}

/// An index into [`Function::blocks`].
pub(crate) type Block = usize;

#[derive(Clone, Debug)]
pub(crate) enum Operand {
    Value(Value),
    /// The bits of a scalar of this type.
    Constant(Type, u128),
    Immediate(u32),
    IntegerPredicate(&'static str),
    FloatPredicate(&'static str),
    /// `None` is an undefined lane.
    Shuffle(Vec<Option<u32>>),
    Block(Block),
    BlockAddress(Block),
    StackObject(usize),
    JumpTable(usize),
    PoolEntry(usize),
    Symbol(&'static str),
    /// Text that only one language has.
    MirOnly(&'static str),
    IrOnly(&'static str),
}

impl Operand {
    pub fn value(&self) -> Option<Value> {
        if let Operand::Value(value) = self { Some(*value) } else { None }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Direction {
    Load,
    Store,
    Both,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Access {
    pub direction: Direction,
    pub pointer: Type,
    pub ty: Type,
    pub align: u32,
    pub volatile: bool,
    pub ordering: Option<&'static str>,
}

/// Its operands are a [`Operand::Symbol`] and the arguments.
pub(crate) const CALL: &str = "call";
pub(crate) const RETURN: &str = "return";

#[derive(Clone, Debug, Default)]
pub(crate) struct Instruction {
    /// A generic opcode, `@` and an intrinsic that only IR has, [`CALL`] or [`RETURN`]. `G_BRCOND` names both of its
    /// successors, and `G_BRJT` and `G_BRINDIRECT` end with all of theirs.
    pub opcode: &'static str,
    pub flags: Vec<&'static str>,
    pub results: Vec<Value>,
    pub operands: Vec<Operand>,
    pub accesses: Vec<Access>,
}

impl Instruction {
    pub fn inputs(&self) -> impl Iterator<Item = Value> {
        self.operands.iter().filter_map(Operand::value)
    }

    pub fn blocks(&self) -> impl Iterator<Item = Block> {
        self.operands.iter().filter_map(|operand| if let Operand::Block(block) = operand { Some(*block) } else { None })
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Parameter {
    pub value: Value,
    /// On AMDGPU, whether it is the same in every lane.
    pub uniform: bool,
}

pub(crate) const STACK_OBJECT_BYTES: u32 = 96;
/// Of the buffer, the global and each stack object.
pub(crate) const OBJECT_ALIGN: u32 = 16;

#[derive(Clone, Debug)]
pub struct Function {
    pub(crate) target: Target,
    pub(crate) parameters: Vec<Parameter>,
    /// Each ends with its terminator. The first is the entry.
    pub(crate) blocks: Vec<Vec<Instruction>>,
    pub(crate) result: Type,
    /// Values are numbered from 0 up to this.
    pub(crate) values: usize,
    pub(crate) stack_objects: usize,
    pub(crate) jump_tables: Vec<Vec<Block>>,
    pub(crate) pool: Vec<(Type, u128)>,
}

impl Function {
    pub(crate) fn instructions(&self) -> impl Iterator<Item = &Instruction> {
        self.blocks.iter().flatten()
    }

    /// The generic opcodes in it, and with an `@` the intrinsics that have none.
    pub fn opcodes(&self) -> BTreeSet<&'static str> {
        self.instructions().map(|found| found.opcode).filter(|opcode| ![CALL, RETURN].contains(opcode)).collect()
    }

    /// The types of all its values.
    pub fn types(&self) -> BTreeSet<Type> {
        let results = self.instructions().flat_map(|found| &found.results);
        results.map(|value| value.ty).chain(self.parameters()).collect()
    }

    /// Each is passed in registers, and has at most 16 bytes.
    pub fn parameters(&self) -> impl Iterator<Item = Type> {
        self.parameters.iter().map(|parameter| parameter.value.ty)
    }

    pub fn result(&self) -> Type {
        self.result
    }
}
