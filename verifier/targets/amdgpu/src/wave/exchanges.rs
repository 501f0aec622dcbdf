//! Operations that reach lanes which `exec` may not show: DPP, permutes, whole-wave and whole-quad mode, and kills.
//!
//! Each is an event, the same for the intrinsic and for its instruction, whose operands must agree in every active lane.

use Input::{Setting, Sum, Truth, Zero};
use mirtv_generic::lanes::first_input;
use mirtv_ir::{Operand, Reg, RegFlags};
use mirtv_machine::{Event, EventKind, Result, Step, Table, Value, unsupported};

use crate::NO_EMULATOR;

/// What to make of an input, which is counted from the first.
#[derive(Clone, Copy)]
enum Input {
    Value(usize),
    Truth(usize),
    /// An immediate of this many bits.
    Setting(usize, u32),
    /// A register plus an immediate.
    Sum(usize, usize),
    /// An immediate that the intrinsic cannot set.
    Zero(usize),
}

const FIRST: Input = Input::Value(0);
const SECOND: Input = Input::Value(1);
const DPP: &[Input] = &[FIRST, SECOND, Setting(2, 16), Setting(3, 4), Setting(4, 4), Setting(5, 1)];

/// Each event, and the opcodes that make it.
type Exchange = (&'static str, &'static [(&'static str, &'static [Input])]);

const EXCHANGES: [Exchange; 13] = [
    (
        "whole-wave mode",
        &[("llvm.amdgcn.wwm", &[FIRST]), ("llvm.amdgcn.strict.wwm", &[FIRST]), ("STRICT_WWM", &[FIRST])],
    ),
    ("whole-quad mode", &[("llvm.amdgcn.wqm", &[FIRST]), ("WQM", &[FIRST])]),
    ("soft whole-quad mode", &[("llvm.amdgcn.softwqm", &[FIRST]), ("SOFT_WQM", &[FIRST])]),
    ("strict whole-quad mode", &[("llvm.amdgcn.strict.wqm", &[FIRST]), ("STRICT_WQM", &[FIRST])]),
    (
        "a value for inactive lanes",
        &[
            ("llvm.amdgcn.set.inactive", &[FIRST, SECOND]),
            ("V_SET_INACTIVE_B32", &[Zero(0), SECOND, Zero(2), Input::Value(3)]),
        ],
    ),
    (
        "a DPP move",
        &[
            ("llvm.amdgcn.update.dpp", DPP),
            ("llvm.amdgcn.mov.dpp", &[FIRST, FIRST, Setting(1, 16), Setting(2, 4), Setting(3, 4), Setting(4, 1)]),
            ("V_MOV_B32_dpp", DPP),
            ("V_MOV_B64_DPP_PSEUDO", DPP),
        ],
    ),
    (
        "a swizzle",
        &[("llvm.amdgcn.ds.swizzle", &[FIRST, Setting(1, 16)]), ("DS_SWIZZLE_B32", &[FIRST, Setting(1, 16), Zero(2)])],
    ),
    ("a permute", &[("llvm.amdgcn.ds.permute", &[FIRST, SECOND]), ("DS_PERMUTE_B32", &[Sum(0, 2), SECOND])]),
    ("a backward permute", &[("llvm.amdgcn.ds.bpermute", &[FIRST, SECOND]), ("DS_BPERMUTE_B32", &[Sum(0, 2), SECOND])]),
    ("a kill", &[("llvm.amdgcn.kill", &[Truth(0)]), ("SI_KILL_I1_PSEUDO", &[Truth(0), Zero(1)])]),
    ("a demotion", &[("llvm.amdgcn.wqm.demote", &[Truth(0)]), ("SI_DEMOTE_I1", &[Truth(0), Zero(1)])]),
    ("a test for a lane that began live", &[("llvm.amdgcn.ps.live", &[]), ("SI_PS_LIVE", &[])]),
    ("a test for a live lane", &[("llvm.amdgcn.live.mask", &[]), ("SI_LIVE_MASK", &[])]),
];

pub(super) fn add_opcodes(table: &mut Table) {
    for (event, opcodes) in EXCHANGES {
        for &(opcode, inputs) in opcodes {
            table.add(opcode, NO_EMULATOR, move |cx| exchange(cx, event, inputs));
        }
    }
    table.wrap("V_SET_INACTIVE_B32", |cx, event| {
        if is_unset(cx, SAVED_EXEC)? {
            cx.ignore_operands_from(SAVED_EXEC);
            return event(cx);
        }
        let (was_active, own, other) = (cx.read_mask(SAVED_EXEC)?, read(cx, SECOND)?, read(cx, Input::Value(3))?);
        own.zip(other).map_or(Ok(()), |(own, other)| cx.define_value(0, Value::select(was_active, own, other)))
    });
}

/// The operand of `V_SET_INACTIVE_B32` that is undefined until `si-wqm` switches every lane on. From then on it has the
/// lanes that were active before, and the instruction only chooses by it.
const SAVED_EXEC: usize = 5;

fn is_unset(cx: &Step, index: usize) -> Result<bool> {
    let operand = cx.reg(index)?;
    let definition = if let Reg::Virtual(register) = operand.reg { cx.program.definition(register) } else { None };
    Ok(operand.flags.contains(RegFlags::UNDEF) || definition.is_some_and(|it| it.opcode == "IMPLICIT_DEF"))
}

fn read<'a>(cx: &mut Step<'_, 'a>, input: Input) -> Result<Option<Value<'a>>> {
    let first = first_input(cx);
    Ok(Some(match input {
        Input::Value(place) if let Operand::Imm(value) = cx.operand(first + place)? => cx.terms.int(32, *value).into(),
        Input::Value(place) => cx.value(first + place)?,
        Truth(place) => cx.mask_lane(first + place)?.into(),
        Setting(place, bits) => cx.terms.int(bits, cx.imm(first + place)?).into(),
        Sum(base, offset) => {
            let offset = cx.imm(first + offset)?;
            cx.value(first + base)?.as_lane().map(|base| base.plus(offset)).into()
        }
        Zero(place) if cx.imm(first + place)? == 0 => return Ok(None),
        Zero(_) => return unsupported(format!("{} with a modifier", cx.instruction.opcode)),
    }))
}

/// The result of one that has no inputs is a lane mask.
fn exchange(cx: &mut Step, name: &str, inputs: &[Input]) -> Result<()> {
    cx.approximate("what inactive lanes do is not modelled");
    let mut event = Event::new(EventKind::Volatile, name);
    for &input in inputs {
        event.args.extend(read(cx, input)?.map(|value| ("an operand", value)));
    }
    match (cx.instruction.defs, inputs) {
        (0, _) => cx.event(event).map(drop),
        (_, []) => {
            let live = cx.event(event.result(1))?[0];
            cx.define_mask(0, live)
        }
        // A change of mode passes its value on.
        (_, [_]) => {
            let value = event.args[0].1;
            let event = event.among(cx.neighbours());
            cx.event(event)?;
            cx.define_value(0, value)
        }
        _ => {
            let event = event.among(cx.company());
            let result = cx.event(event.result(cx.width(0)?))?[0];
            cx.define_value(0, result)
        }
    }
}
