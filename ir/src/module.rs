//! What the embedded LLVM IR module says about the target and its globals.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use crate::llvm::code::{Definition, Signature};
use crate::llvm::{Alignments, Entity, NamedTypes, Nodes, Ranges};
use crate::{FunctionText, Layout, MemFlags, MemOperand, Name, Naming, Shape, Symbol};
use num_bigint::BigUint;

#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Module {
    pub triple: Option<String>,
    pub data_layout: DataLayout,
    /// As the module spells it, if it does.
    pub layout_text: Name,
    /// Variables, functions and aliases, by their unquoted names without `@`.
    pub globals: BTreeMap<Name, Global>,
    /// The module's flags that are a string or an `i32`, such as `stack-protector-guard`.
    pub flags: BTreeMap<Name, Name>,
    /// The synchronization scopes that it names, in order of first appearance.
    pub scopes: Vec<Name>,
    pub(crate) types: NamedTypes,
    pub(crate) ranges: Ranges,
    pub(crate) nodes: Nodes,
    pub(crate) definitions: FxHashMap<Name, Entity>,
    pub(crate) attribute_groups: FxHashMap<u32, BTreeMap<Name, Name>>,
    /// The nodes of debug information that lead to a line of the source.
    pub(crate) places: FxHashMap<u32, Box<str>>,
    /// A digest of all its variables, so that two modules that agree on those need not be compared.
    pub variables: u64,
    /// A digest of its `module asm` lines.
    pub assembly: u64,
    /// A digest of what the text of a function may refer to: named types, groups of attributes and lists of numbers.
    pub(crate) shared_text: u64,
    /// The names that two globals have here, one as a number and one in quotes.
    pub clashes: Vec<Name>,
    /// The text of each variable or alias that names a global.
    pub(crate) pointing_variables: Vec<Box<str>>,
}

impl Module {
    /// Whether it defines a function that other modules can call, or that a variable or an alias may point to.
    pub fn is_exported(&self, name: &str) -> bool {
        let reference = format!("@{name}");
        if self.pointing_variables.iter().any(|text| text.contains(&reference)) {
            return true;
        }
        let words = |entity: &Entity| entity.text.split_whitespace().take(2).map(str::to_owned).collect::<Vec<_>>();
        self.definitions.get(name).map(words).is_some_and(|words| {
            matches!(&words[..], [keyword, linkage] if keyword == "define" && linkage != "internal" && linkage != "private")
        })
    }

    /// Whether the two have the same variables and flags, and say the same of each function that both have.
    pub fn agrees_with(&self, other: &Module) -> bool {
        let agrees = |(name, ours): (&Name, &Global)| {
            ours.kind != GlobalKind::Function || other.globals.get(name).is_none_or(|theirs| ours == theirs)
        };
        std::ptr::eq(self, other)
            || (self.variables, &self.flags, &self.data_layout) == (other.variables, &other.flags, &other.data_layout)
                && self.assembly == other.assembly
                && self.globals.iter().all(agrees)
    }

    /// Whether the two spell a function alike, and the types, attributes and bounds that it may refer to.
    pub fn has_text_of(&self, other: &Module, name: &str) -> bool {
        self.shared_text == other.shared_text
            && self.definitions.get(name).map(|it| &it.text) == other.definitions.get(name).map(|it| &it.text)
    }

    /// The body of a function that it defines, if that can be read.
    pub fn code(&self, name: &str) -> Option<std::sync::Arc<Definition>> {
        self.definition(name)?.parse(self).ok()?.definition.0
    }

    /// The LLVM IR of a function that it defines.
    pub fn definition(&self, name: &str) -> Option<FunctionText<'static>> {
        let (name, Entity { text, line }) = self.definitions.get_key_value(name)?;

        // What follows may be a comment on the next function.
        let is_comment = |line: &str| line.trim().is_empty() || line.trim_start().starts_with(';');
        let last = text.lines().rev().find(|line| !is_comment(line))?;
        let length = last.as_ptr().addr() - text.as_ptr().addr() + last.len();
        text.trim_ascii_start().starts_with("define").then(|| FunctionText {
            name: name.clone(),
            line: *line,
            text: text[..length].to_owned().into(),
            first_line: *line,
            naming: Naming::Named,
            is_llvm_ir: true,
            unterminated: false,
        })
    }

    /// Whether the text of a function has `word` after its opening brace.
    pub fn body_mentions(&self, name: &str, word: &str) -> bool {
        let body = self.definitions.get(name).and_then(|entity| entity.text.split_once('{'));
        body.is_some_and(|(_, body)| body.contains(word))
    }

    /// How a function is defined or declared, if that can be read.
    pub fn signature(&self, name: &str) -> Option<Signature> {
        crate::llvm::reader::signature(&self.definitions.get(name)?.text, self).ok()
    }

    /// The intervals of a node such as `!3`, if it can serve as a `!range`.
    pub fn range(&self, node: &str) -> Option<&Vec<(BigUint, BigUint)>> {
        self.ranges.get(&node.strip_prefix('!')?.parse().ok()?)
    }

    /// The number in a node such as `!{i64 8}`.
    pub fn number(&self, node: &str) -> Option<u64> {
        self.nodes.number(node)
    }

    /// Whether a node such as `!3` is the list that `text` spells, such as `!{!"a", !"b"}`.
    pub fn is_node(&self, node: &str, text: &str) -> bool {
        crate::llvm::module(&format!("!0 = {text}\n"), 1, None)
            .is_ok_and(|spelt| spelt.nodes.get("!0").digest == self.nodes.get(node).digest)
    }

    /// The line on which a function first names a synchronization scope.
    pub fn first_line_with_scope(&self, scope: &str) -> Option<u32> {
        let spelt = format!("syncscope(\"{scope}\")");
        let first = |Entity { text, line }: &Entity| Some(line + text[..text.find(&spelt)?].lines().count() as u32);
        self.definitions.values().filter_map(first).min()
    }

    /// Gives an access its `tbaa`, `alias.scope` or `noalias`.
    pub fn tag(&self, access: &mut MemOperand, kind: &str, node: &str) {
        access.flags |= MemFlags::ALIAS_INFO;
        let (tags, tag) = (&mut access.spelling.0.tags, self.nodes.get(node));
        match kind {
            "tbaa" => tags.ty = Some(tag),
            "noalias" => tags.avoided = Some(tag.digest),
            _ => tags.scopes = Some(tag.digest),
        }
        access.spelling.0.metadata.extend((!node.starts_with('<')).then(|| (kind.into(), node.into())));
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct DataLayout {
    pub big_endian: bool,
    /// Pointer sizes in bits, for the address spaces that state one.
    pub pointer_bits: BTreeMap<u32, u32>,
    /// The address space of the stack.
    pub stack_space: u32,
    /// The low bits of a function's address do not follow from its alignment.
    pub tags_functions: bool,
    pub(crate) alignments: Alignments,
    pub(crate) preferred: Alignments,
}

impl DataLayout {
    /// What llc gives a value of this type where it has the choice.
    pub fn preferred_alignment(&self, ty: &Layout) -> u64 {
        let (lanes, element) = ty.lanes();
        ty.alignment.max(match &ty.shape {
            Shape::Integer(bits) => self.preferred.integer(*bits),
            Shape::Float(format) => self.preferred.exact('f', format.width()),
            Shape::Vector(..) => self.preferred.exact('v', lanes * element.bits().unwrap_or(1)),
            Shape::Array(_, element) => self.preferred_alignment(element),
            Shape::Struct(_) => self.preferred.aggregate(),
            Shape::Pointer { .. } => 1,
        })
    }

    /// In bytes.
    pub fn double_alignment(&self) -> u64 {
        self.alignments.exact('f', 64)
    }

    /// In bytes, for the types on which the conventions of one target differ.
    pub fn wide_alignments(&self) -> [u64; 5] {
        let alignments = &self.alignments;
        [
            alignments.integer(64),
            alignments.integer(128),
            self.double_alignment(),
            alignments.exact('v', 64),
            alignments.exact('v', 128),
        ]
    }

    /// The size in bits of a pointer. An address space that states none takes that of address space 0.
    pub fn pointer_size(&self, space: u32) -> u32 {
        self.pointer_bits.get(&space).or_else(|| self.pointer_bits.get(&0)).copied().unwrap_or(64)
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Global {
    pub kind: GlobalKind,
    pub address_space: u32,
    /// The size in bytes of a variable whose type has one.
    pub size: Option<u64>,
    /// The stated alignment, or else what a variable is sure to get. 1 if nothing is known.
    pub alignment: u64,
    pub thread_local: bool,
    /// Sure to be in the same program or library: `dso_local`, or so by its linkage or visibility.
    pub local: bool,
    /// `extern_weak` or absolute: its address may be null.
    pub may_be_null: bool,
    /// Where `!absolute_symbol` puts it, if that allows only one place.
    pub address: Option<u32>,
    /// The linker may take another definition of this function, or an equal one of this variable.
    pub is_replaceable: bool,
    /// `sanitize_memtag`: only the loader knows the tag of its address.
    pub is_tagged: bool,
    /// Whether a function has `prefix` or `prologue` data.
    pub has_entry_data: bool,
    pub binding: Binding,
    pub scope: Scope,
    /// Marked `constant`.
    pub constant: bool,
    /// The initial value of a constant whose definition the linker cannot replace.
    pub value: Option<Constant>,
    /// A digest of a variable's initial value, linkage and section, however they are spelt. For a function, of its
    /// section and of how its parameters and its result are passed.
    pub definition: u64,
    /// A function's attributes with groups expanded. `nounwind` has an empty value; `memory(none)` has `none`.
    pub attributes: BTreeMap<Name, Name>,
    /// Those of a function's metadata that are lists of `i32`, such as `reqd_work_group_size`.
    pub numbers: BTreeMap<Name, Vec<u32>>,
    /// Whether a function has a `noalias` parameter.
    pub has_noalias_parameter: bool,
    pub has_noalias_result: bool,
    /// Whether a function takes or gives a scalable type.
    pub is_scalable: bool,
    /// A function's calling convention, such as `amdgpu_kernel`, if it states one.
    pub calling_convention: Option<Name>,
    pub result: Returned,
}

/// Stands among the attributes of a function or a call for those that could not be read.
pub const UNREAD: &str = "attributes that cannot be read";

/// Who can name a global.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Scope {
    #[default]
    Program,
    /// `internal`.
    File,
    /// `private`: not even the file's assembly has it under its own name.
    Module,
}

/// What a linkage makes of a symbol in the object file. It does not show that a function is only declared.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Binding {
    #[default]
    Strong,
    Weak,
    /// Another file defines it, or the linker does.
    Elsewhere,
}

/// The type of a function's result.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Returned {
    #[default]
    Nothing,
    Pointer,
    Int(u32),
    Float(u32),
    /// A vector or an aggregate.
    Other,
}

impl Returned {
    pub fn of(ty: &crate::Layout) -> Returned {
        match ty.shape {
            crate::Shape::Pointer { .. } => Returned::Pointer,
            crate::Shape::Integer(bits) => Returned::Int(bits),
            crate::Shape::Float(format) => Returned::Float(format.width()),
            _ => Returned::Other,
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum GlobalKind {
    #[default]
    Variable,
    Function,
    Alias,
}

/// A constant as it lies in memory.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Constant {
    /// `None` where the byte is undef, poison, padding or part of an address.
    pub bytes: Vec<Option<u8>>,
    /// Addresses within it: the byte offset, the global or block, and what is added to its address.
    pub addresses: Vec<(u64, Symbol, i64)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum FloatFormat {
    Half,
    BFloat,
    Single,
    Double,
    X87,
    Quad,
    DoubleDouble,
}
