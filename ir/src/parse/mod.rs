//! The parser of one function.

mod block;
mod infer;
mod instruction;
mod memory;
mod operand;
mod register;
mod tables;

use std::ops::Range;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::cursor::Cursor;
use crate::error::{Fault, Result};
use crate::llvm::Ranges;
use crate::yaml::{self, Section};
use crate::{Function, FunctionText, Module, Name};

/// A function under construction, and what the names and numbers of its text stand for.
struct Parser<'m> {
    module: &'m Module,
    function: Function,
    vregs: register::Names,
    blocks: Numbering,
    fixed_stack: Numbering,
    stack: Numbering,
    constants: Numbering,
    jump_tables: Numbering,
    /// From `machineMetadataNodes`.
    ranges: Ranges,
}

/// From the numbers that the text gives one kind of thing to indices.
struct Numbering {
    prefix: &'static str,
    indices: FxHashMap<u32, u32>,
    /// By number. llc prints them after a reference as they are, with no quotes.
    names: FxHashMap<u32, Name>,
}

impl Numbering {
    fn new(prefix: &'static str) -> Self {
        Numbering { prefix, indices: FxHashMap::default(), names: FxHashMap::default() }
    }

    fn define(&mut self, number: u32, index: usize, at: usize) -> Result<()> {
        match self.indices.insert(number, index as u32) {
            Some(_) => Err(Fault::new(at, format!("{}{number} is defined twice", self.prefix))),
            None => Ok(()),
        }
    }

    /// Without the digit, `%const.sub0` would not be part of a register named `const`.
    fn is_next(&self, cursor: &Cursor) -> bool {
        cursor.starts_with(self.prefix) && cursor.rest().get(self.prefix.len()).is_some_and(u8::is_ascii_digit)
    }

    /// Reads a reference such as `%bb.3` or `%stack.0.buffer`.
    fn reference(&self, cursor: &mut Cursor) -> Result<u32> {
        let at = cursor.at();
        cursor.expect(self.prefix)?;
        let number: u32 = cursor.number()?;
        let is_odd = |name: &&Name| !name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_.-$".contains(&byte));
        if cursor.eat(".") && !self.names.get(&number).filter(is_odd).is_some_and(|name| cursor.eat(name)) {
            cursor.name()?;
        }
        let index = self.indices.get(&number).copied();
        index.ok_or_else(|| Fault::new(at, format!("{}{number} is not defined", self.prefix)))
    }
}

pub(crate) fn function(source: &FunctionText, module: &Module) -> Result<Function> {
    let mut parser = Parser {
        module,
        function: Function { name: source.name.clone(), line: source.line, ..Function::default() },
        vregs: register::Names::default(),
        blocks: Numbering::new("%bb."),
        fixed_stack: Numbering::new("%fixed-stack."),
        stack: Numbering::new("%stack."),
        constants: Numbering::new("%const."),
        jump_tables: Numbering::new("%jump-table."),
        ranges: Ranges::default(),
    };
    let sections = ordered_sections(&source.text)?;
    let body = sections.iter().find(|section| section.key == "body").map(body_range).transpose()?.unwrap_or(0..0);
    let text = &source.text[..body.end];
    parser.number_blocks(text, body.start)?;
    for section in &sections {
        parser.section(section)?;
    }
    parser.copies_of_constants(text, body.start)?;
    parser.body(text, body.start, source.first_line)?;
    infer::omitted_types(&mut parser.function);
    if is_cut_off(source, &parser.function) {
        return Err(Fault::new(source.text.len(), "the file is cut off in the middle of a function"));
    }
    Ok(parser.function)
}

/// The sections, with those first whose order decides how registers and stack objects are numbered.
fn ordered_sections(text: &str) -> Result<Vec<Section<'_>>> {
    let mut sections = yaml::sections(text).collect::<Result<Vec<_>>>()?;
    let mut keys = FxHashSet::default();
    if let Some(repeated) = sections.iter().find(|section| !keys.insert(section.key)) {
        return Err(Fault::new(repeated.at, format!("this function already has the key `{}`", repeated.key)));
    }
    sections.sort_by_key(|section| !matches!(section.key, "registers" | "fixedStack"));
    Ok(sections)
}

fn body_range(section: &Section) -> Result<Range<usize>> {
    let (inline, lines) = section.split();
    let is_empty = matches!(inline, "" | "''" | "\"\"") && section.text.lines().skip(1).all(yaml::is_blank);
    if inline.starts_with('|') || is_empty { Ok(lines) } else { Err(Fault::new(section.at, "expected `body: |`")) }
}

/// Typed functions may lack their `...` and may end without a return, so neither alone shows that text is missing.
fn is_cut_off(source: &FunctionText, function: &Function) -> bool {
    let ends_within_line = !source.text.trim_end_matches(' ').ends_with('\n');
    source.unterminated && function.blocks.last().is_none_or(|last| ends_within_line && infer::falls_through(last))
}
