//! Loads and stores. The memory operand gives their size, and says whether they are volatile or atomic.

use mirtv_ir::{MemOperand, Type};
use mirtv_machine::{Check, Pointer, Result, Step, Table, Value, malformed, unsupported};
use mirtv_term::{Bits, Term};

use crate::lanes::{define_moved, lane_bits, poison_if, require, same_types, scalar};
use crate::{extension, ir};

const INDEXED: Check = Check::Untestable("it is G_PTR_ADD and a plain access, and IR has no such instruction");

pub(super) fn add_opcodes(table: &mut Table) {
    for (name, signed) in [("LOAD", None), ("ZEXTLOAD", Some(false)), ("SEXTLOAD", Some(true))] {
        let check = signed.map_or(ir("i=m", "load"), |signed| ir("I=m", format!("{}(load($1))", extension(signed))));
        table.add(format!("G_{name}"), check, move |cx| {
            let address = cx.pointer_operand(1)?;
            load(cx, address, signed)
        });
        table.add(format!("G_INDEXED_{name}"), INDEXED, move |cx| {
            let address = index(cx, 1)?;
            load(cx, address, signed)
        });
    }
    table.add("G_STORE", ir("=i,m", "store"), |cx| {
        let address = cx.pointer_operand(1)?;
        store(cx, 0, address)
    });
    table.add("G_INDEXED_STORE", INDEXED, |cx| {
        let address = index(cx, 0)?;
        store(cx, 1, address)
    });
    table.add("G_PREFETCH", Check::Untestable("it has no effect that can be seen"), crate::copies::nothing);
}

/// Defines result `moved` as the base plus the offset, and gives the address to access.
fn index<'a>(cx: &mut Step<'_, 'a>, moved: usize) -> Result<Pointer<'a>> {
    same_types(cx, moved, [2])?;
    if cx.instruction.memory.iter().any(|operand| operand.ordering.is_some()) {
        cx.breach("an indexed access is atomic, though the instruction that it becomes is not");
    }
    let (base, offset) = (scalar(cx, 2)?, scalar(cx, 3)?);
    let sum = base.map(|base| base + offset.bits.sext(base.width())).poison_if(offset.poison);
    cx.define_value(moved, sum)?;
    Ok(if cx.imm_in(4, 0..=1)? == 1 { sum } else { base }.into())
}

/// How a register lies in memory: its lanes, each perhaps narrowed, packed with no gaps.
pub(super) struct Layout<'a> {
    operand: &'a MemOperand,
    pub lane_bits: u32,
    pub bits: u32,
}

impl<'a> Layout<'a> {
    pub fn of(cx: &Step<'_, 'a>, register: usize) -> Result<Layout<'a>> {
        let [operand] = &cx.instruction.memory[..] else {
            return malformed(format!("{} needs one memory operand", cx.instruction.opcode));
        };
        let (held, Some(stored)) = (cx.ty(register)?, operand.ty) else {
            return unsupported("an access of unknown size");
        };
        require(cx, stored.bits() > 0 && stored.bits().div_ceil(8) <= held.bits().div_ceil(8))?;
        let bits = stored.bits().min(held.bits());
        if matches!(stored, Type::Scalable { .. }) || bits < held.bits() && ![1, stored.lanes()].contains(&held.lanes())
        {
            return unsupported("an access to part of a vector");
        }
        Ok(Layout { operand, lane_bits: bits / held.lanes(), bits })
    }

    pub fn bytes(&self) -> u32 {
        self.bits.div_ceil(8)
    }

    /// Whether zeros fill its last byte. They do not if the memory operand has more bits than the register.
    fn is_padded(&self) -> bool {
        !self.bits.is_multiple_of(8) && self.operand.ty.is_some_and(|stored| stored.bits() == self.bits)
    }

    /// Whether a lane that was loaded lies outside every interval of `!range`.
    fn is_out_of_range(&self, lane: Term<'a>) -> Term<'a> {
        let terms = lane.terms();
        terms.all(self.operand.range.iter().map(|(from, to)| {
            let [from, to] = [from, to].map(|bound| terms.constant(Bits::from_big(lane.width(), bound.clone())));
            !(lane - from).ult(to - from)
        }))
    }
}

/// The result is poison if the bits that pad it to whole bytes are not zero. `signed` is `None` where the bits that
/// extend it are unspecified.
fn load<'a>(cx: &mut Step<'_, 'a>, address: Pointer<'a>, signed: Option<bool>) -> Result<()> {
    let (layout, width) = (Layout::of(cx, 0)?, lane_bits(cx, 0)?);
    let padded = cx.load_value(address, layout.bytes(), cx.stated_strength())?;
    let mut value = padded.extract(0, layout.bits);
    if layout.is_padded() {
        let padding = padded.extract(layout.bits, padded.width() - layout.bits).as_lane();
        value = poison_if(value, padding.poison | padding.bits.nonzero());
    }
    let has_range = !layout.operand.range.is_empty();
    if layout.operand.range.iter().any(|(from, to)| from == to || from.max(to).bits() > layout.lane_bits.into()) {
        return mirtv_machine::unsupported("a range that has equal bounds or is wider than its load");
    }
    if layout.lane_bits == width && !has_range {
        return define_moved(cx, 0, value);
    }
    let lanes = value.lanes(layout.lane_bits).into_iter().map(|lane| {
        let lane = if has_range { lane.poison_if(layout.is_out_of_range(lane.bits)) } else { lane };
        lane.map(|bits| signed.map_or_else(|| cx.any_extend(bits, width), |signed| bits.extend(width, signed)))
    });
    let lanes: Vec<_> = lanes.collect();
    cx.define_lanes(0, lanes)
}

fn store<'a>(cx: &mut Step<'_, 'a>, register: usize, address: Pointer<'a>) -> Result<()> {
    let (layout, width, mut value) = (Layout::of(cx, register)?, lane_bits(cx, register)?, cx.value(register)?);
    if layout.lane_bits < width {
        value = value.map(|all| all.terms().concat(all.lanes(width).map(|lane| lane.trunc(layout.lane_bits))));
    }
    // The padding is poison along with the last lane, since it is written by extending that.
    let width = 8 * layout.bytes();
    let bits = if layout.is_padded() { value.bits.zext(width) } else { cx.any_extend(value.bits, width) };
    let padded = Value { bits, poison: value.poison.sext(width) };
    cx.store_value(address, padded, cx.stated_strength())
}
