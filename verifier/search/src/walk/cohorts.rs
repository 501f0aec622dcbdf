//! The lanes that leave a loop before the wave does, where `exec` is a register.
//!
//! They wait as one cohort. It is there from the start, with no lanes in it, so that the header has its locations.

use mirtv_check::simulation::{Location, Simulation, State};
use mirtv_machine::Origin;

use super::SIDES;
use super::invariants::Lesson;
use super::liveness::WORD;
use super::views::fields;

impl Lesson {
    /// On the way into the loop. A word that is taken not to change is what the active lanes have, and any other zero.
    pub fn add_leavers<'a>(&self, simulation: &mut Simulation<'_, '_, 'a>, state: &mut State<'a>) {
        for (side, places) in SIDES.into_iter().zip(&self.leavers).filter_map(|(side, it)| Some((side, it.as_ref()?))) {
            let (terms, thread) = (simulation.terms(), state.thread(side));
            let cells = places.iter().map(|&(place, width)| {
                let own = thread.cells.get(&place.into()).filter(|slot| slot.origin != Origin::Undef);
                let words = fields(side, Location::Waiting(thread.cohorts(), place), width, WORD).map(|word| {
                    let steady = own.filter(|_| !self.varying.contains(&word));
                    steady.map_or(terms.zero(word.width), |slot| slot.value.bits.extract(word.low, word.width))
                });
                (place, terms.concat(words.collect::<Vec<_>>()))
            });
            let cells: Vec<_> = cells.collect();
            simulation.add_cohort(state, side, cells);
        }
    }

    /// On the way round, to a header that has so many `cohorts`. Gives whether it is new that lanes leave.
    pub fn gather_leavers<'a>(
        &mut self,
        cohorts: [u8; 2],
        simulation: &mut Simulation<'_, '_, 'a>,
        state: &mut State<'a>,
    ) -> bool {
        let mut has_learnt = false;
        for (side, expected) in SIDES.into_iter().zip(cohorts) {
            let leavers = &mut self.leavers[side as usize];
            if leavers.is_none() && state.thread(side).cohorts() > expected {
                simulation.fold_cohorts(state, side, expected + 1);
                let held = state.thread(side).cells.iter().filter_map(|(&location, slot)| match location {
                    Location::Waiting(cohort, place) if cohort == expected && slot.origin != Origin::Undef => {
                        Some((place, slot.value.width()))
                    }
                    _ => None,
                });
                (*leavers, has_learnt) = (Some(held.collect()), true);
            } else if state.thread(side).cohorts() < expected {
                simulation.add_cohort(state, side, []);
            } else {
                simulation.fold_cohorts(state, side, expected);
            }
        }
        has_learnt
    }
}
