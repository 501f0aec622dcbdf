//! What the rules for scalars share: taking a value apart, putting it together, and truth values of any width.

use mirtv_ir::{Predicate, Type};
use num_bigint::BigInt;

use crate::edit::{Builder, Extension, Value};
use crate::legalize::rule::Op;
use crate::target::Architecture;
use crate::types::{Shape, s};

impl Op<'_> {
    /// The type of the parts, if this operand is a scalar that is to be split.
    pub fn part_type(&self, index: usize) -> Option<Type> {
        self.wanted(index).filter(|_| self.value(index).is_some_and(|whole| !whole.ty.is_vector()))
    }

    /// For opcodes that come in pairs, such as `G_SMIN` and `G_UMIN`.
    pub fn is_signed(&self) -> bool {
        self.opcode.starts_with("G_S")
    }

    /// The extension that keeps the value of an operand, for opcodes that come in such pairs.
    pub fn signedness(&self) -> Extension {
        if self.is_signed() { Extension::Sign } else { Extension::Zero }
    }
}

pub(super) fn less(is_signed: bool) -> Predicate {
    if is_signed { Predicate::Slt } else { Predicate::Ult }
}

/// The extension of the operands that leaves a comparison as it is.
pub(super) fn extension_for(predicate: Predicate) -> Extension {
    let is_signed = matches!(predicate, Predicate::Slt | Predicate::Sle | Predicate::Sgt | Predicate::Sge);
    if is_signed { Extension::Sign } else { Extension::Zero }
}

/// The right shift that fills as `extension` does.
pub(super) fn right_shift(extension: Extension) -> &'static str {
    if extension == Extension::Sign { "G_ASHR" } else { "G_LSHR" }
}

impl Builder<'_> {
    /// The size of the target's integer registers.
    pub fn register_bits(&self) -> u32 {
        if self.target.architecture == Architecture::AArch64 { 64 } else { 32 }
    }

    pub fn op_imm(&mut self, opcode: &str, x: Value, constant: impl Into<BigInt>) -> Value {
        let constant = self.constant(x.ty, constant);
        self.op(opcode, x.ty, [x, constant])
    }

    pub fn compare_imm(&mut self, predicate: Predicate, x: Value, constant: impl Into<BigInt>) -> Value {
        let constant = self.constant(x.ty, constant);
        self.compare(predicate, x, constant)
    }

    /// `constant - x`
    pub fn subtract_from(&mut self, constant: impl Into<BigInt>, x: Value) -> Value {
        let constant = self.constant(x.ty, constant);
        self.sub(constant, x)
    }

    /// All ones if `x` is negative, and else zero.
    pub fn sign_fill(&mut self, x: Value) -> Value {
        self.shift_by("G_ASHR", x, x.ty.lane_bits() - 1)
    }

    /// What `extension` puts above `top`.
    pub fn filler(&mut self, top: Value, extension: Extension) -> Value {
        match extension {
            Extension::Any => self.any(top.ty),
            Extension::Zero => self.constant(top.ty, 0),
            Extension::Sign => self.sign_fill(top),
        }
    }

    /// The parts of a scalar, the lowest first. `extension` fills up the last.
    pub fn split_scalar(&mut self, whole: Value, part: Type, extension: Extension) -> Vec<Value> {
        let whole = self.cast(whole, s(whole.bits()));
        let padded = self.resize(whole, whole.bits().next_multiple_of(part.bits()), extension);
        self.unmerge(padded, part)
    }

    /// Defines `result` as the low bits of some parts.
    pub fn define_from_parts(&mut self, result: Value, parts: &[Value]) -> Option<()> {
        let size = parts.first()?.bits();
        let needed = parts.get(..result.bits().div_ceil(size) as usize)?;
        let padded = self.merge(s(size * needed.len() as u32), needed);
        let whole = self.resize(padded, result.bits(), Extension::Any);
        let whole = self.cast(whole, result.ty);
        self.define(result, whole)
    }

    /// Defines `result` as `value`, truncated or extended.
    pub fn define_resized(&mut self, result: Value, value: Value, extension: Extension) -> Option<()> {
        let resized = self.resize(value, result.ty.lane_bits(), extension);
        self.define(result, resized)
    }

    /// What makes a truth value wider. True is 1, except in AArch64's vectors, where it is all ones.
    pub fn truth_extension(&self, ty: Type) -> Extension {
        let is_mask = ty.is_vector() && self.target.architecture == Architecture::AArch64;
        if is_mask { Extension::Sign } else { Extension::Zero }
    }

    pub fn define_truth(&mut self, result: Value, truth: Value) -> Option<()> {
        self.define_resized(result, truth, self.truth_extension(result.ty))
    }

    /// An instruction whose results are a number like its first input and a truth value.
    pub fn with_flag(&mut self, opcode: &str, inputs: &[Value]) -> (Value, Value) {
        let (number, flag) = (self.register(inputs[0].ty), self.register(inputs[0].ty.with_lane_bits(1)));
        self.emit(opcode, [number.result(), flag.result()].into_iter().chain(inputs.iter().map(|&x| x.into())));
        (number, flag)
    }

    /// As many bits of `parts` as one of them has, from bit `low` up. Beyond the last, `extension` says what they are.
    pub fn window(&mut self, parts: &[Value], low: u32, extension: Extension) -> Option<Value> {
        let size = parts.first()?.bits();
        let (place, offset) = ((low / size) as usize, low % size);
        Some(match parts.get(place..).unwrap_or_default() {
            [] => self.filler(*parts.last()?, extension),
            &[first, next, ..] if offset > 0 => {
                let (below, above) =
                    (self.shift_by("G_LSHR", first, offset), self.shift_by("G_SHL", next, size - offset));
                self.or(below, above)
            }
            &[only, ..] => self.shift_by(right_shift(extension), only, offset),
        })
    }

    /// Defines `result` as the bits of `parts` from bit `low` up.
    pub fn define_field(&mut self, result: Value, parts: &[Value], low: u32, extension: Extension) -> Option<()> {
        let size = parts.first()?.bits();
        let reached = &parts[..parts.len().min((low + result.bits()).div_ceil(size) as usize)];
        let starts = (low..low + result.bits()).step_by(size as usize);
        let field: Vec<_> = starts.map(|start| self.window(reached, start, extension)).collect::<Option<_>>()?;
        self.define_from_parts(result, &field)
    }
}
