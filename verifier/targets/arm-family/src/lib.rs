//! What AArch64 and ARM have in common: condition flags, the treatment of NaNs, and operations on vectors.

pub mod float;
pub mod nzcv;
pub mod parts;
pub mod simd;
