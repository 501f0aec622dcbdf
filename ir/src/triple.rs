//! What a target triple says.

use crate::keywords::is_among;

/// Its first part, with one name for AMD's GPUs: LLVM 23 also writes `amdgpu`, followed by a version.
pub fn architecture(triple: &str) -> &str {
    let first = triple.split('-').next().unwrap_or_default();
    if first.starts_with("amdgpu") { "amdgcn" } else { first }
}

const APPLE_SYSTEMS: &str = "darwin ios macos macosx tvos watchos xros visionos driverkit";
const HARD_FLOATS: &str = "eabihf gnueabihf gnueabihft musleabihf";
/// Vendors, systems and environments under which the standard conventions hold.
const STANDARD: &str = "unknown none pc w suse redhat alpine linux freebsd netbsd openbsd fuchsia rtems nuttx zephyr \
    gnu gnut musl android androideabi ohos eabi gnueabi gnueabit musleabi elf msvc";

/// The parts after the architecture, without their versions.
fn parts(triple: &str) -> impl Iterator<Item = &str> {
    triple.split('-').skip(1).map(|part| part.trim_end_matches(|it: char| it.is_ascii_digit() || it == '.'))
}

/// The system decides, and not the vendor: `thumbv7m-apple-macho` is bare metal.
pub fn is_apple(triple: &str) -> bool {
    parts(triple).any(|part| is_among(APPLE_SYSTEMS, part))
}

pub fn is_mach_o(triple: &str) -> bool {
    is_apple(triple) || parts(triple).any(|part| part == "macho")
}

/// Whether it asks for floats in their own registers, on ARM. llc puts the parts of `-mtriple` in their places, but takes
/// a module's as they stand: there `armv7-none-eabihf` has no environment.
pub fn has_hard_floats(triple: &str, as_it_stands: bool) -> bool {
    let mut environments = parts(triple).enumerate().filter(|&(place, _)| place == 2 || !as_it_stands && place < 2);
    is_mach_o(triple) && ["v7k", "v7em"].iter().any(|version| architecture(triple).ends_with(version))
        || parts(triple).any(|part| part == "windows")
        || environments.any(|(_, part)| is_among(HARD_FLOATS, part))
}

/// What is `given` overrides a module's `own`, and is completed as llc does it. Another spelling of the same platform
/// does not, since llc's output has the very one that llc went by.
pub(crate) fn in_force(own: Option<&str>, given: Option<&str>) -> Option<String> {
    let Some(given) = given.filter(|given| own.is_none_or(|own| platform(own) != platform(given))) else {
        return own.map(String::from);
    };
    let mut words: Vec<_> = given.split('-').collect();
    while words.len() < 4 && has_hard_floats(given, false) && !has_hard_floats(&words.join("-"), true) {
        words.insert(1, "unknown");
    }
    Some(words.join("-"))
}

/// Whether a module's triple plainly names a platform's conventions.
pub fn has_known_conventions(triple: &str) -> bool {
    let is_apple = is_apple(triple);
    parts(triple).enumerate().all(|(place, part)| match place {
        0 if ["apple", "arm"].contains(&part) => true,
        _ if architecture(triple) == "amdgcn" && is_among("amd amdhsa amdpal mesa mesa3d opencl amdgiz", part) => true,
        1 if is_apple => is_among(APPLE_SYSTEMS, part),
        1 if part == "windows" => true,
        2 if is_apple => ["simulator", "macabi"].contains(&part),
        3.. => part == "elf",
        _ => part.is_empty() || is_among(STANDARD, part) || is_among(HARD_FLOATS, part),
    })
}

/// What is left of it without the vendor that llc fills in, and without versions of the system.
pub fn platform(triple: &str) -> String {
    let rest = parts(triple).map(|part| if part == "macosx" { "macos" } else { part });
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
    fn conventions_are_known_only_of_plain_triples() {
        let known = "aarch64 aarch64-linux-gnu arm64-apple-macosx13.0.0 arm64-apple-ios17-simulator arm-- \
            armv7-unknown-linux-gnueabihft64 thumbv7em-unknown-none-eabihf thumbv7m-arm-none-eabi aarch64-pc-windows-msvc";
        let unknown = "thumbv7em-apple-none-macho aarch64-ios arm64-apple-ios-elf aarch64-w64-mingw32";
        assert!(known.split_whitespace().all(has_known_conventions));
        assert!(!unknown.split_whitespace().any(has_known_conventions));
    }

    #[test]
    fn a_version_names_a_processor_or_a_family() {
        let triples = ["amdgpu9.0a-amd-amdhsa", "amdgpu11.00", "amdgpu9.4", "amdgpu12-amd", "amdgpu-amd", "amdgcn"];
        let found = triples.map(|triple| processor(triple).unwrap_or_default());
        assert_eq!(found, ["gfx90a", "gfx1100", "gfx9-4-generic", "gfx12-generic", "", ""]);
        assert_eq!(triples.map(architecture), ["amdgcn"; 6]);
    }
}
