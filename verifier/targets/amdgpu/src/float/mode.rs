//! The function's floating-point mode, and arithmetic under it.

use mirtv_generic::fast_math::denormal_mode;
use mirtv_generic::float::Formula;
use mirtv_machine::{Program, Result, Step, unsupported};
use mirtv_term::Term;

use super::register::{self, OTHER_ROUNDING, SINGLE_ROUNDING};
use crate::chip::Chip;

/// An entry point begins in the mode that it states, and only a `strictfp` function may be called in another.
pub fn may_find_any_mode(program: &Program) -> bool {
    program.is_strict && !crate::rules::is_entry_point(program.calling_convention())
}

/// Which subnormal numbers of one format become zeros.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Flushing {
    pub inputs: bool,
    pub results: bool,
}

impl Flushing {
    pub const NONE: Flushing = Flushing { inputs: false, results: false };
    pub const ALL: Flushing = Flushing { inputs: true, results: true };
}

#[derive(Clone, Copy)]
pub struct Mode {
    pub generation: u32,
    /// Whether arithmetic quiets a signalling NaN.
    pub quiets: bool,
    /// Whether a minimum or maximum treats a signalling NaN as it does a quiet one.
    pub ignores_signalling: bool,
    /// Whether clamping turns a NaN into zero.
    pub clamps_nans: bool,
    single: Flushing,
    /// For binary16 and binary64, which share their bits of the mode register.
    others: Flushing,
}

impl Mode {
    /// A key that is left out is true, whatever the attributes and the calling convention say: llc reads it so.
    pub fn of(cx: &Step) -> Result<Mode> {
        let stated = [32, 64].map(|width| denormal_mode(cx.program, width));
        if let Some(mode) = stated.into_iter().flatten().find(|&mode| mode != "preserve-sign") {
            return unsupported(format!("the denormal mode {mode}"));
        }
        let is_off = |key: &str| cx.program.function.info.get(key).is_some_and(|value| value == "false");
        let has_other_formats = ["16", "F64", "MIX", "8"].iter().any(|word| cx.instruction.opcode.contains(word));
        let register = register::current(cx, SINGLE_ROUNDING | if has_other_formats { OTHER_ROUNDING } else { 0 })?;
        let flushing = |low: u32| Flushing { inputs: register >> low & 1 == 0, results: register >> low & 2 == 0 };
        let generation = Chip::of(cx.program).generation;
        // GFX12 has neither the IEEE bit nor the DX10 clamp bit.
        let is_fixed = generation >= 12;
        Ok(Mode {
            generation,
            quiets: is_fixed || !is_off("mode.ieee"),
            ignores_signalling: is_fixed || is_off("mode.ieee"),
            clamps_nans: is_fixed || !is_off("mode.dx10-clamp"),
            single: flushing(4),
            others: flushing(6),
        })
    }

    /// The mode for an opcode that stands for LLVM IR. IR need not quiet a signalling NaN. Once it is legalized, it
    /// does what the instruction that is selected for it will.
    pub fn for_ir(cx: &Step) -> Result<Mode> {
        Mode::of(cx).map(|mode| Mode { quiets: mode.quiets && cx.program.function.legalized, ..mode })
    }

    pub fn flushing(self, width: u32) -> Flushing {
        if width == 32 { self.single } else { self.others }
    }

    /// The mode of an instruction that pays no heed to the function's denormal mode.
    pub fn with(self, flushing: Flushing) -> Mode {
        Mode { single: flushing, others: flushing, ..self }
    }

    /// Stands for the mode among the operands of an uninterpreted function.
    pub fn bits(self) -> u8 {
        let Mode { single, others, .. } = self;
        let bits =
            [single.inputs, single.results, others.inputs, others.results, self.ignores_signalling, self.clamps_nans];
        bits.into_iter().fold(0, |all, bit| all << 1 | u8::from(bit))
    }
}

/// Computes as the hardware does in one mode.
pub struct Fpu<'f, 's, 'a> {
    pub cx: &'f mut Step<'s, 'a>,
    pub mode: Mode,
    /// The width of the instruction's result, or of each of its lanes.
    pub bits: u32,
}

/// What an instruction makes of its operands, once their modifiers are applied.
pub type Compute = for<'f, 's, 'a> fn(&mut Fpu<'f, 's, 'a>, &[Term<'a>]) -> Term<'a>;

impl<'s, 'a> Fpu<'_, 's, 'a> {
    pub fn with(&mut self, flushing: Flushing) -> Fpu<'_, 's, 'a> {
        Fpu { cx: self.cx, mode: self.mode.with(flushing), bits: self.bits }
    }

    /// LLVM need not flush where the hardware does, so a difference that involves a subnormal number is no fault.
    fn flush(&mut self, value: Term<'a>) -> Term<'a> {
        if !value.is_subnormal().is_zero() {
            self.cx.approximate("subnormal numbers may be flushed to zero");
        }
        value.flushed()
    }

    /// The number that an operand stands for.
    pub fn input(&mut self, value: Term<'a>) -> Term<'a> {
        if self.mode.flushing(value.width()).inputs { self.flush(value) } else { value }
    }

    /// What is written for `number`, which was computed from `operands` of its own format.
    pub fn output(&mut self, number: Term<'a>, operands: &[Term<'a>]) -> Term<'a> {
        let number = if self.mode.flushing(number.width()).results { self.flush(number) } else { number };
        self.cx.last_nan(number, operands, self.mode.quiets)
    }

    pub fn evaluate(&mut self, operands: &[Term<'a>], formula: Formula) -> Term<'a> {
        let numbers: Vec<_> = operands.iter().map(|&operand| self.input(operand)).collect();
        self.output(formula(&numbers), operands)
    }

    /// A result of `width` bits that is known only to depend on the operands and the mode.
    pub fn unknown(&mut self, name: &str, width: u32, operands: &[Term<'a>]) -> Term<'a> {
        let terms = self.cx.terms;
        terms.apply(name, width, &[operands, &[terms.int(8, self.mode.bits())]].concat())
    }
}
