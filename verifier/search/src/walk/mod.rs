//! Finding a proof by walking both functions together.
//!
//! One side leads, block by block in the order of its schedule, and the other catches up. States that meet at the same
//! two places are merged. A loop is rehearsed until its invariants hold on the way round.
//!
//! The input leads through passes that move code and blocks about (`advance`), since what it promises must be known
//! first. The output leads through those that rewrite instructions (`follow`), so that the input can take its terms.

mod advance;
mod alignment;
mod cohorts;
mod follow;
mod foresight;
mod hints;
mod invariants;
mod liveness;
mod mending;
mod origins;
mod sabotage;
mod strategy;
mod sweep;
mod taint;
mod trace;
mod views;

use mirtv_check::proof::Obligations;
use mirtv_check::simulation::{Header, Loop, Outcome, Pc, Place, Simulation, State};
use mirtv_ir::{BlockId, Region};
use mirtv_machine::{Fault, Located, Objects, Program, Side};
use mirtv_solver::{Budget, Lemmas};
use mirtv_term::Terms;
use rustc_hash::FxHashMap;

pub use advance::DIVERGES;
use alignment::Alignment;
use hints::Hints;
use invariants::{Guess, Lesson, Lessons, Scene};
use liveness::Liveness;
use mending::Namesakes;
use origins::Origins;
pub use origins::same_shape;
pub use sabotage::Sabotage;
pub use strategy::Strategy;
use taint::Taint;

type Result<T> = std::result::Result<T, Located>;

/// How often a loop is rehearsed, and how often one rehearsal may go round it in search of headers.
const MOST_REHEARSALS: usize = 24;
const MOST_ROUNDS: usize = 32;
/// How often a pair is walked in one way, rehearsals included.
const MOST_WALKS: usize = 5;

const SIDES: [Side; 2] = [Side::Before, Side::After];

fn located(fault: Fault) -> Located {
    Located { fault, side: Side::After, line: 0 }
}

fn stuck<T>(why: &'static str) -> Result<T> {
    Err(located(Fault::Stuck(why)))
}

/// What a walk that has come to its end leaves.
pub struct Walked<'s, 'a> {
    pub programs: &'s [Program<'a>; 2],
    pub obligations: Obligations<'s, 'a>,
    pub outcome: Outcome<'a>,
    /// Why the first state that was given up on could not go on.
    pub divergence: Option<&'static str>,
}

/// A state, with what the walk knows of it.
struct Trail<'a> {
    state: State<'a>,
    notes: Notes,
}

#[derive(Clone, Copy, Default)]
struct Notes {
    /// A bit for each depth of loop whose header the input has passed, without the state being cut.
    owes: u64,
    /// The output has done as much as the input.
    is_level: bool,
    /// The input has taken a branch that the output may not have.
    has_strayed: bool,
    /// The path has a condition by which one side branches and the other selects.
    peels: bool,
    /// The input has taken a step since the output came to a head.
    has_begun: bool,
}

/// A loop of the leader's that is being walked.
struct Nest<'a> {
    proof: Loop,
    /// The first of its headers, which names it.
    name: BlockId,
    blocks: Vec<BlockId>,
    cuts: FxHashMap<[Pc; 2], (Header, Guess<'a>)>,
    has_learnt: bool,
}

/// What is known of a pair before any walk, and what walks have learnt.
pub struct Survey {
    known: Known,
    lessons: Lessons,
    /// The strategy that those are for.
    taught: Option<Strategy>,
}

struct Known {
    liveness: [Liveness; 2],
    alignment: Alignment,
    origins: Origins,
    taint: Taint,
    namesakes: Namesakes,
}

struct Walk<'w, 'p, 's, 'a> {
    simulation: Simulation<'p, 's, 'a>,
    programs: &'p [Program<'a>; 2],
    survey: &'w Known,
    lessons: &'w mut Lessons,
    strategy: Strategy,
    /// Nothing is forgotten for now.
    keeps_all: bool,
    /// How many states have been given up on.
    divergences: u32,
    divergence: Option<&'static str>,
    hints: Hints<'w, 'a>,
    /// By the block that the leader has entered.
    waiting: Vec<Vec<Trail<'a>>>,
    /// The block of each trail that has been put there, in order.
    delivered: Vec<BlockId>,
    nests: Vec<Nest<'a>>,
}

impl Survey {
    pub fn of(programs: &[Program; 2], budget: &Budget) -> Self {
        let liveness = programs.each_ref().map(|program| Liveness::of(program, budget));
        Survey {
            known: Known {
                liveness,
                alignment: Alignment::of(programs),
                origins: Origins::of(programs),
                taint: Taint::of(&programs[1]),
                namesakes: Namesakes::new(programs),
            },
            lessons: Lessons::default(),
            taught: None,
        }
    }

    /// Whether one side seems to have branches that the other has not.
    pub fn may_stray(&self) -> bool {
        self.known.alignment.may_stray
    }

    /// Walks the pair, and hands what is left to prove to `conclude`. A walk that was a rehearsal is made again, and
    /// so is one that finds spare bytes.
    pub fn walk<'m, T>(
        &mut self,
        programs: &[Program<'m>; 2],
        (lemmas, budget): (&Lemmas, &Budget),
        strategy: Strategy,
        sabotage: Option<&Sabotage>,
        is_recorded: bool,
        conclude: impl for<'s, 'a> FnOnce(Walked<'s, 'a>) -> T,
    ) -> Result<T> {
        if strategy.unroll.is_none() && self.taught.replace(strategy) != Some(strategy) {
            self.lessons.clear();
        }
        for _ in 0..MOST_WALKS {
            log::debug!("a walk with {strategy:?}");
            let terms = if is_recorded { Terms::recorded() } else { Terms::default() };
            let objects = Objects::of_pair(&terms, programs, false);
            if let Some(walked) = self.walk_once(programs, (&objects, lemmas, budget), strategy, sabotage)? {
                return Ok(conclude(walked));
            }
        }
        stuck("no invariant of a loop was found")
    }

    fn walk_once<'s, 'a>(
        &mut self,
        programs: &'s [Program<'a>; 2],
        tools: (&'s Objects<'a>, &'s Lemmas, &'s Budget),
        strategy: Strategy,
        sabotage: Option<&Sabotage>,
    ) -> Result<Option<Walked<'s, 'a>>> {
        let (simulation, state) =
            Simulation::start(programs, tools, strategy.ignore_output_flags, strategy.follows_exec).map_err(located)?;
        let leader = &programs[strategy.leader as usize];
        let waiting = leader.function.blocks.iter().map(|_| Vec::new()).collect();
        let (hints, delivered, nests) =
            (Hints::new(programs, &self.known.namesakes, strategy, sabotage), Vec::new(), Vec::new());
        let mut walk = Walk {
            simulation,
            programs,
            survey: &self.known,
            lessons: &mut self.lessons,
            strategy,
            keeps_all: false,
            divergences: 0,
            divergence: None,
            hints,
            waiting,
            delivered,
            nests,
        };
        if programs.iter().any(|program| program.function.blocks.is_empty()) {
            return stuck("a function has no blocks");
        }
        walk.deliver(Trail { state, notes: Notes { is_level: true, ..Notes::default() } });
        walk.regions(&leader.schedule)?;
        if walk.simulation.is_rehearsal() {
            Ok(None)
        } else {
            let ignored = programs[1].spare_bytes.borrow().clone();
            walk.simulation.finish().map(|(obligations, outcome)| {
                let is_final = *programs[1].spare_bytes.borrow() == ignored;
                is_final.then_some(Walked { programs, obligations, outcome, divergence: walk.divergence })
            })
        }
    }
}

impl<'a> Walk<'_, '_, '_, 'a> {
    fn deliver(&mut self, trail: Trail<'a>) {
        let block = trail.state.thread(self.strategy.leader).at.block;
        self.delivered.push(block);
        self.waiting[block.0 as usize].push(trail);
    }

    fn regions(&mut self, regions: &[Region]) -> Result<()> {
        let leader = &self.programs[self.strategy.leader as usize];
        regions.iter().try_for_each(|region| match region {
            Region::Block(block) => self.gather(*block)?.into_iter().try_for_each(|trail| self.run_block(trail)),
            Region::Loop(nest)
                if !self.strategy.follows_exec
                    && leader.wave.as_ref().is_some_and(|wave| wave.is_waterfall(leader, nest)) =>
            {
                self.regions(&nest.body)
            }
            Region::Loop(nest) if leader.side == Side::After && self.is_retry_loop(nest) => self.run_last_attempt(nest),
            Region::Loop(nest) if let Some(times) = self.strategy.unroll => {
                for _ in 0..times {
                    if nest.headers.iter().any(|header| !self.waiting[header.0 as usize].is_empty()) {
                        self.regions(&nest.body)?;
                    }
                }
                nest.headers.iter().for_each(|header| self.waiting[header.0 as usize].clear());
                Ok(())
            }
            Region::Loop(nest) => self.run_loop(nest),
        })
    }

    /// Walks a loop until nothing more is learnt of it.
    fn run_loop(&mut self, nest: &mirtv_ir::Loop) -> Result<()> {
        let entries = || nest.headers.iter().flat_map(|header| &self.waiting[header.0 as usize]);
        let paths = &self.simulation.prover.paths;
        let Some(path) = entries().map(|trail| trail.state.path()).reduce(|a, b| paths.common(a, b)) else {
            return Ok(());
        };
        let saved: Vec<_> = entries().map(|trail| (trail.state.scratch(), trail.notes)).collect();
        let (mark, debt) = (self.delivered.len(), 1u64.checked_shl(self.nests.len() as u32));
        let Some(debt) = debt else { return stuck("the loops are nested too deeply") };
        for _ in 0..MOST_REHEARSALS {
            let proof = self.simulation.begin_loop(path);
            self.nests.push(Nest {
                proof,
                name: nest.headers[0],
                blocks: mirtv_machine::blocks_of(&nest.body),
                cuts: FxHashMap::default(),
                has_learnt: false,
            });
            for round in 0.. {
                if nest.headers.iter().all(|header| self.waiting[header.0 as usize].is_empty()) {
                    break;
                } else if round == MOST_ROUNDS {
                    let waiting = nest.headers.iter().flat_map(|header| &self.waiting[header.0 as usize]);
                    log::debug!(
                        "still going round at {:?}",
                        waiting.map(|it| (places(&it.state), it.notes.is_level)).collect::<Vec<_>>()
                    );
                    return stuck("the two sides do not go round a loop together");
                }
                for region in &nest.body {
                    if let Region::Block(block) = region
                        && nest.headers.contains(block)
                    {
                        self.waiting[block.0 as usize].iter_mut().for_each(|trail| trail.notes.owes |= debt);
                    }
                    self.regions(std::slice::from_ref(region))?;
                }
            }
            let has_learnt = self.nests.pop().is_some_and(|nest| nest.has_learnt);
            if !has_learnt {
                for block in &self.delivered[mark..] {
                    self.waiting[block.0 as usize].iter_mut().for_each(|trail| trail.notes.owes &= !debt);
                }
                return Ok(());
            }
            self.delivered.drain(mark..).for_each(|block| drop(self.waiting[block.0 as usize].pop()));
            for (state, notes) in &saved {
                let state = self.simulation.rehearse(state);
                self.waiting[state.thread(self.strategy.leader).at.block.0 as usize]
                    .push(Trail { state, notes: *notes });
            }
        }
        stuck("no invariant of a loop was found")
    }

    /// The states with which a block is to be run.
    fn gather(&mut self, block: BlockId) -> Result<Vec<Trail<'a>>> {
        let mut trails = std::mem::take(&mut self.waiting[block.0 as usize]);
        if trails.iter().any(|trail| trail.notes.has_strayed) {
            trails = self.merge_alike(trails)?;
        }
        let mut open = Vec::new();
        for mut trail in trails {
            if self.strategy.leader == Side::Before {
                self.align(&mut trail)?;
            }
            if trail.notes.is_level || self.strategy.leader == Side::Before {
                self.simulation.settle_updates(&mut trail.state, &mut self.hints);
            }
            let follows = self.strategy.leader == Side::After;
            for side in SIDES
                .into_iter()
                .filter(|&side| !self.keeps_all && (!follows || trail.notes.is_level || side == Side::After))
            {
                let live =
                    self.survey.liveness[side as usize].at(&self.programs[side as usize], trail.state.thread(side));
                trail.state.forget(side, |location| {
                    follows && !matches!(location.place(), Some(Place::Virtual(_))) || live.contains_key(&location)
                });
            }
            if !follows || trail.notes.is_level {
                self.reconcile(&mut trail.state);
            }
            match self
                .nests
                .last()
                .filter(|_| self.is_due(&trail))
                .is_some_and(|nest| nest.cuts.contains_key(&places(&trail.state)))
            {
                true => {
                    self.go_round(&mut trail.state)?;
                    self.arrive(trail.state)?
                }
                false => open.push(trail),
            }
        }
        self.merge_alike(open)?
            .into_iter()
            .map(|trail| if self.is_due(&trail) { self.cut(trail) } else { Ok(trail) })
            .collect()
    }

    /// Nothing makes the follower move in a loop that does nothing, so this takes it round once.
    fn go_round(&mut self, state: &mut State<'a>) -> Result<()> {
        let Some(side) = SIDES.into_iter().find(|&side| !state.thread(side).has_moved) else { return Ok(()) };
        let (start, jumps) = (state.thread(side).at, state.thread(side).jumps);
        let most = jumps + self.programs[side as usize].function.blocks.len() as u32;
        while state.thread(side).jumps == jumps || state.thread(side).at != start && state.thread(side).jumps <= most {
            match self.condition(state, side).map(|condition| self.implied(state, condition)) {
                Some(Some(takes)) => self.decide(state, side, takes)?,
                None if state.is_ready(side) => self.step(state, side)?,
                _ => break,
            }
        }
        if state.thread(side).at == start { Ok(()) } else { stuck("the two sides do not go round a loop together") }
    }

    fn merge_alike(&mut self, trails: Vec<Trail<'a>>) -> Result<Vec<Trail<'a>>> {
        let mut groups: Vec<(Vec<State<'a>>, Notes)> = Vec::new();
        for Trail { state, notes } in trails {
            match groups.iter_mut().find(|group| state.can_join(&group.0[0])) {
                Some((states, all)) => {
                    let has_strayed = all.has_strayed || notes.has_strayed;
                    *all = Notes {
                        owes: all.owes | notes.owes,
                        is_level: all.is_level && notes.is_level,
                        has_strayed,
                        peels: all.peels || notes.peels,
                        has_begun: all.has_begun || notes.has_begun,
                    };
                    states.push(state);
                }
                None => groups.push((vec![state], notes)),
            }
        }
        let merge = |(states, notes): (Vec<State<'a>>, Notes)| {
            let is_join = states.len() > 1;
            let state = self.simulation.merge(states).map_err(located)?;
            if is_join {
                self.match_undefined(&state);
            }
            Ok(Trail { state, notes })
        };
        groups.into_iter().map(merge).collect()
    }

    /// Whether a trail is to be cut here.
    fn is_due(&self, trail: &Trail<'a>) -> bool {
        let is_idle = trail.state.ahead().is_none() && trail.state.thread(Side::After).forks.is_empty();
        !self.nests.is_empty() && trail.notes.owes >> (self.nests.len() - 1) & 1 == 1 && trail.notes.is_level && is_idle
    }

    fn cut(&mut self, Trail { mut state, mut notes }: Trail<'a>) -> Result<Trail<'a>> {
        notes.owes &= !(1 << (self.nests.len() - 1));
        let (nest, places) = (self.nests.last_mut().expect("a trail is due in a loop"), places(&state));
        if let Some(lesson) = self.lessons.get(&(nest.name, places)) {
            lesson.add_leavers(&mut self.simulation, &mut state);
        }
        let live =
            SIDES.map(|side| self.survey.liveness[side as usize].at(&self.programs[side as usize], state.thread(side)));
        let (Known { origins, namesakes, taint, .. }, Strategy { speculates, .. }) = (self.survey, self.strategy);
        let mut scene =
            Scene { programs: self.programs, state: &state, simulation: &mut self.simulation, hints: &mut self.hints };
        let first = || {
            if !self.strategy.foresees {
                return Lesson::default();
            }
            let ours = nest.blocks.iter().filter_map(|&block| origins.of_head(block)).collect::<Vec<_>>();
            foresight::foresee(&scene, [&ours, &nest.blocks], namesakes, Some(taint).filter(|_| speculates))
        };
        let lesson = self.lessons.entry((nest.name, places)).or_insert_with(first);
        let (invariant, mut guess) =
            lesson.guess(&mut scene, [&live[0], &live[1]], nest.proof.epoch(), &self.survey.namesakes);
        let (header, start) = self.simulation.header(&mut nest.proof, &state, invariant).map_err(located)?;
        guess.begin(&start, &mut self.simulation.choices);
        self.hints.share_state(&start, &mut self.simulation.prover);
        nest.cuts.insert(places, (header, guess));
        self.arrive(state)?;
        Ok(Trail { state: start, notes })
    }

    fn arrive(&mut self, mut state: State<'a>) -> Result<()> {
        let (nest, places) = (self.nests.last_mut().expect("a trail is due in a loop"), places(&state));
        let (header, guess) = &nest.cuts[&places];
        let lesson = self.lessons.entry((nest.name, places)).or_default();
        nest.has_learnt |= lesson.gather_leavers(guess.cohorts, &mut self.simulation, &mut state);
        let is_deaf = Sabotage::strikes(self.hints.sabotage);
        let mut scene =
            Scene { programs: self.programs, state: &state, simulation: &mut self.simulation, hints: &mut self.hints };
        nest.has_learnt |= !is_deaf && lesson.learn(guess, &mut scene);
        match self.simulation.arrive(state, *header, &mut self.hints) {
            Err(_) if nest.has_learnt => Ok(()),
            result => result.map_err(located),
        }
    }
}

fn places(state: &State) -> [Pc; 2] {
    SIDES.map(|side| state.thread(side).at)
}
