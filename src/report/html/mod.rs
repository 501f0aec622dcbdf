//! `--html`: one page for a whole run, which needs no other file and has no script.
//!
//! The templates escape all text, and text from the input never lands in an attribute. The page's policy allows its own
//! style sheet and nothing else.

mod listing;
mod overview;
mod refutation;

use std::path::{Path, PathBuf};

use anyhow::Result;
use base64::prelude::{BASE64_STANDARD, Engine};
use maud::{DOCTYPE, Markup, PreEscaped, Render, html};
use sha2::{Digest, Sha256};

use super::{Sink, Tally};
use crate::finding::{Record, Subject, Verdict};
use crate::output;
use crate::text::harmless;

const STYLE: &str = include_str!("style.css");

pub(super) struct Page {
    path: PathBuf,
    /// Each with whether it is the first on its function.
    refuted: Vec<(Record, bool)>,
    /// All else that has a reason. Proofs are only counted.
    others: Vec<Record>,
}

impl Page {
    pub fn new(path: &Path) -> Result<Page> {
        output::check(path)?;
        Ok(Page { path: path.into(), refuted: Vec::new(), others: Vec::new() })
    }

    fn render(&self, tally: &Tally) -> Markup {
        let style = BASE64_STANDARD.encode(Sha256::digest(STYLE));
        let policy = format!("default-src 'none'; style-src 'sha256-{style}'; base-uri 'none'; form-action 'none'");
        html! {
            (DOCTYPE)
            html lang="en" {
                head {
                    meta charset="utf-8";
                    meta http-equiv="Content-Security-Policy" content=(policy);
                    meta name="viewport" content="width=device-width, initial-scale=1";
                    title { "mirtv: " (overview::headline(tally)) }
                    style { (PreEscaped(STYLE)) }
                }
                body {
                    (overview::header(tally))
                    main {
                        (overview::passes(tally, &self.refuted))
                        (overview::chains(tally))
                        (overview::reasons(&self.others))
                        (refutation::all(&self.refuted))
                    }
                    footer { "Written by mirtv " (env!("CARGO_PKG_VERSION")) }
                }
            }
        }
    }
}

impl Sink for Page {
    fn add(&mut self, record: &Record, is_first: bool) -> Result<()> {
        match record.finding.verdict {
            Verdict::Refuted => self.refuted.push((record.clone(), is_first)),
            Verdict::Proved if !record.finding.vacuous => {}
            _ => self.others.push(record.clone()),
        }
        Ok(())
    }

    fn finish(&mut self, tally: &Tally) -> Result<()> {
        output::write(&self.path, &self.render(tally).into_string())
    }
}

/// Text from the input. Escaping for HTML alone would let it hide or reorder what stands beside it.
struct Shown<'t>(&'t str);

impl Render for Shown<'_> {
    fn render_to(&self, buffer: &mut String) {
        harmless(self.0).render_to(buffer);
    }
}

fn subject(Record { subject, finding, .. }: &Record) -> Markup {
    let Subject { file, function, rule, types, .. } = subject;
    html! {
        @for name in function.iter().chain(rule) { b.name { (Shown(name)) } " " }
        @if let Some(stage) = subject.stage() { span.pass { (Shown(&stage)) } " " }
        @for detail in file.iter().chain(types) { span.faint { (Shown(detail)) } " " }
        @if finding.known { span.badge.known { "in the baseline" } " " }
    }
}

fn commands(lines: &[String]) -> Markup {
    html! {
        @if !lines.is_empty() {
            pre.commands { @for line in lines { (Shown(line)) "\n" } }
        }
    }
}
