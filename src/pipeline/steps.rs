//! Gives one function a record for each stage that changes it.
//!
//! Between two real snapshots, the trace's drafts stand for the stages in between, provided that the trace agrees with
//! both snapshots. If it does not, a third snapshot splits the span, down to single stages if need be. So the trace
//! only saves runs of llc: every chain of steps leads from real MIR to real MIR, and every refutation is of real MIR.

use std::collections::HashMap;
use std::ops::Range;
use std::rc::Rc;
use std::sync::Arc;

use anyhow::Result;
use mirtv_ir::{FunctionText, Naming};
use mirtv_verifier::{Duties, Phase, is_outlined};

use super::Pipeline;
use super::draft::Template;
use super::form::{Form, is_same, section, stack_rows};
use super::schedule::{Manager, Stage};
use super::scope::{duties_from, interprocedural, merges_objects, outlines, owns, phase};
use super::snapshot::{Snapshot, Snapshots, Taken};
use super::spelling::Spelling;
use super::trace::{Dump, History};
use crate::cache::hash_parts;
use crate::finding::{Finding, MERGED, Place, Record, Subject, Verdict};
use crate::interrupt;
use crate::outlined::mentions;
use crate::source::Side;
use crate::status::Status;

/// The function at one boundary.
struct State {
    function: FunctionText<'static>,
    form: Form,
    /// The snapshot that it is from, or whose module it has if it is a draft.
    snapshot: Arc<Snapshot>,
    is_real: bool,
}

impl State {
    fn side(&self) -> Side<'_> {
        self.snapshot.source.side(&self.function)
    }

    /// Only a GPU leaves it to code to wait.
    fn has_duties(&self) -> bool {
        self.snapshot.source.module().triple.as_deref().is_some_and(|triple| triple.starts_with("amdgcn"))
    }

    fn has_module_of(&self, other: &State) -> bool {
        self.snapshot.source.module().agrees_with(other.snapshot.source.module())
    }
}

/// `None` where the function does not exist.
type Ends = [Option<Rc<State>>; 2];

pub(super) struct Steps<'s> {
    pipeline: &'s Pipeline<'s>,
    snapshots: &'s Snapshots<'s>,
    name: &'s str,
    history: History,
    spelling: Spelling,
    /// By the hash of the two texts. A span that has to be split after all keeps most of its steps.
    checked: HashMap<blake3::Hash, Record>,
    pub records: Vec<Record>,
}

impl<'s> Steps<'s> {
    pub fn new(pipeline: &'s Pipeline, snapshots: &'s Snapshots, name: &'s str, history: History) -> Self {
        let spelling = Spelling::new(!history.is_of_piece);
        Steps { pipeline, snapshots, name, history, spelling, checked: HashMap::new(), records: Vec::new() }
    }

    fn stages(&self) -> &'s [Stage] {
        &self.snapshots.schedule.stages
    }

    fn phase(&self, boundary: usize) -> Phase {
        phase(self.stages(), boundary, self.stages().iter().any(Stage::is_selector))
    }

    fn real(&self, boundary: usize) -> Result<Option<Rc<State>>> {
        if self.snapshots.is_before_selection(boundary) {
            return Ok(None);
        }
        let Some(snapshot) = self.snapshots.get(boundary)?.snapshot() else { return Ok(None) };
        let function = snapshot.source.find(self.name).cloned();
        Ok(function.map(|function| State { form: Form::of(&function), function, snapshot, is_real: true }.into()))
    }

    /// No pass changes a file that has no code and meets no selector, so nothing else would speak of its functions.
    pub fn account_for_lack_of_code(&mut self) -> Result<()> {
        if !self.records.is_empty() || self.stages().iter().any(Stage::is_selector) {
            return Ok(());
        }
        let is_empty = |function: &FunctionText| Form::of(function).code.is_empty();
        if self.snapshots.get(0)?.snapshot().is_some_and(|input| input.source.functions().iter().all(is_empty)) {
            let subject = self.snapshots.job.subject(Some(self.name), self.stages().first());
            self.records.push(Record::instant(subject, unsupported("Machine IR from before selection".into())));
        }
        Ok(())
    }

    /// As [`Steps::cover`], for all of a compile.
    pub fn cover_compile(&mut self, mut span: Range<usize>) -> Result<()> {
        // LLVM 23 runs GlobalISel on functions that it is to leave alone, and marks them as failed. That is no step.
        let second = (1..span.end).find(|&stage| self.stages()[stage].is_selector());
        if let Some(selector) = second.filter(|_| self.snapshots.is_before_selection(span.start))
            && self.real(1)?.is_some_and(|first| first.form.has_failed() && first.form.code.is_empty())
        {
            span.start = self.snapshots.first_reachable(selector + 1..span.end)?.unwrap_or(span.end);
            self.add_real(0..span.start)?;
        } else if !span.is_empty()
            && !self.stages()[span.clone()].iter().any(Stage::is_selector)
            && self.real(span.start)?.is_some_and(|first| first.form.has_failed())
        {
            // GlobalISel gave the function up before this compile began.
            let ends = [self.real(span.start)?, self.real(span.end)?];
            let record = self.record(span, &ends)?;
            self.records.push(record);
            return Ok(());
        }
        self.cover(span.clone())?;
        self.check_idle_passes(span)
    }

    /// A pass that gives a function a duty can be wrong in changing nothing. Later steps would take that fault for
    /// their input's, so it is looked for at the end, and has a record only if it is found.
    fn check_idle_passes(&mut self, span: Range<usize>) -> Result<()> {
        for stage in span.clone() {
            let duties = duties_from(&self.stages()[stage]);
            let is_accounted_for = |record: &Record| {
                record.place.passes.contains(&self.stages()[stage].pass)
                    || record.place.position > Some(stage) && record.finding.verdict != Verdict::Proved
            };
            if duties.is_empty() || self.records.iter().any(is_accounted_for) {
                continue;
            }
            let Some(last) = self.real(span.end)?.filter(|last| last.has_duties()) else { break };
            let phases = [Duties::empty(), duties].map(|done| Phase { done, pending: Duties::all() - done });
            let mut record = self.check([&last, &last], phases)?;
            if record.finding.verdict != Verdict::Proved {
                record.finding.location = None;
                let place = self.records.partition_point(|earlier| earlier.place.position <= Some(stage));
                self.records.insert(place, self.placed(record, stage..stage + 1));
            }
        }
        Ok(())
    }

    fn placed(&self, mut record: Record, span: Range<usize>) -> Record {
        let stages = &self.stages()[span.clone()];
        record.subject = self.snapshots.job.subject(Some(self.name), stages.last());
        let passes = stages.iter().flat_map(Stage::passes).cloned().collect();
        record.place = Place { passes, position: Some(span.end), source: None };
        record
    }

    /// Adds the records for some stages. llc must be able to stop at both ends.
    fn cover(&mut self, span: Range<usize>) -> Result<()> {
        if span.is_empty() {
            return Ok(());
        }
        let ends = [self.real(span.start)?, self.real(span.end)?];
        if let Some(steps) = self.drafts(&span, &ends) {
            let count = self.records.len();
            let Some(doubted) = self.check_drafts(&span, steps)? else { return Ok(()) };
            self.records.truncate(count);
            let inner = self.snapshots.around(doubted, &span)?;
            self.cover(span.start..inner.start)?;
            self.add_real(inner.clone())?;
            return self.cover(inner.end..span.end);
        }
        // With no trace, this misses only changes that undo each other. A short list of passes is not worth that.
        let is_listed = matches!(self.snapshots.manager, Manager::Flag(_));
        if !is_listed && !self.changes(&span, &ends)? && self.dumps_in(&span).is_empty() {
            return Ok(());
        }
        let is_ambiguous = ends.iter().flatten().any(|state| state.function.naming == Naming::Ambiguous);
        let splits = if is_ambiguous { Vec::new() } else { self.splits(&span, &ends) };
        let Some(middle) = self.snapshots.first_reachable(splits)? else { return self.add_real(span) };
        self.cover(span.start..middle)?;
        self.cover(middle..span.end)
    }

    /// A selector changes each function of its input, even if it makes nothing of it.
    fn changes(&self, span: &Range<usize>, ends: &Ends) -> Result<bool> {
        let is_given = |taken: Taken| taken.snapshot().is_some_and(|input| input.source.find(self.name).is_some());
        Ok(differ(ends) || self.snapshots.is_before_selection(span.start) && is_given(self.snapshots.get(0)?))
    }

    /// The boundaries within a span, the most promising first. The order lets functions share their snapshots.
    fn splits(&self, span: &Range<usize>, ends: &Ends) -> Vec<usize> {
        let keys = match ends {
            [Some(before), Some(after)] => before.form.differences(&after.form),
            _ => Default::default(),
        };
        // Where two passes own a key, the span's last is taken to have changed it.
        let last = &self.stages()[span.end - 1];
        let rank = |&boundary: &usize| {
            let (previous, next) = (&self.stages()[boundary - 1], &self.stages()[boundary]);
            let isolates = |key: &str| if owns(last, key) { boundary == span.end - 1 } else { owns(previous, key) };
            let is_owner = keys.iter().any(|key| *key != "stack" && isolates(key));
            let is_first = ends[0].is_none() && boundary == 1;
            std::cmp::Reverse((
                is_first,
                is_owner,
                previous.is_on_module || next.is_on_module,
                boundary.trailing_zeros(),
            ))
        };
        let mut inner: Vec<_> = (span.start + 1..span.end).collect();
        inner.sort_by_key(rank);
        if let Some(&first) = inner.first() {
            log::debug!("{}: {span:?} is split after {}; keys: {keys:?}", self.name, self.stages()[first - 1].pass);
        }
        inner
    }

    fn dumps_before(&self, boundary: usize) -> &[Dump] {
        &self.history.dumps[..self.history.dumps.partition_point(|dump| dump.stage < boundary)]
    }

    fn dumps_in(&self, span: &Range<usize>) -> &[Dump] {
        &self.dumps_before(span.end)[self.dumps_before(span.start).len()..]
    }

    /// Each step of a span with its stage, if the trace accounts for all that differs between the ends.
    fn drafts(&mut self, span: &Range<usize>, ends: &Ends) -> Option<Vec<(usize, Ends)>> {
        let [Some(first), Some(last)] = ends else { return None };
        if span.len() == 1 || self.history.dumps.is_empty() || !first.has_module_of(last) {
            return None;
        }
        for (boundary, state) in [(span.start, first), (span.end, last)] {
            if let Some(index) = self.dumps_before(boundary).len().checked_sub(1) {
                self.spelling.learn(&self.history.dumps[index].body, &state.form.code)?;
            }
        }
        let template = Template::new(&first.function, &last.function);
        let draft = |dump: &Dump| {
            let function = template.fill(dump, &self.spelling)?;
            Some(Rc::new(State {
                form: Form::of(&function),
                function,
                snapshot: first.snapshot.clone(),
                is_real: false,
            }))
        };
        let dumps = self.dumps_in(span);
        let at_end = dumps.last().map_or(Some(first.clone()), draft)?;
        let unexplained = at_end.form.differences(&last.form);
        let is_same_body = || section(&first.function, "body") == section(&last.function, "body");
        if !unexplained.is_empty() || dumps.is_empty() && !is_same_body() {
            log::debug!("{}: the trace of {span:?} does not account for {unexplained:?}", self.name);
            return None;
        }
        // The last dump is the real end.
        let stages: Vec<_> = dumps.iter().map(|dump| dump.stage).collect();
        let between = dumps.iter().take(stages.len().saturating_sub(1)).map(draft);
        let states: Vec<_> = [Some(first.clone())].into_iter().chain(between).chain([Some(last.clone())]).collect();
        let pairs = states.windows(2).map(|pair| [pair[0].clone(), pair[1].clone()]);
        states.iter().all(Option::is_some).then(|| stages.into_iter().zip(pairs).collect())
    }

    /// The stage that a step is owed to, if it rests on more of the file than a draft has.
    fn beyond_drafts(&self, span: &Range<usize>, stage: usize, ends: &Ends) -> Option<usize> {
        let changes = |count: fn(&FunctionText) -> usize| {
            let [before, after] = ends.each_ref().map(|state| state.as_ref().map(|state| count(&state.function)));
            before != after
        };
        if changes(|function| mentions(function).count()) {
            return (span.start..=stage).rfind(|&earlier| outlines(&self.stages()[earlier])).or(Some(stage));
        }
        let merges = merges_objects(&self.stages()[stage]) && changes(|it| stack_rows(section(it, "stack")).len());
        (merges || is_outlined(self.name)).then_some(stage)
    }

    /// Stops at the first stage whose verdict only real MIR may give, and names it.
    fn check_drafts(&mut self, span: &Range<usize>, steps: Vec<(usize, Ends)>) -> Result<Option<usize>> {
        for (stage, ends) in steps {
            if let Some(stage) = self.beyond_drafts(span, stage, &ends) {
                return Ok(Some(stage));
            }
            let record = self.record(stage..stage + 1, &ends)?;
            if matches!(record.finding.verdict, Verdict::Refuted | Verdict::Error) {
                log::debug!("{}: a draft at {:?} gives {:?}", self.name, record.subject.pass, record.finding.reason);
                return Ok(Some(stage));
            }
            self.records.push(record);
        }
        Ok(None)
    }

    /// Takes some stages as one step.
    pub fn add_real(&mut self, span: Range<usize>) -> Result<()> {
        let ends = [self.real(span.start)?, self.real(span.end)?];
        // With `--pass`, no earlier record says that GlobalISel has given the function up.
        let is_given_up =
            !self.pipeline.passes.is_empty() && ends.iter().flatten().any(|state| state.form.has_failed());
        if self.changes(&span, &ends)?
            || !self.dumps_in(&span).is_empty()
            || is_given_up
            || self.is_out_of_sight(&span, &ends)
        {
            let mut record = self.record(span.clone(), &ends)?;
            if let ([Some(before), Some(after)], false) = (&ends, record.finding.reproduce.is_empty()) {
                // If one flag stops llc just after the only pass, its twin stops it just before.
                let [own_before, own_after] = self.usual_stops(&span);
                let is_usual = span.len() == 1 && own_after.words() == after.snapshot.arguments.words();
                let before = if is_usual { &own_before } else { &before.snapshot.arguments };
                record.finding.reproduce = self.commands([before, &after.snapshot.arguments]);
            }
            self.records.push(record);
        }
        Ok(())
    }

    /// Whether the snapshots of a span show the function otherwise than the compile has it.
    fn is_out_of_sight(&self, span: &Range<usize>, ends: &Ends) -> bool {
        // Any other name is spelt with escapes where it is called.
        let is_plain = |it: &FunctionText| {
            it.naming == Naming::Named
                && it.name.bytes().all(|byte| byte.is_ascii_graphic() && !b"\"\\".contains(&byte))
        };
        let calls_sibling = |state: &Rc<State>| {
            let mut others = state.snapshot.source.functions().iter().filter(|other| other.name != self.name);
            let (code, is_call) =
                (section(&state.function, "body"), |line: &String| line.contains("csr_") || line.contains("RegMask"));
            let is_in_name = |letter: char| letter.is_ascii_alphanumeric() || "_.$-".contains(letter);
            let is_named = |name: &str| {
                let mut places = code.match_indices(name).map(|(at, _)| (&code[..at], &code[at + name.len()..]));
                places.any(|(before, after)| before.ends_with(['@', '&', '"', ' ']) && !after.starts_with(is_in_name))
            };
            state.form.code.iter().any(is_call) && others.any(|other| !is_plain(other) || is_named(&other.name))
        };
        interprocedural(self.stages()).is_some_and(|hidden| hidden.start < span.end && span.start < hidden.end)
            && ends.iter().flatten().any(calls_sibling)
    }

    fn usual_stops(&self, span: &Range<usize>) -> [crate::llc::Arguments; 2] {
        let stops = [self.snapshots.stops(span.start).pop(), self.snapshots.stops(span.end).into_iter().next()];
        stops.map(|stop| self.snapshots.stopped_by(stop.unwrap_or_default()))
    }

    fn commands(&self, stops: [&crate::llc::Arguments; 2]) -> Vec<String> {
        let command = |(stop, file): (_, &String)| self.snapshots.job.command_line(self.snapshots.llc, stop, file);
        stops.into_iter().zip(&self.pipeline.files).map(command).collect()
    }

    fn record(&mut self, span: Range<usize>, ends: &Ends) -> Result<Record> {
        interrupt::check()?;
        let stages = &self.stages()[span.clone()];
        let is_selection = stages.iter().any(Stage::is_selector)
            && ends[0].as_ref().is_none_or(|it| it.form.code.is_empty() || it.form.has_failed());
        let unseen = || unsupported("llc cannot be stopped where it knows the registers of a callee".into());
        let obstacle = self.is_out_of_sight(&span, ends).then(unseen).or_else(|| obstacle(stages, ends));
        let mut record = match (obstacle, ends) {
            (None, [_, Some(after)]) if is_selection => self.check_selection(after, self.phase(span.end))?,
            (None, [Some(before), Some(after)]) => {
                self.check([before, after], [span.start, span.end].map(|it| self.phase(it)))?
            }
            (None, [None, Some(after)])
                if is_outlined(self.name)
                    && !self.snapshots.is_before_selection(span.start)
                    && let Some(before) = self.snapshots.get(span.start)?.snapshot() =>
            {
                let [old, new] = &self.pipeline.files;
                let sources = [(old.as_str(), &before.source), (new, &after.snapshot.source)];
                self.pipeline.checker.check_outlined(self.name, sources)?
            }
            (finding, _) => {
                let finding = finding.unwrap_or_else(|| unsupported("the pass makes or removes the function".into()));
                Record::instant(Subject::default(), finding)
            }
        };
        if stages.len() > 1 && record.finding.verdict.status() == Status::Unproved {
            record.finding.kind.get_or_insert(MERGED.into());
        }
        record = self.placed(record, span.clone());
        if record.finding.verdict != Verdict::Proved && (ends.iter().all(Option::is_some) || is_selection) {
            record.finding.reproduce = self.commands(self.usual_stops(&span).each_ref());
        }
        Ok(record)
    }

    /// The input of a selector is the LLVM IR at the first boundary, since a selector can change that too.
    fn check_selection(&self, after: &State, phase: Phase) -> Result<Record> {
        let refuse = |why: &str| Ok(Record::instant(Subject::default(), unsupported(why.into())));
        let Some(input) = self.snapshots.get(0)?.snapshot() else {
            return refuse("llc cannot be stopped before its selector");
        };
        let Some(function) = input.source.module().definition(self.name) else {
            return refuse("a function that has no LLVM IR");
        };
        let ([old, new], phase) = (&self.pipeline.files, if after.has_duties() { phase } else { Phase::default() });
        self.pipeline
            .checker
            .check([Side { file: old, ..input.source.side(&function) }, Side { file: new, phase, ..after.side() }])
    }

    fn check(&mut self, states: [&State; 2], phases: [Phase; 2]) -> Result<Record> {
        let phases = if states[1].has_duties() { phases } else { Default::default() };
        let pair =
            [0, 1].map(|side| Side { file: &self.pipeline.files[side], phase: phases[side], ..states[side].side() });
        let key = hash_parts(&pair.map(|side| *side.hash().as_bytes()));
        let is_real = states.iter().all(|state| state.is_real);
        if let Some(known) = self.checked.get(&key).filter(|_| !is_real) {
            return Ok(known.clone());
        }
        let mut record = self.pipeline.checker.check(pair)?;
        // The lines of a draft are in no file.
        record.finding.location.take_if(|_| !is_real);
        self.checked.insert(key, record.clone());
        Ok(record)
    }
}

fn differ(ends: &Ends) -> bool {
    match ends {
        [Some(before), Some(after)] => {
            !before.has_module_of(after)
                || !before.form.is_like(&after.form)
                || section(&before.function, "body") != section(&after.function, "body")
        }
        [before, after] => before.is_some() || after.is_some(),
    }
}

fn unsupported(reason: String) -> Finding {
    Finding::new(Verdict::Unsupported, Some(reason))
}

/// The finding of a step that is not for the verifier.
fn obstacle(stages: &[Stage], ends: &Ends) -> Option<Finding> {
    let mut triples = ends.iter().flatten().filter_map(|state| state.snapshot.source.module().triple.as_deref());
    if let Some(why) = triples.find_map(|triple| mirtv_verifier::architecture(triple).err()) {
        return Some(unsupported(why));
    }
    let skipped = |reason: &str| Finding::new(Verdict::Skipped, Some(reason.into()));
    match ends.each_ref().map(|state| state.as_ref().is_some_and(|state| state.form.has_failed())) {
        [false, true] => {
            let finding = skipped("GlobalISel gave up, and left the function to SelectionDAG");
            return Some(Finding { kind: Some("fallback".into()), ..finding });
        }
        [true, false] if stages.iter().any(Stage::is_selector) => {}
        [true, _] => return Some(skipped("what GlobalISel made is thrown away")),
        [false, false] => {}
    }
    if let [Some(before), Some(after)] = ends
        && !(after.has_duties() && stages.iter().any(|stage| !duties_from(stage).is_empty()))
        && before.has_module_of(after)
        && is_same([before, after].map(|state| (&state.function, &state.form)))
    {
        return Some(Finding::new(Verdict::Proved, None));
    }
    None
}
