//! Functions that share a module, kept so that any of them can be written as a file of their own.

use std::collections::HashSet;
use std::sync::Arc;

use anyhow::{Result, anyhow};
use mirtv_ir::{File, Function, Module};

use super::cause::opcode;

#[derive(Clone)]
pub(crate) struct Batch {
    shared: Arc<Shared>,
    pub cases: Vec<Case>,
}

#[derive(Clone)]
pub(crate) struct Case {
    pub name: String,
    /// Its YAML document. `None` while it is only LLVM IR.
    pub(super) document: Option<String>,
    /// The function of the module whose attributes it has.
    original: String,
}

/// The module's text.
#[derive(Default)]
struct Shared {
    /// Each declaration and definition of a function, with its name.
    functions: Vec<(String, String)>,
    rest: String,
}

/// Each `@name` in some text, as it is spelt there but without the `@`.
fn symbols(text: &str) -> impl Iterator<Item = &str> {
    text.match_indices('@').map(|(at, _)| {
        let rest = &text[at + 1..];
        let is_word = |letter: char| letter.is_ascii_alphanumeric() || "-$._".contains(letter);
        let end = match rest.strip_prefix('"') {
            Some(quoted) => quoted.find('"').map(|close| close + 2),
            None => rest.find(|letter| !is_word(letter)),
        };
        &rest[..end.unwrap_or(rest.len())]
    })
}

fn unquoted(symbol: &str) -> &str {
    symbol.trim_matches('"')
}

/// llc leaves out the type of an unused second result, and then cannot read the line. Our printer states it.
fn lacks_type(line: &str) -> bool {
    let results = line.split_once(" = ").filter(|found| found.1.contains("G_")).map_or("", |found| found.0);
    results.split(", ").skip(1).any(|result| !result.contains('('))
}

impl Shared {
    fn new(text: &str) -> Shared {
        let (mut shared, mut is_open) = (Shared::default(), false);
        for line in text.lines().map(str::trim).filter(|line| !line.is_empty() && !line.starts_with([';', '#'])) {
            if !is_open && (line.starts_with("define ") || line.starts_with("declare ")) {
                shared.functions.push((unquoted(symbols(line).next().unwrap_or_default()).into(), String::new()));
            } else if !is_open {
                shared.rest.extend([line, "\n"]);
                continue;
            }
            is_open = (is_open || line.starts_with("define ")) && !line.ends_with('}');
            shared.functions.last_mut().into_iter().for_each(|function| function.1.extend([line, "\n"]));
        }
        shared
    }

    /// With only the functions that `cases` need, since llc would compile the others too.
    fn text(&self, cases: &[Case]) -> String {
        let own = cases.iter().filter_map(|case| {
            let text = &self.functions.iter().find(|function| function.0 == case.original)?.1;
            let old = format!("@{}(", symbols(text).next()?);
            Some(if case.name == case.original {
                text.clone()
            } else {
                text.replacen(&old, &format!("@{}(", case.name), 1)
            })
        });
        let mut text = self.rest.clone() + &own.collect::<String>();
        let mut present: HashSet<_> = cases.iter().map(|case| case.name.as_str()).collect();
        let documents = cases.iter().filter_map(|case| case.document.as_deref());
        let mut wanted: Vec<_> =
            documents.chain([&*text]).flat_map(symbols).map(|it| unquoted(it).to_owned()).collect();
        while let Some(name) = wanted.pop() {
            let missing = || self.functions.iter().find(|function| function.0 == name);
            if let Some((name, function)) = (!present.contains(&*name)).then(missing).flatten() {
                present.insert(name);
                wanted.extend(symbols(function).map(|it| unquoted(it).to_owned()));
                text += function;
            }
        }
        text
    }
}

impl Case {
    /// What a pass may change, apart from the tables that this refers to.
    pub fn body(&self) -> &str {
        self.document.as_deref().and_then(|text| text.split_once("\nbody:")).map_or("", |found| found.1)
    }

    pub fn instructions(&self) -> usize {
        self.body().lines().filter_map(opcode).count()
    }

    pub fn has_failed(&self) -> bool {
        let mut lines = self.document.iter().flat_map(|text| text.lines());
        lines.any(|line| line.strip_prefix("failedISel:").is_some_and(|value| value.trim() == "true"))
    }
}

impl Batch {
    pub fn of_mir(text: &str) -> Result<Batch> {
        let file = File::parse(text).map_err(|error| anyhow!("{error}"))?;
        let case = |function: &mirtv_ir::FunctionText| Case {
            name: function.name.to_string(),
            document: Some(match function.text.lines().any(lacks_type).then(|| function.parse(&file.module)) {
                Some(Ok(parsed)) => parsed.display(&file.module).to_string(),
                _ => format!("---\n{}\n...\n", function.text.trim_end()),
            }),
            original: function.name.to_string(),
        };
        Ok(Batch {
            shared: Arc::new(Shared::new(file.module_text())),
            cases: file.functions.iter().map(case).collect(),
        })
    }

    pub fn of_llvm_ir(text: &str) -> Batch {
        let shared = Shared::new(text);
        let defined = shared.functions.iter().filter(|function| function.1.starts_with("define "));
        let cases = defined.map(|(name, _)| Case { name: name.clone(), document: None, original: name.clone() });
        Batch { cases: cases.collect(), shared: Arc::new(shared) }
    }

    pub fn is_llvm_ir(&self) -> bool {
        self.cases.iter().any(|case| case.document.is_none())
    }

    pub fn instructions(&self) -> usize {
        self.cases.iter().map(Case::instructions).sum()
    }

    pub fn find(&self, name: &str) -> Option<&Case> {
        self.cases.iter().find(|case| case.name == name)
    }

    pub fn with(&self, cases: impl IntoIterator<Item = Case>) -> Batch {
        Batch { shared: self.shared.clone(), cases: cases.into_iter().collect() }
    }

    pub fn only(&self, name: &str) -> Batch {
        self.with(self.find(name).cloned())
    }

    /// Edited copies of its functions. Each has its original's name, and is given a new one if `renames`.
    pub fn variants(&self, functions: &[Function], module: &Module, renames: bool) -> Batch {
        self.with(functions.iter().enumerate().map(|(index, function)| {
            let (original, mut copy) = (function.name.to_string(), function.clone());
            if renames {
                copy.name = format!("variant.{index}").into();
            }
            Case { name: copy.name.to_string(), document: Some(copy.display(module).to_string()), original }
        }))
    }

    pub fn text(&self) -> String {
        let module = self.shared.text(&self.cases);
        let documents: String = self.cases.iter().filter_map(|case| case.document.as_deref()).collect();
        match () {
            _ if self.is_llvm_ir() => module,
            _ if module.is_empty() => documents,
            _ => format!("--- |\n  {}\n...\n{documents}", module.trim_end().replace('\n', "\n  ")),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_function_alone_keeps_just_what_it_names() {
        let module = "@g = global i8 0\ndeclare void @far()\ndefine void @\"a b\"() {\n  call void @far()\n  ret void\n}\n\
                      define void @c() { ret void }\ndefine void @d() { call void @\"a b\"() ret void }";
        let text = Batch::of_llvm_ir(module).only("d").text();
        assert_eq!(Batch::of_llvm_ir(&text).cases.iter().map(|case| &case.name).collect::<Vec<_>>(), ["d", "a b"]);
        assert!(text.contains("@g = ") && text.contains("declare void @far"));
    }
}
