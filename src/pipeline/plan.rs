//! Runs a compile as it was asked for, and works out which of its stages can be checked, on which functions.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::ops::Range;
use std::path::Path;
use std::sync::OnceLock;

use anyhow::{Context, Result, bail};
use mirtv_ir::Name;

use super::schedule::{Manager, Schedule, Stage};
use super::snapshot::{Snapshots, Taken};
use super::{Job, Pipeline};
use crate::finding::{Finding, Location, Place, Record, Subject, UNCHECKED, Verdict};
use crate::llc::{self, Arguments, Bisection, Failure, Llc, Said, Site};
use crate::pass_name::PassName;
use crate::text;

pub(super) struct Plan<'p> {
    pub snapshots: Snapshots<'p>,
    /// The stages to check. llc can stop at the ends of each span.
    pub spans: Vec<Range<usize>>,
    pub functions: Vec<Name>,
    /// How llc failed, and the functions that are left unchecked for it.
    pub failures: Vec<Record>,
    /// The last boundary that llc comes to.
    pub end: usize,
    /// The names or titles of the passes that llc lists, but skips on some function.
    skipped_passes: HashSet<String>,
    /// Where each function starts in the input, if that is a file of text.
    lines: OnceLock<HashMap<String, u32>>,
}

impl Job {
    /// What the new pass manager would run.
    pub(super) fn new_schedule(&self, llc: &Llc, arguments: &Arguments) -> Result<Schedule> {
        let run = llc.run(&arguments.clone().with(["-print-pipeline-passes"]).writing("-"), self.stdin.as_deref())?;
        Ok(Schedule::of_pipeline(&llc::read(&run.stdout)?))
    }

    /// What `arguments` run, given what llc said of a run with them and [`Manager::listing_flags`].
    fn schedule(&self, llc: &Llc, arguments: &Arguments, said: &Said, starts_late: bool) -> Result<Option<Schedule>> {
        Ok(match Manager::of(arguments) {
            Manager::Legacy => Schedule::of_listing(&said.0, starts_late),
            Manager::New => Some(self.new_schedule(llc, arguments)?),
            Manager::Flag(flag @ "passes") => arguments.value(flag).map(|list| Schedule::of_flag(flag, &list)),
            Manager::Flag(flag) => arguments.list(flag).map(|list| Schedule::of_flag(flag, &list)),
        })
    }

    /// The machine passes that come before a `-start-…`, if any do.
    fn skipped(&self, llc: &Llc) -> Result<Option<Schedule>> {
        let stop = |side| Some(format!("-stop-{side}={}", self.arguments.value(&format!("start-{side}"))?));
        let Some(stop) = stop("before").or_else(|| stop("after")) else { return Ok(None) };
        let arguments = self.arguments.without("start-* stop-*").with([stop]);
        let listing = arguments.clone().with(Manager::of(&arguments).listing_flags());
        let said = llc.run(&listing.writing("/dev/null"), self.stdin.as_deref())?.said()?;
        Ok(self.schedule(llc, &arguments, &said, false)?.filter(|skipped| !skipped.stages.is_empty()))
    }

    /// For a compile that runs no pass. llc says nothing if the pass that it is to start at never comes.
    fn ensure_start_is_met(&self, skipped: Option<&Schedule>) -> Result<()> {
        let is_missed = |start: &String| {
            let (name, number) = start.split_once(',').map_or((&**start, 0), |it| (it.0, it.1.parse().unwrap_or(0)));
            let passes = skipped.into_iter().flat_map(|skipped| &skipped.stages).flat_map(Stage::passes);
            skipped.is_some() && passes.filter(|pass| *pass == name).count() <= number
        };
        // A start among the passes on LLVM IR skips no machine pass, and may be followed by a stop there.
        let stops_early = |start: &String| {
            self.arguments.has("stop-*") && skipped.is_none()
                || self.arguments.value("stop-before").as_ref() == Some(start)
        };
        let before = || self.arguments.value("start-before").filter(|start| !stops_early(start));
        match self.arguments.value("start-after").filter(is_missed).or_else(before) {
            Some(start) => bail!("{}: llc is to start at {start}, and has no such pass with these flags", self.name),
            None => Ok(()),
        }
    }

    /// Fails if llc fails on an empty module too. Then the input is not to blame, and there is nothing to report of it.
    fn ensure_flags_work(&self, llc: &Llc, said: &Said) -> Result<()> {
        let language = if self.arguments.has("run-pass passes") { "-x=mir" } else { "-x=ir" };
        let mut run = llc.run(&self.arguments.without_input().without("x").with([language]).writing("-"), None)?;
        // An empty module has llc's default target, which may be the only reason for that failure.
        let plain = |said: &Said| said.complaint().map(|line| line.rsplit(": ").next().unwrap_or(line).to_owned());
        let own = run.said()?;
        if run.failure.is_some_and(|failure| !matches!(failure, Failure::Hang(_))) && plain(&own) == plain(said) {
            let why = own.complaint().or(own.0.lines().next()).unwrap_or("it does not say why");
            bail!("llc fails with these flags on any input: {why}");
        }
        Ok(())
    }

    /// Where a run that failed was. llc says so itself only when it crashes.
    fn site(&self, llc: &Llc, failure: Failure, said: &Said) -> Result<Option<Site>> {
        let is_fatal = failure == Failure::Refusal && said.complaint().is_some_and(|it| it.starts_with("LLVM ERROR"));
        if said.crash_site().is_some() || !is_fatal {
            return Ok(said.crash_site());
        }
        let arguments = self.arguments.clone().with(["-debug-pass=Executions"]);
        Ok(llc.run(&arguments.writing("/dev/null"), self.stdin.as_deref())?.said()?.last_execution())
    }
}

impl<'p> Plan<'p> {
    pub fn new(pipeline: &'p Pipeline, job: &'p Job) -> Result<Plan<'p>> {
        let (llc, manager) = (pipeline.llc, Manager::of(&job.arguments));
        // Only this run is judged for crashes and hangs. The others print so much more that they may be far slower.
        let listing = job.arguments.without(Bisection::SILENCER).with(manager.listing_flags());
        let mut run = llc.run(&listing.writing("/dev/null"), job.stdin.as_deref())?;
        let said = run.said()?;
        let skipped = job.skipped(llc)?;
        let mut schedule = match (job.schedule(llc, &job.arguments, &said, skipped.is_some())?, run.failure) {
            (None, Some(_)) => Schedule::default(),
            (schedule, _) => schedule.with_context(|| {
                format!("{} did not list its passes on standard error, as llc does", llc.program.display())
            })?,
        };
        if schedule.stages.is_empty() && run.failure.is_none() {
            job.ensure_start_is_met(skipped.as_ref())?;
        }
        if let Some(skipped) = skipped {
            schedule.count_from(&skipped);
        }
        let (end, snapshots) =
            (schedule.stages.len(), Snapshots::new(llc, job, manager, schedule, Bisection::of(&said)));
        let disabled = job.arguments.list("opt-disable");
        let disabled = disabled.iter().flat_map(|list| list.split(','));
        let skipped_passes = snapshots.bisection.skipped_passes().chain(disabled).map(Into::into).collect();
        let mut plan = Plan {
            snapshots,
            spans: Vec::new(),
            functions: Vec::new(),
            failures: Vec::new(),
            end,
            skipped_passes,
            lines: OnceLock::new(),
        };
        if let Some(failure) = run.failure {
            job.ensure_flags_work(llc, &said)?;
            plan.fail(failure, &said)?;
        }
        plan.choose_spans(pipeline.passes)?;
        plan.find_functions()?;
        if run.failure.is_some() {
            plan.account_for_the_rest(pipeline.passes)?;
        }
        Ok(plan)
    }

    pub fn stages(&self) -> &[Stage] {
        &self.snapshots.schedule.stages
    }

    /// Whether llc may have skipped a stage on some function. One whose title is not known may be any that llc tells of.
    pub fn skips(&self, stage: &Stage) -> bool {
        let Some(title) = &stage.title else { return !self.skipped_passes.is_empty() };
        [&stage.pass, title]
            .into_iter()
            .any(|name| self.skipped_passes.contains(name.split(" on ").next().unwrap_or(name)))
    }

    /// Notes where the function of a record that is no proof starts.
    pub fn locate(&self, mut record: Record) -> Record {
        let file = &self.snapshots.job.name;
        let read = || {
            let is_text = Path::new(file).is_file() && !file.ends_with(".bc");
            let contents = is_text.then(|| text::read(Path::new(file)).ok()).flatten().unwrap_or_default();
            function_lines(&contents).collect()
        };
        let function = record.subject.function.as_ref().filter(|_| record.finding.verdict != Verdict::Proved);
        let line = function.and_then(|function| self.lines.get_or_init(read).get(function));
        record.place.source = line.map(|&line| Location { file: file.clone(), line, column: None });
        record
    }

    /// Records a failure of the compile, and ends the plan before it.
    fn fail(&mut self, failure: Failure, said: &Said) -> Result<()> {
        let Snapshots { llc, job, .. } = self.snapshots;
        let site = job.site(llc, failure, said)?;
        let title = site.as_ref().map(|site| site.title.clone());
        // A pass may run several times, and llc does not say which time it was.
        let is_named = |stage: &usize| title.is_some() && self.stages()[*stage].title == title;
        let suspects: Vec<_> = (0..self.stages().len()).filter(is_named).collect();
        self.end = match (suspects.last(), failure) {
            (None, Failure::Hang(_)) => 0,
            (last, _) => self.last_reachable(last.copied().unwrap_or(self.end))?,
        };
        let guilty = suspects.into_iter().find(|&stage| stage >= self.end);
        // Where llc does not name the pass, it is the first that llc cannot get through.
        let is_unnamed = title.is_none() || self.snapshots.manager != Manager::Legacy;
        let has_run = self.end < self.stages().len() && !self.snapshots.is_before_selection(self.end);
        let is_found =
            is_unnamed && has_run && !matches!(failure, Failure::Hang(_)) && self.snapshots.is_reachable(self.end)?;
        let stage = guilty.or(is_found.then_some(self.end)).and_then(|stage| self.stages().get(stage));
        let mut subject = job.subject(site.as_ref().map(|site| site.function.as_str()), stage);
        subject.pass = subject.pass.or(title);
        let finding = said.finding(failure, "", job.command_line(llc, &job.arguments, "/dev/null"));
        let place = Place { position: Some(self.end + 1), ..Place::default() };
        self.failures.push(Record { place, ..Record::instant(subject, finding) });
        Ok(())
    }

    /// The last boundary up to `limit` that llc gets to without failing, found by bisection.
    fn last_reachable(&self, limit: usize) -> Result<usize> {
        let (mut good, mut open, mut next) = (0, 1..limit + 1, limit);
        while !open.is_empty() {
            match self.snapshots.get(next)? {
                Taken::Snapshot(_) => (good, open.start) = (next, next + 1),
                Taken::OutOfReach if next > open.start => {
                    next -= 1;
                    continue;
                }
                Taken::OutOfReach => open.start = next + 1,
                Taken::Failed(_) => open.end = next,
            }
            next = open.start + open.len() / 2;
        }
        Ok(good)
    }

    fn choose_spans(&mut self, wanted: &[PassName]) -> Result<()> {
        let is_wanted = |stage: &Stage| wanted.iter().any(|name| stage.has(name));
        let spans = match wanted {
            [] => Vec::from_iter((self.end > 0).then_some(0..self.end)),
            _ => {
                let stages = (0..self.end).filter(|&stage| is_wanted(&self.stages()[stage]));
                stages.map(|stage| self.snapshots.around(stage, &(0..self.end))).collect::<Result<_>>()?
            }
        };
        for span in spans {
            let start = (!self.snapshots.is_before_selection(span.start)).then_some(span.start);
            let taken = start.into_iter().chain([span.end]).map(|end| self.snapshots.get(end));
            let finding = taken.collect::<Result<Vec<_>>>()?.into_iter().find_map(|taken| match taken {
                Taken::Snapshot(_) => None,
                Taken::OutOfReach => Some(Finding::error("llc cannot be stopped to print Machine IR".into(), None)),
                Taken::Failed(finding) => Some(*finding),
            });
            match finding {
                Some(finding) => {
                    // The compile itself gets this far, so this is no finding about llc that a baseline may accept.
                    let subject = self.snapshots.job.subject(None, self.stages().get(span.end - 1));
                    self.failures.push(Record::instant(subject, Finding { kind: None, ..finding }));
                }
                None if self.spans.last() == Some(&span) => {}
                None => self.spans.push(span),
            }
        }
        Ok(())
    }

    fn find_functions(&mut self) -> Result<()> {
        let mut seen = HashSet::new();
        // The first snapshot has the functions in the order of the module.
        for boundary in self.spans.iter().flat_map(|span| [span.start, span.end]) {
            let snapshot = self.snapshots.get(boundary)?.snapshot();
            let names = snapshot.iter().flat_map(|it| it.source.functions()).map(|function| function.name.clone());
            self.functions.extend(names.filter(|name| seen.insert(name.clone())));
        }
        Ok(())
    }

    /// A failure on one function keeps the later passes from all, and a baseline must not hide that.
    fn account_for_the_rest(&mut self, wanted: &[PassName]) -> Result<()> {
        let is_wanted = |stage: &Stage| wanted.is_empty() || wanted.iter().any(|name| stage.has(name));
        let is_left =
            |index: &usize| is_wanted(&self.stages()[*index]) && !self.spans.iter().any(|it| it.contains(index));
        let first = (0..self.stages().len()).find(is_left);
        // llc lists no passes if it cannot read the module.
        if first.is_none() && !self.stages().is_empty() {
            return Ok(());
        }
        let names = self.names()?;
        let culprit = self.failures.first().and_then(|failure| failure.subject.function.clone());
        let reason = "not checked from this pass on, since llc fails on the file";
        let unchecked = |name: &String| {
            let subject: Subject = self.snapshots.job.subject(Some(name), first.map(|first| &self.stages()[first]));
            let place = Place { position: Some(first.unwrap_or(0) + 1), ..Place::default() };
            let finding = Finding::new(Verdict::Unsupported, Some(reason.into()));
            Record { place, ..Record::instant(subject, Finding { kind: Some(UNCHECKED.into()), ..finding }) }
        };
        let records: Vec<_> = names.iter().filter(|name| Some(*name) != culprit.as_ref()).map(unchecked).collect();
        self.failures.extend(records);
        Ok(())
    }

    /// The functions of the input, as well as they can be told.
    fn names(&self) -> Result<BTreeSet<String>> {
        let mut names: BTreeSet<String> = self.functions.iter().map(Name::to_string).collect();
        if names.is_empty() {
            names.extend(super::pieces::defined(&super::tracing::module(&self.snapshots)?.unwrap_or_default()));
        }
        if names.is_empty() {
            let Job { name, stdin, .. } = self.snapshots.job;
            let bytes = stdin.clone().map_or_else(|| std::fs::read(name), Ok);
            let bytes = bytes.with_context(|| format!("cannot read {name}"))?;
            let contents = text::decode(&bytes);
            names.extend(function_lines(&contents).map(|(name, _)| name));
            // Any change to bitcode that llc cannot read may be a new function.
            names.extend(contents.contains('\0').then(|| format!("(bitcode {:.12})", blake3::hash(&bytes).to_hex())));
        }
        Ok(names)
    }
}

/// Each function in LLVM IR or Machine IR with the line that it starts on. The text need not be valid.
fn function_lines(contents: &str) -> impl Iterator<Item = (String, u32)> {
    let name = |line: &str| {
        let defined = || {
            let rest = line.trim_start().strip_prefix("define")?.split_once('@')?.1;
            rest.strip_prefix('"').map_or(rest.split('(').next(), |quoted| quoted.split('"').next())
        };
        Some(line.strip_prefix("name:").or_else(defined)?.trim().trim_matches(['"', '\'']).to_owned())
    };
    contents.lines().zip(1..).filter_map(move |(line, number)| Some((name(line)?, number)))
}
