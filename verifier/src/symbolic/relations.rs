//! Guessing how each value that the source carries round a loop can be read off the target's.
//!
//! Passes keep phis in order, and widen them, widen their lanes or split them. A guess that fits on entry is taken; if
//! it then fails on the way round, it is banned and the pair is run again.

use super::executor::Carried;
use crate::machine::Value;

/// One of the source's carried values as a view of a run of the target's.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Relation {
    pub milestone: usize,
    pub ours: usize,
    first: usize,
    count: usize,
    /// Whether it is the low bits of each lane, and not of the whole.
    lanewise: bool,
}

/// The most parts that one value is looked for in.
const MOST_PARTS: usize = 64;

impl Relation {
    /// The view of `theirs` that has the shape of `like`, if the relation gives one and needs every part for it.
    pub fn view<'a>(self, theirs: &[Carried<'a>], like: Carried<'a>) -> Option<Value<'a>> {
        let (parts, width) = (theirs.get(self.first..self.first + self.count)?, like.value.width());
        let mut pieces = Vec::new();
        for part in parts {
            if pieces.iter().map(|piece: &Value| piece.width()).sum::<u32>() >= width {
                return None;
            } else if !self.lanewise {
                pieces.push(part.value);
            } else if part.lane_bits > like.lane_bits && like.lane_bits < width {
                pieces.extend(
                    (0..part.value.width())
                        .step_by(part.lane_bits as usize)
                        .map(|low| part.value.extract(low, like.lane_bits)),
                );
            } else {
                return None;
            }
        }
        Some(Value::concat(&pieces)).filter(|whole| whole.width() >= width).map(|whole| whole.extract(0, width))
    }

    fn has_enough(self, theirs: &[Carried], like: Carried) -> bool {
        let bits = |part: &Carried| {
            if self.lanewise { part.value.width() / part.lane_bits * like.lane_bits } else { part.value.width() }
        };
        theirs[self.first..self.first + self.count].iter().map(bits).sum::<u32>() >= like.value.width()
    }
}

/// A relation for each of `ours`, if one `fits`.
pub fn guess<'a>(
    milestone: usize,
    (ours, theirs): (&[Carried<'a>], &[Carried<'a>]),
    banned: &[Relation],
    mut fits: impl FnMut(Value<'a>, Value<'a>) -> bool,
) -> Vec<Option<Relation>> {
    let mut next = 0;
    let relate = |(index, &like): (usize, &Carried<'a>)| {
        let candidates = (next..theirs.len()).chain(0..next).flat_map(|first| {
            [true, false].into_iter().filter_map(move |lanewise| {
                let runs = (1..=MOST_PARTS.min(theirs.len() - first)).map(|count| Relation {
                    milestone,
                    ours: index,
                    first,
                    count,
                    lanewise,
                });
                runs.into_iter().find(|relation| relation.has_enough(theirs, like))
            })
        });
        let found = candidates
            .filter(|relation| !banned.contains(relation))
            .find(|relation| relation.view(theirs, like).is_some_and(|view| fits(like.value, view)))?;
        next = found.first + found.count;
        Some(found)
    };
    ours.iter().enumerate().map(relate).collect()
}
