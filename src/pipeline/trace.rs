//! Reads which machine passes ran, and which changed anything, from what llc prints after each.
//!
//! That print is not MIR and lacks much that a proof needs, so it serves only to choose where to stop llc.

use std::collections::HashMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{self, BufRead};

use crate::finding::Finding;
use crate::llc::Failure;

/// One run of a pass over the module.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Stage {
    /// What llc's flags call it, or else its title.
    pub pass: String,
    /// How often it has run before.
    pub instance: u32,
    /// A pass that has only a title cannot be stopped at.
    pub is_named: bool,
}

#[derive(Default)]
pub(crate) struct Trace {
    /// In order, each with whether it changed a function.
    pub stages: Vec<(Stage, bool)>,
    /// The functions that GlobalISel gave up on, each with the stage that did.
    pub fallbacks: Vec<(String, Stage)>,
    /// The function and the stage that were last heard of.
    pub last: Option<(String, Stage)>,
    /// What else llc said.
    pub messages: Vec<String>,
    /// Each title with the pass's name.
    names: HashMap<String, String>,
    runs: HashMap<(String, String), u32>,
    bodies: HashMap<String, u64>,
}

/// The flag that makes llc print a trace. The first prints far less.
pub(super) fn flag(version: u32) -> &'static str {
    if version >= 16 { "-print-changed" } else { "-print-after-all" }
}

/// A pass's title, its name if it has one, and the function if the line names it.
type Heading = (String, Option<String>, Option<String>);

fn heading(line: &str) -> Option<Heading> {
    let (pass, function) = match line.strip_prefix("# *** IR Dump After ") {
        Some(rest) => (rest.strip_suffix(" ***:")?, None),
        None => {
            let rest = line.strip_prefix("*** IR Dump After ")?.strip_suffix(" ***")?;
            let rest = rest.strip_suffix(" omitted because no change").unwrap_or(rest);
            // A title may have ` on ` in it, and so may a function's name.
            let end = rest.find(") on ").map(|close| close + 1).or_else(|| rest.find(" on "))?;
            (&rest[..end], Some(rest[end + " on ".len()..].to_owned()))
        }
    };
    let named = pass.strip_suffix(')').and_then(|rest| rest.rsplit_once(" (")).filter(|found| !found.1.contains(' '));
    Some(
        named
            .map_or((pass.into(), None, function.clone()), |(title, name)| (title.into(), Some(name.into()), function)),
    )
}

impl Trace {
    pub fn read(output: impl BufRead) -> io::Result<Trace> {
        let (mut trace, mut pending, mut body) = (Trace::default(), None, None);
        for line in output.split(b'\n') {
            let line = String::from_utf8_lossy(&line?).into_owned();
            if line.starts_with("# End machine code for function ") {
                body.take().into_iter().for_each(|body: DefaultHasher| trace.finish_body(body.finish()));
            } else if let Some(body) = &mut body {
                without_slot_index(&line).hash(body);
            } else if let Some((function, properties)) = function_heading(&line) {
                pending.take().into_iter().for_each(|(title, name)| trace.enter(title, name, function));
                trace.note_fallback(properties);
                body = Some(DefaultHasher::new());
            } else if let Some((title, name, function)) = heading(&line) {
                match function {
                    Some(function) => trace.enter(title, name, &function),
                    None => pending = Some((title, name)),
                }
            } else if is_message(&line) {
                trace.messages.push(line);
            }
        }
        Ok(trace)
    }

    fn enter(&mut self, title: String, name: Option<String>, function: &str) {
        let name = name.filter(|name| !name.is_empty());
        let (is_named, pass) = (name.is_some(), name.unwrap_or_else(|| title.clone()));
        self.names.insert(title, pass.clone());
        let runs = self.runs.entry((function.into(), pass.clone())).or_default();
        let stage = Stage { pass, instance: *runs, is_named };
        *runs += 1;
        if self.stages.iter().all(|known| known.0 != stage) {
            self.stages.push((stage.clone(), false));
        }
        self.last = Some((function.into(), stage));
    }

    fn note_fallback(&mut self, properties: &str) {
        let is_new = |(function, _): &(String, Stage)| self.fallbacks.iter().all(|known| known.0 != *function);
        self.fallbacks.extend(self.last.clone().filter(|last| properties.contains("FailedISel") && is_new(last)));
    }

    fn finish_body(&mut self, hash: u64) {
        let Some((function, stage)) = &self.last else { return };
        let is_changed = self.bodies.insert(function.clone(), hash) != Some(hash);
        self.stages.iter_mut().filter(|known| known.0 == *stage).for_each(|known| known.1 |= is_changed);
    }

    /// The pass and the function that llc says it was at when it crashed.
    pub fn crash_site(&self) -> Option<(String, String)> {
        let site = |line: &String| {
            let (title, function) = line.split_once("Running pass '")?.1.split_once("' on function '@")?;
            let pass = self.names.get(title).map_or(title, String::as_str);
            Some((pass.into(), function.strip_suffix('\'')?.trim_matches('"').into()))
        };
        self.messages.iter().rev().find_map(site)
    }

    /// Known only if some function has got further.
    pub fn stage_after(&self, stage: &Stage) -> Option<&Stage> {
        self.stages.iter().map(|known| &known.0).skip_while(|known| *known != stage).nth(1)
    }

    /// What to report of a run that failed. `command` repeats it.
    pub fn finding(&self, mut failure: Failure, place: &str, command: String) -> Finding {
        if failure == Failure::Refusal && self.complaint().is_some_and(|line| line.starts_with("LLVM ERROR")) {
            failure = Failure::Fatal;
        }
        let reason =
            format!("{failure}{place}{}", self.complaint().map(|line| format!(": {line}")).unwrap_or_default());
        Finding { kind: Some(failure.kind().into()), reproduce: vec![command], ..Finding::error(reason, None) }
    }

    /// The line that says best why llc failed.
    pub fn complaint(&self) -> Option<&str> {
        self.messages.iter().map(String::as_str).find(|line| !line.contains("Running pass '"))
    }
}

/// Other lines are LLVM IR, remarks or a backtrace.
fn is_message(line: &str) -> bool {
    let marks = [
        "error: ",
        "LLVM ERROR: ",
        "*** Bad machine code",
        "Assertion `",
        "Unknown command line",
        "Running pass '",
        ": for the ",
    ];
    !line.starts_with([' ', '@', '!']) && marks.iter().any(|mark| line.contains(mark))
}

fn function_heading(line: &str) -> Option<(&str, &str)> {
    line.strip_prefix("# Machine code for function ")?.rsplit_once(": ")
}

/// While the register allocator runs, lines begin with numbers such as `16B`.
fn without_slot_index(line: &str) -> &str {
    line.split_once('\t').map_or(line, |(_, rest)| rest).trim_start()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn dump(pass: &str, function: &str, properties: &str, body: &str) -> String {
        format!(
            "# *** IR Dump After {pass} ***:\n# Machine code for function {function}: {properties}\n{body}\n# End machine code for function {function}.\n"
        )
    }

    #[test]
    fn a_pass_counts_as_changing_only_if_the_code_of_some_function_changes() {
        let run = |function, last| {
            let stages = [("Select", "A"), ("Dead (dce)", "A"), ("Mark (mark)", "16B\t  A"), ("Dead (dce)", last)];
            stages.map(|(pass, body)| dump(pass, function, pass, body)).concat()
        };
        let trace = Trace::read((run("f", "A") + &run("g", "B")).as_bytes()).unwrap();
        let stages: Vec<_> =
            trace.stages.iter().map(|(stage, changed)| (&*stage.pass, stage.instance, *changed)).collect();
        assert_eq!(stages, [("Select", 0, true), ("dce", 0, false), ("mark", 0, false), ("dce", 1, true)]);
    }

    #[test]
    fn a_function_may_have_any_name() {
        let line = "*** IR Dump After Legalizer (legalizer) on a (b) on c omitted because no change ***";
        assert_eq!(heading(line), Some(("Legalizer".into(), Some("legalizer".into()), Some("a (b) on c".into()))));
    }
}
