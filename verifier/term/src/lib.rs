//! Hash-consed terms over bit-vectors and byte arrays.
//!
//! A truth value is a term of width 1, a float is its bits, and a memory is a term of width 0. Terms are simplified
//! as they are built, so that two ways of writing one computation mostly end as the same node, and `==` on terms asks
//! exactly that. Every operation is total.

mod arithmetic;
mod bits;
mod compare;
mod derived;
mod eval;
mod float;
mod float_eval;
#[cfg(test)]
mod float_tests;
pub mod grow;
mod logic;
mod memory;
mod rebuild;
mod record;
pub mod samples;
mod slices;
pub mod stack;

use std::cell::{Cell, RefCell};
use std::fmt;
use std::hash::{Hash, Hasher};

use rustc_hash::FxHashMap;
use typed_arena::Arena;

pub use bits::Bits;
pub use eval::{Evaluator, Valuation, apply};
pub use float::{FloatFormat, FloatOp, Rounding};
pub use rebuild::{Rewriter, substitute, walk};

/// The width of a memory.
pub const MEMORY: u32 = 0;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Op {
    Const,
    /// Numbered in order of creation.
    Var(u32),
    /// An uninterpreted function, by a hash of its name.
    Apply(u64),
    Not,
    And,
    /// Wider than one bit only: a disjunction of truth values is a negated conjunction.
    Or,
    Xor,
    Neg,
    Add,
    Mul,
    /// Zero for a zero divisor.
    UDiv,
    /// Zero for a zero divisor; wraps on overflow.
    SDiv,
    /// Shifts by the width or more leave only zeros, or only sign bits.
    Shl,
    LShr,
    AShr,
    /// Two or more pieces, the lowest first.
    Concat,
    /// The bits from this position upwards.
    Extract(u32),
    /// Copies of one bit.
    Repeat,
    Eq,
    Ult,
    Slt,
    /// The N, Z, C and V flags of a subtraction, from bit 3 down.
    Flags,
    Ite,
    Float(FloatOp),
    /// `[result, wish, operands…]`: see [`Term::with_nan`].
    PickNan,
    /// The memory that holds zero everywhere.
    Zeros,
    /// `[memory, address]`, little-endian.
    Load,
    /// `[memory, address, value]`.
    Store,
    /// `[memory, address, length, byte]`.
    Fill,
    /// `[memory, address, length, source memory, source address]`.
    Copy,
}

pub struct Node<'a> {
    terms: &'a Terms<'a>,
    op: Op,
    width: u32,
    id: u32,
    epoch: u32,
    has_choice: bool,
    args: &'a [Term<'a>],
    value: Option<&'a Bits>,
}

#[derive(Clone, Copy)]
pub struct Term<'a>(&'a Node<'a>);

type Key<'k, 'a> = (Op, u32, &'k [Term<'a>]);

/// Owns the terms of one problem.
#[derive(Default)]
pub struct Terms<'a> {
    nodes: Arena<Node<'a>>,
    args: Arena<Term<'a>>,
    values: Arena<Bits>,
    table: RefCell<FxHashMap<Key<'a, 'a>, Term<'a>>>,
    constants: RefCell<FxHashMap<&'a Bits, Term<'a>>>,
    /// Slices that were pushed into their operands, so that each is worked out once.
    slices: RefCell<FxHashMap<(Term<'a>, u32, u32), Term<'a>>>,
    /// See [`Terms::declare_region`].
    regions: RefCell<FxHashMap<Term<'a>, (u64, bool)>>,
    /// See [`Terms::declare_aperture`].
    apertures: RefCell<Vec<Term<'a>>>,
    count: Cell<u32>,
    vars: Cell<u32>,
    record: Option<RefCell<record::Record<'a>>>,
}

impl<'a> Terms<'a> {
    /// How many nodes exist. Each term's [`Term::id`] is below this, and above those of its arguments.
    pub fn count(&self) -> u32 {
        self.count.get()
    }

    fn add(&'a self, op: Op, width: u32, args: &'a [Term<'a>], value: Option<&'a Bits>) -> Term<'a> {
        let id = self.count.replace(self.count.get() + 1);
        let epoch = args.iter().fold(0, |latest, arg| latest.max(arg.epoch()));
        let has_choice = args.iter().any(|arg| arg.has_choice());
        Term(self.nodes.alloc(Node { terms: self, op, width, id, epoch, has_choice, args, value }))
    }

    /// The node exactly as given, or its value if every argument is a constant.
    pub fn node(&'a self, op: Op, width: u32, args: &[Term<'a>]) -> Term<'a> {
        if !matches!(op, Op::Apply(_) | Op::Zeros) && args.iter().all(|arg| arg.op() == Op::Const) {
            let values: smallvec::SmallVec<[Bits; 3]> = args.iter().filter_map(|arg| arg.value().cloned()).collect();
            return self.constant(eval::apply(op, width, &values));
        }
        let table = self.table.borrow();
        let shorter: &FxHashMap<Key<'_, 'a>, Term<'a>> = &table;
        if let Some(&known) = shorter.get(&(op, width, args)) {
            return known;
        }
        drop(table);
        let args = &*self.args.alloc_extend(args.iter().copied());
        let term = self.add(op, width, args, None);
        self.table.borrow_mut().insert((op, width, args), term);
        term
    }

    pub fn constant(&'a self, value: Bits) -> Term<'a> {
        assert_ne!(value.width(), 0, "a constant of no bits");
        if let Some(&known) = self.constants.borrow().get(&value) {
            return known;
        }
        let value = &*self.values.alloc(value);
        let term = self.add(Op::Const, value.width(), &[], Some(value));
        self.constants.borrow_mut().insert(value, term);
        term
    }

    /// `value`, sign-extended or truncated to `width`.
    pub fn int(&'a self, width: u32, value: impl Into<i128>) -> Term<'a> {
        self.constant(Bits::signed(width, value.into()))
    }

    pub fn zero(&'a self, width: u32) -> Term<'a> {
        self.constant(Bits::zero(width))
    }

    pub fn ones(&'a self, width: u32) -> Term<'a> {
        self.constant(Bits::ones(width))
    }

    pub fn truth(&'a self, value: bool) -> Term<'a> {
        self.constant(value.into())
    }

    /// A new variable, which is a memory if `width` is [`MEMORY`].
    pub fn var(&'a self, width: u32) -> Term<'a> {
        self.marked_var(width, 0, false)
    }

    /// A new variable with the marks that [`Term::epoch`] and [`Term::has_choice`] keep track of.
    pub fn marked_var(&'a self, width: u32, epoch: u32, has_choice: bool) -> Term<'a> {
        let op = Op::Var(self.vars.replace(self.vars.get() + 1));
        let id = self.count.replace(self.count.get() + 1);
        Term(self.nodes.alloc(Node { terms: self, op, width, id, epoch, has_choice, args: &[], value: None }))
    }

    /// An uninterpreted function of `args`.
    pub fn apply(&'a self, name: &str, width: u32, args: &[Term<'a>]) -> Term<'a> {
        let mut hasher = std::hash::DefaultHasher::new();
        (name, width, args.iter().map(|arg| arg.width()).collect::<Vec<_>>()).hash(&mut hasher);
        self.node(Op::Apply(hasher.finish()), width, args)
    }

    pub fn all(&'a self, conditions: impl IntoIterator<Item = Term<'a>>) -> Term<'a> {
        conditions.into_iter().reduce(|a, b| a & b).unwrap_or_else(|| self.truth(true))
    }

    pub fn any(&'a self, conditions: impl IntoIterator<Item = Term<'a>>) -> Term<'a> {
        conditions.into_iter().reduce(|a, b| a | b).unwrap_or_else(|| self.truth(false))
    }
}

impl<'a> Term<'a> {
    pub fn terms(self) -> &'a Terms<'a> {
        self.0.terms
    }

    pub fn op(self) -> Op {
        self.0.op
    }

    pub fn width(self) -> u32 {
        self.0.width
    }

    pub fn id(self) -> u32 {
        self.0.id
    }

    pub fn args(self) -> &'a [Term<'a>] {
        self.0.args
    }

    pub fn arg(self, index: usize) -> Term<'a> {
        self.0.args[index]
    }

    /// The value of a constant.
    pub fn value(self) -> Option<&'a Bits> {
        self.0.value
    }

    pub fn to_u64(self) -> Option<u64> {
        self.value()?.to_u64()
    }

    pub fn is_const(self) -> bool {
        self.0.value.is_some()
    }

    /// Whether this is the constant zero, which is also `false`.
    pub fn is_zero(self) -> bool {
        self.value().is_some_and(Bits::is_zero)
    }

    /// Whether this is the constant with every bit set, which is also `true`.
    pub fn is_ones(self) -> bool {
        self.value().is_some_and(Bits::is_ones)
    }

    pub fn is_var(self) -> bool {
        matches!(self.op(), Op::Var(_))
    }

    /// Whether a variable that is marked as a choice occurs in it.
    pub fn has_choice(self) -> bool {
        self.0.has_choice
    }

    /// The latest epoch that any of its variables is marked with.
    pub fn epoch(self) -> u32 {
        self.0.epoch
    }

    /// A constant of the same width.
    pub fn like(self, value: impl Into<i128>) -> Term<'a> {
        self.terms().int(self.width(), value)
    }

    fn is(self, op: Op) -> bool {
        self.op() == op
    }

    /// The only argument, if this is the unary operation `op`.
    fn under(self, op: Op) -> Option<Term<'a>> {
        self.is(op).then(|| self.arg(0))
    }

    fn unary(self, op: Op) -> Term<'a> {
        self.terms().node(op, self.width(), &[self])
    }

    fn binary(self, op: Op, other: Term<'a>) -> Term<'a> {
        self.terms().node(op, self.width(), &[self, other])
    }

    /// The order of a commutative operation's arguments: by age, with a constant last.
    fn sorted(self, other: Term<'a>) -> (Term<'a>, Term<'a>) {
        assert_eq!(self.width(), other.width(), "operands of different widths");
        if (self.is_const(), self.id()) <= (other.is_const(), other.id()) { (self, other) } else { (other, self) }
    }
}

impl PartialEq for Term<'_> {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self.0, other.0)
    }
}

impl Eq for Term<'_> {}

impl Hash for Term<'_> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        state.write_u32(self.id());
    }
}

/// An s-expression, cut off at the depth that the format's precision gives (6 by default).
impl fmt::Debug for Term<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let depth = f.precision().unwrap_or(6);
        match (self.op(), self.value()) {
            (_, Some(value)) => write!(f, "{value:?}"),
            (Op::Var(number), _) => write!(f, "{}{number}:{}", if self.has_choice() { '?' } else { 'v' }, self.width()),
            _ if depth == 0 => write!(f, "#{}", self.id()),
            (op, _) => {
                write!(f, "({op:?}:{}", self.width())?;
                self.args().iter().try_for_each(|arg| write!(f, " {arg:.*?}", depth - 1))?;
                write!(f, ")")
            }
        }
    }
}
