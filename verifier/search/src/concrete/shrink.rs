//! Making a counterexample as plain as it will go.

use std::time::Duration;

use mirtv_term::Bits;

use super::replay::{Finish, Replay};
use super::witness::Witness;
use crate::Kind;

const MOST_RUNS: u32 = 300;
const LONGEST: Duration = Duration::from_millis(400);

struct Shrinker<'p, 'm> {
    replay: Replay<'p, 'm>,
    kind: Kind,
    best: Witness,
    runs: u32,
    started: Duration,
}

impl Shrinker<'_, '_> {
    /// Keeps the change if the pair still differs in the same way.
    fn attempt(&mut self, change: impl FnOnce(&mut Witness)) -> bool {
        self.runs += 1;
        if self.runs > MOST_RUNS
            || self.replay.budget.spent() - self.started > LONGEST.min(self.replay.budget.left() / 4)
        {
            return false;
        }
        let mut witness = self.best.clone();
        change(&mut witness);
        let kept = matches!(self.replay.differs(&mut witness.clone()), Finish::Different(kind) if kind == self.kind);
        if kept {
            self.best = witness;
        }
        kept
    }

    /// Leaves only the lanes that matter and what sets them apart, and numbers them from 0 if that will do.
    fn fewer_lanes(&mut self) {
        let peers: Vec<_> = self.best.peers.keys().copied().collect();
        self.remove(&peers, |witness, peer| drop(witness.peers.remove(peer)));
        let own: Vec<_> =
            self.best.peers.iter().flat_map(|(&peer, values)| values.keys().map(move |&input| (peer, input))).collect();
        self.remove(&own, |witness, (peer, input)| drop(witness.peers.entry(*peer).or_default().remove(input)));
        if let Some(own) = self.best.lane {
            self.attempt(|witness| {
                let place = witness.peers.range(..own).count() as u32;
                let peers = std::mem::take(&mut witness.peers).into_values();
                (witness.lane, witness.peers) = (Some(place), (0..).filter(|&lane| lane != place).zip(peers).collect());
            });
        }
    }

    /// Removes as many of `keys` as it can, by halves.
    fn remove<K>(&mut self, keys: &[K], remove: fn(&mut Witness, &K)) {
        if !keys.is_empty()
            && !self.attempt(|witness| keys.iter().for_each(|key| remove(witness, key)))
            && keys.len() > 1
        {
            let (first, second) = keys.split_at(keys.len() / 2);
            self.remove(first, remove);
            self.remove(second, remove);
        }
    }
}

/// Whatever the result does not list is zero, or for memory after a call, unchanged.
pub fn shrink(replay: Replay, witness: Witness, kind: Kind) -> Witness {
    let mut shrinker = Shrinker { replay, kind, best: witness, runs: 0, started: replay.budget.spent() };
    if shrinker.best.seed.is_some() && !shrinker.attempt(|witness| witness.seed = None) {
        return shrinker.best;
    }
    shrinker.fewer_lanes();
    let inputs: Vec<_> = shrinker.best.values.keys().copied().collect();
    shrinker.remove(&inputs, |witness, input| drop(witness.values.remove(input)));
    let mut words: Vec<_> =
        shrinker.best.bytes.keys().map(|&(address, last_event)| (last_event, address / 4)).collect();
    words.sort_unstable();
    words.dedup();
    shrinker.remove(&words, |witness, &(last_event, word)| {
        for byte in 0..4 {
            witness.bytes.remove(&(4 * word + byte, last_event));
        }
    });
    for (input, mut value) in shrinker.best.values.clone() {
        let width = value.width();
        let mut offer = |value: &mut Bits, simpler: Bits| {
            let kept =
                simpler != *value && shrinker.attempt(|witness| drop(witness.values.insert(input, simpler.clone())));
            if kept {
                *value = simpler;
            }
            kept
        };
        if offer(&mut value, Bits::new(width, 1)) {
            continue;
        }
        for size in [64, 32, 16, 8, 4].into_iter().filter(|&size| size < width && width / size <= 16) {
            for low in (0..width).step_by(size as usize).rev() {
                let cleared = value.and(&Bits::ones(size).resize(width).shl(low).not());
                offer(&mut value, cleared);
            }
        }
    }
    shrinker.best
}
