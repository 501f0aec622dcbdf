//! Edits what llc's passes make of real functions, at random. An edit that mirtv proves must not change what the
//! function does under QEMU, once llc has finished it. `docs/soundness.md` lists the settings.

mod bench;
mod edits;
mod passes;
mod tally;
mod trial;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering};
use std::{env, fs, thread};

use fastrand::Rng;
use mirtv_verifier::{Options, Verifier};

use crate::random::setting;
use bench::Bench;
use passes::Site;
use tally::Tally;
use trial::{Report, Trial};

const USUAL_EDITS: u64 = 320;
const BUDGET: u32 = 300;

struct Campaign {
    seed: u64,
    /// Trials take these in turn.
    sites: Vec<Site>,
    subjects: Vec<PathBuf>,
    verifier: Verifier,
}

impl Campaign {
    fn new(seed: u64) -> Campaign {
        let mut sites = Site::all();
        Rng::with_seed(seed).shuffle(&mut sites);
        let mut options = Options::default();
        options.budget = Some(BUDGET);
        Campaign { seed, sites, subjects: subjects(), verifier: Verifier::new(options) }
    }

    /// A trial depends only on the seed and its own number.
    fn trial(&self, number: u64, benches: &mut BTreeMap<&str, Bench>) -> (Site, Report) {
        let mut rng = Rng::with_seed(Rng::with_seed(self.seed).u64(..) ^ Rng::with_seed(!number).u64(..));
        let site = self.sites[number as usize % self.sites.len()];
        let mut subjects: Vec<_> = self.subjects.iter().collect();
        rng.shuffle(&mut subjects);
        let target = site.pipeline.target;
        let bench = benches.entry(target.triple()).or_insert_with(|| Bench::new(target));
        let name = format!("seed {} trial {number}", self.seed);
        (site, Trial::new(name, site, &subjects, bench, &self.verifier).run(&mut rng))
    }

    fn trials(&self, first: u64, count: u64, threads: u64) -> Vec<(Site, Report)> {
        let (next, reports) = (AtomicU64::new(first), Mutex::new(BTreeMap::new()));
        let work = || {
            let mut benches = BTreeMap::new();
            let numbers = std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed));
            for number in numbers.take_while(|&number| number < first + count) {
                let report = self.trial(number, &mut benches);
                reports.lock().unwrap().insert(number, report);
            }
        };
        thread::scope(|scope| (0..threads).for_each(|_| drop(scope.spawn(work))));
        reports.into_inner().unwrap().into_values().collect()
    }
}

/// Our own, and then those that `MIRTV_SUBJECTS` lists.
fn subjects() -> Vec<PathBuf> {
    let folder = fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/running/campaign/subjects")).unwrap();
    let mut paths: Vec<_> = folder.map(|entry| entry.unwrap().path()).collect();
    paths.retain(|path| path.extension().is_some_and(|extension| extension == "c"));
    paths.sort();
    let further = env::var_os("MIRTV_SUBJECTS").unwrap_or_default();
    paths.extend(env::split_paths(&further).filter(|path| !path.as_os_str().is_empty()));
    paths
}

fn print_tallies(reports: &[(Site, Report)]) -> Tally {
    let (mut total, mut by_site) = (Tally::default(), BTreeMap::<String, Tally>::new());
    for (site, report) in reports {
        *by_site.entry(site.to_string()).or_default() += report.tally;
        total += report.tally;
    }
    println!("{:40}{}", "", Tally::HEADING);
    by_site.iter().for_each(|(site, tally)| println!("{site:40}{tally}"));
    println!("{:40}{total}", "all");
    total
}

#[test]
fn no_proved_edit_changes_what_the_code_does() {
    let edits = setting("MIRTV_EDITS", USUAL_EDITS);
    let campaign = Campaign::new(setting("MIRTV_SEED", 0));
    let reports = campaign.trials(setting("MIRTV_TRIAL", 0), edits.div_ceil(trial::EDITS), setting("MIRTV_JOBS", 1));

    reports.iter().flat_map(|(_, report)| &report.remarks).for_each(|remark| println!("proved but not run: {remark}"));
    let total = print_tallies(&reports);
    let failures: Vec<_> = reports.into_iter().flat_map(|(_, report)| report.failures).collect();
    assert!(
        failures.is_empty(),
        "each of these is repeated by MIRTV_SEED=seed MIRTV_TRIAL=trial MIRTV_EDITS={}:\n{}",
        trial::EDITS,
        failures.join("\n")
    );
    // Too few edits say nothing about shares.
    if edits >= USUAL_EDITS {
        let run = total.proved - total.rejected;
        assert!(run * 10 >= total.edits(), "fewer than a tenth of the edits were proved and run");
        assert!(total.controls * 40 >= total.edits(), "too few refuted edits were run");
        assert!(total.seen * 3 >= total.controls * 2, "QEMU shows fewer than two thirds of the refuted edits");
    }
}
