//! The passes whose work is not a refinement of one machine function by another, as mirtv observes them.

/// Each reason, with the passes' names.
const UNCHECKED: &[(&str, &str)] = &[
    ("the input is LLVM IR", "irtranslator aarch64-isel arm-isel amdgpu-isel"),
    ("stack objects are merged or laid out", "stack-coloring prologepilog"),
    ("it is an analysis, at which llc cannot stop", "liveintervals"),
    ("constants are placed in the code, which llc cannot read back", "arm-cp-islands"),
    ("waits are added, which count as effects", "si-insert-waitcnts"),
];

/// Why a pass is left out unless it is asked for.
pub(super) fn reason_to_skip(pass: &str) -> Option<&'static str> {
    UNCHECKED.iter().find(|row| row.1.split_whitespace().any(|name| name == pass)).map(|row| row.0)
}
