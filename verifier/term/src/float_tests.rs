//! What is concluded from the shape of a float must also hold of its bits.

use rustc_hash::FxHashMap;

use crate::{Term, Terms, substitute};

/// Zero, a subnormal number, 1, the largest number, infinity, and a signalling and a quiet NaN.
const HALVES: [u16; 7] = [0, 1, 0x3c00, 0x7bff, 0x7c00, 0x7c01, 0x7e05];

/// Checks that `observe` says the same of what `shape` builds as of plain variables that have its values.
fn assert_shape_is_harmless(
    shape: for<'a> fn(Term<'a>, Term<'a>) -> [Term<'a>; 2],
    observe: for<'a> fn(Term<'a>, Term<'a>) -> Term<'a>,
) {
    let terms = Terms::default();
    let (halves, singles) = ([16, 16].map(|width| terms.var(width)), [32, 32].map(|width| terms.var(width)));
    let shaped = shape(halves[0], halves[1]);
    let values = || HALVES.into_iter().flat_map(|half| [half, half | 0x8000]).map(|half| terms.int(16, half));
    for pair in values().flat_map(|a| values().map(move |b| [a, b])) {
        let inputs: FxHashMap<_, _> = halves.into_iter().zip(pair).collect();
        let bits = singles.into_iter().zip(shaped.map(|term| substitute(term, &inputs))).collect();
        let expected = substitute(observe(singles[0], singles[1]), &bits);
        assert!(expected.is_const());
        assert_eq!(substitute(observe(shaped[0], shaped[1]), &inputs), expected, "for {pair:?}");
    }
}

/// A number, with every NaN made the same.
fn number(value: Term<'_>) -> Term<'_> {
    value.with_nan(value.default_nan(), &[])
}

/// Widens, keeping the payload and the quiet bit.
fn widen(half: Term<'_>) -> Term<'_> {
    half.fconvert(32).with_nan(half.nan_in_format(32), &[half.nan_in_format(32)])
}

#[test]
fn nans_are_seen_through_a_widening() {
    assert_shape_is_harmless(|a, b| [widen(a), widen(a).fmul(widen(b))], |a, b| a.is_nan().concat(b.is_nan()));
}

#[test]
fn only_a_quiet_wish_rules_out_a_signalling_nan() {
    assert_shape_is_harmless(
        |a, b| [widen(a), widen(b).with_nan(widen(b).quieted(), &[widen(b)])],
        |a, b| a.is_signalling_nan().concat(b.is_signalling_nan()),
    );
}

#[test]
fn extremes_are_taken_in_the_narrow_format() {
    assert_shape_is_harmless(
        |a, b| [widen(a), widen(b).fneg()],
        |a, b| {
            let cases = [(false, false), (false, true), (true, false), (true, true)];
            a.terms().concat(cases.map(|(most, ignores)| number(a.fextreme_number(b, most, a.terms().truth(ignores)))))
        },
    );
}

#[test]
fn flushing_skips_only_what_cannot_be_subnormal() {
    assert_shape_is_harmless(
        |a, b| [widen(a), a.concat(b).flushed().fneg()],
        |a, b| number(a.flushed()).concat(number(b.flushed())),
    );
}
