//! LLVM IR's types, as they lie in memory.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use crate::cursor::{Cursor, is_number};
use crate::error::{Fault, Result};
use crate::keywords::FLOAT_FORMATS;
use crate::limits::{MAX_NESTING, MAX_SCALAR_BITS};
use crate::{FloatFormat, Module, Name};

/// The named types that have a size.
pub(crate) type NamedTypes = FxHashMap<Name, Arc<Layout>>;

/// A type that has a size.
#[derive(Debug, PartialEq)]
pub struct Layout {
    pub shape: Shape,
    /// In bytes, with the padding that makes it a multiple of the alignment.
    pub size: u64,
    pub alignment: u64,
    depth: usize,
    is_void: bool,
}

#[derive(Debug, PartialEq)]
pub enum Shape {
    Integer(u32),
    Float(FloatFormat),
    Pointer {
        bits: u32,
        space: u32,
    },
    Vector(u64, Arc<Layout>),
    Array(u64, Arc<Layout>),
    /// The fields, each after its offset.
    Struct(Vec<(u64, Arc<Layout>)>),
}

/// A type, which is `None` if it has no size that is known.
type MaybeSized = Option<Arc<Layout>>;

impl Layout {
    fn new(shape: Shape, bytes: u64, alignment: u64) -> MaybeSized {
        let depth = match &shape {
            Shape::Vector(_, element) | Shape::Array(_, element) => element.depth + 1,
            Shape::Struct(fields) => fields.iter().map(|field| field.1.depth + 1).max().unwrap_or(0),
            _ => 0,
        };
        let size = bytes.checked_next_multiple_of(alignment)?;
        (depth <= MAX_NESTING).then(|| Arc::new(Layout { shape, size, alignment, depth, is_void: false }))
    }

    pub(super) fn void() -> Arc<Layout> {
        Arc::new(Layout { shape: Shape::Struct(Vec::new()), size: 0, alignment: 1, depth: 0, is_void: true })
    }

    pub fn is_void(&self) -> bool {
        self.is_void
    }

    /// A vector's lanes and their type. Anything else is one lane.
    pub fn lanes(&self) -> (u32, &Layout) {
        if let Shape::Vector(count, element) = &self.shape { (*count as u32, element) } else { (1, self) }
    }

    /// The scalars and vectors that it is made of, each after its offset. `None` if there are more than `most`.
    pub fn leaves(self: &Arc<Self>, most: usize) -> Option<Vec<(u64, Arc<Layout>)>> {
        let members: Vec<_> = match &self.shape {
            Shape::Array(count, _) if *count > most as u64 => return None,
            Shape::Array(count, element) => (0..*count).map(|index| (index * element.size, element)).collect(),
            Shape::Struct(fields) => fields.iter().map(|(offset, field)| (*offset, field)).collect(),
            _ => return (most > 0).then(|| vec![(0, self.clone())]),
        };
        // Members with no leaves count too, so that no type takes long.
        let (mut leaves, mut left) = (Vec::new(), most);
        for (start, member) in members {
            let inner = member.leaves(if member.size == 0 { left / 8 } else { left })?;
            left = left.checked_sub(inner.len().max(1))?;
            leaves.extend(inner.into_iter().map(|(offset, leaf)| (start + offset, leaf)));
        }
        Some(leaves)
    }

    /// The address space of a pointer, or of a vector of them.
    pub fn space(&self) -> Option<u32> {
        if let Shape::Pointer { space, .. } = self.lanes().1.shape { Some(space) } else { None }
    }

    /// The width of a scalar.
    pub fn bits(&self) -> Option<u32> {
        match self.shape {
            Shape::Integer(bits) | Shape::Pointer { bits, .. } => Some(bits),
            Shape::Float(format) => Some(format.width()),
            _ => None,
        }
    }
}

/// The 32 of `i32`, if it is within the limit.
/// LLVM 23's `b32` has the size and the constants of `i32`.
pub(crate) fn integer_width(word: &str) -> Option<u32> {
    let digits = word.strip_prefix(['i', 'b']).filter(|digits| is_number(digits))?;
    digits.parse().ok().filter(|bits| (1..=MAX_SCALAR_BITS).contains(bits))
}

/// Lays out the named types. One that uses a later one waits for the next round.
pub(super) fn define_all(module: &mut Module, mut pending: Vec<(Name, Cursor)>) {
    // `%0` and `%"0"` are two types with one name here, so neither is known.
    let mut counts = FxHashMap::<Name, usize>::default();
    pending.iter().for_each(|(name, _)| *counts.entry(name.clone()).or_default() += 1);
    pending.retain(|(name, _)| counts[name] == 1);
    for _ in 0..MAX_NESTING {
        let before = pending.len();
        pending.retain(|(name, cursor)| {
            let Ok(Some(layout)) = parse(&mut cursor.clone(), module, 0) else { return true };
            module.types.insert(name.clone(), layout);
            false
        });
        if pending.len() == before {
            break;
        }
    }
}

pub(super) fn address_space(cursor: &mut Cursor) -> Result<Option<u32>> {
    cursor.eat_word("addrspace").then(|| cursor.parenthesized(Cursor::number)).transpose()
}

pub(super) fn parse(cursor: &mut Cursor, module: &Module, depth: usize) -> Result<MaybeSized> {
    if depth > MAX_NESTING {
        return Err(Fault::new(cursor.at(), "this type nests too deeply"));
    }
    let mut ty = base(cursor, module, depth)?;
    // Before LLVM 17 a pointer is written as what it points to, which may be a function, and a star.
    loop {
        let space = address_space(cursor)?;
        if cursor.eat("*") {
            ty = pointer(module, space);
        } else if cursor.peek() == b'(' {
            cursor.skip_item()?;
            ty = None;
        } else {
            return Ok(ty);
        }
    }
}

pub(super) fn base(cursor: &mut Cursor, module: &Module, depth: usize) -> Result<MaybeSized> {
    let alignments = &module.data_layout.alignments;
    let inner = |cursor: &mut Cursor| parse(cursor, module, depth + 1);
    let repeated = |cursor: &mut Cursor, close: &str| -> Result<Option<(u64, Arc<Layout>)>> {
        if cursor.peek_word() == "vscale" {
            return Err(Fault::unsupported(cursor.at(), "scalable vectors"));
        }
        let count = cursor.number()?;
        cursor.expect("x")?;
        let element = inner(cursor)?;
        cursor.expect(close)?;
        Ok(element.map(|element| (count, element)))
    };
    Ok(if cursor.eat("%") {
        module.types.get(&cursor.name()?).cloned()
    } else if cursor.eat("{") {
        structure(cursor.list("}", inner)?, Some(alignments.aggregate()))
    } else if cursor.eat("<{") {
        structure(cursor.list("}>", inner)?, None)
    } else if cursor.eat("[") {
        repeated(cursor, "]")?.and_then(|(count, element)| {
            let (size, alignment) = (element.size.checked_mul(count)?, element.alignment);
            Layout::new(Shape::Array(count, element), size, alignment)
        })
    } else if cursor.eat("<") {
        repeated(cursor, ">")?.and_then(|(count, element)| {
            let bits = element.bits()?.checked_mul(count.try_into().ok().filter(|&count| count > 0)?)?;
            Layout::new(Shape::Vector(count, element), bits.div_ceil(8).into(), alignments.exact('v', bits))
        })
    } else if let Some(bits) = cursor.keyword(integer_width) {
        Layout::new(Shape::Integer(bits), bits.div_ceil(8).into(), alignments.integer(bits))
    } else if let Some(format) = cursor.keyword(|word| FLOAT_FORMATS.meaning(word)) {
        Layout::new(Shape::Float(format), (format.width() / 8).into(), alignments.exact('f', format.width()))
    } else if cursor.word("a type")? == "ptr" {
        pointer(module, address_space(cursor)?)
    } else {
        None
    })
}

pub(super) fn pointer(module: &Module, space: Option<u32>) -> MaybeSized {
    let (layout, space) = (&module.data_layout, space.unwrap_or(0));
    let bits = layout.pointer_size(space);
    Layout::new(Shape::Pointer { bits, space }, bits.div_ceil(8).into(), layout.alignments.pointer(space))
}

/// `least_alignment` is `None` for a packed structure.
fn structure(fields: Vec<MaybeSized>, least_alignment: Option<u64>) -> MaybeSized {
    let (mut placed, mut end, mut alignment) = (Vec::new(), 0u64, least_alignment.unwrap_or(1));
    for field in fields {
        let field = field?;
        let field_alignment = least_alignment.map_or(1, |_| field.alignment);
        let offset = end.checked_next_multiple_of(field_alignment)?;
        end = offset.checked_add(field.size)?;
        alignment = alignment.max(field_alignment);
        placed.push((offset, field));
    }
    Layout::new(Shape::Struct(placed), end, alignment)
}
