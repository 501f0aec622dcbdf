//! Data layouts: the one that a module states, and those that targets imply.

use std::collections::BTreeMap;

use crate::limits::MAX_SCALAR_BITS;
use crate::{DataLayout, triple};

/// What holds unless a layout says otherwise.
const COMMON: &str = "i8:8-i16:16-i32:32-i64:32:64-f16:16-f32:32-f64:64-f128:128-v64:64-v128:128-a:0:64";

/// ABI alignments in bytes, by the letter of the data layout and the number after it.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Alignments(BTreeMap<(char, u32), u64>);

impl Alignments {
    /// An integer without an entry takes that of the next wider one, or else of the widest.
    pub fn integer(&self, bits: u32) -> u64 {
        let wider = self.0.range(('i', bits)..=('i', u32::MAX)).next();
        wider.or_else(|| self.0.range(('i', 0)..('i', bits)).next_back()).map_or(1, |entry| *entry.1)
    }

    /// For a float (`f`) or a vector (`v`), which without an entry is aligned to its size.
    pub fn exact(&self, letter: char, bits: u32) -> u64 {
        self.0.get(&(letter, bits)).copied().unwrap_or(u64::from(bits.div_ceil(8)).next_power_of_two())
    }

    pub fn pointer(&self, space: u32) -> u64 {
        self.0.get(&('p', space)).or_else(|| self.0.get(&('p', 0))).copied().unwrap_or(8)
    }

    pub fn aggregate(&self) -> u64 {
        self.0.get(&('a', 0)).copied().unwrap_or(1)
    }
}

/// A target's pointers and stack, and then its other alignments.
fn target_defaults(triple: &str) -> (&'static str, &'static str) {
    let starts = |prefixes: &[&str]| prefixes.iter().any(|prefix| triple.starts_with(prefix));
    let has = |parts: &[&str]| parts.iter().any(|part| triple.contains(part));
    if starts(&["aarch64", "arm64"]) {
        let narrow = starts(&["aarch64_32", "arm64_32"]) || has(&["ilp32"]);
        (if narrow { "p:32:32" } else { "p:64:64-p270:32:32-p271:32:32-p272:64:64" }, "i64:64-i128:128")
    } else if starts(&["arm", "thumb"]) {
        let architecture = triple::architecture(triple);
        let is_small = architecture.split_once('v').is_some_and(|(_, version)| version.contains('m'));
        let is_apple = triple::is_apple(triple) && !is_small && !triple.ends_with("-eabi");
        let alignments = match () {
            () if is_apple && architecture.ends_with("v7k") => "i64:64",
            () if is_apple || has(&["netbsd"]) && !has(&["eabi"]) => "f64:32:64-v64:32:64-v128:32:128",
            () => "i64:64-v128:64:128",
        };
        ("p:32:32-a:0:32-Fi8", alignments)
    } else if starts(&["amdgcn", "amdgpu"]) {
        ("p:64:64-p1:64:64-p2:32:32-p3:32:32-p4:64:64-p5:32:32-p6:32:32-p7:160:256-p8:128:128-p9:192:256-A5", "i64:64")
    } else {
        ("", "i64:64")
    }
}

/// `None` if `stated` is malformed.
pub(super) fn data_layout(triple: Option<&str>, stated: &str) -> Option<DataLayout> {
    let triple = triple.unwrap_or("");
    let (pointers, alignments) = target_defaults(triple);
    let big_endian = ["aarch64_be", "armeb", "thumbeb"].iter().any(|prefix| triple.starts_with(prefix));
    let mut layout = DataLayout { big_endian, ..DataLayout::default() };
    // llc starts every layout that it prints with the byte order. One without is a fragment that somebody typed.
    let alignments = if stated.starts_with(['e', 'E']) { "" } else { alignments };
    for item in [COMMON, pointers, alignments, stated].iter().flat_map(|part| part.split('-')) {
        apply(&mut layout, item)?;
    }
    Some(layout)
}

fn apply(layout: &mut DataLayout, item: &str) -> Option<()> {
    let Some(letter) = item.chars().next() else { return Some(()) };
    let fields = item[letter.len_utf8()..].trim_start_matches(['u', 'e']).split(':');
    let mut numbers = fields.map(|field| if field.is_empty() { Some(0) } else { field.parse::<u32>().ok() });
    match letter {
        'e' | 'E' => layout.big_endian = letter == 'E',
        'F' => layout.tags_functions = item.starts_with("Fi"),
        'A' => layout.stack_space = numbers.next()??,
        'p' | 'i' | 'f' | 'v' | 'a' => {
            let key = numbers.next()??;
            if letter == 'p' {
                layout.pointer_bits.insert(key, numbers.next()?.filter(|bits| (1..=MAX_SCALAR_BITS).contains(bits))?);
            }
            let required = u64::from(numbers.next()?? / 8).max(1);
            layout.alignments.0.insert((letter, key), required);
            let preferred = numbers.next().flatten().map_or(required, |bits| u64::from(bits / 8).max(1));
            layout.preferred.0.insert((letter, key), preferred);
        }
        _ => {}
    }
    Some(())
}
