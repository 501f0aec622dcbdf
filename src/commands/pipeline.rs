//! `mirtv pipeline`: every machine pass of a real llc run.

use std::ffi::OsString;
use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use mirtv_ir::File;

use crate::args::{CheckArgs, GateArgs, ReportArgs, ShardArgs, TargetArgs};
use crate::cache::hash_parts;
use crate::check::Checker;
use crate::llc::{self, Arguments, LlcArgs};
use crate::pass_name::PassName;
use crate::pipeline::{self, Job};
use crate::report::scope::relative;
use crate::report::{Reporter, Run};
use crate::source::Text;
use crate::status::Status;
use crate::{folder, output};

/// The file that standard input may come from.
pub(super) const STDIN: &str = "/dev/stdin";
const EXTENSIONS: [&str; 3] = ["ll", "bc", "mir"];

const EXAMPLES: &str = "Examples:
  mirtv pipeline f.ll -- -global-isel                  blame the first pass that miscompiles f.ll
  mirtv pipeline tests --llc build/bin/llc -- -O0      a folder, with the llc that you built
  mirtv pipeline f.mir -- -run-pass=legalizer          one pass on a MIR test";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Pipeline {
    /// .ll, .bc or .mir files, folders of them, or - for standard input
    #[arg(value_name = "INPUT", required = true)]
    inputs: Vec<PathBuf>,
    /// Check only this pass, by llc's name for it; may be repeated
    #[arg(long = "pass", value_name = "NAME")]
    passes: Vec<PassName>,
    /// Flags for llc, such as -global-isel
    #[arg(last = true, value_name = "LLC_FLAGS")]
    flags: Vec<OsString>,
    #[command(flatten)]
    llc: LlcArgs,
    #[command(flatten)]
    target: TargetArgs,
    #[command(flatten)]
    check: CheckArgs,
    #[command(flatten)]
    shard: ShardArgs,
    #[command(flatten)]
    report: ReportArgs,
    #[command(flatten)]
    gate: GateArgs,
}

impl Pipeline {
    pub fn run(mut self) -> Result<Status> {
        self.check.suit(&self.gate);
        let mut files = self.files()?;
        // Ctrl-C must still end a wait for the terminal, so this comes before the reporter.
        let stdin = files.iter().any(|file| file == "-").then(read_stdin).transpose()?.unwrap_or_default();
        let llc = self.llc.find()?;
        let flags = llc.arguments(self.flags.clone())?.quiet().with(self.target.llc_flags());
        ensure!(flags.input().is_none(), "llc's flags name an input; give inputs before `--`");
        let options = self.check.options_for_llc(&flags);
        let settings = format!("pipeline {} {:?} {:?} {options:?}", llc.version()?, flags.words(), self.passes);
        let settings = settings + &self.check.certificates.describe();
        let checker = Checker::new(options, &self.check)?;
        let inputs: Vec<_> = files.iter().map(|file| if file == "-" { Path::new(STDIN) } else { file }).collect();
        let pair = output::names_for_pair(&inputs);
        let run = Run {
            noun: "check",
            inputs: &inputs,
            tools: llc.files(&self.flags)?,
            gate: Some(&self.gate),
            shard: self.shard.shard,
            ..Run::default()
        };
        let mut reporter = Reporter::new(&self.report, run)?;
        let describe = |files: &[PathBuf]| describe(&settings, files, &stdin);
        reporter.share(&mut files, |file| file.display().to_string(), describe)?;
        let jobs = files.iter().map(|file| job(file, &flags, &stdin)).collect::<Result<Vec<_>>>()?;
        pipeline::Pipeline { llc: &llc, checker: &checker, passes: &self.passes, jobs: self.check.jobs, files: pair }
            .run(&jobs, &mut reporter)?;
        reporter.scope.inputs = self.inputs.iter().map(|input| relative(&input.to_string_lossy())).collect();
        reporter.finish()
    }

    /// Folders give their files in order of name.
    fn files(&self) -> Result<Vec<PathBuf>> {
        let mut files = Vec::new();
        for input in &self.inputs {
            if !input.is_dir() {
                ensure!(input == "-" || input.is_file(), "cannot read {}: it is no file or folder", input.display());
                files.push(input.clone());
                continue;
            }
            let found = folder::files(input, &EXTENSIONS)?;
            ensure!(!found.is_empty(), "{} has no .ll, .bc or .mir file", input.display());
            files.extend(found);
        }
        Ok(files)
    }
}

pub(super) fn read_stdin() -> Result<Vec<u8>> {
    let mut stdin = Vec::new();
    std::io::stdin().read_to_end(&mut stdin).context("cannot read standard input")?;
    Ok(stdin)
}

/// What all shards of a run agree on.
fn describe(settings: &str, files: &[PathBuf], stdin: &[u8]) -> Result<blake3::Hash> {
    let mut hashes = vec![blake3::hash(settings.as_bytes()), blake3::hash(stdin)];
    for file in files.iter().filter(|file| *file != "-") {
        hashes.push(blake3::hash(&std::fs::read(file).with_context(|| format!("cannot read {}", file.display()))?));
    }
    Ok(hash_parts(&hashes.iter().map(blake3::Hash::as_bytes).collect::<Vec<_>>()))
}

pub(super) fn job(file: &Path, flags: &Arguments, stdin: &[u8]) -> Result<Job> {
    let (name, mut arguments) = (file.display().to_string(), flags.clone());
    if file == "-" {
        return Ok(Job::of_contents(name, arguments, stdin.into()));
    }
    if file.extension().is_some_and(|it| it == "mir")
        && !flags.has("run-pass passes start-before start-after")
        && let Some(done) = last_pass(file, flags.value("mtriple").as_deref())
    {
        let level = flags.words().into_iter().rfind(|word| word.as_encoded_bytes().starts_with(b"-O"));
        let is_unoptimised = level.is_some_and(|level| level == "-O0" || level == "-O=0");
        let start = match done {
            "virtregrewriter" if is_unoptimised => "regallocfast",
            pass => pass,
        };
        arguments = arguments.without("global-isel").with(["-global-isel".into(), format!("-start-after={start}")]);
    }
    if !output::is_plain_file(file) {
        let contents = std::fs::read(file).with_context(|| format!("cannot read {name}"))?;
        return Ok(Job::of_contents(name, arguments, contents));
    }
    Ok(Job { name, arguments: arguments.with([llc::input_argument(file)]), stdin: None })
}

/// The last pass that all functions of a MIR file have been through, or `None` if none of them has any code yet. If mirtv cannot read the file, llc is left to say
/// why.
pub(super) fn last_pass(file: &Path, triple: Option<&str>) -> Option<&'static str> {
    const PASSES: [&str; 5] = ["irtranslator", "legalizer", "regbankselect", "instruction-select", "virtregrewriter"];
    let progress = |function: mirtv_ir::Function| {
        let has_types = !function.selected && function.vregs.iter().any(|register| register.ty.is_some());
        match has_types || function.instructions().any(|found| found.opcode.starts_with("G_")) {
            true if function.reg_bank_selected => 2,
            true => usize::from(function.legalized),
            false if function.vregs.is_empty() => 4,
            false => 3,
        }
    };
    let stages = Text::read(file).ok().and_then(|text| {
        let file = File::parse_for(text.contents(), triple).ok()?;
        let functions = file.functions.iter().filter_map(|text| text.parse(&file.module).ok());
        Some(functions.map(|it| (!it.blocks.is_empty()).then(|| progress(it))).collect::<Vec<_>>())
    });
    match stages.filter(|stages| !stages.is_empty()) {
        Some(stages) => stages.into_iter().flatten().min().map(|least| PASSES[least]),
        None => Some(PASSES[0]),
    }
}
