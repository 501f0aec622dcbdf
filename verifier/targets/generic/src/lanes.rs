//! Applying an operation to each lane, with the checks of types that keep ill-formed MIR away from the terms.
//!
//! A scalar is a vector of one lane. An instruction's *inputs* are the operands that follow its results and the name
//! of its intrinsic or predicate, if it has one.

use mirtv_ir::{Operand, Type};
use mirtv_machine::{Booleans, Lane, Result, Step, Value, malformed};
use mirtv_term::Term;

pub type Unary = for<'a> fn(Term<'a>) -> Term<'a>;
pub type Binary = for<'a> fn(Term<'a>, Term<'a>) -> Term<'a>;

/// Refuses the instruction unless its types are as `fit` says they must be.
pub fn require(cx: &Step, fit: bool) -> Result<()> {
    if fit { Ok(()) } else { malformed(format!("the types of {} do not fit", cx.instruction.opcode)) }
}

pub fn lane_bits(cx: &Step, index: usize) -> Result<u32> {
    Ok(cx.ty(index)?.element().bits())
}

pub fn lane_count(cx: &Step, index: usize) -> Result<u32> {
    Ok(cx.ty(index)?.lanes())
}

/// Requires these operands to have the same lanes as operand `model`.
pub fn same_types(cx: &Step, model: usize, others: impl IntoIterator<Item = usize>) -> Result<()> {
    let shape = |index| cx.ty(index).map(|ty| (ty.lanes(), ty.element().bits()));
    let expected = shape(model)?;
    others.into_iter().try_for_each(|index| require(cx, shape(index)? == expected))
}

pub fn first_input(cx: &Step) -> usize {
    let results = cx.instruction.defs;
    let named = matches!(cx.instruction.operands.get(results), Some(Operand::Intrinsic(_) | Operand::Predicate(_)));
    results + usize::from(named)
}

/// An operand that must not be a vector.
pub fn scalar<'a>(cx: &mut Step<'_, 'a>, index: usize) -> Result<Lane<'a>> {
    require(cx, lane_count(cx, index)? == 1)?;
    Ok(cx.value(index)?.as_lane())
}

/// Defines `R` results from `N` inputs, lane by lane. `compute` decides what is poison.
pub fn each_lane<'s, 'a, const N: usize, const R: usize>(
    cx: &mut Step<'s, 'a>,
    mut compute: impl FnMut(&mut Step<'s, 'a>, [Lane<'a>; N]) -> Result<[Lane<'a>; R]>,
) -> Result<()> {
    let (first, count) = (first_input(cx), lane_count(cx, 0)?);
    require(cx, cx.instruction.defs == R)?;
    for index in (1..R).chain(first..first + N) {
        require(cx, lane_count(cx, index)? == count)?;
    }
    let inputs = (first..first + N).map(|index| cx.lanes(index)).collect::<Result<Vec<_>>>()?;
    let results = (0..count as usize)
        .map(|lane| compute(cx, std::array::from_fn(|input| inputs[input][lane])))
        .collect::<Result<Vec<_>>>()?;
    (0..R).try_for_each(|index| cx.define_lanes(index, results.iter().map(|lanes| lanes[index])))
}

pub fn any_poison<'a>(lanes: &[Lane<'a>]) -> Term<'a> {
    lanes[0].bits.terms().any(lanes.iter().map(|lane| lane.poison))
}

/// Defines one result, each lane of which is poison if an input's is, or if `compute` says so.
pub fn map_lanes<'s, 'a, const N: usize, L: Into<Lane<'a>>>(
    cx: &mut Step<'s, 'a>,
    mut compute: impl FnMut(&mut Step<'s, 'a>, [Term<'a>; N]) -> L,
) -> Result<()> {
    each_lane(cx, |cx, lanes| Ok([compute(cx, lanes.map(|lane| lane.bits)).into().poison_if(any_poison(&lanes))]))
}

/// As [`map_lanes`], where the inputs have the type of the result.
pub fn map_uniform<'s, 'a, const N: usize, L: Into<Lane<'a>>>(
    cx: &mut Step<'s, 'a>,
    compute: impl FnMut(&mut Step<'s, 'a>, [Term<'a>; N]) -> L,
) -> Result<()> {
    same_types(cx, 0, (first_input(cx)..).take(N))?;
    map_lanes(cx, compute)
}

/// The same bits, with each lane of `bits` bits poison as a whole if any of it is.
pub fn spread_poison(value: Value<'_>, bits: u32) -> Value<'_> {
    if value.poison.is_zero() {
        return value;
    }
    let poison = value.poison.lanes(bits).map(|lane| lane.nonzero().repeat(bits));
    Value { bits: value.bits, poison: value.bits.terms().concat(poison) }
}

/// `value`, all of it poison if `condition` holds.
pub fn poison_if<'a>(value: Value<'a>, condition: Term<'a>) -> Value<'a> {
    Value { bits: value.bits, poison: value.poison | condition.repeat(value.width()) }
}

/// Defines a result from bits that were moved as a whole, and are now read in the lanes of its type.
pub fn define_moved<'a>(cx: &mut Step<'_, 'a>, index: usize, value: Value<'a>) -> Result<()> {
    require(cx, cx.width(index)? == value.width())?;
    cx.define_value(index, spread_poison(value, lane_bits(cx, index)?))
}

/// How the target spells truth values in the lanes of one type.
#[derive(Clone, Copy)]
pub struct Boolean {
    bits: u32,
    all_ones: bool,
}

impl Boolean {
    pub fn of_operand(cx: &Step, index: usize) -> Result<Boolean> {
        let ty = cx.ty(index)?;
        let contents = cx.program.model.isa.booleans(matches!(ty, Type::Vector { .. }));
        Ok(Boolean { bits: ty.element().bits(), all_ones: contents == Booleans::ZeroOrAllOnes })
    }

    pub fn write(self, truth: Term<'_>) -> Term<'_> {
        truth.extend(self.bits, self.all_ones)
    }

    /// The lowest bit, which is poison unless the others agree with it.
    pub fn read(self, lane: Lane<'_>) -> Lane<'_> {
        let truth = lane.map(|bits| bits.bit(0));
        truth.poison_if(lane.bits.differs(self.write(truth.bits)))
    }
}

/// The truth value in each lane of an operand.
pub fn conditions<'a>(cx: &mut Step<'_, 'a>, index: usize) -> Result<Vec<Lane<'a>>> {
    let boolean = Boolean::of_operand(cx, index)?;
    Ok(cx.lanes(index)?.into_iter().map(|lane| boolean.read(lane)).collect())
}

/// Whether `value`, read as unsigned, is `limit` or more.
pub fn at_least(value: Term<'_>, limit: u32) -> Term<'_> {
    let wide = value.zext(value.width().max(u32::BITS - limit.leading_zeros()));
    !wide.ult(wide.like(limit))
}
