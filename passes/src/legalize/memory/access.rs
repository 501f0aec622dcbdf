//! A load or a store, and the accesses to its parts.

use mirtv_ir::{MemFlags, MemOperand, Operand, Type};

use crate::edit::{Builder, Extension, Value};
use crate::legalize::rule::Op;
use crate::types::{Shape, s};

pub(super) const LOADS: &str = "G_LOAD G_ZEXTLOAD G_SEXTLOAD";
pub(super) const ACCESSES: &str = "G_LOAD G_ZEXTLOAD G_SEXTLOAD G_STORE";

#[derive(Clone, Copy)]
pub(super) struct Access<'i> {
    /// The register that is loaded or stored.
    pub value: Value,
    /// How that lies in memory: as many lanes, which may be narrower.
    pub stored: Type,
    /// What a load fills the rest of each lane with.
    pub extension: Extension,
    pub is_store: bool,
    pub operand: &'i MemOperand,
    address: Value,
}

impl<'i> Access<'i> {
    pub fn of(op: &Op<'i>) -> Option<Self> {
        let ([value, address], operand) = (op.registers()?, op.access()?);
        let stored = match operand.ty.filter(|stated| stated.bits() > 0)? {
            // Such a load says nothing of the rest of its last byte.
            stated if stated.bits() > value.bits() && op.opcode == "G_LOAD" && value.ty == s(value.bits()) => {
                s(stated.bits())
            }
            stated if stated.bits() >= value.bits() => value.ty,
            stated if stated.lanes() == value.ty.lanes() && !value.ty.has_pointers() => {
                stated.with_lane_bits(stated.lane_bits())
            }
            _ => return None,
        };
        let extension = match op.opcode {
            "G_ZEXTLOAD" => Extension::Zero,
            "G_SEXTLOAD" => Extension::Sign,
            _ => Extension::Any,
        };
        Some(Access { value, stored, extension, is_store: op.opcode == "G_STORE", operand, address })
    }

    pub fn of_integer(op: &Op<'i>) -> Option<Self> {
        Access::of(op).filter(|access| access.value.ty == s(access.value.bits()))
    }

    /// Whether nothing can tell how many accesses are made, or of what size.
    pub fn is_plain(self) -> bool {
        !self.operand.flags.contains(MemFlags::VOLATILE) && self.operand.ordering.is_none()
    }

    /// The access to what lies as `stored` from bit `low` on, which begins a byte.
    pub fn part(self, b: &mut Builder, low: u32, stored: Type) -> Part {
        let (mut operand, mut address, bytes) = (self.operand.clone(), self.address, low / 8);
        (operand.ty, operand.range) = (Some(stored), Vec::new());
        if bytes > 0 {
            operand.offset = operand.offset.wrapping_add(bytes.into());
            operand.alignment = operand.alignment.min(1 << bytes.trailing_zeros());
            let offset = b.constant(s(address.bits()), bytes);
            address = b.op("G_PTR_ADD", address.ty, [address, offset]);
        }
        Part { address, operand }
    }

    /// Defines a load's result as the low bits of each lane of `loaded`, or as their extension.
    pub fn define(self, b: &mut Builder, loaded: Value) -> Option<()> {
        let resized = b.resize(loaded, self.value.ty.lane_bits(), self.extension);
        b.define(self.value, resized)
    }
}

pub(super) struct Part {
    address: Value,
    pub operand: MemOperand,
}

impl Part {
    pub fn load(self, b: &mut Builder, ty: Type, extension: Extension) -> Value {
        let opcode = match extension {
            _ if self.operand.ty.map(Type::bits) == Some(ty.bits()) => "G_LOAD",
            Extension::Any => "G_LOAD",
            Extension::Zero => "G_ZEXTLOAD",
            Extension::Sign => "G_SEXTLOAD",
        };
        let loaded = b.register(ty);
        self.emit(b, opcode, loaded.result());
        loaded
    }

    pub fn store(self, b: &mut Builder, value: Value) {
        self.emit(b, "G_STORE", value.into());
    }

    fn emit(self, b: &mut Builder, opcode: &str, register: Operand) {
        b.emit(opcode, [register, self.address.into()]).memory.push(self.operand);
    }
}
