//! A `.mir` file: an optional LLVM IR module, then a YAML document for each function.

use std::borrow::Cow;
use std::ops::Range;

use rustc_hash::FxHashMap;

use crate::cursor::is_number;
use crate::error::{Fault, Result, count_lines, excerpt};
use crate::limits::MAX_FILE_BYTES;
use crate::{Function, Module, Name, Note, ParseError, llvm, parse, yaml};

/// A file whose module has been read and whose functions have been found.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct File<'t> {
    pub module: Module,
    /// In the order of the file. There is at least one, and no two share a name.
    pub functions: Vec<FunctionText<'t>>,
    module_text: &'t str,
}

/// A file that has only been cut into its documents. Many outputs of one compile can thus share one [`Module`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Documents<'t> {
    /// In the order of the file. No two share a name.
    pub functions: Vec<FunctionText<'t>>,
    text: &'t str,
    module: Range<usize>,
}

/// A function that has yet to be parsed.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct FunctionText<'t> {
    /// An unnamed function goes by its number in the module.
    pub name: Name,
    /// The line of `name:`, counted from 1.
    pub line: u32,
    /// The lines of its document, without `---` and `...`.
    pub text: Cow<'t, str>,
    /// The line on which `text` starts.
    pub first_line: u32,
    pub naming: Naming,
    /// The text is a definition in LLVM IR, and no document.
    pub is_llvm_ir: bool,
    /// Whether the file ends with no `...` after this function.
    pub(crate) unterminated: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Naming {
    Named,
    Unnamed,
    /// One of several unnamed functions. llc prints them alike, and not always in the module's order.
    Ambiguous,
}

impl FunctionText<'_> {
    /// Parses the function. `module` is that of its file.
    pub fn parse(&self, module: &Module) -> std::result::Result<Function, ParseError> {
        let parsed = match self.naming {
            Naming::Ambiguous => {
                Err(Fault::unsupported(0, "llc does not say which of several unnamed functions it is"))
            }
            _ if self.is_llvm_ir => {
                llvm::reader::definition(&self.text, self.first_line, module).map(|definition| Function {
                    name: self.name.clone(),
                    line: self.line,
                    definition: Note(Some(definition.into())),
                    ..Function::default()
                })
            }
            Naming::Named | Naming::Unnamed => parse::function(self, module),
        };
        parsed.map_err(|fault| fault.locate(&self.text, self.first_line))
    }

    /// Each top-level key with its lines, the key's own included, as far as the text is well formed.
    pub fn sections(&self) -> impl Iterator<Item = (&str, &str)> {
        yaml::sections(&self.text).map_while(Result::ok).map(|section| (section.key, section.text))
    }

    /// The same function with another text, which starts on line 1 of a file of its own.
    pub fn with_text(&self, text: String) -> FunctionText<'static> {
        let (name, naming) = (self.name.clone(), self.naming);
        FunctionText { name, line: 1, text: text.into(), first_line: 1, naming, is_llvm_ir: false, unterminated: false }
    }

    pub fn into_owned(self) -> FunctionText<'static> {
        FunctionText { text: self.text.into_owned().into(), ..self }
    }
}

impl<'t> File<'t> {
    pub fn parse(text: &'t str) -> std::result::Result<Self, ParseError> {
        Self::parse_for(text, None)
    }

    /// Like [`File::parse`], with a triple that overrides the module's.
    pub fn parse_for(text: &'t str, triple: Option<&str>) -> std::result::Result<Self, ParseError> {
        let documents = Documents::split(text)?;
        if documents.functions.is_empty() {
            let text = documents.text;
            return Err(Fault::new(text.len(), "the file ends before any machine function").locate(text, 1));
        }
        let (module, module_text) = (documents.module(triple)?, documents.module_text());
        Ok(File { module, functions: documents.functions, module_text })
    }

    /// A `.ll` file. `triple` overrides the module's.
    pub fn parse_llvm_ir(text: &'t str, triple: Option<&str>) -> std::result::Result<Self, ParseError> {
        let text = text.strip_prefix('\u{feff}').unwrap_or(text);
        let module =
            check_is_text(text).and_then(|()| llvm::module(text, 1, triple)).map_err(|it| it.locate(text, 1))?;
        let mut functions: Vec<_> = module.globals.keys().filter_map(|name| module.definition(name)).collect();
        functions.sort_by_key(|function| function.line);
        let definitions: usize = text.lines().map(count_definitions).sum();
        if functions.is_empty() {
            Err(Fault::new(text.len(), "the file ends before any function is defined").locate(text, 1))
        } else if functions.len() < definitions {
            let is_lost = |&((_, line), number): &((usize, &str), u32)| {
                count_definitions(line) > functions.iter().filter(|it| it.line == number).count()
            };
            let at = yaml::lines(text).zip(1..).find(is_lost).map_or(0, |found| found.0.0);
            Err(Fault::new(at, "this function's header is malformed or does not begin its line, or its name is taken")
                .locate(text, 1))
        } else {
            Ok(File { module, functions, module_text: text })
        }
    }

    /// The embedded LLVM IR, indented as in the file. Empty if there is none.
    pub fn module_text(&self) -> &'t str {
        self.module_text
    }
}

/// How often a line of LLVM IR has the keyword `define`, outside its strings and its comment.
fn count_definitions(line: &str) -> usize {
    let mut count = 0;
    for code in line.split('"').step_by(2) {
        let words = code.split(';').next().unwrap_or_default().split(|it: char| it.is_ascii_whitespace() || it == '}');
        count += words.filter(|&word| word == "define").count();
        if code.contains(';') {
            break;
        }
    }
    count
}

impl<'t> Documents<'t> {
    pub fn split(text: &'t str) -> std::result::Result<Self, ParseError> {
        let text = text.strip_prefix('\u{feff}').unwrap_or(text);
        Self::read(text).map_err(|fault| fault.locate(text, 1))
    }

    /// The embedded LLVM IR, indented as in the file. Empty if there is none.
    pub fn module_text(&self) -> &'t str {
        &self.text[self.module.clone()]
    }

    /// `triple` overrides the module's. It decides the sizes and alignments that the data layout leaves out.
    pub fn module(&self, triple: Option<&str>) -> std::result::Result<Module, ParseError> {
        llvm::module(self.module_text(), 1 + count_lines(&self.text.as_bytes()[..self.module.start]), triple)
            .map_err(|fault| Fault { at: self.module.start + fault.at, ..fault }.locate(self.text, 1))
    }

    fn read(text: &'t str) -> Result<Self> {
        check_is_text(text)?;
        let mut file = Documents { functions: Vec::new(), text, module: 0..0 };
        let mut lines_by_name = FxHashMap::default();
        for (index, document) in documents(text)?.into_iter().enumerate() {
            let at = document.range.start;
            if !document.is_module {
                let mut function = document.function(text).map_err(|fault| Fault { at: at + fault.at, ..fault })?;
                // llc prints every byte that is not UTF-8 alike, so such a name is as good as none.
                if function.name.contains(char::REPLACEMENT_CHARACTER) && lines_by_name.contains_key(&function.name) {
                    function.naming = Naming::Ambiguous;
                }
                if function.naming == Naming::Named
                    && let Some(line) = lines_by_name.insert(function.name.clone(), function.line)
                {
                    let message = format!("the function {} is already defined on line {line}", excerpt(&function.name));
                    return Err(Fault::new(at, message));
                }
                file.functions.push(function);
            } else if index == 0 {
                file.module = at..at + without_trailing_comments(&text[document.range]).len();
            } else {
                return Err(Fault::new(at, "only the first document may be an LLVM IR module"));
            }
        }
        file.number_unnamed(|name| lines_by_name.contains_key(name));
        Ok(file)
    }

    fn number_unnamed(&mut self, is_taken: impl Fn(&str) -> bool) {
        let module = self.module_text();
        let unnamed: Vec<_> = self.functions.iter_mut().filter(|function| function.naming != Naming::Named).collect();
        if unnamed.is_empty() {
            return;
        }
        let defined = module.lines().filter_map(|line| line.trim_ascii_start().strip_prefix("define "));
        let names = defined.filter_map(|header| header.split_once('@')?.1.split('(').next());
        let numbers: Vec<_> = names.filter(|name| is_number(name) && !is_taken(name)).collect();
        let is_plain = matches!(&unnamed[..], [only] if only.naming == Naming::Unnamed) && numbers.len() == 1;
        for (place, function) in unnamed.into_iter().enumerate() {
            (function.name, function.naming) = match is_plain {
                true => (numbers[0].into(), Naming::Unnamed),
                false => (smol_str::format_smolstr!("(unnamed {})", place + 1), Naming::Ambiguous),
            };
        }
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
                let name = section.value()?.name_unless("")?;
                let line = self.first_line + count_lines(&text.as_bytes()[..section.at]);
                return Ok(FunctionText {
                    naming: if name.is_some() { Naming::Named } else { Naming::Unnamed },
                    name: name.unwrap_or_default(),
                    line,
                    text: text.into(),
                    first_line: self.first_line,
                    is_llvm_ir: false,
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
