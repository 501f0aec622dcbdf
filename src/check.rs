//! Takes one function from its text to its verdict.

use std::time::Instant;

use anyhow::Result;
use mirtv_ir::{Function, FunctionText};
use mirtv_verifier::{Input, Options, Verifier};

use crate::args::CheckArgs;
use crate::cache::Cache;
use crate::dump::QueryFolder;
use crate::finding::{Cost, Finding, Location, Record, Subject, Verdict};
use crate::panics;
use crate::source::{Side, SourcePair};

/// Shared by all threads.
pub(crate) struct Checker {
    verifier: Verifier,
    cache: Option<Cache>,
    queries: Option<QueryFolder>,
}

impl Checker {
    pub fn new(options: Options, args: &CheckArgs) -> Result<Checker> {
        let queries = args.dump_smt.as_deref().map(QueryFolder::create).transpose()?;
        // A cached verdict has no queries to write.
        let cache = if args.no_cache || queries.is_some() { None } else { Cache::open(&options)? };
        Ok(Checker { verifier: Verifier::new(options), cache, queries })
    }

    /// Checks a function of BEFORE against its partner.
    pub fn check_in(&self, sources: &SourcePair, function: &FunctionText) -> Result<Record> {
        let before = sources.before.side(function);
        let Some(after) = sources.after.find(&function.name) else {
            let reason = format!("the function is missing from {}", sources.after.name);
            let finding = Finding::error(reason, Some(before.location(function.line)));
            return Ok(Record::instant(Subject::function(&function.name), finding));
        };
        self.check([before, sources.after.side(after)])
    }

    /// Any fault in the function is its verdict: only failing to write queries is an `Err`.
    pub fn check(&self, pair: [Side; 2]) -> Result<Record> {
        let (start, mut cost) = (Instant::now(), Cost::default());
        let finding = panics::catch(|| self.recall_or_verify(pair, &mut cost))
            .unwrap_or_else(|panic| Ok(Finding::error(format!("internal failure: {panic}"), None)))?;
        Ok(Record {
            elapsed: start.elapsed(),
            cost,
            ..Record::instant(Subject::function(&pair[0].function.name), finding)
        })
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
        let parsed = pair.map(parse);
        cost.parsing = start.elapsed();
        let (before, after) = match parsed {
            [Ok(before), Ok(after)] => (before, after),
            [Err(error), _] | [_, Err(error)] => return Ok(*error),
        };
        let modules = pair.map(|side| &side.embedded.module);
        let outcome = self.verifier.verify(Input::new(modules[0], &before), Input::new(modules[1], &after));
        cost.effort = outcome.effort;
        if let Some(folder) = &self.queries {
            folder.write(&before.name, &outcome.queries)?;
        }
        Ok(Finding::from_verdict(outcome.verdict, pair))
    }
}

pub(crate) fn parse(side: Side) -> Result<Function, Box<Finding>> {
    side.function.parse(&side.embedded.module).map_err(|error| {
        let location = Location { column: Some(error.column), ..side.location(error.line) };
        let verdict = if error.is_unsupported { Verdict::Unsupported } else { Verdict::Error };
        Box::new(Finding { location: Some(location), ..Finding::new(verdict, Some(error.message)) })
    })
}
