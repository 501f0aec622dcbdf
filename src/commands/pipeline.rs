//! `mirtv pipeline`: every machine pass of a real llc run.

use std::ffi::OsString;
use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use mirtv_ir::File;
use walkdir::WalkDir;

use crate::args::{CheckArgs, GateArgs, ReportArgs, ShardArgs, TargetArgs};
use crate::cache::hash_parts;
use crate::check::Checker;
use crate::llc::{self, Arguments, LlcArgs};
use crate::pipeline::{self, Coverage, Job};
use crate::report::Reporter;
use crate::report::scope::relative;
use crate::source::Text;
use crate::status::Status;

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
    passes: Vec<String>,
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
        let flags = Arguments::parse(self.flags.clone()).quiet().with(self.target.llc_flags());
        let mut files = self.files()?;
        // Ctrl-C must still end a wait for the terminal, so this comes before the reporter.
        let stdin = files.iter().any(|file| file == "-").then(read_stdin).transpose()?.unwrap_or_default();
        let (llc, options) = (self.llc.find()?, self.check.options_for_llc(&flags));
        let settings = format!("pipeline {} {:?} {:?} {options:?}", llc.version()?, flags.words(), self.passes);
        let checker = Checker::new(options, &self.check)?;
        let mut reporter = Reporter::new(&self.report)?.counting("check").gated(&self.gate)?;
        let describe = |files: &[PathBuf]| describe(&settings, files, &stdin);
        reporter.share(&self.shard, &mut files, |file| file.display().to_string(), describe)?;
        let jobs: Vec<_> = files.iter().map(|file| job(file, &flags, &stdin)).collect();
        let pipeline = pipeline::Pipeline { llc: &llc, checker: &checker, passes: &self.passes, jobs: self.check.jobs };
        let Coverage { unchecked, passes_run } = pipeline.run(&jobs, &mut reporter)?;
        reporter.scope.inputs = self.inputs.iter().map(|input| relative(&input.to_string_lossy())).collect();
        reporter.scope.passes = &passes_run - &unchecked.values().flatten().cloned().collect();
        for (reason, passes) in unchecked {
            reporter.note(&format!("not checked, since {reason}: {}", Vec::from_iter(passes).join(", ")));
        }
        if passes_run.iter().any(|pass| pass == "finalize-isel") && !passes_run.contains("instruction-select") {
            reporter.note("SelectionDAG cannot be checked. To check GlobalISel in its place, add `-- -global-isel`");
        }
        let absent = self.passes.iter().find(|pass| !passes_run.contains(*pass)).filter(|_| !jobs.is_empty());
        if let (Some(pass), Some(_)) = (absent, self.shard.shard) {
            reporter.warn(&format!("llc ran no machine pass named {pass} on this shard's files"));
        }
        let status = reporter.finish()?;
        match absent {
            Some(pass) if status < Status::Error && self.shard.shard.is_none() => {
                bail!("llc ran no machine pass named {pass}")
            }
            _ => Ok(status),
        }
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
            let found = WalkDir::new(input)
                .follow_links(true)
                .sort_by_file_name()
                .into_iter()
                .collect::<Result<Vec<_>, _>>()?;
            let is_input =
                |path: &PathBuf| path.extension().is_some_and(|it| EXTENSIONS.iter().any(|known| it == *known));
            let count = files.len();
            files.extend(
                found.into_iter().map(walkdir::DirEntry::into_path).filter(|path| path.is_file() && is_input(path)),
            );
            ensure!(files.len() > count, "{} has no .ll, .bc or .mir file", input.display());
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

pub(super) fn job(file: &Path, flags: &Arguments, stdin: &[u8]) -> Job {
    let (name, mut arguments) = (file.display().to_string(), flags.clone());
    if file == "-" {
        return Job { name, arguments, stdin: Some(stdin.into()) };
    }
    if file.extension().is_some_and(|it| it == "mir") && !flags.has("run-pass passes start-before start-after") {
        let start = last_pass(file, flags.value("mtriple").as_deref());
        arguments = arguments.without("global-isel").with(["-global-isel".into(), format!("-start-after={start}")]);
    }
    Job { name, arguments: arguments.with([llc::input_argument(file)]), stdin: None }
}

/// The last pass that a MIR file has been through, as far as its first function shows. If mirtv cannot read the file,
/// llc is left to say why.
pub(super) fn last_pass(file: &Path, triple: Option<&str>) -> &'static str {
    let first = Text::read(file).ok().and_then(|text| {
        let file = File::parse_for(text.contents(), triple).ok()?;
        file.functions.first()?.parse(&file.module).ok()
    });
    let Some(function) = first else { return "irtranslator" };
    let is_generic = function.instructions().any(|found| found.opcode.starts_with("G_"));
    match is_generic {
        false if function.vregs.is_empty() => "virtregrewriter",
        false => "instruction-select",
        true if function.reg_bank_selected => "regbankselect",
        true if function.legalized => "legalizer",
        true => "irtranslator",
    }
}
