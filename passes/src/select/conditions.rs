//! Comparisons, carries and selects. Each user of a condition sets the flags for itself, so they are never live from
//! one rule's instructions to another's.

use mirtv_ir::{Operand, Predicate};

use super::Family;
use super::arithmetic::{Form, any_logic, any_sum, folded_sum};
use super::emit::{Argument, operands, reads_flags, rounds, sets_flags, zero_register};
use crate::banks::aarch64::Bank;
use crate::edit::{Builder, Value};
use crate::legalize::Op;
use crate::types::{S32, Shape};

pub(super) const INTEGER_PREDICATES: &str = "eq|ne|ugt|uge|ult|ule|sgt|sge|slt|sle";
pub(super) const FLOAT_PREDICATES: &str = "false|oeq|ogt|oge|olt|ole|one|ord|uno|ueq|ugt|uge|ult|ule|une|true";
const CARRIES: &str = "G_UADDO G_USUBO G_UADDE G_USUBE";

pub(super) const FAMILY: Family = Family {
    rules: &[
        ("select-comparison", "G_ICMP G_FCMP", comparison),
        ("select-select", "G_SELECT", select),
        ("select-carry", CARRIES, carry),
    ],
    samples: &[
        ("G_ICMP", "%r:gpr(s32) = OP intpred($1), %a:gpr($0), %b:gpr($0)", &["s32|s64|p0", INTEGER_PREDICATES]),
        (
            "G_ICMP",
            "%c:gpr(s$0) = G_CONSTANT i$0 $1\n%r:gpr(s32) = OP intpred($2), $3",
            &["32;0|32;-1|64;4096|64;-4095", INTEGER_PREDICATES, "%a:gpr(s$0), %c|%c, %a:gpr(s$0)"],
        ),
        (
            "G_ICMP",
            "%m:gpr(s$0) = G_CONSTANT i$0 $1\n%x:gpr(s$0) = G_AND %a:gpr(s$0), %m\n%z:gpr(s$0) = G_CONSTANT i$0 0
            %r:gpr(s32) = OP intpred($2), %x, %z",
            &["32|64", "7|5", "eq|ne"],
        ),
        ("G_FCMP", "%r:gpr(s32) = OP floatpred($1), %a:fpr($0), %b:fpr($0)", &["s32|s64", FLOAT_PREDICATES]),
        ("G_FCMP", "%z:fpr(s32) = G_FCONSTANT float 0.0\n%r:gpr(s32) = OP floatpred(olt), %a:fpr(s32), %z", &[]),
        ("G_SELECT", "%r:$0 = OP %c:gpr(s32), %a:$0, %b:$0", &["gpr(s32)|gpr(p0)|fpr(s32)|fpr(s64)"]),
        (
            "G_SELECT",
            "%c:gpr(s32) = G_FCMP floatpred($1), %x:fpr(s32), %y:fpr(s32)\n%r:$0 = OP %c, %a:$0, %b:$0",
            &["gpr(s64)|fpr(s32)", "olt|one|ueq|false|true"],
        ),
        (
            "G_SELECT",
            "%c:gpr(s32) = G_ICMP intpred(slt), %x:gpr(s32), %y:gpr(s32)\n%k:gpr(s$0) = G_CONSTANT i$0 $1
            %r:gpr(s$0) = OP %c, $2",
            &["32|64", "0|1|-1", "%a:gpr(s$0), %k|%k, %a:gpr(s$0)"],
        ),
        ("G_UADDO G_USUBO", "%r:gpr($0), %c:gpr(s32) = OP %a:gpr($0), %b:gpr($0)", &["s32|s64"]),
        ("G_UADDE G_USUBE", "%r:gpr($0), %c:gpr(s32) = OP %a:gpr($0), %b:gpr($0), %i:gpr(s32)", &["s32|s64"]),
        (
            "G_UADDE G_USUBE",
            "%l:gpr(s64), %i:gpr(s32) = $0 %x:gpr(s64), %y:gpr(s64)
            %r:gpr(s64), %c:gpr(s32) = OP %a:gpr(s64), %b:gpr(s64), %i",
            &["G_UADDO|G_USUBO"],
        ),
    ],
};

/// A condition code, in the order of their encodings. Each stands beside its opposite.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Code(u32);

impl Code {
    const NAMES: [&str; 14] = ["eq", "ne", "hs", "lo", "mi", "pl", "vs", "vc", "hi", "ls", "ge", "lt", "gt", "le"];

    fn named(name: &str) -> Option<Code> {
        (0..).zip(Code::NAMES).find(|found| found.1 == name).map(|found| Code(found.0))
    }

    fn opposite(self) -> Code {
        Code(self.0 ^ 1)
    }
}

impl Argument for Code {
    fn operand(self) -> Operand {
        self.0.operand()
    }
}

/// Holds if any of its codes does.
pub(super) type Condition = Vec<Code>;

fn codes(names: &str) -> Condition {
    names.split(' ').filter_map(Code::named).collect()
}

/// Each predicate with its code, and its code when the operands change places.
const INTEGER_CODES: [(Predicate, &str, &str); 10] = [
    (Predicate::Eq, "eq", "eq"),
    (Predicate::Ne, "ne", "ne"),
    (Predicate::Ugt, "hi", "lo"),
    (Predicate::Uge, "hs", "ls"),
    (Predicate::Ult, "lo", "hi"),
    (Predicate::Ule, "ls", "hs"),
    (Predicate::Sgt, "gt", "lt"),
    (Predicate::Sge, "ge", "le"),
    (Predicate::Slt, "lt", "gt"),
    (Predicate::Sle, "le", "ge"),
];

/// By the outcomes for which a predicate holds. FCMP leaves ZC for equal, C for greater, N for less, CV for unordered.
const FLOAT_CODES: [&str; 16] =
    ["", "eq", "gt", "ge", "mi", "ls", "mi gt", "vc", "vs", "eq vs", "hi", "pl", "lt", "le", "ne", "eq ne"];

/// The flag-setting twin of an instruction. Its result is `result`, or else thrown away.
fn set_flags(b: &mut Builder, like: Value, result: Option<Value>, (name, form, mut inputs): Form) -> Option<()> {
    let (size, result) = (b.general(like)?, result.unwrap_or_else(|| b.temporary(Bank::General, like.ty)));
    inputs.push(sets_flags());
    b.give(result, &format!("{name}S{size}{form}"), inputs)
}

fn compare_integers(b: &mut Builder, predicate: Predicate, x: Value, y: Value) -> Option<Condition> {
    let &(_, code, swapped) = INTEGER_CODES.iter().find(|row| row.0 == predicate)?;
    if matches!(predicate, Predicate::Eq | Predicate::Ne)
        && b.number(y) == Some(0)
        && let Some([value, mask]) = b.made_of(x, "G_AND")
    {
        let test = any_logic(b, ["AND", "BIC"], value, mask);
        return set_flags(b, x, None, test).map(|()| codes(code));
    }
    let folded = folded_sum(b, x, y, true).map(|form| (form, code));
    let folded = folded.or_else(|| folded_sum(b, y, x, true).map(|form| (form, swapped)));
    let (form, code) = folded.unwrap_or((("SUB", "rr", operands![x, y]), code));
    set_flags(b, x, None, form).map(|()| codes(code))
}

fn compare(b: &mut Builder, predicate: Predicate, [x, y]: [Value; 2]) -> Option<Condition> {
    let Predicate::Float(outcomes) = predicate else { return compare_integers(b, predicate, x, y) };
    let size = b.simd(x).filter(|size| "SD".contains(*size) && !x.ty.is_vector())?;
    let constant = b.computed_by(y, "G_FCONSTANT").and_then(|_| b.definition(y)?.0.operands.get(1));
    rounds(match constant {
        Some(Operand::Float { value: 0, .. }) => b.emit(&format!("FCMP{size}ri"), operands![x, sets_flags()]),
        _ => b.emit(&format!("FCMP{size}rr"), operands![x, y, sets_flags()]),
    });
    FLOAT_CODES.get(usize::from(outcomes)).map(|names| codes(names))
}

/// The predicate and the operands of the comparison that defines a value.
pub(super) fn comparison_of(b: &mut Builder, value: Value) -> Option<(Predicate, [Value; 2])> {
    let compared = b.made_of(value, "G_ICMP G_FCMP")?;
    let Operand::Predicate(predicate) = b.definition(value)?.0.operands.get(1)? else { return None };
    Some((*predicate, compared))
}

/// Sets the flags from a truth value, which is 0 or 1.
pub(super) fn test(b: &mut Builder, value: Value) -> Option<Condition> {
    if let Some((predicate, compared)) = comparison_of(b, value) {
        return compare(b, predicate, compared);
    }
    let form = match b.made_of(value, "G_AND") {
        Some([x, y]) => any_logic(b, ["AND", "BIC"], x, y),
        None => ("SUB", "ri", operands![value, 0, 0]),
    };
    set_flags(b, value, None, form).map(|()| codes("ne"))
}

/// Defines `result` as `otherwise` unless the condition holds. `choose` builds the choice for one code.
fn chain(
    b: &mut Builder,
    result: Value,
    (condition, mut otherwise): (Condition, Operand),
    choose: impl Fn(&mut Builder, Value, Code, Operand) -> Option<()>,
) -> Option<()> {
    let Some((&last, earlier)) = condition.split_last() else { return b.give(result, "COPY", vec![otherwise]) };
    for &code in earlier {
        let partial = b.temporary(b.file_of(result)?, result.ty);
        choose(b, partial, code, std::mem::replace(&mut otherwise, partial.into()))?;
    }
    choose(b, result, last, otherwise)
}

/// 1 if the condition holds, else 0.
fn define_truth(b: &mut Builder, result: Value, condition: Condition) -> Option<()> {
    let (size, zero) = (b.general(result)?, || zero_register(result.bits()));
    chain(b, result, (condition, zero()), |b, result, code, otherwise| {
        b.give(result, &format!("CSINC{size}r"), operands![otherwise, zero(), code.opposite(), reads_flags()])
    })
}

fn comparison(b: &mut Builder, op: &Op) -> Option<()> {
    let [result, x, y] = op.registers()?;
    let condition = compare(b, op.predicate()?, [x, y])?;
    define_truth(b, result, condition)
}

/// The instruction that makes `value` out of the zero register, where its code does not hold.
fn from_zero(b: &mut Builder, value: Value) -> Option<&'static str> {
    b.general(value)?;
    [(0, "CSEL"), (1, "CSINC"), (-1, "CSINV")].into_iter().find(|row| Some(row.0) == b.number(value)).map(|row| row.1)
}

fn select(b: &mut Builder, op: &Op) -> Option<()> {
    let [result, truth, then, otherwise] = op.registers::<4>().filter(|[result, ..]| !result.ty.is_vector())?;
    let condition = test(b, truth)?;
    let Some(size) = b.general(result) else {
        let opcode = format!("FCSEL{}rrr", b.simd(result).filter(|size| "SD".contains(*size))?);
        return chain(b, result, (condition, otherwise.into()), |b, result, code, otherwise| {
            b.give(result, &opcode, operands![then, otherwise, code, reads_flags()])
        });
    };
    if let [code] = condition[..] {
        for (kept, made, code) in [(otherwise, then, code.opposite()), (then, otherwise, code)] {
            if let Some(name) = from_zero(b, made) {
                let inputs = operands![b.or_zero(kept), zero_register(result.bits()), code, reads_flags()];
                return b.give(result, &format!("{name}{size}r"), inputs);
            }
        }
    }
    chain(b, result, (condition, otherwise.into()), |b, result, code, otherwise| {
        b.give(result, &format!("CSEL{size}r"), operands![then, otherwise, code, reads_flags()])
    })
}

/// Sets C to a carry, or to the opposite of a borrow. One that comes from a plain sum is computed again.
fn set_carry(b: &mut Builder, carry: Value, subtracts: bool) -> Option<()> {
    let first = b.made_of(carry, if subtracts { "G_USUBO" } else { "G_UADDO" });
    let (like, form) = match first.filter(|_| b.definition(carry).is_some_and(|found| found.1 == 1)) {
        Some([x, y]) => (x, any_sum(b, x, y, subtracts)),
        None if subtracts => (carry, ("SUB", "rr", operands![zero_register(carry.bits()), carry])),
        None => (carry, ("SUB", "ri", operands![carry, 1, 0])),
    };
    set_flags(b, like, None, form)
}

fn carry(b: &mut Builder, op: &Op) -> Option<()> {
    let (result, out, x, y) = (op.value(0)?, op.value(1).filter(|out| out.ty == S32)?, op.value(2)?, op.value(3)?);
    let subtracts = op.opcode.contains("SUB");
    match op.value(4) {
        Some(carry) => {
            set_carry(b, carry, subtracts)?;
            let opcode = format!("{}S{}r", if subtracts { "SBC" } else { "ADC" }, b.general(result)?);
            let inputs = operands![b.or_zero(x), b.or_zero(y), sets_flags(), reads_flags()];
            b.set(result, &opcode, inputs);
        }
        None => {
            let form = any_sum(b, x, y, subtracts);
            set_flags(b, result, Some(result), form)?;
        }
    }
    define_truth(b, out, codes(if subtracts { "lo" } else { "hs" }))
}
