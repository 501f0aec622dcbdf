//! Short ways to write AArch64 instructions.

use mirtv_ir::{Flags, Instruction, Operand, RegFlags, Type};

use crate::banks::aarch64::Bank;
use crate::edit::{Builder, Immediate, Value, physical};
use crate::types::{S64, Shape};

/// What can stand as an operand in [`operands`].
pub(super) trait Argument {
    fn operand(self) -> Operand;
}

macro_rules! arguments {
    ($($ty:ty: $make:expr;)*) => {$(
        impl Argument for $ty {
            fn operand(self) -> Operand {
                $make(self)
            }
        }
    )*};
}

arguments! {
    Operand: std::convert::identity;
    Value: Operand::from;
    Immediate: Operand::from;
    i64: Operand::Imm;
    i32: |number| Operand::Imm(i64::from(number));
    u32: |number| Operand::Imm(i64::from(number));
    bool: |flag| Operand::Imm(i64::from(flag));
}

/// A list of registers, numbers and other operands.
macro_rules! operands {
    ($($item:expr),* $(,)?) => { vec![$($crate::select::emit::Argument::operand($item)),*] };
}
pub(super) use operands;

pub(super) fn sets_flags() -> Operand {
    physical("nzcv", RegFlags::DEF | RegFlags::IMPLICIT)
}

pub(super) fn reads_flags() -> Operand {
    physical("nzcv", RegFlags::IMPLICIT)
}

pub(super) fn zero_register(bits: u32) -> Operand {
    physical(if bits == 64 { "xzr" } else { "wzr" }, RegFlags::empty())
}

/// A use of a part of a register, such as `sub_32`.
pub(super) fn part(value: Value, name: &str) -> Operand {
    let mut operand = Operand::from(value);
    if let Operand::Reg(register) = &mut operand {
        register.sub = Some(name.into());
    }
    operand
}

/// The name of the low part of a SIMD register that has this size.
pub(super) fn low_part(bits: u32) -> Option<&'static str> {
    [(8, "bsub"), (16, "hsub"), (32, "ssub"), (64, "dsub")].iter().find(|part| part.0 == bits).map(|part| part.1)
}

/// For an instruction that rounds as the control register says. Nothing looks at the exceptions that it raises.
pub(super) fn rounds(instruction: &mut Instruction) {
    instruction.flags |= Flags::NOFPEXCEPT;
    instruction.operands.push(physical("fpcr", RegFlags::IMPLICIT));
}

impl Builder<'_> {
    pub(super) fn file_of(&self, value: Value) -> Option<Bank> {
        Bank::of(self.function(), value.register)
    }

    /// `W` or `X`, for a value in a general register.
    pub(super) fn general(&self, value: Value) -> Option<char> {
        let is_general = self.file_of(value) == Some(Bank::General) && !value.ty.is_vector();
        [(32, 'W'), (64, 'X')].into_iter().find(|size| is_general && size.0 == value.bits()).map(|size| size.1)
    }

    /// `B`, `H`, `S`, `D` or `Q`, for a value in a SIMD register.
    pub(super) fn simd(&self, value: Value) -> Option<char> {
        let sizes = [(8, 'B'), (16, 'H'), (32, 'S'), (64, 'D'), (128, 'Q')];
        let is_simd = self.file_of(value) == Some(Bank::Simd);
        sizes.into_iter().find(|size| is_simd && size.0 == value.bits()).map(|size| size.1)
    }

    pub(super) fn temporary(&mut self, bank: Bank, ty: Type) -> Value {
        self.use_bank(bank.name());
        self.register(ty)
    }

    /// An instruction that defines `result`.
    pub(super) fn set(&mut self, result: Value, opcode: &str, inputs: Vec<Operand>) -> &mut Instruction {
        self.emit(opcode, [result.result()].into_iter().chain(inputs))
    }

    /// As [`Builder::set`], for the end of a rule.
    pub(super) fn give(&mut self, result: Value, opcode: &str, inputs: Vec<Operand>) -> Option<()> {
        self.set(result, opcode, inputs);
        Some(())
    }

    /// An instruction with a new result.
    pub(super) fn make(&mut self, (bank, ty): (Bank, Type), opcode: &str, inputs: Vec<Operand>) -> Value {
        let result = self.temporary(bank, ty);
        self.set(result, opcode, inputs);
        result
    }

    /// A register of type `ty`, in the same bank, whose low bits are `value`. The others are unspecified.
    pub(super) fn enlarged(&mut self, value: Value, ty: Type) -> Option<Value> {
        if value.bits() == ty.bits() {
            return Some(value);
        }
        let bank = self.file_of(value)?;
        let name = if bank == Bank::General { "sub_32" } else { low_part(value.bits())? };
        let rest = self.make((bank, ty), "IMPLICIT_DEF", Vec::new());
        Some(self.make((bank, ty), "INSERT_SUBREG", operands![rest, value, Operand::SubRegIndex(name.into())]))
    }

    /// A general register's value in one of `bits` bits: its low half, or with unspecified bits above it.
    pub(super) fn sized(&mut self, value: Value, bits: u32) -> Option<Value> {
        match (self.general(value)?, bits) {
            ('X', 32) => Some(self.make((Bank::General, crate::types::S32), "COPY", vec![part(value, "sub_32")])),
            ('W', 64) => self.enlarged(value, S64),
            _ => Some(value),
        }
    }

    /// A scalar constant's value, with its sign extended.
    pub(super) fn number(&mut self, value: Value) -> Option<i64> {
        let unused = 64u32.checked_sub(value.bits())?;
        Some(((u64::try_from(self.constant_of(value)?).ok()? << unused) as i64) >> unused)
    }

    /// For an operand that may be the zero register.
    pub(super) fn or_zero(&mut self, value: Value) -> Operand {
        let is_zero = self.general(value).is_some() && self.number(value) == Some(0);
        if is_zero { zero_register(value.bits()) } else { value.into() }
    }

    /// The operands of a value's definition, if that is one of `opcodes` and has `N`.
    pub(super) fn made_of<const N: usize>(&mut self, value: Value, opcodes: &str) -> Option<[Value; N]> {
        self.computed_by(value, opcodes)?.1.try_into().ok()
    }
}
