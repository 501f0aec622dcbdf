//! What a campaign has done so far, in the form that lets it resume.

use std::collections::{BTreeMap, BTreeSet};
use std::io::ErrorKind;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

use super::folder::Class;
use crate::finding::Verdict;
use crate::report::results::check_version;
use crate::{output, text};

pub(super) const FILE: &str = "campaign.json";
const VERSION: u32 = 1;

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct State {
    version: u32,
    /// All that decides which functions are made, and what is done with them.
    settings: BTreeMap<String, String>,
    /// How many of this shard's batches are finished.
    pub batches: u64,
    pub seconds: f64,
    #[serde(flatten)]
    pub totals: Totals,
    /// Each symptom, with its cause.
    pub symptoms: BTreeMap<String, String>,
    pub causes: BTreeMap<String, Group>,
}

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Totals {
    pub functions: u64,
    /// For each pass, how often it had each verdict.
    pub verdicts: BTreeMap<String, BTreeMap<String, u64>>,
    /// How often each construct had no model.
    pub unsupported: BTreeMap<String, u64>,
    /// In the inputs and outputs of the passes.
    pub opcodes: BTreeSet<String>,
    pub types: BTreeSet<String>,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Group {
    pub class: Class,
    pub count: u64,
    /// Within the campaign's folder.
    pub folder: String,
    pub instructions: usize,
    pub qemu: Option<String>,
}

impl Totals {
    pub fn count(&mut self, pass: &str, verdict: &str, times: u64) {
        *self.verdicts.entry(pass.into()).or_default().entry(verdict.into()).or_default() += times;
    }

    /// Whether the verifier has judged the code of a function from this pass.
    pub fn has_checks(&self, pass: &str) -> bool {
        let checks = [Verdict::Proved, Verdict::Refuted, Verdict::Bounded].map(Verdict::name);
        let is_check = |verdict: &String| checks.contains(&&**verdict);
        self.verdicts.get(pass).into_iter().flat_map(BTreeMap::keys).any(is_check)
    }

    pub fn add(&mut self, other: Totals) {
        self.functions += other.functions;
        for (pass, verdicts) in other.verdicts {
            verdicts.iter().for_each(|(verdict, &times)| self.count(&pass, verdict, times));
        }
        other.unsupported.into_iter().for_each(|(what, times)| *self.unsupported.entry(what).or_default() += times);
        self.opcodes.extend(other.opcodes);
        self.types.extend(other.types);
    }
}

impl State {
    /// The campaign in `folder`, or a new one if there is none.
    pub fn open(folder: &Path, settings: BTreeMap<String, String>) -> Result<State> {
        let path = folder.join(FILE);
        let read = || {
            let text = match text::read(&path) {
                Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
                text => text?,
            };
            check_version(&serde_json::from_str(&text)?, VERSION)?;
            anyhow::Ok(Some(serde_json::from_str::<State>(&text)?))
        };
        let Some(state) = read().with_context(|| format!("cannot resume from {}", path.display()))? else {
            return Ok(State { version: VERSION, settings, ..State::default() });
        };
        for (name, old) in &state.settings {
            let new = settings.get(name).map_or("", String::as_str);
            ensure!(
                old == new,
                "{} is of a campaign with {name} `{old}`, not `{new}`: give another --out",
                path.display()
            );
        }
        // A setting that the file lacks was not recorded, and holds from now on.
        Ok(State { settings, ..state })
    }

    pub fn save(&self, folder: &Path) -> Result<()> {
        output::write(&folder.join(FILE), &serde_json::to_string_pretty(self)?)
    }

    pub fn groups(&self, class: Class) -> impl Iterator<Item = (&String, &Group)> {
        self.causes.iter().filter(move |found| found.1.class == class)
    }
}
