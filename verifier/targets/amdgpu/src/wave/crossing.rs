//! Moving values between lanes.

use mirtv_generic::lanes::first_input;
use mirtv_ir::Operand;
use mirtv_machine::{Lane, Result, Step, Table, Value, unsupported};

use crate::NO_EMULATOR;

pub(super) fn add_opcodes(table: &mut Table) {
    for name in ["llvm.amdgcn.readfirstlane", "V_READFIRSTLANE_B32", "G_AMDGPU_READANYLANE"] {
        table.add(name, NO_EMULATOR, |cx| {
            let own = input(cx, 0)?;
            let first = if cx.is_scalar(first_input(cx)).unwrap_or(true) {
                cx.first_lane(own)?
            } else {
                cx.read_first_lane(own)
            };
            cx.define_value(0, first)
        });
    }
    for name in ["llvm.amdgcn.readlane", "V_READLANE_B32"] {
        table.add(name, NO_EMULATOR, |cx| {
            let (own, lane) = (input(cx, 0)?, uniform_input(cx, 1)?.as_lane());
            let read = cx.read_lane(own, lane.bits)?;
            cx.define_value(0, Value { poison: read.poison | lane.poison.repeat(read.width()), ..read })
        });
    }
    for name in ["llvm.amdgcn.writelane", "V_WRITELANE_B32"] {
        table.add(name, NO_EMULATOR, write_lane);
    }
    table.add("llvm.amdgcn.ballot", NO_EMULATOR, |cx| {
        let (own, width) = (cx.mask_lane(2)?, cx.width(0)?);
        let mask = cx.ballot_of(own);
        cx.define_value(0, mask.map(|bits| bits.zext(width)))
    });
    table.add("llvm.amdgcn.inverse.ballot", NO_EMULATOR, |cx| {
        let mask = uniform_input(cx, 0)?.map(|bits| bits.zext(cx.wave_size()));
        let own = cx.lane_of(mask);
        cx.define_value(0, own)
    });
    for size in [32, 64] {
        table.add(format!("S_INVERSE_BALLOT_U{size}"), NO_EMULATOR, |cx| {
            let mask = cx.mask(1)?;
            let mask = cx.first_lane(mask)?;
            cx.define_whole_mask(0, mask)
        });
    }
    table.add("llvm.amdgcn.wavefrontsize", NO_EMULATOR, |cx| cx.define_value(0, cx.terms.int(32, cx.wave_size())));
    for (half, first) in [("lo", 0), ("hi", 32)] {
        for name in [format!("llvm.amdgcn.mbcnt.{half}"), format!("V_MBCNT_{}_U32_B32_e64", half.to_uppercase())] {
            table.add(name, NO_EMULATOR, move |cx| count_lanes_below(cx, first));
        }
    }
}

/// An input by its place. An immediate has 32 bits.
fn input<'a>(cx: &mut Step<'_, 'a>, place: usize) -> Result<Value<'a>> {
    let index = first_input(cx) + place;
    if let Operand::Imm(value) = cx.operand(index)? { Ok(cx.terms.int(32, *value).into()) } else { cx.value(index) }
}

/// An input that goes in a scalar register, and so is the first lane's.
fn uniform_input<'a>(cx: &mut Step<'_, 'a>, place: usize) -> Result<Value<'a>> {
    let own = input(cx, place)?;
    cx.first_lane(own)
}

fn write_lane(cx: &mut Step) -> Result<()> {
    let (new, lane, old) = (uniform_input(cx, 0)?, uniform_input(cx, 1)?.as_lane(), input(cx, 2)?);
    if new.width() != old.width() {
        return unsupported("a lane write of another size");
    }
    let bits = cx.wave_size().ilog2();
    let written = Value::select(cx.lane_number().trunc(bits).equals(lane.bits.zext(bits)), new, old);
    cx.define_value(0, Value { poison: written.poison | lane.poison.repeat(old.width()), ..written })
}

/// Adds how many of the 32 lanes from `first` on are set in a mask and come before this one.
fn count_lanes_below(cx: &mut Step, first: u32) -> Result<()> {
    let (mask, sum) = (input(cx, 0)?.as_lane(), input(cx, 1)?.as_lane());
    let below = !cx.terms.ones(64).shl(cx.lane_number().zext(64));
    let count = (mask.bits.zext(32) & below.extract(first, 32)).count_ones();
    cx.define_value(0, Lane { bits: sum.bits.zext(32) + count.zext(32), poison: mask.poison | sum.poison })
}
