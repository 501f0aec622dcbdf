//! Changes each field, flag and operand of real MIR in turn, in the output only. A change may be proved only if the
//! table of facts says why, [`harmless`] does, or llc refuses the file. `docs/soundness.md` lists the settings.

mod body;
mod change;
mod fields;
mod harmless;
mod instructions;
mod memory;
mod module;
mod samples;
mod table;

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::{env, fs};

use fastrand::Rng;
use mirtv_ir::File;
use mirtv_verifier::{Input, Options, Verdict, Verifier};

use change::Change;
use samples::{Machine, Sample};
use table::Table;

const BUDGET: u32 = 200;

/// What became of a change.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Fate<'t> {
    NotProved(&'static str),
    /// By this class of the table.
    Allowed(&'t str),
    Harmless(&'static str),
    /// A proof takes it on trust that this does not happen.
    RefusedByLlc,
    Overlooked,
}

/// All of them, or else one of each kind.
fn changes(sample: &Sample, rng: &mut Rng) -> Vec<Change> {
    let mut changes = fields::changes(&sample.text);
    changes.extend(module::changes(&sample.text, &sample.function.name));
    changes.extend(body::changes(sample));
    if env::var_os("MIRTV_THOROUGH").is_none() {
        rng.shuffle(&mut changes);
        let mut kinds = BTreeSet::new();
        changes.retain(|change| kinds.insert((change.fact.clone(), change.direction)));
    }
    changes
}

/// The verdict in a word.
fn verdict(verifier: &Verifier, sample: &Sample, after: &str) -> &'static str {
    let before = File::parse(&sample.text).unwrap();
    let Ok(after) = File::parse(after) else { return "unreadable" };
    let Ok(output) = after.functions[0].parse(&after.module) else { return "unreadable" };
    match verifier.verify(Input::new(&before.module, &sample.function), Input::new(&after.module, &output)).verdict {
        Verdict::Proved { .. } => "proved",
        Verdict::Refuted(_) => "refuted",
        Verdict::Unsupported(_) => "unsupported",
        _ => "undecided",
    }
}

/// Changes of one kind that were proved with no reason.
#[derive(Default)]
struct Oversight {
    holders: BTreeSet<String>,
    example: String,
}

impl Oversight {
    /// Saves the first pair for each holder under `folder`.
    fn add(&mut self, folder: &Path, sample: &Sample, change: &Change) {
        if !self.holders.insert(change.holder.clone()) {
            return;
        }
        let (before, after) = change.texts(sample);
        let holder = change.holder.replace(|letter: char| !letter.is_ascii_alphanumeric(), "_");
        let folder = folder.join(format!("{}-{:?}-{holder}", change.fact, change.direction));
        fs::create_dir_all(&folder).unwrap();
        fs::write(folder.join("before.mir"), before).unwrap();
        fs::write(folder.join("wrong.mir"), &after).unwrap();
        fs::write(folder.join("sample"), &sample.name).unwrap();
        let (old, new) = before.lines().zip(after.lines()).find(|(old, new)| old != new).unwrap_or_default();
        self.example = format!("    in {}\n    - {}\n    + {}", sample.name, old.trim(), new.trim());
    }
}

fn assert_nothing_is_overlooked(name: &str, machine: &'static Machine) {
    let mut rng = Rng::with_seed(env::var("MIRTV_SEED").map_or(0, |seed| seed.parse().expect("a number")));
    let mut options = Options::default();
    options.budget = Some(BUDGET);
    let (verifier, table) = (Verifier::new(options), Table::published());
    let found = Path::new(env!("CARGO_TARGET_TMPDIR")).join("facts").join(name);
    let (mut fates, mut oversights) = (BTreeMap::<Fate, u32>::new(), BTreeMap::<String, Oversight>::new());
    for sample in machine.samples() {
        // Otherwise no change to it could be proved either.
        assert_eq!(verdict(&verifier, &sample, &sample.printed), "proved", "{}, unchanged", sample.name);
        // Otherwise it would refuse every change.
        assert!(sample.llc_accepts(&sample.text) && sample.llc_accepts(&sample.printed), "{}, by llc", sample.name);
        for change in changes(&sample, &mut rng) {
            let (before, after) = change.texts(&sample);
            let fate = match verdict(&verifier, &sample, &after) {
                _ if before == after => continue,
                "proved" if let Some(class) = table.excuse(&change) => Fate::Allowed(class),
                "proved" if let Some(reason) = harmless::reason(&change, &sample) => Fate::Harmless(reason),
                "proved" if table.trusts("llc.accepts") && !sample.llc_accepts(&after) => Fate::RefusedByLlc,
                "proved" => Fate::Overlooked,
                other => Fate::NotProved(other),
            };
            if fate == Fate::Overlooked {
                let kind = format!("{} {:?}", change.fact, change.direction);
                oversights.entry(kind).or_default().add(&found, &sample, &change);
            }
            *fates.entry(fate).or_default() += 1;
        }
    }
    for (fate, count) in &fates {
        match fate {
            Fate::NotProved(verdict) => println!("{name} {count:6}  {verdict}"),
            Fate::Allowed(class) => println!("{name} {count:6}  proved, as the table allows: {class}"),
            Fate::Harmless(reason) => println!("{name} {count:6}  proved, and harmless: {reason}"),
            Fate::RefusedByLlc => println!("{name} {count:6}  proved, and llc refuses it"),
            Fate::Overlooked => println!("{name} {count:6}  proved, with no reason"),
        }
    }
    let describe = |(kind, it): (&String, &Oversight)| format!("{kind}, on {:?}\n{}\n", it.holders, it.example);
    let overlooked: String = oversights.iter().map(describe).collect();
    assert!(overlooked.is_empty(), "proved with no reason, and saved in {}:\n{overlooked}", found.display());
    let unreadable = fates.get(&Fate::NotProved("unreadable")).copied().unwrap_or(0);
    assert!(unreadable * 10 < fates.values().sum(), "a tenth of the changes never reach the verifier");
}

#[test]
fn nothing_is_overlooked_on_aarch64() {
    assert_nothing_is_overlooked("aarch64", &samples::AARCH64);
}

#[test]
fn nothing_is_overlooked_on_arm() {
    assert_nothing_is_overlooked("arm", &samples::ARM);
}

#[test]
fn nothing_is_overlooked_on_amdgpu() {
    assert_nothing_is_overlooked("amdgpu", &samples::AMDGPU);
}
