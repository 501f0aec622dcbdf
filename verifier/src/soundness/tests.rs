//! Edits the outputs in `tests/cases`, or those of the pair that `MIRTV_MUTATE=BEFORE.mir:AFTER.mir` names.

use mirtv_search::walk::Sabotage;
use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{env, fs};

use fastrand::Rng;
use mirtv_ir::{File, Function, Module};
use mirtv_machine::Input;

use super::{Audit, audit_with, damage};
use crate::{Options, Verifier};

#[derive(Debug, Default)]
struct Tally {
    proved: u32,
    not_proved: u32,
    /// How many lies the search has told, if it is to corrupt its witnesses.
    lies: Option<u32>,
}

fn check_mutants(
    modules: [&Module; 2],
    [before, after]: [&Function; 2],
    count: u32,
    verifier: &Verifier,
    tally: &mut Tally,
) {
    let mut rng = Rng::with_seed(before.line.into());
    for _ in 0..count {
        let mut mutant = after.clone();
        let sabotage = tally.lies.map(|_| Sabotage::new(rng.u64(..)));
        // Some outputs are wrong as they stand.
        let line = if sabotage.is_some() && rng.bool() { Some(0) } else { damage(&mut mutant, rng.u64(..)) };
        let Some(line) = line else { continue };
        let audit =
            audit_with(verifier, Input::new(modules[0], before), Input::new(modules[1], &mutant), sabotage.as_ref());
        tally.lies = tally.lies.zip(sabotage).map(|(lies, sabotage)| lies + sabotage.lies());
        match audit {
            Audit::NotProved => tally.not_proved += 1,
            Audit::Proved => tally.proved += 1,
            Audit::FalseProof(seed, _) => {
                panic!("{} is proved with line {line} changed, but differs with seed {seed}", after.name)
            }
        }
    }
}

/// In one file, `NAME.SUFFIX` is an output for `NAME`. In two, names are the same.
fn check_files(paths: [&Path; 2], count: u32, tally: &mut Tally) {
    let texts = paths.map(|path| fs::read_to_string(path).unwrap());
    let triple = texts[0].lines().find_map(|line| line.strip_prefix("# triple: "));
    let [before, after] = texts.each_ref().map(|text| File::parse_for(text, triple).unwrap());
    let verifier = Verifier::new(Options { timeout: Duration::from_millis(300), ..Options::default() });
    for output in &after.functions {
        let name = if paths[0] == paths[1] {
            output.name.rsplit_once('.').map(|parts| parts.0)
        } else {
            Some(output.name.as_str())
        };
        if let Some(input) = before.functions.iter().find(|input| Some(input.name.as_str()) == name) {
            let functions = [input.parse(&before.module).unwrap(), output.parse(&after.module).unwrap()];
            check_mutants([&before.module, &after.module], functions.each_ref(), count, &verifier, tally);
        }
    }
}

#[test]
fn no_mutant_that_differs_is_proved() {
    let mut tally = Tally::default();
    if let Some(pair) = env::var_os("MIRTV_MUTATE") {
        let paths: Vec<PathBuf> = env::split_paths(&pair).collect();
        check_files([&paths[0], &paths[1]], 30, &mut tally);
    } else {
        let cases = fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("../tests/cases/core")).unwrap();
        cases.map(|entry| entry.unwrap().path()).for_each(|path| check_files([&path, &path], 60, &mut tally));
    }
    println!("{tally:?}");
    assert!(tally.proved > 50 && tally.not_proved > 50, "too few mutants to mean anything: {tally:?}");
}

#[test]
fn no_corrupted_witness_proves_a_pair_that_differs() {
    let mut tally = Tally { lies: Some(0), ..Tally::default() };
    let cases = fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("../tests/cases/late")).unwrap();
    cases.map(|entry| entry.unwrap().path()).for_each(|path| check_files([&path, &path], 100, &mut tally));
    assert!(
        tally.proved > 50 && tally.not_proved > 50 && tally.lies > Some(500),
        "too few to mean anything: {tally:?}"
    );
}
