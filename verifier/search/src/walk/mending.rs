//! Making the two sides' terms the same where they are equal, so that what is computed from them is the same too.

use mirtv_check::prove::{Depth, Path};
use mirtv_check::simulation::{Location, Place, State};
use mirtv_ir::VReg;
use mirtv_machine::{Origin, Program, Side};
use mirtv_term::{Op, Term};
use rustc_hash::FxHashMap;

use super::Walk;
use super::liveness::WORD;
use crate::choices::hit;

/// For each of the input's virtual registers, the output's of the same name.
pub struct Namesakes(Vec<Option<VReg>>);

impl Namesakes {
    pub fn new([before, after]: &[Program; 2]) -> Namesakes {
        let by_name: FxHashMap<_, _> =
            after.function.vregs.iter().map(|info| &info.name).zip((0..).map(VReg)).collect();
        Namesakes(before.function.vregs.iter().map(|info| by_name.get(&info.name).copied()).collect())
    }

    pub fn of(&self, location: Location) -> Option<Location> {
        match location {
            Location::Virtual(register) => self.0[register.0 as usize].map(Location::Virtual),
            Location::Waiting(cohort, Place::Virtual(register)) => {
                Some(Location::Waiting(cohort, Place::Virtual(self.0[register.0 as usize]?)))
            }
            _ => Some(location),
        }
    }
}

impl<'a> Walk<'_, '_, '_, 'a> {
    /// After a merge: where the input has left a location open on some paths, makes it what the output has in one that
    /// agrees with it on the others.
    pub(super) fn match_undefined(&mut self, state: &State<'a>) {
        let (choices, theirs) = (&mut self.simulation.choices, &state.thread(Side::After).cells);
        let mut open: Vec<_> =
            state.thread(Side::Before).cells.iter().filter(|it| it.1.value.bits.has_choice()).collect();
        open.sort_by_key(|it| it.0);
        for (&location, slot) in open {
            let ours = choices.resolve(slot.value.bits);
            let twin =
                self.survey.namesakes.of(location).and_then(|twin| theirs.get(&twin)).map(|slot| slot.value.bits);
            let selects = |term: Term<'a>| term.pieces().find(|piece| piece.op() == Op::Ite).map(|piece| piece.arg(0));
            if !ours.has_choice() || selects(ours).is_none() {
                continue;
            }
            let mut others: Vec<_> =
                theirs.values().map(|slot| slot.value.bits).filter(|&it| selects(it) == selects(ours)).collect();
            others.sort_by_key(|other| other.id());
            let widths = [ours.width(), 64, 32]
                .into_iter()
                .filter(|&width| width <= ours.width() && ours.trunc(width).has_choice());
            for width in widths {
                let mut candidates = twin.iter().chain(&others).filter(|other| other.width() >= width);
                if candidates.any(|other| hit(choices, ours.trunc(width), other.trunc(width))) {
                    break;
                }
            }
        }
    }

    /// Whether one of two terms is a constant, and the path has lately compared the other.
    fn is_tested(&self, state: &State<'a>, terms: [Term<'a>; 2]) -> bool {
        let Some(&tested) = terms.iter().find(|term| !term.is_const()).filter(|_| terms.iter().any(|it| it.is_const()))
        else {
            return false;
        };
        let mut recent = self.simulation.prover.paths.conditions(state.path(), Path::ALWAYS).take(4);
        let is_about = |side: Term<'a>| side.trunc(side.width().min(32)) == tested.trunc(tested.width().min(32));
        recent.any(|condition| {
            condition.op() == Op::Eq && (is_about(condition.arg(0)) || condition.arg(0).pieces().any(is_about))
        })
    }

    /// A pass may rely on what the path says of a register, as when it drops a move of zero into one that is zero.
    fn reconcile_namesakes(&mut self, state: &mut State<'a>) {
        let (ours, theirs) = (&state.thread(Side::Before).cells, &state.thread(Side::After).cells);
        let differing = ours.iter().filter_map(|(&location, slot)| {
            let twin = self.survey.namesakes.of(location)?;
            let (bits, other) =
                (slot.value.bits, theirs.get(&twin).filter(|it| it.origin != Origin::Undef)?.value.bits);
            (bits != other && bits.width() == other.width() && slot.origin != Origin::Undef)
                .then_some((location, twin, bits, other))
        });
        let mut differing: Vec<_> = differing.collect();
        differing.sort_by_key(|found| found.0);
        let Some(live) = differing
            .first()
            .map(|_| self.survey.liveness[0].at(&self.programs[0], state.thread(Side::Before)).into_owned())
        else {
            return;
        };
        for (location, twin, bits, other) in differing {
            let width =
                live.get(&location).map_or(0, |mask| (WORD * (u64::BITS - mask.leading_zeros())).min(bits.width()));
            let (bits, low) = (self.simulation.choices.resolve(bits), other.trunc(width.max(1)));
            let wanted = bits.trunc(width.max(1));
            let holds = |side, term: Term<'a>| {
                state
                    .thread(side)
                    .cells
                    .values()
                    .any(|it| it.value.width() >= term.width() && it.value.bits.trunc(term.width()) == term)
            };
            if wanted != low
                && !wanted.has_choice()
                && (self.is_tested(state, [wanted, low]) || self.hints.look_equal(wanted.into(), low))
                && !(holds(Side::After, wanted) && holds(Side::Before, low))
                && self.proves(state, wanted.equals(low), Depth::Local)
            {
                self.simulation.restate(state, Side::After, twin, other.insert(0, wanted));
            }
        }
    }

    /// Makes the two sides' terms the same where they are known to be equal.
    pub(super) fn reconcile(&mut self, state: &mut State<'a>) {
        if self.strategy.leader == Side::Before {
            self.reconcile_namesakes(state);
        }
        let [ours, theirs] = super::SIDES.map(|side| state.thread(side).memory);
        if ours != theirs
            && let Some(pairs) = self.simulation.have_same_writes(state)
            && pairs
                .into_iter()
                .all(|[ours, theirs]| ours.has_choice() || self.proves(state, ours.equals(theirs), Depth::Local))
        {
            self.simulation.restate_memory(state, theirs, false, &mut self.hints);
        }
    }
}
