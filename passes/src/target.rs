//! What the passes are compiling for.

use mirtv_ir::{Function, Module};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Architecture {
    AArch64,
    Arm,
    Amdgpu,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Target {
    pub triple: String,
    /// For functions that name none.
    pub cpu: Option<String>,
    /// As llc's `-mattr` takes them.
    pub features: Option<String>,
    pub(crate) architecture: Architecture,
}

impl Target {
    /// `None` if no pass exists for the triple.
    pub fn new(triple: &str, cpu: Option<&str>, features: Option<&str>) -> Option<Target> {
        let architecture = match mirtv_ir::triple::architecture(triple) {
            "aarch64" | "arm64" if !triple.ends_with("ilp32") => Architecture::AArch64,
            "amdgcn" => Architecture::Amdgpu,
            name if name.starts_with("arm64") || name.contains("eb") => return None,
            name if name.starts_with("arm") || name.starts_with("thumb") => Architecture::Arm,
            _ => return None,
        };
        Some(Target {
            triple: triple.into(),
            cpu: cpu.map(Into::into).or_else(|| mirtv_ir::triple::processor(triple)),
            features: features.map(Into::into),
            architecture,
        })
    }

    pub(crate) fn stack_pointer(&self) -> &'static str {
        if self.architecture == Architecture::Amdgpu { "sp_reg" } else { "sp" }
    }

    pub(crate) fn is_windows(&self) -> bool {
        self.triple.contains("-win") || self.triple.contains("mingw")
    }

    pub(crate) fn is_elf(&self) -> bool {
        !self.is_windows() && !["apple", "darwin"].iter().any(|system| self.triple.contains(system))
    }

    /// Whether an ARM has MOVW and MOVT.
    pub(crate) fn has_wide_moves(&self) -> bool {
        let version = self.triple.trim_start_matches("arm").trim_start_matches("thumb");
        version.starts_with("v6t2") || !["v4", "v5", "v6"].iter().any(|old| version.starts_with(old))
    }

    /// The registers to observe once they have been allocated, where that has been done.
    pub(crate) fn all_registers(&self) -> Vec<String> {
        let numbered = (0..13).map(|number| format!("r{number}")).chain((0..16).map(|number| format!("q{number}")));
        numbered.chain(["lr", "cpsr"].map(Into::into)).filter(|_| self.architecture == Architecture::Arm).collect()
    }

    /// The processor that one function is for.
    pub(crate) fn processor<'t>(&'t self, module: &'t Module, function: &Function) -> Processor<'t> {
        let attribute =
            |name: &str| module.globals.get(&function.name)?.attributes.get(name).map(|value| value.as_str());
        Processor {
            name: attribute("target-cpu").or(self.cpu.as_deref()).unwrap_or_default(),
            features: [self.features.as_deref(), attribute("target-features")],
        }
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Processor<'t> {
    pub name: &'t str,
    /// The first outranks the second.
    features: [Option<&'t str>; 2],
}

impl Processor<'_> {
    /// Whether a feature is asked for. Those that the processor has anyway are not known.
    pub fn has(self, feature: &str) -> bool {
        let mut items = self.features.into_iter().flatten().flat_map(|list| list.rsplit(','));
        items.find(|item| item.get(1..) == Some(feature)).is_some_and(|item| item.starts_with('+'))
    }

    pub fn wave_size(self) -> u32 {
        if self.has("wavefrontsize64") || self.generation() < 10 { 64 } else { 32 }
    }

    /// The major part of an AMDGPU's `gfx` number. Those with other names count as the oldest.
    pub fn generation(self) -> u32 {
        let number = self.name.strip_prefix("gfx").unwrap_or_default();
        number
            .split_once('-')
            .map(|generic| generic.0)
            .or(number.get(..number.len().saturating_sub(2)))
            .and_then(|major| major.parse().ok())
            .unwrap_or(6)
    }
}
