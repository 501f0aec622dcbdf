//! Samples that take the selector's rules through every value of their immediates.
//!
//! Where a rule only does arithmetic on a value, that is symbolic. Where it searches for an encoding, or the
//! instruction's meaning depends on the value's shape, each encodable value has a sample of its own.

use super::Samples;
use super::conditions::INTEGER_PREDICATES;
use crate::sample::fill_in;

/// Of the sets that have thousands of values, only one in so many is taken unless all are asked for. It is a prime, so
/// that it keeps step with no width.
const STRIDE: usize = 97;

const SIZES: &str = "32|64";
const SHIFTS: &str = "G_SHL G_LSHR G_ASHR G_ROTR";
const ACCESSES: &str = "G_LOAD %q :: (load (s8));%v:gpr(s32) =|G_SEXTLOAD %q :: (load (s16));%v:gpr(s64) =|\
    G_LOAD %q :: (load (s32));%v:fpr(s32) =|G_LOAD %q :: (load (s64));%v:gpr(s64) =|\
    G_LOAD %q :: (load (s128));%v:fpr(s128) =|G_STORE %v:gpr(s32), %q :: (store (s8));|\
    G_STORE %v:fpr(s16), %q :: (store (s16));|G_STORE %v:gpr(s32), %q :: (store (s32));|\
    G_STORE %v:gpr(p0), %q :: (store (p0));|G_STORE %v:fpr(s128), %q :: (store (s128));";

const SYMBOLIC: &[Samples] = &[
    ("G_CONSTANT", "%r:gpr($0) = OP EVERY", &["s32|s64|p0"]),
    ("G_ADD G_SUB", "%c:gpr(s$0) = G_CONSTANT EVERY\n%r:gpr(s$0) = OP %a:gpr(s$0), %c", &[SIZES]),
    ("G_ADD", "%c:gpr(s$0) = G_CONSTANT EVERY\n%r:gpr(s$0) = OP %c, %a:gpr(s$0)", &[SIZES]),
    ("G_UADDO G_USUBO", "%c:gpr(s$0) = G_CONSTANT EVERY\n%r:gpr(s$0), %o:gpr(s32) = OP %a:gpr(s$0), %c", &[SIZES]),
    (
        "G_PTR_ADD",
        "%p:gpr(p0) = $0\n%c:gpr(s64) = G_CONSTANT EVERY\n%r:gpr(p0) = OP %p, %c",
        &["COPY %a:gpr(p0)|G_FRAME_INDEX %stack.0"],
    ),
    (
        "G_ICMP",
        "%c:gpr(s$0) = G_CONSTANT EVERY\n%r:gpr(s32) = OP intpred($1), %a:gpr(s$0), %c",
        &[SIZES, INTEGER_PREDICATES],
    ),
    ("G_ICMP", "%c:gpr(s32) = G_CONSTANT EVERY\n%r:gpr(s32) = OP intpred($0), %c, %a:gpr(s32)", &[INTEGER_PREDICATES]),
    ("G_PTR_ADD", "%c:gpr(s64) = G_CONSTANT EVERY\n%q:gpr(p0) = OP %p:gpr(p0), %c\n$1 $0", &[ACCESSES]),
];

/// Opcodes, a template in which `$0` is the size, and the alternatives for `$1` on at each size.
type Sweep = (&'static str, &'static str, fn(u32) -> Vec<String>);

const SMALL: &[Sweep] = &[
    (SHIFTS, "%n:gpr(s64) = G_CONSTANT i64 $1\n%r:gpr(s$0) = OP %a:gpr(s$0), %n", |bits| each(0..bits)),
    ("G_SEXT_INREG", "%r:gpr(s$0) = OP %a:gpr(s$0), $1", |bits| each(1..bits)),
    (
        "G_ZEXT G_SEXT",
        "%x:gpr(s64) = OP %a:gpr(s32)\n%n:gpr(s64) = G_CONSTANT i64 $1\n%r:gpr(s64) = G_SHL %x, %n",
        |bits| each(bits - 32..bits),
    ),
    ("G_EXTRACT", "%r:gpr(s32) = OP %a:gpr(s$0), $1", places_of_a_word),
    ("G_INSERT", "%r:gpr(s$0) = OP %a:gpr(s$0), %b:gpr(s32), $1", places_of_a_word),
    (
        "G_BRCOND",
        "bb.0:\n%m:gpr(s$0) = G_CONSTANT i$0 $1\n%x:gpr(s$0) = G_AND %a:gpr(s$0), %m\n%z:gpr(s$0) = G_CONSTANT i$0 0
        %c:gpr(s32) = G_ICMP intpred(ne), %x, %z\nOP %c, %bb.2\nbb.1:\nG_TRAP\nbb.2:\nRET_ReallyLR",
        |bits| each((0..bits).map(|bit| 1u64 << bit)),
    ),
    ("G_FCONSTANT", "%r:fpr(s$0) = OP $1", small_floats),
];

const LARGE: &[Sweep] = &[
    ("G_AND G_OR G_XOR", "%m:gpr(s$0) = G_CONSTANT i$0 $1\n%r:gpr(s$0) = OP %a:gpr(s$0), %m", masks),
    (
        "G_ICMP",
        "%m:gpr(s$0) = G_CONSTANT i$0 $1\n%x:gpr(s$0) = G_AND %a:gpr(s$0), %m\n%z:gpr(s$0) = G_CONSTANT i$0 0
        %r:gpr(s32) = OP intpred(eq), %x, %z",
        masks,
    ),
    (
        "G_UBFX G_SBFX",
        "%l:gpr(s$0) = G_CONSTANT i$0 $1\n%w:gpr(s$0) = G_CONSTANT i$0 $2\n%r:gpr(s$0) = OP %a:gpr(s$0), %l, %w",
        |bits| (0..bits).flat_map(|low| (1..=bits - low).map(move |width| format!("{low};{width}"))).collect(),
    ),
    (
        "G_AND",
        "%n:gpr(s$0) = G_CONSTANT i$0 $1\n%x:gpr(s$0) = G_LSHR %a:gpr(s$0), %n
        %m:gpr(s$0) = G_CONSTANT i$0 $2\n%r:gpr(s$0) = OP %x, %m",
        |bits| (0..bits).flat_map(|low| (1..=bits).map(move |width| format!("{low};{}", ones(width)))).collect(),
    ),
    (
        "G_ADD G_SUB G_AND G_OR G_XOR",
        "%n:gpr(s64) = G_CONSTANT i64 $2\n%x:gpr(s$0) = $1 %b:gpr(s$0), %n\n%r:gpr(s$0) = OP %a:gpr(s$0), %x",
        |bits| SHIFTS.split(' ').flat_map(|shift| (0..bits).map(move |by| format!("{shift};{by}"))).collect(),
    ),
];

fn each(values: impl Iterator<Item = impl ToString>) -> Vec<String> {
    values.map(|value| value.to_string()).collect()
}

fn ones(count: u32) -> u64 {
    u64::MAX >> (64 - count)
}

fn places_of_a_word(bits: u32) -> Vec<String> {
    each((0..=32).filter(|_| bits == 64))
}

/// Each run of ones, at each place in an element of each size, repeated.
fn masks(bits: u32) -> Vec<String> {
    let sizes = (1..=bits.ilog2()).map(|power| 1u32 << power);
    let runs =
        sizes.flat_map(|size| (1..size).flat_map(move |length| (0..size).map(move |start| (size, length, start))));
    each(runs.map(|(size, length, start)| {
        (0..bits).filter(|bit| (bit + start) % size < length).map(|bit| 1u64 << bit).sum::<u64>()
    }))
}

/// ±16/16 to ±31/16, times 2⁻³ to 2⁴. LLVM spells either size by the bits of a double.
fn small_floats(bits: u32) -> Vec<String> {
    let sizes = (16..32).flat_map(|sixteenths| (0..8).map(move |power| f64::from(sixteenths << power) / 128.0));
    let name = if bits == 32 { "float" } else { "double" };
    sizes.flat_map(|size| [size, -size]).map(|value| format!("{name} 0x{:016X}", value.to_bits())).collect()
}

fn swept(sweeps: &[Sweep]) -> impl Iterator<Item = String> {
    sweeps.iter().flat_map(|(opcodes, template, values)| {
        let sized =
            [32, 64].into_iter().flat_map(|bits| values(bits).into_iter().map(move |rest| format!("{bits};{rest}")));
        fill_in(template, opcodes, &[&sized.collect::<Vec<_>>().join("|")])
    })
}

pub(super) fn bodies(takes_all: bool) -> impl Iterator<Item = String> {
    let symbolic = SYMBOLIC.iter().flat_map(|(opcodes, template, choices)| fill_in(template, opcodes, choices));
    symbolic.chain(swept(SMALL)).chain(swept(LARGE).step_by(if takes_all { 1 } else { STRIDE }))
}

/// The architecture has 1,302 and 5,334, and 256 floats.
#[test]
fn the_sweeps_have_every_encoding() {
    use std::collections::BTreeSet;

    use super::immediates::{bit_pattern, small_float};

    for (bits, count) in [(32, 1302), (64, 5334)] {
        let encode = |mask: String| bit_pattern(mask.parse::<u64>().unwrap() as i64, bits).unwrap();
        assert_eq!(BTreeSet::from_iter(masks(bits).into_iter().map(encode)).len(), count);
    }
    let encode = |text: String| small_float(u64::from_str_radix(&text["double 0x".len()..], 16).unwrap(), 64).unwrap();
    assert_eq!(BTreeSet::from_iter(small_floats(64).into_iter().map(encode)).len(), 256);
}
