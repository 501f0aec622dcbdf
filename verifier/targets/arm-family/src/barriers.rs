//! Barriers and hints, which are spelt as instructions or as intrinsics.

use mirtv_machine::{Event, EventKind, Result, Step};

/// What a barrier or a hint does, given its number.
pub type Numbered = fn(&mut Step, u64) -> Result<()>;

/// Something that only the same thing matches, however that is spelt.
pub fn unmodelled(cx: &mut Step, name: String) -> Result<()> {
    cx.event(Event::new(EventKind::Opaque, name)).map(drop)
}
