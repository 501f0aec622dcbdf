//! `mirtv fuzz`: random functions through a real llc.

use std::ffi::OsString;
use std::fs::{self, File};
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};

use crate::args::{CheckArgs, ReportArgs, TargetArgs, seconds};
use crate::check::Checker;
use crate::fuzz::{self, Batch, Bench, BenchArgs, Campaign, EMPTY, READ, Source, State, Supply};
use crate::llc::LlcArgs;
use crate::report::{Reporter, Run};
use crate::shard::Shard;
use crate::source::Text;
use crate::status::Status;

/// Nearly all counterexamples come early, and a campaign has little use for hard proofs.
const BUDGET: u32 = 40;

const EXAMPLES: &str = "Examples:
  mirtv fuzz --mtriple aarch64 --seconds 600 --out run           ten minutes; the same command resumes
  mirtv fuzz --mtriple amdgcn --mcpu gfx1100 --pass legalizer    one pass, until Ctrl-C
  mirtv fuzz --mtriple arm --pass arm-pseudo                     pseudo instructions after allocation
  mirtv fuzz --mtriple aarch64 --mutate test.mir                 variations on your own functions";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
#[command(mut_arg("mtriple", |it| it.required(true).help("The target triple")))]
#[command(mut_arg("timeout", |it| it.help("The time allowed for one function, in place of --budget")))]
#[command(mut_arg("budget", |it| it.help(format!("The work allowed for one function [default: {BUDGET}]"))))]
pub(crate) struct Fuzz {
    /// The folder for findings. A campaign that is there already is resumed
    #[arg(long, value_name = "DIR", default_value = "mirtv-fuzz")]
    out: PathBuf,
    /// The same seed makes the same functions
    #[arg(long, value_name = "N", default_value = "0")]
    seed: u64,
    /// Stop once the campaign has run this long in all [default: never]
    #[arg(long, value_name = "N", value_parser = seconds)]
    seconds: Option<Duration>,
    /// Stop once it has made this many functions with the other shards, rounded up to whole batches
    #[arg(long, value_name = "N")]
    functions: Option<u64>,
    /// How many functions each run of llc gets. More save llc's start, and make each crash dearer
    #[arg(long, value_name = "N", default_value = "300", value_parser = clap::value_parser!(u64).range(1..=10_000))]
    batch: u64,
    /// Take only the Kth of N parts of the seed's functions
    #[arg(long, value_name = "K/N")]
    shard: Option<Shard>,
    /// Run these passes, in this order [default: GlobalISel, and some that follow]
    #[arg(long = "pass", value_name = "NAME", value_delimiter = ',')]
    passes: Vec<String>,
    /// Mutate the functions of this MIR file, in place of generating new ones
    #[arg(long, value_name = "FILE")]
    mutate: Option<PathBuf>,
    /// Flags for llc, such as -O0
    #[arg(last = true, value_name = "LLC_FLAGS")]
    flags: Vec<OsString>,
    #[command(flatten)]
    llc: LlcArgs,
    #[command(flatten)]
    bench: BenchArgs,
    #[command(flatten)]
    target: TargetArgs,
    #[command(flatten)]
    check: CheckArgs,
    #[command(flatten)]
    report: ReportArgs,
}

impl Fuzz {
    pub fn run(mut self) -> Result<Status> {
        let target = fuzz::target(self.target.mtriple.as_deref().unwrap_or_default(), self.target.mcpu.as_deref())?;
        if let Some(name) = self.target.mtriple.as_mut().filter(|triple| !triple.contains('-')) {
            let (usual, system) = target.triple().split_once('-').unwrap_or_default();
            let is_family = ["arm64", "arm", "thumb"].contains(&name.as_str());
            *name = format!("{}-{system}", if is_family { usual } else { name.as_str() });
        }
        // No function comes twice.
        self.check.no_cache = true;
        self.check.prefer_budget(BUDGET);
        let llc = self.llc.find()?;
        let flags = llc.arguments(self.flags.clone())?.with(self.target.llc_flags());
        ensure!(
            !flags.has("run-pass passes start-* stop-*"),
            "a campaign's passes are named with --pass, not with llc's flags"
        );
        let (triple, given) = (self.target.mtriple.as_deref(), self.mutate.as_deref().map(Text::read).transpose()?);
        let source = match &given {
            Some(text) => Source::mutants(text, triple)?,
            None if self.passes.first().is_some_and(|pass| pass == "arm-pseudo") => Source::Allocated,
            None => Source::Generic,
        };
        let supply = Supply {
            source,
            target,
            cpu: self.target.mcpu.clone(),
            seed: self.seed,
            size: self.batch,
            llc_version: llc.version()?,
        };
        let checker = Checker::new(self.check.options_for_llc(&flags), &self.check)?;
        let bench = Bench::new(&llc, &checker, &flags, self.bench.pass_timeout);
        if let Some(finding) = bench.obstacle(READ, &supply.sample()?)? {
            bail!("{}", finding.reason.unwrap_or_default());
        }
        let done =
            self.mutate.as_ref().and_then(|file| super::pipeline::last_pass(file, triple)).unwrap_or("irtranslator");
        let usual = fuzz::usual_passes(target);
        let passes = self.passes(
            &bench,
            if done == "irtranslator" { usual } else { usual.split_once(done).unwrap_or_default().1 },
        )?;

        let lock = fs::create_dir_all(&self.out).and_then(|()| File::open(&self.out));
        let lock = lock.with_context(|| format!("cannot make {}", self.out.display()))?;
        ensure!(lock.try_lock().is_ok(), "another campaign is running in {}", self.out.display());
        let settings = [
            ("LLVM", supply.llc_version.to_string()),
            ("llc", llc.fingerprint()?),
            ("batch", self.batch.to_string()),
            ("budget", self.check.budget.map(|units| units.to_string()).unwrap_or_default()),
            ("ignore-flags", self.check.ignore_flags.to_string()),
            ("pass-timeout", self.bench.pass_timeout.as_secs_f64().to_string()),
            ("timeout", self.check.budget.map_or(self.check.timeout().as_secs_f64().to_string(), |_| String::new())),
            ("flags", bench.flags().words().join(" ".as_ref()).display().to_string()),
            ("input", given.map(|text| blake3::hash(text.contents().as_bytes()).to_string()).unwrap_or_default()),
            ("passes", passes.join(",")),
            ("seed", self.seed.to_string()),
            ("solver", self.check.certificates.describe().trim().into()),
            ("shard", self.shard.map(|shard| shard.to_string()).unwrap_or_default()),
        ];
        let state = State::open(&self.out, settings.map(|(name, value)| (name.into(), value)).into())?;
        let tools = llc.files(&self.flags)?;
        let read: Vec<_> = tools.iter().chain(&self.mutate).map(PathBuf::as_path).collect();
        let campaign = Campaign {
            bench: &bench,
            supply: &supply,
            passes: &passes,
            needs_every_pass: !self.passes.is_empty(),
            folder: &self.out,
            inputs: &read,
            shard: self.shard,
            jobs: self.check.jobs,
            seconds: self.seconds,
            batches: self.functions.map(|functions| functions.div_ceil(self.batch)),
        };
        let own_files = campaign.files();
        let inputs: Vec<_> = own_files.iter().map(PathBuf::as_path).chain(read.iter().copied()).collect();
        let run = Run { noun: "new miscompile", inputs: &inputs, is_open_ended: true, ..Run::default() };
        campaign.run(state, Reporter::new(&self.report, run)?)
    }

    /// Those that were asked for, or the usual ones that this llc has.
    fn passes(&self, bench: &Bench, usual: &str) -> Result<Vec<String>> {
        let empty = Batch::of_mir(EMPTY)?;
        let wanted = if self.passes.is_empty() {
            usual.split_whitespace().map(Into::into).collect()
        } else {
            self.passes.clone()
        };
        let mut passes = Vec::new();
        for pass in wanted {
            let reason = bench.obstacle(&pass, &empty)?.and_then(|finding| finding.reason);
            match reason {
                Some(reason) if reason.contains("not registered") => {
                    ensure!(self.passes.is_empty(), "llc has no pass {pass}")
                }
                _ => passes.push(pass),
            }
        }
        ensure!(!passes.is_empty(), "no usual pass takes these functions: name one with --pass");
        Ok(passes)
    }
}
