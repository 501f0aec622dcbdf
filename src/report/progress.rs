//! A progress bar on standard error that comes into being only when a run on a terminal turns out long.

use std::io::{self, IsTerminal};
use std::time::Duration;

use indicatif::{ProgressBar, ProgressFinish};

const DELAY: Duration = Duration::from_secs(1);

pub(super) struct Progress {
    is_wanted: bool,
    total: usize,
    bar: Option<ProgressBar>,
}

impl Progress {
    pub fn on_terminal() -> Progress {
        Progress { is_wanted: io::stderr().is_terminal(), ..Progress::hidden() }
    }

    pub fn hidden() -> Progress {
        Progress { is_wanted: false, total: 0, bar: None }
    }

    /// Starts to count anew.
    pub fn begin(&mut self, total: usize) {
        (self.total, self.bar) = (total, None);
    }

    pub fn update(&mut self, done: usize, elapsed: Duration) {
        if self.bar.is_none() && elapsed >= DELAY && self.is_wanted {
            self.bar = Some(ProgressBar::new(self.total as u64).with_finish(ProgressFinish::AndClear));
        }
        if let Some(bar) = &self.bar {
            bar.set_position(done as u64);
        }
    }

    /// Takes the bar off the screen while `print` runs.
    pub fn suspend<T>(&self, print: impl FnOnce() -> T) -> T {
        match &self.bar {
            Some(bar) => bar.suspend(print),
            None => print(),
        }
    }
}
