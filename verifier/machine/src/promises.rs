//! What memory operands promise of an access, and when one access's promises follow from another's.

use mirtv_ir::{MemFlags, MemOperand, Name, Symbol};
use mirtv_term::{MEMORY, Term, walk};

use crate::Access;
use crate::extents::{ENDLESS, Extent, cover, describe, extent, is_within};

const FLAGS: MemFlags = MemFlags::INVARIANT.union(MemFlags::DEREFERENCEABLE);

/// Target flags that change only how fast the code is.
const HINTS: [&str; 3] = ["\"aarch64-suppress-pair\"", "\"aarch64-strided-access\"", "\"amdgpu-last-use\""];

/// What a memory operand names. The two sides may have different names for one thing.
#[derive(Clone, Copy)]
pub enum Named<'n> {
    Symbol(&'n Symbol),
    /// A value of the IR.
    Value(&'n Name),
}

pub(crate) fn names_ir_value(operand: &MemOperand) -> bool {
    operand.spelling.0.pointer.as_ref().is_some_and(|pointer| pointer.starts_with(['%', '`']))
}

/// Whether it names a kind of memory that passes keep apart from all that the IR points to.
fn names_region(operand: &MemOperand) -> bool {
    operand.spelling.0.pointer.as_ref().is_some_and(|pointer| pointer != "unknown-address") && !names_ir_value(operand)
}

/// Whether what `claim` says of some bytes is among what `fact` says of them, offsets aside.
fn follows_from(claim: &MemOperand, fact: &MemOperand, same: impl Fn(Named, Named) -> bool, is_placed: bool) -> bool {
    let (ours, theirs) = (&claim.spelling.0, &fact.spelling.0);
    let values = ours.pointer.as_ref().zip(theirs.pointer.as_ref());
    fact.flags.contains(claim.flags & FLAGS)
        && claim.alias_tags().is_within(fact.alias_tags())
        && ours.target_flags.iter().all(|flag| theirs.target_flags.contains(flag) || HINTS.contains(&flag.as_str()))
        && (!names_region(claim) || ours.pointer == theirs.pointer)
        && (!names_ir_value(claim)
            || is_placed
            || values.is_some_and(|(ours, theirs)| same(Named::Value(ours), Named::Value(theirs))))
}

fn have_one_base(first: &MemOperand, second: &MemOperand) -> bool {
    first.symbol == second.symbol && first.spelling.0.pointer == second.spelling.0.pointer
}

/// Whether two operands name one object. Stack objects are numbered apart on the two sides, so `same` compares those.
fn names_alike(claim: &MemOperand, fact: &MemOperand, same: impl Fn(Named, Named) -> bool) -> bool {
    claim
        .symbol
        .as_ref()
        .is_none_or(|ours| fact.symbol.as_ref().is_some_and(|theirs| same(Named::Symbol(ours), Named::Symbol(theirs))))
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

    /// llc says `invariant` of arguments that a tail call overwrites, and believes it of those only if they are lasting.
    pub fn is_invariant(self) -> bool {
        let is_on_stack = || self.operands().any(|operand| matches!(operand.symbol, Some(Symbol::Stack(_))));
        self.promises(MemFlags::INVARIANT) && (self.is_lasting() || !is_on_stack())
    }

    /// Whether its bytes are promised to stay allocated throughout the function.
    pub fn is_lasting(self) -> bool {
        self.promises(MemFlags::DEREFERENCEABLE)
    }

    /// Whether it has tags that may cease to be true, as when the bytes are written with another type.
    pub fn has_passing_tags(self) -> bool {
        !self.is_invariant() && self.operands().any(|operand| operand.flags.contains(MemFlags::ALIAS_INFO))
    }

    fn size(self) -> i128 {
        self.length.to_u64().map_or(ENDLESS, i128::from)
    }

    /// Its offsets from the base of its operands, if they show them. Several are in no order, so they must have one
    /// base and fill the access exactly.
    fn place(self) -> Option<Extent> {
        let (first, extents) = (self.operands().next()?, self.operands().map(extent));
        let start = extents.clone().map(|extent| extent.start).min()?;
        let place = start..start + self.size();
        let is_filled = || {
            self.operands().all(|operand| have_one_base(operand, first) && is_within(&extent(operand), &place))
                && cover(extents.clone(), place.clone())
        };
        (self.operands().count() == 1 || is_filled()).then_some(place)
    }

    /// Whether `fact` shows that this lies where its one memory operand says, at an offset from a value of the LLVM IR.
    pub fn is_placed_by(self, fact: Access<'a>) -> bool {
        let ([claim], Some(stated)) = (self.described_by, fact.operands().next()) else { return false };
        names_ir_value(claim)
            && claim.spelling.0.pointer == stated.spelling.0.pointer
            && fact.operands().count() == 1
            && self.address.distance_from(fact.address) == Some(i128::from(claim.offset) - i128::from(stated.offset))
    }

    fn follows(self, claim: &MemOperand, fact: &MemOperand, same: impl Fn(Named, Named) -> bool) -> bool {
        follows_from(claim, fact, &same, self.is_placed) && (self.is_named || names_alike(claim, fact, &same))
    }

    /// Whether what it promises follows from `fact` wherever the two lie.
    fn follows_anywhere(self, fact: Access<'a>, same: impl Fn(Named, Named) -> bool) -> bool {
        let needs_place =
            |claim: &MemOperand| names_ir_value(claim) && !self.is_placed || claim.symbol.is_some() && !self.is_named;
        let silent = MemOperand::default();
        let holds_anywhere = |claim: &MemOperand| {
            !needs_place(claim) && fact.described_by.iter().chain([&silent]).any(|it| self.follows(claim, it, &same))
        };
        self.operands().next().is_none() || self.operands().any(holds_anywhere)
    }

    /// The extents of its claims that follow from what `fact` says of one base.
    fn claimed(
        self,
        fact: Access<'a>,
        base: &'a MemOperand,
        same: impl Fn(Named, Named) -> bool + Copy,
    ) -> impl Iterator<Item = Extent> + Clone {
        let stated = fact.described_by.iter().filter(move |it| have_one_base(it, base));
        self.operands().filter(move |claim| stated.clone().any(|it| self.follows(claim, it, same))).map(extent)
    }

    /// What [`Access::promises_no_more_than`] leaves open if the two are at no visible distance: that its offsets cover
    /// a `byte` that they share. `None` if nothing is.
    pub fn placement(
        self,
        fact: Access<'a>,
        byte: Term<'a>,
        same: impl Fn(Named, Named) -> bool + Copy,
    ) -> Option<Term<'a>> {
        let is_open = self.address.distance_from(fact.address).is_none() && !self.follows_anywhere(fact, same);
        let (theirs, base) = fact.place().zip(fact.operands().next()).filter(|_| is_open)?;
        let holds = |part: Extent| match part.end - part.start {
            ENDLESS.. => byte.terms().truth(true),
            size => (byte - fact.address).plus(theirs.start - part.start).ult(byte.like(size)),
        };
        Some(byte.terms().any(self.claimed(fact, base, same).map(holds)))
    }

    /// Whether it promises no more of the bytes that it shares with `fact` than that does. Passes believe an
    /// instruction with several operands only where all of them agree, so for each byte one that holds is enough.
    pub fn promises_no_more_than(self, fact: Access<'a>, same: impl Fn(Named, Named) -> bool + Copy) -> bool {
        if self.follows_anywhere(fact, same) {
            return true;
        }
        let claimed = |base: &'a MemOperand| self.claimed(fact, base, same);
        if let Some(theirs) = fact.place()
            && let Some(distance) = self.address.distance_from(fact.address)
            && let Some(base) = fact.operands().next()
        {
            let ours = theirs.start + distance..theirs.start + distance + self.size();
            let shared = ours.start.max(theirs.start)..ours.end.min(theirs.end);
            let has_others = claimed(base).count() < self.operands().count();
            return match has_others && !shared.is_empty() {
                true => cover(claimed(base), shared),
                false => describe(claimed(base), ours),
            };
        }
        // It is not known which of the input's operands speaks of the shared bytes, so each must have its claim.
        let is_kept = |stated: &'a MemOperand| {
            cover(claimed(stated), extent(stated)) || claimed(stated).any(|part| is_within(&part, &extent(stated)))
        };
        fact.operands().next().is_some() && fact.operands().all(is_kept)
    }

    /// Whether its promises hold of any access within an object that nothing writes, or that some pass may.
    pub fn promises_only_its_object(self, is_constant: bool) -> bool {
        let says_no_more = |claim: &MemOperand| {
            (!names_ir_value(claim) || self.is_placed)
                && !names_region(claim)
                && (claim.symbol.is_none() || self.is_named)
                && claim.spelling.0.target_flags.iter().all(|flag| HINTS.contains(&flag.as_str()))
                && !claim.flags.intersects(MemFlags::INVARIANT | MemFlags::ALIAS_INFO)
        };
        is_constant || self.operands().next().is_none() || self.operands().any(says_no_more)
    }

    /// Whether no pass can take it to be apart from any other access.
    pub fn promises_nothing(self) -> bool {
        Access { is_named: false, is_placed: false, ..self }.promises_only_its_object(false)
    }

    /// Whether passes take it that the access cannot fault, and so move it above any test.
    pub fn may_be_hoisted(self) -> bool {
        self.operands().any(|operand| matches!(operand.spelling.0.pointer.as_deref(), Some("constant-pool" | "got")))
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
    /// there at any time. `is_elsewhere` says whether `fact` is known not to be in the frame.
    pub fn is_as_sheltered_as(self, fact: Access<'a>, is_elsewhere: impl FnOnce() -> bool) -> bool {
        let Some((top, their_top)) = self.top.zip(fact.top).filter(|(ours, theirs)| ours != theirs) else {
            return true;
        };
        let is_above = |high: Term<'a>, low: Term<'a>| {
            high.width() == low.width() && high.distance_from(low).is_some_and(|distance| distance >= 0)
        };
        is_above(their_top, top)
            || is_above(self.address, top)
            || !share_a_variable(self.address, their_top) && is_elsewhere()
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
