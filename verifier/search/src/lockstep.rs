//! One symbolic run of a pair, from the two functions to the list of obligations.

use mirtv_check::prove::{Goal, MayBeSet, Path, Point, Prover};
use mirtv_check::simulation::{Gift, Outcome};
use mirtv_check::symbolic::accesses::Footprint;
use mirtv_check::symbolic::executor::{Executor, Settings};
use mirtv_check::symbolic::memory::Memory;
use mirtv_check::symbolic::obligations::{Claim, Obligation, Subject};
use mirtv_check::symbolic::registers::Arrivals;
use mirtv_check::symbolic::relations::Relation;
use mirtv_check::symbolic::wave::WaveTerms;
use mirtv_machine::{Access, Fault, Located, Program, Side, Unit};
use mirtv_term::{Bits, MEMORY, Term};
use rustc_hash::FxHashSet;

use crate::follower::{Follower, read_unit};
use crate::recorder::{Milestone, Recorder, Tainted, Trace};

/// How often the output is run to find out what its loops can make poison. The last run takes it that all can.
const MOST_ROUNDS: u32 = 5;

/// The guesses that a run makes. None of them can make a proof wrong; a bad one only makes it fail.
#[derive(Clone, Default)]
pub struct Strategy {
    pub settings: Settings,
    /// Assumes that each block ends as the output's block in the same place does, and proves that later.
    pub speculates: bool,
    /// Makes the input's choices as the output made the same ones.
    pub takes_offers: bool,
    /// Makes the input's other choices by matching terms.
    pub makes_choices: bool,
    pub banned: Vec<Relation>,
}

impl Strategy {
    /// Every guess that could pay.
    pub fn eager([before, after]: &[Program; 2]) -> Strategy {
        Strategy {
            speculates: same_shape(before, after),
            takes_offers: true,
            makes_choices: true,
            ..Strategy::default()
        }
    }
}

pub struct Lockstep<'a> {
    pub outcome: Outcome<'a>,
    pub trace: Trace<'a>,
    pub arrivals: Arrivals<'a>,
    /// Whether the input's choices may not depend on every variable: one stands for any byte, or for another lane.
    pub has_probes: bool,
    /// The same, apart from the bytes that the output's accesses are checked at.
    pub restricts_choices: bool,
}

/// Whether the two have the same blocks and edges.
pub fn same_shape(before: &Program, after: &Program) -> bool {
    let successors = |program: &Program, index: usize| {
        program
            .cfg
            .successors(mirtv_ir::BlockId(index as u32))
            .iter()
            .copied()
            .collect::<std::collections::BTreeSet<_>>()
    };
    let count = before.function.blocks.len();
    count == after.function.blocks.len()
        && (0..count).all(|index| successors(before, index) == successors(after, index))
}

impl<'a> Lockstep<'a> {
    /// Tells the prover which bits of the output's carried values stay zero however often their loops go round. Passes
    /// work that out too, and rely on it.
    pub fn assume_known_bits(&self, prover: &mut Prover<'_, 'a>) {
        let mut carried = Vec::new();
        for (stage, milestone) in (1..).zip(&self.trace.milestones) {
            for (index, header) in milestone.departure.carried.iter().enumerate() {
                let inputs = [Some(&milestone.arrival), milestone.repeat.as_ref()].into_iter().flatten();
                let inputs: Vec<_> = inputs.map(|state| state.carried[index].value.bits).collect();
                carried.push((
                    Point::new(milestone.departure.path, stage),
                    header.value.bits,
                    inputs,
                    Bits::zero(header.value.width()),
                ));
            }
        }
        for round in 0.. {
            let (mut masks, mut is_stable) =
                (MayBeSet(carried.iter().map(|found| (found.1, found.3.clone())).collect()), true);
            for (_, _, inputs, mask) in &mut carried {
                let wider = inputs.iter().fold(mask.clone(), |mask, &input| mask.or(&masks.of(input)));
                if wider != *mask {
                    // A counter would take a round for each bit.
                    *mask = if round < 4 { wider } else { Bits::ones(wider.width()).shl(wider.trailing_zeros()) };
                    is_stable = false;
                }
            }
            if is_stable {
                break;
            }
        }
        carried.retain(|found| !found.3.is_ones());
        for (at, bits, _, mask) in &carried {
            prover.context.grant(*at, (*bits & bits.terms().constant(mask.not())).equals_zero());
        }
    }

    pub fn run(
        [before, after]: &[Program<'a>; 2],
        prover: &mut Prover<'_, 'a>,
        strategy: &Strategy,
    ) -> Result<Self, Located> {
        let terms = prover.objects.terms();
        let wave = before.wave.as_ref().map(|wave| WaveTerms::new(terms, wave.size));
        let arrivals = Arrivals { terms, units: &before.model.units, values: Default::default(), wave };
        let memory = Memory::defined(terms.var(MEMORY));
        let spells_out_retries =
            before.function.instructions().any(|instruction| before.model.isa.is_store_exclusive(instruction));
        let (mut tainted, mut round) = (Tainted::default(), 0);
        let trace = loop {
            round += 1;
            let mut recorder = Recorder::new((round < MOST_ROUNDS).then(|| tainted.clone()), !spells_out_retries);
            if let Err(fault) = Executor::run(after, (prover, &arrivals), &mut recorder, memory, strategy.settings) {
                // The pass is not to blame for what was wrong with its input.
                Executor::run(before, (prover, &arrivals), &mut Recorder::new(None, false), memory, strategy.settings)?;
                return Err(fault);
            }
            let more = recorder.newly_tainted();
            if more.is_empty() {
                break recorder.trace;
            }
            tainted.extend(more);
        };
        let mut follower = Follower::new(before, &trace, strategy, terms.count());
        Executor::run(before, (prover, &arrivals), &mut follower, memory, strategy.settings)?;
        follower.skip_to(trace.milestones.len(), terms);
        if let Some(opcode) = follower.lone_opaque.take() {
            return Err(Located { fault: Fault::Unsupported(opcode), side: Side::After, line: 0 });
        }
        claim_updates(&mut follower, &trace);
        claim_loop_registers(&mut follower, &trace, &arrivals);

        prover.context.resolve(|term| follower.choices.resolve(term));
        let mut obligations = Vec::new();
        for (claim, subject) in std::mem::take(&mut follower.claims) {
            let claim =
                Claim { ours: follower.resolve(claim.ours), when: follower.choices.resolve(claim.when), ..claim };
            obligations.extend(claim.goals().into_iter().map(|goal| Obligation { goal, subject }));
        }
        prover.paths.resolve(|term| follower.choices.resolve(term));
        for &(at, condition, line, what) in &trace.forbidden {
            let goal = Goal { holds: !condition, unless: terms.truth(false), at };
            obligations.push(Obligation { goal, subject: Subject::new(what, line) });
        }
        let resolved = follower.accesses.iter().map(|&(at, access)| {
            (
                at,
                Access {
                    address: follower.choices.resolve(access.address),
                    length: follower.choices.resolve(access.length),
                    ..access
                },
            )
        });
        let frees = |milestone: &Milestone| milestone.event.as_ref().is_none_or(|event| event.kind.changes_memory());
        let barriers = (0..).zip(&trace.milestones).filter(|(_, milestone)| frees(milestone));
        let barriers: Vec<_> = barriers.map(|(stage, milestone)| Point::new(milestone.arrival.path, stage)).collect();
        let mut footprint = Footprint::new(before, resolved.collect(), &barriers);
        let kept: Vec<_> = footprint.all.iter().copied().filter(|(_, access)| access.is_kept).collect();
        if !kept.is_empty() {
            let mut made =
                Footprint::new(before, trace.accesses.iter().map(|&(at, access, _)| (at, access)).collect(), &barriers);
            obligations.extend(kept.into_iter().filter_map(|access| made.includes(access, prover)));
            footprint.has_probes |= made.has_probes;
        }
        obligations.extend(trace.accesses.iter().flat_map(|&access| footprint.obligations(access, prover)));
        obligations.retain(|obligation| !obligation.goal.holds.is_ones());
        obligations.sort_by_key(|obligation| obligation.goal.at.stage);
        let returns_poison = follower.returns_poison;
        let values_before = std::mem::take(&mut follower.values);
        let restricts_choices = follower.has_probes
            || follower.choices.has_uniform()
            || follower.accesses.iter().any(|found| found.1.address.has_choice());
        let (observes, has_probes) =
            (follower.observes, follower.has_probes || footprint.has_probes || follower.choices.has_uniform());
        let outcome = Outcome {
            obligations,
            is_partial: strategy.settings.unroll.is_some(),
            observes,
            returns_poison,
            values: [values_before, trace.values.clone()],
            gifts: gifts(&trace, &arrivals, memory.bits, before.model.isa.stack_pointer()),
            choices: trace.choices.clone(),
            accesses: footprint.all,
        };
        Ok(Lockstep { outcome, trace, arrivals, has_probes, restricts_choices })
    }
}

fn gifts<'a>(trace: &Trace<'a>, arrivals: &Arrivals<'a>, memory: Term<'a>, stack_pointer: Unit) -> Vec<Gift<'a>> {
    arrivals.on_entry(stack_pointer);
    let entry = Gift { path: Path::ALWAYS, event: None, results: Vec::new(), units: Vec::new(), memory: Some(memory) };
    let later = trace.milestones.iter().map(|milestone| Gift {
        path: milestone.arrival.path,
        event: milestone.event.as_ref().map(|event| event.kind),
        results: milestone.results.clone(),
        units: Vec::new(),
        memory: Some(milestone.departure.memory.bits),
    });
    let mut gifts: Vec<_> = [entry].into_iter().chain(later).collect();
    for (&(milestone, unit), &variable) in arrivals.values.borrow().iter() {
        gifts[milestone.map_or(0, |index| index + 1)].units.push((unit, variable));
    }
    gifts
}

/// What an atomic update writes is known only once both sides have gone past its store.
fn claim_updates<'a>(follower: &mut Follower<'_, 'a>, trace: &Trace<'a>) {
    let mut updates: Vec<_> = follower.updates.drain().collect();
    updates.sort_by_key(|update| update.0);
    for (number, ours) in updates {
        let theirs = &trace.milestones[number];
        if let Some((written, event)) = theirs.written.zip(theirs.event.as_ref()) {
            follower.claim(
                ours.at,
                ours.written,
                written,
                Subject::new("that an atomic update writes the same value", theirs.line),
            );
            let lost = ours.guarantees & !theirs.guarantees;
            let subject = Subject::new("that an update is as atomic and as ordered on every path", theirs.line);
            follower.claim(ours.at, lost.into(), lost.like(0).into(), subject);
            if !event.strength.contains(ours.strength) {
                follower.claim_unreached(
                    ours.at,
                    written.bits.terms(),
                    Subject::new("that an ordering is kept", theirs.line),
                );
            }
        }
    }
}

/// Completes the induction for the physical registers that turned out to be read at loop headers. Reading them on
/// the way round may show that more are.
fn claim_loop_registers<'a>(follower: &mut Follower<'_, 'a>, trace: &Trace<'a>, arrivals: &Arrivals<'a>) {
    let (pairings, terms, mut done) = (std::mem::take(&mut follower.pairings), arrivals.terms, FxHashSet::default());
    loop {
        let previous = done.len();
        for pairing in &pairings {
            let milestone = &trace.milestones[pairing.milestone];
            let subject = Subject::new("that a loop carries the same registers", milestone.line);
            let repeats = pairing.repeat.as_ref().zip(milestone.repeat.as_ref());
            let sides = || [Some((&pairing.entry, &milestone.arrival)), repeats].into_iter().flatten();
            for unit in pairing.followed.take() {
                if done.insert((pairing.milestone, unit, Side::Before)) {
                    sides().for_each(|((at, ours), theirs)| {
                        follower.claim(*at, read_unit(ours, unit, arrivals), read_unit(theirs, unit, arrivals), subject)
                    });
                }
            }
            // The output's header values are taken not to be poison.
            for unit in 0..arrivals.units.len() {
                if arrivals.values.borrow().contains_key(&(Some(pairing.milestone), unit))
                    && done.insert((pairing.milestone, unit, Side::After))
                {
                    for ((at, _), theirs) in sides() {
                        let value = read_unit(theirs, unit, arrivals);
                        follower.claim(*at, value.bits.into(), value, subject);
                    }
                }
            }
            if let (None, Some(theirs), true) = (&pairing.repeat, &milestone.repeat, previous == 0) {
                let at = Point::new(theirs.path, pairing.entry.0.stage + 1);
                follower.claim_unreached(at, terms, Subject::new("that a loop runs as often", milestone.line));
            }
        }
        if done.len() == previous {
            return;
        }
    }
}
