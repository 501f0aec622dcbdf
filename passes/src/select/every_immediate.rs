//! Samples that take the selector's rules through every value of their immediates.
//!
//! Where a rule only does arithmetic on a value, that is symbolic. Where it searches for an encoding, or the
//! instruction's meaning depends on the value's shape, each encodable value has a sample of its own.

use std::collections::BTreeSet;

use super::Samples;
use super::conditions::INTEGER_PREDICATES;
use super::vector::NARROWING_SHIFTS;
use crate::sample::fill_in;

/// Of the sets that have thousands of values, only one in so many is taken unless all are asked for. It is a prime, so
/// that it keeps step with no width.
const STRIDE: usize = 97;

const SIZES: &str = "32|64";
const SHIFTS: &str = "G_SHL G_LSHR G_ASHR G_ROTR";
const ARRANGEMENTS: [(u32, u32); 7] = [(8, 8), (16, 8), (4, 16), (8, 16), (2, 32), (4, 32), (2, 64)];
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

/// ±16/16 to ±31/16, times 2⁻³ to 2⁴.
fn small_values() -> impl Iterator<Item = f64> {
    let sizes = (16..32).flat_map(|sixteenths| (0..8).map(move |power| f64::from(sixteenths << power) / 128.0));
    sizes.flat_map(|size| [size, -size])
}

/// LLVM spells either size by the bits of a double.
fn small_floats(bits: u32) -> Vec<String> {
    let name = if bits == 32 { "float" } else { "double" };
    small_values().map(|value| format!("{name} 0x{:016X}", value.to_bits())).collect()
}

/// Each lane and each shift amount, in a vector of `count` lanes of `bits` bits.
fn lanes_and_amounts((count, bits): (u32, u32)) -> Vec<String> {
    let (ty, half) = (format!("fpr(<{count} x s{bits}>)"), format!("fpr(<{count} x s{}>)", bits / 2));
    let (word, build) = if bits < 32 { (32, "G_BUILD_VECTOR_TRUNC") } else { (bits, "G_BUILD_VECTOR") };
    let repeated = |what: &str| vec![what; count as usize].join(", ");
    let index = "%i:gpr(s64) = G_CONSTANT i64 $0";
    let shift = format!(
        "%c:gpr(s{word}) = G_CONSTANT i{word} $0\n%n:{ty} = {build} {}\n%x:{ty} = OP %a:{ty}, %n",
        repeated("%c")
    );
    let narrowing = format!(
        "%n:gpr(s32) = G_CONSTANT i32 $0\n%r:{half} = G_INTRINSIC intrinsic(@llvm.aarch64.neon.$1), %a:{ty}, %n"
    );
    let [lanes, amounts, halves] = [0..count, 0..bits, 1..bits / 2 + 1].map(|range| each(range).join("|"));
    let mut bodies = vec![
        fill_in(&format!("{index}\n%r:gpr(s{word}) = OP %a:{ty}, %i"), "G_EXTRACT_VECTOR_ELT", &[&lanes]),
        fill_in(&format!("{index}\n%r:{ty} = OP %a:{ty}, %e:gpr(s{word}), %i"), "G_INSERT_VECTOR_ELT", &[&lanes]),
        fill_in(
            &format!("%r:{ty} = OP %a:{ty}, %b:{ty}, shufflemask({})", repeated("$0")),
            "G_SHUFFLE_VECTOR",
            &[&lanes],
        ),
        fill_in(&shift, "G_SHL G_LSHR G_ASHR", &[&amounts]),
    ];
    if count * bits == 128 && bits > 8 {
        bodies.push(fill_in(&format!("{shift}\n%r:{half} = G_TRUNC %x"), "G_LSHR", &[&halves]));
        bodies.push(fill_in(&narrowing, "G_INTRINSIC", &[&halves, NARROWING_SHIFTS]));
    }
    bodies.concat()
}

/// Each pattern of 64 bits that MOVI, MVNI or FMOV can repeat, in a D register and in a Q register.
fn vector_constants() -> impl Iterator<Item = String> {
    let from_byte = |byte: u32| {
        let words = [0x0101_0101, 0x1_0001, 0x100_0100, 1, 1 << 8, 1 << 16, 1 << 24].map(|factor| byte * factor);
        let words = words.into_iter().chain([byte << 8 | 0xff, byte << 16 | 0xffff]).flat_map(|word| [word, !word]);
        let bytes = u64::from_le_bytes(std::array::from_fn(|bit| (byte >> bit & 1) as u8 * 255));
        words.map(twice).chain([bytes])
    };
    let floats = small_values().flat_map(|value| [value.to_bits(), twice((value as f32).to_bits())]);
    let patterns = BTreeSet::from_iter((0..256).flat_map(from_byte).chain(floats));
    patterns.into_iter().flat_map(|pattern| {
        let halves = format!("{};{}", pattern as u32, pattern >> 32);
        let template = "%l:gpr(s32) = G_CONSTANT i32 $0\n%h:gpr(s32) = G_CONSTANT i32 $1\n%r:fpr(<$2 x s32>) = OP $3";
        fill_in(template, "G_BUILD_VECTOR", &[&halves, "2;%l, %h|4;%l, %h, %l, %h"])
    })
}

fn twice(word: u32) -> u64 {
    u64::from(word) << 32 | u64::from(word)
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
    let small = swept(SMALL).chain(ARRANGEMENTS.into_iter().flat_map(lanes_and_amounts));
    let large = swept(LARGE).chain(vector_constants());
    symbolic.chain(small).chain(large.step_by(if takes_all { 1 } else { STRIDE }))
}

/// The architecture has 1,302 and 5,334, and 256 floats.
#[test]
fn the_sweeps_have_every_encoding() {
    use super::immediates::{bit_pattern, small_float};

    for (bits, count) in [(32, 1302), (64, 5334)] {
        let encode = |mask: String| bit_pattern(mask.parse::<u64>().unwrap() as i64, bits).unwrap();
        assert_eq!(BTreeSet::from_iter(masks(bits).into_iter().map(encode)).len(), count);
    }
    let encode = |text: String| small_float(u64::from_str_radix(&text["double 0x".len()..], 16).unwrap(), 64).unwrap();
    assert_eq!(BTreeSet::from_iter(small_floats(64).into_iter().map(encode)).len(), 256);
}
