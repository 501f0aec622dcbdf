//! What a meaning can ask of the other lanes.

use mirtv_ir::{Instruction, Operand, Reg, RegFlags, VReg};
use mirtv_term::{Op, Term};

use super::Storage;
use crate::{Lane, Origin, Part, Result, Slot, Step, Value, is_def, unsupported};

/// The width of the registers that are halves of others.
const HALF: u32 = 16;

/// How to read one of the output's registers where a test looks at it, so that it can be held against the input's.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Seen {
    LowBits(u32),
    /// The input's is a lane mask of type `s1`.
    LaneBit,
}

impl<'a> Step<'_, 'a> {
    pub fn wave_size(&self) -> u32 {
        self.program.wave.as_ref().map_or(1, |wave| wave.size)
    }

    /// The mask of the active lanes.
    pub fn exec(&mut self) -> Term<'a> {
        match &self.program.wave {
            Some(wave) => self.machine.unit(wave.exec).bits.trunc(wave.size),
            None => self.terms.truth(true),
        }
    }

    /// 32 bits wide.
    pub fn lane_number(&mut self) -> Term<'a> {
        self.machine.lane_number(self.terms.zero(32))
    }

    pub fn lane_bit(&mut self, mask: Term<'a>) -> Term<'a> {
        self.machine.bit_of(mask)
    }

    /// The mask of the active lanes in which `bit` holds.
    pub fn ballot(&mut self, bit: Term<'a>) -> Term<'a> {
        let exec = self.exec();
        self.machine.ballot(bit, exec)
    }

    /// As [`Step::ballot`], with each lane's poison in its own bit.
    pub fn ballot_of(&mut self, lane: Lane<'a>) -> Value<'a> {
        Value { bits: self.ballot(lane.bits), poison: self.ballot(lane.poison) }
    }

    /// See [`super::WaveAccess::combine_masks`].
    pub fn combine_masks(
        &mut self,
        compute: impl Fn(Term<'a>, Term<'a>) -> Term<'a>,
        masks: [Value<'a>; 2],
    ) -> Option<Value<'a>> {
        let bits = self.machine.combine_masks(&compute, masks.map(|mask| mask.bits))?;
        Some(Value { bits, poison: masks[0].poison | masks[1].poison })
    }

    /// Whether a mask is known to be zero in inactive lanes.
    pub fn is_ballot(&mut self, mask: Term<'a>) -> bool {
        let exec = self.exec();
        self.machine.is_within(mask, exec)
    }

    /// This lane's part of a mask.
    pub fn lane_of(&mut self, mask: Value<'a>) -> Lane<'a> {
        Lane { bits: self.lane_bit(mask.bits), poison: self.lane_bit(mask.poison) }
    }

    /// A mask with each active lane's truth value, and unspecified bits for the others.
    pub fn spread(&mut self, lane: Lane<'a>) -> Value<'a> {
        let (mask, exec) = (self.ballot_of(lane), self.exec());
        let is_constant = |operand: &Operand| matches!(operand, Operand::Int { .. });
        if self.instruction.operands.get(1).is_some_and(is_constant) {
            return lane.bits.repeat(exec.width()).into();
        }
        Value { bits: mask.bits | self.choose(exec.width()) & !exec, ..mask }
    }

    /// The register of an operand, if its type is `s1` and its slot holds a whole mask.
    pub fn narrow_mask(&self, index: usize) -> Option<VReg> {
        super::virtual_register(self.operand(index).ok()?).filter(|&held| self.program.is_narrow_mask(held))
    }

    /// All of an operand that is a lane mask: an immediate, a register of the wave's size, or one of type `s1`.
    pub fn mask(&mut self, index: usize) -> Result<Value<'a>> {
        if let Operand::Imm(value) = self.operand(index)? {
            return Ok(self.terms.int(self.wave_size(), *value).into());
        } else if let Some(register) = self.narrow_mask(index) {
            return self.held_value(register);
        }
        match self.value(index)? {
            value if value.width() == self.wave_size() => Ok(value),
            value if value.width() == 1 => Ok(self.spread(value.as_lane())),
            _ => unsupported("a lane mask that is not of the wave's size"),
        }
    }

    /// This lane's part of [`Step::mask`].
    pub fn mask_lane(&mut self, index: usize) -> Result<Lane<'a>> {
        if self.width(index) == Ok(1) {
            return Ok(self.value(index)?.as_lane());
        }
        let mask = self.mask(index)?;
        Ok(self.lane_of(mask))
    }

    /// As [`Step::mask_lane`], for a real instruction.
    pub fn read_mask(&mut self, index: usize) -> Result<Term<'a>> {
        let lane = self.mask_lane(index)?;
        Ok(self.bits_of(lane.into()))
    }

    pub fn define_whole_mask(&mut self, index: usize, mask: Value<'a>) -> Result<()> {
        if let Some(register) = self.narrow_mask(index) {
            self.machine.set_slot(register, Slot { value: mask, origin: Origin::Computed });
            return Ok(());
        }
        match self.width(index)? {
            1 => {
                let lane = self.lane_of(mask);
                self.define_value(index, lane)
            }
            width if width == mask.width() => self.define_value(index, mask),
            _ => unsupported("a lane mask that is not of the wave's size"),
        }
    }

    /// Writes a real instruction's lane mask, which is zero in inactive lanes.
    pub fn define_mask(&mut self, index: usize, bit: Term<'a>) -> Result<()> {
        let mask = self.ballot_of(Lane { bits: bit, poison: self.taint });
        self.define_whole_mask(index, mask)
    }

    /// What the first active lane has.
    pub fn first_lane(&mut self, value: Value<'a>) -> Result<Value<'a>> {
        Ok(self.machine.in_lane(value, None))
    }

    /// As [`Step::first_lane`], for a real instruction, which also runs when no lane is active.
    pub fn read_first_lane(&mut self, value: Value<'a>) -> Value<'a> {
        let first = self.machine.in_lane(value, None);
        Value { bits: self.machine.if_any_lane(first.bits), ..first }
    }

    /// What the lane with this uniform number has, which is unspecified if it is not active.
    pub fn read_lane(&mut self, value: Value<'a>, lane: Term<'a>) -> Result<Value<'a>> {
        let (exec, lane) = (self.exec(), lane.zext(self.wave_size().ilog2()));
        let there = self.machine.in_lane(value, Some(lane));
        if self.machine.has_every_lane() {
            return Ok(there);
        } else if self.program.wave.as_ref().is_some_and(|wave| wave.kills_lanes) {
            self.approximate("a lane may be running although exec leaves it out");
            return Ok(there);
        }
        let stale = self.choose_about(there.bits, there.width());
        Ok(Value::select(exec.lshr(lane.zext(exec.width())).bit(0), there, stale.into()))
    }

    /// Whether `bit` holds in any active lane.
    pub fn in_any_lane(&mut self, bit: Term<'a>) -> Term<'a> {
        if self.machine.is_uniform(bit) { bit } else { self.ballot(bit).nonzero() }
    }

    /// Whether `term` is known to be the same in every active lane.
    pub fn is_uniform(&mut self, term: Term<'a>) -> bool {
        self.machine.is_uniform(term)
    }

    /// See [`super::Lanes::company`].
    pub fn company(&mut self) -> Option<Term<'a>> {
        self.machine.company()
    }

    /// See [`super::Lanes::neighbours`].
    pub fn neighbours(&mut self) -> Option<Term<'a>> {
        self.machine.neighbours()
    }

    /// Says that the hardware makes a fresh result, or an input, the same in every lane.
    pub fn declare_uniform(&mut self, term: Term<'a>) {
        self.machine.declare_uniform(term);
    }

    /// Says that `value` came from memory that the lanes share, so that it is uniform if `address` is.
    pub fn loaded_together(&mut self, address: Term<'a>, value: Value<'a>) {
        if self.machine.is_uniform(address) {
            // What was forwarded from a store is as uniform as it was before.
            let wholes =
                [value.bits, value.poison].into_iter().flat_map(Term::pieces).map(|piece| piece.slice_origin().0);
            let is_new = |whole: &Term<'a>| whole.op() == Op::Load && whole.arg(1).distance_from(address).is_some();
            wholes.filter(is_new).for_each(|load| self.machine.declare_uniform(load));
        }
    }

    pub fn rejoin(&mut self, mask: Value<'a>) -> Result<()> {
        self.machine.rejoin(mask.bits)
    }

    /// The value of a virtual register that a test looks at.
    pub(crate) fn seen_value(&mut self, register: VReg) -> Result<Value<'a>> {
        let value = self.virtual_value(register)?;
        Ok(match self.program.seen_as.get(&register) {
            Some(Seen::LaneBit) if value.width() == self.wave_size() => self.lane_of(value).into(),
            Some(&Seen::LowBits(width)) if width < value.width() => value.extract(0, width),
            _ => value,
        })
    }

    /// Once half of a register has been written, the whole may be read. The other half is then anything, if a flag has
    /// said that it is no longer needed.
    pub(crate) fn lose_killed_halves(&mut self) {
        let (program, instruction) = (self.program, self.instruction);
        let results = program.physical(instruction).filter(|found| program.wave.is_some() && is_def(found.0));
        for written in results.flat_map(|found| &found.2.parts).filter(|part| part.width == HALF) {
            let (other, code) =
                (Part { low: written.low ^ HALF, ..*written }, &program.function.block(self.block).instructions);
            let Some(unit) = other.unit else { continue };
            let fate = |found: &'a Instruction| {
                let named = || program.physical(found).filter(|it| it.2.parts.iter().any(|part| part.overlaps(&other)));
                let has = |flag| named().any(|it| it.0.flags.contains(flag));
                match has(RegFlags::DEF) {
                    true => Some(named().all(|it| !is_def(it.0) || it.0.flags.contains(RegFlags::DEAD))),
                    false => has(RegFlags::KILLED).then_some(true),
                }
            };
            let so_far = code.element_offset(instruction).map_or(&[][..], |place| &code[..=place]);
            if so_far.iter().rev().filter(|found| found.opcode != "BUNDLE").find_map(fate) == Some(true) {
                let whole = self.unit_value(unit);
                let lost = self.choose_about(whole.bits.extract(written.low, HALF), HALF);
                self.machine.set_unit(unit, whole.insert(other.low, lost.into()));
            }
        }
    }

    /// Whether an operand is a register that belongs to the whole wave.
    pub fn is_scalar(&self, index: usize) -> Result<bool> {
        let Some(wave) = &self.program.wave else { return Ok(false) };
        Ok(match &self.reg(index)?.reg {
            Reg::Virtual(register) => wave.storage(*register) != Storage::Vector,
            Reg::Physical(name) => self.program.register(name)?.units().all(|unit| wave.simt.is_scalar(unit)),
            Reg::None => false,
        })
    }
}
