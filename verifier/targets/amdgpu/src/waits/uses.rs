//! That no instruction meets a claim of an operation in flight.

use mirtv_ir::{Instruction, MemFlags, Operand, RegFlags, RegOperand};
use mirtv_machine::{Breach, Register, is_def, register_operands};

use super::counters;
use super::flight::{Flight, State};
use super::roles::{self, Role, is_implicit, is_named, is_vector, starts_with_any};
use super::traffic::{self, Claim};
use super::unmodelled;
use crate::chip::Chip;

const READ: &str = "a register is read while a load of it is in flight";
const OVERWRITTEN: &str = "a register is written while a load of it is in flight";
const PULLED_AWAY: &str = "a register is written before an export or a store has read it";
const INHERITED: &str = "a register is used while a caller's load of it may be in flight";

pub(super) fn breaches(flight: &Flight) -> Vec<Breach> {
    let mut found = Vec::new();
    for block in flight.blocks() {
        flight.run(block, |instruction, state| {
            if !roles::is_silent(instruction) {
                found.extend(registers(flight, instruction, state));
                found.extend(other_half(flight, instruction, state));
                found.extend(others(flight.chip, instruction, state));
            }
        });
    }
    found
}

/// Whether the processor reads or writes the operand as it runs the instruction.
fn is_real(instruction: &Instruction, operand: &RegOperand) -> bool {
    if !is_def(operand) && operand.flags.contains(RegFlags::UNDEF) {
        return false;
    } else if !is_implicit(operand) {
        return !is_other_half(instruction, operand);
    }
    // An implicit general register is only there for liveness, unless `m0` picks from it.
    let is_indexed =
        || traffic::family(instruction).is_none() && register_operands(instruction).any(|other| is_named(other, "m0"));
    let is_general = is_vector(operand) || is_named(operand, "sgpr");
    !roles::is_call(instruction)
        && !roles::is_return(instruction)
        && (!is_general || is_indexed() || starts_with_any(instruction, &["INLINEASM", "V_INDIRECT", "S_INDIRECT"]))
}

/// A load of half a register names the whole as its last operand, and does not read it.
fn is_other_half(instruction: &Instruction, operand: &RegOperand) -> bool {
    let last = instruction.operands.iter().rfind(|it| !matches!(it, Operand::Reg(it) if is_implicit(it)));
    instruction.defs > 0
        && instruction.opcode.contains("_D16")
        && traffic::family(instruction).is_some()
        && matches!(last, Some(Operand::Reg(last)) if std::ptr::eq(last, operand))
}

fn registers(flight: &Flight, instruction: &Instruction, state: &State) -> Option<Breach> {
    let path = traffic::path(flight.chip, instruction);
    let broken = |operand: &RegOperand, register: &Register| {
        let meets = |claimed| register.parts.iter().any(|part| part.overlaps(claimed));
        let is_loadable = is_vector(operand) || is_named(operand, "sgpr") || is_named(operand, "vcc");
        let inherited =
            (state.has_callers_loads() && is_loadable && register.units().next().is_some()).then_some(INHERITED);
        inherited.or_else(|| {
            state.claims().find_map(|claim| match claim {
                Claim::Writes(part, _) if !is_def(operand) && meets(part) => Some(READ),
                Claim::Writes(part, theirs) if (path.is_none() || path != *theirs) && meets(part) => Some(OVERWRITTEN),
                Claim::Reads(part) if is_def(operand) && meets(part) => Some(PULLED_AWAY),
                _ => None,
            })
        })
    };
    // Sources come first, since a stale one says more.
    let mut operands: Vec<_> = flight.program.physical(instruction).filter(|it| is_real(instruction, it.0)).collect();
    operands.sort_by_key(|operand| is_def(operand.0));
    let (rule, name) =
        operands.into_iter().find_map(|(operand, name, register)| Some((broken(operand, register)?, name)))?;
    // On a few processors it is not known which samples keep their order.
    let may_be_ordered = rule == OVERWRITTEN
        && flight.chip.generation == 11
        && path.is_none()
        && instruction.opcode.starts_with("IMAGE_SAMPLE");
    Some(if may_be_ordered { Breach::doubt } else { Breach::fault }(instruction, rule).about(name.clone()))
}

/// On gfx11 a load of half a register may write the other half back as it found it.
fn other_half(flight: &Flight, instruction: &Instruction, state: &State) -> Option<Breach> {
    let is_loaded =
        |unit| state.claims().any(|claim| matches!(claim, Claim::Writes(part, _) if part.unit == Some(unit)));
    let mut results = flight.program.physical(instruction).take(instruction.defs).filter(|it| is_vector(it.0));
    (flight.chip.generation == 11
        && instruction.opcode.starts_with("V_")
        && results.any(|it| it.2.width() == 16 && it.2.units().any(is_loaded)))
    .then(|| Breach::doubt(instruction, "half a register is written while a load of the other half is in flight"))
}

/// Whether a wave may come to a barrier with accesses in flight. Otherwise one that faults cannot be run again.
fn backs_off_barriers(chip: Chip) -> bool {
    chip.generation >= 10
        || super::memory_model::is_accelerator(chip)
        || chip.has_feature("back-off-barrier")
        || chip.has_feature("auto-waitcnt-before-barrier")
}

fn others(chip: Chip, instruction: &Instruction, state: &State) -> Option<Breach> {
    let has = |wanted: &Claim| state.claims().any(|claim| claim == wanted);
    let overtakes = || {
        let stores = instruction.memory.iter().filter(|access| access.flags.contains(MemFlags::STORE));
        stores.filter_map(traffic::pointer).any(|pointer| has(&Claim::ReadsThrough(pointer.clone())))
    };
    // `S_ALLOC_VGPR` waits by itself.
    let releases = roles::releases_registers(chip, instruction) && instruction.opcode == "S_SENDMSG";
    let released_early = "the wave gives up its registers while a store to scratch memory is in flight";
    Some(match () {
        _ if counters::is_wait(instruction) && roles::role(chip, instruction) != Role::Wait => {
            unmodelled(instruction, "a wait whose operands are not understood")
        }
        _ if traffic::family(instruction).is_none() && !instruction.memory.is_empty() && !is_uncounted(instruction) => {
            unmodelled(instruction, "an access whose counter is not known")
        }
        _ if roles::is_return(instruction) && !state.is_quiet() => {
            Breach::fault(instruction, "the function returns with an access in flight")
        }
        _ if instruction.opcode == "S_BARRIER" && !backs_off_barriers(chip) && !state.is_quiet() => {
            Breach::doubt(instruction, "a barrier is reached with an access in flight")
        }
        _ if traffic::may_reach_lds(chip, instruction) && has(&Claim::WritesLds) => {
            Breach::doubt(instruction, "LDS is accessed while a load into it is in flight")
        }
        _ if overtakes() => Breach::doubt(instruction, "a store may overtake a scalar load through the same pointer"),
        _ if releases && has(&Claim::WritesScratch(true)) => Breach::fault(instruction, released_early),
        _ if releases && has(&Claim::WritesScratch(false)) => Breach::doubt(instruction, released_early),
        _ => return None,
    })
}

/// It has a memory operand, and leaves nothing to wait for.
fn is_uncounted(instruction: &Instruction) -> bool {
    roles::is_call(instruction)
        || starts_with_any(instruction, &["INLINEASM", "S_PREFETCH_", "S_BUFFER_PREFETCH_", "S_BARRIER", "BUFFER_"])
}
