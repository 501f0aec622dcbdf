//! Taking a state through one block of the output's, with the input in tow.
//!
//! The input may at any moment be replaced by something that refines it. So once a value, a branch or a memory of the
//! output's is known to refine the input's, the input carries on with the output's term. From there on the two sides
//! build the same nodes again, and each rewrite is met once, where it arises.

use mirtv_check::simulation::{Location, State};
use mirtv_ir::{BlockId, Loop};
use mirtv_machine::{Fault, Side, blocks_of};
use mirtv_term::Term;

use super::advance::Stop;
use super::{Notes, Result, Trail, Walk, located, stuck};

/// How far the input is to go.
#[derive(Clone, Copy, PartialEq)]
enum Goal {
    /// To the event that the output has made, or to its own end.
    Event,
    /// To the end of its block.
    Branch,
    Block(BlockId),
}

impl<'a> Walk<'_, '_, '_, 'a> {
    /// Runs one instruction, and keeps the input's memory the same term as the output's.
    fn step_in_turn(&mut self, state: &mut State<'a>, side: Side) -> Result<()> {
        let previous = state.thread(side).memory;
        self.step(state, side)?;
        let (now, at) = (state.thread(side).memory, self.simulation.here(state));
        let Some(trace) = &mut self.hints.trace else { return Ok(()) };
        let (prover, choices) = (&mut self.simulation.prover, &mut self.simulation.choices);
        if let Some((memory, in_pieces)) = trace.wrote(side, [previous, now], at, prover, choices) {
            self.simulation.restate_memory(state, memory, in_pieces, &mut self.hints);
        }
        Ok(())
    }

    /// Whether the input's next branch is taken, if the block that it is to come to says so.
    fn way_to(&self, state: &State<'a>, goal: BlockId) -> Option<bool> {
        let (before, thread) = (&self.programs[0], state.thread(Side::Before));
        let target = thread.forks.front()?.target?;
        let leads_there = |way: BlockId| self.survey.origins.leads_to(before, way, goal);
        let is_only_way =
            || before.cfg.successors(thread.at.block).iter().all(|&way| way == target || !leads_there(way));
        // Another of its branches may go there too.
        let is_named_again = || {
            let code = before.function.block(thread.at.block).instructions[thread.at.index..].iter();
            thread.forks.iter().skip(1).any(|fork| fork.target == Some(target))
                || code.flat_map(|found| &found.operands).any(|it| *it == mirtv_ir::Operand::Block(target))
                || before.fall_through(thread.at.block) == Some(target) && !before.ends_in_jump(thread.at.block)
        };
        if leads_there(target) { (is_only_way() && !is_named_again()).then_some(true) } else { Some(false) }
    }

    /// Runs the input towards a goal. Gives the condition of a branch on the way that the path leaves open.
    fn catch_up(&mut self, state: &mut State<'a>, notes: &mut Notes, goal: Goal) -> Result<Option<Term<'a>>> {
        let (before, jumps, ahead) = (&self.programs[0], state.thread(Side::Before).jumps, state.ahead());
        loop {
            let thread = state.thread(Side::Before);
            let is_at_start =
                notes.has_begun && thread.forks.is_empty() && thread.at.index == before.phis(thread.at.block).count();
            let is_there = match goal {
                Goal::Event => state.ahead() != ahead,
                Goal::Branch => is_at_start || !state.is_ready(Side::Before),
                // The input may have skipped that block, since no lane was active.
                Goal::Block(block) => {
                    let is_past = || {
                        self.strategy.follows_exec
                            && self.survey.origins.is_later(thread.at.block, block)
                            && !before.cfg.dominates(block, thread.at.block)
                    };
                    is_at_start && (thread.at.block == block || is_past())
                }
            };
            if is_there || state.is_over() {
                return Ok(None);
            } else if thread.jumps > jumps + before.function.blocks.len() as u32 {
                return stuck("the input has a loop of its own");
            } else if let Some(condition) = self.condition(state, Side::Before) {
                let expected = match goal {
                    Goal::Block(block) if self.strategy.speculates && !self.strategy.follows_exec => {
                        self.way_to(state, block)
                    }
                    _ => None,
                };
                let known = self.simulation.known(state.path(), condition);
                let Some(takes) = known.or(expected).or_else(|| self.implied(state, condition)) else {
                    return Ok(Some(condition));
                };
                self.decide(state, Side::Before, takes)?;
            } else if state.is_ready(Side::Before) {
                notes.has_begun = true;
                self.step_in_turn(state, Side::Before)?;
            } else {
                return stuck("the two sides have different effects");
            }
        }
    }

    /// The output is about to branch by `condition`. Takes the input to its own branch, if that is due.
    fn meet_branch(&mut self, Trail { state, notes }: &mut Trail<'a>, condition: Term<'a>) -> Result<()> {
        let (origins, block) = (&self.survey.origins, state.thread(Side::After).at.block);
        let Some(target) = state.thread(Side::After).forks.front().and_then(|fork| fork.target) else { return Ok(()) };
        if origins.meet_again(&self.programs[1], block) {
            return Ok(());
        }
        self.hints.trace.iter_mut().for_each(|trace| trace.sweeper.add(condition));
        self.catch_up(state, notes, Goal::Branch)?;
        let thread = state.thread(Side::Before);
        let ours = thread.forks.front().and_then(|fork| fork.target).filter(|_| state.ahead().is_none());
        let agreement = ours.and_then(|ours| origins.agree(self.programs, [(thread.at.block, ours), (block, target)]));
        if let Some(agree) = agreement.filter(|_| self.strategy.speculates) {
            self.simulation.restate_branch(state, if agree { condition } else { !condition }, &mut self.hints);
            self.take_memory(state);
        } else if let Some(ours) = self.condition(state, Side::Before)
            && let Some(agree) = self.relation(state, ours, condition)
        {
            self.simulation.restate_branch(state, if agree { condition } else { !condition }, &mut self.hints);
        }
        self.simulation.prover.shared.insert(condition);
        Ok(())
    }

    /// Claims that the two have written the same so far.
    fn take_memory(&mut self, state: &mut State<'a>) {
        let theirs = state.thread(Side::After).memory;
        if self.strategy.speculates && state.thread(Side::Before).memory != theirs {
            self.simulation.restate_memory(state, theirs, false, &mut self.hints);
        }
    }

    /// `jumps` is how many blocks the output had entered when this one began.
    pub(super) fn lead_to_split(&mut self, trail: &mut Trail<'a>, jumps: u32) -> Result<Stop<'a>> {
        let by_input = |condition| Stop::Split { condition, input: true, output: None };
        loop {
            let Trail { state, notes } = trail;
            let thread = state.thread(Side::After);
            if state.is_over() {
                return Ok(Stop::Over);
            } else if state.ahead() == Some(Side::After) || thread.has_left {
                if let Some(condition) = self.catch_up(state, notes, Goal::Event)? {
                    return Ok(by_input(condition));
                }
            } else if thread.jumps != jumps {
                let origin = self.survey.origins.of_head(thread.at.block);
                notes.is_level = origin.is_some();
                if let Some(origin) = origin {
                    if let Some(condition) = self.catch_up(state, notes, Goal::Block(origin))? {
                        return Ok(by_input(condition));
                    } else if state.is_over() {
                        return Ok(Stop::Over);
                    } else if state.thread(Side::Before).at.block != origin {
                        notes.is_level = false;
                        return Ok(Stop::Entered);
                    }
                    notes.has_begun = false;
                    self.take_memory(state);
                }
                return Ok(Stop::Entered);
            } else if let Some(condition) = self.condition(state, Side::After) {
                if let Some(takes) = self.simulation.known(state.path(), condition) {
                    self.decide(state, Side::After, takes)?;
                } else {
                    self.meet_branch(trail, condition)?;
                    return Ok(Stop::Split { condition, input: false, output: Some(true) });
                }
            } else if state.is_ready(Side::After) {
                self.step_in_turn(state, Side::After)?;
            } else {
                return stuck("the two sides have different effects");
            }
        }
    }

    /// Whether a loop of the output's only tries a store-exclusive again, which the input does not spell out.
    pub(super) fn is_retry_loop(&self, nest: &Loop) -> bool {
        let (after, isa) = (&self.programs[1], &self.programs[1].model.isa);
        let mut code = blocks_of(&nest.body).into_iter().flat_map(|block| &after.function.block(block).instructions);
        matches!(nest.headers[..], [header] if after.phis(header).next().is_none())
            && code.any(|found| isa.is_store_exclusive(found))
            && !self.programs[0].function.instructions().any(|found| isa.is_store_exclusive(found))
    }

    /// Runs the last attempt, from a state in which earlier ones may have changed any register that the loop writes.
    pub(super) fn run_last_attempt(&mut self, nest: &Loop) -> Result<()> {
        let (header, blocks) = (nest.headers[0].0 as usize, blocks_of(&nest.body));
        let written = self.programs[1].written_in(&blocks).map_err(located)?;
        let is_kept = |location| match location {
            Location::Unit(unit) => written.kept[unit] > 0,
            Location::Virtual(register) => self.programs[1].definitions[register.0 as usize]
                .is_none_or(|(block, _)| !blocks.contains(&block) && !written.redefined.contains(&register)),
            _ => true,
        };
        for mut trail in self.gather(nest.headers[0])? {
            trail.state.forget(Side::After, is_kept);
            let attempt =
                self.simulation.attempt(&trail.state).ok_or(located(Fault::Stuck("an update is under way")))?;
            // What no later block reads must stay as it is, too.
            self.keeps_all = true;
            self.run_block(trail)?;
            self.regions(&nest.body[1..])?;
            self.keeps_all = false;
            for trail in std::mem::take(&mut self.waiting[header]) {
                self.simulation.retry(trail.state, &attempt).map_err(located)?;
            }
        }
        Ok(())
    }
}
