//! Which duties each side of a pair has, and where it fails them.
//!
//! A run of llc tells its [`Phase`]. Two files alone do not, and then a side has a duty if the input shows the marks of
//! the pass and is without fault, or if the output gains those marks.

use mirtv_ir::{Function, Instruction};
use mirtv_machine::{Breach, Duties, Phase, Weight};

use super::flight::Flight;
use super::roles::{self, Role, role};
use super::{alignment, counters, hazards, order, unmodelled, uses};
use crate::chip::Chip;
use crate::float::register;

/// How many instructions of each kind a function has.
pub(super) struct Marks {
    pub fences: usize,
    soft_waits: usize,
    waits: usize,
    controls: usize,
    mode_settings: usize,
    /// In wait states.
    padding: u32,
}

impl Marks {
    pub fn of(chip: Chip, function: &Function) -> Marks {
        let count = |test: &dyn Fn(&Instruction) -> bool| function.instructions().filter(|it| test(it)).count();
        let is_padding = |it: &&Instruction| {
            role(chip, it) == Role::Padding && matches!(&*it.opcode, "S_NOP" | "V_NOP_e32" | "S_WAITCNT_DEPCTR")
        };
        // The hazards' pass adds the waits that name a register.
        let is_hard = |it: &Instruction| counters::is_wait(it) && !counters::is_soft(it) && it.operands.len() == 1;
        Marks {
            fences: count(&|it| it.opcode.ends_with("FENCE")),
            soft_waits: count(&counters::is_soft),
            waits: count(&is_hard),
            controls: count(&|it| role(chip, it) == Role::Control && it.opcode != "S_DCACHE_WB"),
            mode_settings: count(&register::sets_mode),
            padding: function.instructions().filter(is_padding).map(hazards::wait_states).sum(),
        }
    }
}

fn failures(flight: &Flight, duty: Duties) -> Vec<Breach> {
    let (program, chip) = (flight.program, flight.chip);
    if duty == Duties::HAZARDS {
        hazards::breaches(program, chip)
    } else if duty == Duties::MODE {
        register::breaches(program)
    } else if !super::is_modelled(chip) {
        program.function.instructions().take(1).map(|it| unmodelled(it, super::UNKNOWN_COUNTERS).about("")).collect()
    } else if duty == Duties::WAITS {
        uses::breaches(flight)
    } else {
        let fences = program.function.instructions().filter(|it| role(chip, it) == Role::Fence);
        let mut found = order::of_accesses(flight);
        found.extend(fences.map(|fence| Breach::doubt(fence, "a fence is left in code that should have its waits")));
        found
    }
}

/// What the two functions' code shows.
pub(super) struct Evidence<'e> {
    /// The input's is missing if it has virtual registers.
    pub flights: (Option<&'e Flight<'e>>, &'e Flight<'e>),
    pub marks: &'e [Marks; 2],
    pub is_aligned: bool,
    /// The input has no wait, cache control or fence in any form.
    pub is_input_bare: bool,
}

impl Evidence<'_> {
    fn input_has(&self, duty: Duties) -> bool {
        let (Some(flight), [marks, _]) = (self.flights.0, self.marks) else { return false };
        let is_without_fault = |duty| failures(flight, duty).iter().all(|breach| breach.weight != Weight::Fault);
        if duty == Duties::MODE {
            return marks.mode_settings > 0 && register::needs_setting(flight.program);
        }
        marks.fences == 0
            && if duty == Duties::MEMORY_MODEL {
                marks.waits + marks.soft_waits > 0 && is_without_fault(duty)
            } else if duty == Duties::WAITS {
                marks.soft_waits == 0 && marks.waits > 0 && is_without_fault(duty)
            } else {
                marks.soft_waits == 0 && marks.padding > 0 && is_without_fault(Duties::WAITS) && is_without_fault(duty)
            }
    }

    fn is_legalized_now(&self) -> bool {
        let ((before, after), [old, new]) = (self.flights, self.marks);
        let changes_policy =
            |before: &Flight| alignment::changes_policy(after.chip, before.program.function, after.program.function);
        self.is_aligned
            && (new.soft_waits > old.soft_waits
                || new.controls > old.controls
                || new.fences < old.fences
                || before.is_some_and(changes_policy))
    }

    /// What a failure of a duty weighs, if the output seems to have taken that on.
    fn output_gains(&self, duty: Duties) -> Option<Weight> {
        let ([old, new], after) = (self.marks, self.flights.1);
        let gains_waits = new.soft_waits == 0
            && (self.is_aligned || self.is_input_bare)
            && (new.waits > old.waits || old.soft_waits > 0 || self.is_aligned && self.strengthens_waits());
        if duty == Duties::MEMORY_MODEL {
            let spans_it = !self.is_aligned && self.is_input_bare && new.waits + new.soft_waits + new.controls > 0;
            self.is_legalized_now().then_some(Weight::Fault).or(spans_it.then_some(Weight::Doubt))
        } else if duty == Duties::MODE {
            (new.mode_settings > old.mode_settings).then_some(Weight::Fault)
        } else if duty == Duties::WAITS {
            // The legalizer of an older llc makes real waits.
            let may_be_legalizer = || {
                let fails = |flight| !failures(flight, Duties::MEMORY_MODEL).is_empty();
                old.soft_waits == 0 && self.flights.0.is_none_or(fails) && !fails(after)
            };
            // So does the cure for one of the hazards.
            let may_be_cure = !self.is_aligned && self.flights.0.is_some();
            gains_waits.then(|| if may_be_cure || may_be_legalizer() { Weight::Doubt } else { Weight::Fault })
        } else {
            let releases = after.program.function.instructions().any(|it| roles::releases_registers(after.chip, it));
            let gains = new.padding > old.padding && !releases && (self.is_aligned || gains_waits);
            gains.then_some(if gains_waits { Weight::Doubt } else { Weight::Fault })
        }
    }

    /// Whether a wait for loads has another operand, be it an instruction or a part of one.
    fn strengthens_waits(&self) -> bool {
        let waits = |flight: &Flight| -> Vec<_> {
            let all =
                flight.program.function.instructions().filter(|it| counters::is_wait(it) && it.operands.len() == 1);
            let interpolations = flight.program.function.instructions().filter(|it| it.opcode.starts_with("V_INTERP_"));
            let built_in = interpolations.flat_map(|it| alignment::wait_fields(it).map(|index| &it.operands[index]));
            all.map(|it| &it.operands[0]).chain(built_in).cloned().collect()
        };
        self.marks[0].waits == self.marks[1].waits
            && self.flights.0.is_some_and(|before| waits(before) != waits(self.flights.1))
    }

    /// The duties of each side, and each side's failures of its own.
    pub fn judge(&self, [old, new]: [Phase; 2]) -> ([Duties; 2], [Vec<Breach>; 2]) {
        let (mut duties, mut breaches) = <([Duties; 2], [Vec<Breach>; 2])>::default();
        for duty in Duties::all().difference(new.pending) {
            let had_it = old.done.contains(duty) || !old.pending.contains(duty) && self.input_has(duty);
            let weight = if had_it || new.done.contains(duty) { Some(Weight::Fault) } else { self.output_gains(duty) };
            let Some(mut weight) = weight else { continue };
            if self.flights.1.chip.name.is_empty() && !new.done.contains(duty) {
                // The files may be for a processor that they do not name.
                weight = Weight::Doubt;
            }
            let found = failures(self.flights.1, duty);
            if let (true, false, Some(before)) = (had_it, found.is_empty(), self.flights.0) {
                breaches[0].extend(failures(before, duty).into_iter().filter(|it| it.weight != Weight::Unmodelled));
            }
            breaches[1].extend(found.into_iter().map(|breach| Breach { weight: breach.weight.max(weight), ..breach }));
            duties[0].set(duty, had_it);
            duties[1] |= duty;
        }
        (duties, breaches)
    }
}
