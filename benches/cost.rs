//! What checking a pass costs, against running it: `cargo bench --bench cost -- MODULE.ll...`.

mod common;

use std::path::PathBuf;

use anyhow::{Result, ensure};
use common::{PASSES, llc, make_pair, measure, mirtv};

const PHASES: [&str; 4] = ["parsing", "building", "testing", "solving"];

#[derive(Default)]
struct Totals {
    functions: usize,
    decided: usize,
    without_solver: usize,
    llc: f64,
    /// A whole process that checks only the functions that can be decided.
    mirtv: f64,
    phases: [f64; 4],
    /// mirtv's CPU time over llc's, for each file.
    ratios: Vec<f64>,
    /// Elapsed time on the decided functions: with one job, with two, and from the cache.
    elapsed: [f64; 3],
}

impl Totals {
    fn add(&mut self, pair: &[PathBuf; 2], pass: &str, cache: &std::path::Path) -> Result<()> {
        let by_llc = measure(llc().args([&format!("-run-pass={pass}"), "-o", "/dev/null"]).arg(&pair[0]))?;
        ensure!(by_llc.succeeded, "llc cannot run {pass} on what it printed");
        let run = measure(&mut mirtv(pair, &["--no-cache", "--jobs=1"]))?;
        let (decided, others): (Vec<_>, Vec<_>) = run
            .records()?
            .into_iter()
            .partition(|record| matches!(record["verdict"].as_str(), Some("proved" | "refuted")));
        let number = |value: &serde_json::Value| value.as_f64().unwrap_or(0.0);
        self.functions += decided.len() + others.len();
        self.decided += decided.len();
        self.without_solver += decided.iter().filter(|record| record["timings"]["solver_queries"] == 0).count();
        for (total, phase) in self.phases.iter_mut().zip(PHASES) {
            *total += decided.iter().map(|record| number(&record["timings"][phase])).sum::<f64>();
        }
        let names: Vec<_> =
            decided.iter().filter_map(|record| Some(format!("--function={}", record["function"].as_str()?))).collect();
        if names.is_empty() {
            return Ok(());
        }
        let again = |flags: &[&str]| measure(mirtv(pair, flags).args(&names).env("MIRTV_CACHE_DIR", cache));
        let (one, two) = (again(&["--no-cache", "--jobs=1"])?, again(&["--no-cache", "--jobs=2"])?);
        again(&["--jobs=1"])?;
        for (total, seconds) in self.elapsed.iter_mut().zip([one.seconds, two.seconds, again(&["--jobs=1"])?.seconds]) {
            *total += seconds;
        }
        (self.llc, self.mirtv) = (self.llc + by_llc.cpu_seconds, self.mirtv + one.cpu_seconds);
        self.ratios.push(run.cpu_seconds / by_llc.cpu_seconds);
        Ok(())
    }

    fn print(mut self, pass: &str) {
        self.ratios.sort_by(f64::total_cmp);
        let share = 100.0 * self.without_solver as f64 / self.decided as f64;
        println!(
            "{pass}: {} of {} functions decided, {share:.0}% of those without a solver",
            self.decided, self.functions
        );
        println!(
            "  CPU time on those: mirtv {:.2} s, llc {:.2} s, ratio {:.2}",
            self.mirtv,
            self.llc,
            self.mirtv / self.llc
        );
        println!(
            "  {}",
            PHASES
                .iter()
                .zip(self.phases)
                .map(|(phase, time)| format!("{phase} {time:.2} s"))
                .collect::<Vec<_>>()
                .join(", ")
        );
        println!(
            "  median ratio of whole processes: {:.2}",
            self.ratios.get(self.ratios.len() / 2).unwrap_or(&f64::NAN)
        );
        let [one, two, cached] = self.elapsed;
        println!("  two jobs are {:.2} times as fast as one, and a cached run {:.1} times", one / two, one / cached);
    }
}

fn main() -> Result<()> {
    let modules: Vec<PathBuf> =
        std::env::args_os().skip(1).filter(|argument| argument != "--bench").map(Into::into).collect();
    ensure!(!modules.is_empty(), "name some LLVM IR files: cargo bench --bench cost -- MODULE.ll...");
    let folder = tempfile::tempdir()?;
    for pass in PASSES {
        let mut totals = Totals::default();
        for module in &modules {
            totals.add(&make_pair(module, "-O2", pass, folder.path())?, pass, folder.path())?;
        }
        totals.print(pass);
    }
    Ok(())
}
