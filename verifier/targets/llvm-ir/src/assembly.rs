//! Inline assembly, which is an event that sees its operands.

use mirtv_ir::code::{Operation, Value, ValueKind};
use mirtv_ir::{Name, Operand, Reg, RegFlags, RegOperand, Symbol, VReg};
use mirtv_machine::passing::Constraint;
use mirtv_machine::translation::assembly::{
    ALIGNS_STACK, CLOBBER, CONVERGENT, DEFINITION, EARLY_DEFINITION, IMMEDIATE, LOADS, MEMORY, SIDE_EFFECTS, STORES,
    USE, description,
};
use mirtv_machine::{Result, unsupported};

use crate::builder::{Builder, physical, read, scalar, symbol};
use crate::opcodes::{JOIN, PIECE};

/// Front ends name these clobbers of x86's on any target.
const FOREIGN_CLOBBERS: [&str; 3] = ["dirflag", "fpsr", "flags"];
/// How many operands of an `INLINEASM` come before the first description.
const HEAD: usize = 2;

fn unknown<T>() -> Result<T> {
    unsupported("inline assembly with such constraints")
}

/// The operands of an `INLINEASM` so far.
#[derive(Default)]
struct Statement {
    text: Name,
    effects: i64,
    operands: Vec<Operand>,
    /// The register of each output. One that is in memory has none.
    outputs: Vec<Option<Reg>>,
    /// The values that go in the registers that constraints name.
    sent: Vec<(Name, VReg)>,
}

impl Statement {
    fn add(&mut self, kind: i64, tied_to: Option<usize>, operand: Operand) {
        self.operands.extend([Operand::Imm(description(kind, tied_to)), operand]);
    }
}

impl Builder<'_> {
    pub fn assembly(&mut self, call: &Operation, callee: &Value, arguments: &[Value]) -> Result<Vec<VReg>> {
        let ValueKind::Assembly { words, text, constraints } = &callee.kind else { return unknown() };
        let mut statement = Statement { text: text.clone(), ..Statement::default() };
        for word in words {
            statement.effects |= match word.as_str() {
                "sideeffect" => SIDE_EFFECTS,
                "alignstack" => ALIGNS_STACK,
                _ => return unknown(),
            };
        }
        statement.effects |= if self.has_lanes() && self.has_attribute(call, "convergent") { CONVERGENT } else { 0 };
        let results = self.registers_for(&self.signature(call)?.result.ty)?;
        let (mut wanted, mut arguments) = (results.iter(), arguments.iter());
        let mut argument = || arguments.next().map_or_else(unknown, Ok);
        for constraint in constraints.split_terminator(',') {
            if let Some(code) = constraint.strip_prefix('~') {
                self.clobber(code, &mut statement)?;
            } else if let Some(code) = constraint.strip_prefix("=*") {
                self.address(code, argument()?, STORES, &mut statement)?;
                statement.outputs.push(None);
            } else if let Some(code) = constraint.strip_prefix('*') {
                self.address(code, argument()?, LOADS, &mut statement)?;
            } else if let Some(code) = constraint.strip_prefix('=') {
                self.output(code, *wanted.next().map_or_else(unknown, Ok)?, &mut statement)?;
            } else {
                self.input(constraint, argument()?, &mut statement)?;
            }
        }
        if wanted.next().is_some() || arguments.next().is_some() {
            return unknown();
        }
        self.deliver(statement.sent);
        let head: [_; HEAD] = [symbol(Symbol::External(statement.text)), Operand::Imm(statement.effects)];
        self.emit("INLINEASM", &[], head.into_iter().chain(statement.operands));
        for (&result, holder) in results.iter().zip(statement.outputs.into_iter().flatten()) {
            let holder = match holder {
                Reg::Physical(name) => self.read_physical(&name)?,
                Reg::Virtual(holder) => holder,
                Reg::None => return unknown(),
            };
            self.emit(JOIN, &[result], [Operand::Imm(self.ty(result).element().bits().into()), read(holder)]);
        }
        Ok(results)
    }

    fn constraint(&self, code: &str, bits: u32) -> Option<Constraint> {
        match code {
            "i" | "n" => Some(Constraint::Number { is_signed: bits > 1 }),
            _ => self.target.model.isa.abi().constraint(self.target, code, bits),
        }
    }

    fn register_of_class(&mut self, class: &str, bits: u32) -> VReg {
        let holder = self.register(scalar(bits));
        self.function.vregs[holder.0 as usize].class = Some(class.into());
        holder
    }

    /// The register that a constraint asks for, as the next operand, for a value like this one.
    fn holder(&mut self, code: &str, value: VReg, statement: &Statement) -> Result<Reg> {
        let (own, index) = (self.ty(value).bits(), HEAD + statement.operands.len() + 1);
        match self.constraint(code, own) {
            Some(Constraint::Class { class, bits, only }) => {
                if !only.is_empty() && !self.hints.keeps_to_classes(&statement.text, index, only) {
                    return unsupported("inline assembly whose operand may be in a register that is not allowed");
                }
                Ok(Reg::Virtual(self.register_of_class(class, bits)))
            }
            Some(Constraint::Register(name))
                if self.target.model.register(&name).is_some_and(|it| it.width() >= own) =>
            {
                Ok(Reg::Physical(name))
            }
            _ => unknown(),
        }
    }

    fn output(&mut self, code: &str, result: VReg, statement: &mut Statement) -> Result<()> {
        let (is_early, holder) = (code.starts_with('&'), self.holder(code.trim_start_matches('&'), result, statement)?);
        let flags = if is_early { RegFlags::DEF | RegFlags::EARLY_CLOBBER } else { RegFlags::DEF };
        let kind = if is_early { EARLY_DEFINITION } else { DEFINITION };
        statement.add(kind, None, Operand::Reg(RegOperand::new(holder.clone(), flags)));
        statement.outputs.push(Some(holder));
        Ok(())
    }

    fn address(&mut self, code: &str, pointer: &Value, effect: i64, statement: &mut Statement) -> Result<()> {
        let Some(Constraint::Memory) = self.constraint(code, self.pointer_bits()) else { return unknown() };
        statement.effects |= effect;
        statement.add(MEMORY, None, read(self.operand(pointer)?));
        Ok(())
    }

    fn input(&mut self, code: &str, argument: &Value, statement: &mut Statement) -> Result<()> {
        let bits = argument.ty.bits().unwrap_or(0);
        if let Some(Constraint::Number { is_signed }) = self.constraint(code, bits) {
            let operand = match (&argument.kind, argument.integer()) {
                (_, Some(number)) if is_signed => Operand::Imm(number),
                (_, Some(number)) => Operand::Imm(number & (u64::MAX >> (64 - bits)) as i64),
                (ValueKind::Global(name), _) if code == "i" => symbol(Symbol::Global(name.clone())),
                _ => return unknown(),
            };
            // LLVM takes it that what may be a symbol may be read.
            statement.effects |= if code == "i" { LOADS } else { 0 };
            statement.add(IMMEDIATE, None, operand);
            return Ok(());
        }
        let (value, tied_to) = (self.operand(argument)?, code.parse::<usize>().ok());
        let holder = match tied_to.map(|place| statement.outputs.get(place).cloned().flatten()) {
            Some(Some(Reg::Virtual(output))) => {
                self.function.vregs.push(self.function.vreg(output).clone());
                Reg::Virtual(VReg(self.function.vregs.len() as u32 - 1))
            }
            // The tie alone puts it in the register that the output names.
            Some(Some(Reg::Physical(name))) if !self.has_lanes() => {
                let class = if name.starts_with(['s', 'd', 'q', 'h', 'b']) { "fpr" } else { "gpr" };
                Reg::Virtual(self.register_of_class(class, self.target.register(&name)?.width()))
            }
            Some(_) => return unknown(),
            None => self.holder(code, value, statement)?,
        };
        let piece = match &holder {
            Reg::Physical(name) => {
                let piece = self.register(scalar(self.target.register(name)?.width()));
                statement.sent.push_mut((name.clone(), piece)).1
            }
            &Reg::Virtual(holder) => holder,
            Reg::None => return unknown(),
        };
        if self.ty(piece).bits() < self.ty(value).bits() {
            return unknown();
        }
        let numbers = [self.ty(value).element().bits(), 0, self.ty(piece).bits()].map(|it| Operand::Imm(it.into()));
        self.emit(PIECE, &[piece], [read(value)].into_iter().chain(numbers));
        let tied_def = tied_to.map(|place| (HEAD + 2 * place + 1) as u32);
        statement.add(
            USE,
            tied_to,
            Operand::Reg(RegOperand { tied_def, ..RegOperand::new(holder, RegFlags::empty()) }),
        );
        Ok(())
    }

    fn clobber(&mut self, code: &str, statement: &mut Statement) -> Result<()> {
        let (model, flags) = (self.target.model, RegFlags::DEF | RegFlags::IMPLICIT | RegFlags::EARLY_CLOBBER);
        let Some(Constraint::Register(name)) = self.constraint(code, 0) else { return unknown() };
        match if name == "cc" { model.isa.abi().flags_register() } else { Some(name.as_str()) } {
            Some("memory") => statement.effects |= LOADS | STORES,
            Some(name) if model.register(name).is_some() => statement.add(CLOBBER, None, physical(name, flags)),
            Some(name) if FOREIGN_CLOBBERS.contains(&name) => {}
            _ => return unknown(),
        }
        Ok(())
    }
}
