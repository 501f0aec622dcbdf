//! Changes to the flags and operands of one instruction.

use mirtv_ir::{
    BlockId, Flags, Instruction, MemFlags, Name, Operand, Predicate, Reg, RegFlags, RegOperand, Symbol, SymbolOperand,
};

use crate::body::Changer;
use crate::change::Direction::{self, Altered, Raised, Stated, Weakened};
use crate::memory;

const TRAILERS: &[&str] = &[
    "pre-instr-symbol <mcsymbol mark>",
    "post-instr-symbol <mcsymbol mark>",
    "cfi-type 7",
    "debug-instr-number 7",
    "mmra !0",
    "pcsections !0",
    "heap-alloc-marker !0",
    "deactivation-symbol @table",
];

/// Changes both the page of an address and the offset in it.
const PAGE_AND_A_WORD: i64 = 4100;

/// Each register operand, with its index.
pub fn registers(instruction: &Instruction) -> impl Iterator<Item = (usize, &RegOperand)> {
    instruction.operands.iter().enumerate().filter_map(|(index, operand)| match operand {
        Operand::Reg(register) if register.reg != Reg::None => Some((index, register)),
        _ => None,
    })
}

/// Whether the first of these that names the register reads it.
pub fn first_use_reads(instructions: &[Instruction], reg: &Reg) -> bool {
    let first = instructions.iter().find(|instruction| registers(instruction).any(|(_, it)| it.reg == *reg));
    first.into_iter().flat_map(registers).any(|(_, it)| it.reg == *reg && !it.flags.contains(RegFlags::DEF))
}

pub struct Place<'c, 's> {
    changer: &'c mut Changer<'s>,
    block: usize,
    at: usize,
    pub instruction: &'s Instruction,
}

impl<'c, 's> Place<'c, 's> {
    pub fn new(changer: &'c mut Changer<'s>, block: usize, at: usize) -> Self {
        let instruction = &changer.function.blocks[block].instructions[at];
        Place { changer, block, at, instruction }
    }

    pub fn add(&mut self, fact: &str, direction: Direction, change: impl FnOnce(&mut Instruction)) {
        let (block, at) = (self.block, self.at);
        self.changer
            .add(fact, direction, &self.instruction.opcode, |it| change(&mut it.blocks[block].instructions[at]));
    }

    pub fn change_everything(&mut self) {
        let instruction = self.instruction;
        for (name, flag) in Flags::all().iter_names() {
            let word = name.to_lowercase().replace('_', "-");
            let direction = if instruction.flags.contains(flag) { Weakened } else { Raised };
            self.add(&format!("flag.{word}"), direction, |it| it.flags ^= flag);
        }
        for trailer in TRAILERS {
            let fact = format!("instruction.{}", trailer.split(' ').next().unwrap());
            self.add(&fact, Stated, |it| it.trailer.0 = Name::new(trailer));
        }
        self.add("instruction.operands", Stated, |it| {
            let explicit = registers(it).find(|(_, register)| register.flags.contains(RegFlags::IMPLICIT));
            it.operands.insert(explicit.map_or(it.operands.len(), |(index, _)| index), Operand::Imm(1));
        });
        for (index, operand) in instruction.operands.iter().enumerate() {
            self.changer.operand = match operand {
                Operand::Reg(RegOperand { reg: Reg::Physical(name), .. }) => name.to_string(),
                _ => String::new(),
            };
            self.operand(index, operand);
        }
        for (index, access) in instruction.memory.iter().enumerate() {
            self.changer.operand = memory::accessed(access);
            memory::change_everything(self, index, self.changer.machine.memory_flags);
        }
        self.changer.operand.clear();
    }

    fn replace(&mut self, fact: &str, direction: Direction, index: usize, operand: Operand) {
        self.add(fact, direction, |it| it.operands[index] = operand);
    }

    fn operand(&mut self, index: usize, operand: &Operand) {
        let other = match operand {
            Operand::Reg(register) if register.reg == Reg::None => return,
            Operand::Reg(register) => return self.register(index, register),
            Operand::Symbol(symbol) => return self.symbol(index, symbol),
            Operand::Imm(0) if self.cache_policy() == Some(index) => {
                let is_volatile = self.instruction.memory.iter().any(|it| it.flags.contains(MemFlags::VOLATILE));
                self.changer.operand = if is_volatile { "volatile" } else { "plain" }.into();
                return self.replace("operand.cache-policy", Raised, index, Operand::Imm(1));
            }
            Operand::Imm(value) => Operand::Imm(value ^ 1),
            Operand::Int { bits, value } => {
                let mut other = value.clone();
                other.set_bit(0, !value.bit(0));
                Operand::Int { bits: *bits, value: other }
            }
            Operand::Float { format, value } => Operand::Float { format: *format, value: value ^ 1 },
            Operand::Block(block) => Operand::Block(BlockId((block.0 + 1) % self.changer.function.blocks.len() as u32)),
            Operand::Predicate(Predicate::Ult) => Operand::Predicate(Predicate::Slt),
            Operand::Predicate(_) => Operand::Predicate(Predicate::Ult),
            Operand::RegMask(_) => Operand::CustomRegMask(Vec::new()),
            Operand::SubRegIndex(name) if name == "sub0" => Operand::SubRegIndex("sub1".into()),
            Operand::SubRegIndex(_) => Operand::SubRegIndex("sub0".into()),
            Operand::Intrinsic(_) => Operand::Intrinsic("llvm.amdgcn.workitem.id.y".into()),
            Operand::Other(directive) if self.instruction.opcode == "CFI_INSTRUCTION" => {
                let other = Operand::Other(format!("{directive}0").into());
                return self.replace(self.fact_of_directive(directive), Altered, index, other);
            }
            _ => panic!("no change is known for {operand:?}"),
        };
        self.replace("instruction.operands", Altered, index, other);
    }

    /// The place of an AMDGPU access's cache policy: its last number, but for a buffer's swizzle.
    fn cache_policy(&self) -> Option<usize> {
        let last = self.instruction.operands.iter().rposition(|operand| matches!(operand, Operand::Imm(_)))?;
        let is = |family| self.instruction.opcode.starts_with(family);
        if is("BUFFER_") { Some(last - 1) } else { (is("GLOBAL_") || is("S_LOAD_")).then_some(last) }
    }

    /// The unwinder reads the directives that are in force at a call.
    fn fact_of_directive(&self, directive: &str) -> &'static str {
        let defines_frame = |text: &str| text.starts_with("def_cfa");
        for operand in self.later().iter().flat_map(|instruction| &instruction.operands) {
            match operand {
                Operand::Other(later) if defines_frame(later) && defines_frame(directive) => break,
                Operand::RegMask(_) => return "unwind.at-calls",
                _ => {}
            }
        }
        "unwind.between-calls"
    }

    fn symbol(&mut self, index: usize, old: &SymbolOperand) {
        let flags = self.changer.machine.symbol_flags;
        let mut replace =
            |fact: &str, new: SymbolOperand| self.replace(fact, Altered, index, Operand::Symbol(new.into()));
        if matches!(old.symbol, Symbol::Global(_) | Symbol::Constant(_)) {
            replace("instruction.operands", SymbolOperand { offset: old.offset + PAGE_AND_A_WORD, ..old.clone() });
            replace("instruction.operands", SymbolOperand { symbol: Symbol::External("other".into()), ..old.clone() });
            for &flag in flags.iter().filter(|&&flag| !old.target_flags.contains(&flag.into())) {
                let target_flags = [&old.target_flags[..], &[flag.into()]].concat();
                replace("operand.target-flags", SymbolOperand { target_flags, ..old.clone() });
            }
        }
        for dropped in 0..old.target_flags.len() {
            let mut new = old.clone();
            new.target_flags.remove(dropped);
            replace("operand.target-flags", new);
        }
    }

    fn later(&self) -> &'s [Instruction] {
        &self.changer.function.blocks[self.block].instructions[self.at + 1..]
    }

    fn register(&mut self, index: usize, old: &RegOperand) {
        let is_written = old.flags.contains(RegFlags::DEF);
        let is_rewritten =
            registers(self.instruction).any(|(_, it)| it.reg == old.reg && it.flags.contains(RegFlags::DEF));
        let is_shared =
            registers(self.instruction).any(|(_, it)| it.reg == old.reg && !it.flags.contains(RegFlags::DEF));
        let is_read_later = first_use_reads(self.later(), &old.reg);
        // A flag is added only where it is false.
        let flags = [
            ("operand.killed", RegFlags::KILLED, !is_rewritten && is_read_later),
            ("operand.dead", RegFlags::DEAD, is_written && is_read_later),
            ("operand.undef", RegFlags::UNDEF, !is_written),
            ("operand.early-clobber", RegFlags::EARLY_CLOBBER, is_written && is_shared),
            ("operand.renamable", RegFlags::RENAMABLE, matches!(old.reg, Reg::Physical(_))),
            ("operand.internal", RegFlags::INTERNAL, !is_written),
            ("operand.debug-use", RegFlags::DEBUG, !is_written),
            ("operand.def", RegFlags::DEF, true),
            ("operand.implicit", RegFlags::IMPLICIT, index >= self.instruction.defs),
        ];
        for (fact, flag, may_be_added) in flags {
            let is_set = old.flags.contains(flag);
            // What stands left of `=` is written with no word to say so.
            let may_be_dropped = flag != RegFlags::DEF || index >= self.instruction.defs;
            if is_set && may_be_dropped || !is_set && may_be_added {
                let new = RegOperand { flags: old.flags ^ flag, ..old.clone() };
                self.replace(fact, if is_set { Weakened } else { Raised }, index, Operand::Reg(new));
            }
        }
        if old.flags.contains(RegFlags::IMPLICIT) {
            let fact = if is_written { "operand.implicit-write" } else { "operand.implicit-read" };
            self.add(fact, Altered, |it| drop(it.operands.remove(index)));
        } else if let Some(reg) = self.another(&old.reg) {
            self.replace("instruction.operands", Altered, index, Operand::Reg(RegOperand { reg, ..old.clone() }));
        }
        if !is_written && self.instruction.defs > 0 && !is_rewritten {
            self.replace(
                "operand.tied-def",
                Stated,
                index,
                Operand::Reg(RegOperand { tied_def: Some(0), ..old.clone() }),
            );
        }
        if let Some(sub) = &old.sub {
            let sub = Some(if sub == "sub0" { "sub1" } else { "sub0" }.into());
            self.replace("operand.sub-register", Altered, index, Operand::Reg(RegOperand { sub, ..old.clone() }));
        }
    }

    /// The first register of the same kind that the function names, and that is no copy of this one.
    fn another(&self, old: &Reg) -> Option<Reg> {
        let function = self.changer.function;
        let letters = |name: &Name| name.replace(|letter: char| letter.is_ascii_digit(), "");
        let is_alike = |other: &&Reg| match (old, *other) {
            (Reg::Physical(a), Reg::Physical(b)) => a != b && letters(a) == letters(b),
            (Reg::Virtual(a), Reg::Virtual(b)) => {
                let [ours, theirs] = [a, b].map(|id| function.vreg(*id));
                a != b && (&ours.class, ours.ty) == (&theirs.class, theirs.ty)
            }
            _ => false,
        };
        let is_copy = |other: &Reg| {
            let names_both = |copy| [old, other].iter().all(|reg| registers(copy).any(|(_, it)| it.reg == **reg));
            function.instructions().filter(|it| it.opcode == "COPY").any(names_both)
        };
        let named = function.instructions().flat_map(registers).map(|(_, it)| &it.reg);
        named.filter(is_alike).find(|other| !is_copy(other)).cloned()
    }
}
