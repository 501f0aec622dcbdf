//! A function of LLVM IR, as it is written. The reader gives no word a meaning, and drops none.

use std::collections::BTreeMap;
use std::sync::Arc;

use num_bigint::BigUint;

use super::types::Layout;
use crate::{Flags, Name, Ordering, Predicate};

/// A type that has a size. `void` is a structure with no fields.
pub type Ty = Arc<Layout>;

#[derive(Debug)]
pub struct Definition {
    pub signature: Signature,
    pub blocks: Vec<BasicBlock>,
    /// The globals that it names.
    pub globals: Vec<Name>,
    /// What its exception tables are made from, as it is written: the personality, and then each landing pad's clauses.
    pub handlers: Vec<String>,
    /// Of its opcodes and the names that each defines and uses, which are the same however it is spelt.
    pub digest: u64,
}

/// What a function takes and gives, or what one call does.
#[derive(Clone, Debug)]
pub struct Signature {
    /// Its attributes are all the words before its type, such as `internal` and `fastcc`.
    pub result: Parameter,
    pub parameters: Vec<Parameter>,
    /// For a variadic function, how many parameters come before the `...`.
    pub named: Option<usize>,
}

#[derive(Clone, Debug)]
pub struct Parameter {
    pub ty: Ty,
    pub attributes: Vec<Attribute>,
    /// Only a definition's have names.
    pub name: Name,
}

#[derive(Clone, Debug)]
pub struct Attribute {
    pub name: Name,
    pub argument: Argument,
}

#[derive(Clone, Debug)]
pub enum Argument {
    None,
    Number(u64),
    Type(Ty),
    /// Half open, and it may wrap.
    Range([BigUint; 2]),
    Text(Name),
}

#[derive(Debug)]
pub struct BasicBlock {
    pub label: Local,
    pub operations: Vec<Operation>,
}

/// The name of a value or a block, without `%`, and in quotes if it needs them.
pub type Local = Name;

/// An instruction or a constant expression.
#[derive(Debug, Default)]
pub struct Operation {
    pub line: u32,
    pub result: Option<Local>,
    pub opcode: Name,
    pub flags: Flags,
    pub predicate: Option<Predicate>,
    /// Any other words, such as `volatile`, `tail` or the `add` of `atomicrmw`.
    pub words: Vec<Name>,
    /// What it converts to, loads, allocates or indexes.
    pub ty: Option<Ty>,
    /// In the order of the text. A callee comes last, and metadata is left out.
    pub operands: Vec<Value>,
    pub labels: Vec<Local>,
    /// Of `extractvalue` and `insertvalue`. An `alloca` has its address space here, if it states one.
    pub indices: Vec<u64>,
    pub alignment: Option<u64>,
    pub orderings: Vec<Ordering>,
    pub sync_scope: Option<Name>,
    /// Such as `tbaa` and `!3`.
    pub metadata: Vec<(Name, Name)>,
    pub call: Option<Box<Call>>,
}

#[derive(Debug)]
pub struct Call {
    pub signature: Signature,
    /// The call's own function attributes, as in [`Global::attributes`](crate::Global::attributes).
    pub attributes: BTreeMap<Name, Name>,
    /// The tags of its operand bundles.
    pub bundles: Vec<Name>,
}

#[derive(Debug)]
pub struct Value {
    pub ty: Ty,
    pub kind: ValueKind,
    /// How a memory operand names it, if it is a constant pointer.
    pub spelling: Name,
}

#[derive(Debug)]
pub enum ValueKind {
    Local(Local),
    Global(Name),
    /// An integer or a float.
    Bits(BigUint),
    Zero,
    Undef,
    Poison,
    /// Of a vector, an array or a structure.
    Members(Vec<Value>),
    Splat(Box<Value>),
    Expression(Box<Operation>),
    BlockAddress {
        function: Name,
        block: Name,
    },
    Assembly {
        words: Vec<Name>,
        text: Name,
        constraints: Name,
    },
}

impl Parameter {
    pub fn attribute(&self, name: &str) -> Option<&Argument> {
        self.attributes.iter().find(|found| found.name == name).map(|found| &found.argument)
    }

    pub fn has(&self, name: &str) -> bool {
        self.attribute(name).is_some()
    }

    /// The argument of an attribute such as `align`.
    pub fn number(&self, name: &str) -> Option<u64> {
        if let Argument::Number(number) = self.attribute(name)? { Some(*number) } else { None }
    }

    /// The argument of an attribute such as `byval`.
    pub fn pointee(&self, name: &str) -> Option<&Ty> {
        if let Argument::Type(ty) = self.attribute(name)? { Some(ty) } else { None }
    }
}

/// Whether a word of a function's header or of a call names a calling convention.
pub fn is_convention(word: &str) -> bool {
    word.ends_with("cc")
        || word.ends_with("_pcs")
        || ["amdgpu_", "spir_"].iter().any(|prefix| word.starts_with(prefix))
        || word.strip_prefix("cc").is_some_and(crate::cursor::is_number)
}

impl Signature {
    pub fn convention(&self) -> &str {
        self.result.attributes.iter().map(|found| found.name.as_str()).find(|word| is_convention(word)).unwrap_or("ccc")
    }
}

impl Operation {
    pub fn has_word(&self, word: &str) -> bool {
        self.words.iter().any(|found| found == word)
    }

    pub fn node(&self, kind: &str) -> Option<&Name> {
        self.metadata.iter().find(|found| found.0 == kind).map(|found| &found.1)
    }

    /// The global that it calls directly.
    pub fn callee(&self) -> Option<&Name> {
        match &self.operands.last().filter(|_| self.call.is_some())?.kind {
            ValueKind::Global(name) => Some(name),
            _ => None,
        }
    }
}

impl Value {
    /// An integer constant of at most 64 bits, read as signed.
    pub fn integer(&self) -> Option<i64> {
        let unused = 64u32.checked_sub(self.ty.bits()?)?;
        match &self.kind {
            ValueKind::Bits(bits) => Some((u64::try_from(bits).ok()? << unused) as i64 >> unused),
            ValueKind::Zero => Some(0),
            _ => None,
        }
    }
}

impl Definition {
    pub fn operations(&self) -> impl Iterator<Item = &Operation> {
        self.blocks.iter().flat_map(|block| &block.operations)
    }

    /// Whether any instruction has this value for an operand.
    pub fn uses(&self, name: &Local) -> bool {
        let mut operands = self.operations().flat_map(|operation| &operation.operands);
        operands.any(|operand| matches!(&operand.kind, ValueKind::Local(used) if used == name))
    }
}
