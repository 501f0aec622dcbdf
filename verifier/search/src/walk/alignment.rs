//! Which place in the output goes with a join of the input's.
//!
//! Most passes keep every join. Otherwise each side runs a straight chain of blocks up to its next branch or event. A
//! pass may have copied a block of that chain or made a new one from common tails, so places are matched by the code
//! that follows them.

use std::cmp::Reverse;

use mirtv_check::simulation::{Pc, Thread};
use mirtv_ir::{BlockId, Instruction, MemFlags, MemOperand, Operand, Reg, Region};
use mirtv_machine::{Program, Side, has_mask, is_marker, is_phi, register_operands};
use rustc_hash::FxHashMap;

/// How many blocks of a chain are looked at.
const LONGEST_CHAIN: u32 = 24;

#[derive(Clone, Copy, Default)]
struct Role {
    is_join: bool,
    is_header: bool,
}

pub struct Alignment {
    roles: [Vec<Role>; 2],
    /// For each of the input's joins, the output's that is plainly the same block, if all joins have one.
    twins: Option<FxHashMap<BlockId, BlockId>>,
    /// Whether one side seems to have branches that the other has not.
    pub may_stray: bool,
    has_fewer_branches: bool,
    has_shrunk: bool,
}

/// A branch that has no condition.
pub fn is_jump(instruction: &Instruction) -> bool {
    matches!(instruction.operands.first(), Some(Operand::Block(_)))
        && register_operands(instruction).all(|it| it.reg == Reg::None)
}

fn is_event(program: &Program, instruction: &Instruction) -> bool {
    let is_seen = |access: &MemOperand| access.ordering.is_some() || access.flags.contains(MemFlags::VOLATILE);
    let finds_thread_local = |operand: &Operand| matches!(operand, Operand::RegMask(name) if name.contains("tls"));
    has_mask(instruction) && !program.calls_routine(instruction) && !instruction.operands.iter().any(finds_thread_local)
        || program.model.is_return(instruction)
        || instruction.memory.iter().any(is_seen)
}

fn mark_headers(regions: &[Region], roles: &mut [Role]) {
    for region in regions {
        if let Region::Loop(nest) = region {
            nest.headers.iter().for_each(|header| roles[header.0 as usize].is_header = true);
            mark_headers(&nest.body, roles);
        }
    }
}

fn roles(program: &Program) -> Vec<Role> {
    let role = |id: BlockId| {
        let ways = program.cfg.predecessors(id).iter().filter(|&&from| program.cfg.is_reachable(from)).count();
        Role { is_join: ways > usize::from(id.0 > 0), is_header: false }
    };
    let mut roles: Vec<_> = (0..program.function.blocks.len() as u32).map(BlockId).map(role).collect();
    mark_headers(&program.schedule, &mut roles);
    roles
}

/// A place that a side surely comes to.
#[derive(Clone, Copy)]
pub struct Place {
    pub at: Pc,
    /// How many blocks it enters on the way, and how many instructions of the chain's code it runs.
    pub jumps: u32,
    done: usize,
}

/// What a side surely runs next.
#[derive(Default)]
struct Chain<'a> {
    /// The opcodes that compute something, each with its place.
    code: Vec<(&'a str, Place)>,
    /// The start of each block.
    starts: Vec<Place>,
    /// The place of what ends it, and whether that is a branch.
    end: Option<(Place, bool)>,
}

impl<'a> Chain<'a> {
    fn from(program: &Program<'a>, mut at: Pc) -> Self {
        let (mut chain, mut jumps) = (Chain::default(), 0);
        while jumps < LONGEST_CHAIN && !chain.starts.iter().skip(1).any(|start| start.at.block == at.block) {
            let (code, mut next) = (&program.function.block(at.block).instructions, program.fall_through(at.block));
            let place = |index, chain: &Chain| Place { at: Pc { index, ..at }, jumps, done: chain.code.len() };
            if at.index == program.phis(at.block).count() {
                chain.starts.push(place(at.index, &chain));
            }
            for (index, instruction) in code.iter().enumerate().skip(at.index).filter(|found| !is_phi(found.1)) {
                let target = instruction
                    .operands
                    .iter()
                    .find_map(|it| if let &Operand::Block(to) = it { Some(to) } else { None });
                let is_indirect =
                    index + 1 == code.len() && program.cfg.successors(at.block).len() > usize::from(next.is_some());
                if is_jump(instruction) {
                    next = target;
                    break;
                } else if target.is_some() || is_event(program, instruction) || is_indirect && !is_marker(instruction) {
                    let is_branch =
                        !is_event(program, instruction) || program.model.isa.predicate(instruction).is_some();
                    chain.end = Some((place(index, &chain), is_branch));
                    return chain;
                } else if !is_marker(instruction) && !["COPY", "IMPLICIT_DEF"].contains(&instruction.opcode.as_str()) {
                    chain.code.push((&instruction.opcode, place(index, &chain)));
                }
            }
            let Some(block) = next else { break };
            (at, jumps) = (Pc { block, index: program.phis(block).count() }, jumps + 1);
        }
        chain
    }

    fn after(&self, place: Place) -> impl ExactSizeIterator<Item = &'a str> {
        self.code[place.done..].iter().map(|found| found.0)
    }

    /// How many opcodes after two places are the same, and how nearly their chains are as long.
    fn likeness(&self, ours: Place, other: &Chain<'a>, theirs: Place) -> (usize, Reverse<usize>) {
        let common = self.after(ours).zip(other.after(theirs)).take_while(|(ours, theirs)| ours == theirs);
        (common.count(), Reverse(self.after(ours).len().abs_diff(other.after(theirs).len())))
    }
}

impl Alignment {
    pub fn of(programs: &[Program; 2]) -> Alignment {
        let roles = programs.each_ref().map(roles);
        let [ours, theirs] = [0, 1].map(|side| {
            let (program, joins) =
                (&programs[side], (0..).map(BlockId).zip(&roles[side]).filter(|found| found.1.is_join));
            let identity = |id: BlockId| {
                let block = program.function.block(id);
                let origin = block.attributes.0.iter().find(|it| it.starts_with("%ir"));
                (block.number, &block.name, origin, program.cfg.predecessors(id).len())
            };
            joins.map(|(id, _)| (identity(id), id)).collect::<FxHashMap<_, _>>()
        });
        let twins: Option<_> = ours.iter().map(|(identity, &id)| Some((id, *theirs.get(identity)?))).collect();
        let [before, after] = programs.each_ref().map(|program| {
            let reachable =
                (0..program.function.blocks.len() as u32).map(BlockId).filter(|&it| program.cfg.is_reachable(it));
            let ways: usize = reachable.map(|block| program.cfg.successors(block).len().saturating_sub(1)).sum();
            (ways, program.function.instructions().filter(|found| program.model.isa.predicate(found).is_some()).count())
        });
        let twins = twins.filter(|_| ours.len() == theirs.len());
        let has_shrunk = programs[1].function.instructions().count() < programs[0].function.instructions().count();
        Alignment { roles, twins, may_stray: before != after, has_fewer_branches: after.0 < before.0, has_shrunk }
    }

    pub fn is_join(&self, side: Side, block: BlockId) -> bool {
        self.roles[side as usize][block.0 as usize].is_join
    }

    /// Whether two blocks seem to begin with the same code.
    pub fn begin_alike(&self, programs: &[Program; 2], blocks: [BlockId; 2]) -> bool {
        let [ours, theirs] = [0, 1].map(|side| Chain::from(&programs[side], Pc { block: blocks[side], index: 0 }));
        let first = |chain: &Chain| chain.code.iter().take(3).map(|found| found.0.to_owned()).collect::<Vec<_>>();
        first(&ours) == first(&theirs)
    }

    /// Whether the output comes to a branch before it comes to any event.
    pub fn has_branch_ahead(&self, after: &Program, thread: &Thread) -> bool {
        !thread.forks.is_empty() || Chain::from(after, thread.at).end.is_some_and(|(_, is_branch)| is_branch)
    }

    /// The output's place that goes with a join of the input's. `is_level` says that the input has run no code that
    /// the output has yet to run.
    pub fn partner(&self, programs: &[Program; 2], join: Pc, thread: &Thread, is_level: bool) -> Option<Place> {
        let theirs = Some(Chain::from(&programs[1], thread.at)).filter(|_| thread.forks.is_empty())?;
        let ours = Chain::from(&programs[0], join);
        if let Some(twins) = &self.twins {
            let twin = *theirs.starts.iter().find(|start| Some(&start.at.block) == twins.get(&join.block))?;
            // Once there is a frame, code moves into a join only as the common tail of the ways there.
            if !programs[0].has_prologue() || theirs.after(twin).len() <= ours.code.len() || !self.has_shrunk {
                return Some(twin);
            }
        }
        let role = |side: usize, place: &Place| self.roles[side][place.at.block.0 as usize];
        let (own, later) = ours.starts.split_first()?;
        let later: Vec<_> = later.iter().filter(|place| role(0, place).is_join).collect();
        let joins: Vec<_> = theirs.starts.iter().filter(|place| role(1, place).is_join).copied().collect();
        let likeness = |place: &Place| ours.likeness(*own, &theirs, *place);
        let is_whole = |place: &&Place| likeness(place).0 == ours.code.len();

        // The same code follows, up to the end or at least as far as the input's goes.
        let ends_alike = ours.end.map(|end| end.1) == theirs.end.map(|end| end.1);
        let rest = theirs.code.len().checked_sub(ours.code.len()).filter(|_| ends_alike);
        let same = rest.and_then(|done| {
            let within = theirs.code.get(done).map(|found| found.1).or(theirs.end.map(|end| end.0));
            let starts = theirs.starts.iter().filter(|start| start.done == done);
            let is_alike =
                |start: &&Place| role(1, start).is_header == role(0, own).is_header && role(1, start).is_join;
            starts.clone().find(is_alike).or(starts.clone().next()).copied().or(within).filter(|place| is_whole(&place))
        });
        let longer = joins.iter().find(is_whole).filter(|_| self.has_fewer_branches && !ours.code.is_empty()).copied();
        let is_start = |place: &Place| theirs.starts.iter().any(|start| start.at == place.at);
        let is_sure = |place: &Place| {
            !ours.code.is_empty() || !self.has_fewer_branches || is_start(place) || programs[0].has_prologue()
        };
        if let Some(place) = same.filter(is_start).or(longer).or(same.filter(is_sure)) {
            return Some(place);
        }
        let joins: Vec<_> =
            joins.into_iter().filter(|place| is_level || place.jumps > 0 || likeness(place).0 > 0).collect();
        let headers = joins.iter().filter(|place| role(1, place).is_header).count();
        if role(0, own).is_header && later.iter().filter(|place| role(0, place).is_header).count() < headers {
            joins.into_iter().find(|place| role(1, place).is_header)
        } else if joins.len() == later.len() + 1 && role(0, own).is_header == role(1, &joins[0]).is_header {
            Some(joins[0])
        } else {
            let best = joins.into_iter().rev().max_by_key(likeness);
            best.filter(|best| later.iter().all(|&&other| ours.likeness(other, &theirs, *best) < likeness(best)))
        }
    }
}
