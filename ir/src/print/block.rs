//! The body of a function.

use std::fmt::{self, Formatter};

use super::instruction::{Printer, block_reference};
use super::{commas, is_word, quoted};
use crate::{Block, Function, Name, Operand, Reg, RegFlags, RegOperand};

/// The first `listed` virtual registers have their classes in the `registers:` table.
pub(super) fn body(f: &mut Formatter, function: &Function, listed: usize) -> fmt::Result {
    writeln!(f, "body: |")?;
    let printer = Printer { function, described_at_uses: &described_at_uses(function, listed) };
    for (index, block) in function.blocks.iter().enumerate() {
        f.write_str(if index == 0 { "" } else { "\n" })?;
        label(f, block)?;
        lists(f, function, block)?;
        instructions(f, &printer, block)?;
    }
    Ok(())
}

/// The registers whose class or type neither the table nor a definition gives.
fn described_at_uses(function: &Function, listed: usize) -> Vec<bool> {
    let vregs = function.vregs.iter().enumerate();
    let mut lacking: Vec<bool> = vregs.map(|(index, vreg)| index >= listed || vreg.ty.is_some()).collect();
    for operand in function.instructions().flat_map(|instruction| &instruction.operands) {
        if let Operand::Reg(RegOperand { reg: Reg::Virtual(vreg), flags, .. }) = operand {
            lacking[vreg.0 as usize] &= !flags.contains(RegFlags::DEF);
        }
    }
    lacking
}

fn label(f: &mut Formatter, block: &Block) -> fmt::Result {
    write!(f, "  bb.{}", block.number)?;
    let says_taken = |attribute: &Name| attribute.split(' ').next().is_some_and(|word| word.ends_with("address-taken"));
    let mut attributes = block.attributes.0.clone();
    attributes.retain(|attribute| block.address_taken || !says_taken(attribute));
    if block.address_taken && !attributes.iter().any(says_taken) {
        attributes.push("machine-block-address-taken".into());
    }
    attributes.extend(block.landing_pad.then(|| "landing-pad".into()));
    match &block.name {
        Some(name) if is_word(name) => write!(f, ".{name}")?,
        Some(name) => attributes.insert(0, format!("%ir-block.{}", quoted(name)).into()),
        None => {}
    }
    if attributes.is_empty() { writeln!(f, ":") } else { writeln!(f, " ({}):", commas(&attributes)) }
}

/// An empty list of successors is printed too, or llc would infer one.
fn lists(f: &mut Formatter, function: &Function, block: &Block) -> fmt::Result {
    let probabilities = &block.probabilities.0;
    let are_current = probabilities.iter().map(|entry| &entry.0).eq(&block.successors);
    let successors = block.successors.iter().enumerate().map(|(index, &successor)| {
        let probability = if are_current { format!("({:#010x})", probabilities[index].1) } else { String::new() };
        format!("{}{probability}", block_reference(function, successor))
    });
    writeln!(f, "    successors:{}{}", if block.successors.is_empty() { "" } else { " " }, commas(successors))?;
    let live_ins = block.live_ins.iter().map(|register| {
        let mask = block.lane_masks.0.iter().find(|entry| entry.0 == *register);
        format!("${register}{}", mask.map_or(String::new(), |entry| format!(":{}", entry.1)))
    });
    if block.live_ins.is_empty() { Ok(()) } else { writeln!(f, "    liveins: {}", commas(live_ins)) }
}

fn instructions(f: &mut Formatter, printer: &Printer, block: &Block) -> fmt::Result {
    for bundle in block.instructions.chunk_by(|_, next| next.bundled) {
        for (index, instruction) in bundle.iter().enumerate() {
            f.write_str(if index == 0 { "    " } else { "      " })?;
            printer.instruction(f, instruction)?;
            f.write_str(if index == 0 && bundle.len() > 1 { " {\n" } else { "\n" })?;
        }
        if bundle.len() > 1 {
            writeln!(f, "    }}")?;
        }
    }
    Ok(())
}
