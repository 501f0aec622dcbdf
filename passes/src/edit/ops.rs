//! Building generic instructions. None of them gets a poison flag unless the rule adds it.

use mirtv_ir::{Operand, Predicate, Type};
use num_bigint::{BigInt, BigUint};

use super::{Builder, Value};
use crate::types::{S32, Shape};

/// What fills the new high bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Extension {
    Any,
    Zero,
    Sign,
}

impl Extension {
    pub fn opcode(self) -> &'static str {
        match self {
            Extension::Any => "G_ANYEXT",
            Extension::Zero => "G_ZEXT",
            Extension::Sign => "G_SEXT",
        }
    }

    pub fn of(opcode: &str) -> Option<Extension> {
        [Extension::Any, Extension::Zero, Extension::Sign].into_iter().find(|extension| extension.opcode() == opcode)
    }
}

macro_rules! binary {
    ($($name:ident $opcode:literal),*) => {$(
        pub fn $name(&mut self, a: Value, b: Value) -> Value {
            self.op($opcode, a.ty, [a, b])
        }
    )*};
}

impl Builder<'_> {
    binary!(add "G_ADD", sub "G_SUB", mul "G_MUL", and "G_AND", or "G_OR", xor "G_XOR");
    binary!(shl "G_SHL", lshr "G_LSHR");

    /// `value` modulo the size of a lane, in each lane.
    pub fn constant(&mut self, ty: Type, value: impl Into<BigInt>) -> Value {
        let (bits, modulus) = (ty.lane_bits(), BigInt::from(1) << ty.lane_bits());
        let value = ((value.into() % &modulus + &modulus) % modulus).into_parts().1;
        let lane = self.op("G_CONSTANT", ty.lane(), [Operand::Int { bits, value }]);
        self.merge(ty, &vec![lane; ty.lanes() as usize])
    }

    /// A constant with its low `ones` bits set.
    pub fn low_mask(&mut self, ty: Type, ones: u32) -> Value {
        self.constant(ty, (BigUint::from(1u8) << ones) - 1u8)
    }

    /// Unspecified bits that are the same at each use.
    pub fn any(&mut self, ty: Type) -> Value {
        let undef = self.op::<Value>("G_IMPLICIT_DEF", ty, []);
        self.freeze(undef)
    }

    pub fn freeze(&mut self, value: Value) -> Value {
        self.op("G_FREEZE", value.ty, [value])
    }

    /// Shifts by a constant with `G_SHL`, `G_LSHR` or `G_ASHR`.
    pub fn shift_by(&mut self, opcode: &str, value: Value, amount: u32) -> Value {
        if amount == 0 {
            return value;
        }
        let amount = self.constant(if value.ty.is_vector() { value.ty } else { S32 }, amount);
        self.op(opcode, value.ty, [value, amount])
    }

    /// Gives an `s1` for each lane.
    pub fn compare(&mut self, predicate: Predicate, a: Value, b: Value) -> Value {
        let opcode = if matches!(predicate, Predicate::Float(_)) { "G_FCMP" } else { "G_ICMP" };
        self.op(opcode, a.ty.with_lane_bits(1), [Operand::Predicate(predicate), a.into(), b.into()])
    }

    pub fn select(&mut self, condition: Value, then: Value, otherwise: Value) -> Value {
        self.op("G_SELECT", then.ty, [condition, then, otherwise])
    }

    /// Truncates or extends each lane, or does nothing.
    pub fn resize(&mut self, value: Value, bits: u32, extension: Extension) -> Value {
        match bits.cmp(&value.ty.lane_bits()) {
            std::cmp::Ordering::Equal => value,
            std::cmp::Ordering::Less => self.op("G_TRUNC", value.ty.with_lane_bits(bits), [value]),
            std::cmp::Ordering::Greater => self.op(extension.opcode(), value.ty.with_lane_bits(bits), [value]),
        }
    }

    /// Splits a value into parts of one type, the lowest first.
    pub fn unmerge(&mut self, whole: Value, part: Type) -> Vec<Value> {
        if whole.ty == part {
            return vec![whole];
        }
        let parts: Vec<_> = (0..whole.bits() / part.bits()).map(|_| self.register(part)).collect();
        self.emit("G_UNMERGE_VALUES", parts.iter().map(|part| part.result()).chain([whole.into()]));
        parts
    }

    /// Joins parts of one type: pieces of a scalar, or the lanes or shorter vectors of a vector.
    pub fn merge(&mut self, ty: Type, parts: &[Value]) -> Value {
        let opcode = match parts {
            [only] => return *only,
            [first, ..] if first.ty.is_vector() => "G_CONCAT_VECTORS",
            _ if ty.is_vector() => "G_BUILD_VECTOR",
            _ => "G_MERGE_VALUES",
        };
        self.op(opcode, ty, parts.iter().copied())
    }

    /// The same bits as another type. Poison in one lane spreads to every lane that shares bits with it.
    pub fn cast(&mut self, mut value: Value, ty: Type) -> Value {
        let integers = |ty: Type| ty.with_lane_bits(ty.lane_bits());
        if value.ty != ty && value.ty.has_pointers() {
            value = self.op("G_PTRTOINT", integers(value.ty), [value]);
        }
        if value.ty != ty && value.ty != integers(ty) {
            value = self.op("G_BITCAST", integers(ty), [value]);
        }
        if value.ty == ty { value } else { self.op("G_INTTOPTR", ty, [value]) }
    }
}
