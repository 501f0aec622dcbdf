//! Sums, logic, products and quotients in general registers.

use mirtv_ir::Operand;

use super::Family;
use super::addresses::stack_object;
use super::emit::{operands, zero_register};
use super::immediates::{bit_pattern, extended, extension, immediate, scaled, shifted, twelve_bits};
use crate::edit::{Builder, Value};
use crate::legalize::Op;

const SUMS: &str = "G_ADD G_SUB G_PTR_ADD";
const LOGIC: &str = "G_AND G_OR G_XOR";
const SIZES: &str = "32|64";

/// Each opcode with the instruction that has the same operands. `?` stands for the size.
const DIRECT: [(&str, &str); 8] = [
    ("G_SDIV", "SDIV?r"),
    ("G_UDIV", "UDIV?r"),
    ("G_SMULH", "SMULHrr"),
    ("G_UMULH", "UMULHrr"),
    ("G_BSWAP", "REV?r"),
    ("G_BITREVERSE", "RBIT?r"),
    ("G_CTLZ", "CLZ?r"),
    ("G_CTLZ_ZERO_UNDEF", "CLZ?r"),
];

pub(super) const FAMILY: Family = Family {
    rules: &[
        ("select-multiply-add", SUMS, multiply_add),
        ("select-sum", SUMS, sum),
        ("select-logic", "G_AND G_OR G_XOR G_PTRMASK", logic),
        ("select-product", "G_MUL", product),
        ("select-integer", "G_SDIV G_UDIV G_SMULH G_UMULH G_BSWAP G_BITREVERSE G_CTLZ G_CTLZ_ZERO_UNDEF", direct),
    ],
    samples: &[
        ("G_ADD G_SUB G_AND G_OR G_XOR G_MUL G_SDIV G_UDIV", "%r:gpr(s$0) = OP %a:gpr(s$0), %b:gpr(s$0)", &[SIZES]),
        ("G_SMULH G_UMULH", "%r:gpr(s64) = OP %a:gpr(s64), %b:gpr(s64)", &[]),
        ("G_PTR_ADD G_PTRMASK", "%r:gpr(p0) = OP %a:gpr(p0), %b:gpr(s64)", &[]),
        ("G_BSWAP G_BITREVERSE G_CTLZ G_CTLZ_ZERO_UNDEF", "%r:gpr(s$0) = OP %a:gpr(s$0)", &[SIZES]),
        (
            "G_ADD G_SUB",
            "%c:gpr(s$0) = G_CONSTANT i$0 $1\n%r:gpr(s$0) = OP $2",
            &[SIZES, "0|4095|4096|4097|-1|-8192|-2147483648", "%a:gpr(s$0), %c|%c, %a:gpr(s$0)"],
        ),
        (
            LOGIC,
            "%c:gpr(s$0) = G_CONSTANT i$0 $1\n%r:gpr(s$0) = OP %a:gpr(s$0), %c",
            &[SIZES, "1|-1|-16|5|16711935|-2147483647|1431655765"],
        ),
        (
            "G_ADD G_SUB G_AND G_OR G_XOR",
            "%n:gpr(s64) = G_CONSTANT i64 $2\n%x:gpr(s$0) = $1 %b:gpr(s$0), %n\n%r:gpr(s$0) = OP %a:gpr(s$0), %x",
            &[SIZES, "G_SHL|G_LSHR|G_ASHR|G_ROTR", "1|31"],
        ),
        (
            LOGIC,
            "%n:gpr(s$0) = G_CONSTANT i$0 -1\n%x:gpr(s$0) = G_XOR %b:gpr(s$0), %n\n%r:gpr(s$0) = OP %x, %a:gpr(s$0)",
            &[SIZES],
        ),
        (
            "G_ADD G_SUB",
            "%x:gpr(s64) = $0 %b:gpr(s32)\n%n:gpr(s64) = G_CONSTANT i64 $1\n%y:gpr(s64) = G_SHL %x, %n
            %r:gpr(s64) = OP %a:gpr(s64), %y",
            &["G_ZEXT|G_SEXT", "0|4|5"],
        ),
        (
            "G_ADD G_SUB",
            "%m:gpr(s32) = G_CONSTANT i32 $0\n%x:gpr(s32) = $1\n%r:gpr(s32) = OP %a:gpr(s32), %x",
            &[
                "255;G_AND %b:gpr(s32), %m|65535;G_AND %b:gpr(s32), %m|0;G_SEXT_INREG %b:gpr(s32), 8|0;G_SEXT_INREG %b:gpr(s32), 16",
            ],
        ),
        ("G_ADD G_SUB", "%p:gpr(s$0) = G_MUL %b:gpr(s$0), %c:gpr(s$0)\n%r:gpr(s$0) = OP %a:gpr(s$0), %p", &[SIZES]),
        (
            "G_ZEXT G_SEXT",
            "%x:gpr(s64) = OP %b:gpr(s32)\n%y:gpr(s64) = OP %c:gpr(s32)\n%p:gpr(s64) = G_MUL %x, %y\n%r:gpr(s64) = $0",
            &["COPY %p|G_SUB %a:gpr(s64), %p"],
        ),
        (
            "G_PTR_ADD",
            "%s:gpr(p0) = G_FRAME_INDEX %stack.0\n%c:gpr(s64) = G_CONSTANT i64 $0\n%r:gpr(p0) = OP %s, %c",
            &["8|-8"],
        ),
    ],
};

/// An instruction's name, the letters of its form, and its inputs.
pub(super) type Form = (&'static str, &'static str, Vec<Operand>);

fn joined(first: Operand, rest: Vec<Operand>) -> Vec<Operand> {
    [first].into_iter().chain(rest).collect()
}

/// x + y or x - y, if y can be folded. Adding a negated constant gives the same flags as subtracting it, but for zero,
/// which never needs negating.
pub(super) fn folded_sum(b: &mut Builder, x: Value, y: Value, subtracts: bool) -> Option<Form> {
    let name = |subtracts| if subtracts { "SUB" } else { "ADD" };
    if let Some(number) = immediate(b, y) {
        let (subtracts, rest) = twelve_bits(b, number).map(|rest| (subtracts, rest)).or_else(|| {
            let negated = number.negated(b);
            let is_positive = negated.plus(b, -1).fits(b, &[i64::MAX as u64]);
            is_positive.then(|| twelve_bits(b, negated))?.map(|rest| (!subtracts, rest))
        })?;
        return Some((name(subtracts), "ri", joined(x.into(), rest)));
    }
    if let Some(rest) = extended(b, y) {
        return Some((name(subtracts), "rx", joined(x.into(), rest)));
    }
    shifted(b, y, false).map(|rest| (name(subtracts), "rs", joined(b.or_zero(x), rest)))
}

pub(super) fn any_sum(b: &mut Builder, x: Value, y: Value, subtracts: bool) -> Form {
    let folded = folded_sum(b, x, y, subtracts).or_else(|| if subtracts { None } else { folded_sum(b, y, x, false) });
    folded.unwrap_or_else(|| (if subtracts { "SUB" } else { "ADD" }, "rr", operands![b.or_zero(x), y]))
}

fn sum(b: &mut Builder, op: &Op) -> Option<()> {
    let [result, x, y] = op.registers()?;
    let size = b.general(result)?;
    if let Some(object) = stack_object(b, x)
        && let Some(offset) = immediate(b, y).and_then(|offset| scaled(b, offset, 0))
    {
        return b.give(result, "ADDXri", operands![object, offset, 0]);
    }
    let (name, form, inputs) = any_sum(b, x, y, op.opcode == "G_SUB");
    b.give(result, &format!("{name}{size}{form}"), inputs)
}

/// `names` are the instruction, and the one that first inverts `y`.
fn folded_logic(b: &mut Builder, [name, inverting]: [&'static str; 2], x: Value, y: Value) -> Option<Form> {
    if let Some(number) = b.number(y) {
        return match (name, number) {
            ("EOR", -1) => Some(("ORN", "rr", operands![zero_register(x.bits()), x])),
            _ => Some((name, "ri", operands![x, bit_pattern(number, x.bits())?])),
        };
    }
    if let Some([inverted, ones]) = b.made_of(y, "G_XOR")
        && b.number(ones) == Some(-1)
    {
        return Some((inverting, "rr", operands![x, inverted]));
    }
    shifted(b, y, true).map(|rest| (name, "rs", joined(x.into(), rest)))
}

pub(super) fn any_logic(b: &mut Builder, names: [&'static str; 2], x: Value, y: Value) -> Form {
    let folded = folded_logic(b, names, x, y).or_else(|| folded_logic(b, names, y, x));
    folded.unwrap_or_else(|| (names[0], "rr", operands![x, y]))
}

fn logic(b: &mut Builder, op: &Op) -> Option<()> {
    let [result, x, y] = op.registers()?;
    let names = match op.opcode {
        "G_OR" => ["ORR", "ORN"],
        "G_XOR" => ["EOR", "EON"],
        _ => ["AND", "BIC"],
    };
    let (size, (name, form, inputs)) = (b.general(result)?, any_logic(b, names, x, y));
    b.give(result, &format!("{name}{size}{form}"), inputs)
}

/// addend + x * y or addend - x * y, from 32-bit factors where both are extended alike.
fn accumulate(b: &mut Builder, result: Value, name: &str, [x, y]: [Value; 2], addend: Operand) -> Option<()> {
    let size = b.general(result)?;
    let mut word = |factor| extension(b, factor).filter(|found| found.bits == 32 && found.from.bits() == 32);
    match word(x).zip(word(y)).filter(|(x, y)| size == 'X' && x.signed == y.signed) {
        Some((x, y)) => {
            let opcode = format!("{}{name}Lrrr", if x.signed { 'S' } else { 'U' });
            b.give(result, &opcode, operands![x.from, y.from, addend])
        }
        None => b.give(result, &format!("{name}{size}rrr"), operands![x, y, addend]),
    }
}

fn product(b: &mut Builder, op: &Op) -> Option<()> {
    let [result, x, y] = op.registers()?;
    accumulate(b, result, "MADD", [x, y], zero_register(result.bits()))
}

fn multiply_add(b: &mut Builder, op: &Op) -> Option<()> {
    let [result, x, y] = op.registers::<3>().filter(|&[result, ..]| b.general(result).is_some())?;
    let subtracts = op.opcode == "G_SUB";
    let (addend, factors) = [(x, y), (y, x)][..2 - usize::from(subtracts)]
        .iter()
        .find_map(|&(addend, product)| Some((addend, b.is_only_use(product).then(|| b.made_of(product, "G_MUL"))??)))?;
    accumulate(b, result, if subtracts { "MSUB" } else { "MADD" }, factors, addend.into())
}

fn direct(b: &mut Builder, op: &Op) -> Option<()> {
    let (result, inputs) = (op.value(0)?, op.inputs());
    let (size, name) = (b.general(result)?, DIRECT.iter().find(|row| row.0 == op.opcode)?.1);
    (inputs.iter().all(|input| input.ty == result.ty) && (size == 'X' || name.contains('?'))).then_some(())?;
    b.give(result, &name.replace('?', &size.to_string()), inputs.into_iter().map(Into::into).collect())
}
