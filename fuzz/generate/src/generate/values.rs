//! Finding or making a value of a given type, and making sure that results are observed.

use super::Generator;
use crate::convention::passes_directly;
use crate::program::{Kind, Operand, Parameter, RETURN, Type, Value};

impl Generator<'_, '_> {
    /// An earlier result if there is one, a new input, or a constant.
    pub(super) fn value(&mut self, ty: Type) -> Value {
        if ty.is_pointer() || !self.one_in(if self.profile.dense { 3 } else { 5 }) {
            return self.variable(ty);
        }
        let constant = self.constant(ty);
        self.offer_again(constant)
    }

    /// In a dense profile, lets later statements use an operand too.
    fn offer_again(&mut self, value: Value) -> Value {
        if self.profile.dense {
            self.used[value.number] = true;
            self.scope.push(value);
        }
        value
    }

    pub(super) fn variable(&mut self, ty: Type) -> Value {
        let earlier: Vec<_> = self.scope.iter().rev().copied().filter(|value| value.ty == ty).collect();
        if let Some(&unused) = earlier.iter().find(|value| !self.used[value.number]) {
            self.used[unused.number] = true;
            return unused;
        }
        if !earlier.is_empty() && self.one_in(if self.profile.dense { 2 } else { 3 }) {
            return self.pick(&earlier);
        }
        if ty.is_pointer() {
            return self.parameter(ty).unwrap_or_else(|| self.buffer());
        }
        let alike = self.scope.iter().rev().copied().find(|value| value.ty.lanes == ty.lanes && value.ty != ty);
        match alike {
            Some(other) if self.one_in(3) => self.convert(other, ty),
            _ => {
                let input = self.input(ty);
                self.offer_again(input)
            }
        }
    }

    /// From a new parameter if registers are left for it, and otherwise from memory.
    fn input(&mut self, ty: Type) -> Value {
        if ty.bits == 1 && ty.kind == Kind::Integer && self.one_in(2) {
            let (compared, predicate) = (ty.with_bits(self.pick(&[32, 8])), self.integer_predicate());
            let (left, right) = (self.variable(compared), self.value(compared));
            return self.compare(predicate, left, right);
        }
        let carriers = [ty, ty.with_bits(ty.bits.next_power_of_two().max(32)), ty.with_bits(64 / ty.lanes)];
        let target = self.profile.target;
        let carrier = carriers.into_iter().find(|&carrier| passes_directly(target, carrier) && carrier.bits >= ty.bits);
        let input = match carrier.and_then(|carrier| self.parameter(carrier)) {
            Some(parameter) => parameter,
            None => self.load_input(storable(ty)),
        };
        self.convert(input, ty)
    }

    pub(super) fn parameter(&mut self, ty: Type) -> Option<Value> {
        let uniform = self.profile.target.is_amdgpu() && self.one_in(2);
        self.parameter_that_is(ty, uniform)
    }

    pub(super) fn parameter_that_is(&mut self, ty: Type, uniform: bool) -> Option<Value> {
        self.registers.take(ty, uniform)?;
        let value = self.fresh(ty);
        self.function.parameters.push(Parameter { value, uniform });
        Some(value)
    }

    /// Keeps as many bits of each lane as fit. The two types have the same number of lanes.
    pub(super) fn convert(&mut self, mut value: Value, to: Type) -> Value {
        if value.ty == to {
            return value;
        }
        if value.ty.kind != Kind::Integer {
            let opcode = if value.ty.is_pointer() { "G_PTRTOINT" } else { "G_BITCAST" };
            value = self.apply(opcode, to.with_bits(value.ty.bits), &[value]);
        }
        if value.ty.bits != to.bits {
            let opcode = if value.ty.bits > to.bits { "G_TRUNC" } else { self.pick(&["G_ZEXT", "G_SEXT"]) };
            value = self.apply(opcode, to.with_bits(to.bits), &[value]);
        }
        if to.kind == Kind::Float { self.apply("G_BITCAST", to, &[value]) } else { value }
    }

    /// Takes out of scope all but the first `kept` results, and stores those that nothing has used.
    pub(super) fn close_scope(&mut self, kept: usize) {
        for value in self.scope.split_off(kept) {
            if !self.used[value.number] {
                let whole = self.convert(value, storable(value.ty));
                self.store_output(whole);
            }
        }
    }

    /// Returns the last result that fits in registers.
    pub(super) fn finish(&mut self) {
        let target = self.profile.target;
        let fits = |value: &Value| passes_directly(target, value.ty) || value.ty.lanes == 1 && value.ty.bits < 64;
        let result = match self.scope.iter().copied().rfind(fits) {
            Some(value) if passes_directly(target, value.ty) => value,
            Some(value) => self.convert(value, Type::integer(value.ty.bits.next_multiple_of(32))),
            None => self.splat(Type::WORD, 0u32),
        };
        self.used[result.number] = true;
        self.close_scope(0);
        self.function.result = result.ty;
        self.emit_all(RETURN, &[], vec![Operand::Value(result)]);
    }
}

/// The nearest type that holds `ty` and fills its bytes.
fn storable(ty: Type) -> Type {
    if ty.fills_bytes() { ty } else { ty.with_bits(ty.bits.next_power_of_two().max(8)) }
}
