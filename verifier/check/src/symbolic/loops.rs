//! The three ways to run a loop: cut at its header, unrolled, or as the last attempt of a store-exclusive.

use mirtv_ir::{BlockId, Loop, Operand, Reg, Region, VReg};
use mirtv_machine::{Result, Storage, Value, blocks_of, has_mask, is_def, is_marker, is_phi, register_operands};

use super::executor::{Edge, Executor, role};
use super::registers::{Location, Supply};
use super::role::{Carried, Role};

/// The width of the value that says which header of an irreducible loop comes next.
const SELECTOR_BITS: u32 = 16;

impl<'a, R: Role<'a>> Executor<'_, '_, 'a, R> {
    pub(super) fn run_loop(&mut self, nest: &Loop) -> Result<()> {
        let blocks = blocks_of(&nest.body);
        self.afford(blocks.len())?;
        if self.waterfall(nest, &blocks)? {
            return Ok(());
        } else if self.is_retry_loop(nest, &blocks) && self.role.begin_retries() {
            return self.last_attempt(nest, &blocks);
        }
        let Some(times) = self.settings.unroll else { return self.cut(nest, &blocks) };
        for _ in 0..times {
            if nest.headers.iter().all(|header| self.incoming[header.0 as usize].is_empty()) {
                break;
            }
            self.iteration(nest)?;
        }
        nest.headers.iter().for_each(|header| self.incoming[header.0 as usize].clear());
        Ok(())
    }

    /// When loops are unrolled, a value that is used outside its loop depends on which iteration was the last.
    pub(super) fn mark_values_that_leave_loops(&mut self) {
        fn number(regions: &[Region], places: &mut [(usize, usize, usize)], next: &mut usize) {
            let (first, mut own) = (*next, Vec::new());
            for region in regions {
                match region {
                    Region::Block(block) => own.push((block.0 as usize, std::mem::replace(next, *next + 1))),
                    Region::Loop(nest) => number(&nest.body, places, next),
                }
            }
            own.into_iter().for_each(|(block, place)| places[block] = (place, first, *next));
        }
        let function = self.program.function;
        let mut places = vec![(0, 0, usize::MAX); function.blocks.len()];
        number(&self.program.schedule, &mut places, &mut 0);
        for (index, block) in function.blocks.iter().enumerate() {
            for instruction in &block.instructions {
                for (position, operand) in instruction.operands.iter().enumerate() {
                    let Operand::Reg(operand) = operand else { continue };
                    let Reg::Virtual(VReg(register)) = operand.reg else { continue };
                    let Some((defined_in, _)) = self.program.definitions[register as usize] else { continue };
                    let used_in = match instruction.operands.get(position + 1) {
                        Some(Operand::Block(from)) if is_phi(instruction) => from.0 as usize,
                        _ => index,
                    };
                    let (_, first, end) = places[defined_in.0 as usize];
                    self.mutable[register as usize] |= !(first..end).contains(&places[used_in].0);
                }
            }
        }
    }

    /// How many bits of each unit the blocks leave alone, and the mutable virtual registers that they write.
    pub(super) fn written_in(&self, blocks: &[BlockId]) -> Result<(Vec<u32>, Vec<Location>)> {
        let mut kept: Vec<u32> = self.arrivals.units.iter().map(|unit| unit.width).collect();
        let mut written = Vec::new();
        for instruction in blocks.iter().flat_map(|&block| &self.program.function.block(block).instructions) {
            if is_marker(instruction) && instruction.opcode != "KILL" {
                continue;
            } else if let Some(unit) = self.program.hidden_write(instruction) {
                kept[unit] = 0;
            } else if has_mask(instruction) {
                let is_routine = |it: &Operand| matches!(it, Operand::Symbol(callee) if self.program.routine(&callee.symbol).is_some());
                let by_call = match instruction.operands.iter().any(is_routine) {
                    true => self.program.kept_by_routine(instruction)?,
                    false => self.program.kept_by_call(instruction)?,
                };
                kept.iter_mut().zip(by_call).for_each(|(kept, by_call)| *kept = by_call.min(*kept));
                if self.program.model.opcode(instruction).is_some() {
                    continue;
                }
            }
            for operand in register_operands(instruction).filter(|operand| is_def(operand)) {
                match &operand.reg {
                    Reg::Physical(name) => self.program.register(name)?.units().for_each(|unit| kept[unit] = 0),
                    &Reg::Virtual(register) if self.mutable[register.0 as usize] => {
                        let location = Location::Virtual(register, self.program.slot_width(register)?);
                        written.extend((!written.contains(&location)).then_some(location));
                    }
                    _ => {}
                }
            }
        }
        Ok((kept, written))
    }

    /// The lane width of each of a header's phis, with a zero of its size.
    fn phi_shapes(&self, header: BlockId) -> Result<Vec<Carried<'a>>> {
        let results = self.program.phis(header).filter_map(|phi| register_operands(phi).next());
        let shape = |register: VReg| {
            let width =
                if self.program.storage(register) == Storage::Mask { 1 } else { self.program.width(register)? };
            let lane_bits = self.program.function.vreg(register).ty.map_or(width, |ty| ty.element().bits().min(width));
            Ok(Carried { value: self.terms().zero(width).into(), lane_bits })
        };
        results
            .filter_map(|result| if let Reg::Virtual(register) = result.reg { Some(shape(register)) } else { None })
            .collect()
    }

    /// Merges the edges into all the loop's headers, as if into one header that has the phis of them all and one more
    /// to say which was meant. Gives those values, then those of the `mutable` registers.
    fn gather(&mut self, nest: &Loop, shapes: &[Vec<Carried<'a>>], mutable: &[Location]) -> Option<Vec<Value<'a>>> {
        let mut edges = Vec::new();
        for (index, header) in nest.headers.iter().enumerate() {
            for Edge { state, mut phis } in std::mem::take(&mut self.incoming[header.0 as usize]) {
                self.carry_masks(*header, &mut phis, false);
                let mut all: Vec<_> = shapes.iter().flatten().map(|shape| shape.value).collect();
                let first: usize = shapes[..index].iter().map(Vec::len).sum();
                all.splice(first..first + phis.len(), phis);
                all.extend((shapes.len() > 1).then(|| Value::from(self.terms().int(SELECTOR_BITS, index as u64))));
                edges.push(Edge { state, phis: all });
            }
        }
        let mut values = self.merge(edges)?;
        values.extend(mutable.iter().map(|&location| self.state.registers.read(location, self.arrivals)));
        Some(values)
    }

    fn cut(&mut self, nest: &Loop, blocks: &[BlockId]) -> Result<()> {
        let (kept, mutable) = self.written_in(blocks)?;
        let shapes: Vec<_> = nest.headers.iter().map(|&header| self.phi_shapes(header)).collect::<Result<_>>()?;
        // Each edge to a header carries the phis of all.
        let edges: usize = nest.headers.iter().map(|&header| self.program.cfg.predecessors(header).len()).sum();
        self.afford(edges * (1 + shapes.iter().map(Vec::len).sum::<usize>()))?;
        let Some(values) = self.gather(nest, &shapes, &mutable) else { return self.regions(&nest.body) };
        let mut lanes = shapes.iter().flatten().map(|shape| shape.lane_bits);
        let mut carried: Vec<_> = values
            .into_iter()
            .map(|value| Carried { value, lane_bits: lanes.next().unwrap_or(value.width()) })
            .collect();
        self.line =
            self.program.function.block(nest.headers[0]).instructions.first().map_or(self.line, |first| first.line);
        let number = role!(self.enter_loop(&mut carried, kept.clone()));
        (self.state.private, self.state.update) = (Vec::new(), None);

        let mut values = carried.into_iter().map(|carried| carried.value);
        let phis: Vec<Vec<_>> = shapes.iter().map(|shapes| values.by_ref().take(shapes.len()).collect()).collect();
        let selector = (shapes.len() > 1).then(|| values.next()).flatten();
        mutable.iter().zip(values).for_each(|(&location, value)| self.state.registers.write(location, value));
        let mut remaining = self.terms().truth(true);
        for (index, (header, mut phis)) in nest.headers.iter().zip(phis).enumerate() {
            self.carry_masks(*header, &mut phis, true);
            let is_last = index + 1 == shapes.len();
            let chosen = selector
                .filter(|_| !is_last)
                .map_or(remaining, |selector| selector.bits.equals(selector.bits.like(index as u64)));
            remaining = remaining & !chosen;
            let mut state = self.state.clone();
            state.path = self.prover.paths.extend(state.path, chosen);
            self.incoming[header.0 as usize].push(Edge { state, phis });
        }
        let outer = std::mem::replace(&mut self.loop_keeps, kept);
        self.iteration(nest)?;
        self.loop_keeps = outer;
        if let (Some(values), Some(number)) = (self.gather(nest, &shapes, &mutable), number) {
            role!(self.repeat_loop(number, values));
        }
        Ok(())
    }

    /// Runs the body once. An edge to a header waits for the next iteration, even if that header has not had its turn.
    fn iteration(&mut self, nest: &Loop) -> Result<()> {
        let mut entering: Vec<_> =
            nest.headers.iter().map(|header| std::mem::take(&mut self.incoming[header.0 as usize])).collect();
        for region in &nest.body {
            let header = nest.headers.iter().position(|&header| *region == Region::Block(header));
            let Some(index) = header else {
                self.regions(std::slice::from_ref(region))?;
                continue;
            };
            let slot = nest.headers[index].0 as usize;
            let waiting = std::mem::replace(&mut self.incoming[slot], std::mem::take(&mut entering[index]));
            self.regions(std::slice::from_ref(region))?;
            self.incoming[slot].splice(..0, waiting);
        }
        Ok(())
    }

    fn is_retry_loop(&self, nest: &Loop, blocks: &[BlockId]) -> bool {
        let mut instructions = blocks.iter().flat_map(|&block| &self.program.function.block(block).instructions);
        matches!(nest.headers[..], [header] if self.program.phis(header).next().is_none())
            && nest.body.iter().all(|region| matches!(region, Region::Block(_)))
            && instructions.any(|instruction| self.program.model.isa.is_store_exclusive(instruction))
    }

    /// Failed attempts are no events, so only the last is run, from a state in which earlier ones may have changed
    /// any register that the loop writes.
    fn last_attempt(&mut self, nest: &Loop, blocks: &[BlockId]) -> Result<()> {
        let (header, (kept, mutable)) = (nest.headers[0], self.written_in(blocks)?);
        if !mutable.is_empty() {
            return mirtv_machine::unsupported("a store-exclusive loop that is not in SSA form");
        }
        for edge in &mut self.incoming[header.0 as usize] {
            edge.state.registers.lose(kept.clone(), Supply::Chance(self.program.side), self.role.epoch());
        }
        self.retrying = Some((header, Vec::new()));
        self.regions(&nest.body)?;
        let repeats = self.retrying.take().map_or_else(Vec::new, |retrying| retrying.1);
        role!(self.end_retries(&repeats))
    }
}
