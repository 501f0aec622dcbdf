//! Which physical registers hold a value that something may go on to read.
//!
//! It is worked out from the instructions alone, since `dead` flags and live-in lists may be missing or wrong.

use std::collections::BTreeSet;

use mirtv_ir::{BlockId, Cfg, Function, Instruction, Name, Operand, Reg, RegFlags};

use super::{Place, is_branch};
use crate::target::Architecture;

/// Registers that matter whether or not an instruction says that it reads them, by how their names begin.
const RESERVED: [&str; 6] = ["fpcr", "fpscr", "itstate", "exec", "mode", "fp_reg"];

/// A part of the register file that a write replaces whole, and the name by which it is read.
type Piece = (Name, Name);
type Pieces = BTreeSet<Piece>;

pub(super) fn is_reserved(name: &str) -> bool {
    name == "fp" || RESERVED.iter().any(|start| name.starts_with(start))
}

/// The physical registers that an instruction names, with their flags.
pub(super) fn physical_registers(instruction: &Instruction) -> impl Iterator<Item = (&Name, RegFlags)> {
    let operands = instruction.operands.iter().filter(|_| !instruction.opcode.starts_with("DBG_"));
    operands.filter_map(|operand| match operand {
        Operand::Reg(found) if let Reg::Physical(name) = &found.reg => Some((name, found.flags)),
        _ => None,
    })
}

fn numbered(name: &str) -> Option<(&str, u32)> {
    let kind = name.trim_end_matches(|letter: char| letter.is_ascii_digit());
    Some((kind, name[kind.len()..].parse().ok()?))
}

fn pieces(architecture: Architecture, name: &str) -> Vec<Piece> {
    let kinds: Option<Vec<_>> = name.split('_').map(|member| Some(numbered(member)?.0)).collect();
    if kinds.is_some_and(|kinds| kinds.len() > 1 && kinds[0] == kinds[1]) {
        return name.split('_').flat_map(|member| pieces(architecture, member)).collect();
    }
    let halves = |kind: &str, number: u32| {
        [2 * number, 2 * number + 1].iter().flat_map(|half| pieces(architecture, &format!("{kind}{half}"))).collect()
    };
    match (architecture, numbered(name)) {
        (Architecture::AArch64, Some(("w", number))) => vec![(format!("x{number}").into(), name.into())],
        (Architecture::AArch64, Some(("b" | "h" | "s" | "d", number))) => {
            vec![(format!("q{number}").into(), name.into())]
        }
        (Architecture::Arm, Some(("q", number @ ..16))) => halves("d", number),
        (Architecture::Arm, Some(("d", number @ ..16))) => halves("s", number),
        _ if is_reserved(name) || ["sp", "sp_reg", "wzr", "xzr"].contains(&name) => Vec::new(),
        _ => vec![(name.into(), name.into())],
    }
}

/// Answers in constant time, on average, for a pass that goes through each block in either direction.
pub(super) struct Liveness {
    architecture: Architecture,
    /// What is live at the start of each block. Empty until it is asked for.
    on_entry: Vec<Pieces>,
    /// For one block: what is live before its last 0, 1, 2… instructions. A step leaves those after it alone.
    tail: (BlockId, Vec<Pieces>),
}

impl Liveness {
    pub fn new(architecture: Architecture) -> Self {
        Liveness { architecture, on_entry: Vec::new(), tail: (BlockId(0), Vec::new()) }
    }

    pub fn forget(&mut self) {
        *self = Liveness::new(self.architecture);
    }

    /// What is live before `code`. A call's mask ends nothing: what it loses is not read afterwards.
    fn before(&self, code: &[Instruction], mut live: Pieces, on_exit: &Pieces) -> Pieces {
        for instruction in code.iter().rev() {
            live.extend(on_exit.iter().filter(|_| is_branch(instruction)).cloned());
            let with = |wanted: RegFlags| {
                let named = physical_registers(instruction);
                let chosen = named.filter(move |found| found.1 & (RegFlags::DEF | RegFlags::UNDEF) == wanted);
                chosen.flat_map(|found| pieces(self.architecture, found.0))
            };
            with(RegFlags::DEF).for_each(|written| live.retain(|piece| piece.0 != written.0));
            live.extend(with(RegFlags::empty()));
        }
        live
    }

    fn on_exit(&self, function: &Function, block: BlockId) -> Pieces {
        function.block(block).successors.iter().flat_map(|to| &self.on_entry[to.0 as usize]).cloned().collect()
    }

    fn solve(&mut self, function: &Function) {
        self.on_entry = vec![Pieces::new(); function.blocks.len()];
        let (cfg, mut pending) =
            (Cfg::new(function), BTreeSet::from_iter((0..function.blocks.len() as u32).map(BlockId)));
        while let Some(block) = pending.pop_last() {
            let on_exit = self.on_exit(function, block);
            let live = self.before(&function.block(block).instructions, on_exit.clone(), &on_exit);
            if live != self.on_entry[block.0 as usize] {
                self.on_entry[block.0 as usize] = live;
                pending.extend(cfg.predecessors(block));
            }
        }
    }

    /// The registers that may be read after the instruction at a place, which `new` is about to replace.
    pub fn replacing(&mut self, function: &Function, (block, place): Place, new: &[Instruction]) -> Vec<Name> {
        if self.on_entry.is_empty() {
            self.solve(function);
        }
        if self.tail.0 != block || self.tail.1.is_empty() {
            self.tail = (block, vec![self.on_exit(function, block)]);
        }
        let (code, mut tail) = (&function.block(block).instructions[place..], std::mem::take(&mut self.tail.1));
        tail.truncate(code.len());
        for later in code[1..=code.len() - tail.len()].chunks(1).rev() {
            tail.push(self.before(later, tail[tail.len() - 1].clone(), &tail[0]));
        }
        let (on_exit, after) = (&tail[0], &tail[code.len() - 1]);
        let names = after.iter().chain(on_exit.iter().filter(|_| is_branch(&code[0]))).map(|piece| piece.1.clone());
        let names = BTreeSet::from_iter(names).into_iter().collect();
        match self.before(&code[..1], after.clone(), on_exit) == self.before(new, after.clone(), on_exit) {
            // A phi's other code goes in after the later phis, and an edge's may go at the end of this block.
            true if !super::is_phi(&code[0]) => self.tail.1 = tail,
            true => {}
            false => self.forget(),
        }
        names
    }
}
