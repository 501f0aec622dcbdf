//! Makes MIR of a dump, with the header of real snapshots that lie before and after it.
//!
//! A draft is only a stepping stone. A chain of proofs starts and ends at real MIR, so a wrong draft cannot make a
//! wrong compile whole, and a refutation counts only once real MIR confirms it.

use std::collections::BTreeMap;
use std::fmt::Write;

use mirtv_ir::FunctionText;

use super::form::{is_bookkeeping, section, stack_rows};
use super::spelling::Spelling;
use super::trace::Dump;

/// The keys that a dump's properties decide, each with its property.
const PROPERTIES: [(&str, &str); 5] = [
    ("legalized", "Legalized"),
    ("regBankSelected", "RegBankSelected"),
    ("selected", "Selected"),
    ("failedISel", "FailedISel"),
    ("tracksRegLiveness", "TracksLiveness"),
];

/// The other keys that come from a dump.
const TRACED: [&str; 5] = ["liveins", "stack", "constants", "jumpTable", "body"];

/// A row of `stack:` for a spill slot that has come and gone between the snapshots.
const SPILL_SLOT: &str = "name: '', type: spill-slot, offset: 0, size: 0, alignment: 1, stack-id: default";

/// What the drafts between two snapshots of a function take from them.
pub(super) struct Template<'f> {
    first: &'f FunctionText<'f>,
    /// The keys that no dump shows, as the first snapshot has them.
    header: String,
    /// The rows of `stack:` after their ids, by id.
    stack: BTreeMap<String, String>,
    /// The rows of `constants:`. Passes only add to them.
    constants: Vec<&'f str>,
    jump_table_kind: Option<&'f str>,
}

impl<'f> Template<'f> {
    pub fn new(first: &'f FunctionText, last: &'f FunctionText) -> Self {
        let is_traced = |key: &str| TRACED.contains(&key) || PROPERTIES.iter().any(|property| property.0 == key);
        let is_kept = |key: &str| key == "name" || key == "machineMetadataNodes" || !is_bookkeeping(key);
        let kept = first.sections().filter(|(key, _)| is_kept(key) && !is_traced(key));
        let lines = kept.flat_map(|found| found.1.split_inclusive('\n'));
        let header = lines.filter(|line| !line.starts_with("  maxAlignment:")).collect();
        let rows = [last, first].into_iter().flat_map(|side| stack_rows(section(side, "stack")));
        let by_id = |row: String| row.strip_prefix("id: ")?.split_once(", ").map(|(id, rest)| (id.into(), rest.into()));
        let kind = |side| section(side, "jumpTable").split_once("kind:")?.1.split_whitespace().next();
        Template {
            first,
            header,
            stack: rows.filter_map(by_id).collect(),
            constants: section(last, "constants").split("\n  - ").skip(1).map(str::trim_end).collect(),
            jump_table_kind: kind(first).or_else(|| kind(last)),
        }
    }

    /// `None` if the dump has something that the snapshots do not explain.
    pub fn fill(&self, dump: &Dump, spelling: &Spelling) -> Option<FunctionText<'static>> {
        let mut text = self.header.clone();
        for (key, property) in PROPERTIES {
            writeln!(text, "{key}: {}", dump.properties.split(", ").any(|found| found == property)).ok()?;
        }
        let rows = |prefix| dump.head.iter().filter_map(move |line| line.strip_prefix(prefix));
        let live_ins = rows("Function Live Ins: ").flat_map(|list| list.split(", ")).map(|entry| {
            let (physical, copy) = entry.split_once(" in ").unwrap_or((entry, ""));
            format!("{{ reg: '{physical}', virtual-reg: '{copy}' }}")
        });
        text += &list("liveins", "  ", live_ins);
        let objects = rows("fi#").filter(|row| !row.starts_with('-') && !row.ends_with("dead"));
        text += &list("stack", "  ", objects.map(|row| self.stack_object(row)).collect::<Option<Vec<_>>>()?);
        text += &list("constants", "  ", self.constants.get(..rows("cp#").count())?);
        if let Some(kind) = self.jump_table_kind.filter(|_| rows("%jump-table.").next().is_some()) {
            let tables = rows("%jump-table.").map(jump_table).collect::<Option<Vec<_>>>()?;
            write!(text, "jumpTable:\n  kind: {kind}\n  {}", list("entries", "    ", tables)).ok()?;
        }
        text += "body: |\n";
        for (index, line) in dump.body.iter().enumerate() {
            let is_label = line.starts_with("bb.");
            text.extend([if is_label { "  " } else { "    " }, &spelling.respell(line)?, "\n"]);
            // Without a list, a reader would guess the successors.
            if is_label && dump.body.get(index + 1).is_none_or(|next| !next.starts_with("successors:")) {
                text += "    successors:\n";
            }
        }
        Some(self.first.with_text(text))
    }

    /// From text such as `3: size=8, align=8, at location [SP-16]`.
    fn stack_object(&self, traced: &str) -> Option<String> {
        let (id, _) = traced.split_once(':')?;
        let after = |mark: &str| traced.split_once(mark)?.1.split([',', ']']).next();
        let offset = after("[SP").map(|offset| if offset.is_empty() { "0" } else { offset.trim_start_matches('+') });
        let values = [("offset", offset), ("size", after("size=")), ("alignment", after("align="))];
        let field = |field: &str| {
            let traced = values.iter().find(|value| field.split(':').next() == Some(value.0));
            traced.and_then(|&(key, value)| Some(format!("{key}: {}", value?))).unwrap_or_else(|| field.into())
        };
        let fields: Vec<_> = self.stack.get(id).map_or(SPILL_SLOT, String::as_str).split(", ").map(field).collect();
        Some(format!("{{ id: {id}, {} }}", fields.join(", ")))
    }
}

/// From text such as `0: %bb.1 %bb.2`.
fn jump_table(traced: &str) -> Option<String> {
    let (id, blocks) = traced.split_once(':')?;
    let blocks: Vec<_> = blocks.split_whitespace().map(|block| format!("'{block}'")).collect();
    Some(format!("id: {id}\n      blocks: [ {} ]", blocks.join(", ")))
}

/// A list in YAML, as llc prints it.
fn list(key: &str, margin: &str, rows: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    let rows: String = rows.into_iter().map(|row| format!("\n{margin}- {}", row.as_ref())).collect();
    format!("{key}:{}\n", if rows.is_empty() { " []" } else { &rows })
}
