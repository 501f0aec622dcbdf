//! One finding, reduced and written as a folder.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::batch::Batch;
use super::bench::Bench;
use super::cause::{cause, fails_alike};
use super::shrink::Fault;
use super::state::Group;
use super::{FILES, qemu};
use crate::finding::{Finding, Record, Subject, Verdict};
use crate::llc::Failure;
use crate::{output, report};

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Class {
    Miscompile,
    /// llc crashed, hung, or made what its own verifier refuses.
    Crash,
    /// mirtv could not read a function, or failed on it.
    Error,
}

impl Class {
    pub const ALL: [Class; 3] = [Class::Miscompile, Class::Crash, Class::Error];

    pub fn of(finding: &Finding) -> Option<Class> {
        match (finding.verdict, &finding.kind) {
            (Verdict::Refuted, _) => Some(Class::Miscompile),
            // llc cannot read back all that it prints, which says nothing of the pass.
            (Verdict::Error, Some(kind)) if kind == Failure::Refusal.kind() => None,
            (Verdict::Error, Some(_)) => Some(Class::Crash),
            (Verdict::Error, None) => Some(Class::Error),
            _ => None,
        }
    }

    pub fn plural(self) -> &'static str {
        ["miscompiles", "crashes", "errors"][self as usize]
    }
}

pub(super) struct Report {
    pub cause: String,
    pub group: Group,
    pub record: Record,
    files: Vec<(&'static str, String)>,
}

impl Report {
    /// `input` is reduced first, so that the passes of `lead` still make what the guilty pass gets. Then that is reduced.
    pub fn new(bench: &Bench, mut fault: Fault, mut input: Batch, lead: &[String], class: Class) -> Result<Report> {
        let mut reduce = |input: Option<&Batch>, lead| {
            let small = fault.shrink(bench, input.unwrap_or(&fault.before), lead, |_| Ok(()))?;
            let again = Fault::observe(bench, &small, lead, &fault.pass)?;
            let again = again.filter(|again| fails_alike(&fault.finding, &again.finding));
            anyhow::Ok(again.map(|again| fault = again).map(|()| small))
        };
        let mut files = Vec::new();
        if !lead.is_empty() {
            input = reduce(Some(&input), lead)?.unwrap_or(input);
            files.push(("input.mir", input.text()));
        }
        reduce(None, &[])?;
        Report::of(bench, fault, files, lead, class)
    }

    fn of(
        bench: &Bench,
        fault: Fault,
        mut files: Vec<(&'static str, String)>,
        lead: &[String],
        class: Class,
    ) -> Result<Report> {
        let cause = cause(&fault);
        let words = cause.split(|letter: char| !letter.is_ascii_alphanumeric()).filter(|word| word.len() > 1);
        let name = words.collect::<Vec<_>>().join("-").to_lowercase();
        let folder = format!("{}/{name:.70}-{:.6}", class.plural(), blake3::hash(cause.as_bytes()).to_hex());
        let function = fault.before.cases.first().map(|case| case.name.clone());
        let subject =
            Subject { file: Some(folder.clone()), pass: Some(fault.pass.clone()), function, ..Subject::default() };
        let record = Record::instant(subject, fault.finding.clone());
        let mut commands = vec![bench.command_line(&fault.pass, FILES[0], FILES[1])];
        if !files.is_empty() {
            let passes = [lead, std::slice::from_ref(&fault.pass)].concat().join(",");
            commands.push(bench.command_line(&passes, "input.mir", "output.mir"));
        }
        let [text, json] = report::written(&record)?;
        files.extend([("command", commands.join("\n") + "\n"), ("finding.txt", text), ("finding.jsonl", json)]);
        files.extend(FILES.into_iter().zip([&fault.before].into_iter().chain(&fault.after).map(Batch::text)));
        let qemu = qemu::run(bench, &fault)?;
        files.extend(qemu.iter().map(|said| ("qemu.txt", format!("{said}\n"))));
        let group = Group { class, count: 0, folder, instructions: fault.before.instructions(), qemu };
        Ok(Report { cause, group, record, files })
    }

    pub fn write(&self, campaign: &Path, inputs: &[&Path]) -> Result<()> {
        let folder = campaign.join(&self.group.folder);
        self.files.iter().try_for_each(|(name, _)| output::keep_apart(&[&folder.join(name)], inputs))?;
        let write = || {
            fs::create_dir_all(&folder)?;
            self.files.iter().try_for_each(|(name, text)| fs::write(folder.join(name), text))
        };
        write().with_context(|| format!("cannot write in {}", folder.display()))
    }
}
