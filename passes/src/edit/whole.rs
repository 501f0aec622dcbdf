//! Tools for steps that rewrite a whole function.

use mirtv_ir::{Block, BlockId, Function, Operand, Type, VReg, VRegInfo};

use super::{Place, is_phi};

/// Makes registers with names that a function does not have yet.
#[derive(Clone, Copy, Default)]
pub(crate) struct NewRegisters {
    next: u32,
}

impl NewRegisters {
    pub fn of(function: &Function) -> Self {
        let numbers = function.vregs.iter().filter_map(|info| info.name.parse::<u32>().ok());
        NewRegisters { next: numbers.max().map_or(0, |last| last.saturating_add(1)) }
    }

    /// `class` is a bank, a class, or empty.
    pub fn add(&mut self, function: &mut Function, ty: Option<Type>, class: &str) -> VReg {
        let mut info = VRegInfo::default();
        (info.name, info.ty, info.class) =
            (self.next.to_string().into(), ty, (!class.is_empty()).then(|| class.into()));
        self.next = self.next.saturating_add(1);
        function.vregs.push(info);
        VReg(function.vregs.len() as u32 - 1)
    }
}

/// Moves the instructions from a place on to a new block, with `between` empty blocks before it. Each falls through.
pub(crate) fn split_block(function: &mut Function, (BlockId(first), place): Place, between: u32) {
    let moved = |block: &mut BlockId, from: u32| block.0 += if block.0 >= from { between + 1 } else { 0 };
    for block in &mut function.blocks {
        block.successors.iter_mut().for_each(|to| moved(to, first + 1));
        for instruction in &mut block.instructions {
            // A phi names the block that its value comes from, which is now the last part.
            let from = first + u32::from(!is_phi(instruction));
            for operand in &mut instruction.operands {
                if let Operand::Block(block) = operand {
                    moved(block, from);
                }
            }
        }
    }
    function.jump_tables.iter_mut().flat_map(|table| &mut table.blocks).for_each(|to| moved(to, first + 1));
    let (start, mut added) = (&mut function.blocks[first as usize], vec![Block::default(); between as usize + 1]);
    (first + 2..).zip(&mut added).for_each(|(next, block)| block.successors = vec![BlockId(next)]);
    added[between as usize].instructions = start.instructions.split_off(place);
    added[between as usize].successors = std::mem::replace(&mut start.successors, vec![BlockId(first + 1)]);
    function.blocks.splice(first as usize + 1..first as usize + 1, added);
    (0..).zip(&mut function.blocks).for_each(|(number, block)| block.number = number);
}
