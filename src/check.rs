//! Takes one function from its text to its verdict.

use std::time::Instant;

use anyhow::Result;
use mirtv_ir::{Function, FunctionText};
use mirtv_verifier::{Input, Options, Verdict, Verifier};

use crate::args::CheckArgs;
use crate::cache::Cache;
use crate::dump::QueryFolder;
use crate::finding::{Cost, Finding, Location, Record, Subject};
use crate::panics;
use crate::source::{FunctionPair, Source, SourcePair};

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
        let cache = if args.no_cache || queries.is_some() { None } else { Cache::open(&options) };
        Ok(Checker { verifier: Verifier::new(options), cache, queries })
    }

    /// Checks a function of BEFORE. Any fault in it is its verdict: only failing to write queries is an `Err`.
    pub fn check(&self, sources: &SourcePair, before: &FunctionText) -> Result<Record> {
        let start = Instant::now();
        let mut cost = Cost::default();
        let finding = match sources.pair(before) {
            Some(pair) => panics::catch(|| self.recall_or_verify(pair, &mut cost))
                .unwrap_or_else(|panic| Ok(Finding::error(format!("internal failure: {panic}"), None)))?,
            None => Finding::error(
                format!("the function is missing from {}", sources.after.name),
                Some(sources.before.location(before.line)),
            ),
        };
        Ok(Record { subject: Subject::function(&before.name), finding, elapsed: start.elapsed(), cost })
    }

    fn recall_or_verify(&self, pair: FunctionPair, cost: &mut Cost) -> Result<Finding> {
        let Some(cache) = &self.cache else { return self.verify(pair, cost) };
        let slot = cache.slot(pair);
        if let Some(finding) = slot.load() {
            cost.cached = true;
            return Ok(finding);
        }
        let start = Instant::now();
        self.verify(pair, cost).inspect(|finding| slot.store(finding, start.elapsed()))
    }

    fn verify(&self, pair: FunctionPair, cost: &mut Cost) -> Result<Finding> {
        let sources = pair.sources;
        let start = Instant::now();
        let parsed = (parse(&sources.before, pair.before), parse(&sources.after, pair.after));
        cost.parsing = start.elapsed();
        let (before, after) = match parsed {
            (Ok(before), Ok(after)) => (before, after),
            (Err(error), _) | (_, Err(error)) => return Ok(*error),
        };
        if before.failed_isel || after.failed_isel {
            return Ok(Finding::from_verdict(Verdict::Skipped, pair));
        }
        let outcome = self
            .verifier
            .verify(Input::new(sources.before.module(), &before), Input::new(sources.after.module(), &after));
        cost.effort = outcome.effort;
        if let Some(folder) = &self.queries {
            folder.write(&pair.before.name, &outcome.queries)?;
        }
        Ok(Finding::from_verdict(outcome.verdict, pair))
    }
}

pub(crate) fn parse(source: &Source, function: &FunctionText) -> Result<Function, Box<Finding>> {
    function.parse(source.module()).map_err(|error| {
        let location = Location { column: Some(error.column), ..source.location(error.line) };
        Box::new(Finding::error(error.message, Some(location)))
    })
}
