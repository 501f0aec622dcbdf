//! The operands that an opcode takes. The notation is described in the module above.

use mirtv_ir::{Name, Operand, Reg, RegOperand, Symbol};
use mirtv_machine::form::{Form, Word};
use mirtv_machine::{Check, Result, Step, Table, is_def};

use crate::registers::{SP, V0};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Bank {
    /// Register 31 reads as zero.
    General,
    /// Register 31 is the stack pointer.
    Stack,
    Simd,
}

#[derive(Clone, Debug)]
pub(crate) struct RegisterForm {
    pub bank: Bank,
    /// Of each member.
    pub width: u32,
    pub members: u32,
    pub tied_to: Option<usize>,
    /// Only the first sixteen registers can be named.
    pub is_low: bool,
    /// The word as written, from which tests learn what to put in the register.
    #[cfg(test)]
    pub word: Name,
}

fn parse_register(word: &str) -> Option<RegisterForm> {
    let head = word.split(':').next()?;
    let (name, tied_to) = match head.split_once('^') {
        Some((name, result)) => (name, Some(result.parse().ok()?)),
        None => (head, None),
    };
    let (name, is_low) = name.strip_suffix("<16").map_or((name, false), |name| (name, true));
    let (bank, width) = match name {
        "w" | "ww" => (Bank::General, 32),
        "x" | "xx" => (Bank::General, 64),
        "wsp" => (Bank::Stack, 32),
        "xsp" | "p" => (Bank::Stack, 64),
        "b" => (Bank::Simd, 8),
        "h" => (Bank::Simd, 16),
        "s" => (Bank::Simd, 32),
        "d" | "dd" | "ddd" | "dddd" => (Bank::Simd, 64),
        "q" | "qq" | "qqq" | "qqqq" => (Bank::Simd, 128),
        _ => return None,
    };
    let members = if bank == Bank::Stack { 1 } else { name.len() as u32 };
    Some(RegisterForm {
        bank,
        width,
        members,
        tied_to,
        is_low,
        #[cfg(test)]
        word: word.into(),
    })
}

impl Word for RegisterForm {
    fn parse(word: &str) -> Option<Self> {
        parse_register(word)
    }

    fn tied_to(&self) -> Option<usize> {
        self.tied_to
    }

    fn fits(&self, cx: &Step, index: usize, is_result: bool) -> Result<bool> {
        Ok(match cx.operand(index)? {
            Operand::Reg(operand) => is_def(operand) == is_result && self.admits(cx, index, operand)?,
            Operand::Symbol(operand) => {
                (self.bank, self.width) == (Bank::Stack, 64) && matches!(operand.symbol, Symbol::Stack(_))
            }
            _ => false,
        })
    }
}

impl RegisterForm {
    fn admits(&self, cx: &Step, index: usize, operand: &RegOperand) -> Result<bool> {
        let in_bank = match &operand.reg {
            Reg::Physical(name) => {
                let parts = &cx.program.register(name)?.parts;
                let tie = self.tied_to.map(|result| cx.reg(result)).transpose()?;
                parts.len() == self.members as usize
                    && tie.is_none_or(|result| matches!(result.reg, Reg::Virtual(_)) || result.reg == operand.reg)
                    && match (self.bank, parts[0].unit) {
                        (Bank::General, unit) => unit.is_none_or(|unit| unit < SP),
                        (Bank::Stack, unit) => unit.is_some_and(|unit| unit <= SP),
                        (Bank::Simd, unit) => {
                            unit.is_some_and(|unit| (V0..V0 + if self.is_low { 16 } else { 32 }).contains(&unit))
                        }
                    }
            }
            Reg::Virtual(register) => {
                let other = if self.bank == Bank::Simd { "gpr" } else { "fpr" };
                let is_too_wide = |class: &str| self.is_low && class == "fpr128";
                let class = cx.program.function.vreg(*register).class.as_ref();
                class.is_none_or(|class| !class.starts_with(other) && !is_too_wide(class))
            }
            Reg::None => false,
        };
        Ok(in_bank && cx.width(index)? == self.width * self.members)
    }
}

/// Adds real instructions to a table. Each is checked against its form before its meaning sees it.
pub(super) trait Rows {
    fn row(
        &mut self,
        name: impl Into<Name>,
        form: impl Into<String>,
        meaning: impl Fn(&mut Step) -> Result<()> + Send + Sync + 'static,
    );

    /// For an instruction that cannot be run under the emulator, for the reason `why`.
    fn unrun_row(
        &mut self,
        name: impl Into<Name>,
        form: impl Into<String>,
        why: &'static str,
        meaning: impl Fn(&mut Step) -> Result<()> + Send + Sync + 'static,
    );
}

impl Rows for Table {
    fn row(
        &mut self,
        name: impl Into<Name>,
        form: impl Into<String>,
        meaning: impl Fn(&mut Step) -> Result<()> + Send + Sync + 'static,
    ) {
        let form = form.into();
        self.add(name, form.clone(), Form::<RegisterForm>::guard(form, move |cx, _| meaning(cx)));
    }

    fn unrun_row(
        &mut self,
        name: impl Into<Name>,
        form: impl Into<String>,
        why: &'static str,
        meaning: impl Fn(&mut Step) -> Result<()> + Send + Sync + 'static,
    ) {
        self.add(name, Check::Untestable(why), Form::<RegisterForm>::guard(form.into(), move |cx, _| meaning(cx)));
    }
}
