//! Operands of instructions and of generic opcodes, read in one way so that both can share a meaning.

use std::ops::Range;

use mirtv_arm_family::simd::Shape;
use mirtv_generic::lanes;
use mirtv_ir::Operand;
use mirtv_machine::{Check, Origin, Result, Slot, Step, Value, malformed, name_of, unsupported};

/// The check of a generic opcode or an intrinsic.
pub const SHARED: Check = Check::Untestable("it runs the same code as the instructions that it stands for");

/// A generic opcode as it is. Anything else is an intrinsic: under `llvm.aarch64` if it begins with a dot, and
/// otherwise under `llvm.aarch64.neon`.
pub fn generic_name(short: &str) -> String {
    match short {
        _ if short.starts_with("G_") => short.into(),
        _ if short.starts_with('.') => ["llvm.aarch64", short].concat(),
        _ => ["llvm.aarch64.neon.", short].concat(),
    }
}

pub fn is_generic(cx: &Step) -> bool {
    cx.instruction.opcode.starts_with("G_")
}

/// The index of the first input, for an opcode that has one result.
pub fn first_input(cx: &Step) -> usize {
    if is_generic(cx) { lanes::first_input(cx) } else { 1 }
}

pub fn shape_of(cx: &Step, index: usize) -> Result<Shape> {
    cx.ty(index).map(|ty| Shape { lanes: ty.lanes(), bits: ty.element().bits() })
}

/// The type of an operand that must fill a D or a Q register with lanes of whole bytes.
pub fn arrangement_of(cx: &Step, index: usize) -> Result<Shape> {
    match shape_of(cx, index)? {
        shape if matches!((shape.width(), shape.bits), (64 | 128, 8 | 16 | 32 | 64)) => Ok(shape),
        _ => unsupported(format!("{} on these types", name_of(cx.instruction))),
    }
}

/// A register operand, which must be `width` wide.
pub fn read<'a>(cx: &mut Step<'_, 'a>, index: usize, width: u32) -> Result<Value<'a>> {
    match cx.value(index)? {
        value if value.width() == width => Ok(value),
        _ => malformed(format!("operand {index} of {} is not {width} bits wide", name_of(cx.instruction))),
    }
}

/// An immediate within `range`. A generic opcode may have it in a register, or in every lane of one.
pub fn constant(cx: &mut Step, index: usize, range: Range<u32>) -> Result<u32> {
    if !(is_generic(cx) && matches!(cx.operand(index)?, Operand::Reg(_))) {
        return Ok(cx.imm_in(index, i64::from(range.start)..i64::from(range.end))? as u32);
    }
    let (lanes, name) = (cx.lanes(index)?, name_of(cx.instruction));
    let is_uniform = lanes.iter().all(|lane| lane.bits == lanes[0].bits && lane.poison.is_zero());
    match lanes.first().and_then(|lane| lane.bits.to_u64()).filter(|_| is_uniform).map(u32::try_from) {
        Some(Ok(value)) if range.contains(&value) => Ok(value),
        Some(_) => malformed(format!("operand {index} of {name} is not in range")),
        None => unsupported(format!("{name} with an operand that is not constant")),
    }
}

/// Writes a result. A real instruction clears the rest of its register.
pub fn define<'a>(cx: &mut Step<'_, 'a>, index: usize, value: impl Into<Value<'a>>) -> Result<()> {
    let origin = if is_generic(cx) { Origin::Computed } else { Origin::ClearsRest };
    cx.define_slot(index, Slot { value: value.into(), origin })
}
