//! What must hold of virtual registers, phis and tied operands.

use mirtv_ir::{BlockId, Instruction, Operand, Reg, RegFlags, RegOperand, VReg};
use mirtv_machine::{Breach, Program, is_def, is_marker, is_phi, register_operands};
use rustc_hash::{FxHashMap, FxHashSet};

pub fn breaches(program: &Program) -> Vec<Breach> {
    let mut found = ended_too_early(program);
    found.extend(false_live_ins(program));
    for instruction in program.function.instructions() {
        if is_phi(instruction) && has_two_values_for_a_block(instruction) {
            found.push(Breach::fault(instruction, "a phi has two values for one predecessor"));
        }
        if is_phi(instruction) && register_operands(instruction).skip(1).any(is_def) {
            found.push(Breach::fault(instruction, "a phi defines one of its inputs"));
        }
        if has_operands_out_of_order(instruction) {
            found.push(Breach::doubt(instruction, "an implicit register stands before an explicit one"));
        }
        found.extend(register_operands(instruction).find_map(|operand| false_tie(instruction, operand)));
    }
    // Such a register is run as `undef`, so it is enough that there are no more of them.
    let mut undefined = FxHashSet::default();
    for user in program.function.instructions().filter(|found| !is_marker(found)) {
        let unset = register_operands(user).filter_map(reads).filter(|it| program.definitions[it.0 as usize].is_none());
        let first = unset.filter(|&register| undefined.insert(register));
        found.extend(first.map(|_| Breach::fault(user, "a virtual register is used but never defined").about("")));
    }
    found
}

/// llc moves the implicit operands to the end when it reads a file, but for those of inline assembly.
fn has_operands_out_of_order(instruction: &Instruction) -> bool {
    !register_operands(instruction).is_sorted_by_key(|operand| operand.flags.contains(RegFlags::IMPLICIT))
        && !instruction.opcode.starts_with("INLINEASM")
}

/// No pass can move a physical register into the one that it is tied to.
fn false_tie(instruction: &Instruction, source: &RegOperand) -> Option<Breach> {
    let Operand::Reg(result) = instruction.operands.get(source.tied_def? as usize)? else { return None };
    match (&result.reg, &source.reg) {
        (Reg::Physical(written), Reg::Physical(read)) if written != read => {
            Some(Breach::fault(instruction, "tied operands are in different registers"))
        }
        (Reg::Virtual(_), Reg::Physical(_)) => {
            Some(Breach::doubt(instruction, "a physical register is tied to a virtual result"))
        }
        _ => None,
    }
}

/// Until selection, a pass that needs a live-in takes the virtual register that is listed with it.
fn false_live_ins(program: &Program) -> Vec<Breach> {
    let (mut found, mut taken) = (Vec::new(), FxHashSet::default());
    for (name, register) in program.function.live_ins.iter().filter(|_| program.has_generic_opcodes) {
        let Some(register) = *register else { continue };
        let is_copy = |definition: &Instruction| {
            let source = register_operands(definition).nth(1);
            definition.opcode == "COPY" && source.is_some_and(|source| source.reg == Reg::Physical(name.clone()))
        };
        // A copy that has been removed is made again when it is needed.
        if !taken.insert(register) || !program.definition(register).is_none_or(is_copy) {
            let breach = Breach::in_header(program, "a live-in is listed with a register that is no copy of it");
            found.push(breach.about(name.clone()));
        }
    }
    found
}

fn has_two_values_for_a_block(phi: &Instruction) -> bool {
    let mut values = FxHashMap::default();
    phi.operands.get(1..).unwrap_or_default().chunks(2).any(|entry| match entry {
        [Operand::Reg(value), Operand::Block(from)] => {
            *values.entry(from).or_insert((&value.reg, &value.sub)) != (&value.reg, &value.sub)
        }
        _ => false,
    })
}

/// The virtual register whose value an operand needs. Writing a part keeps the rest.
fn reads(operand: &RegOperand) -> Option<VReg> {
    let Reg::Virtual(register) = operand.reg else { return None };
    let needs_value = !is_def(operand) || operand.sub.is_some();
    (needs_value && !operand.flags.intersects(RegFlags::UNDEF | RegFlags::INTERNAL)).then_some(register)
}

/// What one instruction does to one register.
#[derive(Clone, Copy)]
struct Mention<'a> {
    block: BlockId,
    instruction: &'a Instruction,
    reads: bool,
    defines: bool,
    /// What it breaks if the register is live after it.
    ends: Option<&'static str>,
}

/// For each register that has a `killed` or a `dead`, its mentions in order. A phi's operands count in no block.
fn mentions<'a>(program: &Program<'a>) -> FxHashMap<VReg, (Vec<Mention<'a>>, Vec<BlockId>)> {
    let flagged = program.function.instructions().flat_map(register_operands);
    let flagged = flagged.filter(|operand| operand.flags.intersects(RegFlags::KILLED | RegFlags::DEAD));
    let virtuals =
        flagged.filter_map(|operand| if let Reg::Virtual(register) = operand.reg { Some(register) } else { None });
    let mut all: FxHashMap<_, (Vec<Mention>, Vec<BlockId>)> = virtuals.map(|it| (it, Default::default())).collect();
    for (block, contents) in (0..).map(BlockId).zip(&program.function.blocks) {
        let counts =
            |found: &&Instruction| program.cfg.is_reachable(block) && (!is_marker(found) || found.opcode == "KILL");
        for instruction in contents.instructions.iter().filter(counts) {
            for (index, operand) in instruction.operands.iter().enumerate() {
                let Operand::Reg(operand @ RegOperand { reg: Reg::Virtual(register), .. }) = operand else { continue };
                let Some((list, needed_after)) = all.get_mut(register) else { continue };
                if let (true, Some(&Operand::Block(from))) = (is_phi(instruction), instruction.operands.get(index + 1))
                {
                    needed_after.extend(reads(operand).map(|_| from));
                    continue;
                } else if list.last().is_none_or(|last| !std::ptr::eq(last.instruction, instruction)) {
                    list.push(Mention { block, instruction, reads: false, defines: false, ends: None });
                }
                let mention = list.last_mut().expect("it has just been added");
                mention.reads |= reads(operand).is_some() && !is_def(operand);
                if is_def(operand) {
                    mention.defines |= operand.sub.is_none() || operand.flags.contains(RegFlags::UNDEF);
                    let rule = operand
                        .sub
                        .as_ref()
                        .map_or("a register is read after a definition marked `dead`", |_| DEAD_PART);
                    mention.ends = operand.flags.contains(RegFlags::DEAD).then_some(rule);
                } else if operand.flags.contains(RegFlags::KILLED) && !defines(instruction, operand) {
                    mention.ends = Some("a register is read after a use marked `killed`");
                }
            }
        }
    }
    all
}

/// The lanes of that part may not be among those that are read.
const DEAD_PART: &str = "a virtual register is read after a definition of a part that is marked `dead`";

fn defines(instruction: &Instruction, operand: &RegOperand) -> bool {
    register_operands(instruction).any(|other| is_def(other) && other.reg == operand.reg)
}

/// Each `killed` and `dead` after which its virtual register is still live.
fn ended_too_early(program: &Program) -> Vec<Breach> {
    let mut found = Vec::new();
    for (register, (list, needed_after)) in mentions(program) {
        // Passes number registers afresh, so a place is known by what makes the value and what ends it.
        let maker = program.definition(register).map_or("", |definition| &definition.opcode);
        let blocks = || list.chunk_by(|first, second| first.block == second.block);
        let defining: FxHashSet<_> = list.iter().filter(|it| it.defines).map(|it| it.block).collect();
        let decisive = |stretch: &[Mention]| stretch.iter().find(|it| it.reads || it.defines).map(|it| it.reads);
        let needing = blocks().filter(|stretch| decisive(stretch) == Some(true)).map(|stretch| stretch[0].block);
        let mut work: Vec<_> = needing.flat_map(|block| program.cfg.predecessors(block)).copied().collect();
        work.extend(needed_after);
        let mut live_out = FxHashSet::default();
        while let Some(block) = work.pop() {
            if live_out.insert(block) && !defining.contains(&block) {
                work.extend(program.cfg.predecessors(block));
            }
        }
        for stretch in blocks() {
            // Whether it is live, and whether this very block shows so. Some paths of the graph are never taken.
            let (mut is_live, mut is_sure) = (live_out.contains(&stretch[0].block), false);
            for mention in stretch.iter().rev() {
                let breach = if is_sure && mention.ends != Some(DEAD_PART) { Breach::fault } else { Breach::doubt };
                let place =
                    |rule| breach(mention.instruction, rule).about(format!("{maker} {}", mention.instruction.opcode));
                found.extend(mention.ends.filter(|_| is_live).map(place));
                is_live = mention.reads || is_live && !mention.defines;
                is_sure |= mention.reads;
            }
        }
    }
    found
}
