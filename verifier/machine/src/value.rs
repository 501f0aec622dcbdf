//! Bits that may be poison.

use mirtv_term::Term;

/// What a register or a run of memory holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Value<'a> {
    /// Meaningless where they are poison.
    pub bits: Term<'a>,
    /// A mask of the same width, set where the bits are poison.
    pub poison: Term<'a>,
}

/// A scalar, or one element of a vector: poison as a whole or not at all.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Lane<'a> {
    pub bits: Term<'a>,
    /// One bit.
    pub poison: Term<'a>,
}

impl<'a> From<Term<'a>> for Value<'a> {
    fn from(bits: Term<'a>) -> Self {
        Value { bits, poison: bits.like(0) }
    }
}

impl<'a> From<Term<'a>> for Lane<'a> {
    fn from(bits: Term<'a>) -> Self {
        Lane { bits, poison: bits.terms().truth(false) }
    }
}

impl<'a> From<Lane<'a>> for Value<'a> {
    fn from(lane: Lane<'a>) -> Self {
        let width = lane.bits.width();
        Value {
            bits: lane.bits,
            poison: if lane.poison.is_zero() { lane.bits.like(0) } else { lane.poison.repeat(width) },
        }
    }
}

impl<'a> Value<'a> {
    pub fn width(self) -> u32 {
        self.bits.width()
    }

    /// Moves bits about, and their poison with them.
    pub fn map(self, shuffle: impl Fn(Term<'a>) -> Term<'a>) -> Self {
        let bits = shuffle(self.bits);
        Value { bits, poison: if self.poison.is_zero() { bits.like(0) } else { shuffle(self.poison) } }
    }

    pub fn extract(self, low: u32, width: u32) -> Self {
        if width == self.width() { self } else { self.map(|term| term.extract(low, width)) }
    }

    pub fn insert(self, low: u32, field: Self) -> Self {
        Value { bits: self.bits.insert(low, field.bits), poison: self.poison.insert(low, field.poison) }
    }

    /// Joins one or more values, the lowest first.
    pub fn concat(parts: &[Self]) -> Self {
        if let [only] = parts {
            return *only;
        }
        let terms = parts[0].bits.terms();
        let bits = terms.concat(parts.iter().map(|part| part.bits));
        if parts.iter().all(|part| part.poison.is_zero()) {
            return bits.into();
        }
        Value { bits, poison: terms.concat(parts.iter().map(|part| part.poison)) }
    }

    pub fn select(condition: Term<'a>, then: Self, otherwise: Self) -> Self {
        Value {
            bits: condition.select(then.bits, otherwise.bits),
            poison: condition.select(then.poison, otherwise.poison),
        }
    }

    /// Poison if any bit is.
    pub fn as_lane(self) -> Lane<'a> {
        Lane { bits: self.bits, poison: self.poison.nonzero() }
    }

    pub fn lanes(self, bits: u32) -> Vec<Lane<'a>> {
        (0..self.width() / bits).map(|index| self.extract(index * bits, bits).as_lane()).collect()
    }

    /// Whether `other` is among the values that `self` allows.
    pub fn allows(self, other: Self) -> Term<'a> {
        if self.poison.is_zero() {
            return self.bits.equals(other.bits) & other.poison.equals_zero();
        }
        let terms = self.bits.terms();
        terms.all(self.poison.placed_pieces().map(|(at, poison)| {
            let (ours, theirs) = (self.bits.extract(at, poison.width()), other.extract(at, poison.width()));
            if poison.signed_width() == 1 {
                poison.bit(0) | ours.equals(theirs.bits) & theirs.poison.equals_zero()
            } else {
                ((ours ^ theirs.bits | theirs.poison) & !poison).equals_zero()
            }
        }))
    }
}

impl<'a> Lane<'a> {
    /// Another value that is poison when this one is.
    pub fn map(self, compute: impl FnOnce(Term<'a>) -> Term<'a>) -> Self {
        Lane { bits: compute(self.bits), poison: self.poison }
    }

    pub fn poison_if(self, condition: Term<'a>) -> Self {
        Lane { bits: self.bits, poison: self.poison | condition }
    }

    pub fn select(condition: Term<'a>, then: Self, otherwise: Self) -> Self {
        Lane {
            bits: condition.select(then.bits, otherwise.bits),
            poison: condition.select(then.poison, otherwise.poison),
        }
    }
}

/// What a virtual register holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Slot<'a> {
    pub value: Value<'a>,
    pub origin: Origin,
}

/// What the defining instruction says about a virtual register beyond its value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Origin {
    Computed,
    /// Each use chooses a value afresh.
    Undef,
    /// An argument or a call's result, perhaps truncated: an assertion about it is a fact.
    Input,
    /// A real instruction wrote it, and so cleared the rest of the physical register that will hold it.
    ClearsRest,
}

impl<'a> From<Value<'a>> for Slot<'a> {
    fn from(value: Value<'a>) -> Self {
        Slot { value, origin: Origin::Computed }
    }
}
