//! The rules for memory: each load after each two writes.

use mirtv_term::{Evaluator, MEMORY, Op, Term, Terms};

use super::fixed::Fixed;

/// So few bits that accesses often wrap.
const ADDRESS: u32 = 4;

/// A memory as bare nodes, and simplified.
#[derive(Clone, Copy)]
struct Memory<'a> {
    bare: Term<'a>,
    simple: Term<'a>,
}

struct Writer<'a> {
    terms: &'a Terms<'a>,
    addresses: Vec<Term<'a>>,
    source: Term<'a>,
}

impl<'a> Writer<'a> {
    /// `memory` after each write that there is.
    fn after_one(&self, memory: Memory<'a>) -> Vec<Memory<'a>> {
        let (terms, mut memories) = (self.terms, Vec::new());
        let (word, byte, from) = (terms.var(16), terms.var(8), self.addresses[1]);
        let mut write = |op, rest: &[Term<'a>]| {
            let with = |older: Term<'a>| [&[older], rest].concat();
            let (bare, simple) =
                (terms.node(op, MEMORY, &with(memory.bare)), terms.build(op, MEMORY, &with(memory.simple)));
            memories.push(Memory { bare, simple });
        };
        for &at in &self.addresses {
            [word, terms.zero(8)].into_iter().for_each(|value| write(Op::Store, &[at, value]));
            [0, 7, 8, 15].into_iter().for_each(|length| write(Op::Fill, &[at, at.like(length), byte]));
            for source in [self.source, terms.zero_memory()] {
                write(Op::Copy, &[at, at.like(2), source, from]);
            }
        }
        let (condition, Memory { bare, simple }) = (terms.var(1), memories[0]);
        let either = terms.node(Op::Ite, MEMORY, &[condition, bare, memory.bare]);
        memories.push(Memory { bare: either, simple: condition.select(simple, memory.simple) });
        memories
    }
}

/// Each load after each two writes at these addresses, as a bare node and simplified.
fn loads<'a>(addresses: Vec<Term<'a>>) -> Vec<[Term<'a>; 2]> {
    let terms = addresses[0].terms();
    let writer = Writer { terms, addresses, source: terms.var(MEMORY) };
    let starts = [writer.source, terms.zero_memory()].map(|start| Memory { bare: start, simple: start });
    let once = starts.into_iter().flat_map(|start| writer.after_one(start));
    let mut pairs = Vec::new();
    for Memory { bare, simple } in once.flat_map(|memory| writer.after_one(memory)) {
        let load = |at, bytes| terms.node(Op::Load, 8 * bytes, &[bare, at]);
        let second_byte = simple.load(writer.addresses[0], 2).lane(1, 8);
        for &at in &writer.addresses {
            pairs.extend([1, 2].map(|bytes| [load(at, bytes), simple.load(at, bytes)]));
            let stepwise = simple.read_through(at, |older, at| terms.node(Op::Load, 8, &[older, at]));
            pairs.extend(stepwise.map(|byte| [load(at, 1), byte]));
            pairs.push([terms.node(Op::Eq, 1, &[load(at, 1), second_byte]), simple.load(at, 1).equals(second_byte)]);
        }
    }
    pairs.retain(|[bare, simple]| bare != simple);
    println!("memory: {} loads rewritten", pairs.len());
    assert!(!pairs.is_empty());
    pairs
}

fn assert_equal<'a>(pairs: &[[Term<'a>; 2]], values: &[(Term<'a>, u128)]) {
    let mut evaluator = Evaluator::new(Fixed::new(values));
    for [bare, simple] in pairs {
        assert_eq!(evaluator.value(*bare), evaluator.value(*simple), "{bare:?} became {simple:?}, with {values:?}");
    }
}

#[test]
fn rules_keep_the_value_of_every_load() {
    let terms = Terms::default();
    let pointer = terms.var(ADDRESS);
    let pairs = loads(vec![pointer, pointer.plus(1), pointer.plus(-1), pointer.plus(8), terms.zero(ADDRESS)]);
    (0..1 << ADDRESS).for_each(|address| assert_equal(&pairs, &[(pointer, address)]));
}

#[test]
fn only_accesses_within_their_regions_are_taken_to_be_apart() {
    const SIZE: u8 = 2;
    let terms = Terms::default();
    let [first, second] = [(); 2].map(|()| terms.var(ADDRESS));
    terms.declare_region(first, SIZE.into(), true);
    terms.declare_region(second, SIZE.into(), false);
    let pairs = loads(vec![first, first.plus(1), first.plus(-1), second, second.plus(1)]);
    let (size, here) = (u128::from(SIZE), 7);
    for there in (0..=(1 << ADDRESS) - size).filter(|there| there.abs_diff(here) >= size) {
        assert_equal(&pairs, &[(first, here), (second, there)]);
    }
}

#[test]
fn rules_keep_the_value_of_loads_in_apertures() {
    let terms = Terms::default();
    let [low, ours, theirs] = [(); 3].map(|()| terms.var(32));
    [ours, theirs].into_iter().for_each(|high| terms.declare_aperture(high));
    let inside = low.concat(ours);
    let pairs = loads(vec![inside, inside.advance(1), inside.advance(-1), inside.plus(1), low.concat(theirs)]);
    // No access may carry into or out of an aperture.
    for offset in [1, 0x7fff_ffff, 0xffff_ffe0] {
        assert_equal(&pairs, &[(low, offset), (ours, 1), (theirs, 2)]);
    }
}
