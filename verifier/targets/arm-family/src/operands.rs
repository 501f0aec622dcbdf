//! Operands of intrinsics.

use mirtv_machine::{Result, Step, name_of, unsupported};

/// An operand that is an immediate, or a register that holds a constant.
pub fn constant(cx: &mut Step, index: usize) -> Result<u64> {
    let number = if let Ok(number) = cx.imm(index) { Some(number as u64) } else { cx.bits(index)?.to_u64() };
    number.map_or_else(|| unsupported(format!("{} with a variable operand", name_of(cx.instruction))), Ok)
}
