//! The value of a term, given the values of its variables.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::stack::deeper;
use crate::{Bits, Op, Term, float_eval};

/// The value of an operation on bit-vectors. This is what the operations *mean*; everything else must agree with it.
pub fn apply(op: Op, width: u32, args: &[Bits]) -> Bits {
    match (op, args) {
        (Op::Not, [a]) => a.not(),
        (Op::And, [a, b]) => a.and(b),
        (Op::Or, [a, b]) => a.or(b),
        (Op::Xor, [a, b]) => a.xor(b),
        (Op::Neg, [a]) => a.neg(),
        (Op::Add, [a, b]) => a.add(b),
        (Op::Mul, [a, b]) => a.mul(b),
        (Op::UDiv, [a, b]) => a.udiv(b),
        (Op::SDiv, [a, b]) => a.sdiv(b),
        (Op::Shl, [a, b]) => a.shl(b.amount()),
        (Op::LShr, [a, b]) => a.lshr(b.amount()),
        (Op::AShr, [a, b]) => a.ashr(b.amount()),
        (Op::Concat, [first, rest @ ..]) => rest.iter().fold(first.clone(), |low, high| low.concat(high)),
        (Op::Extract(low), [a]) => a.extract(low, width),
        (Op::Repeat, [a]) => a.sext(width),
        (Op::Eq, [a, b]) => (a == b).into(),
        (Op::Ult, [a, b]) => a.ult(b).into(),
        (Op::Slt, [a, b]) => a.slt(b).into(),
        (Op::Flags, [a, b]) => {
            let negative = a.sub(b).sign();
            let flags = [negative, a == b, !a.ult(b), a.sign() != b.sign() && a.sign() != negative];
            Bits::new(4, flags.iter().fold(0, |bits, &flag| bits << 1 | u128::from(flag)))
        }
        (Op::Ite, [condition, a, b]) => if condition.is_zero() { b } else { a }.clone(),
        (Op::Float(op), _) => float_eval::apply(op, width, args),
        (Op::PickNan, [result, wish, operands @ ..]) => float_eval::pick_nan(result, wish, operands),
        _ => unreachable!("{op:?} with {} bit-vector arguments", args.len()),
    }
}

/// What a term's free parts stand for.
pub trait Valuation<'a> {
    fn variable(&mut self, variable: Term<'a>) -> Bits;

    /// A byte of a memory that [`Valuation::is_opaque`].
    fn byte(&mut self, memory: Term<'a>, address: &Bits) -> u8;

    /// The value of the uninterpreted function `function`.
    fn function(&mut self, function: u64, width: u32, args: &[Bits]) -> Bits;

    /// Whether to ask [`Valuation::byte`] about this memory, without looking at how it was made.
    fn is_opaque(&self, memory: Term<'a>) -> bool {
        memory.is_var()
    }
}

/// Evaluates terms under one valuation, each node once.
pub struct Evaluator<'a, V> {
    pub valuation: V,
    known: FxHashMap<Term<'a>, Bits>,
}

impl<'a, V: Valuation<'a>> Evaluator<'a, V> {
    pub fn new(valuation: V) -> Self {
        Evaluator { valuation, known: FxHashMap::default() }
    }

    /// How many nodes it has evaluated.
    pub fn count(&self) -> usize {
        self.known.len()
    }

    pub fn holds(&mut self, condition: Term<'a>) -> bool {
        !self.value(condition).is_zero()
    }

    pub fn value(&mut self, term: Term<'a>) -> Bits {
        if let Some(value) = term.value().or_else(|| self.known.get(&term)) {
            return value.clone();
        }
        let value = deeper(|| self.work_out(term));
        self.known.insert(term, value.clone());
        value
    }

    fn work_out(&mut self, term: Term<'a>) -> Bits {
        match term.op() {
            Op::Var(_) => self.valuation.variable(term),
            Op::Ite => {
                let arm = if self.holds(term.arg(0)) { 1 } else { 2 };
                self.value(term.arg(arm))
            }
            Op::Load => {
                let address = self.value(term.arg(1));
                let at = |offset: u32| address.add(&Bits::new(address.width(), offset.into()));
                let bytes: SmallVec<[u8; 16]> = (0..term.width() / 8).map(|i| self.byte(term.arg(0), at(i))).collect();
                Bits::from_bytes(&bytes)
            }
            op => {
                let args: SmallVec<[Bits; 3]> = term.args().iter().map(|&arg| self.value(arg)).collect();
                match op {
                    Op::Apply(function) => self.valuation.function(function, term.width(), &args),
                    _ => apply(op, term.width(), &args),
                }
            }
        }
    }

    pub fn byte(&mut self, mut memory: Term<'a>, mut address: Bits) -> u8 {
        loop {
            match (memory.op(), memory.args()) {
                (Op::Zeros, _) => return 0,
                _ if self.valuation.is_opaque(memory) => return self.valuation.byte(memory, &address),
                (Op::Ite, &[condition, a, b]) => memory = if self.holds(condition) { a } else { b },
                (op, args) => {
                    let offset = address.sub(&self.value(args[1]));
                    let length = match op {
                        Op::Store => Bits::new(offset.width(), (args[2].width() / 8).into()),
                        _ => self.value(args[2]),
                    };
                    match op {
                        _ if !offset.ult(&length) => memory = args[0],
                        Op::Store => return self.value(args[2]).extract(8 * offset.low() as u32, 8).low() as u8,
                        Op::Fill => return self.value(args[3]).low() as u8,
                        _ => (memory, address) = (args[3], self.value(args[4]).add(&offset.resize(args[4].width()))),
                    }
                }
            }
        }
    }
}
