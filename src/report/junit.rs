//! `--junit`: a test suite for each of llc's inputs, and a test case for each record.
//!
//! A case fails exactly if its record counts against the exit status. XML cannot hold most control characters even as
//! references, so text passes through [`harmless`] before it is escaped.

use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;
use quick_xml::Writer;
use quick_xml::events::{BytesDecl, BytesText, Event};

use super::{Sink, Tally, human};
use crate::finding::{Finding, Record, Subject};
use crate::output;
use crate::status::Status;
use crate::text::harmless;

/// The suite of the records that have no file.
const SUITE: &str = "mirtv";

pub(super) struct Junit {
    path: PathBuf,
    allows_unproved: bool,
    suites: BTreeMap<String, Vec<Case>>,
}

struct Case {
    name: String,
    time: Duration,
    fault: Option<Fault>,
}

struct Fault {
    /// `failure`, `error` or `skipped`.
    element: &'static str,
    class: String,
    message: String,
    details: String,
}

impl Junit {
    pub fn new(path: &Path, allows_unproved: bool) -> Result<Junit> {
        output::check(path)?;
        Ok(Junit { path: path.into(), allows_unproved, suites: BTreeMap::new() })
    }

    fn fault(&self, record: &Record) -> Option<Fault> {
        let Finding { verdict, known, reason, .. } = &record.finding;
        let element = match verdict.status() {
            Status::Success => return None,
            _ if *known => "skipped",
            Status::Unproved if self.allows_unproved => "skipped",
            Status::Error => "error",
            _ => "failure",
        };
        let (class, reason) = (harmless(&record.finding.class()), harmless(reason.as_deref().unwrap_or_default()));
        let message = format!("{}{class}: {reason}", if *known { "known: " } else { "" });
        Some(Fault { element, class, message, details: human::plain(record) })
    }
}

impl Sink for Junit {
    fn add(&mut self, record: &Record, _: bool) -> Result<()> {
        let name = Subject { file: None, ..record.subject.clone() }.names().join(" ");
        let name = if name.is_empty() { "llc".into() } else { harmless(&name) };
        let case = Case { name, time: record.elapsed, fault: self.fault(record) };
        self.suites.entry(harmless(record.subject.file.as_deref().unwrap_or(SUITE))).or_default().push(case);
        Ok(())
    }

    fn finish(&mut self, tally: &Tally) -> Result<()> {
        if let Some(fault) = tally.fault() {
            let finding = Finding::error(fault.into(), None);
            self.add(&Record::instant(Subject::function("the whole run"), finding), false)?;
        }
        let mut xml = Writer::new_with_indent(Vec::new(), ' ', 2);
        xml.write_event(Event::Decl(BytesDecl::new("1.0", Some("UTF-8"), None)))?;
        let totals = totals(self.suites.values().flatten());
        // The root has no count of what was skipped.
        let root = xml.create_element("testsuites").with_attribute(("name", SUITE));
        root.with_attributes(totals[1..].iter().map(|(name, value)| (*name, value.as_str())))
            .write_inner_content(|xml| self.suites.iter().try_for_each(|(name, cases)| suite(xml, name, cases)))?;
        output::write(&self.path, &(String::from_utf8(xml.into_inner())? + "\n"))
    }
}

fn totals<'c>(cases: impl Iterator<Item = &'c Case> + Clone) -> [(&'static str, String); 5] {
    let faults = cases.clone().filter_map(|case| case.fault.as_ref());
    let count = |element| faults.clone().filter(|fault| fault.element == element).count().to_string();
    [
        ("skipped", count("skipped")),
        ("tests", cases.clone().count().to_string()),
        ("failures", count("failure")),
        ("errors", count("error")),
        ("time", seconds(cases.map(|case| case.time).fold(Duration::ZERO, Duration::saturating_add))),
    ]
}

fn seconds(time: Duration) -> String {
    format!("{:.3}", time.as_secs_f64())
}

fn suite(xml: &mut Writer<Vec<u8>>, name: &str, cases: &[Case]) -> io::Result<()> {
    let totals = totals(cases.iter());
    let suite = xml.create_element("testsuite").with_attribute(("name", name));
    suite
        .with_attributes(totals.iter().map(|(name, value)| (*name, value.as_str())))
        .write_inner_content(|xml| cases.iter().try_for_each(|it| case(xml, name, it)))
        .map(drop)
}

fn case(xml: &mut Writer<Vec<u8>>, suite: &str, Case { name, time, fault }: &Case) -> io::Result<()> {
    let attributes = [("classname", suite), ("name", name), ("time", &seconds(*time))];
    let case = xml.create_element("testcase").with_attributes(attributes);
    let Some(Fault { element, class, message, details }) = fault else { return case.write_empty().map(drop) };
    case.write_inner_content(|xml| {
        let fault = xml.create_element(*element).with_attributes([("type", &**class), ("message", message)]);
        fault.write_text_content(BytesText::new(details)).map(drop)
    })
    .map(drop)
}
