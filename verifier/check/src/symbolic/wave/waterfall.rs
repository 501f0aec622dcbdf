//! Waterfall loops, which run a body once for each distinct value of something that has to be scalar.
//!
//! The header reads the first active lane's value and narrows `exec`, and the end of the body strikes those lanes off.
//! Both are *rehearsed* for any iteration, to show that a lane is struck off just when it runs, and that the first one
//! always does. So each lane runs the body exactly once, however many values there are. The proof then follows that one
//! iteration, in which a scalar is the lane's own value if running implies that the two are equal.

use mirtv_ir::{BlockId, Instruction, Loop, Reg};
use mirtv_machine::{
    Fault, MaskOp, Result, Side, Value, Wave, WaveAccess, is_def, is_marker, is_phi, register_operands,
};
use mirtv_term::{Term, substitute};
use rustc_hash::FxHashMap;

use crate::symbolic::executor::{Edge, Executor, role};
use crate::symbolic::role::Role;

pub enum Phase<'a> {
    /// With each value that was read from the first lane: a variable for it, and this lane's own.
    Rehearsal(Vec<(Term<'a>, Term<'a>)>),
    /// With the lanes that entered the loop.
    Body(Term<'a>),
}

const IRREGULAR: Fault = Fault::Stuck("a waterfall loop has an unknown shape");

struct Shape<'a> {
    header: BlockId,
    body: BlockId,
    latch: BlockId,
    exit: BlockId,
    /// The instructions that strike lanes off.
    closing: &'a [Instruction],
}

impl<'a, R: Role<'a>> Executor<'_, '_, 'a, R> {
    pub(in crate::symbolic) fn is_rehearsing(&self) -> bool {
        matches!(self.wave.waterfall, Some(Phase::Rehearsal(_)))
    }

    /// A header runs once for each value, so it may have no effect.
    pub(in crate::symbolic) fn refuse_if_rehearsing(&self) -> Result<()> {
        if self.is_rehearsing() { Err(IRREGULAR) } else { Ok(()) }
    }

    pub(super) fn in_lane_of_waterfall(&mut self, own: Value<'a>, is_first: bool) -> Value<'a> {
        if self.program.side == Side::After && !own.poison.is_zero() {
            role!(self.undefined_if(own.poison.nonzero(), "a waterfall loop over poison"));
        }
        let there = self.any_scalar(own.width());
        if let (Some(Phase::Rehearsal(read)), true) = (&mut self.wave.waterfall, is_first) {
            read.push((there, own.bits));
        }
        there.into()
    }

    fn shape(&self, wave: &Wave, nest: &Loop, blocks: &[BlockId]) -> Option<Shape<'a>> {
        let (program, function) = (self.program, self.program.function);
        let (&[header], &latch) = (&nest.headers[..], blocks.last()?) else { return None };
        let exit = *program.cfg.successors(latch).iter().find(|to| !blocks.contains(to))?;
        let &[body] = program.cfg.successors(header) else { return None };
        let writes_exec = |instruction: &Instruction| {
            register_operands(instruction).filter(|operand| is_def(operand)).any(|operand| match &operand.reg {
                Reg::Physical(name) => {
                    program.model.register(name).is_none_or(|found| found.units().any(|unit| unit == wave.exec))
                }
                _ => false,
            })
        };
        let last = &function.block(latch).instructions;
        let branch = last.iter().position(|found| wave.simt.mask_op(found) == Some(MaskOp::Waterfall))?;
        let start = last.iter().position(writes_exec).filter(|&start| start < branch)?;
        let closing = &last[start..branch];
        let is_from_body = |operand: &mirtv_ir::RegOperand| match operand.reg {
            Reg::Virtual(used) => program.definitions[used.0 as usize].is_none_or(|at| blocks[1..].contains(&at.0)),
            Reg::Physical(ref name) => !is_def(operand) && !name.starts_with(&*program.model.units[wave.exec].name),
            Reg::None => false,
        };
        let stays_inside = |&block: &BlockId| {
            program.cfg.successors(block).iter().all(|to| blocks[1..].contains(to))
                && (block == header || !function.block(block).instructions.iter().any(writes_exec))
        };
        let restores = function.block(exit).instructions.iter().find(|found| !is_marker(found))?;
        // The rehearsal takes it that every waiting lane runs all of the header.
        let mut once_narrowed =
            function.block(header).instructions.iter().skip_while(|found| !writes_exec(found)).skip(1);
        let fits = blocks[..blocks.len() - 1].iter().all(stays_inside)
            && once_narrowed.all(|found| !register_operands(found).any(is_def))
            && program.cfg.successors(latch).len() == 2
            && program.cfg.predecessors(exit) == [latch]
            && last[branch].operands.first() == Some(&mirtv_ir::Operand::Block(header))
            && closing.iter().all(|found| writes_exec(found) && !register_operands(found).any(is_from_body))
            && !last[branch..].iter().any(writes_exec)
            && !is_phi(restores)
            && wave.simt.mask_op(restores) == Some(MaskOp::Copy)
            && wave.is_exec(program, &restores.operands[0])
            && register_operands(restores).skip(1).all(|from| matches!(from.reg, Reg::Virtual(_)));
        (fits && header != latch).then_some(Shape { header, body, latch, exit, closing })
    }

    fn own_exec_bit(&self) -> Value<'a> {
        let exec = self.state.registers.read(self.exec_location(), self.arrivals);
        self.own_part(exec.extract(0, self.wave_size()))
    }

    fn set_exec(&mut self, whole: Value<'a>, own: Term<'a>) {
        let mask = self.mask_with(own.into());
        self.state.registers.write(self.exec_location(), whole.insert(0, mask));
    }

    /// Runs the header, and gives what it reads that equals this lane's own value whenever this lane runs the body.
    fn rehearse(
        &mut self,
        nest: &Loop,
        shape: &Shape<'a>,
        phis: Vec<Value<'a>>,
    ) -> Result<FxHashMap<Term<'a>, Term<'a>>> {
        let (terms, waits) = (self.terms(), self.terms().marked_var(1, self.role.epoch(), false));
        let body = Phase::Body(self.steered_exec());
        self.set_exec(self.state.registers.read(self.exec_location(), self.arrivals), waits);
        self.wave.waterfall = Some(Phase::Rehearsal(Vec::new()));
        let phis = phis.iter().map(|phi| terms.marked_var(phi.width(), self.role.epoch(), false).into()).collect();
        self.incoming[shape.header.0 as usize].push(Edge { state: self.state.clone(), phis });
        self.regions(&nest.body[..1])?;
        let (runs, entering) = (self.own_exec_bit(), self.state.clone());
        shape.closing.iter().try_for_each(|instruction| self.step(shape.latch, instruction).run().map(drop))?;
        let remains = self.own_exec_bit();
        self.state = entering;
        let Some(Phase::Rehearsal(mut read)) = self.wave.waterfall.replace(body) else { return Err(IRREGULAR) };
        let is_first = waits & terms.all(read.iter().map(|(first, own)| first.equals(*own)));
        let runs_once = runs.bits.implies(waits) & remains.bits.equals(waits & !runs.bits);
        if !self.prover.is_valid(runs_once & is_first.implies(runs.bits)) {
            return Err(Fault::Stuck("could not prove that each lane runs a waterfall loop's body once"));
        } else if self.program.side == Side::After && !(runs.poison | remains.poison).is_zero() {
            role!(self.undefined_if(runs.poison | remains.poison, "a waterfall loop over poison"));
        }
        read.retain(|(first, own)| self.prover.is_valid(runs.bits.implies(first.equals(*own))));
        Ok(read.into_iter().collect())
    }

    /// Runs the loop if it is a waterfall, and says whether it is.
    pub(in crate::symbolic) fn waterfall(&mut self, nest: &Loop, blocks: &[BlockId]) -> Result<bool> {
        let (program, Some(wave), Some(&latch)) = (self.program, &self.program.wave, blocks.last()) else {
            return Ok(false);
        };
        let closes = |found: &Instruction| wave.simt.mask_op(found) == Some(MaskOp::Waterfall);
        if !program.function.block(latch).instructions.iter().any(closes) {
            return Ok(false);
        }
        let shape =
            self.shape(wave, nest, blocks).filter(|_| self.written_in(blocks).is_ok_and(|found| found.1.is_empty()));
        let shape = shape.ok_or(IRREGULAR)?;
        let edges = std::mem::take(&mut self.incoming[shape.header.0 as usize]);
        let Some(phis) = self.merge(edges) else { return self.regions(&nest.body).map(|()| true) };
        let (exec, marks) =
            (self.state.registers.read(self.exec_location(), self.arrivals), self.wave.uniformity.now());
        self.lose_all_written(wave, blocks, &[shape.header])?;
        let own = self.rehearse(nest, &shape, phis)?;
        own.values().for_each(|&value| self.declare_uniform(value));
        let is_in_header = |&register: &usize| program.definitions[register].is_some_and(|at| at.0 == shape.header);
        for register in (0..self.slots.len()).filter(is_in_header) {
            let Some(mut slot) = self.slots[register] else { continue };
            let was_uniform = self.is_uniform(slot.value.bits);
            slot.value.bits = substitute(slot.value.bits, &own);
            self.slots[register] = Some(slot);
            if was_uniform {
                self.declare_uniform(slot.value.bits);
            }
        }
        self.lose_all_written(wave, &[shape.header], &[])?;
        self.set_exec(exec, self.terms().truth(true));
        self.incoming[shape.body.0 as usize].last_mut().ok_or(IRREGULAR)?.state = self.state.clone();
        self.retrying = Some((shape.header, Vec::new()));
        self.regions(&nest.body[1..])?;
        (self.retrying, self.wave.waterfall) = (None, None);
        self.wave.uniformity.forget_since(marks);
        if let Some(mut edge) = self.incoming[shape.exit.0 as usize].pop() {
            self.scalars_leaving(blocks)
                .into_iter()
                .for_each(|register| self.outrun(register, 0, false, &mut edge.state));
            self.lose_scalars(wave, blocks, &mut edge.state)?;
            edge.state.registers.write(self.exec_location(), exec);
            self.incoming[shape.exit.0 as usize].push(edge);
        }
        Ok(true)
    }

    /// Loses the scalar units that `blocks` write. Those of `repeated` run many times in each lane, so they may write
    /// no vector unit.
    fn lose_all_written(&mut self, wave: &Wave, blocks: &[BlockId], repeated: &[BlockId]) -> Result<()> {
        let (kept, _) = self.written_in(repeated)?;
        if kept.iter().enumerate().any(|(unit, &kept)| kept == 0 && !wave.simt.is_scalar(unit)) {
            return Err(IRREGULAR);
        }
        let mut state = self.state.clone();
        self.lose_scalars(wave, blocks, &mut state)?;
        self.state = state;
        Ok(())
    }
}
