//! Sorts records under their reasons.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use crate::finding::{Record, Verdict};

pub(super) struct Group<'r> {
    /// What its records' reasons have in common.
    pub reason: String,
    pub records: Vec<&'r Record>,
}

/// A reason with `…` for what is particular to one function: a register, a block, a symbol or a number.
fn pattern(reason: &str) -> String {
    let is_particular = |word: &str| word.starts_with(['%', '$', '@', '`']) || word.starts_with(char::is_numeric);
    let words = reason.split(' ').map(|word| if is_particular(word) || word.starts_with("bb.") { "…" } else { word });
    words.collect::<Vec<_>>().join(" ")
}

/// The commonest first.
pub(super) fn group(records: &[Record]) -> Vec<Group<'_>> {
    let reason = |record: &'_ Record| record.finding.reason.clone().unwrap_or_default();
    let mut alike = BTreeMap::<(Verdict, String), Vec<_>>::new();
    for record in records {
        alike.entry((record.finding.verdict, pattern(&reason(record)))).or_default().push(record);
    }
    let group = |((_, pattern), records): (_, Vec<_>)| {
        let first = reason(records[0]);
        Group { reason: if records.iter().all(|record| reason(record) == first) { first } else { pattern }, records }
    };
    let mut groups: Vec<_> = alike.into_iter().map(group).collect();
    groups.sort_by_key(|group| Reverse(group.records.len()));
    groups
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::finding::{Finding, Subject};

    #[test]
    fn reasons_that_differ_only_in_a_name_or_a_number_are_one() {
        let record =
            |reason: &str| Record::instant(Subject::default(), Finding::new(Verdict::Unknown, Some(reason.into())));
        let records = ["$w0 is late", "a loop at bb.3 of 20 blocks", "a loop at bb.12 of 7 blocks"].map(record);
        let found: Vec<_> = group(&records).into_iter().map(|group| (group.reason, group.records.len())).collect();
        assert_eq!(found, [("a loop at … of … blocks".into(), 2), ("$w0 is late".into(), 1)]);
    }
}
