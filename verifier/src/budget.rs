//! The time that one function may take, and where it went.

use std::cell::{Cell, RefCell};
use std::time::{Duration, Instant};

use crate::Effort;

pub struct Budget {
    started: Instant,
    allowed: Duration,
    effort: Cell<Effort>,
    /// The solver's queries, if they are being kept.
    pub queries: Option<RefCell<Vec<String>>>,
    /// What the solver may allocate in the whole process.
    pub solver_megabytes: u32,
}

impl Budget {
    pub fn new(allowed: Duration, keep_queries: bool, solver_megabytes: u32) -> Budget {
        let queries = keep_queries.then(RefCell::default);
        Budget { started: Instant::now(), allowed, effort: Cell::default(), queries, solver_megabytes }
    }

    pub fn left(&self) -> Duration {
        self.allowed.saturating_sub(self.started.elapsed())
    }

    pub fn is_spent(&self) -> bool {
        self.left().is_zero()
    }

    /// Counts `work` as a solver query.
    pub fn solving<T>(&self, work: impl FnOnce() -> T) -> T {
        let (start, result) = (Instant::now(), work());
        let mut effort = self.effort.get();
        effort.solving += start.elapsed();
        effort.solver_queries += 1;
        self.effort.set(effort);
        result
    }

    /// Counts `work` as testing, but for the solver queries within it.
    pub fn testing<T>(&self, work: impl FnOnce() -> T) -> T {
        let (start, solved, result) = (Instant::now(), self.effort.get().solving, work());
        let mut effort = self.effort.get();
        effort.testing += start.elapsed().saturating_sub(effort.solving - solved);
        self.effort.set(effort);
        result
    }

    pub fn effort(&self) -> Effort {
        let effort = self.effort.get();
        Effort { building: self.started.elapsed().saturating_sub(effort.solving + effort.testing), ..effort }
    }
}
