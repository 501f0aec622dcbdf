#![no_main]

use mirtv_checks::Check;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| Check::AArch64.assert(bytes));
