//! Compares what the two sides state apart from their code, by the table of facts.

use std::collections::BTreeSet;

use mirtv_ir::{GlobalKind, Name, StackId};
use mirtv_machine::facts::lowering::{Stated, lower, lower_layout, lower_module};
use mirtv_machine::facts::{Change, Class, fact, is_laid_out, is_selected};
use mirtv_machine::{Fault, Located, Program, Side};

/// What llc prints for a fact that is not so.
const UNSET: [&str; 6] = ["", "false", "0", "[]", "none", "$noreg"];

/// What it prints for a register that it has yet to choose.
const PLACEHOLDERS: [&str; 4] = ["", "$private_rsrc_reg", "$fp_reg", "$sp_reg"];

const ARGUMENTS: &str = "argumentInfo";

/// How many facts a reason names.
const MOST_NAMED: usize = 3;

fn is_allowed(change: Change, old: Option<&str>, new: Option<&str>) -> bool {
    fn set(value: Option<&str>) -> Option<&str> {
        value.filter(|value| !UNSET.contains(value))
    }
    let number =
        |value| set(value).map_or(Some(0), |value| if value == "true" { Some(1) } else { value.parse::<u64>().ok() });
    set(old) == set(new)
        || match change {
            Change::Never => false,
            Change::WhileUnstated => old.is_none_or(|old| PLACEHOLDERS.contains(&old)),
            Change::Upwards | Change::UpwardsOrFault => {
                number(old).zip(number(new)).is_some_and(|(old, new)| old <= new)
            }
            Change::Away => set(new).is_none(),
        }
}

/// The facts of both sides. A stack object, a constant or a global counts only if both have it.
fn stated([before, after]: [&Program; 2]) -> [Stated; 2] {
    let homes = &before.placement.homes;
    let place = |program: &Program, other: &Program, index: usize, partner: Option<usize>| {
        let object = &program.function.stack[index];
        let mut others = other.function.stack.iter();
        match object.fixed {
            true if program.is_translation => None,
            true if others.any(|other| other.fixed && (other.offset, other.size) == (object.offset, object.size)) => {
                Some(format!("{} {}", object.offset, object.size))
            }
            true => None,
            false => partner.map(|partner| partner.to_string()),
        }
    };
    // Of objects that share a home, the one with its number speaks for all.
    let is_owner = |index: usize, home: StackId| {
        let is_shared = homes.iter().filter(|other| **other == Some(home)).count() > 1;
        !is_shared || before.function.stack[index].number == after.function.stack[home.0 as usize].number
    };
    let home = |index: usize| homes[index].filter(|&home| is_owner(index, home)).map(|home| home.0 as usize);
    let paired: BTreeSet<_> = (0..homes.len()).filter_map(home).collect();
    let mut globals = BTreeSet::from([before.function.name.clone()]);
    let mut sides = [
        lower(before, |index| place(before, after, index, home(index)), &mut globals),
        lower(after, |index| place(after, before, index, paired.get(&index).copied()), &mut globals),
    ];
    if before.has_prologue() && after.has_prologue() {
        sides.iter_mut().zip([before, after]).for_each(|(side, program)| side.extend(lower_layout(program)));
    }
    let constants = |side: &Stated| side.keys().filter(|key| key.0 == "constants.alignment").cloned().collect();
    let [ours, theirs]: [BTreeSet<_>; 2] = sides.each_ref().map(constants);
    for key in ours.symmetric_difference(&theirs) {
        sides.iter_mut().for_each(|side| drop(side.remove(key)));
    }
    if !std::ptr::eq(before.module, after.module) {
        if before.module.variables != after.module.variables {
            let variables = before.module.globals.iter().filter(|(_, global)| global.kind != GlobalKind::Function);
            globals.extend(variables.map(|(name, _)| name.clone()));
        }
        globals.retain(|name| [before, after].iter().all(|side| side.module.globals.contains_key(name)));
        for (side, program) in sides.iter_mut().zip([before, after]) {
            side.extend(lower_module(program, globals.iter()));
        }
    }
    sides
}

pub fn check(programs: [&Program; 2]) -> Result<(), Located> {
    let [old, new] = stated(programs);
    let fail = |fault| Err(Located { fault, side: Side::After, line: programs[1].function.line });
    let mut changed = BTreeSet::<&Name>::new();
    // Most facts are the same, and then at the same place in both lists.
    let differing =
        old.iter().zip(&new).skip_while(|(ours, theirs)| ours == theirs).flat_map(|(ours, theirs)| [ours.0, theirs.0]);
    let left_over = old.keys().skip(new.len()).chain(new.keys().skip(old.len()));
    for key @ (name, _) in differing.chain(left_over) {
        let [old, new] = [&old, &new].map(|side| side.get(key).map(Name::as_str));
        if is_allowed(Change::Never, old, new) {
            continue;
        }
        let is_made = programs[0].placement.layout.is_some() && is_laid_out(name)
            || programs[0].is_translation && is_selected(name);
        if is_made {
            continue;
        }
        let Class::Kept(change) = fact(name).map_or(Class::Kept(Change::Never), |fact| fact.class) else { continue };
        // In a list of what a kernel is passed, to be left out is not to be passed.
        let is_listed =
            name.contains(ARGUMENTS) && programs[0].function.info.keys().any(|key| key.starts_with(ARGUMENTS));
        if is_allowed(change, old, new) && !is_listed {
            continue;
        } else if change == Change::UpwardsOrFault {
            return fail(Fault::Malformed(format!(
                "{name} falls from {} to {}",
                old.unwrap_or("0"),
                new.unwrap_or("0")
            )));
        }
        changed.insert(name);
    }
    let [ours, theirs] = programs.map(|program| {
        let abi = program.model.isa.abi();
        let of_thread = abi.thread_pointer_features().into_iter().flat_map(|prefix| program.features_after(prefix));
        (abi.reserved(program), program.kept_for_caller(), of_thread.collect::<BTreeSet<_>>())
    });
    if changed.is_empty() && ours != theirs && !programs[0].is_translation {
        return fail(Fault::Unsupported("a change of the registers that are reserved or kept".into()));
    }
    let names: Vec<_> = changed.into_iter().take(MOST_NAMED).map(Name::as_str).collect();
    if names.is_empty() { Ok(()) } else { fail(Fault::Unsupported(format!("a change of {}", names.join(", ")))) }
}
