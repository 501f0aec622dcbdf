//! The machine passes of one compile, in llc's order and by llc's own account.

use std::collections::{HashMap, HashSet};

use crate::llc::Arguments;
use crate::pass_name::{PassName, run_name};

/// Make llc list its passes, with a printer after each that may change the code. The printers print nothing.
const LISTING: [&str; 3] = ["-debug-pass=Structure", "-print-after-all", "-filter-print-funcs=<none>"];

/// Each printer's name and title.
const PRINTERS: [(&str, &str); 3] = [
    ("machineinstr-printer", "MachineFunction Printer"),
    ("print-module", "Print Module IR"),
    ("print-function", "Print Function IR"),
];

/// Analyses that llc prints after as if they were passes, though it runs them wherever it is told to stop.
const PRINTED_ANALYSES: [&str; 2] = ["slotindexes", "stack-frame-layout"];

/// One run of a pass, with the analyses that llc runs for it. llc cannot stop between those.
#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Stage {
    /// What llc's flags call it, or else its title.
    pub pass: String,
    /// How often it has run before.
    pub instance: u32,
    pub analyses: Vec<String>,
    /// What llc's trace and its crash reports call it. The new pass manager does not say.
    pub title: Option<String>,
    /// A pass that has only a title cannot be stopped at.
    pub is_unnamed: bool,
    /// It works on the whole module, which no trace shows.
    pub is_on_module: bool,
}

/// What runs the passes.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Manager {
    Legacy,
    /// `-enable-new-pm`.
    New,
    /// The flag of this name lists the passes.
    Flag(&'static str),
}

#[derive(Debug, Default)]
pub(super) struct Schedule {
    pub stages: Vec<Stage>,
    /// The very first pass, which works on LLVM IR.
    pub first_pass: Option<String>,
    /// `-start-…` leaves out some machine passes, so the input is Machine IR and no pass works on LLVM IR.
    pub starts_late: bool,
}

impl Stage {
    fn named(pass: &str) -> Stage {
        Stage { pass: pass.into(), ..Stage::default() }
    }

    /// All its passes, in order.
    pub fn passes(&self) -> impl Iterator<Item = &String> {
        self.analyses.iter().chain([&self.pass])
    }

    /// The names of their runs. Those of an analysis are not numbered.
    pub fn runs(&self) -> impl Iterator<Item = String> {
        self.analyses.iter().cloned().chain([run_name(&self.pass, self.instance)])
    }

    pub fn has(&self, name: &PassName) -> bool {
        self.runs().any(|run| name.selects(&run))
    }

    /// Its input is LLVM IR.
    pub fn is_selector(&self) -> bool {
        // The list of `-passes` is one stage.
        let first = self.pass.split(',').next().unwrap_or_default();
        first == "irtranslator" || first.ends_with("-isel") && first != "finalize-isel"
    }

    /// llc's flag for stopping `before` or `after` it.
    pub fn stop(&self, side: &str) -> Option<String> {
        (!self.is_unnamed).then(|| format!("-stop-{side}={}", run_name(&self.pass, self.instance)))
    }
}

impl Manager {
    pub fn of(arguments: &Arguments) -> Manager {
        match ["run-pass", "passes"].into_iter().find(|flag| arguments.has(flag)) {
            Some(flag) => Manager::Flag(flag),
            None if arguments.is_on("enable-new-pm") => Manager::New,
            None => Manager::Legacy,
        }
    }

    /// What makes a run list its passes as it goes.
    pub fn listing_flags(self) -> &'static [&'static str] {
        if self == Manager::Legacy { &LISTING } else { &[] }
    }
}

/// The passes up to a printer, by their names and by their titles. A pass with no name has no printer either.
struct Segment<'t> {
    names: &'t [&'t str],
    titles: &'t [&'t str],
    /// The name of the printer. The last segment may have none.
    printer: Option<&'t str>,
}

impl Schedule {
    /// From the list in `-run-pass`. The nested list in `-passes` counts as one pass.
    pub fn of_flag(flag: &str, list: &str) -> Schedule {
        let passes = if flag == "run-pass" { list.split(',').collect() } else { vec![list] };
        Schedule::numbered(passes.into_iter().filter(|pass| *pass != "none").map(Stage::named).collect(), None)
    }

    /// From what `-print-pipeline-passes` prints.
    pub fn of_pipeline(text: &str) -> Schedule {
        let (mut stages, mut analyses) = (Vec::new(), Vec::new());
        let lists = text.split("machine-function(").skip(1).filter_map(|rest| rest.split(')').next());
        for pass in lists.flat_map(|list| list.split(',')) {
            match pass.split_once('<').map_or((pass, ""), |(name, rest)| (name, rest.trim_end_matches('>'))) {
                ("require", analysis) => analyses.push(analysis.to_owned()),
                ("verify" | "print" | "invalidate", _) => {}
                (name, _) => stages.push(Stage { analyses: std::mem::take(&mut analyses), ..Stage::named(name) }),
            }
        }
        Schedule::numbered(stages, None)
    }

    /// From what llc says under [`Manager::listing_flags`]. `None` if that is not there.
    pub fn of_listing(said: &str, starts_late: bool) -> Option<Schedule> {
        let mut lines = said.lines().skip_while(|line| !line.starts_with("Pass Arguments:"));
        let names = lines.next()?.split(" -").skip(1).map(str::trim);
        let names: Vec<_> = names.take_while(|name| *name != "mir-printer" && !name.ends_with("asm-printer")).collect();
        let is_output = |title: &str| title == "MIR Printing Pass" || title.ends_with("Assembly Printer");
        let titles = lines.map(str::trim).take_while(|title| !is_output(title) && !title.starts_with("Pass Arguments"));
        let is_manager = |title: &&str| title.ends_with("Pass Manager");
        // What llc lists before its first manager only holds settings.
        let settings = titles.clone().take_while(|title| !is_manager(title)).count();
        let titles: Vec<_> = titles.skip(settings).filter(|title| !is_manager(title)).collect();
        let names = names.get(settings..)?;

        let by_name = names.split_inclusive(|name| PRINTERS.iter().any(|printer| printer.0 == *name));
        let by_title = titles.split_inclusive(|title| PRINTERS.iter().any(|printer| printer.1 == *title));
        let segments: Vec<_> = by_name.chain([&[][..]]).zip(by_title).map(Segment::new).collect();
        let balanced = segments.iter().filter(|segment| segment.names.len() == segment.titles.len());
        let with_names: HashSet<_> = balanced.flat_map(|segment| segment.titles).copied().collect();

        let (mut stages, mut analyses) = (Vec::new(), Vec::new());
        for segment in segments.iter().skip_while(|segment| !starts_late && segment.printer != Some(PRINTERS[0].0)) {
            let is_on_llvm_ir = stages.is_empty() && !starts_late;
            let unnamed = if is_on_llvm_ir { 0 } else { segment.titles.len().saturating_sub(segment.names.len()) };
            let titles = segment.titles.iter().filter(|title| !with_names.contains(*title)).take(unnamed);
            let titled = |title: &&str| Stage { title: Some((*title).into()), is_unnamed: true, ..Stage::named(title) };
            stages.extend(titles.map(titled));
            analyses.extend(segment.names.iter().map(|name| (*name).to_owned()));
            if let Some(pass) =
                analyses.pop_if(|pass| segment.printer.is_some() && !PRINTED_ANALYSES.contains(&&**pass))
            {
                stages.push(Stage {
                    analyses: std::mem::take(&mut analyses),
                    title: segment.titles.last().map(|title| (*title).into()),
                    is_on_module: segment.printer != Some(PRINTERS[0].0),
                    ..Stage::named(&pass)
                });
            }
        }
        let first_pass = segments.first().and_then(|segment| segment.names.last());
        Some(Schedule { starts_late, ..Schedule::numbered(stages, first_pass.map(|name| (*name).into())) })
    }

    fn numbered(mut stages: Vec<Stage>, first_pass: Option<String>) -> Schedule {
        let mut runs = HashMap::<_, u32>::new();
        for stage in &mut stages {
            let count = runs.entry(stage.pass.clone()).or_default();
            stage.instance = std::mem::replace(count, *count + 1);
        }
        Schedule { stages, first_pass, starts_late: false }
    }

    /// llc counts the runs of a pass from the start of its pipeline, also those that `-start-…` leaves out.
    pub fn count_from(&mut self, skipped: &Schedule) {
        self.starts_late = true;
        for stage in &mut self.stages {
            stage.instance += skipped.stages.iter().filter(|earlier| earlier.pass == stage.pass).count() as u32;
        }
    }
}

impl<'t> Segment<'t> {
    fn new((names, titles): (&'t [&'t str], &'t [&'t str])) -> Self {
        match (names.split_last(), titles.split_last()) {
            (Some((printer, names)), Some((_, titles))) if PRINTERS.iter().any(|known| known.0 == *printer) => {
                Segment { names, titles, printer: Some(printer) }
            }
            _ => Segment { names, titles, printer: None },
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn names(schedule: &Schedule) -> Vec<String> {
        let name =
            |stage: &Stage| format!("{},{}", stage.passes().cloned().collect::<Vec<_>>().join("+"), stage.instance);
        schedule.stages.iter().map(name).collect()
    }

    #[test]
    fn analyses_go_with_their_pass_and_a_pass_with_no_name_stands_alone() {
        let said = "warning: first
Pass Arguments:  -tti -lower -print-module -x-isel -machineinstr-printer -tree -dce -machineinstr-printer \
-tree -dce -machineinstr-printer -outliner -print-module -tree -x-asm-printer -machineinstr-printer
Target Information
  ModulePass Manager
    Lowering
    Print Module IR
    FunctionPass Manager
      Selection
      MachineFunction Printer
      Tree
      Dead Code
      MachineFunction Printer
      Tree
      Secret
      Dead Code
      MachineFunction Printer
    Outliner
    Print Module IR
      Tree
      X Assembly Printer
      MachineFunction Printer
";
        let schedule = Schedule::of_listing(said, false).unwrap();
        assert_eq!(names(&schedule), ["x-isel,0", "tree+dce,0", "Secret,0", "tree+dce,1", "outliner,0"]);
        assert!(schedule.stages[2].stop("after").is_none() && schedule.stages[4].is_on_module);
        assert_eq!(schedule.first_pass.as_deref(), Some("lower"));
    }

    #[test]
    fn the_new_pass_manager_lists_its_passes_in_groups() {
        let text = "lower,function(machine-function(x-isel,require<live-vars>,greedy<sgpr>)),require<usage>,\
            function(machine-function(greedy<vgpr>,verify),free-machine-function)";
        assert_eq!(names(&Schedule::of_pipeline(text)), ["x-isel,0", "live-vars+greedy,0", "greedy,1"]);
    }
}
