//! SelectionDAG's register classes, which are provisional until `si-fix-sgpr-copies` has run.
//!
//! Until then a scalar register that is copied or computed from a vector one is each lane's own, and so it is given a
//! vector class here. That pass's output is read as it stands: there such a register has the first lane's value.

use mirtv_ir::{Function, Instruction, Operand, Reg, RegOperand, VReg};
use mirtv_machine::frame::is_printed;
use mirtv_machine::{Breach, Table, Value, is_def, register_operands};

use crate::NO_EMULATOR;
use crate::registers::{class_width, is_scalar_class};

/// These give whatever they are given. Scalar instructions do too.
const MOVES: [&str; 8] =
    ["COPY", "PHI", "REG_SEQUENCE", "INSERT_SUBREG", "WQM", "SOFT_WQM", "STRICT_WQM", "STRICT_WWM"];

/// Meanwhile `scc` is copied as a mask of all lanes or none, and set by the active lanes of a mask.
const FROM_SCC: &str = "COPY_MASK_FROM_SCC";
const TO_SCC: &str = "COPY_MASK_TO_SCC";

pub(super) fn add_opcodes(table: &mut Table) {
    table.add(FROM_SCC, NO_EMULATOR, |cx| {
        let (truth, size) = (cx.value(1)?, cx.wave_size());
        cx.define_whole_mask(0, Value { bits: truth.bits.repeat(size), poison: truth.poison.repeat(size) })
    });
    table.add(TO_SCC, NO_EMULATOR, |cx| {
        let own = cx.mask_lane(1)?;
        let any = Value { bits: cx.in_any_lane(own.bits), poison: cx.in_any_lane(own.poison) };
        cx.define_value(0, any)
    });
}

/// Whether SelectionDAG's work may still be provisional. `finalize-isel` reserves a register for copies of `exec`, and
/// releases of llc that have none do not show this. The reader keeps `isSSA` only if it is false.
fn is_open(function: &Function) -> bool {
    function.info.get("sgprForEXECCopy").is_some_and(|name| name.is_empty())
        && !function.legalized
        && !function.selected
        && function.other_values().all(|(key, _)| key != "isSSA")
        && !function.instructions().any(|found| found.opcode.starts_with("G_"))
}

/// A typed input says nothing of how far it has come, and any pass may be run on it.
pub(super) fn spell_out([input, output]: [&Function; 2]) -> [Option<Function>; 2] {
    let is_typed = !input.is_llvm_ir() && !is_printed(input);
    let first = if is_typed { is_open(output) && !input.selected } else { is_open(input) };
    let second = is_open(output) && (is_typed || input.is_llvm_ir());
    [first.then(|| as_provisional(input)).flatten(), second.then(|| as_provisional(output)).flatten()]
}

fn virtual_of(operand: &RegOperand) -> Option<VReg> {
    if let Reg::Virtual(register) = operand.reg { Some(register) } else { None }
}

/// Whether an instruction moves or computes its result from a vector register, as if it were a scalar one.
fn takes_vector(function: &Function, instruction: &Instruction) -> bool {
    let is_vector = |operand: &RegOperand| match &operand.reg {
        &Reg::Virtual(register) => {
            let class = function.vreg(register).class.as_deref().unwrap_or_default();
            !is_scalar_class(class) && class_width(class).is_some_and(|width| width > 1)
        }
        Reg::Physical(name) => name.starts_with("vgpr") || name.starts_with("agpr"),
        Reg::None => false,
    };
    let opcode = instruction.opcode.as_str();
    let is_scalar = opcode.trim_start_matches("V_").starts_with("S_") && !opcode.starts_with("S_INVERSE_BALLOT");
    (MOVES.contains(&opcode) || is_scalar)
        && register_operands(instruction).any(|operand| !is_def(operand) && is_vector(operand))
}

/// The scalar register that is an instruction's first result, with its width.
fn scalar_result(function: &Function, instruction: &Instruction) -> Option<(VReg, u32)> {
    let Some(Operand::Reg(result)) = instruction.operands.first().filter(|_| instruction.defs > 0) else { return None };
    let register = virtual_of(result)?;
    let class = function.vreg(register).class.as_deref().filter(|class| is_scalar_class(class))?;
    Some((register, class_width(class)?))
}

/// `None` if no class changes.
fn with_vector_classes(original: &Function) -> Option<Function> {
    let mut changed = None::<Function>;
    loop {
        let mut is_settled = true;
        for instruction in original.instructions() {
            let function = changed.as_ref().unwrap_or(original);
            if let Some((register, width)) = scalar_result(function, instruction)
                && takes_vector(function, instruction)
            {
                let class = if width <= 32 { format!("vgpr_{width}") } else { format!("vreg_{width}") };
                changed.get_or_insert_with(|| original.clone()).vregs[register.0 as usize].class = Some(class.into());
                is_settled = false;
            }
        }
        if is_settled {
            return changed;
        }
    }
}

fn scc_copy(instruction: &Instruction) -> Option<&'static str> {
    let ("COPY", [Operand::Reg(to), Operand::Reg(from), ..]) = (&*instruction.opcode, &instruction.operands[..]) else {
        return None;
    };
    match (&to.reg, &from.reg) {
        (Reg::Virtual(_), Reg::Physical(name)) if name == "scc" => Some(FROM_SCC),
        (Reg::Physical(name), Reg::Virtual(_)) if name == "scc" => Some(TO_SCC),
        _ => None,
    }
}

/// `None` if nothing in it is provisional.
fn as_provisional(original: &Function) -> Option<Function> {
    let has_copies = || original.instructions().any(|found| scc_copy(found).is_some());
    let mut function = with_vector_classes(original).or_else(|| has_copies().then(|| original.clone()))?;
    for found in function.blocks.iter_mut().flat_map(|block| &mut block.instructions) {
        scc_copy(found).inspect(|&opcode| found.opcode = opcode.into());
    }
    Some(function)
}

/// What is left in an output that is read as it stands, and that the next pass's check would read as provisional.
pub fn breaches(function: &Function) -> Vec<Breach> {
    let is_left = |found: &&Instruction| {
        scc_copy(found).is_some() || scalar_result(function, found).is_some() && takes_vector(function, found)
    };
    let code = is_open(function).then(|| function.instructions()).into_iter().flatten();
    code.filter(is_left).map(|found| Breach::doubt(found, "a copy into a scalar class is still provisional")).collect()
}
