//! Operands and constants.

use super::Reader;
use super::operations::is_expression;
use crate::error::{Fault, Result};
use crate::keywords::is_among;
use crate::limits::MAX_NESTING;
use crate::llvm::code::{Ty, Value, ValueKind};
use crate::llvm::types::Shape;
use crate::{Name, float};

const CONSTANTS: &str = "true false null none undef poison zeroinitializer splat blockaddress c inf qnan nan snan \
    dso_local_equivalent no_cfi ptrauth";

/// Whether a value may begin with this word.
pub(super) fn starts_value(word: &str) -> bool {
    is_among(CONSTANTS, word) || is_expression(word) || word.starts_with("f0x")
}

impl Reader<'_> {
    /// A type and a value.
    pub(super) fn typed(&mut self) -> Result<Value> {
        let (start, ty) = (self.cursor.at(), self.ty()?);
        self.value(ty, self.cursor.since(start))
    }

    /// `spelt` is the text of its type.
    pub(super) fn value(&mut self, ty: Ty, spelt: &str) -> Result<Value> {
        let start = self.cursor.at();
        if self.depth > MAX_NESTING {
            return Err(Fault::unsupported(start, "a constant that nests so deeply"));
        }
        self.depth += 1;
        let kind = self.kind(&ty)?;
        self.depth -= 1;
        let is_named =
            matches!(kind, ValueKind::Local(_) | ValueKind::Global(_)) || !matches!(ty.shape, Shape::Pointer { .. });
        let spelling =
            if is_named { Name::default() } else { format!("`{spelt} {}`", self.cursor.since(start)).into() };
        Ok(Value { ty, kind, spelling })
    }

    fn global(&mut self) -> Result<Name> {
        self.cursor.expect("@")?;
        let (start, name) = (self.cursor.at(), self.cursor.name()?);
        // Only the declarations that begin a line are found.
        if !name.starts_with("llvm.") && !self.module.globals.contains_key(&name) {
            return Err(crate::error::Fault::unsupported(start, "a global whose declaration was not found"));
        }
        if self.module.globals.get(&name).is_some_and(|global| global.attributes.contains_key(crate::UNREAD)) {
            return Err(crate::error::Fault::unsupported(start, crate::UNREAD));
        }
        self.globals.push(name.clone());
        Ok(name)
    }

    fn kind(&mut self, ty: &Ty) -> Result<ValueKind> {
        let word = self.cursor.peek_word();
        let simple = |word: &str| match word {
            "zeroinitializer" | "null" => Some(ValueKind::Zero),
            "undef" => Some(ValueKind::Undef),
            "poison" => Some(ValueKind::Poison),
            _ => None,
        };
        Ok(match &ty.shape {
            _ if self.cursor.eat("%") => ValueKind::Local(self.local()?),
            _ if let Some(kind) = self.cursor.keyword(simple) => kind,
            _ if is_expression(word) => ValueKind::Expression(self.expression()?.into()),
            Shape::Integer(bits) => ValueKind::Bits(self.cursor.wide_integer(*bits)?),
            Shape::Float(format) => ValueKind::Bits(float::parse(&mut self.cursor, *format)?.into()),
            Shape::Pointer { .. } => self.pointer()?,
            Shape::Vector(_, element) if self.cursor.eat_word("splat") => {
                self.cursor.expect("(")?;
                let [lane] = self.members(")", [element].into_iter())?.try_into().expect("one was asked for");
                ValueKind::Splat(Box::new(lane))
            }
            Shape::Array(count, element) if element.bits() == Some(8) && self.cursor.eat_word("c") => {
                let (start, bytes) = (self.cursor, self.cursor.string()?);
                let member = |byte: u8| Value {
                    ty: element.clone(),
                    kind: ValueKind::Bits(byte.into()),
                    spelling: Name::default(),
                };
                let members = (bytes.len() as u64 == *count).then(|| bytes.into_iter().map(member).collect());
                ValueKind::Members(members.ok_or_else(|| start.expected("a string as long as its type"))?)
            }
            Shape::Vector(count, element) | Shape::Array(count, element) => {
                let [open, close] = if matches!(ty.shape, Shape::Vector(..)) { ["<", ">"] } else { ["[", "]"] };
                self.cursor.expect(open)?;
                ValueKind::Members(self.members(close, (0..*count).map(|_| element))?)
            }
            Shape::Struct(fields) => {
                let [open, close] = if self.cursor.peek() == b'<' { ["<{", "}>"] } else { ["{", "}"] };
                self.cursor.expect(open)?;
                ValueKind::Members(self.members(close, fields.iter().map(|field| &field.1))?)
            }
        })
    }

    /// One value of each of these types, and then `close`.
    fn members<'y>(&mut self, close: &str, types: impl Iterator<Item = &'y Ty>) -> Result<Vec<Value>> {
        let mut members = Vec::new();
        for ty in types {
            self.cursor.expect(if members.is_empty() { "" } else { "," })?;
            let (start, member) = (self.cursor, self.typed()?);
            if member.ty != *ty {
                return Err(start.expected("a member of the aggregate's own type"));
            }
            members.push(member);
        }
        self.cursor.expect(close).map(|()| members)
    }

    fn pointer(&mut self) -> Result<ValueKind> {
        if self.cursor.peek() == b'@' {
            self.global().map(ValueKind::Global)
        } else if self.cursor.eat_word("blockaddress") {
            self.cursor.expect("(")?;
            let function = self.global()?;
            self.cursor.expect(",").and_then(|()| self.cursor.expect("%"))?;
            let block = self.cursor.name()?;
            self.cursor.expect(")").map(|()| ValueKind::BlockAddress { function, block })
        } else if self.cursor.eat_word("asm") {
            let mut words = Vec::new();
            while self.cursor.peek() != b'"' {
                words.push(self.cursor.word("a string")?.into());
            }
            let text = self.cursor.name()?;
            self.cursor.expect(",")?;
            Ok(ValueKind::Assembly { words, text, constraints: self.cursor.name()? })
        } else {
            Err(self.cursor.expected_known("a pointer"))
        }
    }
}
