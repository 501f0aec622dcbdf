//! The flags that several subcommands share.

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::time::Duration;

use clap::{Args, ValueEnum};
use mirtv_verifier::Options;

use crate::certificates::CertificateArgs;
use crate::llc::Arguments;
use crate::shard::Shard;

/// The longest `--timeout`: a year, so that a deadline cannot overflow the clock.
const MAX_TIMEOUT_SECONDS: f64 = 365.0 * 24.0 * 3600.0;
const DEFAULT_TIMEOUT: Duration = Duration::from_secs(10);
/// About as much work as fits in the default timeout.
const DEFAULT_BUDGET: u32 = 10_000;

/// The target, spelt as for llc.
#[derive(Args, Default)]
#[command(next_help_heading = "Target")]
pub(crate) struct TargetArgs {
    /// The target triple [default: the one that the files name]
    #[arg(long, value_name = "TRIPLE")]
    pub mtriple: Option<String>,
    /// The processor, for functions that have no target-cpu
    #[arg(long, value_name = "CPU")]
    pub mcpu: Option<String>,
    /// Target features, such as +lse,-neon
    #[arg(long, value_name = "FEATURES", allow_hyphen_values = true)]
    pub mattr: Option<String>,
    /// llc's -fp-contract: `fast` lets any product be fused into a sum
    #[arg(long, value_name = "MODE", value_parser = ["fast", "on", "off"])]
    pub fp_contract: Option<String>,
    /// llc's -float-abi, where the triple is not to decide
    #[arg(long, value_name = "ABI", value_parser = ["default", "soft", "hard"])]
    pub float_abi: Option<String>,
}

impl TargetArgs {
    pub fn llc_flags(&self) -> impl Iterator<Item = String> {
        let flags = [
            ("mtriple", &self.mtriple),
            ("mcpu", &self.mcpu),
            ("mattr", &self.mattr),
            ("fp-contract", &self.fp_contract),
            ("float-abi", &self.float_abi),
        ];
        flags.into_iter().filter_map(|(name, value)| Some(format!("-{name}={}", value.as_ref()?)))
    }
}

/// How functions are checked.
#[derive(Args)]
#[command(next_help_heading = "Checking")]
pub(crate) struct CheckArgs {
    /// How many functions to check at once [default: the number of processors]
    #[arg(long, short, value_name = "N")]
    pub jobs: Option<NonZeroUsize>,
    /// The time allowed for one function [default: 10]
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    timeout: Option<Duration>,
    /// The work allowed for one function, in place of a time, so that verdicts are the same on any machine. A unit is
    /// about a millisecond [default with --baseline: 10000]
    #[arg(long, value_name = "N", conflicts_with = "timeout", value_parser = clap::value_parser!(u32).range(1..))]
    pub budget: Option<u32>,
    /// Neither read nor write the cache of verdicts
    #[arg(long)]
    pub no_cache: bool,
    /// Read the output as if it had no poison-generating flags, such as nuw
    #[arg(long)]
    pub ignore_flags: bool,
    /// Write each solver query to this folder as SMT-LIB (implies --no-cache)
    #[arg(long, value_name = "DIR")]
    pub dump_smt: Option<PathBuf>,
    #[command(flatten)]
    pub certificates: CertificateArgs,
}

impl CheckArgs {
    pub fn timeout(&self) -> Duration {
        self.timeout.unwrap_or(DEFAULT_TIMEOUT)
    }

    /// The flags that make another run of mirtv come to the same verdicts.
    pub fn own_flags(&self) -> impl Iterator<Item = String> {
        let limit = match self.budget {
            Some(units) => format!("--budget={units}"),
            None => format!("--timeout={}", self.timeout().as_secs_f64()),
        };
        [limit].into_iter().chain(self.ignore_flags.then(|| "--ignore-flags".into()))
    }

    /// A gate must not flake, so it goes by the clock only if told to.
    pub fn suit(&mut self, gate: &GateArgs) {
        if gate.baseline.is_some() {
            self.prefer_budget(DEFAULT_BUDGET);
        }
    }

    pub fn prefer_budget(&mut self, units: u32) {
        if self.timeout.is_none() {
            self.budget.get_or_insert(units);
        }
    }

    /// The verifier's options, where `triple` is what the flags or the files settled on.
    pub fn options(&self, triple: &str, target: &TargetArgs) -> Options {
        let mut options = Options::default();
        options.triple = Some(triple.to_owned());
        options.cpu = target.mcpu.clone();
        options.features = target.mattr.clone();
        options.contracts = target.fp_contract.as_deref() == Some("fast");
        options.has_hard_floats = target.float_abi.as_ref().filter(|abi| *abi != "default").map(|abi| abi == "hard");
        options.timeout = self.timeout();
        options.budget = self.budget;
        options.ignore_flags = self.ignore_flags;
        options.keep_queries = self.dump_smt.is_some();
        options
    }

    /// The options for what llc prints, whose triple the pipeline settles.
    pub fn options_for_llc(&self, flags: &Arguments) -> Options {
        let target = TargetArgs {
            mtriple: None,
            mcpu: flags.value("mcpu"),
            mattr: flags.list("mattr"),
            fp_contract: flags.value("fp-contract"),
            float_abi: flags.value("float-abi"),
        };
        let mut options = self.options("", &target);
        options.triple = None;
        options
    }
}

/// How verdicts are reported.
#[derive(Args)]
#[command(next_help_heading = "Reporting")]
pub(crate) struct ReportArgs {
    /// How to print the verdicts
    #[arg(long, default_value = "human")]
    pub format: Format,
    /// Also write the whole run as one self-contained web page
    #[arg(long, value_name = "FILE")]
    pub html: Option<PathBuf>,
    /// Say where each function's time went
    #[arg(long)]
    pub timings: bool,
    /// Exit with 0, not 3, when nothing is refuted but something is unproved
    #[arg(long)]
    pub allow_unproved: bool,
    /// Also write the verdicts as JUnit XML
    #[arg(long, value_name = "FILE")]
    pub junit: Option<PathBuf>,
    /// Also write all but the proofs as SARIF
    #[arg(long, value_name = "FILE")]
    pub sarif: Option<PathBuf>,
}

/// What is known to be wrong or unproved.
#[derive(Args)]
#[command(next_help_heading = "Gate")]
pub(crate) struct GateArgs {
    /// Accept the refutations and unproved functions that this file lists, and no others
    #[arg(long, value_name = "FILE")]
    pub baseline: Option<PathBuf>,
    /// Accept this run's findings, and write them to the baseline
    #[arg(long, requires = "baseline")]
    pub update_baseline: bool,
}

/// Which part of the work to do.
#[derive(Args)]
#[command(next_help_heading = "Checking")]
pub(crate) struct ShardArgs {
    /// Do only the Kth of N parts of the work. `mirtv report` merges the parts' JSON
    #[arg(long, value_name = "K/N")]
    pub shard: Option<Shard>,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub(crate) enum Format {
    Human,
    Json,
}

pub(crate) fn seconds(text: &str) -> Result<Duration, String> {
    match text.parse() {
        Ok(seconds) if seconds > 0.0 && seconds <= MAX_TIMEOUT_SECONDS => Ok(Duration::from_secs_f64(seconds)),
        _ => Err(format!("expected a number of seconds above 0 and at most {MAX_TIMEOUT_SECONDS}")),
    }
}
