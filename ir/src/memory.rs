//! Memory operands: what an instruction says about its accesses.

use num_bigint::BigUint;

use crate::{Name, Symbol, Type};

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
