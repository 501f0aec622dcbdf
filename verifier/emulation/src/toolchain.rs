//! Compiles a batch of snippets, links them with the harness, and runs all their cases under the emulator.

use std::fs::{self, File};
use std::path::Path;
use std::process::{Command, Stdio};

use crate::Host;
use crate::state::{Layout, RECORD, State};
use crate::trial::Trial;

/// How many lines of a tool's complaint are shown.
const COMPLAINT_LINES: usize = 12;

pub fn name(index: usize) -> String {
    format!("snippet{index}")
}

/// Gives what the tool printed, or its complaint.
fn tool(folder: &Path, words: &[&str], input: Stdio) -> Result<Vec<u8>, String> {
    let output = Command::new(words[0]).args(&words[1..]).current_dir(folder).stdin(input).output();
    let output = output.unwrap_or_else(|error| panic!("cannot run {}: {error}. `scripts/test` installs it", words[0]));
    if output.status.success() {
        return Ok(output.stdout);
    }
    let complaint = String::from_utf8_lossy(&output.stderr);
    let lines: Vec<&str> = complaint.lines().filter(|line| !line.is_empty()).take(COMPLAINT_LINES).collect();
    Err(format!("{} failed, {}\n    {}", words[0], output.status, lines.join("\n    ")))
}

fn harness(host: &dyn Host, layout: &Layout, functions: usize) -> String {
    let table: String = (0..functions).map(|index| format!(".dc.a {}\n", name(index))).collect();
    let (size, code) = (layout.record_size(), host.harness());
    format!(
        ".set record_size, {size}\n.text\n.globl _start\n{code}\n.data\n.balign 8\nfunctions:\n{table}\
         .section .record, \"aw\"\nrecord: .space record_size\n"
    )
}

/// For each case of each trial, the state that it left or the signal that stopped it.
pub fn run(host: &dyn Host, layout: &Layout, trials: &[Trial]) -> Result<Vec<Result<State, u64>>, String> {
    let (mut snippets, mut records) = (String::new(), Vec::new());
    for (index, trial) in trials.iter().enumerate() {
        snippets += &trial.snippet.function(&name(index));
        trial.cases.iter().for_each(|case| layout.encode(index, &case.initial, &mut records));
    }
    execute(host, layout, ("snippets.mir", &snippets), host.llc_flags(), trials.len(), &records)
}

/// Compiles a file that has this many functions, each called by its [`name`], and answers the records.
pub fn execute(
    host: &dyn Host,
    layout: &Layout,
    (source, snippets): (&str, &str),
    flags: &[&str],
    functions: usize,
    records: &[u8],
) -> Result<Vec<Result<State, u64>>, String> {
    let folder = tempfile::tempdir().expect("a temporary folder");
    let (folder, harness) = (folder.path(), harness(host, layout, functions));
    for (file, contents) in [(source, snippets.as_bytes()), ("harness.s", harness.as_bytes()), ("in", records)] {
        fs::write(folder.join(file), contents).expect("a temporary file");
    }
    let (triple, placement) = (host.triple(), format!("--section-start=.record={RECORD:#x}"));
    let llc = ["llc-22", "-mtriple", triple, "-filetype=obj", source, "-o", "snippets.o"];
    tool(folder, &[&llc, flags].concat(), Stdio::null())?;
    for words in [
        &["llvm-mc-22", "-triple", triple, "-filetype=obj", "harness.s", "-o", "harness.o"][..],
        &["ld.lld-22", &placement, "harness.o", "snippets.o", "-o", "program"],
    ] {
        tool(folder, words, Stdio::null()).unwrap_or_else(|complaint| panic!("{complaint}"));
    }
    let input = File::open(folder.join("in")).expect("a temporary file");
    let output = tool(folder, &[host.emulator(), &["./program"]].concat(), input.into())?;
    assert_eq!(output.len(), records.len(), "the harness answers every record");
    Ok(output.chunks(layout.record_size()).map(|record| layout.decode(record)).collect())
}
