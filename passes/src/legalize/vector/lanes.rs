//! Taking vectors apart and putting them together.

use mirtv_ir::{Instruction, Type};

use crate::edit::{Builder, Value};
use crate::legalize::rule::Op;
use crate::types::Shape;

impl Builder<'_> {
    /// A scalar is its own only lane.
    pub(in crate::legalize) fn lanes(&mut self, vector: Value) -> Vec<Value> {
        self.unmerge(vector, vector.ty.lane())
    }

    /// Pieces of `count` lanes. The last may have fewer.
    pub(in crate::legalize) fn split_lanes(&mut self, vector: Value, count: u32) -> Vec<Value> {
        if vector.ty.lanes().is_multiple_of(count) {
            return self.unmerge(vector, vector.ty.with_lanes(count));
        }
        let lanes = self.lanes(vector);
        lanes.chunks(count as usize).map(|piece| self.merge(vector.ty.with_lanes(piece.len() as u32), piece)).collect()
    }

    /// Defines a vector as its lanes or shorter vectors, which need not be alike.
    pub(in crate::legalize) fn define_lanes(&mut self, result: Value, pieces: &[Value]) -> Option<()> {
        let is_whole = pieces.iter().map(|piece| piece.ty.lanes()).sum::<u32>() == result.ty.lanes();
        (is_whole && pieces.iter().all(|piece| piece.ty.element() == result.ty.element())).then_some(())?;
        let parts = match pieces.iter().all(|piece| piece.ty == pieces[0].ty) {
            true => pieces.to_vec(),
            false => pieces.iter().flat_map(|&piece| self.lanes(piece)).collect(),
        };
        let joined = self.merge(result.ty, &parts);
        self.define(result, joined)
    }

    /// Drops the last lanes, or adds unspecified ones.
    pub(in crate::legalize) fn with_lane_count(&mut self, vector: Value, count: u32) -> Value {
        let mut lanes = self.lanes(vector);
        let filler = if count > vector.ty.lanes() { self.any(vector.ty.lane()) } else { lanes[0] };
        lanes.resize(count as usize, filler);
        self.merge(vector.ty.with_lanes(count), &lanes)
    }

    /// The same bits as another type, frozen first if poison could spread from one lane to the bits of another.
    pub(in crate::legalize) fn repack(&mut self, value: Value, ty: Type) -> Value {
        let kept = if spreads_poison(value.ty, ty) { self.freeze(value) } else { value };
        self.cast(kept, ty)
    }

    /// The instruction again with its flags, and with what `change` gives for each numbered register operand.
    pub(super) fn repeat(&mut self, op: &Op, mut change: impl FnMut(usize, Value) -> Value) {
        let mut again: Instruction = op.instruction.clone();
        for (index, value) in op.values.iter().enumerate().filter_map(|(index, value)| Some((index, (*value)?))) {
            let new = change(index, value);
            again.operands[index] = if index < again.defs { new.result() } else { new.into() };
        }
        self.push(again);
    }
}

/// Whether some lane of `to` holds bits of two lanes of `from`.
pub(in crate::legalize) fn spreads_poison(from: Type, to: Type) -> bool {
    from.is_vector() && !from.lane_bits().is_multiple_of(to.lane_bits())
}

/// How many lanes each piece has, when `lanes` are split `count` at a time.
pub(in crate::legalize) fn piece_lengths(lanes: u32, count: u32) -> impl Iterator<Item = u32> {
    (0..lanes).step_by(count as usize).map(move |first| count.min(lanes - first))
}
