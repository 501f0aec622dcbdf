//! Random edits, of the kinds that a faulty pass makes.

use std::collections::HashSet;

use fastrand::Rng;
use mirtv_ir::{
    BlockId, Flags, Function, Instruction, MemFlags, Name, Operand, Predicate, Reg, RegFlags, RegOperand, Scalar,
    StackId, Symbol, Type, VReg, VRegInfo,
};

/// Gives `None` if it does not apply at the place that was chosen.
type Edit = fn(&mut Editor) -> Option<()>;

const EDITS: &[(&str, Edit)] = &[
    ("delete", |it| it.delete()),
    ("move within the block", |it| it.move_nearby()),
    ("move to another block", |it| it.move_away()),
    ("duplicate", |it| it.duplicate()),
    ("swap registers", |it| it.swap_registers()),
    ("replace a register", |it| it.replace_register()),
    ("rename a register", |it| it.rename_register()),
    ("immediate", |it| it.immediate()),
    ("condition", |it| it.condition()),
    ("opcode", |it| it.opcode()),
    ("branch target", |it| it.branch_target()),
    ("memory operand", |it| it.memory_operand()),
    ("register flag", |it| it.register_flag()),
    ("instruction flag", |it| it.instruction_flag()),
    ("live-in", |it| it.live_in()),
    ("frame object", |it| it.frame_object()),
];

/// Parts of opcodes that can stand for each other.
const FAMILIES: &[&str] = &[
    "ADD SUB",
    "AND ORR EOR BIC",
    "G_AND G_OR G_XOR G_ADD G_MUL",
    "G_SHL G_LSHR G_ASHR",
    "G_ZEXT G_SEXT G_ANYEXT",
    "LSL LSR ASR",
    "UBFM SBFM",
    "UBFX SBFX",
    "UXT SXT",
    "UMULL SMULL",
    "SCVTF UCVTF",
    "CBZ CBNZ",
    "TBZ TBNZ",
    "CSEL CSINC CSINV CSNEG",
    "CMP CMN TST",
    "FADD FSUB FMUL FDIV",
    "VADD VSUB VMUL VDIV",
    "FNEG FABS",
    "VNEG VABS",
    "LDRBB LDRHH LDRW LDRSBW",
    "STRBB STRHH STRW",
    "LDRi LDRBi",
    "STRi STRBi",
    "MOVi MVNi",
    "MOVZ MOVN",
    "ADC SBC",
];

/// Makes one edit, and says which.
pub fn edit(function: &mut Function, rng: &mut Rng) -> String {
    loop {
        let (name, edit) = EDITS[rng.usize(..EDITS.len())];
        // Otherwise an edit that fits few instructions would be rare.
        for _ in 0..20 {
            let mut editor = Editor::new(function.clone(), rng.fork());
            let place = editor.instruction().clone();
            if edit(&mut editor).is_some() && editor.function != *function {
                let description = format!("{name}, at `{}`", place.display(function));
                *function = editor.function;
                return description;
            }
        }
    }
}

/// A function, and one instruction of it.
struct Editor {
    function: Function,
    rng: Rng,
    block: usize,
    at: usize,
}

fn register(operand: &mut Operand) -> Option<&mut RegOperand> {
    match operand {
        Operand::Reg(register) if register.reg != Reg::None => Some(register),
        _ => None,
    }
}

fn registers(instruction: &mut Instruction) -> impl Iterator<Item = &mut RegOperand> {
    instruction.operands.iter_mut().filter_map(register)
}

fn pick<T>(rng: &mut Rng, options: impl IntoIterator<Item = T>) -> Option<T> {
    rng.choice(options.into_iter().collect::<Vec<_>>())
}

impl Editor {
    fn new(function: Function, mut rng: Rng) -> Editor {
        let lengths = function.blocks.iter().map(|block| block.instructions.len()).enumerate();
        let places = lengths.flat_map(|(block, length)| (0..length).map(move |at| (block, at)));
        let (block, at) = pick(&mut rng, places).expect("a function has instructions");
        Editor { function, rng, block, at }
    }

    fn instructions(&mut self) -> &mut Vec<Instruction> {
        &mut self.function.blocks[self.block].instructions
    }

    fn instruction(&mut self) -> &mut Instruction {
        &mut self.function.blocks[self.block].instructions[self.at]
    }

    fn every_register(&mut self) -> impl Iterator<Item = &mut RegOperand> {
        self.function.blocks.iter_mut().flat_map(|block| &mut block.instructions).flat_map(registers)
    }

    /// A careful pass drops the flags that its edit may falsify. Without them, only the values can tell.
    fn perhaps_forget_liveness(&mut self) {
        if self.rng.bool() {
            self.every_register().for_each(|register| register.flags -= RegFlags::KILLED | RegFlags::DEAD);
        }
    }

    fn delete(&mut self) -> Option<()> {
        self.function.blocks[self.block].instructions.remove(self.at);
        Some(())
    }

    fn insert_nearby(&mut self, instruction: Instruction) -> Option<()> {
        let to = self.at.checked_add_signed(self.rng.isize(-4..=4)).filter(|&to| to < self.instructions().len())?;
        (to != self.at).then(|| self.instructions().insert(to, instruction))?;
        self.perhaps_forget_liveness();
        Some(())
    }

    fn move_nearby(&mut self) -> Option<()> {
        let instruction = self.function.blocks[self.block].instructions.remove(self.at);
        self.insert_nearby(instruction)
    }

    fn duplicate(&mut self) -> Option<()> {
        let mut instruction = self.instruction().clone();
        let is_written = |register: &&mut RegOperand| register.flags.contains(RegFlags::DEF);
        for register in registers(&mut instruction).filter(is_written) {
            if let Reg::Virtual(old) = register.reg
                && self.is_ssa()
            {
                let name = format!("copy{}", self.function.vregs.len()).into();
                register.reg = Reg::Virtual(VReg(self.function.vregs.len() as u32));
                self.function.vregs.push(VRegInfo { name, ..self.function.vreg(old).clone() });
            }
        }
        self.insert_nearby(instruction)
    }

    /// llc cannot then go on from a function that defines a virtual register twice.
    fn is_ssa(&self) -> bool {
        let mut written = HashSet::new();
        let mut operands = self.function.instructions().flat_map(|instruction| &instruction.operands);
        let is_first = |operand: &Operand| match operand {
            Operand::Reg(RegOperand { reg: Reg::Virtual(id), flags, .. }) if flags.contains(RegFlags::DEF) => {
                written.insert(*id)
            }
            _ => true,
        };
        operands.all(is_first) && !written.is_empty()
    }

    /// Hoists or sinks along an edge.
    fn move_away(&mut self) -> Option<()> {
        let (blocks, here) = (&self.function.blocks, self.block);
        let leads = |from: usize, to: usize| blocks[from].successors.contains(&BlockId(to as u32));
        let to = pick(&mut self.rng, (0..blocks.len()).filter(|&other| leads(here, other) || leads(other, here)))?;
        let instruction = self.function.blocks[here].instructions.remove(self.at);
        let there = &mut self.function.blocks[to].instructions;
        there.insert(self.rng.usize(..there.len().max(1)), instruction);
        self.perhaps_forget_liveness();
        Some(())
    }

    fn swap_registers(&mut self) -> Option<()> {
        let mut rng = self.rng.fork();
        let is_read = |register: &&mut RegOperand| !register.flags.intersects(RegFlags::DEF | RegFlags::IMPLICIT);
        let mut read: Vec<_> = registers(self.instruction()).filter(is_read).collect();
        rng.shuffle(&mut read);
        let [first, second, ..] = &mut read[..] else { return None };
        std::mem::swap(*first, *second);
        Some(())
    }

    /// One of this instruction's explicit registers, by its place among them, and another of the same kind.
    fn register_and_substitute(&mut self) -> Option<(usize, Reg, Reg)> {
        let mut rng = self.rng.fork();
        let explicit = registers(self.instruction()).filter(|register| !register.flags.contains(RegFlags::IMPLICIT));
        let (place, old) = pick(&mut rng, explicit.map(|register| register.reg.clone()).enumerate())?;
        let used: Vec<_> = self.every_register().map(|register| register.reg.clone()).collect();
        let is_alike = |other: &Reg| match (&old, other) {
            (Reg::Virtual(a), Reg::Virtual(b)) => {
                let [a, b] = [a, b].map(|id| self.function.vreg(*id));
                (&a.class, a.ty) == (&b.class, b.ty)
            }
            (Reg::Physical(a), Reg::Physical(b)) => a[..1] == b[..1],
            _ => false,
        };
        let new = match &old {
            // One that the function does not use, and may have to keep.
            Reg::Physical(name) if name[1..].parse::<u8>().is_ok() && rng.bool() => {
                let count = if name.starts_with('r') { 13 } else { 29 };
                Reg::Physical(format!("{}{}", &name[..1], rng.u8(..count)).into())
            }
            _ => pick(&mut rng, used.into_iter().filter(is_alike))?,
        };
        (new != old).then_some((place, old, new))
    }

    fn replace_register(&mut self) -> Option<()> {
        let (place, _, new) = self.register_and_substitute()?;
        let may_be_written = !(self.is_ssa() && matches!(new, Reg::Virtual(_)));
        let register = registers(self.instruction()).nth(place)?;
        (may_be_written || !register.flags.contains(RegFlags::DEF)).then(|| register.reg = new)?;
        self.perhaps_forget_liveness();
        Some(())
    }

    /// From here to the end of the block, as an allocator that chose otherwise would.
    fn rename_register(&mut self) -> Option<()> {
        let (place, old, new) = self.register_and_substitute().filter(|_| !self.is_ssa())?;
        registers(self.instruction()).nth(place).filter(|register| register.flags.contains(RegFlags::DEF))?.reg =
            new.clone();
        let later = self.function.blocks[self.block].instructions[self.at + 1..].iter_mut().flat_map(registers);
        later.filter(|register| register.reg == old).for_each(|register| register.reg = new.clone());
        self.perhaps_forget_liveness();
        Some(())
    }

    fn operand(&mut self) -> Option<&mut Operand> {
        pick(&mut self.rng, &mut self.function.blocks[self.block].instructions[self.at].operands)
    }

    fn immediate(&mut self) -> Option<()> {
        let mut rng = self.rng.fork();
        let mut near =
            |old: i64| pick(&mut rng, [old.wrapping_add(1), old.wrapping_sub(1), old << 1, old ^ 4, old ^ 16, 0]);
        match self.operand()? {
            Operand::Imm(value) => *value = near(*value)?,
            Operand::Symbol(symbol) if matches!(symbol.symbol, Symbol::Global(_)) => {
                symbol.offset = near(symbol.offset)?
            }
            Operand::Int { bits, value } => value.set_bit(rng.u64(..u64::from(*bits)), rng.bool()),
            Operand::Float { value, .. } => *value ^= 1 << 30,
            _ => return None,
        }
        Some(())
    }

    fn condition(&mut self) -> Option<()> {
        use Predicate::{Eq, Ne, Sge, Sgt, Sle, Slt, Uge, Ugt, Ule, Ult};
        let mut rng = self.rng.fork();
        let is_flags = |register: &mut RegOperand| {
            matches!(&register.reg, Reg::Physical(name) if name == "nzcv" || name == "cpsr")
                && !register.flags.contains(RegFlags::DEF)
        };
        let reads_flags = registers(self.instruction()).any(is_flags);
        let is_condition = |operand: &&mut Operand| match operand {
            Operand::Imm(0..=13) => reads_flags,
            other => matches!(other, Operand::Predicate(_)),
        };
        match self.instruction().operands.iter_mut().rfind(is_condition)? {
            Operand::Predicate(Predicate::Float(outcomes)) => *outcomes ^= 1 << rng.u8(..4),
            Operand::Predicate(old) => *old = rng.choice([Eq, Ne, Ugt, Uge, Ult, Ule, Sgt, Sge, Slt, Sle])?,
            code => *code = Operand::Imm(rng.i64(0..=14)),
        }
        Some(())
    }

    fn opcode(&mut self) -> Option<()> {
        let old = self.instruction().opcode.clone();
        let mut relatives = Vec::new();
        for family in FAMILIES {
            for part in family.split(' ').filter(|part| old.contains(part)) {
                relatives.extend(family.split(' ').map(|other| Name::from(old.replacen(part, other, 1))));
            }
        }
        self.instruction().opcode = self.rng.choice(relatives)?;
        Some(())
    }

    fn branch_target(&mut self) -> Option<()> {
        let new = BlockId(self.rng.u32(..self.function.blocks.len() as u32));
        let is_phi = self.instruction().opcode.ends_with("PHI");
        let Operand::Block(target) = self.operand()? else { return None };
        let old = std::mem::replace(target, new);
        let block = &mut self.function.blocks[self.block];
        if !is_phi && old != new {
            block.successors.retain(|&successor| successor != old && successor != new);
            block.successors.push(new);
            block.probabilities.0.clear();
        }
        Some(())
    }

    fn memory_operand(&mut self) -> Option<()> {
        let mut rng = self.rng.fork();
        let other = pick(&mut rng, self.function.instructions().flat_map(|instruction| &instruction.memory))?.clone();
        let accesses = &mut self.instruction().memory;
        let access = pick(&mut rng, accesses.iter_mut())?;
        match rng.u8(..7) {
            0 => access.flags ^= MemFlags::VOLATILE,
            1 => access.flags ^= MemFlags::INVARIANT | MemFlags::DEREFERENCEABLE,
            2 => access.alignment *= 4,
            3 => access.offset += 4 << rng.u8(..3),
            4 => access.ty = Some(Type::Scalar(Scalar::Bits((access.ty?.bits() / 2).max(8)))),
            5 => (access.symbol, access.spelling) = (other.symbol, other.spelling),
            _ => accesses.clear(),
        }
        Some(())
    }

    fn register_flag(&mut self) -> Option<()> {
        let is_undef = self.rng.u8(..3) == 0;
        let register = register(self.operand()?)?;
        let is_written = register.flags.contains(RegFlags::DEF);
        register.flags ^= match (is_undef, is_written) {
            (true, _) if !is_written || register.sub.is_some() => RegFlags::UNDEF,
            (_, true) => RegFlags::DEAD,
            (_, false) => RegFlags::KILLED,
        };
        Some(())
    }

    fn instruction_flag(&mut self) -> Option<()> {
        let flags = [Flags::NUW, Flags::NSW, Flags::EXACT, Flags::DISJOINT, Flags::NNAN, Flags::NSZ, Flags::CONTRACT];
        let flag = self.rng.choice(flags)?;
        let instruction = self.instruction();
        let computes = ["ADD", "SUB", "MUL", "SH", "OR", "CMP"].iter().any(|part| instruction.opcode.contains(part));
        computes.then(|| instruction.flags ^= flag)
    }

    fn live_in(&mut self) -> Option<()> {
        let name = pick(&mut self.rng, self.function.blocks.iter().flat_map(|block| &block.live_ins))?.clone();
        let may_gain = self.block == 0 || !self.is_ssa();
        let list = &mut self.function.blocks[self.block].live_ins;
        match list.iter().position(|listed| *listed == name) {
            Some(place) => drop(list.remove(place)),
            None => may_gain.then(|| list.push(name))?,
        }
        Some(())
    }

    fn frame_object(&mut self) -> Option<()> {
        let chosen = pick(&mut self.rng, 0..self.function.stack.len())?;
        let object = &mut self.function.stack[chosen];
        match self.rng.u8(..8) {
            0 => object.size /= 2,
            1 => object.alignment /= 2,
            2 => object.offset += 4,
            _ => {
                let stack_operand = self.instruction().operands.iter_mut().find_map(|operand| match operand {
                    Operand::Symbol(operand) if matches!(operand.symbol, Symbol::Stack(_)) => Some(operand),
                    _ => None,
                });
                let symbol = Symbol::Stack(StackId(chosen as u32));
                let old = Some(std::mem::replace(&mut stack_operand?.symbol, symbol.clone()));
                let accesses = self.instruction().memory.iter_mut().filter(|access| access.symbol == old);
                accesses.for_each(|access| access.symbol = Some(symbol.clone()));
            }
        }
        Some(())
    }
}
