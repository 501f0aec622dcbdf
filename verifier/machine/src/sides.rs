//! What a proof may take from an input, and must not from an output.
//!
//! An instruction means the same on either side, and no meaning can ask which it is on. These few calls are how a
//! meaning states a premise. Leaving one out of the output's run only makes a proof harder, so proofs of two steps add
//! up to a proof of both.

use mirtv_ir::VReg;
use mirtv_term::Term;

use crate::{Result, Side, Step, unsupported};

impl<'a> Step<'_, 'a> {
    fn is_input(&self) -> bool {
        self.program.side == Side::Before
    }

    /// States what the platform guarantees of every call of the function. `otherwise` names what cannot happen.
    pub fn given(&mut self, fact: Term<'a>, otherwise: &'static str) -> Result<()> {
        if self.is_input() { self.undefined_if(!fact, otherwise) } else { Ok(()) }
    }

    /// Whether a pass has used a licence that the instruction gives it. The processor never does: an output's
    /// licences are promises, which are held against the input's.
    pub fn licence(&mut self, key: Term<'a>) -> Term<'a> {
        if self.is_input() { self.choose_about(key, 1) } else { self.terms.truth(false) }
    }

    /// The licence of an undefined register of a scalar class: a pass may give it a vector class.
    pub(crate) fn may_turn_vector(&self, register: VReg) -> bool {
        self.is_input() && self.program.function.vreg(register).ty.is_none()
    }

    /// Says that the next pass need not keep the meaning which follows, so that no verdict can start from it.
    pub fn refuse_as_premise(&self, what: &str) -> Result<()> {
        if self.is_input() { unsupported(what) } else { Ok(()) }
    }

    /// For what no processor can run, and llc reads all the same. Tests of single passes have such inputs.
    pub fn unencodable<T>(&self, why: impl Into<String>) -> Result<T> {
        let why = why.into();
        self.refuse_as_premise(&format!("an input in which {why}")).and_then(|()| crate::malformed(why))
    }

    /// As [`Step::any_nan`], or with `quiet` any of those that is quiet. It is for an instruction that may be the last
    /// of several which stand for one: both ways below give the same NaNs, and they let a proof pair the choices.
    pub fn last_nan(&mut self, result: Term<'a>, operands: &[Term<'a>], quiet: bool) -> Term<'a> {
        if self.is_input() {
            let loose = self.any_nan(result, operands);
            return if !quiet || loose.never_signals() { loose } else { result.with_nan(loose.quieted(), operands) };
        }
        let wish = self.choose(result.width());
        let nan = result.with_nan(if quiet { wish.quieted() } else { wish }, operands);
        self.exact_nan(result, nan, operands)
    }
}
