//! Barriers and hints, which are spelt as instructions or as intrinsics.

use mirtv_machine::{Event, EventKind, Result, Step, name_of, unsupported};

/// What a barrier or a hint does, given its number.
pub type Numbered = fn(&mut Step, u64) -> Result<()>;

/// Something that only the same thing matches, however that is spelt.
pub fn unmodelled(cx: &mut Step, name: String) -> Result<()> {
    cx.event(Event::new(EventKind::Opaque, name)).map(drop)
}

/// An operand of an intrinsic that is an immediate, or a register that holds a constant.
pub fn constant(cx: &mut Step, index: usize) -> Result<u64> {
    let number = if let Ok(number) = cx.imm(index) { Some(number as u64) } else { cx.bits(index)?.to_u64() };
    number.map_or_else(|| unsupported(format!("{} with a variable operand", name_of(cx.instruction))), Ok)
}
