//! Which passes `-opt-bisect-limit` let a run of llc have, by llc's own account.

use std::collections::HashMap;

use super::Said;

/// For each step, such as `machine-cse on function (f)`, whether llc took it each time that it came to it.
pub(crate) struct Bisection(HashMap<String, Vec<bool>>);

impl Bisection {
    /// The flag that would keep llc from telling.
    pub const SILENCER: &str = "opt-bisect-verbose";

    pub fn of(said: &Said) -> Bisection {
        let mut steps = HashMap::<_, Vec<_>>::new();
        for line in said.0.lines().filter_map(|line| line.strip_prefix("BISECT: ")) {
            if let Some((_number, step)) = line.split_once(") ") {
                steps.entry(step.into()).or_default().push(!line.starts_with("NOT "));
            }
        }
        Bisection(steps)
    }

    /// Some versions of llc give names, and others titles.
    pub fn skipped_passes(&self) -> impl Iterator<Item = &str> {
        self.0.iter().filter(|(_, taken)| taken.contains(&false)).filter_map(|(step, _)| step.split(" on ").next())
    }

    /// Whether two runs decided alike, as far as both came. llc numbers the steps across functions, so a run that stops
    /// early has numbers left for steps that the whole compile skips.
    pub fn agrees_with(&self, other: &Bisection) -> bool {
        let is_alike = |ours: &[bool], theirs: &[bool]| ours.starts_with(theirs) || theirs.starts_with(ours);
        self.0.iter().all(|(step, ours)| other.0.get(step).is_none_or(|theirs| is_alike(ours, theirs)))
    }
}
