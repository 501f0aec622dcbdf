//! Which words of which locations may still be read. The walk forgets the rest.

use std::borrow::Cow;
use std::collections::BTreeSet;

use mirtv_check::simulation::{Location, Place, Thread, is_vector};
use mirtv_ir::{BlockId, Instruction, MemFlags, Operand, Reg, RegFlags, RegOperand, StackId, Symbol};
use mirtv_machine::frame::{saved_register, stack_operands};
use mirtv_machine::{Program, Reach, Register, has_mask, is_def, is_marker, is_phi, register_operands};
use rustc_hash::FxHashMap;

pub const WORD: u32 = 32;

/// A bit for each word of each location. The last stands for all from there up.
pub type Live = FxHashMap<Location, u64>;

const ALL: u64 = u64::MAX;

pub struct Liveness {
    /// By block: after its phis, and at its end.
    at_start: Vec<Live>,
    at_end: Vec<Live>,
    /// What is never forgotten.
    always: Vec<Location>,
    /// What is seen when the function is left.
    on_leaving: Vec<(Location, u64)>,
    /// The vector units that allocated code names. Lanes that are switched off may need any of them.
    vectors: Vec<Location>,
    /// What lanes may need once they are switched on again.
    at_rejoins: Live,
}

/// The words that some bits touch.
fn touched(low: u32, width: u32) -> u64 {
    let below = |words: u32| 1u64.checked_shl(words).map_or(ALL, |bit| bit - 1);
    below((low + width).div_ceil(WORD)) & !below((low / WORD).min(63))
}

/// The words that some bits fill, in something of `whole` bits.
fn filled(low: u32, width: u32, whole: u32) -> u64 {
    let end = if low + width >= whole { 64 * WORD } else { (low + width) / WORD * WORD };
    let start = low.next_multiple_of(WORD);
    if start < end { touched(start, end - start) } else { 0 }
}

fn parts(register: &Register) -> impl Iterator<Item = (Location, u64)> {
    register.parts.iter().filter_map(|part| Some((Location::Unit(part.unit?), touched(part.low, part.width))))
}

fn sub_register(program: &Program, operand: &RegOperand) -> Option<(u32, u32)> {
    let Reg::Virtual(register) = operand.reg else { return None };
    program.model.isa.sub_register(operand.sub.as_ref()?, program.function.vreg(register).class.as_deref())
}

fn read_by(program: &Program, operand: &RegOperand, mut read: impl FnMut(Location, u64)) {
    match &operand.reg {
        Reg::Virtual(_) if operand.flags.contains(RegFlags::UNDEF) => {}
        &Reg::Virtual(register) => read(
            Location::Virtual(register),
            sub_register(program, operand).map_or(ALL, |(low, width)| touched(low, width)),
        ),
        Reg::Physical(name) => {
            program.model.register(name).into_iter().flat_map(parts).for_each(|(at, words)| read(at, words))
        }
        Reg::None => {}
    }
}

fn kill(live: &mut Live, location: Location, words: u64) {
    if let Some(left) = live.get_mut(&location) {
        *left &= !words;
        if *left == 0 {
            live.remove(&location);
        }
    }
}

impl Liveness {
    /// Turns what is live after an instruction into what is live before it.
    fn step_back<'a>(&self, program: &Program<'a>, instruction: &'a Instruction, live: &mut Live) {
        if is_marker(instruction) && instruction.opcode != "KILL" {
            return;
        }
        let (model, is_sure) =
            (program.model, program.model.isa.predicate(instruction).is_none() && instruction.opcode != "KILL");
        if is_sure
            && has_mask(instruction)
            && let Ok(kept) = program.kept_by_call(instruction)
        {
            live.retain(|location, _| !matches!(location, &Location::Unit(unit) if kept[unit] == 0));
        }
        for result in register_operands(instruction).filter(|operand| is_def(operand)) {
            match &result.reg {
                &Reg::Virtual(register)
                    if is_sure || register_operands(instruction).any(|it| it.tied_def.is_some()) =>
                {
                    let part = sub_register(program, result).filter(|_| !result.flags.contains(RegFlags::UNDEF));
                    let whole = program.width(register).unwrap_or(0);
                    kill(live, Location::Virtual(register), part.map_or(ALL, |(low, width)| filled(low, width, whole)));
                }
                Reg::Physical(name) if is_sure => {
                    for part in model.register(name).into_iter().flat_map(|register| &register.parts) {
                        let Some((unit, info)) = part.unit.map(|unit| (unit, &model.units[unit])) else { continue };
                        if !result.flags.contains(RegFlags::IMPLICIT) || info.width <= 8 {
                            let words =
                                if info.partial_writes_clear { ALL } else { filled(part.low, part.width, info.width) };
                            kill(live, Location::Unit(unit), words);
                        }
                    }
                }
                _ => {}
            }
        }
        let mut is_described = false;
        for access in &instruction.memory {
            let Some(Symbol::Stack(id)) = access.symbol else { continue };
            let size = program.function.stack[id.0 as usize].size;
            is_described = true;
            if access.flags.contains(MemFlags::LOAD) {
                live.insert(Location::Slot(id), ALL);
            } else if is_sure && access.ty.is_some_and(|ty| u64::from(ty.bits()) >= 8 * size) {
                live.remove(&Location::Slot(id));
            }
        }
        live.extend(stack_operands(instruction).filter(|_| !is_described).map(|id| (Location::Slot(id), ALL)));
        let mut read = |location, words| *live.entry(location).or_default() |= words;
        // An implicit use of a whole register beside a part of it only keeps the rest alive for LLVM.
        let is_idle = |operand: &RegOperand| {
            let Reg::Physical(name) = &operand.reg else { return false };
            let mut explicit = program.physical(instruction).filter(|it| !it.0.flags.contains(RegFlags::IMPLICIT));
            operand.flags.contains(RegFlags::IMPLICIT)
                && instruction.defs > 0
                && is_sure
                && model.register(name).is_some_and(|whole| explicit.any(|part| part.2.overlaps(whole)))
                && model.opcode(instruction).is_some()
        };
        register_operands(instruction)
            .filter(|it| !is_def(it) && !is_idle(it))
            .for_each(|it| read_by(program, it, &mut read));
        if !self.vectors.is_empty() && program.wave.as_ref().is_some_and(|wave| wave.steers(program, instruction)) {
            self.vectors.iter().for_each(|&location| read(location, ALL));
        }
        // An unwinder reads at a call what the caller expects back.
        if model.is_return(instruction) || mirtv_machine::has_mask(instruction) && program.has_prologue() {
            self.on_leaving.iter().for_each(|&(location, words)| read(location, words));
        }
    }

    fn before(&self, program: &Program, block: BlockId, index: usize) -> Live {
        let mut live = self.at_end[block.0 as usize].clone();
        let code = program.function.block(block).instructions.iter().skip(index).filter(|found| !is_phi(found));
        code.collect::<Vec<_>>()
            .into_iter()
            .rev()
            .for_each(|instruction| self.step_back(program, instruction, &mut live));
        live.extend(self.always.iter().map(|&location| (location, ALL)));
        live
    }

    /// Stops short if the budget runs out, which ends the walk too.
    pub fn of(program: &Program, budget: &mirtv_solver::Budget) -> Liveness {
        let (function, model) = (program.function, program.model);
        let registers = |names: &[mirtv_ir::Name]| {
            names.iter().filter_map(|name| model.register(name)).flat_map(parts).collect::<Vec<_>>()
        };
        let reserved = (0..model.units.len()).filter(|&unit| model.units[unit].reserved).map(Location::Unit);
        let saved = (0..).map(StackId).zip(&function.stack).filter(|found| saved_register(found.1).is_some());
        let mut always: Vec<_> = reserved.chain(saved.map(|found| Location::Slot(found.0))).collect();
        always.extend(registers(&program.convention.reserved).into_iter().map(|part| part.0));
        always.push(Location::Slot(mirtv_check::simulation::ARGUMENTS));
        always.extend(program.loose_values.iter().map(|&register| Location::Virtual(register)));
        let mut on_leaving = registers(if program.allocated && program.placement.layout.is_none() {
            program.kept_for_caller()
        } else {
            &[]
        });
        on_leaving.extend(registers(&program.saved_scalars));
        on_leaving.extend(program.loose_registers.iter().flat_map(|found| parts(found.1)));

        let empty = vec![Live::default(); function.blocks.len()];
        let code = function.instructions().filter(|_| program.allocated && program.wave.is_some());
        let units = code.flat_map(|found| program.physical(found)).flat_map(|found| found.2.units()).map(Place::Unit);
        let vectors: BTreeSet<_> = units.filter(|&unit| is_vector(program, unit)).map(Location::from).collect();
        let (vectors, at_rejoins) = (vectors.into_iter().collect(), Live::default());
        let mut liveness = Liveness { at_start: empty.clone(), at_end: empty, always, on_leaving, vectors, at_rejoins };
        let blocks = (0..function.blocks.len() as u32).map(BlockId).filter(|&block| program.cfg.is_reachable(block));
        for exit in blocks.clone().filter(|&block| program.cfg.successors(block).is_empty()) {
            liveness.at_end[exit.0 as usize].extend(liveness.on_leaving.iter().copied());
        }
        // Blocks are taken last first in the order of the schedule, so that few are taken often.
        let order = mirtv_machine::blocks_of(&program.schedule);
        let mut is_due = vec![true; function.blocks.len()];
        while !budget.is_spent() && order.iter().any(|block| is_due[block.0 as usize]) {
            for &block in order.iter().rev() {
                if !std::mem::take(&mut is_due[block.0 as usize]) || budget.is_spent() {
                    continue;
                }
                let live = liveness.before(program, block, 0);
                budget.charge(mirtv_solver::Work::Visit, live.len());
                for &from in program.cfg.predecessors(block) {
                    let needed = &mut liveness.at_end[from.0 as usize];
                    let mut read = |location, words: u64| {
                        let known = needed.entry(location).or_default();
                        is_due[from.0 as usize] |= words & !*known != 0;
                        *known |= words;
                    };
                    let mut through = live.clone();
                    for phi in program.phis(block) {
                        let is_read = matches!(&phi.operands[0], Operand::Reg(RegOperand { reg: Reg::Virtual(result), .. }) if through.remove(&Location::Virtual(*result)).is_some());
                        for entry in phi.operands[1..].chunks(2).filter(|_| is_read) {
                            if let [Operand::Reg(value), Operand::Block(source)] = entry
                                && *source == from
                            {
                                read_by(program, value, &mut read);
                            }
                        }
                    }
                    through.into_iter().for_each(|(location, words)| read(location, words));
                }
                liveness.at_start[block.0 as usize] = live;
            }
        }
        let wave = program.wave.as_ref().filter(|wave| wave.is_exact && !program.allocated);
        for (wave, block) in wave.into_iter().flat_map(|wave| order.iter().map(move |&block| (wave, block))) {
            for (index, _) in
                function.block(block).instructions.iter().enumerate().filter(|it| wave.steers(program, it.1))
            {
                for (location, words) in liveness.before(program, block, index + 1) {
                    *liveness.at_rejoins.entry(location).or_default() |= words;
                }
            }
        }
        let is_whole = |found: &&Instruction| {
            wave.is_some_and(|wave| matches!(wave.simt.reach(program, found), Reach::All | Reach::Neighbours))
        };
        for operand in function.instructions().filter(is_whole).flat_map(register_operands) {
            read_by(program, operand, |location, _| _ = liveness.at_rejoins.insert(location, ALL));
        }
        liveness
    }

    pub fn at(&self, program: &Program, thread: &Thread) -> Cow<'_, Live> {
        let mut live = match thread.at.index == program.phis(thread.at.block).count() {
            true => Cow::Borrowed(&self.at_start[thread.at.block.0 as usize]),
            false => Cow::Owned(self.before(program, thread.at.block, thread.at.index)),
        };
        let waiting = thread.cells.keys().filter(|_| thread.cohorts() > 0).filter_map(|&location| match location {
            Location::Waiting(_, Place::Virtual(it)) => Some((location, *self.at_rejoins.get(&Location::Virtual(it))?)),
            Location::Waiting(..) | Location::Cohort(_) => Some((location, ALL)),
            _ => None,
        });
        waiting.for_each(|(location, words)| _ = live.to_mut().insert(location, words));
        live
    }
}
