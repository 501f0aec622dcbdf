//! The rules for binary16 arithmetic that is done in binary32.
//!
//! A sample of operands is tried by default. With `MIRTV_EXHAUSTIVE=1` every pair is, which takes minutes in a release
//! build: `MIRTV_EXHAUSTIVE=1 cargo test --release -p mirtv-solver half_tests`.

use mirtv_term::{Bits, FloatOp, Op, Rounding, Term, Terms, apply};
use rustc_apfloat::ieee::{Half, Single};
use rustc_apfloat::{Float, FloatConvert};

use crate::term_tests::is_unsatisfiable;

const ROUNDINGS: [Rounding; 5] =
    [Rounding::NearestEven, Rounding::NearestAway, Rounding::Up, Rounding::Down, Rounding::TowardZero];
const INFINITY: u16 = 0x7c00;

fn step(sample: usize) -> usize {
    if std::env::var_os("MIRTV_EXHAUSTIVE").is_some() { 1 } else { sample }
}

fn value(op: FloatOp, width: u32, args: &[Bits]) -> Bits {
    apply(Op::Float(op), width, args)
}

/// The operation on binary16 operands, directly and through binary32.
fn both_ways(op: FloatOp, args: &[Bits]) -> (Bits, Bits) {
    let widen = |arg: &Bits| value(FloatOp::Convert, 32, std::slice::from_ref(arg));
    let wide = value(op, 32, &args.iter().map(widen).collect::<Vec<_>>());
    (value(op, 16, args), value(FloatOp::Convert, 16, &[wide]))
}

#[test]
fn unary_operations_round_alike() {
    for bits in (0..=0xffff).step_by(step(13)) {
        let half = [Bits::new(16, bits)];
        let (direct, through) = both_ways(FloatOp::Sqrt, &half);
        assert_eq!(direct, through, "the root of {bits:#x}");
        for op in ROUNDINGS.map(FloatOp::Round) {
            let rounded_first = value(FloatOp::Convert, 32, &[value(op, 16, &half)]);
            assert_eq!(rounded_first, value(op, 32, &[value(FloatOp::Convert, 32, &half)]), "{op:?} of {bits:#x}");
        }
    }
}

/// Conversion is monotonic and 2¹⁷ gives infinity both ways, so nothing greater needs trying.
#[test]
fn integers_round_alike() {
    for integer in (-1 << 17..=1 << 17).step_by(step(7)) {
        let (op, integer) = (FloatOp::FromInt { signed: true }, [Bits::signed(32, integer)]);
        assert_eq!(value(op, 16, &integer), value(FloatOp::Convert, 16, &[value(op, 32, &integer)]), "{integer:?}");
    }
}

#[test]
fn special_operands_give_the_same() {
    let specials = [0, 1, 0x3ff, 0x400, 0x3c00, 0x7bff, 0x7c00, 0x7c01, 0x7e00];
    let signed: Vec<_> =
        specials.iter().flat_map(|bits| [Bits::new(16, *bits), Bits::new(16, bits | 0x8000)]).collect();
    for op in [FloatOp::Add, FloatOp::Mul, FloatOp::Div] {
        for (a, b) in signed.iter().flat_map(|a| signed.iter().map(move |b| (a, b))) {
            let (direct, through) = both_ways(op, &[a.clone(), b.clone()]);
            assert_eq!(direct, through, "{op:?} of {a:?} and {b:?}");
        }
    }
}

/// Rounding to nearest ignores signs, so magnitudes and a subtraction cover them all. The host does binary32.
#[test]
fn binary_operations_round_alike() {
    let half = |bits: u16| Half::from_bits(bits.into());
    let widen = |half: Half| f32::from_bits(FloatConvert::<Single>::convert(half, &mut false).value.to_bits() as u32);
    let narrow = |wide: f32| -> Half { Single::from_bits(wide.to_bits().into()).convert(&mut false).value };
    let values: Vec<_> = (0..=INFINITY).map(|bits| (half(bits), widen(half(bits)))).collect();
    for (index, &(a, x)) in values.iter().enumerate().step_by(step(101)) {
        for (other, &(b, y)) in values.iter().enumerate().step_by(step(97)) {
            let check = |direct: Half, wide: f32| {
                assert!(direct.bitwise_eq(narrow(wide)) || direct.is_nan() && wide.is_nan(), "{a} and {b}");
            };
            check((a / b).value, x / y);
            if other <= index {
                check((a + b).value, x + y);
                check((a - b).value, x - y);
                check((a * b).value, x * y);
            }
        }
    }
}

#[test]
fn extremes_of_widened_numbers_are_widened_extremes() {
    let terms = Terms::default();
    let (a, b, x, y) = (terms.var(16), terms.var(16), terms.var(32), terms.var(32));
    let widened = x.equals(a.fconvert(32)) & y.equals(b.fconvert(32));
    for greatest in [false, true] {
        let (plain, narrowed) = (x.fextreme(y, greatest), a.fconvert(32).fextreme(b.fconvert(32), greatest));
        assert_eq!(narrowed.fconvert(16), a.fextreme(b, greatest));
        assert!(is_unsatisfiable(widened & plain.differs(narrowed)));
    }
}

#[test]
fn a_fused_product_is_left_alone() {
    let (direct, through) = both_ways(FloatOp::Fma, &[0x3c01, 0x3e00, 0x8001].map(|bits| Bits::new(16, bits)));
    assert_ne!(direct, through);
    let terms = Terms::default();
    let [a, b, c] = [(); 3].map(|()| terms.var(16));
    assert_ne!(a.fconvert(32).fma(b.fconvert(32), c.fconvert(32)).fconvert(16), a.fma(b, c));
}

#[test]
fn only_what_binary16_holds_is_narrowed() {
    let terms = Terms::default();
    let (a, b) = (terms.var(16), terms.var(16));
    let (x, y) = (a.fconvert(32), b.fconvert(32));
    assert_eq!(x.fsub(y).fconvert(16), a.fsub(b));
    assert_eq!(x.fneg().fdiv(y).fconvert(16), a.fneg().fdiv(b));
    assert_eq!(x.fmul(x.float_like(1.5)).fconvert(16), a.fmul(a.float_like(1.5)));
    assert_ne!(x.fmul(x.float_like(0.1)).fconvert(16), a.fmul(a.float_like(0.1)));
    assert_ne!(x.fadd(y).fmul(y).fconvert(16), a.fadd(b).fmul(b));
}

/// The results are unknowns here, so this holds for any operation.
#[test]
fn a_nan_that_comes_through_binary32_is_an_allowed_one() {
    fn convert<'a>(from: Term<'a>, result: Term<'a>) -> Term<'a> {
        result.with_nan(from.terms().var(result.width()), &[from.nan_in_format(result.width())])
    }
    let terms = Terms::default();
    let [a, b, result] = [(); 3].map(|()| terms.var(16));
    let operands = [a, b.fneg()].map(|half| convert(half, terms.var(32)));
    let through = convert(terms.var(32).with_nan(terms.var(32), &operands), result);
    assert_eq!(result.with_nan(through, &[a, b]), through);
    assert!(is_unsatisfiable(terms.node(Op::PickNan, 16, &[result, through, a, b]).differs(through)));
    assert_ne!(result.with_nan(through, &[a]), through);
}
