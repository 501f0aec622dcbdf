//! Multiplication and division. The Q flag, which some of these set on overflow, is not modelled.

use mirtv_generic::lanes::require;
use mirtv_machine::{Result, Step, Table};
use mirtv_term::Term;

use crate::form::{Rows, place_of};
use crate::operands::{flags_of_result, is_absent, require_apart, word};
use crate::registers::CPSR;
use crate::{SHARED, both};

const SIGNS: [(char, bool); 2] = [('S', true), ('U', false)];
const HALVES: [(char, u32); 2] = [('B', 0), ('T', 1)];

/// The instructions that have an intrinsic of the same name and the same sources.
const WITH_INTRINSICS: &str = "SMU* SMLAB* SMLAT* SMLAW* SMLAD* SMLALD* SMLS* QA* QS* UQ* SH* UH* USAD*";

pub(super) fn add_opcodes(table: &mut Table) {
    with_flags(table, "MUL", |[a, b]| a * b);
    with_flags(table, "MLA", |[a, b, total]| a * b + total);
    add(table, "tMUL", "r<8 cc = r<8 r<8^0 pred", 1, |[a, b]| a * b);
    plain(table, "MLS", 1, |[a, b, total]| total - a * b);
    plain(table, "UMAAL", 2, |[a, b, c, d]| a.widening_mul(b, false) + c.zext(64) + d.zext(64));
    for (sign, signed) in SIGNS {
        with_flags(table, &format!("{sign}MULL"), move |[a, b]| a.widening_mul(b, signed));
        with_flags(table, &format!("{sign}MLAL"), move |[a, b, low, high]| {
            a.widening_mul(b, signed) + low.concat(high)
        });
        plain(table, &format!("{sign}DIV"), 1, move |[a, b]| a.div(b, signed));
    }
    add_halfwords(table);
    for (suffix, rounding) in [("", 0), ("R", 1i64 << 31)] {
        plain(table, &format!("SMMUL{suffix}"), 1, move |[a, b]| high(a.widening_mul(b, true).plus(rounding)));
        plain(table, &format!("SMMLA{suffix}"), 1, move |[a, b, c]| high(a.widening_mul(b, true).plus(rounding)) + c);
        plain(table, &format!("SMMLS{suffix}"), 1, move |[a, b, c]| {
            high((-a.widening_mul(b, true)).plus(rounding)) + c
        });
    }
}

fn high(wide: Term<'_>) -> Term<'_> {
    wide.lane(1, 32)
}

/// The product of a signed halfword of each.
fn of_halves<'a>((a, x): (Term<'a>, u32), (b, y): (Term<'a>, u32)) -> Term<'a> {
    a.lane(x, 16).widening_mul(b.lane(y, 16), true)
}

/// The top 32 bits of the product of a word and a signed halfword.
fn by_half<'a>(a: Term<'a>, b: Term<'a>, half: u32) -> Term<'a> {
    a.widening_mul(b.lane(half, 16).sext(32), true).extract(16, 32)
}

/// The sum or difference of the products of both pairs of halfwords, at `width` bits.
fn dual<'a>(a: Term<'a>, b: Term<'a>, (subtracts, crossed): (bool, u32), width: u32) -> Term<'a> {
    let [low, high] = [0, 1].map(|half| of_halves((a, half), (b, half ^ crossed)).sext(width));
    if subtracts { low - high } else { low + high }
}

fn add_halfwords(table: &mut Table) {
    for (second, y) in HALVES {
        for (first, x) in HALVES {
            plain(table, &format!("SMUL{first}{second}"), 1, move |[a, b]| of_halves((a, x), (b, y)));
            plain(table, &format!("SMLA{first}{second}"), 1, move |[a, b, total]| of_halves((a, x), (b, y)) + total);
            plain(table, &format!("SMLAL{first}{second}"), 2, move |[a, b, low, high]| {
                of_halves((a, x), (b, y)).sext(64) + low.concat(high)
            });
        }
        plain(table, &format!("SMULW{second}"), 1, move |[a, b]| by_half(a, b, y));
        plain(table, &format!("SMLAW{second}"), 1, move |[a, b, total]| by_half(a, b, y) + total);
    }
    for (verb, subtracts) in [('A', false), ('S', true)] {
        for (suffix, crossed) in [("", 0), ("X", 1)] {
            let kind = (subtracts, crossed);
            plain(table, &format!("SMU{verb}D{suffix}"), 1, move |[a, b]| dual(a, b, kind, 32));
            plain(table, &format!("SML{verb}D{suffix}"), 1, move |[a, b, total]| dual(a, b, kind, 32) + total);
            plain(table, &format!("SML{verb}LD{suffix}"), 2, move |[a, b, low, high]| {
                dual(a, b, kind, 64) + low.concat(high)
            });
        }
    }
}

/// Four sources are two factors and the two halves of the result.
fn form(r: char, words: usize, sources: usize) -> String {
    let sources = if sources == 4 { format!("{r} {r} {r}^0 {r}^1 ") } else { format!("{r} ").repeat(sources) };
    format!("{}= {sources}pred", format!("{r} ").repeat(words))
}

/// Adds an instruction of ARM and of Thumb-2, whose result is `words` registers.
pub(super) fn plain<const N: usize>(
    table: &mut Table,
    name: &str,
    words: usize,
    compute: impl for<'a> Fn([Term<'a>; N]) -> Term<'a> + Copy + Send + Sync + 'static,
) {
    for (name, r) in both(name) {
        add(table, &name, &form(r, words, N), words, compute);
    }
    if WITH_INTRINSICS.split(' ').any(|pattern| mirtv_ir::fits(pattern, name)) {
        table.add(format!("llvm.arm.{}", name.to_lowercase()), SHARED, move |cx| {
            let inputs = (2..cx.explicit_operands()).map(|index| cx.bits(index)).collect::<Result<Vec<_>>>()?;
            require(cx, inputs.iter().all(|input| input.width().is_multiple_of(32)))?;
            match inputs.iter().flat_map(|input| input.lanes(32)).collect::<Vec<_>>().try_into() {
                Ok(sources) => cx.define_value(0, cx.tainted(compute(sources))),
                Err(_) => require(cx, false),
            }
        });
    }
}

/// In ARM these may set the flags. Before version 6 their results had to be apart from the first factor.
fn with_flags<const N: usize>(
    table: &mut Table,
    name: &str,
    compute: impl for<'a> Fn([Term<'a>; N]) -> Term<'a> + Copy + Send + Sync + 'static,
) {
    let words = if name.len() == 3 { 1 } else { 2 };
    for suffix in ["", "v5"] {
        add(table, &format!("{name}{suffix}"), &(form('r', words, N) + " cc"), words, compute);
    }
    add(table, &format!("t2{name}"), &form('t', words, N), words, compute);
}

fn add<const N: usize>(
    table: &mut Table,
    name: &str,
    form: &str,
    words: usize,
    compute: impl for<'a> Fn([Term<'a>; N]) -> Term<'a> + Send + Sync + 'static,
) {
    let (first, cc, is_old) = (place_of(form, "=").unwrap_or(0), place_of(form, "cc"), name.ends_with("v5"));
    table.row(name, form, move |cx| {
        require_apart(cx, 0, 1..words)?;
        if is_old {
            require_apart(cx, first, 0..words)?;
        }
        let result = compute(sources(cx, first)?);
        if cc.is_some_and(|cc| !is_absent(cx, cc)) {
            let flags = flags_of_result(cx, result, None);
            cx.define_unit(CPSR, flags)?;
        }
        result.lanes(32).enumerate().try_for_each(|(index, word)| cx.define(index, word))
    });
}

fn sources<'a, const N: usize>(cx: &mut Step<'_, 'a>, first: usize) -> Result<[Term<'a>; N]> {
    let mut sources = [cx.terms.zero(32); N];
    for (index, source) in sources.iter_mut().enumerate() {
        *source = word(cx, first + index)?;
    }
    Ok(sources)
}
