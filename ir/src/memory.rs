//! Memory operands: what an instruction says about its accesses.

use num_bigint::BigUint;

use crate::{Name, Note, Symbol, Type};

#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct MemOperand {
    pub flags: MemFlags,
    /// `None` for `unknown-size`. A size in bytes, as old releases print it, becomes a scalar.
    pub ty: Option<Type>,
    /// The alignment of this access in bytes, as llc works it out from `align`, `basealign`, the offset and the size.
    pub alignment: u64,
    pub address_space: u32,
    pub ordering: Option<Ordering>,
    /// The second ordering of a compare-and-swap.
    pub failure_ordering: Option<Ordering>,
    pub sync_scope: Option<Name>,
    /// The object after `from`, `into` or `on`, if it is a global or a stack object.
    pub symbol: Option<Symbol>,
    pub offset: i64,
    /// The half-open, wrapping intervals of `!range`. Empty if there is none.
    pub range: Vec<(BigUint, BigUint)>,
    pub(crate) spelling: Note<MemSpelling>,
}

impl MemOperand {
    /// The base alignment that llc assumes where none is stated.
    pub(crate) fn natural_alignment(&self) -> u64 {
        self.ty.map_or(1, |ty| u64::from(ty.bits().div_ceil(8)).next_power_of_two())
    }

    /// The alignment that is left of the base's at this offset.
    pub(crate) fn alignment_from(&self, base: u64) -> u64 {
        1 << (base | self.offset as u64).trailing_zeros().min(63)
    }
}

/// The parts of a memory operand that only the printer needs, as written.
#[derive(Clone, Debug, Default)]
pub(crate) struct MemSpelling {
    /// Such as `"amdgpu-noclobber"`, with the quotes.
    pub target_flags: Vec<Name>,
    /// What is accessed, where that is no [`Symbol`]: `%ir.p`, `got`.
    pub pointer: Option<Name>,
    pub base_alignment: u64,
    /// Such as `tbaa` and `!3`.
    pub metadata: Vec<(Name, Name)>,
}

bitflags::bitflags! {
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub struct MemFlags: u8 {
        const LOAD = 1;
        const STORE = 1 << 1;
        const VOLATILE = 1 << 2;
        const NON_TEMPORAL = 1 << 3;
        const DEREFERENCEABLE = 1 << 4;
        const INVARIANT = 1 << 5;
        /// It carries `!tbaa`, `!alias.scope` or `!noalias`.
        const ALIAS_INFO = 1 << 6;
        /// It has a `!range` that the file does not give, because llc printed the node's address in its place.
        const UNKNOWN_RANGE = 1 << 7;
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Ordering {
    Unordered,
    Monotonic,
    Acquire,
    Release,
    AcqRel,
    SeqCst,
}
