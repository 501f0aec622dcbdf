//! What a target can ask to be done to an instruction.

use std::fmt;

use mirtv_ir::Type;

/// A number is that of an operand, counted as LLVM does with the results first. The type is what it should become.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Action {
    Legal,
    /// Split a scalar into parts. The last may have fewer bits of its own.
    Narrow(usize, Type),
    /// Compute in a wider scalar, or in wider lanes.
    Widen(usize, Type),
    /// Split a vector into shorter ones, or into scalars. The last may be shorter still.
    Fewer(usize, Type),
    /// Pad a vector with lanes.
    More(usize, Type),
    /// Work on the same bits as another type.
    Bitcast(usize, Type),
    /// Spell it out in simpler operations.
    Lower,
    /// Call the runtime library.
    Libcall,
    /// Apply a rule that is the target's own.
    Custom,
    /// Asked of every instruction before the table is: cancel it against what defines its operand.
    Fold,
    /// Asked of every instruction of the input, once.
    Prepare,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    Narrow,
    Widen,
    Fewer,
    More,
    Bitcast,
    Lower,
    Libcall,
    Custom,
    Fold,
    Prepare,
    Nothing,
}

impl Action {
    pub fn kind(self) -> Kind {
        match self {
            Action::Legal => Kind::Nothing,
            Action::Narrow(..) => Kind::Narrow,
            Action::Widen(..) => Kind::Widen,
            Action::Fewer(..) => Kind::Fewer,
            Action::More(..) => Kind::More,
            Action::Bitcast(..) => Kind::Bitcast,
            Action::Lower => Kind::Lower,
            Action::Libcall => Kind::Libcall,
            Action::Custom => Kind::Custom,
            Action::Fold => Kind::Fold,
            Action::Prepare => Kind::Prepare,
        }
    }

    /// The operand that it is about, and the type for it.
    pub fn change(self) -> Option<(usize, Type)> {
        match self {
            Action::Narrow(index, ty)
            | Action::Widen(index, ty)
            | Action::Fewer(index, ty)
            | Action::More(index, ty)
            | Action::Bitcast(index, ty) => Some((index, ty)),
            _ => None,
        }
    }
}

/// What follows an instruction's types in the description of a step.
impl fmt::Display for Action {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.change().map_or(Ok(()), |(index, ty)| write!(f, ", operand {index} to {ty}"))
    }
}
