//! Reads what llc prints after each machine pass: which stages changed a function, and to what.
//!
//! That print is not MIR, and lacks most of a function's header. [`super::draft`] makes MIR of it.

use std::collections::{HashMap, HashSet};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{self, BufRead};
use std::sync::Arc;

use super::form::{without_comment, without_debug_information};
use super::schedule::Stage;

/// A function as one stage left it. Most lines outlast many stages, so they are shared.
#[derive(Default)]
pub(super) struct Dump {
    pub stage: usize,
    /// Such as `IsSSA, TracksLiveness`.
    pub properties: String,
    /// What precedes the first block: the frame, the tables and the live-in registers.
    pub head: Vec<Arc<str>>,
    /// With no debug information.
    pub body: Vec<Arc<str>>,
}

/// One function's dumps: one for each stage that changed it, in order.
#[derive(Default)]
pub(super) struct History {
    pub dumps: Vec<Dump>,
    /// The trace is of a part of the module, so it has other numbers for metadata.
    pub is_of_piece: bool,
}

#[derive(Default)]
struct Reading {
    dumps: Vec<Dump>,
    /// The stage that the next heading belongs to, or one before it.
    next: usize,
    /// Of the last dump, debug information included.
    hash: u64,
    lines: HashSet<Arc<str>>,
}

/// The flag that makes llc print a trace. The first prints far less.
pub(super) fn flag(version: u32) -> &'static str {
    if version >= 16 { "-print-changed" } else { "-print-after-all" }
}

/// A pass's title, and the function if the line names it.
fn heading(line: &str) -> Option<(&str, Option<&str>)> {
    let (pass, function) = match line.strip_prefix("# *** IR Dump After ") {
        Some(rest) => (rest.strip_suffix(" ***:")?, None),
        None => {
            let rest = line.strip_prefix("*** IR Dump After ")?.strip_suffix(" ***")?;
            let rest = rest.strip_suffix(" omitted because no change").unwrap_or(rest);
            // A title may have ` on ` in it, and so may a function's name.
            let end = rest.find(") on ").map(|close| close + 1).or_else(|| rest.find(" on "))?;
            (&rest[..end], Some(&rest[end + " on ".len()..]))
        }
    };
    let named = pass.strip_suffix(')').and_then(|rest| rest.rsplit_once(" (")).filter(|found| !found.1.contains(' '));
    Some((named.map_or(pass, |found| found.0), function))
}

impl Reading {
    /// The stage of the pass with this title, which has just run.
    fn enter(&mut self, title: &str, stages: &[Stage]) -> usize {
        let fits = |stage: &Stage| stage.title.as_ref().map_or(!title.starts_with("RequireAnalysis"), |it| it == title);
        // A trace may leave out such passes.
        let is_hidden = |stage: &Stage| stage.is_on_module || stage.is_unnamed;
        let rest = stages.get(self.next..).unwrap_or_default();
        match rest.iter().position(|stage| fits(stage) || !is_hidden(stage)) {
            Some(skipped) if fits(&rest[skipped]) => {
                self.next += skipped + 1;
                self.next - 1
            }
            _ => self.next + rest.iter().take_while(|stage| stage.is_on_module).count(),
        }
    }

    fn read_dump(&mut self, mut dump: Dump, lines: &mut impl Iterator<Item = io::Result<String>>) -> io::Result<()> {
        let mut hasher = DefaultHasher::new();
        dump.properties.contains("FailedISel").hash(&mut hasher);
        for line in lines {
            let line = line?;
            if line.starts_with("# End machine code for function ") {
                if std::mem::replace(&mut self.hash, hasher.finish()) != self.hash {
                    self.dumps.pop_if(|last| last.stage == dump.stage);
                    self.dumps.push(dump);
                } else if let Some(last) = self.dumps.last_mut().filter(|last| last.stage == dump.stage) {
                    last.properties = dump.properties;
                }
                break;
            }
            let line = without_slot_index(&line);
            line.hash(&mut hasher);
            let is_head = dump.body.is_empty() && !line.starts_with("bb.");
            let Some(line) =
                (if is_head { Some(line.into()) } else { without_debug_information(&without_comment(line)) })
            else {
                continue;
            };
            let shared = self.lines.get(line.as_str()).cloned().unwrap_or_else(|| line.into());
            self.lines.insert(shared.clone());
            if is_head { &mut dump.head } else { &mut dump.body }.push(shared);
        }
        Ok(())
    }
}

/// Each function's dumps, by the name that the trace gives it.
pub(super) fn read(output: impl BufRead, stages: &[Stage]) -> io::Result<HashMap<String, Vec<Dump>>> {
    let mut lines = output.split(b'\n').map(|line| Ok(String::from_utf8_lossy(&line?).into_owned()));
    let (mut functions, mut unentered, mut entered) = (HashMap::<String, Reading>::new(), None, 0);
    // The new pass manager also tells of passes on LLVM IR, so a function's stages are counted from its first dump.
    let has_titles = stages.iter().all(|stage| stage.title.is_some());
    while let Some(line) = lines.next().transpose()? {
        if let Some((title, function)) = heading(&line) {
            unentered = Some(title.to_owned());
            if let Some(name) = function.filter(|name| has_titles || functions.contains_key(*name)) {
                entered = functions.entry(name.into()).or_default().enter(title, stages);
                unentered = None;
            }
        } else if let Some((name, properties)) = function_heading(&line) {
            let function = functions.entry(name.into()).or_default();
            let stage = unentered.take().map_or(entered, |title| function.enter(&title, stages));
            function.read_dump(Dump { stage, properties: properties.into(), ..Dump::default() }, &mut lines)?;
        }
    }
    Ok(functions.into_iter().map(|(name, reading)| (name, reading.dumps)).collect())
}

fn function_heading(line: &str) -> Option<(&str, &str)> {
    line.strip_prefix("# Machine code for function ")?.rsplit_once(": ")
}

/// While the register allocator runs, lines begin with numbers such as `16B`.
fn without_slot_index(line: &str) -> &str {
    let is_index = |text: &str| text.trim_start_matches(|letter: char| letter.is_ascii_digit()).len() <= 1;
    line.split_once('\t').filter(|found| is_index(found.0)).map_or(line, |found| found.1).trim()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn dump(title: &str, function: &str, body: &str) -> String {
        format!(
            "# *** IR Dump After {title} (name) ***:\n# Machine code for function {function}: IsSSA\nbb.0:\n{body}\n\
            # End machine code for function {function}.\n"
        )
    }

    #[test]
    fn a_stage_has_a_dump_only_if_it_changes_the_function() {
        let stage = |title: &str| Stage { title: Some(title.into()), ..Stage::default() };
        let stages = [stage("Select"), stage("Dead"), Stage { is_on_module: true, ..stage("Outline") }, stage("Dead")];
        let run = |function, last| {
            let passes = [("Select", "A"), ("Numbering", "16B\t  A"), ("Dead", "A"), ("Dead", last)];
            passes.map(|(title, body)| dump(title, function, body)).concat()
        };
        let trace = read((run("f", "A") + &run("g", "B")).as_bytes(), &stages).unwrap();
        let changes = |name: &str| trace[name].iter().map(|dump| (dump.stage, &*dump.body[1])).collect::<Vec<_>>();
        assert_eq!((changes("f"), changes("g")), (vec![(0, "A")], vec![(0, "A"), (3, "B")]));
    }

    #[test]
    fn a_function_may_have_any_name() {
        let line = "*** IR Dump After Legalizer (legalizer) on a (b) on c omitted because no change ***";
        assert_eq!(heading(line), Some(("Legalizer", Some("a (b) on c"))));
    }
}
