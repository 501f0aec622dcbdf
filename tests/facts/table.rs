//! The table of facts, as its readers see it.

use crate::change::{Change, Direction};

struct Row {
    names: Vec<String>,
    class: String,
}

pub struct Table(Vec<Row>);

impl Table {
    pub fn published() -> Table {
        let row = |line: &str| {
            let cells: Vec<_> = line.split('|').map(str::trim).collect();
            Row {
                names: cells[1].split(' ').map(|name| name.trim_matches('`').into()).collect(),
                class: cells[2].into(),
            }
        };
        Table(mirtv_verifier::describe_facts(false).lines().map(row).collect())
    }

    fn class(&self, fact: &str) -> Option<&str> {
        let names = |name: &String| name.strip_suffix('*').map_or(name == fact, |prefix| fact.starts_with(prefix));
        self.0.iter().find(|row| row.names.iter().any(names)).map(|row| row.class.as_str())
    }

    pub fn trusts(&self, fact: &str) -> bool {
        self.class(fact) == Some("Trusted")
    }

    /// The class of the fact, if that lets the change be proved.
    pub fn excuse(&self, change: &Change) -> Option<&str> {
        self.class(&change.fact).filter(|&class| match class {
            "Irrelevant" | "Trusted" => true,
            "Promise" | "Kept, or dropped" => change.direction == Direction::Weakened,
            "Kept, or raised" => change.direction == Direction::Raised,
            "Kept once stated" => change.direction == Direction::Stated,
            _ => false,
        })
    }
}
