//! Terms, read as polynomials over the integers.

use mirtv_term::{Op, Term};
use num_bigint::BigInt;
use num_traits::Signed;
use rustc_hash::FxHashMap;

use super::atoms::Atoms;
use super::polynomial::{Atom, Polynomial, Range, power_of_two};

/// A term that is sliced in more places stays one limb, since products of limbs grow with the square.
const MOST_CUTS: usize = 12;
/// A term whose polynomial would be larger is left opaque.
const MOST_PARTS: usize = 300;
const HIGHEST_DEGREE: usize = 6;

#[derive(Default)]
pub struct Reader<'a> {
    pub atoms: Atoms,
    /// The opaque term that each limb is part of.
    pub owners: FxHashMap<Atom, Term<'a>>,
    /// The bit positions at which the formula slices each term.
    cuts: FxHashMap<Term<'a>, Vec<u32>>,
    opaque: FxHashMap<Term<'a>, Polynomial>,
    residues: FxHashMap<(Term<'a>, u32), Polynomial>,
    values: FxHashMap<Term<'a>, Polynomial>,
    bounds: FxHashMap<Term<'a>, BigInt>,
}

/// A comparison, as a polynomial from -2ⁿ to just below 2ⁿ that is negative where the comparison fails, and that n.
type Margin = (Polynomial, u32);

impl<'a> Reader<'a> {
    /// `nodes` only guide where inputs are split into limbs: any term can be read.
    pub fn new(nodes: &[Term<'a>]) -> Self {
        let signed = nodes.iter().filter(|node| matches!(node.op(), Op::Slt | Op::SDiv));
        let signs = signed.flat_map(|node| node.args()).map(|arg| arg.sign());
        let mut cuts: FxHashMap<_, Vec<_>> = FxHashMap::default();
        for slice in nodes.iter().copied().chain(signs).filter(|node| matches!(node.op(), Op::Extract(_))) {
            let (whole, low) = slice.slice_origin();
            cuts.entry(whole).or_default().extend([low, low + slice.width()]);
        }
        Reader { cuts, ..Reader::default() }
    }

    /// The term's value, read as unsigned.
    pub fn unsigned(&mut self, term: Term<'a>) -> Polynomial {
        if let Some(known) = self.values.get(&term) {
            return known.clone();
        }
        let modulus = power_of_two(term.width());
        let value = match (term.op(), term.args()) {
            _ if let Some(value) = term.value() => return Polynomial::constant(value.to_big()),
            (Op::Not, &[a]) => (-self.unsigned(a)).plus(modulus - 1),
            (Op::Repeat, &[bit]) => self.unsigned(bit).scaled(&(modulus - 1)),
            (Op::Concat, _) => term
                .placed_pieces()
                .fold(Polynomial::default(), |sum, (at, piece)| sum + &self.unsigned(piece).scaled(&power_of_two(at))),
            (Op::Add, &[a, b]) if self.most(a) + self.most(b) < modulus => self.unsigned(a) + &self.unsigned(b),
            (op, _) if matches!(op, Op::Add | Op::Neg | Op::Mul | Op::Extract(_)) || is_parity(term) => {
                let residue = self.residue(term, term.width());
                self.atoms.remainder(residue, &modulus)
            }
            (Op::UDiv, &[a, b]) if let Some(divisor) = b.value().filter(|divisor| !divisor.is_zero()) => {
                let dividend = self.unsigned(a);
                self.atoms.floor(&dividend, &divisor.to_big().into())
            }
            (Op::SDiv, &[a, b]) if let Some(divisor) = b.value().filter(|divisor| !divisor.is_zero()) => {
                let quotient = self.signed_quotient(a, &divisor.to_signed_big());
                self.atoms.remainder(quotient, &modulus)
            }
            (Op::Eq, &[a, b]) => {
                let (difference, modulus) = (self.difference(a, b), power_of_two(a.width()));
                self.atoms.floor(&difference, &modulus) - &self.atoms.floor(&difference.plus(-1), &modulus)
            }
            _ => match self.margin(term) {
                Some((margin, bits)) => self.atoms.floor(&margin, &power_of_two(bits)).plus(1),
                None => self.limbs(term),
            },
        };
        let value = if value.parts().len() > MOST_PARTS { self.limbs(term) } else { value };
        self.values.insert(term, value.clone());
        value
    }

    /// A bound on the unsigned value, from the term's shape. It sees that a count of carries is small, which the ranges
    /// of the floors in its polynomial do not show.
    fn most(&mut self, term: Term<'a>) -> BigInt {
        if let Some(known) = self.bounds.get(&term) {
            return known.clone();
        }
        let ones = power_of_two(term.width()) - 1;
        let most = match (term.op(), term.args()) {
            _ if let Some(value) = term.value() => value.to_big().into(),
            (Op::Add, &[a, b]) => (self.most(a) + self.most(b)).min(ones),
            (Op::Concat, _) => term.placed_pieces().map(|(at, piece)| self.most(piece) << at).sum(),
            _ => ones,
        };
        self.bounds.insert(term, most.clone());
        most
    }

    fn signed(&mut self, term: Term<'a>) -> Polynomial {
        self.unsigned(term) - &self.unsigned(term.sign()).scaled(&power_of_two(term.width()))
    }

    /// Rounds towards zero, by moving a negative dividend up first.
    fn signed_quotient(&mut self, dividend: Term<'a>, divisor: &BigInt) -> Polynomial {
        let moved = self.signed(dividend) + &self.unsigned(dividend.sign()).scaled(&(divisor.abs() - 1));
        self.atoms.floor(&moved, &divisor.abs()).scaled(&divisor.signum())
    }

    /// Congruent to `a - b`, modulo two to the power of their width.
    pub fn difference(&mut self, a: Term<'a>, b: Term<'a>) -> Polynomial {
        (self.residue(a, a.width()) - &self.residue(b, b.width())).modulo(&power_of_two(a.width()))
    }

    /// The normal form of the term's low `bits` bits: congruent to it modulo two to the power of `bits`.
    pub fn residue(&mut self, term: Term<'a>, bits: u32) -> Polynomial {
        if let Some(known) = self.residues.get(&(term, bits)) {
            return known.clone();
        }
        let residue = match (term.op(), term.args()) {
            (Op::Not, &[a]) => (-self.residue(a, bits)).plus(-1),
            (Op::Neg, &[a]) => -self.residue(a, bits),
            (op, &[a, b]) if op == Op::Add || is_parity(term) => self.residue(a, bits) + &self.residue(b, bits),
            (Op::Mul, &[a, b]) => {
                let (a, b) = (self.residue(a, bits), self.residue(b, bits));
                let fits = a.parts().len() * b.parts().len() <= MOST_PARTS && a.degree() + b.degree() <= HIGHEST_DEGREE;
                if fits { &a * &b } else { self.limbs(term) }
            }
            (Op::Extract(low), &[a]) => {
                let whole = self.residue(a, low + bits);
                self.atoms.floor(&whole, &power_of_two(low))
            }
            (Op::Concat, _) => {
                let pieces = term.placed_pieces().take_while(|&(at, _)| at < bits);
                pieces.fold(Polynomial::default(), |sum, (at, piece)| {
                    let is_top = at + piece.width() >= bits;
                    let value = if is_top { self.residue(piece, bits - at) } else { self.unsigned(piece) };
                    sum + &value.scaled(&power_of_two(at))
                })
            }
            _ => self.unsigned(term),
        };
        let residue = if residue.parts().len() > MOST_PARTS { self.limbs(term) } else { residue };
        let residue = residue.modulo(&power_of_two(bits));
        self.residues.insert((term, bits), residue.clone());
        residue
    }

    /// `None` unless the term is a comparison.
    pub fn margin(&mut self, term: Term<'a>) -> Option<Margin> {
        match (term.op(), term.args()) {
            (Op::Ult, &[a, b]) => Some(((self.unsigned(b) - &self.unsigned(a)).plus(-1), a.width())),
            (Op::Slt, &[a, b]) => Some(((self.signed(b) - &self.signed(a)).plus(-1), a.width())),
            (Op::Not, &[a]) => self.margin(a).map(|(margin, bits)| ((-margin).plus(-1), bits)),
            // A choice between `<` and `≤`, as a carry into a sum makes for the carry out of it.
            (Op::Ite, &[condition, then, otherwise]) if is_comparison(then) && is_comparison(otherwise) => {
                let ((then, first), (otherwise, second)) = (self.margin(then)?, self.margin(otherwise)?);
                let step = (then - &otherwise).as_constant()?.clone();
                Some((otherwise + &self.unsigned(condition).scaled(&step), first.max(second)))
            }
            _ => None,
        }
    }

    /// The value of a term that is not looked into, with an atom for each stretch between two cuts.
    fn limbs(&mut self, term: Term<'a>) -> Polynomial {
        if let Some(known) = self.opaque.get(&term) {
            return known.clone();
        }
        let mut cuts = self.cuts.remove(&term).unwrap_or_default();
        cuts.extend([0, term.width()]);
        cuts.sort_unstable();
        cuts.dedup();
        if cuts.len() > MOST_CUTS {
            cuts = vec![0, term.width()];
        }
        let value = cuts.windows(2).fold(Polynomial::default(), |sum, ends| {
            let limb = self.atoms.unknown(Range::below(&power_of_two(ends[1] - ends[0])));
            self.owners.insert(limb, term);
            sum + &Polynomial::atom(limb).scaled(&power_of_two(ends[0]))
        });
        self.opaque.insert(term, value.clone());
        value
    }
}

/// A sum of one bit is written as an exclusive or.
fn is_parity(term: Term) -> bool {
    term.op() == Op::Xor && term.width() == 1
}

fn is_comparison(term: Term) -> bool {
    matches!(if term.op() == Op::Not { term.arg(0) } else { term }.op(), Op::Ult | Op::Slt)
}
