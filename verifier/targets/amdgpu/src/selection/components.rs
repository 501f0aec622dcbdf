//! SelectionDAG asks an image only for the components that are used, and they then come side by side.

use mirtv_ir::{Function, Instruction, Operand, VReg};
use mirtv_machine::{inputs, name_of, virtual_register};

/// The mask of the components that a load or a sample asks for, which is its first operand. A gather's picks a channel.
fn asked(instruction: &Instruction) -> Option<i64> {
    let name = name_of(instruction).strip_prefix("llvm.amdgcn.image.")?;
    let is_plain = ["sample.", "load.", "getresinfo.", "getlod."].iter().any(|start| name.starts_with(start));
    let &Operand::Imm(mask @ 1..16) = inputs(instruction).first()? else { return None };
    (is_plain && instruction.defs == 1).then_some(mask)
}

/// The masks of the output's image instructions, which are their first immediates.
fn selected_masks(output: &Function) -> impl Iterator<Item = i64> {
    let images = output.instructions().filter(|found| found.opcode.starts_with("IMAGE_"));
    images.filter_map(|found| {
        found.operands.iter().find_map(|it| if let Operand::Imm(mask) = it { Some(*mask) } else { None })
    })
}

/// Whether the output asks for fewer components than the input somewhere.
pub fn are_dropped(input: &Function, output: &Function) -> bool {
    let masks: Vec<_> = input.instructions().filter_map(asked).collect();
    selected_masks(output).any(|mask| !masks.contains(&mask) && masks.iter().any(|whole| mask & !whole == 0))
}

/// A use that takes one element of a result.
struct Extraction {
    /// The constant that numbers it, which nothing else uses.
    index: VReg,
    element: usize,
}

/// `None` if the result has any other use.
fn extractions(function: &Function, result: VReg) -> Option<Vec<Extraction>> {
    let users = |register| {
        function
            .instructions()
            .filter(move |found| inputs(found).iter().any(|it| virtual_register(it) == Some(register)))
    };
    let extraction = |user: &Instruction| {
        let index = virtual_register(user.operands.get(2).filter(|_| user.opcode == "G_EXTRACT_VECTOR_ELT")?)?;
        let maker = function
            .instructions()
            .find(|found| found.defs == 1 && virtual_register(&found.operands[0]) == Some(index))?;
        let Some(Operand::Int { value, .. }) = maker.operands.get(1).filter(|_| users(index).count() == 1) else {
            return None;
        };
        Some(Extraction { index, element: value.try_into().ok()? })
    };
    users(result).map(extraction).collect()
}

/// Has a function of LLVM IR ask for no more than it uses, where the `output` seems to.
pub fn narrow(function: &mut Function, output: &Function) {
    let results =
        function.instructions().filter_map(|found| Some((asked(found)?, virtual_register(&found.operands[0])?)));
    for (mask, result) in results.collect::<Vec<_>>() {
        let components: Vec<_> = (0..4).map(|place| 1 << place).filter(|bit| mask & bit != 0).collect();
        let Some(uses) = extractions(function, result) else { continue };
        let Some(needed) = uses.iter().try_fold(0, |all, found| Some(all | components.get(found.element)?)) else {
            continue;
        };
        if needed == 0 || !selected_masks(output).any(|mask| mask == needed) {
            continue;
        }
        for found in function.blocks.iter_mut().flat_map(|block| &mut block.instructions).filter(|it| it.defs == 1) {
            let made = virtual_register(&found.operands[0]);
            if made == Some(result) {
                found.operands[2] = Operand::Imm(needed);
            } else if let Some(used) = uses.iter().find(|used| made == Some(used.index))
                && let Operand::Int { value, .. } = &mut found.operands[1]
            {
                *value = (needed & (components[used.element] - 1)).count_ones().into();
            }
        }
    }
}
