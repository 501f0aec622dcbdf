//! The body of a function: its blocks and their lists of instructions.

use super::register::physical;
use super::{Parser, infer};
use crate::cursor::{Cursor, is_number};
use crate::error::{Fault, Result, count_lines};
use crate::keywords::{BLOCK_ATTRIBUTES, is_among};
use crate::{Block, BlockId, yaml};

/// Turns rising offsets into line numbers.
struct Lines<'t> {
    text: &'t str,
    at: usize,
    line: u32,
}

impl Lines<'_> {
    fn line_of(&mut self, at: usize) -> u32 {
        self.line += count_lines(&self.text.as_bytes()[self.at..at]);
        self.at = at;
        self.line
    }
}

impl Parser<'_> {
    /// Finds the labels, so that a block can be named before it is defined.
    pub(super) fn number_blocks(&mut self, text: &str, start: usize) -> Result<()> {
        for (at, line) in yaml::lines(&text[start..]) {
            if line.trim_ascii_start().starts_with("bb.") {
                let mut cursor = Cursor::mir(text, start + at);
                let at = cursor.at();
                self.blocks.define(label_number(&mut cursor)?, self.blocks.indices.len(), at)?;
            }
        }
        Ok(())
    }

    pub(super) fn body(&mut self, text: &str, start: usize, first_line: u32) -> Result<()> {
        let mut cursor = Cursor::mir(text, start);
        let mut lines = Lines { text, at: 0, line: first_line };
        let count = self.blocks.indices.len() as u32;
        while skip_empty_lines(&mut cursor) {
            let (at, index) = (cursor.at(), self.function.blocks.len() as u32);
            let mut block = label(&mut cursor)?;
            if self.blocks.indices.get(&block.number) != Some(&index) {
                return Err(Fault::new(at, "a block's label must start its line, and must not be inside `/* */`"));
            }
            let lists_successors = self.lists(&mut cursor, &mut block)?;
            self.instructions(&mut cursor, &mut block, &mut lines)?;
            if !lists_successors {
                block.successors = infer::successors(&block, (index + 1 < count).then_some(BlockId(index + 1)));
            }
            self.function.blocks.push(block);
        }
        if self.function.blocks.len() as u32 == count {
            Ok(())
        } else {
            Err(Fault::new(start, "a block's label must not be inside `/* */`"))
        }
    }

    /// Reads the `successors:` and `liveins:` lines, and says whether there was one of the first.
    fn lists(&self, cursor: &mut Cursor, block: &mut Block) -> Result<bool> {
        let mut lists_successors = false;
        while skip_empty_lines(cursor) {
            if cursor.eat_word("successors") {
                lists_successors = true;
                list_line(cursor, |cursor| self.successor(cursor, block))?;
            } else if cursor.eat_word("liveins") {
                list_line(cursor, |cursor| live_in(cursor, block))?;
            } else {
                break;
            }
        }
        Ok(lists_successors)
    }

    fn successor(&self, cursor: &mut Cursor, block: &mut Block) -> Result<()> {
        let successor = BlockId(self.blocks.reference(cursor)?);
        block.successors.push(successor);
        if cursor.peek() == b'(' {
            block.probabilities.0.push((successor, cursor.parenthesized(Cursor::number)?));
        }
        Ok(())
    }

    fn instructions(&mut self, cursor: &mut Cursor, block: &mut Block, lines: &mut Lines) -> Result<()> {
        let mut open_bundle = None;
        while skip_empty_lines(cursor) && !cursor.starts_with("bb.") {
            if open_bundle.is_some() && cursor.eat("}") {
                open_bundle = None;
                continue;
            }
            let line = lines.line_of(cursor.at());
            let mut instruction = self.instruction(cursor)?;
            (instruction.line, instruction.bundled) = (line, open_bundle.is_some());
            block.instructions.push(instruction);
            let at = cursor.at();
            if cursor.eat("{") && open_bundle.replace(at).is_some() {
                return Err(Fault::new(at, "bundles do not nest"));
            }
        }
        open_bundle.map_or(Ok(()), |at| Err(Fault::new(at, "this bundle is never closed")))
    }
}

/// Says whether anything is left.
fn skip_empty_lines(cursor: &mut Cursor) -> bool {
    loop {
        match cursor.peek() {
            b'\n' => cursor.advance(1),
            b'#' => cursor.skip_to_line_end(),
            _ => return !cursor.at_end(),
        }
    }
}

fn list_line(cursor: &mut Cursor, mut item: impl FnMut(&mut Cursor) -> Result<()>) -> Result<()> {
    cursor.expect(":")?;
    let mut more = !cursor.at_line_end();
    while more {
        item(cursor)?;
        more = cursor.eat(",");
    }
    if cursor.at_line_end() { Ok(()) } else { Err(cursor.expected("`,` or the end of the line")) }
}

fn live_in(cursor: &mut Cursor, block: &mut Block) -> Result<()> {
    let register = physical(cursor)?;
    if cursor.eat(":") {
        block.lane_masks.0.push((register.clone(), cursor.word("a lane mask")?.into()));
    }
    block.live_ins.push(register);
    Ok(())
}

fn label_number(cursor: &mut Cursor) -> Result<u32> {
    if cursor.eat("bb.") { cursor.number() } else { Err(cursor.expected("a label such as `bb.0:`")) }
}

fn label(cursor: &mut Cursor) -> Result<Block> {
    let mut block = Block { number: label_number(cursor)?, ..Block::default() };
    if cursor.eat(".") && !matches!(cursor.peek(), b':' | b'(') {
        block.name = Some(cursor.name()?);
    }
    if cursor.eat("(") {
        cursor.list(")", |cursor| attribute(cursor, &mut block))?;
    }
    cursor.expect(":")?;
    Ok(block)
}

fn attribute(cursor: &mut Cursor, block: &mut Block) -> Result<()> {
    let start = cursor.at();
    if cursor.eat("%ir-block.") && !is_number(cursor.peek_word()) {
        block.name = Some(cursor.name()?);
    } else if cursor.eat_word("landing-pad") {
        block.landing_pad = true;
    } else if cursor.eat_word("address-taken") {
        block.address_taken = true;
    } else if !is_number(cursor.peek_word()) && !is_among(BLOCK_ATTRIBUTES, cursor.peek_word()) {
        return Err(cursor.expected_known("an attribute of a block"));
    } else {
        block.address_taken |= cursor.peek_word().ends_with("address-taken");
        cursor.verbatim(b",)")?;
        block.attributes.0.push(cursor.since(start).into());
    }
    Ok(())
}
