//! Instructions.

use super::Parser;
use super::register::starts_register;
use crate::cursor::Cursor;
use crate::error::Result;
use crate::keywords::{ASSEMBLY_WORDS, FLAGS, is_among};
use crate::{Instruction, Operand, RegFlags};

/// The words that start what may follow the operands.
const TRAILERS: [&str; 9] = [
    "debug-location",
    "debug-instr-number",
    "pre-instr-symbol",
    "post-instr-symbol",
    "heap-alloc-marker",
    "pcsections",
    "mmra",
    "cfi-type",
    "deactivation-symbol",
];

impl Parser<'_> {
    /// Reads up to the end of the line, or the `{` of a bundle.
    pub(super) fn instruction(&mut self, cursor: &mut Cursor) -> Result<Instruction> {
        let mut instruction = Instruction { operands: Vec::with_capacity(4), ..Instruction::default() };
        self.results(cursor, &mut instruction.operands)?;
        instruction.defs = instruction.operands.len();
        while cursor.peek().is_ascii_lowercase()
            && let Some(flag) = cursor.keyword(|word| FLAGS.meaning(word))
        {
            instruction.flags |= flag;
        }
        if !cursor.peek().is_ascii_alphabetic() {
            return Err(cursor.expected("an opcode"));
        } else if is_new_flag(cursor) {
            return Err(cursor.unknown());
        }
        instruction.opcode = cursor.word("an opcode")?.into();
        self.operands(cursor, &mut instruction)?;
        if cursor.eat("::") {
            instruction.memory = vec![cursor.parenthesized(|cursor| self.memory_operand(cursor))?];
            while cursor.eat(",") || cursor.peek() == b'(' {
                instruction.memory.push(cursor.parenthesized(|cursor| self.memory_operand(cursor))?);
            }
        }
        if cursor.at_line_end() || cursor.peek() == b'{' {
            Ok(instruction)
        } else {
            Err(cursor.expected("`,` or the end of the instruction"))
        }
    }

    fn results(&mut self, cursor: &mut Cursor, operands: &mut Vec<Operand>) -> Result<()> {
        if !matches!(cursor.peek(), b'%' | b'$') && !starts_register(cursor.peek_word()) {
            return Ok(());
        }
        loop {
            operands.push(Operand::Reg(self.register(cursor, RegFlags::DEF)?));
            if !cursor.eat(",") {
                return cursor.expect("=");
            }
        }
    }

    fn operands(&mut self, cursor: &mut Cursor, instruction: &mut Instruction) -> Result<()> {
        while !cursor.at_line_end() && !matches!(cursor.peek(), b':' | b'{') {
            if cursor.peek().is_ascii_lowercase() && TRAILERS.contains(&cursor.peek_word()) {
                instruction.trailer.0 = cursor.verbatim(b":{")?.into();
                break;
            }
            let operand = match instruction.opcode.as_str() {
                "CFI_INSTRUCTION" if instruction.operands.is_empty() => directive(cursor)?,
                "INLINEASM" | "INLINEASM_BR" if is_among(ASSEMBLY_WORDS, cursor.peek_word()) => description(cursor)?,
                _ => self.operand(cursor)?,
            };
            instruction.operands.push(operand);
            if !cursor.eat(",") {
                break;
            }
        }
        Ok(())
    }
}

/// Every opcode has a capital, so a word with none that comes before one must be a flag.
fn is_new_flag(cursor: &Cursor) -> bool {
    let mut line = cursor.rest().iter().take_while(|&&byte| byte != b'\n');
    !cursor.peek_word().contains(|letter: char| letter.is_ascii_uppercase()) && line.any(u8::is_ascii_uppercase)
}

/// What LLVM 23 prints in place of inline assembly's numbers, such as `regdef:GPR32` or `sideeffect attdialect`.
fn description(cursor: &mut Cursor) -> Result<Operand> {
    let start = cursor.at();
    cursor.verbatim(b",:{")?;
    while !cursor.starts_with("::") && cursor.eat(":") {
        cursor.verbatim(b",:{")?;
    }
    Ok(Operand::Other(cursor.since(start).into()))
}

/// A CFI directive is one operand, though it has commas of its own.
fn directive(cursor: &mut Cursor) -> Result<Operand> {
    let start = cursor.at();
    loop {
        cursor.verbatim(b",:{")?;
        let mut next = *cursor;
        if !next.eat(",") || next.peek_word().starts_with(char::is_alphabetic) {
            return Ok(Operand::Other(cursor.since(start).into()));
        }
        *cursor = next;
    }
}
