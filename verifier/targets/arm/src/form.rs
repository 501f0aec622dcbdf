//! ARM's words in forms, and predication. The notation is described in the module above.

use mirtv_ir::{Name, Operand, Reg, Symbol};
use mirtv_machine::form::{Form, OperandForm, Word};
use mirtv_machine::{Breach, Check, Result, Step, Table, is_def};
use mirtv_term::Term;

use crate::modes::is_thumb;
use crate::operands::{ALWAYS, holds, is_absent};
use crate::registers::{D0, PC, SP};

#[cfg(test)]
pub(crate) use super::registers::{doubles, general};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Bank {
    General,
    Single,
    Double,
}

#[derive(Clone, Debug)]
pub(crate) struct RegisterForm {
    pub bank: Bank,
    /// How many registers of the bank the operand is made of, and how far apart they are.
    pub members: usize,
    pub step: usize,
    /// How many it stands for, from the first.
    pub run: usize,
    /// Every number is below this.
    pub limit: usize,
    /// The first number is a multiple of this.
    pub alignment: usize,
    /// How far it is above the operand before.
    pub above: Option<usize>,
    pub tied_to: Option<usize>,
    /// The word as written.
    pub word: Name,
}

#[derive(Clone, Debug)]
pub(crate) enum ArmWord {
    Register(RegisterForm),
    /// A condition, and whether the whole instruction depends on it.
    Condition {
        predicates: bool,
    },
    /// A condition for the whole instruction that only an IT block can give it.
    ThumbCondition,
    /// What follows a condition.
    TestedFlags,
    SetFlags,
    Absent,
    FieldMask,
    Modified {
        thumb: bool,
    },
}

/// How far right the byte of a modified immediate may be rotated.
fn rotations(thumb: bool) -> impl Iterator<Item = u32> {
    (0..32).filter(move |rotation| if thumb { !(1..8).contains(rotation) } else { rotation % 2 == 0 })
}

/// The modified immediates of Thumb-2 that are no rotation: which byte is repeated, and the factor that does it.
const REPEATS: [(u32, u32); 3] = [(0, 0x0001_0001), (1, 0x0100_0100), (0, 0x0101_0101)];

/// Whether ARM or Thumb-2 can encode `value` as a modified immediate.
pub(crate) fn is_modified(value: u32, thumb: bool) -> bool {
    rotations(thumb).any(|rotation| value.rotate_left(rotation) < 256) || thumb && is_repeated_byte(value)
}

pub(super) fn is_repeated_byte(value: u32) -> bool {
    REPEATS.iter().any(|&(byte, factor)| (value >> (8 * byte) & 0xff) * factor == value)
}

/// The lowest bit and the width of the one run of zeros in `mask`.
pub(super) fn cleared_field(mask: u32) -> Option<(u32, u32)> {
    let (low, width) = (mask.trailing_ones(), mask.count_zeros());
    (width > 0 && low + width + mask.leading_ones() == 32).then_some((low, width))
}

/// How many operands come before `word` in the text of a form.
pub(super) fn place_of(form: &str, word: &str) -> Option<usize> {
    let before = form.split(' ').take(form.split(' ').position(|other| other == word)?);
    Some(before.filter(|&word| word != "=").map(|word| ArmWord::spell_out(word).split(' ').count()).sum())
}

/// The number of a physical register's first member in its bank.
pub(super) fn number(cx: &Step, index: usize) -> Option<usize> {
    let Reg::Physical(name) = &cx.reg(index).ok()?.reg else { return None };
    let first = cx.program.model.register(name)?.parts[0];
    Some(match first.unit? {
        unit if unit < D0 => unit,
        unit if first.width == 32 => 2 * (unit - D0) + first.low as usize / 32,
        unit => unit - D0,
    })
}

impl RegisterForm {
    fn parse(word: &str) -> Option<Self> {
        let digits = |text: &str| text.split(|c: char| !c.is_ascii_digit()).next()?.parse::<usize>().ok();
        let after = |mark| digits(word.split_once(mark)?.1);
        let name = word.split(|c: char| !c.is_ascii_lowercase()).next()?;
        let (bank, members, step) = match name {
            "r" | "t" | "tz" | "p" | "sp" => (Bank::General, 1, 1),
            "rr" => (Bank::General, 2, 1),
            "s" => (Bank::Single, 1, 1),
            "d" | "dd" | "ddd" => (Bank::Double, name.len(), 1),
            "dxd" => (Bank::Double, 2, 2),
            "q" | "qq" | "qqqq" => (Bank::Double, 2 * name.len(), 1),
            _ => return None,
        };
        let scale = if name.starts_with('q') { 2 } else { 1 };
        let limit = after('<').map_or(if bank == Bank::General { PC } else { 32 }, |limit| scale * limit);
        let run = after('#').unwrap_or(step * (members - 1) + 1);
        Some(RegisterForm {
            bank,
            members,
            step,
            run,
            limit,
            alignment: after('%').unwrap_or(scale),
            above: after('+'),
            tied_to: after('^'),
            word: word.into(),
        })
    }

    /// Of each member.
    pub fn width(&self) -> u32 {
        if self.bank == Bank::Double { 64 } else { 32 }
    }

    pub fn is_optional(&self) -> bool {
        self.word.contains('?')
    }

    pub fn is_list(&self) -> bool {
        self.word.contains('*')
    }

    pub fn is_written_list(&self) -> bool {
        self.word.contains("*=")
    }

    fn fits(&self, cx: &Step, index: usize, is_result: bool) -> Result<bool> {
        let operand = match cx.operand(index)? {
            Operand::Reg(operand) => operand,
            Operand::Symbol(operand) => {
                // llc finds a place for the offset of an object in accesses and sums, and puts a label for both the
                // base and the offset of a load.
                let has = |part| cx.instruction.opcode.contains(part);
                let is_local = match operand.symbol {
                    Symbol::Stack(id) if has("spi") => cx.program.function.stack[id.0 as usize].alignment >= 4,
                    Symbol::Stack(_) if cx.instruction.opcode.starts_with('t') && !has("t2") => has("ADDframe"),
                    Symbol::Stack(_) => ["LD", "ST", "PL", "ADD", "SUB"].into_iter().any(has),
                    Symbol::Constant(_) => {
                        has("LDR")
                            && match cx.operand(index + 1)? {
                                Operand::Reg(offset) => offset.reg == Reg::None && has("VLDR"),
                                offset => *offset == Operand::Imm(0),
                            }
                    }
                    _ => false,
                };
                return Ok(is_local && self.bank == Bank::General && !is_result);
            }
            _ => return Ok(false),
        };
        let in_bank = match &operand.reg {
            Reg::None => return Ok(self.is_optional()),
            Reg::Physical(name) if name == "zr" => self.word == "tz",
            Reg::Physical(name) => self.admits(cx, index, name)?,
            Reg::Virtual(register) => (cx.program.function.vreg(*register).class.as_ref())
                .is_none_or(|class| class == "_" || class.contains("gpr") == (self.bank == Bank::General)),
        };
        // The allocator is only asked to make a pair of the two that `arm-ldst-opt` can split.
        let is_placed =
            self.is_list() || self.above.is_some() && !["LDRD", "STRD"].contains(&cx.instruction.opcode.as_str());
        if is_placed && matches!(operand.reg, Reg::Virtual(_)) {
            cx.program
                .note(Breach::doubt(cx.instruction, "a virtual register must get a place that depends on another's"));
        }
        let is_unrestricted = |register| cx.program.function.vreg(register).class.as_deref() == Some("gpr");
        if self.word.starts_with('t')
            && matches!(operand.reg, Reg::Virtual(register) if is_unrestricted(register))
            && let Some(copy) = cx.program.source(cx.operand(index)?).filter(|source| source.opcode == "COPY")
            && cx.program.physical(copy).any(|found| found.1 == "sp")
        {
            cx.program
                .note(Breach::doubt(cx.instruction, "a copy of the stack pointer may be put where that cannot be"));
        }
        Ok(in_bank && is_def(operand) == is_result && cx.width(index)? == self.width() * self.members as u32)
    }

    fn admits(&self, cx: &Step, index: usize, name: &str) -> Result<bool> {
        let (register, Some(first)) = (cx.program.register(name)?, number(cx, index)) else { return Ok(false) };
        let units: Vec<_> = register.units().collect();
        let in_bank = match self.bank {
            Bank::General if self.word.starts_with("sp") => units == [SP],
            Bank::General => units[0] < D0 && !(self.word.starts_with('t') && first == SP),
            Bank::Single | Bank::Double => (D0..D0 + 32).contains(&units[0]),
        };
        let tie = self.tied_to.and_then(|result| number(cx, result));
        let expected = self.above.and_then(|distance| Some(number(cx, index - 1)? + distance));
        Ok(in_bank
            && first.is_multiple_of(self.alignment)
            && first + self.run <= self.limit + usize::from(self.is_list() && self.bank == Bank::General)
            && units.windows(2).all(|pair| pair[1] == pair[0] + self.step)
            && [tie, expected].iter().flatten().all(|&number| number == first))
    }

    /// A list of general registers is encoded as a set, and any other as its first register and its length.
    fn fits_list(&self, cx: &Step, first: usize) -> Result<bool> {
        for index in first..cx.explicit_operands() {
            let in_order = match (number(cx, index - 1), number(cx, index)) {
                (Some(before), Some(this)) if index > first => {
                    this == before + 1 || self.bank == Bank::General && this > before
                }
                _ => true,
            };
            if !(in_order && self.fits(cx, index, self.is_written_list())?) {
                return Ok(false);
            }
        }
        Ok(first < cx.explicit_operands())
    }
}

impl Word for ArmWord {
    fn parse(word: &str) -> Option<Self> {
        Some(match word {
            "if" | "test" => ArmWord::Condition { predicates: word == "if" },
            "it" => ArmWord::ThumbCondition,
            "cpsr" => ArmWord::TestedFlags,
            "cc" => ArmWord::SetFlags,
            "field" => ArmWord::FieldMask,
            "noreg" => ArmWord::Absent,
            "modified" | "modified2" => ArmWord::Modified { thumb: word == "modified2" },
            _ => ArmWord::Register(RegisterForm::parse(word)?),
        })
    }

    fn spell_out(word: &str) -> &str {
        match word {
            "pred" => "if cpsr",
            "pred:thumb" => "it cpsr",
            "always" => "14 noreg",
            "cond" => "test cpsr",
            _ => word,
        }
    }

    fn tied_to(&self) -> Option<usize> {
        if let ArmWord::Register(form) = self { form.tied_to } else { None }
    }

    fn encodes<'a>(&self, number: Term<'a>) -> Option<Term<'a>> {
        let (&ArmWord::Modified { thumb }, word) = (self, number.trunc(32)) else { return None };
        let rotated =
            rotations(thumb).map(|rotation| (word & !word.like(0xffu32.rotate_right(rotation))).equals_zero());
        let repeated = REPEATS
            .iter()
            .filter(|_| thumb)
            .map(|&(byte, factor)| word.equals(word.lane(byte, 8).zext(32) * word.like(factor)));
        rotated.chain(repeated).reduce(|either, other| either | other)
    }

    fn fits(&self, cx: &Step, index: usize, is_result: bool) -> Result<bool> {
        let is_cpsr =
            || cx.reg(index).is_ok_and(|operand| matches!(&operand.reg, Reg::Physical(name) if name == "cpsr"));
        Ok(match self {
            ArmWord::Register(form) if form.is_list() => form.fits_list(cx, index)?,
            ArmWord::Register(form) => form.fits(cx, index, is_result)?,
            ArmWord::Condition { .. } => (0..=ALWAYS.into()).contains(&cx.imm(index)?),
            ArmWord::ThumbCondition => {
                (if is_thumb(cx.program) { 0 } else { ALWAYS.into() }..=ALWAYS.into()).contains(&cx.imm(index)?)
            }
            ArmWord::TestedFlags => is_cpsr() || is_absent(cx, index) && cx.imm(index - 1)? == ALWAYS.into(),
            ArmWord::SetFlags => is_absent(cx, index) || is_cpsr() && is_def(cx.reg(index)?),
            ArmWord::FieldMask => cleared_field(cx.imm(index)? as u32).is_some(),
            ArmWord::Absent => is_absent(cx, index),
            ArmWord::Modified { thumb } => is_modified(cx.imm(index)? as u32, *thumb),
        })
    }
}

/// Adds instructions to a table. Each is checked against its form, and its meaning runs if its `pred` holds.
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

/// A meaning that sees only instructions of the form `text`, and only if their `pred` holds.
pub(super) fn predicated(
    text: String,
    meaning: impl Fn(&mut Step) -> Result<()> + Send + Sync + 'static,
) -> impl Fn(&mut Step) -> Result<()> + Send + Sync + 'static {
    Form::guard(text, move |cx, form| {
        let is_predicate = |operand: &_| {
            matches!(operand, OperandForm::Word(ArmWord::Condition { predicates: true } | ArmWord::ThumbCondition))
        };
        let Some(index) = form.operands.iter().position(is_predicate) else { return meaning(cx) };
        let condition = holds(cx, index)?;
        cx.when(condition, &meaning)
    })
}

impl Rows for Table {
    fn row(
        &mut self,
        name: impl Into<Name>,
        form: impl Into<String>,
        meaning: impl Fn(&mut Step) -> Result<()> + Send + Sync + 'static,
    ) {
        let form = form.into();
        self.add(name, form.clone(), predicated(form, meaning));
    }

    fn unrun_row(
        &mut self,
        name: impl Into<Name>,
        form: impl Into<String>,
        why: &'static str,
        meaning: impl Fn(&mut Step) -> Result<()> + Send + Sync + 'static,
    ) {
        self.add(name, Check::Untestable(why), predicated(form.into(), meaning));
    }
}
