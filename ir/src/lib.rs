//! LLVM Machine IR as data: a parser, a printer and control-flow analyses.
//!
//! [`File::parse`] splits a `.mir` file and reads its embedded module. Each function is then parsed on its own, so
//! that threads can share the work and one bad function does not hide the others. The parser knows no instruction
//! set: opcodes, physical registers and register classes are just names.

mod cfg;
mod cursor;
mod error;
mod file;
mod float;
mod function;
mod instruction;
mod keywords;
pub mod limits;
mod llvm;
mod memory;
mod module;
mod parse;
mod print;
pub mod triple;
mod types;
mod yaml;

pub use cfg::{Cfg, Loop, Region};
pub use error::ParseError;
pub use file::{Documents, File, FunctionText, Naming};
pub use function::{Block, BlockId, Function, JumpTable, PoolEntry, StackId, StackObject, VReg, VRegInfo};
pub use instruction::{Flags, Instruction, Operand, Predicate, Reg, RegFlags, RegOperand, Symbol, SymbolOperand};
pub use llvm::{Base, Layout, Provenance, Shape, code};
pub use memory::{AliasTags, MemFlags, MemOperand, MemSpelling, Ordering, TypeTag};
pub use module::{Binding, Constant, DataLayout, FloatFormat, Global, GlobalKind, Module, Returned, Scope, UNREAD};
pub use print::print;
pub use types::{Scalar, Type};

/// A short string that is cheap to clone.
pub type Name = smol_str::SmolStr;

/// Whether `name` is `pattern`, or begins with what comes before its final `*`.
pub fn fits(pattern: &str, name: &str) -> bool {
    pattern.strip_suffix('*').map_or(pattern == name, |prefix| name.starts_with(prefix))
}

/// Something that has several spellings, and so has no bearing on equality.
#[derive(Clone, Debug, Default)]
pub struct Note<T>(pub T);

impl<T> PartialEq for Note<T> {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}
