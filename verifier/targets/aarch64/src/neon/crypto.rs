//! The cryptographic extensions. The rounds of ciphers and hashes are uninterpreted functions, which is enough to
//! check that an intrinsic became the right instruction with the right operands.

use mirtv_machine::{Check, Result, Step, Table};

use super::family::{Family, family};
use super::operands::{constant, define, first_input, generic_name, read};
use super::variant::Role::{LeftAmount, Same};
use super::variant::{D, Sizes, binary, variant};

pub(super) const FAMILIES: &[Family] = &[
    family("RAX1", ".crypto.rax1", &[binary("", Sizes(0, 0, D))], |_, x| x[0] ^ x[1].rotate_right(x[1].like(63))),
    family("XAR", ".crypto.xar", &[variant("", Sizes(0, 0, D), Same, &[Same, Same, LeftAmount])], |_, x| {
        (x[0] ^ x[1]).rotate_right(x[2])
    }),
];

const TWO: &[u32] = &[128; 2];
const THREE: &[u32] = &[128; 3];
/// The last is an immediate.
const WITH_INDEX: &[u32] = &[128, 128, 128, 2];
const WITH_WORD: &[u32] = &[128, 32, 128];

/// Each intrinsic, its instructions, and the widths of its inputs. The result is as wide as the first.
const ROUNDS: [(&str, &[&str], &[u32]); 27] = [
    ("aese", &["AESErr"], TWO),
    ("aesd", &["AESDrr"], TWO),
    ("aesmc", &["AESMCrr", "AESMCrrTied"], &[128]),
    ("aesimc", &["AESIMCrr", "AESIMCrrTied"], &[128]),
    ("sha1c", &["SHA1Crrr"], WITH_WORD),
    ("sha1m", &["SHA1Mrrr"], WITH_WORD),
    ("sha1p", &["SHA1Prrr"], WITH_WORD),
    ("sha1h", &["SHA1Hrr"], &[32]),
    ("sha1su0", &["SHA1SU0rrr"], THREE),
    ("sha1su1", &["SHA1SU1rr"], TWO),
    ("sha256h", &["SHA256Hrrr"], THREE),
    ("sha256h2", &["SHA256H2rrr"], THREE),
    ("sha256su0", &["SHA256SU0rr"], TWO),
    ("sha256su1", &["SHA256SU1rrr"], THREE),
    ("sha512h", &["SHA512H"], THREE),
    ("sha512h2", &["SHA512H2"], THREE),
    ("sha512su0", &["SHA512SU0"], TWO),
    ("sha512su1", &["SHA512SU1"], THREE),
    ("sm3partw1", &["SM3PARTW1"], THREE),
    ("sm3partw2", &["SM3PARTW2"], THREE),
    ("sm3ss1", &["SM3SS1"], THREE),
    ("sm3tt1a", &["SM3TT1A"], WITH_INDEX),
    ("sm3tt1b", &["SM3TT1B"], WITH_INDEX),
    ("sm3tt2a", &["SM3TT2A"], WITH_INDEX),
    ("sm3tt2b", &["SM3TT2B"], WITH_INDEX),
    ("sm4e", &["SM4E"], TWO),
    ("sm4ekey", &["SM4ENCKEY"], TWO),
];

pub(super) fn add_opcodes(table: &mut Table) {
    for (function, instructions, widths) in ROUNDS {
        let intrinsic = generic_name(&[".crypto.", function].concat());
        for &name in instructions.iter().chain([&intrinsic.as_str()]) {
            table
                .add(name, Check::Untestable("it is an uninterpreted function"), move |cx| round(cx, function, widths));
        }
    }
}

fn round(cx: &mut Step, function: &str, widths: &[u32]) -> Result<()> {
    let mut inputs = Vec::new();
    for (index, &width) in (first_input(cx)..).zip(widths) {
        let value = if width < 32 {
            cx.terms.int(width, constant(cx, index, 0..1 << width)?).into()
        } else {
            read(cx, index, width)?
        };
        if value.poison.signed_width() > 1 {
            return mirtv_machine::unsupported("a cryptographic round on a value that may be poison in part");
        }
        inputs.push(cx.bits_of(value));
    }
    // These two begin by adding the key to the state, so LLVM may swap their operands or fold an EOR into them.
    if matches!(function, "aese" | "aesd") {
        inputs = vec![inputs[0] ^ inputs[1]];
    }
    cx.approximate("a cryptographic instruction");
    define(cx, 0, cx.tainted(cx.terms.apply(function, widths[0], &inputs)))
}
