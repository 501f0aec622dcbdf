//! Room on the stack for recursion over terms, which are as deep as a function is long.

/// What any function needs, mostly for Z3.
pub const BASE_BYTES: usize = 4 << 20;

/// Goes one level down a term.
#[inline]
pub fn deeper<T>(work: impl FnOnce() -> T) -> T {
    stacker::maybe_grow(BASE_BYTES / 4, 2 * BASE_BYTES, work)
}
