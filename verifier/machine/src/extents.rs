//! Which bytes memory operands describe.
//!
//! An operand that names an IR value, a global or a stack object says that the access lies at an offset from that
//! *base*. Passes keep two accesses in order only if some operand of each overlaps, so each byte must lie in one.

use std::ops::Range;

use mirtv_ir::{MemOperand, Symbol};
use mirtv_term::Term;

use crate::{ObjectKey, Step};

/// Offsets from a base.
pub type Extent = Range<i128>;

/// Stands for a size that is not known.
pub(crate) const ENDLESS: i128 = 1 << 80;

pub fn extent(operand: &MemOperand) -> Extent {
    let start = i128::from(operand.offset);
    start..start + operand.ty.map_or(ENDLESS, |ty| ty.bits().div_ceil(8).into())
}

pub(crate) fn is_within(inner: &Extent, outer: &Extent) -> bool {
    outer.start <= inner.start && inner.end <= outer.end
}

/// Whether each of the `bytes` lies in one of the `extents`.
pub fn cover(extents: impl Iterator<Item = Extent> + Clone, bytes: Extent) -> bool {
    let mut next = bytes.start;
    while next < bytes.end {
        let Some(found) = extents.clone().find(|extent| extent.contains(&next)) else { return false };
        next = found.end;
    }
    true
}

/// Whether these are all the `operands` that an access of these `bytes` needs. A lone one need only begin in the right
/// place: its size has a rule of its own, and a copy's does not give the length.
pub fn describe(operands: impl Iterator<Item = Extent> + Clone, bytes: Extent) -> bool {
    operands.clone().map(|only| only.start).eq([bytes.start]) || cover(operands, bytes)
}

impl<'a> Step<'_, 'a> {
    /// Whether the access visibly lies where its `operands` say, in each global or stack object that they name.
    pub(crate) fn lies_where_named(
        &self,
        operands: impl Iterator<Item = &'a MemOperand> + Clone,
        address: Term<'a>,
        length: Term<'a>,
    ) -> bool {
        let (program, objects) = (self.program, self.objects);
        if operands.clone().all(|operand| operand.symbol.is_none()) {
            return true;
        }
        let is_inside = |symbol: &Symbol| objects.lies_in(program, address, symbol);
        if !operands.clone().all(|operand| operand.symbol.as_ref().is_some_and(is_inside)) {
            return false;
        }
        let Some((object, offset)) = objects.resolve(address) else { return false };
        // The fixed objects are parts of one.
        let in_object = |operand: &MemOperand| {
            let start = match operand.symbol {
                Some(Symbol::Stack(id)) if object.key == ObjectKey::Incoming => {
                    i128::from(program.function.stack[id.0 as usize].offset)
                }
                _ => 0,
            };
            start + extent(operand).start..start + extent(operand).end
        };
        describe(operands.map(in_object), offset..offset + length.to_u64().map_or(ENDLESS, i128::from))
    }
}
