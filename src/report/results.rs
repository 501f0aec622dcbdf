//! Reads back what `--format json` wrote.

use std::fs::File;
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use serde::Deserialize;
use serde_json::Value;
use walkdir::WalkDir;

use super::json::{Line, VERSION};
use super::scope::Scope;
use super::shards::{Marker, Merger};
use crate::finding::Record;

/// A record from an earlier run.
pub(crate) struct Stored {
    pub record: Record,
    /// No earlier pass of that run was refuted on this function.
    pub is_first: bool,
}

pub(crate) struct Results {
    pub records: Vec<Stored>,
    /// Only shards say what their run covered.
    pub scope: Scope,
    /// Why the records are not all of one whole run.
    pub faults: Vec<String>,
}

/// The records of these files, and of the `.jsonl` files in these folders in order of name. Those of shards come in the
/// order of a whole run.
pub(crate) fn read(paths: &[PathBuf]) -> Result<Results> {
    let mut merger = Merger::default();
    for path in paths {
        for file in files(path)? {
            read_file(&file, &mut merger)?;
        }
    }
    Ok(merger.finish())
}

fn files(path: &Path) -> Result<Vec<PathBuf>> {
    if !path.is_dir() {
        return Ok(vec![path.to_owned()]);
    }
    let found = WalkDir::new(path).follow_links(true).sort_by_file_name().into_iter().collect::<Result<Vec<_>, _>>()?;
    let is_results = |file: &PathBuf| file.is_file() && file.extension().is_some_and(|it| it == "jsonl");
    let files: Vec<_> = found.into_iter().map(walkdir::DirEntry::into_path).filter(is_results).collect();
    ensure!(!files.is_empty(), "{} has no .jsonl file", path.display());
    Ok(files)
}

fn read_file(path: &Path, merger: &mut Merger) -> Result<()> {
    let name = path.display().to_string();
    let file = File::open(path).with_context(|| format!("cannot read {name}"))?;
    let mut is_empty = true;
    for (line, number) in BufReader::new(file).split(b'\n').zip(1..) {
        let at = || format!("{name}:{number}");
        line.map_err(Into::into).and_then(|line| take(&line, merger, at)).with_context(at)?;
        is_empty = false;
    }
    merger.end_file(&name, is_empty);
    Ok(())
}

fn take(line: &[u8], merger: &mut Merger, at: impl FnOnce() -> String) -> Result<()> {
    let value: Value = match serde_json::from_slice(line) {
        Ok(value) => value,
        Err(error) if error.is_eof() && !line.is_empty() => {
            merger.torn_line(at());
            return Ok(());
        }
        Err(error) => bail!("this is not what --format json writes: no JSON at column {}", error.column()),
    };
    check_version(&value, VERSION)?;
    if value.get("marker").is_some() {
        merger.marker(Marker::deserialize(value)?, at());
    } else {
        let line = Line::deserialize(value)?;
        merger.record(Stored { is_first: line.first_guilty, record: line.into_record()? }, at);
    }
    Ok(())
}

/// Comes before all else, since a later format may have other fields.
pub(crate) fn check_version(value: &Value, newest: u32) -> Result<()> {
    let version = value["version"].as_u64().filter(|&version| version > 0).context("there is no format `version`")?;
    ensure!(version <= newest.into(), "a newer mirtv wrote this, in version {version}; this one reads up to {newest}");
    Ok(())
}
