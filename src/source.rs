//! The two files of a pair: reading them, settling the target, and matching their functions.

use std::collections::HashMap;
use std::io::Read;
use std::path::Path;
use std::sync::OnceLock;
use std::{fs, io};

use anyhow::{Context, Result, anyhow, bail, ensure};
use mirtv_ir::limits::MAX_FILE_BYTES;
use mirtv_ir::{File, FunctionText, Module, Name};

use crate::finding::Location;

/// A file's contents, from which a [`Source`] borrows.
pub(crate) struct Text {
    name: String,
    contents: String,
}

/// A `.mir` file, split into functions that are not yet parsed.
pub(crate) struct Source<'t> {
    /// The path as the user gave it.
    pub name: &'t str,
    contents: &'t str,
    file: File<'t>,
    by_name: HashMap<Name, usize>,
    module_hash: OnceLock<blake3::Hash>,
}

pub(crate) struct SourcePair<'t> {
    pub before: Source<'t>,
    pub after: Source<'t>,
    pub triple: String,
}

#[derive(Clone, Copy)]
pub(crate) struct FunctionPair<'t> {
    pub sources: &'t SourcePair<'t>,
    pub before: &'t FunctionText<'t>,
    pub after: &'t FunctionText<'t>,
}

impl Text {
    pub fn new(name: &str, contents: &str) -> Text {
        Text { name: name.into(), contents: contents.into() }
    }

    pub fn contents(&self) -> &str {
        &self.contents
    }

    pub fn read(path: &Path) -> Result<Text> {
        let name = path.display().to_string();
        let contents = read_within_limit(path).with_context(|| format!("cannot read {name}"))?;
        Ok(Text { name, contents })
    }
}

impl<'t> Source<'t> {
    fn parse(name: &'t str, contents: &'t str, triple: Option<&str>) -> Result<Self> {
        let file = File::parse_for(contents, triple).map_err(|error| anyhow!("{name}:{error}"))?;
        let by_name = file.functions.iter().map(|function| function.name.clone()).zip(0..).collect();
        Ok(Source { name, contents, file, by_name, module_hash: OnceLock::new() })
    }

    /// Parses a file that stands alone, and settles its target. `triple` overrides what the file says.
    pub fn with_target(text: &'t Text, triple: Option<&str>) -> Result<(Self, String)> {
        let source = Source::parse(&text.name, &text.contents, triple)?;
        let triple = triple.or(source.module().triple.as_deref()).map(str::to_owned);
        Ok((source, triple.with_context(|| format!("{} names no target; give one with --mtriple", text.name))?))
    }

    /// The file with other functions.
    pub fn print(&self, functions: &[mirtv_ir::Function]) -> String {
        mirtv_ir::print(&self.file, functions)
    }

    /// Parses a file that names no target again, since its data layout depends on one.
    fn with_default_triple(self, triple: &str) -> Result<Self> {
        match self.module().triple {
            Some(_) => Ok(self),
            None => Source::parse(self.name, self.contents, Some(triple)),
        }
    }

    pub fn module(&self) -> &Module {
        &self.file.module
    }

    pub fn module_hash(&self) -> &blake3::Hash {
        self.module_hash.get_or_init(|| blake3::hash(self.file.module_text().as_bytes()))
    }

    pub fn functions(&self) -> &[FunctionText<'t>] {
        &self.file.functions
    }

    pub fn find(&self, name: &str) -> Option<&FunctionText<'t>> {
        self.by_name.get(name).map(|&index| &self.file.functions[index])
    }

    /// The text of a line, counted from 1.
    pub fn line(&self, line: u32) -> &str {
        line.checked_sub(1).and_then(|index| self.contents.lines().nth(index as usize)).unwrap_or_default()
    }

    pub fn location(&self, line: u32) -> Location {
        Location { file: self.name.to_owned(), line, column: None }
    }
}

impl<'t> SourcePair<'t> {
    /// `triple` overrides what the files say.
    pub fn parse(before: &'t Text, after: &'t Text, triple: Option<&str>) -> Result<Self> {
        let before = Source::parse(&before.name, &before.contents, triple)?;
        let after = Source::parse(&after.name, &after.contents, triple)?;
        let in_common = before.functions().iter().any(|function| after.find(&function.name).is_some());
        ensure!(in_common, "{} and {} have no function in common", before.name, after.name);
        let triple = match (triple, before.module().triple.as_deref(), after.module().triple.as_deref()) {
            (None, Some(first), Some(second)) if architecture(first) != architecture(second) => {
                bail!("{} and {} are for different architectures: {first} and {second}", before.name, after.name)
            }
            (Some(triple), _, _) | (_, Some(triple), _) | (_, _, Some(triple)) => triple.to_owned(),
            _ => bail!("neither {} nor {} names a target; give one with --mtriple", before.name, after.name),
        };
        Ok(SourcePair {
            before: before.with_default_triple(&triple)?,
            after: after.with_default_triple(&triple)?,
            triple,
        })
    }

    /// Finds the partner of a function of BEFORE.
    pub fn pair<'a>(&'a self, before: &'a FunctionText) -> Option<FunctionPair<'a>> {
        Some(FunctionPair { sources: self, before, after: self.after.find(&before.name)? })
    }
}

/// A regular file that is too large is refused unread. A pipe has no size, so its reading is cut short.
fn read_within_limit(path: &Path) -> io::Result<String> {
    let limit = MAX_FILE_BYTES as u64;
    let file = fs::File::open(path)?;
    let size = file.metadata()?.len();
    if size <= limit {
        let mut text = String::with_capacity(size as usize);
        if file.take(limit + 1).read_to_string(&mut text)? as u64 <= limit {
            return Ok(text);
        }
    }
    Err(io::Error::other(format!("it is larger than the limit of {} MiB", limit >> 20)))
}

/// The first part of a triple, with one spelling for each architecture and byte order.
fn architecture(triple: &str) -> &str {
    match triple.split('-').next().unwrap_or(triple) {
        "arm64" | "arm64e" | "arm64ec" => "aarch64",
        "arm64_32" => "aarch64_32",
        arm if arm.starts_with("arm") || arm.starts_with("thumb") => {
            if arm.contains("eb") {
                "armeb"
            } else {
                "arm"
            }
        }
        other => other,
    }
}
