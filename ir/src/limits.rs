//! Limits on the input, all far above real use.

/// A larger file is refused.
pub const MAX_FILE_BYTES: usize = 1 << 30;

/// A function with a wider scalar, pointer or integer constant is refused.
pub const MAX_SCALAR_BITS: u32 = 1 << 16;

/// A function with a longer vector type or shuffle mask is refused.
pub const MAX_LANES: u32 = (1 << 16) - 1;

/// YAML that nests deeper is refused. An IR type or constant that nests deeper has no known size or value.
pub const MAX_NESTING: usize = 64;

/// How many bytes of constants are kept for a module, and for a function's pool. The rest have no known value.
pub const MAX_CONSTANT_BYTES: u64 = 1 << 24;

/// How deep [`Cfg::schedule`](crate::Cfg::schedule) nests loops.
pub const MAX_LOOP_DEPTH: usize = 64;
