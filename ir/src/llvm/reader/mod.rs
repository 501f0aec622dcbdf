//! Reads the body of a function of LLVM IR, as llc 13 to 23 print it.

mod operations;
mod signatures;
mod typing;
mod values;

use std::collections::HashSet;

use super::code::{BasicBlock, Definition, Local, Operation, Signature, ValueKind};
use super::metadata::digest;
use crate::cursor::{Cursor, is_number, is_word_byte};
use crate::error::{Fault, Result, count_lines};
use crate::{Module, Name};

struct Reader<'t> {
    cursor: Cursor<'t>,
    module: &'t Module,
    /// The number of the next value or block that has no name.
    next: u64,
    /// How many constants the cursor is inside.
    depth: usize,
    globals: Vec<Name>,
    /// The names of the values and blocks so far.
    defined: HashSet<Local>,
    handlers: Vec<String>,
}

/// `text` begins with `define`, on `first_line` of its file.
pub(crate) fn definition(text: &str, first_line: u32, module: &Module) -> Result<Definition> {
    let mut reader = Reader::new(text, module);
    let signature = reader.header()?;
    // A `prefix` or a `personality` may have braces too, but those of the body end the line.
    while !reader.opens_body() {
        match reader.cursor.eat_word("personality") {
            true => reader.handler(|reader| reader.typed().map(drop))?,
            false => reader.cursor.skip_item()?,
        }
    }
    let (mut blocks, mut line, mut counted, mut code) = (Vec::<BasicBlock>::new(), first_line, 0, 0);
    while !reader.cursor.eat("}") {
        let start = reader.cursor.at();
        line += count_lines(&text.as_bytes()[std::mem::replace(&mut counted, start)..start]);
        let is_over = blocks.last().is_none_or(|block| block.operations.last().is_some_and(ends_block));
        if reader.cursor.starts_with("#dbg_") {
            reader.cursor.advance(1);
            reader.cursor.skip_item().and_then(|()| reader.cursor.skip_item())?;
        } else if is_over {
            blocks.push(BasicBlock { label: reader.label()?, operations: Vec::new() });
        } else if let Some(block) = blocks.last_mut() {
            let operation = block.operations.push_mut(Operation { line, ..reader.instruction()? });
            let names = operation.operands.iter().map(|operand| match &operand.kind {
                ValueKind::Local(name) | ValueKind::Global(name) if !name.starts_with("llvm.") => Some(name),
                _ => None,
            });
            code = digest((code, &operation.result, &operation.opcode, names.collect::<Vec<_>>()));
        }
    }
    if !blocks.last().and_then(|block| block.operations.last()).is_some_and(ends_block) {
        return Err(Fault::new(reader.cursor.at().min(text.trim_end().len() - 1), "the last block has no terminator"));
    }
    reader.globals.sort();
    reader.globals.dedup();
    Ok(Definition { signature, blocks, globals: reader.globals, handlers: reader.handlers, digest: code })
}

/// `text` begins with `define` or `declare`.
pub(crate) fn signature(text: &str, module: &Module) -> Result<Signature> {
    Reader::new(text, module).header()
}

fn ends_block(operation: &Operation) -> bool {
    ["ret", "br", "switch", "indirectbr", "invoke", "resume", "unreachable"].contains(&operation.opcode.as_str())
}

impl<'t> Reader<'t> {
    fn new(text: &'t str, module: &'t Module) -> Self {
        Reader {
            cursor: Cursor::llvm(text),
            module,
            next: 0,
            depth: 0,
            globals: Vec::new(),
            handlers: Vec::new(),
            defined: HashSet::new(),
        }
    }

    /// Passes the brace that opens a body, if that is next.
    fn opens_body(&mut self) -> bool {
        let mut after = self.cursor;
        let is_typed_constant = |mut cursor: Cursor| {
            super::types::parse(&mut cursor, self.module, 0).is_ok_and(|ty| ty.is_some()) && cursor.peek() != b':'
        };
        let opens = after.eat("{") && (after.on_new_line() || !is_typed_constant(after));
        if opens {
            self.cursor = after;
        }
        opens
    }

    /// Notes what `read` passes as part of what the exception tables are made from.
    fn handler(&mut self, read: impl FnOnce(&mut Self) -> Result<()>) -> Result<()> {
        let (start, globals) = (self.cursor.at(), self.globals.len());
        read(self)?;
        self.globals.truncate(globals);
        self.handlers.push(self.cursor.since(start).split_whitespace().collect());
        Ok(())
    }

    /// A name that follows `%`, or that begins a label.
    fn local(&mut self) -> Result<Local> {
        let (start, name) = (self.cursor.at(), self.cursor.name()?);
        let is_plain = name.bytes().all(is_word_byte) && !name.starts_with(|first: char| first.is_ascii_digit());
        Ok(if is_plain { name } else { self.cursor.since(start).into() })
    }

    /// Gives a value or a block the name that it has, or else the next number. It stands `at` this place.
    fn define(&mut self, name: Option<Local>, at: usize) -> Result<Local> {
        let name = name.unwrap_or_else(|| self.next.to_string().into());
        if let Some(number) = name.parse::<u64>().ok().filter(|_| is_number(&name)) {
            self.next = number.saturating_add(1);
        }
        match self.defined.insert(name.clone()) {
            true => Ok(name),
            false => Err(Fault::new(at, format!("%{} is defined twice", name.escape_debug()))),
        }
    }

    fn label(&mut self) -> Result<Local> {
        let start = self.cursor;
        let name = self.local().ok().filter(|_| self.cursor.eat(":"));
        if name.is_none() {
            self.cursor = start;
        }
        self.define(name, start.at())
    }

    /// `label %name`.
    fn target(&mut self) -> Result<Local> {
        self.cursor.expect("label")?;
        self.cursor.expect("%")?;
        self.local()
    }

    fn instruction(&mut self) -> Result<Operation> {
        let start = self.cursor.at();
        let name = match self.cursor.eat("%") {
            true => Some(self.local().and_then(|name| self.cursor.expect("=").map(|()| name))?),
            false => None,
        };
        let mut operation = self.operation()?;
        while self.cursor.eat(",") {
            self.property(&mut operation)?;
        }
        let gives_value = match &operation.call {
            Some(call) => !call.signature.result.ty.is_void(),
            None => !ends_block(&operation) && !["store", "fence"].contains(&operation.opcode.as_str()),
        };
        operation.result = (gives_value || name.is_some()).then(|| self.define(name, start)).transpose()?;
        Ok(operation)
    }

    /// What may follow a comma at the end of an instruction.
    fn property(&mut self, operation: &mut Operation) -> Result<()> {
        if self.cursor.eat_word("align") {
            operation.alignment = Some(self.alignment()?);
        } else if self.cursor.eat("!") {
            let (kind, start) = (self.cursor.name()?, self.cursor.at());
            if operation.metadata.iter().any(|earlier| earlier.0 == kind) {
                return Err(Fault::unsupported(start, "one kind of metadata is stated twice"));
            }
            self.skip_metadata()?;
            operation.metadata.push((kind, self.cursor.since(start).into()));
        } else if operation.opcode == "alloca"
            && let Some(space) = super::types::address_space(&mut self.cursor)?
        {
            operation.indices.push(space.into());
        } else {
            return Err(self.cursor.expected_known("`align` or metadata"));
        }
        Ok(())
    }

    fn alignment(&mut self) -> Result<u64> {
        let start = self.cursor;
        self.cursor
            .number::<u64>()
            .ok()
            .filter(|it| it.is_power_of_two())
            .ok_or_else(|| start.expected("a power of two"))
    }

    /// Such as `!3`, `!{}` or `!DIExpression()`.
    fn skip_metadata(&mut self) -> Result<()> {
        self.cursor.expect("!")?;
        self.cursor.skip_item()?;
        if self.cursor.peek() == b'(' { self.cursor.skip_item() } else { Ok(()) }
    }

    /// Items with commas between them, up to and including `close`.
    fn list<T>(&mut self, close: &str, mut item: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        let mut items = Vec::new();
        while !self.cursor.eat(close) {
            if !items.is_empty() && !self.cursor.eat(",") {
                return Err(self.cursor.expected(&format!("`,` or `{close}`")));
            }
            items.push(item(self)?);
        }
        Ok(items)
    }
}
