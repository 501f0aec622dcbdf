//! Memory operands: what an instruction says about its accesses.

use num_bigint::BigUint;

use crate::{Name, Note, Symbol, Type};

#[derive(Clone, Debug, Default, PartialEq)]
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
    pub spelling: Note<MemSpelling>,
}

impl MemOperand {
    pub fn alias_tags(&self) -> AliasTags {
        if self.flags.contains(MemFlags::ALIAS_INFO) { self.spelling.0.tags } else { AliasTags::default() }
    }

    /// The base alignment that llc assumes where none is stated.
    pub(crate) fn natural_alignment(&self) -> u64 {
        self.ty.map_or(1, |ty| u64::from(ty.bits().div_ceil(8)).next_power_of_two())
    }

    /// The alignment that is left of the base's at this offset.
    pub(crate) fn alignment_from(&self, base: u64) -> u64 {
        1 << (base | self.offset as u64).trailing_zeros().min(63)
    }
}

/// A `!tbaa` node.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TypeTag {
    pub(crate) digest: u64,
    /// The digest of the type that is accessed.
    pub(crate) accessed: u64,
    /// It is accessed as a member of something larger.
    pub(crate) is_member: bool,
    /// The digest of the character type that the accessed one is, or descends from.
    pub(crate) character: Option<u64>,
    /// It says that nothing writes the bytes.
    pub(crate) is_constant: bool,
}

impl TypeTag {
    pub(crate) fn opaque(digest: u64) -> TypeTag {
        TypeTag { digest, accessed: digest, is_member: true, character: None, is_constant: true }
    }
}

/// `!tbaa`, and the digests of `!alias.scope` and `!noalias`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct AliasTags {
    pub(crate) ty: Option<TypeTag>,
    pub(crate) scopes: Option<u64>,
    pub(crate) avoided: Option<u64>,
}

impl AliasTags {
    pub fn has_scopes(self) -> bool {
        self.scopes.or(self.avoided).is_some()
    }

    /// Whether these keep apart no more than `other` does.
    pub fn is_within(self, other: AliasTags) -> bool {
        let is_wider = |ours: TypeTag| {
            let is_general = |theirs: TypeTag| {
                let is_above = [Some(theirs.accessed), theirs.character].contains(&Some(ours.accessed));
                is_above && !ours.is_member && !ours.is_constant
            };
            other.ty.is_some_and(|theirs| ours == theirs || is_general(theirs))
        };
        self.ty.is_none_or(is_wider)
            && (self.scopes.is_none() || self.scopes == other.scopes)
            && (self.avoided.is_none() || self.avoided == other.avoided)
    }

    /// Whether two accesses with these tags are sure to be allowed the same bytes.
    pub fn allow(self, other: AliasTags) -> bool {
        let only_type = |tags: AliasTags| AliasTags { ty: tags.ty, ..AliasTags::default() };
        let avoids = |ours: AliasTags, theirs: AliasTags| ours.avoided.is_some() && theirs.scopes.is_some();
        (only_type(self).is_within(other) || only_type(other).is_within(self))
            && !avoids(self, other)
            && !avoids(other, self)
    }
}

/// The parts of a memory operand that are kept as written.
#[derive(Clone, Debug, Default)]
pub struct MemSpelling {
    /// Such as `"amdgpu-noclobber"`, with the quotes.
    pub target_flags: Vec<Name>,
    /// What is accessed, where that is no [`Symbol`]: `%ir.p`, `got`.
    pub pointer: Option<Name>,
    pub base_alignment: u64,
    /// Such as `tbaa` and `!3`.
    pub metadata: Vec<(Name, Name)>,
    pub(crate) tags: AliasTags,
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
