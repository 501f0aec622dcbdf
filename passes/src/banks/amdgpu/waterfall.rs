//! Waterfall loops: running an instruction once for each distinct value of the operands that have to be scalar.
//!
//! Each round reads the first active lane's values, runs the instruction in the lanes that have the same, and strikes
//! those off.

use mirtv_ir::{BlockId, Function, Instruction, Operand, Predicate, RegFlags, Type, VReg};

use super::operands::{Bank, Repair, needing};
use crate::edit::{NewRegisters, defined_by, instruction, operand, physical, split_block, virtual_register};
use crate::types::{S1, S32, Shape, s};

const SETS: RegFlags = RegFlags::DEF.union(RegFlags::IMPLICIT);

struct Writer<'w> {
    function: &'w mut Function,
    new: &'w mut NewRegisters,
    made: Vec<Instruction>,
}

fn read(register: VReg) -> Operand {
    operand(register, RegFlags::empty())
}

impl Writer<'_> {
    /// An instruction with `count` new results.
    fn several(
        &mut self,
        opcode: &str,
        (count, ty, class): (u32, Option<Type>, &str),
        inputs: Vec<Operand>,
    ) -> Vec<VReg> {
        let results: Vec<_> = (0..count).map(|_| self.new.add(self.function, ty, class)).collect();
        self.made.push(instruction(opcode, results.iter().map(|&result| operand(result, RegFlags::DEF)).chain(inputs)));
        results
    }

    fn op(&mut self, opcode: &str, ty: Type, bank: Bank, inputs: impl Into<Vec<Operand>>) -> VReg {
        self.several(opcode, (1, Some(ty), bank.name()), inputs.into())[0]
    }

    /// The words of a value. They are frozen, since the loop must not branch on poison.
    fn words(&mut self, value: VReg, ty: Type) -> Vec<VReg> {
        let frozen = self.op("G_FREEZE", ty, Bank::Vector, [read(value)]);
        if ty == S32 {
            vec![frozen]
        } else {
            self.several("G_UNMERGE_VALUES", (ty.bits() / 32, Some(S32), Bank::Vector.name()), vec![read(frozen)])
        }
    }

    /// The first lane's value, and for each word whether this lane has the same.
    fn first(&mut self, words: &[VReg], ty: Type, matches: &mut Vec<VReg>) -> VReg {
        let mut firsts = Vec::new();
        for &word in words {
            let first = self.op(
                "G_INTRINSIC_CONVERGENT",
                S32,
                Bank::Scalar,
                [Operand::Intrinsic("llvm.amdgcn.readfirstlane".into()), read(word)],
            );
            let spread = self.op("COPY", S32, Bank::Vector, [read(first)]);
            matches.push(self.op(
                "G_ICMP",
                S1,
                Bank::Mask,
                [Operand::Predicate(Predicate::Eq), read(spread), read(word)],
            ));
            firsts.push(first);
        }
        match firsts[..] {
            [only] => only,
            _ => self.op(
                if ty.is_vector() { "G_BUILD_VECTOR" } else { "G_MERGE_VALUES" },
                ty,
                Bank::Scalar,
                firsts.into_iter().map(read).collect::<Vec<_>>(),
            ),
        }
    }

    /// A scalar load gives its result to the lanes of this round.
    fn run(&mut self, mut wrapped: Instruction) {
        let result = defined_by(&wrapped).next().filter(|_| wrapped.opcode.starts_with("G_AMDGPU_S_"));
        let scalar =
            result.map(|result| self.new.add(self.function, self.function.vreg(result).ty, Bank::Scalar.name()));
        scalar.iter().for_each(|&scalar| wrapped.operands[0] = operand(scalar, RegFlags::DEF));
        self.made.push(wrapped);
        self.made.extend(
            result
                .zip(scalar)
                .map(|(result, scalar)| instruction("COPY", [operand(result, RegFlags::DEF), read(scalar)])),
        );
    }

    /// The instructions that end the first block, and those of the header, the body and the block that restores `exec`.
    fn blocks(mut self, mut wrapped: Instruction, header: BlockId, size: u32) -> Option<[Vec<Instruction>; 4]> {
        let (exec, class) = if size == 32 { ("exec_lo", "sreg_32_xm0_xexec") } else { ("exec", "sreg_64_xexec") };
        let (reads_exec, writes_exec) = (physical(exec, RegFlags::empty()), physical(exec, RegFlags::DEF));
        let mut divergent = Vec::new();
        for index in needing(self.function, &wrapped, Repair::Waterfall) {
            let value = virtual_register(&wrapped.operands[index])?;
            let ty = self.function.vreg(value).ty.filter(|ty| ty.lane_bits().is_multiple_of(32))?;
            divergent.push((index, ty, self.words(value, ty)));
        }
        let saved = self.several(&format!("S_MOV_B{size}"), (1, None, class), vec![reads_exec.clone()])[0];
        let (before, mut matches) = (std::mem::take(&mut self.made), Vec::new());
        for (index, ty, words) in divergent {
            wrapped.operands[index] = read(self.first(&words, ty, &mut matches));
        }
        let runs = matches.into_iter().reduce(|a, b| self.op("G_AND", S1, Bank::Mask, [read(a), read(b)]))?;
        let ballot = vec![Operand::Intrinsic("llvm.amdgcn.ballot".into()), read(runs)];
        let running = self.several("G_INTRINSIC_CONVERGENT", (1, Some(s(size)), class), ballot)[0];
        let narrows =
            vec![read(running), physical("exec", SETS), physical("scc", SETS), physical("exec", RegFlags::IMPLICIT)];
        let waiting = self.several(&format!("S_AND_SAVEEXEC_B{size}"), (1, None, class), narrows)[0];
        let head = std::mem::take(&mut self.made);
        self.run(wrapped);
        self.made.push(instruction(
            &format!("S_XOR_B{size}_term"),
            [writes_exec.clone(), reads_exec, read(waiting), physical("scc", SETS)],
        ));
        self.made
            .push(instruction("SI_WATERFALL_LOOP", [Operand::Block(header), physical("exec", RegFlags::IMPLICIT)]));
        Some([before, head, self.made, vec![instruction(&format!("S_MOV_B{size}_term"), [writes_exec, read(saved)])]])
    }
}

fn wrap(function: &mut Function, new: &mut NewRegisters, block: usize, size: u32) -> Option<()> {
    let needs_loop = |found: &Instruction| !needing(function, found, Repair::Waterfall).is_empty();
    let place = function.blocks[block].instructions.iter().position(needs_loop)?;
    let (wrapped, header) = (function.blocks[block].instructions[place].clone(), BlockId(block as u32 + 1));
    let line = wrapped.line;
    let blocks = Writer { function, new, made: Vec::new() }.blocks(wrapped, header, size)?;
    function.blocks[block].instructions.remove(place);
    split_block(function, (BlockId(block as u32), place), 3);
    function.blocks[block + 2].successors.push(header);
    for (block, mut instructions) in function.blocks[block..].iter_mut().zip(blocks) {
        instructions.iter_mut().for_each(|made| made.line = line);
        block.instructions.append(&mut instructions);
    }
    Some(())
}

/// Gives whether any instruction needed a loop.
pub(super) fn wrap_all(function: &mut Function, size: u32) -> bool {
    let (mut new, count, mut block) = (NewRegisters::of(function), function.blocks.len(), 0);
    while block < function.blocks.len() {
        block += if wrap(function, &mut new, block, size).is_some() { 4 } else { 1 };
    }
    function.blocks.len() > count
}
