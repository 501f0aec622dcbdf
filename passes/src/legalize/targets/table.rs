//! The words that a target's table is written in.
//!
//! A row is a chain of clauses. Each adds its action if its condition holds, and the legalizer takes the first that a
//! rule can carry out. Numbers are operands, results first.

use mirtv_ir::Type;

use super::groups::*;
use crate::legalize::Action;
use crate::legalize::rule::Op;
use crate::types::{Shape, s};

pub(super) struct Row<'r> {
    pub op: &'r Op<'r>,
    /// Whether its last operand is a constant.
    pub ends_in_constant: bool,
    actions: Vec<Action>,
}

impl<'r> Row<'r> {
    pub fn new(op: &'r Op<'r>, is_constant: impl Fn(usize) -> bool) -> Self {
        Row { op, ends_in_constant: is_constant(op.values.len().saturating_sub(1)), actions: Vec::new() }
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

/// Rows that differ between targets only in their sizes of scalar.
impl Row<'_> {
    /// Integer operations for which a target has an instruction at each of `sizes`.
    pub fn integer_op(self, sizes: &[u32]) -> Self {
        self.scalarize(0).fit(0, sizes).otherwise_legal()
    }

    /// Operations that no instruction does. Narrowing is tried before lowering, which every size allows.
    pub fn lowered(self, sizes: &[u32]) -> Self {
        self.scalarize(0).fit(0, sizes).then(Action::Lower)
    }

    pub fn shift(self, sizes: &[u32], amounts: &[u32]) -> Self {
        self.scalarize(0).fit(2, amounts).fit(0, sizes).otherwise_legal()
    }

    /// The result and the operand of a bit count have one type, at which `legal` lists the opcodes that there are.
    pub fn count(self, sizes: &[u32], legal: &[&str]) -> Self {
        let (result, counted, is_legal) = (self.ty(0), self.ty(1), legal.contains(&self.op.opcode));
        let row = self.scalarize(0).fit(1, sizes).when(result.bits() < counted.bits(), Action::Widen(0, counted));
        let row = row.when(result.bits() > counted.bits(), Action::Narrow(0, counted));
        if is_legal { row.otherwise_legal() } else { row.then(Action::Lower) }
    }

    /// A conversion between a pointer and an integer, which must have its size.
    pub fn pointer_cast(self) -> Self {
        let integer = usize::from(self.op.opcode == "G_INTTOPTR");
        let bits = self.ty(1 - integer).bits();
        self.scalarize(0).fit(integer, &[bits]).otherwise_legal()
    }

    /// A pointer and an integer of its size.
    pub fn pointer_offset(self) -> Self {
        let bits = self.ty(0).bits();
        self.scalarize(0).fit(2, &[bits]).otherwise_legal()
    }

    /// Whether the memory operand is a power of two of bytes, and no larger than `bits`.
    pub fn has_simple_size(&self, bits: u32) -> bool {
        let stored = self.op.access().and_then(|access| access.ty).map_or(0, Type::bits);
        stored.is_power_of_two() && (8..=bits).contains(&stored)
    }

    /// Whether all of the register goes to memory or comes from it.
    pub fn moves_whole_register(&self) -> bool {
        self.op.access().and_then(|access| access.ty).map(Type::bits) == Some(self.ty(0).bits())
    }

    /// A load or a store of a scalar. Registers have one of `sizes`, and accesses at most `widest` bits.
    pub fn access(self, sizes: &[u32], widest: u32) -> Self {
        let (ty, is_simple) = (self.ty(0), self.has_simple_size(widest));
        let is_wide = ty.has_pointers() && ty.bits() > widest;
        let row = self
            .scalarize(0)
            .when(is_wide, Action::Bitcast(0, s(ty.bits())))
            .narrow(0, widest.max(sizes[0]))
            .widen(0, sizes);
        row.when(!is_simple || ty.is_vector(), Action::Lower).otherwise_legal()
    }

    /// Atomic updates, whose registers have one of `sizes`.
    pub fn atomic(self, sizes: &[u32]) -> Self {
        let fits = self.ty(0).bits() <= sizes[sizes.len() - 1];
        if fits { self.widen(0, sizes).otherwise_legal() } else { self }
    }

    /// What every target does with the opcodes that none has an instruction for.
    pub fn common(self, sizes: &[u32]) -> Self {
        match self.op.opcode {
            always_legal!() => self.then(Action::Legal),
            signed_overflows!() | product_overflows!() | saturating!() | extremes!() | funnels!() | rotations!() => {
                self.lowered(sizes)
            }
            "G_ABS" | "G_ABDS" | "G_ABDU" | "G_SEXT_INREG" | "G_UBFX" | "G_SBFX" | reversals!() | high_products!() => {
                self.lowered(sizes)
            }
            "G_SCMP"
            | "G_UCMP"
            | "G_SDIVREM"
            | "G_UDIVREM"
            | "G_IS_FPCLASS"
            | "G_FCOPYSIGN"
            | "G_FMAD"
            | "G_FSINCOS"
            | "G_FMODF"
            | saturating_from_floats!()
            | rounding_from_floats!()
            | float_signs!() => self.scalarize(0).then(Action::Lower),
            "G_INTTOPTR" | "G_PTRTOINT" => self.pointer_cast(),
            "G_PTR_ADD" | "G_PTRMASK" => self.pointer_offset(),
            "llvm.threadlocal.address" => self.then(Action::Custom),
            name if name.starts_with("G_VECREDUCE_") => self.then(Action::Lower),
            "G_EXTRACT"
            | "G_INSERT"
            | "G_EXTRACT_SUBVECTOR"
            | "G_INSERT_SUBVECTOR"
            | "G_SHUFFLE_VECTOR"
            | "G_BITCAST"
            | "G_ATOMIC_CMPXCHG_WITH_SUCCESS"
            | elements!() => self.then(Action::Lower),
            _ => self,
        }
    }
}
