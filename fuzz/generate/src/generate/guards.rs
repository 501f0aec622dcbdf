//! Operands that keep an operation defined. A profile that need not be defined goes without half of the guards.

use super::Generator;
use super::constants::{ones, power_of_two, quiet_nan};
use crate::program::{Operand, Type, Value};
use crate::table::Outcome;

const INTEGER_PREDICATES: &[&str] = &["eq", "ne", "ult", "ule", "ugt", "uge", "slt", "sle", "sgt", "sge"];
const FLOAT_PREDICATES: &[&str] = &[
    "oeq", "one", "olt", "ole", "ogt", "oge", "ord", "ueq", "une", "ult", "ule", "ugt", "uge", "uno", "true", "false",
];

impl Generator<'_, '_> {
    pub(super) fn integer_predicate(&mut self) -> Operand {
        Operand::IntegerPredicate(self.pick(INTEGER_PREDICATES))
    }

    pub(super) fn float_predicate(&mut self) -> Operand {
        Operand::FloatPredicate(self.pick(FLOAT_PREDICATES))
    }

    pub(super) fn compare(&mut self, predicate: Operand, left: Value, right: Value) -> Value {
        let opcode = if matches!(predicate, Operand::FloatPredicate(_)) { "G_FCMP" } else { "G_ICMP" };
        self.emit(opcode, left.ty.with_bits(1), vec![predicate, Operand::Value(left), Operand::Value(right)])
    }

    fn is_unguarded(&mut self) -> bool {
        !self.profile.defined && !self.one_in(2)
    }

    /// `value` in the lanes where `holds`, and a constant in the others.
    fn or_else(&mut self, holds: Value, value: Value, otherwise: u128) -> Value {
        let otherwise = self.splat(value.ty, otherwise);
        self.apply("G_SELECT", value.ty, &[holds, value, otherwise])
    }

    /// Not zero, and if it is `signed` not -1 either.
    pub(super) fn divisor(&mut self, ty: Type, signed: bool) -> Value {
        if self.one_in(3) {
            let is_safe = |bits: &u128| *bits != 0 && !(signed && *bits == ones(ty.bits));
            return self.constant_from(ty, |generator| Some(generator.pattern(ty)).filter(is_safe).unwrap_or(1));
        }
        let value = self.variable(ty);
        if self.is_unguarded() {
            return value;
        }
        let bound = self.splat(ty, signed);
        let moved = if signed { self.apply("G_ADD", ty, &[value, bound]) } else { value };
        let is_safe = self.compare(Operand::IntegerPredicate("ugt"), moved, bound);
        self.or_else(is_safe, value, 1)
    }

    /// Less than `bound`, which the type can hold.
    pub(super) fn less_than(&mut self, ty: Type, bound: u32) -> Value {
        if self.one_in(2) {
            return self.constant_from(ty, |generator| generator.below(bound).into());
        }
        let value = self.variable(ty);
        if self.is_unguarded() {
            return value;
        }
        let masked = self.masked(value, bound.next_power_of_two() - 1);
        if bound.is_power_of_two() {
            return masked;
        }
        let limit = self.splat(ty, bound);
        let is_less = self.compare(Operand::IntegerPredicate("ult"), masked, limit);
        self.or_else(is_less, masked, (bound - 1).into())
    }

    pub(super) fn masked(&mut self, value: Value, mask: u32) -> Value {
        let mask = self.splat(value.ty, mask);
        self.apply("G_AND", value.ty, &[value, mask])
    }

    /// A float whose whole part fits in `bits`.
    pub(super) fn convertible(&mut self, ty: Type, bits: u32, signed: bool) -> Value {
        let value = self.value(ty);
        if self.is_unguarded() {
            return value;
        }
        let magnitude = self.apply("G_FABS", ty, &[value]);
        let limit = self.splat(ty, power_of_two(ty, bits - u32::from(signed)));
        let fits = self.compare(Operand::FloatPredicate("olt"), magnitude, limit);
        self.or_else(fits, if signed { value } else { magnitude }, 0)
    }

    /// In a defined profile, one value for all those that an operation may give.
    pub(super) fn settle(&mut self, mut value: Value, outcome: Outcome) -> Value {
        if !self.profile.defined || outcome == Outcome::Exact {
            return value;
        }
        if outcome == Outcome::AnyZero {
            let zero = self.splat(value.ty, 0u32);
            value = self.apply("G_FADD", value.ty, &[value, zero]);
        }
        let is_number = self.compare(Operand::FloatPredicate("ord"), value, value);
        self.or_else(is_number, value, quiet_nan(value.ty))
    }
}
