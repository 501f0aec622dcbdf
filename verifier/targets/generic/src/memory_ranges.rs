//! Copying and filling ranges of memory, by opcode or by a call of the C library.

use mirtv_ir::{MemFlags, MemOperand};
use mirtv_machine::{
    Breach, Check, Contents, Copying, Event, EventKind, Lane, Origin, Passed, Pointer, Result, Step, Strength, Table,
    has_mask,
};
use mirtv_term::Term;

use crate::lanes::{require, scalar};
use crate::routines::add_routine;

/// The longest copy of constants that is done as a store of their value.
const LONGEST_CONSTANT: u64 = 1024;

pub(super) fn add_opcodes(table: &mut Table) {
    let copies =
        [("G_MEMCPY", "memcpy", false), ("G_MEMCPY_INLINE", "memcpy.inline", false), ("G_MEMMOVE", "memmove", true)];
    for (opcode, intrinsic, may_overlap) in copies {
        let tail = if opcode == "G_MEMCPY_INLINE" { "" } else { ",#" };
        let check = super::intrinsic(&format!("=m,m,x{tail}"), format!("{intrinsic}($1,$2,$3,false)"));
        table.add(opcode, check, move |cx| {
            let (to, from, length) = (cx.pointer_operand(0)?, cx.pointer_operand(1)?, scalar(cx, 2)?);
            copy(cx, to, from, length, may_overlap)
        });
    }
    table.add("G_MEMSET", super::intrinsic("=m,i,x,#", "memset($1,$2,$3,false)"), |cx| {
        require(cx, cx.width(1)? >= 8)?;
        if cx.width(1)? > 8 && !cx.program.function.legalized {
            cx.program
                .note(Breach::doubt(cx.instruction, "the legalizer may take a fill's value for more than a byte"));
        }
        let (to, byte, length) = (cx.pointer_operand(0)?, scalar(cx, 1)?, scalar(cx, 2)?);
        if cx.origin(1)? == Origin::Undef
            && cx.instruction.memory.iter().all(|it| !it.flags.contains(MemFlags::VOLATILE))
        {
            let bytes = claim(cx, to, length, true)?;
            return cx.write_range(to.address.bits, bytes, Contents::Unspecified);
        }
        fill(cx, to, byte, length)
    });
    table.add("G_BZERO", Check::Untestable("it is G_MEMSET of zero, and IR has no such instruction"), |cx| {
        let (to, length) = (cx.pointer_operand(0)?, scalar(cx, 1)?);
        fill(cx, to, cx.terms.zero(8).into(), length)
    });
    add_routines(table);
}

fn add_routines(table: &mut Table) {
    for (name, may_overlap) in [("memcpy", false), ("memmove", true)] {
        add_routine(
            table,
            name,
            |word| ([word; 3], [word]),
            move |cx, [to, from, length]| copy(cx, to, from, length, may_overlap).map(|()| [to]),
        );
    }
    add_routine(
        table,
        "memset",
        |word| ([word, Passed::Int(8), word], [word]),
        |cx, [to, byte, length]| fill(cx, to, byte, length).map(|()| [to]),
    );
    for name in ["bzero", "__bzero"] {
        add_routine(
            table,
            name,
            |word| ([word; 2], []),
            |cx, [to, length]| fill(cx, to, cx.terms.zero(8).into(), length).map(|()| []),
        );
    }
}

fn marks(cx: &Step) -> Copying {
    let (opcode, last) = (&cx.instruction.opcode, cx.explicit_operands().saturating_sub(1));
    match opcode.starts_with("G_") {
        _ if has_mask(cx.instruction) => Copying::CALLED | Copying::CALLABLE,
        false => Copying::empty(),
        true if opcode.ends_with("_INLINE") => Copying::INLINE,
        true if cx.imm(last).is_ok_and(|tail| tail != 0) => Copying::CALLABLE | Copying::TAIL,
        true => Copying::CALLABLE,
    }
}

/// Claims the bytes, and gives their number at the width of the address.
fn claim<'a>(cx: &mut Step<'_, 'a>, pointer: Pointer<'a>, length: Lane<'a>, writes: bool) -> Result<Term<'a>> {
    let copying = marks(cx);
    if cx.instruction.memory.iter().any(|operand| operand.ordering.is_some()) {
        return mirtv_machine::unsupported("a copy or a fill with an ordering");
    }
    if copying.contains(Copying::TAIL) && cx.objects.summand(pointer.address.bits).is_some_and(|it| it.is_stack()) {
        cx.breach("a copy or a fill that is marked as a tail call uses the frame");
    }
    if length.bits.width() < pointer.address.bits.width() && cx.program.wave.is_none() {
        cx.program.note(Breach::doubt(cx.instruction, "a length is narrower than the one that the library takes"));
    }
    let is_overstated = |operand: &MemOperand| operand.spelling.0.base_alignment > operand.alignment;
    if cx.instruction.memory.iter().any(is_overstated) {
        cx.program.note(Breach::doubt(cx.instruction, "the legalizer takes the alignment of a base for a copy's"));
    }
    let bytes = length.bits.zext(pointer.address.bits.width());
    let too_long = bytes.zext(length.bits.width()).differs(length.bits);
    cx.undefined_if(length.poison | too_long, "a length that is poison or exceeds the address space")?;
    cx.touch_range(pointer, bytes, writes, copying)?;
    Ok(bytes)
}

/// Makes an event of a copy or a fill that is volatile. A device sees the bytes that it is sent, and may give any, so the
/// event of a copy sees memory and leaves it changed.
fn show<'a>(cx: &mut Step<'_, 'a>, (kind, name): (EventKind, &str), operands: [Lane<'a>; 3]) -> Result<()> {
    let is_volatile = |writes| cx.memory_operand(writes).is_some_and(|it| it.flags.contains(MemFlags::VOLATILE));
    let side = match [false, true].map(is_volatile) {
        [false, false] => None,
        [true, false] => Some(" in what it reads"),
        [false, true] => Some(" in what it writes"),
        [true, true] => Some(""),
    };
    if let Some(side) = side {
        let event = Event::new(kind, format!("{name} that is volatile{side}"));
        cx.event(operands.into_iter().fold(event, |event, operand| event.arg("an operand", operand)))?;
    }
    Ok(())
}

/// Without `may_overlap`, the ranges must be the same or apart.
pub fn copy<'a>(
    cx: &mut Step<'_, 'a>,
    to: impl Into<Pointer<'a>>,
    from: impl Into<Pointer<'a>>,
    length: Lane<'a>,
    may_overlap: bool,
) -> Result<()> {
    let (destination, source) = (to.into(), from.into());
    claim(cx, source, length, false)?;
    let (bytes, to, from) = (claim(cx, destination, length, true)?, destination.address, source.address);
    show(cx, (EventKind::Atomic, "a copy"), [to, from, length.map(|_| bytes)])?;
    if !may_overlap && to.bits.width() == from.bits.width() {
        cx.undefined_if(to.bits.partly_overlaps(from.bits, bytes), "a copy between ranges that overlap")?;
    }
    let short = bytes.to_u64().filter(|bytes| (1..=LONGEST_CONSTANT).contains(bytes));
    match short.and_then(|bytes| cx.constant_at(from.bits, bytes as u32)) {
        Some(known) => cx.store_value(destination, known.into(), Strength::empty()),
        None => cx.write_range(to.bits, bytes, Contents::CopyOf(from.bits)),
    }
}

/// Writes the low eight bits of `byte`.
pub fn fill<'a>(cx: &mut Step<'_, 'a>, to: impl Into<Pointer<'a>>, byte: Lane<'a>, length: Lane<'a>) -> Result<()> {
    let to = to.into();
    let bytes = claim(cx, to, length, true)?;
    show(cx, (EventKind::Volatile, "a fill"), [to.address, byte.map(|bits| bits.trunc(8)), length.map(|_| bytes)])?;
    cx.write_range(to.address.bits, bytes, Contents::Fill(byte.map(|bits| bits.trunc(8)).into()))
}
