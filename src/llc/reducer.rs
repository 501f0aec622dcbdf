//! The llvm-reduce that belongs to an llc.

use std::ffi::OsString;
use std::fs;
use std::path::PathBuf;
use std::process::{Command, Stdio};

use anyhow::{Context, Result};

use super::Llc;
use crate::interrupt::Running;
use crate::text;

pub(crate) struct Reducer {
    pub program: PathBuf,
}

impl Reducer {
    /// `llvm-reduce-22` for `llc-22`, in the same folder.
    pub fn beside(llc: &Llc) -> Option<Reducer> {
        let is_path = llc.program.components().count() > 1;
        let file = if is_path { llc.program.clone() } else { llc.files(&[]).ok()?.remove(0) };
        let sibling = |file: PathBuf| {
            let suffix = file.file_name()?.to_str()?.strip_prefix("llc")?;
            Some(file.with_file_name(format!("llvm-reduce{suffix}"))).filter(|program| program.is_file())
        };
        sibling(file.clone()).or_else(|| sibling(file.canonicalize().ok()?)).map(|program| Reducer { program })
    }

    /// A smaller module on which mirtv, given `test` and then the file, still exits with 0. `None` if llvm-reduce wrote
    /// none. One that crashes may have got some way.
    pub fn shrink(&self, module: &str, test: &[OsString]) -> Result<Option<String>> {
        let folder = tempfile::tempdir().context("cannot make a temporary folder")?;
        let [input, output] = ["input.ll", "output.ll"].map(|name| folder.path().join(name));
        fs::write(&input, module).with_context(|| format!("cannot write {}", input.display()))?;
        let mut command = Command::new(&self.program);
        command.arg(&input).arg("-o").arg(&output).arg("--test").arg(std::env::current_exe()?);
        command.args(test.iter().map(|word| OsString::from_iter(["--test-arg=".as_ref(), word.as_os_str()])));
        command.env("TMPDIR", folder.path()).stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
        let running = Running::start(&mut command).with_context(|| format!("cannot run {}", self.program.display()))?;
        running.wait(None, None)?;
        // Its first lines name a temporary file.
        let is_kept = |line: &&str| !line.starts_with("; ModuleID") && !line.starts_with("source_filename");
        Ok(text::read(&output).ok().map(|text| text.split_inclusive('\n').filter(is_kept).collect()))
    }
}
