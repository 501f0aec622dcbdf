//! `mirtv pipeline`: every machine pass of a real llc run.

use std::ffi::OsString;
use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use mirtv_ir::File;
use walkdir::WalkDir;

use crate::args::{CheckArgs, ReportArgs, TargetArgs};
use crate::check::Checker;
use crate::llc::{self, Arguments, LlcArgs};
use crate::pipeline::{self, Coverage, Job};
use crate::report::Reporter;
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
    report: ReportArgs,
}

impl Pipeline {
    pub fn run(self) -> Result<Status> {
        let flags = Arguments::parse(self.flags.clone()).quiet().with(self.target.llc_flags());
        let jobs = self.files()?.iter().map(|file| job(file, &flags)).collect::<Result<Vec<_>>>()?;
        let llc = self.llc.find()?;
        llc.version()?;
        let checker = Checker::new(self.check.options_for_llc(&flags), &self.check)?;
        let mut reporter = Reporter::new(&self.report)?.counting("check");
        let pipeline = pipeline::Pipeline { llc: &llc, checker: &checker, passes: &self.passes, jobs: self.check.jobs };
        let Coverage { unchecked, passes_run } = pipeline.run(&jobs, &mut reporter)?;
        for (reason, passes) in unchecked {
            reporter.note(&format!("not checked, since {reason}: {}", Vec::from_iter(passes).join(", ")));
        }
        if passes_run.iter().any(|pass| pass == "finalize-isel") && !passes_run.contains("instruction-select") {
            reporter.note("SelectionDAG cannot be checked. To check GlobalISel in its place, add `-- -global-isel`");
        }
        let status = reporter.finish()?;
        match self.passes.iter().find(|pass| !passes_run.contains(*pass)) {
            Some(pass) if status < Status::Error && !jobs.is_empty() => bail!("llc ran no machine pass named {pass}"),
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

fn job(file: &Path, flags: &Arguments) -> Result<Job> {
    let (name, mut arguments) = (file.display().to_string(), flags.clone());
    if file == "-" {
        let mut stdin = Vec::new();
        std::io::stdin().read_to_end(&mut stdin).context("cannot read standard input")?;
        return Ok(Job { name, arguments, stdin: Some(stdin) });
    }
    if file.extension().is_some_and(|it| it == "mir") && !flags.has("run-pass passes start-before start-after") {
        let start = last_pass(file, flags.value("mtriple").as_deref());
        arguments = arguments.without("global-isel").with(["-global-isel".into(), format!("-start-after={start}")]);
    }
    Ok(Job { name, arguments: arguments.with([llc::input_argument(file)]), stdin: None })
}

/// The last pass that a MIR file has been through, as far as its first function shows. If mirtv cannot read the file,
/// llc is left to say why.
fn last_pass(file: &Path, triple: Option<&str>) -> &'static str {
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
