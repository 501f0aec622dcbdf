//! The operands that an opcode takes.
//!
//! A *form* lists an instruction's explicit operands in LLVM's order, with `=` after the results. Immediates, labels
//! and symbols are written alike on every target. Each target has its own words for the rest, and describes the whole
//! notation in its module.

use std::ops::RangeInclusive;
use std::sync::OnceLock;

use mirtv_ir::{Operand, RegFlags};
use mirtv_term::Term;

use crate::{Result, Step};

/// A word of one target's notation, such as a kind of register.
pub trait Word: Sized + Send + Sync + 'static {
    fn parse(word: &str) -> Option<Self>;

    /// The words that `word` is short for, or itself.
    fn spell_out(word: &str) -> &str {
        word
    }

    fn fits(&self, cx: &Step, index: usize, is_result: bool) -> Result<bool>;

    /// The result that must be in the same register.
    fn tied_to(&self) -> Option<usize>;

    /// The condition on which a symbolic immediate can be encoded, if this word is for an immediate.
    fn encodes<'a>(&self, _number: Term<'a>) -> Option<Term<'a>> {
        None
    }
}

#[derive(Clone, Debug)]
pub enum OperandForm<W> {
    Word(W),
    Immediate(Vec<RangeInclusive<i64>>),
    Label,
    Symbol,
}

#[derive(Clone, Debug)]
pub struct Form<W> {
    pub operands: Vec<OperandForm<W>>,
    pub results: usize,
}

fn parse_range(text: &str) -> Option<RangeInclusive<i64>> {
    match text.split_once("..") {
        Some((start, end)) => Some(start.parse().ok()?..=end.parse::<i64>().ok()? - 1),
        None => text.parse().ok().map(|only| only..=only),
    }
}

impl<W: Word> OperandForm<W> {
    /// That a symbolic immediate can be encoded is assumed of the input, and has to be proved of the output.
    fn check_symbolic(&self, cx: &mut Step, index: usize) -> Result<bool> {
        let number = cx.imm_bits(index, 64)?;
        let within = |range: &RangeInclusive<i64>| {
            number.like(*range.start()).sle(number) & number.sle(number.like(*range.end()))
        };
        let encoded = match self {
            OperandForm::Immediate(ranges) => ranges.iter().map(within).reduce(|either, other| either | other),
            OperandForm::Word(word) => word.encodes(number),
            _ => None,
        };
        encoded.map_or(Ok(false), |encoded| {
            cx.undefined_if(!encoded, "an immediate that cannot be encoded").map(|()| true)
        })
    }
}

impl<W: Word> Form<W> {
    /// Forms are part of the program, and a test parses them all.
    pub fn parse(text: &str) -> Self {
        let parse = |word: &str| match word {
            "label" => Some(OperandForm::Label),
            "any" => Some(OperandForm::Immediate(vec![i64::MIN..=i64::MAX])),
            "symbol" => Some(OperandForm::Symbol),
            _ if word.starts_with(char::is_alphabetic) => W::parse(word).map(OperandForm::Word),
            _ => word.split('|').map(parse_range).collect::<Option<_>>().map(OperandForm::Immediate),
        };
        let words = text.split_whitespace().flat_map(|word| W::spell_out(word).split(' '));
        Form {
            results: words.clone().position(|word| word == "=").unwrap_or(0),
            operands: (words.filter(|&word| word != "="))
                .map(|word| parse(word).unwrap_or_else(|| panic!("`{word}` in the form `{text}` means nothing")))
                .collect(),
        }
    }

    fn check(&self, cx: &mut Step) -> Result<()> {
        for (index, form) in self.operands.iter().enumerate() {
            let fits = match (form, cx.operand(index)?) {
                _ if cx.is_symbolic(index) => form.check_symbolic(cx, index)?,
                (OperandForm::Word(word), _) => word.fits(cx, index, index < self.results)?,
                (OperandForm::Immediate(_) | OperandForm::Symbol, Operand::Symbol(_)) => true,
                (OperandForm::Immediate(ranges), _) => {
                    let value = cx.imm(index)?;
                    ranges.iter().any(|range| range.contains(&value))
                }
                (OperandForm::Label, Operand::Block(_)) => true,
                _ => false,
            };
            if !fits {
                return cx.unencodable(format!("operand {index} of {} cannot be encoded", cx.instruction.opcode));
            }
        }
        self.check_early_results(cx);
        for (index, form) in self.operands.iter().enumerate() {
            if let OperandForm::Word(word) = form {
                word.tied_to().inspect(|&result| cx.note_tie(result, index));
            }
        }
        Ok(())
    }

    /// Such a result is written before the last operand is read.
    fn check_early_results(&self, cx: &Step) {
        let has = |index: usize, flag| matches!(cx.instruction.operands.get(index), Some(Operand::Reg(it)) if it.flags.contains(flag));
        for result in 0..self.results {
            if (0..result).any(|other| cx.share_register(result, other)) {
                cx.breach("two results share a register");
            }
            if !has(result, RegFlags::EARLY_CLOBBER) && !cx.program.model.isa.writes_early(cx.instruction) {
                continue;
            }
            let is_tied =
                |form: &OperandForm<W>| matches!(form, OperandForm::Word(word) if word.tied_to() == Some(result));
            let mut others =
                self.operands.iter().enumerate().filter(|&(index, form)| index != result && !is_tied(form));
            if others.any(|(index, _)| !has(index, RegFlags::UNDEF) && cx.share_register(result, index)) {
                cx.breach("an early-clobber result shares a register with another operand");
            }
        }
    }

    /// A meaning that sees only instructions that fit the form `text`. The form is parsed on first use, since a run
    /// meets few of the opcodes. A debug build parses it at once.
    pub fn guard(
        text: String,
        meaning: impl Fn(&mut Step, &Self) -> Result<()> + Send + Sync + 'static,
    ) -> impl Fn(&mut Step) -> Result<()> + Send + Sync + 'static {
        let form = if cfg!(debug_assertions) { OnceLock::from(Self::parse(&text)) } else { OnceLock::new() };
        move |cx: &mut Step| {
            let form = form.get_or_init(|| Self::parse(&text));
            form.check(cx)?;
            meaning(cx, form)
        }
    }
}
