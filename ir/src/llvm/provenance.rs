//! What each pointer in a function's LLVM IR is based on.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::Name;

/// What a pointer may be based on.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Base {
    /// An `alloca`, a `noalias` result or a `noalias` parameter: while the function runs, only pointers that are based
    /// on it reach its bytes. `is_stack` tells an `alloca`.
    Local {
        name: Name,
        is_stack: bool,
    },
    Parameter,
    Global(Name),
}

impl Base {
    /// Two globals may be names for one thing, and a parameter may point at any of them.
    fn is_apart_from(&self, other: &Base, is_variable: &impl Fn(&Name) -> bool) -> bool {
        match (self, other) {
            (Base::Global(ours), Base::Global(theirs)) => ours != theirs && is_variable(ours) && is_variable(theirs),
            _ => self != other && [self, other].iter().any(|base| matches!(base, Base::Local { .. })),
        }
    }

    /// Whether nothing that is based on one of `first` reaches what is based on one of `second`.
    pub fn are_apart(first: &[Base], second: &[Base], is_variable: impl Fn(&Name) -> bool) -> bool {
        first.iter().all(|ours| second.iter().all(|theirs| ours.is_apart_from(theirs, &is_variable)))
    }
}

enum Source {
    Base(Base),
    /// These other values, each with its sigil.
    Values(Vec<Name>),
}

/// By the name of a value, with its sigil.
#[derive(Default)]
pub struct Provenance(FxHashMap<Name, Source>);

/// The name that `text` begins with.
fn leading_name(text: &str) -> Option<&str> {
    let rest = text.strip_prefix(['%', '@'])?;
    let length = match rest.strip_prefix('"') {
        Some(quoted) => quoted.find('"')? + 2,
        None => {
            rest.find(|letter: char| !letter.is_ascii_alphanumeric() && !"._-$".contains(letter)).unwrap_or(rest.len())
        }
    };
    Some(&text[..=length])
}

/// The value that `text` begins with, or what a constant offset is taken from.
fn pointer(text: &str) -> Option<Name> {
    let text = text.trim_start();
    match text.starts_with("getelementptr") {
        true => pointer(text.split_once(", ptr ")?.1),
        false => leading_name(text)
            .or(["null", "undef", "poison"].into_iter().find(|it| text.starts_with(it)))
            .map(Name::from),
    }
}

fn source(name: &str, text: &str) -> Option<Source> {
    let local = |is_stack| Some(Source::Base(Base::Local { name: name.into(), is_stack }));
    let (opcode, rest) = text.split_once(' ')?;
    let values: Option<_> = match opcode {
        "alloca" => return local(true),
        "call" | "tail" | "invoke" if rest.split(['@', '%']).next()?.split(' ').any(|word| word == "noalias") => {
            return local(false);
        }
        "getelementptr" => pointer(text).map(|base| vec![base]),
        "select" => {
            rest.split(", ptr ").skip(1).map(pointer).collect::<Option<Vec<_>>>().filter(|arms| arms.len() == 2)
        }
        "phi" => rest.strip_prefix("ptr [")?.split("], [").map(pointer).collect(),
        _ => None,
    };
    values.map(Source::Values)
}

impl Provenance {
    /// `definition` is the function's text, from its result type on.
    pub fn of(definition: &str) -> Provenance {
        let (mut sources, mut lines) = (FxHashMap::default(), definition.lines());
        let header = lines.next().and_then(|header| header.split_once('@')).map_or("", |found| found.1);
        let mut attributes = 0;
        for (at, _) in header.match_indices(" %") {
            let Some(name) = leading_name(&header[at + 1..]) else { continue };
            let is_own = header[attributes..at].split([' ', '(']).any(|word| word == "noalias");
            let base = if is_own { Base::Local { name: name.into(), is_stack: false } } else { Base::Parameter };
            sources.insert(name.into(), Source::Base(base));
            attributes = at;
        }
        for line in lines.map(str::trim_start) {
            if let Some(name) = leading_name(line)
                && let Some(source) = line[name.len()..].strip_prefix(" = ").and_then(|text| source(name, text))
            {
                sources.insert(name.into(), source);
            }
        }
        Provenance(sources)
    }

    /// All that the value of a memory operand, such as `%ir.p`, may be based on. `None` if that is not known.
    pub fn bases(&self, value: &str) -> Option<Vec<Base>> {
        let first = match value.strip_prefix("%ir.") {
            Some(name) => smol_str::format_smolstr!("%{name}"),
            None => pointer(value.strip_prefix("`ptr ")?)?,
        };
        let (mut bases, mut seen, mut work) = (Vec::new(), FxHashSet::default(), vec![&first]);
        while let Some(name) = work.pop() {
            match (name.strip_prefix('@'), self.0.get(name)) {
                _ if !seen.insert(name) || !name.starts_with(['%', '@']) => {}
                (Some(global), _) => bases.push(Base::Global(global.trim_matches('"').into())),
                (_, Some(Source::Base(base))) => bases.push(base.clone()),
                (_, Some(Source::Values(values))) => work.extend(values),
                (_, None) => return None,
            }
        }
        Some(bases).filter(|bases| !bases.is_empty())
    }
}
