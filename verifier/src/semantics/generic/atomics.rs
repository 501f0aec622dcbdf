//! Atomic read-modify-write operations and fences.
//!
//! They work at the size of their memory operand. A register that is wider has unspecified high bits.

use mirtv_ir::{Ordering, Type};

use super::fast_math::float_bits;
use super::float;
use super::ir;
use super::lanes::{Binary, Boolean, lane_bits, lane_count, require, same_types, scalar};
use super::memory::Layout;
use crate::machine::{Lane, Result, Step, Strength, Value, unsupported};
use crate::semantics::{Check, Table};
use crate::term::Term;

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

/// LLVM's numbers for the synchronization scopes that every target has.
const SINGLE_THREAD: i64 = 0;
const SYSTEM: i64 = 1;

pub(super) fn add_opcodes(table: &mut Table) {
    let check = |types, name: &str| ir(types, format!("atomicrmw({},$1,$2)", name.to_lowercase()));
    for (name, compute) in UPDATES {
        table.add(format!("G_ATOMICRMW_{name}"), check("i=m,i", name), move |cx| update(cx, |_, a, b| compute(a, b)));
    }
    for (name, compute) in [float::ADD, float::SUBTRACT] {
        table.add(format!("G_ATOMICRMW_{name}"), check("f=m,f", name), move |cx| {
            update_floats(cx, |cx, a, b| float::binary(cx, compute, a, b))
        });
    }
    for (name, greatest, nans) in float::EXTREMES {
        table.add(format!("G_ATOMICRMW_{name}"), check("f=m,f", name), move |cx| {
            update_floats(cx, |cx, a, b| float::extreme(cx, a, b, greatest, nans))
        });
    }
    table.add("G_ATOMIC_CMPXCHG", ir("i=m,i,i", "extractvalue(cmpxchg($1,$2,$3),0)"), |cx| {
        compare_and_swap(cx, 1).map(drop)
    });
    table.add("G_ATOMIC_CMPXCHG_WITH_SUCCESS", ir("i,b=m,i,i", "cmpxchg"), |cx| {
        let (boolean, swapped) = (Boolean::of_operand(cx, 1)?, compare_and_swap(cx, 2)?);
        cx.define_value(1, swapped.map(|truth| boolean.write(truth)))
    });
    table.add("G_FENCE", Check::Untestable("one thread cannot see its effect"), fence);
}

/// Reads the old value into the result.
fn begin<'a>(cx: &mut Step<'_, 'a>, address: Lane<'a>) -> Result<Term<'a>> {
    // LLVM's verifier lets this pass, so it is not malformed.
    if cx.memory_operand(false).and_then(|operand| operand.ty).map(Type::bits) > Some(cx.width(0)?) {
        return unsupported("an atomic access that is wider than its register");
    }
    let layout = Layout::of(cx, 0)?;
    if !layout.bits.is_multiple_of(8) || lane_count(cx, 0)? > 1 && layout.bits < cx.width(0)? {
        return unsupported("an atomic access to part of a byte or of a vector");
    }
    let old = cx.begin_update(address, layout.bytes(), cx.stated_strength())?;
    let extended = cx.any_extend(old, cx.width(0)?);
    cx.define_value(0, extended)?;
    Ok(old)
}

fn update<'s, 'a>(
    cx: &mut Step<'s, 'a>,
    compute: impl Fn(&mut Step<'s, 'a>, Term<'a>, Term<'a>) -> Term<'a>,
) -> Result<()> {
    same_types(cx, 0, [2])?;
    let (address, operands) = (scalar(cx, 1)?, cx.lanes(2)?);
    let old = begin(cx, address)?;
    let bits = lane_bits(cx, 0)?.min(old.width());
    let lanes = old.lanes(bits).zip(operands).map(|(old, by)| by.map(|by| compute(cx, old, by.trunc(bits))).into());
    let new = Value::concat(&lanes.collect::<Vec<_>>());
    cx.finish_update(address.bits, new, cx.terms.truth(true))
}

fn update_floats<'s, 'a>(
    cx: &mut Step<'s, 'a>,
    compute: impl Fn(&mut Step<'s, 'a>, Term<'a>, Term<'a>) -> Term<'a>,
) -> Result<()> {
    require(cx, float_bits(cx, 0)? == Layout::of(cx, 0)?.lane_bits)?;
    update(cx, compute)
}

/// Gives whether the values were equal. If that is poison, so is what memory then holds.
fn compare_and_swap<'a>(cx: &mut Step<'_, 'a>, first: usize) -> Result<Lane<'a>> {
    same_types(cx, 0, [first + 1, first + 2])?;
    let (address, expected, new) = (scalar(cx, first)?, scalar(cx, first + 1)?, scalar(cx, first + 2)?);
    let old = begin(cx, address)?;
    let equal = expected.map(|expected| old.equals(expected.trunc(old.width())));
    let new = new.map(|new| new.trunc(old.width())).poison_if(equal.poison);
    cx.finish_update(address.bits, new.into(), equal.bits | equal.poison)?;
    Ok(equal)
}

/// A fence within one thread only restrains the compiler. What a target's own scopes mean is not modelled.
fn fence(cx: &mut Step) -> Result<()> {
    let orderings = [Ordering::Acquire, Ordering::Release, Ordering::AcqRel, Ordering::SeqCst];
    let ordering = orderings[cx.imm_in(0, 4..8)? as usize - 4];
    match cx.imm(1)? {
        SINGLE_THREAD => Ok(()),
        SYSTEM => cx.fence(Strength::of(ordering, true, true)),
        _ => cx.opaque(),
    }
}
