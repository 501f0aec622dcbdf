//! Deciding a small formula with a plain SAT solver.
//!
//! Most local queries are a few adders and comparators. Z3 spends milliseconds setting each of them up, and turning them
//! into gates here takes a small fraction of that. Float arithmetic and whatever is large or hard still goes to Z3.

use std::rc::Rc;

use batsat::{Callbacks, ClauseKind, Lit, Solver, SolverInterface, SolverOpts, lbool};
use mirtv_term::stack::deeper;
use mirtv_term::{Bits, FloatOp, Op, Term, walk};
use rustc_hash::FxHashMap;

use crate::{Answer, Budget, Work};

/// The lowest bit first.
type Word = Rc<[Lit]>;

struct Limits<'b> {
    conflicts: u32,
    budget: &'b Budget,
    is_late: bool,
}

impl Callbacks for Limits<'_> {
    fn on_new_clause(&mut self, _: &[Lit], kind: ClauseKind) {
        if matches!(kind, ClauseKind::Learnt) {
            self.conflicts = self.conflicts.saturating_sub(1);
            self.is_late |= self.conflicts.is_multiple_of(64) && self.budget.is_spent();
        }
    }

    fn stop(&self) -> bool {
        self.conflicts == 0 || self.is_late
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Gate {
    And(Lit, Lit),
    Xor(Lit, Lit),
    Select(Lit, Lit, Lit),
    Majority(Lit, Lit, Lit),
}

struct Blaster<'b, 'a> {
    solver: Solver<Limits<'b>>,
    one: Lit,
    gates: FxHashMap<Gate, Lit>,
    words: FxHashMap<Term<'a>, Word>,
    clause: Vec<Lit>,
}

impl<'a> Blaster<'_, 'a> {
    fn fresh(&mut self) -> Lit {
        Lit::new(self.solver.new_var_default(), true)
    }

    fn require(&mut self, clause: &[Lit]) {
        self.clause.clear();
        self.clause.extend(clause);
        self.solver.add_clause_reuse(&mut self.clause);
    }

    fn gate(&mut self, gate: Gate) -> Lit {
        if let Some(&known) = self.gates.get(&gate) {
            return known;
        }
        let out = self.fresh();
        let clauses: &[&[Lit]] = match gate {
            Gate::And(a, b) => &[&[!out, a], &[!out, b], &[out, !a, !b]],
            Gate::Xor(a, b) => &[&[!out, a, b], &[!out, !a, !b], &[out, !a, b], &[out, a, !b]],
            Gate::Select(c, a, b) => {
                &[&[!c, !a, out], &[!c, a, !out], &[c, !b, out], &[c, b, !out], &[!a, !b, out], &[a, b, !out]]
            }
            Gate::Majority(a, b, c) => {
                &[&[!a, !b, out], &[!a, !c, out], &[!b, !c, out], &[a, b, !out], &[a, c, !out], &[b, c, !out]]
            }
        };
        clauses.iter().for_each(|clause| self.require(clause));
        self.gates.insert(gate, out);
        out
    }

    fn and(&mut self, a: Lit, b: Lit) -> Lit {
        let (a, b) = (a.min(b), a.max(b));
        if a == !self.one || a == !b {
            !self.one
        } else if a == self.one || a == b {
            b
        } else {
            self.gate(Gate::And(a, b))
        }
    }

    fn or(&mut self, a: Lit, b: Lit) -> Lit {
        !self.and(!a, !b)
    }

    fn xor(&mut self, a: Lit, b: Lit) -> Lit {
        let (x, y) = (Lit::new(a.var().min(b.var()), true), Lit::new(a.var().max(b.var()), true));
        let plain = if x == y {
            !self.one
        } else if x == self.one {
            !y
        } else {
            self.gate(Gate::Xor(x, y))
        };
        if a.sign() == b.sign() { plain } else { !plain }
    }

    fn select(&mut self, condition: Lit, a: Lit, b: Lit) -> Lit {
        let is_constant = |lit: Lit| lit.var() == self.one.var();
        if a == b {
            a
        } else if is_constant(condition) || is_constant(a) || is_constant(b) {
            let (a, b) = (self.and(condition, a), self.and(!condition, b));
            self.or(a, b)
        } else if condition.sign() {
            self.gate(Gate::Select(condition, a, b))
        } else {
            self.gate(Gate::Select(!condition, b, a))
        }
    }

    fn majority(&mut self, a: Lit, b: Lit, c: Lit) -> Lit {
        let mut sorted = [a, b, c];
        sorted.sort_unstable();
        match sorted {
            [a, b, c] if a == b || b == c => b,
            [a, b, c] if a == !b => c,
            [a, b, c] if b == !c => a,
            [a, b, c] if a == self.one => self.or(b, c),
            [a, b, c] if a == !self.one => self.and(b, c),
            [a, b, c] if a.sign() => self.gate(Gate::Majority(a, b, c)),
            [a, b, c] => !self.gate(Gate::Majority(!a, !b, !c)),
        }
    }

    fn add(&mut self, a: &[Lit], b: impl IntoIterator<Item = Lit>, mut carry: Lit) -> Vec<Lit> {
        let mut sum = Vec::with_capacity(a.len());
        for (&x, y) in a.iter().zip(b) {
            let half = self.xor(x, y);
            sum.push(self.xor(half, carry));
            if sum.len() < a.len() {
                carry = self.majority(x, y, carry);
            }
        }
        sum
    }

    fn subtract(&mut self, a: &[Lit], b: &[Lit]) -> Vec<Lit> {
        self.add(a, b.iter().map(|&bit| !bit), self.one)
    }

    fn negate_if(&mut self, condition: Lit, a: &[Lit]) -> Vec<Lit> {
        let flipped: Vec<_> = a.iter().map(|&bit| self.xor(bit, condition)).collect();
        self.add(&flipped, std::iter::repeat(!self.one), condition)
    }

    fn less(&mut self, a: &[Lit], b: &[Lit]) -> Lit {
        !a.iter().zip(b).fold(self.one, |carry, (&x, &y)| self.majority(x, !y, carry))
    }

    fn any(&mut self, bits: &[Lit]) -> Lit {
        bits.iter().fold(!self.one, |any, &bit| self.or(any, bit))
    }

    fn select_word(&mut self, condition: Lit, a: &[Lit], b: &[Lit]) -> Vec<Lit> {
        a.iter().zip(b).map(|(&x, &y)| self.select(condition, x, y)).collect()
    }

    fn multiply(&mut self, a: &[Lit], b: &[Lit]) -> Vec<Lit> {
        let mut product = vec![!self.one; a.len()];
        for (shift, &bit) in b.iter().enumerate() {
            if bit != !self.one {
                let row: Vec<_> = a[..a.len() - shift].iter().map(|&x| self.and(x, bit)).collect();
                let sum = self.add(&product[shift..], row, !self.one);
                product[shift..].copy_from_slice(&sum);
            }
        }
        product
    }

    /// Long division. Zero for a zero divisor.
    fn divide(&mut self, a: &[Lit], b: &[Lit]) -> Vec<Lit> {
        let (divisor, nonzero) = ([b, &[!self.one]].concat(), self.any(b));
        let (mut remainder, mut quotient) = (vec![!self.one; divisor.len()], a.to_vec());
        for digit in quotient.iter_mut().rev() {
            remainder.pop();
            remainder.insert(0, *digit);
            let (short, reduced) = (self.less(&remainder, &divisor), self.subtract(&remainder, &divisor));
            remainder = self.select_word(short, &remainder, &reduced);
            *digit = self.and(!short, nonzero);
        }
        quotient
    }

    fn shift_right(&mut self, mut value: Vec<Lit>, amount: &[Lit], fill: Lit) -> Vec<Lit> {
        let (steps, beyond) = amount.split_at(amount.len().min(value.len().next_power_of_two().ilog2() as usize));
        for (step, &bit) in steps.iter().enumerate() {
            let moved: Vec<_> =
                (0..value.len()).map(|index| value.get(index + (1 << step)).copied().unwrap_or(fill)).collect();
            value = self.select_word(bit, &moved, &value);
        }
        let gone = self.any(beyond);
        value.into_iter().map(|bit| self.select(gone, fill, bit)).collect()
    }

    fn binary(&mut self, op: Op, a: &[Lit], b: &[Lit]) -> Vec<Lit> {
        let top = a.len() - 1;
        let mut bitwise =
            |gate: fn(&mut Self, Lit, Lit) -> Lit| a.iter().zip(b).map(|(&x, &y)| gate(self, x, y)).collect::<Vec<_>>();
        match op {
            Op::And => bitwise(Self::and),
            Op::Or => bitwise(Self::or),
            Op::Xor => bitwise(Self::xor),
            Op::Eq => {
                let differences = bitwise(Self::xor);
                vec![!self.any(&differences)]
            }
            Op::Add => self.add(a, b.iter().copied(), !self.one),
            Op::Mul => self.multiply(a, b),
            Op::UDiv => self.divide(a, b),
            Op::SDiv => {
                let (x, y, negative) = (self.negate_if(a[top], a), self.negate_if(b[top], b), self.xor(a[top], b[top]));
                let quotient = self.divide(&x, &y);
                self.negate_if(negative, &quotient)
            }
            Op::Shl => self.shift_right(a.iter().rev().copied().collect(), b, !self.one).into_iter().rev().collect(),
            Op::LShr => self.shift_right(a.to_vec(), b, !self.one),
            Op::AShr => self.shift_right(a.to_vec(), b, a[top]),
            Op::Ult => vec![self.less(a, b)],
            Op::Slt => vec![self.less(&[&a[..top], &[!a[top]]].concat(), &[&b[..top], &[!b[top]]].concat())],
            _ => unreachable!("{op:?} has no gates"),
        }
    }

    fn word(&mut self, term: Term<'a>) -> Word {
        if let Some(known) = self.words.get(&term) {
            return known.clone();
        }
        deeper(|| self.new_word(term))
    }

    fn new_word(&mut self, term: Term<'a>) -> Word {
        let width = term.width() as usize;
        let negated = |arg: Term<'a>| (arg.op() == Op::Neg).then(|| arg.arg(0));
        let word: Word = match (term.op(), term.args()) {
            (Op::Const, _) => {
                (0..term.width()).map(|bit| if term.bit(bit).is_zero() { !self.one } else { self.one }).collect()
            }
            (Op::Var(_), _) => (0..width).map(|_| self.fresh()).collect(),
            (Op::Flags, _) => self.word(term.flag_bits()),
            (Op::PickNan, _) => self.word(term.picked_nan()),
            (Op::Float(FloatOp::Compare(outcomes)), &[a, b]) => self.word(compare_floats(a, b, outcomes)),
            (Op::Add, &[a, b]) if let Some((a, b)) = negated(b).map(|b| (a, b)).or(negated(a).map(|a| (b, a))) => {
                let (a, b) = (self.word(a), self.word(b));
                self.subtract(&a, &b).into()
            }
            (op, args) => match (op, &args.iter().map(|&arg| self.word(arg)).collect::<Vec<_>>()[..]) {
                (Op::Not, [a]) => a.iter().map(|&bit| !bit).collect(),
                (Op::Neg, [a]) => self.negate_if(self.one, a).into(),
                (Op::Extract(low), [a]) => a[low as usize..][..width].into(),
                (Op::Repeat, [a]) => vec![a[0]; width].into(),
                (Op::Concat, pieces) => pieces.concat().into(),
                (Op::Ite, [condition, a, b]) => self.select_word(condition[0], a, b).into(),
                (op, words) => self.binary(op, &words[0], &words[1]).into(),
            },
        };
        self.words.insert(term, word.clone());
        word
    }
}

/// A float comparison in terms of the operands' bits.
fn compare_floats<'a>(a: Term<'a>, b: Term<'a>, outcomes: u8) -> Term<'a> {
    let rank = |x: Term<'a>| x ^ x.sign().repeat(x.width() - 1).zext(x.width());
    let zeros = a.is_float_zero() & b.is_float_zero();
    let tests = [(1, zeros | a.equals(b)), (2, !zeros & rank(b).slt(rank(a))), (4, !zeros & rank(a).slt(rank(b)))];
    !a.is_nan()
        & !b.is_nan()
        & a.terms().any(tests.into_iter().filter(|test| outcomes & test.0 != 0).map(|test| test.1))
}

/// About how many gates a formula needs. `None` if it has float arithmetic.
pub fn size(formula: Term) -> Option<u64> {
    size_with(formula, |_| None)
}

/// `float` gives the gates of a float operation at a width.
pub fn size_with(formula: Term, float: impl Fn(u64) -> Option<u64>) -> Option<u64> {
    let mut total = Some(0u64);
    walk([formula], |term| {
        let width = u64::from(term.args().last().map_or(0, |arg| arg.width()));
        let own = match term.op() {
            Op::Float(FloatOp::Compare(_)) | Op::PickNan | Op::Flags => Some(8 * width),
            Op::Float(_) => float(width),
            Op::Mul => Some(3 * width * term.arg(1).value().map_or(width / 2, |factor| factor.count_ones().into())),
            Op::UDiv | Op::SDiv => Some(5 * width * width),
            Op::Shl | Op::LShr | Op::AShr => Some(7 * width),
            Op::Not | Op::Extract(_) | Op::Concat | Op::Repeat => Some(0),
            _ => Some(2 * width),
        };
        total = total.zip(own).map(|(total, own)| total + own);
        total.is_some()
    });
    total
}

/// Gives up after this many `conflicts`. The formula must have a [`size`].
pub fn check<'a>(formula: Term<'a>, conflicts: u32, budget: &Budget) -> Answer<FxHashMap<Term<'a>, Bits>> {
    let mut solver = Solver::new(SolverOpts::default(), Limits { conflicts, budget, is_late: false });
    let one = Lit::new(solver.new_var_default(), true);
    let mut blaster =
        Blaster { solver, one, gates: FxHashMap::default(), words: FxHashMap::default(), clause: Vec::new() };
    blaster.require(&[one]);
    let root = blaster.word(formula)[0];
    blaster.require(&[root]);
    let answer = blaster.solver.solve_limited(&[]);
    budget.charge(Work::Gate, blaster.solver.num_vars());
    budget.charge(Work::Propagation, blaster.solver.num_propagations());
    match answer {
        answer if answer == lbool::FALSE => Answer::Unsatisfiable,
        answer if answer == lbool::TRUE => {
            let bit = |&lit: &Lit| Bits::from(blaster.solver.value_lit(lit) == lbool::TRUE);
            let variables = blaster.words.iter().filter(|(term, _)| term.is_var());
            Answer::Satisfiable(
                variables
                    .filter_map(|(&term, word)| {
                        Some((term, word.iter().map(bit).reduce(|low, high| low.concat(&high))?))
                    })
                    .collect(),
            )
        }
        _ => Answer::Unknown,
    }
}
