//! Which routine of the runtime library stands for which instruction.

use mirtv_ir::Predicate;

use super::UNARY_FUNCTIONS;
use super::call::Class::{Float, Integer};
use super::call::{Class, call, has_aeabi};
use super::conversions::half_to_double;
use super::format::{EQUAL, GREATER, LESS, UNORDERED};
use crate::edit::Extension::{Sign, Zero};
use crate::edit::{Builder, Value};
use crate::legalize::Action;
use crate::legalize::action::Kind::Libcall;
use crate::legalize::rule::{Family, Op, rule, samples};
use crate::target::Architecture::{self, AArch64, Arm};
use crate::types::{S1, S32, Shape};

const ARITHMETIC: &str = "G_FADD G_FSUB G_FMUL G_FDIV";
const DIVISIONS: &str = "G_SDIV G_UDIV G_SREM G_UREM";
const BINARY_MATHS: &str = "G_FREM G_FPOW G_FATAN2 G_FMINNUM G_FMAXNUM G_FMINIMUM G_FMAXIMUM";
const BINARY: &str = "%r:_($0) = OP %a:_($0), %b:_($0)";
const CONVERSION: &str = "%r:_($0) = OP %a:_($1)";
const COMPARISON: &str = "%r:_(s1) = OP floatpred($1), %a:_($0), %b:_($0)";
const PREDICATES: &str = "false|oeq|ogt|oge|olt|ole|one|ord|uno|ueq|ugt|uge|ult|ule|une|true";
const CALLERS: &[Architecture] = &[AArch64, Arm];

pub(super) const FAMILY: Family = Family {
    rules: &[
        rule("libcall-division", Libcall, DIVISIONS, division),
        rule("libcall-arithmetic", Libcall, ARITHMETIC, arithmetic),
        rule("libcall-unary-maths", Libcall, UNARY_FUNCTIONS, maths),
        rule("libcall-binary-maths", Libcall, BINARY_MATHS, maths),
        rule("libcall-fused", Libcall, "G_FMA", maths),
        rule("libcall-power", Libcall, "G_FPOWI G_FLDEXP", power),
        rule("libcall-compare", Libcall, "G_FCMP", compare),
        rule("libcall-resize-float", Libcall, "G_FPEXT G_FPTRUNC", resize_float),
        rule("libcall-float-to-integer", Libcall, "G_FPTOSI G_FPTOUI", float_to_integer),
        rule("libcall-integer-to-float", Libcall, "G_SITOFP G_UITOFP", integer_to_float),
        rule("libcall-memory", Libcall, "G_MEMCPY G_MEMMOVE G_MEMSET", memory),
    ],
    samples: &[
        samples(DIVISIONS, BINARY, &["s65|s128"]).on(&[AArch64]),
        samples(DIVISIONS, BINARY, &["s32|s64"]).forcing(Action::Libcall).on(CALLERS),
        samples(ARITHMETIC, BINARY, &["s32|s64|s128"]).forcing(Action::Libcall).on(CALLERS),
        samples(UNARY_FUNCTIONS, "%r:_($0) = OP %a:_($0)", &["s32|s64|s128"]).on(CALLERS),
        samples(BINARY_MATHS, BINARY, &["s32|s64|s128"]).on(CALLERS),
        samples("G_FMA", "%r:_($0) = OP %a:_($0), %b:_($0), %c:_($0)", &["s32|s64|s128"]).on(CALLERS),
        samples("G_FPOWI G_FLDEXP", "%r:_($0) = OP %a:_($0), %b:_($1)", &["s32|s64|s128", "s16|s32"]).on(CALLERS),
        samples("G_FCMP", COMPARISON, &["s128", PREDICATES]).on(&[AArch64]),
        samples("G_FCMP", COMPARISON, &["s32|s64", PREDICATES]).forcing(Action::Libcall).on(&[Arm]),
        samples("G_FPEXT", CONVERSION, &["s32;s16|s64;s16|s64;s32|s128;s16|s128;s32|s128;s64"])
            .forcing(Action::Libcall)
            .on(CALLERS),
        samples("G_FPTRUNC", CONVERSION, &["s16;s32|s16;s64|s32;s64|s16;s128|s32;s128|s64;s128"])
            .forcing(Action::Libcall)
            .on(CALLERS),
        samples("G_FPTOSI G_FPTOUI G_SITOFP G_UITOFP", CONVERSION, &["s32|s64|s128", "s32|s64|s128"])
            .forcing(Action::Libcall)
            .on(CALLERS),
        samples(
            "G_MEMCPY G_MEMMOVE",
            "OP %p:_(p0), %q:_(p0), %n:_($0), $1 :: (store (s8)), (load (s8))",
            &["s32|s64", "0|1"],
        )
        .on(CALLERS),
        samples("G_MEMSET", "OP %p:_(p0), %a:_(s8), %n:_($0), 0 :: (store (s8))", &["s32|s64"]).on(CALLERS),
    ],
};

/// How the names of the compiler's support routines spell a value's type.
fn mode(class: Class, x: Value) -> Option<String> {
    let letter = [(16, 'h'), (32, 's'), (64, 'd'), (128, 't')].into_iter().find(|found| found.0 == x.bits())?.1;
    let exists = !x.ty.is_vector() && (class, letter) != (Integer, 'h');
    exists.then(|| format!("{letter}{}", if class == Float { 'f' } else { 'i' }))
}

/// How the names of ARM's run-time ABI spell it.
fn letter(class: Class, x: Value) -> Option<char> {
    match (class, x.bits()) {
        _ if x.ty.is_vector() => None,
        (Float, 16) => Some('h'),
        (Float, 32) => Some('f'),
        (Float, 64) => Some('d'),
        (Integer, 32) => Some('i'),
        (Integer, 64) => Some('l'),
        _ => None,
    }
}

/// Passes all of the instruction's inputs, and defines its result.
fn call_as_is(b: &mut Builder, op: &Op, routine: &str, from: Class, to: Class) -> Option<()> {
    let arguments: Vec<_> = op.inputs().into_iter().map(|x| (from, x)).collect();
    call(b, routine, &arguments, &[(to, op.value(0)?)])
}

/// ARM's `divmod` routines return the quotient and then the remainder.
fn division(b: &mut Builder, op: &Op) -> Option<()> {
    let ([result, x, y], sign, is_quotient) =
        (op.registers()?, if op.is_signed() { "" } else { "u" }, op.opcode.ends_with("DIV"));
    if !has_aeabi(b) {
        let routine = format!("__{sign}{}{}3", if is_quotient { "div" } else { "mod" }, mode(Integer, x)?);
        return call_as_is(b, op, &routine, Integer, Integer);
    }
    let verb = if is_quotient && x.ty == S32 { "div" } else { "divmod" };
    let results = if is_quotient { vec![result] } else { vec![b.register(x.ty), result] };
    let results: Vec<_> = results.into_iter().map(|x| (Integer, x)).collect();
    call(b, &format!("__aeabi_{sign}{}{verb}", letter(Integer, x)?), &[(Integer, x), (Integer, y)], &results)
}

fn arithmetic(b: &mut Builder, op: &Op) -> Option<()> {
    let (result, verb) = (op.value(0).filter(|x| x.bits() > 16)?, op.opcode.strip_prefix("G_F")?.to_lowercase());
    let routine = match has_aeabi(b) {
        true => format!("__aeabi_{}{verb}", letter(Float, result)?),
        false => format!("__{verb}{}3", mode(Float, result)?),
    };
    call_as_is(b, op, &routine, Float, Float)
}

/// The C library's name for the instruction. Where a `long double` can be passed at all, it is binary128.
fn c_name(op: &Op) -> Option<String> {
    let stem = match op.opcode {
        "G_FREM" => "fmod",
        "G_FMINNUM" => "fmin",
        "G_FMAXNUM" => "fmax",
        "G_FMA" | "G_FMINIMUM" | "G_FMAXIMUM" => op.opcode.strip_prefix("G_")?,
        other => other.strip_prefix("G_INTRINSIC_").or(other.strip_prefix("G_F"))?,
    };
    let bits = op.value(0).filter(|result| !result.ty.is_vector())?.bits();
    let suffix = [(32, "f"), (64, ""), (128, "l")].into_iter().find(|found| found.0 == bits)?.1;
    Some(stem.to_lowercase() + suffix)
}

fn maths(b: &mut Builder, op: &Op) -> Option<()> {
    call_as_is(b, op, &c_name(op)?, Float, Float)
}

/// The exponent is a C `int`.
fn power(b: &mut Builder, op: &Op) -> Option<()> {
    let [result, x, exponent] = op.registers().filter(|[_, x, exponent]| x.bits() > 16 && exponent.bits() <= 32)?;
    let routine = if op.opcode == "G_FPOWI" { format!("__powi{}2", mode(Float, x)?) } else { c_name(op)? };
    let exponent = b.resize(exponent, 32, Sign);
    call(b, &routine, &[(Float, x), (Integer, exponent)], &[(Float, result)])
}

/// The outcomes that one call can test for, the routine, and how its result compares with zero if they hold and if not.
const TESTS: [(u8, &str, [Predicate; 2]); 6] = [
    (EQUAL, "eq", [Predicate::Eq, Predicate::Ne]),
    (GREATER, "gt", [Predicate::Sgt, Predicate::Sle]),
    (GREATER | EQUAL, "ge", [Predicate::Sge, Predicate::Slt]),
    (LESS, "lt", [Predicate::Slt, Predicate::Sge]),
    (LESS | EQUAL, "le", [Predicate::Sle, Predicate::Sgt]),
    (UNORDERED, "unord", [Predicate::Ne, Predicate::Eq]),
];
const ANY_OUTCOME: u8 = EQUAL | GREATER | LESS | UNORDERED;

/// Whether comparing `x` with `y` has one of `outcomes`. ARM's routines just return whether theirs hold.
fn has_outcome(b: &mut Builder, outcomes: u8, x: Value, y: Value) -> Option<Value> {
    let Some(&(tested, name, predicates)) =
        TESTS.iter().find(|test| [test.0, ANY_OUTCOME - test.0].contains(&outcomes))
    else {
        if [0, ANY_OUTCOME].contains(&outcomes) {
            return Some(b.constant(S1, outcomes.min(1)));
        }
        // What is left is equal or unordered, and less or greater.
        let first = outcomes & (EQUAL | LESS);
        let (one, other) = (has_outcome(b, first, x, y)?, has_outcome(b, outcomes - first, x, y)?);
        return Some(b.or(one, other));
    };
    let (routine, predicates) = match has_aeabi(b) {
        true => (format!("__aeabi_{}cmp{}", letter(Float, x)?, &name[..2]), [Predicate::Ne, Predicate::Eq]),
        false => (format!("__{name}{}2", mode(Float, x)?), predicates),
    };
    let answer = b.register(S32);
    call(b, &routine, &[(Float, x), (Float, y)], &[(Integer, answer)])?;
    Some(b.compare_imm(predicates[usize::from(tested != outcomes)], answer, 0))
}

fn compare(b: &mut Builder, op: &Op) -> Option<()> {
    let [result, x, y] = op.registers().filter(|[_, x, _]| x.bits() > 16 && !x.ty.is_vector())?;
    let Predicate::Float(outcomes) = op.predicate()? else { return None };
    let holds = has_outcome(b, outcomes, x, y)?;
    b.define_truth(result, holds)
}

/// No library extends a half to a double in one call.
fn resize_float(b: &mut Builder, op: &Op) -> Option<()> {
    let ([result, x], verb) = (op.registers()?, if op.opcode == "G_FPEXT" { "extend" } else { "trunc" });
    let routine = match has_aeabi(b) {
        _ if (result.bits(), x.bits()) == (64, 16) => return half_to_double(b, op),
        true => format!("__aeabi_{}2{}", letter(Float, x)?, letter(Float, result)?),
        false => format!("__{verb}{}{}2", mode(Float, x)?, mode(Float, result)?),
    };
    call_as_is(b, op, &routine, Float, Float)
}

fn float_to_integer(b: &mut Builder, op: &Op) -> Option<()> {
    let [result, x] = op.registers().filter(|[_, x]| x.bits() > 16)?;
    let (u, uns) = if op.opcode == "G_FPTOSI" { ("", "") } else { ("u", "uns") };
    let routine = match has_aeabi(b) {
        true => format!("__aeabi_{}2{u}{}z", letter(Float, x)?, letter(Integer, result)?),
        false => format!("__fix{uns}{}{}", mode(Float, x)?, mode(Integer, result)?),
    };
    call_as_is(b, op, &routine, Float, Integer)
}

fn integer_to_float(b: &mut Builder, op: &Op) -> Option<()> {
    let [result, x] = op.registers().filter(|[result, _]| result.bits() > 16)?;
    let (u, un) = if op.is_signed() { ("", "") } else { ("u", "un") };
    let routine = match has_aeabi(b) {
        true => format!("__aeabi_{u}{}2{}", letter(Integer, x)?, letter(Float, result)?),
        false => format!("__float{un}{}{}", mode(Integer, x)?, mode(Float, result)?),
    };
    call_as_is(b, op, &routine, Integer, Float)
}

/// The length is a `size_t`.
fn memory(b: &mut Builder, op: &Op) -> Option<()> {
    let [to, from, length] = op.registers()?;
    let arguments = [to, from, b.resize(length, to.bits(), Zero)].map(|x| (Integer, x));
    call(b, &op.opcode.strip_prefix("G_")?.to_lowercase(), &arguments, &[])
}
