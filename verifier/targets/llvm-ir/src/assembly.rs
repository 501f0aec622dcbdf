//! Inline assembly, which is an event that sees its operands.

use mirtv_ir::code::{Operation, Value, ValueKind};
use mirtv_ir::{Operand, Reg, RegFlags, RegOperand, Symbol, VReg};
use mirtv_machine::translation::assembly::{
    ALIGNS_STACK, CLOBBER, DEFINITION, EARLY_DEFINITION, IMMEDIATE, LOADS_AND_STORES, SIDE_EFFECTS, USE, description,
};
use mirtv_machine::{Result, unsupported};

use crate::builder::{Builder, physical, read, scalar, symbol};
use crate::opcodes::{JOIN, PIECE};

fn unknown<T>() -> Result<T> {
    unsupported("inline assembly with such constraints")
}

/// The operands of an `INLINEASM` so far.
#[derive(Default)]
struct Statement {
    effects: i64,
    operands: Vec<Operand>,
    /// The register of each output.
    outputs: Vec<VReg>,
}

impl Statement {
    fn add(&mut self, kind: i64, tied_to: Option<usize>, operand: Operand) {
        self.operands.extend([Operand::Imm(description(kind, tied_to)), operand]);
    }
}

impl Builder<'_> {
    pub fn assembly(&mut self, call: &Operation, callee: &Value, arguments: &[Value]) -> Result<Vec<VReg>> {
        let ValueKind::Assembly { words, text, constraints } = &callee.kind else { return unknown() };
        let mut statement = Statement::default();
        for word in words {
            statement.effects |= match word.as_str() {
                "sideeffect" => SIDE_EFFECTS,
                "alignstack" => ALIGNS_STACK,
                _ => return unknown(),
            };
        }
        let results = self.registers_for(&self.signature(call)?.result.ty)?;
        let (mut wanted, mut arguments) = (results.iter(), arguments.iter());
        for constraint in constraints.split_terminator(',') {
            if let Some(name) = constraint.strip_prefix("~{").and_then(|rest| rest.strip_suffix('}')) {
                self.clobber(name, &mut statement)?;
            } else if let Some(code) = constraint.strip_prefix('=') {
                let Some(&result) = wanted.next() else { return unknown() };
                let (is_early, holder) = (code.starts_with('&'), self.holder(code.trim_start_matches('&'), result)?);
                let flags = if is_early { RegFlags::DEF | RegFlags::EARLY_CLOBBER } else { RegFlags::DEF };
                let kind = if is_early { EARLY_DEFINITION } else { DEFINITION };
                statement.add(kind, None, Operand::Reg(RegOperand::new(Reg::Virtual(holder), flags)));
                statement.outputs.push(holder);
            } else {
                self.input(constraint, arguments.next().map_or_else(unknown, Ok)?, &mut statement)?;
            }
        }
        if wanted.next().is_some() || arguments.next().is_some() {
            return unknown();
        }
        let head = [symbol(Symbol::External(text.clone())), Operand::Imm(statement.effects)];
        self.emit("INLINEASM", &[], head.into_iter().chain(statement.operands));
        for (&result, holder) in results.iter().zip(statement.outputs) {
            self.emit(JOIN, &[result], [Operand::Imm(self.ty(result).element().bits().into()), read(holder)]);
        }
        Ok(results)
    }

    /// A register of the class that a constraint asks for, for a value like this one.
    fn holder(&mut self, code: &str, value: VReg) -> Result<VReg> {
        let letter = code.parse().ok();
        let class =
            letter.and_then(|letter| self.target.model.isa.abi().constrained_class(letter, self.ty(value).bits()));
        let Some((class, bits)) = class else { return unknown() };
        let holder = self.register(scalar(bits));
        self.function.vregs[holder.0 as usize].class = Some(class.into());
        Ok(holder)
    }

    fn input(&mut self, code: &str, argument: &Value, statement: &mut Statement) -> Result<()> {
        if let ("i" | "n", Some(number)) = (code, argument.integer()) {
            statement.add(IMMEDIATE, None, Operand::Imm(number));
            return Ok(());
        }
        let (value, tied_to) = (self.operand(argument)?, code.parse::<usize>().ok());
        let holder = match tied_to.map(|place| statement.outputs.get(place)) {
            Some(Some(&output)) => {
                self.function.vregs.push(self.function.vreg(output).clone());
                VReg(self.function.vregs.len() as u32 - 1)
            }
            Some(None) => return unknown(),
            None => self.holder(code, value)?,
        };
        let numbers = [self.ty(value).element().bits(), 0, self.ty(holder).bits()].map(|it| Operand::Imm(it.into()));
        self.emit(PIECE, &[holder], [read(value)].into_iter().chain(numbers));
        let tied_def = tied_to.map(|place| 3 + 2 * place as u32);
        statement.add(
            USE,
            tied_to,
            Operand::Reg(RegOperand { tied_def, ..RegOperand::new(Reg::Virtual(holder), RegFlags::empty()) }),
        );
        Ok(())
    }

    fn clobber(&mut self, name: &str, statement: &mut Statement) -> Result<()> {
        let model = self.target.model;
        match if name == "cc" { model.isa.abi().flags_register() } else { Some(name) } {
            Some("memory") => statement.effects |= LOADS_AND_STORES,
            Some(name) if model.register(name).is_some() => {
                statement.add(
                    CLOBBER,
                    None,
                    physical(name, RegFlags::DEF | RegFlags::IMPLICIT | RegFlags::EARLY_CLOBBER),
                );
            }
            _ => return unknown(),
        }
        Ok(())
    }
}
