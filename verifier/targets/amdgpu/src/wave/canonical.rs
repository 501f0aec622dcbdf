//! One spelling for divergent control flow: `SI_IF`, `SI_LOOP`, and `SI_END_CF` first in its block.
//!
//! Before the legalizer, an intrinsic gives a truth value and a plain branch tests it. Together they mean the pseudo.
//! `SI_ELSE` is a join and a split. And lanes rejoin as the wave enters a block, wherever in it the join stands.

use mirtv_ir::{Block, BlockId, Function, Instruction, Operand, Reg, RegFlags, RegOperand, VReg};
use mirtv_machine::{inputs, is_marker, is_phi, name_of, virtual_register};

use crate::registers::is_scalar_class;

const BRANCHING: [(&str, &str); 3] =
    [("llvm.amdgcn.if", "SI_IF"), ("llvm.amdgcn.else", "SI_ELSE"), ("llvm.amdgcn.loop", "SI_LOOP")];
pub const IF_WITHOUT_BRANCH: &str = "SI_IF, without its branch";
pub const LOOP_WITHOUT_BRANCH: &str = "SI_LOOP, without its branch";
const WATERFALL: &str = "SI_WATERFALL_LOOP";
const JOINING: [&str; 3] = ["SI_END_CF", "llvm.amdgcn.end.cf", "SI_ELSE"];

fn pseudo(opcode: &str, results: &[Operand], operands: impl IntoIterator<Item = Operand>, line: u32) -> Instruction {
    let exec = Operand::Reg(RegOperand::new(Reg::Physical("exec".into()), RegFlags::DEF | RegFlags::IMPLICIT));
    let mut made = Instruction::default();
    (made.opcode, made.defs, made.line) = (opcode.into(), results.len(), line);
    made.operands = results.iter().cloned().chain(operands).chain([exec]).collect();
    made
}

/// The place of the instruction in the block whose first result is `operand`.
fn place_of(block: &Block, operand: &Operand) -> Option<usize> {
    let register = virtual_register(operand)?;
    let defines = |found: &Instruction| found.defs > 0 && virtual_register(&found.operands[0]) == Some(register);
    block.instructions.iter().position(defines)
}

/// Replaces an intrinsic and the branch on its result, which may be negated. Any other use leaves the intrinsic, which
/// has no meaning of its own.
fn fuse(function: &mut Function, id: usize) -> Option<()> {
    let (block, all) = (&function.blocks[id], || function.instructions());
    let branch = block.instructions.iter().position(|found| found.opcode == "G_BRCOND")?;
    let &[ref condition, Operand::Block(taken)] = &block.instructions[branch].operands[..] else { return None };
    let mut chain = vec![place_of(block, condition)?];
    if let ("G_XOR", [_, value, one]) =
        (&*block.instructions[chain[0]].opcode, &block.instructions[chain[0]].operands[..])
    {
        let is_true = |found: &Instruction| {
            matches!(&found.operands[..], [result, Operand::Int { bits: 1, value }]
                if found.opcode == "G_CONSTANT" && virtual_register(result) == virtual_register(one) && value.bit(0))
        };
        chain.push(place_of(block, value).filter(|&place| place < chain[0] && all().any(is_true))?);
    }
    let uses = |&place: &usize| {
        let result = virtual_register(&block.instructions[place].operands[0]);
        all().flat_map(inputs).filter(|operand| virtual_register(operand) == result).count()
    };
    let intrinsic = &block.instructions[*chain.last()?];
    let (_, opcode) =
        BRANCHING.iter().find(|found| found.0 == name_of(intrinsic) && chain.iter().all(|at| uses(at) == 1))?;
    let other = match &block.instructions[branch + 1..] {
        [] => BlockId(id as u32 + 1),
        [jump] if let ("G_BR", &[Operand::Block(to)]) = (&*jump.opcode, &jump.operands[..]) => to,
        _ => return None,
    };
    (chain[0] < branch && block.successors.contains(&taken) && block.successors.contains(&other)).then_some(())?;
    let [if_true, if_false] = if chain.len() == 1 { [taken, other] } else { [other, taken] };
    let operands = [inputs(intrinsic).first()?.clone(), Operand::Block(if_false)];
    let fused = pseudo(opcode, &intrinsic.operands[1..intrinsic.defs], operands, intrinsic.line);
    let mut jump = block.instructions[branch].clone();
    (jump.opcode, jump.operands) = ("G_BR".into(), vec![Operand::Block(if_true)]);
    let instructions = &mut function.blocks[id].instructions;
    instructions.splice(branch.., [fused, jump]);
    chain.into_iter().for_each(|place| drop(instructions.remove(place)));
    Some(())
}

/// The register that `mask` is a copy of, as far back as the block's first `start` instructions.
fn copied<'b>(block: &'b Block, mut mask: &'b Operand, start: usize) -> &'b Operand {
    for instruction in block.instructions[start..].iter().rev() {
        if let ("COPY", [to, from]) = (&*instruction.opcode, &instruction.operands[..])
            && virtual_register(to).is_some_and(|to| Some(to) == virtual_register(mask))
        {
            mask = from;
        }
    }
    mask
}

/// Moves the joins to the start of the block, unless it computes their masks.
fn hoist_joins(block: &mut Block) {
    let mut first = block.instructions.iter().take_while(|found| is_phi(found)).count();
    let mut place = first;
    while let Some(instruction) = block.instructions.get(place) {
        if let Some(mask) = inputs(instruction).first().filter(|_| JOINING.contains(&name_of(instruction))) {
            // llc joins in place if the block writes the mask, even by a copy that is not folded later.
            let is_quiet = |found: &Instruction| found.opcode == "COPY" || is_marker(found);
            let is_first = block.instructions[first..place].iter().all(is_quiet);
            let early = if is_first { copied(block, mask, first) } else { mask };
            // A phi has become such a copy by then.
            let is_ready =
                virtual_register(early).is_some() && place_of(block, early).is_none_or(|at| at < first && is_first);
            let mut read = if is_ready { early } else { mask }.clone();
            if let Operand::Reg(read) = &mut read {
                read.flags -= RegFlags::KILLED;
            }
            let join = pseudo("SI_END_CF", &[], [read], instruction.line);
            let splits = instruction.opcode == "SI_ELSE";
            match splits {
                true => block.instructions[place].opcode = "SI_IF".into(),
                false => drop(block.instructions.remove(place)),
            }
            block.instructions.insert(if is_ready { first } else { place }, join);
            (first, place) = (first + usize::from(is_ready), place + usize::from(splits));
        }
        place += 1;
    }
}

/// The wave branches only after any other terminators that follow the pseudo.
fn defer_branch(block: &mut Block) -> Option<()> {
    let code = &mut block.instructions;
    let place = code.iter().position(|found| ["SI_IF", "SI_LOOP"].contains(&&*found.opcode))?;
    let last = place + 1 + code[place + 1..].iter().rposition(|found| found.defs > 0)?;
    let target = code[place].operands.iter().position(|operand| matches!(operand, Operand::Block(_)))?;
    let (name, opcode) = match &*code[place].opcode {
        "SI_IF" => (IF_WITHOUT_BRANCH, "S_CBRANCH_EXECZ"),
        _ => (LOOP_WITHOUT_BRANCH, "S_CBRANCH_EXECNZ"),
    };
    let mut branch = Instruction::default();
    (branch.opcode, branch.line, branch.operands) =
        (opcode.into(), code[place].line, vec![code[place].operands.remove(target)]);
    code[place].opcode = name.into();
    code.insert(last + 1, branch);
    Some(())
}

/// The lanes that go round a waterfall loop again have not run its body, so they keep what its vector phis gave them.
fn keep_phis(function: &mut Function, latch: BlockId) {
    let closes = |found: &&Instruction| found.opcode == WATERFALL;
    let Some(&Operand::Block(header)) =
        function.block(latch).instructions.iter().find(closes).and_then(|it| it.operands.first())
    else {
        return;
    };
    let Function { blocks, vregs, .. } = function;
    for phi in blocks[header.0 as usize].instructions.iter_mut().filter(|found| found.opcode == "PHI") {
        let is_vector =
            |result: &VReg| vregs[result.0 as usize].class.as_deref().is_some_and(|it| !is_scalar_class(it));
        let result = phi.operands.first().and_then(virtual_register).filter(is_vector);
        if let (Some(result), Some(place @ 2..)) =
            (result, phi.operands.iter().position(|it| *it == Operand::Block(latch)))
        {
            phi.operands[place - 1] = Operand::Reg(RegOperand::new(Reg::Virtual(result), RegFlags::empty()));
        }
    }
}

pub(super) fn spell_out(function: &Function) -> Option<Function> {
    let needs_it = |name: &str| {
        name == WATERFALL || JOINING.contains(&name) || BRANCHING.iter().any(|found| found.0 == name || found.1 == name)
    };
    let mut function = function.instructions().map(name_of).any(needs_it).then(|| function.clone())?;
    for id in 0..function.blocks.len() {
        fuse(&mut function, id);
        hoist_joins(&mut function.blocks[id]);
        defer_branch(&mut function.blocks[id]);
        keep_phis(&mut function, BlockId(id as u32));
    }
    Some(function)
}
