//! Reads back what `--format json` wrote.

use std::fs::File;
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, ensure};
use serde::Deserialize;
use serde_json::Value;
use walkdir::WalkDir;

use super::json::{Line, VERSION};
use crate::finding::Record;

/// A record from an earlier run.
pub(crate) struct Stored {
    pub record: Record,
    /// No earlier pass of that run was refuted on this function.
    pub is_first: bool,
}

/// The records of these files, and of the `.jsonl` files in these folders in order of name.
pub(crate) fn read(paths: &[PathBuf]) -> Result<Vec<Stored>> {
    let mut records = Vec::new();
    for path in paths {
        for file in files(path)? {
            records.extend(read_file(&file)?);
        }
    }
    Ok(records)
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

fn read_file(path: &Path) -> Result<Vec<Stored>> {
    let file = File::open(path).with_context(|| format!("cannot read {}", path.display()))?;
    let read_line = |(line, number): (std::io::Result<String>, usize)| {
        line.map_err(Into::into).and_then(|line| parse(&line)).with_context(|| format!("{}:{number}", path.display()))
    };
    BufReader::new(file).lines().zip(1..).map(read_line).collect()
}

fn parse(line: &str) -> Result<Stored> {
    let value: Value = serde_json::from_str(line).map_err(|error| match error.is_eof() && !line.is_empty() {
        true => anyhow!("the line is cut off"),
        false => anyhow!("this is not what --format json writes: no JSON at column {}", error.column()),
    })?;
    check_version(&value, VERSION)?;
    let line = Line::deserialize(value)?;
    Ok(Stored { is_first: line.first_guilty, record: line.into_record()? })
}

/// Comes before all else, since a later format may have other fields.
pub(super) fn check_version(value: &Value, newest: u32) -> Result<()> {
    let version = value["version"].as_u64().filter(|&version| version > 0).context("there is no format `version`")?;
    ensure!(version <= newest.into(), "a newer mirtv wrote this, in version {version}; this one reads up to {newest}");
    Ok(())
}
