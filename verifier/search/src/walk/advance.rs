//! Taking a state through one block of the input's, with the output in tow.

use mirtv_check::prove::{Depth, Goal, Path};
use mirtv_check::simulation::State;
use mirtv_machine::{Fault, Located, Side, is_marker};
use mirtv_term::Term;

use super::alignment::is_jump;
use super::{Result, Sabotage, Trail, Walk, stuck};

/// How often one block of the input's may be split by branches that only the output has.
const MOST_SPLITS: usize = 64;

/// How many states are left to the solver, to show them unreachable or to find the way there.
const MOST_DIVERGENCES: u32 = 16;

pub const DIVERGES: &str = "that the two sides go the same way";

impl<'a> Walk<'_, '_, '_, 'a> {
    pub(super) fn step(&mut self, state: &mut State<'a>, side: Side) -> Result<()> {
        self.simulation.step(state, side, &mut self.hints)
    }

    pub(super) fn decide(&mut self, state: &mut State<'a>, side: Side, takes: bool) -> Result<()> {
        self.simulation.decide(state, side, takes, None, &mut self.hints)
    }

    /// The condition of the branch that a side can take next.
    pub(super) fn condition(&mut self, state: &State<'a>, side: Side) -> Option<Term<'a>> {
        let fork = state.thread(side).forks.front().filter(|_| state.ahead() != Some(side))?;
        Some(self.simulation.choices.resolve(fork.condition))
    }

    pub(super) fn proves(&mut self, state: &State<'a>, holds: Term<'a>, depth: Depth) -> bool {
        let goal = Goal { holds, unless: holds.like(0), at: self.simulation.here(state) };
        !self.strategy.is_hasty() && self.simulation.prover.proves(goal, depth)
            || Sabotage::strikes(self.hints.sabotage)
    }

    /// The value that the path gives a condition, if it is proved to give one.
    pub(super) fn implied(&mut self, state: &State<'a>, condition: Term<'a>) -> Option<bool> {
        let known = self.simulation.known(state.path(), condition);
        known.or_else(|| {
            [true, false]
                .into_iter()
                .find(|&value| self.proves(state, if value { condition } else { !condition }, Depth::Path))
        })
    }

    /// Whether two conditions are equal, or else opposite, if they are proved to be either.
    pub(super) fn relation(&mut self, state: &State<'a>, ours: Term<'a>, theirs: Term<'a>) -> Option<bool> {
        let cases = [(true, theirs), (false, !theirs)];
        let plain = cases.into_iter().find(|&(_, theirs)| {
            ours == theirs || ours.has_choice() && crate::choices::hit(&mut self.simulation.choices, ours, theirs)
        });
        if plain.is_none() && log::log_enabled!(log::Level::Debug) {
            let line = state.thread(Side::After).instruction(&self.programs[1]).map_or(0, |found| found.line);
            log::debug!("line {line}: the conditions differ in {:.4?}", crate::choices::first_difference(ours, theirs));
        }
        let proved = |walk: &mut Self, depth| {
            cases.into_iter().find(|&(_, theirs)| walk.proves(state, ours.equals(theirs), depth))
        };
        let is_worth_more = self.strategy.leader == Side::Before && !self.survey.alignment.may_stray;
        plain
            .or_else(|| proved(self, if self.survey.alignment.may_stray { Depth::Path } else { Depth::Local }))
            .or_else(|| is_worth_more.then(|| proved(self, Depth::Wide))?)
            .map(|case| case.0)
    }

    /// Runs the output until it comes to an event, or to a branch that is open. With `thoroughly` it also passes those
    /// that the path is proved to decide. Gives that branch's condition.
    fn run_output(&mut self, state: &mut State<'a>, thoroughly: bool) -> Result<Option<Term<'a>>> {
        let (ahead, limit) =
            (state.ahead(), state.thread(Side::After).jumps + self.programs[1].function.blocks.len() as u32);
        while state.ahead() == ahead {
            if state.thread(Side::After).jumps > limit {
                return stuck("the output has a loop of its own");
            } else if let Some(condition) = self.condition(state, Side::After) {
                let known = if thoroughly {
                    self.implied(state, condition)
                } else {
                    self.simulation.known(state.path(), condition)
                };
                let Some(takes) = known else { return Ok(Some(condition)) };
                self.decide(state, Side::After, takes)?;
            } else if state.is_ready(Side::After) {
                self.step(state, Side::After)?;
            } else {
                break;
            }
        }
        Ok(None)
    }

    pub(super) fn run_block(&mut self, trail: Trail<'a>) -> Result<()> {
        let leader = self.strategy.leader;
        let (jumps, mut work, mut splits) = (trail.state.thread(leader).jumps, vec![trail], 0);
        while let Some(mut trail) = work.pop() {
            self.hints.peels = trail.notes.peels;
            let stop = match leader {
                Side::Before => self.run_to_split(&mut trail, jumps),
                Side::After => self.lead_to_split(&mut trail, jumps),
            };
            match stop {
                Ok(Stop::Entered) => self.deliver(trail),
                Ok(Stop::Over) => self.simulation.close(trail.state, DIVERGES),
                Ok(Stop::Split { condition, input, output }) => {
                    splits += usize::from(input != (leader == Side::Before));
                    if splits > MOST_SPLITS {
                        return stuck("the output has a loop of its own");
                    }
                    let is_predicate =
                        |side| trail.state.thread(side).forks.front().is_some_and(|fork| fork.target.is_none());
                    let is_predicate = is_predicate(Side::Before) != is_predicate(Side::After);
                    let halves = self.simulation.split(trail.state, condition);
                    for (mut state, holds) in halves.into_iter().zip([true, false]) {
                        let mut notes = trail.notes;
                        if leader == Side::Before {
                            (notes.is_level, notes.has_strayed) =
                                (input && output.is_some(), !input || output.is_none());
                            notes.peels = notes.has_strayed || is_predicate;
                        }
                        if notes.peels {
                            self.simulation.specialise(&mut state);
                        }
                        input.then(|| self.decide(&mut state, Side::Before, holds)).transpose()?;
                        let reason = Some(if holds { condition } else { !condition });
                        let follow = |is_same| {
                            self.simulation.decide(&mut state, Side::After, holds == is_same, reason, &mut self.hints)
                        };
                        output.map(follow).transpose()?;
                        work.push(Trail { state, notes });
                    }
                }
                Err(stuck @ Located { fault: Fault::Stuck(why), .. }) => {
                    if !self.proves(&trail.state, self.simulation.terms().truth(false), Depth::Wide) {
                        self.divergences += 1;
                        self.divergence.get_or_insert(why);
                        let is_sure =
                            trail.state.path() == Path::ALWAYS && leader == Side::After || self.strategy.is_hasty();
                        if self.divergences > MOST_DIVERGENCES || is_sure || self.simulation.prover.budget.is_spent() {
                            return Err(stuck);
                        }
                    }
                    log::debug!("the two diverge: {stuck:?}");
                    self.simulation.close(trail.state, DIVERGES);
                }
                Err(fault) => return Err(fault),
            }
        }
        Ok(())
    }

    /// `jumps` is how many blocks the input had entered when this one began.
    fn run_to_split(&mut self, Trail { state, notes }: &mut Trail<'a>, jumps: u32) -> Result<Stop<'a>> {
        loop {
            if state.is_over() {
                return Ok(Stop::Over);
            } else if state.ahead() == Some(Side::Before) {
                match self.run_output(state, true)? {
                    Some(condition) => return Ok(Stop::Split { condition, input: false, output: Some(true) }),
                    None if state.ahead() == Some(Side::Before) => return stuck("the output lacks an effect"),
                    None => {}
                }
            } else if state.thread(Side::Before).jumps != jumps {
                return Ok(Stop::Entered);
            } else if let Some(condition) = self.condition(state, Side::Before) {
                if let Some(takes) = self.simulation.known(state.path(), condition) {
                    self.decide(state, Side::Before, takes)?;
                    self.keep_up(state, notes)?;
                } else if let Some(output) = self.partner(state, condition, notes.has_strayed)? {
                    return Ok(Stop::Split {
                        condition: self.simulation.choices.resolve(condition),
                        input: true,
                        output: Some(output),
                    });
                } else if self.strategy.is_hasty() {
                    return stuck("the two sides branch by different terms");
                } else if let Some(takes) = self.implied(state, condition) {
                    self.decide(state, Side::Before, takes)?;
                } else {
                    // Where the two have the same shape, what a quick proof does not show is left to the solver.
                    let forks = super::SIDES
                        .map(|side| state.thread(side).forks.front().filter(|_| !self.survey.alignment.may_stray));
                    let output = forks[0].zip(forks[1]).map(|(ours, theirs)| {
                        ours.target.zip(theirs.target).is_none_or(|(ours, theirs)| {
                            self.survey.alignment.begin_alike(self.programs, [ours, theirs])
                        })
                    });
                    return Ok(Stop::Split { condition, input: true, output });
                }
            } else if state.is_ready(Side::Before) {
                let instruction = state.thread(Side::Before).instruction(&self.programs[0]);
                notes.is_level &= instruction.is_none_or(|found| is_marker(found) || is_jump(found));
                self.step(state, Side::Before)?;
            } else {
                return stuck("the output has an effect of its own");
            }
        }
    }

    /// After the input has passed a branch that the path decides: takes the output past its own, if that is next.
    fn keep_up(&mut self, state: &mut State<'a>, notes: &mut super::Notes) -> Result<()> {
        if notes.has_strayed || !self.survey.alignment.has_branch_ahead(&self.programs[1], state.thread(Side::After)) {
            return Ok(());
        }
        let run = |walk: &mut Self, state: &mut State<'a>| {
            while state.is_ready(Side::After) {
                walk.step(state, Side::After)?;
            }
            Ok(walk.condition(state, Side::After).and_then(|it| walk.simulation.known(state.path(), it)))
        };
        if self.survey.alignment.may_stray && run(self, &mut state.scratch())?.is_none() {
            return Ok(());
        }
        if let Some(takes) = run(self, state)? {
            notes.is_level = true;
            self.decide(state, Side::After, takes)?;
        }
        Ok(())
    }

    /// Takes the output to a branch that goes with the input's, if it has one. Gives whether it is taken just when
    /// that is, or just when that is not.
    fn partner(&mut self, state: &mut State<'a>, ours: Term<'a>, has_strayed: bool) -> Result<Option<bool>> {
        let find = |walk: &mut Self, state: &mut State<'a>| {
            let Some(theirs) = walk.run_output(state, false)? else { return Ok(None) };
            if let found @ Some(_) = walk.relation(state, ours, theirs) {
                return Ok(found);
            }
            let later =
                if has_strayed || walk.survey.alignment.may_stray { walk.run_output(state, true)? } else { None };
            Ok(later.filter(|&later| later != theirs).and_then(|theirs| walk.relation(state, ours, theirs)))
        };
        if self.survey.alignment.may_stray
            && self.condition(state, Side::After).is_none()
            && !matches!(find(self, &mut state.scratch()), Ok(Some(_)))
        {
            return Ok(None);
        }
        find(self, state)
    }

    /// The input has entered a block. Takes the output to the start of the one that goes with it, if there is one.
    pub(super) fn align(&mut self, Trail { state, notes }: &mut Trail<'a>) -> Result<()> {
        let (after, block) = (&self.programs[1], state.thread(Side::Before).at.block);
        let is_join = self.survey.alignment.is_join(Side::Before, block);
        self.hints.peels = notes.peels;
        while notes.has_strayed && is_join && self.survey.alignment.has_branch_ahead(after, state.thread(Side::After)) {
            let mut ahead = state.scratch();
            let Ok(Some(condition)) = self.run_output(&mut ahead, false) else { break };
            if self.implied(&ahead, condition).is_none() {
                break;
            } else if let Some(condition) = self.run_output(state, false)? {
                let Some(takes) = self.implied(state, condition) else { break };
                self.decide(state, Side::After, takes)?;
            }
            (notes.is_level, notes.has_strayed) = (true, false);
        }
        let is_at_start = |state: &State| {
            state.thread(Side::After).at.index == after.phis(state.thread(Side::After).at.block).count()
        };
        while notes.is_level && state.is_ready(Side::After) && !is_at_start(state) {
            match state.thread(Side::After).instruction(after) {
                Some(found) if !is_marker(found) && !is_jump(found) => break,
                None if after.fall_through(state.thread(Side::After).at.block).is_none() => break,
                _ => self.step(state, Side::After)?,
            }
        }
        let (join, thread) = (state.thread(Side::Before).at, state.thread(Side::After));
        let Some(goal) =
            is_join.then(|| self.survey.alignment.partner(self.programs, join, thread, notes.is_level)).flatten()
        else {
            return Ok(());
        };
        let goal = (thread.jumps + goal.jumps, goal.at.index);
        let place = |state: &State| (state.thread(Side::After).jumps, state.thread(Side::After).at.index);
        while place(state) < goal && state.is_ready(Side::After) {
            self.step(state, Side::After)?;
        }
        notes.is_level = place(state) == goal;
        notes.has_strayed &= !notes.is_level;
        Ok(())
    }
}

pub(super) enum Stop<'a> {
    /// The leader has entered another block.
    Entered,
    Over,
    /// The state is to be split. `input` says whether that decides the input's branch, and `output` whether it decides
    /// the output's, which is then taken if the condition has this value.
    Split {
        condition: Term<'a>,
        input: bool,
        output: Option<bool>,
    },
}
