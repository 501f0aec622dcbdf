//! Branches, phis and traps.

use mirtv_ir::{Operand, Predicate, RegFlags};

use super::Family;
use super::conditions::{FLOAT_PREDICATES, INTEGER_PREDICATES, comparison_of, test};
use super::emit::{operands, reads_flags};
use super::immediates::low_bits;
use crate::banks::aarch64::Bank;
use crate::edit::{Builder, Value, operand};
use crate::legalize::Op;
use crate::types::S64;

/// Around the instructions that define `%c`.
macro_rules! branching {
    ($condition:literal) => {
        concat!(
            "bb.0:\n",
            $condition,
            "\nG_BRCOND %c:gpr(s32), %bb.2\nG_BR %bb.1
            bb.1:\n%n:gpr(s32) = G_CONSTANT i32 7
            bb.2:\n%r:gpr(s32) = G_PHI %i:gpr(s32), %bb.0, %n, %bb.1"
        )
    };
}

pub(super) const FAMILY: Family = Family {
    rules: &[
        ("select-phi", "G_PHI", |b, op| renamed(b, op, "PHI")),
        ("select-jump", "G_BR", |b, op| renamed(b, op, "B")),
        ("select-table-jump", "G_BRJT", table_jump),
        ("select-register-branch", "G_BRCOND", register_branch),
        ("select-branch", "G_BRCOND", branch),
        ("select-trap", "G_TRAP G_DEBUGTRAP G_UBSANTRAP", trap),
    ],
    samples: &[
        ("G_BRCOND", branching!(""), &[]),
        ("G_ICMP", branching!("%c:gpr(s32) = OP intpred($0), %a:gpr(s64), %b:gpr(s64)"), &[INTEGER_PREDICATES]),
        ("G_FCMP", branching!("%c:gpr(s32) = OP floatpred($0), %a:fpr(s32), %b:fpr(s32)"), &[FLOAT_PREDICATES]),
        (
            "G_ICMP",
            branching!("%k:gpr(s$0) = G_CONSTANT i$0 $1\n%c:gpr(s32) = OP intpred($2), %a:gpr(s$0), %k"),
            &["32|64", "0;eq|0;ne|0;slt|0;sge|-1;sgt|-1;sle"],
        ),
        (
            "G_ICMP",
            branching!(
                "%m:gpr(s$0) = G_CONSTANT i$0 $1\n%x:gpr(s$0) = G_AND %a:gpr(s$0), %m\n%k:gpr(s$0) = G_CONSTANT i$0 0
                %c:gpr(s32) = OP intpred($2), %x, %k"
            ),
            &["32;1|32;-2147483648|32;6|64;2147483648|64;4294967296", "eq|ne"],
        ),
        ("G_AND G_XOR", branching!("%m:gpr(s32) = G_CONSTANT i32 1\n%c:gpr(s32) = OP %a:gpr(s32), %m"), &[]),
        (
            "G_BRJT",
            "bb.0:\nsuccessors: %bb.1, %bb.2\n%t:gpr(p0) = G_JUMP_TABLE %jump-table.0\nOP %t, %jump-table.0, %i:gpr(s64)
            bb.1:\n%n:gpr(s32) = G_CONSTANT i32 7
            bb.2:\n%r:gpr(s32) = G_PHI %a:gpr(s32), %bb.0, %n, %bb.1",
            &[],
        ),
        ("G_TRAP G_DEBUGTRAP", "OP", &[]),
        ("G_UBSANTRAP", "OP $0", &["0|255"]),
    ],
};

fn renamed(b: &mut Builder, op: &Op, opcode: &str) -> Option<()> {
    b.emit(opcode, op.instruction.operands.clone());
    Some(())
}

fn table_jump(b: &mut Builder, op: &Op) -> Option<()> {
    let ([table, index], name) = (op.registers()?, op.instruction.operands.get(1)?);
    (b.general(index)? == 'X').then_some(())?;
    let [destination, scratch] = [(); 2].map(|()| b.temporary(Bank::General, S64));
    let early = |value: Value| operand(value.register, RegFlags::DEF | RegFlags::EARLY_CLOBBER);
    b.emit("JumpTableDest32", operands![early(destination), early(scratch), table, index, name.clone()]);
    b.emit("BR", operands![destination]);
    Some(())
}

/// What a branch can test with no flags.
enum Test {
    Whole(Value),
    Bit(Value, u32),
}

/// `value != 0`
fn nonzero(b: &mut Builder, value: Value) -> Option<Test> {
    let Some([x, mask]) = b.made_of(value, "G_AND") else { return Some(Test::Whole(value)) };
    let mask = b.number(mask).map(|mask| low_bits(mask, x.bits())).filter(|mask| mask.is_power_of_two())?;
    Some(Test::Bit(x, mask.ilog2()))
}

/// A truth value as a test, and whether it is true when the tested bits are not zero.
fn register_test(b: &mut Builder, truth: Value) -> Option<(Test, bool)> {
    let Some((predicate, [x, y])) = comparison_of(b, truth) else {
        return match b.made_of(truth, "G_XOR") {
            Some([x, one]) if b.number(one) == Some(1) => Some((Test::Bit(x, 0), false)),
            _ => Some((nonzero(b, truth)?, true)),
        };
    };
    let sign = Test::Bit(x, x.bits() - 1);
    match (predicate, b.number(y)?) {
        (Predicate::Eq | Predicate::Ne, 0) => Some((nonzero(b, x)?, predicate == Predicate::Ne)),
        (Predicate::Slt, 0) | (Predicate::Sle, -1) => Some((sign, true)),
        (Predicate::Sge, 0) | (Predicate::Sgt, -1) => Some((sign, false)),
        _ => None,
    }
}

fn register_branch(b: &mut Builder, op: &Op) -> Option<()> {
    let (to, (test, if_set)) = (op.instruction.operands.get(1)?.clone(), register_test(b, op.value(0)?)?);
    let outcome = if if_set { "NZ" } else { "Z" };
    match test {
        Test::Whole(x) => b.emit(&format!("CB{outcome}{}", b.general(x)?), operands![x, to]),
        Test::Bit(x, bit) => {
            let x = b.sized(x, if bit < 32 { 32 } else { 64 })?;
            b.emit(&format!("TB{outcome}{}", b.general(x)?), operands![x, bit, to])
        }
    };
    Some(())
}

/// A condition that never holds keeps its edge, as a test of the zero register.
fn branch(b: &mut Builder, op: &Op) -> Option<()> {
    let (to, condition): (&Operand, _) = (op.instruction.operands.get(1)?, test(b, op.value(0)?)?);
    if condition.is_empty() {
        b.emit("CBNZW", operands![super::emit::zero_register(32), to.clone()]);
    }
    for code in condition {
        b.emit("Bcc", operands![code, to.clone(), reads_flags()]);
    }
    Some(())
}

/// The numbers are those that the system gives these meanings.
fn trap(b: &mut Builder, op: &Op) -> Option<()> {
    let number = match op.opcode {
        "G_TRAP" => 1,
        "G_DEBUGTRAP" => 0xf000,
        _ => 0x5500 | (op.imm(0)? & 0xff),
    };
    b.emit("BRK", operands![number]);
    Some(())
}
