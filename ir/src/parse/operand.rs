//! Operands.

use super::Parser;
use super::register::{checked_bits, checked_lanes, physical, starts_register};
use crate::cursor::{Cursor, is_number};
use crate::error::Result;
use crate::keywords::{FLOAT_FORMATS, FLOAT_PREDICATES, INT_PREDICATES};
use crate::{BlockId, Name, Operand, Predicate, RegFlags, StackId, Symbol, SymbolOperand, float};

/// What ends an operand that is kept as written: the next operand, the memory operands, or a bundle.
const OPERAND_ENDS: &[u8] = b",:{";

impl Parser<'_> {
    pub(super) fn operand(&mut self, cursor: &mut Cursor) -> Result<Operand> {
        if !cursor.eat("target-flags(") {
            return self.plain_operand(cursor);
        }
        let target_flags = cursor.list(")", |cursor| Ok(Name::new(cursor.verbatim(b",)")?)))?;
        Ok(match self.plain_operand(cursor)? {
            Operand::Symbol(symbol) => Operand::Symbol(Box::new(SymbolOperand { target_flags, ..*symbol })),
            operand => Operand::Flagged { target_flags, operand: Box::new(operand) },
        })
    }

    fn plain_operand(&mut self, cursor: &mut Cursor) -> Result<Operand> {
        let register = |parser: &mut Self, cursor: &mut Cursor| parser.register(cursor, RegFlags::empty());
        match cursor.rest() {
            [b'%', b'0'..=b'9', ..] | [b'$', ..] => return register(self, cursor).map(Operand::Reg),
            // llc also reads an unsigned 64-bit number, as the same bits.
            [b'0'..=b'9', ..] => return cursor.number::<u64>().map(|value| Operand::Imm(value as i64)),
            [b'-', ..] => return cursor.number().map(Operand::Imm),
            [b'a'..=b'z' | b'_', ..] if starts_register(cursor.peek_word()) => {
                return register(self, cursor).map(Operand::Reg);
            }
            _ => {}
        }
        if let Some(symbol) = self.symbol(cursor)? {
            let symbol = SymbolOperand { offset: offset(cursor)?, ..SymbolOperand::new(symbol) };
            return Ok(Operand::Symbol(Box::new(symbol)));
        }
        match cursor.peek() {
            b'%' if self.blocks.is_next(cursor) => Ok(Operand::Block(BlockId(self.blocks.reference(cursor)?))),
            b'%' if cursor.eat("%subreg.") => Ok(Operand::SubRegIndex(cursor.word("a sub-register index")?.into())),
            b'%' => register(self, cursor).map(Operand::Reg),
            // A target may spell out an immediate's fields, as in `.Vmcnt_0`.
            b'!' | b'<' | b'.' => Ok(Operand::Other(cursor.verbatim(OPERAND_ENDS)?.into())),
            _ => worded_operand(cursor),
        }
    }

    /// Reads a symbol if one comes next.
    pub(super) fn symbol(&self, cursor: &mut Cursor) -> Result<Option<Symbol>> {
        Ok(Some(if cursor.eat("@") {
            Symbol::Global(cursor.name()?)
        } else if cursor.eat("&") {
            Symbol::External(cursor.name()?)
        } else if self.stack.is_next(cursor) {
            Symbol::Stack(StackId(self.stack.reference(cursor)?))
        } else if self.fixed_stack.is_next(cursor) {
            Symbol::Stack(StackId(self.fixed_stack.reference(cursor)?))
        } else if self.constants.is_next(cursor) {
            Symbol::Constant(self.constants.reference(cursor)?)
        } else if self.jump_tables.is_next(cursor) {
            Symbol::JumpTable(self.jump_tables.reference(cursor)?)
        } else if cursor.eat("<mcsymbol ") {
            // llc prints a temporary symbol with no name.
            let name = if cursor.eat(">") {
                Name::default()
            } else {
                cursor.name().and_then(|name| cursor.expect(">").map(|()| name))?
            };
            Symbol::Mc(name)
        } else if cursor.eat_word("blockaddress") {
            cursor.parenthesized(block_address)?
        } else if cursor.eat_word("target-index") {
            Symbol::TargetIndex(cursor.parenthesized(Cursor::name)?)
        } else {
            return Ok(None);
        }))
    }
}

fn block_address(cursor: &mut Cursor) -> Result<Symbol> {
    cursor.expect("@")?;
    let function = cursor.name()?;
    cursor.expect(",")?;
    cursor.expect("%ir-block.")?;
    Ok(Symbol::BlockAddress { function, block: cursor.name()? })
}

/// The `+ 8` or `- 8` after a symbol, or 0.
pub(super) fn offset(cursor: &mut Cursor) -> Result<i64> {
    if cursor.eat("+") || cursor.peek() == b'-' { cursor.number() } else { Ok(0) }
}

fn worded_operand(cursor: &mut Cursor) -> Result<Operand> {
    let (at, start) = (cursor.at(), *cursor);
    let word = cursor.word("an operand")?;
    if let Some(digits) = word.strip_prefix('i').filter(|digits| is_number(digits)) {
        let bits = checked_bits(digits.parse().unwrap_or(u64::MAX), at)?;
        return Ok(Operand::Int { bits, value: cursor.wide_integer(bits)? });
    }
    if let Some(format) = FLOAT_FORMATS.meaning(word) {
        return Ok(Operand::Float { format, value: float::parse(cursor, format)? });
    }
    Ok(match word {
        "intpred" => predicate(cursor, |word| INT_PREDICATES.meaning(word))?,
        "floatpred" => predicate(cursor, |word| {
            FLOAT_PREDICATES.iter().position(|name| *name == word).map(|outcomes| Predicate::Float(outcomes as u8))
        })?,
        "intrinsic" => {
            Operand::Intrinsic(cursor.parenthesized(|cursor| cursor.expect("@").and_then(|()| cursor.name()))?)
        }
        "shufflemask" => {
            cursor.expect("(")?;
            let mask = cursor.list(")", shuffle_index)?;
            checked_lanes(mask.len() as u64, at)?;
            Operand::ShuffleMask(mask)
        }
        "CustomRegMask" => Operand::CustomRegMask(cursor.expect("(").and_then(|()| cursor.list(")", physical))?),
        "liveout" | "lanemask" | "dbg-instr-ref" | "distinct" => {
            cursor.verbatim(OPERAND_ENDS)?;
            Operand::Other(cursor.since(at).into())
        }
        // A mask's name stands alone. This may be a new flag of a register, or a new kind of operand.
        _ if !cursor.at_line_end() && !OPERAND_ENDS.contains(&cursor.peek()) => {
            return Err(start.expected_known("an operand"));
        }
        _ => Operand::RegMask(word.into()),
    })
}

fn predicate(cursor: &mut Cursor, meaning: impl Fn(&str) -> Option<Predicate>) -> Result<Operand> {
    cursor.parenthesized(|cursor| {
        cursor.keyword(meaning).map(Operand::Predicate).ok_or_else(|| cursor.expected("a predicate"))
    })
}

fn shuffle_index(cursor: &mut Cursor) -> Result<Option<u32>> {
    if cursor.eat_word("undef") || cursor.eat_word("-1") { Ok(None) } else { cursor.number().map(Some) }
}
