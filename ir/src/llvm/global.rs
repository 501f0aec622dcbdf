//! Global variables, aliases, and the headers of functions.

use std::collections::{BTreeMap, BTreeSet};
use std::hash::Hash;

use rustc_hash::FxHashMap;

use super::Nodes;
use super::metadata::digest;
use super::{ConstantReader, types};
use crate::cursor::Cursor;
use crate::error::Result;
use crate::keywords::FLOAT_FORMATS;
use crate::{Binding, Global, GlobalKind, Module, Name, Returned, Scope, UNREAD};

pub(super) type Attributes = BTreeMap<Name, Name>;

/// The words that make a global [`Global::local`].
const LOCAL: [&str; 5] = ["dso_local", "internal", "private", "hidden", "protected"];

/// The string attributes with a meaning that have no hyphen. No keyword has one.
const PLAIN_STRINGS: [&str; 5] = ["interrupt", "stackrealign", "cmse_*", "aarch64_*", "no_*_saved_registers"];

/// The words that begin something else after a function's header.
const TOP_LEVEL: [&str; 7] =
    ["declare", "define", "module", "source_filename", "target", "uselistorder", "uselistorder_bb"];

/// Of a type with more members, only the size is digested.
const MOST_LEAVES: usize = 4096;

/// The metadata of a function that changes nothing but its speed or its debug information.
const IDLE_METADATA: [&str; 3] = ["dbg", "prof", "section_prefix"];

/// The most bytes of zeros in a variable that are spelt out.
const SMALL: u64 = 256;

/// Linkages under which another definition may take this one's place.
const REPLACEABLE: [&str; 7] =
    ["external", "extern_weak", "weak", "linkonce", "common", "appending", "externally_initialized"];

/// The attributes of a parameter or a result that say how it is passed, or that machine passes may rest on.
const PASSING: &str = "signext zeroext inreg byval byref sret inalloca preallocated nest returned swiftself swiftasync \
    swifterror nocapture captures noalias nonnull align dereferenceable dereferenceable_or_null";

/// The attribute at the cursor with its number, if it is one of [`PASSING`].
fn passing(mut cursor: Cursor) -> Option<(&'static str, Option<u64>)> {
    let word = PASSING.split(' ').find(|word| cursor.peek_word() == *word)?;
    cursor.eat_word(word);
    cursor.eat("(");
    if word == "captures" {
        let what = cursor.verbatim(b")").ok()?;
        return Some(if what == "none" { ("nocapture", None) } else { (word, Some(digest(what))) });
    }
    Some((word, cursor.number().ok()))
}

/// The first line of `text`, without its spaces.
fn words(text: &[u8]) -> Vec<u8> {
    text.iter().copied().take_while(|&byte| byte != b'\n').filter(|byte| !byte.is_ascii_whitespace()).collect()
}

impl Global {
    /// Whether anything may come before a function's entry. It is the start of that which is aligned.
    pub fn may_have_prefix(&self) -> bool {
        self.has_entry_data
            || self.attributes.contains_key("patchable-function-prefix")
            || ["kcfi_type", "func_sanitize"].iter().any(|kind| self.numbers.contains_key(*kind))
    }

    /// Takes note of a word if it is a linkage.
    fn bind(&mut self, word: &str) {
        self.binding = match word {
            "weak" | "weak_odr" | "linkonce" | "linkonce_odr" => Binding::Weak,
            "extern_weak" | "available_externally" | "common" => Binding::Elsewhere,
            "external" if self.kind != GlobalKind::Function => Binding::Elsewhere,
            _ => self.binding,
        };
        self.scope = match word {
            "internal" => Scope::File,
            "private" => Scope::Module,
            _ => self.scope,
        };
    }

    fn define(&mut self, part: impl Hash) {
        self.definition = digest((self.definition, part));
    }
}

/// Reads from just after the `@`.
pub(super) fn variable(mut cursor: Cursor, module: &Module, constants: &mut ConstantReader) -> Result<(Name, Global)> {
    let name = cursor.name()?;
    cursor.expect("=")?;
    let mut global = Global { alignment: 1, ..Global::default() };
    // What was read before a failure still holds.
    _ = describe_variable(&mut cursor, &mut global, module, constants);
    Ok((name, global))
}

fn describe_variable(
    cursor: &mut Cursor,
    global: &mut Global,
    module: &Module,
    constants: &mut ConstantReader,
) -> Result<()> {
    let may_be_interposed =
        module.flags.get("SemanticInterposition").is_some_and(|value| !["0", "false"].contains(&value.as_str()));
    let is_definitive = qualifiers(cursor, global)? && (global.local || !may_be_interposed);
    if global.kind == GlobalKind::Alias {
        global.define(words(cursor.rest()));
        return Ok(());
    }
    let ty = types::parse(cursor, module, 0)?;
    global.size = ty.as_ref().map(|ty| ty.size);
    let (start, mut after) = (cursor.at(), *cursor);
    let is_zero = after.peek_word() == "zeroinitializer" && !global.constant;
    // Large arrays of zeros are common, and nothing reads those that can change.
    let value = ty.as_ref().filter(|ty| !is_zero || ty.size <= SMALL).and_then(|ty| constants.value(&mut after, ty));
    if let Some(value) = &value {
        *cursor = after;
        global.define(value);
    }
    while value.is_none() && !cursor.at_end() && cursor.peek() != b',' && !cursor.on_new_line() {
        cursor.skip_item()?;
    }
    if value.is_none() {
        let text = cursor.since(start);
        global.define(words(text.as_bytes()));
        // An offset in it may be taken in a named type.
        for ty in text.split('%').skip(1).filter_map(|rest| module.types.get(&Cursor::llvm(rest).name().ok()?)) {
            let leaves = ty.leaves(MOST_LEAVES).into_iter().flatten();
            global.define((ty.size, leaves.map(|(offset, leaf)| (offset, leaf.size)).collect::<Vec<_>>()));
        }
    }
    global.value = value.filter(|_| global.constant && is_definitive);
    // llc aligns what it defines itself as it prefers, and anything large to 16 bytes. A library may place
    // what is thread-local.
    let preferred =
        |ty: &types::Layout| module.data_layout.preferred_alignment(ty).max(if ty.size > 16 { 16 } else { 1 });
    let is_placed = is_definitive && !global.is_replaceable && !global.thread_local;
    let mut alignment = ty.map_or(1, |ty| if is_placed { preferred(&ty) } else { ty.alignment });
    // Another global may follow on the same line.
    while !cursor.at_end() && cursor.peek() != b'@' {
        if !cursor.eat(",") {
            cursor.skip_item()?;
        } else if cursor.eat("!absolute_symbol") {
            global.may_be_null = true;
            let node = cursor.eat("!").then(|| cursor.number().ok()).flatten();
            if let Some(&[from, to]) = node.and_then(|node| module.nodes.words(node)) {
                global.address = (from.checked_add(1) == Some(to)).then_some(from);
                global.define(global.address);
            }
        } else if cursor.eat_word("align") {
            alignment = cursor.number()?;
        } else if cursor.eat_word("section") {
            global.define(cursor.string()?);
        } else if cursor.eat_word("sanitize_memtag") {
            global.is_tagged = true;
            global.define("sanitize_memtag");
        } else if cursor.eat_word("comdat") {
            global.define("comdat");
        }
    }
    global.alignment = alignment.max(1);
    Ok(())
}

/// Reads up to the type, and says whether the initial value is the one that the program will see.
fn qualifiers(cursor: &mut Cursor, global: &mut Global) -> Result<bool> {
    let mut is_definitive = true;
    loop {
        if let Some(space) = types::address_space(cursor)? {
            global.address_space = space;
        }
        let word = cursor.word("`global` or `constant`")?;
        global.bind(word);
        global.may_be_null |= word == "extern_weak";
        global.local |= LOCAL.contains(&word);
        match word {
            "global" | "constant" => {
                global.constant = word == "constant";
                global.define((global.constant, global.thread_local));
                return Ok(is_definitive);
            }
            "alias" | "ifunc" => {
                global.kind = GlobalKind::Alias;
                return Ok(false);
            }
            "thread_local" => global.thread_local = true,
            "unnamed_addr" | "dllimport" | "dllexport" => global.define(word),
            "linkonce_odr" | "weak_odr" | "available_externally" => global.is_replaceable = true,
            _ if REPLACEABLE.contains(&word) => {
                global.define(word);
                is_definitive = false;
            }
            _ => {}
        }
        if cursor.peek() == b'(' {
            cursor.skip_item()?;
        }
    }
}

/// Reads from just after `define` or `declare`.
pub(super) fn function(
    mut cursor: Cursor,
    groups: &FxHashMap<u32, Attributes>,
    nodes: &Nodes,
) -> Result<(Name, Global)> {
    let mut global = Global { kind: GlobalKind::Function, alignment: 1, ..Global::default() };
    // By place, with the result first. llc prints the attributes of one place in its own order.
    let (mut passed, mut place, start) = (BTreeSet::new(), 0u32, cursor.at());
    while !cursor.eat("@") {
        passed.extend(passing(cursor).map(|attribute| (None, attribute)));
        let word = cursor.peek_word();
        global.bind(word);
        global.may_be_null |= word == "extern_weak";
        global.has_noalias_result |= word == "noalias";
        global.local |= LOCAL.contains(&word);
        global.is_replaceable |= REPLACEABLE.contains(&word);
        if super::code::is_convention(word) {
            global.calling_convention = (word != "ccc").then(|| word.into());
        }
        global.result = match word {
            "void" => Returned::Nothing,
            "ptr" => Returned::Pointer,
            _ if cursor.peek() == b'*' => Returned::Pointer,
            _ if b"<{[%".contains(&cursor.peek()) => Returned::Other,
            _ if let Some(format) = FLOAT_FORMATS.meaning(word) => Returned::Float(format.width()),
            _ => types::integer_width(word).map_or(global.result, Returned::Int),
        };
        cursor.skip_item()?;
    }
    let name = cursor.name()?;
    cursor.expect("(")?;
    while !cursor.eat(")") {
        if cursor.eat("%") {
            cursor.name()?;
        } else if cursor.eat(",") {
            place += 1;
        } else {
            passed.extend(passing(cursor).map(|attribute| (Some(place), attribute)));
            global.has_noalias_parameter |= cursor.peek_word() == "noalias";
            cursor.skip_item()?;
        }
    }
    global.is_scalable = ["vscale x", "aarch64.svcount"].iter().any(|word| cursor.since(start).contains(word));
    global.define(passed);
    let attached = attached(cursor, nodes, &mut global.numbers);
    global.define(attached);
    if function_attributes(&mut cursor, &mut global, groups).is_err() {
        global.attributes.insert(UNREAD.into(), Name::default());
    }
    Ok((name, global))
}

/// The personality, and the digest of each piece of metadata by its kind, from the rest of a function's header. Adds
/// the lists of `numbers` among those.
fn attached(mut cursor: Cursor, nodes: &Nodes, numbers: &mut BTreeMap<Name, Vec<u32>>) -> BTreeSet<(Name, u64)> {
    let mut found = BTreeSet::new();
    while !cursor.at_end() && !cursor.on_new_line() {
        if cursor.eat_word("personality") {
            let routine = cursor.rest().split(|&byte| byte == b'@').nth(1).unwrap_or_default();
            let name = routine.split(|byte| byte.is_ascii_whitespace() || b"{)".contains(byte)).next();
            found.insert(("personality".into(), digest(name)));
        } else if cursor.eat("!") {
            let Ok(kind) = cursor.name() else { break };
            let node = cursor.eat("!").then(|| cursor.number::<u32>().ok()).flatten();
            let node = node.filter(|_| !IDLE_METADATA.contains(&kind.as_str()));
            numbers.extend(node.and_then(|node| nodes.words(node)).map(|words| (kind.clone(), words.into())));
            found.extend(node.map(|node| (kind, nodes.get(&format!("!{node}")).digest)));
        } else if cursor.peek() == b'{' || cursor.skip_item().is_err() {
            break;
        }
    }
    found
}

fn function_attributes(cursor: &mut Cursor, global: &mut Global, groups: &FxHashMap<u32, Attributes>) -> Result<()> {
    let mut grouped = Attributes::new();
    let read =
        header_attributes(cursor, global, |number| grouped.extend(groups.get(&number).cloned().unwrap_or_default()));
    // A group outranks a word of the header, wherever that stands.
    global.attributes.extend(grouped);
    read
}

fn header_attributes(cursor: &mut Cursor, global: &mut Global, mut add_group: impl FnMut(u32)) -> Result<()> {
    while !cursor.at_end() && !b"{!$^".contains(&cursor.peek()) && !TOP_LEVEL.contains(&cursor.peek_word()) {
        if cursor.eat("#") {
            add_group(cursor.number()?);
        } else if let Some(space) = types::address_space(cursor)? {
            global.address_space = space;
        } else {
            let (key, value) = attribute(cursor)?;
            match key.as_str() {
                "align" => global.alignment = cursor.number::<u64>()?.max(1),
                "section" | "partition" | "gc" => global.define((&key, cursor.string()?)),
                "unnamed_addr" | "local_unnamed_addr" | "comdat" => {}
                "prefix" | "prologue" => {
                    let data = cursor.rest().split(|byte| b"\n!".contains(byte)).next().unwrap_or_default();
                    global.define((&key, data.trim_ascii()));
                    global.has_entry_data = true;
                    break;
                }
                "personality" => break,
                _ => add_attribute(&mut global.attributes, key, value),
            }
        }
    }
    Ok(())
}

/// Reads from just after `attributes`.
pub(super) fn attribute_group(mut cursor: Cursor) -> Result<(u32, Attributes)> {
    cursor.expect("#")?;
    let number = cursor.number()?;
    cursor.expect("=")?;
    cursor.expect("{")?;
    let mut attributes = Attributes::new();
    while !cursor.eat("}") {
        let Ok((key, value)) = attribute(&mut cursor) else {
            attributes.insert(UNREAD.into(), Name::default());
            break;
        };
        add_attribute(&mut attributes, key, value);
    }
    Ok((number, attributes))
}

/// LLVM 23's `denormal_fpenv(ieee, float: preservesign|dynamic)` is kept under the two keys of earlier releases.
fn add_attribute(attributes: &mut Attributes, key: Name, value: Name) {
    if key != "denormal_fpenv" {
        attributes.insert(key, value);
        return;
    }
    for part in value.split(',').map(|part| part.replace(' ', "")) {
        let (key, modes) =
            part.strip_prefix("float:").map_or(("denormal-fp-math", &*part), |it| ("denormal-fp-math-f32", it));
        let modes = modes.replace('|', ",").replace("preservesign", "preserve-sign");
        attributes.insert(key.into(), modes.replace("positivezero", "positive-zero").into());
    }
}

/// A string that could be taken for one of LLVM's keywords keeps its quotes, since it means nothing of the kind.
pub(super) fn attribute_name(cursor: &mut Cursor) -> Result<Name> {
    let (is_string, name) = (cursor.peek() == b'"', cursor.name()?);
    let is_known = name.contains('-') || PLAIN_STRINGS.iter().any(|pattern| crate::fits(pattern, &name));
    Ok(if is_string && !is_known { format!("\"{name}\"").into() } else { name })
}

pub(super) fn attribute(cursor: &mut Cursor) -> Result<(Name, Name)> {
    let key = attribute_name(cursor)?;
    let value = if cursor.eat("=") {
        cursor.name()?
    } else if cursor.peek() == b'(' {
        cursor.parenthesized(|cursor| cursor.verbatim(b")"))?.into()
    } else {
        Name::default()
    };
    Ok((key, value))
}
