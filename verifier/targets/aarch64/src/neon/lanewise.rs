//! Executing one member of a [`Family`].

use mirtv_arm_family::simd::Shape;
use mirtv_arm_family::simd::lanewise::each_lane;
use mirtv_machine::{Lane, Result, Step, Value};

use super::family::Family;
use super::form_text::FormText;
use super::operands::{constant, define, first_input, is_generic, read, shape_of};
use super::variant::{Place, Variant};

/// One variant of a family, at one size.
#[derive(Clone, Copy)]
pub struct Layout {
    pub family: &'static Family,
    pub variant: &'static Variant,
    pub arrangement: Shape,
}

impl Layout {
    fn result(self) -> Place {
        self.variant.result.place(self.arrangement)
    }

    fn inputs(self) -> impl Iterator<Item = Place> {
        let accumulator = self.family.accumulates.then(|| self.result());
        accumulator.into_iter().chain(self.variant.inputs.iter().map(move |role| role.place(self.arrangement)))
    }

    pub fn form(self) -> FormText {
        let multiplies = self.variant.suffix.is_some_and(|it| it.ends_with("_indexed") || it == "lane<f>");
        let add = |form: FormText, place| match place {
            Place::Vector(shape) | Place::Groups(shape, _) => form.vector(shape),
            Place::Upper(shape) => form.vector(Shape::filling(128, shape.bits)),
            Place::Lower(shape) => form.vector(Shape::filling(64, shape.bits)),
            Place::General(bits) => form.general(bits),
            Place::Pair(shape) => form.vector(shape).vector(shape),
            Place::Element { group, count } if multiplies && group.width() == 16 => {
                form.low_vector().immediate(0..count)
            }
            Place::Element { group, count } => form.vector(Shape::filling(128, group.bits)).immediate(0..count),
            Place::Zero(_) => form,
            Place::Amount(least, most) => form.immediate(least..most + 1),
        };
        let kept = matches!(self.result(), Place::Upper(_)).then(|| self.result());
        let result = add(FormText::new(self.family.reads_floats()), self.result()).word("=");
        let tie = (kept.is_some() || self.family.accumulates).then_some(0);
        kept.into_iter().chain(self.inputs()).fold(result.tie(tie), add)
    }

    /// Whether a generic opcode has the operands of this layout. A lane of 128 bits may have any type.
    pub fn fits_types(self, cx: &Step) -> bool {
        let has = |index, shape: Shape| {
            shape_of(cx, index).is_ok_and(|own| own == shape || shape.bits == 128 && own.width() == 128)
        };
        let mut next = first_input(cx);
        let mut fits = |place| {
            let at = next;
            next += operand_count(place);
            match place {
                Place::Vector(_) | Place::Groups(..) | Place::General(_) => has(at, place.shape()),
                Place::Pair(shape) => has(at, shape) && has(at + 1, shape),
                Place::Element { group, .. } => shape_of(cx, at).is_ok_and(|own| own.bits == group.bits),
                Place::Amount(..) | Place::Zero(_) => true,
                Place::Upper(_) | Place::Lower(_) => false,
            }
        };
        let result_fits = !matches!(self.result(), Place::Upper(_)) && has(0, self.result().shape());
        result_fits && cx.instruction.defs == 1 && self.inputs().all(&mut fits) && next == cx.explicit_operands()
    }

    pub fn run(self, cx: &mut Step, signed: bool) -> Result<()> {
        let (shape, mut next) = (self.result().shape(), first_input(cx));
        let mut parts = Vec::new();
        if let Place::Upper(_) = self.result() {
            parts.push(read(cx, next, 128)?.extract(0, 64));
            next += 1;
        }
        let mut inputs = Vec::new();
        for place in self.inputs() {
            inputs.push(read_lanes(cx, next, place, shape.lanes as usize)?);
            next += operand_count(place);
        }
        parts.push(each_lane(cx, &inputs, shape, signed, self.family.compute));
        define(cx, 0, Value::concat(&parts))
    }
}

fn operand_count(place: Place) -> usize {
    match place {
        Place::Zero(_) => 0,
        Place::Pair(_) | Place::Element { .. } => 2,
        _ => 1,
    }
}

/// The lanes of the input that begins at operand `index`. What all `results` lanes share is repeated for each.
fn read_lanes<'a>(cx: &mut Step<'_, 'a>, index: usize, place: Place, results: usize) -> Result<Vec<Lane<'a>>> {
    let (value, copies) = match place {
        Place::Vector(shape) => (read(cx, index, shape.width())?, 1),
        Place::Groups(shape, size) => {
            let (lanes, copies) =
                (read(cx, index, shape.width())?.lanes(shape.bits), results as u32 * size / shape.lanes);
            return Ok(lanes.chunks(size as usize).flat_map(|group| group.repeat(copies as usize)).collect());
        }
        Place::Lower(_) => (read(cx, index, 64)?.extract(0, 32), 1),
        Place::Upper(_) => (read(cx, index, 128)?.extract(64, 64), 1),
        Place::Pair(shape) => {
            (Value::concat(&[read(cx, index, shape.width())?, read(cx, index + 1, shape.width())?]), 1)
        }
        Place::General(bits) => (read(cx, index, bits)?, results),
        Place::Element { group, count } => {
            let width = if is_generic(cx) { cx.width(index)? } else { 128 };
            let at = constant(cx, index + 1, 0..count.min(width / group.width()))?;
            (read(cx, index, width)?.extract(at * group.width(), group.width()), results)
        }
        Place::Zero(bits) => (cx.terms.zero(bits).into(), results),
        Place::Amount(least, most) => (cx.terms.int(8, constant(cx, index, least..most + 1)?).into(), results),
    };
    Ok(value.lanes(place.shape().bits).repeat(copies))
}
