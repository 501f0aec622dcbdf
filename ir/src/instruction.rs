//! Instructions and their operands.

use num_bigint::BigUint;

use crate::{BlockId, FloatFormat, MemOperand, Name, Note, StackId, VReg};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Instruction {
    pub opcode: Name,
    pub flags: Flags,
    /// In LLVM's order: the registers left of `=`, then everything right of the opcode.
    pub operands: Vec<Operand>,
    /// How many operands stand left of `=`.
    pub defs: usize,
    pub memory: Vec<MemOperand>,
    /// Whether this is a member of the bundle that the instruction before it belongs to or heads.
    pub bundled: bool,
    /// The line in the file, counted from 1.
    pub line: u32,
    /// What follows the operands, such as `debug-location !7`, as written.
    pub trailer: Note<Name>,
}

bitflags::bitflags! {
    /// The words before an opcode.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub struct Flags: u32 {
        const FRAME_SETUP = 1;
        const FRAME_DESTROY = 1 << 1;
        const NNAN = 1 << 2;
        const NINF = 1 << 3;
        const NSZ = 1 << 4;
        const ARCP = 1 << 5;
        const CONTRACT = 1 << 6;
        const AFN = 1 << 7;
        const REASSOC = 1 << 8;
        const NUW = 1 << 9;
        const NSW = 1 << 10;
        const EXACT = 1 << 11;
        const NOFPEXCEPT = 1 << 12;
        const NOMERGE = 1 << 13;
        const UNPREDICTABLE = 1 << 14;
        const NOCONVERGENT = 1 << 15;
        const NNEG = 1 << 16;
        const DISJOINT = 1 << 17;
        const NUSW = 1 << 18;
        const SAMESIGN = 1 << 19;
        const INBOUNDS = 1 << 20;
        /// A copy that the register allocator made in splitting a live range.
        const LR_SPLIT = 1 << 21;
    }
}

impl Flags {
    /// All that `fast` stands for.
    pub const FAST_MATH: Flags = Flags::NNAN
        .union(Flags::NINF)
        .union(Flags::NSZ)
        .union(Flags::ARCP)
        .union(Flags::CONTRACT)
        .union(Flags::AFN)
        .union(Flags::REASSOC);
}

#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Operand {
    Reg(RegOperand),
    Imm(i64),
    /// `i32 -1`, `i1 true`: the bits in two's complement.
    Int {
        bits: u32,
        value: BigUint,
    },
    /// `float 1.0`: the bits of the value in its own format.
    Float {
        format: FloatFormat,
        value: u128,
    },
    Block(BlockId),
    Symbol(Box<SymbolOperand>),
    /// `%subreg.sub_32`, by the name after the dot.
    SubRegIndex(Name),
    /// `csr_aarch64_aapcs`.
    RegMask(Name),
    /// `CustomRegMask($x19, …)`: the registers that are kept.
    CustomRegMask(Vec<Name>),
    /// `intrinsic(@llvm.trap)`, without `@`.
    Intrinsic(Name),
    Predicate(Predicate),
    /// `shufflemask(0, undef)`.
    ShuffleMask(Vec<Option<u32>>),
    /// `target-flags(arm-lo16) 5`: target flags on anything but a symbol.
    Flagged {
        target_flags: Vec<Name>,
        operand: Box<Operand>,
    },
    /// Metadata, CFI directives and whatever else means nothing to execution, as written.
    Other(Name),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Reg {
    /// `$noreg` or `_`.
    None,
    /// In lower case, without `$`.
    Physical(Name),
    Virtual(VReg),
}

#[derive(Clone, Debug, PartialEq)]
pub struct RegOperand {
    pub reg: Reg,
    /// The `sub_32` of `%0.sub_32`.
    pub sub: Option<Name>,
    pub flags: RegFlags,
    /// The `N` of `(tied-def N)`.
    pub tied_def: Option<u32>,
}

impl RegOperand {
    pub const fn new(reg: Reg, flags: RegFlags) -> Self {
        RegOperand { reg, sub: None, flags, tied_def: None }
    }
}

bitflags::bitflags! {
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub struct RegFlags: u16 {
        /// Left of `=`, or marked `def` or `implicit-def`.
        const DEF = 1;
        /// Marked `implicit` or `implicit-def`.
        const IMPLICIT = 1 << 1;
        const DEAD = 1 << 2;
        const KILLED = 1 << 3;
        const UNDEF = 1 << 4;
        const INTERNAL = 1 << 5;
        const EARLY_CLOBBER = 1 << 6;
        const DEBUG = 1 << 7;
        const RENAMABLE = 1 << 8;
    }
}

/// Something with an address, as in `target-flags(aarch64-page) @table + 8`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct SymbolOperand {
    pub symbol: Symbol,
    pub offset: i64,
    pub target_flags: Vec<Name>,
}

impl SymbolOperand {
    pub fn new(symbol: Symbol) -> Self {
        SymbolOperand { symbol, offset: 0, target_flags: Vec::new() }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Symbol {
    /// `@name`, unquoted. An unnamed global has its number as its name.
    Global(Name),
    /// `&name`.
    External(Name),
    /// `<mcsymbol name>`.
    Mc(Name),
    Stack(StackId),
    /// An index into [`Function::constants`](crate::Function::constants).
    Constant(u32),
    /// An index into [`Function::jump_tables`](crate::Function::jump_tables).
    JumpTable(u32),
    /// `blockaddress(@function, %ir-block.block)`.
    BlockAddress {
        function: Name,
        block: Name,
    },
    /// `target-index(name)`.
    TargetIndex(Name),
}

/// `intpred(…)` and `floatpred(…)`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Predicate {
    Eq,
    Ne,
    Ugt,
    Uge,
    Ult,
    Ule,
    Sgt,
    Sge,
    Slt,
    Sle,
    /// The outcomes for which the comparison holds: 1 equal, 2 greater, 4 less, 8 unordered.
    Float(u8),
}
