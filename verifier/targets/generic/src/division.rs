//! Quotients and remainders, which are the only arithmetic with undefined behaviour, and fixed-point arithmetic.

use mirtv_ir::Flags;
use mirtv_machine::{Lane, Result, Step, Table};
use mirtv_term::Term;

use crate::fast_math::liberty;
use crate::lanes::{any_poison, each_lane, lane_bits, same_types};
use crate::{SIGNS, intrinsic, ir};

pub(super) fn add_opcodes(table: &mut Table) {
    for (sign, signed) in SIGNS {
        for (part, name) in ["DIV", "REM"].into_iter().enumerate() {
            table.add(format!("G_{sign}{name}"), ir("i=i,i", format!("{sign}{name}").to_lowercase()), move |cx| {
                same_types(cx, 0, [1, 2])?;
                each_lane(cx, |cx, [a, b]| {
                    let [quotient, remainder] = divide(cx, a, b, signed)?;
                    Ok([match part {
                        0 => quotient.poison_if(cx.flag_poison(Flags::EXACT, || remainder.bits.nonzero())),
                        _ => remainder,
                    }])
                })
            });
        }
        let both = format!("{{{sign}div($1,$2),{sign}rem($1,$2)}}").to_lowercase();
        table.add(format!("G_{sign}DIVREM"), ir("i,i=i,i", both), move |cx| {
            same_types(cx, 0, 1..4)?;
            each_lane(cx, |cx, [a, b]| divide(cx, a, b, signed))
        });
        for (name, divides) in [("MUL", false), ("DIV", true)] {
            for (suffix, ir_suffix, saturates) in [("", "", false), ("SAT", ".sat", true)] {
                let check = intrinsic("i=i,i,#", format!("{sign}{name}.fix{ir_suffix}"));
                let operation = FixedPoint { divides, signed, saturates };
                table.add(format!("G_{sign}{name}FIX{suffix}"), check, move |cx| operation.run(cx));
            }
        }
    }
}

fn check_divisor<'a>(cx: &mut Step<'_, 'a>, divisor: Lane<'a>) -> Result<()> {
    cx.undefined_if(divisor.poison | divisor.bits.equals_zero(), "a division by zero or poison")
}

/// The quotient and the remainder.
pub fn divide<'a>(cx: &mut Step<'_, 'a>, dividend: Lane<'a>, divisor: Lane<'a>, signed: bool) -> Result<[Lane<'a>; 2]> {
    let (a, b) = (dividend.bits, divisor.bits);
    check_divisor(cx, divisor)?;
    if signed {
        let overflows = a.division_overflows(b) | dividend.poison & b.equals(b.like(-1));
        cx.undefined_if(overflows, "a signed division that overflows")?;
    }
    Ok([dividend.map(|a| a.div(b, signed)), dividend.map(|a| a.rem(b, signed))])
}

#[derive(Clone, Copy)]
struct FixedPoint {
    divides: bool,
    signed: bool,
    saturates: bool,
}

impl FixedPoint {
    /// An inexact result may be rounded either way. One that does not fit is undefined, unless it saturates.
    fn run(self, cx: &mut Step) -> Result<()> {
        same_types(cx, 0, [1, 2])?;
        let width = lane_bits(cx, 0)?;
        let scale = cx.imm_below(3, width + 1)?;
        each_lane(cx, |cx, [a, b]| {
            if self.divides {
                check_divisor(cx, b)?;
            }
            let [x, y] = [a, b].map(|lane| lane.bits.extend(2 * width + 1, self.signed));
            let (floor, inexact) = self.floor(x, y, scale);
            let exact = floor + (inexact & liberty(cx, "rounding up", &[floor])).zext(floor.width());
            let poison = any_poison(&[a, b]);
            if self.saturates {
                return Ok([Lane { bits: exact.saturate(width, self.signed, self.signed), poison }]);
            }
            let bits = exact.trunc(width);
            let overflows = bits.extend(exact.width(), self.signed).differs(exact);
            if cx.objects.is_concrete() && !poison.is_zero() {
                cx.approximate("a fixed-point operation on poison may count as one whose result does not fit");
            }
            cx.undefined_if(overflows & !poison, "a fixed-point result that does not fit")?;
            Ok([Lane { bits, poison }])
        })
    }

    /// The result rounded down, and whether that lost anything. The operands are wide enough to be read as signed.
    fn floor<'a>(self, a: Term<'a>, b: Term<'a>, scale: u32) -> (Term<'a>, Term<'a>) {
        if !self.divides {
            let floor = (a * b).ashr_by(scale);
            return (floor, floor.shl_by(scale).differs(a * b));
        }
        let scaled = a.shl_by(scale);
        let inexact = scaled.rem(b, true).nonzero();
        (scaled.sdiv(b) - (inexact & (a.sign() ^ b.sign())).zext(a.width()), inexact)
    }
}
