//! From our terms to Z3's.

use mirtv_term::stack::deeper;
use mirtv_term::{Bits, FloatFormat, FloatOp, Op, Rounding, Term};
use rustc_hash::FxHashMap;
use z3::ast::{Ast, BV, Bool, Float, RoundingMode};
use z3::{Model, Sort};

use crate::expand::{convertible, expand};

#[derive(Default)]
pub struct Translator<'a> {
    truths: FxHashMap<Term<'a>, Bool>,
    vectors: FxHashMap<Term<'a>, BV>,
    floats: FxHashMap<Term<'a>, Float>,
    variables: Vec<Term<'a>>,
    has_floats: bool,
}

fn constant(value: &Bits) -> BV {
    let word = |low: u32| BV::from_u64(value.extract(low, 64).low() as u64, (value.width() - low).min(64));
    (64..value.width()).step_by(64).fold(word(0), |below, low| word(low).concat(below))
}

fn float_sort(width: u32) -> Sort {
    let format = FloatFormat::expect(width);
    Sort::float(format.exponent_bits, format.fraction_bits + 1)
}

fn mode(rounding: Rounding) -> RoundingMode {
    match rounding {
        Rounding::NearestEven => RoundingMode::round_nearest_ties_to_even(),
        Rounding::NearestAway => RoundingMode::round_nearest_ties_to_away(),
        Rounding::Up => RoundingMode::round_towards_positive(),
        Rounding::Down => RoundingMode::round_towards_negative(),
        Rounding::TowardZero => RoundingMode::round_towards_zero(),
    }
}

/// A float of `width` bits: the one that `bits` encode, or with `signed` given, the integer that they are.
#[expect(unsafe_code, reason = "the z3 crate wraps none of these three conversions")]
fn to_float(bits: &BV, width: u32, signed: Option<bool>) -> Float {
    let (context, sort, nearest) = (bits.get_ctx(), float_sort(width), mode(Rounding::NearestEven));
    let (raw, value, rounding) = (context.get_z3_context(), bits.get_z3_ast(), nearest.get_z3_ast());
    // SAFETY: every handle is alive and belongs to this thread's context, and `wrap` takes a reference to the result.
    unsafe {
        let float = match signed {
            None => z3_sys::Z3_mk_fpa_to_fp_bv(raw, value, sort.get_z3_sort()),
            Some(true) => z3_sys::Z3_mk_fpa_to_fp_signed(raw, rounding, value, sort.get_z3_sort()),
            Some(false) => z3_sys::Z3_mk_fpa_to_fp_unsigned(raw, rounding, value, sort.get_z3_sort()),
        };
        Float::wrap(context, float.expect("Z3 converts any bit-vector to a float"))
    }
}

impl<'a> Translator<'a> {
    pub fn has_floats(&self) -> bool {
        self.has_floats
    }

    pub fn values(&self, model: &Model) -> Option<FxHashMap<Term<'a>, Bits>> {
        let value = |variable: Term<'a>| {
            if variable.width() == 1 {
                return Some(model.eval(&self.truths[&variable], true)?.as_bool()?.into());
            }
            let words = (0..variable.width()).step_by(64).map(|low| {
                let width = (variable.width() - low).min(64);
                let word = model.eval(&self.vectors[&variable].extract(low + width - 1, low), true)?;
                Some(Bits::new(width, word.as_u64()?.into()))
            });
            words.reduce(|low, high| Some(low?.concat(&high?)))?
        };
        self.variables.iter().map(|&variable| Some((variable, value(variable)?))).collect()
    }

    pub fn truth(&mut self, term: Term<'a>) -> Bool {
        if let Some(known) = self.truths.get(&term) {
            return known.clone();
        }
        deeper(|| self.new_truth(term))
    }

    fn new_truth(&mut self, term: Term<'a>) -> Bool {
        let truth = match (term.op(), term.args()) {
            (Op::Const, _) => Bool::from_bool(term.is_ones()),
            (Op::Var(number), _) => {
                self.variables.push(term);
                Bool::new_const(number)
            }
            (Op::Not, &[a]) => self.truth(a).not(),
            (Op::And, &[a, b]) => Bool::and(&[self.truth(a), self.truth(b)]),
            (Op::Xor, &[a, b]) => self.truth(a).xor(self.truth(b)),
            (Op::Ite, &[condition, a, b]) => self.truth(condition).ite(&self.truth(a), &self.truth(b)),
            (Op::Eq, &[a, b]) => self.vector(a).eq(self.vector(b)),
            (Op::Ult, &[a, b]) => self.vector(a).bvult(self.vector(b)),
            (Op::Slt, &[a, b]) => self.vector(a).bvslt(self.vector(b)),
            (Op::Float(FloatOp::Compare(outcomes)), &[a, b]) => {
                let (a, b) = (self.float(a), self.float(b));
                let tests = [(1, Bool::and(&[a.le(&b), a.ge(&b)])), (2, a.gt(&b)), (4, a.lt(&b))];
                Bool::or(
                    &tests.into_iter().filter(|test| outcomes & test.0 != 0).map(|test| test.1).collect::<Vec<_>>(),
                )
            }
            _ => self.operation(term).eq(BV::from_u64(1, 1)),
        };
        self.truths.insert(term, truth.clone());
        truth
    }

    fn vector(&mut self, term: Term<'a>) -> BV {
        if let Some(known) = self.vectors.get(&term) {
            return known.clone();
        }
        let vector = match term.value() {
            Some(value) => constant(value),
            None if term.width() == 1 => self.truth(term).ite(&BV::from_u64(1, 1), &BV::from_u64(0, 1)),
            None => deeper(|| self.operation(term)),
        };
        self.vectors.insert(term, vector.clone());
        vector
    }

    fn operation(&mut self, term: Term<'a>) -> BV {
        let width = term.width();
        match (term.op(), term.args()) {
            (Op::Var(number), _) => {
                self.variables.push(term);
                BV::new_const(number, width)
            }
            (Op::Not, &[a]) => self.vector(a).bvnot(),
            (Op::Neg, &[a]) => self.vector(a).bvneg(),
            (Op::Extract(low), &[a]) => self.vector(a).extract(low + width - 1, low),
            (Op::Repeat, &[a]) => self.vector(a).sign_ext(width - 1),
            (Op::Concat, &[first, ref rest @ ..]) => {
                let first = self.vector(first);
                rest.iter().fold(first, |low, &high| self.vector(high).concat(low))
            }
            (Op::Ite, &[condition, a, b]) => self.truth(condition).ite(&self.vector(a), &self.vector(b)),
            _ if let Some(expanded) = expand(term) => self.vector(expanded),
            (Op::Float(_), _) => {
                let float = self.float(term);
                float.is_nan().ite(&constant(&term.format().default_nan()), &float.to_ieee_bv())
            }
            (op, &[a, b]) => {
                let (a, b, zero) = (self.vector(a), self.vector(b), BV::from_u64(0, width));
                match op {
                    Op::And => a.bvand(b),
                    Op::Or => a.bvor(b),
                    Op::Xor => a.bvxor(b),
                    Op::Add => a.bvadd(b),
                    Op::Mul => a.bvmul(b),
                    Op::UDiv => b.eq(&zero).ite(&zero, &a.bvudiv(&b)),
                    Op::SDiv => b.eq(&zero).ite(&zero, &a.bvsdiv(&b)),
                    Op::Shl => a.bvshl(b),
                    Op::LShr => a.bvlshr(b),
                    Op::AShr => a.bvashr(b),
                    _ => unreachable!("{op:?} is not for the solver"),
                }
            }
            (op, _) => unreachable!("{op:?} is not for the solver"),
        }
    }

    fn float(&mut self, term: Term<'a>) -> Float {
        if let Some(known) = self.floats.get(&term) {
            return known.clone();
        }
        self.has_floats = true;
        let nearest = mode(Rounding::NearestEven);
        let float = match (term.op(), term.args()) {
            (Op::Float(FloatOp::Add), &[a, b]) => self.float(a).add_with_rounding_mode(self.float(b), &nearest),
            (Op::Float(FloatOp::Mul), &[a, b]) => self.float(a).mul_with_rounding_mode(self.float(b), &nearest),
            (Op::Float(FloatOp::Div), &[a, b]) => self.float(a).div_with_rounding_mode(self.float(b), &nearest),
            (Op::Float(FloatOp::Fma), &[a, b, c]) => {
                self.float(a).fma_with_rounding_mode(self.float(b), self.float(c), &nearest)
            }
            (Op::Float(FloatOp::Sqrt), &[a]) => self.float(a).sqrt_with_rounding_mode(&nearest),
            (Op::Float(FloatOp::Round(rounding)), &[a]) => {
                self.float(a).round_to_integral_with_rounding_mode(&mode(rounding))
            }
            (Op::Float(FloatOp::Convert), &[a]) => {
                self.float(a).to_fp_with_rounding_mode(&nearest, &float_sort(term.width()))
            }
            (Op::Float(FloatOp::FromInt { signed }), &[a]) => {
                to_float(&self.vector(convertible(a, signed)), term.width(), Some(signed))
            }
            _ => to_float(&self.vector(term), term.width(), None),
        };
        self.floats.insert(term, float.clone());
        float
    }
}
