//! Reduces a function on which a pass fails, with llc as the test.

use anyhow::{Context, Result, anyhow};
use mirtv_ir::{File, Function};

use super::batch::Batch;
use super::bench::{Bench, READ};
use super::cause::fails_alike;
use crate::finding::Finding;

/// One function, and what a pass does to it.
pub(crate) struct Fault {
    pub pass: String,
    pub before: Batch,
    /// `None` if llc fails.
    pub after: Option<Batch>,
    pub finding: Finding,
}

impl Fault {
    /// What `pass` does to the one function of `input`, once the passes of `lead` have run. `None` if it does nothing.
    pub fn observe(bench: &Bench, input: &Batch, lead: &[String], pass: &str) -> Result<Option<Fault>> {
        let before = led(bench, input, lead)?;
        let ran = bench.run(pass, &before, |_| true)?;
        let mut finding = ran.failures.into_iter().next().map(|failure| failure.1);
        let after = finding.is_none().then_some(ran.output);
        if let Some(after) = &after {
            bench.judge(&before, after, |_, found| finding.replace(found).is_none())?;
        }
        let reproduce = vec![bench.command_line(pass, super::FILES[0], super::FILES[1])];
        Ok(finding.map(|finding| Fault { pass: pass.into(), before, after, finding: Finding { reproduce, ..finding } }))
    }

    /// A smaller `input`, on which the pass fails in the same way after `lead`. `improved` sees each step.
    pub fn shrink(
        &self,
        bench: &Bench,
        input: &Batch,
        lead: &[String],
        mut improved: impl FnMut(&Batch) -> Result<()>,
    ) -> Result<Batch> {
        let text = input.text();
        let file = File::parse(&text).map_err(|error| anyhow!("{error}"))?;
        let Ok(function) = file.functions[0].parse(&file.module) else { return Ok(input.clone()) };
        let triple = file.module.triple.as_deref().context("llc named no target")?;
        let alone = |function: &Function| input.variants(std::slice::from_ref(function), &file.module, false);
        let smallest = mirtv_fuzz::reduce(function, triple, |candidates| {
            let batch = input.variants(candidates, &file.module, true);
            let name = self.first_alike(bench, &led(bench, &batch, lead)?)?;
            let index = batch.cases.iter().position(|case| Some(&case.name) == name.as_ref());
            index.iter().try_for_each(|&index| improved(&alone(&candidates[index])))?;
            anyhow::Ok(index)
        })?;
        Ok(alone(&smallest))
    }

    fn first_alike(&self, bench: &Bench, batch: &Batch) -> Result<Option<String>> {
        let is_alike = |finding: &Finding| fails_alike(&self.finding, finding);
        let ran = bench.run(&self.pass, batch, is_alike)?;
        let mut first = ran.failures.into_iter().find(|failure| is_alike(&failure.1)).map(|failure| failure.0);
        if self.after.is_some() {
            bench.judge(batch, &ran.output, |name, finding| {
                first = is_alike(&finding).then(|| name.into());
                first.is_some()
            })?;
        }
        Ok(first)
    }
}

/// The functions that come through `lead`, as llc prints them.
fn led(bench: &Bench, batch: &Batch, lead: &[String]) -> Result<Batch> {
    let passes = if lead.is_empty() { READ.into() } else { lead.join(",") };
    let mut output = bench.run(&passes, batch, |_| false)?.output;
    output.cases.retain(|case| !case.has_failed());
    Ok(output)
}
