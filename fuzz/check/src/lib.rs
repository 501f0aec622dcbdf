//! What the fuzz targets check. Each [`Check`] turns any bytes into a case, which must show no fault.
//!
//! Nothing here needs libFuzzer, so `cargo test` runs the same checks on seeded bytes.

mod parser;
mod pipeline;
mod reach;
mod soundness;
mod subject;

use std::fmt::Display;

use arbitrary::Unstructured;
use mirtv_fuzz::Target;

pub use pipeline::Pipeline;
pub use reach::Reach;

/// What was shown to hold, or the fault.
pub type Finding = Result<String, String>;

/// Displays as what it is given, which is MIR wherever that can be.
pub trait Case: Display {
    /// A panic is a fault too.
    fn check(&self) -> Finding;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Check {
    AArch64,
    Amdgpu,
    Arm,
    Parser,
    Simplifier,
    Soundness,
}

impl Check {
    pub const ALL: [Check; 6] =
        [Check::AArch64, Check::Amdgpu, Check::Arm, Check::Parser, Check::Simplifier, Check::Soundness];

    /// That of its fuzz target.
    pub fn name(self) -> String {
        format!("{self:?}").to_lowercase()
    }

    /// `None` for a check that is not of the passes.
    pub fn pipeline(self, bytes: &[u8]) -> Option<Pipeline> {
        let targets: &[_] = match self {
            Check::AArch64 => &[Target::AArch64],
            Check::Amdgpu => &[Target::AmdgpuWave64, Target::AmdgpuWave32],
            Check::Arm => &[Target::Arm, Target::Thumb2],
            _ => return None,
        };
        Some(Pipeline::generate(targets, &mut Unstructured::new(&choices(bytes))))
    }

    pub fn case(self, bytes: &[u8]) -> Box<dyn Case> {
        match self {
            _ if let Some(pipeline) = self.pipeline(bytes) => Box::new(pipeline),
            Check::Parser => Box::new(parser::Text::generate(bytes)),
            Check::Simplifier => Box::new(Operations(bytes.into())),
            _ => Box::new(soundness::Edited::generate(&mut Unstructured::new(&choices(bytes)))),
        }
    }

    /// # Panics
    ///
    /// If the case shows a fault.
    pub fn assert(self, bytes: &[u8]) {
        let case = self.case(bytes);
        if let Err(fault) = case.check() {
            panic!("{fault}\n\nin this case:\n{case}");
        }
    }
}

/// The bytes that a function is generated from. The first four of an input seed them, and each of the rest alters one.
///
/// A function takes about a hundred, and libFuzzer would need most of an hour to let a slow target's inputs grow so long.
fn choices(input: &[u8]) -> Vec<u8> {
    let (seed, changes) = input.split_at(input.len().min(4));
    let mut choices = vec![0; 4096];
    fastrand::Rng::with_seed(seed.iter().fold(1, |seed, &byte| seed << 8 | u64::from(byte))).fill(&mut choices);
    choices.iter_mut().zip(changes).for_each(|(choice, change)| *choice ^= change);
    choices
}

/// Terms for the simplifier. They have no MIR, and a fault's message shows the term.
struct Operations(Vec<u8>);

impl Display for Operations {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        writeln!(f, "# terms grown from {} bytes", self.0.len())
    }
}

impl Case for Operations {
    fn check(&self) -> Finding {
        Ok(format!("{} simplified terms keep their values", mirtv_verifier::self_check::simplify_at_random(&self.0)))
    }
}
