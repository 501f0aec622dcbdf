//! Gathering bytes from a few registers, with one permuting instruction if there is one, and else with TBL.

use mirtv_ir::{Operand, Type};

use super::registers::{COUNTS, arrangement, bytes_of, filled, imm, is_register};
use crate::edit::{Builder, Value};
use crate::legalize::Op;
use crate::select::Family;
use crate::types::Shape;

const SHUFFLE: &str = "%r:fpr($0) = OP %a:fpr($0), %b:fpr($0), shufflemask($1)";

pub(super) const FAMILY: Family = Family {
    rules: &[
        ("select-splat", "G_SHUFFLE_VECTOR", splat),
        ("select-shuffle", "G_SHUFFLE_VECTOR", shuffle),
        ("select-concatenation", "G_CONCAT_VECTORS", concatenate),
    ],
    samples: &[
        (
            "G_SHUFFLE_VECTOR",
            SHUFFLE,
            &[
                "<4 x s16>|<4 x s32>",
                "0,4,1,5|2,6,3,7|0,2,4,6|5,7,1,3|0,4,2,6|1,5,3,7|1,0,3,2|3,2,1,0|1,2,3,4|7,0,1,2|2,2,undef,2|5,5,5,5
                |0,1,7,3|2,3,2,3|0,undef,2,3|4,5,6,7|0,0,1,1|0,1,4,5|undef,undef,undef,undef|3,0,0,1|7,2,undef,4",
            ],
        ),
        ("G_SHUFFLE_VECTOR", SHUFFLE, &["<2 x s32>|<2 x s64>|<2 x p0>", "1,0|0,2|1,2|3,3|0,3"]),
        (
            "G_SHUFFLE_VECTOR",
            SHUFFLE,
            &["<8 x s8>|<8 x s16>", "1,0,3,2,5,4,7,6|7,6,5,4,3,2,1,0|0,2,4,6,8,10,12,14|0,3,6,9,12,15,undef,1"],
        ),
        ("G_SHUFFLE_VECTOR", SHUFFLE, &["<16 x s8>", "15,14,13,12,11,10,9,8,7,6,5,4,3,2,1,0"]),
        (
            "G_SHUFFLE_VECTOR",
            "%i:gpr(s64) = G_CONSTANT i64 1
            %v:fpr($0) = G_INSERT_VECTOR_ELT %a:fpr($0), %e:$1(s32), %i
            %r:fpr($0) = OP %v, %a, shufflemask(1, 1, undef, 1)",
            &["<4 x s32>;fpr|<4 x s32>;gpr|<4 x s16>;gpr"],
        ),
        ("G_CONCAT_VECTORS", "%r:fpr($0) = OP %a:fpr($1), %b:fpr($1)", &["<16 x s8>;<8 x s8>|<4 x s32>;<2 x s32>"]),
        (
            "G_CONCAT_VECTORS",
            "%x:fpr($1) = G_TRUNC %a:fpr($2)\n%y:fpr($1) = G_TRUNC %b:fpr($2)\n%r:fpr($0) = OP %x, %y",
            &["<16 x s8>;<8 x s8>;<8 x s16>|<8 x s16>;<4 x s16>;<4 x s32>|<4 x s32>;<2 x s32>;<2 x s64>"],
        ),
    ],
};

/// A register, and a byte of it. `None` where any will do.
pub(super) type Origin = Option<(Value, u32)>;

/// An instruction that moves lanes of one or two registers.
struct Permutation {
    opcode: String,
    /// `Ok` numbers an input, and `Err` is an immediate.
    operands: Vec<Result<usize, u32>>,
    /// For each byte of the result, which byte of the two inputs it is.
    picks: Vec<u32>,
}

/// The permutations of registers of `bits` bits, those of wider lanes first.
fn permutations(bits: u32) -> Vec<Permutation> {
    let mut all = Vec::new();
    for lane in [64, 32, 16, 8].into_iter().filter(|&lane| lane < bits) {
        let (count, size, shape) = (bits / lane, lane / 8, arrangement(filled(bits, lane)));
        let mut add = |opcode: String, operands: &[Result<usize, u32>], pick: &dyn Fn(u32) -> u32| {
            let picks = (0..bits / 8).map(|byte| pick(byte / size) * size + byte % size).collect();
            all.push(Permutation { opcode, operands: operands.into(), picks });
        };
        for (half, name) in [(0, '1'), (1, '2')] {
            add(format!("ZIP{name}{shape}"), &[Ok(0), Ok(1)], &|at| (half * count + at) / 2 + at % 2 * count);
            add(format!("UZP{name}{shape}"), &[Ok(0), Ok(1)], &|at| 2 * at + half);
            add(format!("TRN{name}{shape}"), &[Ok(0), Ok(1)], &|at| (at & !1) + half + at % 2 * count);
        }
        for group in [16, 32, 64].into_iter().filter(|&group| group > lane) {
            add(format!("REV{group}{shape}"), &[Ok(0)], &|at| at ^ (group / lane - 1));
        }
        for from in (0..count).filter(|_| bits == 128) {
            add(format!("DUP{shape}lane"), &[Ok(0), Err(from)], &|_| from);
            for to in 0..count {
                let pick = |at| if at == to { count + from } else { at };
                add(format!("INSvi{lane}lane"), &[Ok(0), Err(to), Ok(1), Err(from)], &pick);
            }
        }
        for first in (1..count).filter(|_| lane == 8) {
            add(format!("EXT{shape}"), &[Ok(0), Ok(1), Err(first)], &|at| first + at);
        }
    }
    all
}

/// The different registers that bytes come from.
pub(super) fn sources(origins: &[Origin]) -> Vec<Value> {
    let mut sources = Vec::new();
    for &(source, _) in origins.iter().flatten() {
        sources.extend((!sources.contains(&source)).then_some(source));
    }
    sources
}

impl Permutation {
    /// The inputs from which it gives `origins`.
    fn inputs(&self, origins: &[Origin]) -> Option<[Option<Value>; 2]> {
        let (size, mut inputs) = (self.picks.len() as u32, [None; 2]);
        let mut wanted = origins.iter().zip(&self.picks).filter_map(|(origin, &pick)| Some(((*origin)?, pick)));
        let fits = wanted.all(|((source, byte), pick)| {
            pick % size == byte && *inputs[(pick / size) as usize].get_or_insert(source) == source
        });
        fits.then_some(inputs)
    }
}

impl Builder<'_> {
    /// A register that begins with these bytes, which are as many as fill `ty`. There may be up to four sources.
    pub(super) fn gather(&mut self, ty: Type, origins: &[Origin]) -> Option<Value> {
        let sources = sources(origins);
        let is_in_place = (0..).zip(origins).all(|(at, origin)| origin.is_none_or(|(_, byte)| byte == at));
        match sources[..] {
            [] => return Some(self.constant_vector(ty, &vec![0; origins.len()])),
            [only] if is_in_place => {
                let frozen = self.without_poison(only);
                return Some(self.padded(frozen, only.bits().max(ty.bits())));
            }
            _ => {}
        }
        let least = sources.iter().map(|source| source.bits()).fold(ty.bits(), u32::max);
        let mut candidates = [64, 128].into_iter().filter(|&bits| bits >= least).flat_map(permutations);
        let Some((inputs, found)) = candidates.find_map(|found| Some((found.inputs(origins)?, found))) else {
            return self.look_up(ty, &sources, origins);
        };
        let bits = 8 * found.picks.len() as u32;
        let mut prepared = |input| {
            let frozen = self.without_poison(input);
            self.padded(frozen, bits)
        };
        let first = inputs[0].unwrap_or(sources[0]);
        let (second, first) = (inputs[1].filter(|&second| second != first).map(&mut prepared), prepared(first));
        let inputs = [first, second.unwrap_or(first)];
        let operands = found.operands.iter().map(|operand| operand.map_or_else(imm, |input| inputs[input].into()));
        Some(self.neon(&found.opcode, ty.with_lanes(bits / ty.lane_bits()), operands))
    }

    fn look_up(&mut self, ty: Type, sources: &[Value], origins: &[Origin]) -> Option<Value> {
        let opcode = format!("TBL{}{}", bytes_of(ty), COUNTS.get(sources.len() - 1)?);
        let index =
            |(from, byte): (Value, u32)| Some(16 * sources.iter().position(|&one| one == from)? as u8 + byte as u8);
        let indices: Vec<_> = origins.iter().map(|origin| origin.and_then(index).unwrap_or(u8::MAX)).collect();
        let (table, indices) = (self.list(sources, 128), self.constant_vector(ty, &indices));
        Some(self.neon(&opcode, ty, [table, indices]))
    }
}

/// The `size` low bytes of a lane, of which those beyond the lane may be any.
pub(super) fn lane_bytes(lane: Option<(Value, u32)>, size: u32) -> impl Iterator<Item = Origin> {
    (0..size).map(move |byte| {
        let (vector, place) = lane?;
        let own = vector.ty.lane_bits() / 8;
        (byte < own).then_some((vector, place * own + byte))
    })
}

fn mask<'i>(op: &Op<'i>) -> Option<&'i [Option<u32>]> {
    if let Operand::ShuffleMask(mask) = op.instruction.operands.get(3)? { Some(mask) } else { None }
}

fn shuffle(b: &mut Builder, op: &Op) -> Option<()> {
    let [result, x, y] = op.registers().filter(|all| all.iter().all(|value| is_register(value.ty)))?;
    let lane = |from: u32| (if from < x.ty.lanes() { x } else { y }, from % x.ty.lanes());
    let origins: Vec<_> = mask(op)?.iter().flat_map(|from| lane_bytes(from.map(lane), x.ty.lane_bits() / 8)).collect();
    let gathered = b.gather(result.ty, &origins)?;
    b.deliver_low(result, gathered)
}

/// Every lane is one that has just been written.
fn splat(b: &mut Builder, op: &Op) -> Option<()> {
    let ([result, x, _], mut picks) = (op.registers()?, mask(op)?.iter().flatten());
    let first = picks.next().filter(|&first| *first < x.ty.lanes() && picks.all(|pick| pick == first))?;
    let [_, lane, index] = b.made_of(x, "G_INSERT_VECTOR_ELT")?;
    (b.constant_of(index)? == (*first).into()).then_some(())?;
    let lane = b.without_poison(lane);
    let repeated = b.repeat_lane(result.ty, lane);
    b.deliver(result, repeated)
}

/// Two truncations side by side are every other lane of their operands.
fn concatenate(b: &mut Builder, op: &Op) -> Option<()> {
    let [result, low, high] = op.registers().filter(|[result, _, _]| result.bits() == 128)?;
    let mut truncated = |half| b.made_of(half, "G_TRUNC").map(|[wide]| wide).filter(|wide| wide.bits() == 128);
    let halves = truncated(low).zip(truncated(high)).map_or([low, high], Into::into);
    let lanes = halves.into_iter().flat_map(|half| (0..half.ty.lanes()).map(move |at| Some((half, at))));
    let origins: Vec<_> = lanes.flat_map(|lane| lane_bytes(lane, result.ty.lane_bits() / 8)).collect();
    let joined = b.gather(result.ty, &origins)?;
    b.deliver(result, joined)
}
