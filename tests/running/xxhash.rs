//! A real library, built through our AArch64 passes.

use crate::workshop::{Route, Workshop};

/// Debian's `libxxhash-dev` has the whole implementation in its header.
const HEADER: &str = "/usr/include/xxhash.h";
/// What `digests.c` prints when it is linked with Debian's own build of the library.
const DIGESTS: &str = include_str!("digests.txt");

#[test]
fn xxhash_gives_its_known_digests() {
    let workshop = Workshop::new(Route::AARCH64);
    workshop.write("xxhash.h", std::fs::read(HEADER).expect("`scripts/test` installs xxHash"));
    workshop.write("digests.c", include_str!("digests.c"));
    let implementation = "-DXXH_STATIC_LINKING_ONLY -DXXH_IMPLEMENTATION -w -x c xxhash.h";
    // MIR ties a stack object to its `alloca` by name. Without names, llc crashes on reading back even its own output.
    workshop
        .clang(&format!("-O2 -fno-inline -fno-discard-value-names {implementation} -S -emit-llvm -o xxhash.ll"))
        .unwrap();
    workshop.hand_over("xxhash.ll").unwrap();

    let records = workshop.run_our_passes(300_000).unwrap();
    let unproved: Vec<_> = records.iter().filter(|record| record["verdict"] != "proved").collect();
    assert!(unproved.is_empty(), "{unproved:#?}");
    assert!(records.len() > 50 && !workshop.read("after.mir").contains(" G_"), "llc must have nothing left to select");

    workshop.take_over("xxhash.o").unwrap();
    let printed = workshop.run("-I. digests.c xxhash.o", &[]).unwrap();
    assert_eq!(String::from_utf8_lossy(&printed), DIGESTS);
}
