//! VOPD: two operations of the vector ALU in one instruction, which reads all sources before it writes either result.

use mirtv_ir::{Instruction, Operand, Reg, RegFlags, RegOperand};
use mirtv_machine::{Breach, Program, is_def, register_operands};

use crate::chip::Chip;

/// The operations whose result is also their last source.
const ACCUMULATING: [&str; 3] = ["FMAC_", "DOT2C_", "DOT2ACC_"];

/// One of the two operations.
struct Half<'h> {
    /// The opcode that does the same alone, without `V_`.
    name: &'h str,
    result: &'h Operand,
    sources: &'h [Operand],
}

fn source_count(name: &str) -> usize {
    match name {
        "MOV_B32_e32" => 1,
        "FMAAK_F32" | "FMAMK_F32" => 3,
        _ if ACCUMULATING.iter().any(|start| name.starts_with(start)) => 3,
        _ => 2,
    }
}

fn is_implicit(operand: &Operand) -> bool {
    matches!(operand, Operand::Reg(it) if it.flags.contains(RegFlags::IMPLICIT))
}

fn halves(instruction: &Instruction) -> Option<[Half<'_>; 2]> {
    let names = instruction.opcode.strip_prefix("V_DUAL_")?;
    let (first, second) = names.strip_suffix("_gfx11").or(names.strip_suffix("_gfx12"))?.split_once("_X_")?;
    let explicit = instruction.operands.iter().take_while(|it| !is_implicit(it)).count();
    let [first_result, second_result, sources @ ..] = &instruction.operands[..explicit] else { return None };
    let (first_sources, second_sources) = sources.split_at_checked(source_count(first))?;
    (instruction.defs == 2 && second_sources.len() == source_count(second)).then_some([
        Half { name: first, result: first_result, sources: first_sources },
        Half { name: second, result: second_result, sources: second_sources },
    ])
}

fn vector_number(operand: &Operand) -> Option<u32> {
    let Operand::Reg(RegOperand { reg: Reg::Physical(name), .. }) = operand else { return None };
    name.strip_prefix("vgpr")?.parse().ok()
}

impl Half<'_> {
    fn reads(&self, other: &Half) -> bool {
        self.sources.iter().any(|source| vector_number(source) == vector_number(other.result))
    }

    /// The vector register that it reads through each of the three ports.
    fn ports(&self) -> [Option<u32>; 3] {
        std::array::from_fn(|port| vector_number(self.sources.get(port)?))
    }
}

/// Each port reaches each bank of registers once, and the results lie in an even and an odd register.
fn has_encoding(chip: Chip, [first, second]: &[Half; 2]) -> bool {
    let clash = |ours: Option<u32>, theirs: Option<u32>, banks: u32| {
        ours.zip(theirs).is_some_and(|(a, b)| a % banks == b % banks)
    };
    // From gfx12, the second of two moves reads through the third port.
    let are_moves = chip.generation >= 12 && [first, second].iter().all(|half| half.sources.len() == 1);
    let mut ports = first.ports().into_iter().zip(second.ports()).zip([4, 4, 2]);
    let results = [first, second].map(|half| vector_number(half.result));
    chip.wave_size() == 32
        && results.iter().all(Option::is_some)
        && !clash(results[0], results[1], 2)
        && (are_moves || !ports.any(|((ours, theirs), banks)| clash(ours, theirs, banks)))
}

/// The two share one literal, and two scalar values in all.
fn fits_constant_bus(halves: &[Half; 2]) -> bool {
    let (mut literals, mut registers) = (Vec::new(), Vec::new());
    for half in halves {
        for (place, source) in half.sources.iter().enumerate() {
            let is_field = matches!((half.name, place), ("FMAAK_F32", 2) | ("FMAMK_F32", 1));
            match source {
                Operand::Reg(it) if vector_number(source).is_none() && !registers.contains(&&it.reg) => {
                    registers.push(&it.reg)
                }
                Operand::Reg(_) => {}
                &Operand::Imm(value)
                    if !is_field && crate::encodable::is_inline(value, 32, half.name.contains("16")) => {}
                &Operand::Imm(value) => literals.push(Operand::Imm((value as i32).into())),
                _ => literals.push(source.clone()),
            }
        }
    }
    literals.dedup();
    literals.len() <= 1 && literals.len() + registers.len() <= 2
}

fn overlaps(program: &Program, ours: &RegOperand, theirs: &Operand) -> bool {
    let (Reg::Physical(ours), Operand::Reg(RegOperand { reg: Reg::Physical(theirs), .. })) = (&ours.reg, theirs) else {
        return false;
    };
    let [ours, theirs] = [ours, theirs].map(|name| program.model.register(name));
    ours.zip(theirs).is_some_and(|(ours, theirs)| ours.overlaps(theirs))
}

/// The instruction for one half. What dies in the pair dies in the last half that reads it.
fn alone(program: &Program, pair: &Instruction, [half, other]: [&Half; 2], is_last: bool) -> Instruction {
    let dies = |source: &RegOperand| {
        register_operands(pair).any(|it| it.reg == source.reg && it.flags.contains(RegFlags::KILLED))
            && (is_last || !other.sources.iter().any(|it| overlaps(program, source, it)))
    };
    let mut operands: Vec<_> = [half.result].into_iter().chain(half.sources).cloned().collect();
    for operand in &mut operands[1..] {
        if let Operand::Reg(source) = operand {
            source.tied_def = source.tied_def.map(|_| 0);
            source.flags.set(RegFlags::KILLED, dies(source));
        }
    }
    for mut implicit in register_operands(pair).filter(|it| it.flags.contains(RegFlags::IMPLICIT)).cloned() {
        let [is_ours, is_theirs] = [half, other].map(|it| overlaps(program, &implicit, it.result));
        if !is_last || is_theirs {
            implicit.flags -= RegFlags::KILLED | RegFlags::DEAD;
        }
        if !is_def(&implicit) || is_ours || is_last && !is_theirs {
            operands.push(Operand::Reg(implicit));
        }
    }
    Instruction { opcode: format!("V_{}", half.name).into(), operands, defs: 1, ..pair.clone() }
}

/// Leaves a pair in which each reads what the other writes.
pub(super) fn split(program: &Program, code: &mut Vec<Instruction>, found: &mut Vec<Breach>) {
    for instruction in std::mem::take(code) {
        let Some(halves) = halves(&instruction) else {
            code.push(instruction);
            continue;
        };
        if !has_encoding(Chip::of(program), &halves) || !fits_constant_bus(&halves) {
            found.push(Breach::fault(&instruction, "two operations are paired that have no encoding together"));
        }
        let [first, second] = if halves[1].reads(&halves[0]) { [&halves[1], &halves[0]] } else { halves.each_ref() };
        if second.reads(first) {
            code.push(instruction);
        } else {
            code.extend(
                [([first, second], false), ([second, first], true)]
                    .map(|(halves, is_last)| alone(program, &instruction, halves, is_last)),
            );
        }
    }
}
