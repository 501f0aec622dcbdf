//! Arithmetic that reports overflow, takes a carry, or saturates.

use mirtv_machine::{Lane, Result, Step, Table};
use mirtv_term::Term;

use crate::arithmetic::{Signed, WRAPPING};
use crate::lanes::{Boolean, any_poison, each_lane, map_uniform, same_types};
use crate::{SIGNS, extension, intrinsic, ir};

const SATURATING: [(&str, Signed); 2] =
    [("ADD", |a, b, signed| a.saturating_add(b, signed)), ("SUB", |a, b, signed| a.saturating_sub(b, signed))];

pub(super) fn add_opcodes(table: &mut Table) {
    for (sign, signed) in SIGNS {
        for (name, compute, overflows) in WRAPPING {
            let check = intrinsic("i,b=i,i", format!("{sign}{name}.with.overflow"));
            table.add(format!("G_{sign}{name}O"), check, move |cx| {
                same_types(cx, 0, [2, 3])?;
                let flag = Boolean::of_operand(cx, 1)?;
                each_lane(cx, |_, [a, b]| {
                    let results = [compute(a.bits, b.bits), flag.write(overflows(a.bits, b.bits, signed))];
                    Ok(results.map(|bits| Lane { bits, poison: a.poison | b.poison }))
                })
            });
        }
        for (name, compute) in SATURATING {
            table.add(format!("G_{sign}{name}SAT"), intrinsic("i=i,i", format!("{sign}{name}.sat")), move |cx| {
                map_uniform(cx, |_, [a, b]| compute(a, b, signed))
            });
            let (extend, operation) = (extension(signed), name.to_lowercase());
            let wide = format!("{operation}({operation}({extend}($1),{extend}($2)),select($3,1,0))");
            let check = ir("i,b=i,i,b", format!("{{trunc({wide}),icmp(ne,{wide},{extend}(trunc({wide})))}}"));
            table.add(format!("G_{sign}{name}E"), check, move |cx| with_carry(cx, name == "SUB", signed));
        }
    }
}

/// A subtraction adds the complement, and its borrow is the complement of a carry.
fn with_carry<'a>(cx: &mut Step<'_, 'a>, subtracts: bool, signed: bool) -> Result<()> {
    same_types(cx, 0, [2, 3])?;
    let (flag_out, flag_in) = (Boolean::of_operand(cx, 1)?, Boolean::of_operand(cx, 4)?);
    let invert = |term: Term<'a>| if subtracts { !term } else { term };
    each_lane(cx, |_, [a, b, carry]| {
        let carry = flag_in.read(carry);
        let (sum, carry_out, overflow) = a.bits.add_with_carry(invert(b.bits), invert(carry.bits));
        let flag = flag_out.write(if signed { overflow } else { invert(carry_out) });
        Ok([sum, flag].map(|bits| Lane { bits, poison: any_poison(&[a, b, carry]) }))
    })
}
