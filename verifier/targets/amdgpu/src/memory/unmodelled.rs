//! Operations of which only the operands are understood. Each has one name and one list of operands, whether an
//! intrinsic, a generic opcode or a real instruction asks for it.

use mirtv_ir::{MemFlags, Reg};
use mirtv_machine::{Event, EventKind, Result, Space, Step, Value};
use mirtv_term::Term;

pub(super) const GLOBAL_SPACE: Space = Space { is_narrow: false, reaches_apertures: false, is_shared: true };

pub(super) type Operands<'a> = Vec<(&'static str, Value<'a>)>;

/// The bytes at an address that may hold uninterpreted functions, which a concrete run cannot follow.
pub(super) fn bytes_at<'a>(cx: &mut Step<'_, 'a>, address: Term<'a>, bytes: u32) -> Result<Value<'a>> {
    if cx.objects.is_concrete() && !address.is_const() {
        return Ok(cx.terms.apply("memory", 8 * bytes, &[address]).into());
    }
    cx.peek(address, bytes, GLOBAL_SPACE)
}

pub(super) fn is_volatile(cx: &Step) -> bool {
    cx.instruction.memory.iter().any(|operand| operand.flags.contains(MemFlags::VOLATILE) || operand.ordering.is_some())
}

/// Whether anything reads the instruction's result.
pub(super) fn is_used(cx: &Step) -> Result<bool> {
    Ok(match cx.reg(0)?.reg {
        Reg::Virtual(register) => cx.program.used[register.0 as usize] || cx.program.loose_values.contains(&register),
        _ => true,
    })
}

/// Something that happens, in order with other events and with accesses. Gives `width` bits, unless that is zero.
pub(super) fn effect<'a>(
    cx: &mut Step<'_, 'a>,
    name: &str,
    operands: Operands<'a>,
    width: u32,
) -> Result<Option<Term<'a>>> {
    let results = (width > 0).then_some(width).into_iter().collect();
    let event = Event { args: operands, results, ..Event::new(EventKind::Atomic, name) };
    Ok(cx.event(event)?.first().copied())
}

/// `width` bits that depend on the operands and on memory. One byte, at an address that is itself unknown, stands for
/// all of memory: if two memories differ anywhere, it may be there.
pub(super) fn read<'a>(cx: &mut Step<'_, 'a>, name: &str, operands: Operands<'a>, width: u32) -> Result<Value<'a>> {
    if is_volatile(cx) {
        return Ok(effect(cx, name, operands, width)?.expect("a read has a result").into());
    }
    let mut args: Vec<_> = operands.into_iter().map(|(_, value)| cx.bits_of(value)).collect();
    let seen = bytes_at(cx, cx.terms.apply(name, 64, &args), 1)?;
    args.push(cx.bits_of(seen));
    Ok(cx.tainted(cx.terms.apply(name, width, &args)))
}
