//! Several edits, one at a time, to what one pass makes of one subject.

use std::fs;
use std::path::{Path, PathBuf};

use fastrand::Rng;
use mirtv_ir::{File, Function};
use mirtv_verifier::{Input, Kind, Verdict, Verifier};

use super::bench::{Bench, Run};
use super::edits::edit;
use super::passes::Site;
use super::tally::Tally;

pub const EDITS: u64 = 8;
/// How many subjects are tried for one that the pass changes.
const CANDIDATES: usize = 3;

#[derive(Default)]
pub struct Report {
    pub tally: Tally,
    pub false_proofs: Vec<String>,
    /// What kept an edit from being run.
    pub remarks: Vec<String>,
}

pub struct Trial<'t> {
    /// Names the trial in messages, and the folder of what it finds.
    name: String,
    site: Site,
    subject: &'t Path,
    before: String,
    after: String,
    bench: &'t Bench,
    verifier: &'t Verifier,
}

impl<'t> Trial<'t> {
    pub fn new(
        name: String,
        site: Site,
        subjects: &[&'t PathBuf],
        bench: &'t mut Bench,
        verifier: &'t Verifier,
    ) -> Trial<'t> {
        let mut chosen = None;
        for subject in subjects.iter().take(CANDIDATES) {
            let (_, [before, after]) = chosen.insert((subject, bench.snapshots(subject, site)));
            if before != after {
                break;
            }
        }
        let (subject, [before, after]) = chosen.expect("there are subjects");
        Trial { name, site, subject, before, after, bench, verifier }
    }

    pub fn run(&self, rng: &mut Rng) -> Report {
        let file = File::parse(&self.after).unwrap();
        let functions: Vec<Function> = file.functions.iter().map(|text| text.parse(&file.module).unwrap()).collect();
        let index = rng.usize(..functions.len());
        // Where the pass is not proved, hardly an edit of it is. Its output alone still tests that phase.
        let is_alone = !matches!(self.verdict(&self.before, &self.after, index), Some(Verdict::Proved { .. }));
        let before = if is_alone { &self.after } else { &self.before };

        let mut report = Report::default();
        for number in 0..EDITS {
            let mut edited = functions.clone();
            let description = edit(&mut edited[index], rng);
            let wrong = mirtv_ir::print(&file, &edited);
            let place = format!(
                "{}, {} on {}: {description}",
                self.name,
                self.site,
                self.subject.file_name().unwrap_or_default().display()
            );
            report.tally.alone += u32::from(is_alone);
            match self.verdict(before, &wrong, index) {
                Some(Verdict::Proved { .. }) => {
                    report.tally.proved += 1;
                    match self.outcome(&wrong) {
                        Run::Same => {}
                        Run::Rejected(complaint) => {
                            report.tally.rejected += 1;
                            let (why, folder) =
                                (complaint.lines().next().unwrap_or_default(), self.save(number, before, &wrong));
                            report.remarks.push(format!("{place}\n    {why}\n    see {}", folder.display()));
                        }
                        Run::Differs(how) => {
                            let folder = self.save(number, before, &wrong);
                            report.false_proofs.push(format!("{place}\n    {how}\n    see {}", folder.display()));
                        }
                    }
                }
                Some(Verdict::Refuted(refutation)) => {
                    report.tally.refuted += 1;
                    if report.tally.controls == 0
                        && matches!(refutation.kind, Kind::Value | Kind::Memory | Kind::Effect)
                    {
                        let run = self.outcome(&wrong);
                        report.tally.controls += u32::from(!matches!(run, Run::Rejected(_)));
                        report.tally.seen += u32::from(matches!(run, Run::Differs(_)));
                    }
                }
                _ => report.tally.other += 1,
            }
        }
        report
    }

    /// `None` if the edit left something that cannot be read.
    fn verdict(&self, before: &str, after: &str, index: usize) -> Option<Verdict> {
        let (before, after) = (File::parse(before).unwrap(), File::parse(after).ok()?);
        let input = before.functions[index].parse(&before.module).unwrap();
        let output = after.functions[index].parse(&after.module).ok()?;
        Some(self.verifier.verify(Input::new(&before.module, &input), Input::new(&after.module, &output)).verdict)
    }

    /// A failure is the edit's only if llc finishes the unedited output rightly. MIR does not hold all of its state.
    fn outcome(&self, edited: &str) -> Run {
        let run = |mir| self.bench.run(self.subject, self.site, mir);
        match run(edited) {
            Run::Same => Run::Same,
            failure => match run(&self.after) {
                Run::Same => failure,
                Run::Differs(why) | Run::Rejected(why) => Run::Rejected(format!("even with no edit, {why}")),
            },
        }
    }

    fn save(&self, number: u64, before: &str, wrong: &str) -> PathBuf {
        let name = format!("{}-edit-{number}", self.name.replace(' ', "-"));
        let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("campaign").join(name);
        fs::create_dir_all(&folder).unwrap();
        let finish =
            format!("llc-22 {} -start-after={} wrong.mir\n", self.site.pipeline.flags.join(" "), self.site.last);
        for (name, text) in
            [("before.mir", before), ("right.mir", &self.after), ("wrong.mir", wrong), ("command", &finish)]
        {
            fs::write(folder.join(name), text).unwrap();
        }
        folder
    }
}
