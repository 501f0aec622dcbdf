//! The wait states that code must leave between two instructions, where GCN and CDNA do not check the dependency.

use std::collections::BTreeSet;

use mirtv_ir::{BlockId, Instruction, Operand, RegFlags, RegOperand};
use mirtv_machine::{Breach, Part, Program, Register, is_def};

use super::roles::{self, immediates, is_implicit, is_named, is_vector, starts_with_any};
use super::traffic::{self, Family};
use crate::chip::Chip;
use crate::registers::{EXEC, M0, VCC};

/// The earlier of the two instructions.
enum Cause {
    /// The vector ALU writes one of these.
    VectorWrite(Vec<Part>),
    ScalarWrite(Vec<Part>),
    /// A store of more than 64 bits takes its data from one of these.
    WideStore(Vec<Part>),
    /// A write of the hardware register with this number.
    SetRegister(i64),
}

struct Hazard {
    cause: Cause,
    wait_states: u32,
    rule: &'static str,
}

/// How many an instruction fills. Assembly may be empty.
pub(super) fn wait_states(instruction: &Instruction) -> u32 {
    match (instruction.opcode.as_str(), instruction.operands.first()) {
        ("S_NOP", Some(&Operand::Imm(more))) => 1 + (more & 15) as u32,
        _ => u32::from(!roles::is_silent(instruction) && !instruction.opcode.starts_with("INLINEASM")),
    }
}

fn hardware_register(instruction: &Instruction) -> Option<i64> {
    Some(immediates(instruction).next_back()?.1 & 63)
}

fn hazards(program: &Program, chip: Chip, instruction: &Instruction) -> Vec<Hazard> {
    let (generation, family, mut all) = (chip.generation, traffic::family(instruction), Vec::new());
    let is = |prefixes: &[&str]| starts_with_any(instruction, prefixes);
    let whole = |unit| vec![Part { unit: Some(unit), low: 0, width: 64 }];
    let sources = |test: &dyn Fn(&RegOperand) -> bool| -> Vec<Part> {
        let is_source =
            |it: &RegOperand| !is_def(it) && !is_implicit(it) && !it.flags.contains(RegFlags::UNDEF) && test(it);
        program.physical(instruction).filter(|it| is_source(it.0)).flat_map(|it| it.2.parts.iter().copied()).collect()
    };
    let scalars = || Cause::VectorWrite(sources(&|it| !is_vector(it)));
    let mut add = |wait_states, cause, rule| all.push(Hazard { cause, wait_states, rule });
    if generation >= 8 && matches!(family, Some(Family::Vector | Family::Flat)) {
        add(5, scalars(), "a vector access reads a scalar register too soon after the vector ALU wrote it");
    }
    if generation == 6 && is(&["S_LOAD_", "S_BUFFER_LOAD_"]) {
        add(4, scalars(), "a scalar load reads a register too soon after the vector ALU wrote it");
    }
    if let (true, Some(Operand::Reg(lane))) = (is(&["V_READLANE_B32", "V_WRITELANE_B32"]), instruction.operands.get(2))
    {
        let cause = Cause::VectorWrite(sources(&|it| std::ptr::eq(it, lane)));
        add(4, cause, "a lane is picked by a register too soon after the vector ALU wrote it");
    }
    if is(&["V_DIV_FMAS"]) {
        add(4, Cause::VectorWrite(whole(VCC)), "V_DIV_FMAS comes too soon after the vector ALU wrote $vcc");
    }
    if generation >= 7 && is(&["V_"]) {
        let results = program.physical(instruction).take(instruction.defs).filter(|it| is_vector(it.0));
        let cause = Cause::WideStore(results.flat_map(|it| it.2.parts.iter().copied()).collect());
        add(1, cause, "a register is written too soon after a wide store of it");
    }
    if instruction.opcode.ends_with("_dpp") {
        let rule = "a move between lanes comes too soon after the vector ALU wrote its source or $exec";
        add(2, Cause::VectorWrite(sources(&|it| is_named(it, "vgpr"))), rule);
        add(5, Cause::VectorWrite(whole(EXEC)), rule);
    }
    if let Some(number) = hardware_register(instruction).filter(|_| is(&["S_GETREG", "S_SETREG"])) {
        let wait_states = if generation <= 7 && is(&["S_SETREG"]) { 1 } else { 2 };
        add(wait_states, Cause::SetRegister(number), "a hardware register is used too soon after it was set");
    }
    let sends = family == Some(Family::Region) || is(&["S_SENDMSG"]) || instruction.opcode == "S_TTRACEDATA";
    let indexes =
        is(&["S_MOVREL", "V_INTERP_"]) || instruction.opcode.contains("_ADDTID_") || traffic::is_transfer(instruction);
    if generation >= 8 && sends || generation == 9 && indexes {
        add(1, Cause::ScalarWrite(whole(M0)), "$m0 is used too soon after the scalar ALU wrote it");
    }
    all
}

/// The data of a store or an update, if it has more than 64 bits. A buffer's scalar offset in a register gives it time.
fn wide_data<'p>(program: &Program<'p>, instruction: &'p Instruction) -> Option<&'p Register> {
    let is_buffer = starts_with_any(instruction, &["BUFFER_", "TBUFFER_"]);
    let mut sources = program.physical(instruction).filter(|it| !is_def(it.0) && !is_implicit(it.0));
    let writes = (is_buffer || starts_with_any(instruction, &["FLAT_", "GLOBAL_", "SCRATCH_"]))
        && ["_STORE", "_ATOMIC"].iter().any(|word| instruction.opcode.contains(word));
    let is_timely = || is_buffer && sources.clone().filter(|it| !is_vector(it.0)).count() > 1;
    (writes && !is_timely()).then(|| sources.find(|it| is_vector(it.0) && it.2.width() > 64).map(|it| it.2))?
}

impl Cause {
    fn is(&self, program: &Program, instruction: &Instruction) -> bool {
        // An implicit definition of a general register is only there for liveness.
        let is_result = |it: &RegOperand| is_def(it) && !(is_implicit(it) && (is_vector(it) || is_named(it, "sgpr")));
        let writes = |parts: &[Part]| {
            let mut results = program.physical(instruction).filter(|it| is_result(it.0)).flat_map(|it| &it.2.parts);
            results.any(|result| parts.iter().any(|part| part.overlaps(result)))
        };
        let opcode = instruction.opcode.as_str();
        match self {
            Cause::VectorWrite(parts) => opcode.starts_with("V_") && writes(parts),
            Cause::ScalarWrite(parts) => {
                opcode.starts_with("S_") && traffic::family(instruction).is_none() && writes(parts)
            }
            Cause::WideStore(parts) => wide_data(program, instruction)
                .is_some_and(|data| data.parts.iter().any(|ours| parts.iter().any(|part| part.overlaps(ours)))),
            Cause::SetRegister(number) => {
                opcode.starts_with("S_SETREG") && hardware_register(instruction) == Some(*number)
            }
        }
    }
}

impl Hazard {
    /// Whether some path has the cause too close before the instruction at this place.
    fn is_open(&self, program: &Program, block: BlockId, place: usize) -> bool {
        let (mut work, mut seen) = (vec![(block, place, 0)], BTreeSet::new());
        'paths: while let Some((block, end, mut passed)) = work.pop() {
            for earlier in program.function.block(block).instructions[..end].iter().rev() {
                if self.cause.is(program, earlier) {
                    return true;
                }
                // The oldest chips read only three bits of a count.
                passed += match wait_states(earlier) {
                    count @ 9.. if Chip::of(program).generation < 8 => count - 8,
                    count => count,
                };
                if passed >= self.wait_states || roles::is_call(earlier) {
                    continue 'paths;
                }
            }
            let earlier = program.cfg.predecessors(block).iter().filter(|&&earlier| seen.insert((earlier, passed)));
            work.extend(earlier.map(|&earlier| (earlier, program.function.block(earlier).instructions.len(), passed)));
        }
        false
    }
}

pub(super) fn breaches(program: &Program, chip: Chip) -> Vec<Breach> {
    let mut found = Vec::new();
    for (block, contents) in (0..).map(BlockId).zip(&program.function.blocks) {
        for (place, instruction) in contents.instructions.iter().enumerate() {
            if chip.generation < 10 && program.cfg.is_reachable(block) {
                let open =
                    hazards(program, chip, instruction).into_iter().filter(|it| it.is_open(program, block, place));
                found.extend(open.map(|hazard| Breach::fault(instruction, hazard.rule)));
            }
        }
    }
    found
}

/// How many vector ALU instructions can be under way.
const PIPELINE: i64 = 15;

/// These leave the vector ALU out of order.
const TRANSCENDENTAL: [&str; 8] = ["V_EXP_", "V_LOG_", "V_RCP_", "V_RSQ_", "V_SQRT_", "V_SIN_", "V_COS_", "V_S_"];

/// Whether a load of a parameter may write its result while the vector ALU still uses that register. The load names how
/// many of the ALU's instructions may be left when it does.
fn outruns_alu(program: &Program, load: &Instruction, block: BlockId, place: usize) -> bool {
    let most_left = super::alignment::wait_fields(load).last().map(|index| &load.operands[index]);
    let (Some(&Operand::Imm(most_left @ 1..)), Some((.., result))) = (most_left, program.physical(load).next()) else {
        return false;
    };
    let (mut work, mut seen) = (vec![(block, place, 0, false)], BTreeSet::new());
    'paths: while let Some((block, end, mut passed, mut is_unordered)) = work.pop() {
        for earlier in program.function.block(block).instructions[..end].iter().rev() {
            if earlier.opcode.starts_with("V_") {
                is_unordered |= starts_with_any(earlier, &TRANSCENDENTAL);
                let uses_it = program.physical(earlier).any(|operand| operand.2.overlaps(result));
                if uses_it && (is_unordered || passed < most_left) {
                    return true;
                }
                passed = if uses_it { PIPELINE } else { passed + 1 };
            }
            // An access or an export waits for the ALU.
            let waits = traffic::family(earlier).is_some_and(|it| !matches!(it, Family::Scalar | Family::Parameter));
            if passed >= PIPELINE || waits {
                continue 'paths;
            }
        }
        let earlier = program.cfg.predecessors(block).iter().filter(|&&it| seen.insert((it, passed, is_unordered)));
        work.extend(earlier.map(|&it| (it, program.function.block(it).instructions.len(), passed, is_unordered)));
    }
    false
}

/// These loads wait for the whole ALU until the hazards' pass relaxes them, so this holds in any phase.
pub(super) fn of_parameters(program: &Program) -> Vec<Breach> {
    let mut found = Vec::new();
    for (block, contents) in (0..).map(BlockId).zip(&program.function.blocks) {
        for (place, load) in contents.instructions.iter().enumerate() {
            if traffic::family(load) == Some(Family::Parameter) && outruns_alu(program, load, block, place) {
                found.push(Breach::doubt(load, "a load of a parameter does not wait for the ALU to use its register"));
            }
        }
    }
    found
}
