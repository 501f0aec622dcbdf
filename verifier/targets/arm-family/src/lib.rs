//! What AArch64 and ARM have in common: condition flags, the treatment of NaNs, operations on vectors, barriers
//! and thread-local storage.

pub mod barriers;
pub mod float;
pub mod nzcv;
pub mod operands;
pub mod pads;
pub mod parts;
pub mod placing;
pub mod pseudos;
pub mod simd;
pub mod thread_local;

/// As `Isa::holds_floats`.
pub fn holds_floats(name: &str) -> bool {
    let is_register = matches!(name.as_bytes(), [b'b' | b'h' | b's' | b'd' | b'q' | b'z', b'0'..=b'9', ..]);
    is_register || ["fpr", "hpr", "spr", "zpr", "mq", "d", "q"].iter().any(|class| name.starts_with(class))
}
