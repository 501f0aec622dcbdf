//! Changing a function one step at a time.
//!
//! A rule never touches the function. It looks at one instruction, may look up how its operands were defined, and
//! builds what is to stand in its place. The editor makes the change and hands it to the observer.

mod builder;
mod clean_up;
mod harness;
mod immediate;
mod live;
mod ops;
mod placement;
mod whole;

use mirtv_ir::{BlockId, Function, Instruction, Module, Operand, Reg, RegFlags, RegOperand, VReg};

pub(crate) use builder::{Builder, Value, is_pure};
pub(crate) use clean_up::{CLEAN_UP, forward_copies};
pub(crate) use harness::connect;
pub(crate) use immediate::{Answers, CLASS as IMMEDIATE_CLASS, Immediate, is_symbolic};
pub(crate) use ops::Extension;
pub(crate) use whole::{NewRegisters, split_block};

use crate::target::Processor;
use crate::{Compiler, Observer, Rewrite, Stop, Target};

/// How the types of a step on a symbolic immediate end.
pub(crate) const FOR_ALL: &str = " with any immediate";

/// An instruction's block, and its place there.
pub(crate) type Place = (BlockId, usize);

pub(crate) struct Editor<'e, 'o> {
    compiler: Compiler<'e>,
    pub module: &'e Module,
    function: &'e mut Function,
    observe: &'e mut Observer<'o>,
    index: Index,
    live: live::Liveness,
    new: NewRegisters,
}

/// Where each virtual register is defined, and how often it is used.
#[derive(Default)]
struct Index {
    definitions: Vec<Option<(BlockId, Instruction)>>,
    uses: Vec<u32>,
}

pub(crate) fn virtual_register(operand: &Operand) -> Option<VReg> {
    if let Operand::Reg(RegOperand { reg: Reg::Virtual(register), .. }) = operand { Some(*register) } else { None }
}

pub(crate) fn is_def(operand: &Operand) -> bool {
    matches!(operand, Operand::Reg(operand) if operand.flags.contains(RegFlags::DEF))
}

pub(crate) fn defined_by(instruction: &Instruction) -> impl Iterator<Item = VReg> {
    instruction.operands.iter().filter(|operand| is_def(operand)).filter_map(virtual_register)
}

pub(crate) fn used_by(instruction: &Instruction) -> impl Iterator<Item = VReg> {
    let is_debug = instruction.opcode.starts_with("DBG_");
    instruction.operands.iter().filter(move |operand| !is_debug && !is_def(operand)).filter_map(virtual_register)
}

/// What tables and rules know an instruction by: its intrinsic if it calls one, else its opcode.
pub(crate) fn name_of(instruction: &Instruction) -> &str {
    if let Some(Operand::Intrinsic(name)) = instruction.operands.get(instruction.defs) {
        name
    } else {
        &instruction.opcode
    }
}

pub(crate) fn is_phi(instruction: &Instruction) -> bool {
    matches!(instruction.opcode.as_str(), "PHI" | "G_PHI")
}

/// Whether it may send control to another block.
pub(crate) fn is_branch(instruction: &Instruction) -> bool {
    blocks_named_by(instruction).next().is_some() && !is_phi(instruction) || is_indirect_branch(instruction)
}

fn is_indirect_branch(instruction: &Instruction) -> bool {
    matches!(instruction.opcode.as_str(), "G_BRJT" | "G_BRINDIRECT" | "BR")
}

fn blocks_named_by(instruction: &Instruction) -> impl Iterator<Item = BlockId> {
    instruction
        .operands
        .iter()
        .filter_map(|operand| if let Operand::Block(block) = operand { Some(*block) } else { None })
}

pub(crate) fn instruction(opcode: &str, operands: impl IntoIterator<Item = Operand>) -> Instruction {
    let mut made = Instruction::default();
    (made.opcode, made.operands) = (opcode.into(), operands.into_iter().collect());
    let is_result = |operand: &&Operand| matches!(operand, Operand::Reg(reg) if reg.flags & (RegFlags::DEF | RegFlags::IMPLICIT) == RegFlags::DEF);
    made.defs = made.operands.iter().take_while(is_result).count();
    made
}

pub(crate) fn physical(name: &str, flags: RegFlags) -> Operand {
    Operand::Reg(RegOperand::new(Reg::Physical(name.into()), flags))
}

pub(crate) fn operand(register: VReg, flags: RegFlags) -> Operand {
    Operand::Reg(RegOperand::new(Reg::Virtual(register), flags))
}

impl Index {
    fn of(function: &Function) -> Index {
        let mut index = Index::default();
        for (block, contents) in (0..).map(BlockId).zip(&function.blocks) {
            contents.instructions.iter().for_each(|instruction| index.add(function, block, instruction));
        }
        index
    }

    fn add(&mut self, function: &Function, block: BlockId, instruction: &Instruction) {
        self.definitions.resize(function.vregs.len(), None);
        self.uses.resize(function.vregs.len(), 0);
        used_by(instruction).for_each(|used| self.uses[used.0 as usize] += 1);
        defined_by(instruction)
            .for_each(|result| self.definitions[result.0 as usize] = Some((block, instruction.clone())));
    }

    fn definition(&self, register: VReg) -> Option<&(BlockId, Instruction)> {
        self.definitions.get(register.0 as usize)?.as_ref()
    }

    fn is_mentioned(&self, register: VReg) -> bool {
        self.definition(register).is_some() || self.uses.get(register.0 as usize).is_some_and(|&uses| uses > 0)
    }

    /// Whether an instruction whose opcode ends so defines the register, or what it is a copy of.
    fn is_copy_of(&self, register: VReg, opcode: &str) -> bool {
        let copied = |copy: &&(BlockId, Instruction)| {
            self.definition(used_by(&copy.1).next().filter(|_| copy.1.opcode == "COPY")?)
        };
        std::iter::successors(self.definition(register), copied)
            .take(self.uses.len())
            .any(|found| found.1.opcode.ends_with(opcode))
    }

    /// Whether one instruction of `block`, which defines the register, is all that uses it.
    fn has_one_use_in(&self, register: VReg, block: BlockId) -> bool {
        self.uses.get(register.0 as usize) == Some(&1)
            && self.definition(register).is_some_and(|found| found.0 == block)
    }
}

impl<'e, 'o> Editor<'e, 'o> {
    pub fn new(
        compiler: Compiler<'e>,
        module: &'e Module,
        function: &'e mut Function,
        observe: &'e mut Observer<'o>,
    ) -> Self {
        let (index, live) = (Index::of(function), live::Liveness::new(compiler.target.architecture));
        Editor { compiler, module, index, live, new: NewRegisters::of(function), function, observe }
    }

    pub fn function(&self) -> &Function {
        self.function
    }

    pub fn target(&self) -> &'e Target {
        self.compiler.target
    }

    pub fn processor(&self) -> Processor<'e> {
        self.compiler.target.processor(self.module, self.function)
    }

    pub fn at(&self, (block, place): Place) -> Option<&Instruction> {
        self.function.block(block).instructions.get(place)
    }

    pub fn uses(&self, register: VReg) -> u32 {
        self.index.uses.get(register.0 as usize).copied().unwrap_or(0)
    }

    pub fn is_constant(&self, register: VReg) -> bool {
        self.index.is_copy_of(register, "G_CONSTANT")
    }

    /// Changes what has no bearing on behaviour, such as the function's properties.
    pub fn annotate(&mut self, change: impl FnOnce(&mut Function)) {
        change(self.function);
    }

    /// Has `rule` build what replaces the instruction at `at`. Gives false, and changes nothing, if it declines.
    pub fn rewrite(
        &mut self,
        at: Place,
        (rule, request): (&'static str, &dyn std::fmt::Display),
        build: impl FnOnce(&mut Builder, &Instruction) -> Option<()>,
    ) -> Result<bool, Stop> {
        let old = self.function.block(at.0).instructions[at.1].clone();
        let mut builder = Builder::new((self.compiler, self.module), self.function, &self.index, at.0, self.new);
        let built = build(&mut builder, &old);
        let Some(mut change) = builder.finish(built.is_some()) else { return Ok(false) };
        self.new = change.new;
        self.compiler.tamper.iter().for_each(|tamper| tamper(rule, &mut change.made));
        change.instructions_mut().for_each(|made| made.line = old.line);
        let live = self.live.replacing(self.function, at, &change.made);
        let [before, after] = harness::around(self, at, &change, &live);
        let show = |instruction: &Instruction| instruction.display(self.function).to_string();
        let added = change.on_edges.iter().map(|found| &found.1).chain(&change.made).map(show).collect();
        let is_for_all =
            change.premises.iter().chain(&change.made).flat_map(used_by).any(|used| is_symbolic(self.function, used));
        let types = format!("{}{request}{}", describe(self.function, &old), if is_for_all { FOR_ALL } else { "" });
        let step = Rewrite { rule, types, line: old.line, removed: vec![show(&old)], added, before, after };
        self.apply(at, change);
        self.report(step).map(|()| true)
    }

    fn apply(&mut self, (block, place): Place, change: builder::Change) {
        change.made.iter().for_each(|made| self.index.add(self.function, block, made));
        let instructions = &mut self.function.blocks[block.0 as usize].instructions;
        let old = instructions.remove(place);
        used_by(&old).for_each(|used| self.index.uses[used.0 as usize] -= 1);
        let (phis, others): (Vec<_>, Vec<_>) = change.made.into_iter().partition(is_phi);
        let past_phis = place + instructions[place..].iter().take_while(|later| is_phi(later)).count();
        instructions.splice(past_phis..past_phis, others);
        instructions.splice(place..place, phis);
        for (from, made) in change.on_edges {
            self.index.add(self.function, from, &made);
            let instructions = &mut self.function.blocks[from.0 as usize].instructions;
            instructions.insert(instructions.iter().position(is_branch).unwrap_or(instructions.len()), made);
        }
    }

    /// A step that is checked on the whole function. `change` says whether it changed anything.
    pub fn rewrite_whole(
        &mut self,
        rule: &'static str,
        change: impl FnOnce(&mut Function) -> bool,
    ) -> Result<bool, Stop> {
        let before = self.function.clone();
        if !change(self.function) {
            return Ok(false);
        }
        if let Some(tamper) = self.compiler.tamper {
            self.function.blocks.iter_mut().for_each(|block| tamper(rule, &mut block.instructions));
        }
        self.index = Index::of(self.function);
        self.live.forget();
        self.new = NewRegisters::of(self.function);
        self.check_since(rule, before).map(|()| true)
    }

    /// A step that stands for all that has been done since the function was `before`, if anything has.
    pub fn check_since(&mut self, rule: &'static str, before: Function) -> Result<(), Stop> {
        if before == *self.function {
            return Ok(());
        }
        let [before, after] = [before, self.function.clone()].map(harness::numbered);
        let (types, line) =
            (format!("a function of {} instructions", before.instructions().count()), self.function.line);
        self.report(Rewrite { rule, types, line, removed: Vec::new(), added: Vec::new(), before, after })
    }

    fn report(&mut self, step: Rewrite) -> Result<(), Stop> {
        if (self.observe)(step).is_break() { Err(Stop::Interrupted) } else { Ok(()) }
    }
}

/// An instruction's opcode and the different types that it has, as in `G_ZEXT s64 s8`.
pub(crate) fn describe(function: &Function, instruction: &Instruction) -> String {
    let mut words = vec![instruction.opcode.to_string()];
    let registers = instruction.operands.iter().filter_map(virtual_register);
    let registers =
        registers.filter(|&found| !is_symbolic(function, found)).filter_map(|found| function.vreg(found).ty);
    let stored = instruction.memory.iter().filter_map(|access| access.ty);
    for word in registers.chain(stored).map(|ty| ty.to_string()) {
        words.extend((!words.contains(&word)).then_some(word));
    }
    words.join(" ")
}
