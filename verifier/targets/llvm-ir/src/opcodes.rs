//! The opcodes for what LLVM IR has and GlobalISel has not.

use mirtv_generic::fast_math::map_floats;
use mirtv_generic::float::perhaps_fused;
use mirtv_generic::lanes::{conditions, define_moved, each_lane, lane_bits, require, scalar};
use mirtv_machine::outlining::LINK_REGISTER;
use mirtv_machine::translation::{CALL, RETURN, TAIL_CALL};
use mirtv_machine::{Check, Origin, Result, Step, Table, Value};
use mirtv_term::Term;

/// `%0 = IR_POISON`.
pub(crate) const POISON: &str = "IR_POISON";
/// `%1 = IR_POISON_UNLESS %0, %condition`, lane by lane.
pub(crate) const POISON_UNLESS: &str = "IR_POISON_UNLESS";
/// `%0 = IR_UNDEF` is an `undef` that something is computed from.
pub(crate) const UNDEF: &str = "IR_UNDEF";
/// `%1 = IR_ONCE %0` is one use of its operand. Undef bits get a value, and poison stays.
pub(crate) const ONCE: &str = "IR_ONCE";
/// `IR_NOUNDEF %0` is undefined if any of its operand is poison or `undef`.
pub(crate) const NOUNDEF: &str = "IR_NOUNDEF";
/// `IR_ASSUME %condition`.
pub(crate) const ASSUME: &str = "IR_ASSUME";
pub(crate) const UNREACHABLE: &str = "IR_UNREACHABLE";
/// `IR_SWITCH %0, %bb.1, 3, 4, %bb.2, 7` goes to the block whose numbers include its operand, if there is one.
pub(crate) const SWITCH: &str = "IR_SWITCH";
/// `IR_DEREFERENCEABLE %pointer, 16` says that so many bytes may be read.
pub(crate) const DEREFERENCEABLE: &str = "IR_DEREFERENCEABLE";
pub(crate) const FMULADD: &str = "IR_FMULADD";
/// `%1 = IR_PIECE %0, stride, low, bits` takes some bits of a value whose lanes are `stride` apart. The rest is poison.
pub(crate) const PIECE: &str = "IR_PIECE";
/// `%2 = IR_JOIN stride, %0, %1` gives the value that has these pieces.
pub(crate) const JOIN: &str = "IR_JOIN";

const COMPILED: Check = Check::Untestable("it stands for LLVM IR, whose tests compare whole functions");

pub fn add_opcodes(table: &mut Table) {
    table.add(POISON, COMPILED, |cx| cx.define_value(0, poison(cx, cx.width(0)?)));
    table.add(POISON_UNLESS, COMPILED, |cx| {
        each_lane(cx, |_, [value, holds]| Ok([value.poison_if(holds.poison | !holds.bits)]))
    });
    table.add(UNDEF, COMPILED, |cx| {
        cx.approximate("what is computed from `undef` may be another value at each use");
        cx.define_undef(0)
    });
    table.add(ONCE, COMPILED, |cx| cx.value(1).and_then(|value| cx.define_value(0, value)));
    table.add(NOUNDEF, COMPILED, |cx| {
        let is_undef = cx.terms.truth(cx.origin(0)? == Origin::Undef);
        let is_poison = if is_undef.is_ones() { is_undef } else { cx.value(0)?.poison.nonzero() };
        cx.undefined_if(is_poison, "poison or `undef` where `noundef` forbids it")
    });
    table.add(ASSUME, COMPILED, |cx| {
        let holds = conditions(cx, 0)?[0];
        cx.undefined_if(holds.poison | !holds.bits, "a false assumption")
    });
    table.add(UNREACHABLE, COMPILED, |cx| cx.undefined_if(cx.terms.truth(true), "reaching `unreachable`"));
    table.add(SWITCH, COMPILED, switch);
    table.add(DEREFERENCEABLE, COMPILED, |cx| {
        let pointer = cx.pointer_operand(0)?;
        cx.touch(pointer, pointer.address.bits.like(cx.imm(1)?), false).map(drop)
    });
    table.add(FMULADD, COMPILED, |cx| map_floats(cx, perhaps_fused));
    table.add(PIECE, COMPILED, piece);
    table.add(JOIN, COMPILED, join);
    table.add(CALL, COMPILED, |cx| cx.call(0, cx.program.model.isa.pointer_bits(), false));
    table.add(TAIL_CALL, COMPILED, |cx| {
        cx.move_arguments(cx.imm(1)?)?;
        cx.call(0, cx.program.model.isa.pointer_bits(), true)
    });
    table.add(RETURN, COMPILED, |cx| {
        let address = cx.register_value(cx.program.register(LINK_REGISTER)?);
        cx.ret(Some(address.as_lane()))
    });
}

fn poison<'a>(cx: &Step<'_, 'a>, bits: u32) -> Value<'a> {
    Value { bits: cx.terms.zero(bits), poison: !cx.terms.zero(bits) }
}

/// `value`, with poison above it up to `bits`.
fn padded<'a>(cx: &Step<'_, 'a>, value: Value<'a>, bits: u32) -> Value<'a> {
    if bits > value.width() { Value::concat(&[value, poison(cx, bits - value.width())]) } else { value }
}

fn piece(cx: &mut Step) -> Result<()> {
    let (value, lane) = (cx.value(1)?, lane_bits(cx, 1)?);
    let [stride, low, bits] = [cx.imm(2)?, cx.imm(3)?, cx.imm(4)?].map(|number| number as u32);
    let lanes = (0..value.width()).step_by(lane as usize).map(|at| padded(cx, value.extract(at, lane), stride));
    let whole = padded(cx, Value::concat(&lanes.collect::<Vec<_>>()), low + bits);
    cx.define_value(0, padded(cx, whole.extract(low, bits), cx.width(0)?))
}

fn join(cx: &mut Step) -> Result<()> {
    let (stride, lane, count) = (cx.imm(1)? as u32, lane_bits(cx, 0)?, cx.ty(0)?.lanes());
    let pieces = (2..cx.explicit_operands()).map(|index| cx.value(index)).collect::<Result<Vec<_>>>()?;
    let whole = Value::concat(&pieces);
    require(cx, (count - 1) * stride + lane <= whole.width())?;
    let lanes: Vec<_> = (0..count).map(|index| whole.extract(index * stride, lane)).collect();
    define_moved(cx, 0, Value::concat(&lanes))
}

fn switch<'a>(cx: &mut Step<'_, 'a>) -> Result<()> {
    let (tested, mut cases) = (scalar(cx, 0)?, Vec::<(_, Vec<Term<'a>>)>::new());
    cx.undefined_if(tested.poison, "a branch on poison")?;
    for index in 1..cx.explicit_operands() {
        match (cx.operand(index)?, cases.last_mut()) {
            (mirtv_ir::Operand::Int { bits, value }, Some((_, tests))) if *bits == tested.bits.width() => {
                tests.push(tested.bits.equals(cx.terms.constant(mirtv_term::Bits::from_big(*bits, value.clone()))));
            }
            _ => cases.push((cx.target_block(index)?, Vec::new())),
        }
    }
    cases.into_iter().try_for_each(|(to, tests)| cx.branch_on(cx.terms.any(tests).into(), to))
}
