//! Address spaces.
//!
//! There is one memory, of 64-bit addresses. A space of 32-bit pointers that is apart from it lies in an *aperture*: the
//! addresses whose high half is one unknown value. See [`mirtv_term::Terms::declare_aperture`].

use mirtv_ir::Scalar;

use crate::{Lane, Result, Step};

/// What the kind of a pointer says about an access. The default is the one space of a CPU.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Space {
    /// Its pointers have 32 bits, so an access may not carry into the high half of the address.
    pub is_narrow: bool,
    /// An access through any other space cannot reach an aperture, whatever its address.
    pub reaches_apertures: bool,
    /// All lanes of a wave see the same bytes there.
    pub is_shared: bool,
}

impl Space {
    /// Whether an access through this space can stand in for one through `original`, at the same address.
    pub fn reaches_all_of(self, original: Space) -> bool {
        self.reaches_apertures || !original.reaches_apertures
    }
}

/// Where an access goes.
#[derive(Clone, Copy, Debug)]
pub struct Pointer<'a> {
    pub address: Lane<'a>,
    pub space: Space,
}

impl<'a> From<Lane<'a>> for Pointer<'a> {
    fn from(address: Lane<'a>) -> Self {
        Pointer { address, space: Space::default() }
    }
}

impl<'a> Step<'_, 'a> {
    /// What a generic opcode's pointer operand points at.
    pub fn pointer_operand(&mut self, index: usize) -> Result<Pointer<'a>> {
        let (ty, pointer) = (self.ty(index)?, self.value(index)?.as_lane());
        match (ty.lanes(), ty.element()) {
            (1, Scalar::Pointer { space, .. }) => self.program.model.isa.locate(self, pointer, Some(space)),
            (1, _) if self.program.wave.is_none() && ty.bits() != self.program.model.isa.pointer_bits() => {
                super::malformed(format!("the address of {} is no pointer", self.instruction.opcode))
            }
            (1, _) => self.program.model.isa.locate(self, pointer, None),
            _ => super::malformed(format!("the address of {} is a vector", self.instruction.opcode)),
        }
    }
}
