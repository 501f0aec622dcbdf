//! Rewriting what has no instruction in the bank that it was given.

use mirtv_ir::{Operand, Predicate};

use super::operands::{Bank, Repair, needing};
use crate::edit::{Builder, Extension, Value};
use crate::legalize::{self, Action, Op};
use crate::types::{S1, S16, S32, Shape, s, v};

/// A name, the opcodes or none for any, and the rewrite.
type Rule = (&'static str, &'static str, fn(&mut Builder, &Op) -> Option<()>);

pub(super) const RULES: &[Rule] = &[
    ("amdgpu-split-halves", "G_SELECT G_AND G_OR G_XOR", split_halves),
    ("amdgpu-extend-to-64", "G_SEXT G_ZEXT G_ANYEXT", extend_to_64),
    ("amdgpu-extend-lane-mask", "G_SEXT G_ZEXT G_ANYEXT", extend_lane_mask),
    ("amdgpu-extend-scalar-bit", "G_SEXT G_ZEXT", extend_scalar_bit),
    ("amdgpu-widen-scalar", "G_ADD G_SUB G_MUL", widen_scalar),
    ("amdgpu-scalar-extreme", "G_SMIN G_SMAX G_UMIN G_UMAX", scalar_extreme),
    ("amdgpu-scalar-compare", "G_ICMP", scalar_compare),
    ("amdgpu-scalar-condition", "G_SELECT G_BRCOND", scalar_condition),
    ("amdgpu-pack-halves", "G_BUILD_VECTOR G_BUILD_VECTOR_TRUNC", pack_halves),
    ("amdgpu-split-element", "G_EXTRACT_VECTOR_ELT G_INSERT_VECTOR_ELT", split_element),
    ("amdgpu-split-load", "G_LOAD", split_load),
    ("amdgpu-read-first-lane", "", read_first_lane),
];

impl Builder<'_> {
    fn bank_of(&self, value: Value) -> Option<Bank> {
        Bank::of(self.function(), value.register)
    }

    /// Goes on only if `value` is in `bank`, which new registers then get.
    fn within(&mut self, value: Value, bank: Bank) -> Option<()> {
        (self.bank_of(value)? == bank).then(|| self.use_bank(bank.name()))
    }
}

/// The vector unit selects and does logic on 32 bits at a time.
fn split_halves(b: &mut Builder, op: &Op) -> Option<()> {
    let result = op.value(0).filter(|result| result.bits() == 64)?;
    b.within(result, Bank::Vector)?;
    let half = if result.ty.is_vector() { result.ty.with_lanes(result.ty.lanes() / 2) } else { S32 };
    let inputs =
        op.inputs().into_iter().map(|input| if input.ty == S1 { vec![input; 2] } else { b.unmerge(input, half) });
    let inputs: Vec<_> = inputs.collect();
    let halves = [0, 1].map(|place| b.op(op.opcode, half, inputs.iter().map(|halves| halves[place])));
    let whole = b.merge(result.ty, &halves);
    b.define(result, whole)
}

/// The low half, and above it zeros or copies of its sign.
fn extend_to_64(b: &mut Builder, op: &Op) -> Option<()> {
    let [result, x] = op.registers().filter(|[result, _]| result.ty == s(64))?;
    b.within(result, Bank::Vector)?;
    let low = b.resize(x, 32, Extension::of(op.opcode)?);
    let high = if op.opcode == "G_SEXT" { b.shift_by("G_ASHR", low, 31) } else { b.constant(S32, 0) };
    let whole = b.merge(result.ty, &[low, high]);
    b.define(result, whole)
}

fn extend_lane_mask(b: &mut Builder, op: &Op) -> Option<()> {
    let [result, mask] = op.registers().filter(|[_, mask]| b.bank_of(*mask) == Some(Bank::Mask))?;
    b.within(result, Bank::Vector)?;
    let (set, clear) = (b.constant(S32, if op.opcode == "G_SEXT" { -1 } else { 1 }), b.constant(S32, 0));
    let chosen = b.select(mask, set, clear);
    let resized = b.resize(chosen, result.bits(), Extension::of(op.opcode)?);
    b.define(result, resized)
}

/// Up to the top, and down again.
fn extend_scalar_bit(b: &mut Builder, op: &Op) -> Option<()> {
    let [result, bit] = op.registers().filter(|[_, bit]| bit.ty == S1)?;
    b.within(result, Bank::Scalar)?;
    let wide = b.resize(bit, result.bits().max(32), Extension::Any);
    let top = b.shift_by("G_SHL", wide, wide.bits() - 1);
    let extended = b.shift_by(if op.opcode == "G_SEXT" { "G_ASHR" } else { "G_LSHR" }, top, wide.bits() - 1);
    let resized = b.resize(extended, result.bits(), Extension::Any);
    b.define(result, resized)
}

/// The scalar unit has no 16-bit arithmetic.
fn widen_scalar(b: &mut Builder, op: &Op) -> Option<()> {
    let [result, x, y] = op.registers().filter(|[result, _, _]| result.ty == S16)?;
    b.within(result, Bank::Scalar)?;
    let operands = [x, y].map(|operand| b.resize(operand, 32, Extension::Any));
    let wide = b.op(op.opcode, S32, operands);
    let low = b.resize(wide, 16, Extension::Any);
    b.define(result, low)
}

/// A scalar truth value has 32 bits.
fn compare_scalars(b: &mut Builder, predicate: Predicate, x: Value, y: Value) -> Value {
    b.op("G_ICMP", S32, [Operand::Predicate(predicate), x.into(), y.into()])
}

fn scalar_extreme(b: &mut Builder, op: &Op) -> Option<()> {
    let [result, x, y] = op.registers()?;
    b.within(result, Bank::Scalar)?;
    let is_less = compare_scalars(b, if op.opcode.starts_with("G_S") { Predicate::Slt } else { Predicate::Ult }, x, y);
    let chosen = if op.opcode.ends_with("MIN") { b.select(is_less, x, y) } else { b.select(is_less, y, x) };
    b.define(result, chosen)
}

fn scalar_compare(b: &mut Builder, op: &Op) -> Option<()> {
    let [result, x, y] = op.registers().filter(|[result, _, _]| result.ty == S1)?;
    b.within(result, Bank::Scalar)?;
    let wide = compare_scalars(b, op.predicate()?, x, y);
    let bit = b.resize(wide, 1, Extension::Any);
    b.define(result, bit)
}

fn scalar_condition(b: &mut Builder, op: &Op) -> Option<()> {
    let (index, mut rewritten) = (op.instruction.defs, op.instruction.clone());
    let condition = op.value(index).filter(|condition| condition.ty == S1)?;
    b.within(condition, Bank::Scalar)?;
    rewritten.operands[index] = b.resize(condition, 32, Extension::Zero).into();
    b.push(rewritten);
    Some(())
}

/// `low & 0xffff | high << 16`. Each is frozen, or its poison would reach the other.
fn pack_halves(b: &mut Builder, op: &Op) -> Option<()> {
    let [result, low, high] = op.registers().filter(|[result, _, _]| result.ty == v(2, 16))?;
    b.use_bank(b.bank_of(result)?.name());
    let [low, high] = [low, high].map(|half| b.resize(half, 32, Extension::Any)).map(|word| b.freeze(word));
    let (mask, high) = (b.low_mask(S32, 16), b.shift_by("G_SHL", high, 16));
    let low = b.and(low, mask);
    let packed = b.or(low, high);
    let pair = b.cast(packed, result.ty);
    b.define(result, pair)
}

/// Element `i` of 64 bits is the words `2i` and `2i + 1`.
fn split_element(b: &mut Builder, op: &Op) -> Option<()> {
    let (result, vector, &index) = (op.value(0)?, op.value(1)?, op.inputs().last()?);
    (vector.ty.lane_bits() == 64 && !vector.ty.has_pointers() && index.ty == S32).then_some(())?;
    let index_bank = b.bank_of(index)?;
    b.within(result, Bank::Vector)?;
    b.use_bank(index_bank.name());
    let index = b.freeze(index);
    let (even, one) = (b.shift_by("G_SHL", index, 1), b.constant(S32, 1));
    let places = [even, b.add(even, one)];
    b.use_bank(Bank::Vector.name());
    let words = b.cast(vector, v(2 * vector.ty.lanes(), 32));
    let whole = if op.opcode == "G_EXTRACT_VECTOR_ELT" {
        let halves = places.map(|place| b.op(op.opcode, S32, [words, place]));
        b.merge(result.ty, &halves)
    } else {
        let halves = b.unmerge(op.value(2)?, S32).into_iter().zip(places);
        let inserted = halves.fold(words, |words, (half, place)| b.op(op.opcode, words.ty, [words, half, place]));
        b.cast(inserted, result.ty)
    };
    b.define(result, whole)
}

/// Only the scalar unit loads more than 128 bits at once.
fn split_load(b: &mut Builder, op: &Op) -> Option<()> {
    let result = op.value(0).filter(|result| result.bits() > 128)?;
    b.within(result, Bank::Vector)?;
    let lanes = (128 / result.ty.lane_bits()).max(1);
    let action =
        if result.ty.is_vector() { Action::Fewer(0, result.ty.with_lanes(lanes)) } else { Action::Narrow(0, s(128)) };
    legalize::build(b, op.instruction, action)
}

fn read_first_lane(b: &mut Builder, op: &Op) -> Option<()> {
    let (operands, mut rewritten) = (needing(b.function(), op.instruction, Repair::FirstLane), op.instruction.clone());
    operands.first()?;
    b.use_bank(Bank::Scalar.name());
    for index in operands {
        let (own, read) = (op.value(index)?, Operand::Intrinsic("llvm.amdgcn.readfirstlane".into()));
        rewritten.operands[index] = b.op("G_INTRINSIC_CONVERGENT", own.ty, [read, own.into()]).into();
    }
    b.push(rewritten);
    Some(())
}
