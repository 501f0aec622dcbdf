//! The registers of inline assembly must be as the numbers that describe them say, since allocators read only the former.

use mirtv_ir::{Instruction, Operand, Reg, RegFlags, RegOperand};
use mirtv_machine::translation::assembly::{CLOBBER, DEFINITION, EARLY_DEFINITION, MEMORY, USE};
use mirtv_machine::{Breach, Program, Register, Side};

/// A register operand, with what its description says.
struct Described<'a> {
    kind: i64,
    /// The index of the result that it shares a register with.
    tie: Option<usize>,
    operand: &'a RegOperand,
    physical: Option<&'a Register>,
}

/// After the text and its flags come groups, each a description and the operands that it counts.
fn described<'a>(program: &Program<'a>, instruction: &'a Instruction) -> Vec<Described<'a>> {
    let (mut found, mut starts, mut rest) = (Vec::new(), Vec::new(), instruction.operands.iter().enumerate().skip(2));
    while let Some((index, &Operand::Imm(description))) = rest.next() {
        starts.push(index + 1);
        let tied_group = (description >> 31 & 1 == 1).then_some((description >> 16 & 0x7fff) as usize);
        for (place, (_, operand)) in rest.by_ref().take((description >> 3 & 0x1fff) as usize).enumerate() {
            let Operand::Reg(operand) = operand else { continue };
            let physical = if let Reg::Physical(name) = &operand.reg { program.model.register(name) } else { None };
            let tie = tied_group.map(|group| starts.get(group).map_or(0, |start| start + place));
            found.push(Described { kind: description & 7, tie, operand, physical });
        }
    }
    found
}

fn broken_rule(all: &[Described]) -> Option<&'static str> {
    let overlap = |a: &Described, b: &Described| a.physical.zip(b.physical).is_some_and(|(a, b)| a.overlaps(b));
    let of_kinds = |kinds: &'static [i64]| all.iter().filter(move |it| kinds.contains(&it.kind));
    let has = |it: &Described, flag| it.operand.flags.contains(flag);
    // The author may name one register both as an input and as written early, and llc then drops the flag.
    let is_named_input =
        |early: &Described| of_kinds(&[USE]).any(|input| overlap(early, input) && !has(input, RegFlags::RENAMABLE));
    // No constraint names the register that holds an address.
    let is_allocated_input = |it: &&Described| {
        it.tie.is_none() && (it.kind == MEMORY || has(it, RegFlags::RENAMABLE)) && !has(it, RegFlags::UNDEF)
    };
    let results: Vec<_> = of_kinds(&[DEFINITION, EARLY_DEFINITION]).collect();
    if of_kinds(&[EARLY_DEFINITION, CLOBBER]).any(|it| !has(it, RegFlags::EARLY_CLOBBER) && !is_named_input(it)) {
        Some("a register that inline assembly writes early is not marked so")
    } else if of_kinds(&[USE]).any(|it| it.tie != it.operand.tied_def.map(|index| index as usize)) {
        Some("an input of inline assembly is not tied as its description says")
    } else if of_kinds(&[EARLY_DEFINITION, CLOBBER])
        .any(|early| of_kinds(&[USE, MEMORY]).filter(is_allocated_input).any(|it| overlap(early, it)))
    {
        Some("an early-clobber result shares a register with an input")
    } else if results.iter().enumerate().any(|(index, one)| results[..index].iter().any(|other| overlap(one, other))) {
        Some("two results of inline assembly share a register")
    } else {
        None
    }
}

pub fn breaches(program: &Program) -> Vec<Breach> {
    if program.is_translation && program.side == Side::Before {
        return Vec::new();
    }
    let all = program.function.instructions().filter(|found| found.opcode.starts_with("INLINEASM"));
    all.filter_map(|found| Some(Breach::fault(found, broken_rule(&described(program, found))?))).collect()
}
