//! What fast-math flags, and the function attributes that imply them, allow a float operation.

use mirtv_ir::{Flags, Instruction, Operand, Reg, VReg};
use mirtv_machine::{Lane, Program, Result, Step, unsupported};
use mirtv_term::{FloatFormat, Term};

use crate::lanes::{Unary, any_poison, each_lane, first_input, lane_bits, same_types};

const INEXACT: Flags = Flags::ARCP.union(Flags::AFN).union(Flags::REASSOC);
const ALL: Flags = INEXACT.union(Flags::NNAN).union(Flags::NINF).union(Flags::NSZ).union(Flags::CONTRACT);

/// How many copies, negations and extensions may lie between a sum and the product that is fused into it.
const LONGEST_CHAIN: usize = 8;

/// The width of an operand's lanes, which must be that of a float format.
pub fn float_bits(cx: &Step, index: usize) -> Result<u32> {
    let bits = lane_bits(cx, index)?;
    if FloatFormat::of_width(bits).is_some() { Ok(bits) } else { unsupported(format!("floats of {bits} bits")) }
}

/// What stands for one liberty on both sides of a proof.
pub fn liberty_key<'a>(what: &str, about: &[Term<'a>]) -> Term<'a> {
    about[0].terms().apply(what, 8, about)
}

/// Whether the instruction does something that it may but need not do. False is always the plain behaviour.
pub fn liberty<'a>(cx: &mut Step<'_, 'a>, what: &str, about: &[Term<'a>]) -> Term<'a> {
    cx.choose_about(liberty_key(what, about), 1)
}

pub(super) const OTHER_ZERO: &str = "the other zero";

/// `value`, which may be negated where `applies` holds.
pub fn either_sign<'a>(cx: &mut Step<'_, 'a>, value: Term<'a>, applies: Term<'a>) -> Term<'a> {
    if applies.is_zero() {
        return value;
    }
    (applies & liberty(cx, OTHER_ZERO, &[value])).select(value.fneg(), value)
}

/// What the function does with subnormal results of this width, unless it keeps them.
pub fn denormal_mode<'a>(program: &Program<'a>, width: u32) -> Option<&'a str> {
    let single = program.attribute("denormal-fp-math-f32").filter(|_| width == 32);
    single.or(program.attribute("denormal-fp-math"))?.split(',').find(|&mode| mode != "ieee")
}

#[derive(Clone, Copy)]
pub struct FastMath {
    /// What the function's attributes give every operation.
    implied: Flags,
    allowed: Flags,
}

impl FastMath {
    pub fn of(cx: &Step) -> FastMath {
        let implied = cx.program.implied_flags();
        FastMath { implied, allowed: implied | cx.instruction.flags }
    }

    /// As [`FastMath::of`], where the first result must be of a float type.
    pub fn for_result(cx: &Step) -> Result<FastMath> {
        float_bits(cx, 0).map(|_| FastMath::of(cx))
    }

    /// For an opcode that also works on integers, so that only its own flags say that it works on floats.
    pub fn of_flags(cx: &Step) -> Option<FastMath> {
        cx.has_flag(ALL).then_some(FastMath { implied: Flags::empty(), allowed: cx.instruction.flags - INEXACT })
    }

    /// Whether one of `values` is a NaN or an infinity that the instruction promises not to meet.
    pub fn poison<'a>(self, cx: &mut Step<'_, 'a>, values: &[Term<'a>]) -> Term<'a> {
        let terms = cx.terms;
        let tests: [(Flags, Unary); 2] = [(Flags::NNAN, |a| a.is_nan()), (Flags::NINF, |a| a.is_infinite())];
        terms.any(tests.map(|(flag, test)| {
            let broken = || terms.any(values.iter().copied().map(test));
            if self.implied.contains(flag) { broken() } else { cx.flag_poison(flag, broken) }
        }))
    }

    /// `value`, or under `nsz` perhaps the other zero.
    pub fn loosen_zero<'a>(self, cx: &mut Step<'_, 'a>, value: Term<'a>) -> Term<'a> {
        if self.allowed.contains(Flags::NSZ) { either_sign(cx, value, value.is_float_zero()) } else { value }
    }

    /// What the flags make of the exact result of an operation on the floats `operands`.
    pub fn relax<'a>(self, cx: &mut Step<'_, 'a>, result: Lane<'a>, operands: &[Term<'a>]) -> Lane<'a> {
        if self.allowed.intersects(INEXACT) {
            cx.approximate("fast-math flags allow other results");
        } else if denormal_mode(cx.program, result.bits.width()).is_some() {
            cx.approximate("subnormal numbers may be flushed to zero");
        }
        let poison = self.poison(cx, &[operands, &[result.bits]].concat());
        result.map(|bits| self.loosen_zero(cx, bits)).poison_if(poison)
    }

    fn contracts(self, instruction: &Instruction) -> bool {
        (self.implied | instruction.flags).contains(Flags::CONTRACT)
    }

    /// Whether an operand of a selected instruction is a product that may be fused into it.
    pub fn is_fusable(self, cx: &Step, index: usize, is_product: fn(&str) -> bool) -> bool {
        let register = cx.instruction.operands.get(index).and_then(virtual_register);
        let definition = register.and_then(|register| cx.program.definition(register));
        self.contracts(cx.instruction)
            && definition.is_some_and(|found| is_product(&found.opcode) && self.contracts(found))
    }

    /// The two factors of each lane of an operand, if it is a product that may be fused into this instruction.
    pub fn factors<'a>(self, cx: &mut Step<'_, 'a>, index: usize) -> Result<Option<Vec<[Term<'a>; 2]>>> {
        let ty = cx.ty(index)?;
        let operand = cx.operand(index)?;
        let Some((product, negated)) = self.product(cx, operand) else { return Ok(None) };
        let mut factor = |index| {
            let register = virtual_register(product.operands.get(index)?)?;
            let held = cx.program.function.vreg(register).ty.filter(|held| held.lanes() == ty.lanes())?;
            let bits = FloatFormat::of_width(held.element().bits())?.width();
            Some(cx.known_value(register)?.bits.lanes(bits).map(|lane| lane.fconvert(ty.element().bits())))
        };
        let Some((left, right)) = factor(1).zip(factor(2)) else {
            cx.approximate("a product that may be fused");
            return Ok(None);
        };
        Ok(Some(left.zip(right).map(|(a, b)| [if negated { a.fneg() } else { a }, b]).collect()))
    }

    /// The multiplication that defines an operand, and whether the operand is its negation.
    fn product<'a>(self, cx: &mut Step<'_, 'a>, mut operand: &'a Operand) -> Option<(&'a Instruction, bool)> {
        let mut negated = false;
        let links = if self.contracts(cx.instruction) { LONGEST_CHAIN } else { 0 };
        for _ in 0..links {
            let (function, register) = (cx.program.function, virtual_register(operand)?);
            let defines = |instruction: &&Instruction| {
                instruction.defs == 1 && instruction.operands.first().and_then(virtual_register) == Some(register)
            };
            let definition =
                function.block(cx.block).instructions.iter().chain(function.instructions()).find(defines)?;
            if function.vreg(register).ty.map(|ty| ty.lanes()) != Some(cx.ty(0).ok()?.lanes()) {
                return None;
            }
            match definition.opcode.as_str() {
                "G_FMUL" => return self.contracts(definition).then_some((definition, negated)),
                "G_FNEG" => negated = !negated,
                "COPY" | "G_FPEXT" => {}
                // What a freeze makes of poison is no product.
                "G_FREEZE" if cx.known_value(virtual_register(definition.operands.get(1)?)?)?.poison.is_zero() => {}
                "G_FREEZE" => {
                    cx.approximate("a product that may be fused");
                    return None;
                }
                _ => return None,
            }
            operand = definition.operands.get(1)?;
        }
        None
    }
}

fn virtual_register(operand: &Operand) -> Option<VReg> {
    match operand {
        Operand::Reg(operand) if operand.sub.is_none() => {
            if let Reg::Virtual(register) = operand.reg {
                Some(register)
            } else {
                None
            }
        }
        _ => None,
    }
}

/// Defines a result from `N` floats of its own type, lane by lane, with what the fast-math flags allow.
pub fn map_floats<'s, 'a, const N: usize>(
    cx: &mut Step<'s, 'a>,
    mut compute: impl FnMut(&mut Step<'s, 'a>, [Term<'a>; N]) -> Term<'a>,
) -> Result<()> {
    same_types(cx, 0, (first_input(cx)..).take(N))?;
    let math = FastMath::for_result(cx)?;
    each_lane(cx, |cx, lanes: [Lane; N]| {
        let operands = lanes.map(|lane| lane.bits);
        let result = Lane { bits: compute(cx, operands), poison: any_poison(&lanes) };
        Ok([math.relax(cx, result, &operands)])
    })
}
