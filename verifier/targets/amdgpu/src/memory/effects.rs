//! Fences, barriers, messages, exports, interpolation and the like. Each is an event whose operands must agree.

use Kind::{PerLane, Query, Scalar};
use Place::{Immediate, Modified, Vector};
use mirtv_generic::atomics::{SINGLE_THREAD, fence_strength};
use mirtv_generic::control::{DEBUG_TRAP, TRAP};
use mirtv_machine::{Event, EventKind, Result, Step, Table, Value, unsupported};

use super::transfer::{sized, word};
use super::{inputs, unmodelled};
use crate::NO_EMULATOR;
use crate::chip::Chip;
use crate::float::Mode;
use crate::operands::with_signs;
use crate::registers::M0;

/// What the real instruction has for one of the intrinsic's operands. Indices count from its first operand that is
/// not a result.
#[derive(Clone, Copy)]
enum Place {
    Immediate(usize),
    Vector(usize),
    /// A float, after an operand for its modifiers.
    Modified(usize),
    /// `m0`, to which the intrinsic's operand is moved from the first active lane.
    M0,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    /// It always happens. Any result is the same in every lane.
    Scalar,
    /// It always happens, and each lane has its own result.
    PerLane,
    /// It only gives a result, which depends on other lanes or on state that is not modelled.
    Query,
}

/// An intrinsic, its instruction, and the places of its operands.
type Row = (&'static str, &'static str, Kind, &'static [Place]);

const NUMBER: &[Place] = &[Immediate(0)];
const MESSAGE: &[Place] = &[Immediate(0), Place::M0];
const ORDERED: &[Place] =
    &[Place::M0, Vector(0), Immediate(0), Immediate(0), Immediate(0), Immediate(0), Immediate(0), Immediate(0)];
const THREE_FLOATS: &[Place] = &[Modified(1), Modified(3), Modified(5)];

const ROWS: [Row; 24] = [
    ("s.sendmsg", "S_SENDMSG", Scalar, MESSAGE),
    ("s.sendmsghalt", "S_SENDMSGHALT", Scalar, MESSAGE),
    ("s.ttracedata", "S_TTRACEDATA", Scalar, &[Place::M0]),
    ("s.sleep", "S_SLEEP", Scalar, NUMBER),
    ("s.setprio", "S_SETPRIO", Scalar, NUMBER),
    ("s.sethalt", "S_SETHALT", Scalar, NUMBER),
    ("s.incperflevel", "S_INCPERFLEVEL", Scalar, NUMBER),
    ("s.decperflevel", "S_DECPERFLEVEL", Scalar, NUMBER),
    ("s.waitcnt", "S_WAITCNT", Scalar, NUMBER),
    ("s.getreg", "S_GETREG_B32", Scalar, NUMBER),
    ("s.memtime", "S_MEMTIME", Scalar, &[]),
    ("s.memrealtime", "S_MEMREALTIME", Scalar, &[]),
    ("s.dcache.inv", "S_DCACHE_INV", Scalar, &[]),
    ("s.dcache.wb", "S_DCACHE_WB", Scalar, &[]),
    ("s.barrier.signal", "S_BARRIER_SIGNAL_IMM", Scalar, NUMBER),
    ("s.barrier.wait", "S_BARRIER_WAIT", Scalar, NUMBER),
    ("wave.barrier", "WAVE_BARRIER", Scalar, &[]),
    ("sched.barrier", "SCHED_BARRIER", Scalar, NUMBER),
    ("lds.param.load", "LDS_PARAM_LOAD", Query, &[Immediate(1), Immediate(0), Place::M0]),
    ("lds.direct.load", "LDS_DIRECT_LOAD", Query, &[Place::M0]),
    ("interp.p1", "V_INTERP_P1_F32", Query, &[Vector(0), Immediate(2), Immediate(1), Place::M0]),
    ("interp.p2", "V_INTERP_P2_F32", Query, &[Vector(0), Vector(1), Immediate(3), Immediate(2), Place::M0]),
    ("interp.inreg.p10", "V_INTERP_P10_F32_inreg", Query, THREE_FLOATS),
    ("interp.inreg.p2", "V_INTERP_P2_F32_inreg", Query, THREE_FLOATS),
];

/// Intrinsics whose instructions have no row, and one of whose operands goes to `m0` all the same. Their indices mean nothing.
const WITH_M0: [(&str, Kind, &[Place]); 12] = [
    ("ds.ordered.add", PerLane, ORDERED),
    ("ds.ordered.swap", PerLane, ORDERED),
    ("ds.gws.init", Scalar, &[Vector(0), Place::M0]),
    ("ds.gws.barrier", Scalar, &[Vector(0), Place::M0]),
    ("ds.gws.sema.br", Scalar, &[Vector(0), Place::M0]),
    ("ds.gws.sema.v", Scalar, &[Place::M0]),
    ("ds.gws.sema.p", Scalar, &[Place::M0]),
    ("ds.gws.sema.release.all", Scalar, &[Place::M0]),
    ("ds.append", Scalar, &[Place::M0, Immediate(0)]),
    ("ds.consume", Scalar, &[Place::M0, Immediate(0)]),
    ("interp.p1.f16", Query, &[Vector(0), Immediate(0), Immediate(0), Immediate(0), Place::M0]),
    ("interp.p2.f16", Query, &[Vector(0), Vector(0), Immediate(0), Immediate(0), Immediate(0), Place::M0]),
];

pub(super) fn add_opcodes(table: &mut Table) {
    table.wrap("G_FENCE", |cx, _| fence(cx));
    table.add("ATOMIC_FENCE", NO_EMULATOR, fence);
    for (name, opcode, kind, places) in ROWS {
        table.add(format!("llvm.amdgcn.{name}"), NO_EMULATOR, move |cx| happen(cx, name, kind, places, false));
        table.add(opcode, NO_EMULATOR, move |cx| happen(cx, name, kind, places, true));
    }
    for (name, kind, places) in WITH_M0 {
        table.add(format!("llvm.amdgcn.{name}"), NO_EMULATOR, move |cx| happen(cx, name, kind, places, false));
    }
    for name in ["llvm.amdgcn.s.barrier", "S_BARRIER"] {
        // A group that is one wave has nobody to wait for.
        table.add(name, NO_EMULATOR, |cx| {
            let name = if inputs::largest_group(cx) <= cx.wave_size() { "wave.barrier" } else { "s.barrier" };
            happen(cx, name, Scalar, &[], true)
        });
    }
    for name in ["llvm.amdgcn.s.getpc", "S_GETPC_B64_pseudo"] {
        table.add(name, NO_EMULATOR, |cx| program_counter(cx, true));
    }
    table.add("S_GETPC_B64", NO_EMULATOR, |cx| program_counter(cx, false));
    table.add("S_TRAP", NO_EMULATOR, trap);
    add_exports(table);
}

/// gfx12's instruction gives 48 bits with zeros above them.
fn program_counter(cx: &mut Step, is_pseudo: bool) -> Result<()> {
    let address = cx.objects.label("the function's code", 64);
    cx.define(0, if Chip::of(cx.program).generation >= 12 { address.trunc(48).extend(64, is_pseudo) } else { address })
}

/// HSA's handler gives two of the numbers a meaning. Before gfx9 it also takes the queue's address, in implicit operands.
fn trap(cx: &mut Step) -> Result<()> {
    match cx.imm(0)? {
        _ if !cx.program.triple.contains("amdhsa") || cx.instruction.operands.len() > 1 => cx.opaque(),
        2 if Chip::of(cx.program).generation >= 9 => cx.trap(TRAP),
        3 => cx.pause(DEBUG_TRAP),
        _ => cx.opaque(),
    }
}

/// Scopes are numbered as the module first names them, so a fence must keep its number.
fn fence(cx: &mut Step) -> Result<()> {
    let (strength, scope) = (fence_strength(cx)?, cx.imm(1)?);
    if scope == SINGLE_THREAD {
        return Ok(());
    }
    cx.event(Event::new(EventKind::Atomic, format!("a fence in scope {scope}")).strength(strength)).map(drop)
}

fn happen(cx: &mut Step, name: &str, kind: Kind, places: &[Place], is_real: bool) -> Result<()> {
    let (first, mut name, mut operands) = (cx.instruction.defs, name.to_string(), Vec::new());
    if is_real && matches!(places, [Modified(_), ..]) && cx.imm(first + 6)? != 0 {
        return unsupported("a clamped interpolation");
    } else if is_real && matches!(places, [Modified(_), ..]) {
        // Its wait for parameters is checked with the other waits.
        cx.ignore_operands_from(first + 7);
    }
    for (position, &place) in places.iter().enumerate() {
        let index = |real: usize| first + if is_real { real } else { 1 + position };
        let value = match place {
            Immediate(at) => {
                name = format!("{name} {}", cx.imm(index(at))? as u32);
                continue;
            }
            Modified(at) if is_real => with_signs(word(cx, index(at))?, cx.imm_below(index(at) - 1, 2)?).into(),
            Vector(at) | Modified(at) => cx.value(index(at))?,
            Place::M0 if is_real => cx.read_unit(M0).into(),
            Place::M0 => {
                let value = sized(cx, index(0), 32)?;
                cx.first_lane(value)?
            }
        };
        operands.push(("an operand", Value { poison: value.poison | cx.tainted(value.bits).poison, ..value }));
    }
    if kind == Query && !unmodelled::is_used(cx)? {
        return cx.define_undef(0);
    }
    if kind == Query && name.starts_with("interp.p") && !name.contains(".f16") {
        // It reads only its own lane's parameters, which nothing writes.
        let mut arguments: Vec<_> = operands.into_iter().map(|(_, value)| cx.bits_of(value)).collect();
        arguments.extend([cx.lane_number(), cx.terms.int(8, Mode::of(cx)?.bits())]);
        return cx.define(0, cx.terms.apply(&name, 32, &arguments));
    } else if kind == Query {
        cx.approximate("what reads other lanes has no effect, and may be moved");
    }
    // It happens once for the lanes that come together, or takes its result from them.
    operands.extend(cx.company().map(|lanes| ("the set of active lanes", lanes.into())));
    let width = if first > 0 { cx.width(0)? } else { 0 };
    let Some(result) = unmodelled::effect(cx, &name, operands, width)? else { return Ok(()) };
    if kind == Scalar {
        cx.declare_uniform(result);
    }
    cx.define_value(0, result)
}

fn add_exports(table: &mut Table) {
    for (name, sources) in
        [("exp", 4), ("exp.f32", 4), ("exp.i32", 4), ("exp.compr", 2), ("exp.compr.v2f16", 2), ("exp.compr.v2i16", 2)]
    {
        table.add(format!("llvm.amdgcn.{name}"), NO_EMULATOR, move |cx| {
            let flags = [sources == 2, cx.imm(3 + sources)? != 0, cx.imm(4 + sources)? != 0];
            export(cx, cx.imm(1)?, cx.imm(2)?, 3, flags, None)
        });
    }
    table.add("llvm.amdgcn.exp.row", NO_EMULATOR, |cx| {
        let row = sized(cx, 8, 32).and_then(|row| cx.first_lane(row))?;
        export(cx, cx.imm(1)?, cx.imm(2)?, 3, [false, cx.imm(7)? != 0, false], Some(row))
    });
    for opcode in ["EXP", "EXP_DONE", "EXP_ROW", "EXP_ROW_DONE"] {
        table.add(opcode, NO_EMULATOR, move |cx| {
            let row = opcode.contains("ROW").then(|| cx.unit_value(M0));
            export(cx, cx.imm(0)?, cx.imm(7)?, 1, [cx.imm(6)? != 0, opcode.ends_with("DONE"), cx.imm(5)? != 0], row)
        });
    }
}

/// Sends the `enabled` channels, whose registers begin at operand `first`. Compressed, two channels share a register.
fn export<'a>(
    cx: &mut Step<'_, 'a>,
    target: i64,
    enabled: i64,
    first: usize,
    [is_compressed, is_last, has_mask]: [bool; 3],
    row: Option<Value<'a>>,
) -> Result<()> {
    let name =
        format!("an export to {target} of channels {enabled}, compr {is_compressed} done {is_last} vm {has_mask}");
    let name = if row.is_some() { name + ", in a row" } else { name };
    let mut event = Event::new(EventKind::Volatile, name).among(cx.company());
    event.args.extend(row.map(|row| ("the row", row)));
    // The registers of the other channels are not sent.
    cx.ignore_operands_from(first);
    for channel in (0..4).filter(|channel| enabled >> channel & 1 != 0) {
        event = event.arg("an exported value", sized(cx, first + (channel >> u32::from(is_compressed)), 32)?);
    }
    cx.event(event).map(drop)
}
