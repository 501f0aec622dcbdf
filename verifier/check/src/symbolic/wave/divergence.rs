//! What one lane's way through divergent control flow leaves out: `exec`, and what the wave does to scalar registers
//! while the lane waits.

use mirtv_ir::{BlockId, Instruction, Operand, Reg, VReg};
use mirtv_machine::{
    Divergence, Fault, Origin, Result, Side, Slot, Storage, Value, Wave, WaveAccess, inputs, register_operands,
    unsupported, virtual_register,
};
use mirtv_term::Term;
use rustc_hash::FxHashSet;

use super::Meaning;
use crate::symbolic::executor::{Edge, Executor};
use crate::symbolic::registers::{Location, Supply};
use crate::symbolic::role::{Role, State};

#[derive(Clone, Copy)]
pub struct Opening<'a> {
    exec: Value<'a>,
    marks: usize,
    /// What has an earlier epoch is the same in every iteration.
    epoch: u32,
}

fn result_of(phi: &Instruction) -> Option<VReg> {
    virtual_register(phi.operands.first()?)
}

fn input_of(phi: &Instruction, from: BlockId) -> Option<VReg> {
    virtual_register(
        &phi.operands[phi.operands.iter().position(|operand| *operand == Operand::Block(from))?.checked_sub(1)?],
    )
}

impl<'p, 'a, R: Role<'a>> Executor<'p, '_, 'a, R> {
    /// Amends the edge that has just been made from one block to another, which is taken on `condition`.
    pub(in crate::symbolic) fn steer(&mut self, from: BlockId, (to, condition): (BlockId, Term<'a>)) -> Result<()> {
        let Some(wave) = &self.program.wave else { return Ok(()) };
        let divergences = wave.divergences.as_ref().map_err(|why| Fault::Stuck(why))?;
        let Some(mut edge) = self.incoming[to.0 as usize].pop() else { return Ok(()) };
        for (phi, value) in self.program.phis(to).zip(&mut edge.phis) {
            if result_of(phi).is_some_and(|result| self.is_whole_scalar(result)) {
                *value = self.in_lane(*value, None);
            }
        }
        for (index, divergence) in divergences.iter().enumerate().filter(|found| found.1.branch == from) {
            match (divergence.repeats.is_some(), divergence.join == to) {
                (true, true) => self.leave_loop(wave, divergence, self.wave.openings[&index], &mut edge)?,
                (true, false) => self.follow(&mut edge.state, condition),
                (false, skips) => {
                    self.open(index, &edge.state);
                    if skips {
                        self.skip(wave, divergence, &mut edge)?
                    } else {
                        self.follow(&mut edge.state, condition)
                    }
                }
            }
        }
        for (index, divergence) in divergences.iter().enumerate() {
            if divergence.repeats.is_some_and(|repeats| repeats.0 == to) && divergence.branch != from {
                self.open(index, &edge.state);
            } else if divergence.join == to {
                edge.state.registers.write(self.exec_location(), self.wave.openings[&index].exec);
            }
        }
        self.incoming[to.0 as usize].push(edge);
        Ok(())
    }

    /// Whether what is written to a register is taken from the first lane.
    pub(in crate::symbolic) fn is_whole_scalar(&self, register: VReg) -> bool {
        self.program.storage(register) != Storage::Vector && !self.program.is_narrow_mask(register)
    }

    fn open(&mut self, index: usize, state: &State<'a>) {
        let exec = state.registers.read(self.exec_location(), self.arrivals);
        let epoch = if self.settings.unroll.is_some() { 0 } else { self.role.epoch() + 1 };
        self.wave.openings.insert(index, Opening { exec, marks: self.wave.uniformity.now(), epoch });
    }

    /// Switches off the lanes that do not go this lane's way.
    fn follow(&mut self, state: &mut State<'a>, condition: Term<'a>) {
        let (whole, size) = (state.registers.read(self.exec_location(), self.arrivals), self.wave_size());
        if !condition.is_const() {
            let exec = self.shared().variable(Meaning::Following(condition, whole.bits.trunc(size)), size);
            state.registers.write(self.exec_location(), whole.insert(0, exec.into()));
        }
    }

    /// Loses the physical scalar registers that the blocks write.
    pub(super) fn lose_scalars(&mut self, wave: &Wave, blocks: &[BlockId], state: &mut State<'a>) -> Result<()> {
        let (mut kept, written) = self.written_in(blocks)?;
        let is_rewritten =
            |register: VReg| wave.storage(register) != Storage::Vector && self.program.redefined[register.0 as usize];
        if written.iter().any(|&location| matches!(location, Location::Virtual(register, _) if is_rewritten(register)))
        {
            return unsupported("a scalar register with several definitions under divergent control flow");
        }
        for (unit, kept) in
            kept.iter_mut().enumerate().filter(|(unit, _)| *unit == wave.exec || !wave.simt.is_scalar(*unit))
        {
            *kept = self.arrivals.units[unit].width;
        }
        state.registers.lose(kept, Supply::Chance(Side::After), self.role.epoch());
        Ok(())
    }

    /// What the wave has left in place of this lane's `value`.
    fn overwritten(&mut self, value: Value<'a>, keeps_bit: bool) -> Value<'a> {
        if keeps_bit {
            return self.mask_with(self.own_part(value));
        }
        let bits = self.any_scalar(value.width());
        // Only the output need be taken at its worst.
        let may_be_poison = self.program.side == Side::After && self.program.has_generic_opcodes;
        Value { bits, poison: if may_be_poison { self.any_scalar(value.width()) } else { bits.like(0) } }
    }

    /// The wave runs the blocks that this lane skips, unless all lanes do, and then its phis take their other inputs.
    fn skip(&mut self, wave: &Wave, divergence: &Divergence, edge: &mut Edge<'a>) -> Result<()> {
        for (phi, value) in self.program.phis(divergence.join).zip(&mut edge.phis) {
            let Some(result) = result_of(phi).filter(|&result| wave.storage(result) != Storage::Vector) else {
                continue;
            };
            let mut origins =
                inputs(phi).iter().step_by(2).map(|input| Some(wave.origin(self.program, virtual_register(input)?)));
            let own = input_of(phi, divergence.branch);
            let is_undef =
                own.is_some_and(|own| self.slots[own.0 as usize].is_none_or(|slot| slot.origin == Origin::Undef));
            if !is_undef
                && !origins.all(|origin| origin.is_some() && origin == own.map(|own| wave.origin(self.program, own)))
            {
                let is_mask = wave.storage(result) == Storage::Mask;
                *value = self.overwritten(*value, is_mask && divergence.keeps_bit_of_phi(self.program, wave, phi));
            }
        }
        self.lose_scalars(wave, &divergence.blocks, &mut edge.state)
    }

    /// The scalar registers that the blocks define and that others use.
    pub(super) fn scalars_leaving(&self, blocks: &[BlockId]) -> Vec<VReg> {
        let (program, mut seen) = (self.program, FxHashSet::default());
        let outside = (0..).map(BlockId).zip(&program.function.blocks).filter(|found| !blocks.contains(&found.0));
        let operands = outside.flat_map(|found| &found.1.instructions).flat_map(register_operands);
        let registers =
            operands.filter_map(|operand| if let Reg::Virtual(used) = operand.reg { Some(used) } else { None });
        let is_inside = |used: &VReg| program.definitions[used.0 as usize].is_some_and(|at| blocks.contains(&at.0));
        registers
            .filter(|&used| program.storage(used) != Storage::Vector && is_inside(&used) && seen.insert(used))
            .collect()
    }

    /// Replaces a register's value by what later iterations leave there, unless it is older than `epoch`.
    pub(super) fn outrun(&mut self, register: VReg, epoch: u32, keeps_bit: bool, state: &mut State<'a>) {
        let Some(slot) = self.slots[register.0 as usize].filter(|slot| slot.origin != Origin::Undef) else { return };
        let is_steady = [slot.value.bits, slot.value.poison].iter().all(|term| term.is_const() || term.epoch() < epoch);
        let value = if is_steady { slot.value } else { self.overwritten(slot.value, keeps_bit) };
        self.slots[register.0 as usize] = Some(Slot { value, origin: Origin::Computed });
        if let Some(location) = self.location(register) {
            state.registers.write(location, value);
        }
    }

    /// The wave goes on round the loop until its last lane leaves.
    fn leave_loop(
        &mut self,
        wave: &Wave,
        divergence: &Divergence,
        opening: Opening<'a>,
        edge: &mut Edge<'a>,
    ) -> Result<()> {
        self.wave.uniformity.forget_since(opening.marks);
        let leaving = self.scalars_leaving(&divergence.blocks);
        for &register in &leaving {
            let keeps_bit = divergence.keeps_bit_in_loop(self.program, wave, register);
            self.outrun(register, opening.epoch, keeps_bit, &mut edge.state);
        }
        for (phi, value) in self.program.phis(divergence.join).zip(&mut edge.phis) {
            if result_of(phi).is_some_and(|result| wave.storage(result) != Storage::Vector) {
                let input = input_of(phi, divergence.branch).filter(|&input| wave.storage(input) != Storage::Vector);
                let left = input.and_then(|input| self.slots[input.0 as usize]).map(|slot| slot.value);
                *value = left
                    .filter(|left| left.width() == value.width())
                    .unwrap_or_else(|| self.overwritten(*value, false));
            }
        }
        self.lose_scalars(wave, &divergence.blocks, &mut edge.state)
    }

    /// A loop carries only this lane's part of a mask. Turns the values of a header's phis into that, or back.
    pub(in crate::symbolic) fn carry_masks(&mut self, header: BlockId, phis: &mut [Value<'a>], back: bool) {
        let divergences = self.program.wave.iter().flat_map(|wave| wave.divergences.iter().flatten());
        let collectors: Vec<_> = divergences.filter_map(|divergence| Some(divergence.repeats?.1)).collect();
        for (result, value) in self.program.phis(header).map(result_of).zip(phis) {
            let Some(mask) = result.filter(|&result| self.program.storage(result) == Storage::Mask) else { continue };
            let own = match collectors.contains(&mask) {
                // This lane has not left the loop.
                true => self.terms().truth(false).into(),
                false if back => *value,
                false => self.own_part(*value),
            };
            *value = if back { self.mask_with(own) } else { own };
        }
    }
}
