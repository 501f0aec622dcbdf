//! Which processor a function is for.

use mirtv_machine::Program;

/// The names that came before `gfx` numbers, by generation.
const OLD_NAMES: [(u32, &[&str]); 2] = [
    (7, &["kaveri", "hawaii", "kabini", "mullins", "bonaire"]),
    (8, &["carrizo", "iceland", "tonga", "fiji", "polaris10", "polaris11", "stoney", "tongapro"]),
];

#[derive(Clone, Copy)]
pub(super) struct Chip<'p> {
    /// As `-mcpu` takes it, or empty.
    pub name: &'p str,
    /// 6 to 12: the major part of its `gfx` number.
    pub generation: u32,
    features: &'p str,
}

impl<'p> Chip<'p> {
    pub fn of(program: &'p Program) -> Self {
        let name = program.cpu.as_str();
        let numbered = name.strip_prefix("gfx").and_then(|number| match number.split_once('-') {
            Some((major, _)) => major.parse().ok(),
            None => number.get(..number.len().checked_sub(2)?)?.parse().ok(),
        });
        let named = OLD_NAMES.iter().find(|old| old.1.contains(&name)).map(|old| old.0);
        // With no processor llc takes the oldest that the system runs on.
        let oldest = if !["tahiti", "pitcairn", "verde", "oland", "hainan"].contains(&name)
            && program.triple.contains("amdhsa")
        {
            7
        } else {
            6
        };
        Chip { name, generation: numbered.or(named).unwrap_or(oldest), features: &program.features }
    }

    /// As [`Program::feature`].
    pub fn feature(self, name: &str) -> Option<bool> {
        mirtv_machine::last_said(self.features, name)
    }

    /// Whether the feature is asked for. Those that a processor has anyway are not known here.
    pub fn has_feature(self, name: &str) -> bool {
        self.feature(name) == Some(true)
    }

    /// Whether it is gfx90a or a later chip of that line.
    pub fn is_cdna2(self) -> bool {
        ["gfx90a", "gfx94", "gfx95", "gfx9-4"].iter().any(|start| self.name.starts_with(start))
    }

    /// Whether the hardware gives each wave its scratch memory, so that no descriptor is used.
    pub fn has_architected_scratch(self) -> bool {
        self.generation >= 11
            || self.is_cdna2() && self.name != "gfx90a"
            || self.has_feature("architected-flat-scratch")
    }

    /// Whether `SCRATCH` instructions reach the stack, so that its pointer counts one lane's bytes.
    pub fn uses_flat_scratch(self) -> bool {
        self.has_architected_scratch() || self.generation >= 9 && self.has_feature("enable-flat-scratch")
    }

    pub fn wave_size(self) -> u32 {
        if self.has_feature("wavefrontsize64") || self.generation < 10 && !self.has_feature("wavefrontsize32") {
            64
        } else {
            32
        }
    }
}
