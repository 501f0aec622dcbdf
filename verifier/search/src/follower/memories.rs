//! Keeping the input's addresses and memory the same terms as the output's.

use mirtv_check::prove::{Assumed, Depth, Goal};
use mirtv_check::symbolic::memory::Memory;
use mirtv_check::symbolic::role::{Place, Role};
use mirtv_machine::Access;
use mirtv_term::Term;

use super::{Follower, LOOK_AHEAD};

impl<'a> Follower<'_, 'a> {
    pub(super) fn follow_access(&mut self, mut at: Place<'_, '_, 'a>, access: Access<'a>) -> Term<'a> {
        let mut address = self.define(at.reborrow(), access.address.into()).bits;
        let (point, key) = (self.assuming_point(at.state.path), (at.state.path, self.cursor as u32));
        let mut waiting = self.waiting.remove(&key).unwrap_or_default();
        let alike = |other: &Access<'a>| other.writes == access.writes && other.address.width() == address.width();
        let near = |other: &Access<'a>| {
            let distance = other.address.distance_from(address);
            alike(other)
                && distance.is_some_and(|distance| (0..access.length.to_u64().unwrap_or(1).into()).contains(&distance))
        };
        let mut partner = waiting.iter().take(64).position(near);
        if partner.is_none() {
            let candidates =
                waiting.iter().take(64).filter(|other| alike(other)).take(LOOK_AHEAD).map(|other| other.address);
            let hit = candidates.clone().find(|&other| {
                self.strategy.makes_choices
                    && address.has_choice()
                    && crate::choices::hit(&mut self.choices, address, other)
            });
            if let Some(other) = hit.or_else(|| self.equal_here(&mut at, address, candidates)) {
                partner = waiting.iter().position(|waiting| waiting.address == other);
                address = other;
                self.sweeper.share(address, at.prover);
            }
        }
        partner.and_then(|index| waiting.remove(index));
        self.waiting.insert(key, waiting);
        at.prover.context.assume(point, Assumed::Valid(Access { address, ..access }));
        self.accesses.push((point, Access { address, ..access }));
        address
    }

    pub(super) fn follow_write(&mut self, at: Place<'_, '_, 'a>, previous: Memory<'a>, bytes: Option<u64>) {
        let (synced, earlier) = self.unsynced.remove(&previous).unwrap_or((previous, Some(0)));
        let (ours, path) = (at.state.memory, at.state.path);
        let total = earlier.zip(bytes).map(|(earlier, bytes)| earlier.saturating_add(bytes));
        let later = std::iter::successors(Some((synced, Some(0u64))), |&(memory, so_far)| {
            self.trace
                .writes
                .get(&(path, memory))
                .map(|&(next, bytes)| (next, so_far.zip(bytes).map(|(a, b)| a.saturating_add(b))))
        });
        // The output may write a byte twice, as it does to copy seven bytes, but not more often.
        let plausible = |(_, written): &(Memory<'a>, Option<u64>)| {
            total.zip(*written).is_none_or(|(total, written)| (total..total.saturating_mul(2)).contains(&written))
        };
        let candidates: Vec<_> =
            later.skip(1).take(256).filter(plausible).take(LOOK_AHEAD).map(|found| found.0).collect();
        self.observes |= ours != synced;
        for theirs in candidates {
            let point = self.point(path);
            let apart = ours.is_copied_in_pieces(theirs).map(|holds| Goal { holds, unless: holds.like(0), at: point });
            let claims = match apart {
                Some(goal) if at.prover.proves(goal, Depth::Local) => Vec::new(),
                _ => self.memory_claims(point, ours, theirs, |_| false),
            };
            if claims.iter().all(|claim| self.sweeper.may_be_equal(claim.ours, claim.theirs.bits))
                && Follower::proves(at.prover, claims)
            {
                at.prover.shared.extend([theirs.bits, theirs.poison]);
                at.state.memory = theirs;
                return;
            }
        }
        self.unsynced.insert(ours, (synced, total));
    }
}
