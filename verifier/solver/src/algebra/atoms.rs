//! The unknowns of polynomials, and one form for a quotient that is rounded down.

use num_bigint::BigInt;
use num_integer::Integer;
use num_traits::{One, Signed, Zero};
use rustc_hash::FxHashMap;

use super::polynomial::{Atom, Monomial, Polynomial, Range};

/// After this many different quotients, the rules that call for further ones are left out.
const MOST_QUOTIENTS: usize = 2000;

/// A dividend and a positive divisor.
type Quotient = (Polynomial, BigInt);

#[derive(Default)]
pub struct Atoms {
    /// Each atom's range, and the quotient that it is the floor of, if any. That mentions only earlier atoms.
    known: Vec<(Range, Option<Quotient>)>,
    floors: FxHashMap<Quotient, Polynomial>,
}

impl Atoms {
    fn add(&mut self, range: Range, quotient: Option<Quotient>) -> Atom {
        let atom = Atom { index: self.known.len() as u32, is_bit: range.least.is_zero() && range.most.is_one() };
        self.known.push((range, quotient));
        atom
    }

    /// A new atom of which only the range is known.
    pub fn unknown(&mut self, range: Range) -> Atom {
        self.add(range, None)
    }

    pub fn quotient(&self, atom: Atom) -> Option<&Quotient> {
        self.known[atom.index as usize].1.as_ref()
    }

    pub fn monomial_range(&self, monomial: &Monomial) -> Range {
        let range = |atom: &Atom| &self.known[atom.index as usize].0;
        monomial[1..].iter().fold(range(&monomial[0]).clone(), |product, atom| product.times(range(atom)))
    }

    pub fn range(&self, polynomial: &Polynomial) -> Range {
        polynomial.parts().fold(Range::only(polynomial.constant.clone()), |sum, (monomial, coefficient)| {
            sum.plus(&self.monomial_range(monomial).scaled(coefficient))
        })
    }

    /// `dividend / divisor`, rounded down. Multiples of the divisor move out, so that the carries of a sum's partial
    /// sums cancel in whatever order it was added up.
    pub fn floor(&mut self, dividend: &Polynomial, divisor: &BigInt) -> Polynomial {
        let (whole, rest) = dividend.divide(divisor);
        if let Some(value) = self.constant_floor(&rest, divisor) {
            return whole.plus(value);
        }
        let quotient = (rest, divisor.clone());
        if let Some(known) = self.floors.get(&quotient) {
            return whole + known;
        }
        let floor = self.simpler_floor(&quotient.0, divisor).unwrap_or_else(|| {
            let range = self.range(&quotient.0).floor(divisor);
            Polynomial::atom(self.add(range, Some(quotient.clone())))
        });
        let sum = whole + &floor;
        self.floors.insert(quotient, floor);
        sum
    }

    /// From zero to just below the divisor.
    pub fn remainder(&mut self, dividend: Polynomial, divisor: &BigInt) -> Polynomial {
        let multiple = self.floor(&dividend, divisor).scaled(divisor);
        dividend - &multiple
    }

    fn constant_floor(&self, dividend: &Polynomial, divisor: &BigInt) -> Option<BigInt> {
        self.range(dividend).floor(divisor).single()
    }

    fn simpler_floor(&mut self, dividend: &Polynomial, divisor: &BigInt) -> Option<Polynomial> {
        if self.floors.len() > MOST_QUOTIENTS {
            return None;
        }
        self.mirror(dividend, divisor)
            .or_else(|| self.interpolate(dividend, divisor))
            .or_else(|| self.cancel(dividend, divisor))
            .or_else(|| self.flatten(dividend, divisor))
    }

    /// ⌊-p / d⌋ = -⌊(p + d - 1) / d⌋. Half the divisor is its own negation, so it has no say.
    fn mirror(&mut self, dividend: &Polynomial, divisor: &BigInt) -> Option<Polynomial> {
        let (_, leading) = dividend.parts().find(|&(_, coefficient)| coefficient + coefficient != *divisor)?;
        leading.is_negative().then(|| -self.floor(&(-dividend.clone()).plus(divisor - 1), divisor))
    }

    /// A floor that only a part with two values decides is linear in that part.
    fn interpolate(&self, dividend: &Polynomial, divisor: &BigInt) -> Option<Polynomial> {
        let parts = dividend.parts().filter(|part| self.monomial_range(part.0).span().is_one());
        let (monomial, coefficient) = parts.max_by_key(|part| part.1.magnitude())?;
        let (Range { least, most }, rest) = (self.monomial_range(monomial), dividend.without(monomial));
        let at = |value: &BigInt| self.constant_floor(&rest.clone().plus(coefficient * value), divisor);
        let (first, second) = (at(&least)?, at(&most)?);
        Some(Polynomial::monomial(monomial.clone()).plus(-least).scaled(&(second - &first)).plus(first))
    }

    /// ⌊(g·q + r) / g·d⌋ = ⌊(q + ⌊r / g⌋) / d⌋, where the inner floor is a constant or brings in no new atom.
    fn cancel(&mut self, dividend: &Polynomial, divisor: &BigInt) -> Option<Polynomial> {
        let inner_divisors = dividend.parts().filter_map(|part| Some(&self.quotient(part.0[0])?.1));
        let candidates = dividend.parts().map(|part| part.1).chain(inner_divisors).map(|value| value.gcd(divisor));
        let mut factors: Vec<_> = candidates.filter(|factor| !factor.is_one() && factor != divisor).collect();
        factors.sort_unstable();
        factors.dedup();
        factors.iter().rev().find_map(|factor| {
            let (high, low) = dividend.factor_out(factor);
            let inner = match self.constant_floor(&low, factor) {
                Some(value) => high.plus(value),
                None if high.parts().any(|part| self.quotient(part.0[0]).is_some()) => {
                    let inner = self.floor(&low, factor) + &high;
                    let is_simpler = inner.parts().all(|part| dividend.has_monomial(part.0));
                    is_simpler.then_some(inner)?
                }
                None => return None,
            };
            Some(self.floor(&inner, &(divisor / factor)))
        })
    }

    /// ⌊(⌊p / m⌋ + q) / d⌋ = ⌊(p + m·q) / m·d⌋, which makes the last carry of a chain that of the whole sum.
    fn flatten(&mut self, dividend: &Polynomial, divisor: &BigInt) -> Option<Polynomial> {
        let mut units = dividend.parts().rev().filter(|part| part.0.len() == 1 && part.1.magnitude().is_one());
        let (monomial, sign, (inner, by)) = units.find_map(|part| Some((part.0, part.1, self.quotient(part.0[0])?)))?;
        let inner = if sign.is_negative() { (-inner.clone()).plus(by - 1) } else { inner.clone() };
        let (dividend, divisor) = (inner + &dividend.without(monomial).scaled(by), by * divisor);
        Some(self.floor(&dividend, &divisor))
    }
}
