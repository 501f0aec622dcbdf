//! Reading and writing the lane that a register numbers. With a number out of range the result is poison, so a rule
//! may then give anything, but must not stray in memory.

use mirtv_ir::{MemFlags, MemOperand, Operand, Predicate, Scalar, Symbol, SymbolOperand, Type};

use crate::edit::{Builder, Extension, Value};
use crate::legalize::Action;
use crate::legalize::action::Kind::{Bitcast, Fold, Lower, Narrow, Widen};
use crate::legalize::rule::{Family, Op, rule, samples};
use crate::target::Architecture::Amdgpu;
use crate::types::{Shape, s, v};

const EXTRACT: &str = "G_EXTRACT_VECTOR_ELT";
const INSERT: &str = "G_INSERT_VECTOR_ELT";
const BOTH: &str = "G_EXTRACT_VECTOR_ELT G_INSERT_VECTOR_ELT";

const READ: &str = "%r:_($1) = OP %a:_(<$0 x $1>), %i:_($2)";
const WRITE: &str = "%r:_(<$0 x $1>) = OP %a:_(<$0 x $1>), %e:_($1), %i:_($2)";
const VARIABLE: &[&str] = &["3;s8;s32|4;s16;s8|4;s32;s64|2;s64;s128|2;p0;s32|4;s1;s32|3;s24;s1"];
const CONSTANT: &[&str] = &["3;s8|4;s16|2;s64", "1|4"];
const REPACKED: &[&str] = &["8;s8|4;s16", "s32"];

pub(super) const FAMILY: Family = Family {
    rules: &[
        rule("fold-element-of-build-vector", Fold, EXTRACT, element_of_build),
        rule("widen-lane-index", Widen, BOTH, resize_index),
        rule("narrow-lane-index", Narrow, BOTH, resize_index),
        rule("widen-element", Widen, BOTH, widen_element),
        rule("widen-element-lanes", Widen, BOTH, widen_lanes),
        rule("bitcast-element-to-narrower", Bitcast, BOTH, in_narrower_lanes),
        rule("bitcast-element-to-wider", Bitcast, BOTH, in_wider_lanes),
        rule("lower-element-at-constant", Lower, BOTH, at_constant),
        rule("lower-element-through-stack", Lower, BOTH, through_stack),
        rule("lower-element-by-selects", Lower, BOTH, by_selects),
    ],
    samples: &[
        samples(EXTRACT, READ, VARIABLE),
        samples(INSERT, WRITE, VARIABLE),
        samples(EXTRACT, "%i:_(s64) = G_CONSTANT i64 $2\n%r:_($1) = OP %a:_(<$0 x $1>), %i", CONSTANT),
        samples(INSERT, "%i:_(s64) = G_CONSTANT i64 $2\n%r:_(<$0 x $1>) = OP %a:_(<$0 x $1>), %e:_($1), %i", CONSTANT),
        samples(
            EXTRACT,
            "%i:_(s32) = G_CONSTANT i32 $1\n%v:_(<2 x $0>) = G_BUILD_VECTOR %a:_($0), %b:_($0)\n%r:_($0) = OP %v, %i",
            &["s8|s32", "0|1"],
        ),
        samples(EXTRACT, READ, &["4;s1|4;s8", "s64"]).forcing(Action::Widen(1, v(4, 16))),
        samples(INSERT, WRITE, &["4;s1|4;s8", "s64"]).forcing(Action::Widen(0, v(4, 16))),
        samples(EXTRACT, READ, REPACKED).forcing(Action::Bitcast(1, v(2, 32))),
        samples(INSERT, WRITE, REPACKED).forcing(Action::Bitcast(0, v(2, 32))),
        samples(EXTRACT, READ, REPACKED).forcing(Action::Bitcast(1, s(64))),
        samples(INSERT, WRITE, REPACKED).forcing(Action::Bitcast(0, s(64))),
        samples(EXTRACT, READ, &["3;s64|2;s96", "s32"]).forcing(Action::Bitcast(1, v(6, 32))),
        samples(INSERT, WRITE, &["3;s64|2;s96", "s32"]).forcing(Action::Bitcast(0, v(6, 32))),
    ],
};

/// Either instruction. The scalar that goes in or comes out may be wider than the lanes.
#[derive(Clone, Copy)]
struct Element {
    result: Value,
    vector: Value,
    /// What an insertion writes.
    new: Option<Value>,
    index: Value,
}

impl Element {
    fn of(op: &Op) -> Option<Element> {
        let new = if op.opcode == INSERT { Some(op.value(2)?) } else { None };
        Some(Element { result: op.value(0)?, vector: op.value(1)?, new, index: (*op.values.last()?)? })
    }

    /// With what it writes cut to the size of a lane.
    fn exact(b: &mut Builder, op: &Op) -> Option<Element> {
        let at = Element::of(op)?;
        Some(Element { new: at.new.map(|new| b.resize(new, at.vector.ty.lane_bits(), Extension::Any)), ..at })
    }

    /// The type that is asked for the vector.
    fn wanted(self, op: &Op) -> Option<Type> {
        op.wanted(usize::from(self.new.is_none()))
    }

    /// `value` is the lane that was read, or the vector that was written.
    fn define(self, b: &mut Builder, value: Value) -> Option<()> {
        let resized = b.resize(value, self.result.ty.lane_bits(), Extension::Any);
        b.define(self.result, resized)
    }
}

/// A scalar stands for a vector of one lane.
fn extract(b: &mut Builder, vector: Value, index: Value) -> Value {
    if vector.ty.is_vector() { b.op(EXTRACT, vector.ty.lane(), [vector, index]) } else { vector }
}

fn insert(b: &mut Builder, vector: Value, new: Value, index: Value) -> Value {
    if vector.ty.is_vector() { b.op(INSERT, vector.ty, [vector, new, index]) } else { new }
}

fn element_of_build(b: &mut Builder, op: &Op) -> Option<()> {
    let at = Element::of(op)?;
    let (_, lanes) = b.computed_by(at.vector, "G_BUILD_VECTOR G_BUILD_VECTOR_TRUNC")?;
    let &lane = lanes.get(usize::try_from(b.constant_of(at.index)?).ok()?)?;
    at.define(b, lane)
}

/// An index is unsigned, and one that is in range has no high bits to lose.
fn resize_index(b: &mut Builder, op: &Op) -> Option<()> {
    let (at, last) = (Element::of(op)?, op.values.len() - 1);
    let bits = op.wanted(last).map(Type::bits).filter(|&bits| bits > at.vector.ty.lanes().ilog2())?;
    let index = b.resize(at.index, bits, Extension::Zero);
    b.repeat(op, |place, value| if place == last { index } else { value });
    Some(())
}

/// The scalar is widened, and the vector stays as it is.
fn widen_element(b: &mut Builder, op: &Op) -> Option<()> {
    let at = Element::of(op)?;
    let widened = match at.new {
        None => b.op(EXTRACT, op.wanted(0)?, [at.vector, at.index]),
        Some(new) => {
            let new = b.resize(new, op.wanted(2)?.bits(), Extension::Any);
            insert(b, at.vector, new, at.index)
        }
    };
    at.define(b, widened)
}

fn widen_lanes(b: &mut Builder, op: &Op) -> Option<()> {
    let at = Element::of(op)?;
    let bits = at.wanted(op)?.lane_bits();
    let vector = b.resize(at.vector, bits, Extension::Any);
    let widened = match at.new.map(|new| b.resize(new, bits, Extension::Any)) {
        None => extract(b, vector, at.index),
        Some(new) => insert(b, vector, new, at.index),
    };
    at.define(b, widened)
}

/// An access to integer lanes, and another type for the vector. The index has room to count its bits.
fn recast(b: &mut Builder, op: &Op) -> Option<(Element, Type)> {
    let at = Element::exact(b, op).filter(|at| !at.vector.ty.has_pointers())?;
    let ty = at.wanted(op).filter(|ty| ty.bits() == at.vector.bits() && at.index.bits() > ty.bits().ilog2())?;
    Some((at, ty))
}

/// Lane i is the n narrower lanes from n * i on.
fn in_narrower_lanes(b: &mut Builder, op: &Op) -> Option<()> {
    let (at, ty) = recast(b, op).filter(|(at, ty)| ty.lanes().is_multiple_of(at.vector.ty.lanes()))?;
    let (count, vector) = (ty.lanes() / at.vector.ty.lanes(), b.cast(at.vector, ty));
    let factor = b.constant(at.index.ty, count);
    let first = b.mul(at.index, factor);
    let index_of = |part| {
        let part = b.constant(first.ty, part);
        b.add(first, part)
    };
    let indices: Vec<_> = (0..count).map(index_of).collect();
    let value = match at.new {
        None => {
            let parts: Vec<_> = indices.into_iter().map(|index| extract(b, vector, index)).collect();
            b.merge(at.vector.ty.lane(), &parts)
        }
        Some(new) => {
            let parts = b.unmerge(new, ty.lane()).into_iter().zip(indices);
            let written = parts.fold(vector, |vector, (part, index)| insert(b, vector, part, index));
            b.cast(written, at.vector.ty)
        }
    };
    at.define(b, value)
}

/// Lane i is field i mod n of the wider lane i div n.
fn in_wider_lanes(b: &mut Builder, op: &Op) -> Option<()> {
    let (at, ty) = recast(b, op)?;
    let (bits, count) = (at.vector.ty.lane_bits(), at.vector.ty.lanes() / ty.lanes());
    (count.is_power_of_two() && count * bits == ty.lane_bits()).then_some(())?;
    let (vector, index) = (b.repack(at.vector, ty), b.shift_by("G_LSHR", at.index, count.ilog2()));
    let (within, size) = (b.low_mask(index.ty, count.ilog2()), b.constant(index.ty, bits));
    let field = b.and(at.index, within);
    let (low, word) = (b.mul(field, size), extract(b, vector, index));
    let Some(new) = at.new else {
        let shifted = b.lshr(word, low);
        return at.define(b, shifted);
    };
    let (new, ones) = (b.freeze(new), b.low_mask(word.ty, bits));
    let new = b.resize(new, word.bits(), Extension::Zero);
    let (new, mask) = (b.shl(new, low), b.shl(ones, low));
    let old = b.and(word, mask);
    let cleared = b.xor(word, old);
    let word = b.or(cleared, new);
    let written = insert(b, vector, word, index);
    let written = b.cast(written, at.vector.ty);
    at.define(b, written)
}

fn at_constant(b: &mut Builder, op: &Op) -> Option<()> {
    let at = Element::exact(b, op)?;
    let place = usize::try_from(b.constant_of(at.index)? % at.vector.ty.lanes()).ok()?;
    let mut lanes = b.lanes(at.vector);
    let Some(new) = at.new else { return at.define(b, lanes[place]) };
    lanes[place] = new;
    b.define_lanes(at.result, &lanes)
}

/// A load or a store of a whole register, in a slot that is aligned to `alignment`.
fn transfer(b: &mut Builder, direction: MemFlags, value: Value, (address, alignment): (Value, u64)) {
    let (opcode, register) =
        if direction == MemFlags::LOAD { ("G_LOAD", value.result()) } else { ("G_STORE", value.into()) };
    let access = b.emit(opcode, [register, address.into()]).memory.push_mut(MemOperand::default());
    (access.flags, access.ty, access.alignment) = (direction, Some(value.ty), alignment);
}

/// The slot has room for a power of two of lanes, so that masking the frozen index keeps it inside. AMDGPU's stack is
/// too slow for this.
fn through_stack(b: &mut Builder, op: &Op) -> Option<()> {
    let at = Element::exact(b, op).filter(|_| b.target.architecture != Amdgpu)?;
    let (ty, room) = (at.vector.ty, at.vector.ty.lanes().next_power_of_two());
    let bytes = Some(ty.lane_bits()).filter(|bits| bits.is_power_of_two() && (8..=64).contains(bits))? / 8;
    let (size, bits) = (u64::from(room * bytes), b.module.data_layout.pointer_size(0));
    let slot = Operand::Symbol(SymbolOperand::new(Symbol::Stack(b.stack_object(size, size.min(8)))).into());
    let base = b.op("G_FRAME_INDEX", Type::Scalar(Scalar::Pointer { space: 0, bits }), [slot]);
    let index = b.resize(at.index, bits, Extension::Zero);
    let (index, mask) = (b.freeze(index), b.constant(index.ty, room - 1));
    let index = b.and(index, mask);
    let offset = b.shift_by("G_SHL", index, bytes.ilog2());
    let (whole, lane) = ((base, size.min(8)), (b.op("G_PTR_ADD", base.ty, [base, offset]), bytes.into()));
    transfer(b, MemFlags::STORE, at.vector, whole);
    at.new.into_iter().for_each(|new| transfer(b, MemFlags::STORE, new, lane));
    let (loaded, from) = if at.new.is_some() { (b.register(ty), whole) } else { (b.register(ty.lane()), lane) };
    transfer(b, MemFlags::LOAD, loaded, from);
    at.define(b, loaded)
}

/// The index is compared with each lane's number.
fn by_selects(b: &mut Builder, op: &Op) -> Option<()> {
    let at = Element::exact(b, op)?;
    let (lanes, index) = (b.lanes(at.vector), b.resize(at.index, 32, Extension::Zero));
    let mut select_at = |place: u32, then, otherwise| {
        let place = b.constant(index.ty, place);
        let is_there = b.compare(Predicate::Eq, index, place);
        b.select(is_there, then, otherwise)
    };
    let Some(new) = at.new else {
        let chosen = (1..).zip(&lanes[1..]).fold(lanes[0], |earlier, (place, &lane)| select_at(place, lane, earlier));
        return at.define(b, chosen);
    };
    let written: Vec<_> = (0..).zip(lanes).map(|(place, old)| select_at(place, new, old)).collect();
    b.define_lanes(at.result, &written)
}
