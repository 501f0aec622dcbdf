//! Waterfall loops, which run a body once for each distinct value of something that has to be scalar.
//!
//! The header reads the first active lane's value and narrows `exec`, and the end of the body strikes those lanes off.
//! Both are *rehearsed* for any iteration, to show that a lane is struck off just when it runs, and that the first one
//! always does. So each lane runs the body exactly once, however many values there are. The proof then follows that one
//! iteration, in which a scalar is the lane's own value if running implies that the two are equal.

use std::rc::Rc;

use mirtv_ir::{BlockId, Instruction};
use mirtv_machine::{Fault, Machine, Result, Side, Value, Waterfall, Wave, WaveAccess, is_phi, virtual_register};
use mirtv_term::{Term, substitute};
use rustc_hash::FxHashMap;

use super::Shape;
use super::divergence::Opening;
use crate::simulation::Location;
use crate::simulation::run::Run;

const IRREGULAR: Fault = Fault::Stuck("a waterfall loop has an unknown shape");
const OVER_POISON: &str = "a waterfall loop over poison";

impl<'a> Run<'_, '_, '_, 'a> {
    /// A header runs once for each value, so it may have no effect.
    pub(in crate::simulation) fn refuse_if_rehearsing(&self) -> Result<()> {
        if self.first_reads.is_some() { Err(IRREGULAR) } else { Ok(()) }
    }

    pub(super) fn in_lane_of_waterfall(&mut self, own: Value<'a>, is_first: bool) -> Value<'a> {
        self.forbid_poison(own.poison.nonzero());
        let there = self.any_scalar(own.width());
        if let (Some(read), true) = (&mut self.first_reads, is_first) {
            read.push((there, own.bits));
        }
        there.into()
    }

    fn forbid_poison(&mut self, poison: Term<'a>) {
        if self.side == Side::After {
            self.forbid(poison, OVER_POISON);
        }
    }

    fn own_exec_bit(&mut self) -> Value<'a> {
        let exec = self.whole_exec();
        self.own_part(exec.extract(0, self.wave_size()))
    }

    fn set_exec(&mut self, whole: Value<'a>, own: Term<'a>) {
        let mask = self.mask_with(own.into());
        self.put_exec(whole.insert(0, mask));
    }

    fn run_straight(&mut self, block: BlockId, code: &'a [Instruction]) -> Result<()> {
        for instruction in code.iter().filter(|found| !is_phi(found)) {
            if self.execution(block, instruction).run()?.leaves {
                return Err(IRREGULAR);
            }
        }
        Ok(())
    }

    /// Runs the header, and gives what it reads that equals this lane's own value whenever this lane runs the body.
    fn rehearse(&mut self, shape: &Waterfall<'a>) -> Result<FxHashMap<Term<'a>, Term<'a>>> {
        let (program, header, waits, exec) = (self.program, shape.blocks[0], self.fresh(1), self.whole_exec());
        self.set_exec(exec, waits);
        self.first_reads = Some(Vec::new());
        for result in program.phis(header).filter_map(|phi| virtual_register(phi.operands.first()?)) {
            let any = self.joined(result, self.fresh(program.slot_width(result)?).into());
            self.set_slot(result, any.into());
        }
        self.run_straight(header, &program.function.block(header).instructions)?;
        let (runs, entering) = (self.own_exec_bit(), self.thread().cells.clone());
        self.run_straight(shape.latch, shape.closing)?;
        let remains = self.own_exec_bit();
        self.thread().cells = entering;
        self.forbid_poison(runs.poison | remains.poison);
        let (mut read, prover) = (self.first_reads.take().unwrap_or_default(), &mut self.simulation.prover);
        let is_first = waits & waits.terms().all(read.iter().map(|(first, own)| first.equals(*own)));
        let runs_once = runs.bits.implies(waits) & remains.bits.equals(waits & !runs.bits);
        if !prover.is_valid(runs_once & is_first.implies(runs.bits)) {
            return Err(Fault::Stuck("could not prove that each lane runs a waterfall loop's body once"));
        }
        read.retain(|(first, own)| prover.is_valid(runs.bits.implies(first.equals(*own))));
        Ok(read.into_iter().collect())
    }

    fn waterfall(&self, header: BlockId) -> Result<Option<Rc<Waterfall<'a>>>> {
        match self.shape(header) {
            Some(Shape::Waterfall(shape)) => shape.clone().map(Some).ok_or(IRREGULAR),
            _ => Ok(None),
        }
    }

    /// If the block is the header of a waterfall loop, runs it, and gives the body to go on with.
    pub(in crate::simulation) fn enter_waterfall(&mut self, header: BlockId) -> Result<Option<BlockId>> {
        let (program, Some(wave), Some(shape)) = (self.program, &self.program.wave, self.waterfall(header)?) else {
            return Ok(None);
        };
        let (exec, scope) = (self.whole_exec(), Some(self.simulation.next_serial()));
        let opening = Opening { index: header.0 as usize, exec, scope, epoch: None };
        if self.thread().lanes.waterfall.replace(opening).is_some() {
            return Err(IRREGULAR);
        }
        self.lose_scalars(wave, &shape.blocks)?;
        let own = self.rehearse(&shape)?;
        own.values().for_each(|&value| self.declare_uniform(value));
        let code = program.function.block(header).instructions.iter();
        for register in code.flat_map(|found| &found.operands[..found.defs]).filter_map(virtual_register) {
            let Some(mut slot) = self.thread().cells.get(&Location::Virtual(register)).copied() else { continue };
            let was_uniform = self.is_uniform(slot.value.bits);
            slot.value.bits = substitute(slot.value.bits, &own);
            self.put(Location::Virtual(register), Some(slot));
            if was_uniform {
                self.declare_uniform(slot.value.bits);
            }
        }
        self.lose_scalars(wave, &[header])?;
        self.set_exec(exec, self.simulation.terms().truth(true));
        Ok(Some(shape.body))
    }

    /// Whether a branch would begin another iteration, which this lane sits out.
    pub(in crate::simulation) fn repeats_waterfall(&self, to: BlockId) -> bool {
        self.state.thread(self.side).lanes.waterfall.is_some_and(|entered| entered.index == to.0 as usize)
    }

    pub(super) fn leave_waterfall(&mut self, wave: &Wave, to: BlockId) -> Result<()> {
        let Some(entered) = self.thread().lanes.waterfall else { return Ok(()) };
        if let Some(shape) = self.waterfall(BlockId(entered.index as u32))?.filter(|shape| shape.exit == to) {
            self.thread().lanes.waterfall = None;
            self.scalars_leaving(&shape.blocks).into_iter().for_each(|register| self.outrun(register, None, false));
            self.lose_scalars(wave, &shape.blocks)?;
            self.put_exec(entered.exec);
        }
        Ok(())
    }
}
