//! That the input may put its stack objects where a wave's new frame has them.

use mirtv_ir::StackObject;
use mirtv_machine::frame::overlap;
use mirtv_machine::{Fault, Layout, Program, WAVE_STACK_ALIGNMENT, has_mask, names_virtual_registers, unsupported};

use super::placement::require;

/// No lane has more.
const LARGEST_FRAME: u64 = 1 << 24;

pub fn check(before: &Program, after: &Program, layout: Layout) -> Result<(), Fault> {
    let calls = before.function.instructions().any(|found| has_mask(found) && !before.model.is_return(found));
    let is_scalar = |object: &StackObject| after.wave.as_ref().is_some_and(|wave| wave.simt.is_scalar_slot(object));
    let objects: Vec<_> = after.function.stack.iter().filter(|it| !is_scalar(it) && it.size > 0).collect();
    let is_odd = |alignment: u64| !alignment.is_power_of_two() || alignment > LARGEST_FRAME;
    let Some(stack) = before.wave_stack().filter(|_| !before.has_prologue()) else {
        return unsupported("the insertion of a prologue");
    };
    if layout.size > LARGEST_FRAME || layout.realignment.is_some_and(|it| is_odd(it) || stack.is_entry) {
        return unsupported("the insertion of a prologue");
    } else if names_virtual_registers(after.function) {
        return unsupported("a frame that is laid out before registers are allocated");
    } else if before.has_variable_frame() {
        return unsupported("a wave's frame of variable size");
    } else if stack.needs_setup && (calls || !objects.is_empty() || !before.function.stack.is_empty()) {
        return unsupported("a prologue that must set up scratch memory");
    } else if objects.iter().any(|object| object.stack_id.is_some()) {
        return unsupported("a frame with objects on another stack");
    }
    require(!calls || layout.size.is_multiple_of(WAVE_STACK_ALIGNMENT), "the stack pointer is misaligned at a call")?;
    let aligned = if stack.is_entry { u64::MAX } else { layout.realignment.unwrap_or(WAVE_STACK_ALIGNMENT) };
    let arguments = before.function.stack.iter().filter(|object| object.fixed);
    let mut places: Vec<_> = objects.iter().copied().chain(arguments).collect();
    places.sort_by_key(|object| object.offset);
    let end = |object: &StackObject| i128::from(object.offset) + i128::from(object.size);
    for (index, low) in places.iter().enumerate() {
        let is_aligned = low.alignment <= aligned && (low.offset as u64).is_multiple_of(low.alignment.max(1));
        require(is_aligned || low.fixed, "a stack object is misaligned")?;
        require(low.offset >= 0, "a stack object lies below the frame")?;
        require(end(low) <= layout.size.into() || low.fixed && !calls, "a stack object lies above the frame")?;
        let mut higher = places[index + 1..].iter().take_while(|high| i128::from(high.offset) < end(low));
        require(
            higher.all(|high| overlap(low, high) && !low.spill_slot && !high.spill_slot),
            "two stack objects overlap",
        )?;
        // Realignment moves the others up.
        let is_under = |high: &&StackObject| high.fixed && !low.fixed && layout.realignment.is_some();
        require(!places[index + 1..].iter().any(is_under), "two stack objects overlap")?;
    }
    Ok(())
}
