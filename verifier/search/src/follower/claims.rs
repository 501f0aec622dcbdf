//! Claiming that something of the output's refines the input's, for proof now or later.

use mirtv_check::prove::{Depth, Goal, Path, Point, Prover};
use mirtv_check::symbolic::memory::{Difference, Memory, Range};
use mirtv_check::symbolic::obligations::{Claim, Subject};
use mirtv_check::symbolic::role::Place;
use mirtv_machine::Value;
use mirtv_term::{Term, Terms};

use super::Follower;

impl<'a> Follower<'_, 'a> {
    /// Makes the choices that a claim calls for.
    pub(super) fn prepare(&mut self, claim: Claim<'a>) -> Claim<'a> {
        if self.strategy.makes_choices {
            crate::choices::aim(&mut self.choices, claim.ours.bits, claim.theirs.bits);
        }
        Claim { ours: self.resolve(claim.ours), ..claim }
    }

    pub fn claim(&mut self, at: Point, ours: Value<'a>, theirs: Value<'a>, subject: Subject) {
        let when = ours.bits.terms().truth(true);
        if ours.width() != theirs.width() {
            self.claim_unreached(at, when.terms(), subject);
        } else if ours != theirs {
            let claim = self.prepare(Claim { ours, theirs, when, at });
            self.claims.push((claim, subject));
        }
    }

    pub fn claim_unreached(&mut self, at: Point, terms: &'a Terms<'a>, subject: Subject) {
        self.claim(at, terms.truth(false).into(), terms.truth(true).into(), subject);
    }

    pub(super) fn memory_claims(
        &mut self,
        at: Point,
        ours: Memory<'a>,
        theirs: Memory<'a>,
        unseen: impl Fn(Range<'a>) -> bool,
    ) -> Vec<Claim<'a>> {
        if ours == theirs {
            return Vec::new();
        }
        let ours = Memory { bits: self.choices.resolve(ours.bits), poison: self.choices.resolve(ours.poison) };
        let (always, differences) =
            (ours.bits.terms().truth(true), ours.differences(theirs, self.program.model.isa.pointer_bits(), unseen));
        self.has_probes |= differences.iter().any(|difference| difference.when.is_some());
        let claim =
            |Difference { ours, theirs, when }| self.prepare(Claim { ours, theirs, when: when.unwrap_or(always), at });
        differences.into_iter().map(claim).collect()
    }

    pub(super) fn claim_memory(
        &mut self,
        at: Point,
        ours: Memory<'a>,
        theirs: Memory<'a>,
        line: u32,
        unseen: impl Fn(Range<'a>) -> bool,
    ) {
        let claims = self.memory_claims(at, ours, theirs, unseen);
        self.claims.extend(claims.into_iter().map(|claim| (claim, Subject::new("that memory is the same", line))));
    }

    /// That the two sides get somewhere under the same conditions.
    pub(super) fn claim_together(&mut self, prover: &Prover<'_, 'a>, ours: Path, theirs: Path, subject: Subject) {
        let common = prover.paths.common(ours, theirs);
        let (ours, theirs) = (prover.paths.beyond(ours, common), prover.paths.beyond(theirs, common));
        self.claim(self.point(common), ours.into(), theirs.into(), subject);
    }

    /// Whether the claims can be proved here and now.
    pub(super) fn proves(prover: &mut Prover<'_, 'a>, claims: impl IntoIterator<Item = Claim<'a>>) -> bool {
        claims.into_iter().flat_map(Claim::goals).all(|goal| prover.proves(goal, Depth::Local))
    }

    /// One of `candidates` that is proved to equal `term` here.
    pub(super) fn equal_here(
        &mut self,
        at: &mut Place<'_, '_, 'a>,
        term: Term<'a>,
        mut candidates: impl Iterator<Item = Term<'a>>,
    ) -> Option<Term<'a>> {
        let (point, never) = (self.point(at.state.path), term.terms().truth(false));
        candidates.find(|&other| {
            self.sweeper.may_be_equal(term.into(), other)
                && at.prover.proves(Goal { holds: term.equals(other), unless: never, at: point }, Depth::Local)
        })
    }
}
