//! Whether a step's code may stand where it is put. The two small functions leave out too much to show that.

use mirtv_ir::{BlockId, Cfg, Instruction, Operand, VReg};
use rustc_hash::FxHashSet;

use super::builder::Change;
use super::live::physical_registers;
use super::{Editor, Place, blocks_named_by, defined_by, is_branch, is_phi, used_by, virtual_register};

/// Each register that an instruction reads, and for a phi the block at whose end it does.
fn reads(instruction: &Instruction) -> Vec<(VReg, Option<BlockId>)> {
    if !is_phi(instruction) {
        return used_by(instruction).map(|used| (used, None)).collect();
    }
    let pairs = instruction.operands.windows(2).filter_map(|pair| match pair {
        [value, Operand::Block(from)] => Some((virtual_register(value)?, Some(*from))),
        _ => None,
    });
    pairs.collect()
}

impl Editor<'_, '_> {
    /// What the old instruction reads is defined before it, and so is what that is computed from.
    fn known_before(&self, old: &Instruction, change: &Change) -> FxHashSet<(VReg, Option<BlockId>)> {
        let (mut known, mut pending) = (FxHashSet::default(), reads(old));
        while let Some((register, edge)) = pending.pop() {
            if known.insert((register, edge))
                && let Some((_, definition)) = self.index.definition(register)
                && !is_phi(definition)
                && defined_by(definition).any(|result| change.consulted.contains(&result))
            {
                pending.extend(used_by(definition).chain(defined_by(definition)).map(|other| (other, edge)));
            }
        }
        known
    }

    /// This looks at the whole function, so it is asked last.
    fn dominates(&self, register: VReg, (block, place): Place) -> bool {
        match self.index.definition(register) {
            Some(found) if found.0 != block => Cfg::new(self.function).dominates(found.0, block),
            _ => {
                self.function.block(block).instructions.iter().take(place).flat_map(defined_by).any(|it| it == register)
            }
        }
    }

    fn reads_too_early(&self, at: Place, old: &Instruction, change: &Change) -> bool {
        let (known, own) = (
            self.known_before(old, change),
            FxHashSet::from_iter(change.instructions().chain(&change.premises).flat_map(defined_by)),
        );
        let on_edges = change.on_edges.iter().flat_map(|(from, made)| used_by(made).map(|used| (used, Some(*from))));
        // The verifier sees the order of the new code, and so judges the registers that it defines.
        let is_own = |&(register, edge): &(VReg, Option<BlockId>)| {
            own.contains(&register) && (edge.is_none() || defined_by(old).all(|result| result != register))
        };
        let mut others = change.made.iter().flat_map(reads).chain(on_edges).filter(|read| !is_own(read));
        others.any(|(register, edge)| {
            !known.contains(&(register, edge)) && !self.dominates(register, edge.map_or(at, |from| (from, usize::MAX)))
        })
    }

    fn redefines(&self, old: &Instruction, change: &Change) -> bool {
        let mut defined = FxHashSet::default();
        let is_taken = |register| self.index.is_mentioned(register) && defined_by(old).all(|result| result != register);
        change.instructions().flat_map(defined_by).any(|result| !defined.insert(result) || is_taken(result))
    }

    /// Why `change` cannot replace the instruction at `at`, whatever it computes.
    pub(super) fn misplacement(&self, at: Place, change: &Change) -> Option<&'static str> {
        let block = self.function.block(at.0);
        let (old, (earlier, later)) = (&block.instructions[at.1], block.instructions.split_at(at.1));
        let is_incoming = |from: BlockId| is_phi(old) && blocks_named_by(old).any(|other| other == from);
        let may_name = |made: &Instruction, other: BlockId| match is_phi(made) {
            true => is_incoming(other),
            false => is_branch(old) && block.successors.contains(&other),
        };
        let stretch = |middle| earlier.last().into_iter().chain(middle).chain(later.get(1)).map(is_branch).is_sorted();
        let is_fit_for_edge =
            |made: &Instruction| !is_branch(made) && !is_phi(made) && physical_registers(made).next().is_none();
        let faults = [
            (
                !change.on_edges.iter().all(|found| is_incoming(found.0)),
                "code is put on an edge that does not lead here",
            ),
            (!change.on_edges.iter().all(|found| is_fit_for_edge(&found.1)), "code on an edge does more than compute"),
            (
                !change.made.iter().all(|made| blocks_named_by(made).all(|other| may_name(made, other))),
                "a block is named that has no edge to or from here",
            ),
            (stretch(&later[..1]) && !stretch(&change.made[..]), "an instruction follows a branch"),
            (self.redefines(old, change), "a virtual register is defined a second time"),
            (self.reads_too_early(at, old, change), "a virtual register is used where its definition may not have run"),
        ];
        faults.into_iter().find(|fault| fault.0).map(|fault| fault.1)
    }
}
