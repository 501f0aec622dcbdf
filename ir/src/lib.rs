//! LLVM Machine IR as data.

mod function;
mod instruction;
mod memory;
mod module;
mod types;

pub use function::{Block, BlockId, Function, JumpTable, PoolEntry, StackId, StackObject, VReg, VRegInfo};
pub use instruction::{Flags, Instruction, Operand, Predicate, Reg, RegFlags, RegOperand, Symbol, SymbolOperand};
pub use memory::{MemFlags, MemOperand, Ordering};
pub use module::{Constant, DataLayout, FloatFormat, Global, GlobalKind, Module};
pub use types::{Scalar, Type};

/// A short string that is cheap to clone.
pub type Name = smol_str::SmolStr;
