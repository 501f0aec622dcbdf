//! Ordered accesses, fences, and the atomic updates of the large system extension.

use mirtv_ir::{Operand, Ordering};

use super::Family;
use super::emit::{operands, zero_register};
use super::memory::{bytes_of, stored, zero_extending};
use crate::banks::aarch64::Bank;
use crate::edit::{Builder, Value};
use crate::legalize::Op;

const UPDATES: &str = "G_ATOMICRMW_XCHG G_ATOMICRMW_ADD G_ATOMICRMW_SUB G_ATOMICRMW_AND G_ATOMICRMW_OR G_ATOMICRMW_XOR \
    G_ATOMICRMW_MAX G_ATOMICRMW_MIN G_ATOMICRMW_UMAX G_ATOMICRMW_UMIN";
/// For each of [`UPDATES`], its instruction, and the one that first negates or inverts the operand.
const INSTRUCTIONS: [(&str, &str); 10] = [
    ("SWP", ""),
    ("LDADD", ""),
    ("LDADD", "SUB"),
    ("LDCLR", "ORN"),
    ("LDSET", ""),
    ("LDEOR", ""),
    ("LDSMAX", ""),
    ("LDSMIN", ""),
    ("LDUMAX", ""),
    ("LDUMIN", ""),
];
const MOVED: &str = "s32;s8|s32;s16|s32;s32|s64;s64";

pub(super) const FAMILY: Family = Family {
    rules: &[
        ("select-acquire", "G_LOAD G_ZEXTLOAD", acquire),
        ("select-release", "G_STORE", release),
        ("select-fence", "G_FENCE", fence),
        ("select-atomic-update", UPDATES, update),
        ("select-compare-and-swap", "G_ATOMIC_CMPXCHG", compare_and_swap),
    ],
    samples: &[
        ("G_LOAD", "%r:gpr($0) = OP %p:gpr(p0) :: (load $2 ($1))", &[MOVED, "monotonic|acquire|seq_cst"]),
        ("G_STORE", "OP %a:gpr($0), %p:gpr(p0) :: (store $2 ($1))", &[MOVED, "monotonic|release|seq_cst"]),
        ("G_FENCE", "OP $0, 1", &["4|5|6|7"]),
        (
            UPDATES,
            "%r:gpr($0) = OP %p:gpr(p0), %a:gpr($0) :: (load store $2 ($1))",
            &["s32;s8;monotonic|s32;s16;acquire|s32;s32;release|s64;s64;seq_cst"],
        ),
        (
            "G_ATOMIC_CMPXCHG",
            "%r:gpr($0) = OP %p:gpr(p0), %a:gpr($0), %b:gpr($0) :: (load store $2 ($1))",
            &[MOVED, "monotonic monotonic|release acquire|seq_cst seq_cst"],
        ),
    ],
};

/// The letter that ends the opcode, and the bytes moved.
fn size(op: &Op) -> Option<(char, u32)> {
    let bytes = bytes_of(op).filter(|_| op.access().is_some_and(|access| access.ordering.is_some()))?;
    Some((*['B', 'H', 'W', 'X'].get(bytes.ilog2() as usize)?, bytes))
}

fn access(b: &mut Builder, op: &Op, opcode: &str, operands: Vec<Operand>) -> Option<()> {
    b.emit(opcode, operands).memory.clone_from(&op.instruction.memory);
    Some(())
}

fn acquire(b: &mut Builder, op: &Op) -> Option<()> {
    let ([result, address], (letter, bytes)) = (op.registers()?, size(op)?);
    b.general(result)?;
    zero_extending(b, (result, bytes), |b, loaded| {
        access(b, op, &format!("LDAR{letter}"), operands![loaded.result(), address])
    })
}

fn release(b: &mut Builder, op: &Op) -> Option<()> {
    let ([value, address], (letter, bytes)) = (op.registers()?, size(op)?);
    let value = stored(b, value, bytes)?;
    access(b, op, &format!("STLR{letter}"), operands![value, address])
}

/// The operands are LLVM's numbers for the ordering, where 4 is acquire, and for the scope, where 1 is the system.
fn fence(b: &mut Builder, op: &Op) -> Option<()> {
    (op.imm(1)? == 1).then_some(())?;
    b.emit("DMB", operands![if op.imm(0)? == 4 { 0b1001 } else { 0b1011 }]);
    Some(())
}

/// Emits `name` with the letters for its ordering and size. `inputs` come before the address.
fn atomic(b: &mut Builder, op: &Op, name: &str, inputs: &[Value]) -> Option<()> {
    let (result, address, (letter, bytes), stated) = (op.value(0)?, op.value(1)?, size(op)?, op.access()?);
    b.target.processor(b.module, b.function()).has("lse").then(|| b.general(result))??;
    let has = |half| {
        let mut orderings = [stated.ordering, stated.failure_ordering].into_iter().flatten();
        orderings.any(|ordering| [half, Ordering::AcqRel, Ordering::SeqCst].contains(&ordering))
    };
    let order =
        [(Ordering::Acquire, "A"), (Ordering::Release, "L")].map(|(half, letter)| if has(half) { letter } else { "" });
    let inputs = inputs.iter().map(|&input| b.sized(input, (8 * bytes).max(32))).collect::<Option<Vec<_>>>()?;
    zero_extending(b, (result, bytes), |b, old| {
        let operands = [old.result()].into_iter().chain(inputs.into_iter().chain([address]).map(Into::into));
        access(b, op, &format!("{name}{}{letter}", order.concat()), operands.collect())
    })
}

fn update(b: &mut Builder, op: &Op) -> Option<()> {
    let (name, first) = UPDATES.split_whitespace().zip(INSTRUCTIONS).find(|row| row.0 == op.opcode)?.1;
    let mut operand = op.value(2)?;
    if !first.is_empty() {
        let opcode = format!("{first}{}rr", b.general(operand)?);
        operand = b.make((Bank::General, operand.ty), &opcode, operands![zero_register(operand.bits()), operand]);
    }
    atomic(b, op, name, &[operand])
}

fn compare_and_swap(b: &mut Builder, op: &Op) -> Option<()> {
    atomic(b, op, "CAS", &[op.value(2)?, op.value(3)?])
}
