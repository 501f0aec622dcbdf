//! Lists every term of depth two over some variables and constants.

use mirtv_term::{Op, Term, Terms};
use rustc_hash::FxHashSet;
use smallvec::{SmallVec, smallvec};

use super::columns::mask;

/// Up to this width there is every constant, every slice and every input.
const SMALL: u32 = 4;
pub const SAME_WIDTH: [Op; 10] =
    [Op::And, Op::Or, Op::Xor, Op::Add, Op::Mul, Op::UDiv, Op::SDiv, Op::Shl, Op::LShr, Op::AShr];
pub const COMPARISONS: [Op; 3] = [Op::Eq, Op::Ult, Op::Slt];

/// The terms over two variables of one width, a truth value, and constants.
#[derive(Clone, Copy, Debug)]
pub struct Universe {
    pub width: u32,
    /// How many operands of one operation may be more than a variable or a constant. None has more than 3.
    pub compound_operands: usize,
    /// Whether a wide one has every power of two, or only three.
    pub has_every_power: bool,
}

/// One operation, not yet simplified.
#[derive(Clone, Debug)]
pub struct Step<'a> {
    pub op: Op,
    pub width: u32,
    pub args: SmallVec<[Term<'a>; 3]>,
}

impl<'a> Step<'a> {
    pub fn simplified(&self) -> Term<'a> {
        self.args[0].terms().build(self.op, self.width, &self.args)
    }

    pub fn bare(&self) -> Term<'a> {
        self.args[0].terms().node(self.op, self.width, &self.args)
    }

    /// Whether no rule applied.
    pub fn is(&self, term: Term<'a>) -> bool {
        (term.op(), term.width(), term.args()) == (self.op, self.width, &self.args[..])
    }
}

/// The operands of a universe's operations, filed by width.
pub struct Operands<'a> {
    universe: Universe,
    pub variables: [Term<'a>; 3],
    leaves: Vec<Vec<Term<'a>>>,
    compounds: Vec<Vec<Term<'a>>>,
}

impl Universe {
    fn widths(self) -> Vec<u32> {
        if self.width <= SMALL { (1..=self.width).collect() } else { vec![1, self.width / 2, self.width] }
    }

    pub fn constants(self, width: u32) -> Vec<u64> {
        if self.width <= SMALL {
            return (0..1 << width).collect();
        }
        let (least, is_edge) =
            (1 << (width - 1), |power: &u32| [1, width / 2, width.saturating_sub(2)].contains(power));
        let powers = (0..width).filter(|power| self.has_every_power || is_edge(power)).map(|power| 1 << power);
        let edges = [0, 1, u64::MAX, least, least - 1, least + 1, width.into(), (width - 1).into()];
        let mut constants: Vec<_> = edges.into_iter().chain(powers).map(|value| value & mask(width)).collect();
        constants.sort_unstable();
        constants.dedup();
        constants
    }

    /// Values for the variables: all of them, or else each pair of edges.
    pub fn inputs(self) -> Vec<[u64; 3]> {
        let mut values = Universe { has_every_power: false, ..self }.constants(self.width);
        if self.width > SMALL {
            let half = mask(self.width / 2);
            let others = [u64::MAX - 1, half, half >> 1, half ^ half >> 1, !(half >> 1), 0x9e37_79b9_7f4a_7c15];
            values.extend(others.map(|value| value & mask(self.width)));
        }
        let pairs = values.iter().flat_map(|&a| values.iter().map(move |&b| (a, b)));
        pairs.flat_map(|(a, b)| [[a, b, 0], [a, b, 1]]).collect()
    }
}

impl<'a> Operands<'a> {
    /// Only variables and constants, so that steps have depth one.
    pub fn leaves(terms: &'a Terms<'a>, universe: Universe) -> Self {
        let variables = [universe.width, universe.width, 1].map(|width| terms.var(width));
        let mut leaves = vec![Vec::new(); 65];
        variables.iter().for_each(|variable| leaves[variable.width() as usize].push(*variable));
        for width in universe.widths() {
            leaves[width as usize].extend(universe.constants(width).into_iter().map(|value| terms.int(width, value)));
        }
        Operands { universe, variables, leaves, compounds: vec![Vec::new(); 65] }
    }

    /// Adds each term of depth one, and the deeper ones that some rule looks for.
    pub fn deepened(mut self) -> Self {
        let mut compounds = self.shapes();
        self.all().for_each(|leaf| self.steps_from(leaf, &mut |step| compounds.push(step.simplified())));
        let mut seen = FxHashSet::default();
        for term in compounds.into_iter().filter(|term| !term.args().is_empty() && seen.insert(*term)) {
            self.compounds[term.width() as usize].push(term);
        }
        self
    }

    fn shapes(&self) -> Vec<Term<'a>> {
        let ([a, b, c], width) = (self.variables, self.universe.width);
        let one_or_least = c.select(a.like(1), a.like(1u64 << (width - 1)));
        let mut shapes = vec![a - b, b - a, a.equals_zero().select(a.like(-1), one_or_least), c.zext(width)];
        let narrower = if width <= SMALL { (1..width).collect() } else { vec![width / 4, width / 2] };
        for narrow in narrower {
            shapes.extend(
                [a, b].into_iter().flat_map(|it| [true, false].map(|signed| it.trunc(narrow).extend(width, signed))),
            );
        }
        if width == 1 {
            let literals = [a, b, c, !a, !b, !c];
            shapes.extend(literals.iter().flat_map(|&x| literals.iter().flat_map(move |&y| [x & y, !(x & y)])));
        }
        shapes
    }

    pub fn all(&self) -> impl Iterator<Item = Term<'a>> {
        self.leaves.iter().chain(&self.compounds).flatten().copied()
    }

    /// Those of this width that may stand beside `others`.
    pub fn beside(&self, others: &[Term<'a>], width: u32) -> impl Iterator<Item = Term<'a>> + use<'_, 'a> {
        let has_room = others.iter().filter(|other| !other.args().is_empty()).count() < self.universe.compound_operands;
        let compounds = if has_room { &self.compounds[width as usize][..] } else { &[] };
        self.leaves[width as usize].iter().chain(compounds).copied()
    }

    /// Each step whose first operand, or whose first arm, is `a`.
    pub fn steps_from(&self, a: Term<'a>, visit: &mut dyn FnMut(Step<'a>)) {
        let (width, widths) = (a.width(), self.universe.widths());
        let mut step = |op, width, args| visit(Step { op, width, args });
        [Op::Not, Op::Neg].into_iter().for_each(|op| step(op, width, smallvec![a]));
        for b in self.beside(&[a], width) {
            SAME_WIDTH.into_iter().for_each(|op| step(op, width, smallvec![a, b]));
            COMPARISONS.into_iter().for_each(|op| step(op, 1, smallvec![a, b]));
            self.beside(&[a, b], 1).for_each(|condition| step(Op::Ite, width, smallvec![condition, a, b]));
            if a.args().is_empty() && b.args().is_empty() {
                (0..4).for_each(|flag| step(Op::Extract(flag), 1, smallvec![a.flags_of_subtracting(b)]));
            }
        }
        for &other in &widths {
            if other < width {
                let is_edge = |low: &u32| width <= SMALL || [0, 1, width / 2, width - other].contains(low);
                (0..=width - other).filter(is_edge).for_each(|low| step(Op::Extract(low), other, smallvec![a]));
            } else if width == 1 && other > 1 {
                step(Op::Repeat, other, smallvec![a]);
            }
            if widths.contains(&(width + other)) {
                self.beside(&[a], other).for_each(|high| step(Op::Concat, width + other, smallvec![a, high]));
            }
        }
    }
}
