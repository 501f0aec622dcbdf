//! Z3 under a counted budget, where its answer and its cost may depend on the query alone.

use mirtv_term::{Bits, Term};
use rustc_hash::FxHashMap;
use z3::{Config, StatisticsValue};

use crate::{Answer, Budget, Patience, Work, ask_z3, gates};

/// Stands in for a limit on memory, which Z3 measures over all threads. It takes about 1.3 kB for a gate, and
/// its steps barely count the making of them.
const MOST_GATES: u64 = 500_000;

pub fn with_z3<'a>(formula: Term<'a>, patience: Patience, budget: &Budget) -> Answer<FxHashMap<Term<'a>, Bits>> {
    let size = gates::size_with(formula, |width| Some(4 * width * width)).unwrap_or(u64::MAX);
    let (steps, time) = patience.limits(budget);
    let affordable = (time.as_nanos() / Work::Z3Step.price().as_nanos()).min(u32::MAX.into()) as u32;
    if size > MOST_GATES || affordable == 0 {
        return Answer::Unknown;
    }
    let limit = if steps == 0 { affordable } else { steps.min(affordable) };
    let (answer, taken) = in_new_context(|| {
        let (answer, solver) = ask_z3(formula, patience, &[("rlimit", limit)]);
        match solver.get_statistics().value("rlimit count") {
            Some(StatisticsValue::UInt(taken)) => (answer, taken),
            _ => (answer, limit),
        }
    });
    budget.charge(Work::Z3Query, 1);
    budget.charge(Work::Z3Step, taken);
    answer
}

/// Z3 orders its search by the numbers of its nodes, and a context hands out again those of earlier queries.
/// `work` must neither use nor return anything of Z3's from outside.
#[expect(unsafe_code, reason = "the z3 crate asks for Send and Sync only to keep its objects within their context")]
fn in_new_context<T>(work: impl FnOnce() -> T) -> T {
    struct SameThread<T>(T);
    // SAFETY: `with_z3_config` calls its closure on this thread, so nothing is sent or shared.
    unsafe impl<T> Send for SameThread<T> {}
    unsafe impl<T> Sync for SameThread<T> {}
    let work = SameThread(work);
    z3::with_z3_config(&Config::new(), move || {
        // Captures the wrapper, and not just its field.
        let whole = work;
        SameThread(whole.0())
    })
    .0
}
