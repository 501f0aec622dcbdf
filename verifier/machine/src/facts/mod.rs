//! Everything that Machine IR can say, each with what the verifier makes of it.
//!
//! [`lowering`] takes a function apart with no `..`, so a new field of the parser's does not compile until it has a
//! place here. A key that is in no row may not change.

pub mod lowering;
mod table;

pub use table::FACTS;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    /// It is executed.
    Meaning,
    /// It is taken as true of the input, and must be shown of the output.
    Promise,
    /// The output is checked against it.
    Constraint,
    /// It may change only so.
    Kept(Change),
    /// No code depends on it.
    Irrelevant,
    /// Code may depend on it, and it is not checked.
    Trusted,
}

/// How a kept fact may change.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Change {
    Never,
    /// Not once the input states it. llc works it out otherwise.
    WhileUnstated,
    /// A number may grow, and a flag be set.
    Upwards,
    /// The same, and any other change is a fault for sure.
    UpwardsOrFault,
    /// It may be dropped.
    Away,
}

pub struct Fact {
    /// With spaces between. `*` ends a prefix.
    pub names: &'static str,
    pub class: Class,
    /// What is done with it, or why nothing is.
    pub note: &'static str,
}

/// The row for `name`: the first that lists it.
pub fn fact(name: &str) -> Option<&'static Fact> {
    let names = |listed: &str| mirtv_ir::fits(listed, name);
    FACTS.iter().find(|fact| fact.names.split_whitespace().any(names))
}

/// The table as Markdown, or just its rows that a proof takes on trust.
pub fn describe(only_trusted: bool) -> String {
    let row = |fact: &Fact| {
        let names: Vec<_> = fact.names.split_whitespace().map(|name| format!("`{name}`")).collect();
        let class = match fact.class {
            Class::Kept(Change::Never) => "Kept".into(),
            Class::Kept(Change::WhileUnstated) => "Kept once stated".into(),
            Class::Kept(Change::Upwards | Change::UpwardsOrFault) => "Kept, or raised".into(),
            Class::Kept(Change::Away) => "Kept, or dropped".into(),
            other => format!("{other:?}"),
        };
        match only_trusted {
            true => format!("- {}.\n", fact.note),
            false => format!("| {} | {class} | {} |\n", names.join(" "), fact.note),
        }
    };
    FACTS.iter().filter(|fact| !only_trusted || fact.class == Class::Trusted).map(row).collect()
}

/// Whether a fact is a result of laying out the frame. The proof of that step holds the code to it.
pub fn is_laid_out(name: &str) -> bool {
    table::LAID_OUT.split_whitespace().any(|listed| mirtv_ir::fits(listed, name))
}

/// Whether a fact is one that LLVM IR does not have, and that a selector states first. Those that can be false have
/// rules of their own.
pub fn is_selected(name: &str) -> bool {
    table::SELECTED.split_whitespace().any(|listed| mirtv_ir::fits(listed, name))
}
