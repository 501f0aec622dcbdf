//! Machine IR as the commands hold it: reading a file, settling its target, and matching the functions of two.

use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result, anyhow, bail, ensure};
use mirtv_ir::{Documents, File, FunctionText, Module, Name};
use mirtv_verifier::Phase;

use crate::cache::hash_parts;
use crate::finding::Location;
use crate::text;

/// A file's contents, from which a [`Source`] borrows.
pub(crate) struct Text {
    name: String,
    contents: String,
}

/// The LLVM IR that a `.mir` file embeds.
pub(crate) struct Embedded {
    pub module: Module,
    /// Of its text and its target.
    pub hash: blake3::Hash,
}

/// A `.mir` file, split into functions that are not yet parsed.
pub(crate) struct Source<'t> {
    /// The path as the user gave it.
    pub name: &'t str,
    pub embedded: Arc<Embedded>,
    functions: Vec<FunctionText<'t>>,
    by_name: HashMap<Name, usize>,
}

pub(crate) struct SourcePair<'t> {
    pub before: Source<'t>,
    pub after: Source<'t>,
    pub triple: String,
}

/// A function before or after a pass, with what it needs of its file.
#[derive(Clone, Copy)]
pub(crate) struct Side<'t> {
    pub file: &'t str,
    pub source: &'t Source<'t>,
    pub function: &'t FunctionText<'t>,
    pub phase: Phase,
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
        let contents = text::read(path).with_context(|| format!("cannot read {name}"))?;
        Ok(Text { name, contents })
    }

    /// For printing the file again. `triple` overrides what it says.
    pub fn parse(&self, triple: Option<&str>) -> Result<File<'_>> {
        let parse = if self.name.ends_with(".ll") { File::parse_llvm_ir } else { File::parse_for };
        parse(&self.contents, triple).map_err(|error| anyhow!("{}:{error}", self.name))
    }
}

impl Embedded {
    fn new(module: Module, text: &str) -> Arc<Embedded> {
        let hash = hash_parts(&[text, module.triple.as_deref().unwrap_or_default()]);
        Arc::new(Embedded { module, hash })
    }

    /// `default` is the target if the module names none.
    pub fn of(documents: &Documents, default: impl FnOnce() -> Result<Option<String>>) -> Result<Arc<Embedded>> {
        let mut module = documents.module(None)?;
        if module.triple.is_none() {
            module = documents.module(default()?.as_deref())?;
        }
        Ok(Embedded::new(module, documents.module_text()))
    }
}

impl<'t> Source<'t> {
    pub fn new(name: &'t str, embedded: Arc<Embedded>, functions: Vec<FunctionText<'t>>) -> Self {
        let by_name = functions.iter().map(|function| function.name.clone()).zip(0..).collect();
        Source { name, embedded, functions, by_name }
    }

    fn parse(text: &'t Text, triple: Option<&str>) -> Result<Self> {
        let file = text.parse(triple)?;
        let module_text = file.module_text();
        Ok(Source::new(&text.name, Embedded::new(file.module, module_text), file.functions))
    }

    /// Parses a file that stands alone, and settles its target. `triple` overrides what the file says.
    pub fn with_target(text: &'t Text, triple: Option<&str>) -> Result<(Self, String)> {
        let source = Source::parse(text, triple)?;
        let triple = triple.or(source.module().triple.as_deref()).map(str::to_owned);
        Ok((source, triple.with_context(|| format!("{} names no target; give one with --mtriple", text.name))?))
    }

    /// Parses a file that names no target again, since its data layout depends on one.
    fn with_default_triple(self, text: &'t Text, triple: &str) -> Result<Self> {
        match self.module().triple {
            Some(_) => Ok(self),
            None => Source::parse(text, Some(triple)),
        }
    }

    pub fn module(&self) -> &Module {
        &self.embedded.module
    }

    pub fn functions(&self) -> &[FunctionText<'t>] {
        &self.functions
    }

    pub fn find(&self, name: &str) -> Option<&FunctionText<'t>> {
        self.by_name.get(name).map(|&index| &self.functions[index])
    }

    pub fn side<'s>(&'s self, function: &'s FunctionText) -> Side<'s> {
        Side { file: self.name, source: self, function, phase: Phase::default() }
    }
}

impl Side<'_> {
    /// The LLVM IR that a function stands for if it has no code, as before selection, or none that llc will keep.
    pub fn definition(&self) -> Option<FunctionText<'static>> {
        let has_code =
            |(key, text): (&str, &str)| key == "body" && text.lines().skip(1).any(|line| !line.trim().is_empty());
        let has_failed = |(key, text): (&str, &str)| key == "failedISel" && text.trim_end().ends_with("true");
        let is_unselected = !self.function.sections().any(has_code) || self.function.sections().any(has_failed);
        (is_unselected && !self.function.is_llvm_ir).then(|| self.source.module().definition(&self.function.name))?
    }

    /// The text of a line of the function or of an outlined callee, counted from the file's first.
    pub fn line(&self, line: u32) -> &str {
        let mut functions = [self.function].into_iter().chain(self.callees());
        functions.find_map(|it| it.text.lines().nth(line.checked_sub(it.first_line)? as usize)).unwrap_or_default()
    }

    /// Of all that a verdict rests on.
    pub fn hash(&self) -> blake3::Hash {
        let texts = [self.function].into_iter().chain(self.callees()).map(|function| function.text.as_bytes());
        let phase = [self.phase.done.bits(), self.phase.pending.bits()];
        hash_parts(
            &[self.source.embedded.hash.as_bytes().as_slice(), &phase].into_iter().chain(texts).collect::<Vec<_>>(),
        )
    }

    pub fn location(&self, line: u32) -> Location {
        Location { file: self.file.to_owned(), line, column: None }
    }
}

impl<'t> SourcePair<'t> {
    /// `triple` overrides what the files say.
    pub fn parse(first: &'t Text, second: &'t Text, triple: Option<&str>) -> Result<Self> {
        let (before, after) = (Source::parse(first, triple)?, Source::parse(second, triple)?);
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
            before: before.with_default_triple(first, &triple)?,
            after: after.with_default_triple(second, &triple)?,
            triple,
        })
    }
}

/// The first part of a triple, with one spelling for each architecture and byte order.
fn architecture(triple: &str) -> &str {
    match mirtv_ir::triple::architecture(triple) {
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
