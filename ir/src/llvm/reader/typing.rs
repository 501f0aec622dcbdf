//! The types that each instruction may have. Whether a name has the type that a use gives it is seen later.

use crate::keywords::is_among;
use crate::llvm::code::Operation;
use crate::llvm::types::{Layout, Shape};

/// Of a scalar, or of the lanes of a vector.
#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Integer,
    Float,
    Pointer,
    Aggregate,
}

fn kind(ty: &Layout) -> Kind {
    match ty.lanes().1.shape {
        Shape::Integer(_) => Kind::Integer,
        Shape::Float(_) => Kind::Float,
        Shape::Pointer { .. } => Kind::Pointer,
        _ => Kind::Aggregate,
    }
}

pub(super) fn fits(operation: &Operation) -> bool {
    let Some(first) = operation.operands.first().map(|operand| &*operand.ty) else { return true };
    let is_cast = |from, to| {
        let is_alike = |ty: &Layout| kind(ty) == to && ty.lanes().0 == first.lanes().0;
        kind(first) == from && operation.ty.as_deref().is_some_and(is_alike)
    };
    let (old, new) = (first.lanes().1.bits(), operation.ty.as_ref().and_then(|ty| ty.lanes().1.bits()));
    match operation.opcode.as_str() {
        opcode if is_among("add sub mul udiv sdiv urem srem shl lshr ashr and or xor switch", opcode) => {
            kind(first) == Kind::Integer
        }
        opcode if is_among("fadd fsub fmul fdiv frem fneg fcmp", opcode) => kind(first) == Kind::Float,
        "icmp" => matches!(kind(first), Kind::Integer | Kind::Pointer),
        "br" => first.shape == Shape::Integer(1),
        "select" => first.lanes().1.shape == Shape::Integer(1),
        "load" | "getelementptr" | "cmpxchg" | "atomicrmw" => kind(first) == Kind::Pointer,
        "store" => operation.operands.last().is_some_and(|pointer| kind(&pointer.ty) == Kind::Pointer),
        "trunc" => is_cast(Kind::Integer, Kind::Integer) && new < old,
        "zext" | "sext" => is_cast(Kind::Integer, Kind::Integer) && new > old,
        "fptrunc" => is_cast(Kind::Float, Kind::Float) && new < old,
        "fpext" => is_cast(Kind::Float, Kind::Float) && new > old,
        "fptoui" | "fptosi" => is_cast(Kind::Float, Kind::Integer),
        "uitofp" | "sitofp" => is_cast(Kind::Integer, Kind::Float),
        "ptrtoint" | "ptrtoaddr" => is_cast(Kind::Pointer, Kind::Integer),
        "inttoptr" => is_cast(Kind::Integer, Kind::Pointer),
        _ => true,
    }
}
