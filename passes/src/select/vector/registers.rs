//! NEON's registers: their halves and lanes, lists of them, and the way to and from general registers.

use mirtv_ir::{Operand, Type};

use crate::banks::aarch64::Bank;
use crate::edit::{Builder, Value};
use crate::select::emit::{operands, part, rounds};
use crate::types::{Shape, s};

/// How opcodes spell the number of registers in a list.
pub(super) const COUNTS: [&str; 4] = ["One", "Two", "Three", "Four"];

/// As in `ADDv4i32`.
pub(super) fn arrangement(ty: Type) -> String {
    format!("v{}i{}", ty.lanes(), ty.lane_bits())
}

/// `bits` bits as lanes of `lane` bits.
pub(super) fn filled(bits: u32, lane: u32) -> Type {
    s(lane).with_lanes(bits / lane)
}

/// As in `ANDv16i8`, for an instruction that knows nothing of lanes.
pub(super) fn bytes_of(ty: Type) -> String {
    arrangement(filled(ty.bits(), 8))
}

pub(super) fn is_register(ty: Type) -> bool {
    [64, 128].contains(&ty.bits()) && [8, 16, 32, 64].contains(&ty.lane_bits())
}

pub(super) fn imm(value: u32) -> Operand {
    Operand::Imm(value.into())
}

/// The letter for a register or a lane of this size.
pub(super) fn letter(bits: u32) -> char {
    ['b', 'h', 's', 'd', 'q'][(bits.clamp(8, 128) / 8).ilog2() as usize]
}

impl Builder<'_> {
    pub(super) fn is_general(&self, value: Value) -> bool {
        self.file_of(value) == Some(Bank::General)
    }

    /// An instruction whose result is in a NEON register.
    pub(super) fn neon<T: Into<Operand>>(
        &mut self,
        opcode: &str,
        ty: Type,
        inputs: impl IntoIterator<Item = T>,
    ) -> Value {
        self.make((Bank::Simd, ty), opcode, inputs.into_iter().map(Into::into).collect())
    }

    /// One that reads the floating-point controls.
    pub(super) fn neon_float(&mut self, opcode: &str, ty: Type, inputs: &[Value]) -> Value {
        let result = self.temporary(Bank::Simd, ty);
        rounds(self.set(result, opcode, inputs.iter().map(|&input| input.into()).collect()));
        result
    }

    /// Defines `result` as the bits of `value`, whatever their types and banks are.
    pub(super) fn deliver(&mut self, result: Value, value: Value) -> Option<()> {
        if result.ty == value.ty && self.is_general(result) == self.is_general(value) {
            return self.define(result, value);
        }
        (result.bits() == value.bits()).then_some(())?;
        self.give(result, "COPY", operands![value])
    }

    /// Defines `result` as the low bits of a NEON register.
    pub(super) fn deliver_low(&mut self, result: Value, value: Value) -> Option<()> {
        let low = self.low(value, result.ty);
        self.deliver(result, low)
    }

    /// For an instruction that would take poison to other lanes than the generic one does. It costs nothing in the end.
    pub(super) fn without_poison(&mut self, value: Value) -> Value {
        let bank = self.file_of(value).unwrap_or(Bank::Simd);
        self.make((bank, value.ty), "G_FREEZE", operands![value])
    }

    pub(super) fn in_neon(&mut self, value: Value) -> Value {
        if self.is_general(value) { self.neon("COPY", value.ty, [value]) } else { value }
    }

    pub(super) fn in_general(&mut self, value: Value) -> Value {
        if self.is_general(value) { value } else { self.make((Bank::General, value.ty), "COPY", operands![value]) }
    }

    /// As many of a NEON register's low bits as `ty` has.
    pub(super) fn low(&mut self, whole: Value, ty: Type) -> Value {
        if whole.bits() == ty.bits() {
            whole
        } else {
            self.neon("COPY", ty, [part(whole, &format!("{}sub", letter(ty.bits())))])
        }
    }

    /// A NEON register of `bits` bits that begins with `value`. The rest is unspecified.
    pub(super) fn padded(&mut self, value: Value, bits: u32) -> Value {
        let value = self.in_neon(value);
        self.enlarged(value, value.ty.with_lanes(bits / value.ty.lane_bits())).unwrap_or(value)
    }

    /// The Q register that a value is one half of, and whether that is the upper.
    pub(super) fn half_of(&mut self, half: Value) -> Option<(Value, bool)> {
        let [whole] = self.made_of(half, "G_UNMERGE_VALUES")?;
        (whole.bits() == 128 && half.bits() == 64).then_some((whole, self.definition(half)?.1 == 1))
    }

    /// A register for `count` consecutive ones of `bits` bits each.
    pub(super) fn list_register(&mut self, bits: u32, count: usize) -> Value {
        let list = self.temporary(Bank::Simd, s(bits * count as u32));
        self.set_class(list, &letter(bits).to_string().repeat(count));
        list
    }

    /// Consecutive registers of `bits` bits each.
    pub(super) fn list(&mut self, members: &[Value], bits: u32) -> Value {
        let members: Vec<_> = members.iter().map(|&member| self.padded(member, bits)).collect();
        if let [only] = members[..] {
            return only;
        }
        let list = self.list_register(bits, members.len());
        let places = members.iter().enumerate().flat_map(|(place, &member)| {
            [member.into(), Operand::SubRegIndex(format!("{}sub{place}", letter(bits)).into())]
        });
        self.emit("REG_SEQUENCE", [list.result()].into_iter().chain(places));
        list
    }
}
