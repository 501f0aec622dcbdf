//! Takes one function from its text to its verdict.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Instant;

use anyhow::Result;
use mirtv_ir::{Function, FunctionText};
use mirtv_verifier::{Input, Options, Verifier, is_outlined};

use crate::args::CheckArgs;
use crate::cache::Cache;
use crate::certificates::Certifier;
use crate::dump::{self, QueryFolder};
use crate::finding::{Cost, Finding, Location, Record, Subject, Verdict};
use crate::panics;
use crate::source::{Side, Source, SourcePair};

/// The hash and the line of each side.
type PairKey = [(blake3::Hash, u32); 2];

/// Shared by all threads.
pub(crate) struct Checker {
    verifier: Verifier,
    cache: Option<Cache>,
    queries: Option<QueryFolder>,
    certifier: Option<Certifier>,
    /// The findings of functions that call outlined ones, which each of those asks for again.
    callers: Mutex<HashMap<PairKey, Arc<Mutex<Option<Finding>>>>>,
}

impl Checker {
    pub fn new(options: Options, args: &CheckArgs) -> Result<Checker> {
        let queries = args.dump_smt.as_deref().map(QueryFolder::create).transpose()?;
        let certifier = Certifier::new(&args.certificates, args.timeout())?;
        // A cached verdict has no queries to write.
        let cache =
            if args.no_cache || queries.is_some() || certifier.is_some() { None } else { Cache::open(&options)? };
        Ok(Checker { verifier: Verifier::new(options), cache, queries, certifier, callers: Mutex::default() })
    }

    /// Checks a function of BEFORE against its partner.
    pub fn check_in(&self, sources: &SourcePair, function: &FunctionText) -> Result<Record> {
        let before = sources.before.side(function);
        let Some(after) = sources.after.find(&function.name) else {
            let reason = format!("the function is missing from {}", sources.after.name);
            let finding = Finding::error(reason, Some(before.location(function.line)));
            return Ok(Record::instant(Subject::function(&function.name), finding));
        };
        let (after, definition) = (sources.after.side(after), before.definition());
        let function = definition.as_ref().filter(|_| after.definition().is_none()).unwrap_or(function);
        self.check([Side { function, ..before }, after])
    }

    /// Any fault in the function is its verdict: only failing to write queries is an `Err`.
    pub fn check(&self, pair: [Side; 2]) -> Result<Record> {
        let name = &pair[1].function.name;
        if is_outlined(name) && pair.iter().all(|side| !side.source.module().is_exported(name)) {
            return self.check_outlined(&pair[1].function.name, pair.map(|side| (side.file, side.source)));
        }
        let (start, mut cost) = (Instant::now(), Cost::default());
        let finding = panics::catch(|| self.verify_once(pair, &mut cost))
            .unwrap_or_else(|panic| Ok(Finding::error(format!("internal failure: {panic}"), None)))?;
        Ok(Record {
            elapsed: start.elapsed(),
            cost,
            ..Record::instant(Subject::function(&pair[0].function.name), finding)
        })
    }

    /// A step that makes or changes an outlined function is proved just when it is proved of all the callers. Each file
    /// comes with its name.
    pub fn check_outlined(&self, name: &str, [before, after]: [(&str, &Source); 2]) -> Result<Record> {
        let mut finding = Finding::new(Verdict::Unsupported, Some("an outlined function with no caller".into()));
        for caller in after.1.callers(name) {
            let theirs = Side { file: after.0, ..after.1.side(caller) };
            let ours = before.1.find(&caller.name).map(|function| Side { file: before.0, ..before.1.side(function) });
            match ours.map(|ours| self.check([ours, theirs])).transpose()?.map(|record| record.finding) {
                // The caller's own text may be unchanged, so that no other record would tell.
                Some(fault) if matches!(fault.verdict, Verdict::Refuted | Verdict::Error) => {
                    finding = fault;
                    break;
                }
                Some(proved) if proved.verdict == Verdict::Proved => {
                    if finding.verdict != Verdict::Unknown {
                        finding = Finding::new(Verdict::Proved, None);
                    }
                }
                _ => {
                    finding =
                        Finding::new(Verdict::Unknown, Some("a caller of the outlined function is not proved".into()))
                }
            }
        }
        Ok(Record::instant(Subject::function(name), finding))
    }

    fn verify_once(&self, pair: [Side; 2], cost: &mut Cost) -> Result<Finding> {
        if pair[1].callees().is_empty() {
            return self.recall_or_verify(pair, cost);
        }
        let key = pair.map(|side| (side.hash(), side.function.line));
        let entry = self.callers.lock().unwrap_or_else(PoisonError::into_inner).entry(key).or_default().clone();
        let mut known = entry.lock().unwrap_or_else(PoisonError::into_inner);
        match &*known {
            Some(finding) => Ok(finding.clone()),
            None => Ok(known.insert(self.recall_or_verify(pair, cost)?).clone()),
        }
    }

    fn recall_or_verify(&self, pair: [Side; 2], cost: &mut Cost) -> Result<Finding> {
        let Some(cache) = &self.cache else { return self.verify(pair, cost) };
        let slot = cache.slot(pair);
        if let Some(finding) = slot.load() {
            cost.cached = true;
            return Ok(finding);
        }
        let start = Instant::now();
        self.verify(pair, cost).inspect(|finding| slot.store(finding, start.elapsed()))
    }

    fn verify(&self, pair: [Side; 2], cost: &mut Cost) -> Result<Finding> {
        let start = Instant::now();
        let parsed = pair.map(|side| {
            let callees = side.callees().into_iter().map(|function| parse(Side { function, ..side }));
            Ok::<_, Box<Finding>>((parse(side)?, callees.collect::<Result<Vec<_>, _>>()?))
        });
        cost.parsing = start.elapsed();
        let ((before, old_callees), (after, new_callees)) = match parsed {
            [Ok(before), Ok(after)] => (before, after),
            [Err(error), _] | [_, Err(error)] => return Ok(*error),
        };
        let modules = pair.map(|side| side.source.module());
        let (input, output) = (
            Input::new(modules[0], &before).calling(&old_callees).in_phase(pair[0].phase),
            Input::new(modules[1], &after).calling(&new_callees).in_phase(pair[1].phase),
        );
        let outcome = self.verifier.verify(input, output);
        cost.effort = outcome.effort;
        let stem = || dump::stem(&before.name, blake3::hash(&pair.map(|side| *side.hash().as_bytes()).concat()));
        if let Some(folder) = &self.queries {
            folder.write(&stem(), &outcome.queries)?;
        }
        let finding = Finding::from_verdict(outcome.verdict, pair);
        match &self.certifier {
            Some(certifier) if finding.verdict == Verdict::Proved => {
                let about = format!("{:?}, from {:?} to {:?}", before.name, pair[0].file, pair[1].file);
                certifier.certify(finding, &stem(), &about, self.verifier.certificate(input, output))
            }
            _ => Ok(finding),
        }
    }
}

pub(crate) fn parse(side: Side) -> Result<Function, Box<Finding>> {
    side.function.parse(side.source.module()).map_err(|error| {
        let location = Location { column: Some(error.column), ..side.location(error.line) };
        let verdict = if error.is_unsupported { Verdict::Unsupported } else { Verdict::Error };
        Box::new(Finding { location: Some(location), ..Finding::new(verdict, Some(error.message)) })
    })
}
