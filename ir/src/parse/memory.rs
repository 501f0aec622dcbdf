//! Memory operands.

use num_bigint::BigUint;

use super::Parser;
use super::operand::offset;
use super::register::checked_bits;
use crate::cursor::Cursor;
use crate::error::{Fault, Result, excerpt};
use crate::keywords::{ALIAS_METADATA, MEM_FLAGS, ORDERINGS, OTHER_METADATA};
use crate::{MemFlags, MemOperand, Scalar, Symbol, Type};

impl Parser<'_> {
    /// Reads what stands between the parentheses.
    pub(super) fn memory_operand(&self, cursor: &mut Cursor) -> Result<MemOperand> {
        let mut access = MemOperand::default();
        flags(cursor, &mut access)?;
        if cursor.eat_word("syncscope") {
            access.sync_scope = Some(cursor.parenthesized(Cursor::name)?);
        }
        access.ordering = cursor.keyword(|word| ORDERINGS.meaning(word));
        access.failure_ordering = cursor.keyword(|word| ORDERINGS.meaning(word));
        access.ty = self.size(cursor)?;
        access.spelling.0.base_alignment = access.natural_alignment();
        if cursor.keyword(|word| matches!(word, "from" | "into" | "on").then_some(())).is_some() {
            self.pointer(cursor, &mut access)?;
        }
        access.offset = offset(cursor)?;
        while cursor.eat(",") {
            self.property(cursor, &mut access)?;
        }
        access.alignment = access.alignment_from(access.spelling.0.base_alignment);
        Ok(access)
    }

    fn size(&self, cursor: &mut Cursor) -> Result<Option<Type>> {
        let at = cursor.at();
        if cursor.eat_word("unknown-size") {
            Ok(None)
        } else if cursor.peek().is_ascii_digit() {
            let bits = checked_bits(cursor.number::<u64>()?.saturating_mul(8), at)?;
            Ok(Some(Type::Scalar(Scalar::Bits(bits))))
        } else if cursor.peek() != b'(' {
            Err(cursor.expected_known("`(`"))
        } else {
            cursor.parenthesized(|cursor| self.type_and_format(cursor)).map(|found| Some(found.0))
        }
    }

    fn pointer(&self, cursor: &mut Cursor, access: &mut MemOperand) -> Result<()> {
        let start = *cursor;
        access.symbol = self.symbol(cursor)?;
        match &access.symbol {
            Some(Symbol::Stack(_)) => access.address_space = self.module.data_layout.stack_space,
            Some(Symbol::Global(name)) => {
                access.address_space = self.module.globals.get(name).map_or(0, |global| global.address_space);
            }
            Some(_) => return Err(start.expected("an IR value or a stack object")),
            None => match cursor.verbatim(b",)+-")? {
                "" => return Err(start.expected("an IR value or a stack object")),
                pointer => {
                    // A constant spells out its type, which llc's parser goes by.
                    let space = pointer.strip_prefix("`ptr addrspace(").and_then(|rest| rest.split_once(')'));
                    access.address_space = space.and_then(|space| space.0.parse().ok()).unwrap_or(0);
                    access.spelling.0.pointer = Some(pointer.into());
                }
            },
        }
        Ok(())
    }

    fn property(&self, cursor: &mut Cursor, access: &mut MemOperand) -> Result<()> {
        if cursor.eat_word("align") || cursor.eat_word("basealign") {
            access.spelling.0.base_alignment = alignment(cursor)?;
        } else if cursor.eat_word("addrspace") {
            access.address_space = cursor.number()?;
        } else if cursor.eat("!") {
            let (start, kind) = (*cursor, cursor.word("a kind of metadata")?);
            let at = cursor.at();
            let node = cursor.verbatim(b",)")?;
            // llc prints `<0x…>` for a node that it cannot name, and cannot read that back.
            let is_address = node.starts_with('<');
            if kind == "range" && is_address {
                access.flags |= MemFlags::UNKNOWN_RANGE;
            } else if kind == "range" {
                let unknown = || Fault::new(at, format!("{} is not defined as a range", excerpt(node)));
                access.range = self.range(node).ok_or_else(unknown)?.clone();
            } else if ALIAS_METADATA.contains(&kind) {
                self.module.tag(access, kind, node);
                return Ok(());
            } else if !OTHER_METADATA.contains(&kind) {
                return Err(start.unknown());
            }
            access.spelling.0.metadata.extend((!is_address).then(|| (kind.into(), node.into())));
        } else {
            return Err(cursor.expected_known("`align`, `basealign`, `addrspace` or metadata"));
        }
        Ok(())
    }

    fn range(&self, node: &str) -> Option<&Vec<(BigUint, BigUint)>> {
        let number = node.strip_prefix('!')?.parse().ok()?;
        self.module.ranges.get(&number).or_else(|| self.ranges.get(&number))
    }
}

fn flags(cursor: &mut Cursor, access: &mut MemOperand) -> Result<()> {
    loop {
        let start = cursor.at();
        if let Some(flag) = cursor.keyword(|word| MEM_FLAGS.meaning(word)) {
            access.flags |= flag;
        } else if cursor.peek() == b'"' {
            cursor.skip_item()?;
            access.spelling.0.target_flags.push(cursor.since(start).into());
        } else if access.flags.intersects(MemFlags::LOAD | MemFlags::STORE) {
            return Ok(());
        } else {
            return Err(cursor.expected_known("`load` or `store`"));
        }
    }
}

pub(super) fn alignment(cursor: &mut Cursor) -> Result<u64> {
    let start = *cursor;
    Some(cursor.number::<u64>()?)
        .filter(|bytes| bytes.is_power_of_two())
        .ok_or_else(|| start.expected("a power of two"))
}
