//! Several edits, one at a time, to what one pass makes of one subject.

use std::fs;
use std::panic::{self, AssertUnwindSafe};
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
    /// False proofs and panics.
    pub failures: Vec<String>,
    /// What kept an edit from being run.
    pub remarks: Vec<String>,
}

/// One edit, and the input that it is judged against.
struct Pair<'p> {
    number: u64,
    description: String,
    before: &'p str,
    wrong: String,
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
            let pair = Pair { number, description, before, wrong: mirtv_ir::print(&file, &edited) };
            report.tally.alone += u32::from(is_alone);
            match panic::catch_unwind(AssertUnwindSafe(|| self.verdict(before, &pair.wrong, index))) {
                Ok(Some(Verdict::Proved { .. })) => self.check_proof(&pair, &mut report),
                Ok(Some(Verdict::Refuted(refutation))) => self.control(&pair, refutation.kind, &mut report.tally),
                Ok(_) => report.tally.other += 1,
                Err(_) => {
                    report.tally.other += 1;
                    report.failures.push(self.save(&pair, "the verifier panics"));
                }
            }
        }
        report
    }

    fn check_proof(&self, pair: &Pair, report: &mut Report) {
        report.tally.proved += 1;
        match self.outcome(&pair.wrong) {
            Run::Same => {}
            Run::Differs(how) => report.failures.push(self.save(pair, &format!("proved, but {how}"))),
            Run::Rejected(complaint) => {
                report.tally.rejected += 1;
                report.remarks.push(self.save(pair, complaint.lines().next().unwrap_or_default()));
            }
        }
    }

    /// Runs the trial's first edit that is refuted for something that a run can show.
    fn control(&self, pair: &Pair, kind: Kind, tally: &mut Tally) {
        tally.refuted += 1;
        if tally.controls == 0 && matches!(kind, Kind::Value | Kind::Memory | Kind::Effect) {
            let run = self.outcome(&pair.wrong);
            tally.controls += u32::from(!matches!(run, Run::Rejected(_)));
            tally.seen += u32::from(matches!(run, Run::Differs(_)));
        }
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

    /// Keeps what repeats the edit, and gives a message that leads there.
    fn save(&self, pair: &Pair, what: &str) -> String {
        let name = format!("{}-edit-{}", self.name.replace(' ', "-"), pair.number);
        let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("campaign").join(name);
        fs::create_dir_all(&folder).unwrap();
        let flags = [self.site.pipeline.flags, &["-start-after", self.site.last]].concat().join(" ");
        let command = format!("llc-22 {flags} wrong.mir\n");
        let files = [
            ("before.mir", pair.before),
            ("right.mir", &self.after),
            ("wrong.mir", &pair.wrong),
            ("command", &command),
        ];
        files.iter().for_each(|(name, text)| fs::write(folder.join(name), text).unwrap());
        let subject = self.subject.file_name().unwrap_or_default().display();
        format!(
            "{}, {} on {subject}: {}\n    {what}\n    see {}",
            self.name,
            self.site,
            pair.description,
            folder.display()
        )
    }
}
