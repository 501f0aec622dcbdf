//! The rules for floats: each operation on the result of another, on the edges of binary16 and binary32.

use mirtv_term::{Bits, Evaluator, FloatOp, Op, Rounding, Term, Terms};

use super::fixed::Fixed;

/// Zeros, the least subnormal, just over one, minus one and a half, the greatest, infinity, and NaNs of each kind.
const HALVES: [u128; 9] = [0, 0x8000, 1, 0x3c01, 0xbe00, 0x7bff, 0xfc00, 0x7e01, 0xfc01];
const SINGLES: [u128; 9] =
    [0, 0x8000_0000, 1, 0x3f80_1001, 0xbfc0_0000, 0x7f7f_ffff, 0xff80_0000, 0x7fc0_0001, 0xff80_0001];
const CONSTANTS: [f64; 7] = [0.0, -0.0, 1.0, -1.0, 2.0, 0.1, f64::NAN];

/// An operation as a bare node, and simplified.
struct Rewrite<'a> {
    bare: Term<'a>,
    simple: Term<'a>,
}

/// Each operation whose first operand is `a`, and whose second is one of `others`. `wish` chooses the NaN.
fn operations<'a>(a: Term<'a>, others: &[Term<'a>], wish: Term<'a>) -> Vec<Rewrite<'a>> {
    let (terms, width) = (a.terms(), a.width());
    let node = |op, width, args: &[Term<'a>]| terms.node(Op::Float(op), width, args);
    let mut rewrites = Vec::new();
    let mut number = |op, args: &[Term<'a>], simple: Term<'a>| {
        let width = simple.width();
        let sources: Vec<_> = [&[wish], args].concat().iter().map(|source| source.nan_in_format(width)).collect();
        let bare = terms.node(Op::PickNan, width, &[&[node(op, width, args)], &sources[..]].concat());
        let chosen = simple.with_nan(sources[0], &sources[1..]);
        rewrites.push(Rewrite { bare, simple: chosen });
        // The NaN that one operation chose, as the wish of another that has as many sources or fewer.
        for fewer in [&sources[1..], &sources[2..]].into_iter().filter(|_| a.is_var()) {
            let bare = terms.node(Op::PickNan, width, &[&[node(op, width, args), chosen], fewer].concat());
            rewrites.push(Rewrite { bare, simple: simple.with_nan(chosen, fewer) });
        }
    };
    number(FloatOp::Sqrt, &[a], a.fsqrt());
    number(FloatOp::Convert, &[a], a.fconvert(48 - width));
    for rounding in [Rounding::TowardZero, Rounding::NearestAway, Rounding::Up] {
        number(FloatOp::Round(rounding), &[a], a.fround(rounding));
    }
    let others = || others.iter().copied().filter(|b| b.width() == width);
    for b in others() {
        number(FloatOp::Add, &[a, b], a.fadd(b));
        number(FloatOp::Mul, &[a, b], a.fmul(b));
        number(FloatOp::Div, &[a, b], a.fdiv(b));
        number(FloatOp::Fma, &[a, b, a], a.fma(b, a));
    }
    for signed in [false, true] {
        rewrites.push(Rewrite { bare: node(FloatOp::ToInt { signed }, 8, &[a]), simple: a.float_to_int(8, signed) });
    }
    for (b, outcomes) in others().flat_map(|b| [1, 2, 5].map(|outcomes| (b, outcomes))) {
        rewrites.push(Rewrite { bare: node(FloatOp::Compare(outcomes), 1, &[a, b]), simple: a.fcompare(b, outcomes) });
    }
    rewrites
}

/// Each logical combination of two comparisons, and each conversion of an extended integer.
fn combinations<'a>(x: Term<'a>, y: Term<'a>) -> Vec<Rewrite<'a>> {
    let (terms, mut rewrites) = (x.terms(), Vec::new());
    for (first, second) in (0..16).flat_map(|first| (0..16).map(move |second| (first, second))) {
        let args = [x.fcompare(y, first), y.fcompare(x, second)];
        let both = |op| Rewrite { bare: terms.node(op, 1, &args), simple: terms.build(op, 1, &args) };
        rewrites.extend([Op::And, Op::Xor].map(both));
    }
    for (integer, signed) in [x, x.zext(32), x.sext(32)].into_iter().flat_map(|it| [(it, false), (it, true)]) {
        let bare = terms.node(Op::Float(FloatOp::FromInt { signed }), 32, &[integer]);
        let simple = integer.int_to_float(32, signed);
        let narrowed =
            Rewrite { bare: terms.node(Op::Float(FloatOp::Convert), 16, &[bare]), simple: simple.fconvert(16) };
        rewrites.extend([Rewrite { bare, simple }, narrowed]);
    }
    rewrites
}

/// Variables and constants, and the result of each operation on them.
struct Numbers<'a> {
    variables: [Term<'a>; 3],
    leaves: Vec<Term<'a>>,
    results: Vec<Term<'a>>,
}

impl<'a> Numbers<'a> {
    fn new(terms: &'a Terms<'a>) -> Self {
        let variables @ [x, y, z] = [16, 16, 32].map(|width| terms.var(width));
        let mut leaves = vec![x, y, z, x.fneg(), z.fneg()];
        leaves.extend([x, y].map(|half| half.fconvert(32).with_nan(half.nan_in_format(32), &[half.nan_in_format(32)])));
        leaves.extend(CONSTANTS.iter().flat_map(|&value| [x.float_like(value), z.float_like(value)]));
        let rewrites = leaves.iter().flat_map(|&leaf| operations(leaf, &leaves, y));
        let mut results: Vec<_> =
            rewrites.map(|it| it.simple).filter(|it| it.width() >= 16 && !it.is_const()).collect();
        results.sort_by_key(|result| result.id());
        results.dedup();
        Numbers { variables, leaves, results }
    }

    fn all(&self) -> impl Iterator<Item = Term<'a>> {
        self.leaves.iter().chain(&self.results).copied()
    }

    fn on_each_input(&self, mut check: impl FnMut(&mut Evaluator<'a, Fixed<'_, 'a>>)) {
        let [x, y, z] = self.variables;
        for (first, &half) in HALVES.iter().enumerate() {
            for (second, &other) in HALVES.iter().enumerate() {
                let values = [(x, half), (y, other), (z, SINGLES[(first + second) % SINGLES.len()])];
                check(&mut Evaluator::new(Fixed::new(&values)));
            }
        }
    }
}

#[test]
fn rules_keep_the_value_of_floats_at_the_edges() {
    let terms = Terms::default();
    let numbers = Numbers::new(&terms);
    let [x, y, _] = numbers.variables;
    let mut rewrites: Vec<_> = numbers.all().flat_map(|number| operations(number, &numbers.leaves, y)).collect();
    rewrites.extend(combinations(x, y));
    rewrites.retain(|rewrite| rewrite.bare != rewrite.simple);
    println!("floats: {} rewritten", rewrites.len());
    assert!(!rewrites.is_empty());
    numbers.on_each_input(|evaluator| {
        for Rewrite { bare, simple } in &rewrites {
            let (expected, got) = (evaluator.value(*bare), evaluator.value(*simple));
            assert_eq!(expected, got, "{bare:?} became {simple:?}, with {:x?}", evaluator.valuation.values);
        }
    });
}

/// These have no node of their own, and look at how their operands were made. That must not change their value.
#[test]
fn derived_operations_depend_only_on_the_values_of_floats() {
    type Derived = for<'a> fn(Term<'a>, Term<'a>) -> Term<'a>;
    const DERIVED: &[(&str, Derived)] = &[
        ("is_nan", |a, _| a.is_nan()),
        ("is_signalling_nan", |a, _| a.is_signalling_nan()),
        ("is_infinite", |a, _| a.is_infinite()),
        ("is_subnormal", |a, _| a.is_subnormal()),
        ("flushed", |a, _| a.flushed().flushed()),
        ("copy_sign", |a, b| a.copy_sign(b)),
        ("fextreme", |a, b| a.fextreme(b, true)),
        ("fextreme_number", |a, b| a.fextreme_number(b, false, a.terms().truth(false))),
    ];
    let terms = Terms::default();
    let numbers = Numbers::new(&terms);
    let partners = [numbers.variables[1], numbers.variables[1].fconvert(32).with_nan(terms.zero(32), &[])];
    // Some of them give any NaN.
    let settled = |value: Bits| {
        let is_nan = value.width() > 1 && terms.constant(value.clone()).is_nan().is_ones();
        (!is_nan).then_some(value)
    };
    for (name, derive) in DERIVED {
        let operands = numbers.all().map(|a| (a, partners[usize::from(a.width() == 32)]));
        let cases: Vec<_> = operands.map(|(a, b)| [a, b, derive(a, b)]).collect();
        numbers.on_each_input(|evaluator| {
            for case in &cases {
                let [a, b, got] = case.map(|term| evaluator.value(term));
                let expected = evaluator.value(derive(terms.constant(a), terms.constant(b)));
                assert_eq!(
                    settled(expected),
                    settled(got),
                    "{name} of {case:?}, with {:x?}",
                    evaluator.valuation.values
                );
            }
        });
    }
}
