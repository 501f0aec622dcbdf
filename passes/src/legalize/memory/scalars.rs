//! Loads and stores of integers. The lowest bits lie at the lowest address, and zeros pad the last byte.

use mirtv_ir::Operand;

use super::access::{ACCESSES, Access, LOADS};
use crate::edit::{Builder, Extension};
use crate::legalize::Action;
use crate::legalize::action::Kind::{Lower, Narrow, Widen};
use crate::legalize::rule::{Family, Op, rule, samples};
use crate::target::Architecture::Amdgpu;
use crate::types::{Shape, s};

const LOAD: &str = "%r:_($0) = OP %p:_(p0) :: (load $1)";
const STORE: &str = "OP %a:_($0), %p:_(p0) :: (store $1)";
const WHOLE: &[&str] = &["s1;(s1)|s1;(s8)|s8;(s8)|s16;(s16), align 1|s20;(s20)|s24;(s24)|s33;(s33)|s56;(s56), align 2
    |s64;(s64)|s96;(s96), align 4|s128;(s128)|s136;(s136), align 8|s16;seq_cst (s16)"];
const PARTIAL: &[&str] = &["s16;(s8)|s32;(s1)|s32;(s24)|s64;(s16)|s64;(s44)|s128;(s64)|s128;(s72), align 8
    |s128;monotonic (s32)"];
const UNALIGNED: &[&str] = &["s16;(s16), align 1|s64;(s64), align 4"];
const EXTENDING: &[&str] = &["s32;(s8)|s64;(s32)|s64;(s32), align 1|<4 x s32>;(<4 x s8>)"];

pub(super) const FAMILY: Family = Family {
    rules: &[
        rule("widen-access", Widen, ACCESSES, widen),
        rule("narrow-load", Narrow, LOADS, narrow_load),
        rule("narrow-store", Narrow, "G_STORE", narrow_store),
        rule("lower-access-to-bytes", Lower, ACCESSES, whole_bytes),
        rule("lower-access-in-two", Lower, ACCESSES, in_two),
        rule("lower-resizing-access", Lower, ACCESSES, resize_apart),
    ],
    samples: &[
        samples("G_LOAD", LOAD, WHOLE),
        samples("G_STORE", STORE, WHOLE),
        samples(LOADS, LOAD, PARTIAL),
        samples("G_STORE", STORE, PARTIAL),
        samples("G_LOAD", "%r:_($0) = OP %p:_(p0) :: (volatile load ($0))", &["s1|s8"]),
        samples("G_LOAD", "%r:_($1) = OP %p:_(p$0) :: (load ($1), addrspace $0)", &["1|3|4|5", "s24|s128"])
            .on(&[Amdgpu]),
        samples("G_STORE", "OP %a:_($1), %p:_(p$0) :: (store ($1), addrspace $0)", &["1|3|5", "s24|s128"])
            .on(&[Amdgpu]),
        samples("G_LOAD", LOAD, UNALIGNED).forcing(Action::Lower),
        samples("G_STORE", STORE, UNALIGNED).forcing(Action::Lower),
        samples(LOADS, LOAD, EXTENDING).forcing(Action::Lower),
        samples("G_STORE", STORE, EXTENDING).forcing(Action::Lower),
    ],
};

/// The same access, with a register that has lanes of `bits` bits.
fn with_register(b: &mut Builder, access: Access, bits: u32) -> Option<()> {
    let whole = access.part(b, 0, access.stored);
    if access.is_store {
        let resized = b.resize(access.value, bits, Extension::Any);
        whole.store(b, resized);
        return Some(());
    }
    let loaded = whole.load(b, access.value.ty.with_lane_bits(bits), access.extension);
    access.define(b, loaded)
}

fn widen(b: &mut Builder, op: &Op) -> Option<()> {
    let access = Access::of(op).filter(|access| !access.value.ty.has_pointers())?;
    with_register(b, access, op.wanted(0)?.lane_bits())
}

/// A plain access, and an extension or a truncation of its own.
fn resize_apart(b: &mut Builder, op: &Op) -> Option<()> {
    let access = Access::of(op).filter(|access| access.stored.bits() < access.value.bits())?;
    // Any other size would be widened again, and come back here.
    access.stored.bits().is_power_of_two().then_some(())?;
    with_register(b, access, access.stored.lane_bits())
}

/// The access, the size that is asked for its parts, and the lowest bit and the size of each in memory.
fn parts<'i>(op: &Op<'i>) -> Option<(Access<'i>, u32, impl Iterator<Item = (u32, u32)>)> {
    let (access, size) = (Access::of_integer(op)?, op.wanted(0)?.bits());
    let bits = access.stored.bits();
    (size.is_multiple_of(8) && (access.is_plain() || bits <= size)).then_some(())?;
    Some((access, size, (0..bits).step_by(size as usize).map(move |low| (low, size.min(bits - low)))))
}

/// Only the last part can be short, and it is extended as the whole was.
fn narrow_load(b: &mut Builder, op: &Op) -> Option<()> {
    let (access, size, places) = parts(op)?;
    let load = |(low, bits)| access.part(b, low, s(bits)).load(b, s(size), access.extension);
    let loaded: Vec<_> = places.map(load).collect();
    let joined = b.merge(s(size * loaded.len() as u32), &loaded);
    access.define(b, joined)
}

fn narrow_store(b: &mut Builder, op: &Op) -> Option<()> {
    let (access, size, places) = parts(op)?;
    let covered = b.resize(access.value, access.stored.bits().next_multiple_of(size), Extension::Any);
    for (part, (low, bits)) in b.unmerge(covered, s(size)).into_iter().zip(places) {
        access.part(b, low, s(bits)).store(b, part);
    }
    Some(())
}

/// A store writes the zeros that pad the last byte, and a load may count on them.
fn whole_bytes(b: &mut Builder, op: &Op) -> Option<()> {
    let access = Access::of_integer(op).filter(|access| !access.stored.bits().is_multiple_of(8))?;
    let (bits, padded) = (access.stored.bits(), access.stored.bits().next_multiple_of(8));
    let (ty, whole) = (s(padded.max(access.value.bits())), access.part(b, 0, s(padded)));
    if access.is_store {
        let (value, mask) = (b.resize(access.value, ty.bits(), Extension::Any), b.low_mask(ty, bits));
        let cleared = b.and(value, mask);
        whole.store(b, cleared);
        return Some(());
    }
    let mut loaded = whole.load(b, ty, Extension::Zero);
    if access.extension == Extension::Sign {
        loaded = b.op("G_SEXT_INREG", ty, [loaded.into(), Operand::Imm(bits.into())]);
    }
    access.define(b, loaded)
}

/// An odd size is split after the largest power of two in it, and an under-aligned one in the middle.
fn in_two(b: &mut Builder, op: &Op) -> Option<()> {
    let access = Access::of_integer(op).filter(|access| access.is_plain())?;
    let (bits, ty) = (access.stored.bits(), access.value.ty);
    let is_unaligned = access.operand.alignment < u64::from(bits / 8);
    (bits > 8 && bits.is_multiple_of(8) && (is_unaligned || !bits.is_power_of_two())).then_some(())?;
    let cut = bits.next_power_of_two() / 2;
    let (low, high) = (access.part(b, 0, s(cut)), access.part(b, cut, s(bits - cut)));
    if access.is_store {
        let rest = b.shift_by("G_LSHR", access.value, cut);
        low.store(b, access.value);
        high.store(b, rest);
        return Some(());
    }
    let (low, high) = (low.load(b, ty, Extension::Zero), high.load(b, ty, access.extension));
    let high = b.shift_by("G_SHL", high, cut);
    let joined = b.or(high, low);
    access.define(b, joined)
}
