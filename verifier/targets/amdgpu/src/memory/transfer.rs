//! What a memory instruction does once it has its address, which is the same in every family.

use mirtv_generic::atomics::Operation;
use mirtv_machine::{Lane, Pointer, Result, Step, Table, Value, malformed, unsupported};
use mirtv_term::Term;

use crate::NO_EMULATOR;
use crate::operands::source;

/// Which part of a register a transfer of one or two bytes uses.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Part {
    Whole,
    /// A load keeps the other half, which its last operand gives.
    Half {
        high: bool,
    },
    /// A register of 16 bits.
    Short,
}

#[derive(Clone, Copy)]
pub(super) enum Transfer {
    Load {
        bytes: u32,
        signed: bool,
        part: Part,
    },
    Store {
        bytes: u32,
        part: Part,
    },
    /// `name` is the end of the generic opcode. The operand has lanes of `lane_bits`.
    Update {
        name: &'static str,
        bytes: u32,
        lane_bits: u32,
    },
    /// The operand is the new value, with the expected one above it.
    Exchange {
        bytes: u32,
    },
}

/// The integer updates that have one name in instructions, generic opcodes and intrinsics.
pub(super) const UPDATES: [(&str, &str); 13] = [
    ("SWAP", "XCHG"),
    ("ADD", "ADD"),
    ("SUB", "SUB"),
    ("SMIN", "MIN"),
    ("UMIN", "UMIN"),
    ("SMAX", "MAX"),
    ("UMAX", "UMAX"),
    ("AND", "AND"),
    ("OR", "OR"),
    ("XOR", "XOR"),
    ("INC", "UINC_WRAP"),
    ("DEC", "UDEC_WRAP"),
    ("COND_SUB_U32", "USUB_COND"),
];

/// Those on floats, with their bytes and the bits of their lanes.
const FLOAT_UPDATES: [(&str, &str, u32, u32); 7] = [
    ("ADD_F32", "FADD", 4, 32),
    ("ADD_F64", "FADD", 8, 64),
    ("PK_ADD_F16", "FADD", 4, 16),
    ("FMIN", "FMIN", 4, 32),
    ("FMAX", "FMAX", 4, 32),
    ("MIN_F64", "FMIN", 8, 64),
    ("MAX_F64", "FMAX", 8, 64),
];

pub(super) fn add_opcodes(table: &mut Table) {
    for (half, high) in [("LO", false), ("HI", true)] {
        for (size, bytes, signed) in [("", 2, false), ("_U8", 1, false), ("_I8", 1, true)] {
            table.add(format!("G_AMDGPU_LOAD_D16_{half}{size}"), NO_EMULATOR, move |cx| {
                let pointer = cx.pointer_operand(1)?;
                Transfer::Load { bytes, signed, part: Part::Half { high } }.carry_out(cx, pointer, 0)
            });
        }
    }
    table.add("G_AMDGPU_ATOMIC_CMPXCHG", NO_EMULATOR, |cx| {
        let (pointer, bytes) = (cx.pointer_operand(1)?, cx.width(0)? / 8);
        if cx.memory_operand(false).and_then(|operand| operand.ty).is_some_and(|ty| ty.bits() != 8 * bytes)
            || bytes == 0
        {
            return unsupported("an atomic access that has not the size of its register");
        }
        Transfer::Exchange { bytes }.carry_out(cx, pointer, 2)
    });
}

/// The loads and stores of vector memory, each with what follows its family's prefix and any last suffix.
pub(super) fn plain() -> Vec<(String, &'static str, Transfer)> {
    let mut rows = Vec::new();
    let (low, high) = (Part::Half { high: false }, Part::Half { high: true });
    for (name, bytes, signed) in [("UBYTE", 1, false), ("SBYTE", 1, true), ("USHORT", 2, false), ("SSHORT", 2, true)] {
        rows.push((format!("LOAD_{name}"), "", Transfer::Load { bytes, signed, part: Part::Whole }));
    }
    for (name, bytes, signed) in [("UBYTE", 1, false), ("SBYTE", 1, true), ("SHORT", 2, false)] {
        for (half, last, part) in [("", "", low), ("_HI", "", high), ("", "_t16", Part::Short)] {
            rows.push((format!("LOAD_{name}_D16{half}"), last, Transfer::Load { bytes, signed, part }));
        }
    }
    for (name, bytes) in [("BYTE", 1), ("SHORT", 2)] {
        for (half, last, part) in [("", "", Part::Whole), ("_D16_HI", "", high), ("", "_t16", Part::Short)] {
            rows.push((format!("STORE_{name}{half}"), last, Transfer::Store { bytes, part }));
        }
    }
    for (name, bytes) in [("DWORD", 4), ("DWORDX2", 8), ("DWORDX3", 12), ("DWORDX4", 16)] {
        rows.push((format!("LOAD_{name}"), "", Transfer::Load { bytes, signed: false, part: Part::Whole }));
        rows.push((format!("STORE_{name}"), "", Transfer::Store { bytes, part: Part::Whole }));
    }
    rows
}

/// As [`plain`], with the atomic operations and their forms that return.
pub(super) fn all() -> Vec<(String, &'static str, Transfer)> {
    let mut atomics = Vec::new();
    for (size, bytes) in [("", 4), ("_X2", 8)] {
        atomics.push((format!("CMPSWAP{size}"), Transfer::Exchange { bytes }));
        let updates = UPDATES.into_iter().chain([("CSUB", "USUB_SAT")]);
        for (own, name) in updates.filter(|(_, name)| bytes == 4 || !name.starts_with("USUB")) {
            atomics.push((format!("{own}{size}"), Transfer::Update { name, bytes, lane_bits: 8 * bytes }));
        }
    }
    atomics.extend(
        FLOAT_UPDATES.map(|(own, name, bytes, lane_bits)| (own.into(), Transfer::Update { name, bytes, lane_bits })),
    );
    let forms = atomics
        .into_iter()
        .flat_map(|(name, transfer)| ["", "_RTN"].map(|last| (format!("ATOMIC_{name}"), last, transfer)));
    plain().into_iter().chain(forms).collect()
}

/// A register operand of `width` bits, with its poison.
pub(super) fn sized<'a>(cx: &mut Step<'_, 'a>, index: usize, width: u32) -> Result<Value<'a>> {
    match cx.value(index)? {
        value if value.width() == width => Ok(value),
        _ => malformed(format!("operand {index} of {} is not {width} bits wide", cx.instruction.opcode)),
    }
}

/// A 32-bit part of an address: a register, a number or a stack object.
pub(super) fn word<'a>(cx: &mut Step<'_, 'a>, index: usize) -> Result<Term<'a>> {
    source(cx, index, 32)
}

impl Transfer {
    pub fn has_data(self) -> bool {
        !matches!(self, Transfer::Load { .. })
    }

    pub fn is_atomic(self) -> bool {
        matches!(self, Transfer::Update { .. } | Transfer::Exchange { .. })
    }

    pub fn bytes(self) -> u32 {
        let (Transfer::Load { bytes, .. }
        | Transfer::Store { bytes, .. }
        | Transfer::Update { bytes, .. }
        | Transfer::Exchange { bytes }) = self;
        bytes
    }

    /// The cache policy in operand `index`, less the bit that makes an atomic operation return.
    pub fn policy(self, cx: &Step, index: usize) -> Result<i64> {
        /// On gfx1250: the offset is scaled by the size of the access.
        const SCALED: i64 = 1 << 11;
        let policy = cx.imm(index)?;
        if policy & SCALED != 0 || self.is_atomic() && (policy & 1 != 0) != (cx.instruction.defs > 0) {
            return unsupported(format!("{} with the cache policy {policy}", cx.instruction.opcode));
        }
        let policy = policy & !i64::from(self.is_atomic());
        cx.set_policy(policy as u8);
        Ok(policy)
    }

    /// The bits of operand `index` that go to memory.
    pub fn data<'a>(self, cx: &mut Step<'_, 'a>, index: usize) -> Result<Value<'a>> {
        let bits = 8 * self.bytes();
        Ok(match self {
            Transfer::Store { part: Part::Short, .. } => sized(cx, index, 16)?.extract(0, bits),
            Transfer::Store { part: Part::Half { high: true }, .. } => sized(cx, index, 32)?.extract(16, bits),
            Transfer::Exchange { .. } => sized(cx, index, 2 * bits)?,
            _ => sized(cx, index, bits.max(32))?.extract(0, bits),
        })
    }

    /// Defines the result, if there is one, from what memory held.
    pub fn define<'a>(self, cx: &mut Step<'_, 'a>, held: Value<'a>) -> Result<()> {
        let extended = |width: u32, signed: bool| held.map(|bits| bits.extend(width.max(bits.width()), signed));
        let result = match self {
            Transfer::Load { signed, part: Part::Whole, .. } => extended(32, signed),
            Transfer::Load { signed, part: Part::Short, .. } => extended(16, signed),
            Transfer::Load { signed, part: Part::Half { high }, .. } => {
                sized(cx, cx.explicit_operands().saturating_sub(1), 32)?
                    .insert(16 * u32::from(high), extended(16, signed))
            }
            _ if cx.instruction.defs == 0 => return Ok(()),
            // A buffer's compare-and-swap has one register for its operand and its result.
            Transfer::Exchange { .. } if cx.width(0)? == 2 * held.width() => {
                Value::concat(&[held, cx.choose(held.width()).into()])
            }
            _ => held,
        };
        cx.define_value(0, result)
    }

    /// `data` is the index of the operand that a load lacks. Orderings are those of the memory operand, from which a
    /// later pass makes the waits and cache controls.
    pub fn carry_out<'a>(self, cx: &mut Step<'_, 'a>, pointer: Pointer<'a>, data: usize) -> Result<()> {
        let strength = cx.stated_strength();
        let held = match self {
            Transfer::Load { bytes, .. } => cx.load_value(pointer, bytes, strength)?,
            Transfer::Store { .. } => {
                let value = self.data(cx, data)?;
                return cx.store_value(pointer, value, strength);
            }
            Transfer::Update { name, lane_bits, .. } => {
                let lanes: Vec<Lane> = self.data(cx, data)?.lanes(lane_bits);
                let (_, operation) = Operation::all().find(|found| found.0 == name).expect("a generic update");
                operation.carry_out(cx, pointer, &lanes)?.into()
            }
            Transfer::Exchange { bytes } => {
                let (both, bits) = (self.data(cx, data)?, 8 * bytes);
                cx.exchange(pointer, (both.extract(bits, bits), both.extract(0, bits)), strength)?.into()
            }
        };
        self.define(cx, held)
    }
}
