//! Random functions, built by SelectionDAG and through our passes, must leave the same results, memory and calls.
//!
//! `MIRTV_FUNCTIONS` sets how many there are for each target, and `MIRTV_SEED` the seed of the first.

use std::collections::BTreeMap;
use std::env;
use std::ops::Range;

use mirtv_fuzz::{Function, Profile, llvm_ir};
use serde_json::Value;

use crate::states;
use crate::workshop::{Complaint, Route, Workshop};

/// The most functions in one module.
const BATCH: u64 = 100;
/// Nearly every step takes milliseconds, and the few that are hard stay hard.
const PROOF_BUDGET: u32 = 3000;
const ARM_FUNCTIONS: u64 = 50;

#[derive(Debug)]
enum Fate {
    /// Compiled with every step proved, and ran as it should.
    Proved,
    /// For this reason it was not compiled, or not proved. If anything was built, it still ran as it should.
    Unproved(String),
    /// There is nothing to compare with.
    BrokeLlc(Complaint),
    Failed(String),
}

#[derive(Clone, Copy)]
struct Comparison {
    route: Route,
    /// Text to replace in the output of our passes.
    fault: Option<(&'static str, &'static str)>,
}

impl Comparison {
    /// One function that stops a tool takes its whole module with it, so such a module is halved until it is found.
    fn fates(self, seeds: Range<u64>) -> Vec<Fate> {
        let (functions, workshop) = (functions(self.route, seeds.clone()), Workshop::new(self.route));
        let fates = match self.attempt(&workshop, &functions) {
            Ok(fates) => fates,
            Err(fate) if functions.len() == 1 => vec![fate],
            Err(_) => {
                let middle = seeds.start.midpoint(seeds.end);
                return [seeds.start..middle, middle..seeds.end]
                    .into_iter()
                    .flat_map(|half| self.fates(half))
                    .collect();
            }
        };
        if self.fault.is_none() && fates.iter().any(|fate| matches!(fate, Fate::Failed(_))) {
            println!("the files of seeds {seeds:?} are in {}", workshop.keep().display());
        }
        fates
    }

    fn attempt(self, workshop: &Workshop, functions: &[Function]) -> Result<Vec<Fate>, Fate> {
        let module = llvm_ir(functions).unwrap();
        workshop.write("functions.ll", &module);
        // AArch64's SelectionDAG loses a lane when it merges a truncation into this store, unless it is volatile.
        workshop.write("expected.ll", module.replace("store <3 x i8>", "store volatile <3 x i8>"));
        workshop.compile_with_selection_dag("expected.ll", "expected.o").map_err(Fate::BrokeLlc)?;
        workshop.hand_over("functions.ll").map_err(Fate::BrokeLlc)?;

        workshop.write("callers.ll", states::callers(functions, self.route.target));
        workshop.write("driver.c", include_str!("driver.c"));
        workshop.compile_with_selection_dag("callers.ll", "callers.o").unwrap();
        workshop.clang(&format!("-O1 {} -c driver.c", states::sizes())).unwrap();
        let run = |object: &str| workshop.run(&format!("driver.o callers.o {object}"), &states::inputs());
        let expected = run("expected.o").map_err(Fate::BrokeLlc)?;

        let records = workshop.run_our_passes(PROOF_BUDGET).map_err(Fate::Failed)?;
        assert_eq!(records.len(), functions.len());
        if let Some(left) = records.iter().find(|record| record["verdict"] == "unsupported" && !self.route.falls_back())
        {
            return Err(fate((left, None)));
        }
        if let Some((right, wrong)) = self.fault {
            workshop.write("after.mir", workshop.read("after.mir").replace(right, wrong));
        }
        let got = workshop.take_over("got.o").and_then(|()| run("got.o")).map_err(Fate::Failed)?;
        Ok(records.iter().zip(states::differences(&expected, &got, functions.len())).map(fate).collect())
    }
}

fn functions(route: Route, seeds: Range<u64>) -> Vec<Function> {
    let profile = Profile::runnable(route.target);
    seeds.map(|seed| Function::from_seed(&profile, seed)).collect()
}

fn fate((record, difference): (&Value, Option<String>)) -> Fate {
    let [verdict, reason] = ["verdict", "reason"].map(|key| record[key].as_str().unwrap_or_default());
    match difference {
        Some(difference) => Fate::Failed(format!("{} is {verdict}, and {difference}", record["function"])),
        None if verdict == "proved" => Fate::Proved,
        None => Fate::Unproved(format!("{verdict}: {reason} {}", record["rule"].as_str().unwrap_or_default())),
    }
}

pub fn setting(name: &str, default: u64) -> u64 {
    env::var(name).map_or(default, |text| text.parse().unwrap_or_else(|_| panic!("{name} is not a number: {text:?}")))
}

fn assert_agreement(route: Route, usual_count: u64) {
    let (first, count) = (setting("MIRTV_SEED", 0), setting("MIRTV_FUNCTIONS", usual_count));
    let batches = (first..first + count).step_by(BATCH as usize).map(|start| start..(first + count).min(start + BATCH));
    let fates = batches.flat_map(|seeds| Comparison { route, fault: None }.fates(seeds));
    let (mut proved, mut failed, mut reasons) = (0, Vec::new(), BTreeMap::<String, Vec<u64>>::new());
    for (seed, fate) in (first..).zip(fates) {
        match fate {
            Fate::Proved => proved += 1,
            Fate::Unproved(reason) => reasons.entry(reason).or_default().push(seed),
            Fate::BrokeLlc(complaint) => reasons.entry(format!("without us, {complaint:.150}")).or_default().push(seed),
            Fate::Failed(what) => failed.push(format!("seed {seed}: {what}")),
        }
    }
    println!(
        "{:?}: {proved} of {count} functions compiled with every step proved, {} failed",
        route.target,
        failed.len()
    );
    reasons.iter().for_each(|(reason, seeds)| println!("{:5}  {reason}  (seeds {seeds:?})", seeds.len()));
    assert!(failed.is_empty(), "{}", failed.join("\n"));
    assert!(proved * 10 >= count * 9, "fewer than 90% were compiled and proved");
}

/// The fault leaves the code well formed, so that only running it can tell.
fn assert_caught(route: Route, fault: (&'static str, &'static str)) {
    let fates = Comparison { route, fault: Some(fault) }.fates(0..10);
    let is_difference = |fate: &Fate| matches!(fate, Fate::Failed(what) if what.contains("differs at byte"));
    assert!(fates.iter().any(is_difference), "{fates:#?}");
}

#[test]
fn aarch64_agrees_with_selection_dag() {
    assert_agreement(Route::AARCH64, 100);
}

#[test]
fn arm_agrees_with_selection_dag() {
    assert_agreement(Route::ARM, ARM_FUNCTIONS);
}

#[test]
fn thumb2_agrees_with_selection_dag() {
    assert_agreement(Route::THUMB2, ARM_FUNCTIONS);
}

/// Otherwise the expander would have nothing to do, and the two builds could not differ.
#[test]
fn arm_functions_have_pseudo_instructions_of_each_kind() {
    let workshop = Workshop::new(Route::ARM);
    workshop.write("functions.ll", llvm_ir(&functions(Route::ARM, 0..ARM_FUNCTIONS)).unwrap());
    workshop.hand_over("functions.ll").unwrap();
    let text = workshop.read("before.mir");
    let kinds = ["VLD3", "VLD4LN", "VST4", "DUPq", "Pseudo_UPD", "VTB", "VBSP", "MOVCC", "MOVi32imm @table", "RRX"];
    let missing: Vec<_> = kinds.into_iter().filter(|kind| !text.contains(kind)).collect();
    assert!(missing.is_empty(), "{missing:?}");
}

#[test]
fn a_fault_in_aarch64_code_is_caught() {
    assert_caught(Route::AARCH64, (" ADDWrr ", " SUBWrr "));
}

#[test]
fn a_fault_in_arm_code_is_caught() {
    assert_caught(Route::ARM, ("VST4d32", "VST4d16"));
}
