//! The counters of operations in flight, and the instructions that wait for them to fall.

use mirtv_ir::{Instruction, Operand, Reg};
use smallvec::{SmallVec, smallvec};

use crate::chip::Chip;

/// As gfx12 has them. Earlier processors count several of these as one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Counter {
    /// `vmcnt`.
    Load,
    /// `vscnt`.
    Store,
    Sample,
    Ray,
    /// `lgkmcnt`.
    Local,
    Scalar,
    /// `expcnt`.
    Export,
    /// No processor has this one: the loads among [`Counter::Load`] that write to LDS.
    Transfer,
}

impl Counter {
    pub const ALL: [Counter; 8] = {
        use Counter::{Export, Load, Local, Ray, Sample, Scalar, Store, Transfer};
        [Load, Store, Sample, Ray, Local, Scalar, Export, Transfer]
    };

    /// The counter that stands for this one on `chip`.
    pub fn on(self, chip: Chip) -> Counter {
        match self {
            Counter::Store if chip.generation < 10 => Counter::Load,
            Counter::Sample | Counter::Ray if chip.generation < 12 => Counter::Load,
            Counter::Scalar if chip.generation < 12 => Counter::Local,
            _ => self,
        }
    }
}

/// That a counter is `most` or less.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Limit {
    pub counter: Counter,
    pub most: u8,
}

pub(super) type Limits = SmallVec<[Limit; 3]>;

/// Whether the instruction waits for a counter. Those of the ALU's own pipeline are another matter.
pub(super) fn is_wait(instruction: &Instruction) -> bool {
    let opcode = instruction.opcode.as_str();
    opcode.starts_with("S_WAIT") && opcode.contains("CNT") && opcode != "S_WAITCNT_DEPCTR"
}

/// Whether it is the memory legalizer's, and so is yet to be dropped or made a real one.
pub(super) fn is_soft(instruction: &Instruction) -> bool {
    is_wait(instruction) && (instruction.opcode.ends_with("_soft") || instruction.opcode.ends_with("_lds_direct"))
}

/// What a wait waits for, if that is known.
pub(super) fn limits(chip: Chip, instruction: &Instruction) -> Option<Limits> {
    let opcode = instruction.opcode.strip_prefix("S_WAIT")?.trim_end_matches("_soft");
    let bits = match &instruction.operands[..] {
        [] if opcode == "CNT_lds_direct" => return Some(smallvec![Limit { counter: Counter::Transfer, most: 0 }]),
        &[Operand::Imm(bits)] => bits,
        [Operand::Reg(added), Operand::Imm(bits)] if added.reg == Reg::Physical("sgpr_null".into()) => *bits,
        _ => return None,
    };
    // A field of all ones waits for nothing.
    let field = |counter: Counter, bits: i64, width: u32| {
        let all = (1 << width) - 1;
        (bits & all != all).then_some(Limit { counter, most: (bits & all) as u8 })
    };
    let (load, local, export) = (Counter::Load, Counter::Local, Counter::Export);
    let fields = match (opcode, chip.generation) {
        ("CNT", ..=8) => [field(load, bits, 4), field(export, bits >> 4, 3), field(local, bits >> 8, 4)],
        ("CNT", generation @ (9 | 10)) => [
            field(load, bits & 15 | bits >> 10 & 0x30, 6),
            field(export, bits >> 4, 3),
            field(local, bits >> 8, if generation == 9 { 4 } else { 6 }),
        ],
        ("CNT", 11) => [field(load, bits >> 10, 6), field(export, bits, 3), field(local, bits >> 4, 6)],
        ("CNT_VMCNT", 10 | 11) | ("_LOADCNT", 12) => [field(load, bits, 6), None, None],
        ("CNT_VSCNT", 10 | 11) | ("_STORECNT", 12) => [field(Counter::Store, bits, 6), None, None],
        ("CNT_LGKMCNT", 10 | 11) | ("_DSCNT", 12) => [field(local, bits, 6), None, None],
        ("CNT_EXPCNT", 10 | 11) | ("_EXPCNT", 12) => [field(export, bits, 3), None, None],
        ("_SAMPLECNT", 12) => [field(Counter::Sample, bits, 6), None, None],
        ("_BVHCNT", 12) => [field(Counter::Ray, bits, 3), None, None],
        ("_KMCNT", 12) => [field(Counter::Scalar, bits, 5), None, None],
        ("_LOADCNT_DSCNT", 12) => [field(load, bits >> 8, 6), field(local, bits, 6), None],
        ("_STORECNT_DSCNT", 12) => [field(Counter::Store, bits >> 8, 6), field(local, bits, 6), None],
        _ => return None,
    };
    Some(fields.into_iter().flatten().collect())
}

/// The wait that an interpolation has in its last operand.
pub(super) fn built_in(instruction: &Instruction) -> Option<Limit> {
    let has_one = instruction.opcode.starts_with("V_INTERP_") && instruction.opcode.contains("_inreg");
    let (_, most) = super::roles::immediates(instruction).next_back().filter(|_| has_one)?;
    (0..7).contains(&most).then_some(Limit { counter: Counter::Export, most: most as u8 })
}
