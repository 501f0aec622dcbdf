//! The words that a target's table is written in.
//!
//! A row is a chain of clauses. Each adds its action if its condition holds, and the legalizer takes the first that a
//! rule can carry out. Numbers are operands, results first.

use mirtv_ir::Type;

use crate::legalize::Action;
use crate::legalize::rule::Op;
use crate::types::{Shape, s};

pub(super) struct Row<'r> {
    pub op: &'r Op<'r>,
    actions: Vec<Action>,
}

impl<'r> Row<'r> {
    pub fn new(op: &'r Op<'r>) -> Self {
        Row { op, actions: Vec::new() }
    }

    pub fn actions(self) -> Vec<Action> {
        self.actions
    }

    /// An operand that is no typed register has no bits.
    pub fn ty(&self, index: usize) -> Type {
        self.op.value(index).map_or(s(0), |value| value.ty)
    }

    pub fn when(mut self, condition: bool, action: Action) -> Self {
        self.actions.extend(condition.then_some(action));
        self
    }

    pub fn then(self, action: Action) -> Self {
        self.when(true, action)
    }

    pub fn legal_if(self, condition: bool) -> Self {
        self.when(condition, Action::Legal)
    }

    pub fn legal_for(self, index: usize, types: &[Type]) -> Self {
        let is_listed = types.contains(&self.ty(index));
        self.legal_if(is_listed)
    }

    /// Legal unless an earlier clause has found something to do.
    pub fn otherwise_legal(self) -> Self {
        let is_first = self.actions.is_empty();
        self.legal_if(is_first)
    }

    fn integer(&self, index: usize) -> Option<u32> {
        Some(self.ty(index)).filter(|ty| *ty == s(ty.bits())).map(Type::bits).filter(|&bits| bits > 0)
    }

    /// Widens a scalar to the next of `sizes`, or beyond the last to a multiple of it.
    pub fn widen(self, index: usize, sizes: &[u32]) -> Self {
        let Some((bits, &largest)) = self.integer(index).zip(sizes.last()) else { return self };
        let wider = sizes.iter().copied().find(|&size| size >= bits).unwrap_or(bits.next_multiple_of(largest));
        self.when(wider > bits, Action::Widen(index, s(wider)))
    }

    /// Splits a scalar that has more than `bits` bits.
    pub fn narrow(self, index: usize, bits: u32) -> Self {
        let is_wider = self.integer(index).is_some_and(|own| own > bits);
        self.when(is_wider, Action::Narrow(index, s(bits)))
    }

    /// Brings a scalar to one of `sizes`.
    pub fn fit(self, index: usize, sizes: &[u32]) -> Self {
        self.widen(index, sizes).narrow(index, sizes[sizes.len() - 1])
    }

    /// Splits a vector that has more than `bits` bits.
    pub fn split(self, index: usize, bits: u32) -> Self {
        let ty = self.ty(index);
        let lanes = (bits / ty.lane_bits().max(1)).max(1);
        self.when(ty.is_vector() && ty.bits() > bits, Action::Fewer(index, ty.with_lanes(lanes)))
    }

    pub fn scalarize(self, index: usize) -> Self {
        self.split(index, 0)
    }
}
