//! Moving lanes about.

use mirtv_ir::Operand;
use mirtv_machine::{Lane, Origin, Result, Step, Table, malformed};

use crate::lanes::{any_poison, at_least, conditions, lane_bits, lane_count, require, same_types, scalar};
use crate::{intrinsic, ir};

pub(super) fn add_opcodes(table: &mut Table) {
    table.add("G_EXTRACT_VECTOR_ELT", ir("e=v,x", "extractelement"), extract_element);
    table.add("G_INSERT_VECTOR_ELT", ir("v=v,e,x", "insertelement"), insert_element);
    table.add("G_SHUFFLE_VECTOR", ir("v=v,v,mask", "shufflevector"), shuffle);
    table.add("G_VECTOR_COMPRESS", intrinsic("v=v,b,v", "experimental.vector.compress"), compress);
}

/// A lane number of operand 1, poison if there is no such lane. It keeps only the bits that tell lanes apart, as
/// lowering through the stack does.
fn lane_number<'a>(cx: &mut Step<'_, 'a>, index: usize) -> Result<Lane<'a>> {
    let (count, number) = (lane_count(cx, 1)?, scalar(cx, index)?);
    let used = count.next_power_of_two().ilog2().max(1);
    Ok(number.map(|bits| bits.zext(used)).poison_if(at_least(number.bits, count)))
}

/// A result that is wider than the element has unspecified high bits.
fn extract_element(cx: &mut Step) -> Result<()> {
    require(cx, lane_count(cx, 0)? == 1 && cx.width(0)? >= lane_bits(cx, 1)?)?;
    let (lanes, number) = (cx.lanes(1)?, lane_number(cx, 2)?);
    let (bits, poison): (Vec<_>, Vec<_>) = lanes.iter().map(|lane| (lane.bits, lane.poison)).unzip();
    let [bits, poison] = [bits, poison].map(|all| number.bits.index_into(&all[..all.len() - 1], all[all.len() - 1]));
    let bits = cx.any_extend(bits, cx.width(0)?);
    cx.define_value(0, Lane { bits, poison: poison | number.poison })
}

/// An element that is wider than the lanes is truncated.
fn insert_element(cx: &mut Step) -> Result<()> {
    let bits = lane_bits(cx, 0)?;
    same_types(cx, 0, [1])?;
    require(cx, cx.width(2)? >= bits)?;
    let (lanes, element, number) = (cx.lanes(1)?, scalar(cx, 2)?.map(|all| all.trunc(bits)), lane_number(cx, 3)?);
    let place = |(at, old)| Lane::select(number.bits.equals(number.bits.like(at)), element, old);
    cx.define_lanes(0, (0u32..).zip(lanes).map(place).map(|lane| lane.poison_if(number.poison)))
}

fn shuffle(cx: &mut Step) -> Result<()> {
    let Operand::ShuffleMask(mask) = cx.operand(3)? else { return malformed("G_SHUFFLE_VECTOR has no mask") };
    let (bits, count) = (lane_bits(cx, 1)?, lane_count(cx, 1)?);
    same_types(cx, 1, [2])?;
    require(cx, lane_bits(cx, 0)? == bits && mask.iter().flatten().all(|&from| from < 2 * count))?;
    let mut sources = Vec::new();
    for index in [1, 2] {
        let is_undef = cx.origin(index)? == Origin::Undef;
        sources.push(if is_undef { None } else { Some(cx.value(index)?) });
    }
    let lanes: Vec<_> = mask
        .iter()
        .map(|from| match from.and_then(|from| Some((sources[(from / count) as usize]?, from % count))) {
            Some((source, at)) => source.extract(at * bits, bits).as_lane(),
            None => cx.choose(bits).into(),
        })
        .collect();
    cx.define_lanes(0, lanes)
}

/// The chosen lanes move to the front, and the last operand fills the rest.
fn compress(cx: &mut Step) -> Result<()> {
    same_types(cx, 0, [1, 3])?;
    require(cx, lane_count(cx, 2)? == lane_count(cx, 0)?)?;
    let (lanes, mask, mut result) = (cx.lanes(1)?, conditions(cx, 2)?, cx.lanes(3)?);
    let mut next = cx.terms.zero(lanes.len().ilog2() + 1);
    for (seen, (&lane, chosen)) in lanes.iter().zip(&mask).enumerate() {
        for (at, place) in result.iter_mut().enumerate().take(seen + 1) {
            *place = Lane::select(chosen.bits & next.equals(next.like(at as u64)), lane, *place);
        }
        next = next + chosen.bits.zext(next.width());
    }
    let poison = any_poison(&mask);
    cx.define_lanes(0, result.into_iter().map(|lane| lane.poison_if(poison)))
}
