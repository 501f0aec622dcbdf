//! What a campaign has found and reached, as text.

use std::collections::BTreeSet;

use mirtv_fuzz::Target;

use super::batch::Batch;
use super::cause::opcode;
use super::folder::Class;
use super::state::{State, Totals};

pub(super) fn note_contents(totals: &mut Totals, batch: &Batch) {
    let lines = batch.cases.iter().flat_map(|case| case.body().lines());
    let opcodes: BTreeSet<_> = lines.clone().filter_map(opcode).collect();
    let results = lines.filter_map(|line| Some(line.split_once(" = ")?.0));
    let types: BTreeSet<_> = results.filter_map(|result| result.split(['(', ')']).nth(1)).collect();
    totals.opcodes.extend(opcodes.into_iter().map(Into::into));
    totals.types.extend(types.into_iter().map(Into::into));
}

/// One line, for while it runs.
pub(super) fn progress(state: &State) -> String {
    let found = Class::ALL.map(|class| format!("{} {}", state.groups(class).count(), class.plural()));
    let (functions, seconds) = (state.totals.functions, state.seconds);
    let rate = functions as f64 / seconds.max(0.001);
    format!("{functions} functions in {seconds:.0} s ({rate:.0} a second); causes: {}", found.join(", "))
}

pub(super) fn findings(state: &State, passes: &[String]) -> String {
    let mut text = String::new();
    for (pass, verdicts) in passes.iter().filter_map(|pass| state.totals.verdicts.get_key_value(pass)) {
        let counts: Vec<_> = verdicts.iter().map(|(verdict, count)| format!("{count} {verdict}")).collect();
        text += &format!("  {pass:32}  {}\n", counts.join(", "));
    }
    for class in Class::ALL.into_iter().filter(|&class| state.groups(class).next().is_some()) {
        text += &format!("{}, with how often each was seen:\n", class.plural());
        for (cause, group) in state.groups(class) {
            let qemu = group.qemu.as_deref().and_then(|said| said.split(':').next());
            let qemu = qemu.map(|said| format!(", QEMU: {said}")).unwrap_or_default();
            text += &format!(
                "  {:6}  {cause} ({} instructions{qemu})\n          {}\n",
                group.count, group.instructions, group.folder
            );
        }
    }
    text + &progress(state) + "\n"
}

/// The opcodes that have a model, and the usual types, by whether any pass got or made them.
pub(super) fn coverage(totals: &Totals, target: Target) -> String {
    let architecture = match target {
        Target::AArch64 => "aarch64",
        Target::Arm | Target::Thumb2 => "arm",
        _ => "amdgcn",
    };
    let modelled = mirtv_verifier::modelled_opcodes().into_iter().filter(|it| it.architecture == architecture);
    let opcodes = modelled.map(|opcode| opcode.name).filter(|name| !name.starts_with('&'));
    let (generic, others) = opcodes.partition(|name| name.starts_with("G_"));
    let vectors =
        [1, 8, 16, 32, 64].into_iter().flat_map(|bits| [2, 3, 4, 8, 16].map(|lanes| format!("<{lanes} x s{bits}>")));
    let types = (1..=128).map(|bits| format!("s{bits}")).chain(vectors).collect();
    let sections: [(_, Vec<_>, _); 3] = [
        ("generic opcodes", generic, &totals.opcodes),
        ("other opcodes", others, &totals.opcodes),
        ("types", types, &totals.types),
    ];
    let section = |(what, all, seen): (&str, Vec<String>, &BTreeSet<String>)| {
        let (reached, missed): (Vec<_>, Vec<_>) = all.into_iter().partition(|name| seen.contains(name));
        let list = |how: &str, names: Vec<String>| format!("{} {what} {how}:\n{}\n\n", names.len(), names.join(", "));
        list("reached", reached) + &list("not reached", missed)
    };
    let unsupported: String = totals.unsupported.iter().map(|(what, times)| format!("{times:7}  {what}\n")).collect();
    sections.map(section).concat() + "reached, but unsupported:\n" + &unsupported
}
