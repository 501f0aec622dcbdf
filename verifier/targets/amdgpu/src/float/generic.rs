//! Float opcodes before selection: the generic ones under this target's modes, AMDGPU's own, and the intrinsics.

use mirtv_generic::fast_math::{FastMath, float_bits};
use mirtv_generic::float::{ROUNDINGS, sum};
use mirtv_generic::float_library::{UNARY, function, loose_exponent, normalized};
use mirtv_generic::lanes::{any_poison, each_lane, first_input, lane_bits, lane_count, require, scalar};
use mirtv_ir::{Flags, Instruction};
use mirtv_machine::{Lane, Result, Step, Table, virtual_register};
use mirtv_term::Term;

use super::mode::{Compute, Flushing, Fpu, Mode};
use super::operations::{ESTIMATES, RCP_IFLAG};
use crate::NO_EMULATOR;

/// Opcodes of every target, with their operands as [`apply`] reads them.
const GENERIC: [(&str, &str, Compute); 7] = [
    ("G_FMUL", "f=ff", |fpu, x| fpu.multiply(x[0], x[1])),
    ("G_FMA", "f=fff", |fpu, x| fpu.fma(x)),
    ("G_FMAD", "f=fff", |fpu, x| fpu.multiply_add(x)),
    ("G_FLDEXP", "f=fi", |fpu, x| fpu.scale(x)),
    ("G_FMINIMUM", "f=ff", |fpu, x| fpu.strict_extreme(x[0], x[1], false)),
    ("G_FMAXIMUM", "f=ff", |fpu, x| fpu.strict_extreme(x[0], x[1], true)),
    ("G_FSQRT", "f=f", |fpu, x| fpu.evaluate(x, |x| x[0].fsqrt())),
];

/// Opcodes of every target that stand for an instruction here, whatever it does in the function's mode.
const INSTRUCTIONS: [(&str, &str, Compute); 3] = [
    ("G_FCANONICALIZE", "f=f", |fpu, x| fpu.canonicalize(x[0])),
    ("G_FMINNUM_IEEE", "f=ff", |fpu, x| fpu.extreme(x[0], x[1], false)),
    ("G_FMAXNUM_IEEE", "f=ff", |fpu, x| fpu.extreme(x[0], x[1], true)),
];

const OWN: [(&str, &str, Compute); 25] = [
    ("G_AMDGPU_FMED3", "f=fff", |fpu, x| fpu.median(x)),
    ("G_AMDGPU_FMIN3", "f=fff", |fpu, x| fpu.extremes(x, [false; 2])),
    ("G_AMDGPU_FMAX3", "f=fff", |fpu, x| fpu.extremes(x, [true; 2])),
    ("G_AMDGPU_FMIN_LEGACY", "s=ss", |fpu, x| fpu.legacy_extreme(x, false)),
    ("G_AMDGPU_FMAX_LEGACY", "s=ss", |fpu, x| fpu.legacy_extreme(x, true)),
    ("G_AMDGPU_RCP_IFLAG", "s=s", |fpu, x| fpu.estimate(&RCP_IFLAG, x[0])),
    ("G_AMDGPU_CLAMP", "f=f", |fpu, x| {
        let value = fpu.extreme(x[0], x[0], true);
        fpu.clamp(value)
    }),
    ("llvm.amdgcn.fmed3", "f=fff", |fpu, x| fpu.median(x)),
    ("llvm.amdgcn.fract", "f=f", |fpu, x| fpu.fraction(x[0])),
    ("llvm.amdgcn.frexp.mant", "f=f", |fpu, x| fpu.mantissa(x[0])),
    ("llvm.amdgcn.frexp.exp", "i=f", |fpu, x| fpu.exponent(x[0])),
    ("llvm.amdgcn.fmul.legacy", "s=ss", |fpu, x| fpu.legacy_multiply(x)),
    ("llvm.amdgcn.fma.legacy", "s=sss", |fpu, x| fpu.legacy_fma(x)),
    ("llvm.amdgcn.fmad.ftz", "f=fff", |fpu, x| fpu.mad(x)),
    ("llvm.amdgcn.class", "b=fi", |_, x| super::compare::is_in_classes(x[0], x[1])),
    ("llvm.amdgcn.cvt.pkrtz", "p=ss", |fpu, x| fpu.halves_toward_zero(x)),
    ("llvm.amdgcn.cvt.pknorm.i16", "p=ss", |fpu, x| fpu.unknown_pair("amdgcn.cvt.pknorm.i16", x)),
    ("llvm.amdgcn.cvt.pknorm.u16", "p=ss", |fpu, x| fpu.unknown_pair("amdgcn.cvt.pknorm.u16", x)),
    ("llvm.amdgcn.cvt.pk.u8.f32", "w=sww", |fpu, x| fpu.unknown("amdgcn.cvt.pk.u8.f32", 32, x)),
    ("llvm.amdgcn.cvt.off.f32.i4", "s=w", |_, x| super::operations::sixteenths(x[0])),
    ("llvm.amdgcn.div.fmas", "f=fffb", |fpu, x| fpu.unknown("amdgcn.div.fmas", fpu.bits, x)),
    ("llvm.amdgcn.div.fixup", "f=fff", |fpu, x| fpu.unknown("amdgcn.div.fixup", fpu.bits, x)),
    ("llvm.amdgcn.trig.preop", "f=fw", |fpu, x| fpu.unknown("amdgcn.trig.preop", fpu.bits, x)),
    ("llvm.amdgcn.tanh", "f=f", |fpu, x| fpu.unknown("amdgcn.tanh", fpu.bits, x)),
    ("llvm.amdgcn.fdot2.f16.f16", "f=ppf", |fpu, x| fpu.unknown("amdgcn.fdot2.f16.f16", fpu.bits, x)),
];

/// The coordinates of a cube map, as their intrinsics and in capitals their instructions name them.
pub const CUBES: [&str; 4] = ["cubeid", "cubesc", "cubetc", "cubema"];

/// The 8-bit formats of a dot product's two factors, named likewise.
pub const BYTE_FORMATS: [&str; 4] = ["fp8.fp8", "fp8.bf8", "bf8.fp8", "bf8.bf8"];

/// Opcodes whose model here would hold only if no subnormal number were flushed.
const UNFLUSHED: [&str; 5] = ["G_FDIV", "G_FMINNUM", "G_FMAXNUM", "G_FMINIMUMNUM", "G_FMAXIMUMNUM"];

pub(super) fn add_opcodes(table: &mut Table) {
    for (name, form, compute) in GENERIC {
        table.wrap(name, move |cx, _| apply(cx, Mode::for_ir(cx)?, form, compute));
    }
    for (name, form, compute) in INSTRUCTIONS {
        table.wrap(name, move |cx, _| apply(cx, Mode::of(cx)?, form, compute));
    }
    for (name, subtracts) in [("G_FADD", false), ("G_FSUB", true)] {
        table.wrap(name, move |cx, _| {
            let (mode, bits) = (Mode::for_ir(cx)?, float_bits(cx, 0)?);
            sum(cx, subtracts, |cx, operands, formula| Fpu { cx, mode, bits }.evaluate(operands, formula))
        });
    }
    for (name, _, rounding) in ROUNDINGS {
        table.wrap(name, move |cx, _| apply(cx, Mode::for_ir(cx)?, "f=f", |fpu, x| fpu.round(x[0], rounding)));
    }
    for (name, widens) in [("G_FPEXT", true), ("G_FPTRUNC", false)] {
        table.wrap(name, move |cx, _| {
            let (to, from) = (float_bits(cx, 0)?, float_bits(cx, 1)?);
            require(cx, if widens { to > from } else { to < from })?;
            apply(cx, Mode::for_ir(cx)?, "g=f", |fpu, x| fpu.convert(x[0], to))
        });
    }
    for (name, truth) in UNARY {
        table.wrap(&format!("G_F{}", name.to_uppercase()), move |cx, _| library_function(cx, name, truth));
    }
    for name in UNFLUSHED {
        table.wrap(name, move |cx, generic| {
            if name == "G_FDIV" && may_contract_root(cx) {
                cx.approximate("`contract` lets a division by a square root become `rsq`");
            }
            flushing_around(cx, name).unwrap_or_else(|| generic(cx))
        });
    }
    table.wrap("G_FFREXP", |cx, generic| if flushes(cx, 0)? { flushed_frexp(cx) } else { generic(cx) });
    for name in ["FADD", "FSUB", "FMUL", "FDIV", "FREM", "FMA", "FSQRT", "FLDEXP"] {
        table.add(format!("G_STRICT_{name}"), NO_EMULATOR, move |cx| cx.run_as(&format!("G_{name}")));
    }
    add_own_opcodes(table);
}

fn add_own_opcodes(table: &mut Table) {
    for (name, form, compute) in OWN {
        table.add(name, NO_EMULATOR, move |cx| apply(cx, Mode::of(cx)?, form, compute));
    }
    for row in &ESTIMATES {
        table.add(format!("llvm.amdgcn.{}", row.name), NO_EMULATOR, move |cx| {
            apply(cx, Mode::of(cx)?, "f=f", |fpu, x| fpu.estimate(row, x[0]))
        });
    }
    for name in CUBES {
        table.add(format!("llvm.amdgcn.{name}"), NO_EMULATOR, move |cx| {
            apply(cx, Mode::of(cx)?, "s=sss", |fpu, x| fpu.unknown(name, 32, x))
        });
    }
    for formats in BYTE_FORMATS {
        table.add(format!("llvm.amdgcn.dot4.f32.{formats}"), NO_EMULATOR, move |cx| {
            apply(cx, Mode::of(cx)?, "s=wws", |fpu, x| fpu.unknown(formats, 32, x))
        });
    }
    for byte in 0..4 {
        table.add(format!("G_AMDGPU_CVT_F32_UBYTE{byte}"), NO_EMULATOR, move |cx| {
            apply(cx, Mode::of(cx)?, "s=w", |_, x| x[0].lane(byte, 8).int_to_float(32, false))
        });
    }
    table.add("llvm.amdgcn.div.scale", NO_EMULATOR, division_scale);
    for name in ["fdot2", "fdot2.f32.bf16"] {
        table.add(format!("llvm.amdgcn.{name}"), NO_EMULATOR, move |cx| {
            let clamps = cx.imm(5)? != 0;
            apply(cx, Mode::of(cx)?, "s=pps", |fpu, x| {
                let sum = fpu.unknown(name, 32, x);
                if clamps { fpu.clamp(sum) } else { sum }
            })
        });
    }
}

/// These are expanded in line through the hardware's approximations, so a bound is needed to tell a wrong expansion.
/// Two are legal for binary16, and there the instruction is the library.
fn library_function(cx: &mut Step, name: &str, truth: fn(f64) -> f64) -> Result<()> {
    let mode = Mode::of(cx)?;
    let stem = [("exp2", "EXP"), ("log2", "LOG")].into_iter().find(|pair| pair.0 == name).map(|pair| pair.1);
    match ESTIMATES.iter().find(|row| Some(row.stem) == stem) {
        Some(row) if mode.generation >= 8 && lane_bits(cx, 0)? == 16 => {
            apply(cx, mode, "f=f", |fpu, x| fpu.estimate(row, x[0]))
        }
        _ => apply(cx, mode, "f=f", |fpu, x| function(fpu.cx, name, x).near(x[0], truth)),
    }
}

fn may_contract_root(cx: &Step) -> bool {
    let divisor = cx.instruction.operands.get(2).and_then(virtual_register);
    let is_root = |found: &Instruction| found.opcode == "G_FSQRT" && found.flags.contains(Flags::CONTRACT);
    cx.has_flag(Flags::CONTRACT) && divisor.and_then(|it| cx.program.definition(it)).is_some_and(is_root)
}

pub fn flushes(cx: &Step, index: usize) -> Result<bool> {
    Ok(Mode::of(cx)?.flushing(float_bits(cx, index)?) != Flushing::NONE)
}

/// The meaning of one of [`UNFLUSHED`] where the function flushes.
fn flushing_around(cx: &mut Step, name: &str) -> Option<Result<()>> {
    match flushes(cx, 0) {
        Ok(false) => None,
        Err(fault) => Some(Err(fault)),
        Ok(true) => Some(Mode::for_ir(cx).and_then(|mode| {
            apply(cx, mode, "f=ff", |fpu, x| match name {
                "G_FDIV" => {
                    let divisor = FastMath::of(fpu.cx).loosen_zero(fpu.cx, x[1]);
                    fpu.evaluate(&[x[0], divisor], |x| x[0].fdiv(x[1]))
                }
                _ => fpu.generic_extreme(x, name.contains("MAX"), name.contains("IMUM")),
            })
        })),
    }
}

fn flushed_frexp(cx: &mut Step) -> Result<()> {
    let (mode, bits, width) = (Mode::for_ir(cx)?, float_bits(cx, 0)?, lane_bits(cx, 1)?);
    require(cx, lane_bits(cx, 2)? == bits && width >= 32)?;
    let math = FastMath::of(cx);
    each_lane(cx, |cx, [a]| {
        let mut fpu = Fpu { cx, mode, bits };
        let [fraction, exponent] = normalized(fpu.input(a.bits));
        let fraction = fpu.with(Flushing::NONE).output(fraction, &[a.bits]);
        let exponent = loose_exponent(cx, a.bits, exponent).sext(width);
        let fraction = math.relax(cx, a.map(|_| fraction), &[a.bits]);
        Ok([fraction, fraction.map(|_| exponent)])
    })
}

/// The last operand says whether the numerator or the denominator is scaled.
fn division_scale(cx: &mut Step) -> Result<()> {
    let (mode, bits) = (Mode::of(cx)?, float_bits(cx, 0)?);
    require(cx, cx.instruction.defs == 2 && cx.width(3)? == bits && cx.width(4)? == bits)?;
    let (numerator, denominator) = (scalar(cx, 3)?, scalar(cx, 4)?);
    let scaled = if cx.imm(5)? != 0 { numerator } else { denominator };
    let results = Fpu { cx, mode, bits }.division_scale(&[scaled.bits, denominator.bits, numerator.bits]);
    let poison = numerator.poison | denominator.poison;
    cx.define_value(0, Lane { bits: results[0], poison })?;
    cx.define_value(1, Lane { bits: results[1].zext(cx.width(1)?), poison })
}

/// Defines the result lane by lane, with what the fast-math flags allow. `form` gives a letter for the result, and
/// after `=` one for each input:
///
/// | Letter | Lanes |
/// |---|---|
/// | `f` | Floats, of one size throughout |
/// | `g`, `s` | Floats of any size, and of 32 bits |
/// | `i`, `w`, `b` | Integers of any size, of 32 bits, and truth values |
/// | `p` | A pair of 16-bit values, taken as one |
pub(super) fn apply<'s, 'a>(
    cx: &mut Step<'s, 'a>,
    mode: Mode,
    form: &str,
    compute: impl Fn(&mut Fpu<'_, 's, 'a>, &[Term<'a>]) -> Term<'a>,
) -> Result<()> {
    let (result, letters) = (form.as_bytes()[0], &form.as_bytes()[2..]);
    let first = first_input(cx);
    let model = first + letters.iter().position(|&letter| letter == b'f').unwrap_or(0);
    let shape = |cx: &Step, letter, index| {
        let (count, bits) =
            if letter == b'p' { (1, cx.width(index)?) } else { (lane_count(cx, index)?, lane_bits(cx, index)?) };
        let fits = match letter {
            b'f' => float_bits(cx, index)? == lane_bits(cx, model)? && bits <= 64,
            b'g' => float_bits(cx, index)? <= 64,
            b'i' => index != 0 || bits <= 32,
            b'b' => bits == 1,
            _ => bits == 32,
        };
        require(cx, fits).map(|()| (count, bits))
    };
    require(cx, cx.instruction.defs == 1)?;
    let (count, bits) = shape(cx, result, 0)?;
    let mut inputs = Vec::new();
    for (index, &letter) in (first..).zip(letters) {
        let (lanes, bits) = shape(cx, letter, index)?;
        require(cx, lanes == count)?;
        inputs.push(cx.value(index)?.lanes(bits));
    }
    let (math, is_float) = (FastMath::of(cx), |letter: &u8| b"fgs".contains(letter));
    let lanes: Vec<_> = (0..count as usize)
        .map(|lane| {
            let lanes: Vec<_> = inputs.iter().map(|input| input[lane]).collect();
            let operands: Vec<_> = lanes.iter().map(|lane| lane.bits).collect();
            let floats: Vec<_> =
                operands.iter().zip(letters).filter(|pair| is_float(pair.1)).map(|pair| *pair.0).collect();
            let value = Lane { bits: compute(&mut Fpu { cx, mode, bits }, &operands), poison: any_poison(&lanes) };
            if is_float(&result) { math.relax(cx, value, &floats) } else { value.poison_if(math.poison(cx, &floats)) }
        })
        .collect();
    cx.define_lanes(0, lanes)
}
