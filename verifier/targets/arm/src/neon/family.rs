//! A family is one operation on lanes, with all the instructions that perform it. A scalar is a vector of one lane.

use mirtv_arm_family::float::flushed;
use mirtv_arm_family::simd::Shape;
use mirtv_arm_family::simd::lanewise::{Compute, each_lane};
use mirtv_arm_family::simd::sizes::{H, Sizes, opcode};
use mirtv_machine::{Lane, Result, Step, Table};

use crate::form::Rows;

/// What an operand is, in terms of the arrangement that the opcode names.
#[derive(Clone, Copy)]
pub enum Role {
    /// A register of that arrangement. A scalar of 16 bits is the low half of an S register, whose rest is cleared.
    Same,
    /// The same, all of which each lane of the result sees.
    Whole,
    /// As many lanes, twice as wide.
    Wide,
    /// A register of the same size, whose lanes are this many times as wide.
    Merged(u32),
    /// A scalar of this size.
    Scalar(u32),
    /// Two registers side by side.
    Pair,
    /// One of the low D registers, and the number of a group of this many lanes in it.
    Element(u32),
    /// Zero, for which there is no operand.
    Zero,
    /// An immediate from the first number up to the size of a lane less the second.
    Amount(u32, u32),
    /// An immediate that is the size of a lane.
    LaneSize,
}

pub const LEFT_AMOUNT: Role = Role::Amount(0, 1);
pub const RIGHT_AMOUNT: Role = Role::Amount(1, 0);

#[derive(Clone, Copy)]
pub struct Variant {
    /// What follows the family's stem, as [`opcode`] takes it. In either, `?` stands for both `s` and `u`, and `!` for
    /// both `S` and `U`.
    suffix: &'static str,
    pub sizes: Sizes,
    pub result: Role,
    inputs: &'static [Role],
}

pub const fn variant(suffix: &'static str, sizes: Sizes, result: Role, inputs: &'static [Role]) -> Variant {
    Variant { suffix, sizes, result, inputs }
}

pub const fn unary(suffix: &'static str, sizes: Sizes) -> Variant {
    variant(suffix, sizes, Role::Same, &[Role::Same])
}

pub const fn binary(suffix: &'static str, sizes: Sizes) -> Variant {
    variant(suffix, sizes, Role::Same, &[Role::Same, Role::Same])
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Numbers {
    Integers,
    Floats,
    /// Floats, of which the subnormal ones count as zero.
    FlushedFloats,
}

pub struct Family {
    stem: &'static str,
    /// Its name under `llvm.arm.neon`, if it has one. `?` is as in a suffix.
    pub intrinsic: Option<&'static str>,
    pub variants: &'static [Variant],
    compute: Compute,
    inputs: Numbers,
    /// Whether the result's old value comes before the inputs of the variant.
    accumulates: bool,
    is_predicated: bool,
    /// Why its instructions cannot be compared with an emulator, if so.
    untestable: Option<&'static str>,
}

pub const fn integer(stem: &'static str, variants: &'static [Variant], compute: Compute) -> Family {
    let inputs = Numbers::Integers;
    Family {
        stem,
        intrinsic: None,
        variants,
        compute,
        inputs,
        accumulates: false,
        is_predicated: true,
        untestable: None,
    }
}

pub const fn float(stem: &'static str, variants: &'static [Variant], compute: Compute) -> Family {
    Family { inputs: Numbers::Floats, ..integer(stem, variants, compute) }
}

pub const fn flushing(stem: &'static str, variants: &'static [Variant], compute: Compute) -> Family {
    Family { inputs: Numbers::FlushedFloats, ..integer(stem, variants, compute) }
}

pub fn add_all(table: &mut Table, families: &'static [Family]) {
    for (family, signed) in families.iter().flat_map(|family| [(family, false), (family, true)]) {
        let prefix = family.stem.get(..3).unwrap_or(family.stem);
        table.defer(&with_sign(prefix, signed), move |table| family.add(table, signed));
    }
}

pub fn with_sign(pattern: &str, signed: bool) -> String {
    let [lower, upper] = if signed { ['s', 'S'] } else { ['u', 'U'] };
    let letter = |letter| match letter {
        '?' => lower,
        '!' => upper,
        _ => letter,
    };
    pattern.chars().map(letter).collect()
}

/// The word in forms for the register that holds `shape`.
pub fn register(shape: Shape) -> &'static str {
    match shape.width() {
        128 => "q",
        64 => "d",
        _ => "s",
    }
}

/// The word in forms for the condition of a scalar operation. On binary16 a condition is unpredictable.
pub fn predicate(scalar: Shape) -> &'static str {
    if scalar.bits == H { "always" } else { "pred" }
}

impl Family {
    pub const fn accumulating(self) -> Family {
        Family { accumulates: true, ..self }
    }

    /// For instructions that have no condition.
    pub const fn unconditional(self) -> Family {
        Family { is_predicated: false, ..self }
    }

    pub const fn untestable(self, why: &'static str) -> Family {
        Family { untestable: Some(why), ..self }
    }

    pub const fn intrinsic(self, name: &'static str) -> Family {
        Family { intrinsic: Some(name), ..self }
    }

    pub fn reads_floats(&self) -> bool {
        self.inputs != Numbers::Integers
    }

    /// The roles of all the inputs.
    pub fn roles(&self, variant: &Variant) -> impl Iterator<Item = Role> {
        self.accumulates.then_some(variant.result).into_iter().chain(variant.inputs.iter().copied())
    }

    fn add(&'static self, table: &mut Table, signed: bool) {
        let has_sign = |variant: &Variant| [self.stem, variant.suffix].iter().any(|part| part.contains(['?', '!']));
        for variant in self.variants.iter().filter(|variant| !signed || has_sign(variant)) {
            for shape in variant.sizes.arrangements() {
                let name = with_sign(&opcode(self.stem, variant.suffix, shape), signed);
                let (form, meaning) =
                    (self.form(variant, shape), move |cx: &mut Step| self.run(cx, variant, shape, signed, None));
                match self.untestable {
                    Some(why) => table.unrun_row(name, form, why, meaning),
                    None => table.row(name, form, meaning),
                }
            }
        }
    }

    fn form(&self, variant: &Variant, arrangement: Shape) -> String {
        let kind = if self.reads_floats() { "f" } else { "" };
        let word = |role: Role, tie: &str| {
            let shape = role.shape(arrangement);
            let filled = |register: &str| format!("{register}{tie}:{kind}{}", shape.bits);
            match role {
                Role::Pair => [filled("d"), filled("d")].join(" "),
                Role::Element(_) => {
                    format!("{} 0..{}", filled(if shape.width() == H { "d<8" } else { "d<16" }), 64 / shape.width())
                }
                Role::Zero => String::new(),
                Role::Amount(least, short) => format!("{least}..{}", arrangement.bits - short + 1),
                Role::LaneSize => arrangement.bits.to_string(),
                _ => filled(register(shape)),
            }
        };
        let mut words = vec![register(variant.result.shape(arrangement)).into(), "=".into()];
        words.extend(self.accumulates.then(|| word(variant.result, "^0")));
        words.extend(variant.inputs.iter().map(|&role| word(role, "")));
        let Sizes(scalars, ..) = variant.sizes;
        words.extend(
            self.is_predicated.then(|| if scalars == 0 { "pred:thumb" } else { predicate(arrangement) }.into()),
        );
        words.join(" ")
    }

    /// An intrinsic spells its `amount` in its own way, and so has read it.
    pub fn run(
        &self,
        cx: &mut Step,
        variant: &Variant,
        arrangement: Shape,
        signed: bool,
        amount: Option<u32>,
    ) -> Result<()> {
        let (shape, mut next, mut inputs) =
            (variant.result.shape(arrangement), 1 + usize::from(cx.instruction.opcode.starts_with("G_")), Vec::new());
        for role in self.roles(variant) {
            let mut lanes = match (role, amount) {
                (Role::Amount(..), Some(amount)) => vec![cx.terms.int(8, amount).into(); shape.lanes as usize],
                _ => role.read(cx, next, arrangement, shape.lanes as usize)?,
            };
            if self.inputs == Numbers::FlushedFloats {
                lanes.iter_mut().for_each(|lane| *lane = lane.map(flushed));
            }
            inputs.push(lanes);
            next += role.operands();
        }
        let result = each_lane(cx, &inputs, shape, signed, self.compute);
        cx.define_value(0, result.map(|term| term.zext(shape.width().max(32))))
    }
}

impl Role {
    /// The lanes that are read or written.
    pub fn shape(self, arrangement: Shape) -> Shape {
        let Shape { lanes, bits } = arrangement;
        match self {
            Role::Same | Role::Whole => arrangement,
            Role::Wide => Shape { lanes, bits: 2 * bits },
            Role::Merged(count) => Shape { lanes: lanes / count, bits: count * bits },
            Role::Scalar(bits) => Shape::scalar(bits),
            Role::Pair => Shape { lanes: 2 * lanes, bits },
            Role::Element(lanes) => Shape { lanes, bits },
            Role::Zero => Shape::scalar(bits),
            Role::Amount(..) | Role::LaneSize => Shape::scalar(8),
        }
    }

    pub fn operands(self) -> usize {
        match self {
            Role::Zero => 0,
            Role::Pair | Role::Element(_) => 2,
            _ => 1,
        }
    }

    /// The lanes of the input that begins at operand `index`. What all `results` lanes share is repeated for each.
    fn read<'a>(
        self,
        cx: &mut Step<'_, 'a>,
        index: usize,
        arrangement: Shape,
        results: usize,
    ) -> Result<Vec<Lane<'a>>> {
        let shape = self.shape(arrangement);
        let (value, copies) = match self {
            Role::Pair => {
                return Ok([cx.value(index)?.lanes(shape.bits), cx.value(index + 1)?.lanes(shape.bits)].concat());
            }
            Role::Whole => (cx.value(index)?, results),
            Role::Element(_) => {
                let at = cx.imm_below(index + 1, 64 / shape.width())?;
                (cx.value(index)?.extract(at * shape.width(), shape.width()), results)
            }
            Role::Zero => (cx.terms.zero(shape.bits).into(), results),
            Role::Amount(..) | Role::LaneSize => (cx.terms.int(8, cx.imm_below(index, 65)?).into(), results),
            _ => (cx.value(index)?.extract(0, shape.width()), 1),
        };
        Ok(value.lanes(shape.bits).repeat(copies))
    }
}
