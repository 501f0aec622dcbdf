//! One side of a pair, with what can be known of it without running it.

use std::cell::{OnceCell, RefCell};
use std::collections::{BTreeMap, BTreeSet};

use mirtv_ir::{
    BlockId, Cfg, Flags, Function, Instruction, Loop, Module, Name, Operand, PoolEntry, Provenance, Reg, RegFlags,
    RegOperand, Region, Type, VReg,
};
use rustc_hash::FxHashMap;

use crate::abi::Convention;
use crate::free_bits::{FlagTests, FreeBits};
use crate::{
    Breach, Input, Model, Part, Placement, Platform, Register, Result, Seen, Storage, Unit, Wave, malformed,
    unsupported, unwind,
};

/// One instruction can cost the square of its width, and is not interrupted.
pub const WIDEST: u32 = 8192;

const FAST_MATH: [(&str, Flags); 5] = [
    ("no-nans-fp-math", Flags::NNAN),
    ("no-infs-fp-math", Flags::NINF),
    ("no-signed-zeros-fp-math", Flags::NSZ),
    ("approx-func-fp-math", Flags::AFN),
    ("unsafe-fp-math", Flags::ARCP.union(Flags::AFN).union(Flags::REASSOC).union(Flags::NSZ).union(Flags::CONTRACT)),
];

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Side {
    /// The pass's input.
    Before,
    /// The pass's output.
    After,
}

#[derive(Default)]
pub struct FloatModes {
    /// The mode at each instruction, in the target's terms. Empty if nothing changes it.
    pub by_line: FxHashMap<u32, u32>,
    /// A changed mode may reach code that has no model.
    pub escapes: bool,
}

pub struct Program<'a> {
    pub side: Side,
    pub module: &'a Module,
    pub function: &'a Function,
    pub model: &'a Model,
    /// From the command line, or else the module.
    pub triple: &'a str,
    /// From the function's attributes, or else the command line. Empty if neither names one.
    pub cpu: String,
    /// Comma-separated target features, from the function's attributes and then the command line.
    pub features: String,
    pub platform: Platform<'a>,
    pub convention: Convention,
    /// `strictfp`: it may run with any rounding mode, and its float exceptions are seen.
    pub is_strict: bool,
    /// The pair's input is LLVM IR.
    pub is_translation: bool,
    /// The pair's input is Machine IR that llc has not printed, so that it may leave out what llc would state.
    pub is_typed: bool,
    /// The pair's input has no generic opcodes.
    pub is_after_selection: bool,
    /// By line, the tests of flags that are taken to make no poison.
    pub unflagged: BTreeMap<u32, FlagTests>,
    pub free_bits: FreeBits,
    /// `nsw` makes poison on target opcodes too, so that a run can show such a promise to be false.
    pub executes_promises: bool,
    is_leaf: std::cell::OnceCell<bool>,
    /// The lines of the instructions whose `nsw` a pass may act on, once the target has found them.
    pub tested_sums: OnceCell<BTreeSet<u32>>,
    /// What changes of the floating-point mode come to, once the target has followed them.
    pub float_modes: OnceCell<FloatModes>,
    pub(crate) has_marked_call: std::cell::OnceCell<bool>,
    pub(crate) has_popping_callee: OnceCell<bool>,
    /// As [`unwind::at_calls`] gives them.
    pub frames_at_calls: FxHashMap<u32, unwind::Row>,
    /// What its runs have shown so far, by line and rule.
    pub breaches: RefCell<BTreeMap<(u32, &'static str), Breach>>,
    /// The lines that its runs have shown to access memory with no memory operand.
    pub undescribed: RefCell<BTreeSet<u32>>,
    /// By line, a bit for each byte that its runs have shown a load to read beyond the input's. Later runs ignore those.
    pub spare_bytes: RefCell<BTreeMap<u32, u64>>,
    /// The lines by which its runs have left it.
    pub exits: RefCell<BTreeSet<u32>>,
    /// The lines from which its runs have branched.
    pub branches: RefCell<BTreeSet<u32>>,
    /// By line, the flags that its runs have taken for poison.
    pub executed_flags: RefCell<FxHashMap<u32, Flags>>,
    pub scopes: crate::aliasing::ScopeUse,
    pub(crate) is_framed: bool,
    /// The most room that any call takes for its arguments, while markers say so.
    pub largest_call_frame: u64,
    /// It has the inlined code of outlined functions.
    pub(crate) is_inlined: bool,
    pub(crate) provenance: OnceCell<Provenance>,
    /// What each [`Symbol::Constant`](mirtv_ir::Symbol::Constant) stands for.
    pub constants: Vec<&'a PoolEntry>,
    pub cfg: Cfg,
    pub schedule: Vec<Region>,
    /// The block of each virtual register's first definition, and the place in it.
    pub definitions: Vec<Option<(BlockId, usize)>>,
    /// Whether each virtual register is defined more than once, or in part.
    pub redefined: Vec<bool>,
    /// Whether each virtual register is read.
    pub used: Vec<bool>,
    /// Only generic opcodes make poison.
    pub has_generic_opcodes: bool,
    /// Some register has a type such as `bf16`.
    pub has_special_formats: bool,
    /// Stands for the missing return of a function that just ends.
    pub end: &'a Instruction,
    /// It says that it is no longer in SSA form.
    pub has_left_ssa: bool,
    /// Whether no virtual register is left.
    pub allocated: bool,
    /// Physical registers that are seen at an exit that names none.
    pub loose_registers: Vec<(Name, &'a Register)>,
    /// Callee-saved registers that a prologue has yet to save.
    pub unsaved: Vec<Name>,
    /// A wave's scalar registers that are seen at an exit, though some of the vector ones may still be virtual.
    pub saved_scalars: Vec<Name>,
    /// Virtual registers that are seen at the exit because nothing else is.
    pub loose_values: Vec<VReg>,
    /// How to read the output's virtual registers that a test looks at.
    pub seen_as: FxHashMap<VReg, Seen>,
    /// An input's choice of where its stack objects lie.
    pub placement: Placement,
    pub wave: Option<Wave<'a>>,
}

pub fn register_operands(instruction: &Instruction) -> impl Iterator<Item = &RegOperand> {
    instruction.operands.iter().filter_map(|operand| if let Operand::Reg(reg) = operand { Some(reg) } else { None })
}

fn virtual_registers(instruction: &Instruction, are_results: bool) -> impl Iterator<Item = VReg> {
    let operands = register_operands(instruction).filter(move |operand| is_def(operand) == are_results);
    operands.filter_map(|operand| if let Reg::Virtual(register) = operand.reg { Some(register) } else { None })
}

pub fn virtual_results(instruction: &Instruction) -> impl Iterator<Item = VReg> {
    virtual_registers(instruction, true)
}

pub fn virtual_sources(instruction: &Instruction) -> impl Iterator<Item = VReg> {
    virtual_registers(instruction, false)
}

/// The blocks of a schedule, in order.
pub fn blocks_of(regions: &[Region]) -> Vec<BlockId> {
    let blocks = |region: &Region| match region {
        Region::Block(block) => vec![*block],
        Region::Loop(nest) => blocks_of(&nest.body),
    };
    regions.iter().flat_map(blocks).collect()
}

/// The loops of a schedule, each before those inside it.
pub fn loops_of(regions: &[Region]) -> Vec<&Loop> {
    let loops = regions.iter().filter_map(|region| if let Region::Loop(nest) = region { Some(nest) } else { None });
    loops.flat_map(|nest| [nest].into_iter().chain(loops_of(&nest.body))).collect()
}

/// The block of the LLVM IR that a block names.
pub fn source_block(block: &mirtv_ir::Block) -> Option<&str> {
    let unnamed = || block.attributes.0.iter().find_map(|it| it.strip_prefix("%ir-block."));
    block.name.as_deref().or_else(unnamed)
}

pub fn is_def(operand: &RegOperand) -> bool {
    operand.flags.contains(RegFlags::DEF)
}

pub fn is_phi(instruction: &Instruction) -> bool {
    matches!(instruction.opcode.as_str(), "PHI" | "G_PHI")
}

/// Whether an instruction has a register mask, as a call does.
pub fn has_mask(instruction: &Instruction) -> bool {
    instruction.operands.iter().any(|operand| matches!(operand, Operand::RegMask(_) | Operand::CustomRegMask(_)))
}

/// Whether it is inline assembly that asks for the stack as a callee would find it.
pub fn aligns_stack(instruction: &Instruction) -> bool {
    crate::translation::assembly::has_effect(instruction, crate::translation::assembly::ALIGNS_STACK)
}

/// Whether an instruction is only there for tools, or for a later pass.
pub fn is_marker(instruction: &Instruction) -> bool {
    let opcode = instruction.opcode.as_str();
    opcode.starts_with("ADJCALLSTACK") || matches!(opcode, "BUNDLE" | "CFI_INSTRUCTION" | "EH_LABEL" | "KILL")
}

/// Those that stand for the outliner's pushes do not count.
pub fn names_virtual_registers(function: &Function) -> bool {
    let own = function.instructions().filter(|found| found.opcode != crate::outlining::COPY);
    own.flat_map(register_operands).any(|operand| matches!(operand.reg, Reg::Virtual(_)))
}

impl<'a> Program<'a> {
    /// A function that is run with no other beside it.
    pub fn alone(input: Input<'a>, model: &'a Model, platform: Platform<'a>) -> Self {
        Program::new(Side::Before, input, model, platform)
    }

    pub fn new(side: Side, input: Input<'a>, model: &'a Model, platform: Platform<'a>) -> Self {
        let Input { module, function, .. } = input;
        let attribute = |name: &str| module.globals.get(&function.name)?.attributes.get(name).map(Name::as_str);
        let features: Vec<&str> = attribute("target-features").into_iter().chain(platform.features).collect();
        let (mut definitions, mut redefined) = (vec![None; function.vregs.len()], vec![false; function.vregs.len()]);
        for (block, contents) in function.blocks.iter().enumerate() {
            for (place, instruction) in contents.instructions.iter().enumerate() {
                for operand in
                    register_operands(instruction).filter(|operand| is_def(operand) && instruction.opcode != "BUNDLE")
                {
                    if let Reg::Virtual(VReg(register)) = operand.reg {
                        let first = &mut definitions[register as usize];
                        redefined[register as usize] |=
                            first.is_some() || operand.sub.is_some() || model.isa.predicate(instruction).is_some();
                        first.get_or_insert((BlockId(block as u32), place));
                    }
                }
            }
        }
        let mut used = vec![false; function.vregs.len()];
        for operand in function.instructions().filter(|instruction| !is_marker(instruction)).flat_map(register_operands)
        {
            if let (Reg::Virtual(register), false) = (&operand.reg, is_def(operand)) {
                used[register.0 as usize] = true;
            }
        }
        let cfg = Cfg::new(function);
        let triple = platform.triple.or(module.triple.as_deref()).unwrap_or_default();
        let cpu = attribute("target-cpu").or(platform.cpu).map(String::from);
        let mut program = Program {
            side,
            module,
            function,
            model,
            triple,
            cpu: cpu.or_else(|| mirtv_ir::triple::processor(triple)).unwrap_or_default(),
            features: features.join(","),
            platform,
            convention: Convention::default(),
            is_strict: attribute("strictfp").is_some(),
            is_translation: function.is_llvm_ir(),
            is_typed: !function.is_llvm_ir() && !crate::frame::is_printed(function),
            is_after_selection: false,
            unflagged: BTreeMap::new(),
            free_bits: FreeBits::default(),
            executes_promises: false,
            is_leaf: Default::default(),
            tested_sums: OnceCell::new(),
            float_modes: OnceCell::new(),
            has_marked_call: Default::default(),
            has_popping_callee: OnceCell::new(),
            frames_at_calls: FxHashMap::default(),
            breaches: RefCell::default(),
            undescribed: RefCell::default(),
            spare_bytes: RefCell::default(),
            exits: RefCell::default(),
            branches: RefCell::default(),
            executed_flags: RefCell::default(),
            scopes: Default::default(),
            is_framed: model.isa.has_prologue(function),
            largest_call_frame: crate::frame::largest_call_frame(function),
            is_inlined: function.instructions().any(|instruction| instruction.opcode == crate::outlining::STACK),
            provenance: OnceCell::new(),
            constants: function.labelled_constants(),
            schedule: cfg.schedule(),
            cfg,
            definitions,
            redefined,
            used,
            has_generic_opcodes: function.is_llvm_ir()
                || function.instructions().any(|instruction| instruction.opcode.starts_with("G_")),
            has_special_formats: function.vregs.iter().any(|register| register.special_format.is_some()),
            end: &model.blank,
            has_left_ssa: function.other_values().any(|(key, value)| key == "isSSA" && value == "false"),
            allocated: !function.is_llvm_ir() && !names_virtual_registers(function),
            loose_registers: Vec::new(),
            unsaved: Vec::new(),
            saved_scalars: Vec::new(),
            loose_values: Vec::new(),
            seen_as: FxHashMap::default(),
            placement: Placement::default(),
            wave: None,
        };
        program.wave = model.isa.wave().map(|simt| Wave::of(&program, simt));
        program.convention = Convention::of(&program);
        if function.instructions().any(|instruction| instruction.opcode == "CFI_INSTRUCTION") {
            program.frames_at_calls = unwind::at_calls(&program);
        }
        program
    }

    /// Whether an instruction calls a routine of the runtime library.
    pub fn calls_routine(&self, instruction: &Instruction) -> bool {
        instruction
            .operands
            .iter()
            .any(|it| matches!(it, mirtv_ir::Operand::Symbol(it) if self.routine(&it.symbol).is_some()))
    }

    /// Whether the frame must be ready for a callee that returns to it.
    pub fn needs_call_frame(&self, instruction: &Instruction) -> bool {
        (has_mask(instruction) || aligns_stack(instruction)) && !self.model.is_return(instruction)
    }

    /// Whether it makes no call that returns to it, not even of the runtime library.
    pub fn is_leaf(&self) -> bool {
        let is_call =
            |it: &Instruction| self.needs_call_frame(it) || self.calls_routine(it) && !self.model.is_return(it);
        *self.is_leaf.get_or_init(|| !self.function.instructions().any(is_call))
    }

    /// The instruction that defines a register, if just one does.
    pub fn definition(&self, register: VReg) -> Option<&'a Instruction> {
        let (block, place) = self.definitions[register.0 as usize].filter(|_| !self.redefined[register.0 as usize])?;
        Some(&self.function.block(block).instructions[place])
    }

    /// For each virtual register, the instructions that read it, once for each operand. Debug values read nothing.
    pub fn users(&self) -> Vec<Vec<&'a Instruction>> {
        let mut users = vec![Vec::new(); self.function.vregs.len()];
        for user in self.function.instructions().filter(|found| !found.opcode.starts_with("DBG_")) {
            virtual_sources(user).for_each(|register| users[register.0 as usize].push(user));
        }
        users
    }

    pub fn storage(&self, register: VReg) -> Storage {
        self.wave.as_ref().map_or(Storage::Vector, |wave| wave.storage(register))
    }

    /// Whether a register is a lane mask of type `s1`.
    pub fn is_narrow_mask(&self, register: VReg) -> bool {
        self.storage(register) == Storage::Mask && self.width(register) == Ok(1)
    }

    /// The size of what a register's slot holds.
    pub fn slot_width(&self, register: VReg) -> Result<u32> {
        match &self.wave {
            Some(wave) if wave.storage(register) == Storage::Mask => Ok(wave.size),
            _ => self.width(register),
        }
    }

    pub fn phis(&self, block: BlockId) -> impl Iterator<Item = &'a Instruction> + use<'a> {
        let instructions = self.function.block(block).instructions.iter();
        instructions
            .take_while(|instruction| is_phi(instruction) || is_marker(instruction))
            .filter(|instruction| is_phi(instruction))
    }

    /// Where control goes if it reaches the end of a block.
    pub fn fall_through(&self, block: BlockId) -> Option<BlockId> {
        let section = |block| self.function.block(block).attributes.0.iter().find(|it| it.starts_with("bbsections"));
        Some(BlockId(block.0 + 1)).filter(|&next| {
            self.cfg.successors(block).contains(&next)
                && !self.function.block(next).landing_pad
                && section(next) == section(block)
        })
    }

    /// Whether the last instruction of a block has a block as its first operand, as a plain jump has.
    pub fn ends_in_jump(&self, block: BlockId) -> bool {
        let last = self.function.block(block).instructions.last();
        last.is_some_and(|last| matches!(last.operands.first(), Some(Operand::Block(_))))
    }

    pub fn has_noalias_parameter(&self) -> bool {
        self.module.globals.get(&self.function.name).is_some_and(|function| function.has_noalias_parameter)
    }

    /// A register that the instruction writes, though no operand says so.
    pub fn hidden_write(&self, instruction: &Instruction) -> Option<Unit> {
        match crate::name_of(instruction) {
            "G_DYN_STACKALLOC" | "G_STACKRESTORE" | "llvm.stackrestore" => Some(self.model.isa.stack_pointer()),
            _ => self.model.isa.hidden_write(instruction),
        }
    }

    pub fn has_loops(&self) -> bool {
        self.schedule.iter().any(|region| matches!(region, Region::Loop(_)))
    }

    /// The fast-math flags that the function's attributes and llc's options give every operation.
    pub fn implied_flags(&self) -> Flags {
        let set = FAST_MATH.iter().filter(|(name, _)| self.attribute(name) == Some("true")).map(|&(_, flags)| flags);
        set.chain(self.platform.contracts.then_some(Flags::CONTRACT)).collect()
    }

    /// An attribute of the IR function.
    pub fn attribute(&self, name: &str) -> Option<&'a str> {
        self.module.globals.get(&self.function.name)?.attributes.get(name).map(Name::as_str)
    }

    pub fn register(&self, name: &str) -> Result<&'a Register> {
        self.model.register(name).map_or_else(|| unsupported(format!("register ${name}")), Ok)
    }

    /// The instruction's operands that are physical registers with a model, each with its name and register.
    pub fn physical(
        &self,
        instruction: &'a Instruction,
    ) -> impl Iterator<Item = (&'a RegOperand, &'a Name, &'a Register)> + Clone + use<'a> {
        let model = self.model;
        instruction.operands.iter().filter_map(move |operand| match operand {
            Operand::Reg(found @ RegOperand { reg: Reg::Physical(name), .. }) => {
                Some((found, name, model.register(name)?))
            }
            _ => None,
        })
    }

    /// Whether an `undef` on an explicit operand lets later passes put anything in its register. A return reads
    /// what the caller left so, and implicit operands with no such flag keep the register live.
    pub fn disowns(&self, instruction: &'a Instruction, operand: &RegOperand, register: &Register) -> bool {
        let is_kept = |name: &Name| self.model.register(name).is_some_and(|kept| kept.overlaps(register));
        operand.flags & (RegFlags::UNDEF | RegFlags::IMPLICIT | RegFlags::DEF) == RegFlags::UNDEF
            && self.wave.is_none()
            && !(self.model.is_return(instruction) && self.kept_for_caller().iter().any(is_kept))
            && !self.model.keeps_live(self.implicit_reads(instruction), register)
    }

    pub(crate) fn implicit_reads(
        &self,
        instruction: &'a Instruction,
    ) -> impl Iterator<Item = &'a Register> + Clone + use<'a> {
        let is_read =
            |flags: RegFlags| flags & (RegFlags::UNDEF | RegFlags::IMPLICIT | RegFlags::DEF) == RegFlags::IMPLICIT;
        self.physical(instruction).filter(move |found| is_read(found.0.flags)).map(|found| found.2)
    }

    /// The widest register within `unit` that the function reads, and which part of the unit that is.
    pub fn name_for(&self, unit: Unit) -> Option<(&'a Name, Part)> {
        let read = self.function.instructions().flat_map(register_operands).filter(|operand| !is_def(operand));
        let parts = read.filter_map(|operand| {
            let Reg::Physical(name) = &operand.reg else { return None };
            let [part] = self.model.register(name)?.parts[..] else { return None };
            (part.unit == Some(unit)).then_some((name, part))
        });
        let whole = &self.model.units[unit];
        let is_read = self.function.instructions().flat_map(register_operands).any(|operand| {
            matches!(&operand.reg, Reg::Physical(name) if self.model.register(name).is_some_and(|register| register.units().any(|u| u == unit)))
        });
        parts
            .max_by_key(|found| found.1.width)
            .or(is_read.then_some((&whole.name, Part { unit: Some(unit), low: 0, width: whole.width })))
    }

    /// The size of a virtual register: that of its type, or else of its class.
    pub fn width(&self, register: VReg) -> Result<u32> {
        let info = self.function.vreg(register);
        match (info.ty, &info.class) {
            (Some(Type::Scalable { .. }), _) => unsupported("scalable vectors"),
            (Some(ty), _) if ty.bits() == 0 => unsupported("tokens"),
            (Some(ty), _) if ty.bits() > WIDEST => unsupported(format!("values of more than {WIDEST} bits")),
            (Some(ty), _) => Ok(ty.bits()),
            (None, Some(class)) => {
                self.model.isa.class_width(class).map_or_else(|| unsupported(format!("register class {class}")), Ok)
            }
            (None, None) => malformed(format!("%{} has neither a type nor a class", info.name)),
        }
    }
}
