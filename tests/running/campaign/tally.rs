//! What a campaign counts.

use std::fmt;
use std::ops::AddAssign;

#[derive(Clone, Copy, Default)]
pub struct Tally {
    pub proved: u32,
    pub refuted: u32,
    pub other: u32,
    /// Edits that were judged against the pass's own output, because mirtv does not prove the pass.
    pub alone: u32,
    /// Proved edits that llc could not finish.
    pub rejected: u32,
    /// Refuted edits that were run, and how many of them then behaved otherwise.
    pub controls: u32,
    pub seen: u32,
}

impl Tally {
    pub const HEADING: &str = " edits  proved refuted   other   alone rejected controls    seen";

    pub fn edits(self) -> u32 {
        self.proved + self.refuted + self.other
    }
}

impl AddAssign for Tally {
    fn add_assign(&mut self, Tally { proved, refuted, other, alone, rejected, controls, seen }: Tally) {
        self.proved += proved;
        self.refuted += refuted;
        self.other += other;
        self.alone += alone;
        self.rejected += rejected;
        self.controls += controls;
        self.seen += seen;
    }
}

impl fmt::Display for Tally {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Tally { proved, refuted, other, alone, rejected, controls, seen } = self;
        write!(f, "{:6} {proved:7} {refuted:7} {other:7} {alone:7} {rejected:8} {controls:8} {seen:7}", self.edits())
    }
}
