//! A `.mir` file: an optional LLVM IR module, then a YAML document for each function.

use std::ops::Range;

use rustc_hash::FxHashMap;

use crate::error::{Fault, Result, count_lines, excerpt};
use crate::limits::MAX_FILE_BYTES;
use crate::{Function, Module, Name, ParseError, llvm, parse, yaml};

/// A file whose module has been read and whose functions have been found.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct File<'t> {
    pub module: Module,
    /// In the order of the file. There is at least one, and no two share a name.
    pub functions: Vec<FunctionText<'t>>,
    module_text: &'t str,
}

/// A function that has yet to be parsed.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct FunctionText<'t> {
    pub name: Name,
    /// The line of `name:`, counted from 1.
    pub line: u32,
    /// The lines of its document, without `---` and `...`.
    pub text: &'t str,
    /// The line on which `text` starts.
    pub first_line: u32,
    /// Whether the file ends with no `...` after this function.
    pub(crate) unterminated: bool,
}

impl FunctionText<'_> {
    /// Parses the function. `module` is that of its file.
    pub fn parse(&self, module: &Module) -> std::result::Result<Function, ParseError> {
        parse::function(self, module).map_err(|fault| fault.locate(self.text, self.first_line))
    }
}

impl<'t> File<'t> {
    pub fn parse(text: &'t str) -> std::result::Result<Self, ParseError> {
        Self::parse_for(text, None)
    }

    /// Like [`File::parse`], with a triple that overrides the module's. The triple decides the sizes and alignments
    /// that the module's data layout leaves out.
    pub fn parse_for(text: &'t str, triple: Option<&str>) -> std::result::Result<Self, ParseError> {
        let text = text.strip_prefix('\u{feff}').unwrap_or(text);
        Self::read(text, triple).map_err(|fault| fault.locate(text, 1))
    }

    /// The embedded LLVM IR, indented as in the file. Empty if there is none.
    pub fn module_text(&self) -> &'t str {
        self.module_text
    }

    fn read(text: &'t str, triple: Option<&str>) -> Result<Self> {
        check_is_text(text)?;
        let mut file = File::default();
        let mut module_at = 0;
        let mut lines_by_name = FxHashMap::default();
        for (index, document) in documents(text)?.into_iter().enumerate() {
            let at = document.range.start;
            if !document.is_module {
                let function = document.function(text).map_err(|fault| Fault { at: at + fault.at, ..fault })?;
                if let Some(line) = lines_by_name.insert(function.name.clone(), function.line) {
                    let message = format!("the function {} is already defined on line {line}", excerpt(&function.name));
                    return Err(Fault::new(at, message));
                }
                file.functions.push(function);
            } else if index == 0 {
                (module_at, file.module_text) = (at, without_trailing_comments(&text[document.range]));
            } else {
                return Err(Fault::new(at, "only the first document may be an LLVM IR module"));
            }
        }
        if file.functions.is_empty() {
            return Err(Fault::new(text.len(), "the file ends before any machine function"));
        }
        file.module =
            llvm::module(file.module_text, triple).map_err(|fault| Fault { at: module_at + fault.at, ..fault })?;
        Ok(file)
    }
}

fn check_is_text(text: &str) -> Result<()> {
    if text.len() > MAX_FILE_BYTES {
        Err(Fault::new(0, format!("the file is larger than the limit of {MAX_FILE_BYTES} bytes")))
    } else if let Some(at) = memchr::memchr(0, text.as_bytes()) {
        Err(Fault::new(at, "the file is binary, not MIR text: it holds a NUL byte"))
    } else if text.trim_ascii_start().is_empty() {
        Err(Fault::new(0, "the file is empty"))
    } else if let Some(at) = text.trim_end().lines().next().and_then(|line| line.trim_end().find('\r')) {
        Err(Fault::new(at, "a line ends in a carriage return alone: save the file with LF or CRLF line endings"))
    } else {
        Ok(())
    }
}

fn without_trailing_comments(mut text: &str) -> &str {
    while let Some(last) = text.split_inclusive('\n').next_back().filter(|line| yaml::is_blank(line)) {
        text = &text[..text.len() - last.len()];
    }
    text
}

struct Document {
    range: Range<usize>,
    first_line: u32,
    is_module: bool,
    unterminated: bool,
}

impl Document {
    fn function<'t>(&self, file: &'t str) -> Result<FunctionText<'t>> {
        let text = &file[self.range.clone()];
        for section in yaml::sections(text) {
            let section = section?;
            if section.key == "name" {
                let name = section.value()?.name_unless("")?.ok_or(Fault::new(section.at, "the name is empty"))?;
                let line = self.first_line + count_lines(&text.as_bytes()[..section.at]);
                return Ok(FunctionText {
                    name,
                    line,
                    text,
                    first_line: self.first_line,
                    unterminated: self.unterminated,
                });
            }
        }
        Err(Fault::new(0, "this function has no `name:`"))
    }
}

/// The documents that hold more than comments.
fn documents(text: &str) -> Result<Vec<Document>> {
    let mut documents = Vec::new();
    let mut open = Document { range: 0..text.len(), first_line: 1, is_module: false, unterminated: true };
    for ((at, line), next_line) in yaml::lines(text).zip(2..) {
        // The first key ends the module's block of text even where `---` is missing.
        if open.is_module && line.starts_with("name:") {
            documents.push(Document { range: open.range.start..at, ..open });
            open = Document { range: at..text.len(), first_line: next_line - 1, is_module: false, ..open };
        }
        let ([b'-', b'-', b'-', rest @ ..] | [b'.', b'.', b'.', rest @ ..]) = line.as_bytes() else { continue };
        if !rest.first().is_none_or(u8::is_ascii_whitespace) {
            continue;
        }
        let is_module = rest.trim_ascii_start().starts_with(b"|");
        if !is_module && !yaml::is_blank(&line[3..]) {
            return Err(Fault::new(at + 4, format!("expected a new line, found {}", excerpt(line[3..].trim()))));
        }
        documents.push(Document { range: open.range.start..at, unterminated: false, ..open });
        open = Document { range: at + line.len()..text.len(), first_line: next_line, is_module, unterminated: true };
    }
    documents.push(open);
    documents.retain(|document| !text[document.range.clone()].lines().all(yaml::is_blank));
    Ok(documents)
}
