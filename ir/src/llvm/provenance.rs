//! What each pointer in a function's LLVM IR is based on.

use std::cell::OnceCell;

use rustc_hash::{FxHashMap, FxHashSet};

use super::integer_width;
use crate::keywords::FLOAT_FORMATS;
use crate::{GlobalKind, Module, Name, Returned};

/// What a pointer may be based on.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Base {
    /// An `alloca`, a `noalias` result or a `noalias` parameter: while the function runs, only pointers that are based
    /// on it reach its bytes.
    Local {
        name: Name,
        is_stack: bool,
        size: Option<u64>,
    },
    Parameter,
    Global(Name),
    /// It was loaded, returned by a call or made from an integer, and so is based on nothing whose address is secret.
    Outside,
}

enum Source {
    Base(Base),
    /// These other values, each with its sigil.
    Values(Vec<Name>),
}

/// What is known of one function's pointers.
pub struct Provenance {
    function: Name,
    /// By the name of a value, with its sigil.
    sources: FxHashMap<Name, Source>,
    /// The locals whose addresses may get out.
    captured: OnceCell<FxHashSet<Name>>,
    /// In the order of the text.
    pub allocas: Vec<Name>,
}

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

/// What stands between the first parenthesis after a function's name and its partner, parted at the commas.
fn arguments(call: &str) -> Vec<&str> {
    let named = |(at, _): (usize, &str)| call[at + leading_name(&call[at..])?.len()..].strip_prefix('(');
    let (list, mut found) = (call.match_indices(['@', '%']).find_map(named).unwrap_or_default(), Vec::new());
    let (mut start, mut depth, mut is_quoted) = (0, 0, false);
    for (at, letter) in list.char_indices() {
        match letter {
            '"' => is_quoted = !is_quoted,
            _ if is_quoted => {}
            '(' | '[' | '{' | '<' => depth += 1,
            ',' | ')' if depth == 0 => {
                found.push(&list[std::mem::replace(&mut start, at + 1)..at]);
                if letter == ')' {
                    break;
                }
            }
            ')' | ']' | '}' | '>' => depth -= 1,
            _ => {}
        }
    }
    found
}

fn has_word(text: &str, word: &str) -> bool {
    text.split(' ').any(|found| found == word)
}

/// The size of an integer, a float, a pointer of either size, or an array of those, at most.
fn size_of(ty: &str) -> Option<u64> {
    match ty.strip_prefix('[').and_then(|array| array.strip_suffix(']')?.split_once(" x ")) {
        Some((count, element)) => count.parse::<u64>().ok()?.checked_mul(size_of(element)?),
        None if ["ptr", "double", "float"].contains(&ty) => Some(if ty == "float" { 4 } else { 8 }),
        None => Some(ty.strip_prefix('i')?.parse::<u64>().ok()?.div_ceil(8).next_power_of_two()),
    }
}

fn source(name: &str, text: &str) -> Option<Source> {
    let local = |is_stack, size| Some(Source::Base(Base::Local { name: name.into(), is_stack, size }));
    let (opcode, rest) = text.split_once(' ')?;
    let is_call = ["call", "tail", "musttail", "notail", "invoke"].contains(&opcode);
    let values: Option<_> = match opcode {
        "alloca" => return local(true, rest.split_once(", align").and_then(|found| size_of(found.0))),
        _ if is_call && has_word(rest.split(['@', '%']).next()?, "noalias") => return local(false, None),
        _ if is_call && rest.contains("@llvm.threadlocal.address") => {
            arguments(text).first().and_then(|it| pointer(it.rsplit(' ').next()?)).map(|base| vec![base])
        }
        // An intrinsic may give back its argument without letting it out.
        _ if is_call && !rest.contains("@llvm.") || ["load", "inttoptr"].contains(&opcode) => {
            return Some(Source::Base(Base::Outside));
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

impl Module {
    /// The types of a function's parameters, if it is defined with some.
    pub fn parameters(&self, function: &str) -> Vec<Returned> {
        let header = self.definitions.get(function).and_then(|it| it.text.lines().next()).unwrap_or_default();
        let ty = |parameter: &str| match parameter.split_whitespace().next()? {
            "ptr" => Some(Returned::Pointer),
            word => Some(
                FLOAT_FORMATS.meaning(word).map_or(integer_width(word).map_or(Returned::Other, Returned::Int), |it| {
                    Returned::Float(it.width())
                }),
            ),
        };
        arguments(header).into_iter().filter_map(ty).collect()
    }

    /// Reads a function's body for what its pointers are based on.
    pub fn provenance(&self, function: &str) -> Provenance {
        let definition = self.definitions.get(function).map_or("", |it| &it.text);
        let (mut sources, mut lines) = (FxHashMap::default(), definition.lines());
        for parameter in arguments(lines.next().unwrap_or_default()) {
            let Some(name) = parameter.rfind(" %").and_then(|at| leading_name(&parameter[at + 1..])) else { continue };
            let own = Base::Local { name: name.into(), is_stack: false, size: None };
            sources
                .insert(name.into(), Source::Base(if has_word(parameter, "noalias") { own } else { Base::Parameter }));
        }
        let mut allocas = Vec::new();
        for line in lines.map(str::trim_start) {
            if let Some(name) = leading_name(line)
                && let Some(source) = line[name.len()..].strip_prefix(" = ").and_then(|text| source(name, text))
            {
                let is_alloca = matches!(source, Source::Base(Base::Local { is_stack: true, .. }));
                allocas.extend(is_alloca.then(|| name.into()));
                sources.insert(name.into(), source);
            }
        }
        Provenance { function: function.into(), sources, allocas, captured: OnceCell::new() }
    }
}

impl Provenance {
    /// Gives `found` each base of some values. Gives whether that is all that they may be based on.
    fn follow(&self, values: &[Name], mut found: impl FnMut(Base)) -> bool {
        let (mut seen, mut work, mut is_whole) = (FxHashSet::default(), values.iter().collect::<Vec<_>>(), true);
        while let Some(name) = work.pop() {
            match (name.strip_prefix('@'), self.sources.get(name)) {
                _ if !seen.insert(name) || !name.starts_with(['%', '@']) => {}
                (Some(global), _) => found(Base::Global(global.trim_matches('"').into())),
                (_, Some(Source::Base(base))) => found(base.clone()),
                (_, Some(Source::Values(values))) => work.extend(values),
                (_, None) => is_whole = false,
            }
        }
        is_whole
    }

    /// All that the value of a memory operand, such as `%ir.p`, may be based on. `None` if that is not known.
    pub fn bases(&self, value: &str) -> Option<Vec<Base>> {
        let first = match value.strip_prefix("%ir.") {
            Some(name) => smol_str::format_smolstr!("%{name}"),
            None => pointer(value.strip_prefix("`ptr ")?)?,
        };
        let mut bases = Vec::new();
        (self.follow(&[first], |base| bases.push(base)) && !bases.is_empty()).then_some(bases)
    }

    /// The parts of an instruction in which a pointer may get out.
    fn leaks<'t>(&self, module: &Module, line: &'t str) -> Vec<&'t str> {
        let name = leading_name(line);
        let text = name.and_then(|name| line[name.len()..].strip_prefix(" = ")).unwrap_or(line);
        match text.split(' ').next().unwrap_or_default() {
            _ if matches!(name.and_then(|name| self.sources.get(name)), Some(Source::Values(_))) => Vec::new(),
            "load" | "icmp" => Vec::new(),
            "store" => vec![text.rsplit_once(", ptr ").map_or(text, |found| found.0)],
            "call" | "tail" | "invoke" if !text.contains(") [ ") && !text.contains(" asm ") => {
                let callee = text
                    .find('@')
                    .and_then(|at| leading_name(&text[at..]))
                    .filter(|name| text.contains(&format!("{name}(")));
                let header =
                    callee.and_then(|name| module.definitions.get(name[1..].trim_matches('"'))?.text.lines().next());
                let (parameters, given) = (arguments(header.unwrap_or_default()), arguments(text));
                let keeps_secret = |text: &&str| has_word(text, "captures(none)") || has_word(text, "nocapture");
                let leaks = |(place, argument): &(usize, &str)| {
                    !keeps_secret(argument) && !parameters.get(*place).is_some_and(keeps_secret)
                };
                if given.is_empty() {
                    vec![text]
                } else {
                    given.into_iter().enumerate().filter(leaks).map(|found| found.1).collect()
                }
            }
            _ if text.starts_with("#dbg_") => Vec::new(),
            _ => vec![text],
        }
    }

    fn is_captured(&self, module: &Module, local: &Name) -> bool {
        let find = || {
            let parts = module
                .definitions
                .get(&self.function)
                .into_iter()
                .flat_map(|it| it.text.lines().skip(1))
                .flat_map(|line| self.leaks(module, line.trim_start()));
            let names =
                parts.flat_map(|part| part.match_indices('%').filter_map(move |(at, _)| leading_name(&part[at..])));
            let mut captured = FxHashSet::default();
            self.follow(&names.map(Name::from).collect::<Vec<_>>(), |base| {
                if let Base::Local { name, .. } = base {
                    captured.insert(name);
                }
            });
            captured
        };
        self.captured.get_or_init(find).contains(local)
    }

    /// Whether nothing that is based on one reaches what is based on the other.
    pub fn are_apart(&self, module: &Module, first: &Base, second: &Base) -> bool {
        let is_variable = |name: &Name| module.globals.get(name).is_some_and(|it| it.kind == GlobalKind::Variable);
        match (first, second) {
            (Base::Global(ours), Base::Global(theirs)) => ours != theirs && is_variable(ours) && is_variable(theirs),
            (Base::Local { name, .. }, Base::Outside) | (Base::Outside, Base::Local { name, .. }) => {
                !self.is_captured(module, name)
            }
            (Base::Local { .. }, _) | (_, Base::Local { .. }) => first != second,
            _ => false,
        }
    }
}

impl Base {
    /// The most bytes that the object has.
    pub fn size(&self, module: &Module) -> Option<u64> {
        match self {
            Base::Local { size, .. } => *size,
            Base::Global(name) => module.globals.get(name).filter(|global| global.value.is_some())?.size,
            _ => None,
        }
    }
}
