//! What to generate.

use crate::program::Type;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Target {
    AArch64,
    Arm,
    Thumb2,
    AmdgpuWave64,
    AmdgpuWave32,
}

impl Target {
    pub const ALL: &[Target] =
        &[Target::AArch64, Target::Arm, Target::Thumb2, Target::AmdgpuWave64, Target::AmdgpuWave32];

    pub fn triple(self) -> &'static str {
        match self {
            Target::AArch64 => "aarch64-unknown-linux-gnu",
            Target::Arm => "armv7a-unknown-linux-gnueabihf",
            Target::Thumb2 => "thumbv7a-unknown-linux-gnueabihf",
            Target::AmdgpuWave64 | Target::AmdgpuWave32 => "amdgcn-amd-amdpal",
        }
    }

    /// As llc's `-mcpu` takes it. Each printed function names it too.
    pub fn cpu(self) -> &'static str {
        match self {
            Target::AArch64 => "generic",
            Target::Arm | Target::Thumb2 => "cortex-a15",
            Target::AmdgpuWave64 => "gfx900",
            Target::AmdgpuWave32 => "gfx1100",
        }
    }

    /// As llc's `-mattr` takes them. Without LSE, atomic updates on AArch64 would be loops of exclusive accesses before
    /// they ever became generic opcodes.
    pub fn features(self) -> &'static str {
        match self {
            Target::AArch64 => "+neon,+lse",
            Target::Arm | Target::Thumb2 => "+neon",
            Target::AmdgpuWave64 => "+wavefrontsize64",
            Target::AmdgpuWave32 => "+wavefrontsize32",
        }
    }

    pub(crate) fn is_arm(self) -> bool {
        matches!(self, Target::Arm | Target::Thumb2)
    }

    pub(crate) fn is_amdgpu(self) -> bool {
        matches!(self, Target::AmdgpuWave64 | Target::AmdgpuWave32)
    }

    /// A pointer to the buffer or the global.
    pub(crate) fn pointer(self) -> Type {
        Type::pointer(self.is_amdgpu().into(), if self.is_arm() { 32 } else { 64 })
    }

    pub(crate) fn stack_pointer(self) -> Type {
        if self.is_amdgpu() { Type::pointer(5, 32) } else { self.pointer() }
    }
}

/// Neither language can say all that the other can: IR has no `G_UADDE`, and generic MIR has no NEON intrinsics.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Language {
    Mir,
    LlvmIr,
}

#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Profile {
    pub target: Target,
    /// The language that every function can be printed in.
    pub language: Language,
    /// The most operations, branches, loops and calls in a function. Making their operands takes further instructions.
    pub statements: u32,
    /// How deeply branches and loops may nest. With 0, a function is one block.
    pub depth: u32,
    /// No undefined behaviour, poison or unspecified result, so that any two correct compilations agree bit for bit.
    pub defined: bool,
    /// Operands are more often constants and values that are in use already, as in the patterns that combiners look for.
    pub dense: bool,
    /// Integers of other widths than 8, 16, 32 and 64, and vectors that do not fill a register.
    pub odd_types: bool,
    pub vectors: bool,
    pub floats: bool,
    /// Operations on memory. Even without them, a value that nothing uses is stored.
    pub memory: bool,
    pub calls: bool,
}

impl Profile {
    /// A few operations of any kind, as Machine IR: quick to verify, and nearly minimal when one fails.
    pub fn tiny(target: Target) -> Profile {
        Profile {
            target,
            language: Language::Mir,
            statements: 3,
            depth: 1,
            defined: false,
            dense: false,
            odd_types: true,
            vectors: true,
            floats: true,
            memory: true,
            calls: true,
        }
    }

    /// Larger functions in LLVM IR, whose results can be compared between compilers.
    pub fn runnable(target: Target) -> Profile {
        Profile { language: Language::LlvmIr, statements: 12, depth: 2, defined: true, ..Profile::tiny(target) }
    }
}
