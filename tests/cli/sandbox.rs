//! A folder with two files and a cache of its own, and small functions whose verdicts are known.

use std::fs;
use std::path::PathBuf;
use std::process::{Command, Output};

use serde_json::Value;
use tempfile::TempDir;

/// Instructions that compute `%2` from the arguments `%0` and `%1`.
pub const ADD: &str = "%2:_(s32) = G_ADD %0, %1";
pub const COMMUTED: &str = "%2:_(s32) = G_ADD %1, %0";
pub const WRONG: &str = "%2:_(s32) = G_SUB %0, %1";
pub const UNMODELLED: &str = "%2:_(s32) = NO_SUCH_OPCODE %0, %1";
pub const UNREADABLE: &str = "%2:_(s32) = G_ADD %0, ?";

/// The line of the first function's instruction, and how much lower each further function has its own.
pub const FIRST_LINE: u64 = 10;
pub const FUNCTION_LINES: u64 = 10;

pub fn module(triple: &str) -> String {
    format!("--- |\n  target triple = \"{triple}\"\n...\n")
}

pub fn function(name: &str, instruction: &str) -> String {
    format!(
        "---
name: {name}
body: |
  bb.0:
    %0:_(s32) = COPY $w0
    %1:_(s32) = COPY $w1
    {instruction}
    $w0 = COPY %2
    RET_ReallyLR implicit $w0
...
"
    )
}

/// An AArch64 file with functions `f0`, `f1` and so on.
pub fn file(instructions: &[&str]) -> String {
    let functions = instructions.iter().enumerate().map(|(index, text)| function(&format!("f{index}"), text));
    module("aarch64") + &functions.collect::<String>()
}

pub struct Sandbox(TempDir);

#[derive(Debug)]
pub struct Run {
    pub status: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Sandbox {
    pub fn new(before: impl AsRef<[u8]>, after: impl AsRef<[u8]>) -> Sandbox {
        let sandbox = Sandbox(tempfile::tempdir().unwrap());
        sandbox.write("before.mir", before);
        sandbox.write("after.mir", after);
        sandbox
    }

    /// Each function adds before the pass, and has one of these instructions after it.
    pub fn with_outputs(outputs: &[&str]) -> Sandbox {
        Sandbox::new(file(&vec![ADD; outputs.len()]), file(outputs))
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        fs::write(self.path(name), contents).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    /// Runs a line of the shell's, in which `$0` is mirtv.
    pub fn shell(&self, line: &str) -> Run {
        let mut command = Command::new("sh");
        command.args(["-c", line, env!("CARGO_BIN_EXE_mirtv")]).current_dir(&self.0);
        Run::of(command.env("MIRTV_CACHE_DIR", self.path("cache")))
    }

    pub fn mirtv(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_mirtv"));
        command.current_dir(&self.0).env("MIRTV_CACHE_DIR", self.path("cache")).args(arguments);
        command.env_remove("NO_COLOR").env_remove("CLICOLOR_FORCE");
        command
    }

    pub fn verify(&self, flags: &[&str]) -> Command {
        self.mirtv(&[&["verify", "before.mir", "after.mir"], flags].concat())
    }

    pub fn human(&self, flags: &[&str]) -> Run {
        Run::of(&mut self.verify(flags))
    }

    pub fn json(&self, flags: &[&str]) -> Run {
        Run::of(self.verify(flags).args(["--format", "json"]))
    }
}

impl From<Output> for Run {
    fn from(output: Output) -> Run {
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Run { status: output.status.code().unwrap(), stdout: text(output.stdout), stderr: text(output.stderr) }
    }
}

impl Run {
    pub fn of(command: &mut Command) -> Run {
        command.output().unwrap().into()
    }

    pub fn records(&self) -> Vec<Value> {
        self.stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }

    /// One field of each record; null where it is absent.
    pub fn column(&self, field: &str) -> Vec<Value> {
        self.records().iter().map(|record| record[field].clone()).collect()
    }

    #[track_caller]
    pub fn assert_refused(&self, cause: &str) {
        assert!(self.status == 2 && self.stdout.is_empty() && self.stderr.contains(cause), "no `{cause}` in {self:?}");
    }
}
