//! The facts that follow an instruction's operands, such as `cfi-type 7`, and what ties each to its instruction.

use mirtv_ir::Instruction;

use crate::facts::{Change, Class, fact};
use crate::{Event, EventKind, Result, Step, has_mask, unsupported};

/// Each key with its value, debug information aside.
pub(crate) fn marks(instruction: &Instruction) -> impl Iterator<Item = (&str, &str)> {
    let items = instruction.trailer.0.split(", ").filter_map(|item| item.split_once(' '));
    let is_key = |key: &str| key.bytes().all(|byte| byte.is_ascii_lowercase() || byte == b'-');
    items.filter(move |(key, _)| is_key(key) && !key.starts_with("debug-"))
}

impl Step<'_, '_> {
    /// A call's marks are an event just before it, so they stay with it however its block is moved or copied.
    pub(crate) fn show_marks_of_call(&mut self) -> Result<()> {
        let instruction = self.instruction;
        if instruction.trailer.0.is_empty() || !has_mask(instruction) {
            return Ok(());
        }
        for (key, value) in marks(instruction) {
            if fact(&format!("instruction.{key}")).is_some_and(|fact| fact.class != Class::Kept(Change::Never)) {
                continue;
            } else if self.program.model.isa.predicate(instruction).is_some() {
                return unsupported(format!("{key} on a predicated call"));
            }
            self.event(Event::new(EventKind::Volatile, format!("a call's {key} {value}")))?;
        }
        Ok(())
    }
}
