//! What one lane's way through divergent control flow leaves out: `exec`, and what the wave does to scalar registers
//! while the lane waits.

use mirtv_ir::{BlockId, Instruction, Operand, Reg, VReg};
use mirtv_machine::{
    Divergence, Fault, Origin, Result, Side, Storage, Value, Wave, WaveAccess, Written, inputs, register_operands,
    unsupported, virtual_register,
};
use mirtv_term::Term;
use rustc_hash::FxHashSet;
use smallvec::SmallVec;

use super::uniformity::{EVERYWHERE, Scope};
use super::{Meaning, Shape};
use crate::simulation::Location;
use crate::simulation::run::Run;

/// How things stood when some lanes began to wait.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Opening<'a> {
    /// Which of the function's divergences it is. For a waterfall loop, its header.
    pub index: usize,
    pub exec: Value<'a>,
    /// For a loop.
    pub scope: Option<Scope>,
    /// What has no later epoch is the same in every iteration.
    pub epoch: Option<u32>,
}

/// How a thread has come to the header of a divergent loop, where it must be cut once.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
enum Approach {
    #[default]
    None,
    FromOutside,
    FromInside,
}

/// What a thread knows of the lanes that are not with it.
#[derive(Clone, Default)]
pub(in crate::simulation) struct Lanes<'a> {
    openings: Vec<Opening<'a>>,
    pub(super) waterfall: Option<Opening<'a>>,
    /// The condition on which it has come this far through its block.
    way: Option<Term<'a>>,
    approach: Approach,
    /// Where `exec` is a register, how many sets of lanes are waiting.
    pub cohorts: u8,
}

impl<'a> Lanes<'a> {
    fn all(&self) -> impl Iterator<Item = &Opening<'a>> {
        self.openings.iter().chain(&self.waterfall)
    }

    pub(super) fn scopes(&self) -> SmallVec<[Scope; 4]> {
        [EVERYWHERE].into_iter().chain(self.all().filter_map(|opening| opening.scope)).collect()
    }

    pub fn passes(&mut self, condition: Term<'a>) {
        self.way = Some(self.way.map_or(condition, |way| way & condition));
    }

    pub fn can_join(&self, other: &Self) -> bool {
        self.way == other.way && self.all().map(|it| it.index).eq(other.all().map(|it| it.index))
    }

    /// Makes it `other` where `condition` holds.
    pub fn join(&mut self, condition: Term<'a>, other: &Self) {
        for (ours, theirs) in self.openings.iter_mut().chain(&mut self.waterfall).zip(other.all()) {
            ours.exec = Value::select(condition, theirs.exec, ours.exec);
            (ours.scope, ours.epoch) = (ours.scope.max(theirs.scope), ours.epoch.min(theirs.epoch));
        }
        self.approach = self.approach.max(other.approach);
    }

    /// Whether a header that has only terms before `epoch` may be made of it.
    pub fn cut(&mut self, epoch: u32) -> bool {
        let is_first = std::mem::take(&mut self.approach) != Approach::FromInside;
        is_first && self.way.is_none() && self.all().all(|opening| opening.exec.bits.epoch() < epoch)
    }

    pub fn is_as_at(&self, header: &Self) -> bool {
        self.all().eq(header.all()) && self.cohorts == header.cohorts
    }
}

fn result_of(phi: &Instruction) -> Option<VReg> {
    virtual_register(phi.operands.first()?)
}

fn input_of(phi: &Instruction, from: BlockId) -> Option<VReg> {
    virtual_register(
        &phi.operands[phi.operands.iter().position(|operand| *operand == Operand::Block(from))?.checked_sub(1)?],
    )
}

impl<'a> Run<'_, '_, '_, 'a> {
    /// Amends the thread and the values of the `phis`, on the way from one block to another.
    pub(in crate::simulation) fn steer(&mut self, from: BlockId, to: BlockId, phis: &mut [Value<'a>]) -> Result<()> {
        let way = self.thread().lanes.way.take();
        let Some(wave) = &self.program.wave else { return Ok(()) };
        for (phi, value) in self.program.phis(to).zip(&mut *phis) {
            if result_of(phi).is_some_and(|result| self.is_whole_scalar(result)) {
                *value = self.in_lane(*value, None);
            }
        }
        if self.simulation.follows_exec() {
            return Ok(());
        }
        let divergences = wave.divergences.as_ref().map_err(|why| Fault::Stuck(why))?;
        for (index, divergence) in divergences.iter().enumerate().filter(|found| found.1.branch == from) {
            if divergence.repeats.is_none() {
                self.open(index, None);
            }
            match (divergence.repeats.is_some(), divergence.join == to) {
                (true, true) => self.leave_loop(wave, index, divergence, phis)?,
                (false, true) => self.skip(wave, divergence, phis)?,
                (_, false) => self.follow(way),
            }
        }
        for (index, divergence) in divergences.iter().enumerate() {
            if divergence.repeats.is_some_and(|repeats| repeats.0 == to) {
                let is_new = divergence.branch != from;
                self.thread().lanes.approach = if is_new { Approach::FromOutside } else { Approach::FromInside };
                if is_new {
                    let scope = self.simulation.next_serial();
                    self.open(index, Some(scope));
                }
            } else if divergence.join == to {
                let place = self.opening(index)?;
                let exec = self.thread().lanes.openings.remove(place).exec;
                self.put_exec(exec);
            }
        }
        self.leave_waterfall(wave, to)?;
        if let Some(Shape::Plain) = self.shape(to) {
            // A loop carries only this lane's part of a mask, and this lane has not left the loop.
            let collects = |mask| divergences.iter().any(|it| it.repeats.is_some_and(|repeats| repeats.1 == mask));
            for (phi, value) in self.program.phis(to).zip(phis) {
                if let Some(mask) = result_of(phi).filter(|&result| wave.storage(result) == Storage::Mask) {
                    *value = if collects(mask) {
                        self.simulation.terms().truth(false).into()
                    } else {
                        self.own_part(*value)
                    };
                }
            }
        }
        Ok(())
    }

    pub(super) fn shape(&self, header: BlockId) -> Option<&Shape<'a>> {
        self.simulation.waves.as_ref()?.loops[self.side as usize].get(&header)
    }

    /// What a phi gives, once the ways into its block have been joined in `value`.
    pub(in crate::simulation) fn joined(&mut self, result: VReg, value: Value<'a>) -> Value<'a> {
        match self.program.storage(result) {
            Storage::Vector => return value,
            Storage::Mask if value.width() == 1 => return self.mask_with(value),
            _ => [value.bits, value.poison].into_iter().for_each(|term| self.declare_uniform(term)),
        }
        value
    }

    /// For a thread that goes on in a divergent loop without a cut: it no longer stands for every iteration.
    pub(in crate::simulation) fn pass_header(&mut self) {
        let lanes = &mut self.state.threads[self.side as usize].lanes;
        if std::mem::take(&mut lanes.approach) != Approach::None {
            lanes.openings.iter_mut().for_each(|opening| opening.epoch = None);
            self.simulation.is_partial |= !self.state.is_scratch;
        }
    }

    /// Whether what is written to a register is taken from the first lane.
    pub(in crate::simulation) fn is_whole_scalar(&self, register: VReg) -> bool {
        self.program.storage(register) != Storage::Vector && !self.program.is_narrow_mask(register)
    }

    fn open(&mut self, index: usize, scope: Option<Scope>) {
        let opening = Opening { index, exec: self.whole_exec(), scope, epoch: Some(self.state.epoch) };
        self.thread().lanes.openings.push(opening);
    }

    fn opening(&mut self, index: usize) -> Result<usize> {
        let place = self.thread().lanes.openings.iter().position(|opening| opening.index == index);
        place.ok_or(Fault::Stuck("lanes rejoin that have not parted"))
    }

    /// Switches off the lanes that do not go this lane's `way`.
    fn follow(&mut self, way: Option<Term<'a>>) {
        if let Some(condition) = way.filter(|way| !way.is_const()) {
            let (whole, size) = (self.whole_exec(), self.wave_size());
            let exec = self.shared().variable(Meaning::Following(condition, whole.bits.trunc(size)), size);
            self.put_exec(whole.insert(0, exec.into()));
        }
    }

    /// Loses the physical scalar registers that the blocks write.
    pub(super) fn lose_scalars(&mut self, wave: &Wave, blocks: &[BlockId]) -> Result<()> {
        let Written { kept, redefined } = self.program.written_in(blocks)?;
        if redefined.iter().any(|&register| wave.storage(register) != Storage::Vector) {
            return unsupported("a scalar register with several definitions under divergent control flow");
        }
        for (unit, info) in self.program.model.units.iter().enumerate() {
            if kept[unit] < info.width && unit != wave.exec && wave.simt.is_scalar(unit) {
                self.lose(unit, kept[unit], None);
            }
        }
        Ok(())
    }

    /// What the wave has left in place of this lane's `value`.
    fn overwritten(&mut self, value: Value<'a>, keeps_bit: bool) -> Value<'a> {
        if keeps_bit {
            return self.mask_with(self.own_part(value));
        }
        let bits = self.any_scalar(value.width());
        // Only the output need be taken at its worst.
        let may_be_poison = self.side == Side::After && self.program.has_generic_opcodes;
        Value { bits, poison: if may_be_poison { self.any_scalar(value.width()) } else { bits.like(0) } }
    }

    /// `None` if it is undefined or forgotten.
    fn held(&mut self, register: VReg) -> Option<Value<'a>> {
        let slot = self.thread().cells.get(&Location::Virtual(register));
        slot.filter(|slot| slot.origin != Origin::Undef).map(|slot| slot.value)
    }

    /// The wave runs the blocks that this lane skips, unless all lanes do, and then its phis take their other inputs.
    fn skip(&mut self, wave: &Wave, divergence: &Divergence, phis: &mut [Value<'a>]) -> Result<()> {
        for (phi, value) in self.program.phis(divergence.join).zip(phis) {
            let Some(result) = result_of(phi).filter(|&result| wave.storage(result) != Storage::Vector) else {
                continue;
            };
            let mut origins =
                inputs(phi).iter().step_by(2).map(|input| Some(wave.origin(self.program, virtual_register(input)?)));
            let own = input_of(phi, divergence.branch);
            let own_origin = own.map(|own| wave.origin(self.program, own));
            let is_undef = own.is_some_and(|own| self.is_undefined(own));
            if !is_undef && !origins.all(|origin| origin.is_some() && origin == own_origin) {
                let is_mask = wave.storage(result) == Storage::Mask;
                *value = self.overwritten(*value, is_mask && divergence.keeps_bit_of_phi(self.program, wave, phi));
            }
        }
        self.lose_scalars(wave, &divergence.blocks)
    }

    fn is_undefined(&self, register: VReg) -> bool {
        match self.state.thread(self.side).cells.get(&Location::Virtual(register)) {
            Some(slot) => slot.origin == Origin::Undef,
            None => self.program.definitions[register.0 as usize].is_none(),
        }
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

    /// Replaces a register's value by what later iterations leave there, unless it has no later epoch than `epoch`.
    pub(super) fn outrun(&mut self, register: VReg, epoch: Option<u32>, keeps_bit: bool) {
        let Some(old) = self.held(register) else { return };
        let is_steady = [old.bits, old.poison].iter().all(|term| term.is_const() || Some(term.epoch()) <= epoch);
        let value = if is_steady { old } else { self.overwritten(old, keeps_bit) };
        self.put(Location::Virtual(register), Some(value.into()));
    }

    /// The wave goes on round the loop until its last lane leaves.
    fn leave_loop(&mut self, wave: &Wave, index: usize, divergence: &Divergence, phis: &mut [Value<'a>]) -> Result<()> {
        let place = self.opening(index)?;
        let opening = &mut self.thread().lanes.openings[place];
        opening.scope = None;
        let epoch = opening.epoch;
        for register in self.scalars_leaving(&divergence.blocks) {
            self.outrun(register, epoch, divergence.keeps_bit_in_loop(self.program, wave, register));
        }
        for (phi, value) in self.program.phis(divergence.join).zip(phis) {
            if result_of(phi).is_some_and(|result| wave.storage(result) != Storage::Vector) {
                let input = input_of(phi, divergence.branch).filter(|&input| wave.storage(input) != Storage::Vector);
                let left = input.and_then(|input| self.held(input)).filter(|left| left.width() == value.width());
                *value = left.unwrap_or_else(|| self.overwritten(*value, false));
            }
        }
        self.lose_scalars(wave, &divergence.blocks)
    }
}
