//! From the obligations of a finished simulation to a proof. The search says which to try, and how hard.

use std::time::Duration;

use mirtv_solver::Answer;
use mirtv_term::{Bits, Term};

use crate::claims::Obligation;
use crate::prove::{Depth, MayBeSet, Point, Prover, exhaust};

/// After so many rounds, a variable that still gains bits is given all the higher ones. A counter would take a round for each.
const PATIENT_ROUNDS: u32 = 4;

/// That every run of the output is one that the input allows.
#[derive(Clone, Copy)]
pub struct Proof(());

impl Proof {
    /// Every function refines itself.
    pub fn of_same_code(pair: &crate::pair::Pair) -> Option<Proof> {
        crate::sameness::is_same(pair.programs()).then_some(Proof(()))
    }
}

pub enum Conclusion {
    Proved(Proof),
    /// All obligations hold, but some runs were not followed.
    Partial,
    Open,
}

/// A variable of a loop's header, with every value that it is given.
pub(crate) struct Carried<'a> {
    pub at: Point,
    pub variable: Term<'a>,
    pub arrivals: Vec<Term<'a>>,
}

pub struct Obligations<'s, 'a> {
    pub(crate) prover: Prover<'s, 'a>,
    pub(crate) left: Vec<Obligation<'a>>,
    pub(crate) carried: Vec<Carried<'a>>,
    pub(crate) is_partial: bool,
    /// Some variable stands for any byte of a memory, for another lane or for any iteration, and the input's choices may not depend on it.
    pub(crate) restricts_choices: bool,
    /// The same, for the bytes at which the output's accesses are checked.
    pub(crate) has_probes: bool,
}

impl<'s, 'a> Obligations<'s, 'a> {
    pub fn prover(&self) -> &Prover<'s, 'a> {
        &self.prover
    }

    pub fn left(&self) -> &[Obligation<'a>] {
        &self.left
    }

    /// Drops all that can be proved at this depth.
    pub fn prove_each(&mut self, depth: Depth) {
        self.left.retain(|obligation| !self.prover.proves(obligation.goal, depth));
    }

    /// Drops those before the first that cannot.
    pub fn prove_in_order(&mut self, depth: Depth) {
        let proved = self.left.iter().take_while(|obligation| self.prover.proves(obligation.goal, depth)).count();
        self.left.drain(..proved);
    }

    /// Drops one, or else gives the part of it that could not be proved.
    pub fn prove(&mut self, index: usize, depth: Depth) -> Option<Term<'a>> {
        let part = self.prover.open_part(self.left[index].goal, depth);
        if part.is_none() {
            self.left.remove(index);
        }
        part
    }

    /// Drops one if the solver proves it from the whole function. Gives whether it does.
    pub fn solve(&mut self, index: usize, time: Duration) -> bool {
        let answer = self.prover.violation(self.left[index].goal).solve(time, self.prover.budget, |_| false);
        let is_proved = matches!(answer, Answer::Unsatisfiable);
        if is_proved {
            self.prover.has_assumed = true;
            self.left.remove(index);
        }
        is_proved
    }

    /// That some obligation fails.
    pub fn violation(&self) -> Term<'a> {
        let each = self.left.iter().map(|obligation| self.prover.violation(obligation.goal).formula());
        self.prover.objects.terms().any(each)
    }

    /// Whether it is enough that for all values of the other variables, some choices avoid the violation.
    pub fn may_choose_last(&self) -> bool {
        !self.restricts_choices && !self.is_partial
    }

    /// Drops all if some way of making the input's open choices always meets them. Otherwise, if it can, gives a
    /// formula whose models are inputs for which none does. `hints` are values that a choice may have to be.
    pub fn try_every_choice(&mut self, hints: &[(u32, Term<'a>)]) -> Option<Term<'a>> {
        let violation = Some(self.violation()).filter(|violation| violation.has_choice())?;
        match exhaust::for_every_choice(violation, hints, self.prover.budget) {
            Answer::Unsatisfiable if self.may_choose_last() && !self.has_probes => {
                self.prover.has_assumed = true;
                self.left.clear();
                None
            }
            Answer::Satisfiable(stubborn) => Some(stubborn),
            _ => None,
        }
    }

    /// Tells the prover which bits of the headers' variables stay zero however often their loops go round. Passes work
    /// that out too, and rely on it.
    pub fn assume_known_bits(&mut self) {
        let mut masks: Vec<_> = self.carried.iter().map(|it| Bits::zero(it.variable.width())).collect();
        for round in 0.. {
            let variables = self.carried.iter().map(|it| it.variable);
            let (mut known, mut is_stable) = (MayBeSet(variables.zip(masks.iter().cloned()).collect()), true);
            for (carried, mask) in self.carried.iter().zip(&mut masks) {
                let wider = carried.arrivals.iter().fold(mask.clone(), |mask, &value| mask.or(&known.of(value)));
                if wider != *mask {
                    let all_above = Bits::ones(wider.width()).shl(wider.trailing_zeros());
                    *mask = if round < PATIENT_ROUNDS { wider } else { all_above };
                    is_stable = false;
                }
            }
            if is_stable {
                break;
            }
        }
        for (&Carried { at, variable, .. }, mask) in self.carried.iter().zip(masks).filter(|it| !it.1.is_ones()) {
            self.prover.context.grant(at, (variable & variable.terms().constant(mask.not())).equals_zero());
        }
    }

    /// Whether some runs were not followed.
    pub fn is_partial(&self) -> bool {
        self.is_partial
    }

    pub fn conclude(&self) -> Conclusion {
        match (self.left.is_empty(), self.is_partial) {
            (true, false) => Conclusion::Proved(Proof(())),
            (true, true) => Conclusion::Partial,
            (false, _) => Conclusion::Open,
        }
    }
}
