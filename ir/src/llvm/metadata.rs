//! The metadata that says which accesses cannot alias, and the module's flags.
//!
//! A node is known by a digest of all that it leads to, since two files may number one node differently.

use std::hash::{BuildHasher, Hash};

use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::cursor::Cursor;
use crate::limits::MAX_NESTING;
use crate::{Name, TypeTag};

/// What is known of each list, by its number.
#[derive(Clone, Debug, Default)]
pub(crate) struct Nodes {
    tags: FxHashMap<u32, TypeTag>,
    items: FxHashMap<u32, Vec<Item>>,
    /// Those that hold nothing but `i32`s.
    words: FxHashMap<u32, Vec<u32>>,
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Item {
    Node(u32),
    Number(u64),
    Text,
}

impl Item {
    fn of(text: &str) -> Item {
        let integer = || text.trim().strip_prefix("i64 ")?.parse().ok();
        number(text).map(Item::Node).or_else(|| integer().map(Item::Number)).unwrap_or(Item::Text)
    }
}

/// Parts a list at the commas that are not in strings.
fn split(items: &str) -> impl Iterator<Item = &str> {
    let mut is_quoted = false;
    items.split(move |letter| {
        is_quoted ^= letter == '"';
        letter == ',' && !is_quoted
    })
}

/// A node such as `!3 = distinct !{!3, !"name"}`.
pub(super) struct List<'t> {
    is_distinct: bool,
    items: &'t str,
}

pub(crate) fn digest(value: impl Hash) -> u64 {
    FxBuildHasher.hash_one(value)
}

pub(super) fn number(reference: &str) -> Option<u32> {
    reference.trim().strip_prefix('!')?.parse().ok()
}

/// The list that `text` defines, if it does so, and its number.
pub(super) fn list(text: &str) -> Option<(u32, List<'_>)> {
    let (name, value) = text.lines().next()?.split_once('=')?;
    let plain = value.trim().trim_start_matches("distinct").trim_start();
    let items = plain.strip_prefix("!{")?.rsplit_once('}')?.0;
    Some((number(name)?, List { is_distinct: plain.len() < value.trim().len(), items }))
}

/// The items of `!llvm.module.flags`, if `text` defines that.
pub(super) fn listed_flags(text: &str) -> Option<&str> {
    let rest = text.trim_ascii_start().strip_prefix("!llvm.module.flags")?;
    Some(rest.split_once('{')?.1.split_once('}')?.0)
}

/// The name and value of each `listed` node that is like `!{i32 1, !"name", !"text"}` or ends in an integer.
pub(super) fn flags(listed: &str, lists: &FxHashMap<u32, List>) -> impl Iterator<Item = (Name, Name)> {
    fn string(item: &str) -> Option<&str> {
        item.strip_prefix("!\"")?.strip_suffix('"')
    }
    fn integer(item: &str) -> Option<&str> {
        item.strip_prefix('i')?.split_whitespace().nth(1)
    }
    split(listed).filter_map(|reference| {
        let mut items = split(lists.get(&number(reference)?)?.items).skip(1).map(str::trim);
        let (name, value) = (string(items.next()?)?, items.next()?);
        Some((name.into(), string(value).or(integer(value))?.into()))
    })
}

impl Nodes {
    pub(super) fn new(lists: &FxHashMap<u32, List>) -> Nodes {
        let mut nodes = Nodes::default();
        for (&number, list) in lists {
            nodes.items.insert(number, split(list.items).map(Item::of).collect());
            nodes.add(number, lists, 0);
            let words = split(list.items).map(|item| item.trim().strip_prefix("i32 ")?.parse().ok());
            nodes.words.extend(words.collect::<Option<_>>().map(|words| (number, words)));
        }
        // LLVM makes one node of all that are alike and not `distinct`.
        let alike: FxHashMap<_, _> = nodes.tags.iter().map(|(&number, tag)| (tag.digest, number)).collect();
        for item in nodes.items.values_mut().flatten() {
            if let Item::Node(node) = item {
                *node = nodes.tags.get(node).map_or(*node, |tag| alike[&tag.digest]);
            }
        }
        nodes
    }

    pub(super) fn items(&self, node: u32) -> &[Item] {
        self.items.get(&node).map_or(&[], Vec::as_slice)
    }

    /// The numbers in a node such as `!{i32 64, i32 1}`.
    pub(super) fn words(&self, node: u32) -> Option<&[u32]> {
        self.words.get(&node).map(Vec::as_slice)
    }

    pub(crate) fn number(&self, reference: &str) -> Option<u64> {
        if let [Item::Number(number)] = self.items(number(reference)?) { Some(*number) } else { None }
    }

    /// Gives the node's digest. One that is unknown or too deep is known by its number, and one that is distinct by
    /// both that and its items.
    fn add(&mut self, node: u32, lists: &FxHashMap<u32, List>, depth: usize) -> u64 {
        if let Some(known) = self.tags.get(&node) {
            return known.digest;
        }
        let by_number = TypeTag::opaque(digest(node));
        self.tags.insert(node, by_number);
        let Some(list) = lists.get(&node).filter(|_| depth < MAX_NESTING) else {
            return by_number.digest;
        };
        let item = |text: &str| match Item::of(text) {
            Item::Node(node) => self.add(node, lists, depth + 1),
            Item::Number(number) => digest(("i64", number)),
            Item::Text => {
                let mut cursor = Cursor::llvm(text);
                cursor.eat("!").then(|| cursor.string().ok()).flatten().map_or_else(|| digest(text.trim()), digest)
            }
        };
        let items: Vec<_> = split(list.items).map(item).collect();
        // A tag's second item is the type that it accesses, and a scalar type's is its parent.
        let above = |node: &u32| split(lists.get(node)?.items).nth(1).and_then(number);
        let is_character = |node: &u32| lists.get(node).is_some_and(|ty| ty.items.starts_with("!\"omnipotent char\""));
        let character = std::iter::successors(above(&node), above).take(MAX_NESTING).find(is_character);
        let tag = match list.is_distinct {
            true => TypeTag::opaque(digest((node, &items))),
            false => TypeTag {
                digest: digest(&items),
                accessed: items.get(1).copied().unwrap_or(by_number.digest),
                is_member: items.first() != items.get(1),
                character: character.and_then(|node| Some(self.tags.get(&node)?.digest)),
                is_constant: split(list.items).nth(3).is_some_and(|flag| !matches!(Item::of(flag), Item::Number(0))),
            },
        };
        self.tags.insert(node, tag);
        tag.digest
    }

    /// The node that `reference` names, read as a `!tbaa` tag. Any other has only a digest.
    pub(crate) fn get(&self, reference: &str) -> TypeTag {
        let known = number(reference).and_then(|node| self.tags.get(&node).copied());
        // llc prints `<0x…>` for a node that it cannot name, and that differs from run to run.
        known.unwrap_or_else(|| TypeTag::opaque(digest(if reference.starts_with('<') { "" } else { reference })))
    }
}
