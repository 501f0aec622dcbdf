//! The rules that no value shows: promises that later passes believe, and constraints of the machine.
//!
//! Each side's breaches are found from it alone. One of the output's is excused by one of the input's that breaks the
//! same rule about the same thing, and each excuses only one. Places are told apart by register, object or opcode.

mod assembly;
mod bundles;
mod call_frames;
mod exclusives;
mod exits;
mod flags;
mod floats;
mod frame;
mod freezes;
mod generic;
mod kept;
mod landing_pads;
mod legality;
mod library;
mod lifetimes;
mod live_parts;
mod liveness;
mod local_block;
mod merging;
mod placement;
mod registers;
mod save_points;
mod saves;
mod source;
mod symbols;
mod ties;
mod translation;
mod wave_frame;
mod writes;

pub(crate) use kept::check as check_kept;
use mirtv_machine::ties::UNTIED;
use mirtv_machine::{Breach, Fault, Located, Program, Side, Weight};
pub(crate) use placement::check as check_placement;
use rustc_hash::FxHashMap;

use crate::simulation::Outcome;

fn breaches(program: &Program) -> Vec<Breach> {
    let mut all: Vec<_> = program.breaches.borrow().values().filter(|it| it.rule != UNTIED).cloned().collect();
    all.extend(program.model.isa.breaches(program));
    all.extend(liveness::breaches(program));
    all.extend(registers::breaches(program));
    all.extend(exclusives::breaches(program));
    all.extend(assembly::breaches(program));
    all.extend(bundles::breaches(program));
    all.extend(call_frames::breaches(program));
    all.extend(library::breaches(program));
    all.extend(exits::breaches(program));
    all.extend(generic::breaches(program));
    all.extend(landing_pads::breaches(program));
    all.extend(legality::breaches(program));
    all.extend(saves::breaches(program));
    all.extend(symbols::breaches(program));
    all.extend(writes::breaches(program));
    all.extend(save_points::breaches(program));
    all
}

/// Fails on the weightiest of the output's breaches that the input does not excuse.
fn blame(after: Vec<Breach>, before: impl FnOnce() -> Vec<Breach>) -> Result<(), Located> {
    let before = if after.is_empty() { Vec::new() } else { before() };
    let mut excuses = FxHashMap::<_, u32>::default();
    before.iter().for_each(|old| *excuses.entry((old.rule, &old.about)).or_default() += 1);
    let mut new = Vec::new();
    for breach in &after {
        match excuses.get_mut(&(breach.rule, &breach.about)) {
            Some(left @ 1..) => *left -= 1,
            // The pass may only have copied or renamed what was wrong already.
            _ if before.iter().any(|old| old.rule == breach.rule) => {
                new.push((breach.weight.max(Weight::Doubt), breach))
            }
            _ => new.push((breach.weight, breach)),
        }
    }
    let Some((weight, breach)) = new.into_iter().min_by_key(|(weight, breach)| (*weight, breach.line)) else {
        return Ok(());
    };
    log::debug!("line {}: {} ({})", breach.line, breach.rule, breach.about);
    let fault = match weight {
        Weight::Fault => Fault::Malformed(breach.rule.into()),
        Weight::Doubt => Fault::Stuck(breach.rule),
        Weight::Unmodelled => Fault::Unsupported(breach.rule.into()),
    };
    Err(Located { fault, side: Side::After, line: breach.line })
}

/// For a pair that has yet to be run: the rules without which a run would mislead.
pub(crate) fn check_frames([before, after]: [&Program; 2]) -> Result<(), Located> {
    blame(frame::breaches(after), || frame::breaches(before))
}

/// For the breaches that a target has found in the timing of the input and of the output.
pub fn check_timing([before, after]: &[Vec<Breach>; 2]) -> Result<(), Located> {
    blame(after.clone(), || before.clone())
}

/// For a pair that will be run in another form, which says nothing of liveness.
pub(crate) fn check_liveness([before, after]: &[Program; 2]) -> Result<(), Located> {
    blame(liveness::breaches(after), || liveness::breaches(before))
}

/// The breaches that only the values of the two runs together show.
pub fn of_run<'a>(outcome: &Outcome<'a>, programs: &[Program<'a>; 2], ignores_flags: bool) -> Vec<Breach> {
    let mut found = Vec::from_iter(freezes::newly_thawed(outcome, programs));
    if !ignores_flags {
        found.extend(flags::gained(outcome, programs));
        found.extend(flags::newly_false(outcome, &programs[1]));
    }
    found
}

/// For a pair that has been run. `more` are those of [`of_run`].
pub fn check([before, after]: &[Program; 2], more: Vec<Breach>) -> Result<(), Located> {
    let mut found = breaches(after);
    found.extend(more);
    if before.may_overstretch_scopes() || after.may_overstretch_scopes() {
        let rule = "accesses are reordered by alias scopes that may hold only within an iteration";
        found.push(Breach::in_header(after, rule));
    }
    found.extend(liveness::newly_disowned(before, after));
    found.extend(liveness::newly_untracked(before, after));
    found.extend(live_parts::newly_unlisted(before, after));
    found.extend(live_parts::newly_widened(before, after));
    found.extend(ties::newly_untied(before, after));
    found.extend(ties::newly_parted(before, after));
    found.extend(merging::promised_apart(before, after));
    found.extend(lifetimes::unfollowed_slots(before, after));
    found.extend(lifetimes::newly_apart(before, after));
    found.extend(floats::newly_implicit(before, after));
    found.extend(source::rewritten(before, after));
    found.extend(translation::misstated(before, after));
    blame(found, || breaches(before))
}
