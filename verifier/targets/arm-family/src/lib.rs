//! What AArch64 and ARM have in common: condition flags, the treatment of NaNs, operations on vectors, barriers
//! and thread-local storage.

pub mod barriers;
pub mod float;
pub mod nzcv;
pub mod operands;
pub mod pads;
pub mod parts;
pub mod placing;
pub mod simd;
pub mod thread_local;
