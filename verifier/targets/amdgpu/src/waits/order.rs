//! That the waits and cache controls which order memory are there.
//!
//! A block falls into *stretches* between the instructions that the world outside the wave can tell the time of. Within
//! a stretch it does not matter where a wait stands. A sequence is met if its steps come in order, and a wait is met
//! wherever data flow shows that the counter is low enough. So one wait may serve several, or be left out.

use std::ops::Range;

use mirtv_ir::{BlockId, Instruction, Operand};
use mirtv_machine::{Breach, Program, Weight, is_def, register_operands};

use super::flight::{Bounds, Flight};
use super::memory_model::{self, Demand, MemoryModel};
use super::roles::{self, Role, is_exec, role, starts_with_any};
use super::{counters, scopes, traffic, unmodelled};
use crate::chip::Chip;

/// Whether it only computes in registers, and not under another `exec` afterwards.
fn is_private(instruction: &Instruction) -> bool {
    let computes = starts_with_any(instruction, &["V_", "S_CMP_", "S_BITCMP", "COPY"])
        || instruction.defs > 0 && instruction.opcode.starts_with("S_") && !instruction.opcode.starts_with("S_GETREG");
    roles::is_silent(instruction)
        || computes
            && traffic::family(instruction).is_none()
            && !roles::is_call(instruction)
            && !register_operands(instruction).any(|it| is_def(it) && is_exec(it))
}

/// The places of each stretch's instructions. The instruction at its end, if there is one, parts it from the next.
fn stretches(chip: Chip, code: &[Instruction]) -> Vec<Range<usize>> {
    let parts = |&place: &usize| role(chip, &code[place]) == Role::Work && !is_private(&code[place]);
    let mut start = 0;
    let ends = (0..code.len()).filter(parts).chain([code.len()]);
    ends.map(|end| std::mem::replace(&mut start, end + 1)..end).collect()
}

/// A block that can be reached, with what is in flight in it.
struct Timeline<'t> {
    code: &'t [Instruction],
    bounds: Vec<Bounds>,
    stretches: Vec<Range<usize>>,
}

impl<'t> Timeline<'t> {
    fn of(flight: &Flight<'t>, block: BlockId) -> Option<Self> {
        let code = &flight.program.function.block(block).instructions;
        Some(Timeline { code, bounds: flight.bounds_in(block)?, stretches: stretches(flight.chip, code) })
    }

    /// The first of the demands that a stretch does not meet.
    fn unmet<'d>(&self, stretch: &Range<usize>, demands: &'d [Demand]) -> Option<&'d Demand> {
        let mut place = stretch.start;
        demands.iter().find(|demand| {
            let met = match demand {
                Demand::Wait(limit) => (place..=stretch.end).find(|&at| self.bounds[at].are_within(*limit)),
                Demand::Control(..) => {
                    (place..stretch.end).find(|&at| demand.is_met_by(&self.code[at])).map(|at| at + 1)
                }
            };
            met.map(|at| place = at).is_none()
        })
    }

    /// What a stretch lacks may yet be in another block, if no access comes first.
    fn weight_at_end(&self, stretch: &Range<usize>) -> Weight {
        let branches = |last: &Instruction| last.operands.iter().any(|it| matches!(it, Operand::Block(_)));
        if self.code.get(stretch.end).is_none_or(branches) { Weight::Doubt } else { Weight::Fault }
    }
}

/// Where an atomic or volatile access lacks what the memory model gives it.
pub(super) fn of_accesses(flight: &Flight) -> Vec<Breach> {
    let (model, mut found) = (MemoryModel::new(flight.chip, flight.program.triple), Vec::new());
    for timeline in flight.blocks().filter_map(|block| Timeline::of(flight, block)) {
        for (earlier, later) in timeline.stretches.iter().zip(&timeline.stretches[1..]) {
            let access = &timeline.code[earlier.end];
            let Some(sequence) = model.of_access(access) else {
                found.push(unmodelled(access, "a synchronization scope that is not known"));
                continue;
            };
            if !model.includes(memory_model::policy(access).map_or(0, |policy| policy.1), sequence.policy) {
                found.push(Breach::fault(access, "an atomic or volatile access lacks the cache policy of its scope"));
            }
            found.extend(timeline.unmet(earlier, &sequence.before).map(|demand| match demand {
                Demand::Wait(_) => Breach::fault(access, "a release does not wait for earlier accesses"),
                Demand::Control(..) => Breach::fault(access, "a release does not write the cache back"),
            }));
            found.extend(timeline.unmet(later, &sequence.after).map(|demand| {
                let rule = match demand {
                    Demand::Wait(_) => "an acquiring or volatile access is not waited for",
                    Demand::Control(..) => "an acquiring access is not followed by the invalidation of its caches",
                };
                Breach { weight: timeline.weight_at_end(later), ..Breach::fault(access, rule) }
            }));
        }
    }
    found
}

/// Where the output lacks a wait, a cache control or a fence of an input that does the same work. Unless `are_all_needed`,
/// some of the input's waits may be there only for its registers.
pub(super) fn of_input(before: &Program, flight: &Flight, are_all_needed: bool) -> Vec<Breach> {
    let (chip, model, mut found) = (flight.chip, MemoryModel::new(flight.chip, flight.program.triple), Vec::new());
    for block in flight.blocks() {
        let Some(timeline) = Timeline::of(flight, block) else { continue };
        let code = &before.function.block(block).instructions;
        for (ours, theirs) in stretches(chip, code).into_iter().zip(&timeline.stretches) {
            let line = timeline
                .code
                .get(theirs.end)
                .or(timeline.code.last())
                .map_or(flight.program.function.line, |it| it.line);
            let mut report = |weight: Weight, rule| found.push(Breach { line, weight, rule, about: "".into() });
            let mut written = Vec::new();
            for instruction in &code[ours] {
                match role(chip, instruction) {
                    Role::Wait => {
                        written.extend(counters::limits(chip, instruction).into_iter().flatten().map(Demand::Wait))
                    }
                    Role::Control => written.push(Demand::control(instruction)),
                    Role::Fence => match scopes::fence(before, instruction) {
                        None => report(Weight::Unmodelled, "a fence whose scope is not known"),
                        Some(fence) => {
                            let weight = if fence.is_sure { timeline.weight_at_end(theirs) } else { Weight::Doubt };
                            match timeline.unmet(theirs, &model.of_fence(&fence)) {
                                Some(Demand::Wait(_)) => report(weight, "a fence does not wait for earlier accesses"),
                                Some(Demand::Control(..)) => report(weight, "a fence lacks a control of its caches"),
                                None => {}
                            }
                        }
                    },
                    _ => {}
                }
            }
            match timeline.unmet(theirs, &written) {
                Some(Demand::Wait(_)) => {
                    let weight = if are_all_needed { timeline.weight_at_end(theirs) } else { Weight::Doubt };
                    report(weight, "a wait is dropped while an access is in flight");
                }
                Some(Demand::Control(..)) => {
                    report(timeline.weight_at_end(theirs), "a cache control is dropped, or comes before its wait");
                }
                None => {}
            }
        }
    }
    found
}
