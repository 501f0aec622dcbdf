//! The opcodes that every target has: GlobalISel's generic ones, copies and their kin, and the runtime library.
//!
//! [`lanes`], [`fast_math`] and [`routines`] hold what a target needs to write generic opcodes of its own.
//!
//! # Forms
//!
//! A generic opcode is checked against the LLVM IR that it stands for. Its [`Check::Form`] reads
//! `ir RESULTS=OPERANDS OPERATION`, as in `ir i,b=i,i @llvm.uadd.with.overflow`. Results and operands are listed in
//! MIR's order, each by a letter:
//!
//! | Letter | Type |
//! |---|---|
//! | `i`, `f` | An integer or a float type, scalar or vector. All letters of a form have the same lanes |
//! | `I`, `F` | The same with wider lanes |
//! | `b`, `w`, `p` | Lanes of `s1`, of `s32`, and of pointers |
//! | `v`, `e` | An integer vector and its element. `vf` and `ef` are those of floats, and `x` is a lane number |
//! | `m` | A pointer to memory that holds the instruction's `i` or `f`, which is compared afterwards |
//! | `#`, `?`, `mask` | An immediate, a predicate, and a shuffle mask |
//!
//! The operation is an IR instruction or an `@intrinsic`, which takes the operands in order. With parentheses it is
//! an expression: `$1` is the first operand, `bits` is the width of its lanes, and other words are IR constants.
//! `smin`, `smax` and `umax` are the bounds of the result's type, and `{a,b}` gives two results. Inside an expression
//! `zext` and `sext` double the width and `trunc` halves it; the outermost cast gives the result's type.

mod arithmetic;
mod artifacts;
pub mod atomics;
mod casts;
pub mod compare;
mod constants;
pub mod control;
pub mod conversions;
pub mod copies;
pub mod division;
pub mod fast_math;
pub mod float;
pub mod float_library;
mod harness;
pub mod lanes;
mod memory;
pub mod memory_ranges;
mod overflow;
mod reductions;
pub mod routines;
pub mod shifts;
pub mod special_formats;
mod vectors;

use mirtv_machine::{Check, Table};

/// The two opcodes of a family that differ in one letter, each with whether it is the signed one.
const SIGNS: [(char, bool); 2] = [('U', false), ('S', true)];

/// See the module's comment.
fn ir(types: &str, operation: impl AsRef<str>) -> Check {
    format!("ir {types} {}", operation.as_ref()).into()
}

/// The form of an opcode whose name, less `G_` and in lower case, is that of its intrinsic.
fn intrinsic(types: &str, name: impl AsRef<str>) -> Check {
    ir(types, format!("@llvm.{}", name.as_ref().to_lowercase()))
}

/// IR's name for an extension.
fn extension(signed: bool) -> &'static str {
    if signed { "sext" } else { "zext" }
}

pub fn add_opcodes(table: &mut Table) {
    arithmetic::add_opcodes(table);
    artifacts::add_opcodes(table);
    atomics::add_opcodes(table);
    casts::add_opcodes(table);
    compare::add_opcodes(table);
    constants::add_opcodes(table);
    control::add_opcodes(table);
    conversions::add_opcodes(table);
    copies::add_opcodes(table);
    division::add_opcodes(table);
    float::add_opcodes(table);
    float_library::add_opcodes(table);
    harness::add_opcodes(table);
    memory::add_opcodes(table);
    memory_ranges::add_opcodes(table);
    overflow::add_opcodes(table);
    reductions::add_opcodes(table);
    routines::add_opcodes(table);
    shifts::add_opcodes(table);
    vectors::add_opcodes(table);
    table.special_formats = Some(special_formats::run);
}
