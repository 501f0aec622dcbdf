//! What memory operands promise of an access, and when one access's promises follow from another's.

use mirtv_ir::{MemFlags, MemOperand, Symbol};
use mirtv_term::{MEMORY, Term, walk};

use crate::Access;

const FLAGS: MemFlags = MemFlags::INVARIANT.union(MemFlags::DEREFERENCEABLE);

/// Target flags that change only how fast the code is.
const HINTS: [&str; 3] = ["\"aarch64-suppress-pair\"", "\"aarch64-strided-access\"", "\"amdgpu-last-use\""];

fn names_ir_value(operand: &MemOperand) -> bool {
    operand.spelling.0.pointer.as_ref().is_some_and(|pointer| pointer.starts_with(['%', '`']))
}

/// Whether what `claim` says of some bytes is among what `fact` says of them. `distance` is how far the access of the
/// first lies above that of the second, if that is known.
fn follows_from(claim: &MemOperand, fact: &MemOperand, distance: Option<i128>) -> bool {
    let (ours, theirs) = (&claim.spelling.0, &fact.spelling.0);
    let is_in_place = distance.is_none_or(|distance| distance == i128::from(claim.offset) - i128::from(fact.offset));
    fact.flags.contains(claim.flags & FLAGS)
        && claim.alias_tags().is_within(fact.alias_tags())
        && ours.target_flags.iter().all(|flag| theirs.target_flags.contains(flag) || HINTS.contains(&flag.as_str()))
        && (!names_ir_value(claim) || ours.pointer == theirs.pointer && is_in_place)
}

/// Whether two operands name one object. Stack objects are numbered apart on the two sides, so `same` compares those.
fn names_alike(claim: &MemOperand, fact: &MemOperand, same: impl Fn(&Symbol, &Symbol) -> bool) -> bool {
    claim.symbol.as_ref().is_none_or(|ours| fact.symbol.as_ref().is_some_and(|theirs| same(ours, theirs)))
}

impl<'a> Access<'a> {
    /// The memory operands that speak of it.
    pub fn operands(self) -> impl Iterator<Item = &'a MemOperand> + Clone {
        let flag = if self.writes { MemFlags::STORE } else { MemFlags::LOAD };
        self.described_by.iter().filter(move |operand| operand.flags.contains(flag))
    }

    fn promises(self, flag: MemFlags) -> bool {
        self.operands().next().is_some() && self.operands().all(|operand| operand.flags.intersects(flag))
    }

    pub fn is_invariant(self) -> bool {
        self.promises(MemFlags::INVARIANT)
    }

    /// Whether its bytes are promised to stay allocated throughout the function.
    pub fn is_lasting(self) -> bool {
        self.promises(FLAGS)
    }

    /// Whether it promises no more of a byte than `fact` does, which touches the same byte. Passes believe an
    /// instruction with several operands only where all of them agree, so one that holds is enough.
    pub fn promises_no_more_than(self, fact: Access<'a>, same: impl Fn(&Symbol, &Symbol) -> bool) -> bool {
        let are_single = self.operands().count() == 1 && fact.operands().count() == 1;
        let distance = || self.address.distance_from(fact.address).filter(|_| are_single);
        let silent = MemOperand::default();
        let holds = |claim: &MemOperand| {
            let mut facts = fact.described_by.iter().chain([&silent]);
            facts
                .any(|fact| follows_from(claim, fact, distance()) && (self.is_named || names_alike(claim, fact, &same)))
        };
        self.operands().next().is_none() || self.operands().any(holds)
    }

    /// Whether its promises hold of any access within an object that nothing writes, or that some pass may.
    pub fn promises_only_its_object(self, is_constant: bool) -> bool {
        let says_no_more = |claim: &MemOperand| {
            !names_ir_value(claim)
                && (claim.symbol.is_none() || self.is_named)
                && !claim.flags.intersects(MemFlags::INVARIANT | MemFlags::ALIAS_INFO)
        };
        is_constant || self.operands().next().is_none() || self.operands().any(says_no_more)
    }

    /// Whether no promise rules out that the two touch the same byte. `has_noalias` says that some parameter is so.
    pub fn may_alias(self, other: Access<'a>, has_noalias: bool) -> bool {
        let pairs = || self.operands().flat_map(|ours| other.operands().map(move |theirs| (ours, theirs)));
        let is_allowed = |(ours, theirs): (&MemOperand, &MemOperand)| {
            let same_value = ours.spelling.0.pointer.is_some() && ours.spelling.0.pointer == theirs.spelling.0.pointer;
            ours.alias_tags().allow(theirs.alias_tags()) && (same_value || !has_noalias)
        };
        pairs().all(is_allowed) && !self.is_invariant() && !other.is_invariant()
    }

    /// Whether it is no further below the stack pointer than `fact`, which touches the same byte. A signal may write
    /// there at any time.
    pub fn is_as_sheltered_as(self, fact: Access<'a>) -> bool {
        let Some((top, their_top)) = self.top.zip(fact.top).filter(|(ours, theirs)| ours != theirs) else {
            return true;
        };
        let is_above = |high: Term<'a>, low: Term<'a>| {
            high.width() == low.width() && high.distance_from(low).is_some_and(|distance| distance >= 0)
        };
        is_above(their_top, top) || is_above(self.address, top) || !share_a_variable(self.address, their_top)
    }
}

fn share_a_variable<'a>(first: Term<'a>, second: Term<'a>) -> bool {
    let variables = |root: Term<'a>| {
        let mut found = Vec::new();
        walk([root], |term| {
            found.extend((term.is_var() && term.width() != MEMORY).then_some(term));
            term.width() != MEMORY
        });
        found
    };
    let few = variables(second);
    variables(first).iter().any(|variable| few.contains(variable))
}
