//! The constant memory in which a kernel finds its arguments.

use mirtv_ir::code::Parameter;
use mirtv_ir::{MemFlags, MemOperand, Operand, VReg};
use mirtv_machine::passing::{Carrier, Piece, Place, Segment};
use mirtv_machine::{Result, unsupported};

use crate::builder::{Builder, read, scalar, type_of};
use crate::memory::{alignment_at, bare};
use crate::opcodes::DEREFERENCEABLE;

const READ: MemFlags = MemFlags::LOAD.union(MemFlags::DEREFERENCEABLE).union(MemFlags::INVARIANT);

impl Builder<'_> {
    /// Says that all of it may be read.
    pub fn open_segment(&mut self, segment: Segment) {
        if segment.bytes > 0 {
            let base = self.segment_base(segment);
            let Segment { alignment, space, .. } = segment;
            let operand = MemOperand { flags: READ, alignment, address_space: space, ..MemOperand::default() };
            self.emit(DEREFERENCEABLE, &[], [read(base), Operand::Imm(segment.bytes as i64)]).memory = vec![operand];
        }
    }

    fn segment_base(&mut self, segment: Segment) -> VReg {
        let (known, ty) = (self.entry.segment, self.pointer_into(segment.space));
        let base = known.unwrap_or_else(|| self.compute("G_INTRINSIC", ty, [Operand::Intrinsic(segment.base.into())]));
        *self.entry.segment.insert(base)
    }

    /// The address of some of its bits, and a memory operand for them.
    pub fn in_segment(&mut self, segment: Segment, offset: u64, bits: u32) -> (VReg, MemOperand) {
        let base = self.segment_base(segment);
        (self.advance(base, offset.into()), bare(READ, scalar(bits), alignment_at(segment.alignment, offset)))
    }

    /// A `byref` parameter points to its own place there.
    pub fn reference(&mut self, segment: Segment, parameter: &Parameter, carrier: &Carrier) -> Result<VReg> {
        let [Piece { place: Place::Stack { offset, .. }, .. }] = carrier.pieces[..] else {
            return unsupported("a `byref` parameter in registers");
        };
        let base = self.segment_base(segment);
        let (address, ty) = (self.advance(base, offset.into()), type_of(&parameter.ty)?);
        Ok(if ty == self.ty(address) { address } else { self.compute("G_ADDRSPACE_CAST", ty, [read(address)]) })
    }
}
