//! Running llc and mirtv, and measuring what they use.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use nix::sys::resource::{UsageWho, getrusage};
use nix::sys::time::TimeValLike;
use serde_json::Value;

pub const PASSES: [&str; 2] = ["legalizer", "instruction-select"];

pub struct Run {
    pub cpu_seconds: f64,
    #[allow(dead_code, reason = "one benchmark has no use for it")]
    pub seconds: f64,
    pub succeeded: bool,
    pub output: Vec<u8>,
}

fn children_cpu_seconds() -> Result<f64> {
    let usage = getrusage(UsageWho::RUSAGE_CHILDREN)?;
    Ok((usage.user_time() + usage.system_time()).num_microseconds() as f64 / 1e6)
}

pub fn measure(command: &mut Command) -> Result<Run> {
    let (cpu, start) = (children_cpu_seconds()?, Instant::now());
    let done = command.stderr(Stdio::null()).output().with_context(|| format!("cannot run {command:?}"))?;
    let seconds = start.elapsed().as_secs_f64();
    Ok(Run {
        cpu_seconds: children_cpu_seconds()? - cpu,
        seconds,
        succeeded: done.status.success(),
        output: done.stdout,
    })
}

impl Run {
    /// What mirtv said of each function.
    pub fn records(&self) -> Result<Vec<Value>> {
        Ok(serde_json::Deserializer::from_slice(&self.output).into_iter().collect::<Result<_, _>>()?)
    }
}

pub fn llc() -> Command {
    let mut command = Command::new("llc-22");
    command.args(["-mtriple=aarch64-linux-gnu", "-global-isel-abort=0"]);
    command
}

/// Compiles `module` as far as each side of `pass`.
pub fn make_pair(module: &Path, level: &str, pass: &str, folder: &Path) -> Result<[PathBuf; 2]> {
    let pair = ["before", "after"].map(|side| (side, folder.join(format!("{side}.mir"))));
    for (side, path) in &pair {
        let run =
            measure(llc().args([level, "-global-isel", &format!("-stop-{side}={pass}"), "-o"]).arg(path).arg(module))?;
        ensure!(run.succeeded, "llc fails on {}", module.display());
    }
    Ok(pair.map(|side| side.1))
}

pub fn mirtv(pair: &[PathBuf; 2], flags: &[&str]) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_mirtv"));
    command.args(["verify", "--format=json", "--timings"]).args(flags).args(pair);
    command
}
