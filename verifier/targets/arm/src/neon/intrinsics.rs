//! Intrinsics. One that a family names means what the member that has its types does.

use std::collections::BTreeMap;

use mirtv_arm_family::simd::Shape;
use mirtv_ir::Operand;
use mirtv_machine::{Result, Step, Table, Value, name_of, unsupported};

use super::family::{Family, Role, Variant, with_sign};
use crate::SHARED;

/// Where the inputs of an intrinsic with one result begin.
const FIRST_INPUT: usize = 2;

/// A family, and whether its signed instructions are meant.
type Owner = (&'static Family, bool);

#[derive(Clone, Copy)]
struct Member {
    family: &'static Family,
    variant: &'static Variant,
    arrangement: Shape,
    signed: bool,
}

pub(super) fn add(table: &mut Table, name: &str, meaning: impl Fn(&mut Step) -> Result<()> + Send + Sync + 'static) {
    table.add(format!("llvm.arm.neon.{name}"), SHARED, meaning);
}

pub(super) fn add_families(table: &mut Table, families: impl Iterator<Item = &'static Family>) {
    let mut named = BTreeMap::<String, Vec<Owner>>::new();
    for (family, pattern) in families.filter_map(|family| Some((family, family.intrinsic?))) {
        for signed in [false, true].into_iter().filter(|&signed| !signed || pattern.contains('?')) {
            named.entry(with_sign(pattern, signed)).or_default().push((family, signed));
        }
    }
    for (name, owners) in named {
        add(table, &name, move |cx| run(cx, &owners));
    }
}

pub(super) fn shape_of(cx: &Step, index: usize) -> Result<Shape> {
    cx.ty(index).map(|ty| Shape { lanes: ty.lanes(), bits: ty.element().bits() })
}

pub(super) fn other_types<T>(cx: &Step) -> Result<T> {
    unsupported(format!("{} on these operands", name_of(cx.instruction)))
}

/// The values of all the inputs of an intrinsic with one result. There must be `count`, each as wide as that.
pub(super) fn inputs_like_result<'a>(cx: &mut Step<'_, 'a>, count: usize) -> Result<Vec<Value<'a>>> {
    let width = cx.width(0)?;
    let inputs = (FIRST_INPUT..FIRST_INPUT + count).map(|index| cx.value(index)).collect::<Result<Vec<_>>>()?;
    if inputs.iter().all(|input| input.width() == width) { Ok(inputs) } else { other_types(cx) }
}

fn run(cx: &mut Step, owners: &[Owner]) -> Result<()> {
    let is_overloaded = owners.iter().any(|(family, _)| family.reads_floats() != owners[0].0.reads_floats());
    let floats = is_overloaded.then(|| has_floats(cx)).transpose()?;
    let number = last_number(cx)?;
    for &(family, signed) in owners.iter().filter(|(family, _)| floats.is_none_or(|it| it == family.reads_floats())) {
        for variant in family.variants {
            for arrangement in variant.sizes.arrangements() {
                let member = Member { family, variant, arrangement, signed };
                let amount = number.and_then(|number| member.amount(cx, number));
                if member.fits(cx, amount.is_some()) {
                    return member.run(cx, amount);
                }
            }
        }
    }
    other_types(cx)
}

/// Machine IR's types do not tell floats from integers, but the names that the function calls in LLVM IR do.
fn has_floats(cx: &Step) -> Result<bool> {
    let (Shape { lanes, bits }, stem) = (shape_of(cx, 0)?, name_of(cx.instruction));
    let definition = cx.program.module.definition(&cx.program.function.name);
    let (text, callee) = (definition.as_ref().map_or("", |definition| &definition.text), format!("@{stem}"));
    // llc goes by the stated type, whatever the name ends in.
    let calls = text.match_indices(&callee).filter(|(at, _)| text[at + callee.len()..].starts_with(['.', '(']));
    let results = calls.map(|(at, _)| text[..at].trim_end().strip_suffix('>')?.rsplit_once('<').map(|it| it.1));
    let float = format!("{lanes} x {}", if bits == 16 { "half" } else { "float" });
    let is_plain = |ty: &&str| {
        matches!(ty.split(' ').collect::<Vec<_>>()[..], [count, "x", element]
        if count.parse::<u32>().is_ok_and(|number| number.to_string() == count)
            && ["half", "float", "i8", "i16", "i32", "i64"].contains(&element))
    };
    match results
        .map(|ty| ty.filter(is_plain))
        .collect::<Option<Vec<_>>>()
        .map(|all| [float, format!("{lanes} x i{bits}")].map(|ty| all.contains(&&*ty)))
    {
        Some([floats, integers]) if floats != integers && !text.contains("@\"llvm.") => Ok(floats),
        _ => unsupported(format!("{stem} on lanes that may be floats or integers")),
    }
}

/// The last operand, if it is an immediate or has the same constant in every lane.
fn last_number(cx: &mut Step) -> Result<Option<i128>> {
    let index = cx.explicit_operands() - 1;
    let Operand::Reg(_) = cx.instruction.operands[index] else { return Ok(cx.imm(index).ok().map(i128::from)) };
    let lanes = cx.lanes(index)?;
    let is_uniform = lanes.iter().all(|lane| lane.bits == lanes[0].bits && lane.poison.is_zero());
    let first = lanes.first().filter(|lane| is_uniform && lane.bits.width() <= 64);
    Ok(first.and_then(|lane| lane.bits.sext(64).to_u64()).map(|bits| (bits as i64).into()))
}

impl Member {
    /// The immediate that `number` spells, if this takes one. A shift to the right is spelt as a negative number.
    fn amount(self, cx: &Step, number: i128) -> Option<u32> {
        let Role::Amount(least, short) = self.family.roles(self.variant).last()? else { return None };
        let is_negated = least > 0 && name_of(cx.instruction).contains("shift");
        let amount = u32::try_from(if is_negated { -number } else { number }).ok()?;
        (least..=self.arrangement.bits - short).contains(&amount).then_some(amount)
    }

    fn fits(self, cx: &Step, has_amount: bool) -> bool {
        let has = |index: usize, role: Role| shape_of(cx, index) == Ok(role.shape(self.arrangement));
        let mut next = FIRST_INPUT;
        let inputs_fit = self.family.roles(self.variant).all(|role| {
            let index = next;
            next += role.operands();
            match role {
                Role::Same | Role::Whole | Role::Wide | Role::Merged(_) => has(index, role),
                Role::Pair => has(index, Role::Same) && has(index + 1, Role::Same),
                Role::Amount(..) => has_amount,
                Role::Scalar(_) | Role::Element(_) | Role::Zero | Role::LaneSize => false,
            }
        });
        inputs_fit && cx.instruction.defs == 1 && has(0, self.variant.result) && next == cx.explicit_operands()
    }

    fn run(self, cx: &mut Step, amount: Option<u32>) -> Result<()> {
        self.family.run(cx, self.variant, self.arrangement, self.signed, amount)
    }
}
