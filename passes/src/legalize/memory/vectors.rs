//! Loads and stores of vectors, whose lanes lie in order with no gaps, and of values as another type.

use mirtv_ir::{MemFlags, Type};

use super::access::{ACCESSES, Access};
use crate::edit::{Builder, Extension, Value};
use crate::legalize::Action;
use crate::legalize::action::Kind::{Bitcast, Custom, Fewer, Lower, More};
use crate::legalize::rule::{Family, Op, rule, samples};
use crate::legalize::targets::neon::is_register;
use crate::legalize::vector::lanes::{piece_lengths, spreads_poison};
use crate::target::Architecture::{AArch64, Amdgpu};
use crate::types::{S64, Shape, s, v};

const LOAD: &str = "%r:_($0) = OP %p:_(p0) :: (load ($0), align $1)";
const STORE: &str = "OP %a:_($0), %p:_(p0) :: (store ($0), align $1)";
const VECTORS: &[&str] = &["<3 x s8>;1|<3 x s16>;8|<3 x s32>;4|<6 x s32>;16|<4 x s64>;32|<3 x p0>;8
    |<2 x s24>;2|<8 x s1>;1|<3 x s1>;1|<3 x s5>;2"];
const DOUBLE_WORDS: &[&str] = &["<8 x s8>|<2 x s32>|p0", "8"];
const SHORT: &[&str] = &["<3 x s16>|<2 x s16>", "8"];

pub(super) const FAMILY: Family = Family {
    rules: &[
        rule("fewer-access", Fewer, ACCESSES, fewer),
        rule("more-load", More, "G_LOAD", more_load),
        rule("neon-overlapping-loads", Custom, "G_LOAD", overlapping_loads),
        rule("more-store", More, "G_STORE", more_store),
        rule("bitcast-access", Bitcast, "G_LOAD G_STORE", |b, op| as_type(b, Access::of(op)?, op.wanted(0)?)),
        rule("lower-pointer-access", Lower, "G_LOAD G_STORE", pointer_as_integer),
        rule("lower-packed-access", Lower, "G_LOAD G_STORE", packed),
    ],
    samples: &[
        samples("G_LOAD", LOAD, VECTORS),
        samples("G_STORE", STORE, VECTORS),
        samples("G_LOAD", LOAD, &["<7 x s16>;2|<5 x s32>;16"]).on(&[AArch64]),
        samples("G_LOAD G_ZEXTLOAD G_SEXTLOAD", "%r:_(<2 x s32>) = OP %p:_(p0) :: (load (<2 x s8>))", &[]),
        samples("G_STORE", "OP %a:_(<2 x s32>), %p:_(p0) :: (store (<2 x s8>))", &[]),
        samples("G_LOAD", "%r:_($1) = OP %p:_(p$0) :: (load ($1), addrspace $0)", &["3|5", "<6 x s16>|p1"])
            .on(&[Amdgpu]),
        samples("G_STORE", "OP %a:_($1), %p:_(p$0) :: (store ($1), addrspace $0)", &["3|5", "<6 x s16>|p1"])
            .on(&[Amdgpu]),
        samples("G_LOAD", LOAD, SHORT).forcing(Action::More(0, v(4, 16))),
        samples("G_STORE", STORE, SHORT).forcing(Action::More(0, v(4, 16))),
        samples("G_LOAD", LOAD, DOUBLE_WORDS).forcing(Action::Bitcast(0, S64)),
        samples("G_STORE", STORE, DOUBLE_WORDS).forcing(Action::Bitcast(0, S64)),
        samples("G_LOAD", LOAD, DOUBLE_WORDS).forcing(Action::Bitcast(0, v(4, 16))),
        samples("G_STORE", STORE, DOUBLE_WORDS).forcing(Action::Bitcast(0, v(4, 16))),
        samples("G_LOAD", LOAD, &["p0;2"]).forcing(Action::Lower),
        samples("G_STORE", STORE, &["p0;2"]).forcing(Action::Lower),
    ],
};

/// An access that may be split between its lanes.
fn divisible<'i>(op: &Op<'i>) -> Option<Access<'i>> {
    Access::of(op).filter(|access| access.is_plain() && access.stored.lane_bits().is_multiple_of(8))
}

/// Stores pieces that follow each other from the first lane on.
fn store_pieces(b: &mut Builder, access: Access, pieces: &[Value]) {
    let mut low = 0;
    for &piece in pieces {
        let stored = access.stored.with_lanes(piece.ty.lanes());
        access.part(b, low, stored).store(b, piece);
        low += stored.bits();
    }
}

fn fewer(b: &mut Builder, op: &Op) -> Option<()> {
    let access = divisible(op)?;
    let (Access { value, stored, .. }, count) = (access, op.wanted(0)?.lanes());
    (count < stored.lanes()).then_some(())?;
    if access.is_store {
        let pieces = b.split_lanes(value, count);
        store_pieces(b, access, &pieces);
        return Some(());
    }
    let load = |(place, lanes): (u32, u32)| {
        let part = access.part(b, place * count * stored.lane_bits(), stored.with_lanes(lanes));
        part.load(b, value.ty.with_lanes(lanes), access.extension)
    };
    let pieces: Vec<_> = (0..).zip(piece_lengths(stored.lanes(), count)).map(load).collect();
    b.define_lanes(value, &pieces)
}

/// Reading on to the end of an aligned block cannot fault.
fn more_load(b: &mut Builder, op: &Op) -> Option<()> {
    let access = divisible(op).filter(|access| access.stored == access.value.ty)?;
    let long = op.wanted(0).filter(|long| u64::from(long.bits() / 8) <= access.operand.alignment)?;
    let mut whole = access.part(b, 0, long);
    whole.operand.flags -= MemFlags::DEREFERENCEABLE | MemFlags::INVARIANT | MemFlags::ALIAS_INFO;
    let loaded = whole.load(b, long, Extension::Any);
    let first = b.with_lane_count(loaded, access.stored.lanes());
    b.define(access.value, first)
}

/// Whole registers are loaded, and the last goes back over lanes that the one before it has.
fn overlapping_loads(b: &mut Builder, op: &Op) -> Option<()> {
    let access = divisible(op).filter(|access| access.stored == access.value.ty)?;
    let (ty, size) = (access.stored, access.stored.lane_bits());
    let piece = ty.with_lanes(if ty.bits() > 128 { 128 } else { 64 } / size);
    (is_register(piece) && piece.bits() < ty.bits()).then_some(())?;
    let mut lanes = Vec::new();
    for next in (0..ty.lanes()).step_by(piece.lanes() as usize) {
        let first = next.min(ty.lanes() - piece.lanes());
        let loaded = access.part(b, first * size, piece).load(b, piece, Extension::Any);
        lanes.extend(b.lanes(loaded).into_iter().skip((next - first) as usize));
    }
    b.define_lanes(access.value, &lanes)
}

/// The register is padded, but the padding must not reach memory. So only its pieces up to there are stored.
fn more_store(b: &mut Builder, op: &Op) -> Option<()> {
    let (access, count) = (divisible(op)?, op.wanted(0)?.lanes());
    let (lanes, padded) = (access.stored.lanes(), b.with_lane_count(access.value, count));
    let length = 1 << (lanes | count).trailing_zeros();
    let pieces = b.split_lanes(padded, length);
    store_pieces(b, access, pieces.get(..(lanes / length) as usize)?);
    Some(())
}

/// A load cannot freeze lanes before it joins them, so it takes wider ones only from memory that holds no poison.
fn as_type(b: &mut Builder, access: Access, ty: Type) -> Option<()> {
    (access.stored == access.value.ty && ty.bits() == access.value.bits()).then_some(())?;
    let whole = access.part(b, 0, ty);
    if access.is_store {
        let cast = b.repack(access.value, ty);
        whole.store(b, cast);
        return Some(());
    }
    (!spreads_poison(access.stored, ty) || b.memory_is_defined()).then_some(())?;
    let loaded = whole.load(b, ty, Extension::Any);
    let cast = b.cast(loaded, access.value.ty);
    b.define(access.value, cast)
}

/// Only integers can be split.
fn pointer_as_integer(b: &mut Builder, op: &Op) -> Option<()> {
    let access = Access::of(op).filter(|access| access.stored.has_pointers() && !access.stored.is_vector())?;
    as_type(b, access, s(access.stored.bits()))
}

/// Lanes that share bytes go through one integer. It is loaded as bytes, and each is frozen before they are joined.
fn packed(b: &mut Builder, op: &Op) -> Option<()> {
    let access = Access::of(op).filter(|access| access.stored.is_vector() && access.stored == access.value.ty)?;
    let bits = Some(access.stored).filter(|stored| !stored.lane_bits().is_multiple_of(8))?.bits();
    if access.is_store {
        return as_type(b, access, s(bits));
    }
    let bytes = s(8).with_lanes(bits.div_ceil(8));
    let loaded = access.part(b, 0, bytes).load(b, bytes, Extension::Any);
    let joined = b.repack(loaded, s(bytes.bits()));
    let joined = b.resize(joined, bits, Extension::Any);
    let lanes = b.cast(joined, access.stored);
    b.define(access.value, lanes)
}
