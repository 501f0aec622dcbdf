//! The time that one function may take, and where it went.
//!
//! A *counted* budget never reads the clock. Its time passes as work is charged to it, at fixed prices, so whatever
//! looks at [`Budget::left`] decides alike on every machine. A loop that ends only with the budget must charge it.

use std::cell::{Cell, RefCell};
use std::time::{Duration, Instant};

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

/// What a counted budget pays for.
#[derive(Clone, Copy)]
pub enum Work {
    /// An instruction that is run symbolically.
    Instruction,
    /// A term that is built.
    Term,
    /// A gate of a circuit that is cut out.
    Cut,
    /// A term that is evaluated or rewritten.
    Visit,
    /// A unit of the fuel of linear reasoning.
    Fuel,
    /// A concrete run, apart from its steps.
    Run,
    Step,
    /// A gate that our SAT solver gets.
    Gate,
    Propagation,
    /// A query to Z3, apart from its steps.
    Z3Query,
    /// What Z3's `rlimit` counts.
    Z3Step,
}

impl Work {
    /// Fitted to the CPU time of checking llc's output. A change here changes which functions a budget suffices for.
    pub fn price(self) -> Duration {
        Duration::from_nanos(match self {
            Work::Instruction => 500,
            Work::Term => 450,
            Work::Cut => 200,
            Work::Visit => 50,
            Work::Fuel => 1_400,
            Work::Run => 10_000,
            Work::Step => 1_000,
            Work::Gate => 500,
            Work::Propagation => 170,
            Work::Z3Query => 15_000_000,
            Work::Z3Step => 350,
        })
    }
}

pub struct Budget {
    started: Instant,
    allowed: Duration,
    /// The price of the work so far, if that stands in for the clock.
    counted: Option<Cell<Duration>>,
    effort: Cell<Effort>,
    /// The solver's queries, if they are being kept.
    pub queries: Option<RefCell<Vec<String>>>,
    /// What the solver may allocate in the whole process.
    pub solver_megabytes: u32,
}

impl Budget {
    pub fn new(allowed: Duration, keep_queries: bool, solver_megabytes: u32) -> Budget {
        let queries = keep_queries.then(RefCell::default);
        Budget { started: Instant::now(), allowed, counted: None, effort: Cell::default(), queries, solver_megabytes }
    }

    /// One that counts work, and never reads the clock.
    pub fn counted(self) -> Budget {
        Budget { counted: Some(Cell::default()), ..self }
    }

    /// A fresh one of the same sort.
    pub fn another(&self, allowed: Duration) -> Budget {
        Budget { counted: self.is_counted().then(Cell::default), ..Budget::new(allowed, false, self.solver_megabytes) }
    }

    pub fn is_counted(&self) -> bool {
        self.counted.is_some()
    }

    pub fn charge(&self, work: Work, count: impl TryInto<u32>) {
        if let Some(spent) = &self.counted {
            spent.set(spent.get() + work.price() * count.try_into().unwrap_or(u32::MAX));
        }
    }

    pub fn allowed(&self) -> Duration {
        self.allowed
    }

    pub fn spent(&self) -> Duration {
        self.counted.as_ref().map_or_else(|| self.started.elapsed(), Cell::get)
    }

    pub fn left(&self) -> Duration {
        self.allowed.saturating_sub(self.spent())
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
