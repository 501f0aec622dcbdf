//! The registers of inline assembly must be as the numbers that describe them say, since allocators read only the former.

use mirtv_ir::{Instruction, Operand, Reg, RegFlags, RegOperand};
use mirtv_machine::translation::assembly::{CLOBBER, DEFINITION, EARLY_DEFINITION, MEMORY, USE};
use mirtv_machine::{Breach, Program, Register, Side};

/// A register operand, with what its description says.
struct Described<'a> {
    kind: i64,
    is_tied: bool,
    operand: &'a RegOperand,
    physical: Option<&'a Register>,
}

/// After the text and its flags come groups, each a description and the operands that it counts.
fn described<'a>(program: &Program<'a>, instruction: &'a Instruction) -> Vec<Described<'a>> {
    let (mut found, mut rest) = (Vec::new(), instruction.operands.iter().skip(2));
    while let Some(&Operand::Imm(description)) = rest.next() {
        for operand in rest.by_ref().take((description >> 3 & 0x1fff) as usize) {
            let Operand::Reg(operand) = operand else { continue };
            let physical = if let Reg::Physical(name) = &operand.reg { program.model.register(name) } else { None };
            found.push(Described { kind: description & 7, is_tied: description >> 31 & 1 == 1, operand, physical });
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
        !it.is_tied && (it.kind == MEMORY || has(it, RegFlags::RENAMABLE)) && !has(it, RegFlags::UNDEF)
    };
    let results: Vec<_> = of_kinds(&[DEFINITION, EARLY_DEFINITION]).collect();
    if of_kinds(&[EARLY_DEFINITION, CLOBBER]).any(|it| !has(it, RegFlags::EARLY_CLOBBER) && !is_named_input(it)) {
        Some("a register that inline assembly writes early is not marked so")
    } else if of_kinds(&[USE]).any(|it| it.is_tied && it.operand.tied_def.is_none()) {
        Some("an input of inline assembly has lost its tie")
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
