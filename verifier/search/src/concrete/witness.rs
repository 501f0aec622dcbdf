//! Everything that a run takes from outside.

use std::collections::BTreeMap;

use mirtv_machine::Unit;
use mirtv_term::Bits;
use mirtv_term::samples::{floats, rng_for, sample};

/// Events are counted from 1 in the order in which they happen; 0 is the function's entry.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Input {
    Register {
        last_event: u32,
        unit: Unit,
    },
    Result {
        event: u32,
        index: usize,
    },
    /// The `nth` choice that the output makes on a line.
    Choice {
        line: u32,
        nth: u32,
    },
    /// Whether the `nth` store-exclusive fails.
    Failure {
        nth: u32,
    },
}

#[derive(Clone, Default)]
pub struct Witness {
    pub values: BTreeMap<Input, Bits>,
    /// By address, and then by the event after which the byte is there.
    pub bytes: BTreeMap<(u64, u32), u8>,
    /// Where whatever is not listed yet comes from. With no seed it is zero.
    pub seed: Option<u64>,
    /// The number of the lane that is compared, which has `values`.
    pub lane: Option<u32>,
    /// The other active lanes, each with what it has. With no seed, whatever is not listed is as in the lane compared.
    pub peers: BTreeMap<u32, BTreeMap<Input, Bits>>,
}

/// Where the stack pointer starts.
pub fn stack_top(width: u32) -> Bits {
    Bits::new(width, if width >= 64 { 0x7f00_0000_0000 } else { 0x7f00_0000 })
}

impl Witness {
    pub fn random(seed: u64) -> Witness {
        Witness { seed: Some(seed), ..Witness::default() }
    }

    /// Whether each call changes all the memory that it can see, and not just the bytes that are listed.
    pub fn calls_write(&self) -> bool {
        self.seed.is_some_and(|seed| seed % 4 == 3)
    }

    /// Some seeds keep numbers small, so that loops end; some make them alike, so that comparisons succeed; some
    /// make floats.
    fn draw(&self, what: impl std::hash::Hash, width: u32, pointer: bool) -> Bits {
        let Some(seed) = self.seed else { return Bits::zero(width) };
        let mut rng = rng_for(seed, what);
        if pointer {
            return Bits::new(width, 0x10000 * rng.u128(1..if seed % 8 == 5 { 3 } else { 256 }) + 64 * rng.u128(..2));
        }
        match seed % 5 {
            3 if seed > 10 => floats(&mut rng, width, [32, 64, 32, 16][seed as usize / 5 % 4], seed % 3 > 0),
            0 => Bits::new(width, rng.u128(..4)),
            1 if rng.bool() => Bits::new(width, rng.u128(..40)),
            2 => {
                let common = rng.u8(..3);
                sample(&mut rng_for(seed, common), width).add(&Bits::signed(width, rng.i128(-3..=3) / 3))
            }
            _ => sample(&mut rng, width),
        }
    }

    /// `pointer` is a hint that the value will be used as an address.
    pub fn value(&mut self, input: Input, width: u32, pointer: bool) -> Bits {
        if let Some(known) = self.values.get(&input) {
            return known.resize(width);
        }
        let value = match input {
            Input::Failure { nth } => Bits::from(nth < 2 && self.seed.is_some_and(|seed| rng_for(seed, input).bool())),
            Input::Choice { .. } if self.seed.is_some_and(|seed| seed % 5 < 2) => {
                Witness::random(3).draw((input, self.seed), width, false)
            }
            _ => self.draw(input, width, pointer),
        };
        self.values.insert(input, value.clone());
        value
    }

    /// The active lanes of a wave: the one that is compared, then the others in order.
    pub fn lanes(&mut self, size: u32) -> Vec<u32> {
        let mut rng = self.seed.map(|seed| rng_for(seed, "lanes"));
        let mut number = || rng.as_mut().map_or(0, |rng| if rng.bool() { rng.u32(..4) } else { rng.u32(..size) });
        let (drawn, count) = (number(), number() % 3);
        let own = *self.lane.get_or_insert(drawn);
        if self.peers.is_empty() {
            self.peers
                .extend((0..count).map(|_| number()).filter(|&peer| peer != own).map(|peer| (peer, BTreeMap::new())));
        }
        [own].into_iter().chain(self.peers.keys().copied()).collect()
    }

    /// As [`Witness::value`], in another lane. Lanes often agree, since some faults show only where they partly do.
    pub fn value_in_peer(&mut self, lane: u32, input: Input, width: u32, pointer: bool) -> Bits {
        if let Some(known) = self.peers.get(&lane).and_then(|values| values.get(&input)) {
            return known.resize(width);
        } else if self.seed.is_none_or(|seed| rng_for(seed, (lane, input)).bool()) {
            return self.value(input, width, pointer);
        }
        let value = match self.seed.map(|seed| rng_for(seed, (input, lane)).i128(-4..=4)) {
            Some(step @ -2..=2) if !pointer => self.value(input, width, pointer).add(&Bits::signed(width, step)),
            _ => self.draw((input, lane), width, pointer),
        };
        self.peers.entry(lane).or_default().insert(input, value.clone());
        value
    }

    /// Lists each of `count` bytes at `address` after an event, where it is not listed yet.
    pub fn fill(&mut self, address: u64, count: u32, last_event: u32, pointer: bool) {
        let value = self.draw((address, last_event), 8 * count, pointer);
        for index in 0..count {
            let byte = value.extract(8 * index, 8).low() as u8;
            self.bytes.entry((address.wrapping_add(index.into()), last_event)).or_insert(byte);
        }
    }

    /// The latest listed byte at `address` that came after one of the events `since..=until`.
    pub fn byte(&self, address: u64, since: u32, until: u32) -> Option<u8> {
        (since <= until)
            .then(|| self.bytes.range((address, since)..=(address, until)).next_back().map(|found| *found.1))?
    }
}
