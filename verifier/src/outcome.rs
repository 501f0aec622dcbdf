//! What the verifier is asked, and what it answers.

use std::time::Duration;

use mirtv_search::Refutation;
use mirtv_solver::Effort;

/// How to check a pair. Start from `Options::default()`.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Options {
    /// Overrides the module's target triple.
    pub triple: Option<String>,
    /// The processor, for a function that has no `target-cpu`, as llc's `-mcpu` is.
    pub cpu: Option<String>,
    /// Target features, as llc's `-mattr` takes them.
    pub features: Option<String>,
    /// llc's `-fp-contract=fast`.
    pub contracts: bool,
    /// llc's `-float-abi`, where the triple is not to decide.
    pub has_hard_floats: Option<bool>,
    /// The time allowed for one function.
    pub timeout: Duration,
    /// The work allowed for one function, in place of `timeout`. A unit is about a millisecond's worth. The verdict
    /// then depends on neither the machine, nor its load, nor what else the [`Verifier`](crate::Verifier) has seen.
    pub budget: Option<u32>,
    /// Reads the output as if it had no poison-generating flags, so that nothing is refuted with [`Kind::Flags`].
    pub ignore_flags: bool,
    /// Fills [`Outcome::queries`].
    pub keep_queries: bool,
}

impl Default for Options {
    fn default() -> Self {
        let timeout = Duration::from_secs(10);
        Options {
            triple: None,
            cpu: None,
            features: None,
            contracts: false,
            has_hard_floats: None,
            timeout,
            budget: None,
            ignore_flags: false,
            keep_queries: false,
        }
    }
}

#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Outcome {
    pub verdict: Verdict,
    pub effort: Effort,
    /// Each solver query as an SMT-LIB script, if [`Options::keep_queries`] is set.
    pub queries: Vec<String>,
}

/// Each reason is short and free of register numbers where it can be, so that reasons can be counted.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Verdict {
    /// Holds for every input and iteration count. `vacuous` says why the proof shows nothing, if so.
    Proved {
        vacuous: Option<String>,
    },
    Refuted(Box<Refutation>),
    /// No counterexample within the bound that the reason states.
    Bounded(String),
    Unknown(String),
    Unsupported(String),
    /// GlobalISel gave up on the function.
    Skipped,
    /// The input function is ill-formed at this line of its file.
    Error {
        reason: String,
        line: Option<u32>,
    },
}
