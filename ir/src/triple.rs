//! What a target triple says.

/// Its first part, with one name for AMD's GPUs: LLVM 23 also writes `amdgpu`, followed by a version.
pub fn architecture(triple: &str) -> &str {
    let first = triple.split('-').next().unwrap_or_default();
    if first.starts_with("amdgpu") { "amdgcn" } else { first }
}

/// What is left of it without the vendor that llc fills in, and without versions of the system.
pub fn platform(triple: &str) -> String {
    let rest = triple.split('-').skip(1).map(|part| part.trim_end_matches(|it: char| it.is_ascii_digit() || it == '.'));
    let rest = rest.map(|part| if part == "macosx" { "macos" } else { part });
    let stated = rest.filter(|part| !["", "unknown", "none", "pc"].contains(part));
    [architecture(triple)].into_iter().chain(stated).collect::<Vec<_>>().join("-")
}

/// The processor that a triple such as `amdgpu9.0a-amd-amdhsa` or `amdgpu10.3` stands for.
pub fn processor(triple: &str) -> Option<String> {
    let version = triple.split('-').next()?.strip_prefix("amdgpu").filter(|version| !version.is_empty())?;
    Some(match version.split_once('.') {
        Some((major, minor)) if minor.len() > 1 => format!("gfx{major}{minor}"),
        Some((major, minor)) => format!("gfx{major}-{minor}-generic"),
        None => format!("gfx{version}-generic"),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_version_names_a_processor_or_a_family() {
        let triples = ["amdgpu9.0a-amd-amdhsa", "amdgpu11.00", "amdgpu9.4", "amdgpu12-amd", "amdgpu-amd", "amdgcn"];
        let found = triples.map(|triple| processor(triple).unwrap_or_default());
        assert_eq!(found, ["gfx90a", "gfx1100", "gfx9-4-generic", "gfx12-generic", "", ""]);
        assert_eq!(triples.map(architecture), ["amdgcn"; 6]);
    }
}
