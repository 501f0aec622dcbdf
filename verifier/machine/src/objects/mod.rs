//! Things that have addresses: globals, stack objects, constant pools and tables.
//!
//! Both sides share one set of objects. In a proof an address is a variable whose low bits are zero; in a concrete
//! run it is a fixed number.

mod contents;
mod linker;
mod stack;

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use mirtv_ir::{Constant, Function, Global, GlobalKind, Module, Name, Scope, StackId, StackObject, Symbol};
use mirtv_term::{Bits, Op, Term, Terms};
use rustc_hash::FxHashMap;

use crate::frame::local_offset;
use crate::promises::Named;
use crate::{Placement, Program, Result, Side, WaveFrame, unsupported};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum ObjectKey {
    /// Anything that the linker or loader places, by name.
    Global(Name),
    /// A stack object that both sides have, by its place in the output.
    Stack(StackId),
    /// A stack object that only one side has.
    Private(Side, StackId),
    /// The block in which the output has put its locals.
    Locals,
    /// Where the fixed stack objects are, at their offsets.
    Incoming,
    /// An entry of the constant pool, with its [`Function::rank_among_twins`].
    Pool(Constant, usize),
    /// A table entry that holds a global's address.
    Got(Name),
    /// The descriptor from which the system finds a thread-local variable.
    Descriptor(Name),
    /// A table entry that holds the address of that descriptor.
    DescriptorEntry(Name),
    /// A table entry that holds a thread-local variable's distance from the thread pointer.
    OffsetEntry(Name),
    /// Code, jump tables and the like, which are only ever pointed at.
    Label(Name),
    /// The high half of the addresses of an address space.
    Aperture(u32),
}

#[derive(Debug)]
pub struct Object<'a> {
    pub key: ObjectKey,
    /// How reports name it.
    pub name: String,
    /// In its own address space.
    pub address: Term<'a>,
    /// The aperture that it lies in, if any. Address 0 is as good as another there.
    aperture: Option<Term<'a>>,
    pub size: Option<u64>,
    pub alignment: u64,
    pub may_be_null: bool,
    /// Whether nothing can write to it.
    pub constant: bool,
    contents: Option<&'a Constant>,
}

/// Each pair of objects takes a fact. With fewer facts, less is proved.
const MOST_KEPT_APART: usize = 300;

/// Nothing in an aperture ends above this offset. Real ones hold far less, and LLVM relies on a clear sign bit.
const APERTURE_END: u64 = 0x7f00_0000;

/// In a concrete run, the aperture of address space 0. The others follow it.
const FIRST_APERTURE: u64 = 0x6000;

impl<'a> Object<'a> {
    /// The address at which its bytes are accessed.
    pub fn start(&self) -> Term<'a> {
        self.aperture.map_or(self.address, |high| self.address.concat(high))
    }

    /// A pointer to it: a wider one than its space has is [`Object::start`].
    fn pointer(&self, width: u32) -> Term<'a> {
        self.start().zext(width)
    }

    /// How far above its start `address` lies, which must be in the same aperture.
    pub fn offset_of(&self, address: Term<'a>) -> Term<'a> {
        (address.zext(self.address.width()) - self.address).zext(address.width())
    }

    pub fn is_stack(&self) -> bool {
        matches!(self.key, ObjectKey::Stack(_) | ObjectKey::Private(..) | ObjectKey::Locals)
    }

    pub fn is_private(&self) -> bool {
        matches!(self.key, ObjectKey::Private(..))
    }

    /// Whether `bytes` bytes at `offset` are known to lie within it.
    pub fn holds(&self, offset: i128, bytes: u64) -> bool {
        offset >= 0 && self.size.is_some_and(|size| offset + i128::from(bytes) <= size.into())
    }
}

/// Which of two equal terms to build. A proof is easier if both sides build the same, and no meaning depends on it.
#[derive(Clone, Copy, Default)]
pub struct Spelling {
    /// Shows in a value what is asserted of it.
    pub shows_assertions: bool,
    /// Builds what selected instructions build.
    pub as_selected: bool,
    /// Reads an aperture's field as that aperture, and not as memory.
    pub names_apertures: bool,
}

impl Spelling {
    fn for_pair(before: &Function, after: &Function) -> Spelling {
        let needs_aperture = |instruction| {
            let name = crate::name_of(instruction);
            name == "G_ADDRSPACE_CAST" || name.contains(".is.") || name.contains(".addrspacecast")
        };
        Spelling {
            shows_assertions: after.instructions().any(|found| found.opcode.starts_with("G_ASSERT_")),
            as_selected: after.selected,
            names_apertures: !after.selected && before.instructions().any(needs_aperture),
        }
    }
}

pub struct Objects<'a> {
    pub spelling: Spelling,
    terms: &'a Terms<'a>,
    placement: Placement,
    /// Whether each of the output's stack objects holds one of the input's.
    is_home: Vec<bool>,
    /// The stack pointer on entry, once a run of a pair with a [`Layout`](crate::Layout) has begun.
    top: Cell<Option<Term<'a>>>,
    /// If the pair has a layout, and is a wave's.
    pub wave_frame: Option<WaveFrame<'a>>,
    /// The output has put the locals in one block, and the input has not.
    gathers_locals: bool,
    functions: [&'a Function; 2],
    module_before: &'a Module,
    concrete: bool,
    all: RefCell<Vec<Rc<Object<'a>>>>,
    by_key: RefCell<FxHashMap<ObjectKey, Rc<Object<'a>>>>,
    by_address: RefCell<FxHashMap<Term<'a>, Rc<Object<'a>>>>,
}

impl<'a> Objects<'a> {
    pub fn of_pair(terms: &'a Terms<'a>, [before, after]: &[Program<'a>; 2], concrete: bool) -> Self {
        Objects::new(terms, before, after, concrete)
    }

    pub fn new(terms: &'a Terms<'a>, before: &Program<'a>, after: &Program<'a>, concrete: bool) -> Self {
        let has_block = |program: &Program| program.function.stack.iter().any(|object| local_offset(object).is_some());
        let (all, by_key, by_address, top) = Default::default();
        let mut is_home = vec![false; after.function.stack.len()];
        before.placement.homes.iter().flatten().for_each(|home| is_home[home.0 as usize] = true);
        Objects {
            spelling: Spelling::for_pair(before.function, after.function),
            terms,
            placement: before.placement.clone(),
            is_home,
            top,
            wave_frame: (before.wave_stack().zip(before.placement.layout))
                .map(|(stack, layout)| WaveFrame::new(terms, stack, layout, concrete)),
            gathers_locals: has_block(after) && !has_block(before),
            functions: [before.function, after.function],
            module_before: before.module,
            concrete,
            all,
            by_key,
            by_address,
        }
    }

    pub fn lays_out_frame(&self) -> bool {
        self.placement.layout.is_some()
    }

    pub fn terms(&self) -> &'a Terms<'a> {
        self.terms
    }

    pub fn is_concrete(&self) -> bool {
        self.concrete
    }

    pub fn all(&self) -> Vec<Rc<Object<'a>>> {
        self.all.borrow().clone()
    }

    /// Where a concrete run puts an object: far from the others and from small numbers. It depends only on the
    /// object, so that a solver can be told the same.
    pub fn concrete_address(&self, key: &ObjectKey, width: u32) -> Bits {
        use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
        let (region, slot) = match key {
            ObjectKey::Stack(id) => (0x70, id.0.into()),
            ObjectKey::Locals => (0x74, 0),
            ObjectKey::Private(Side::Before, id) => (0x74, u64::from(id.0) + 1),
            ObjectKey::Private(Side::After, id) => (0x78, id.0.into()),
            ObjectKey::Incoming => (0x7c, 0),
            ObjectKey::Aperture(space) => return Bits::new(width, (FIRST_APERTURE + u64::from(*space)).into()),
            _ => (0x50, BuildHasherDefault::<DefaultHasher>::default().hash_one(key)),
        };
        let (top, spacing) = if width >= 64 { (40, 24) } else { (width - 8, 14) };
        let slots = 1u64 << (top - spacing + if region == 0x50 { 4 } else { 2 });
        Bits::new(width, (region << top) + (u128::from(slot % slots) << spacing))
    }

    /// Whether a concrete address lies where stack objects are put.
    pub fn may_be_stack(&self, address: u64, width: u32) -> bool {
        let in_aperture = (FIRST_APERTURE..FIRST_APERTURE + 16).contains(&(address >> 32));
        let (address, width) = if in_aperture { (address & 0xffff_ffff, 32) } else { (address, width) };
        width >= 32 && (0x70..0x7c).contains(&(address >> if width >= 64 { 40 } else { width - 8 }))
    }

    /// A concrete address, for a report.
    pub fn describe(&self, address: Term<'a>) -> String {
        match self.resolve(address) {
            Some((object, 0)) => object.name.clone(),
            Some((object, offset)) => format!("{} + {offset}", object.name),
            None => format!("{:#x}", address.to_u64().unwrap_or(0)),
        }
    }

    /// Finds the object, or makes it from what `describe` fills in.
    fn object(&self, key: ObjectKey, width: u32, describe: impl FnOnce(&mut Object<'a>)) -> Term<'a> {
        if let Some(known) = self.by_key.borrow().get(&key) {
            return known.pointer(width);
        }
        let (name, address) = (String::new(), self.terms.zero(width));
        let mut object = Object {
            key,
            name,
            address,
            aperture: None,
            size: None,
            alignment: 1,
            may_be_null: false,
            constant: false,
            contents: None,
        };
        describe(&mut object);
        let (asked, width) = (width, if object.aperture.is_some() { 32 } else { width });
        // A private object's address stays a bare variable, so that it can be subtracted from a pointer into it.
        let zeros = if object.is_private() { 0 } else { object.alignment.max(1).ilog2().min(width - 1) };
        object.address = match self.concrete {
            true if !object.address.is_zero() => object.address,
            true => self.terms.constant(self.concrete_address(&object.key, width)),
            false => self.terms.var(width - zeros).zext(width).shl_by(zeros),
        };
        if let Some(size) = object.size.filter(|_| !self.concrete && !object.may_be_null) {
            self.terms.declare_region(object.start(), size, object.is_stack());
        }
        let object = Rc::new(object);
        self.by_key.borrow_mut().insert(object.key.clone(), object.clone());
        let variable = object.address.pieces().last();
        self.by_address
            .borrow_mut()
            .extend(variable.into_iter().chain([object.address, object.start()]).map(|term| (term, object.clone())));
        self.all.borrow_mut().push(object.clone());
        object.pointer(asked)
    }

    /// The high half of the addresses of `space`, which must have an aperture.
    pub fn aperture(&self, space: u32) -> Term<'a> {
        let is_new = !self.by_key.borrow().contains_key(&ObjectKey::Aperture(space));
        let high = self.object(ObjectKey::Aperture(space), 32, |object| {
            object.name = format!("the aperture of address space {space}");
        });
        if is_new && !self.concrete {
            self.terms.declare_aperture(high);
        }
        high
    }

    fn aperture_of(&self, program: &Program, space: u32) -> Option<Term<'a>> {
        program.model.isa.has_aperture(space).then(|| self.aperture(space))
    }

    /// The address of something that is only ever pointed at.
    pub fn label(&self, name: &str, width: u32) -> Term<'a> {
        self.object(ObjectKey::Label(name.into()), width, |object| object.name = name.into())
    }

    pub fn global(&self, program: &Program<'a>, name: &Name, width: u32) -> Term<'a> {
        let whole = width.max(program.model.isa.pointer_bits());
        self.object(ObjectKey::Global(name.clone()), whole, |object| {
            object.name = format!("@{name}");
            // What the output's module says of a global is no fact, unless the input's module lacks it.
            let global = [self.module_before, program.module].into_iter().find_map(|module| module.globals.get(name));
            object.may_be_null =
                global.is_none_or(|global| global.may_be_null || global.address_space != 0 && program.wave.is_none());
            object.aperture = global.and_then(|global| self.aperture_of(program, global.address_space));
            if let Some(global) = global.filter(|global| global.kind != GlobalKind::Alias) {
                let is_shifted = global.kind == GlobalKind::Function
                    && (program.module.data_layout.tags_functions || global.may_have_prefix());
                (object.size, object.alignment) = (global.size, if is_shifted { 1 } else { global.alignment });
                (object.constant, object.contents) = (global.constant, global.value.as_ref());
            }
        })
        .trunc(width)
    }

    pub fn address(&self, program: &Program<'a>, symbol: &Symbol, width: u32) -> Result<Term<'a>> {
        Ok(match symbol {
            Symbol::Global(name) => self.global(program, name, width),
            Symbol::External(own) | Symbol::Mc(own) => {
                let Some(name) = program.linked_name(symbol) else { return Ok(self.label(own, width)) };
                // The rules on how a global may be reached know it by its own name alone.
                let is_special = |it: &Global| it.scope == Scope::Module || it.thread_local || it.may_be_null;
                if program.module.globals.get(name).is_some_and(is_special) {
                    return unsupported("a symbol with the name of a private, weak or thread-local global");
                }
                self.global(program, &name.into(), width)
            }
            Symbol::Stack(id) => self.stack(program, *id, width)?,
            Symbol::Constant(index) => {
                let entry = program.constants[*index as usize];
                let Some(value) = &entry.value else { return unsupported("a target-specific constant pool entry") };
                self.object(ObjectKey::Pool(value.clone(), program.function.rank_among_twins(entry)), width, |object| {
                    object.name = format!("%const.{}", entry.number);
                    (object.size, object.alignment) = (Some(value.bytes.len() as u64), entry.alignment);
                    (object.constant, object.contents) = (true, Some(value));
                })
            }
            Symbol::JumpTable(index) => self.label(&format!("%jump-table.{index}"), width),
            Symbol::BlockAddress { function, block } => {
                self.label(&format!("blockaddress(@{function}, {block})"), width)
            }
            _ => return unsupported("target-index operands"),
        })
    }

    /// Whether what the output names is what the input does.
    pub fn is_same_symbol(&self, after: Named, before: Named) -> bool {
        let (ours, theirs) = match (after, before) {
            (Named::Symbol(&Symbol::Stack(ours)), Named::Symbol(&Symbol::Stack(theirs))) => (ours, theirs),
            (Named::Symbol(after), Named::Symbol(before)) => return after == before,
            (Named::Value(after), Named::Value(before)) => {
                let renaming = self.placement.renamed.iter().find(|[old, _]| old == before);
                return after == renaming.map_or(before, |[_, new]| new);
            }
            _ => return false,
        };
        let [fixed, their_fixed] = [(1, ours), (0, theirs)].map(|(side, id)| {
            let object: &StackObject = &self.functions[side].stack[id.0 as usize];
            object.fixed.then_some(object.offset)
        });
        self.home(Side::Before, theirs) == Some(ours) || fixed.is_some() && fixed == their_fixed
    }

    /// Whether `address` visibly lies in the object that `symbol` names.
    pub fn lies_in(&self, program: &Program<'a>, address: Term<'a>, symbol: &Symbol) -> bool {
        let Some(object) = self.summand(address).or_else(|| Some(self.resolve(address)?.0)) else { return false };
        match (symbol, &object.key) {
            (Symbol::Global(name), ObjectKey::Global(own)) => name == own,
            (Symbol::Stack(id), ObjectKey::Incoming) => program.function.stack[id.0 as usize].fixed,
            (Symbol::Stack(id), key) => self.stack_key(program.side, *id) == *key,
            _ => false,
        }
    }

    /// The object that `address` visibly points into or near, and how far from its start.
    pub fn resolve(&self, address: Term<'a>) -> Option<(Rc<Object<'a>>, i128)> {
        if self.concrete {
            let inside = |object: &Rc<Object<'a>>| {
                let start = if address.width() == object.address.width() { object.address } else { object.start() };
                let offset = i128::from(address.to_u64()?) - i128::from(start.to_u64()?);
                object.holds(offset, 1).then(|| (object.clone(), offset))
            };
            // Most accesses are to an object's start, and a search takes as long as there are objects.
            let all = self.all.borrow();
            let at_start =
                self.by_address.borrow().get(&address).filter(|_| all.len() > MOST_KEPT_APART).and_then(inside);
            return at_start.or_else(|| all.iter().find_map(inside));
        }
        let (base, offset) = address.place();
        Some((self.by_address.borrow().get(&base)?.clone(), offset.to_i128()))
    }

    /// The object whose address is one of the terms that `address` is a sum of.
    pub fn summand(&self, address: Term<'a>) -> Option<Rc<Object<'a>>> {
        fn find<'a>(
            objects: &FxHashMap<Term<'a>, Rc<Object<'a>>>,
            term: Term<'a>,
            depth: u32,
        ) -> Option<Rc<Object<'a>>> {
            let inner = if term.op() == Op::Add && depth > 0 { term.args() } else { &[] };
            objects.get(&term).cloned().or_else(|| inner.iter().find_map(|&arg| find(objects, arg, depth - 1)))
        }
        let aperture = address.aperture();
        let pointer = if aperture.is_some() { address.trunc(32) } else { address };
        find(&self.by_address.borrow(), pointer, 3).filter(|object| object.aperture == aperture)
    }

    /// The objects whose addresses, or the variables in them, are among `terms`.
    pub fn among(&self, terms: impl IntoIterator<Item = Term<'a>>) -> Vec<Rc<Object<'a>>> {
        let by_address = self.by_address.borrow();
        let mut found: Vec<_> = terms.into_iter().filter_map(|term| by_address.get(&term).cloned()).collect();
        found.sort_by_key(|object| object.address.id());
        found.dedup_by_key(|object| object.address);
        found
    }

    /// What always holds of the addresses of `objects`: none is null or wraps, and apertures and those with sizes are apart.
    pub fn facts(&self, objects: &[Rc<Object<'a>>]) -> Vec<Term<'a>> {
        let mut facts = Vec::new();
        for (index, object) in objects.iter().enumerate() {
            let (address, size) = (object.address, object.size.unwrap_or(0));
            if object.aperture.is_some() {
                facts.extend(APERTURE_END.checked_sub(size).map(|last| address.ule(address.like(last))));
            } else if !object.may_be_null {
                facts.push(address.nonzero() & address.ule(!address.like(size)));
            }
            if object.is_private() {
                facts.push((address & address.like(object.alignment.max(1) - 1)).equals_zero());
            }
            let alike = |other: &&Rc<Object>| {
                (other.address.width(), other.aperture.map(Term::id))
                    == (address.width(), object.aperture.map(Term::id))
            };
            for other in objects[..index].iter().filter(|other| index < MOST_KEPT_APART && alike(other)) {
                if let (ObjectKey::Aperture(_), ObjectKey::Aperture(_)) = (&object.key, &other.key) {
                    facts.push(address.differs(other.address));
                }
                // The linker may merge constants, and two declarations may name one thing.
                if let (Some(ours), Some(theirs), true) =
                    (object.size, other.size, object.is_stack() || other.is_stack())
                {
                    let clear = |from: Term<'a>, to: Term<'a>, size: u64| from.like(size).ule(to - from);
                    facts.push(clear(address, other.address, ours) & clear(other.address, address, theirs));
                }
            }
        }
        facts
    }
}
