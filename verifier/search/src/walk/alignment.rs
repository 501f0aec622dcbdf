//! Which of the output's blocks goes with a join of the input's.
//!
//! Between two branches each side runs a straight chain of blocks. A pass may have copied a block of the chain or made
//! a new one from common tails, so the joins of the two chains are matched by number if they are as many, and else by
//! the code that follows them.

use std::hash::BuildHasher;

use mirtv_check::simulation::Thread;
use mirtv_ir::{BlockId, Instruction, MemFlags, Operand, Reg, Region};
use mirtv_machine::{Program, Side, has_mask, is_marker, is_phi, register_operands};
use rustc_hash::FxBuildHasher;

/// How many blocks of a chain are looked at, and how many opcodes after a join.
const LONGEST_CHAIN: usize = 24;
const LONGEST_LIKENESS: usize = 12;

#[derive(Default)]
struct Summary {
    is_join: bool,
    is_header: bool,
    /// Where control surely goes from its end.
    next: Option<BlockId>,
    /// The place of its last branch, call or the like.
    last_stop: Option<usize>,
    /// Digests of the opcodes before its first, but for copies.
    opcodes: Vec<u64>,
}

pub struct Alignment {
    blocks: [Vec<Summary>; 2],
    /// Whether the input seems to have branches that the output has not.
    pub may_stray: bool,
}

/// A branch that has no condition.
pub fn is_jump(instruction: &Instruction) -> bool {
    matches!(instruction.operands.first(), Some(Operand::Block(_)))
        && register_operands(instruction).all(|it| it.reg == Reg::None)
}

fn is_event(program: &Program, instruction: &Instruction) -> bool {
    let is_seen =
        |access: &mirtv_ir::MemOperand| access.ordering.is_some() || access.flags.contains(MemFlags::VOLATILE);
    has_mask(instruction) || program.model.isa.is_return(instruction) || instruction.memory.iter().any(is_seen)
}

fn mark_headers(regions: &[Region], blocks: &mut [Summary]) {
    for region in regions {
        if let Region::Loop(nest) = region {
            nest.headers.iter().for_each(|header| blocks[header.0 as usize].is_header = true);
            mark_headers(&nest.body, blocks);
        }
    }
}

fn summaries(program: &Program) -> Vec<Summary> {
    let summary = |(id, block): (BlockId, &mirtv_ir::Block)| {
        let is_branch = |found: &Instruction| {
            !is_phi(found) && !is_jump(found) && found.operands.iter().any(|it| matches!(it, Operand::Block(_)))
        };
        let stops = |found: &Instruction| is_event(program, found) || is_branch(found);
        let successors = program.cfg.successors(id);
        let jump = block.instructions.last().filter(|last| is_jump(last)).and_then(|last| match last.operands[0] {
            Operand::Block(to) => Some(to),
            _ => None,
        });
        let is_indirect = jump.is_none() && successors.len() > 1 && !block.instructions.iter().any(stops);
        let is_idle = |found: &Instruction| {
            is_marker(found)
                || is_phi(found)
                || is_jump(found)
                || ["COPY", "IMPLICIT_DEF"].contains(&found.opcode.as_str())
        };
        let code = block.instructions.iter().take_while(|found| !stops(found)).filter(|found| !is_idle(found));
        Summary {
            is_join: program.cfg.predecessors(id).iter().filter(|&&from| program.cfg.is_reachable(from)).count()
                > usize::from(id.0 > 0),
            is_header: false,
            next: jump.or(program.fall_through(id)),
            last_stop: if is_indirect {
                Some(block.instructions.len())
            } else {
                block.instructions.iter().rposition(stops)
            },
            opcodes: code.map(|found| FxBuildHasher.hash_one(&found.opcode)).collect(),
        }
    };
    let mut blocks: Vec<_> = (0..).map(BlockId).zip(&program.function.blocks).map(summary).collect();
    mark_headers(&program.schedule, &mut blocks);
    blocks
}

/// A join in a chain.
struct Join<'c> {
    block: BlockId,
    /// How many blocks are entered on the way to it.
    jumps: u32,
    is_header: bool,
    /// The opcodes from there to the end of the chain.
    code: Vec<&'c u64>,
}

impl Join<'_> {
    fn likeness(&self, other: &Join) -> (usize, std::cmp::Reverse<usize>) {
        let common =
            self.code.iter().zip(&other.code).take(LONGEST_LIKENESS).take_while(|(ours, theirs)| ours == theirs);
        (common.count(), std::cmp::Reverse(self.code.len().abs_diff(other.code.len())))
    }
}

impl Alignment {
    pub fn of(programs: &[Program; 2]) -> Alignment {
        let shape = |program: &Program| {
            let reachable =
                (0..program.function.blocks.len() as u32).map(BlockId).filter(|&it| program.cfg.is_reachable(it));
            let ways: usize = reachable.map(|block| program.cfg.successors(block).len().saturating_sub(1)).sum();
            (ways, program.function.instructions().filter(|found| program.model.isa.predicate(found).is_some()).count())
        };
        Alignment { blocks: programs.each_ref().map(summaries), may_stray: shape(&programs[0]) != shape(&programs[1]) }
    }

    pub fn is_join(&self, side: Side, block: BlockId) -> bool {
        self.blocks[side as usize][block.0 as usize].is_join
    }

    /// Whether the targets of two branches seem to be the same.
    pub fn go_alike(&self, ours: Option<BlockId>, theirs: Option<BlockId>) -> bool {
        let opcodes =
            |side: usize, block: Option<BlockId>| block.map(|block| &self.blocks[side][block.0 as usize].opcodes);
        ours == theirs && self.blocks[0].len() == self.blocks[1].len() || opcodes(0, ours) == opcodes(1, theirs)
    }

    /// The blocks that surely follow a place, its own first.
    fn chain(&self, side: Side, block: BlockId, index: usize) -> Vec<BlockId> {
        let blocks = &self.blocks[side as usize];
        let mut chain = vec![block];
        let mut goes_on = blocks[block.0 as usize].last_stop.is_none_or(|stop| stop < index);
        while let Some(next) =
            blocks[chain[chain.len() - 1].0 as usize].next.filter(|_| goes_on && chain.len() < LONGEST_CHAIN)
        {
            goes_on = blocks[next.0 as usize].last_stop.is_none() && !chain.contains(&next);
            chain.push(next);
        }
        chain
    }

    fn joins(&self, side: Side, chain: &[BlockId], first: usize) -> Vec<Join<'_>> {
        let summary = |block: &BlockId| &self.blocks[side as usize][block.0 as usize];
        let joins = chain.iter().enumerate().skip(first).filter(|(_, block)| summary(block).is_join);
        let join = |(place, block): (usize, &BlockId)| Join {
            block: *block,
            jumps: place as u32,
            is_header: summary(block).is_header,
            code: chain[place..].iter().flat_map(|block| &summary(block).opcodes).collect(),
        };
        joins.map(join).collect()
    }

    /// Whether the output comes to a branch before it comes to any event.
    pub fn has_branch_ahead(&self, after: &Program, thread: &Thread) -> bool {
        let chain = self.chain(Side::After, thread.at.block, thread.at.index);
        let (last, from) = (chain[chain.len() - 1], if chain.len() == 1 { thread.at.index } else { 0 });
        let mut code = after.function.block(last).instructions.iter().skip(from);
        let is_branch = |found: &Instruction| {
            !is_phi(found)
                && (found.operands.iter().any(|it| matches!(it, Operand::Block(_)))
                    || after.model.isa.predicate(found).is_some() && is_event(after, found))
        };
        !thread.forks.is_empty()
            || code
                .find(|found| is_branch(found) || is_event(after, found))
                .is_some_and(|found| is_branch(found) && !is_jump(found))
    }

    /// The output's block that goes with a join of the input's, and how many blocks it enters to get there.
    pub fn partner(
        &self,
        _: &[Program; 2],
        join: BlockId,
        thread: &Thread,
        is_at_start: bool,
    ) -> Option<(BlockId, u32)> {
        let ours = self.joins(Side::Before, &self.chain(Side::Before, join, 0), 0);
        let theirs = self.joins(
            Side::After,
            &self.chain(Side::After, thread.at.block, thread.at.index),
            usize::from(!is_at_start),
        );
        let own = ours.first().filter(|_| thread.forks.is_empty())?;
        let headers = |joins: &[Join]| joins.iter().filter(|join| join.is_header).count();
        let found = if own.is_header && headers(&ours) <= headers(&theirs) {
            theirs.iter().find(|other| other.is_header)
        } else if ours.len() == theirs.len() && own.is_header == theirs[0].is_header {
            theirs.first()
        } else {
            let best = theirs.iter().rev().max_by_key(|other| own.likeness(other));
            best.filter(|best| ours[1..].iter().all(|later| later.likeness(best) < own.likeness(best)))
        };
        found.map(|join| (join.block, join.jumps))
    }
}
