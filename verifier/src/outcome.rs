//! What the verifier is asked, and what it answers.

use std::time::Duration;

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

/// Where the time for one function went.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct Effort {
    /// Symbolic execution, simplification and sweeping.
    pub building: Duration,
    /// Concrete runs.
    pub testing: Duration,
    pub solving: Duration,
    pub solver_queries: u32,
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

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Kind {
    Value,
    Memory,
    Effect,
    Ub,
    Poison,
    Malformed,
    /// The pair is proved once the output's poison-generating flags are removed.
    Flags,
}

/// A counterexample that concrete evaluation has confirmed. Values are text: hexadecimal, `poison` or `any`.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Refutation {
    pub kind: Kind,
    pub reason: String,
    /// What the functions read from outside, such as `$w0`, `[0x1000]` or `$x0 after call 1`, and the values.
    pub inputs: Vec<(String, String)>,
    /// The instruction of the input function where the two sides part.
    pub before: Option<Site>,
    /// The instruction of the output function where the two sides part.
    pub after: Option<Site>,
    /// What is observed to differ. `None` for a malformed output.
    pub difference: Option<Difference>,
    /// Further sentences for the reader, such as the name of a known class of fault.
    pub notes: Vec<String>,
    /// For the input function and the output function, each instruction that ran, in order of line. Of several
    /// executions it is the last one up to where the sides part, or else the first.
    pub executed: [Vec<Site>; 2],
}

#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Site {
    pub line: u32,
    /// What the instruction computed there.
    pub value: Option<String>,
    /// Which execution of the instruction it was, counted from 1.
    pub visit: u32,
}

#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Difference {
    /// Such as `$w0` or `memory at 0x1000`.
    pub what: String,
    pub expected: String,
    pub actual: String,
}
