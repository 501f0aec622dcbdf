//! Refuting a formula case by case, where each case is a set of bounds on polynomials.

use std::collections::VecDeque;

use mirtv_term::{Op, Term};
use num_bigint::BigInt;
use rustc_hash::{FxHashMap, FxHashSet};

use super::linear::{Fuel, Row, is_infeasible};
use super::polynomial::{Monomial, Polynomial, Range, power_of_two};
use super::reader::Reader;

/// A case with more monomials than this is given up on.
const MOST_VARIABLES: usize = 40;

type Bound = (Polynomial, Range);

#[derive(Clone)]
enum Claim<'a> {
    Is(Term<'a>, bool),
    Within(Bound),
}

/// At least one of these lists holds in full.
type Alternatives<'a> = Vec<Vec<Claim<'a>>>;

#[derive(Clone, Default)]
struct Case<'a> {
    truths: FxHashMap<Term<'a>, bool>,
    bounds: Vec<Bound>,
    undecided: VecDeque<Alternatives<'a>>,
    /// The opaque terms whose definitions have been taken in.
    defined: FxHashSet<Term<'a>>,
}

pub struct Refuter<'r, 'a> {
    pub reader: &'r mut Reader<'a>,
    pub fuel: &'r mut Fuel,
}

impl<'a> Refuter<'_, 'a> {
    /// Whether `formula` is shown never to be true.
    pub fn refutes(&mut self, formula: Term<'a>) -> bool {
        self.closes(Case::default(), vec![Claim::Is(formula, true)])
    }

    fn closes(&mut self, mut case: Case<'a>, mut claims: Vec<Claim<'a>>) -> bool {
        let known = case.bounds.len();
        while let Some(claim) = claims.pop() {
            match claim {
                Claim::Within(bound) => case.bounds.push(bound),
                Claim::Is(term, truth) => match case.truths.insert(term, truth) {
                    Some(earlier) if earlier != truth => return true,
                    Some(_) => {}
                    None => match self.unfold(term, truth) {
                        mut only if only.len() == 1 => claims.append(&mut only[0]),
                        several => case.undecided.push_back(several),
                    },
                },
            }
        }
        if !self.fuel.burn(1 + case.truths.len() / 4) {
            return false;
        } else if case.bounds.len() > known {
            let Some((rows, monomials)) = self.linearise(&case.bounds) else { return false };
            if is_infeasible(rows, self.fuel) {
                return true;
            }
            for atom in monomials.iter().flatten() {
                let owner = self.reader.owners.get(atom).copied().filter(|&owner| case.defined.insert(owner));
                case.undecided.extend(owner.and_then(|owner| self.definition(owner)));
            }
        }
        let Some(alternatives) = case.undecided.pop_front() else { return false };
        alternatives.into_iter().all(|claims| self.closes(case.clone(), claims))
    }

    /// The ways in which a truth value can be `truth`.
    fn unfold(&mut self, term: Term<'a>, truth: bool) -> Alternatives<'a> {
        let only = |polynomial, range| vec![vec![Claim::Within((polynomial, range))]];
        match (term.op(), term.args()) {
            (Op::Not, &[a]) => vec![vec![Claim::Is(a, !truth)]],
            (Op::And, &[a, b]) if truth => vec![vec![Claim::Is(b, true), Claim::Is(a, true)]],
            (Op::And, &[a, b]) => vec![vec![Claim::Is(a, false)], vec![Claim::Is(b, false)]],
            (Op::Xor, &[a, b]) => [true, false].map(|is| vec![Claim::Is(a, is), Claim::Is(b, is != truth)]).into(),
            (Op::Eq, &[a, b]) => {
                let (difference, modulus) = (self.reader.difference(a, b), power_of_two(a.width()));
                let range = if truth { Range::only(0) } else { Range { least: 1.into(), most: &modulus - 1 } };
                only(self.reader.atoms.remainder(difference, &modulus), range)
            }
            _ if let Some((margin, bits)) = self.reader.margin(term) => {
                only(if truth { margin } else { (-margin).plus(-1) }, Range::below(&power_of_two(bits)))
            }
            (Op::Ite, &[condition, then, otherwise]) => [(true, then), (false, otherwise)]
                .map(|(is, arm)| vec![Claim::Is(condition, is), Claim::Is(arm, truth)])
                .into(),
            _ => only(self.reader.unsigned(term), Range::only(truth)),
        }
    }

    /// What is known of a term that polynomials cannot express but cases can.
    fn definition(&mut self, term: Term<'a>) -> Option<Alternatives<'a>> {
        let (condition, then, otherwise) = match (term.op(), term.args()) {
            (Op::Ite, &[condition, then, otherwise]) => (condition, then, otherwise),
            (Op::And, _) if term.width() == 1 => (term, term.like(1), term.like(0)),
            _ => return None,
        };
        let arms = [(true, then), (false, otherwise)].map(|(is, arm)| {
            let gap = self.reader.unsigned(term) - &self.reader.unsigned(arm);
            vec![Claim::Is(condition, is), Claim::Within((gap, Range::only(0)))]
        });
        Some(arms.into())
    }

    /// The bounds, and those that define their atoms, as rows with a variable for each monomial.
    fn linearise(&self, bounds: &[Bound]) -> Option<(Vec<Row>, Vec<Monomial>)> {
        let (atoms, mut bounds) = (&self.reader.atoms, bounds.to_vec());
        let (mut monomials, mut next) = (Vec::<Monomial>::new(), 0);
        while let Some((polynomial, _)) = bounds.get(next) {
            let known = monomials.len();
            let fresh: Vec<_> = polynomial.parts().map(|part| part.0).filter(|new| !monomials.contains(new)).collect();
            monomials.extend(fresh.into_iter().cloned());
            if monomials.len() > MOST_VARIABLES {
                return None;
            }
            for monomial in &monomials[known..] {
                let variable = Polynomial::monomial(monomial.clone());
                if let ([_], Some((dividend, divisor))) = (&monomial[..], atoms.quotient(monomial[0])) {
                    bounds.push((dividend.clone() - &variable.scaled(divisor), Range::below(divisor)));
                }
                bounds.push((variable, atoms.monomial_range(monomial)));
            }
            next += 1;
        }
        let columns: FxHashMap<_, usize> = monomials.iter().zip(0..).collect();
        let rows = bounds.into_iter().map(|(polynomial, range)| {
            let mut form = vec![BigInt::ZERO; monomials.len()];
            polynomial.parts().for_each(|(monomial, coefficient)| form[columns[monomial]] = coefficient.clone());
            (form, range.plus(&Range::only(-polynomial.constant)))
        });
        Some((rows.collect(), monomials.clone()))
    }
}
