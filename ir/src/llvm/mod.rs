//! The embedded LLVM IR module.
//!
//! Only what starts a line at the top level is read at first: function bodies, the bulk of a module, wait until they
//! are asked for. Whatever cannot be understood about a global is left unknown.

mod aliasing;
pub mod code;
mod constant;
mod debug;
mod global;
mod layout;
mod metadata;
mod provenance;
pub(crate) mod reader;
mod types;

use std::collections::BTreeMap;
use std::ops::Range;

use num_bigint::BigUint;
use rustc_hash::FxHashMap;

pub(crate) use constant::ConstantReader;
pub(crate) use layout::Alignments;
pub(crate) use metadata::Nodes;
pub use provenance::{Base, Provenance};
pub use types::{Layout, Shape};
pub(crate) use types::{NamedTypes, integer_width};

use crate::cursor::Cursor;
use crate::error::{Fault, Result, count_lines};
use crate::{GlobalKind, Module, Name, yaml};

/// The metadata nodes that can serve as a `!range`, by their numbers.
pub(crate) type Ranges = FxHashMap<u32, Vec<(BigUint, BigUint)>>;

/// Where the parts of a module start. They refer to each other in any order, so all are found before any is read.
#[derive(Default)]
struct Outline<'t> {
    triple: Option<Name>,
    layout: Option<(usize, Name)>,
    types: Vec<(Name, Cursor<'t>)>,
    variables: Vec<Cursor<'t>>,
    /// Each after its keyword, with where its line starts and all its text.
    functions: Vec<(Cursor<'t>, usize, &'t str)>,
    places: FxHashMap<u32, Box<str>>,
    attribute_groups: Vec<Cursor<'t>>,
    ranges: Ranges,
    /// What stands in the braces of each `!llvm.module.flags`.
    flags: Vec<&'t str>,
    assembly: u64,
    shared_text: u64,
    pointing_variables: Vec<Box<str>>,
    lists: FxHashMap<u32, metadata::List<'t>>,
}

/// The text of a function's definition or declaration.
#[derive(Clone, Debug)]
pub(crate) struct Entity {
    pub text: Box<str>,
    pub line: u32,
}

/// `text` begins on `first_line` of its file.
pub(crate) fn module(text: &str, first_line: u32, triple: Option<&str>) -> Result<Module> {
    let outline = outline(text)?;
    let triple = crate::triple::in_force(outline.triple.as_deref(), triple);
    let triple = triple.as_deref().filter(|triple| !triple.is_empty());
    let (layout_at, layout) = outline.layout.unwrap_or_default();
    let data_layout =
        layout::data_layout(triple, &layout).ok_or_else(|| Fault::new(layout_at, "this data layout is malformed"))?;
    let mut module = Module {
        triple: triple.map(String::from),
        data_layout,
        layout_text: layout,
        flags: outline.flags.iter().flat_map(|listed| metadata::flags(listed, &outline.lists)).collect(),
        scopes: scopes(text),
        assembly: outline.assembly,
        shared_text: outline.shared_text,
        pointing_variables: outline.pointing_variables,
        ranges: outline.ranges,
        places: outline.places,
        nodes: Nodes::new(&outline.lists),
        ..Module::default()
    };
    types::define_all(&mut module, outline.types);
    let mut groups = FxHashMap::<u32, global::Attributes>::default();
    for (number, group) in
        outline.attribute_groups.into_iter().filter_map(|cursor| global::attribute_group(cursor).ok())
    {
        groups.entry(number).or_default().extend(group);
    }
    let mut constants = ConstantReader::new(&module);
    let variables = outline.variables.into_iter().map(|cursor| global::variable(cursor, &module, &mut constants));
    let (mut definitions, mut line, mut counted) = (FxHashMap::default(), first_line, 0);
    let functions = outline.functions.into_iter().map(|(cursor, at, whole)| {
        line += count_lines(&text.as_bytes()[std::mem::replace(&mut counted, at)..at]);
        let entity = Entity { text: whole.into(), line };
        global::function(cursor, &groups, &module.nodes)
            .inspect(|(name, _)| drop(definitions.insert(name.clone(), entity)))
    });
    let (mut globals, mut clashes) = (BTreeMap::new(), Vec::new());
    for (name, global) in variables.chain(functions).flatten() {
        clashes.extend(globals.insert(name.clone(), global).map(|_| name));
    }
    (module.globals, module.clashes) = (globals, clashes);
    (module.definitions, module.attribute_groups) = (definitions, groups);
    let variables = module.globals.iter().filter(|found| found.1.kind != GlobalKind::Function);
    let digests = variables.map(|(name, it)| metadata::digest((name, it.definition, it.size, it.alignment, it.local)));
    module.variables = digests.fold(0, |all, one| metadata::digest((all, one)));
    Ok(module)
}

fn scopes(text: &str) -> Vec<Name> {
    const OPENING: &str = "syncscope(";
    let mut names = Vec::new();
    for at in memchr::memmem::find_iter(text.as_bytes(), OPENING) {
        let name = Cursor::llvm(&text[at + OPENING.len()..]).name().ok();
        let new = name.filter(|name| !names.contains(name));
        names.extend(new);
    }
    names
}

fn outline(text: &str) -> Result<Outline<'_>> {
    let mut outline = Outline::default();
    let starts =
        yaml::lines(text).filter(|&(at, line)| may_start_entity(line.trim_ascii_start()) && !continues(&text[at..]));
    let hidden = comments_and_strings(text);
    let is_hidden = |at: usize| hidden.get(hidden.partition_point(|it| it.end <= at)).is_some_and(|it| it.start < at);
    let mut starts: Vec<_> = starts.map(|(at, _)| at).chain(inner_groups(text)).filter(|&at| !is_hidden(at)).collect();
    starts.sort_unstable();
    let mut starts = starts.into_iter().peekable();
    while let Some(at) = starts.next() {
        // Ending each entity where the next starts keeps an unclosed bracket from costing a pass over the module.
        let entity = &text[at..starts.peek().copied().unwrap_or(text.len())];
        outline.lists.extend(Some(entity).filter(|it| it.trim_ascii_start().starts_with('!')).and_then(metadata::list));
        outline.flags.extend(metadata::listed_flags(entity));
        outline.add(entity, at).map_err(|fault| Fault { at: at + fault.at, ..fault })?;
    }
    Ok(outline)
}

/// The groups of attributes that follow something else on their line. One that was missed would count as empty.
fn inner_groups(text: &str) -> impl Iterator<Item = usize> {
    const WORD: &str = "attributes";
    memchr::memmem::find_iter(text.as_bytes(), WORD).filter(|&at| {
        let earlier = || text[..at].rsplit('\n').next().unwrap_or_default();
        let is_code = |earlier: &str| {
            let pieces: Vec<_> = earlier.split('"').collect();
            pieces.len() % 2 == 1 && pieces.iter().step_by(2).all(|outside| !outside.contains(';'))
        };
        text[at + WORD.len()..].trim_ascii_start().starts_with('#')
            && !earlier().trim_ascii().is_empty()
            && earlier().ends_with([' ', '\t', '}', ')'])
            && is_code(earlier())
    })
}

/// Those that run over the end of a line, in order.
fn comments_and_strings(text: &str) -> Vec<Range<usize>> {
    let (bytes, mut found, mut at) = (text.as_bytes(), Vec::new(), 0);
    while let Some(start) = memchr::memchr3(b'"', b';', b'/', &bytes[at..]).map(|offset| at + offset) {
        let length = match &bytes[start..] {
            [b'"', rest @ ..] => memchr::memchr(b'"', rest).map(|length| length + 2),
            [b';', rest @ ..] => memchr::memchr2(b'\n', b'\r', rest).map(|length| length + 1),
            [b'/', b'*', rest @ ..] => memchr::memmem::find(rest, b"*/").map(|length| length + 4),
            _ => Some(1),
        };
        // Whatever reads one that is never closed complains of it.
        let Some(length) = length else { break };
        at = start + length;
        found.extend(bytes[start..at].contains(&b'\n').then_some(start..at));
    }
    found
}

/// Whether `rest` begins with a global's or a node's name that is no definition of it, and so carries on the last line.
fn continues(rest: &str) -> bool {
    let Some(name) = rest.trim_ascii_start().strip_prefix(['@', '!']) else { return false };
    let after = match name.strip_prefix('"') {
        Some(quoted) => quoted.split_once('"').map_or("", |(_, after)| after),
        None => name.trim_start_matches(|letter: char| letter.is_ascii_alphanumeric() || "-$._\\".contains(letter)),
    };
    after.trim_ascii_start().starts_with([',', ')', ']', '}', '{', '>'])
}

fn may_start_entity(line: &str) -> bool {
    match line.as_bytes().first() {
        Some(b'@' | b'!') => true,
        Some(b'%') => line.split_once('=').is_some_and(|(_, value)| value.trim_ascii_start().starts_with("type")),
        Some(b'd') => ["define", "declare"].iter().any(|word| line.split_ascii_whitespace().next() == Some(word)),
        _ => line.split([' ', '\t', '#']).next().is_some_and(|word| ["attributes", "target", "module"].contains(&word)),
    }
}

impl<'t> Outline<'t> {
    fn add(&mut self, entity: &'t str, at: usize) -> Result<()> {
        let mut cursor = Cursor::llvm(entity);
        if matches!(cursor.peek(), b'%' | b'a') || cursor.peek() == b'!' && entity.contains("!{i") {
            self.shared_text = metadata::digest((self.shared_text, entity));
        }
        if cursor.eat("@") {
            self.variables.push(cursor);
            self.pointing_variables.extend(entity.matches('@').nth(1).map(|_| entity.into()));
        } else if cursor.peek() == b'!' {
            self.ranges.extend(range_definition(cursor));
            self.places.extend(debug::place(entity));
        } else if cursor.eat("%") {
            if let (Ok(name), true) = (cursor.name(), cursor.eat("=") && cursor.eat_word("type")) {
                self.types.push((name, cursor));
            }
        } else if cursor.eat_word("define") || cursor.eat_word("declare") {
            self.functions.push((cursor, at, entity));
        } else if cursor.eat_word("attributes") {
            self.attribute_groups.push(cursor);
        } else if cursor.eat_word("module") && cursor.eat_word("asm") {
            // llc prints a line for each line of the text.
            let text = cursor.string()?;
            let lines = text.split(|&byte| byte == b'\n').filter(|line| !line.is_empty());
            self.assembly = lines.fold(self.assembly, |all, line| metadata::digest((all, line)));
        } else if cursor.eat_word("target") {
            let property = cursor.word("`triple` or `datalayout`")?;
            cursor.expect("=")?;
            match property {
                "triple" => self.triple = Some(cursor.name()?),
                "datalayout" => self.layout = Some((at + cursor.at(), cursor.name()?)),
                _ => {}
            }
        }
        Ok(())
    }
}

/// Reads `!3 = !{i8 0, i8 2}`. Any other metadata gives `None`.
pub(crate) fn range_definition(mut cursor: Cursor) -> Option<(u32, Vec<(BigUint, BigUint)>)> {
    cursor.eat("!");
    let number = cursor.number().ok()?;
    cursor.eat("=");
    cursor.eat_word("distinct");
    if !cursor.eat("!{") || cursor.peek() != b'i' {
        return None;
    }
    let bound = |cursor: &mut Cursor| {
        let bits = cursor.keyword(integer_width).ok_or_else(|| cursor.expected("an integer type"))?;
        cursor.wide_integer(bits)
    };
    let interval = |cursor: &mut Cursor| Ok((bound(cursor)?, cursor.expect(",").and_then(|()| bound(cursor))?));
    Some((number, cursor.list("}", interval).ok()?))
}
