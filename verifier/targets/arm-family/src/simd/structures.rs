//! Moving structures between memory and a list of registers, which is one value with the first register lowest.

use mirtv_machine::{Lane, Result, Step, Strength, Value};

use super::{Shape, deinterleave, gather, interleave};

/// Which lanes of the registers the bytes in memory are.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Placement {
    /// One register after another.
    Consecutive,
    /// A structure for each lane, with a member in each register.
    Interleaved,
    /// One structure, in one lane.
    Single,
    /// One structure, loaded into every lane.
    Replicated,
}

#[derive(Clone, Copy)]
pub struct Transfer {
    pub loads: bool,
    pub lanes: Placement,
    pub registers: u32,
    /// Of each register.
    pub shape: Shape,
}

impl Transfer {
    pub fn bytes(self) -> u32 {
        let is_whole = matches!(self.lanes, Placement::Consecutive | Placement::Interleaved);
        self.registers * if is_whole { self.shape.width() } else { self.shape.bits } / 8
    }

    pub fn reads_list(self) -> bool {
        !self.loads || self.lanes == Placement::Single
    }

    /// Stores from `list`, or gives the list that a load leaves.
    pub fn access<'a>(
        self,
        cx: &mut Step<'_, 'a>,
        address: Lane<'a>,
        list: Option<Value<'a>>,
        lane: u32,
    ) -> Result<Option<Value<'a>>> {
        match list {
            Some(list) if !self.loads => {
                cx.store_value(address, self.stored(list, lane), Strength::empty()).map(|()| None)
            }
            _ => Ok(Some(self.loaded(cx.load_value(address, self.bytes(), Strength::empty())?, list, lane))),
        }
    }

    fn stored(self, list: Value<'_>, lane: u32) -> Value<'_> {
        let Shape { lanes, bits } = self.shape;
        match self.lanes {
            Placement::Interleaved => interleave(list, self.registers, bits),
            Placement::Single => gather(list, Shape { lanes: self.registers, bits }, |member| member * lanes + lane),
            _ => list,
        }
    }

    fn loaded<'a>(self, bytes: Value<'a>, old: Option<Value<'a>>, lane: u32) -> Value<'a> {
        let Shape { lanes, bits } = self.shape;
        match (self.lanes, old) {
            (_, Some(old)) => (0..self.registers).fold(old, |list, member| {
                list.insert((member * lanes + lane) * bits, bytes.extract(member * bits, bits))
            }),
            (Placement::Interleaved, _) => deinterleave(bytes, self.registers, bits),
            (Placement::Replicated, _) => gather(bytes, Shape { lanes: self.registers * lanes, bits }, |at| at / lanes),
            _ => bytes,
        }
    }
}
