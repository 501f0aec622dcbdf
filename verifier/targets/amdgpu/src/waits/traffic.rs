//! What an instruction puts in flight: the counters that it raises, and what it has yet to read or write.

use mirtv_ir::{Instruction, MemFlags, MemOperand, Name, Operand, RegOperand};
use mirtv_machine::{Part, Program, is_def};
use smallvec::SmallVec;

use super::counters::Counter;
use super::roles::{immediates, is_implicit, is_named, is_vector, starts_with_any};
use crate::chip::Chip;
use crate::memory::spaces::{FLAT, LOCAL, PRIVATE};
use crate::registers::EXEC;

/// The part of the processor that serves an instruction after the wave has gone on.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Family {
    /// Buffers, images, and the global and scratch instructions.
    Vector,
    Flat,
    Local,
    Region,
    /// Loads of parameters from LDS.
    Parameter,
    Export,
    /// Scalar memory, clocks and messages.
    Scalar,
}

/// The operations of one queue and one counter complete in order.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Queue {
    Vector,
    Local,
    Region,
    Parameter,
    PositionExport,
    ParameterExport,
    OtherExport,
}

/// Results that come by one path reach their registers in order.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Path {
    Plain,
    Sampler,
    Ray,
    Local,
}

/// What an operation in flight has yet to do.
#[derive(Clone, PartialEq, Eq)]
pub(super) enum Claim {
    Writes(Part, Option<Path>),
    Reads(Part),
    WritesLds,
    /// `true` if that is sure.
    WritesScratch(bool),
    /// A scalar load through this value of the LLVM IR.
    ReadsThrough(Name),
}

/// An operation, as one counter sees it.
pub(super) struct Operation {
    pub counter: Counter,
    /// `None` if any other may overtake it.
    pub queue: Option<Queue>,
    pub claims: Vec<Claim>,
    /// A function may return while it is in flight.
    pub is_idle: bool,
}

#[rustfmt::skip]
const SCALAR: [&str; 15] = [
    "S_LOAD_", "S_BUFFER_LOAD_", "S_STORE_", "S_BUFFER_STORE_", "S_SCRATCH_", "S_ATOMIC_", "S_BUFFER_ATOMIC_", "S_DCACHE_",
    "S_GL1_INV", "S_MEMTIME", "S_MEMREALTIME", "S_SENDMSG", "S_GET_BARRIER_STATE", "S_BARRIER_SIGNAL_ISFIRST",
    "S_GET_WAVEID_IN_WORKGROUP",
];
const PARAMETER: [&str; 4] = ["LDS_PARAM_LOAD", "LDS_DIRECT_LOAD", "DS_PARAM_LOAD", "DS_DIRECT_LOAD"];
const ALWAYS_REGION: [&str; 4] = ["DS_GWS_", "DS_ORDERED_COUNT", "DS_ADD_GS_REG", "DS_SUB_GS_REG"];
const VECTOR: [&str; 5] = ["BUFFER_", "TBUFFER_", "IMAGE_", "GLOBAL_", "SCRATCH_"];
const SAMPLING: [&str; 4] = ["IMAGE_SAMPLE", "IMAGE_GATHER", "IMAGE_GET_LOD", "IMAGE_MSAA_LOAD"];
/// These take effect in order with later accesses, and raise no counter that code may count on.
const UNCOUNTED: [&str; 4] = ["BUFFER_WBINVL1", "BUFFER_GL", "BUFFER_INV", "DS_NOP"];

pub(super) fn family(instruction: &Instruction) -> Option<Family> {
    let is = |prefixes: &[&str]| starts_with_any(instruction, prefixes);
    Some(match () {
        _ if is(&["V_"]) || is(&UNCOUNTED) => return None,
        _ if is(&SCALAR) => Family::Scalar,
        _ if is(&VECTOR) => Family::Vector,
        _ if is(&["FLAT_"]) => Family::Flat,
        _ if is(&PARAMETER) => Family::Parameter,
        _ if is(&["EXP"]) => Family::Export,
        _ if !is(&["DS_"]) => return None,
        // The bit that picks the region follows the offset.
        _ if is(&ALWAYS_REGION) || immediates(instruction).skip(1).last().is_some_and(|gds| gds.1 != 0) => {
            Family::Region
        }
        _ => Family::Local,
    })
}

/// Whether it loads from vector memory into LDS.
pub(super) fn is_transfer(instruction: &Instruction) -> bool {
    family(instruction) == Some(Family::Vector)
        && instruction.opcode.contains("_LOAD_")
        && instruction.opcode.contains("_LDS")
}

/// Whether a memory operand names one of these address spaces, or none says anything.
fn may_reach(instruction: &Instruction, test: impl Fn(u32) -> bool) -> bool {
    instruction.memory.is_empty() || instruction.memory.iter().any(|access| test(access.address_space))
}

pub(super) fn may_reach_lds(chip: Chip, instruction: &Instruction) -> bool {
    match family(instruction) {
        Some(Family::Local) => !starts_with_any(instruction, &["DS_SWIZZLE", "DS_PERMUTE", "DS_BPERMUTE"]),
        // A group that is split among compute units has no LDS.
        Some(Family::Flat) => !chip.has_feature("tgsplit") && may_reach(instruction, |it| [FLAT, LOCAL].contains(&it)),
        _ => false,
    }
}

/// How its result comes, if that keeps it behind earlier results that came so.
pub(super) fn path(chip: Chip, instruction: &Instruction) -> Option<Path> {
    match family(instruction)? {
        Family::Local => Some(Path::Local),
        Family::Vector => vector_path(chip, instruction),
        _ => None,
    }
}

fn vector_path(chip: Chip, instruction: &Instruction) -> Option<Path> {
    match () {
        _ if chip.generation >= 12 => None,
        _ if instruction.opcode.starts_with("IMAGE_BVH") => Some(Path::Ray),
        // These processors may serve a sample as if it were a plain load.
        _ if instruction.opcode.starts_with("IMAGE_SAMPLE")
            && ["gfx1150", "gfx1151", "gfx1152"].contains(&chip.name) =>
        {
            None
        }
        _ if starts_with_any(instruction, &SAMPLING) => Some(Path::Sampler),
        _ => Some(Path::Plain),
    }
}

fn vector_counter(instruction: &Instruction) -> Counter {
    let opcode = instruction.opcode.as_str();
    let writes = ["_STORE", "_ATOMIC", "GLOBAL_WB"].iter().any(|word| opcode.contains(word));
    match () {
        _ if writes && instruction.defs == 0 => Counter::Store,
        _ if opcode.starts_with("IMAGE_BVH") => Counter::Ray,
        _ if starts_with_any(instruction, &SAMPLING) => Counter::Sample,
        _ => Counter::Load,
    }
}

/// The value of the LLVM IR that an access goes through.
pub(super) fn pointer(access: &MemOperand) -> Option<&Name> {
    access.spelling.0.pointer.as_ref().filter(|name| name.starts_with('%'))
}

struct Issue<'i> {
    program: &'i Program<'i>,
    chip: Chip<'i>,
    instruction: &'i Instruction,
}

pub(super) fn operations(program: &Program, chip: Chip, instruction: &Instruction) -> SmallVec<[Operation; 2]> {
    let (issue, mut all) = (Issue { program, chip, instruction }, SmallVec::new());
    match family(instruction) {
        None => {}
        Some(Family::Vector) => {
            all.push(issue.vector(Some(Queue::Vector)));
            let has_data = ["_STORE", "_ATOMIC"].iter().any(|word| instruction.opcode.contains(word));
            if chip.generation == 6 && has_data {
                let data = |operand: &RegOperand| instruction.operands.first() == Some(&Operand::Reg(operand.clone()));
                all.push(issue.on(Counter::Export, Some(Queue::Vector), issue.parts(data).map(Claim::Reads).collect()));
            }
        }
        Some(Family::Flat) => {
            let (is_local, is_vector) = (may_reach_lds(chip, instruction), may_reach(instruction, |it| it != LOCAL));
            // Before gfx10, the counter of the memory that the address is not in may fall at once.
            let is_ordered = chip.generation >= 10 || is_local != is_vector;
            all.extend(is_vector.then(|| issue.vector(is_ordered.then_some(Queue::Vector))));
            all.extend(
                is_local.then(|| issue.on(Counter::Local, is_ordered.then_some(Queue::Local), issue.results(None))),
            );
        }
        Some(Family::Local) => all.push(issue.on(Counter::Local, Some(Queue::Local), issue.results(Some(Path::Local)))),
        Some(Family::Region) => {
            all.push(issue.on(Counter::Local, Some(Queue::Region), issue.results(None)));
            all.push(issue.on(Counter::Export, Some(Queue::Region), issue.late_reads()));
        }
        Some(Family::Parameter) => all.push(issue.on(Counter::Export, Some(Queue::Parameter), issue.results(None))),
        Some(Family::Export) => {
            let queue = match immediates(instruction).next().map(|target| target.1) {
                Some(12..=16) => Queue::PositionExport,
                Some(32..=63) => Queue::ParameterExport,
                _ => Queue::OtherExport,
            };
            all.push(issue.on(Counter::Export, Some(queue), issue.late_reads()));
        }
        Some(Family::Scalar) => all.push(issue.scalar()),
    }
    all
}

impl Issue<'_> {
    fn on(&self, counter: Counter, queue: Option<Queue>, claims: Vec<Claim>) -> Operation {
        Operation {
            counter: counter.on(self.chip),
            queue,
            claims,
            is_idle: ["GLOBAL_INV", "S_DCACHE_WB"].contains(&self.instruction.opcode.as_str()),
        }
    }

    fn parts(&self, test: impl Fn(&RegOperand) -> bool) -> impl Iterator<Item = Part> {
        let operands = self.program.physical(self.instruction).filter(move |operand| test(operand.0));
        operands.flat_map(|operand| operand.2.parts.iter().copied())
    }

    /// An implicit definition of any other register is only there for liveness.
    fn results(&self, path: Option<Path>) -> Vec<Claim> {
        let is_result = |it: &RegOperand| is_def(it) && (!is_implicit(it) || is_named(it, "scc"));
        self.parts(is_result).map(|part| Claim::Writes(part, path)).collect()
    }

    /// It reads its sources and `exec` only once its turn has come.
    fn late_reads(&self) -> Vec<Claim> {
        let is_source = |it: &RegOperand| {
            is_vector(it) && !is_def(it) && !is_implicit(it) && !it.flags.contains(mirtv_ir::RegFlags::UNDEF)
        };
        self.parts(is_source).chain([Part { unit: Some(EXEC), low: 0, width: 64 }]).map(Claim::Reads).collect()
    }

    fn vector(&self, queue: Option<Queue>) -> Operation {
        let (instruction, counter) = (self.instruction, vector_counter(self.instruction));
        let mut claims = self.results(vector_path(self.chip, instruction));
        claims.extend(is_transfer(instruction).then_some(Claim::WritesLds));
        if counter == Counter::Store && self.chip.generation >= 11 {
            let is_sure = instruction.opcode.starts_with("SCRATCH_");
            let is_flat = instruction.opcode.starts_with("FLAT_");
            if is_sure || is_flat && may_reach(instruction, |it| [FLAT, PRIVATE].contains(&it)) {
                claims.push(Claim::WritesScratch(is_sure));
            }
        }
        self.on(counter, queue, claims)
    }

    fn scalar(&self) -> Operation {
        let mut claims = self.results(None);
        let changing = self.instruction.memory.iter().filter(|access| !access.flags.contains(MemFlags::INVARIANT));
        claims.extend(changing.filter_map(pointer).cloned().map(Claim::ReadsThrough));
        self.on(Counter::Scalar, None, claims)
    }
}
