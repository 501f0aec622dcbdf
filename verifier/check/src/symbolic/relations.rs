//! Guessing how each value that the input carries round a loop can be read off the output's.
//!
//! Passes keep phis in order, and widen them, widen their lanes, or split them and drop the parts that are dead. A guess
//! that fits on entry is taken; if it then fails on the way round, it is banned and the pair is run again.

use mirtv_machine::Value;

use super::role::Carried;

/// Some bits of one of the input's carried values as a view of one of the output's.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Relation {
    milestone: usize,
    pub ours: usize,
    pub low: u32,
    pub width: u32,
    theirs: usize,
    /// If it is the low bits of each lane and not of the whole, how many.
    lane_bits: Option<u32>,
}

impl Relation {
    pub fn view<'a>(self, theirs: &[Carried<'a>]) -> Value<'a> {
        let Carried { value, lane_bits: stride } = theirs[self.theirs];
        let Some(bits) = self.lane_bits else { return value.extract(0, self.width) };
        Value::concat(&(0..self.width / bits).map(|lane| value.extract(lane * stride, bits)).collect::<Vec<_>>())
    }
}

/// How well a view matches a value on entry.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Fit {
    No,
    /// The value is all choices, so anything would.
    Anything,
    Yes,
}

/// The ways to begin at bit `low` of `like` with the output's value `part`.
fn shapes(like: Carried, low: u32, part: Carried) -> impl Iterator<Item = (u32, Option<u32>)> {
    let (left, lanes) = (like.value.width() - low, part.value.width() / part.lane_bits);
    let widened = part.value.width() != like.value.width()
        && part.lane_bits > like.lane_bits
        && like.lane_bits < like.value.width()
        && low.is_multiple_of(like.lane_bits);
    widened
        .then_some((left.min(lanes * like.lane_bits), Some(like.lane_bits)))
        .into_iter()
        .chain([(left.min(part.value.width()), None)])
}

/// Relations for as much of `ours` as they `fit`.
pub fn guess<'a>(
    milestone: usize,
    (ours, theirs): (&[Carried<'a>], &[Carried<'a>]),
    banned: &[Relation],
    mut fit: impl FnMut(Value<'a>, Value<'a>) -> Fit,
) -> Vec<Relation> {
    let (mut relations, mut next) = (Vec::new(), 0);
    for (index, &like) in ours.iter().enumerate() {
        let mut candidate = |low: u32, part: usize| {
            let relations = shapes(like, low, theirs[part]).map(|(width, lane_bits)| Relation {
                milestone,
                ours: index,
                low,
                width,
                theirs: part,
                lane_bits,
            });
            let allowed = relations.filter(|relation| !banned.contains(relation));
            allowed
                .map(|relation| (relation, fit(like.value.extract(low, relation.width), relation.view(theirs))))
                .find(|found| found.1 != Fit::No)
        };
        let (mut low, width) = (0, like.value.width());
        while low < width {
            let mut found = (next..theirs.len())
                .chain(0..next)
                .filter(|&part| low == 0 || part == next)
                .find_map(|part| candidate(low, part));
            // A part that anything would fit, or nothing does, may be dead. Then the next phi is a later part.
            if let Some(part) = theirs
                .get(next)
                .filter(|_| found.is_none_or(|(relation, fit)| fit != Fit::Yes || relation.theirs != next))
            {
                let step = shapes(like, 0, *part).map(|shape| shape.0).next().unwrap_or(width);
                let later = (low + step..width)
                    .step_by(step as usize)
                    .filter_map(|low| candidate(low, next))
                    .find(|found| found.1 == Fit::Yes);
                found = later.filter(|_| found.is_none_or(|(relation, _)| relation.width < width)).or(found);
            }
            let Some((relation, _)) = found else { break };
            (low, next) = (relation.low + relation.width, relation.theirs + 1);
            relations.push(relation);
        }
    }
    relations
}
