//! Building vectors, and taking or replacing lanes whose places are fixed.

use mirtv_ir::{Operand, Type};

use crate::edit::{Builder, Extension, Value};
use crate::legalize::Action;
use crate::legalize::action::Kind::{Fewer, Lower, More, Widen};
use crate::legalize::rule::{Family, Op, rule, samples};
use crate::legalize::targets::neon::{is_register, is_word};
use crate::target::Architecture::AArch64;
use crate::types::{S64, Shape, s, v};

const EXTRACTS: &str = "G_EXTRACT G_EXTRACT_SUBVECTOR";
const INSERTS: &str = "G_INSERT G_INSERT_SUBVECTOR";

const UNMERGE_2: &str = "%r:_($0), %q:_($0) = OP %a:_($1)";
const UNMERGE_4: &str = "%r:_($0), %q:_($0), %p:_($0), %o:_($0) = OP %a:_($1)";
const MERGE_4: &str = "%r:_($0) = OP %a:_($1), %b:_($1), %c:_($1), %d:_($1)";
const EXTRACT: &str = "%r:_($0) = OP %a:_($1), $2";
const INSERT: &str = "%r:_($1) = OP %a:_($1), %b:_($0), $2";
const PARTS: &[&str] = &["s16;<4 x s16>;32|<2 x s16>;<3 x s16>;16|s32;<4 x s16>;16|s8;<2 x s16>;12|<2 x s8>;s32;8"];

pub(super) const FAMILY: Family = Family {
    rules: &[
        rule("fewer-build-vector", Fewer, "G_BUILD_VECTOR G_BUILD_VECTOR_TRUNC G_CONCAT_VECTORS", fewer_build),
        rule("widen-build-vector", Widen, "G_BUILD_VECTOR", widen_build),
        rule("lower-concatenation", Lower, "G_CONCAT_VECTORS", lower_concatenation),
        rule("fewer-unmerge", Fewer, "G_UNMERGE_VALUES", fewer_unmerge),
        rule("more-unmerge", More, "G_UNMERGE_VALUES", more_unmerge),
        rule("widen-vector-unmerge", Widen, "G_UNMERGE_VALUES", widen_unmerge),
        rule("lower-vector-unmerge", Lower, "G_UNMERGE_VALUES", lower_unmerge),
        rule("more-extract", More, "G_EXTRACT G_EXTRACT_SUBVECTOR G_EXTRACT_VECTOR_ELT", more_extract),
        rule("more-insert", More, "G_INSERT G_INSERT_SUBVECTOR G_INSERT_VECTOR_ELT", more_insert),
        rule("lower-vector-extract", Lower, EXTRACTS, lower_extract),
        rule("lower-vector-insert", Lower, INSERTS, lower_insert),
        rule("lower-shuffle", Lower, "G_SHUFFLE_VECTOR", lower_shuffle),
    ],
    samples: &[
        samples("G_BUILD_VECTOR", MERGE_4, &["<4 x s16>;s16"]),
        samples("G_BUILD_VECTOR_TRUNC", MERGE_4, &["<4 x s16>;s32"]),
        samples("G_CONCAT_VECTORS", MERGE_4, &["<8 x s8>;<2 x s8>"]),
        samples("G_CONCAT_VECTORS", MERGE_4, &["<8 x s32>;<2 x s32>"]).forcing(Action::Fewer(0, v(4, 32))),
        samples("G_UNMERGE_VALUES", UNMERGE_4, &["s16;<4 x s16>|<2 x s8>;<8 x s8>|s8;<2 x s16>"]),
        samples("G_UNMERGE_VALUES", UNMERGE_2, &["<3 x s8>;<6 x s8>|s16;<4 x s8>|<2 x s8>;s32"]),
        samples("G_UNMERGE_VALUES", UNMERGE_4, &["s32;<4 x s32>|s16;<2 x s32>"]).forcing(Action::Fewer(4, s(32))),
        samples("G_UNMERGE_VALUES", UNMERGE_4, &["s16;<4 x s16>|<2 x s16>;<8 x s16>"])
            .forcing(Action::Fewer(4, v(2, 16))),
        samples("G_UNMERGE_VALUES", UNMERGE_2, &["s16;<2 x s16>|<2 x s16>;<4 x s16>"])
            .forcing(Action::More(2, v(8, 16))),
        samples("G_EXTRACT", EXTRACT, PARTS).forcing(Action::Lower),
        samples("G_INSERT", INSERT, PARTS).forcing(Action::Lower),
        samples("G_EXTRACT_SUBVECTOR", EXTRACT, &["<2 x s32>;<4 x s32>", "0|2"]),
        samples("G_INSERT_SUBVECTOR", INSERT, &["<2 x s32>;<4 x s32>", "0|2"]),
        samples("G_EXTRACT", EXTRACT, &["s16|<2 x s16>", "<3 x s16>;16"]).forcing(Action::More(1, v(4, 16))),
        samples("G_INSERT", INSERT, &["s16|<2 x s16>", "<3 x s16>;16"]).forcing(Action::More(0, v(4, 16))),
        samples("G_EXTRACT_VECTOR_ELT", EXTRACT, &["s16;<3 x s16>;%i:_(s64)"]).forcing(Action::More(1, v(4, 16))),
        samples("G_INSERT_VECTOR_ELT", INSERT, &["s16;<3 x s16>;%i:_(s64)"]).forcing(Action::More(0, v(4, 16))),
        samples(
            "G_SHUFFLE_VECTOR",
            "%r:_($0) = OP %a:_($1), %b:_($1), shufflemask($2)",
            &["<3 x s8>;<2 x s8>;3, undef, 0|<2 x s32>;<4 x s32>;6, 1
                |<4 x s16>;<3 x s16>;5, 5, 2, 3|<2 x p0>;<3 x p0>;4, 0"],
        ),
    ],
};

/// The parts are joined a few at a time, and then those groups.
fn fewer_build(b: &mut Builder, op: &Op) -> Option<()> {
    let (result, parts) = (op.value(0)?, op.inputs());
    let (piece, part) = (result.ty.with_lanes(op.wanted(0)?.lanes()), parts.first()?.ty);
    is_between(part.lanes(), piece.lanes(), result.ty.lanes()).then_some(())?;
    let groups = parts.chunks((piece.lanes() / part.lanes()) as usize);
    let pieces: Vec<_> = groups.map(|group| b.op(op.opcode, piece, group.iter().copied())).collect();
    b.define_lanes(result, &pieces)
}

/// Whether several of `small` make a `middle`, and several of those a `large`.
fn is_between(small: u32, middle: u32, large: u32) -> bool {
    small < middle && middle < large && middle.is_multiple_of(small) && large.is_multiple_of(middle)
}

fn widen_build(b: &mut Builder, op: &Op) -> Option<()> {
    let (result, wide) = (op.value(0).filter(|result| !result.ty.has_pointers())?, op.wanted(1)?);
    let lanes: Vec<_> = op.inputs().into_iter().map(|lane| b.resize(lane, wide.bits(), Extension::Any)).collect();
    let built = b.op("G_BUILD_VECTOR_TRUNC", result.ty, lanes);
    b.define(result, built)
}

fn lower_concatenation(b: &mut Builder, op: &Op) -> Option<()> {
    let lanes: Vec<_> = op.inputs().into_iter().flat_map(|part| b.lanes(part)).collect();
    b.define_lanes(op.value(0)?, &lanes)
}

/// The type of an unmerge's results, and its operand.
fn unmerged(op: &Op) -> Option<(Type, Value)> {
    Some((op.value(0)?.ty, op.value(op.instruction.defs)?))
}

fn define_each(b: &mut Builder, op: &Op, parts: Vec<Value>) -> Option<()> {
    (parts.len() >= op.instruction.defs).then_some(())?;
    op.results().into_iter().zip(parts).try_for_each(|(result, part)| b.define(result, part))
}

/// The vector is taken apart in two rounds.
fn fewer_unmerge(b: &mut Builder, op: &Op) -> Option<()> {
    let (part, whole) = unmerged(op)?;
    let piece = whole.ty.with_lanes(op.wanted(op.instruction.defs)?.lanes());
    is_between(part.bits(), piece.bits(), whole.bits()).then_some(())?;
    let parts = b.unmerge(whole, piece).into_iter().flat_map(|piece| b.unmerge(piece, part)).collect();
    define_each(b, op, parts)
}

/// The padding goes to further results, which nothing uses.
fn more_unmerge(b: &mut Builder, op: &Op) -> Option<()> {
    let ((part, whole), long) = (unmerged(op)?, op.wanted(op.instruction.defs)?);
    long.bits().is_multiple_of(part.bits()).then_some(())?;
    let padded = b.with_lane_count(whole, long.lanes());
    let parts = b.unmerge(padded, part);
    define_each(b, op, parts)
}

/// Each lane of a NEON register is moved to a wider scalar. Other vectors of small lanes are in no register, so taking
/// a lane of one would only come back to this unmerge.
fn widen_unmerge(b: &mut Builder, op: &Op) -> Option<()> {
    let ((part, whole), wide) = (unmerged(op)?, op.wanted(0)?);
    let is_neon = b.target.architecture == AArch64 && (is_register(whole.ty) || is_word(whole.ty));
    (is_neon && part == whole.ty.lane()).then_some(())?;
    let whole = if is_word(whole.ty) { b.resize(whole, 2 * part.bits(), Extension::Any) } else { whole };
    (0..).zip(op.results()).try_for_each(|(place, result)| {
        let index = b.constant(S64, place);
        let lane = b.op("G_EXTRACT_VECTOR_ELT", wide, [whole, index]);
        let lane = b.resize(lane, part.bits(), Extension::Any);
        b.define(result, lane)
    })
}

/// The operand is seen as a vector of the results' lanes, and those are dealt out.
fn lower_unmerge(b: &mut Builder, op: &Op) -> Option<()> {
    let (part, whole) = unmerged(op)?;
    (part.is_vector() || whole.ty.is_vector() && part != whole.ty.lane()).then_some(())?;
    let alike = b.cast(whole, part.with_lanes(part.lanes() * op.instruction.defs as u32));
    let lanes = b.lanes(alike);
    op.results()
        .into_iter()
        .zip(lanes.chunks(part.lanes() as usize))
        .try_for_each(|(result, lanes)| b.define_lanes(result, lanes))
}

fn more_extract(b: &mut Builder, op: &Op) -> Option<()> {
    let padded = b.with_lane_count(op.value(1)?, op.wanted(1)?.lanes());
    b.repeat(op, |index, value| if index == 1 { padded } else { value });
    Some(())
}

fn more_insert(b: &mut Builder, op: &Op) -> Option<()> {
    let (result, padded) = (op.value(0)?, b.with_lane_count(op.value(1)?, op.wanted(0)?.lanes()));
    let long = b.register(padded.ty);
    b.repeat(op, |index, value| [long, padded].get(index).copied().unwrap_or(value));
    let first = b.with_lane_count(long, result.ty.lanes());
    b.define(result, first)
}

/// Where a part lies, if it or the whole is a vector.
enum Place {
    Lanes(std::ops::Range<usize>),
    /// Anything but whole lanes, with its lowest bit.
    Bits(Operand),
}

fn place(op: &Op, whole: Type, part: Type) -> Option<Place> {
    let unit = if op.opcode.ends_with("SUBVECTOR") { whole.lane_bits() } else { 1 };
    let low = u32::try_from(op.imm(op.values.len() - 1)?).ok()?.checked_mul(unit)?;
    ((whole.is_vector() || part.is_vector()) && low <= whole.bits().checked_sub(part.bits())?).then_some(())?;
    let first = (low / whole.lane_bits()) as usize;
    Some(match part.element() == whole.element() && low.is_multiple_of(whole.lane_bits()) {
        true => Place::Lanes(first..first + part.lanes() as usize),
        false => Place::Bits(Operand::Imm(low.into())),
    })
}

fn lower_extract(b: &mut Builder, op: &Op) -> Option<()> {
    let [result, whole] = op.registers()?;
    match place(op, whole.ty, result.ty)? {
        Place::Lanes(taken) => {
            let lanes = b.lanes(whole);
            b.define_lanes(result, &lanes[taken])
        }
        Place::Bits(low) => {
            let bits = b.repack(whole, s(whole.bits()));
            let part = b.op("G_EXTRACT", s(result.bits()), [bits.into(), low]);
            let part = b.cast(part, result.ty);
            b.define(result, part)
        }
    }
}

fn lower_insert(b: &mut Builder, op: &Op) -> Option<()> {
    let [result, whole, part] = op.registers()?;
    match place(op, whole.ty, part.ty)? {
        Place::Lanes(replaced) => {
            let mut lanes = b.lanes(whole);
            lanes.splice(replaced, b.lanes(part));
            b.define_lanes(result, &lanes)
        }
        Place::Bits(low) => {
            let [whole, part] = [whole, part].map(|value| {
                let frozen = b.freeze(value);
                b.cast(frozen, s(value.bits()))
            });
            let bits = b.op("G_INSERT", whole.ty, [whole.into(), part.into(), low]);
            let inserted = b.cast(bits, result.ty);
            b.define(result, inserted)
        }
    }
}

fn lower_shuffle(b: &mut Builder, op: &Op) -> Option<()> {
    let ([result, x, y], Operand::ShuffleMask(mask)) = (op.registers()?, op.instruction.operands.get(3)?) else {
        return None;
    };
    let sources = [b.lanes(x), b.lanes(y)].concat();
    let pick = |from: &Option<u32>| match from {
        Some(from) => sources.get(*from as usize).copied(),
        None => Some(b.any(result.ty.lane())),
    };
    let lanes = mask.iter().map(pick).collect::<Option<Vec<_>>>()?;
    b.define_lanes(result, &lanes)
}
