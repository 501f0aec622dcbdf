//! Types, attributes, and the parts of a header or a call that say what is passed.

use std::collections::BTreeMap;

use super::Reader;
use super::values::starts_value;
use crate::cursor::Cursor;
use crate::error::{Fault, Result};
use crate::keywords::{FLOAT_FORMATS, is_among};
use crate::llvm::code::{Argument, Attribute, Call, Operation, Parameter, Signature, Ty};
use crate::llvm::global;
use crate::llvm::types::{self, Layout, integer_width};
use crate::{Name, limits};

/// The attributes whose argument is a type.
const TYPED: &str = "byval byref sret inalloca preallocated elementtype";

fn is_byte_type(word: &str) -> bool {
    word.starts_with('b') && integer_width(word).is_some()
}

fn starts_type(word: &str) -> bool {
    word.is_empty()
        || is_among("void ptr label token metadata target x86_amx x86_mmx", word)
        || integer_width(word).is_some()
        || FLOAT_FORMATS.meaning(word).is_some()
}

/// The words that end a call's attributes: that of an `invoke`, and those that begin an instruction with no name.
const ENDS: &str = "to ret br switch indirectbr invoke callbr resume unreachable store fence load atomicrmw cmpxchg call \
    tail musttail notail va_arg udiv sdiv urem srem add sub mul shl lshr ashr and or xor fneg fadd fsub fmul fdiv frem icmp \
    fcmp trunc zext sext fptrunc fpext fptoui fptosi uitofp sitofp ptrtoint ptrtoaddr inttoptr bitcast addrspacecast \
    select phi freeze alloca getelementptr extractelement insertelement shufflevector extractvalue insertvalue \
    landingpad catchswitch catchpad catchret cleanuppad cleanupret";

impl Reader<'_> {
    pub(super) fn ty(&mut self) -> Result<Ty> {
        let start = self.cursor;
        let ty = types::parse(&mut self.cursor, self.module, 0)?;
        Self::sized(ty, start, self.cursor)
    }

    fn sized(ty: Option<Ty>, start: Cursor, end: Cursor) -> Result<Ty> {
        match (ty, end.since(start.at())) {
            (Some(_), text) if text.split(|c: char| "<[{, ]}>".contains(c)).any(is_byte_type) => {
                Err(Fault::unsupported(start.at(), "a byte type, whose bits are each poison or not"))
            }
            (Some(ty), _) => Ok(ty),
            (None, "void") => Ok(Layout::void()),
            (None, text) if !starts_type(start.peek_word()) && !text.starts_with('i') => Err(start.expected("a type")),
            (None, text) => Err(Fault::unsupported(start.at(), format!("the type {}", crate::error::excerpt(text)))),
        }
    }

    /// The attributes that come before a word that `ends` them, or before anything but a word or a string.
    fn attributes(&mut self, ends: fn(&str) -> bool) -> Result<Vec<Attribute>> {
        let mut all = Vec::new();
        while self.cursor.peek() == b'"' || self.cursor.peek().is_ascii_lowercase() && !ends(self.cursor.peek_word()) {
            let (start, next) = (self.cursor.at(), self.attribute()?);
            if all
                .iter()
                .any(|earlier: &Attribute| earlier.name == next.name && !matches!(next.argument, Argument::None))
            {
                return Err(Fault::unsupported(start, "an attribute with a value is stated twice"));
            }
            all.push(next);
        }
        Ok(all)
    }

    fn attribute(&mut self) -> Result<Attribute> {
        let mut name = crate::llvm::global::attribute_name(&mut self.cursor)?;
        let argument = if self.cursor.eat("=") {
            Argument::Text(self.cursor.name()?)
        } else if self.cursor.eat("(") {
            self.argument(&name).and_then(|argument| self.cursor.expect(")").map(|()| argument))?
        } else if name == "align" {
            Argument::Number(self.alignment()?)
        } else {
            if name == "cc" {
                name = format!("cc{}", self.cursor.number::<u32>()?).into();
            }
            Argument::None
        };
        Ok(Attribute { name, argument })
    }

    fn argument(&mut self, attribute: &str) -> Result<Argument> {
        Ok(if is_among(TYPED, attribute) {
            Argument::Type(self.ty()?)
        } else if attribute == "range" {
            let bits = self.cursor.keyword(integer_width).ok_or_else(|| self.cursor.expected("an integer type"))?;
            let from = self.cursor.wide_integer(bits)?;
            self.cursor.expect(",")?;
            Argument::Range([from, self.cursor.wide_integer(bits)?])
        } else {
            let text = self.cursor.verbatim(b")")?;
            text.parse().map_or_else(|_| Argument::Text(text.into()), Argument::Number)
        })
    }

    /// From `define` or `declare` to the end of the parameters.
    pub(super) fn header(&mut self) -> Result<Signature> {
        self.cursor.word("`define`")?;
        while self.cursor.eat("!") {
            self.cursor.name().and_then(|_| self.skip_metadata())?;
        }
        let result = Parameter { attributes: self.attributes(starts_type)?, ty: self.ty()?, name: Name::default() };
        self.cursor.expect("@")?;
        self.cursor.name()?;
        self.cursor.expect("(")?;
        let listed = self.list(")", |reader| {
            if reader.cursor.eat("...") {
                return Ok(None);
            }
            let ty = if reader.cursor.eat_word("metadata") { Layout::void() } else { reader.ty()? };
            let attributes = reader.attributes(|_| false)?;
            let start = reader.cursor.at();
            let name = reader.cursor.eat("%").then(|| reader.local()).transpose()?;
            Ok(Some(Parameter { ty, attributes, name: reader.define(name, start)? }))
        })?;
        let named = listed.iter().position(Option::is_none);
        Ok(Signature { result, parameters: listed.into_iter().flatten().collect(), named })
    }

    /// A call states the type of its result, or that of its function. Gives the first, and [`Signature::named`].
    fn called_type(&mut self) -> Result<(Ty, Option<usize>)> {
        let (start, mut named) = (self.cursor, None);
        let mut ty = types::base(&mut self.cursor, self.module, 0)?;
        let mut end = self.cursor;
        loop {
            let space = types::address_space(&mut self.cursor)?;
            if self.cursor.eat("*") {
                (ty, named, end) = (types::pointer(self.module, space), None, self.cursor);
            } else if self.cursor.eat("(") {
                let is_rest = |reader: &mut Self| reader.cursor.verbatim(b",)").map(|text| text == "...");
                named = self.list(")", is_rest)?.into_iter().position(|is_rest| is_rest);
            } else {
                return Ok((Self::sized(ty, start, end)?, named));
            }
        }
    }

    /// From after the opcode and its flags to the end of the bundles.
    pub(super) fn call(&mut self, operation: &mut Operation) -> Result<()> {
        let attributes = self.attributes(starts_type)?;
        let (ty, named) = self.called_type()?;
        let result = Parameter { ty, attributes, name: Name::default() };
        let callee = self.value(types::pointer(self.module, None).unwrap_or_else(Layout::void), "")?;
        self.cursor.expect("(")?;
        let parameters = self.list(")", |reader| reader.passed(operation))?.into_iter().flatten().collect();
        operation.operands.push(callee);
        let (attributes, mut bundles) = (self.function_attributes()?, Vec::new());
        if self.cursor.peek() == b'[' {
            self.cursor.advance(1);
            bundles =
                self.list("]", |reader| reader.cursor.name().and_then(|tag| reader.cursor.skip_item().map(|()| tag)))?;
        }
        operation.call = Some(Call { signature: Signature { result, parameters, named }, attributes, bundles }.into());
        Ok(())
    }

    /// One argument, whose value it adds to the operands. `None` for metadata.
    fn passed(&mut self, call: &mut Operation) -> Result<Option<Parameter>> {
        if self.cursor.starts_with("...") || call.operands.len() > limits::MAX_LANES as usize {
            return Err(Fault::unsupported(
                self.cursor.at(),
                "a call that forwards variable arguments, or has so many",
            ));
        } else if self.cursor.eat_word("metadata") {
            return self.cursor.verbatim(b",)").map(|_| None);
        }
        let (start, ty) = (self.cursor.at(), self.ty()?);
        let (spelt, attributes) = (self.cursor.since(start), self.attributes(starts_value)?);
        call.operands.push(self.value(ty.clone(), spelt)?);
        Ok(Some(Parameter { ty, attributes, name: Name::default() }))
    }

    fn function_attributes(&mut self) -> Result<BTreeMap<Name, Name>> {
        let (mut all, mut grouped) = (BTreeMap::new(), BTreeMap::new());
        while !self.cursor.on_new_line() && !ENDS.split_whitespace().any(|word| word == self.cursor.peek_word()) {
            match self.cursor.peek() {
                b'#' if self.cursor.eat("#") => {
                    let group = self.module.attribute_groups.get(&self.cursor.number()?);
                    grouped.extend(group.cloned().unwrap_or_default());
                }
                b'"' | b'a'..=b'z' => all.extend([global::attribute(&mut self.cursor)?]),
                _ => break,
            }
        }
        if grouped.contains_key(crate::UNREAD) {
            return Err(Fault::unsupported(self.cursor.at(), crate::UNREAD));
        }
        all.extend(grouped);
        Ok(all)
    }
}
