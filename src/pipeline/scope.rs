//! The passes whose work is not a refinement of one function by another.

/// Each reason, with the passes' names. `*` stands for anything.
const UNCHECKED: &[(&str, &str)] = &[
    ("the input is LLVM IR", "irtranslator aarch64-isel arm-isel amdgpu-isel"),
    ("stack objects are merged or laid out", "stack-coloring prologepilog"),
    (
        "the output may rest on what the model leaves open",
        "peephole-opt processimpdefs *register-coalesc* postra-machine-sink si-insert-waitcnts",
    ),
];

/// Why a pass is left out unless it is asked for.
pub(super) fn reason_to_skip(pass: &str) -> Option<&'static str> {
    let is_among = |patterns: &str| patterns.split_whitespace().any(|it| wildmatch::WildMatch::new(it).matches(pass));
    UNCHECKED.iter().find(|row| is_among(row.1)).map(|row| row.0)
}
