//! Which of the input's blocks each of the output's comes from, for passes that at most split blocks.
//!
//! The first block that comes from one is its *head*.

use std::collections::BTreeSet;

use mirtv_ir::{BlockId, Operand};
use mirtv_machine::{Program, blocks_of, is_phi, source_block};
use rustc_hash::{FxHashMap, FxHashSet};

use super::alignment::is_jump;

/// How many blocks are looked at to see whether the ways from a branch meet again.
const MOST_BLOCKS: usize = 64;

pub struct Origins {
    /// For each of the output's blocks that is a head, the input's.
    heads: Vec<Option<BlockId>>,
    /// The input's blocks that have a head, with that.
    kept: FxHashMap<BlockId, BlockId>,
    /// The place of each of the output's blocks in its schedule.
    ranks: Vec<usize>,
}

/// Whether the two have the same blocks and edges.
pub fn same_shape(programs: &[Program; 2]) -> bool {
    has_same_blocks(programs, BTreeSet::eq)
}

/// Whether the two have as many blocks, and the successors of each are so related.
fn has_same_blocks([before, after]: &[Program; 2], fits: fn(&BTreeSet<BlockId>, &BTreeSet<BlockId>) -> bool) -> bool {
    let successors =
        |program: &Program, id| program.cfg.successors(BlockId(id)).iter().copied().collect::<BTreeSet<_>>();
    let count = before.function.blocks.len();
    count == after.function.blocks.len()
        && (0..count as u32).all(|id| fits(&successors(before, id), &successors(after, id)))
}

impl Origins {
    pub fn of(programs: &[Program; 2]) -> Origins {
        let [before, after] = programs;
        let (order, count) = (blocks_of(&after.schedule), after.function.blocks.len());
        let mut ranks = vec![usize::MAX; count];
        order.iter().enumerate().for_each(|(rank, block)| ranks[block.0 as usize] = rank);
        let mut heads: Vec<_> = (0..count as u32).map(|id| Some(BlockId(id))).collect();
        // A wave may stop skipping some blocks.
        let fits = if before.wave.is_some() { BTreeSet::is_superset } else { BTreeSet::eq };
        if !has_same_blocks(programs, fits) || before.is_translation {
            // Passes keep the numbers of blocks. Where they have not, a block of the IR tells as much.
            let sources: FxHashSet<_> = before.function.blocks.iter().filter_map(source_block).collect();
            let is_told_by_source = sources.len() == before.function.blocks.len() || before.is_translation;
            let key =
                |block| if is_told_by_source { (source_block(block), 0) } else { (source_block(block), block.number) };
            let mut unmatched: FxHashMap<_, _> =
                before.function.blocks.iter().map(key).zip((0..).map(BlockId)).collect();
            unmatched.retain(|key, id| id.0 > 0 && (key.0.is_some() || !is_told_by_source));
            heads = vec![None; count];
            for &block in &order {
                let origin =
                    if block.0 == 0 { Some(block) } else { unmatched.remove(&key(after.function.block(block))) };
                heads[block.0 as usize] = origin;
            }
        }
        Origins {
            kept: heads.iter().zip((0..).map(BlockId)).filter_map(|(&ours, head)| Some((ours?, head))).collect(),
            heads,
            ranks,
        }
    }

    /// The input's block that this is the head of.
    pub fn of_head(&self, block: BlockId) -> Option<BlockId> {
        self.heads[block.0 as usize]
    }

    /// Whether two of the input's blocks have heads, of which the first's comes later in the output's schedule.
    pub fn is_later(&self, block: BlockId, other: BlockId) -> bool {
        let [ours, theirs] = [block, other].map(|it| self.kept.get(&it).map(|head| self.ranks[head.0 as usize]));
        ours.zip(theirs).is_some_and(|(ours, theirs)| ours > theirs)
    }

    /// Whether the input may get from one block to `goal`, by way of none that has a head.
    pub fn leads_to(&self, before: &Program, from: BlockId, goal: BlockId) -> bool {
        let (mut work, mut seen) = (vec![from], FxHashSet::default());
        while let Some(block) = work.pop() {
            if block == goal {
                return true;
            } else if !self.kept.contains_key(&block) && seen.insert(block) {
                work.extend(before.cfg.successors(block));
            }
        }
        false
    }

    /// Whether the ways from one of the output's blocks meet again before any comes to a head.
    pub fn meet_again(&self, after: &Program, mut block: BlockId) -> bool {
        let mut pending = BTreeSet::new();
        for _ in 0..MOST_BLOCKS {
            let (ways, rank) = (after.cfg.successors(block), self.ranks[block.0 as usize]);
            if ways.is_empty() || ways.iter().any(|&way| self.of_head(way).is_some()) {
                return false;
            }
            pending.extend(ways.iter().map(|&way| (self.ranks[way.0 as usize], way)).filter(|way| way.0 > rank));
            match pending.pop_first() {
                Some(next) if !pending.is_empty() => block = next.1,
                last => return last.is_some(),
            }
        }
        false
    }

    /// For two blocks that each end in one branch between the same two ways: whether the branches go to the same one.
    /// Each block comes with its branch's target.
    pub fn agree(&self, programs: &[Program; 2], branches: [(BlockId, BlockId); 2]) -> Option<bool> {
        let [ours, theirs] = [0, 1].map(|side| {
            let (program, (block, target)) = (&programs[side], branches[side]);
            let code = program.function.block(block).instructions.iter().filter(|it| !is_phi(it) && !is_jump(it));
            let count = code.filter(|it| it.operands.iter().any(|it| matches!(it, Operand::Block(_)))).count();
            let (&[first, second], 1) = (program.cfg.successors(block), count) else { return None };
            Some(if first == target { [first, second] } else { [second, first] })
        });
        let (ours, theirs) = (ours?.map(Some), theirs?.map(|way| self.of_head(way)));
        (ours == theirs).then_some(true).or((ours == [theirs[1], theirs[0]]).then_some(false))
    }
}
