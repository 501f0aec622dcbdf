//! The registers that stand for operands and results. A constant is made anew at each use.

use mirtv_ir::code::{Local, Operation, Ty, Value, ValueKind};
use mirtv_ir::{Layout, Operand, Shape, Symbol, VReg};
use mirtv_machine::passing::Carrier;
use mirtv_machine::passing::leaves;
use mirtv_machine::{Result, malformed};
use num_bigint::BigUint;

use crate::builder::{Builder, Named, read, scalar, symbol};
use crate::opcodes::{POISON, UNDEF};

/// Whether the places that carry a value may hold anything. The extension of `undef` or poison is still an extension.
pub fn is_unspecified(value: &Value, carriers: &[Carrier]) -> bool {
    matches!(value.kind, ValueKind::Undef | ValueKind::Poison)
        && carriers.iter().all(|carrier| carrier.extension.is_none())
}

impl Builder<'_> {
    pub fn registers_for(&mut self, ty: &Ty) -> Result<Vec<VReg>> {
        leaves(ty)?.iter().map(|leaf| self.register_for(&leaf.1)).collect()
    }

    /// The registers of a value that may not have been defined yet.
    fn named(&mut self, name: &Local, ty: &Ty) -> Result<Vec<VReg>> {
        match self.values.get(name) {
            Some(known) if known.ty == *ty => Ok(known.registers.clone()),
            Some(_) => malformed(format!("%{} is used with two types", name.escape_debug())),
            None => {
                let registers = self.registers_for(ty)?;
                let named = Named { ty: ty.clone(), registers: registers.clone(), wanted_on: Some(self.line) };
                self.values.insert(name.clone(), named);
                Ok(registers)
            }
        }
    }

    /// Makes `registers` the value of a name.
    pub fn define(&mut self, name: &Local, ty: &Ty, registers: Vec<VReg>) -> Result<()> {
        let Some(known) = self.values.get_mut(name) else {
            self.values.insert(name.clone(), Named { ty: ty.clone(), registers, wanted_on: None });
            return Ok(());
        };
        if known.wanted_on.take().is_none() {
            return malformed(format!("%{} is defined twice", name.escape_debug()));
        }
        for (wanted, given) in self.named(name, ty)?.into_iter().zip(registers) {
            self.emit("COPY", &[wanted], [read(given)]);
        }
        Ok(())
    }

    /// A register for each scalar or vector in a value.
    pub fn value(&mut self, value: &Value) -> Result<Vec<VReg>> {
        match (&value.kind, &value.ty.shape) {
            (ValueKind::Local(name), _) => self.named(name, &value.ty),
            (ValueKind::Expression(operation), _) => self.expression(operation, &value.ty),
            (ValueKind::Members(members), Shape::Array(..) | Shape::Struct(_)) => {
                leaves(&value.ty)?;
                Ok(members.iter().map(|member| self.value(member)).collect::<Result<Vec<_>>>()?.concat())
            }
            (kind, _) => leaves(&value.ty)?.iter().map(|leaf| self.constant_leaf(kind, &leaf.1)).collect(),
        }
    }

    /// For a scalar or a vector.
    pub fn single(&mut self, value: &Value) -> Result<VReg> {
        match self.value(value)?[..] {
            [only] if !matches!(value.ty.shape, Shape::Array(..) | Shape::Struct(_)) => Ok(only),
            _ => malformed("an aggregate stands where it may not"),
        }
    }

    /// For a scalar or a vector that something is computed from.
    pub fn operand(&mut self, value: &Value) -> Result<VReg> {
        let is_undef = |value: &Value| matches!(value.kind, ValueKind::Undef);
        if is_undef(value) || matches!(&value.kind, ValueKind::Members(lanes) if lanes.iter().any(is_undef)) {
            self.compute(UNDEF, scalar(1), []);
        }
        self.single(value)
    }

    pub fn operands(&mut self, values: &[Value]) -> Result<Vec<Operand>> {
        values.iter().map(|value| self.operand(value).map(read)).collect()
    }

    fn expression(&mut self, operation: &Operation, ty: &Ty) -> Result<Vec<VReg>> {
        let (registers, wanted) = (self.operation(operation)?, self.registers_for(ty)?);
        let types = |registers: &[VReg]| registers.iter().map(|&it| self.ty(it)).collect::<Vec<_>>();
        if types(&registers) == types(&wanted) {
            Ok(registers)
        } else {
            malformed("a constant is not of its stated type")
        }
    }

    fn constant_leaf(&mut self, kind: &ValueKind, leaf: &Layout) -> Result<VReg> {
        let result = self.register_for(leaf)?;
        let bits = self.ty(result).bits();
        let (opcode, operands) = match kind {
            ValueKind::Global(name) => ("G_GLOBAL_VALUE", vec![symbol(Symbol::Global(name.clone()))]),
            ValueKind::BlockAddress { function, block } => (
                "G_BLOCK_ADDR",
                vec![symbol(Symbol::BlockAddress { function: function.clone(), block: block.clone() })],
            ),
            ValueKind::Undef => ("G_IMPLICIT_DEF", Vec::new()),
            ValueKind::Poison => (POISON, Vec::new()),
            ValueKind::Bits(value) => ("G_CONSTANT", vec![Operand::Int { bits, value: value.clone() }]),
            ValueKind::Zero => ("G_BITCAST", vec![read(self.splat(scalar(bits), &BigUint::ZERO))]),
            ValueKind::Splat(lane) => ("G_SPLAT_VECTOR", vec![read(self.single(lane)?)]),
            ValueKind::Members(lanes) => {
                ("G_BUILD_VECTOR", lanes.iter().map(|lane| self.single(lane).map(read)).collect::<Result<_>>()?)
            }
            ValueKind::Local(_) | ValueKind::Expression(_) | ValueKind::Assembly { .. } => {
                return malformed("inline assembly is used as a value");
            }
        };
        self.emit(opcode, &[result], operands);
        Ok(result)
    }
}
