//! Room on the stack for recursion over terms, which are as deep as a function is long.

use mirtv_ir::Function;

/// What any function needs, mostly for Z3.
const BASE_BYTES: usize = 4 << 20;
/// For the recursion that does not go through [`deeper`], Z3's included.
const BYTES_PER_INSTRUCTION: usize = 2 << 10;

/// Does `work` on a stack that suits these functions, which is a new one if the thread's is too small.
pub fn for_functions<T>(functions: [&Function; 2], work: impl FnOnce() -> T) -> T {
    let instructions = functions.iter().flat_map(|function| &function.blocks).map(|block| block.instructions.len());
    let needed = BASE_BYTES + BYTES_PER_INSTRUCTION * instructions.sum::<usize>();
    stacker::maybe_grow(needed, needed, work)
}

/// Goes one level down a term.
#[inline]
pub fn deeper<T>(work: impl FnOnce() -> T) -> T {
    stacker::maybe_grow(BASE_BYTES / 4, 2 * BASE_BYTES, work)
}
