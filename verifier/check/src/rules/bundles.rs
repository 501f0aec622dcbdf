//! Passes see a bundle as its head, which must therefore name what the members read from outside and what they write.

use mirtv_ir::{Instruction, Reg, RegFlags, RegOperand};
use mirtv_machine::{Breach, Program, has_mask, is_def, register_operands};

pub fn breaches(program: &Program) -> Vec<Breach> {
    let blocks = program.function.blocks.iter();
    let mut found = Vec::new();
    for bundle in blocks.flat_map(|block| block.instructions.chunk_by(|_, next| next.bundled)) {
        if let [head, members @ ..] = bundle
            && head.opcode == "BUNDLE"
        {
            if program.function.tracks_reg_liveness {
                check(program, head, members, &mut found);
            }
            if !program.model.isa.unpacks(members) {
                found.push(Breach::doubt(head, "a bundle is of a kind that llc may not take apart"));
            }
        } else if bundle.len() > 1 && !is_split_copy(bundle) {
            // llc prints only the first of these.
            found.push(Breach::doubt(&bundle[0], "a bundle has no head").about(""));
        }
    }
    found
}

/// The allocator copies a register in parts so, and takes the bundle apart when it rewrites those.
fn is_split_copy(bundle: &[Instruction]) -> bool {
    let is_virtual = |member| register_operands(member).any(|operand| matches!(operand.reg, Reg::Virtual(_)));
    bundle.iter().all(|member| member.opcode.ends_with("COPY") && is_virtual(member))
}

fn is_undef_use(operand: &RegOperand) -> bool {
    !is_def(operand) && operand.flags.contains(RegFlags::UNDEF)
}

/// Whether the `named` operands together stand for all of `operand`'s register.
fn include(program: &Program, named: &[&RegOperand], operand: &RegOperand) -> bool {
    let model = program.model;
    let physical = |operand: &RegOperand| match &operand.reg {
        Reg::Physical(name) => model.register(name),
        _ => None,
    };
    match operand.reg {
        Reg::Virtual(_) => named.iter().any(|other| other.reg == operand.reg),
        _ => physical(operand).is_none_or(|it| model.keeps_live(named.iter().filter_map(|other| physical(other)), it)),
    }
}

fn check(program: &Program, head: &Instruction, members: &[Instruction], found: &mut Vec<Breach>) {
    let (declared, mut available): (Vec<_>, Vec<_>) = register_operands(head).partition(|operand| is_def(operand));
    // A head is made with the flags of the first member that reads a register.
    let inner = || members.iter().flat_map(register_operands);
    available.retain(|named| !is_undef_use(named) || inner().any(|it| is_undef_use(it) && it.reg == named.reg));
    let written: Vec<_> = inner().filter(|operand| is_def(operand)).collect();
    let is_false = |claim: &&RegOperand| {
        !matches!(&claim.reg, Reg::Physical(name) if name == "sp") && !include(program, &written, claim)
    };
    if !members.iter().any(has_mask) && declared.iter().any(is_false) {
        found.push(Breach::doubt(head, "a bundle says that it writes a register which no member does"));
    }
    for member in members {
        let (results, sources): (Vec<_>, Vec<_>) = register_operands(member).partition(|operand| is_def(operand));
        if sources.iter().any(|source| !is_undef_use(source) && !include(program, &available, source)) {
            found.push(Breach::fault(member, "a bundle reads a register without saying so"));
        }
        if results.iter().any(|result| !include(program, &declared, result)) {
            found.push(Breach::fault(member, "a bundle writes a register without saying so"));
        }
        available.extend(results);
    }
}
