//! Which bits of a term are always zero, as passes work it out, loops included.

use mirtv_term::{Bits, Op, Term};
use rustc_hash::FxHashMap;

/// Masks of the bits that may be set.
#[derive(Default)]
pub struct MayBeSet<'a>(pub FxHashMap<Term<'a>, Bits>);

/// The bits from `low` up to `high`, as far as they fit.
fn span(width: u32, low: u32, high: u32) -> Bits {
    Bits::ones(width).lshr(width - high.min(width)).and(&Bits::ones(width).shl(low.min(width)))
}

impl<'a> MayBeSet<'a> {
    /// A variable that is not listed may have any bit set.
    pub fn of(&mut self, term: Term<'a>) -> Bits {
        if let Some(known) = term.value().or_else(|| self.0.get(&term)) {
            return known.clone();
        }
        let width = term.width();
        let mask = match (term.op(), term.args()) {
            (Op::Concat, &[first, ref rest @ ..]) => {
                rest.iter().fold(self.of(first), |low, &high| low.concat(&self.of(high)))
            }
            (Op::Extract(low), &[a]) => self.of(a).extract(low, width),
            (Op::Repeat, &[a]) => self.of(a).sext(width),
            (Op::And, &[a, b]) => self.of(a).and(&self.of(b)),
            (Op::Or | Op::Xor, &[a, b]) | (Op::Ite, &[_, a, b]) => self.of(a).or(&self.of(b)),
            (op @ (Op::Add | Op::Mul), &[a, b]) => {
                let [a, b] =
                    [a, b].map(|arg| self.of(arg)).map(|mask| (mask.trailing_zeros(), mask.significant_bits()));
                if op == Op::Add {
                    span(width, a.0.min(b.0), a.1.max(b.1) + 1)
                } else {
                    span(width, a.0 + b.0, a.1 + b.1)
                }
            }
            (Op::Neg | Op::Shl, &[a, ..]) => span(width, self.of(a).trailing_zeros(), width),
            (Op::LShr | Op::UDiv, &[a, _]) => span(width, 0, self.of(a).significant_bits()),
            _ => Bits::ones(width),
        };
        self.0.insert(term, mask.clone());
        mask
    }
}
