//! A stack that is large enough for a pair of functions.

use mirtv_ir::Function;
use mirtv_term::stack::BASE_BYTES;

/// For the recursion that does not go through `deeper`, Z3's included.
const BYTES_PER_INSTRUCTION: usize = 2 << 10;

/// Does `work` on a stack that suits these functions, which is a new one if the thread's is too small.
pub fn for_functions<T>(functions: [&Function; 2], work: impl FnOnce() -> T) -> T {
    let instructions = functions.iter().flat_map(|function| &function.blocks).map(|block| block.instructions.len());
    let needed = BASE_BYTES + BYTES_PER_INSTRUCTION * instructions.sum::<usize>();
    stacker::maybe_grow(needed, needed, work)
}
