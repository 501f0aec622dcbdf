//! An evaluator that works out a term on many inputs at once. It shares no code with that of `mirtv-term`.

use std::rc::Rc;

use mirtv_term::{Op, Term};
use rustc_hash::FxHashMap;

/// The value of a term of at most 64 bits, on each input.
#[derive(Clone, PartialEq)]
pub struct Column {
    pub width: u32,
    pub values: Rc<[u64]>,
}

pub fn mask(width: u32) -> u64 {
    u64::MAX >> (64 - width)
}

pub fn signed(value: u64, width: u32) -> i64 {
    (value as i64) << (64 - width) >> (64 - width)
}

impl Column {
    pub fn new(width: u32, values: impl Iterator<Item = u64>) -> Column {
        Column { width, values: values.map(|value| value & mask(width)).collect() }
    }

    pub fn zip(&self, other: &Column, width: u32, combine: impl Fn(u64, u64) -> u64) -> Column {
        Column::new(width, self.values.iter().zip(&*other.values).map(|(&a, &b)| combine(a, b)))
    }

    pub fn apply(op: Op, width: u32, args: &[Column]) -> Column {
        let (first, last) = (&args[0], &args[args.len() - 1]);
        let (bits, int) = (first.width, |value| signed(value, first.width));
        match op {
            Op::Not => first.zip(last, width, |a, _| !a),
            Op::Neg => first.zip(last, width, |a, _| a.wrapping_neg()),
            Op::Repeat => first.zip(last, width, |a, _| a.wrapping_neg()),
            Op::Extract(low) => first.zip(last, width, |a, _| a >> low),
            Op::And => first.zip(last, width, |a, b| a & b),
            Op::Or => first.zip(last, width, |a, b| a | b),
            Op::Xor => first.zip(last, width, |a, b| a ^ b),
            Op::Add => first.zip(last, width, u64::wrapping_add),
            Op::Mul => first.zip(last, width, u64::wrapping_mul),
            Op::UDiv => first.zip(last, width, |a, b| a.checked_div(b).unwrap_or(0)),
            Op::SDiv => first.zip(last, width, |a, b| if b == 0 { 0 } else { int(a).wrapping_div(int(b)) as u64 }),
            Op::Shl => first.zip(last, width, |a, b| if b < 64 { a << b } else { 0 }),
            Op::LShr => first.zip(last, width, |a, b| if b < 64 { a >> b } else { 0 }),
            Op::AShr => first.zip(last, width, |a, b| (int(a) >> b.min(63)) as u64),
            Op::Eq => first.zip(last, width, |a, b| (a == b).into()),
            Op::Ult => first.zip(last, width, |a, b| (a < b).into()),
            Op::Slt => first.zip(last, width, |a, b| (int(a) < int(b)).into()),
            Op::Flags => first.zip(last, width, |a, b| {
                let difference = signed(a.wrapping_sub(b), bits);
                let overflows = i128::from(int(a)) - i128::from(int(b)) != difference.into();
                [difference < 0, a == b, a >= b, overflows].into_iter().fold(0, |all, flag| all << 1 | u64::from(flag))
            }),
            Op::Concat => args[1..]
                .iter()
                .fold(first.clone(), |low, high| low.zip(high, low.width + high.width, |a, b| a | b << low.width)),
            Op::Ite => {
                let arms = args[1].values.iter().zip(&*last.values);
                Column::new(
                    width,
                    first.values.iter().zip(arms).map(|(&holds, (&a, &b))| if holds == 1 { a } else { b }),
                )
            }
            _ => panic!("{op:?} is no operation on integers"),
        }
    }
}

/// The columns of the variables, and of whatever else is worth remembering.
pub struct Columns<'a> {
    known: FxHashMap<Term<'a>, Column>,
    rows: usize,
}

impl<'a> Columns<'a> {
    pub fn new(variables: &[Term<'a>], rows: &[[u64; 3]]) -> Self {
        let column = |(at, it): (usize, &Term<'a>)| (*it, Column::new(it.width(), rows.iter().map(|row| row[at])));
        Columns { known: variables.iter().enumerate().map(column).collect(), rows: rows.len() }
    }

    pub fn remember(&mut self, term: Term<'a>) {
        self.known.insert(term, self.of(term));
    }

    pub fn of(&self, term: Term<'a>) -> Column {
        match (self.known.get(&term), term.to_u64()) {
            (Some(column), _) => column.clone(),
            (_, Some(value)) => Column::new(term.width(), std::iter::repeat_n(value, self.rows)),
            _ => self.apply(term.op(), term.width(), term.args()),
        }
    }

    pub fn apply(&self, op: Op, width: u32, args: &[Term<'a>]) -> Column {
        Column::apply(op, width, &args.iter().map(|&arg| self.of(arg)).collect::<Vec<_>>())
    }
}
