//! Atomic read-modify-write operations and fences.
//!
//! They work at the size of their memory operand. A register that is wider has unspecified high bits.

use mirtv_ir::{Ordering, Type};
use mirtv_machine::{Breach, Check, Lane, Pointer, Result, Step, Strength, Table, Value, unsupported};
use mirtv_term::Term;

use crate::fast_math::float_bits;
use crate::lanes::{Binary, Boolean, lane_bits, lane_count, require, same_types, scalar};
use crate::memory::Layout;
use crate::{float, ir};

/// What each operation writes, from the old value and its operand.
const UPDATES: [(&str, Binary); 15] = [
    ("XCHG", |_, new| new),
    ("ADD", |old, by| old + by),
    ("SUB", |old, by| old - by),
    ("AND", |old, by| old & by),
    ("NAND", |old, by| !(old & by)),
    ("OR", |old, by| old | by),
    ("XOR", |old, by| old ^ by),
    ("MAX", |old, by| old.max(by, true)),
    ("MIN", |old, by| old.min(by, true)),
    ("UMAX", |old, by| old.max(by, false)),
    ("UMIN", |old, by| old.min(by, false)),
    ("UINC_WRAP", |old, limit| old.ult(limit).select(old.plus(1), old.like(0))),
    ("UDEC_WRAP", |old, limit| (old.equals_zero() | limit.ult(old)).select(limit, old.plus(-1))),
    ("USUB_COND", |old, by| old.ult(by).select(old, old - by)),
    ("USUB_SAT", |old, by| old.saturating_sub(by, false)),
];

/// What an atomic update computes from the old value and its operand.
#[derive(Clone, Copy)]
pub enum Operation {
    Integer(Binary),
    Float(Binary),
    /// With whether it is a maximum.
    Extreme(bool, float::Nans),
}

impl Operation {
    /// Each with the end of its generic opcode.
    pub fn all() -> impl Iterator<Item = (&'static str, Operation)> {
        let floats = [float::ADD, float::SUBTRACT].map(|(name, compute)| (name, Operation::Float(compute)));
        let extremes = float::EXTREMES.map(|(name, greatest, nans)| (name, Operation::Extreme(greatest, nans)));
        UPDATES.map(|(name, compute)| (name, Operation::Integer(compute))).into_iter().chain(floats).chain(extremes)
    }

    fn is_float(self) -> bool {
        !matches!(self, Operation::Integer(_))
    }

    /// Updates memory that has the size of `operand`, lane by lane, and gives what it held.
    pub fn carry_out<'a>(self, cx: &mut Step<'_, 'a>, pointer: Pointer<'a>, operand: &[Lane<'a>]) -> Result<Term<'a>> {
        let bits = operand[0].bits.width();
        let old = cx.begin_update(pointer, bits * operand.len() as u32 / 8, cx.stated_strength())?;
        let lanes = old.lanes(bits).zip(operand).map(|(old, by)| {
            Value::from(by.map(|by| match self {
                Operation::Integer(compute) => compute(old, by),
                Operation::Float(compute) => float::binary(cx, compute, old, by),
                Operation::Extreme(greatest, nans) => float::extreme(cx, old, by, greatest, nans),
            }))
        });
        let new = Value::concat(&lanes.collect::<Vec<_>>());
        cx.finish_update(pointer.address.bits, new, cx.terms.truth(true))?;
        Ok(old)
    }
}

/// LLVM's numbers for the synchronization scopes that every target has.
pub const SINGLE_THREAD: i64 = 0;
const SYSTEM: i64 = 1;

pub(super) fn add_opcodes(table: &mut Table) {
    let check = |types, name: &str| ir(types, format!("atomicrmw({},$1,$2)", name.to_lowercase()));
    for (name, operation) in Operation::all() {
        let types = if operation.is_float() { "f=m,f" } else { "i=m,i" };
        table.add(format!("G_ATOMICRMW_{name}"), check(types, name), move |cx| update(cx, operation));
    }
    table.add("G_ATOMIC_CMPXCHG", ir("i=m,i,i", "extractvalue(cmpxchg($1,$2,$3),0)"), |cx| {
        compare_and_swap(cx, 1).map(drop)
    });
    table.add("G_ATOMIC_CMPXCHG_WITH_SUCCESS", ir("i,b=m,i,i", "cmpxchg"), |cx| {
        if size(cx)? < cx.width(0)? {
            cx.program.note(Breach::doubt(cx.instruction, "the legalizer compares more bits than were exchanged"));
        }
        let (boolean, swapped) = (Boolean::of_operand(cx, 1)?, compare_and_swap(cx, 2)?);
        cx.define_value(1, swapped.map(|truth| boolean.write(truth)))
    });
    table.add("G_FENCE", Check::Untestable("one thread cannot see its effect"), fence);
}

/// How many bits the instruction accesses.
fn size(cx: &Step) -> Result<u32> {
    // LLVM's verifier lets this pass, so it is not malformed.
    if cx.memory_operand(false).and_then(|operand| operand.ty).map(Type::bits) > Some(cx.width(0)?) {
        return unsupported("an atomic access that is wider than its register");
    }
    let layout = Layout::of(cx, 0)?;
    if !layout.bits.is_multiple_of(8) || lane_count(cx, 0)? > 1 && layout.bits < cx.width(0)? {
        return unsupported("an atomic access to part of a byte or of a vector");
    }
    Ok(layout.bits)
}

fn define_old<'a>(cx: &mut Step<'_, 'a>, old: Term<'a>) -> Result<()> {
    let extended = cx.any_extend(old, cx.width(0)?);
    cx.define_value(0, extended)
}

fn update(cx: &mut Step, operation: Operation) -> Result<()> {
    same_types(cx, 0, [2])?;
    require(cx, !operation.is_float() || float_bits(cx, 0)? == Layout::of(cx, 0)?.lane_bits)?;
    let (pointer, operand, size) = (cx.pointer_operand(1)?, cx.lanes(2)?, size(cx)?);
    let bits = lane_bits(cx, 0)?.min(size);
    let operand: Vec<_> = operand.into_iter().map(|lane| lane.map(|lane| lane.trunc(bits))).collect();
    let old = operation.carry_out(cx, pointer, &operand)?;
    define_old(cx, old)
}

/// Gives whether the values were equal. If that is poison, so is what memory then holds.
fn compare_and_swap<'a>(cx: &mut Step<'_, 'a>, first: usize) -> Result<Lane<'a>> {
    same_types(cx, 0, [first + 1, first + 2])?;
    let (pointer, expected, new) = (cx.pointer_operand(first)?, scalar(cx, first + 1)?, scalar(cx, first + 2)?);
    let old = cx.begin_update(pointer, size(cx)? / 8, cx.stated_strength())?;
    define_old(cx, old)?;
    let equal = expected.map(|expected| old.equals(expected.trunc(old.width())));
    let new = new.map(|new| new.trunc(old.width())).poison_if(equal.poison);
    cx.finish_update(pointer.address.bits, new.into(), equal.bits | equal.poison)?;
    Ok(equal)
}

/// A fence within one thread only restrains the compiler. What a target's own scopes mean is not modelled.
fn fence(cx: &mut Step) -> Result<()> {
    let strength = fence_strength(cx)?;
    match cx.imm(1)? {
        SINGLE_THREAD => cx.fence(Strength::empty()),
        SYSTEM => cx.fence(strength),
        _ => cx.opaque(),
    }
}

/// What the ordering in a fence's first operand asks for.
pub fn fence_strength(cx: &Step) -> Result<Strength> {
    let orderings = [Ordering::Acquire, Ordering::Release, Ordering::AcqRel, Ordering::SeqCst];
    Ok(Strength::of(orderings[cx.imm_in(0, 4..8)? as usize - 4], true, true))
}
