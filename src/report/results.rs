//! Reads back what `--format json` wrote.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use serde::Deserialize;
use serde_json::Value;

use super::json::{Line, VERSION};
use super::scope::Scope;
use super::shards::{Marker, Merger};
use crate::finding::{Location, Record, Verdict};
use crate::{folder, text};

/// How the names of the files that `mirtv llc` writes begin.
pub(super) const LLC_PREFIX: &str = "run-";
/// The extension of such a file until its run ends.
pub(super) const UNFINISHED: &str = "unfinished";

/// The extension of the file beside it that says what llc ran, if there is no record to carry that.
pub(super) const SCOPE: &str = "scope";

/// A record from an earlier run.
pub(crate) struct Stored {
    pub record: Record,
    /// No earlier pass of that run was refuted on this function.
    pub is_first: bool,
}

pub(crate) struct Results {
    pub records: Vec<Stored>,
    /// Only shards say what their run looked for and did not find.
    pub scope: Scope,
    /// Why the records are not all of one whole run.
    pub faults: Vec<String>,
    /// Why some of the runs failed, although their results are whole.
    pub failures: Vec<String>,
}

/// The records of shards come in the order of a whole run.
pub(crate) fn read(files: &[PathBuf]) -> Result<Results> {
    let mut merger = Merger::default();
    files.iter().try_for_each(|file| read_file(file, &mut merger))?;
    Ok(merger.finish())
}

/// These files, and the results in these folders in order of name.
pub(crate) fn files(paths: &[PathBuf]) -> Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    for path in paths {
        let found = if path.is_dir() { folder::files(path, &["jsonl", UNFINISHED])? } else { vec![path.clone()] };
        ensure!(!found.is_empty(), "{} has no .jsonl file", path.display());
        files.extend(found);
    }
    let mut seen = BTreeSet::new();
    files.retain(|file| seen.insert(std::fs::canonicalize(file).unwrap_or_else(|_| file.clone())));
    Ok(files)
}

fn read_file(path: &Path, merger: &mut Merger) -> Result<()> {
    let name = path.display().to_string();
    let text = text::decode(&std::fs::read(path).with_context(|| format!("cannot read {name}"))?);
    for (line, number) in text.lines().zip(1..).filter(|line| !line.0.trim().is_empty()) {
        let at = || format!("{name}:{number}");
        take(line, merger, Location { file: name.clone(), line: number, column: None }).with_context(at)?;
    }
    merger.end_file();
    // Under a test suite, a run of llc with nothing to check is nothing unusual.
    let beside = path.with_extension(SCOPE);
    if path.extension().is_some_and(|extension| extension == UNFINISHED) {
        merger.fault(format!("{name} is of a run that did not come to its end"));
    } else if text.trim().is_empty() && !beside.is_file() {
        let fault = format!("{name} is empty");
        if is_of_first_release(path) { merger.fault_unless_all_are_old(fault) } else { merger.fault(fault) }
    }
    if beside.is_file() {
        let scope = serde_json::from_str(&text::read(&beside)?);
        merger.add_scope(scope.with_context(|| format!("cannot read {}", beside.display()))?);
    }
    Ok(())
}

/// Its `mirtv llc` left no file beside an empty one, and put six random letters and digits in each name.
fn is_of_first_release(path: &Path) -> bool {
    let random = path.file_stem().and_then(|stem| stem.to_str()?.strip_prefix(LLC_PREFIX));
    random.is_some_and(|random| random.len() == 6 && random.bytes().all(|byte| byte.is_ascii_alphanumeric()))
}

fn take(line: &str, merger: &mut Merger, here: Location) -> Result<()> {
    let at = || here.to_string();
    let value: Value = match serde_json::from_str(line) {
        Ok(value) => value,
        Err(error) if error.is_eof() => {
            merger.fault(format!("{}: the line is cut off", at()));
            return Ok(());
        }
        Err(error) => bail!("this is not what --format json writes: no JSON at column {}", error.column()),
    };
    check_version(&value, VERSION)?;
    if value.get("marker").is_some() {
        merger.marker(Marker::deserialize(value)?, at());
    } else {
        let mut line = Line::deserialize(value)?;
        merger.follow_run(line.more, line.end.take(), at);
        let (is_first, mut record) = (line.first_guilty, line.into_record()?);
        if record.finding.verdict != Verdict::Proved && record.best_location().is_none() {
            record.place.source = Some(here.clone());
        }
        merger.record(Stored { is_first, record }, at);
    }
    Ok(())
}

/// Comes before all else, since a later format may have other fields.
pub(crate) fn check_version(value: &Value, newest: u32) -> Result<()> {
    let version = value["version"].as_u64().filter(|&version| version > 0).context("there is no format `version`")?;
    ensure!(version <= newest.into(), "a newer mirtv wrote this, in version {version}; this one reads up to {newest}");
    Ok(())
}
