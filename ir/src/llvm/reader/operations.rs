//! The grammar of each instruction and constant expression.

use super::Reader;
use crate::error::{Fault, Result};
use crate::keywords::{FLAGS, FLOAT_PREDICATES, INT_PREDICATES, ORDERINGS, is_among};
use crate::llvm::code::Operation;
use crate::{Flags, Predicate};

/// Their second operand has no type of its own.
const BINARY: &str = "add sub mul udiv sdiv urem srem shl lshr ashr and or xor fadd fsub fmul fdiv frem icmp fcmp";
const CASTS: &str =
    "trunc zext sext fptrunc fpext fptoui fptosi uitofp sitofp ptrtoint ptrtoaddr inttoptr bitcast addrspacecast";
/// These are a list of operands and no more.
const LISTS: &str = "fneg select extractelement insertelement shufflevector freeze resume";
/// What may stand between an opcode and its first operand, apart from flags.
const MODIFIERS: &str = "volatile atomic weak inalloca swifterror";

pub(super) fn is_expression(word: &str) -> bool {
    !word.is_empty() && (word == "getelementptr" || [BINARY, CASTS, LISTS].iter().any(|list| is_among(list, word)))
}

impl Reader<'_> {
    /// The opcode and the words that follow it.
    fn opening(&mut self) -> Result<Operation> {
        let mut operation = Operation::default();
        let marker = |word: &str| is_among("tail musttail notail", word).then(|| word.into());
        operation.words.extend(self.cursor.keyword(marker));
        operation.opcode = self.cursor.word("an instruction")?.into();
        loop {
            if let Some(flags) =
                self.cursor.keyword(|word| FLAGS.meaning(word).or((word == "fast").then_some(Flags::FAST_MATH)))
            {
                operation.flags |= flags;
            } else if let Some(word) = self.cursor.keyword(|word| is_among(MODIFIERS, word).then(|| word.into())) {
                operation.words.push(word);
            } else if self.cursor.eat_word("inrange") {
                self.cursor.skip_item()?;
            } else {
                break;
            }
        }
        let float = |word: &str| FLOAT_PREDICATES.iter().position(|name| *name == word);
        operation.predicate = match operation.opcode.as_str() {
            "icmp" => self.cursor.keyword(|word| INT_PREDICATES.meaning(word)),
            "fcmp" => self.cursor.keyword(float).map(|outcomes| Predicate::Float(outcomes as u8)),
            _ => return Ok(operation),
        };
        if operation.predicate.is_some() { Ok(operation) } else { Err(self.cursor.expected("a predicate")) }
    }

    pub(super) fn expression(&mut self) -> Result<Operation> {
        let mut operation = self.opening()?;
        self.cursor.expect("(")?;
        match operation.opcode.as_str() {
            opcode if is_among(BINARY, opcode) => self.operands(&mut operation)?,
            _ => self.rest(&mut operation)?,
        }
        self.cursor.expect(")").map(|()| operation)
    }

    pub(super) fn operation(&mut self) -> Result<Operation> {
        let (start, mut operation) = (self.cursor.at(), self.opening()?);
        self.rest(&mut operation)?;
        match super::typing::fits(&operation) {
            true => Ok(operation),
            false => Err(Fault::new(start, format!("`{}` cannot have these types", operation.opcode))),
        }
    }

    /// Passes a comma, unless the instruction's properties follow it.
    fn continues(&mut self) -> bool {
        let mut after = self.cursor;
        let continues = after.eat(",") && after.peek() != b'!' && !is_among("align addrspace", after.peek_word());
        if continues {
            self.cursor = after;
        }
        continues
    }

    /// One or more with their types, and then any indices or labels.
    fn operands(&mut self, operation: &mut Operation) -> Result<()> {
        loop {
            self.cursor.eat_word("inrange");
            match self.cursor.peek_word() {
                "label" => operation.labels.push(self.target()?),
                _ if self.cursor.peek().is_ascii_digit() => operation.indices.push(self.cursor.number()?),
                _ => operation.operands.push(self.typed()?),
            }
            if !self.continues() {
                return Ok(());
            }
        }
    }

    fn orderings(&mut self, operation: &mut Operation) -> Result<()> {
        if self.cursor.eat_word("syncscope") {
            operation.sync_scope = Some(self.cursor.parenthesized(|cursor| cursor.name())?);
        }
        while !self.cursor.on_new_line()
            && let Some(ordering) = self.cursor.keyword(|word| ORDERINGS.meaning(word))
        {
            operation.orderings.push(ordering);
        }
        Ok(())
    }

    /// All that follows the opening.
    fn rest(&mut self, operation: &mut Operation) -> Result<()> {
        match operation.opcode.clone().as_str() {
            "unreachable" => {}
            "ret" if self.returns_nothing() => {}
            "ret" | "br" | "extractvalue" | "insertvalue" => self.operands(operation)?,
            opcode if is_among(LISTS, opcode) => self.operands(operation)?,
            opcode if is_among(BINARY, opcode) => {
                let first = self.typed()?;
                self.cursor.expect(",")?;
                let second = self.value(first.ty.clone(), "")?;
                operation.operands.extend([first, second]);
            }
            opcode if is_among(CASTS, opcode) || opcode == "va_arg" => {
                operation.operands.push(self.typed()?);
                self.cursor.expect(if opcode == "va_arg" { "," } else { "to" })?;
                operation.ty = Some(self.ty()?);
            }
            "alloca" | "load" | "getelementptr" => {
                operation.ty = Some(self.ty()?);
                if self.continues() {
                    self.operands(operation)?;
                }
                self.orderings(operation)?;
            }
            opcode @ ("store" | "cmpxchg" | "atomicrmw") => {
                if opcode == "atomicrmw" {
                    operation.words.insert(0, self.cursor.word("an operation")?.into());
                }
                self.operands(operation)?;
                self.orderings(operation)?;
            }
            "fence" => self.orderings(operation)?,
            "phi" => self.phi(operation)?,
            "switch" | "indirectbr" => self.table(operation)?,
            "call" => self.call(operation)?,
            "invoke" => {
                self.call(operation)?;
                for word in ["to", "unwind"] {
                    self.cursor.expect(word)?;
                    operation.labels.push(self.target()?);
                }
            }
            "landingpad" => {
                operation.ty = Some(self.ty()?);
                self.handler(Self::clauses)?;
            }
            other => {
                let at = self.cursor.at().saturating_sub(other.len() + 1);
                let name = crate::error::excerpt(other);
                return Err(match self.cursor.peek() {
                    b':' => Fault::new(at, format!("the block before {name} has no terminator")),
                    _ => Fault::unsupported(at, format!("the instruction {name}")),
                });
            }
        }
        Ok(())
    }

    /// `void` may also begin the type of a pointer to a function.
    fn returns_nothing(&mut self) -> bool {
        let mut after = self.cursor;
        let is_void = after.eat_word("void") && after.peek() != b'(';
        if is_void {
            self.cursor = after;
        }
        is_void
    }

    fn phi(&mut self, operation: &mut Operation) -> Result<()> {
        let ty = operation.ty.insert(self.ty()?).clone();
        while self.cursor.eat("[") {
            operation.operands.push(self.value(ty.clone(), "")?);
            self.cursor.expect(",").and_then(|()| self.cursor.expect("%"))?;
            operation.labels.push(self.local()?);
            self.cursor.expect("]")?;
            self.continues();
        }
        Ok(())
    }

    /// A `switch` has its default first, and then a value for each other label.
    fn table(&mut self, operation: &mut Operation) -> Result<()> {
        operation.operands.push(self.typed()?);
        self.cursor.expect(",")?;
        let has_values = operation.opcode == "switch";
        if has_values {
            operation.labels.push(self.target()?);
        }
        self.cursor.expect("[")?;
        while !self.cursor.eat("]") {
            if has_values {
                operation.operands.push(self.typed()?);
            }
            self.cursor.eat(",");
            operation.labels.push(self.target()?);
        }
        Ok(())
    }

    /// What a landing pad catches.
    fn clauses(&mut self) -> Result<()> {
        while let Some(has_value) =
            self.cursor.keyword(|word| is_among("cleanup catch filter", word).then(|| word != "cleanup"))
        {
            if has_value {
                self.typed()?;
            }
        }
        Ok(())
    }
}
