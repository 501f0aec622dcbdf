//! The passes whose work is not a refinement of one function by another.

/// Each reason, with the passes' names. `*` stands for anything.
const UNCHECKED: &[(&str, &str)] = &[("its input is LLVM IR", "irtranslator *-isel")];

/// Why a pass is left out unless it is asked for.
pub(super) fn reason_to_skip(pass: &str) -> Option<&'static str> {
    let is_among = |patterns: &str| patterns.split_whitespace().any(|it| wildmatch::WildMatch::new(it).matches(pass));
    UNCHECKED.iter().find(|row| is_among(row.1)).map(|row| row.0)
}
