//! Polynomials with integer coefficients, and the ranges of their values.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::ops::{Add, Mul, Neg, Sub};

use num_bigint::BigInt;
use num_integer::Integer;
use num_traits::{One, Signed, Zero};
use smallvec::{SmallVec, smallvec};

/// An unknown integer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Atom {
    pub index: u32,
    /// Whether it is 0 or 1, and so its own square.
    pub is_bit: bool,
}

/// A product of atoms, in order.
pub type Monomial = SmallVec<[Atom; 2]>;

pub fn power_of_two(exponent: u32) -> BigInt {
    BigInt::one() << exponent
}

/// The integers from `least` to `most`, both included.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Range {
    pub least: BigInt,
    pub most: BigInt,
}

impl Range {
    pub fn only(value: impl Into<BigInt>) -> Range {
        let value = value.into();
        Range { least: value.clone(), most: value }
    }

    /// From zero to just below `end`.
    pub fn below(end: &BigInt) -> Range {
        Range { least: BigInt::zero(), most: end - 1 }
    }

    /// Negative if the range is empty.
    pub fn span(&self) -> BigInt {
        &self.most - &self.least
    }

    pub fn plus(self, other: &Range) -> Range {
        Range { least: self.least + &other.least, most: self.most + &other.most }
    }

    pub fn scaled(&self, factor: &BigInt) -> Range {
        let (least, most) = (&self.least * factor, &self.most * factor);
        if factor.is_negative() { Range { least: most, most: least } } else { Range { least, most } }
    }

    pub fn times(&self, other: &Range) -> Range {
        let (first, second) = (self.scaled(&other.least), self.scaled(&other.most));
        Range { least: first.least.min(second.least), most: first.most.max(second.most) }
    }

    pub fn meet(self, other: Range) -> Range {
        Range { least: self.least.max(other.least), most: self.most.min(other.most) }
    }

    /// The quotients by a positive `divisor`, rounded down.
    pub fn floor(&self, divisor: &BigInt) -> Range {
        Range { least: self.least.div_floor(divisor), most: self.most.div_floor(divisor) }
    }

    pub fn single(self) -> Option<BigInt> {
        (self.least == self.most).then_some(self.least)
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Polynomial {
    pub constant: BigInt,
    /// No monomial is empty and no coefficient is zero.
    parts: BTreeMap<Monomial, BigInt>,
}

/// The residue that is nearest to zero, and positive in a tie.
fn nearest_residue(value: &BigInt, modulus: &BigInt) -> BigInt {
    if value.bits() + 1 < modulus.bits() {
        return value.clone();
    }
    let residue = value.mod_floor(modulus);
    if &residue + &residue > *modulus { residue - modulus } else { residue }
}

impl Polynomial {
    pub fn constant(value: impl Into<BigInt>) -> Polynomial {
        Polynomial { constant: value.into(), parts: BTreeMap::new() }
    }

    pub fn monomial(monomial: Monomial) -> Polynomial {
        Polynomial { constant: BigInt::zero(), parts: [(monomial, BigInt::one())].into() }
    }

    pub fn atom(atom: Atom) -> Polynomial {
        Polynomial::monomial(smallvec![atom])
    }

    /// All but the constant.
    pub fn parts(&self) -> impl DoubleEndedIterator<Item = (&Monomial, &BigInt)> + ExactSizeIterator {
        self.parts.iter()
    }

    pub fn as_constant(&self) -> Option<&BigInt> {
        self.parts.is_empty().then_some(&self.constant)
    }

    pub fn degree(&self) -> usize {
        self.parts.keys().map(Monomial::len).max().unwrap_or(0)
    }

    pub fn has_monomial(&self, monomial: &Monomial) -> bool {
        self.parts.contains_key(monomial)
    }

    pub fn without(&self, monomial: &Monomial) -> Polynomial {
        let mut rest = self.clone();
        rest.parts.remove(monomial);
        rest
    }

    pub fn plus(mut self, value: impl Into<BigInt>) -> Polynomial {
        self.constant += value.into();
        self
    }

    fn add_part(&mut self, monomial: Monomial, coefficient: BigInt) {
        match self.parts.entry(monomial) {
            _ if coefficient.is_zero() => {}
            Entry::Vacant(entry) => drop(entry.insert(coefficient)),
            Entry::Occupied(mut entry) => {
                *entry.get_mut() += coefficient;
                if entry.get().is_zero() {
                    entry.remove();
                }
            }
        }
    }

    fn map(&self, constant: BigInt, change: impl Fn(&BigInt) -> BigInt) -> Polynomial {
        let parts = self.parts().map(|(monomial, coefficient)| (monomial.clone(), change(coefficient)));
        Polynomial { constant, parts: parts.filter(|part| !part.1.is_zero()).collect() }
    }

    pub fn scaled(&self, factor: &BigInt) -> Polynomial {
        self.map(&self.constant * factor, |coefficient| coefficient * factor)
    }

    /// The one form of all the polynomials that differ from this by `modulus` times another.
    pub fn modulo(&self, modulus: &BigInt) -> Polynomial {
        self.map(nearest_residue(&self.constant, modulus), |coefficient| nearest_residue(coefficient, modulus))
    }

    /// `divisor` must divide every coefficient.
    fn divided(&self, divisor: &BigInt) -> Polynomial {
        self.map(&self.constant / divisor, |coefficient| coefficient / divisor)
    }

    /// `(q, r)` such that this is `divisor * q + r`, where `r` is [`Polynomial::modulo`] the divisor.
    pub fn divide(&self, divisor: &BigInt) -> (Polynomial, Polynomial) {
        let remainder = self.modulo(divisor);
        ((self.clone() - &remainder).divided(divisor), remainder)
    }

    /// `(q, r)` such that this is `divisor * q + r`, where `q` has just the parts that `divisor` divides.
    pub fn factor_out(&self, divisor: &BigInt) -> (Polynomial, Polynomial) {
        let kept =
            |coefficient: &BigInt| if coefficient.is_multiple_of(divisor) { 0.into() } else { coefficient.clone() };
        let rest = self.map(self.constant.clone(), kept);
        ((self.clone() - &rest).divided(divisor), rest)
    }
}

impl Add<&Polynomial> for Polynomial {
    type Output = Polynomial;

    fn add(mut self, other: &Polynomial) -> Polynomial {
        self.constant += &other.constant;
        other.parts().for_each(|(monomial, coefficient)| self.add_part(monomial.clone(), coefficient.clone()));
        self
    }
}

impl Neg for Polynomial {
    type Output = Polynomial;

    fn neg(mut self) -> Polynomial {
        self.parts.values_mut().chain([&mut self.constant]).for_each(|value| *value = -std::mem::take(value));
        self
    }
}

impl Sub<&Polynomial> for Polynomial {
    type Output = Polynomial;

    fn sub(self, other: &Polynomial) -> Polynomial {
        -(-self + other)
    }
}

impl Mul for &Polynomial {
    type Output = Polynomial;

    fn mul(self, other: &Polynomial) -> Polynomial {
        let mut product = other.scaled(&self.constant);
        for (first, coefficient) in self.parts() {
            product.add_part(first.clone(), coefficient * &other.constant);
            for (second, factor) in other.parts() {
                let mut monomial: Monomial = first.iter().chain(second).copied().collect();
                monomial.sort_unstable();
                monomial.dedup_by(|a, b| a == b && a.is_bit);
                product.add_part(monomial, coefficient * factor);
            }
        }
        product
    }
}
