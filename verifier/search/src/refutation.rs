//! A counterexample, as it is shown to the reader.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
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
pub struct Site {
    pub line: u32,
    /// What the instruction computed there.
    pub value: Option<String>,
    /// Which execution of the instruction it was, counted from 1.
    pub visit: u32,
}

#[derive(Clone, Debug)]
pub struct Difference {
    /// Such as `$w0` or `memory at 0x1000`.
    pub what: String,
    pub expected: String,
    pub actual: String,
}
