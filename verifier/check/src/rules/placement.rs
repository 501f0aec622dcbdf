//! That the input may put its stack objects where a [`Placement`](mirtv_machine::Placement) says.
//!
//! Each must fit its home. Two may share one only if they are never in use together. In a frame that is laid out, the
//! homes must be aligned and apart, and leave room for the arguments of calls.

use mirtv_ir::{Instruction, Operand, StackId, StackObject};
use mirtv_machine::frame::frame_number;
use mirtv_machine::{Fault, Layout, Located, Program, Side, names_virtual_registers};
use rustc_hash::FxHashSet;

use super::{lifetimes, local_block, merging};

const MAY_OVERLAP: Fault = Fault::Stuck("two stack objects that share a place may be in use together");

type Verdict = Result<(), Fault>;

pub(super) fn require(holds: bool, otherwise: &str) -> Verdict {
    if holds { Ok(()) } else { Err(Fault::Malformed(otherwise.into())) }
}

pub fn check([before, after]: [&Program; 2]) -> Result<(), Located> {
    let layout = || before.placement.layout.map_or(Ok(()), |layout| check_layout(before, after, layout));
    check_homes(before, after).and_then(|()| layout()).map_err(|fault| {
        let sure = (fault == MAY_OVERLAP).then(|| refute_overlap([before, after])).flatten();
        sure.unwrap_or(Located { fault, side: Side::After, line: after.function.line })
    })
}

fn check_homes(before: &Program, after: &Program) -> Verdict {
    let homes = &before.placement.homes;
    if homes.len() != before.function.stack.len() {
        return Err(Fault::Stuck("the stack objects are not all placed"));
    }
    let mut uses = vec![FxHashSet::default(); after.function.stack.len()];
    for ((id, object), &home) in (0..).map(StackId).zip(&before.function.stack).zip(homes) {
        let Some(place) = home.map(|home| home.0 as usize) else { continue };
        let fits = |home: &StackObject| !object.fixed && !home.fixed && object.size <= home.size;
        if !after.function.stack.get(place).is_some_and(fits) {
            return Err(Fault::Stuck("a stack object does not fit the one that replaces it"));
        } else if homes.iter().filter(|other| **other == home).count() == 1 {
            continue;
        }
        require(object.alignment <= after.function.stack[place].alignment, "a stack object loses its alignment")?;
        if !lifetimes::in_use(before, id).into_iter().all(|point| uses[place].insert(point)) {
            return Err(MAY_OVERLAP);
        }
    }
    match merging::may_rename([before, after]) {
        true => Ok(()),
        false => Err(Fault::Stuck("the memory operands of merged stack objects are not renamed alike")),
    }
}

/// Refutes the sharing of a place by two objects that are surely in use together.
fn refute_overlap([before, after]: [&Program; 2]) -> Option<Located> {
    // Only where the code is the same is it sure which objects the output has merged.
    let (pairs, homes) = (merging::counterparts([before, after])?, &before.placement.homes);
    let placed = || (0..).map(StackId).zip(homes).filter(|found| found.1.is_some());
    let mut sharing = placed().flat_map(|(first, home)| {
        placed().filter(move |&(second, other)| second != first && other == home).map(move |it| [first, it.0])
    });
    let (block, place) = sharing.find_map(|objects| lifetimes::interleaving(before, objects))?;
    let user = &before.function.block(block).instructions[place];
    let line = pairs.iter().find(|pair| std::ptr::eq(pair[0], user))?[1].line;
    let fault = Fault::Malformed("two stack objects that are in use together share a place".into());
    Some(Located { fault, side: Side::After, line })
}

/// The two amounts of each instruction that makes room for arguments or gives it back.
fn call_frames(program: &Program) -> impl Iterator<Item = [i64; 2]> {
    let amount =
        |found: &Instruction, index| if let Some(&Operand::Imm(bytes)) = found.operands.get(index) { bytes } else { 0 };
    let markers = program.function.instructions().filter(|found| found.opcode.starts_with("ADJCALLSTACK"));
    markers.map(move |found| [amount(found, 0), amount(found, 1)])
}

/// A frame up to this size needs no probe, whatever the size of the guard.
const UNPROBED: u64 = 1024;

/// What a prologue or an epilogue must do besides making the frame, whatever its layout, if that is not checked.
pub(super) fn special_duty(program: &Program) -> Option<&'static str> {
    let has = |attribute| program.attribute(attribute).is_some_and(|value| value != "none");
    if has("sign-return-address") && !program.model.isa.checks_signing()
        || has("ptrauth-returns")
        || has("shadowcallstack")
    {
        Some("protect the return address")
    } else if program.function.other_values().any(|(key, value)| key == "callsUnwindInit" && value == "true") {
        Some("save every register")
    } else if has("split-stack") {
        Some("grow the stack")
    } else if program.attribute("zero-call-used-regs").is_some_and(|which| which != "skip") {
        Some("clear registers before a return")
    } else if has("cmse_nonsecure_entry") || has("interrupt") {
        Some("serve a caller in another state")
    } else {
        None
    }
}

/// As [`special_duty`], with those that depend on the frame.
fn unmodelled_duty(before: &Program, layout: Layout) -> Option<&'static str> {
    let is_frame_pointer = |register| before.frame_pointer().is_some_and(|pointer| pointer.overlaps(register));
    let mut named = before.function.instructions().flat_map(|found| before.physical(found));
    let may_skip_page =
        layout.size > UNPROBED || layout.realignment.is_some() || before.probing("stack-probe-size").is_some();
    if before.probes_stack() && may_skip_page {
        Some("probe the stack")
    } else if before.frame_pointer().is_some() && named.any(|found| is_frame_pointer(found.2)) {
        Some("set a frame pointer that the code names")
    } else if !before.has_variable_frame() && super::frame::stack_pointer_writes(before).next().is_some() {
        Some("go with a stack pointer that the code sets")
    } else {
        special_duty(before)
    }
}

/// Old releases of llc leave no sign of an empty frame. To take a function for one that has it is harmless, if the
/// prologue's pass would add nothing.
fn may_yet_get_frame(program: &Program) -> bool {
    program.function.frame.contains_key("isCalleeSavedInfoValid")
        || program.attribute("frame-pointer") == Some("all")
        || program.frame_pointer().is_some()
}

fn check_layout(before: &Program, after: &Program, layout: Layout) -> Verdict {
    let moves_arguments = |found: &Instruction| {
        found.opcode.starts_with("TCRETURN")
            && matches!(found.operands.get(1), Some(Operand::Imm(distance)) if *distance != 0)
    };
    if before.wave.is_some() {
        return super::wave_frame::check(before, after, layout);
    } else if before.has_prologue() || layout.realignment.is_some_and(|it| !it.is_power_of_two()) {
        return Err(Fault::Unsupported("the insertion of a prologue".into()));
    } else if !after.has_prologue() && may_yet_get_frame(after) {
        return Err(Fault::Stuck("the code names no stack object, though the frame may be yet to come"));
    } else if names_virtual_registers(after.function) {
        return Err(Fault::Unsupported("a frame that is laid out before registers are allocated".into()));
    } else if after.function.stack.iter().any(|object| object.stack_id.is_some()) {
        return Err(Fault::Unsupported("a frame with objects on another stack".into()));
    } else if before.pops_arguments()
        || call_frames(before).any(|[_, popped]| popped > 0)
        || before.function.instructions().any(moves_arguments)
    {
        return Err(Fault::Unsupported("the frame of a function whose arguments the callee pops".into()));
    } else if let Some(duty) = unmodelled_duty(before, layout) {
        return Err(Fault::Unsupported(format!("a prologue that must {duty}")));
    }
    let (size, alignment) = (i128::from(layout.size), before.stack_alignment());
    let calls = before.function.instructions().any(|found| before.needs_call_frame(found));
    let bottom_alignment = layout.realignment.unwrap_or(1 << (layout.size | alignment).trailing_zeros());
    let asked = before.attribute("alignstack").and_then(|bytes| bytes.parse().ok()).unwrap_or(1);
    require(!calls || bottom_alignment >= alignment.max(asked), "the stack pointer is misaligned at a call")?;
    let room = call_frames(before).map(|[room, _]| room).max().filter(|_| !before.moves_for_calls()).unwrap_or(0);
    let red_zone = if calls || before.has_variable_frame() { 0 } else { before.model.isa.abi().red_zone(before) };
    let floor = i128::from(room.max(0)) - size - i128::from(red_zone);

    let mut places = Vec::new();
    for object in after.function.stack.iter().filter(|object| !object.variable_sized && object.size > 0) {
        let (start, is_anchored) = (i128::from(object.offset), layout.is_anchored(object));
        let (distance, base) = if is_anchored { (start, alignment) } else { (start + size, bottom_alignment) };
        let is_aligned = object.alignment <= base && distance % i128::from(object.alignment.max(1)) == 0;
        require(is_aligned || object.fixed, "a stack object is misaligned")?;
        require(start >= floor, "a stack object lies below the frame, or where calls take their arguments")?;
        let is_callers = object.fixed && !object.spill_slot;
        require(is_callers || start + i128::from(object.size) <= 0, "a stack object lies above the frame")?;
        places.push(Place { start, end: start + i128::from(object.size), is_fixed: is_callers, is_anchored });
    }
    let fixed = before
        .function
        .stack
        .iter()
        .filter(|object| object.fixed)
        .map(|object| i128::from(object.offset)..i128::from(object.offset) + i128::from(object.size));
    places.extend(fixed.map(|range| Place { start: range.start, end: range.end, is_fixed: true, is_anchored: true }));
    places.sort_by_key(|place| place.start);
    for (index, low) in places.iter().enumerate() {
        let mut overlapping = places[index + 1..].iter().take_while(|high| high.start < low.end);
        require(overlapping.all(|high| low.is_fixed && high.is_fixed), "two stack objects overlap")?;
        require(low.start >= floor, "a stack object lies below the frame, or where calls take their arguments")?;
    }
    if frame_number(after.function, "maxCallFrameSize").is_some_and(|stated| stated < before.largest_call_frame) {
        Err(Fault::Stuck("a call takes more stack than maxCallFrameSize"))
    } else if local_block::may_be_torn([before, after]) {
        Err(Fault::Stuck("the frame changes a distance between stack objects that the code may rest on"))
    } else if places.is_sorted_by_key(|place| place.is_anchored) {
        Ok(())
    } else {
        Err(Fault::Unsupported("a saved register in the realigned part of a frame".into()))
    }
}

/// Where an object lies below the stack pointer on entry, if the frame is not realigned.
struct Place {
    start: i128,
    end: i128,
    /// The convention puts it there, and may describe the same bytes twice.
    is_fixed: bool,
    is_anchored: bool,
}
