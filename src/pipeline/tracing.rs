//! Gets the trace of a compile: of the whole module if that is small, and else of its [`pieces`].

use std::collections::HashMap;
use std::io::BufReader;

use anyhow::Result;
use mirtv_ir::{Documents, FunctionText, Naming};

use super::form::Form;
use super::pieces::{self, Piece};
use super::plan::Plan;
use super::schedule::Manager;
use super::snapshot::Snapshots;
use super::spelling::Spelling;
use super::trace::{self, History};
use crate::llc;

/// How many times the limit for a compile a trace may take. If it takes longer, snapshots do its work.
const PATIENCE: u32 = 10;

/// Linux takes no longer argument.
const LONGEST_FILTER: usize = 100_000;

/// By the names of the functions.
pub(super) type Histories = HashMap<String, History>;

/// The module as llc reads it, if llc can print it.
pub(super) fn module(snapshots: &Snapshots) -> Result<Option<String>> {
    let Some(first) = &snapshots.schedule.first_pass else { return Ok(None) };
    let arguments = snapshots.stopped_by(format!("-stop-before={first}"));
    let run = snapshots.llc.run_slowly(&arguments.writing("-"), snapshots.job.stdin.as_deref(), PATIENCE)?;
    let text = llc::read(&run.stdout)?;
    Ok(Documents::split(&text).ok().filter(|_| run.failure.is_none()).map(|file| file.module_text().into()))
}

/// What a trace calls a function. It cannot tell unnamed ones apart.
fn name_in_trace<'f>(function: &'f FunctionText) -> Option<&'f str> {
    match function.naming {
        Naming::Named => Some(&function.name),
        Naming::Unnamed => Some(""),
        Naming::Ambiguous => None,
    }
}

impl Plan<'_> {
    /// For a few passes, their own snapshots are cheaper.
    fn wants_trace(&self) -> bool {
        let is_traceable = match self.snapshots.manager {
            Manager::Legacy => true,
            Manager::New => self.snapshots.is_before_selection(0),
            Manager::Flag(_) => false,
        };
        is_traceable && !self.functions.is_empty() && self.spans.first().is_some_and(|span| *span == (0..self.end))
    }

    /// Empty if the module is best traced whole.
    pub fn pieces(&self) -> Result<Vec<Piece>> {
        if !self.wants_trace() || !self.snapshots.is_before_selection(0) {
            return Ok(Vec::new());
        }
        let bytes = self.snapshots.get(self.end)?.snapshot().map_or(0, |last| last.module_bytes);
        if !pieces::is_worth_cutting(self.functions.len(), bytes) {
            return Ok(Vec::new());
        }
        Ok(module(&self.snapshots)?.map(|module| pieces::cut(&module)).unwrap_or_default())
    }

    /// The histories of those of a piece's functions that the selector makes as it does in the whole module.
    pub fn trace_piece(&self, piece: &Piece) -> Result<Histories> {
        let mut histories = Histories::new();
        for (name, history) in self.trace(&piece.functions, Some(&piece.text))? {
            let Some(first) = history.dumps.iter().find(|dump| !dump.body.is_empty()) else { continue };
            let snapshot = self.snapshots.get((first.stage + 1).min(self.end))?.snapshot();
            let real = snapshot.as_ref().and_then(|snapshot| snapshot.source.find(&name)).map(Form::of);
            if real.is_some_and(|real| Spelling::new(false).learn(&first.body, &real.code).is_some()) {
                histories.insert(name, history);
            }
        }
        Ok(histories)
    }

    /// The histories of the functions that have none yet, from the whole module.
    pub fn trace_rest(&self, known: &Histories) -> Result<Histories> {
        let rest: Vec<_> =
            self.functions.iter().map(ToString::to_string).filter(|it| !known.contains_key(it)).collect();
        log::debug!("{} of {} functions are traced in the whole module", rest.len(), self.functions.len());
        if rest.is_empty() || !self.wants_trace() { Ok(Histories::new()) } else { self.trace(&rest, None) }
    }

    fn trace(&self, names: &[String], piece: Option<&str>) -> Result<Histories> {
        let Snapshots { llc, job, .. } = self.snapshots;
        let Some(last) = self.snapshots.get(self.end)?.snapshot() else { return Ok(Histories::new()) };
        let functions = names.iter().filter_map(|name| Some((name, name_in_trace(last.source.find(name)?)?)));
        let filter = functions.clone().map(|function| function.1).collect::<Vec<_>>();
        let is_plain = |name: &&str| !name.contains([',', '\0']);
        let filter = filter.iter().all(is_plain).then(|| format!("-filter-print-funcs={}", filter.join(",")));
        let filter = filter.filter(|flag| flag.len() < LONGEST_FILTER);
        let arguments = last.arguments.clone().with([trace::flag(llc.version()?)]).with(filter);
        let (arguments, input) = match piece {
            Some(text) if job.stdin.is_some() => (arguments, Some(text.as_bytes())),
            Some(text) => (arguments.without_input(), Some(text.as_bytes())),
            None => (arguments, job.stdin.as_deref()),
        };
        let run = llc.run_slowly(&arguments.writing("/dev/null"), input, PATIENCE)?;
        if let Some(failure) = run.failure {
            log::debug!("no trace of {names:?}: {failure}");
            return Ok(Histories::new());
        }
        let mut dumps = trace::read(BufReader::new(run.stderr), self.stages())?;
        let history = |(name, traced): (&String, &str)| {
            Some((name.clone(), History { dumps: dumps.remove(traced)?, is_of_piece: piece.is_some() }))
        };
        Ok(functions.filter_map(history).collect())
    }
}
